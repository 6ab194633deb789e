"""Groups of raters who share their errors, which a policy must find before it favours them.

A fit finds copies pair by pair, from many shared items. By then a policy would have taken a group
that agrees for experts, and stopped asking the outsiders who could show otherwise. So here the same
identity is tested on the pooled counts of a group. Among independent raters, agreement beyond
chance is a product of skills, so that

    agreement within the group · agreement among the rest = (agreement across)².
"""

from collections.abc import Callable

import numpy as np

from raterwise.engine.blocks import Array, Bools, Floats, Ints

_BUSIEST = 64
_CLOSE, _GROUP_PRIOR = 0.75, 20.0
"""Two groups merge if they differ less than this share of the usual, given this many meetings."""
_ACQUAINTED = 2
"""How often the pairs of a bloc must have met on average. A few meetings agree by luck, the more so
because an item is soon left alone if its first raters agree."""
_SURE = 1.25
"""By how many standard errors a group must fail the test of independence."""


def find_blocs(
    answers: Array, n_raters: int, values: Array, distance: Callable[[Array, Array], Floats]
) -> Ints:
    """For each rater, the code of one member of their bloc, or their own."""
    witness = np.arange(n_raters)
    busiest = np.argsort(-np.bincount(answers["rater"], minlength=n_raters), kind="stable")
    busiest = busiest[:_BUSIEST]
    chance = distance(values, np.random.default_rng(0).permutation(values)).mean()
    if not chance > 0:
        return witness
    moments = _pair_moments(
        answers, values, busiest, n_raters, lambda a, b: distance(a, b) / chance
    )
    group = _groups(*moments[:2])
    for name in np.flatnonzero(np.bincount(group) > 1):
        if _is_bloc(group == name, moments):
            witness[busiest[group == name]] = busiest[name]
    return witness


def _pair_moments(
    answers: Array,
    values: Array,
    raters: Ints,
    n_raters: int,
    distance: Callable[[Array, Array], Floats],
) -> Floats:
    """For each two of `raters`: their meetings, and the sums of their distances and squares."""
    size, place = len(raters), np.full(n_raters, -1)
    place[raters] = np.arange(size)
    rows = np.flatnonzero(place[answers["rater"]] >= 0)
    rows = rows[np.argsort(answers["item"][rows], kind="stable")]
    item, seat, value = (
        np.append(answers["item"][rows], -1),
        place[answers["rater"][rows]],
        values[rows],
    )
    moments, first = np.zeros((3, size * size)), np.arange(len(rows))
    for lag in range(1, size):
        if not len(first := first[item[first] == item[first + lag]]):
            break
        pair, apart = (
            seat[first] * size + seat[first + lag],
            distance(value[first], value[first + lag]),
        )
        moments += [np.bincount(pair, apart**power, size * size) for power in range(3)]
    square = moments.reshape(3, size, size)
    return square + square.transpose(0, 2, 1)


def _groups(met: Floats, apart: Floats) -> Ints:
    """Name each rater's group, by average linkage."""
    say = 1 / (met + 4)  # The usual pair is not the busiest one.
    usual = ((say * apart).sum() + 0.5) / ((say * met).sum() + 1)
    group, counts = np.arange(len(met)), np.array([apart / usual, met])
    while True:
        rate = (counts[0] + _GROUP_PRIOR) / (counts[1] + _GROUP_PRIOR)
        np.fill_diagonal(rate, 1)
        kept, merged = divmod(int(rate.argmin()), len(met))
        if rate[kept, merged] >= _CLOSE:
            return group
        group[group == merged] = kept
        counts[:, kept] += counts[:, merged]
        counts[:, :, kept] += counts[:, :, merged]
        counts[:, merged] = counts[:, :, merged] = 0


def _is_bloc(inside: Bools, moments: Floats) -> bool:
    """Whether a close group shares errors, and is not just a group of experts.

    If the rest agree more than the identity allows, they see a truth that the group misses.
    Guessers do not. A group with which the rest agree more than with each other is the better part
    of the crowd, and keeps its say in any case.
    """
    sides, size = np.array([inside, ~inside], float), inside.sum()
    met, apart, squares = sides @ moments @ sides.T / (1 + np.eye(2))
    agreement = (met - apart) / (met + 1)
    (within, across), (_, among) = agreement
    if met[0, 0] < _ACQUAINTED * size * (size - 1) / 2 or within <= max(among, 0):
        return False
    ratio = max(across, 0) / within
    variance = ((squares + 2) / (met + 1) - (1 - agreement) ** 2) / (met + 1)
    error = np.sqrt(np.array([ratio**4, 1]) @ variance.diagonal() + 4 * ratio**2 * variance[0, 1])
    return bool(among > across and among - ratio * across > _SURE * error)
