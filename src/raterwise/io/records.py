"""JSON and JSON Lines. Numbers are kept as the text that was written."""

import ast
import gc
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import polars as pl

from raterwise.errors import InputError
from raterwise.io.columns import roles
from raterwise.io.document import Document, Keep
from raterwise.io.sources import Source
from raterwise.io.text import MOST_CELL, blocks, in_pieces, too_long

_START = re.compile(rb'(\xef\xbb\xbf)?((```|//|#).*)?\s*(\{\s*["}]|\[\s*[\[\]{"])')
_HEAD_RECORDS = 1000
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant={"NaN": None}.get, strict=False
)
_UNESCAPED = r"[\\\x00-\x1f]"
_SPACE = re.compile(r"(?:[\s\ufeff]+|(?:```|//|#).*)*+")
"""What may stand between records: also a Markdown fence or a comment."""

loads = _DECODER.decode


def literal(cell: str, decode: Callable[[str], Any] = loads) -> Any:
    """The JSON in a cell, or the same as Python prints it, which pandas saves. Else the cell."""
    for parse in (decode, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return cell


def is_json(start: bytes) -> bool:
    return bool(_START.match(start))


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector, which would take longer than the parse and find nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def open_json(source: Source) -> Document:
    """Open a list of records, one record per line, or an object that wraps a table."""
    unbroken = 0
    for block in blocks(source):
        if (unbroken := 0 if b'"' in block else unbroken + len(block)) > MOST_CELL:
            raise too_long(source.name)
    parse = cache(lambda: _records(source))
    head = _first_lines(source)
    keys = list(dict.fromkeys(chain.from_iterable(head or parse())))

    def load(positions: list[int], keep: Keep) -> list[pl.DataFrame]:
        wanted = [keys[at] for at in positions]
        if head:
            with suppress(pl.exceptions.PolarsError):
                pieces = in_pieces(source, partial(_parse_lines, wanted))
                return [keep(piece) for piece in pieces]
        return [keep([text_column(record.get(key) for record in parse()) for key in wanted])]

    return Document(source.name, keys, load, parse, named=source.named)


def _parse_lines(keys: list[str], lines: bytes) -> list[pl.Series]:
    rows = pl.read_ndjson(lines, schema=dict.fromkeys(keys, pl.String))
    for column in rows:
        nests = column.drop_nulls().head(100).str.contains(r"^[\[{]").any()
        if nests and column.str.contains(_UNESCAPED).any():
            raise pl.exceptions.ComputeError("polars does not write back the escapes of inner JSON")
    return rows.get_columns()


def as_text(value: Any) -> str | None:
    """A JSON value as it would stand in a cell."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def text_column(values: Iterable[Any]) -> pl.Series:
    cells = [value if type(value) is str else as_text(value) for value in values]
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:  # JSON can spell half of a character, where a text was cut short.
        whole = [cell and cell.encode(errors="backslashreplace").decode() for cell in cells]
        return pl.Series(whole, dtype=pl.String)


def _first_lines(source: Source) -> list[dict[str, Any]]:
    """The first records of a long JSON Lines file, and none of any other."""
    with source.open() as stream, suppress(ValueError, RecursionError):
        lines = iter(lambda: stream.readline(1 << 20), b"")
        head = [loads(line.decode()) for line in islice(lines, _HEAD_RECORDS)]
        if len(head) == _HEAD_RECORDS and all(isinstance(record, dict) for record in head):
            return head
    return []


def _records(source: Source) -> list[dict[str, Any]]:
    text, values, at = source.read().decode(), [], 0
    try:
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = _DECODER.raw_decode(text, at)
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.name} is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at')}): correct it, or export it again"
        ) from error
    except RecursionError as error:
        raise InputError(f"{source.name} is nested too deeply to hold ratings") from error
    if len(values) == 1 and isinstance(values[0], dict):
        values = _unwrap(values[0])
    records = [one for value in values for one in (value if isinstance(value, list) else [value])]
    return records if all(isinstance(record, dict) for record in records) else []


def _unwrap(whole: dict[str, Any]) -> list[Any]:
    """The records in a lone object: under one of its keys, given by column, or itself."""
    lists = [value for value in whole.values() if isinstance(value, list)]
    nested = [value for value in lists if value and isinstance(value[0], dict)]
    if len(nested) == 1 and not {"id", "item", "rater", "images", "_task_hash"}.intersection(whole):
        return nested[0]
    if {"images", "annotations"} <= whole.keys():  # COCO.
        return [whole]
    if len(lists) == len(whole) and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    return keyed_records(whole) or [whole]


def keyed_records(whole: Mapping[Any, Any]) -> list[dict[Any, Any]]:
    """The rows of `{row: {column: cell}}`, with their keys in a first column that has no name.

    Where the outer keys are the usual names of columns, it is `{column: {row: cell}}`.
    """
    if not all(isinstance(inner, Mapping) for inner in whole.values()):
        return []
    keys = dict.fromkeys(chain.from_iterable(whole.values()))
    if "item" in roles(map(str, whole)):
        return [{name: column.get(row) for name, column in whole.items()} for row in keys]
    if len(whole) * len(keys) > max(10**7, 50 * sum(map(len, whole.values()))):
        raise InputError(
            f"a table of {len(whole):,} by {len(keys):,} keys would be nearly empty: "
            "give a record of item, rater and label for each rating"
        )
    return [{"": key, **inner} for key, inner in whole.items()]
