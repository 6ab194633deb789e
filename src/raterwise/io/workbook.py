"""Spreadsheets. Each sheet is read like a file in a folder."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import polars as pl

from raterwise.errors import InputError
from raterwise.io.document import HEAD_ROWS, Document, by_column, find_header, numbers
from raterwise.io.sources import Source
from raterwise.io.table import ReadOptions
from raterwise.io.text import MOST_CELL, too_long

MOST_EMPTY = 20_000_000
"""Cells that a sheet may span when hardly any are filled. The parser makes room for them all."""

_FILLED = r'<(\w+:)?c\s([^<>]*\s)?r="[A-Z]{1,3}\d{1,9}"([^<>]*[^/<>])?><[^/]'


def open_workbook(source: Source, options: ReadOptions) -> list[Document]:
    """Each visible sheet with anything on it, named as if the workbook were a folder."""
    import fastexcel

    # The parser has better words for what is not a sound archive, and reads xls as well.
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), source.open() as stream:
        archive = zipfile.ZipFile(stream)
        for member in archive.namelist():
            if member.endswith(".xml"):
                _refuse_outsize(archive.open(member), source.name)
    try:
        book = fastexcel.read_excel(source.content)
        loaded = (book.load_sheet(n, header_row=None, dtypes="string") for n in book.sheet_names)
        sheets = {s.name: s.to_polars() for s in loaded if s.visible == "visible" and s.height}
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{source.name} cannot be read as a workbook ({reason}): "
            "save it again as xlsx or CSV, without a password"
        ) from error
    if len(sheets) == 1:
        return [_open_sheet(source.name, sheets.popitem()[1], source.named, options)]
    return [_open_sheet(f"{source.name}/{n}.sheet", s, False, options) for n, s in sheets.items()]


def _refuse_outsize(xml: IO[bytes], name: str) -> None:
    """Stop at a stray cell far from the rest. The size that a sheet declares cannot be trusted."""
    filled, height, width, far = 0, 0, 0, ""
    for text in _pieces(xml, name):
        tags = pl.Series([text]).str.extract_all(_FILLED)[0]
        if len(tags):
            filled += len(tags)
            places = tags.str.extract_groups(r'\sr="([A-Z]+)(\d+)"').struct.unnest()
            letters = max(places[:, 0].unique(), key=lambda column: (len(column), column))
            across = sum(26**at * (ord(c) - 64) for at, c in enumerate(reversed(letters)))
            height = max(height, int(places[:, 1].cast(pl.Int64).to_numpy().max()))
            width, far = max((width, far), (across, letters))
    if height * width > max(MOST_EMPTY, 50 * filled):
        raise InputError(
            f"a sheet of {name} has only {filled:,} cells but reaches to column {far} and row "
            f"{height:,}: delete the stray cells out there, or copy the table to a new workbook"
        )


def _pieces(xml: IO[bytes], name: str) -> Iterator[str]:
    """The text a few megabytes at a time, each piece cut before a closing tag."""
    rest = b""
    while block := xml.read(1 << 22):
        whole, mark, after = (rest + block).rpartition(b"</")
        if len(rest := mark + after) > MOST_CELL:
            raise too_long(name)
        yield whole.decode(errors="replace")


def _open_sheet(name: str, cells: pl.DataFrame, named: bool, options: ReadOptions) -> Document:
    cells = cells.select(pl.all().replace("", None))
    if options.header or not options.layout:  # In a bare matrix, an empty row holds its place.
        cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    header, body = numbers(cells.width), cells
    if options.header:
        head = cells.head(HEAD_ROWS).fill_null("").rows()
        at, header = find_header(head) or (0, [])
        body = cells[at + 1 :]
    load = by_column(body.to_series)
    return Document(name, header, load, named=named, numbered=not options.header)
