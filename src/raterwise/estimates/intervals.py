"""From an estimate's variance and skew to its interval, for groups and their differences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from raterwise.engine.blocks import Floats, Ints, bin_sums
from raterwise.estimates.sample import Sample
from raterwise.intervals import student

Contrasts = tuple[Ints, Ints] | None
"""The groups whose differences are wanted, or None for each group by itself."""
TINY = 1e-300


class _Gram:
    """The sum of squares of each column of a matrix, or of the differences of two."""

    def __init__(self, matrix: sparse.csr_array, shared: int) -> None:
        self.matrix, self.shared = matrix, shared
        self.own = bin_sums(matrix.indices, matrix.data**2, matrix.shape[1])

    @cached_property
    def _products(self) -> Floats:
        several = self.matrix[np.diff(self.matrix.indptr) > 1]
        if np.prod(several.shape) < 4 * several.nnz:  # As when all systems share the prompts.
            return (dense := several.toarray()).T @ dense
        return (several.T @ several).toarray()

    def __call__(self, pairs: Contrasts = None) -> Floats:
        if pairs is None:
            return self.own
        both = self.own[pairs[0]] + self.own[pairs[1]]
        return (both - self.shared * self._products[pairs]).clip(0)


class Totals:
    """Influences on the groups' estimates, added up within units that are drawn independently."""

    def __init__(self, unit: Ints, group: Ints, influence: Floats, n_groups: int) -> None:
        self.sums = sparse.csr_array((influence, (unit, group)), (int(unit.max()) + 1, n_groups))
        self.squares = _Gram(self.sums, 2)

    @cached_property
    def units(self) -> _Gram:
        """How many units a group has, or two have between them."""
        present = self.sums.copy()
        present.data = np.ones(present.nnz)
        return _Gram(present, 1)

    def variance(self, pairs: Contrasts = None) -> Floats:
        units = self.units(pairs)
        return self.squares(pairs) * units / (units - 1).clip(1)

    def cubes(self) -> Floats:
        sums = self.sums
        return bin_sums(sums.indices, sums.data * sums.data**2, sums.shape[1])


class Spread(NamedTuple):
    variance: Floats
    freedom: Floats


def satterthwaite(total: Floats, *parts: Spread) -> Floats:
    """The degrees of freedom of a variance that is made of these parts."""
    shares = [(part.variance / total.clip(TINY)) ** 2 / part.freedom.clip(1) for part in parts]
    return 1 / np.sum(shares, axis=0).clip(1e-9, 1)


def reaches(spread: Spread, lean: Floats, level: float) -> Floats:
    """How far an interval goes down, and up: the roots of d² = t² (variance + lean · d).

    `lean` is the third cumulant over the second: how the variance grows with the value. For a
    plain proportion this is close to Wilson's interval [Wilson1927]. A few errors give a noisy
    skew, so the side that it shortens takes only half of it.
    """
    t = student(level, spread.freedom)
    shift = t**2 / 2 * np.array([-lean, lean])
    shift = np.maximum(shift, shift / 2)
    return np.sqrt(t**2 * spread.variance + shift**2) + shift


@dataclass(frozen=True)
class Figures:
    """An estimate for each group, and all that its interval needs."""

    value: Floats
    spread: Callable[[Contrasts], Spread]
    third: Floats
    """The third cumulant."""
    seen: Floats
    """The effective number of values that were seen."""
    slack: Floats
    """Two rows: how far down, and up, the items of which nothing is known could move it."""
    sample: Sample
    tail: Floats | float = 0.0
    """The same for what the gold may have left out: a long tail, or its share of a class."""

    def unseen(self, level: float) -> Floats:
        """The least reaches. A share of items that so few could all miss may be at an extreme."""
        share = self.sample.lumpiness * (1 - (1 - level) ** (1 / self.seen.clip(1)))
        low, high = self.sample.extremes
        return share * np.array([self.value - low, high - self.value]).clip(self.sample.scale.step)

    def _columns(self, value: Floats, reach: Floats, low: float, high: float) -> dict[str, Floats]:
        if not self.sample.scale.step:
            low, high = -np.inf, np.inf
        value = value.clip(low, high)
        ends = (value - reach[0]).clip(min=low), (value + reach[1]).clip(max=high)
        return {"estimate": value, "low": ends[0], "high": ends[1]}

    def intervals(self, level: float) -> dict[str, Floats]:
        spread = self.spread(None)
        reach = reaches(spread, self.third / spread.variance.clip(TINY), level)
        reach = np.maximum(reach, self.unseen(level)) + self.slack + self.tail
        return self._columns(self.value, reach, self.sample.scale.low, self.sample.scale.high)

    def differences(self, first: Ints, second: Ints, level: float) -> dict[str, Floats]:
        own, unseen = self.spread(None).variance, self.unseen(level)
        lean = (self.third[first] - self.third[second]) / (own[first] + own[second]).clip(TINY)
        reach = reaches(self.spread((first, second)), lean, level)
        reach = np.max([reach, unseen[:, first], unseen[::-1, second]], axis=0)
        reach += (slack := self.slack + self.tail)[:, first] + slack[::-1, second]
        span = self.sample.scale.high - self.sample.scale.low
        return self._columns(self.value[first] - self.value[second], reach, -span, span)
