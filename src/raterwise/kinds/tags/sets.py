"""Lists of tags as sets of codes."""

import numpy as np
import polars as pl

from raterwise.data.coding import encode
from raterwise.data.labels import blank, match
from raterwise.engine.blocks import Array, Ints
from raterwise.errors import InputError
from raterwise.io.cells import as_tags
from raterwise.kinds.structured.groups import as_lists


def flatten(lists: pl.Series) -> tuple[Ints, pl.Series]:
    """Each tag that is not blank, after the row of its list. A plain answer is a single tag."""
    rows = as_tags(lists).to_frame("tag").with_row_index()
    rows = rows.filter(pl.col("tag").list.len() > 0).explode("tag")
    if rows["tag"].dtype.is_nested():
        raise InputError(
            "a tag is one word, phrase or number, but these lists hold more: flatten them"
        )
    rows = rows.filter(~blank(rows["tag"]))
    return rows["index"].to_numpy().astype(np.int64), rows["tag"]


def _tags(lists: pl.Series, names: pl.Series) -> tuple[Ints, Ints]:
    """The same with each tag as its place in `names`, or -1."""
    row, written = flatten(lists)
    spelled, spellings = encode(written)
    return row, match(spellings, names)[spelled]


def typed_lists(raw: pl.Series, names: pl.Series) -> pl.Series:
    """Lists, of which those typed as one text with commas are split, unless that is a tag."""
    if (lists := as_tags(raw)).dtype != pl.List(pl.String):
        return lists
    first = lists.list.first()
    joined = lists.list.len().eq_missing(1) & pl.Series(match(first, names) < 0)
    return first.str.split(",").zip_with(joined, lists)


def as_sets(lists: pl.Series, names: pl.Series) -> pl.Series:
    """Each list with its tags spelled and ordered as in `names`, each once.

    It is null if it was, or if it has another tag.
    """
    row, tag = _tags(lists, names)
    usable = lists.is_not_null().to_numpy(writable=True)
    usable[row[tag < 0]] = False
    cells = np.sort((row * len(names) + tag)[tag >= 0])
    row, tag = np.divmod(cells[np.diff(cells, prepend=-1) > 0], len(names))
    sets = as_lists(row, names.gather(tag), len(lists))
    return pl.select(label=pl.when(pl.Series(usable)).then(sets)).to_series()


def as_bits(sets: pl.Series, names: pl.Series) -> Array:
    """A row of bytes for each set, in which bit t says whether it holds tag t."""
    row, tag = _tags(sets, names)
    bits = np.zeros((len(sets), (len(names) + 7) // 8), np.uint8)
    np.bitwise_or.at(bits, (row, tag // 8), (1 << tag % 8).astype(np.uint8))
    return bits


def mismatches(bits: Array, a: Ints, b: Ints) -> Ints:
    """For each two sets, how many tags are in one and not in the other."""
    return np.einsum("nb->n", np.bitwise_count(bits.take(a, 0) ^ bits.take(b, 0)), dtype=int)


def holding(bits: Array, tag: int) -> Ints:
    """1 for the sets that hold the tag, and 0 for the others."""
    return (bits[:, tag // 8] >> tag % 8 & 1).astype(np.int32)
