"""Each rater's regression of their answers on what the other witnesses make of each item.

The others give class probabilities q. A rater says class k with probability f + J · q[k], where J
is their rate of saying k when it is true, less the rate f when it is not. So J is the slope of a
regression on q, however unsure q is, and the reliability is Σ J / K' over the classes.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Bools, Floats, Ints, row_sums
from raterwise.engine.compiled import kernel

TINY = 1e-9
_MOST_GROUPS, _LEAST_GROUPS, _MOST_SUMS = 32, 8, 1 << 22
_ANCHOR = 2.0
"""Imagined ratings at the crowd's mean in each regression, so that one rating says something."""
_UNEVEN = 0.12
"""The standard deviation of a rater's slopes from class to class."""


class Moments(NamedTuple):
    """By rater and class k, sums over their checked ratings."""

    seen: Floats
    """q[k]."""
    squares: Floats
    """q[k]²."""
    said: Floats
    """1 where they said k."""
    hits: Floats
    """q[k] where they said k."""


def class_groups(prior: Floats, n_raters: int) -> Ints:
    """Deal very many classes into groups, by size and not by name.

    Merging classes leaves the reliability of a rater who either knows or guesses as it was.
    """
    size = np.clip(_MOST_SUMS // n_raters, _LEAST_GROUPS, _MOST_GROUPS)
    return np.arange(len(prior)) if len(prior) <= size else np.argsort(np.argsort(-prior)) % size


@kernel
def _add_moments(
    block: Block, probabilities: Floats, held_out: Floats, taught: Bools, group: Ints, sums: Floats
) -> None:
    """The classes that were not said keep the ratios that they have given all the ratings."""
    start, rater, label, weight, gold = block
    p = np.empty(sums.shape[1])
    for i in range(len(gold)):
        if not taught[i]:
            continue
        for g in range(len(p)):
            p[g] = 0.0
        for k in range(len(group)):
            p[group[k]] += probabilities[i, k] + 1e-12 if gold[i] < 0 else k == gold[i]
        for n in range(start[i], start[i + 1]):
            j, said, w = u(rater[n]), group[label[n]], weight[n]
            own = probabilities[i, label[n]] + 1e-12 if gold[i] < 0 else label[n] == gold[i]
            rest = p[said] - own
            for g in range(len(p)):
                rest += p[g] * (g != said)
            scale = (1 - held_out[n]) / max(rest, 1e-13)
            for g in range(len(p)):
                q = held_out[n] + scale * (p[g] - own) if g == said else scale * p[g]
                sums[j, g, 0] += w * q
                sums[j, g, 1] += w * q * q
                if g == said:
                    sums[j, g, 2] += w
                    sums[j, g, 3] += w * q


def moments(
    block: Block, probabilities: Floats, held_out: Floats, taught: Bools, group: Ints, n_raters: int
) -> Moments:
    sums = np.zeros((n_raters, group.max() + 1, len(Moments._fields)))
    _add_moments(block, probabilities, held_out, taught, group, sums)
    return Moments(*np.moveaxis(sums, 2, 0))


def remembered(ratings: Ratings, group: Ints) -> Moments:
    """The history's. Its true classes are taken as known."""
    past = Moments(*np.zeros((len(Moments._fields), ratings.n_raters, group.max() + 1)))
    if history := ratings.history:
        truth, answer = group[history.truth], group[history.answer]
        np.add.at(past.seen, (history.rater, truth), history.count)
        np.add.at(past.said, (history.rater, answer), history.count)
        np.add.at(past.hits, (history.rater, answer), history.count * (truth == answer))
    return past._replace(squares=past.seen)


class Lines(NamedTuple):
    """Each rater's regression. The matrices are by rater and class."""

    items: Floats
    spread: Floats
    together: Floats
    ease: Floats
    """The crowd's slope for each class, relative to its reliability."""
    slope: Floats
    information: Floats
    clarity: float
    """The correlation between q and the truth."""
    chance: float
    """How often a guess is right: 1/K, where K hardly counts an answer that is hardly given."""

    @property
    def trials(self) -> Floats:
        return self.information / self.clarity**2 / (1 - self.chance)


def regress(sums: Moments) -> Lines:
    count, size = row_sums(sums.said), sums.said.shape[1]
    usual = np.einsum("jk->k", sums.seen) / (count.sum() + TINY)
    told = (sums.squares.sum() / (count.sum() + TINY) - usual @ usual) / (1 - usual @ usual + TINY)
    chance = 1 / max(np.sqrt(np.einsum("jk->k", sums.said) / (count.sum() + TINY)).sum() ** 2, 2)
    total, anchor = count[:, None] + _ANCHOR, _ANCHOR * usual
    seen, said = (sums.seen + anchor) / total, (sums.said + anchor) / total
    spread = np.maximum(sums.squares + anchor * usual - total * seen * seen, TINY**2)
    together = sums.hits + anchor * usual - total * seen * said
    ease = np.ones(size)
    if size > 2:
        rough = row_sums(together) / (row_sums(spread) + 1)
        found = np.einsum("j,jk->k", rough, together)
        wanted = np.einsum("j,jk->k", rough**2, spread)
        ease = ((found + 5) / (wanted + 5)).clip(0.2, 5)
        ease /= (ease * (1 - usual)).sum() / (size - 1)
    information = row_sums(spread * ease**2)
    slope = np.where(information > TINY, row_sums(together * ease) / information, 0)
    clarity = np.sqrt(np.clip(told, 1e-4, 1))
    return Lines(count, spread, together, ease, slope, information, clarity, chance)


def mean_slope(lines: Lines, prior: Floats) -> tuple[Floats, Floats]:
    """Each rater's mean slope over all classes, and its error from slopes that are uneven.

    `lines.slope` leans on the common classes. A class counts for its full share as far as the
    rater's own slope for it is known.
    """
    size = len(prior)
    if size == 2:
        return lines.slope, np.zeros(len(lines.slope))
    wanted = (1 - prior) / (size - 1)
    known = lines.spread / (lines.spread + 0.2 / _UNEVEN**2)
    own = lines.together / lines.spread - lines.slope[:, None] * lines.ease
    neglect = wanted - lines.spread * lines.ease / lines.information[:, None]
    return lines.slope + row_sums(own * known * neglect), _UNEVEN * np.sqrt(row_sums(neglect**2))
