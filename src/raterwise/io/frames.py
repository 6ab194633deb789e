"""Take tables from pandas, polars and Arrow, and give them back in kind."""

import sys
from contextlib import suppress
from itertools import islice
from math import isnan
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from raterwise.io import regions
from raterwise.io.table import Library

_LISTS = {list, tuple, set, frozenset, np.ndarray}


def library_of(table: object) -> Library:
    """The library of a caller's table, without importing any."""
    packages = {kind.__module__.partition(".")[0] for kind in type(table).__mro__}
    return "pandas" if "pandas" in packages else "pyarrow" if "pyarrow" in packages else "polars"


def from_pandas(column: Any) -> pl.Series:
    """Convert a pandas Series. Every kind of missing value becomes null."""
    if column.dtype == "category":
        values = from_pandas(column.cat.categories.to_series())
        if values.dtype == pl.String:
            values = values.cast(pl.Enum(values) if column.cat.ordered else pl.Categorical)
        return values.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    if column.dtype.kind in "biuf" and not hasattr(column.dtype, "na_value"):
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype == object and len(column) and isinstance(column.iloc[0], str):
        with suppress(TypeError):  # Text, the usual case, has a quicker way than through Arrow.
            return pl.Series(column.to_numpy(), dtype=pl.String)
    is_uuid = len(column) and isinstance(column.iloc[0], UUID)  # Arrow would make bytes of them.
    if not is_uuid and (pyarrow := sys.modules.get("pyarrow")):
        with suppress(pyarrow.ArrowException, pl.exceptions.PolarsError, OverflowError):
            return pl.Series(pyarrow.array(column, from_pandas=True))
    # Mixed types end up here, since Arrow refuses them.
    return from_values(column.astype(object).where(column.notna(), None).tolist())


def from_values(values: list[Any]) -> pl.Series:
    """Make a column of Python values. A mixture of types becomes text."""
    if values and type(values[0]) is str:
        with suppress(TypeError):  # Text, the usual case, needs no look at each value.
            return pl.Series(values, dtype=pl.String)
    if not (kinds := set(map(type, values))) <= {int, bool, type(None)}:
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        values = [None if isinstance(value, float) and isnan(value) else value for value in values]
        kinds = set(map(type, values))
    kinds -= {type(None)}
    if kinds & {dict, *_LISTS}:
        some = islice((v for v in values if type(v) in (dict, *_LISTS) and len(v)), 20)
        if shape := next(filter(None, map(regions.shape_of, some)), None):
            return regions.from_values(values, shape)
    if kinds & _LISTS:
        lists = [list(v) if type(v) in _LISTS else None if v is None else [v] for v in values]
        return pl.Series(lists, strict=False)
    if len(kinds) < 2 or kinds == {int, float}:
        column = pl.Series(values, strict=False)
        if column.dtype != pl.Object:
            return column
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def to_library(frame: pl.DataFrame, library: Library) -> Any:
    """Hand a table back in the caller's library."""
    if library == "polars":
        return frame
    if library == "pyarrow":
        return frame.to_arrow()
    import pandas

    return pandas.DataFrame({column.name: _to_pandas(column) for column in frame}, copy=False)


def _to_pandas(column: pl.Series) -> Any:
    import pandas

    dtype = column.dtype
    if column.has_nulls() and (dtype.is_integer() or dtype == pl.Boolean):
        # Plain NumPy columns would turn integers into floats and booleans into objects.
        masked = pandas.arrays.IntegerArray if dtype.is_integer() else pandas.arrays.BooleanArray
        values = column.fill_null(strategy="zero").to_numpy(writable=True)
        return masked(values, column.is_null().to_numpy(writable=True))
    if dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean:
        return column.to_numpy(writable=True)
    if dtype in (pl.Enum, pl.Categorical):
        names = dtype.categories if isinstance(dtype, pl.Enum) else _categories(column)
        codes = column.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pandas.Categorical.from_codes(codes, _to_pandas(names).array, dtype == pl.Enum)
    if sys.modules.get("pyarrow") and not dtype.is_nested():
        return column.to_pandas()
    return pandas.Series(column.to_list())


def _categories(column: pl.Series) -> pl.Series:
    return column.drop_nulls().unique().cast(pl.String).sort()
