"""One table or list of records, whose columns are known before its rows are loaded."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from statistics import median_high
from typing import Any

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io.codes import Coder
from raterwise.io.columns import roles, spelled

HEAD_ROWS = 40
"""How many rows are searched for the header."""

Keep = Callable[[Sequence[pl.Series]], pl.DataFrame]
"""Makes what is kept of the columns of one piece."""
Load = Callable[[list[int], Keep], list[pl.DataFrame]]
"""Passes the columns at these positions to `Keep`, some rows at a time, and gives what it made."""


def by_column(column: Callable[[int], pl.Series]) -> Load:
    """For a table that is in memory already, and so is one piece."""
    return lambda positions, keep: [keep(list(map(column, positions)))]


@dataclass(eq=False)
class Document:
    """A file, a sheet of a workbook or a caller's frame."""

    name: str
    header: Sequence[str]
    load: Load
    parse: Callable[[], list[dict[str, Any]]] | None = None
    """Gives the records of a JSON file."""
    delimiter: str | None = None
    written: bool = True
    """Whether its cells are text that someone wrote, as opposed to typed values."""
    named: bool = True
    """Whether the user asked for it, as opposed to its lying in a folder or a workbook."""
    index: pl.Series | None = None
    """The numbers by which a pandas frame or a NumPy matrix knows its rows."""
    numbered: bool = False
    """Whether its columns have numbers in place of names."""
    bulky: Sequence[str] = ()
    """Columns such as images and embeddings, which are loaded only if they are named."""

    @cached_property
    def columns(self) -> list[str]:
        """The header, trimmed. A second `x` becomes `x (2)`, and a blank name `(column 3)`."""
        names: dict[str, None] = {}
        seen: Counter[str] = Counter()
        for position, cell in enumerate(self.header, 1):
            name = first = cell.strip() or f"(column {position})"
            if name == "*" or name[0] + name[-1] == "^$":  # Polars would take it for a pattern.
                name = first = f"({name})"
            while name in names:
                seen[first] += 1
                name = f"{first} ({seen[first] + 1})"
            names[name] = None
        return list(names)

    def has(self, *names: str) -> bool:
        return all(spelled(self.columns, name) for name in names)

    def select(
        self, columns: Sequence[str], coders: Mapping[str, Coder] | None = None
    ) -> pl.DataFrame:
        """Load these columns. Of those that have a coder, only the codes are kept."""
        positions = {name: position for position, name in enumerate(self.columns)}
        wanted = list(dict.fromkeys(columns))

        def keep(loaded: Sequence[pl.Series]) -> pl.DataFrame:
            piece = dict(zip(wanted, loaded, strict=True))
            codes = {name: coder.add(piece[name]) for name, coder in (coders or {}).items()}
            return pl.DataFrame(piece | codes)

        pieces = self.load([positions[name] for name in wanted], keep)
        return pl.concat(
            pieces or [keep([pl.Series(dtype=pl.String)] * len(wanted))], how="vertical_relaxed"
        )

    def joined(self, name: str | None) -> list[str]:
        """The columns that `name` lists, if it is a list such as `prompt,model`."""
        if not name or self.has(name) or not self.has(*name.split(",")):
            return []
        return [str(spelled(self.columns, part)) for part in name.split(",")]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return self.parse() if self.parse else self.select(self.columns).to_dicts()

    def refuse_repeated(self, columns: Sequence[str]) -> None:
        """Stop if the header names any of these columns twice."""
        counts = Counter(cell.strip() for cell in self.header)
        if twice := [column for column in columns if counts[column] > 1]:
            raise InputError(
                f"{self.name} has more than one column named {examples(twice)}: "
                "rename or remove the others"
            )


def numbers(count: int, first: int = 1) -> list[str]:
    """Names for the columns of a table that has no header."""
    return [str(number) for number in range(first, first + count)]


def stems(documents: Sequence[Document]) -> list[str]:
    """Name the rater of each document by its file or, if those are alike, by its folder."""
    paths = [PurePath(document.name) for document in documents]
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(names)) == len(names) and all(names):
            return names
    raise InputError(
        f"neither the names nor the folders of {examples(map(str, paths))} tell their raters "
        "apart: give each rater one file of their own name, or add a rater column"
    )


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str]] | None:
    """The last row of the header among the first rows of a table, and the names of the columns."""
    if (at := _header_row(rows)) is None:
        return None
    for lower in range(max(at, 1), min(at + 2, len(rows) - 1)):
        if names := _two_rows(rows[lower - 1], rows[lower], rows[lower + 1 :]):
            return lower, names
    return at, list(rows[at])


def _two_rows(
    upper: Sequence[str], lower: Sequence[str], body: Sequence[Sequence[str]]
) -> list[str]:
    """Where merged cells such as `Ana` and `Bo` each head the same few names, join the two."""
    over, under = ([cell.strip() for cell in row] for row in (upper, lower))
    over += [""] * (len(under) - len(over))
    twice = {name for name, count in Counter(under).items() if name and count > 1}
    below = {cell.strip() for row in body for cell in row}
    if len(twice) < 2 or twice & below or not all(name[0].isalpha() for name in twice):
        return []
    spans = pl.Series(over).replace("", None).forward_fill()
    names = [
        f"{span} ({name})" if span and name in twice else name or own
        for span, own, name in zip(spans, over, under, strict=False)
    ]
    named = [name for name in names if name]
    merged = len(set(filter(None, over))) < len(named) == len(set(named))
    return names if merged else []


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The row that names the columns, below any titles and empty rows."""
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in rows]
    used = [number for number, cells in enumerate(filled) if cells]
    if not used:
        return None
    usual = max(used, key=lambda number: len(roles(rows[number][:200])))
    if len(roles(rows[usual][:200])) == 3:
        return usual
    if len(rows[used[0]]) == 1 and roles(rows[used[0]]) - {"label"} and usual == used[0]:
        return usual  # A list of items or raters, whatever marks their names hold.
    # A header reaches about as far right as most rows do, and has few gaps.
    width = median_high(filled[number][-1] + 1 for number in used)
    for number in used:
        cells = filled[number]
        reach = cells[-1] + 1 + (len(cells) > 2)
        if reach >= width and 2 * len(cells) >= width:
            return number
    return max(used, key=lambda number: len(filled[number]))
