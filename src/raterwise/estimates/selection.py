"""Was the gold drawn at random? If not, cut the items into strata within which it seems to be."""

import numpy as np
from scipy.special import chdtrc, xlogy

from raterwise.engine.blocks import Bools, Floats, Ints, bin_sums
from raterwise.estimates.sample import Sample

_DEVIANCE, _FURTHER = 15.0, 10.0
"""What the first cut must explain, which random gold does in about one sample of 200, and each
further one. Once the gold is known to be picked, a needless cut only costs width."""
_BINS, _SAMPLED = 64, 20_000
_CHANCE, _TYPICAL = 0.01, 2.58
"""The second is the first in standard errors."""


def _deviance(gold: Floats, expected: Floats, items: Floats) -> Floats:
    """The binomial deviance of so many gold items among `items`."""
    sides = (gold, expected), (items - gold, items - expected)
    return 2 * np.sum([xlogy(seen, seen / due.clip(1e-9)) for seen, due in sides], axis=0)


def _binned(values: Floats) -> Ints:
    values = values.astype(np.float32)  # Equal but for rounding is equal.
    some = values[:: len(values) // _SAMPLED + 1]
    edges = np.unique(np.quantile(some, np.linspace(0, 1, _BINS), method="lower"))
    return np.searchsorted(edges, values)


def _cut(bins: list[Ints], known: Bools, group: Ints, cluster: Ints, least: float) -> Bools | None:
    """The items on one side of the cut that best explains which have gold, if any does."""
    expected = (np.bincount(group, known) / np.bincount(group).clip(1))[group]
    excess = known - expected
    if not excess.any():
        return None
    # Gold that was drawn a cluster at a time is lumpier.
    best = least * max(1, (np.bincount(cluster, excess) ** 2).sum() / (excess @ excess))
    side = None
    for code in bins:
        sums = np.cumsum([np.bincount(code, of) for of in (known, expected, None)], axis=1)
        gain = _deviance(*sums) + _deviance(*(sums[:, -1:] - sums))
        if gain.max() > best:
            best, side = gain.max(), code <= gain.argmax()
    return side


def strata(covariates: list[Floats], known: Bools, group: Ints, cluster: Ints) -> Ints:
    """Each item's stratum: the leaves of a tree. Groups may differ in their share of gold."""
    bins = [_binned(values) for values in covariates]
    stratum, waiting, leaves = np.zeros(len(known), np.int64), [np.arange(len(known))], 0
    while waiting:
        rows = waiting.pop()
        least = _DEVIANCE if len(rows) == len(known) else _FURTHER
        side = _cut([code[rows] for code in bins], known[rows], group[rows], cluster[rows], least)
        if side is None:
            stratum[rows], leaves = leaves, leaves + 1
        else:
            waiting += rows[side], rows[~side]
    return stratum


def uneven(known: Bools, group: Ints, stratum: Ints) -> bool:
    """Whether some groups got more of the gold than chance would give them."""
    size = group.max() + 1
    share = (np.bincount(stratum, known) / np.bincount(stratum))[stratum]
    excess, variance = (bin_sums(group, of, size) for of in (known - share, share * (1 - share)))
    return bool(size > 1 and chdtrc(size - 1, (excess**2 / variance.clip(1e-9)).sum()) < _CHANCE)


def if_picked_by_truth(sample: Sample, group: Ints, cluster: Ints) -> Floats | None:
    """By item, its group's value if the gold was picked by its answer, such as half of each class.

    Such gold still shows how the ratings follow from the truth, and that line is inverted. None if
    the gold's ratings are typical, or are more or less disputed than its answers explain.
    """
    known, n = sample.known, sample.known.sum()
    means = (np.bincount(group, sample.mean) / np.bincount(group))[group]
    odd = sample.mean - means
    lumps = np.bincount(cluster[known], odd[known] - odd[known].mean())
    if odd[known].sum() ** 2 <= _TYPICAL**2 * max(n * odd.var(), lumps @ lumps) + 1e-9:
        return None
    gold = sample.gold[known] - (middle := sample.gold[known].mean())
    said, disputed, squares = sample.mean[known], sample.spread[known], gold @ gold + 1e-9
    slope = max(gold @ said / squares, 1e-9)
    values = (middle + (means - said.mean()) / slope).clip(*sample.scale[:2])
    far = values.mean() - middle
    surplus = disputed.mean() + far * (gold @ disputed) / squares - sample.spread.mean()
    variance = sample.spread.var() * (1 / n + far**2 / squares)
    return values if surplus**2 <= _TYPICAL**2 * variance + 1e-18 else None
