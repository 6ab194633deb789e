"""How much more gold a narrower interval takes, and which items to label."""

import numpy as np

from raterwise.engine.blocks import Bools, Floats, Ints, bin_sums
from raterwise.estimates.intervals import Figures, Spread, Totals
from raterwise.estimates.sample import Sample

_BORROWED = 30
"""For how many gold items of its own a group takes the errors of all groups."""
_LEAST = 2
"""The gold that a cell needs for an interval."""


def _forecast(sample: Sample, group: Ints, cluster: Ints, value: Floats) -> tuple[Floats, Floats]:
    """Each group's variance of errors, and that of its estimate if every item had gold."""
    items, known = np.bincount(group), sample.known
    if known.sum() < _BORROWED / 3:  # The raters may prove to be no help.
        predicted = value[group]
        errors = np.full(len(items), sample.values.var())
    else:
        predicted = sample.predicted
        squares = (sample.gold - predicted)[known] ** 2
        errors = bin_sums(group[known], squares, len(items)) + _BORROWED * squares.mean()
        errors /= bin_sums(group, known, len(items)) + _BORROWED
    centred = predicted - (np.bincount(group, predicted) / items)[group]
    between = Totals(cluster, group, centred / items[group], len(items)).variance()
    return errors, between + errors / items


def gold_needed(
    sample: Sample, figures: Figures, group: Ints, cluster: Ints, width: float, level: float
) -> Floats:
    """How many random gold items give each group an interval so wide. NaN if all would not."""
    items = np.bincount(group)
    errors, limit = _forecast(sample, group, cluster, figures.value)
    clusters = Totals(cluster, group, np.ones(len(group)), len(items)).units()

    def enough(gold: Floats) -> Bools:
        spread = Spread(limit + errors * (1 / gold - 1 / items), np.minimum(gold, clusters) - 1)
        third = figures.third * (figures.seen / gold).clip(max=1) ** 2 * sample.known.any()
        tail = figures.tail * (figures.seen / gold).clip(max=1) * (1 - gold / items)
        then = Figures(figures.value, lambda _: spread, third, gold, np.zeros(1), sample, tail)
        ends = then.intervals(level)
        return (ends["high"] - ends["low"] <= width) & (clusters > 1)

    few, many = np.ones(len(items)), items.astype(float)
    while (many - few > 1).any():
        middle = np.ceil((few + many) / 2)
        few, many = np.where(enough(middle), (few, middle), (middle, many))
    return np.where(enough(many), many, np.nan)


def turns(sample: Sample, group: Ints, stratum: Ints, seed: int) -> Floats:
    """For each item, how many gold items its group has when an even draw comes to this one.

    The order within a cell is random, since any other would bias the estimate. Gold comes first,
    and a cell that has too little for an interval is served before all others.
    """
    cell = group * (stratum.max() + 1) + stratum
    size = np.bincount(cell)
    rng = np.random.default_rng(seed).spawn(1)[0]  # The items may have been drawn by this seed too.
    order = np.lexsort((rng.random(len(cell)) - sample.known, cell))
    place = np.empty(len(cell))
    place[order] = np.arange(len(cell)) - (np.cumsum(size) - size)[cell[order]]
    return np.where(place < _LEAST, place / _LEAST, place * np.bincount(group)[group] / size[cell])
