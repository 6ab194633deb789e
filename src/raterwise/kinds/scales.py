"""Tell classes, grades and measurements apart.

The look of the values gives the odds, and how raters differ on shared items moves them. So a few
items get the best guess, which is what many items of the same job would most likely confirm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from raterwise.data.labels import is_percent, numbers
from raterwise.engine.blocks import Array, Bools, distinct_codes
from raterwise.errors import InputError, examples

Kind = Literal["categorical", "ordinal", "numeric"]

MOST_GRADES = 11
_SURE = 3.0
"""Standard errors."""
_OFTEN_EXACT = 0.3
"""Exact agreement, beyond chance, that is usual for classes and rare on a fine scale."""
_FINE_NEARNESS = 0.6
"""The usual nearness on a fine scale. For classes it is 0."""
_STRAY = 0.1
"""The share of ratings that may fall between the grades, as a 3.5 does."""


@dataclass(frozen=True)
class _Pairs:
    """The pairs of ratings that share an item, kept as a count for each item and value.

    Each rating has a total weight of 1 over its pairs, so that large items do not dominate.
    """

    item: Array
    code: Array
    count: Array
    weight: Array
    """Of one pair in this cell's item."""
    totals: Array
    """The number of ratings with each value."""

    @property
    def total(self) -> float:
        return self.totals.sum()

    @cached_property
    def _equal(self) -> tuple[float, float]:
        """The weight of the pairs that agree exactly, and what chance would give."""
        seen = (self.weight * self.count * (self.count - 1)).sum()
        return seen, (self.totals * (self.totals - 1)).sum() / max(self.total - 1, 1)

    @property
    def exact(self) -> float:
        """Exact agreement: 0 at chance, and 1 if it is perfect."""
        if not self.total:
            return 0.0
        seen, chance = self._equal
        return (seen - chance) / (self.total - chance) if chance < self.total else 1.0

    def nearness(self) -> tuple[float, float]:
        """How much closer than chance, in rank, ratings are when they differ. And its error."""
        seen, chance = (self.total - equal for equal in self._equal)
        if seen < 1e-6:
            return 0.0, np.inf
        rank = (np.cumsum(self.totals) - self.totals / 2 - self.total / 2)[self.code]
        size, first, second = (np.bincount(self.item, self.count * rank**k) for k in range(3))
        within = ((size * second - first**2) / np.maximum(size - 1, 1)).sum()
        overall = self.total * second.sum() / (self.total - 1)
        return 1 - (within / seen) / (overall / chance), np.sqrt(2.5 / seen)

    def near(self, odds: float, usual: float = _FINE_NEARNESS) -> bool:
        """Whether a scale is likelier than classes, given its log odds before the pairs are seen.

        Nearness is taken as normal, about 0 or about the usual. Surely above 0 is enough, too.
        """
        nearness, error = self.nearness()
        evidence = usual * (nearness - usual / 2) / error**2
        return odds + evidence > 0 or nearness > max(_SURE * error, 0.02)

    @property
    def peaked(self) -> bool:
        """Whether the very same value is clearly likelier than its neighbours, as with classes."""
        beside = (np.diff(self.item) == 0) & (np.diff(self.code) == 1)
        near = 2 * (self.weight[1:] * self.count[1:] * self.count[:-1])[beside].sum()
        near_chance = 2 * (self.totals[1:] * self.totals[:-1]).sum() / max(self.total - 1, 1)
        same, same_chance = self._equal
        on_a_scale = 1.6 * same_chance / (1.6 * same_chance + near_chance + 1e-9)
        error = np.sqrt(2 * (same + near) * on_a_scale * (1 - on_a_scale))
        return same - on_a_scale * (same + near) > _SURE * error

    @property
    def broken(self) -> bool:
        """Whether raters clearly do not slip across some step as they do across the others.

        Classes may have confusable neighbours too, but not at every step.
        """
        if len(self.totals) < 3 or not self.totals.all():
            return False
        counts = np.zeros((2, self.item.max() + 1, len(self.totals)))
        counts[:, self.item, self.code] = self.count, self.count * self.weight
        seen, chance = counts[0].T @ counts[1], np.outer(self.totals, self.totals) / self.total
        slips, even = np.diag(seen, 1), np.diag(chance, 1)
        jumps, far = (
            np.array([np.triu(pairs, 2)[:cut, cut:].sum() for cut in range(1, len(seen))])
            for pairs in (seen, chance)
        )
        extra = slips - even * jumps / far
        rarer = np.minimum(self.totals[1:], self.totals[:-1])
        due = rarer * extra.sum() / rarer.sum() / 4
        variance = slips + 0.5 + jumps * (even / far) ** 2
        return bool((extra - due < -np.sqrt(variance)).any())


