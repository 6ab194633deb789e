"""What the commands on stored campaigns share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from click import argument

from raterwise.errors import InputError

if TYPE_CHECKING:
    from raterwise.campaign.campaign import Campaign

store = argument("store", help="A SQLite file, or a PostgreSQL URL.")


@contextmanager
def opened(store: str) -> Iterator["Campaign"]:
    """A failure of the store ends the command with one line, as bad input does."""
    from raterwise.campaign.campaign import Campaign
    from raterwise.campaign.events import StoreError

    try:
        with Campaign.open(store) as campaign:
            yield campaign
    except StoreError as error:
        raise InputError(str(error)) from error
