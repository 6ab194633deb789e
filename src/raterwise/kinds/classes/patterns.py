"""A few raters can answer in only so many ways, and items that got the same answers fare alike."""

from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import per_rating, subset
from raterwise.engine.blocks import Block, Bools, Floats, Ints, bin_sums

_MOST_RATERS = 12
"""Among more, hardly two items are alike."""


class Patterns(NamedTuple):
    block: Block
    """One item for each way in which the answers and the gold occur."""
    taught: Bools
    times: Floats
    """How many items that are taught it stands for."""
    first: Bools | slice
    """Which of all the items these are."""
    of_item: Ints | slice


def patterns(block: Block, taught: Bools, n_raters: int, n_classes: int) -> Patterns:
    """An item is known by a sum of random 64-bit numbers, one for each of its answers."""
    if n_raters > _MOST_RATERS:
        return Patterns(block, taught, taught.astype(float), slice(None), slice(None))
    marks = np.random.default_rng(0).integers(1 << 63, size=(n_raters + 1, n_classes + 1))
    answers = marks[block.rater, block.label] * ((block.weight * 2**30).astype(np.int64) | 1)
    keys = np.add.reduceat(answers, block.start[:-1]) + marks[-1, block.gold]
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    stands = first[same] == np.arange(len(same))
    of_item, own = (np.cumsum(stands) - 1)[first[same]], subset(block, per_rating(block, stands))
    return Patterns(own, taught[stands], bin_sums(of_item, taught), stands, of_item)
