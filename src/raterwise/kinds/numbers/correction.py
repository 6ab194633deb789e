"""What gold shows of the errors that all raters share."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats

_RUNGS = np.append(0, 8.0 ** np.arange(-1, 12))


class GoldSums(NamedTuple):
    """Over the gold items, with x the crowd's estimate and y the truth."""

    items: int
    products: Floats
    """The weighted products of 1, x, y − x and the `Lessons`' table, as a matrix."""
    noise: float
    """The weighted variances of x."""
    excess: float
    """By how much raters differ more on these items than on all."""


class Correction(NamedTuple):
    """A line from the crowd's scale to the truth."""

    shift: float
    slope: float
    covariance: Floats
    """Of the shift and the slope."""
    scatter: float
    """The variance around the line that the raters' own noise does not explain."""
    picked: float = 0.0
    """How far the gold was picked from the disputes: the `excess` of its sums."""

    @classmethod
    def none(cls, chance: Floats) -> "Correction":
        return cls(0.0, 1.0, np.diag(chance), 0.0)

    def __call__(self, level: Floats | float) -> Floats:
        return np.asarray(self.shift + self.slope * level)

    def variance(self, level: Floats) -> Floats:
        """How unsure the line is at each level."""
        (shift, both), (_, slope) = self.covariance
        return shift + level * (2 * both + level * slope)


def fit_correction(sums: GoldSums, chance: Floats, size: float) -> Correction:
    """Regress y on x, leaving y = x unless the gold shows otherwise.

    The shift and the slope have the variances that `chance` gives. On top of that, at even odds,
    the shift, the slope and the scatter each have either no further variance or one of any
    magnitude up to about `size`, the variance of the items. All are averaged by their evidence.
    """
    count, moments, noise = sums.items, sums.products, sums.noise / sums.items
    rungs = noise * _RUNGS
    odds = 1 / (1 + rungs / size)
    odds[0] = odds[1:].sum()
    shift, slope, scatter = np.indices(3 * [len(rungs)]).reshape(3, -1)
    prior = chance + np.column_stack([rungs[shift], rungs[slope] / size])
    variance = noise + rungs[scatter]

    # In units of the prior's standard deviations, where the matrix to invert is at least 1.
    scale = np.sqrt(prior / variance[:, None])
    values, vectors = np.linalg.eigh(scale[:, :, None] * moments[:2, :2] * scale[:, None, :])
    values = 1 + values.clip(0)
    root = scale[:, :, None] * vectors / np.sqrt(values)[:, None, :]
    inverse = root @ root.transpose(0, 2, 1)
    means = inverse @ moments[:2, 2]
    misfit = (moments[2, 2] - means @ moments[:2, 2]).clip(0) / variance
    fit = np.log(odds[shift] * odds[slope] * odds[scatter])
    fit -= (count * np.log(variance) + np.log(values).sum(axis=1) + misfit) / 2
    weight = np.exp(fit - fit.max())
    weight /= weight.sum()

    mean = weight @ means
    within = np.tensordot(weight * variance, inverse, 1)
    between = np.cov(means.T, aweights=weight, bias=True)
    between_rungs = (variance * (misfit + 2) / (count + 2) - noise).clip(0) * (scatter > 0)
    return Correction(mean[0], 1 + mean[1], within + between, weight @ between_rungs, sums.excess)
