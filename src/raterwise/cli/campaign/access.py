"""The commands that say who may take part."""

from collections.abc import Sequence
from contextlib import ExitStack
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, option

from raterwise.cli import options, terminal
from raterwise.cli.stored import opened, store
from raterwise.errors import InputError

if TYPE_CHECKING:
    from raterwise.campaign.campaign import Campaign
    from raterwise.campaign.roster import Id

_raters = argument("raters", nargs=-1, required=True, metavar="RATER...")
_some_raters = argument("raters", nargs=-1, metavar="[RATER]...")
_owner = options.flag("--owner", help="The owner's link.")


def _as_ids(campaign: "Campaign", raters: Sequence[str]) -> list["Id"]:
    """Every name is checked before anything is done for one of them."""
    ids = [campaign.rater_id(name) for name in dict.fromkeys(raters)]
    for rater in ids:
        campaign.standing(rater)
    return ids


@options.command()
@store
@_raters
def block(store: str, raters: Sequence[str]) -> None:
    """Shut raters out. What they hold returns to the pool, and their ratings stay."""
    with opened(store) as campaign, campaign.batch():
        for rater in _as_ids(campaign, raters):
            campaign.block(rater)
    terminal.line("Blocked", ", ".join(raters))


@options.command()
@store
@_raters
def readmit(store: str, raters: Sequence[str]) -> None:
    """Let in raters who were blocked or had left."""
    with opened(store) as campaign, campaign.batch():
        for rater in _as_ids(campaign, raters):
            campaign.readmit(rater)
    terminal.line("Readmitted", ", ".join(raters))


@options.command()
@store
@_some_raters
@_owner
@option("--url", default="http://127.0.0.1:8000", help="Where raters reach the server.")
@options.output(help="A new file that only you can read.")
def invite(store: str, raters: Sequence[str], owner: bool, url: str, output: Path | None) -> None:
    """Make private links, as CSV: for all who never had one, or anew for those named.

    A link is shown only this once. A new link ends the earlier one.
    """
    import polars as pl

    from raterwise import service
    from raterwise.campaign.campaign import Role
    from raterwise.io.write import atomic, write_csv

    if not url.startswith(("http://", "https://")):
        raise InputError(f"--url must start with http:// or https://, and is {url!r}")
    if output and output.expanduser().exists():
        raise InputError(f"{output} exists, and may be the only copy of its links: name a new file")
    with ExitStack() as stack:
        if output:  # First, so that no token is made that cannot be written down.
            (draft := stack.enter_context(atomic(output))).chmod(0o600)
        with opened(store) as campaign, campaign.batch():
            chosen = _as_ids(campaign, raters)
            if not (raters or owner):
                invited, active = campaign.tokens(), campaign.spend().filter(standing="active")
                owner = Role.OWNER not in invited
                chosen = [rater for rater in active["rater"] if rater not in invited]
            if not (chosen or owner):
                raise InputError("everyone has had a link: for a new one name a rater, or --owner")
            rows: list[tuple[str, str | None, str]] = [
                ("rater", str(rater), service.link(url, service.new_token(campaign, rater)))
                for rater in chosen
            ]
            if owner:
                token = service.new_owner_token(campaign)
                rows.insert(0, ("owner", None, service.link(url, token, owner=True)))
        links = pl.DataFrame(rows, ["role", "rater", "link"], orient="row")
        if output:
            write_csv(links, draft)
    if output:
        terminal.line("Wrote", f"{len(links):,} private links to {output}")
    else:
        write_csv(links, text := StringIO())
        print(*map(terminal.plain, text.getvalue().splitlines()), sep="\n")


@options.command()
@store
@_some_raters
@_owner
def revoke(store: str, raters: Sequence[str], owner: bool) -> None:
    """End private links at once."""
    from raterwise import service

    if not (raters or owner):
        raise InputError("name the raters whose links should end, or give --owner")
    with opened(store) as campaign, campaign.batch():
        for rater in _as_ids(campaign, raters):
            service.revoke(campaign, rater)
        if owner:
            service.revoke_owner(campaign)
    terminal.line("Revoked", ", ".join([*raters, *["the owner"] * owner]))
