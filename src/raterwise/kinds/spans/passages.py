"""The texts that spans are in, and whether their offsets count characters or tokens."""

from typing import NamedTuple

import polars as pl

from raterwise.io import cells, columns
from raterwise.kinds.structured import groups

_TEXTS = ("text", "sentence", "document", "passage", "content", "Input.text")


class Passages(NamedTuple):
    """A row for each item: item, length, and `text` or `tokens` if the input has them."""

    rows: pl.DataFrame
    by_token: bool

    def beside(self, items: pl.Series) -> pl.DataFrame:
        return groups.beside(self.rows, items)

    def quoted(self, spans: pl.DataFrame) -> pl.Series | None:
        """What each of the rows of item, start and end covers."""
        rows = self.beside(spans["item"]).with_columns(spans.select("start", "end"))
        size = rows["end"] - rows["start"]
        if "tokens" in rows:
            return rows["tokens"].list.slice(pl.lit(rows["start"]), pl.lit(size)).list.join(" ")
        return rows["text"].str.slice(rows["start"], size) if "text" in rows else None


def passages(about: pl.DataFrame | None, spans: pl.DataFrame) -> Passages | None:
    """From the columns about the items, and the item, start and end of the spans."""
    if about is None:
        return None

    def column(*names: str) -> pl.Series | None:
        found = (columns.spelled(about.columns, name) for name in names)
        return next((about[name] for name in found if name), None)

    text, tokens, unit, length = column(*_TEXTS), column("tokens"), column("unit"), column("length")
    text = text if text is not None and text.dtype == pl.String else None
    tokens = None if tokens is None else cells.read_lists(tokens)
    if tokens is None or tokens.dtype != pl.List(pl.String):
        tokens = None if text is None else text.str.extract_all(r"\S+")
    words = pl.Series() if unit is None else cells.word(cells.as_strings(unit)).drop_nulls()
    units = {word[:4] for word in words}
    stated = units in ({"toke"}, {"word"}, {"char"})
    rows = about.select("item")
    if tokens is None:
        if not stated or length is None:
            return None
        return Passages(rows.with_columns(length=cells.as_numbers(length)), units != {"char"})
    in_tokens = Passages(rows.with_columns(tokens=tokens, length=tokens.list.len()), True)
    if text is None:
        return in_tokens
    in_characters = Passages(rows.with_columns(text=text, length=text.str.len_chars()), False)
    if stated:
        return in_characters if units == {"char"} else in_tokens
    spans = spans.filter(pl.col("end") > pl.col("start")).head(2000)
    fits = spans["end"] <= in_tokens.beside(spans["item"])["length"]
    by_token = fits.sum() > 0.9 * fits.count() and _cuts_words(in_characters, spans)
    return in_tokens if by_token else in_characters


def _cuts_words(found: Passages, spans: pl.DataFrame) -> bool:
    """Whether many spans, taken as characters, would start or end inside a word."""
    rows = found.beside(spans["item"]).with_columns(spans.select("start", "end"))
    inside = (
        (pl.col(at) > 0) & pl.col("text").str.slice(pl.col(at) - 1, 2).str.contains(r"^\w\w$")
        for at in ("start", "end")
    )
    return bool((rows.select(pl.any_horizontal(inside).mean()).item() or 0) > 0.3)
