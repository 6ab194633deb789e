"""Numbers, ids and labels as people read them."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from operator import call
from os.path import commonprefix
from unicodedata import east_asian_width

import polars as pl

# Control characters, and those that turn the direction of the text after them.
_UNSHOWABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_KEPT_BEFORE = 4


def as_text(column: pl.Series) -> pl.Series:
    """A column of any type as text. Tags are joined by commas."""
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(", ")
    if column.dtype in (pl.Binary, pl.Duration) or column.dtype.is_nested():
        texts = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def width_of(text: str) -> int:
    """How many narrow letters the text is wide."""
    return sum(2 if east_asian_width(letter) in "WF" or letter in "MW" else 1 for letter in text)


def shorten(value: object, room: int) -> str:
    """A user's value on one line about `room` letters wide.

    The middle goes, because long ids such as paths and addresses differ at their ends.
    """
    text = str(value)
    if len(text) > 2 * room:
        text = text[:room] + text[-room - 1 :]
    text = re.sub(r"[\t-\r]", " ", _UNSHOWABLE.sub("\ufffd", text))
    widths = list(map(width_of, text))
    if sum(widths) <= room:
        return text
    head = sum(width <= room // 2 for width in accumulate(widths))
    tail = sum(width <= (room - 1) // 2 for width in accumulate(reversed(widths)))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def shorten_apart(names: Sequence[str], room: int) -> list[str]:
    """Shorten several names. Those that would look alike lose the start that they share instead."""
    short, apart = [shorten(name, room) for name in names], []
    for name, text in zip(names, short, strict=True):
        alike = {other for other, its in zip(names, short, strict=True) if its == text}
        start = commonprefix(list(alike)) if len(alike) > 1 else ""  # noqa: RUF071 (not paths)
        shared = len(start) - _KEPT_BEFORE
        apart.append(shorten(f"…{name[shared:]}", room) if shared > 0 else text)
    return apart


def aligned(rows: Sequence[Sequence[str]], names: int = 1) -> list[str]:
    """The lines of a table. All columns but the first `names` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust] * names + [str.rjust] * (len(widths) - names)
    return ["  ".join(map(call, pads, row, widths)) for row in rows]


def percent(share: float, places: int = 0) -> str:
    """A percentage that is rounded to neither all nor none."""
    step = 10.0 ** -(places + 2)
    if 0 < share < step / 2:
        return f"<{step:.{places}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{places}%}"
    return f"{share:.{places}%}"


def number(value: float, scale: float | None = None) -> str:
    """A measurement, to the third digit of `scale` or else of itself."""
    size = abs(scale or value)
    if not 1e-6 <= size < 1e15 or abs(value) >= 1e15:
        return f"{value:.3g}".replace("-", "−")
    places = max(0, 2 - math.floor(math.log10(size)))
    return f"{value:z,.{places}f}".replace("-", "−")
