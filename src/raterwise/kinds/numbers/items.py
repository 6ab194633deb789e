"""The E step: pool each item's ratings, and foretell each rating from the other witnesses'."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u

from raterwise.engine.blocks import Floats
from raterwise.engine.compiled import kernel
from raterwise.kinds.numbers.frame import Votes

REACH = 4.5
"""A rating this many standard deviations from its item counts half, and soon after not at all."""
_SWAY = 8.0
"""However wild an item is, it adds no more than this to the squares that are expected of it."""
_TINY = 1e-12


class Pooled(NamedTuple):
    """What the ratings say of each item, with no prior on its level."""

    level: Floats
    precision: Floats
    """Of the level, at a difficulty of 1."""
    difficulty: Floats
    squares: Floats
    """Of its ratings' errors, each over its rater's variance."""
    freedom: Floats
    """The number of its votes that are not outliers, less one."""
    residual: Floats
    """The plain sum of their errors."""

    @property
    def variance(self) -> Floats:
        return self.difficulty / self.precision


class Parts(NamedTuple):
    """By rating. The last two are totals of a witness, and stand at its `voice`."""

    trust: Floats
    """From 1 down to 0 for an outlier."""
    precision: Floats
    pull: Floats
    """Its precision times the level that it points to."""


class Regression(NamedTuple):
    """Each rater's answers x beside the levels t that the others gave, as weighted sums."""

    weight: Floats
    t: Floats
    x: Floats
    tt: Floats
    tx: Floats
    doubt: Floats
    """Of the variances of t."""
    squares: Floats
    """Of the errors around the rater's line."""
    freedom: Floats
    """Their degrees of freedom."""

    def mean(self, sums: Floats) -> Floats:
        return sums / np.maximum(self.weight, 1e-300)


@kernel
def _pool(
    votes: Votes, habits: Floats, prior: float, centre: Floats, out: Pooled, parts: Parts
) -> None:
    """Unsigned indices spare numba's test for negative ones."""
    start, rater, value, weight, voice, _, _, spread = votes
    trusts, precisions, pulls = parts
    for i in range(len(centre)):
        precision = pull = squares = trusted = misses = gains = 0.0
        level, closeness = centre[i], 1 / spread[i] ** 2
        for n in range(u(start[i]), u(start[i + 1])):
            j = u(rater[n])
            x, gain, sharpness = value[n] - habits[j, 0], habits[j, 1], habits[j, 2]
            miss = x - gain * level
            far = min(miss * miss * min(closeness, sharpness) * REACH**-2, 1e30)
            trusts[n] = trust = 1 / (1 + far * far * far)
            vote = weight[n] * trust
            say = vote * sharpness * gain
            precisions[n] = pulls[n] = 0.0  # A witness's voice is here or earlier.
            precisions[u(voice[n])] += say * gain
            pulls[u(voice[n])] += say * x
            precision += say * gain + _TINY * vote
            pull += say * miss
            squares += vote * sharpness * miss * miss
            trusted += vote
            misses += vote * miss
            gains += vote * gain
        step = pull / precision
        squares, freedom = max(squares - pull * step, 0.0), max(trusted - 1, 0.0)
        out.level[i], out.precision[i], out.freedom[i] = level + step, precision, freedom
        out.difficulty[i] = max((prior + squares) / (prior + freedom), squares / (_SWAY + freedom))
        out.squares[i], out.residual[i] = squares, misses - gains * step


def pool(votes: Votes, habits: Floats, prior: float, centre: Floats) -> tuple[Pooled, Parts]:
    """`habits` has a row for each rater: bias, gain, and 1 over the variance.

    An item is as hard as the usual one, with the weight of `prior` ratings.
    Outliers are judged from `centre`, the last estimate of each item.
    """
    pooled, parts = Pooled(*np.empty((6, len(centre)))), Parts(*np.empty((3, len(votes.rater))))
    _pool(votes, habits, prior, centre, pooled, parts)
    return pooled, parts


@kernel
def _regress(
    votes: Votes,
    habits: Floats,
    pooled: Pooled,
    parts: Parts,
    known: Floats,
    sure: float,
    out: Floats,
) -> None:
    for i in range(len(known)):
        precision, ease = pooled.precision[i], 1 / pooled.difficulty[i]
        pull = precision * pooled.level[i]
        least = 1e-9 * precision + 2 * _TINY * (pooled.freedom[i] + 1)
        if sure > 0 and not np.isnan(known[i]):
            precision, pull = precision + sure / ease, pull + sure / ease * known[i]
        for n in range(u(votes.start[i]), u(votes.start[i + 1])):
            j, x, voice = u(votes.rater[n]), votes.value[n], u(votes.voice[n])
            bias, gain, sharpness = habits[j, 0], habits[j, 1], habits[j, 2]
            others = precision - parts.precision[voice]
            if others <= least:
                continue
            vote, doubt = votes.weight[n] * parts.trust[n], 1 / others
            t = (pull - parts.pull[voice]) * doubt
            w = vote * ease * others / (others + sharpness)
            own = others / (others + gain * gain * sharpness)  # The rater's share of the error.
            error = own * (x - bias - gain * t)
            terms = Regression(
                weight=w,
                t=w * t,
                x=w * x,
                tt=w * t * t,
                tx=w * t * x,
                doubt=w * doubt * pooled.difficulty[i],
                squares=vote * ease * error * error,
                freedom=vote * own,
            )
            for at in range(len(terms)):
                out[j, at] += terms[at]


def regress(
    votes: Votes, habits: Floats, pooled: Pooled, parts: Parts, known: Floats, sure: float
) -> Regression:
    """Gold is one more witness, who puts an item at `known` with the precision `sure`."""
    sums = np.zeros((len(habits), len(Regression._fields)))
    _regress(votes, habits, pooled, parts, known, sure, sums)
    return Regression(*sums.T)