@dataclass(frozen=True)
class _Sample:
    """The ratings of some whole items."""

    item: Array
    rank: Array
    """The place of each rating among the `values`, which are distinct and in order."""
    values: Array

    @cached_property
    def labels(self) -> Array:
        return self.values[self.rank]

    def only(self, kept: Bools) -> "_Sample":
        """As if there were no other values than these."""
        rows = kept[self.rank]
        return _Sample(self.item[rows], (np.cumsum(kept) - 1)[self.rank[rows]], self.values[kept])

    @cached_property
    def pairs(self) -> _Pairs:
        met, code = distinct_codes(self.rank, len(self.values))
        size, n_values = np.bincount(self.item), len(met)
        keys = (self.item * n_values + code)[size[self.item] > 1]
        keys, count = np.unique(keys, return_counts=True)
        item, code = np.divmod(keys, n_values)
        return _Pairs(item, code, count, 1 / (size[item] - 1), np.bincount(code, count, n_values))

    @property
    def inner_pairs(self) -> _Pairs:
        """Ratings pile up at the ends of a slider, and that agreement is no sign of classes."""
        return self.only((self.values > self.values[0]) & (self.values < self.values[-1])).pairs


def _short_scale(sample: _Sample) -> tuple[Kind, str]:
    """A few whole numbers: grades or class ids."""
    low, high, pairs = sample.values[0], sample.values[-1], sample.pairs
    customary = (low, high) in ((1, 5), (2, 5), (1, 7), (1, 10), (0, 10)) or low == -high
    # The better that raters agree, the likelier are classes, and the nearer a scale's slips.
    odds = customary - (4 * (pairs.exact - _OFTEN_EXACT) if pairs.total else 0)
    if pairs.near(odds, max(pairs.exact, 0.2)) and not pairs.broken:
        if np.isinf(pairs.nearness()[1]):
            return "ordinal", f"the labels run from {low:g} to {high:g}, as grades do"
        return "ordinal", "raters who differ mostly pick neighbouring labels"
    return "categorical", "the labels are whole numbers, and nothing shows that they are a scale"


def _is_long_scale(sample: _Sample) -> bool:
    """Whether whole numbers that span a wide range are measurements, and not class ids."""
    labels, values = sample.labels, sample.values
    low, high = values[0], values[-1]
    heaped = (labels % 5 == 0).sum() > 0.4 * len(labels) + np.sqrt(len(labels)) / 2
    if len(values) > 7 and (heaped or low < -1 or (low, high) == (0, 100)):
        pairs = sample.inner_pairs
        return not pairs.peaked and (pairs.exact <= _OFTEN_EXACT or pairs.nearness()[0] > 0)
    few = len(values) <= min(MOST_GRADES, len(labels) / 3)
    counted_up = low <= (high - low) / 20 + 1 and len(values) > (high - low) / 2
    pairs = sample.pairs
    if few or counted_up:
        seldom_exact = pairs.exact <= _OFTEN_EXACT and not pairs.peaked
        return len(values) > 7 and seldom_exact and pairs.near(odds=-1)
    needed = _FINE_NEARNESS if pairs.exact > _OFTEN_EXACT else _FINE_NEARNESS / 2
    return not pairs.peaked and (pairs.exact <= 0.05 or pairs.nearness()[0] > needed)


