"""Break ties by a checksum of the item's id and of who said what on it.

Unlike an order of answers or of raters this favours none of them, and unlike a random draw it is
the same whatever the order of the rows, the threads or the cluster.
"""

import numpy as np
import polars as pl

from raterwise.display.wording import as_text
from raterwise.engine.blocks import Array, Block, Ints
from raterwise.engine.compiled import kernel


@kernel
def _checksums(block: Block, items: Ints, text: Array, ends: Ints, sums: Ints) -> None:
    """Of each item's id, which ends at `ends` in `text`, and of who said what on it."""
    for at, i in enumerate(items):
        turn = np.int64(0)
        for n in range(ends[at - 1] if at else 0, ends[at]):
            turn = (turn + text[n] + 1) * 48271 % 2147483647
            turn ^= turn >> 15
        for n in range(block.start[i], block.start[i + 1]):
            turn = (turn + block.rater[n] * 10007 + block.label[n] + 1) * 48271 % 2147483647
            turn ^= turn >> 15
        sums[at] = turn


def tie_breakers(block: Block, ids: pl.Series, tied: Ints) -> Ints:
    """A number for each of the `tied` items, to be taken modulo the number of its leaders."""
    names, sums = as_text(ids.gather(tied)), np.empty(len(tied), np.int64)
    text = np.frombuffer(bytearray(names.str.join().item(), "utf-8"), np.uint8)
    _checksums(block, tied, text, np.cumsum(names.str.len_bytes().to_numpy(), dtype=np.int64), sums)
    return sums
