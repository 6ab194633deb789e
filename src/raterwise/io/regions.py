"""Answers that mark parts of a text or an image, in one form whichever way they were written."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import runs
from raterwise.io.records import literal
from raterwise.io.text import any_starts

SPAN, BOX, POLYGON = ("start", "end"), ("x", "y", "width", "height"), ("points",)
MASK = ("size", "counts")
Shape = tuple[str, ...]
"""The fields that say where a part is."""

_NAMES = {
    "start": ("start", "start_offset", "startOffset", "begin"),
    "end": ("end", "end_offset", "endOffset"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "width": ("width", "w"),
    "height": ("height", "h"),
    "points": ("points", "vertices"),
    "label": ("label", "labels", "class", "category", "category_id", "type", "tag", "entity"),
}
_OPENING = r"^\s*(\[\s*[\[{(]|\{\s*.(size|counts))"
_NOT_FINITE = r"([ \[])(NaN|-?Infinity)([,}\]])"
_MASK_TYPE = pl.Struct({"size": pl.List(pl.Int64), "counts": pl.String})


def _get(part: Mapping[str, Any], field: str) -> Any:
    return next((part[name] for name in _NAMES[field] if part.get(name) is not None), None)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def as_part(value: Any) -> dict[str, Any] | None:
    """A span or a shape under the usual names of its fields, if it is one."""
    if _is_list(value) and len(value) == 3 and isinstance(value[2], str):
        return dict(zip((*SPAN, "label"), value, strict=True))
    if not isinstance(value, Mapping):
        return None
    if _is_list(box := value.get("bbox", ())) and len(box) == len(BOX):
        value = {**value, **dict(zip(BOX, box, strict=True))}
    label = _get(value, "label")
    label = (label[0] if len(label) else None) if _is_list(label) else label
    if _is_list(points := _get(value, "points")) and value.get("type") != "rect":  # Prodigy's.
        if len(points) and np.isscalar(points[0]):
            points = list(zip(points[::2], points[1::2], strict=False))
        points = [[p.get("x"), p.get("y")] if isinstance(p, Mapping) else p for p in points]
        return {"points": points, "label": label}
    for shape in (BOX, SPAN):
        found = {field: _get(value, field) for field in shape}
        if 2 * sum(number is not None for number in found.values()) > len(shape):
            return found | {"label": label}
    return None


def outline(part: dict[str, Any]) -> list[list[float]]:
    """The points of a polygon, or the corners of a box."""
    if "points" in part:
        return part["points"]
    x, y, width, height = (float(part[name]) for name in BOX)
    return [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]


def from_utf16(span: dict[str, Any], text: str) -> dict[str, Any]:
    """JavaScript counts an emoji, and any other character past U+FFFF, as two."""
    if text.isascii():
        return span
    units = text.encode("utf-16-le", "surrogatepass")
    return span | {at: len(units[: 2 * int(span[at])].decode("utf-16-le", "ignore")) for at in SPAN}


def realigned(span: dict[str, Any], text: str | None, quote: Any) -> dict[str, Any]:
    """The span in code points, if its own `quote` of the text shows that it is in UTF-16."""
    for one in (span, from_utf16(span, text)) if text and quote else ():
        if text and text[int(one["start"]) : int(one["end"])] == quote:
            return one
    return span


def _as_mask(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping) and set(MASK) <= value.keys():
        counts = value["counts"].decode() if type(value["counts"]) is bytes else value["counts"]
        text = runs.as_text(np.array(counts, np.int64)) if _is_list(counts) else counts
        return {"size": list(map(int, value["size"])), "counts": text}
    if not _is_list(value) or not len(value) or not _is_list(value[0]):
        return None
    pixels = value if isinstance(value, np.ndarray) and value.ndim > 1 else np.array(list(value))
    if pixels.dtype.kind == "U" and np.isin(pixels, ("0", "1")).all():  # As JSON is read here.
        pixels = pixels == "1"
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf":
        return None
    if pixels.dtype != bool and ((pixels != 0) & (pixels != pixels.max())).any():
        raise InputError("a mask has several values besides 0: give a mask for each class")
    return runs.coded(pixels)


def _parsed(value: Any) -> Any:
    return literal(value.strip() or "None", json.loads) if isinstance(value, str) else value


def _usual(value: Any) -> Any:
    """One answer in the usual form. Whatever is no part becomes one with no fields."""
    try:
        if mask := _as_mask(value):
            return mask
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError):  # Rows of unequal length, or odd counts.
        pass
    return [as_part(part) or {} for part in value] if _is_list(value) else value


def shape_of(answer: Any) -> Shape | None:
    """That of an answer's first part."""
    answer = _usual(_parsed(answer))
    first = answer[0] if isinstance(answer, list) and answer else answer
    shapes = (SPAN, BOX, POLYGON) if isinstance(answer, list) else (MASK,)
    return next((s for s in shapes if isinstance(first, dict) and set(s) <= first.keys()), None)


