"""CSV and its relatives. Polars reads what is well formed, and `csv` explains or mends the rest."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from statistics import median_low
from typing import Any

import numpy as np
import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io.columns import roles
from raterwise.io.document import HEAD_ROWS, Document, Keep, find_header, numbers
from raterwise.io.escaping import unescaped
from raterwise.io.sources import Source
from raterwise.io.table import ReadOptions
from raterwise.io.text import MOST_CELL, in_pieces, too_long

_DELIMITERS = ",\t;|"
_NO_ROW = r"^\s*(`{3,}|~{3,})?\s*$"
"""Spaces, or the fence that closes a table in Markdown."""
_BATCH = 100_000


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    lines: list[str]
    """The lines up to the end of the header."""
    spaced: bool
    """Whether a space stands between a delimiter and a quote."""
    fit: tuple[int, ...]
    """How well this reading suits the file. Greater is better."""
    matrix: bool = False
    """Whether rows are known by their place alone, so that one of empty cells still counts."""


def open_delimited(source: Source, options: ReadOptions) -> Document:
    """Find the delimiter and the header of a text table."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL))
    layout = max((_layout(source, mark, options) for mark in _DELIMITERS), key=lambda one: one.fit)
    if any(line.endswith("\r") for line in layout.lines or islice(_lines(source), 1)):
        lines = re.sub(rb"\r+\n|\r", b"\n", source.read())
        return open_delimited(replace(source, content=lines), options)

    def load(positions: list[int], keep: Keep) -> list[pl.DataFrame]:
        def kept(pieces: Iterable[pl.DataFrame]) -> list[pl.DataFrame]:
            return [keep(piece.get_columns()) for piece in pieces]

        if not layout.spaced and not layout.matrix:
            with suppress(csv.Error, pl.exceptions.PolarsError):
                return kept(_scan(source, layout, positions))
        try:
            return kept(_parse(source, layout, positions, csv.QUOTE_MINIMAL))
        except InputError:
            if layout.delimiter == "\t":  # Such text is often written with no quoting at all.
                with suppress(InputError):
                    return kept(_parse(source, layout, positions, csv.QUOTE_NONE))
            raise

    header = unescaped(pl.Series(layout.header, dtype=pl.String)).to_list()
    named, numbered = source.named, not options.header
    return Document(
        source.name, header, load, None, layout.delimiter, named=named, numbered=numbered
    )


def _lines(source: Source) -> Iterator[str]:
    with io.TextIOWrapper(source.open(), "utf-8-sig", newline="") as stream:
        while line := stream.readline(MOST_CELL):
            if len(line) == MOST_CELL:
                raise too_long(source.name)
            yield line


def _layout(source: Source, delimiter: str, options: ReadOptions) -> _Layout:
    """Read the first rows with one delimiter, and judge the outcome."""
    rows, ends = [], []
    reader = csv.reader(islice(_lines(source), 100 * HEAD_ROWS), delimiter=delimiter)
    with suppress(csv.Error):
        for row in reader:
            if any(row):
                rows.append(row)
                ends.append(reader.line_num)
            if len(rows) == HEAD_ROWS:
                break
    if rows and not options.header:
        fit = (1, median_low(map(len, rows)))
        header = numbers(max(map(len, rows)))
        return _Layout(delimiter, header, [], False, fit, matrix=bool(options.layout))
    if (found := find_header(rows)) is None:
        return _Layout(delimiter, [], [], False, (0,))
    at, header = found
    body = rows[at + 1 :]
    if spaced := any(cell.startswith(' "') for row in rows[at:] for cell in row):
        header = [re.sub('^ +"(.*)"$', r" \1", cell) for cell in header]
    width = min(len(header), median_low(map(len, body or [header])))
    merit = (1, len(roles(header[:200])), width > 1, -at, width)
    return _Layout(delimiter, header, list(islice(_lines(source), ends[at])), spaced, merit)


def _tidy(rows: pl.DataFrame, layout: _Layout) -> pl.DataFrame:
    """Leave out what is no row, and take off the spaces that the header shows to be padding."""
    if rows.width > 1 and layout.lines:  # Files joined end to end repeat their header.
        names = {at: layout.header[int(at)] or None for at in rows.columns}
        if rows.to_series(0).eq_missing(names[rows.columns[0]]).any():
            rows = rows.remove(pl.col(at).eq_missing(name) for at, name in names.items())
    if rows.width > 1 and "0" in rows and rows.to_series(-1).has_nulls():
        no_id = pl.col("0").str.contains(_NO_ROW).fill_null(False)
        rows = rows.remove(no_id, pl.all_horizontal(pl.exclude("0").is_null()))
    if any(cell != cell.strip() for cell in layout.header):
        rows = rows.select(pl.all().str.strip_chars().replace("", None))
    return rows


def _quotes(text: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"'))) if b'"' in text else 0


def _scan(source: Source, layout: _Layout, positions: list[int]) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys(map(str, range(len(layout.header))), pl.String)
    names = f"{layout.delimiter.join(schema)}\n".encode()
    read = partial(pl.read_csv, separator=layout.delimiter, schema=schema)

    def parse(text: bytes) -> pl.DataFrame:
        if (quotes := _quotes(text)) % 2 or len(text) > MOST_CELL:
            raise csv.Error("polars may take a stray quote for a long cell, and swallow rows in it")
        # Were polars to skip columns, it would pass over surplus cells and stray quotes, and shift
        # or swallow rows unseen.
        rows = read(names + text, null_values="") if quotes else read(names + text, quote_char=None)
        if rows.to_series(0).has_nulls():
            rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
        rows = _tidy(rows[:, positions], layout)
        return pl.DataFrame(map(unescaped, rows)) if b"'" in text else rows

    start = len("".join(layout.lines).encode()) + 3 * (source.read(3) == BOM_UTF8)
    return in_pieces(source, parse, start, len(schema), _quotes)


def _parse(
    source: Source, layout: _Layout, positions: list[int], quoting: Any
) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys(map(str, positions), pl.String)
    cells = ([row[at] or None for at in positions] for row in _rows(source, layout, quoting))
    while batch := list(islice(cells, _BATCH)):
        rows = _tidy(pl.DataFrame(batch, schema, orient="row"), layout)
        yield pl.DataFrame(map(unescaped, rows))


def _rows(source: Source, layout: _Layout, quoting: Any) -> Iterator[list[str]]:
    """The rows below the header, each at least as long as it, or the line that is at fault."""
    width, first = len(layout.header), len(layout.lines) + 1
    line = first
    reader = csv.reader(
        islice(_lines(source), first - 1, None),
        delimiter=layout.delimiter,
        quoting=quoting,
        skipinitialspace=layout.spaced,
        strict=True,
    )
    try:
        for row in reader:
            short = quoting == csv.QUOTE_NONE and 0 < len(row) < width
            if short or any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"line {line} of {source.name} has {len(row)} cells but the header has "
                    f"{width} ({examples(row, 6)}): put quotes around a cell that holds "
                    f"{layout.delimiter!r}, or name the extra column"
                )
            if any(row) or (layout.matrix and len(row) > 1):
                yield row + [""] * (width - len(row))
            line = first + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(source.name) from error
        raise InputError(
            f"line {line} of {source.name} opens a quote that is not closed at the end of its "
            'cell: close it, and write a quote inside a cell as ""'
        ) from error
