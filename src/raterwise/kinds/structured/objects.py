"""Group the raters' marks into objects: the things that they may have meant.

Two marks are linked if each is the other's best match in its answer. The mark with the strongest
links that is still free starts an object, and each mark then joins the object whose first mark it
matches best. An object has at most one mark from each answer, so nested parts stay apart.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from raterwise.data.ratings import has_gold, item_of
from raterwise.engine.blocks import Block, Bools, Floats, Ints, bin_sums
from raterwise.engine.compiled import kernel
from raterwise.kinds.structured import groups

if TYPE_CHECKING:
    from raterwise.kinds.structured.parts import Parts

_OTHER_CLASS = 0.9
"""What an overlap is worth between marks of different classes."""


class Marks(NamedTuple):
    """The parts of several answers, which lie together."""

    start: Ints
    bounds: Floats
    """left, top, right, bottom."""
    label: Ints
    part: Ints
    """The place of each among the kind's parts."""


class Links(NamedTuple):
    one: Ints
    other: Ints
    overlap: Floats
    """The intersection over the union."""


@kernel
def _touching(start: Ints, bounds: Floats, a: Ints, b: Ints, found: Ints) -> int:
    size = 0
    for at in range(len(a)):
        for n in range(start[a[at]], start[a[at] + 1]):
            for m in range(start[b[at]], start[b[at] + 1]):
                across = bounds[n, 0] < bounds[m, 2] and bounds[m, 0] < bounds[n, 2]
                if across and bounds[n, 1] < bounds[m, 3] and bounds[m, 1] < bounds[n, 3]:
                    if size < found.shape[1]:
                        found[0, size], found[1, size], found[2, size] = at, n, m
                    size += 1
    return size


def touching(start: Ints, bounds: Floats, a: Ints, b: Ints) -> Ints:
    """Rows of a pair of answers, and a mark of each whose bounds overlap."""
    found = np.empty((3, int(1.25 * np.diff(start)[a].sum())), np.int64)
    a, b = a.astype(np.int64), b.astype(np.int64)
    while (size := _touching(start, bounds, a, b, found)) > found.shape[1]:
        found = np.empty((3, size), np.int64)
    return found[:, :size]


def area(bounds: Floats) -> Floats:
    return (bounds[:, 2] - bounds[:, 0]).clip(0) * (bounds[:, 3] - bounds[:, 1]).clip(0)


def common_area(a: Floats, b: Floats) -> Floats:
    return area(np.hstack([np.maximum(a[:, :2], b[:, :2]), np.minimum(a[:, 2:], b[:, 2:])]))


@kernel
def _take_in_turn(turns: Ints, pair: Ints, one: Ints, other: Ints, last: Ints, kept: Bools) -> None:
    """`last` has, for each mark on either side, the pair in which it was last taken."""
    for n in turns:
        kept[n] = last[0, one[n]] != pair[n] and last[1, other[n]] != pair[n]
        if kept[n]:
            last[0, one[n]] = last[1, other[n]] = pair[n]


def _one_to_one(pair: Ints, one: Ints, other: Ints, score: Floats) -> Bools:
    """Which are, within each pair of answers, the best links that share no mark."""
    kept = np.ones(len(pair), bool)
    clashes = (pair[1:] == pair[:-1]) & ((one[1:] == one[:-1]) | (other[1:] <= other[:-1]))
    if len(turns := np.flatnonzero(np.isin(pair, pair[1:][clashes], kind="table"))):
        turns = turns[np.lexsort((-score[turns], pair[turns]))]
        last = np.full((2, max(one.max(), other.max()) + 1), -1)
        _take_in_turn(turns, pair, one, other, last, kept)
    return kept


def matched(kind: "Parts", marks: Marks, a: Ints, b: Ints) -> tuple[Ints, Links]:
    """Match the marks of each answer in `a` with those of the one in `b`, greedily."""
    pair, one, other = touching(marks.start, marks.bounds, a, b)
    overlap = kind.overlap(marks, one, other)
    kept = _one_to_one(pair, one, other, _worth(marks, Links(one, other, overlap)))
    kept &= overlap > 0
    return pair[kept], Links(one[kept], other[kept], overlap[kept])


