"""Group coded ratings by item, and cut them into blocks."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import encode
from raterwise.data.weights import packed
from raterwise.engine.blocks import Array, Block, Floats, Ints, in_parallel
from raterwise.engine.compiled import kernel

MOST_CELLS = 1 << 22
"""The most items times classes in one block, so that its class probabilities fit in 32 MB."""
LEAST_RATINGS = 1 << 15
"""The fewest ratings that are worth a thread."""
_CHUNK = 1 << 16
_KEY_BITS = 63


class _Keys(NamedTuple):
    """Each rating as one integer: the bits of its item, then of its rater, then of its label."""

    keys: Ints
    item_shift: int
    rater_shift: int
    answers: Ints
    """Empty, unless the three are too long for one integer. Then the lower bits are a place in
    these, which have the bits of a rater and a label."""


def _sorted_keys(item: Ints, rater: Ints, label: Ints) -> _Keys:
    """One sort of whole numbers puts all in order, and far sooner than a counting sort by item."""
    item_bits, rater_bits, label_bits = (int(c.max()).bit_length() for c in (item, rater, label))
    answers, lower = np.empty(0, np.int64), [(rater, rater_bits), (label, label_bits)]
    if item_bits + rater_bits + label_bits > _KEY_BITS:
        place, distinct = encode(pl.Series(rater.astype(np.int64) << label_bits | label))
        answers, lower = distinct.to_numpy(writable=True), [(place, len(distinct).bit_length())]
    keys = np.empty(len(item), np.int64)
    for row in range(0, len(keys), _CHUNK):
        rows = slice(row, row + _CHUNK)
        own = keys[rows]
        own[:] = item[rows]
        for codes, bits in lower:
            own <<= bits
            own |= codes[rows]
    keys.sort()
    return _Keys(keys, sum(bits for _, bits in lower), label_bits, answers)


@kernel
def _share_votes(rows: _Keys, block: Block, share: bool) -> int:
    """Fill the block, in which each rater's one vote is shared among their answers to an item.

    Returns how many answers were repeats: a rater's second or later on an item. Without `share`
    every answer is a whole vote, and none is a repeat.
    """
    keys, item_shift, rater_shift, answers = rows
    first, lower = keys[0] >> item_shift, (1 << item_shift) - 1
    for n in range(len(keys)):
        answer = answers[keys[n] & lower] if len(answers) else keys[n] & lower
        block.rater[n], block.label[n] = answer >> rater_shift, answer & (1 << rater_shift) - 1
    out = repeats = low = 0
    while low < len(keys):
        item, end = keys[low] >> item_shift, low + 1
        rater = block.rater[low]
        while end < len(keys) and (block.rater[end] == rater) & (keys[end] >> item_shift == item):
            end += 1
        given = end - low if share else 1
        repeats += given - 1
        while low < end:
            same = low + 1
            while same < end and keys[same] == keys[low]:
                same += 1
            block.rater[out], block.label[out] = rater, block.label[low]
            block.weight[out] = same - low if given == 1 else (same - low) / given
            out, low = out + 1, same
        block.start[item - first + 1] = out
    return repeats


@kernel
def _merge_votes(block: Block, code: Ints, shares: Floats, merged: Block) -> None:
    """Add up each rater's weights by the new code of their labels, and make them one vote."""
    out = 0
    for i in range(len(block.gold)):
        for n in range(block.start[i], block.start[i + 1]):
            shares[code[block.label[n]]] += block.weight[n]
            if n + 1 == block.start[i + 1] or block.rater[n + 1] != block.rater[n]:
                total = sum(shares)
                for k in range(len(shares)):
                    if shares[k]:
                        merged.rater[out], merged.label[out] = block.rater[n], k
                        merged.weight[out], shares[k] = shares[k] / total, 0
                        out += 1
        merged.start[i + 1] = out


