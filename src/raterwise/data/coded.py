"""One shard of ratings, from codes to blocks. On one machine, all the ratings are one shard."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import encode, encode_used, looked_up, positions, recode
from raterwise.data.gold import Gold
from raterwise.data.ratings import grouped, is_answer, split, with_gold
from raterwise.data.weights import unpacking
from raterwise.engine.blocks import Array, Floats, in_parallel
from raterwise.errors import InputError
from raterwise.io.table import Table

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind

_SAMPLED_RATINGS = 100_000


def check_not_empty(n_rows: int, left_out: Mapping[str, int]) -> None:
    if not n_rows:
        why = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"the input holds no ratings{f' (left out: {why})' if why else ''}")


def encoded(table: Table, threads: int | None) -> list[tuple[Array, pl.Series]]:
    """`encode` of the items, the raters and the labels. The reader's codes leave the table."""
    rows, known, names = table.rows, table.codebook.values, ("item", "rater", "label")
    codes = {name: rows.drop_in_place(name) for name in known}

    def of(name: str) -> tuple[Array, pl.Series]:
        if name in known:
            return encode_used(codes.pop(name), known.pop(name))
        return encode(rows[name])

    return list(in_parallel(of, names, threads))


class Grouped(NamedTuple):
    parts: Sequence[Any]
    """The blocks, or their futures. So are `ids`, which name each block's items."""
    ids: Sequence[Any]
    unrated: pl.DataFrame
    tally: Counter[str]
    """Counts of repeats, blank labels, matched gold and items, which add up across shards."""


@dataclass(frozen=True)
class Coded:
    """Ratings of whole items as codes, not yet grouped, without the blank ones."""

    item: Array
    rater: Array
    label: Array
    ids: pl.Series
    """The items that have a rating, by code."""
    unrated: pl.Series
    blanks: int
    answers: Array | None = None
    """What each label code stands for, if the shard has codes of its own."""

    @classmethod
    def of(cls, item: Array, rater: Array, label: Array, items: pl.Series) -> "Coded":
        """From the codes of all rows, in which a blank label is -1."""
        if label.min(initial=0) >= 0:
            return cls(item, rater, label, items, items.clear(), 0)
        filled = label >= 0
        item, rater, label = item[filled], rater[filled], label[filled]
        rated = np.zeros(len(items), bool)
        rated[item] = True
        item = recode(item, np.cumsum(rated, dtype=np.int32) - 1)
        blanks = len(filled) - len(item)
        return cls(item, rater, label, items.filter(rated), items.filter(~rated), blanks)

    def sample(self, all_ratings: int, all_items: int) -> Array:
        """Rows of item, rater and label for some whole items. An item's id alone decides."""
        stride = max(1, min(all_ratings // _SAMPLED_RATINGS, all_items // 1000))
        drawn = self.ids.hash().to_numpy() % stride == 0
        rows = np.flatnonzero(looked_up(drawn, [self.item]))
        item = (np.cumsum(drawn, dtype=np.int32) - 1).take(self.item[rows])
        return np.stack([item, self.rater[rows], self.label[rows]], dtype=np.int64)

    def outline(self, wanted: pl.Series | None) -> tuple[int, int, bool, pl.Series]:
        """The numbers of ratings and rated items, whether any wanted id is here, and a few ids."""
        items = pl.concat([self.ids, self.unrated])
        found = wanted is not None and bool((positions(wanted, items) >= 0).any())
        return len(self.item), len(self.ids), found, items.head(4)

    def merged(self, values: Floats, answers: Array) -> Floats:
        """The rows' values in the order of the blocks. Equal ratings get their mean, if any."""
        turn = self.item * (np.int64(self.rater.max()) + 1) + self.rater
        at = np.unique(turn * (answers.max() + 1) + answers[self.label], return_inverse=True)[1]
        known = np.bincount(at, ~np.isnan(values))
        return np.bincount(at, np.nan_to_num(values)) / np.where(known > 0, known, np.nan)

    def grouped(
        self,
        answers: Array,
        kind: "Kind",
        n_raters: int,
        gold: Gold | None,
        *,
        threads: int | None,
        least: int,
    ) -> Grouped:
        """Group by item and add the gold. Label code c stands for `answers[c]`."""
        answers = answers if self.answers is None else self.answers
        columns = self.item, self.rater, self.label, answers
        parts, repeats = grouped(*columns, len(self.ids), n_raters, kind, threads, least)
        unrated, matched = self.unrated.to_frame("item"), 0
        if gold is not None:
            known, rated = gold.of(pl.concat([self.ids, self.unrated])), len(self.ids)
            parts, matched = with_gold(parts, known), int(is_answer(known).sum())
            unrated = unrated.with_columns(gold=known[rated:])
        tally = Counter(repeats=repeats, blanks=self.blanks, matched=matched, items=len(self.ids))
        return Grouped(unpacking(parts), split(self.ids, parts), unrated, tally)