def _worth(marks: Marks, links: Links) -> Floats:
    alike = marks.label[links.one] == marks.label[links.other]
    return links.overlap * np.where(alike, 1, _OTHER_CLASS)


@kernel
def _first_marks(order: Ints, start: Ints, other: Ints, first: Bools) -> None:
    for n in order:
        if first[n]:
            first[other[start[n] : start[n + 1]]] = False


@kernel
def _join(first: Ints, mark: Ints, seat: Ints, home: Ints, taken: Bools) -> None:
    for n in range(len(mark)):
        if home[mark[n]] == mark[n] and not taken[seat[n]]:
            home[mark[n]], taken[seat[n]] = first[n], True


def _grouped(marks: Marks, answer: Ints, links: Links, say: Floats, least: float) -> Ints:
    """The object of each mark. Objects come in the order of their first marks."""
    worth, size = _worth(marks, links).round(9), len(answer)
    near = np.flatnonzero(links.overlap >= least)
    near = near[np.argsort(links.one[near], kind="stable")]
    one, other, worth = links.one[near], links.other[near], worth[near]
    strength = (say[answer] + bin_sums(one, worth * say[answer[other]], size)).round(7)
    order, first = np.lexsort((marks.part, -strength)), np.ones(size, bool)
    _first_marks(order, groups.offsets(np.bincount(one, minlength=size)), other, first)
    offers = np.flatnonzero(first[one] & ~first[other])
    offers = offers[np.lexsort((np.argsort(order)[one[offers]], -worth[offers]))]
    seat = np.unique(one[offers] << 32 | answer[other[offers]], return_inverse=True)[1]
    home = np.arange(size)
    _join(one[offers], other[offers], seat, home, np.zeros(len(seat), bool))
    return np.unique(home, return_inverse=True)[1]


class Objects(NamedTuple):
    """A block's objects. The gold of an item is one more answer, after all the ratings."""

    marks: Marks
    answer: Ints
    """For each mark, its rating. Those of the gold follow the block's last rating."""
    of: Ints
    """For each mark, its object."""
    links: Links
    """Within objects, in both directions, and from each mark to itself."""
    item: Ints
    """For each object."""
    view: Ints
    """Rows of an object, a rating of its item, and that rating's mark on it or -1."""


def find_objects(block: Block, kind: "Parts") -> Objects:
    known, n_ratings = np.flatnonzero(has_gold(block)), len(block.label)
    item = np.append(item_of(block), known)
    tested, rating = groups.members(block.start, known)
    a, b = np.hstack([groups.pairs(block.start), [rating, n_ratings + tested]])
    code = np.append(block.label, block.gold[known])
    a, b = np.where(code[a] < code[b], [a, b], [b, a])  # So that the raters' names do not matter.
    marks = kind.marks_of(code, item, n_ratings)
    answer = np.repeat(np.arange(len(item)), np.diff(marks.start))
    one, other, overlap = matched(kind, marks, a, b)[1]
    own = np.arange(len(answer))
    links = Links(np.r_[one, other], np.r_[other, one], np.r_[overlap, overlap])
    of = _grouped(marks, answer, links, np.append(block.weight, 0 * known), kind.least_overlap)
    within = of[links.one] == of[links.other]
    selves = own, own, np.ones(len(own))
    links = Links(*(np.r_[a[within], b] for a, b in zip(links, selves, strict=True)))
    home = np.zeros(of.max(initial=-1) + 1, np.int64)
    home[of] = item[answer]
    thing, rating = groups.members(block.start, home)
    mark, rated = np.full(len(thing), -1), own[answer < n_ratings]
    first_row = groups.offsets(np.diff(block.start)[home])[:-1] - block.start[home]
    mark[first_row[of[rated]] + answer[rated]] = rated
    return Objects(marks, answer, of, links, home, np.stack([thing, rating, mark]))
