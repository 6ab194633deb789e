"""Label Studio's spans and shapes, which are a result each.

Shapes are in percent of the image. A box turns clockwise about its x and y. Offsets count code
points, but UTF-16 units in old releases, which the quoted text gives away.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from raterwise.errors import InputError, require
from raterwise.io import regions, runs
from raterwise.io.exports.answers import Marked

Region = dict[str, Any]
"""A result's value, with original_width and original_height."""
SIZE = "original_width", "original_height"
_CLASSES = "labels", "rectanglelabels", "polygonlabels", "brushlabels", "hypertextlabels"


def is_drawn(value: Any) -> bool:
    """Choices and texts about a region, and offsets into paragraphs, are not."""
    if not isinstance(value, dict) or "choices" in value or isinstance(value.get("text"), list):
        return False
    is_span = "start" in value and ("startOffset" not in value or "globalOffsets" in value)
    return is_span or "rle" in value or "points" in value or {"x", "height"} <= value.keys()


def _label(value: Region) -> str | None:
    return next((value[key][0] for key in _CLASSES if value.get(key)), None)


def _part(value: Region, text: str | None) -> dict[str, Any]:
    label = _label(value)
    if "start" in value:
        offsets = value.get("globalOffsets") or value
        span = {"start": offsets["start"], "end": offsets["end"], "label": label}
        return regions.realigned(span, text, value.get("text"))
    percent = np.array([value[name] for name in SIZE], float) / 100
    if "points" in value:
        points = np.array(value["points"], float).reshape(-1, 2) * percent
        return {"points": points.round(6).tolist(), "label": label}
    corner, (width, height) = (
        np.array([value[name] for name in regions.BOX], float).reshape(2, 2) * percent
    )
    turn = np.radians(float(value.get("rotation") or 0))
    cos, sin = np.cos(turn), np.sin(turn)
    sides = np.array([[width * cos, width * sin], [-height * sin, height * cos]])
    box = *(corner + sides.clip(max=0).sum(axis=0)), *np.abs(sides).sum(axis=0)
    return dict(zip(regions.BOX, np.round(box, 6).tolist(), strict=True)) | {"label": label}


def _parts(values: Sequence[Region], text: str | None) -> list[dict[str, Any]]:
    """A span of several classes is a span for each."""
    several = [v | {"labels": [name]} for v in values for name in (v.get("labels") or ())[1:]]
    return [_part(value, text) for value in (*values, *several)]


def brush() -> Any:
    return require("label_studio_sdk.converter.brush", "label-studio")


def _pixels(value: Region) -> Any:
    (width, height), code = (int(value[name]) for name in SIZE), list(map(int, value["rle"]))
    if int.from_bytes(bytes(code[:4])) != 4 * width * height:
        raise InputError(f"a brush stroke does not fit its image of {width} by {height} pixels")
    return brush().decode_rle(code).reshape(height, width, 4)[:, :, 3] > 127


def _mask(values: Sequence[Region]) -> dict[str, Any]:
    return runs.coded(reduce(np.logical_or, map(_pixels, values)))


def answers(
    question: str, values: Sequence[Region], text: str | None
) -> Iterator[tuple[str, Marked]]:
    """One rater's regions. Each class of brush is a question."""
    if "rle" not in values[0]:
        yield question, Marked(_parts, values, text)
        return
    for label in dict.fromkeys(map(_label, values)):
        own = [value for value in values if _label(value) == label]
        yield f"{question}/{label}" if label else question, Marked(_mask, own)


def context(values: Sequence[Region], data: Mapping[str, Any]) -> dict[str, Any]:
    """What the regions show of their item: the size of its image, or which field is its text."""
    if not values:
        return {}
    if values[0].get(SIZE[0]):
        return {"width": values[0][SIZE[0]], "height": values[0][SIZE[1]]}
    quote = values[0].get("text") if "globalOffsets" not in values[0] else None
    texts = (text for text in data.values() if isinstance(text, str) and quote and quote in text)
    text = max(
        texts, key=lambda text: text.startswith(quote or "", int(values[0]["start"])), default=None
    )
    return {} if text is None else {"text": text, "unit": "character"}
