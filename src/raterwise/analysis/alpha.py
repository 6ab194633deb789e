"""Krippendorff's alpha, in time and memory that are linear in the ratings.

Alpha is 1 − (n − 1)·observed/expected, over the n votes on items that have at least two.
`expected` adds up the distance between every two of those votes, and `observed` the distances
within each item, divided by its votes less one. Both follow from one sum, which each level of
measurement gets without visiting pairs: the distance from each vote to all the votes of a set.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from raterwise.analysis.distances import Distance, distance_sums
from raterwise.data.ratings import Ratings, item_of, raters_per_item
from raterwise.engine.blocks import Array, Block, Floats, Ints, bin_sums, dot
from raterwise.engine.compiled import kernel
from raterwise.errors import examples
from raterwise.intervals import student

SetSums = Callable[[Ints, Array, Floats], Floats]
"""From where each set starts, and each vote's value and weight, to its distance from its set."""

ORDERED = "ordinal", "interval", "ratio"
"""The levels of measurement at which the gap between two ratings means something."""
_MOST_PAIRED_DIRECTLY = 300
_STEP = 0.4
_LOW, _NEARLY_ALL = 0.4, 0.9


@kernel
def _nominal(start: Ints, label: Array, weight: Floats) -> Floats:
    most = 0
    for code in label:  # Loading a kernel that calls `label.max()` would import scipy.linalg.
        most = max(most, code)
    total, alike = np.empty(len(label)), np.zeros(most + 1)
    for i in range(len(start) - 1):
        size = 0.0
        for n in range(start[i], start[i + 1]):
            alike[label[n]] += weight[n]
            size += weight[n]
        for n in range(start[i], start[i + 1]):
            total[n] = size - alike[label[n]]
        for n in range(start[i], start[i + 1]):
            alike[label[n]] = 0.0
    return total


@kernel
def _interval(start: Ints, value: Array, weight: Floats) -> Floats:
    total = np.empty(len(value))
    for i in range(len(start) - 1):
        origin, size, moment, squares = value[start[i]], 0.0, 0.0, 0.0
        for n in range(start[i], start[i + 1]):
            size += weight[n]
            moment += weight[n] * (value[n] - origin)
        for n in range(start[i], start[i + 1]):
            total[n] = (value[n] - origin - moment / size) ** 2
            squares += weight[n] * total[n]
        for n in range(start[i], start[i + 1]):
            total[n] = size * total[n] + squares
    return total


@kernel
def _add_ratios(value: Array, weight: Array, total: Array) -> None:
    """((a − b)/(a + b))² is the integral over log t of (ta − tb)²·exp(−ta)·exp(−tb).

    At each t that is a weighted variance, so a large set needs no pairs. The trapezoid rule is
    good to eight digits here.
    """
    if value.max() == value.min():
        return
    if len(value) <= _MOST_PAIRED_DIRECTLY:
        for n in range(len(value)):
            for m in range(len(value)):
                if value[n] != value[m]:
                    total[n] += weight[m] * ((value[n] - value[m]) / (value[n] + value[m])) ** 2
        return
    least = np.inf
    for x in value:
        least = min(least, x) if x > 0 else least
    fade, t = np.empty(len(value)), 1e-5 / value.max()
    while t * least < 30 and t < 1e300:
        size = mean = squares = 0.0
        for n in range(len(value)):
            fade[n] = np.exp(-t * value[n])
            size += weight[n] * fade[n]
            mean += weight[n] * fade[n] * value[n]
        mean /= size
        for n in range(len(value)):
            squares += weight[n] * fade[n] * min(t * abs(value[n] - mean), 1e3) ** 2
        for n in range(len(value)):
            total[n] += _STEP * fade[n] * (size * min(t * abs(value[n] - mean), 1e3) ** 2 + squares)
        t *= np.exp(_STEP)


@kernel
def _ratio(start: Ints, value: Array, weight: Floats) -> Floats:
    total = np.zeros(len(value))
    for i in range(len(start) - 1):
        own = slice(start[i], start[i + 1])
        _add_ratios(value[own], weight[own], total[own])
    return total


def _by_distance(
    distance: Distance, cost: int, start: Ints, answer: Array, weight: Floats
) -> Floats:
    group = np.repeat(np.arange(len(start) - 1), np.diff(start))
    return distance_sums(distance, group, answer, weight, cost)


def _by_rank(sizes: Floats, start: Ints, grade: Array, weight: Floats) -> Floats:
    return _interval(start, (np.cumsum(sizes) - sizes / 2)[grade], weight)


def _pairable(block: Block) -> tuple[Floats, Floats]:
    """Each vote's weight, or 0 if its item has no other rater, and that over their number."""
    others, sizes = raters_per_item(block).round() - 1, np.diff(block.start)
    weight = block.weight * np.repeat(others > 0, sizes)
    return weight, weight / np.repeat(others.clip(1), sizes)


def _sizes(block: Block, n_classes: int) -> Floats:
    return bin_sums(block.label, _pairable(block)[0], n_classes)


