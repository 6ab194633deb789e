"""Shapes as COCO, with each one's confidence as its score."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.data.coding import positions
from raterwise.io import cells, columns, runs
from raterwise.kinds.structured.groups import beside
from raterwise.kinds.structured.kind import Structured

Part = dict[str, Any]


def _of_box(part: Part) -> Part:
    box = [part[name] for name in ("x", "y", "width", "height")]
    return {"bbox": box, "area": box[2] * box[3], "segmentation": []}


def _of_polygon(part: Part) -> Part:
    points = np.array(part["points"])
    x, y = points.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
    return {"bbox": box, "area": area, "segmentation": [points.ravel().tolist()]}


def _of_mask(part: Part) -> Part:
    ends, height = runs.from_text(part["counts"]).cumsum(), part["size"][0]
    (left, top), (right, low) = (np.divmod(at, height) for at in (ends[:-1:2], ends[1::2] - 1))
    first, last = (0, height - 1) if (right > left).any() else (top.min(), low.max())
    box = [int(n) for n in (left[0], first, right[-1] - left[0] + 1, last - first + 1)]
    mask = {"size": part["size"], "counts": part["counts"]}
    return {"bbox": box, "area": part["area"], "segmentation": mask}


def _images(found: Findings, items: pl.DataFrame) -> pl.DataFrame:
    """With the file names and sizes that the columns about the items, or the masks, give."""
    images = items.select(
        id=pl.int_range(1, pl.len() + 1), file_name=pl.col("item").cast(pl.String)
    )
    if (about := found.ratings.about.items()) is not None:
        about = beside(about, items["item"])
        for name in ("image", "file_name"):
            if column := columns.spelled(about.columns, name):
                given = cells.as_strings(about[column])
                images = images.with_columns(file_name=pl.coalesce(given, "file_name"))
        for name in ("width", "height"):
            if column := columns.spelled(about.columns, name):
                size = cells.as_numbers(about[column]).cast(pl.Int64, strict=False)
                images = images.with_columns(size.alias(name))
    if items["label"].dtype == pl.Struct:
        sides = items["label"].struct.field("size").list
        images = images.with_columns(width=sides.last(), height=sides.first())
    return images


def _document(found: Findings, parts: pl.DataFrame) -> dict[str, Any]:
    shape = _of_box if "x" in parts else _of_polygon if "points" in parts else _of_mask
    items, names = found.items.drop_nulls("label"), found.kind.classes.to_list() or ["mask"]
    number = {name: at for at, name in enumerate(names, 1)}
    images = positions(parts["item"], items["item"]).tolist()
    annotations = [
        {"id": at, "image_id": image + 1, "category_id": number[part.get("label", "mask")]}
        | shape(part)
        | {"iscrowd": 0, "score": part["confidence"]}
        for at, (image, part) in enumerate(zip(images, parts.iter_rows(named=True), strict=True), 1)
    ]
    categories = [{"id": at, "name": str(name)} for name, at in number.items()]
    whole = {"info": {}, "images": _images(found, items).to_dicts(), "annotations": annotations}
    return whole | {"categories": categories}


class Shapes(Structured):
    def exported(self, found: Findings, suffix: str) -> Iterable[str] | None:
        if suffix != ".json" or (parts := self.parts(found)) is None:
            return None
        return [json.dumps(_document(found, parts), ensure_ascii=False) + "\n"]
