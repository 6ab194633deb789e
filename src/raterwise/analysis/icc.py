"""The six intraclass correlations [Shrout1979], with their F intervals [McGraw1996].

With missing ratings, the mean squares are those of Henderson's third method: the items' given the
raters, and the raters' given the items. Each has its own effective size in place of n or k. On a
full table that is the usual analysis of variance.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Block, Floats, Ints, bin_sums
from raterwise.methods.groups import linked_groups

SCHEMA = {"form": pl.String, "icc": pl.Float64, "low": pl.Float64, "high": pl.Float64}
_UNDEFINED = np.full(3, np.nan)
_NOTHING = 1e-12
"""Of the ratings' variance."""


class _Square(NamedTuple):
    """A mean square, whose expectation is the error's variance plus `size` times its own."""

    mean: float
    freedom: float
    size: float = 0.0


def _within(group: Ints, value: Floats) -> float:
    return float(((value - (bin_sums(group, value) / np.bincount(group))[group]) ** 2).sum())


def _two_way(item: Ints, rater: Ints, value: Floats) -> tuple[float, int]:
    """The sum of squares that item and rater leave, and how many groups shared items link."""
    from scipy import sparse
    from scipy.sparse import linalg

    n, rows = item.max() + 1, np.tile(np.arange(len(value)), 2)
    column = np.concatenate([item, n + rater])
    design = sparse.csr_array((np.bincount(column)[column] ** -0.5, (rows, column)))
    effects = linalg.lsqr(design, value, atol=1e-10, btol=1e-10, iter_lim=1000)[0]
    groups = linked_groups([(item, n + rater)], design.shape[1]).max() + 1
    return float(((value - design @ effects) ** 2).sum()), groups


def _single(items: _Square, error: _Square, level: float, raters: _Square | None = None) -> Floats:
    """The ICC of one rating, and its interval. With `raters`, their biases count as error."""
    from scipy.special import fdtri

    bias = 0.0 if raters is None else (raters.mean - error.mean) / raters.size

    def icc(square: float) -> float:
        own = (square - error.mean) / items.size
        return own / total if (total := own + bias + error.mean) > _NOTHING else np.nan

    value, freedom = icc(items.mean), error.freedom
    if not value < 1 - _NOTHING:
        return np.array([value, np.nan, np.nan])
    if raters is not None:  # Satterthwaite's degrees of freedom.
        a = items.size * value / (raters.size * (1 - value))
        parts = np.array([a * raters.mean, (1 + a * (raters.size - 1)) * error.mean])
        spread = (parts**2 / [raters.freedom, error.freedom]).sum()
        freedom = max(parts.sum() ** 2 / spread, 1) if spread else freedom
    ratios = fdtri(items.freedom, freedom, [(1 + level) / 2, (1 - level) / 2])
    return np.array([value, *map(icc, items.mean / ratios)])


def intraclass(shared: Block, values: Floats, level: float) -> pl.DataFrame:
    """form, icc, low, high, from a value for each vote. A rater's repeats are averaged."""
    item = item_of(shared)
    starts = np.flatnonzero(np.diff(item, prepend=-1) | np.diff(shared.rater, prepend=-1))
    value = np.add.reduceat(shared.weight * (values - values.mean()), starts) / (values.std() or 1)
    item, rater = item[starts], np.unique(shared.rater[starts], return_inverse=True)[1]
    sizes, total, k = np.bincount(item), len(value), rater.max() + 1
    n, single = len(sizes), [_UNDEFINED] * 3
    in_items, in_raters = _within(item, value), _within(rater, value)
    left, groups = _two_way(item, rater, value)

    def square(squares: float, freedom: int, weight: float = 0) -> _Square:
        return _Square(max(squares, 0) / freedom, freedom, weight / freedom)

    if n > 1:
        between = square(total * value.var() - in_items, n - 1, total - (sizes**2).sum() / total)
        single[0] = _single(between, square(in_items, total - n), level)
    if (freedom := total - n - k + groups) > 0:
        items, error = square(in_raters - left, n - groups, total - k), square(left, freedom)
        raters = square(in_items - left, k - groups, total - n)
        single[1:] = _single(items, error, level, raters), _single(items, error, level)
    one, usual = np.array(single), 1 / np.mean(1 / sizes)
    stepped = 1 + (usual - 1) * one  # Spearman and Brown's formula.
    found = np.vstack([one, usual * one / np.where(stepped > _NOTHING, stepped, np.nan)])
    forms = [f"ICC({model},{of})" for of in "1k" for model in (1, 2, 3)]
    return pl.DataFrame([forms, *found.T], SCHEMA, orient="col", nan_to_null=True)
