"""The role of a column, judged by how its values lie among the ratings.

Every reader gives rows of ids and a label, with the input's other columns beside them. Those have
a mark before their name, so that no name of the user's can clash with one of ours.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import xor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raterwise.io import cells, columns
from raterwise.io.codes import Codebook
from raterwise.io.table import Role

FILE = "(file)"
"""The column that says which file or sheet a row is from, where there are several."""

_MARK = "+"
_ROTATED = re.compile(r"(model|system|condition|treatment)( (id|name))?")
_SAMPLE = 200_000
_OF_THE_RATING = ("time", "measure", "round", "status")


def marked(name: str) -> str:
    return _MARK + name


def beside(rows: pl.DataFrame, others: Iterable[pl.Series]) -> pl.DataFrame:
    """Put other columns of the input beside the rows."""
    named = [column.alias(marked(column.name)) for column in others]
    return rows.with_columns(named) if named else rows


def others(rows: pl.DataFrame) -> list[str]:
    """The input's names for the columns that are beside the rows."""
    return [name[1:] for name in rows.columns if name.startswith(_MARK)]


def take(rows: pl.DataFrame, names: Iterable[str]) -> list[pl.Series]:
    return [rows[marked(name)].alias(name) for name in names]


def with_key(ids: pl.Series, about: Iterable[pl.Series]) -> pl.DataFrame:
    """Ids and the columns about them, one of which may have the same name."""
    apart = (c.alias(f"{c.name} (column)") if c.name == ids.name else c for c in about)
    return pl.DataFrame([ids, *apart])


def is_incidental(name: str) -> bool:
    """Does the name say that the column tells how a rating was given, and not what was rated?"""
    return columns.hint(name) in _OF_THE_RATING or columns.is_remark(name)


class Structure:
    """Which columns decide which. Of a large table, the rows of some of the items are enough."""

    def __init__(self, rows: pl.DataFrame, codebook: Codebook | None = None) -> None:
        self.all_rows, self.codebook = rows, codebook or Codebook()
        self.vote = [name for name in ("item", "rater", "left", "right") if name in rows]
        """The ids that a repeat has in common with the rating that it repeats."""
        self.subject = [name for name in self.vote if name != "rater"]
        self._hashes: dict[str, NDArray[np.uint64]] = {}
        self._counts: dict[frozenset[str], int] = {}

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The rows that are looked at, with values in place of any codes."""
        rows, stride = self.all_rows, len(self.all_rows) // _SAMPLE
        if len(rows) > 2 * _SAMPLE and "item" in rows:
            drawn = self.codebook.column(rows, "item", lambda ids: ids.hash() % stride == 0)
            rows = rows.filter(drawn) if drawn.sum() > _SAMPLE // 10 else rows
        return self.codebook.decoded(rows)

    def _hash(self, *names: str) -> NDArray[np.uint64]:
        """Counting hashes is quicker than counting rows, and suits any type of column."""
        for name in set(names) - self._hashes.keys():
            column = self.rows[name]
            plain = cells.as_strings(column) if column.dtype == pl.Object else column
            self._hashes[name] = plain.hash(self.rows.get_column_index(name)).to_numpy()
        return reduce(xor, (self._hashes[name] for name in set(names)))

    def distinct(self, *names: str) -> int:
        if (key := frozenset(names)) not in self._counts:
            ordered = np.sort(self._hash(*names))  # Several times as fast as a hash table.
            self._counts[key] = len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))
        return self._counts[key]

    def per(self, ids: Sequence[str], *names: str) -> float:
        """How many values these columns take, on average, for one value of the ids."""
        return self.distinct(*ids, *names) / max(self.distinct(*ids), 1)

    def is_fixed(self, name: str, by: str) -> bool:
        """Has the column one value for each item, or each rater?"""
        first = Structure(self.rows[: len(self.rows) // 40])  # These mostly show it, if it has not.
        return by in self.rows and all(part.per([by], marked(name)) <= 1 for part in (first, self))

    def shared_items(self) -> int:
        """How many more ratings there are than items, which is the evidence for `is_fixed`."""
        return self.distinct("item", "rater") - self.distinct("item") if "item" in self.rows else 0

    def could_name_items(self, *names: str) -> bool:
        """Do raters share the values of these columns, and meet each about once?"""
        together = list(map(marked, names))
        shared = 1 < self.distinct(*together) <= self.rows[together[0]].count() / 1.5
        once = len(self.rows) <= 1.1 * self.distinct(*together, "rater")
        return shared and once and not any(map(is_incidental, names))

    def is_rotated(self, name: str) -> bool:
        """Is it a system or a condition that an item's raters get in turn, as in a Latin square?"""
        named = _ROTATED.fullmatch(" ".join(columns.words(name)))
        varies = named and self.per(["item"], marked(name)) >= 1.5
        return bool(varies) and not self.is_fixed(name, "rater")

    def repeated_share(self) -> float:
        """The share of the pairs of a rater and an item that have more than one row."""
        return self._repeats.distinct(*self.vote) / max(self.distinct(*self.vote), 1)

    @cached_property
    def _repeats(self) -> "Structure":
        """Of the rows that share their vote with another."""
        ordered = np.sort(votes := self._hash(*self.vote))
        twice = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
        return Structure(self.rows.filter(pl.Series(votes).is_in(twice.implode())))

    def telling_apart(self, names: Sequence[str]) -> list[str]:
        """The columns that differ between a rater's repeats by design: questions or conditions."""
        names = [name for name in names if not is_incidental(name) or columns.hint(name) == "round"]
        if not names or self.distinct(*self.vote) == len(self.rows):
            return []
        return [n for n in names if self._repeats._mostly_differ(n) and self._is_designed(n)]

    def _mostly_differ(self, name: str) -> bool:
        rows = pl.DataFrame({"vote": self._hash(*self.vote), "value": self._hash(marked(name))})
        differs = rows.group_by("vote").agg(pl.col("value").n_unique() > 1)["value"]
        return differs.sum() >= 0.9 * len(differs)

    def _is_designed(self, name: str) -> bool:
        """Raters have its values in common, as they do not a row's number or a second answer."""
        column, raters = marked(name), self.distinct("rater")
        if columns.hint(name) == "condition" or name == FILE:
            return True
        levels = self.distinct(column)
        if 2 * levels > len(self.rows) or (raters > 1 and self.distinct(column, "rater") == levels):
            return False
        text = cells.as_strings(self.rows[column].drop_nulls().head(100))
        if not text.str.contains(r"^[\d\s.,:/TZ+-]+$").all() or columns.hint(name) == "filing":
            return True
        return self.per(self.subject, column) <= 1.25 * self.per(self.vote, column)

    def role(self, name: str) -> Role:
        """Whether a column is about the item, the rater or the single rating."""
        if not self.rows[marked(name)].count():
            return "unused"
        of_item = self.is_fixed(name, "item")
        if is_incidental(name) and not (of_item and self.shared_items()):
            return "about the rating"
        personal = columns.is_about_the_rater(name) or columns.mentions_rater(name)
        of_rater = (personal or not of_item) and self.is_fixed(name, "rater")
        if "left" in self.rows:  # There, a prompt may happen to have raters of its own.
            of_rater = of_rater and not columns.roles([name]) and self.distinct(marked(name)) > 1
        if of_rater and self.distinct("rater") < len(self.rows):
            return "about the rater"
        return "about the item" if of_item else "about the rating"
