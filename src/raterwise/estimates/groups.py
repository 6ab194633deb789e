"""Codes for the groups that are compared, and for the clusters in which items were drawn."""

from functools import reduce

import numpy as np
import polars as pl

from raterwise.data.coding import encode
from raterwise.engine.blocks import Ints
from raterwise.errors import InputError
from raterwise.estimates.sample import Items
from raterwise.io.battles import prompt_column

_MANY_TASKS = 30


def crossed(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes that occurs, in their order."""
    key = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(key, return_inverse=True)[1]


def groups_of(columns: list[pl.Series], n_items: int) -> tuple[Ints, pl.DataFrame]:
    """Each item's group, and a row of the columns for each group, in sorted order."""
    codes = [encode(column)[0] for column in columns] or [np.zeros(n_items)]
    group = reduce(crossed, codes).astype(np.int64)
    member = np.zeros(group.max() + 1, np.int64)
    member[group] = np.arange(n_items)
    return group, pl.DataFrame([column.gather(member) for column in columns])


def clusters_of(column: pl.Series) -> Ints:
    """An item with a blank there is a cluster by itself."""
    code, values = encode(column)
    blank = column.is_null().to_numpy()
    return np.where(blank, len(values) + np.cumsum(blank), code)


def _prompts(items: Items, by: list[pl.Series]) -> pl.Series | None:
    """A column of prompts that items share, if each group has several of them."""
    name = prompt_column([own for own in items.about.columns if own != "item"])
    if name is None:
        return None
    column = items.column(name)
    # A few tasks may be a fixed part of the design, unless groups are compared on them.
    if not (by or "prompt" in name.lower() or column.n_unique() >= _MANY_TASKS):
        return None
    rows = pl.DataFrame({str(at): own for at, own in enumerate([column, *by])})
    distinct = pl.col("0").n_unique()
    counts = rows.group_by(rows.columns[1:]).agg(distinct) if by else rows.select(distinct)
    shared = column.drop_nulls().n_unique() < column.count()
    return column if shared and (counts["0"] > 1).all() else None


def clustered_by(items: Items, name: str | bool | None, by: list[pl.Series]) -> pl.Series | None:
    if name in (None, False, "none"):
        return _prompts(items, by) if name is None else None
    if (column := items.column(str(name))).n_unique() < 2:
        raise InputError(
            f"all the items have the same {column.name}, and one cluster shows nothing of how "
            "clusters differ: leave --cluster out to speak of this one alone"
        )
    return column
