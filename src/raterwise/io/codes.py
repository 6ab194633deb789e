"""Columns of which a long file keeps only codes, so that its text is never in memory at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl


class Coder(Protocol):
    """Numbers the values of one column, a piece at a time, in the order in which they come."""

    found: list[pl.Series]
    """The values that each piece added."""

    def add(self, values: pl.Series) -> pl.Series:
        """The code of each value, and null for null."""


def blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    """The column with null in the marked rows."""
    return pl.select(pl.when(~where).then(column).alias(column.name)).to_series()


@dataclass(eq=False)
class Codebook:
    """For each column of some rows that holds codes, the value of each code.

    Values may be unused or, once they are changed, stand twice. The other columns hold their own
    values, and so do all the rows of an empty codebook.
    """

    values: dict[str, pl.Series] = field(default_factory=dict)

    def decoded(self, rows: pl.DataFrame) -> pl.DataFrame:
        coded = [name for name in self.values if name in rows]
        return rows.with_columns(self.column(rows, name) for name in coded) if coded else rows

    def column(
        self, rows: pl.DataFrame, name: str, of: Callable[[pl.Series], pl.Series] = pl.Series.clone
    ) -> pl.Series:
        """A column's values, or a function `of` them that looks at no row but its own."""
        if name not in self.values:
            return of(rows[name])
        return of(self.values[name]).gather(rows[name]).alias(name)

    def change(
        self, rows: pl.DataFrame, name: str, new: Callable[[pl.Series], pl.Series]
    ) -> pl.DataFrame:
        """Replace a column's values, by a function to which it is the same how often each occurs.

        It gives back the values themselves if none changes.
        """
        old = self.values[name] if name in self.values else rows[name]
        if (values := new(old)) is old:
            return rows
        if name not in self.values:
            return rows.with_columns(values.alias(name))
        self.values[name] = values
        return rows.with_columns(blanked(rows[name], values.is_null().gather(rows[name])))
