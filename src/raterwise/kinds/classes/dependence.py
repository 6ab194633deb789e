"""How far raters err together: on an item that one gets wrong, are the others wrong more often?"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u

from raterwise.engine.blocks import Block, Bools, Floats
from raterwise.engine.compiled import kernel
from raterwise.engine.prefetch import AHEAD, prefetch
from raterwise.engine.scratch import scratch
from raterwise.kinds.classes.confusions import Parameters, without
from raterwise.kinds.classes.matrices import COUNT, PRIOR, TOTAL

_USUAL = 0.07
"""The mean correlation expected of a crowd that is not independent."""
_BLUR = 0.006
"""The error that the measure keeps with any number of items, because the model is not exact."""


class Dependence(NamedTuple):
    correlation: float
    """Between two raters being right on the same item, given its class and their skill."""
    error: float
    """Its standard deviation."""
    probability: float
    """That there is any."""


class PairSums(NamedTuple):
    """Over items: the products of residuals, their squares, and their sum at a correlation of 1."""

    shared: float
    squares: float
    most: float


def pair_sums(shared: Floats, variance: Floats, votes: Floats) -> PairSums:
    """From three sums over each item's ratings.

    A residual is a rating's being right less its probability. `shared` adds the product of the
    residuals over each pair, and `variance` their variances. A fitted model absorbs part of any
    correlation, the more so the fewer the ratings: about (n − 1)/(n + 1) of it still shows.
    """
    # Only large items are scaled down. A campaign stops early where raters agree, so scaling
    # every item by its size would make them seem to agree more than they do.
    size = np.maximum(votes, 20)
    most = variance * (votes - 1) ** 2 / (votes + 1) / size
    return PairSums((shared / size).sum(), ((shared / size) ** 2).sum(), most.sum())


@kernel
def _residuals(
    block: Block,
    diagonal: Floats,
    record: Floats,
    counted: Floats,
    taught: Bools,
    posterior: Floats,
    sums: Floats,
) -> None:
    """`diagonal` is the part of the table in which the answer is the class."""
    surplus = scratch(posterior[0])
    for i in range(len(block.gold)):
        if not taught[i]:
            continue
        votes = shared = variance = 0.0
        for k in range(posterior.shape[1]):
            surplus[k] = 0.0
        for n in range(u(block.start[i]), u(block.start[i + 1])):
            soon = block.rater[min(n + u(AHEAD), u(len(block.rater) - 1))]
            prefetch(record, 2 * soon)
            prefetch(diagonal, soon * 3 * posterior.shape[1])
            if block.weight[n] < 1:  # Repeats and copies are no second opinion.
                continue
            j, a = u(block.rater[n]), block.label[n]
            right, _ = without(record[j, 0], record[j, 1], counted[i, a], 1.0)
            votes += 1
            for k in range(posterior.shape[1]):
                hits = diagonal[j, COUNT, k] - counted[i, k] * (a == k)
                hits += right * diagonal[j, PRIOR, k]
                due = min(hits / (diagonal[j, TOTAL, k] - counted[i, k]), 1.0)
                shared += 2 * posterior[i, k] * surplus[k] * ((a == k) - due)
                variance += posterior[i, k] * due * (1 - due)
                surplus[k] += (a == k) - due
        sums[0, i], sums[1, i], sums[2, i] = shared, variance, votes


def residuals(
    block: Block, fit: Parameters, counted: Floats, taught: Bools, posterior: Floats
) -> PairSums:
    """`pair_sums` for confusion matrices without subtypes."""
    sums, diagonal = np.ones((3, len(taught))), np.einsum("jkpk->jpk", fit.table).copy()
    _residuals(block, diagonal, fit.record, counted, taught, posterior, sums)
    return pair_sums(*sums.compress(taught, axis=1))


def dependence(sums: PairSums) -> Dependence:
    """Weigh the measured correlation against even odds that the raters are independent."""
    if sums.most < 1e-9:
        return Dependence(0.0, 0.0, 0.0)
    values = np.linspace(0, 0.5, 501)
    prior = np.exp(-values / _USUAL)
    prior[0] = prior[1:].sum()
    variance = sums.squares / sums.most**2 + _BLUR**2
    fit = -((sums.shared / sums.most - values) ** 2) / (2 * variance)
    belief = prior * np.exp(fit - fit.max())
    belief /= belief.sum()
    mean = belief @ values
    return Dependence(float(mean), float(np.sqrt(belief @ (values - mean) ** 2)), 1 - belief[0])
