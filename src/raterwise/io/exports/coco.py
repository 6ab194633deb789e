"""COCO: a file for each rater. An image that is listed with no annotation had nothing on it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from raterwise.errors import InputError
from raterwise.io import regions, runs
from raterwise.io.document import Document, stems
from raterwise.io.exports.answers import Marked, Submissions, with_nothing_found
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading


def _union(masks: list[dict[str, Any]]) -> dict[str, Any]:
    coded = regions.from_values(masks, regions.MASK).to_list()
    if any(mask["size"] != coded[0]["size"] for mask in coded):
        raise InputError("the masks of one image differ in size: export them again")
    edges = [runs.from_text(mask["counts"]).cumsum() for mask in coded]
    ends = np.setdiff1d(np.concatenate(edges), [0])
    inside = reduce(np.logical_or, (np.searchsorted(own, ends) % 2 == 1 for own in edges))
    return coded[0] | {"counts": runs.as_text(runs.of_cells(inside, ends))}


def _answers(
    annotations: list[dict[str, Any]], names: dict[Any, str]
) -> Iterator[tuple[str, Marked]]:
    boxes, polygons, masks = [], [], defaultdict(list)
    for one in annotations:
        label, outlines = names.get(one["category_id"], one["category_id"]), one.get("segmentation")
        boxes += [{"bbox": one["bbox"], "label": label}] if one.get("bbox") else []
        if isinstance(outlines, dict):
            masks[label].append(outlines)
        else:
            polygons += [{"points": points, "label": label} for points in outlines or ()]
    for question, parts in ("boxes", boxes), ("polygons", polygons):
        if parts:
            yield question, Marked(parts.copy)
    yield from ((f"masks/{label}", Marked(_union, own)) for label, own in masks.items())


def read(export: Export) -> Reading:
    work = Submissions(export.options)
    for document, rater in zip(export.documents, stems(export.documents), strict=True):
        (whole,), by_image = document.records, defaultdict(list)
        names = {category["id"]: category["name"] for category in whole["categories"]}
        for annotation in whole["annotations"]:
            by_image[annotation["image_id"]].append(annotation)
        for image in whole["images"]:
            item = image.get(export.options.item or "file_name") or image["id"]
            work.describe(item, {key: image.get(key) for key in ("width", "height")})
            work.add(item, rater, _answers(by_image[image["id"]], names))
    reading = work.reading({"images": "item", "annotations": "answer"})
    wanted = export.options.kind or "boxes"
    questions = [replace(q, minor=not q.name.startswith(wanted)) for q in reading.questions]
    return replace(reading, questions=list(map(with_nothing_found, questions)))


def matches(document: Document) -> bool:
    return bool(document.parse) and document.has("images", "annotations", "categories")
