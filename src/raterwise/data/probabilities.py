"""A classifier's probabilities for each item, and a rater's own for each answer."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from raterwise.data.coding import encode, positions
from raterwise.data.labels import blank, is_percent, no_answer, numbers
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Floats, Ints, PerBlock, as_given
from raterwise.errors import InputError, examples
from raterwise.io.text import any_starts

_ROUNDING, _MOST_ROUNDING = 0.005, 0.05
"""How far from 1 a row may add up: this much for each class that it names, up to the second."""
_UNSCORED = 0.8
"""For a predicted label that has no score. The model learns what it is really worth."""
_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[_ .:]", re.IGNORECASE)
_BESIDE = "label", "weight", "confidence", "prediction", "predicted"
"""Columns of numbers that often stand beside those of the classes."""
_LONGEST_SCALE = 10
"""Sureness that never passes this is likelier on a scale of points than in percent."""


def _numbers(cells: pl.Series) -> Floats:
    if cells.dtype.is_nested():
        return np.full(len(cells), np.nan)
    return numbers(cells.str.replace(",", ".") if cells.dtype == pl.String else cells)


def rater_probabilities(cells: pl.Series) -> Floats:
    """From probabilities, percentages or natural logarithms. NaN where a cell is blank."""
    values, where = _numbers(cells), f"the probability column {cells.name!r}"
    unread = cells.filter(np.isnan(values))
    if cells.dtype.is_nested() or len(unread := unread.filter(~no_answer(unread))):
        raise InputError(f"{where} holds {examples(unread)}: give a number from 0 to 1, or nothing")
    if not len(given := values[~np.isnan(values)]):
        raise InputError(f"{where} is empty: name another, or leave it out")
    least, most = given.min(), given.max()
    if least < 0 and most <= 1e-6:
        return np.exp(values.clip(max=0))
    percent = is_percent(cells)
    if most > _LONGEST_SCALE and not percent.any() and np.mean((given > 0) & (given < 1)) < 0.05:
        percent = ~np.isnan(values)
    shares = np.where(percent, values / 100, values)
    if least < 0 or np.nanmax(shares) > 1 + 1e-6:
        raise InputError(
            f"{where} runs from {least:g} to {most:g}: give probabilities from 0 to 1, "
            "percentages or log-probabilities, all in the same way"
        )
    return shares.clip(0, 1)


def refuse_probability_labels(labels: pl.Series) -> None:
    """Lists of probabilities would pass for tags, and objects of them for classes."""
    some = labels.head(1000)
    some = some.drop_nulls() if some.has_nulls() else some
    if some.dtype == pl.String and any_starts(some, "{"):
        entry = r"""\s*["'][^"']*["']\s*:\s*"?[01]?\.?\d[\de-]*"?\s*"""
        found = some.str.contains(rf"^\{{{entry}(,{entry})+\}}$").mean() > 0.5  # type: ignore[operator]
    elif isinstance(some.dtype, pl.List):
        values = _numbers(some.explode(empty_as_null=False))
        found = ((values >= 0) & (values <= 1)).all() and (values % 1 > 0).any()
    else:
        return
    if found:
        raise InputError(
            f"the labels are probabilities, such as {examples(some.head(1).to_list())}: give each "
            "rater's likeliest class as the label and name a column of its probability with "
            "--probability, or give a table with a column for each class with --predictions"
        )


def _class_codes(names: pl.Series, ratings: Ratings, what: str) -> Ints:
    if ((code := ratings.kind.parse(names)) < 0).any():
        raise InputError(
            f"{what} name the class {examples(names.filter(code < 0).unique(maintain_order=True))}"
            f", but the ratings are {ratings.kind.expected}: spell it like the ratings, drop it, "
            "or list all the classes with --classes"
        )
    return code


def _from_columns(table: pl.DataFrame, ratings: Ratings, what: str) -> tuple[pl.Series, Floats]:
    """A column for each class. Columns of text, such as the predicted label, are passed over."""
    columns = table.drop("item")
    names = pl.Series(columns.columns, dtype=pl.String)
    bare = pl.Series([_PREFIX.sub("", name) for name in names], dtype=pl.String)
    names = names.zip_with(pl.Series(ratings.kind.parse(names) >= 0), bare)
    values = [_numbers(column) for column in columns]
    counted = np.array([not np.isnan(v).all() for v in values], bool)
    used = (counted & ~names.is_in(_BESIDE).to_numpy()) | (ratings.kind.parse(names) >= 0)
    if not used.any():
        raise InputError(
            f"{what} have the columns {examples(table.columns, 8)}: give item and a column of "
            f"probabilities for each of {ratings.kind.expected}"
        )
    rows = np.full((len(table), ratings.n_classes), np.nan, order="F")
    codes = _class_codes(names.filter(used), ratings, what)
    for code, at in zip(codes, np.flatnonzero(used), strict=True):
        rows[:, code] = values[at]
    if table["item"].n_unique() < len(table):
        twice = examples(table["item"].filter(table["item"].is_duplicated()).unique().sort())
        raise InputError(f"{what} have several rows for the item {twice}: give each item one row")
    return table["item"], rows


def _from_rows(table: pl.DataFrame, ratings: Ratings, what: str) -> tuple[pl.Series, Floats]:
    """item, label, probability. If each item has one row, the other classes share the rest."""
    table = table.filter(~blank(table["label"])) if not table["label"].dtype.is_nested() else table
    if table["label"].dtype.is_nested() or table.is_empty():
        raise InputError(f"{what} need one class in each row's label")
    (item, ids), values = encode(table["item"]), _numbers(table["probability"])
    label = _class_codes(table["label"], ratings, what)
    rows = np.full((len(ids), ratings.n_classes), np.nan)
    if pl.Series(item * np.int64(ratings.n_classes) + label).n_unique() < len(item):
        raise InputError(f"{what} name a class twice for one item: add a column model, or keep one")
    if len(ids) == len(item):
        values = np.nan_to_num(values, nan=_UNSCORED)
        values = np.where(values < 0, values, values.clip(1 / ratings.n_classes))
        rows[item] = ((1 - values) / max(ratings.n_classes - 1, 1))[:, None]
    rows[item, label] = values
    return ids, rows


def _checked(ids: pl.Series, rows: Floats, what: str) -> Floats:
    """Rows that add up to 1, or that are all NaN where nothing was given."""
    given, rows = ~np.isnan(rows).all(axis=1), np.nan_to_num(rows)
    total = rows.sum(axis=1)
    room = min(_ROUNDING * rows.shape[1], _MOST_ROUNDING) + 1e-9
    if (bad := given & ((np.abs(total - 1) > room) | (rows < 0).any(axis=1))).any():
        at = int(bad.argmax())
        fault = "are not all from 0 to 1" if rows[at].min() < 0 else f"sum to {total[at]:.3g}"
        raise InputError(
            f"{what} for the item {examples([ids[at]])} {fault}, and {bad.sum():,} of "
            f"{given.sum():,} rows are wrong: give a probability for each class that sum to 1, "
            "and no percentages or logits"
        )
    return rows / np.where(given, total, np.nan)[:, None]


def _of_items(ratings: Ratings, ids: pl.Series, rows: Floats) -> tuple[PerBlock, int]:
    """The rows for each block's items, or NaN, and how many of the items have one."""
    items = ratings.blocks.gather(ratings.items)
    at = positions(pl.concat(items), ids)
    own = np.vstack([rows, np.full(rows.shape[1], np.nan)]).take(at, axis=0)
    parts = PerBlock(np.split(own, np.cumsum([len(part) for part in items])[:-1]))
    return ratings.blocks.map(as_given, parts), int((~np.isnan(own[:, 0])).sum())


def with_predictions(ratings: Ratings, tables: Mapping[str, pl.DataFrame]) -> Ratings:
    """Add each classifier's table: item and a column per class, or item, label, probability."""
    for name, table in tables.items():
        what = f"the predictions of {name!r}" if len(tables) > 1 else "the predictions"
        if table.is_empty():
            raise InputError(f"{what} have no rows: leave them out")
        read = _from_rows if table.columns == ["item", "label", "probability"] else _from_columns
        ids, rows = read(table, ratings, what)
        placed, found = _of_items(ratings, ids, _checked(ids, rows, what))
        if not found:
            raise InputError(
                f"{what} match no item: their ids look like {examples(ids)}, and those of the "
                f"ratings like {examples(ratings.item_ids())}; name the column of ids item"
            )
        ratings = replace(ratings, predictions=(*ratings.predictions, placed))
        if found < ratings.n_items:
            ratings = ratings.noting(f"T{what[1:]} cover {found:,} of {ratings.n_items:,} items.")
        if unrated := len(ids) - found:
            ratings = ratings.noting(f"{unrated:,} of {what} are blank or of no rated item.")
    return ratings
