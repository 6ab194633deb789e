"""Sums of distances between answers, for a kind that has no quicker way to them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Array, Floats, Ints

Distance = Callable[[Array, Array], Array]
"""Between two arrays of answers: 0 where they are equal. Like a variance, it should add up."""

_MOST_PAIRS = 1 << 22
"""The most pairs in all, unless that leaves each vote fewer partners than the next number."""
_FEWEST_PARTNERS, _FEWEST_IF_COSTLY = 64, 10
_CHUNK = 1 << 20


class Partners(NamedTuple):
    """Some votes, by position, each with a partner from its own set that has this weight."""

    own: Ints
    partner: Ints
    weight: Floats


def pairs_within(group: Ints, weight: Floats, cost: int = 1) -> Iterator[Partners]:
    """Each vote with every vote of its set, itself included. Sets are runs from 0 up.

    In a large set, partners at even steps of the running weight stand for all, so that the
    time grows only in step with the votes.
    """
    size, total = np.bincount(group), np.bincount(group, weight)
    first, running = np.cumsum(size) - size, np.cumsum(weight)
    most = max(_MOST_PAIRS // max(len(group), 1), _FEWEST_PARTNERS) // cost
    wanted = np.minimum(size, max(most, _FEWEST_IF_COSTLY))
    ends = np.cumsum(wanted[group])
    edges = np.searchsorted(ends, np.arange(_CHUNK, ends.max(initial=0), _CHUNK))
    for votes in np.split(np.arange(len(group)), edges):
        own = np.repeat(votes, wanted[group[votes]])
        home = group[own]
        turn = np.arange(len(own)) - np.searchsorted(own, own)
        partner, step = first[home] + turn, (total / wanted.clip(1))[home]
        thin = (wanted < size)[home]
        before = (running - weight)[first[home[thin]]]
        # A few partners stand for all only if each vote has its own.
        phase = 0.5 if cost == 1 else (own[thin] + 0.5) * 0.6180339887498949 % 1
        partner[thin] = np.searchsorted(running, before + (turn[thin] + phase) * step[thin])
        yield Partners(own, partner, np.where(thin, step, weight[partner]))


def distance_sums(
    distance: Distance, group: Ints, answer: Array, weight: Array, cost: int = 1
) -> Floats:
    """Each vote's distance from all the votes of its set."""
    sums = np.zeros(len(group))
    for own, partner, share in pairs_within(group, weight, cost):
        sums += np.bincount(own, share * distance(answer[own], answer[partner]), len(group))
    return sums
