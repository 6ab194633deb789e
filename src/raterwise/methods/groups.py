"""The groups of raters that are linked by the items they share.

SciPy's connected components would do, but importing them slows a small run: see benchmarks/engine.
"""

from collections.abc import Iterable

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Ints
from raterwise.engine.compiled import kernel


@kernel
def _join(start: Ints, members: Ints, root: Ints) -> None:
    """Union-find. Join the members of each list, then point everyone at their group's lowest."""
    for i in range(len(start) - 1):
        joined = -1
        for n in range(start[i], start[i + 1]):
            top = members[n]
            while root[top] != top:
                root[top] = root[root[top]]
                top = root[top]
            if joined < 0:
                joined = top
            root[max(top, joined)] = min(top, joined)
            joined = min(top, joined)
    for rater in range(len(root)):
        root[rater] = root[root[rater]]


def _roots(block: Block, n_raters: int) -> Ints:
    root = np.arange(n_raters, dtype=np.int32)
    _join(block.start, block.rater, root)
    return root


def linked_groups(links: Iterable[tuple[Ints, Ints]], size: int) -> Ints:
    """Number from 0 the groups that these arrays of pairs link, and give that of each code."""
    root = np.arange(size, dtype=np.int32)
    for pairs in links:
        members = np.column_stack(pairs).ravel().astype(np.int32)
        _join(np.arange(0, len(members) + 1, 2), members, root)
    return (np.cumsum(root == np.arange(size)) - 1)[root]


def rater_groups(ratings: Ratings) -> Ints:
    """A rater with no rating is a group alone."""
    size = ratings.n_raters
    return linked_groups(((np.arange(size), r) for r in ratings.blocks.each(_roots, size)), size)
