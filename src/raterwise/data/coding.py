"""Number the distinct values of a column."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import polars as pl

from raterwise.data.sorting import in_order, strict_order
from raterwise.engine.blocks import Array
from raterwise.engine.compiled import kernel
from raterwise.engine.prefetch import AHEAD, prefetch
from raterwise.errors import examples
from raterwise.io.codes import blanked

_CHUNK = 1 << 17
"""Rows at a time, so that their hashes stay in the processor's cache."""
_FEW = 2000
"""Below this many values, a dict is done before polars has planned its query."""
_MOST_TYPED = 20_000
"""Nobody types more ids than this by hand."""
_SHORT = 12
"""Bytes of text that polars keeps in a column itself."""
_HALF = 0x7FFFFFFF
_ASIDE = np.int64(0xFFFFFFFF)


@kernel
def _number(key: Array, check: Array, slots: Array, codes: Array, first: Array, seen: int) -> int:
    """Give each row the code of its value, by open addressing. Returns how many values are known.

    `first` gets the row of each new value. A slot holds one whole hash, and half of a second beside
    the code plus 1. With those 96 bits, the chance that any two of a billion values are confused is
    below 1 in 10^11.
    """
    size, before = len(slots), seen
    for n in range(len(key)):
        soon = 2 * ((key[min(n + 4 * AHEAD, len(key) - 1)] & _HALF) * size >> 31)
        prefetch(slots, soon)
        prefetch(slots, soon + 6)  # The search may run into the next cache line.
        tag = check[n] & ~_ASIDE
        at = (key[n] & _HALF) * size >> 31
        while slots[at, 1] != 0 and (slots[at, 0] != key[n] or slots[at, 1] & ~_ASIDE != tag):
            at = at + 1 if at + 1 < size else 0
        if slots[at, 1] == 0:
            first[seen - before] = n
            seen += 1
            slots[at, 0] = key[n]
            slots[at, 1] = tag | seen
        codes[n] = (slots[at, 1] & _ASIDE) - 1
    return seen


def _copied(values: pl.Series) -> pl.Series:
    """Text that was gathered still lies in its source, and in that order, unless it is short."""
    long = values.dtype == pl.String and (values.str.len_bytes() > _SHORT).any()
    return values + "" if long else values


