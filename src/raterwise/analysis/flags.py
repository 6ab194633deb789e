"""Which raters get a flag, and why."""

from typing import Any

import numpy as np
import polars as pl

from raterwise.analysis.copies import Copies
from raterwise.analysis.evidence import Evidence
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Array

DAMNING = ("constant", "copier", "adversarial", "random")
FLAGS = (*DAMNING, "too-few")
"""A rater gets the first that applies."""

LEAST_RATINGS = 10
"""No damning flag rests on fewer."""
_SURE_OF_NO_SKILL = 0.8
_DECENT = 0.45
"""Nobody whose interval reaches this is called a guesser."""
_SURELY_BELOW_CHANCE = -3.1
_CLEARING_SHIFT = 0.15
"""A rater whom gold raises by this much only seemed bad beside the others' shared errors."""

_COPIES = "Matches rater {} on {} shared items, mistakes included{}"
_EITHER = pl.lit(". The ratings do not show which of the two copies.")
_FEWER = pl.lit(", and has the fewer ratings of the two.")
_REASONS: dict[str, Any] = {
    "constant": ("Gave one answer to {}% of {} items, whatever the item.", "favoured", "ratings"),
    "copier": (_COPIES, "partner", "shared", pl.when("even").then(_EITHER).otherwise(_FEWER)),
    "adversarial": ("Goes against the truth more than a guesser would, on {} items.", "ratings"),
    "random": ("Does no better than a guesser would, on {} items.", "ratings"),
    "too-few": ("Too little evidence to tell. Ratings that could be checked: {}.", "ratings"),
}


def _partners(evidence: Evidence, copies: Copies) -> tuple[Array, Array, Array]:
    """Each copier's partner or -1, the items they share, and whether either may be the source."""
    source, partner, shared = copies.named, copies.named, copies.shared.copy()
    even = (source >= 0) & (np.abs(evidence.ratings - evidence.ratings[source]) < 0.5)
    copiers = np.flatnonzero(even & (source[source] < 0))
    originals = source[copiers]
    partner[originals], shared[originals], even[originals] = copiers, shared[copiers], True
    return partner, shared, even


def _crowd_has_a_side(evidence: Evidence, checked: bool) -> tuple[bool, bool]:
    """Whether any raters are skilled enough to judge by, and whether it is clear which they are.

    Without known answers, two camps of one size could each be the adversaries.
    """
    if checked:
        return True, True
    skill = np.abs(evidence.shrunk[0]) * evidence.ratings
    z = evidence.surprise(0.0)
    right, wrong = skill[z > 0].sum(), skill[z < 0].sum()
    beyond_chance = (z * np.sqrt(evidence.trials)).sum() / np.sqrt(evidence.trials.sum() + 1e-9)
    skilled = bool(max(beyond_chance, np.abs(z).max()) > 5 and evidence.clarity > 0.3)
    outnumber = np.count_nonzero(z > 2) > 1.1 * np.count_nonzero(z < -2)
    return skilled, bool(skilled and outnumber and right > 0.9 * wrong)


def flag_raters(
    ratings: Ratings, evidence: Evidence, copies: Copies, checked: bool
) -> tuple[pl.Series, pl.Series]:
    """The flag and the reason for it, or nulls. `checked` says if there is gold or history."""
    enough = np.round(evidence.ratings) >= LEAST_RATINGS
    skilled, sided = _crowd_has_a_side(evidence, checked)
    z, (middle, _, high) = evidence.surprise(0.0), evidence.shrunk
    below = (z < _SURELY_BELOW_CHANCE) & (evidence.raw < 0.15 * evidence.lowest)
    against = below & (evidence.interval[2] < 0)
    no_skill = (evidence.trials >= 5) & (evidence.interval[2] < _DECENT)
    if no_skill.any():
        no_skill &= evidence.chance_of_no_skill() > _SURE_OF_NO_SKILL
    cleared = np.greater(evidence.shift, _CLEARING_SHIFT)
    against, no_skill = against & ~cleared, no_skill & ~cleared
    partner, shared, even = _partners(evidence, copies)
    applies = [
        enough & evidence.constant,
        partner >= 0,
        enough & sided & against,
        enough & skilled & no_skill & (sided | ~below),
        (evidence.ratings < 4.5) | ((z < 2) & (high - middle > 0.2)),
    ]
    at = np.select(applies, range(len(FLAGS)), len(FLAGS))
    facts = {
        "flag": pl.Series([*FLAGS, None]).gather(at),
        "ratings": np.round(evidence.ratings).astype(int),
        "favoured": np.round(100 * evidence.favoured).astype(int),
        "partner": ratings.raters.gather(partner.clip(0)).cast(pl.String),
        "shared": np.round(shared).astype(int),
        "even": even,
    }
    table = pl.DataFrame(facts)
    reason = table["flag"].clear(len(at))
    for index in np.unique(at[at < len(FLAGS)]):
        rows = np.flatnonzero(at == index)
        reason.scatter(rows, table[rows].select(pl.format(*_REASONS[FLAGS[index]])).to_series())
    return table["flag"], reason
