"""The M step: a bias, a gain and a variance for each rater, shrunk toward the crowd's."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats, Ints, bin_sums, dot
from raterwise.kinds.numbers.items import Regression

BIAS_SPREAD = 0.2
"""The least standard deviation of the raters' biases, in the frame's unit."""
SORTS = np.array([1.0, 0.0, -1.0])
"""The gain of a rater who follows the scale, who ignores the item, and who has it upside down."""
SORT_SHARES = np.array([0.94, 0.05, 0.01])
SORT_SPREADS = np.array([0.4, 0.05, 0.4])
"""How far a gain may stray from its sort's. Many real raters are timid, and follow all the same."""
GAIN_SPREAD = 0.1
"""The standard deviation with which a gain is drawn toward its sort's."""
NOISE_PRIOR = 7.0
"""A rater starts with this many ratings' worth of the crowd's variance."""
BATCH_PRIOR = 5.0
"""A rater's items are taken to be spread as all are, with the weight of this many."""
NOTHING = 1e-12
"""A sum below this is rounding error."""
_DAMPING = 0.7
"""Two raters who differ each close the whole gap, so a full step would swing for ever."""


class Raters(NamedTuple):
    """The parameters, in the frame."""

    bias: Floats
    gain: Floats
    variance: Floats
    habits: Floats
    """For the kernels, a row each: bias, gain, and 1 over the variance plus doubt in the line."""
    typical: float
    """The variance of the usual rater."""
    squares: float
    freedom: float
    """The squared errors of all raters together, and their degrees of freedom."""

    @classmethod
    def unknown(cls, size: int) -> "Raters":
        bias, gain, variance = np.repeat([[0.0], [1.0], [0.5]], size, axis=1)
        habits = np.column_stack([bias, gain, 1 / variance])
        return cls(bias, gain, variance, habits, 0.5, 0.0, 0.0)


class _Lines(NamedTuple):
    """The posterior of each rater's bias and, in a second row, gain."""

    mean: Floats
    variance: Floats


def disattenuated(sums: Regression, spread: float) -> Regression:
    """Noise in t flattens a slope, so draw t toward the rater's mean by the share that is noise.

    `spread` is the variance of the items' levels.
    """
    tt, tx = sums.mean(sums.t) * sums.t, sums.mean(sums.t) * sums.x
    own = sums.mean(sums.tt - tt - sums.doubt).clip(0)
    spread = (sums.freedom * own + BATCH_PRIOR * spread) / (sums.freedom + BATCH_PRIOR)
    clarity = spread / (spread + sums.mean(sums.doubt) * (sums.squares.sum() > NOTHING))
    return sums._replace(tt=tt + clarity**2 * (sums.tt - tt), tx=tx + clarity * (sums.tx - tx))


def _variances(sums: Regression, squares: Floats, typical: float) -> tuple[Floats, float]:
    """Each rater's variance, after a step of `typical` toward the geometric mean of them all."""
    weight = sums.freedom + NOISE_PRIOR
    ratios = np.log((squares / typical + NOISE_PRIOR) / weight)
    step = np.clip(ratios.sum() / ((sums.freedom / weight).sum() + 1e-6), -2, 2)
    least = 0.5 / (1 + sums.freedom.sum()) ** 2  # A few agreements do not prove perfection.
    typical = max(typical * np.exp(step), least)
    return (squares + NOISE_PRIOR * typical) / weight, typical


def _bias_variance(sums: Regression, variance: Floats, gain: Floats) -> float:
    """Among those who follow the scale: their mean squared offset, less what noise explains."""
    say = gain.clip(0, 1) / (sums.weight + NOISE_PRIOR) ** 2
    excess = dot(say, (sums.x - gain * sums.t) ** 2 - sums.weight * variance)
    return max(excess / (dot(say, sums.weight**2) + NOTHING), BIAS_SPREAD**2)


def _slopes(sums: Regression, variance: Floats, among: float) -> tuple[Floats, Floats]:
    """The gain that the sums point to, and its precision, with a bias of variance `among`."""
    weight = sums.weight + variance / among
    tt = np.maximum(sums.tt - sums.t**2 / weight, 1e-100)
    return (sums.tx - sums.t * sums.x / weight) / tt, tt / variance


def _sides(sums: Regression, variance: Floats, among: float) -> Floats:
    """The expected sort of each rater, scaled so that a newcomer is taken at their word."""
    slope, precision = _slopes(sums, variance, among)
    widened = 1 + precision * SORT_SPREADS[:, None] ** 2
    misfit = ((slope - SORTS[:, None]) ** 2 * precision / widened + np.log(widened)) / 2
    odds = SORT_SHARES[:, None] * np.exp(misfit.min(axis=0) - misfit)
    return (SORTS @ odds / odds.sum(axis=0) / (SORTS @ SORT_SHARES)).clip(-1, 1)


def _lines(sums: Regression, variance: Floats, among: float, side: Floats) -> _Lines:
    slope, precision = _slopes(sums, variance, among)
    weight, doubt = sums.weight + variance / among, 1 / (precision + GAIN_SPREAD**-2)
    gain = side + doubt * precision * (slope - side)
    bias = (sums.x - gain * sums.t) / weight
    return _Lines(np.array([bias, gain]), np.array([variance / weight, doubt]))


def _recentred(lines: _Lines, prior: _Lines, side: Floats, groups: Ints) -> Floats:
    """Move each group of linked raters together, to where the priors and the history put it.

    Raters who are compared only with each other fit as well after a common shift or stretch, and
    steps of one rater at a time would take very long to find its size. This is a Newton step.
    """
    learnt = 1 - lines.variance / prior.variance
    force = side * (prior.mean - lines.mean) / prior.variance
    stiffness = side**2 * learnt / prior.variance + 1e-9
    shift, stretch = (
        bin_sums(groups, pull)[groups] / bin_sums(groups, resistance)[groups]
        for pull, resistance in zip(force, stiffness, strict=True)
    )
    return lines.mean + learnt * lines.mean[1] * [shift, stretch.clip(-0.3, 0.3)]


def m_step(
    old: Raters, sums: Regression, past: Regression, groups: Ints, spread: float
) -> tuple[Raters, float]:
    """New parameters, and how far they moved. `sums` are of this batch and the `past` together."""
    among = _bias_variance(sums, old.variance, old.gain)
    absorbed = old.variance * sums.weight / (sums.weight + old.variance / among)  # By the bias.
    variance, typical = _variances(sums, sums.squares + absorbed, old.typical)
    side = _sides(sums, variance, among)
    lines, prior = _lines(sums, variance, among, side), _lines(past, variance, among, side)
    step = _DAMPING * (_recentred(lines, prior, side, groups) - [old.bias, old.gain])
    lines, lever = lines._replace(mean=step + np.array([old.bias, old.gain])), np.array([1, spread])
    habits = np.column_stack([*lines.mean, 1 / (variance + lever @ lines.variance)])
    moved = np.sqrt(lever @ step**2 / variance)
    moved += np.abs(np.log(variance / typical * old.typical / old.variance)) / 2
    (bias, gain), totals = lines.mean, (sums.squares.sum(), sums.freedom.sum())
    new = Raters(bias, gain, variance, habits, typical, *totals)
    return new, np.average(moved, weights=sums.freedom + 1e-9)