def _set_sums(ratings: Ratings, level: str) -> SetSums:
    if level == "ordinal":
        return partial(_by_rank, ratings.blocks.sum(_sizes, ratings.n_classes))
    usual: dict[str, SetSums] = {"nominal": _nominal, "interval": _interval, "ratio": _ratio}
    return usual.get(level) or partial(
        _by_distance, ratings.kind.distance, ratings.kind.distance_cost
    )


def _disagreement(block: Block, sums: SetSums) -> tuple[Floats, Floats]:
    """Each vote's pairable weight, and its part of `observed`."""
    apart, (weight, share) = sums(block.start, block.label, block.weight), _pairable(block)
    if (block.weight < 1).any():  # A rater's own repeats are no pair.
        turns = np.diff(block.rater, prepend=-1, append=-1) != 0
        turns[block.start] = True
        apart = (apart - sums(np.flatnonzero(turns), block.label, block.weight)).clip(0)
    return weight, share * apart


def class_mismatches(block: Block, n_classes: int) -> Floats:
    """The pairable votes for each class, and how many of them another rater would contradict."""
    return np.array([bin_sums(block.label, v, n_classes) for v in _disagreement(block, _nominal)])


def _condensed(block: Block, sums: SetSums) -> tuple[float, Array, Floats]:
    """`observed`, and a few values and weights that stand for the pairable votes.

    For measurements those are two with the same mean and variance.
    """
    weight, observed = _disagreement(block, sums)
    if not weight.any():
        return 0.0, block.label[:0], weight[:0]
    if block.label.dtype.kind != "f":
        sizes = bin_sums(block.label, weight)
        return observed.sum(), np.flatnonzero(sizes).astype(block.label.dtype), sizes[sizes > 0]
    value, size = block.label - (origin := block.label[weight.argmax()]), weight.sum()
    mean = dot(weight, value) / size
    spread = np.sqrt(dot(weight, (value - mean) ** 2) / size)
    return observed.sum(), origin + mean + np.array([-spread, spread]), np.full(2, size / 2)


def usual_alpha(ratings: Ratings) -> float | None:
    """At the kind's usual level, with the blocks left where they are. None if undefined."""
    sums = _set_sums(ratings, ratings.kind.levels[0])
    observed, values, weights = zip(*ratings.blocks.each(_condensed, sums), strict=True)
    value, code = np.unique(np.concatenate(values), return_inverse=True)
    if len(value) < 2:
        return None
    weight = bin_sums(code, np.concatenate(weights))
    expected = weight @ sums(np.array([0, len(value)]), value, weight)
    return float(1 - (weight.sum() - 1) * sum(observed) / expected) if expected > 0 else None


def why_low(alpha: float | None, votes: Ratings) -> list[str]:
    """A note, if alpha is low although nearly all the answers are the same."""
    if alpha is None or alpha >= _LOW or "nominal" not in votes.kind.levels:
        return []
    if (share := votes.per_class.max() / votes.n_votes) < _NEARLY_ALL:
        return []
    common = examples([votes.classes[int(votes.per_class.argmax())]])
    return [
        f"Alpha is low although the raters mostly agree. {share:.1%} of the ratings are {common}, "
        "so chance alone would agree about as often, and alpha and the kappas rest on the few "
        "others. Report the observed agreement or Gwet's AC1 beside them, or rate more rare cases."
    ]


class Alpha(NamedTuple):
    value: float
    low: float | None
    high: float | None
    by_item: Array
    """One less each item's disagreement over the expected. Their mean, by votes, is alpha."""


def alpha_with_interval(ratings: Ratings, shared: Block, level: str) -> Alpha:
    """With the interval of the jackknife over `shared`: the items with two raters or more."""
    sums, item, size = _set_sums(ratings, level), item_of(shared), raters_per_item(shared)
    distinct, code = np.unique(shared.label, return_inverse=True)
    to_all = sums(np.array([0, len(distinct)]), distinct, bin_sums(code, shared.weight))[code]
    to_item = sums(shared.start, shared.label, shared.weight)
    overall, within = (bin_sums(item, shared.weight * apart) for apart in (to_all, to_item))
    observed = bin_sums(item, _disagreement(shared, sums)[1])
    expected, count, n = overall.sum(), size.sum(), len(size)
    ratio = (count - 1) * observed.sum() / expected
    by_item = 1 - observed / size * count * (count - 1) / expected

    rest = expected - 2 * overall + within
    if n < 3 or ratio == 0 or rest.min() < 1e-9 * expected:
        return Alpha(float(1 - ratio), None, None, by_item)
    without = (count - size - 1) * (observed.sum() - observed) / rest
    error = np.sqrt((n - 1) * without.var())
    reach = np.exp(student(ratings.level, n - 1) * error / ratio)  # Symmetric in log(1 − α).
    low, high = max(1 - ratio * reach, -1.0), 1 - ratio / reach
    return Alpha(float(1 - ratio), float(low), float(high), by_item)
