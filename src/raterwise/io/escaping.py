"""Keep text from running as a formula, or as a terminal's code, when a CSV file is opened.

Such a cell is written with an apostrophe before it, and reading takes that off again.
"""

import polars as pl

from raterwise.io.text import any_starts

_CONTROLS = [chr(code) for code in (*range(32), 127) if chr(code) not in "\t\n\r"]
_PICTURES = [chr(0x2400 + min(ord(control), 0x21)) for control in _CONTROLS]
"""Unicode's visible sign for each control character, such as ␛."""

_INNER = r"('*(?:=|[-+@][^;\t(|!]*[(|!]))"
"""A formula after a semicolon or a tab, where a spreadsheet may start a new cell."""
_RISKY = "|".join(
    [
        r"^'*[\s\p{Cc}\p{Cf}]*[-=+@\uFF0D\uFF1D\uFF0B\uFF20]",
        r"^'*[\t\r]",
        r"[\x00-\x08\x0B\x0C\x0E-\x1F\x7F]",
        rf"[;\t]{_INNER}",
    ]
)
_NUMBER = r"^'* *([-+]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?%?|[-+]+) *$"
_NAME = r"^'*[-@][\w.-]*$"
_SUBTRACTION = r"^'*(-+([0-9.]+|[A-Za-z]{1,3}[0-9]{1,7}))+$"
"""Looks like a name, but is made of numbers and cell references."""


def _needs_mark(cells: pl.Series) -> pl.Series:
    has = cells.str.contains
    risky = has(_RISKY)
    return risky & ~has(_NUMBER) & (~has(_NAME) | has(_SUBTRACTION)) if risky.any() else risky


def escaped(cells: pl.Series) -> pl.Series:
    """Mark the text that is not safe to open. Numbers, and ids like `-x7Qa` and `@ana`, are."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    at = _needs_mark(cells).arg_true()
    if at.is_empty():
        return cells
    text = cells.gather(at).str.replace_many(_CONTROLS, _PICTURES)
    return cells.clone().scatter(at, "'" + text.str.replace_all(rf"([;\t]){_INNER}", "${1}'${2}"))


def unescaped(cells: pl.Series) -> pl.Series:
    """Undo `escaped`. An apostrophe that it would not have put there stays."""
    if not any_starts(cells, "'"):
        return cells
    at = cells.str.starts_with("'").arg_true()
    marked = cells.gather(at)
    text = marked.str.slice(1).str.replace_all(rf"([;\t])'{_INNER}", "${1}${2}")
    text = text.str.replace_many(_PICTURES, _CONTROLS)
    return cells.clone().scatter(at, text.zip_with(escaped(text) == marked, marked))
