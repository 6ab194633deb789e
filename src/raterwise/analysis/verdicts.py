"""From the evidence on raters to the columns of the rater table, for any kind of answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from raterwise.analysis.copies import Copies
from raterwise.analysis.evidence import Evidence
from raterwise.analysis.flags import flag_raters
from raterwise.data.ratings import Ratings
from raterwise.intervals import LEVEL, normal


def is_checked(ratings: Ratings) -> bool:
    """Whether there is gold or a history to hold the raters against."""
    past = ratings.history
    return bool(ratings.n_gold or (past is not None and (past.count.any() or past.moments.any())))


def verdicts(
    ratings: Ratings, weigh: Callable[[], Evidence | None], copies: Copies, witnessed: bool = False
) -> dict[str, Any]:
    """reliability, low, high, flag and reason by rater. NaN stands for null.

    `weigh` is called if anything can check a rater, and gives None if the items do not differ.
    `witnessed` says that something other than a rater can, such as a classifier.
    """
    checked, size = is_checked(ratings), ratings.n_raters
    alone = ratings.n_votes == ratings.n_items and not (checked or witnessed)
    if alone or (evidence := weigh()) is None:
        why = "The items do not differ, so skill cannot show."
        why = "No item has a second rater or a known answer." if alone else why
        reliability = low = high = np.full(size, np.nan)
        flag, reason = (pl.repeat(text, size, eager=True) for text in ("too-few", why))
    else:
        usual = ratings.level == LEVEL  # Flags rest on that interval, whichever is asked for.
        asked = evidence if usual else replace(evidence, z=normal(ratings.level))
        reliability, low, high = asked.interval
        if size == 2 and not checked:  # Only the product of the two is known.
            low, high = low * np.abs(low), np.ones(2)
        flag, reason = flag_raters(ratings, evidence, copies, checked)
        low = np.where(flag.eq_missing("random"), np.minimum(low, 0), low)
    return {"reliability": reliability, "low": low, "high": high, "flag": flag, "reason": reason}