def regrouped(block: Block, code: Ints) -> Block:
    """The block with each label c as `code[c]`, one of a few, and one vote per rater and item."""
    start, gold = np.zeros_like(block.start), np.where(block.gold < 0, -1, code[block.gold])
    rater, label, weight = block.rater.copy(), block.label.copy(), block.weight.copy()
    _merge_votes(block, code, np.zeros(code.max() + 1), Block(start, rater, label, weight, gold))
    return Block(start, rater[: start[-1]], label[: start[-1]], weight[: start[-1]], gold)


def _cuts(
    total: int,
    n_items: int,
    item_of: Callable[[Ints], Ints],
    n_raters: int,
    n_classes: int,
    least: int,
) -> Array:
    """The first item of each block. It depends on the ratings alone, never on the machine.

    `item_of` gives the items of the ratings at some places.
    """
    outweigh_sums = min(2 * n_raters * n_classes**2, total // 2)
    size = max(least, min(total // 16, 1 << 21), outweigh_sums)
    pieces = 1 if total < 2 * size else 2 * (total // (2 * size))
    last = np.ceil(np.linspace(0, total, pieces + 1)[1:]).astype(np.int64) - 1
    most = max(1, MOST_CELLS // max(n_classes, 1))
    within = [np.arange(first, end, most) for first, end in pairwise([0, *item_of(last) + 1])]
    return np.concatenate([*within, [n_items]])


def group(
    item: Ints,
    rater: Ints,
    label: Ints,
    n_items: int,
    n_raters: int,
    n_classes: int,
    threads: int | None = None,
    least: int = LEAST_RATINGS,
    share: bool = True,
) -> tuple[list[Block], int]:
    """Return blocks without gold, and the number of repeated answers.

    Each of the `n_items` items occurs. `n_classes` only sizes the blocks: pass 0 for labels that
    will become numbers. So does `least`. The weights may be `packed`.
    """
    if not n_items:
        return [], 0
    rows = _sorted_keys(item, rater, label)
    keys, shift = rows.keys, rows.item_shift
    cuts = _cuts(len(keys), n_items, lambda at: keys[at] >> shift, n_raters, n_classes, least)
    ends = np.append(np.searchsorted(keys, cuts[:-1] << shift), len(keys))
    ones = np.ones(np.diff(ends).max())  # Shared by the blocks of whole votes.
    no_gold = np.full(np.diff(cuts).max(), -1, np.int32)

    def finish(at: int) -> tuple[Block, int]:
        own, items = keys[ends[at] : ends[at + 1]], cuts[at + 1] - cuts[at]
        (raters, labels), weights = np.empty((2, len(own)), np.int32), np.empty(len(own))
        start, gold = np.zeros(items + 1, np.int64), no_gold[:items]
        block = Block(start, raters, labels, weights, gold)
        repeats, size = _share_votes(rows._replace(keys=own), block, share), start[-1]
        # The keys are done with, and their memory takes the raters and the labels.
        kept = own[:size].view(np.int32).reshape(2, -1)
        kept[0], kept[1] = raters[:size], labels[:size]
        whole = size == len(own) and not repeats
        weights = ones[:size] if whole else packed(weights[:size], len(keys))
        return Block(start, kept[0], kept[1], weights, gold), repeats

    done = list(in_parallel(finish, range(len(cuts) - 1), threads))
    return [block for block, _ in done], sum(repeats for _, repeats in done)


def cut(block: Block, n_raters: int, n_classes: int) -> list[Block]:
    """One large block as several of the usual size."""
    parts = []
    sizes = len(block.rater), len(block.gold)

    def item_of(ratings: Ints) -> Ints:
        return np.searchsorted(block.start[1:], ratings, side="right")

    for first, end in pairwise(_cuts(*sizes, item_of, n_raters, n_classes, LEAST_RATINGS)):
        start = block.start[first : end + 1]
        own = slice(start[0], start[-1])
        columns = block.rater[own], block.label[own], block.weight[own]
        parts.append(Block(start - start[0], *columns, block.gold[first:end]))
    return parts