class Coder:
    """Numbers values in the order in which they come, and keeps only the new ones of each piece.

    Hashing in polars and numbering here is several times as fast as a cast to an Enum.
    """

    def __init__(self) -> None:
        self.found: list[pl.Series] = []
        self._seen = 0
        self._slots = np.zeros((0, 2), np.int64)
        self._types: list[pl.DataType] = []

    def add(self, values: pl.Series) -> pl.Series:
        """The code of each value, and null for null."""
        # Adding 0 moves the codes into polars' memory. Small NumPy arrays are seldom given back.
        codes = pl.Series(narrowed(self.codes(values, own=True))) + 0
        return blanked(codes, values.is_null()) if values.has_nulls() else codes

    def codes(self, values: pl.Series, own: bool = False) -> Array:
        """Null is a value like any other. With `own`, no text of these values stays in use."""
        codes = np.empty(len(values), np.int32)
        for row in range(0, max(len(values), 1), _CHUNK):
            part = values.slice(row, _CHUNK)
            self._make_room(len(part))
            new = part[self._number(part, codes[row : row + _CHUNK])]
            if len(new) or not self.found:
                self.found.append(_copied(new) if own else new)
        return codes

    def _number(self, values: pl.Series, codes: Array) -> Array:
        """Fill in the codes, and give the rows of the new values. Types have no value in common."""
        if values.dtype not in self._types:
            self._types.append(values.dtype)
        seed = 2 * self._types.index(values.dtype)
        key, check = (values.hash(seed + n).to_numpy().view(np.int64) for n in (0, 1))
        first, before = np.empty(len(values), np.int64), self._seen
        self._seen = _number(key, check, self._slots, codes, first, before)
        return first[: self._seen - before]

    def _make_room(self, more: int) -> None:
        """Keep the table fairly empty, since every collision is a mispredicted branch."""
        if max(5 * self._seen // 3, self._seen + more) >= len(self._slots):
            room, self._seen = 3 * self._seen + 2 * more + 64, 0
            del self._slots  # Its memory can serve for the new one.
            self._slots = np.zeros((room, 2), np.int64)
            for values in self.found:
                self._number(values, np.empty(len(values), np.int32))


def encode(column: pl.Series) -> tuple[Array, pl.Series]:
    """Return int32 codes and the sorted distinct values that they stand for.

    Sorted codes make everything downstream independent of row order.
    """
    if column.dtype == pl.Struct and len(column) and not column.has_nulls():
        return _encode_fields(column)
    if 2 * len(column) < _FEW and (column.dtype == pl.String or column.dtype.is_integer()):
        values = in_order(pl.Series(column.name, list(set(column.to_list())), column.dtype))
        return positions(column, values).astype(np.int32), values
    coder = Coder()
    codes = coder.codes(column)
    values = pl.concat(coder.found, rechunk=True)
    if found := _ranked(values):
        return recode(codes, found[0]), found[1]
    values = in_order(values)
    return recode(codes, _ranks(coder.codes(values))), values


def _ranked(values: pl.Series) -> tuple[Array, pl.Series] | None:
    """`encode`, if the values are distinct and their order is quickly found."""
    order = strict_order(values)
    if order is None:
        return None
    return _ranks(order), _copied(values[order]) if len(values) > _FEW else values[order]


def _ranks(order: Array) -> Array:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def encode_used(codes: pl.Series, values: pl.Series) -> tuple[Array, pl.Series]:
    """`encode` for a column that is given as codes of these values, which may be null.

    The new codes are of the narrowest type that holds them.
    """
    if codes.has_nulls():
        codes, values = codes.fill_null(len(values)), values.extend_constant(None, 1)
    chunks, used = [chunk.to_numpy() for chunk in codes.get_chunks()], np.zeros(len(values), bool)
    for chunk in chunks:
        used[chunk] = True
    values = (values if used.all() else values.filter(used)).rechunk()
    code, values = _ranked(values) or encode(values)
    new = np.zeros(len(used), narrowed(code).dtype)
    new[used] = code
    return looked_up(new, chunks), values


def _encode_fields(column: pl.Series) -> tuple[Array, pl.Series]:
    """Sorting structs is slow, so each field is coded first."""
    codes = np.zeros(len(column), np.int32)
    for at, field in enumerate(column.struct.unnest()):
        own, values = encode(field)
        codes = encode(pl.Series(codes * np.int64(len(values)) + own))[0] if at else own
    row = np.empty(codes.max() + 1, np.int64)
    row[codes] = np.arange(len(codes))
    return codes, column.gather(row)


def looked_up(table: Array, codes: Sequence[Array], out: Array | None = None) -> Array:
    """`table[np.concatenate(codes)]`, without first widening all the codes."""
    out, end = np.empty(sum(map(len, codes)), table.dtype) if out is None else out, 0
    for chunk in codes:
        for row in range(0, len(chunk), _CHUNK):
            part = chunk[row : row + _CHUNK]
            table.take(part, out=out[end : (end := end + len(part))], mode="clip")
    return out


def recode(codes: Array, new: Array) -> Array:
    """Each code c as `new[c]`: in place, if the type of the codes can hold that."""
    if (new == np.arange(len(new))).all():
        return codes
    wide = np.promote_types(codes.dtype, narrowed(new).dtype)
    return looked_up(new.astype(wide, copy=False), [codes], codes if wide == codes.dtype else None)


def narrowed(codes: Array) -> Array:
    """Codes, of which any may be -1, in the narrowest type that holds them."""
    return codes.astype(np.min_scalar_type(-int(codes.max(initial=0)) - 1), copy=False)


def counts(codes: Array) -> Array:
    """How often each code occurs. `np.bincount` is slow on a few codes, and widens them first."""
    if (size := int(codes.max()) + 1 if len(codes) else 0) <= 8:
        return np.array([np.count_nonzero(codes == code) for code in range(size)], np.int64)
    parts = np.array_split(codes, 1 + len(codes) // max(_CHUNK, 8 * size))
    return np.sum([np.bincount(part, minlength=size) for part in parts], axis=0)


def positions(wanted: pl.Series, among: pl.Series) -> Array:
    """Where each wanted id stands among distinct ids, or -1. Ids of unlike types match as text."""
    if wanted.dtype.is_nested() and among.dtype.is_nested():
        wanted = wanted.cast(among.dtype, strict=False)
    if wanted.dtype != among.dtype:
        both_numbers = wanted.dtype.is_numeric() and among.dtype.is_numeric()
        whole = wanted.dtype.is_integer() and among.dtype.is_integer()
        common = pl.Float64 if both_numbers and not whole else pl.String
        wanted, among = wanted.cast(common), among.cast(common)
    plain = not (wanted.dtype.is_float() or wanted.dtype.is_nested())
    if plain and len(wanted) + len(among) < _FEW:
        place = {value: at for at, value in enumerate(among.to_list())}
        return np.array([place.get(value, -1) for value in wanted.to_list()], np.int64)
    index = among.to_frame("id").with_row_index("at")
    found = wanted.to_frame("id").join(
        index, on="id", how="left", maintain_order="left", nulls_equal=True
    )
    return found["at"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def lookalikes(ids: pl.Series, what: str) -> tuple[str, ...]:
    """A note on distinct ids that may be one id, typed in two ways."""
    if ids.dtype != pl.String or len(ids) > _MOST_TYPED:
        return ()
    loose = [normalize("NFKC", text).strip().lower() for text in ids.to_list()]
    if len(set(loose)) == len(loose):
        return ()
    keys = pl.Series(loose)
    alike = keys.is_duplicated()
    shown = examples(ids.filter(keys == keys.filter(alike)[0]))
    return (
        f"{alike.sum():,} {what} ids, such as {shown}, differ only by case or surrounding spaces. "
        f"They count as different {what}s: if they are not, spell them alike.",
    )
