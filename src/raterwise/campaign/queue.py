"""The most urgent item that one of the raters at hand can take."""

import numpy as np

from raterwise.campaign.board import Board, Tables, takers
from raterwise.engine.compiled import kernel

CLOSED = -np.inf
"""The priority of an item that needs no more ratings."""

_PATIENCE = 16
_GAVE_UP = -2
_WORTH_LISTING, _SCANNED_PER_LISTED = 2000, 24
_MOST_SHORTLISTS = 5000


class Queue:
    """Priorities of items, in a tournament tree: leaves are items, and a node is their maximum.

    The search starts from the most urgent item. Where the raters at hand can take few of the
    urgent ones, it instead scans their items once and keeps the best as a shortlist, whose length
    is in proportion to the scan. Either way the work per answer does not grow with the campaign.
    A shuffled campaign has only shortlists, in which each rater breaks ties in their own way.
    """

    def __init__(self, board: Board, seed: int) -> None:
        self._board, self._seed = board, seed
        leaves = 1 << max(len(board.items) - 1, 1).bit_length()
        self.tree = np.full(2 * leaves, CLOSED)
        self.priorities = self.tree[leaves:]
        self._shortlists: dict[bytes, tuple[np.ndarray, float]] = {}
        self._few: dict[bytes, np.ndarray] = {}
        """All the items of each rater who has few, and for whom the search gave up."""

    def forget(self) -> None:
        """Drop the shortlists, after items joined or the priorities changed throughout."""
        self._few.clear()
        self._shortlists.clear()

    def first(self, offered: np.ndarray) -> int:
        """The item to hand to one of `offered`, or -1 if they can take no open item."""
        tables, key = self._board.tables, offered.tobytes() if len(offered) == 1 else b""
        shuffled = self._board.shuffle
        if key in self._few:
            return _most_urgent(self.priorities, tables, offered, self._few[key])
        if not shuffled and (item := _search(self.tree, tables, offered)) != _GAVE_UP:
            return item
        if self.tree[1] == CLOSED:
            return -1
        key = offered.tobytes()
        if key in self._shortlists:
            listed, floor = self._shortlists.pop(key)
            if (at := _first_listed(self.priorities, tables, offered, listed, floor)) >= 0:
                self._shortlists[key] = listed[at:], floor
                return int(listed[at])
        scanned = self._board.items_for(offered)
        if shuffled:
            scanned = np.random.default_rng([self._seed, *offered]).permutation(scanned)
        if len(scanned) < _WORTH_LISTING:
            if len(offered) == 1 and len(self._few) < _MOST_SHORTLISTS:
                self._few[key] = scanned
            return _most_urgent(self.priorities, tables, offered, scanned)
        items = scanned[_can_take(self.priorities, tables, offered, scanned)]
        if not len(items):
            return -1
        order = np.argsort(-self.priorities[items], kind="stable")
        listed = items[order[: 1 + len(scanned) // _SCANNED_PER_LISTED]]
        if len(self._shortlists) >= _MOST_SHORTLISTS:
            self.forget()
        self._shortlists[key] = listed, self.priorities[listed[-1]]
        return int(listed[0])


@kernel
def draw(seed: int, first: int, second: int) -> float:
    """A uniform number in (0, 1) that depends on its arguments alone (the SplitMix64 mixer).

    There is no generator to save: a reopened campaign draws what the first one would have.
    """
    bits = np.uint64(seed)
    for key in (np.uint64(first), np.uint64(second)):
        bits = np.uint64(bits + (key + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))
        bits = np.uint64((bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9))
        bits = np.uint64((bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB))
        bits ^= bits >> np.uint64(31)
    return (float(bits >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def set_priority(tree: np.ndarray, item: int, priority: float) -> None:
    node = len(tree) // 2 + item
    while node >= 1 and tree[node] != priority:
        tree[node] = priority
        priority = max(priority, tree[node ^ 1])
        node //= 2


@kernel
def _search(tree: np.ndarray, tables: Tables, offered: np.ndarray) -> int:
    """Branch and bound, until `_PATIENCE` items have proved to be out of reach."""
    leaves = len(tree) // 2
    stack, taker = np.empty(64, np.int64), np.empty(1, np.int32)
    stack[0], depth = 1, 1
    best, bound, misses = -1, CLOSED, 0
    while depth:
        depth -= 1
        node = stack[depth]
        if tree[node] <= bound:
            continue
        if node < leaves:
            higher = 2 * node + int(tree[2 * node + 1] > tree[2 * node])
            stack[depth], stack[depth + 1] = higher ^ 1, higher
            depth += 2
        elif takers(tables, node - leaves, offered, taker):
            best, bound = node - leaves, tree[node]
        elif misses == _PATIENCE:
            return _GAVE_UP
        else:
            misses += 1
    return best


@kernel
def _most_urgent(
    priorities: np.ndarray, tables: Tables, offered: np.ndarray, items: np.ndarray
) -> int:
    taker, best, bound = np.empty(1, np.int32), -1, CLOSED
    for item in items:
        if priorities[item] > bound and takers(tables, item, offered, taker):
            best, bound = item, priorities[item]
    return best


@kernel
def _first_listed(
    priorities: np.ndarray, tables: Tables, offered: np.ndarray, listed: np.ndarray, floor: float
) -> int:
    taker = np.empty(1, np.int32)
    for at in range(len(listed)):
        if priorities[listed[at]] >= floor and takers(tables, listed[at], offered, taker):
            return at
    return -1


@kernel
def _can_take(
    priorities: np.ndarray, tables: Tables, offered: np.ndarray, items: np.ndarray
) -> np.ndarray:
    taker, can = np.empty(1, np.int32), np.empty(len(items), np.bool_)
    for at, item in enumerate(items):
        can[at] = priorities[item] > CLOSED and takers(tables, item, offered, taker) > 0
    return can
