"""Bytes to text, and a long text in pieces."""

from codecs import iterdecode
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import polars as pl

from raterwise.errors import InputError
from raterwise.io.sources import Source

T = TypeVar("T")

MOST_CELL = 32_000_000
"""Bytes that one cell of a text file or a workbook may hold."""
PIECE = 1 << 22
"""Bytes of a file that are parsed at a time."""


def too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a cell or a line of over {MOST_CELL // 10**6} MB: close any stray quote, and "
        "give the path of a large text or image in place of its content"
    )


def any_starts(cells: pl.Series, mark: str) -> bool:
    """Does any cell start with this character? Comparing spares a small table a query."""
    return ((cells >= mark) & (cells < chr(ord(mark) + 1))).any()


def blocks(source: Source) -> Iterator[bytes]:
    with source.open() as stream:
        yield from iter(lambda: stream.read(1 << 18), b"")


def as_utf8(source: Source) -> Source:
    """The file as UTF-8, from that, UTF-16 or Windows-1252."""
    if _is_utf8(source):
        return source
    from charset_normalizer import from_bytes

    data = source.read()
    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["cp1252"]
    # Ids and codes look like noise to the detector, so it is told to put up with any.
    match = from_bytes(data, threshold=1, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)) or ("\n" not in text and b"\n" in data):
        raise InputError(
            f"{source.name} is not text (it holds NUL or other binary bytes, or its encoding is "
            "not UTF-8, UTF-16 or Windows-1252): save it as UTF-8 CSV"
        )
    return replace(source, content=text.encode())


def _is_utf8(source: Source) -> bool:
    try:
        deque(iterdecode(blocks(source), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return b"\0" not in source.read(4096)


def in_pieces(
    source: Source,
    parse: Callable[[bytes], T],
    start: int = 0,
    width: int = 1,
    count_quotes: Callable[[bytes], int] = lambda _: 0,
) -> Iterator[T]:
    """Parse `width` columns from `start` on, in pieces of whole lines, each while one is in use.

    A piece goes on while a quote is open, until it is longer than a cell may be.
    """
    size = min(PIECE * (1 + width // 500), MOST_CELL // 2)  # Each column costs in every piece.
    with source.open() as stream, ThreadPoolExecutor(1) as thread:

        def parse_next() -> T:
            end, lines = stream.tell() + MOST_CELL, [stream.read(size)]
            quotes = count_quotes(lines[0])
            while line := stream.readline(MOST_CELL):
                lines.append(line)
                if (quotes := quotes + count_quotes(line)) % 2 == 0 or stream.tell() > end:
                    break
            return parse(b"".join(lines))

        stream.seek(start)
        piece = parse_next()
        while stream.peek(1):
            coming = thread.submit(parse_next)
            yield piece
            piece = coming.result()
        yield piece
