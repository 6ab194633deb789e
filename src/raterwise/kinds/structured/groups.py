"""Rows that lie together in groups: an item's ratings, an answer's parts, an object's marks."""

import numpy as np
import polars as pl

from raterwise.data.coding import positions
from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Block, Bools, Floats, Ints
from raterwise.kinds.ties import tie_breakers

SAME = 1e-7
"""Scores that differ by less are tied."""


def offsets(sizes: Ints) -> Ints:
    """Where each group starts, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def ranges(first: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """All the numbers of several ranges, after the range that each is from."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (first - offsets(sizes)[:-1])[which]


def members(start: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The rows of these groups, after the place in `groups` of each."""
    return ranges(start[groups], start[groups + 1] - start[groups])


def pairs(start: Ints) -> tuple[Ints, Ints]:
    """Every two rows of a group, once."""
    later = np.arange(start[-1]) + 1
    return ranges(later, np.repeat(start[1:], np.diff(start)) - later)


def maxima(group: Ints, values: Floats, size: int) -> Floats:
    found = np.full(size, -np.inf)
    np.maximum.at(found, group, values)
    return found


def best(group: Ints, score: Floats, what: Ints, lot: Floats, size: int) -> tuple[Ints, Bools]:
    """Each group's best row or -1, and whether one for something else, by `what`, is as good."""
    leaders = np.flatnonzero(score >= maxima(group, score, size)[group] - SAME)
    drawn = leaders[lot[leaders] == maxima(group[leaders], lot[leaders], size)[group[leaders]]]
    chosen, tied = np.full(size, -1), np.zeros(size, bool)
    chosen[group[drawn]] = drawn
    tied[group[leaders[what[leaders] != what[chosen[group[leaders]]]]]] = True
    return chosen, tied


def lots(block: Block, ids: pl.Series) -> Floats:
    """A number for each rating, by which ties are broken in favour of no rater and no answer."""
    item = item_of(block)
    turn = tie_breakers(block, ids, np.arange(len(ids)))[item] + np.arange(len(item))
    return (turn - block.start[item]) % np.diff(block.start)[item] * 1.0


def beside(rows: pl.DataFrame, items: pl.Series) -> pl.DataFrame:
    """The row of each of these items, or nulls if it has none."""
    return rows[pl.Series(positions(items, rows["item"])).replace(-1, None)]


def as_lists(group: Ints, values: pl.Series, size: int) -> pl.Series:
    """A list for each group, of its values in order."""
    lists = pl.DataFrame({"group": group, "label": values}).group_by("group").agg("label")
    rows = pl.DataFrame({"group": np.arange(size, dtype=group.dtype)})
    return rows.join(lists, on="group", how="left", maintain_order="left")["label"].fill_null([])
