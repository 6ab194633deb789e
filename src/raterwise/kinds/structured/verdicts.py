"""What each rater gets wrong, from their answers held against the others' or the gold.

An answer's likeness to that reference is its F1 score: twice what it has right, over what is due
and what it marks. A rater's reliability is their mean likeness beyond that of an answer to
another item.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import polars as pl

from raterwise.analysis.copies import Copies
from raterwise.analysis.evidence import shrink
from raterwise.analysis.flags import LEAST_RATINGS
from raterwise.data.ratings import History, Ratings, has_gold, item_of, raters_per_item
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Local, bin_sums
from raterwise.intervals import normal
from raterwise.methods.base import Columns, Posterior

if TYPE_CHECKING:
    from raterwise.kinds.structured.kind import Structured

_DRAWS = 1000
_NO_SKILL = 0.2
_WORSE, _SURELY = 0.1, 2.33
"""A fault is flagged at a rate so far above the typical rater's, and so many standard errors."""


class Tally(NamedTuple):
    """Expected numbers of parts, words or pixels: for each rating, or added up for each rater."""

    due: Floats
    marked: Floats
    right: Floats
    missed: Floats
    invented: Floats
    compared: Floats
    """Those that are both due and marked, of which some are loose or wrong."""
    loose: Floats
    wrong: Floats

    @property
    def likeness(self) -> Floats:
        size = self.due + self.marked
        return np.where(size > 0, 2 * self.right / size.clip(1e-12), 1).clip(0, 1)


class Fault(NamedTuple):
    flag: str
    column: str
    of: str
    """The field of a tally that counts it."""
    among: str
    reason: str


RECORD = 3 + len(Tally._fields)
"""A rater's sums of 1, the likeness and its square, then their tally. The model's own follow."""


class Decided(NamedTuple):
    """The estimates for a block."""

    label: pl.Series
    confidence: Floats
    """The likeness that the label is expected to have to the truth."""
    tied: Bools
    parts: pl.DataFrame | None = None
    """Every part that was considered: item (its place), part, confidence, kept and raters."""


def is_checked(block: Block) -> Bools:
    """Which ratings have another rater or the gold to be held against."""
    return ((raters_per_item(block) > 1.5) | has_gold(block))[item_of(block)]


def _record(block: Block, tally: Tally, n_raters: int) -> Floats:
    weight, likeness = block.weight * is_checked(block), tally.likeness
    told = np.maximum(tally.due, tally.marked).clip(0, 1)  # Rightly finding nothing says little.
    terms = told, told * likeness, told * likeness**2, *tally
    return np.column_stack([bin_sums(block.rater, weight * term, n_raters) for term in terms])


def _gain(block: Block, found: Decided) -> Floats:
    return (1 - found.confidence) / (raters_per_item(block) + 1)


def past_moments(ratings: Ratings) -> Floats:
    none = np.zeros((ratings.n_raters, ratings.kind.n_moments))
    return none if ratings.history is None else ratings.history.moments


@dataclass(frozen=True)
class StructuredPosterior(Posterior):
    ratings: Ratings
    tallies: Local
    estimates: Local
    copies: Copies
    counts: Floats
    """The model's own sums for each rater, with those of the history."""

    @cached_property
    def _records(self) -> Floats:
        own = self.ratings.blocks.sum(_record, self.tallies, self.ratings.n_raters)
        return own + past_moments(self.ratings)[:, :RECORD]

    def gain(self) -> Local:
        return Deferred(_gain, (self.estimates,))

    def history(self) -> History:
        return History.of_moments(np.hstack([self._records, self.counts]))

    @cached_property
    def _chance(self) -> float:
        """The likeness of two answers that mark something, drawn from all."""
        kind = cast("Structured", self.ratings.kind)
        running = np.cumsum(self.ratings.per_class * (kind.sizes > 0))
        drawn = np.searchsorted(running, (np.arange(_DRAWS) + 0.5) / _DRAWS * running[-1])
        others = np.random.default_rng(0).permutation(drawn)
        return min(1 - kind.distance(drawn, others).mean(), 0.9)

    def _interval(self) -> Floats:
        n, total, squares = self._records.T[:3]
        raw, chance = total / n.clip(1e-9), self._chance
        own = (squares - total * raw).clip(0)
        usual = (own.sum() + 0.1) / ((n - 1).clip(0).sum() + 1)
        precision = n * ((n - 1).clip(0) + 4) / (own + 4 * usual)
        middle, precision = shrink(raw, precision, (total.sum() + 0.7) / (n.sum() + 1), 0.15)
        ends = middle + np.outer([0, -1, 1], normal(self.ratings.level) * precision**-0.5)
        return np.where(n > 0, ((ends - chance) / (1 - chance)).clip(-1, 1), np.nan)

    def raters(self) -> Columns:
        ratings, n, tally = self.ratings, self._records[:, 0], Tally(*self._records.T[3:])
        (middle, low, high), enough = self._interval(), n.round() >= LEAST_RATINGS
        # Of two raters, what one misses the other invents.
        judged = enough & bool(ratings.n_raters > 2 or ratings.n_gold or ratings.history)
        flags, reasons = np.full((2, len(n)), None)
        rates, (worst, faults) = {}, np.zeros((2, len(n)))
        for fault in cast("Structured", ratings.kind).faults:
            among = getattr(tally, fault.among)
            rate = np.where(among > 1e-6, getattr(tally, fault.of) / among.clip(1e-6), np.nan)
            rates[fault.column] = rate = rate.clip(0, 1)
            if len(known := rate[(n > 0.5 * LEAST_RATINGS) & (among > 1e-6)]):
                typical = np.quantile(known, 0.5, method="lower")
                trials = np.minimum(among, 2 * n).clip(1e-6)  # An item's parts err together.
                error = np.sqrt((typical + _WORSE) * (1 - typical) / trials)
                excess = rate - typical - _WORSE - _SURELY * error
                faults += excess > 0
                for j in np.flatnonzero(judged & (excess > worst)):
                    worst[j], flags[j] = excess[j], fault.flag
                    reasons[j] = f"{fault.reason.format(rate[j])}, where {typical:.0%} is typical."
        skilled = judged.any() and np.median(middle[judged]) > 2 * _NO_SKILL
        skilled = skilled and self._chance < 0.5  # Otherwise any answer fits other items as well.
        random = judged & skilled & (high < _NO_SKILL) & (faults != 1)  # One fault says more.
        flags[random], reasons[random] = "random", "Their answers would fit other items as well."
        flags[~enough] = "too-few"
        reasons[~enough] = f"Fewer than {LEAST_RATINGS} of their answers could be checked."
        for j in np.flatnonzero(self.copies.named >= 0):
            source, shared = ratings.raters[int(self.copies.source[j])], self.copies.shared[j]
            flags[j] = "copier"
            reasons[j] = f"Matches rater {source} on {shared:.0f} shared items, mistakes included."
        flag, reason = (pl.Series(texts.tolist(), dtype=pl.String) for texts in (flags, reasons))
        interval = {"reliability": middle, "low": low, "high": high}
        return {**interval, "flag": flag, "reason": reason, **rates}
