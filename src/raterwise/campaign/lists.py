"""Tables that list a campaign's items, with what to show, and its raters, with their prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raterwise import io
from raterwise.campaign.content import Card, Show, media, plain_values
from raterwise.campaign.roster import Id
from raterwise.data.labels import blank, numbers
from raterwise.errors import InputError, examples
from raterwise.io import columns
from raterwise.io.write import with_json_lists

_PRICES = ("price", "cost")
_IDS = ("item", "item_id", "id")
_NAMES = ("name", "id", "email")


@dataclass(frozen=True)
class ItemList:
    ids: list[Id]
    cards: list[Card]
    """One for each item, unless the table holds nothing but ids."""


def is_table(items: Any) -> bool:
    """Whether these are a path or a table, and not the ids themselves."""
    is_path = isinstance(items, Path) or (isinstance(items, str) and "." in items)
    return is_path or hasattr(items, "columns")


def read_items(source: Any, item: str | None = None, show: Show = None, **more: Show) -> ItemList:
    """`more` names the columns of a medium, and leaves those of the others as they are usual."""
    rows, where = _rows(source), str(source) if isinstance(source, str | Path) else "the items"
    item = item and columns.given(rows.columns, item, "item", where)
    free = [name for name in rows.columns if name != item]
    named = {columns.given(rows.columns, n, m, where): m for m in more for n in more[m] or ()}
    shown = media(free if show is None else rows.columns, show)
    shown = {name: medium for name, medium in shown.items() if medium not in named.values()} | named  # type: ignore[assignment]
    free = [name for name in free if name not in shown]
    item = item or columns.find(_first_of(free, _IDS) or free, "item", None, where)
    if item is None and not shown:
        raise InputError(
            f"{where} has no column of items among {examples(rows.columns, 8)}: "
            "start it with a header row that says item, or name the column with --item"
        )
    ids = _ids(rows[item or next(iter(shown))], where)
    rows = rows.drop([item] if item and item not in shown else [])
    rows = rows.with_columns(
        rows[name].cast(pl.String).str.strip_chars() for name in shown if shown[name] != "text"
    )
    cards = [Card(plain_values(row), shown) for row in rows.to_dicts()] if rows.width else []
    if shown and (empty := [id for id, card in zip(ids, cards, strict=True) if not card.parts]):
        raise InputError(
            f"in {where}, item {examples(empty)} has nothing to show under {examples(shown)}: "
            "fill that in, or remove the row"
        )
    return ItemList(ids.to_list(), cards)


def read_raters(path: Path, rater: str | None) -> tuple[list[str], list[float] | None]:
    """The ids, and the prices if the file has them."""
    rows, where = _rows(path), str(path)
    rater = columns.find(rows.columns, "rater", rater, where)
    if not (named := [rater] if rater else _first_of(rows.columns, _NAMES)):
        raise InputError(
            f"{where} has no column of raters among {examples(rows.columns, 8)}: "
            "start it with a header row that says rater, or name the column with --rater"
        )
    ids = _ids(rows[named[0]], where)
    priced = [name for name in rows.columns if any(word in name.lower() for word in _PRICES)]
    if not priced:
        return ids.cast(pl.String).to_list(), None
    if len(priced) > 1:
        raise InputError(f"in {where}, the price could be any of {examples(priced)}: keep one")
    prices = numbers(rows[priced[0]])
    if len(wrong := rows.filter(~(prices >= 0))):
        raise InputError(
            f"in {where}, the price of {examples(wrong[named[0]], 1)} is "
            f"{examples([wrong[priced[0]][0] or ''])}: write a plain number, such as 0.05"
        )
    return ids.cast(pl.String).to_list(), prices.tolist()


def _rows(source: Any) -> pl.DataFrame:
    """Every cell as text or a number, or null if it is blank."""
    rows = with_json_lists(io.read_rows(source))
    plain = (column if column.dtype.is_numeric() else column.cast(pl.String) for column in rows)
    return pl.DataFrame([column.set(pl.Series(blank(column)), None) for column in plain])


def _first_of(present: Sequence[str], usual: Sequence[str]) -> list[str]:
    return [column for name in usual if (column := columns.spelled(present, name))][:1]


def _ids(column: pl.Series, where: str) -> pl.Series:
    if missing := column.null_count():
        raise InputError(
            f"in {where}, {column.name!r} is blank in {missing:,} of the rows: "
            "fill it in, or remove them"
        )
    return column.str.strip_chars() if column.dtype == pl.String else column
