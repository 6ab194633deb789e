"""The order of ids and labels: whole numbers by their value, and other text by its bytes."""

import numpy as np
import polars as pl

from raterwise.engine.blocks import Array, Bools, Ints
from raterwise.engine.compiled import kernel

_MANY, _LONGEST = 5000, 100
"""So many texts of at most so many bytes are sorted as numbers."""


def _whole_numbers(values: pl.Series) -> pl.Series | None:
    """The values of text that is all whole numbers."""
    if values.dtype != pl.String:
        return None
    for part in (values.head(9), values):  # The first few spare most text the whole attempt.
        numbers = part.cast(pl.Int64, strict=False)
        if numbers.null_count() > part.null_count():
            return None
    return numbers


def sort_order(values: pl.Series) -> pl.Series:
    """The permutation that sorts ids or labels."""
    numbers = _whole_numbers(values)
    order = (values if numbers is None else numbers).arg_sort()
    if numbers is None or np.diff(numbers[order]).all():
        return order
    return pl.DataFrame({"n": numbers, "v": values}).select(pl.arg_sort_by("n", "v"))["n"]


def in_order(values: pl.Series) -> pl.Series:
    """`values[sort_order(values)]`. polars sorts text five times as fast as it finds the order."""
    if _whole_numbers(values) is None:
        return values.sort(multithreaded=len(values) > _MANY)
    return values[sort_order(values)]


def list_order(values: list[str] | list[int]) -> Ints:
    """A short list is sorted before polars has woken its threads."""
    return np.array(sorted(range(len(values)), key=values.__getitem__), np.int64)


def strict_order(values: pl.Series) -> Array | None:
    """`sort_order`, if no two values are equal, and they are few or can be sorted as numbers."""
    if values.has_nulls() or not (values.dtype == pl.String or values.dtype.is_integer()):
        return None
    numbers = values if values.dtype.is_integer() else _whole_numbers(values)
    if len(values) < _MANY:
        listed = (values if numbers is None else numbers).to_list()
        return list_order(listed) if len(set(listed)) == len(listed) else None
    if numbers is not None:
        order = numbers.arg_sort()
        return order.to_numpy() if np.diff(numbers[order]).all() else None
    if (sizes := values.str.len_bytes().to_numpy()).max() > _LONGEST:
        return None
    keys, row_bits = _keys(values, sizes)
    keys.sort()
    rows = keys.astype(np.uint32) & (1 << row_bits) - 1
    keys >>= row_bits
    same = np.flatnonzero(keys[1:] == keys[:-1])
    if len(same) > len(values) // 8:
        return None
    tied = np.union1d(same, same + 1)
    alike = values[rows[tied]]
    rows[tied] = rows[tied][alike.arg_sort()]
    return rows if alike.n_unique() == len(alike) else None


def _keys(values: pl.Series, sizes: Ints) -> tuple[Ints, int]:
    """Each text's first bytes as the digits of a number, followed by so many bits of its row.

    A place has only as many digits as there are different bytes in it, so most ids fit whole.
    """
    text = np.frombuffer(values.str.join("").cast(pl.Binary).item(), np.uint8)
    sizes = sizes.astype(np.int32)
    occurs = np.zeros((sizes.max(), 257), bool)
    occurs[sizes.min() :, 0] = True  # The end of a text comes before any byte.
    _mark_bytes(text, sizes, occurs)
    base, row_bits = occurs.sum(axis=1), len(values).bit_length()
    base = base[np.log2(base).cumsum() < 62 - row_bits]
    unit = base.prod() // base.cumprod() << row_bits
    keys = np.arange(len(values))
    _add_digits(text, sizes, (occurs[: len(base)].cumsum(axis=1) - 1) * unit[:, None], keys)
    return keys, row_bits


@kernel
def _mark_bytes(text: Array, sizes: Ints, occurs: Bools) -> None:
    start = 0
    for n in range(len(sizes)):
        for place in range(sizes[n]):
            occurs[place, np.int64(text[start + place]) + 1] = True
        start += int(sizes[n])


@kernel
def _add_digits(text: Array, sizes: Ints, worth: Ints, keys: Ints) -> None:
    start = 0
    for n in range(len(sizes)):
        total = 0
        for place in range(min(sizes[n], len(worth))):
            total += worth[place, np.int64(text[start + place]) + 1]
        keys[n] += total
        start += int(sizes[n])
