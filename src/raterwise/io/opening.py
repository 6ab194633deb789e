"""Open any source as documents, telling the kind of each file by its content."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from raterwise.errors import InputError
from raterwise.io.columns import roles
from raterwise.io.conll import is_conll, open_conll
from raterwise.io.delimited import open_delimited
from raterwise.io.document import Document, Keep, by_column
from raterwise.io.frames import from_pandas, from_values, library_of
from raterwise.io.records import is_json, keyed_records, open_json
from raterwise.io.sources import Source, is_paths, parts, sources
from raterwise.io.studio import is_project, open_project
from raterwise.io.table import DEFAULTS, ReadOptions
from raterwise.io.text import as_utf8
from raterwise.io.workbook import open_workbook
from raterwise.progress import say

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FRAME = "the table"
_PIECE_ROWS = 1 << 18


def documents(source: Any, options: ReadOptions = DEFAULTS) -> list[Document]:
    """Open paths, a stream or a table in memory."""
    if any(map(is_project, parts(source)[:1])):
        return list(map(open_project, parts(source)))
    if not is_paths(source) and not callable(getattr(type(source), "read", None)):
        return [_open_frame(source, options)]
    found = [document for file in sources(source) for document in _open(file, options)]
    if not found:
        raise InputError("the input is empty: give a file or a table with at least one row")
    return found


def _open(source: Source, options: ReadOptions) -> list[Document]:
    say(f"Reading {source.name}")
    start = source.read(4)
    if start == b"PAR1":
        scan = pl.scan_parquet(source.content, glob=False, hive_partitioning=False)
        return [_open_lazy(source.name, _with_partition(source.name, scan), source.named)]
    if start in _WORKBOOKS:
        return open_workbook(source, options)
    source = as_utf8(source)
    start = source.read(4096)
    if options.header and is_conll(start):
        return [open_conll(source)]
    return [open_json(source) if is_json(start) else open_delimited(source, options)]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{name} cannot be read ({reason}): make it again") from error


def _open_lazy(name: str, frame: pl.LazyFrame, named: bool = True) -> Document:
    def load(positions: list[int], keep: Keep) -> list[pl.DataFrame]:
        wanted = frame.select(pl.nth(positions))
        with _reading(name):
            pieces = wanted.collect_batches(chunk_size=_PIECE_ROWS)
            kept = [keep(piece.get_columns()) for piece in pieces]
            return kept or [keep(wanted.clear().collect().get_columns())]

    with _reading(name):
        schema = frame.collect_schema()
    return Document(name, schema.names(), load, written=False, named=named, bulky=_bulky(schema))


def _bulky(schema: pl.Schema) -> list[str]:
    return [name for name in schema if schema[name] in (pl.Binary, pl.Struct, pl.Array, pl.Object)]


def _with_partition(name: str, scan: pl.LazyFrame) -> pl.LazyFrame:
    """Parquet that is partitioned by rater has the rater only in a folder, as `rater=ana`."""
    folders = (folder.partition("=") for folder in PurePath(name).parent.parts)
    keys = {key: unquote(value) for key, _, value in folders if value and roles([key]) == {"rater"}}
    with _reading(name):
        if not keys or "rater" in roles(scan.collect_schema()):
            return scan
    return scan.with_columns(pl.lit(value).alias(key) for key, value in keys.items())


def _open_frame(table: Any, options: ReadOptions) -> Document:
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = pl.DataFrame(table)
    if isinstance(table, pl.LazyFrame):
        return _open_lazy(_FRAME, table)
    if isinstance(table, pl.DataFrame):
        load, bulky = by_column(table.to_series), _bulky(table.schema)
        return Document(_FRAME, table.columns, load, written=False, bulky=bulky)
    if options.layout and isinstance(table, list) and isinstance(table[0], list | tuple):
        table = np.array(table, dtype=object)
    index = None
    if isinstance(table, np.ndarray) and table.ndim == 2:
        index = pl.int_range(len(table), eager=True)
    elif library_of(table) == "pandas" and hasattr(table, "reset_index"):
        if table.ndim == 1 or any(table.index.names) or table.index.dtype.kind not in "iu":
            table = table.reset_index(allow_duplicates=True)
        else:
            index = pl.Series(table.index.to_numpy())
    header, column = _columns(table)
    return Document(
        _FRAME,
        [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in header],
        by_column(column),
        written=False,
        index=index,
        numbered=any(isinstance(name, int | np.integer) for name in header),
    )


def _listed(column: Any) -> list[Any]:
    return column.tolist() if isinstance(column, np.ndarray) and column.ndim == 1 else list(column)


def _columns(table: Any) -> tuple[list[Any], Any]:
    """The names of a caller's columns, and a function that converts the one at a position."""
    if isinstance(table, np.ndarray) and table.ndim == 2:
        if type(table) is np.ndarray and table.dtype.kind in "biuf":
            return [*range(table.shape[1])], lambda at: pl.Series(table[:, at], nan_to_null=True)
        return [*range(table.shape[1])], lambda at: from_values(table[:, at].ravel().tolist())
    if library_of(table) == "pandas" and hasattr(table, "iloc"):
        return list(table.columns), lambda at: from_pandas(table.iloc[:, at])
    if isinstance(table, Mapping):
        table = keyed_records(table) or table
    if library_of(table) == "pyarrow" and hasattr(table, "column_names"):
        return table.column_names, lambda at: pl.Series(table.column(at))
    if hasattr(table, "__arrow_c_stream__"):
        frame = pl.DataFrame(table)
        return frame.columns, frame.to_series
    if isinstance(table, list | tuple):
        if all(isinstance(row, Mapping) for row in table):
            keys = list(dict.fromkeys(key for row in table for key in row))
            return keys, lambda at: from_values([row.get(keys[at]) for row in table])
        for keys in (["item", "rater", "label"], ["item", "label"]):
            if all(isinstance(row, list | tuple) and len(row) == len(keys) for row in table):
                return keys, lambda at: from_values([row[at] for row in table])
    if isinstance(table, Mapping):
        columns = list(table.values())
        if all(hasattr(c, "__len__") and not isinstance(c, str | Mapping) for c in columns):
            if len(set(map(len, columns))) > 1:
                raise InputError("the table's columns differ in length: give each a value per row")
            return list(table), lambda at: from_values(_listed(columns[at]))
    raise InputError(
        f"cannot read a {type(table).__name__} as a table: give a path, or a pandas, polars or "
        "Arrow table with named columns"
    )
