"""Numbers, one answer at a time: Bayes' rule between two fits, and what one more answer is worth.

An item's value is normal with variance v. One answer with noise variance s, on the scale of the
truth, leaves v · s / (v + s), so the squared error is expected to fall by v² / (v + s).
"""

from typing import NamedTuple, Self

import numpy as np

from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.engine.compiled import kernel
from raterwise.intervals import Z90

_VALUE, _VARIANCE, _DIFFICULTY = range(3)
_TINY = 1e-150
_BIAS_AS_NOISE = 2.0
"""No bias is quite corrected. One of the usual noise's size adds this many variances."""


@kernel
def expected_gain(variance: Floats, noise: Floats | float) -> Floats:
    """The expected fall in squared error from one answer. `noise` is (noise / gain)²."""
    return variance * (variance / (variance + noise + 1e-300))


class OnlineNumbers(NamedTuple):
    """A belief is a value, its variance, and the item's difficulty, which multiplies the noise.

    A rater's answer to an item of value t is offset + slope · t, with the variance `noise`.
    """

    prior: Floats
    offset: Floats
    slope: Floats
    noise: Floats
    witness: Ints
    difficulty: Floats = np.zeros(0)
    """Of each item that the fit saw."""

    @classmethod
    def of(
        cls, level: float, spread: float, bias: Floats, gain: Floats, noise: Floats, witness: Ints
    ) -> Self:
        """From the items' mean and standard deviation, and each rater's line and noise."""
        prior, offset = np.array([level, max(spread**2, _TINY), 1.0]), bias + level * (1 - gain)
        variance = noise**2 * (1 + _BIAS_AS_NOISE * bias**2 / (np.mean(noise**2) + _TINY))
        return cls(prior, offset, gain, variance.clip(_TINY), witness)

    def beliefs(self, estimates: Floats, item: Ints, rater: Ints) -> Floats:
        precision = np.bincount(item, (self.slope**2 / self.noise)[rater]) / self.difficulty
        variance = 1 / (precision + 1 / self.prior[_VARIANCE])
        return np.column_stack([estimates[:, 0], variance, self.difficulty])

    def observe(self, beliefs: Floats, answers: Array) -> Floats:
        return _observe(self.offset, self.slope, self.noise, self.prior, beliefs, answers)

    def gain(self, beliefs: Floats, raters: Ints) -> Floats:
        return _gain(self.slope, self.noise, beliefs, raters)

    def error(self, beliefs: Floats) -> Floats:
        return beliefs[:, _VARIANCE]

    def doubt(self, beliefs: Floats) -> Floats:
        """Half the width of the 90% interval."""
        return Z90 * np.sqrt(beliefs[:, _VARIANCE])


@kernel
def _observe(
    offset: Floats, slope: Floats, noise: Floats, prior: Floats, beliefs: Floats, answers: Array
) -> Floats:
    support = np.zeros(len(answers))
    for n, answer in enumerate(answers):
        belief, j = beliefs[answer.item], min(answer.rater, len(noise) - 1)
        value, variance, own = belief[_VALUE], belief[_VARIANCE], noise[j] * belief[_DIFFICULTY]
        surprise = 0.0
        if not np.isnan(answer.value):
            surprise = answer.value - offset[j] - slope[j] * value
            blind = surprise + slope[j] * (value - prior[_VALUE])
            narrow, wide = own + slope[j] ** 2 * variance, own + slope[j] ** 2 * prior[_VARIANCE]
            support[n] = (np.log(wide / narrow) + blind**2 / wide - surprise**2 / narrow) / 2
        belief[_VARIANCE] = 1 / (1 / variance + answer.weight * slope[j] ** 2 / own)
        belief[_VALUE] += belief[_VARIANCE] * answer.weight * slope[j] * surprise / own
    return support


@kernel
def _gain(slope: Floats, noise: Floats, beliefs: Floats, raters: Ints) -> Floats:
    variance, own = np.empty(len(raters)), np.empty(len(raters))
    for n in range(len(raters)):
        belief, j = beliefs[min(n, len(beliefs) - 1)], min(raters[n], len(noise) - 1)
        variance[n], own[n] = belief[_VARIANCE], belief[_DIFFICULTY] * noise[j] / slope[j] ** 2
    return expected_gain(variance, own)
