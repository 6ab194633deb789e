"""Reliability: the correlation between a rater's answers and the truth, which no bias lowers.

With t the level that the other witnesses give an item, it is corr(answer, t) / corr(t, truth).
The first is counted, and the second follows from the fitted noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from raterwise.analysis.evidence import Evidence, shrink
from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Block, Floats, bin_sums
from raterwise.kinds.numbers.frame import Votes
from raterwise.kinds.numbers.items import Regression
from raterwise.kinds.numbers.parameters import Parameters

_TINY = 1e-12
FAR = 6.0
"""Values are kept within this many standard deviations, so that no slip outweighs the rest."""


class Products(NamedTuple):
    """Each rater's answers x beside the held-out truths t, as plain sums."""

    number: Floats
    t: Floats
    x: Floats
    tt: Floats
    tx: Floats
    xx: Floats
    doubt: Floats
    """Of the variances of t."""
    known: Floats
    """How many of the t were gold or history."""

    @classmethod
    def of_history(cls, past: Regression) -> "Products":
        t, x, tt, tx = (past.mean(sums) for sums in (past.t, past.x, past.tt, past.tx))
        xx = x * x + (tx - t * x) ** 2 / np.maximum(tt - t * t, _TINY)
        n = past.freedom
        return cls(n, n * t, n * x, n * tt, n * tx, n * xx + past.squares, 0 * n, n)


def products(block: Block, votes: Votes, centre: Floats, fitted: Parameters) -> Products:
    levels, to_truth, (pooled, parts) = fitted.levels, fitted.to_truth, fitted.pool(votes, centre)
    item, prior = item_of(block), levels.difficulty / levels.variance
    precision = (pooled.precision + prior)[item] - parts.precision[votes.voice]
    pull = (pooled.precision * pooled.level + prior * levels.mean)[item] - parts.pull[votes.voice]
    level, doubt = pull / precision, levels.difficulty / precision
    if len((lessons := fitted.lessons).raters):
        level += (lessons.table(votes, fitted.raters.habits, pooled, parts) @ lessons.mean)[item]
    gold, checked = votes.gold[item], (np.add.reduceat(votes.weight, votes.start[:-1]) > 1.5)[item]
    known, reach = ~np.isnan(gold), FAR * np.sqrt(levels.variance + fitted.noise)
    t = np.where(known, gold, to_truth(level.clip(levels.mean - reach, levels.mean + reach)))
    usual = (fitted.raters.bias + fitted.raters.gain * levels.mean)[block.rater]
    x = votes.value.clip(usual - reach, usual + reach)
    terms = 1, t, x, t * t, t * x, x * x, ~known * to_truth.slope**2 * doubt, known
    weight, size = block.weight * (checked | known), len(fitted.raters.bias)
    return Products(*(bin_sums(block.rater, weight * term, size) for term in terms))


@dataclass(frozen=True)
class Correlations(Evidence):
    """A rater's correlation with the others is taken as normal on Fisher's scale."""

    lowest = -1.0

    def _fisher(self, reliability: Floats | float) -> Floats:
        return np.arctanh(np.clip(self.clarity * reliability, _TINY - 1, 1 - _TINY))

    def surprise(self, reliability: Floats | float) -> Floats:
        return (self._fisher(self.raw) - self._fisher(reliability)) * np.sqrt(self.trials)

    @cached_property
    def shrunk(self) -> tuple[Floats, Floats, Floats]:
        middle, precision = shrink(self._fisher(self.raw).clip(-8, 8), self.trials, 0.8, 0.4)
        reach = self.z / np.sqrt(precision)
        middle, low, high = np.tanh([middle, middle - reach, middle + reach]) / self.clarity
        return middle, low, high


def _breadth(seen: Floats, blur: Floats) -> Floats:
    """How far a rater's items differ as all do. Of the variation `seen`, noise explains `blur`."""
    return ((seen - blur) / (1 - blur)).clip(0, 1)


def correlations(sums: Products, scatter: float) -> Correlations | None:
    """None if the items do not differ. `scatter` is the variance of the error that all share."""
    n, each, total = sums.number, 1 / (sums.number + _TINY), sums.number.sum() + _TINY
    between = sums.tt.sum() / total - (sums.t.sum() / total) ** 2
    if not between > 1e-9 * (1 + sums.tt.sum() / total):
        return None
    variance = between + sums.doubt.sum() / total  # Of the truth.
    spread = np.maximum(variance - sums.doubt * each, _TINY * variance)  # Of each rater's t.
    tt, xx = (np.maximum(aa - a * a * each, 0) for a, aa in ((sums.t, sums.tt), (sums.x, sums.xx)))
    tx = (sums.tx - sums.t * sums.x * each) * (n > 1.5)
    slope = tx / (tt + _TINY)
    residual = np.maximum(xx - slope * tx, 0) / np.maximum(n - 2, 1)
    raw = slope * np.sqrt(variance / (slope**2 * spread + residual + _TINY))
    breadth = _breadth(tt / (np.maximum(n - 1, 1) * spread), 1 - spread / variance)
    trials = (n - 3).clip(0) * breadth * np.minimum(spread / between, 1)
    return Correlations(
        raw=raw,
        trials=trials,
        ratings=n,
        clarity=np.sqrt(between / variance),
        overstated=(1 - sums.known * each) * (1 - np.sqrt(variance / (variance + scatter))),
        doubt=0 * n,
        favoured=(xx < 1e-12 * (n + sums.xx)).astype(float),
        called_for=tt / variance / 2,
    )