def fields(label: pl.Series) -> Shape | None:
    """The shape of a column that `read` gave."""
    inner = label.dtype.inner if isinstance(label.dtype, pl.List) else label.dtype
    names = [field.name for field in inner.fields] if isinstance(inner, pl.Struct) else []
    return tuple(name for name in names if name != "label") or None


def dtype(shape: Shape, number: Any = pl.Float64, label: Any = pl.String) -> pl.DataType:
    if shape == MASK:
        return _MASK_TYPE
    place = pl.List(pl.List(number)) if shape == POLYGON else number
    return pl.List(pl.Struct({**dict.fromkeys(shape, place), "label": label}))


def _decoded(text: pl.Series, shape: Shape) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        return text.str.json_decode(dtype(shape))
    # Some numbers are in quotes, and what is no number at all becomes null.
    return text.str.json_decode(dtype(shape, pl.String)).cast(dtype(shape), strict=False)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def from_values(values: Sequence[Any], shape: Shape) -> pl.Series:
    """A column of answers. Classes that are all whole numbers stay so, unless they came as text."""
    answers = [_usual(_parsed(value)) for value in values]
    texts = [None if one is None else json.dumps(one, default=_plain) for one in answers]
    text = pl.Series(texts, dtype=pl.String).str.replace_all(_NOT_FINITE, "${1}null${3}")
    odd = [one for one in answers if not isinstance(one, (dict if shape == MASK else list) | None)]
    with suppress(pl.exceptions.PolarsError):
        if not odd:
            found = _decoded(text, shape)
            named = () if shape == MASK else (p.get("label") for one in answers for p in one or ())
            whole = {isinstance(name, int | np.integer) for name in named} == {True}
            typed = whole and not any(isinstance(value, str) for value in values)
            return _counted(found.cast(dtype(shape, label=pl.Int64)) if typed else found)
    raise InputError(
        f"the answers are {'masks' if shape == MASK else 'lists of parts'}, but not all can be read"
        f"{f' ({examples(odd)})' if odd else ''}: give each the fields {', '.join(shape)}, "
        "and use a file as it was exported, since a spreadsheet cuts long cells short"
    )


def read(label: pl.Series) -> pl.Series | None:
    """A column of spans, shapes or masks, typed. None if it holds something else."""
    written = label.dtype == pl.String
    if written:
        if not any(any_starts(label.head(10_000), mark) for mark in "[{"):
            return None
        some = label.filter(label.str.contains(_OPENING))
    elif label.dtype == pl.List:
        some = label.filter(label.list.len() > 0)
    else:
        some = label.drop_nulls() if label.dtype.is_nested() else label.clear()
    typed = [shape for shape in (SPAN, BOX, POLYGON, MASK) if shape == fields(label)]
    shapes = chain(typed, map(shape_of, some.head(20).to_list()))
    if not (shape := next(filter(None, shapes), None)):
        return None
    with suppress(pl.exceptions.PolarsError):  # The usual form needs no loop in Python.
        found = _decoded(label, shape) if written else _narrowed(label, shape)
        cells = found if shape == MASK else found.explode(empty_as_null=False)
        if not any(field.has_nulls() for field in cells.drop_nulls().struct.unnest()):
            return _counted(found)
    return from_values(label.to_list(), shape).alias(label.name)


def _counted(label: pl.Series) -> pl.Series:
    """Spans with offsets that are whole numbers, if they all are."""
    whole = pl.element().struct.with_fields(pl.field(list(SPAN)).cast(pl.Int64, strict=False))
    if fields(label) == SPAN and (found := label.list.eval(whole)).cast(label.dtype).equals(label):
        return found
    return label


def alike(labels: Sequence[pl.Series], other: pl.Series) -> list[pl.Series]:
    """The answers in one type, with the shape of the `other`. That of empty ones does not show."""
    found = []
    for label in labels:
        empty = not label.count() or (
            label.dtype == other.dtype.base_type() == pl.List and not label.list.len().sum()
        )
        if not empty and fields(label) != fields(other):
            raise InputError(
                f"answers need the fields {', '.join(fields(other) or ())}, but some are "
                f"like {examples(label.drop_nulls().head(1).to_list())}: give each kind by itself"
            )
        blanks = pl.Series(label.name, [None, [] if other.dtype == pl.List else None], other.dtype)
        found.append(blanks.gather(label.is_not_null().cast(pl.UInt8)) if empty else label)
    common = pl.concat([one.clear().to_frame("label") for one in found], how="vertical_relaxed")
    return [label.cast(common["label"].dtype) for label in found]


def typed_as(label: pl.Series, shape: Shape) -> pl.Series:
    return alike([label], pl.Series([], dtype=dtype(shape)))[0]


def _narrowed(label: pl.Series, shape: Shape) -> pl.Series:
    if shape == MASK:
        return label.cast(_MASK_TYPE)
    names = label.list.eval(pl.element().struct.field("label")).dtype.inner  # type: ignore[attr-defined]
    return label.cast(dtype(shape, label=names if names.is_integer() else pl.String))
