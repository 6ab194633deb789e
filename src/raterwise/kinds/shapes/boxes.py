"""Upright boxes: x and y of the top left corner, a width, a height and a class."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raterwise.engine.blocks import Floats, Ints, bin_sums
from raterwise.io import regions
from raterwise.kinds.shapes.coco import Shapes
from raterwise.kinds.shapes.view import ShapeView
from raterwise.kinds.structured.kind import Checks
from raterwise.kinds.structured.objects import Objects
from raterwise.kinds.structured.parts import Parts

FARTHEST = 1e12


def _medians(group: Ints, values: Floats, weight: Floats) -> Floats:
    """For groups from 0 up. A value that holds the middle of the weight is given as it is."""
    order = np.lexsort((values, group))
    group, values, weight = group[order], values[order], weight[order]
    running = np.cumsum(weight / bin_sums(group, weight)[group])
    middle = np.arange(group[-1] + 1) + 0.5
    low, high = (values[np.searchsorted(running, middle + side)] for side in (-1e-7, 1e-7))
    return (low + high) / 2


@dataclass(frozen=True, eq=False)
class Boxes(Shapes, Parts):
    """Each side of a box is the weighted median of the raters' sides."""

    name = "boxes"
    view = ShapeView
    part = "box"
    shape = regions.BOX

    @classmethod
    def repaired(cls, parts: pl.DataFrame, checks: Checks) -> pl.DataFrame:
        far = parts.select(pl.any_horizontal(pl.col(cls.shape).abs() > FARTHEST)).to_series()
        checks.refuse(far, "has a box that is infinitely far or large", parts["row"])
        width, height = parts["width"], parts["height"]
        checks.count((width < 0) | (height < 0), "boxes drawn backwards were turned round")
        x, y = parts["x"] + width.clip(None, 0), parts["y"] + height.clip(None, 0)
        flat = ((x + width.abs() - x) * (y + height.abs() - y)) == 0
        checks.count(flat, "boxes with no area were dropped")
        return parts.with_columns(x, y, width.abs(), height.abs()).filter(~flat)

    def bounds(self) -> Floats:
        x, y, width, height = self.rows.select(self.shape).to_numpy().T
        return np.column_stack([x, y, x + width, y + height])

    def blended(
        self, parts: pl.DataFrame, objects: Objects, mark: Ints, say: Floats
    ) -> pl.DataFrame:
        which, group = np.unique(objects.of[say > 0], return_inverse=True)
        sides = objects.marks.bounds[say > 0].T
        left, top, right, bottom = (_medians(group, side, say[say > 0]) for side in sides)
        found = left, top, (right - left).round(10), (bottom - top).round(10)
        own = zip(self.shape, found, strict=True)
        return parts.with_columns(parts[name].scatter(which, values) for name, values in own)
