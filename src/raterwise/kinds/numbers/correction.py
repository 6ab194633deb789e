"""The error that all raters share: what is expected of it, and what gold shows."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats

SHARED_PRIOR = 5.0
"""The shared error that is expected without gold counts as much as this many gold items."""
FAIR_ODDS = 30.0
"""That the gold was not picked by its own value, as when only the best items are known."""
TIGHT = 1 / 6
"""Where the line leaves less of the gold's variance than this, picking has bent it less."""
_RUNGS = np.append(0, 4.0 ** np.arange(-1, 18))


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

    shift: float = 0.0
    slope: float = 1.0
    covariance: Floats = np.zeros((2, 2))
    """Of the shift and the slope."""
    scatter: float = 0.0
    """The variance of the gold around the line that the raters' own noise does not explain."""
    picked: float = 0.0
    """How far the gold was picked from the disputes: the `excess` of its sums."""
    shown: float = SHARED_PRIOR
    """How many gold items the prior and the gold are worth together. Picked ones are worth less."""

    def __call__(self, level: Floats | float) -> Floats:
        return np.asarray(self.shift + self.slope * level)

    def variance(self, level: Floats) -> Floats:
        """How unsure the line is at each level."""
        (shift, both), (_, slope) = self.covariance
        return shift + level * (2 * both + level * slope)


def averaged(
    gram: Floats, pull: Floats, squares: float, freedom: float, spreads: Floats, odds: Floats
) -> tuple[Floats, Floats, float]:
    """A regression's coefficients, their covariance, and the squares left, from XᵀX, Xᵀy and yᵀy.

    Each row of `spreads` is a normal prior: its standard deviations, over that of the errors. They
    are averaged by their evidence. In their units, the matrix to invert is at least 1.
    """
    values, vectors = np.linalg.eigh(spreads[:, :, None] * gram * spreads[:, None, :])
    values = 1 + values.clip(0)
    root = spreads[:, :, None] * vectors / np.sqrt(values)[:, None, :]
    inverse = root @ root.transpose(0, 2, 1)
    means = inverse @ pull
    left = (squares - means @ pull).clip(1e-15 * squares)
    fit = np.log(odds) - (freedom * np.log(left) + np.log(values).sum(axis=1)) / 2
    weight = np.exp(fit - fit.max())
    weight /= weight.sum()
    within = np.tensordot(weight * left / freedom, inverse, 1)
    return weight @ means, within + np.cov(means.T, aweights=weight, bias=True), weight @ left


def _fair(sums: GoldSums, centre: float, size: float) -> float:
    """Gold picked by its value lies off centre in both x and y, and varies less in y.

    It bends the line only as far as it scatters around it.
    """
    weight, x, error = sums.products[0, :3]
    (xx, xe), (_, ee) = sums.products[1:3, 1:3] - np.outer([x, error], [x, error]) / weight
    dx, dy = np.array([x, x + error]) / weight - centre
    aside = np.clip(sums.items * min(dx * dx, dx * dy) / size, 0, 100)
    xx, xy, yy = xx + 1e-9 * size, xx + xe, xx + 2 * xe + ee + 1e-9 * size
    narrow, loose = 1 / (1 + (yy / (1.5 * xx)) ** 4), min((1 - xy**2 / (xx * yy)) / TIGHT, 1)
    return 1 - narrow * loose / (1 + FAIR_ODDS * np.exp(-aside / 2))


def fit_correction(sums: GoldSums, expected: float, centre: float, spread: float) -> Correction:
    """Regress y on x, leaving y = x unless the gold shows otherwise and was picked fairly.

    The variance around the line is scaled inverse χ², around the noise plus the `expected` shared
    error. At even odds, the shift and the slope each have either no variance or any multiple of
    that one, up to about the `spread` of the items around their `centre`.
    """
    usual, size = sums.noise / sums.items + np.array([expected, spread])
    odds, freedom = 1 / (1 + _RUNGS * usual / size), sums.items + SHARED_PRIOR
    odds[0] = odds[1:].sum()
    rungs = np.indices(2 * [len(_RUNGS)]).reshape(2, -1).T
    priors = np.sqrt(_RUNGS[rungs] / [1, size]), odds[rungs].prod(axis=1)
    gram, pull, squares = sums.products[:2, :2], sums.products[:2, 2], sums.products[2, 2]
    mean, covariance, left = averaged(gram, pull, squares + SHARED_PRIOR * usual, freedom, *priors)
    scatter = max(left - SHARED_PRIOR * usual - sums.noise, 0) / freedom
    fair, picked = _fair(sums, centre, size), max(sums.excess, 0)
    covariance = fair * (covariance + (1 - fair) * np.outer(mean, mean))
    shown = SHARED_PRIOR + fair * sums.items / (1 + picked) ** 2
    return Correction(fair * mean[0], 1 + fair * mean[1], covariance, scatter, picked, shown)
