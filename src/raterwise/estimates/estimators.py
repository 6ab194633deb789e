"""A rate or a mean for each group: corrected by gold, or the raters' own."""

import numpy as np

from raterwise.engine.blocks import Bools, Floats, Ints, bin_sums
from raterwise.estimates.groups import crossed
from raterwise.estimates.intervals import TINY, Contrasts, Figures, Spread, Totals, satterthwaite
from raterwise.estimates.sample import Sample


def _slack(group: Ints, filled: Floats, which: Bools, *ends: Floats | float) -> Floats:
    """How far down, and up, these items would move their groups by going to these ends."""
    moves = filled - ends[0], ends[1] - filled
    return np.array([np.bincount(group, which * way.clip(0)) for way in moves]) / np.bincount(group)


def corrected(
    sample: Sample, group: Ints, stratum: Ints, cluster: Ints, rival: Floats | None
) -> Figures:
    """Prediction-powered inference [Angelopoulos2023], in each stratum of each group: a cell.

    An item without gold counts as its prediction plus the mean error on its cell's gold. So the
    groups share the predictor, and each is corrected by its own gold alone. A cell whose gold is
    in fewer than two clusters shows nothing of its errors' spread: its other items are unknown.
    The interval also reaches to a `rival` value for the items.
    """
    items, rows = np.bincount(group), np.flatnonzero(sample.known)
    cell = group * (stratum.max() + 1) + stratum
    size, at = np.bincount(cell), cell[rows]
    gold = np.bincount(at, minlength=len(size))
    error = sample.gold[rows] - sample.predicted[rows]
    shift = bin_sums(at, error, len(size)) / gold.clip(1)
    filled = np.where(sample.known, sample.gold, sample.predicted + shift[cell])
    value = np.bincount(group, filled) / items

    unit = crossed(at, cluster[rows])
    leverage, weight = np.bincount(unit)[unit] / gold[at], size[at] / gold[at]
    influence = filled - value[group]
    influence[rows] += (weight - 1) * (error - shift[at]) / np.sqrt(1 - leverage).clip(1e-6)
    totals = Totals(cluster, group, influence / items[group], len(items))

    checked = bin_sums(at, leverage < 1, len(size)) > 0
    unknown = (~checked[cell] & ~sample.known) | (totals.units() < 2)[group]
    weight = np.where(checked[at], weight, 1)
    gold_totals = Totals(cluster[rows], group[rows], weight, len(items))
    total, squares = (bin_sums(group[rows], weight**power, len(items)) for power in (1, 2))
    own = Spread(totals.variance(), total**2 / gold_totals.squares().clip(TINY) - 1)

    def spread(pairs: Contrasts) -> Spread:
        if pairs is None:
            return own
        parts = [Spread(own.variance[side], own.freedom[side]) for side in pairs]
        freedom = satterthwaite(parts[0].variance + parts[1].variance, *parts)
        return Spread(totals.variance(pairs), np.minimum(freedom, gold_totals.units(pairs) - 1))

    seen, slack = total**2 / squares.clip(TINY), _slack(group, filled, unknown, *sample.scale[:2])
    unbounded = ~(sample.known | unknown | bool(sample.scale.step))
    tail = _slack(group, sample.predicted, unbounded, *[sample.extrapolated] * 2)
    if rival is not None:
        tail = np.maximum(tail, _slack(group, value[group], ~sample.known, rival, rival) - slack)
    return Figures(value, spread, totals.cubes(), seen, slack, sample, tail)


def raters_own(sample: Sample, group: Ints, cluster: Ints, fixed_items: bool) -> Figures:
    """The mean of the items' mean ratings, where both raters and clusters of items are samples.

    The variance is that between clusters plus that between raters, less the noise that is in
    both [Cameron2011]. That noise is the residual of a two-way analysis of variance.
    """
    items, item, rater = np.bincount(group), sample.item, sample.block.rater
    value = np.bincount(group, sample.mean) / items
    within, of = group[item], cluster[item]
    weight = sample.block.weight / (sample.votes * items[group])[item]
    influence = weight * (sample.values - value[within])
    by_cluster, by_rater, by_both = (
        Totals(unit, within, influence, len(items)) for unit in (of, rater, crossed(of, rater))
    )

    def spread(pairs: Contrasts) -> Spread:
        clusters, raters = by_cluster.units(pairs), by_rater.units(pairs)
        noise = by_both.squares(pairs) * clusters * raters
        noise -= by_cluster.squares(pairs) * clusters + by_rater.squares(pairs) * raters
        noise /= ((clusters - 1) * (raters - 1)).clip(1)
        one, other = by_cluster.variance(pairs), by_rater.variance(pairs)
        variance = np.max([one + other - noise, one, other], axis=0)
        parts = Spread(one, clusters - 1), Spread(other, raters - 1)
        return Spread(variance, satterthwaite(np.maximum(variance, one + other), *parts))

    lone = by_rater.units() < min(2, sample.n_raters)
    lone |= by_cluster.units() < (1 if fixed_items else 2)
    slack = _slack(group, sample.mean, lone[group], *sample.scale[:2])
    # Raters differ on a score. But all of them may give an item the same rare class.
    each = sample.votes if sample.of is None or fixed_items else np.ones(len(group))
    seen = bin_sums(group, each, len(items))
    return Figures(value, spread, by_cluster.cubes(), seen, slack, sample)