def _are_codes(sample: _Sample) -> bool:
    """Whether numbers with decimals are a codebook's, like 1.1, 1.2, 2.1, or 250.01."""
    pairs, values = sample.inner_pairs, sample.values
    nearness, error = pairs.nearness()
    if nearness + _SURE * error < 0.3 and pairs.exact > _OFTEN_EXACT and pairs.peaked:
        return True
    steps = np.diff(values)
    if len(values) < 3 or len(sample.item) < 2 * len(values) or steps.max() < 2.5 * steps.min():
        return False
    # An outline counts up from .1 under each whole number, and leaves the rest of the tenths out.
    tenths = np.round(values % 1 * 10, 6)
    counts_up = (tenths <= 1) | np.isin(np.round(values - 0.1, 6), np.round(values, 6))
    outline = values[0] >= 1 and counts_up.mean() >= 0.75 and np.isin(tenths, range(8)).all()
    if outline and np.ptp(values // 1) and (tenths > 0).mean() >= 0.5:
        return True
    return sample.pairs.exact > _OFTEN_EXACT and not sample.pairs.near(odds=0)


def _kind_of(sample: _Sample) -> tuple[Kind, str]:
    grid = sample.only(sample.values % 1 == 0)
    whole, between = grid.values, len(sample.item) - len(grid.item)
    strays = 2 * len(whole) > len(sample.values) and between <= _STRAY * len(sample.item)
    if len(whole) < len(sample.values) and not (strays and np.ptp(whole) < MOST_GRADES):
        if _are_codes(sample):
            return "categorical", "the labels look and behave like codes, not like measurements"
        return "numeric", "the labels have decimals"
    if len(whole) <= 2:
        return "categorical", "there are at most two whole numbers"
    if np.ptp(whole) >= MOST_GRADES and _is_long_scale(grid):
        return "numeric", "the labels span a wide range and behave like measurements, not class ids"
    if len(whole) > MOST_GRADES or np.diff(whole).max() > 3 * np.diff(whole).min():
        return "categorical", "the labels are whole numbers that behave like class ids"
    return _short_scale(grid)


def _zero_is_off_the_scale(sample: _Sample, rater: Array) -> bool:
    """Whether zeros fall on any item, while the next lowest ratings fall on the low items.

    A rating's company is the mean rank, from -1 to 1, of the other ratings of its item.
    """
    item, labels, rated = sample.item, sample.labels, sample.rank > 0
    if not rated.any() or _Sample(item, rated * 1, np.arange(2)).pairs.exact > 0.15:
        return False  # A zero on which raters agree says something of the item.
    zero = ~rated & np.isin(rater, rater[rated])
    ordered = np.sort(labels[rated])
    below, up_to = np.searchsorted(ordered, labels), np.searchsorted(ordered, labels, "right")
    rank = ((below + up_to) / len(ordered) - 1) * rated
    others = np.bincount(item, rated)[item] - rated
    company = (np.bincount(item, rank)[item] - rank) / np.maximum(others, 1)
    lowest = rated & (labels <= ordered[min(max(zero.sum(), 10), len(ordered) // 5)])
    of_zero, of_lowest = (company[which & (others > 0)] for which in (zero, lowest))
    if min(len(of_zero), len(of_lowest)) < 5:
        return False
    error = np.sqrt(company[others > 0].var() / len(of_zero) + of_lowest.var() / len(of_lowest))
    at_zero, at_lowest = of_zero.mean(), of_lowest.mean()
    return bool(at_lowest < min(-0.2, 3 * at_zero, at_zero - _SURE * error))


def infer_kind(labels: pl.Series, sample: Callable[[], Array]) -> tuple[Kind, str]:
    """The kind of ratings with these distinct labels, and why, as the end of a sentence.

    `sample` gives rows of item, rater and label, for whole items from all over the input.
    """
    value = numbers(labels)
    words, values = labels.filter(np.isnan(value)), np.unique(value[~np.isnan(value)])
    if 2 * len(words) >= len(labels):
        hint = "; if they are grades, give --order" * (2 < len(labels) <= MOST_GRADES)
        return "categorical", "the labels are not numbers" + hint
    if is_percent(labels).any():
        return "numeric", "the labels are percentages"
    if len(values) <= 2 and not (values % 1).any():
        return "categorical", "there are at most two labels"
    item, rater, code = sample()
    # A rater's repeats would pass for agreement, so their lowest answer to an item stands for all.
    order = np.argsort(votes := item << 32 | rater)
    starts = np.flatnonzero(np.diff(votes[order], prepend=-1))
    rank = np.searchsorted(values, value)[np.minimum.reduceat(code[order], starts)]
    rows = order[starts][numeric := rank < len(values)]
    said = _Sample(item[rows], rank[numeric], values)
    stray_zero = values[0] == 0 and len(values) > 4 and _zero_is_off_the_scale(said, rater[rows])
    if stray_zero and _kind_of(said.only(values > 0))[0] != "categorical":
        raise InputError(
            "0 seems to mean no answer, since it falls on high items as on low ones: leave it "
            "out with --missing 0, or keep it as a rating by giving --kind"
        )
    kind, reason = _kind_of(said)
    if kind == "ordinal" and len(words):
        raise InputError(
            f"the ratings are taken as grades ({reason}), but they hold {examples(words)}: "
            "correct it, mark it as no rating with --missing, or use --kind categorical"
        )
    return kind, reason
