"""Outlines: a list of points and a class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from raterwise.engine.blocks import Array, Floats, Ints, bin_sums
from raterwise.errors import require
from raterwise.io import regions
from raterwise.kinds.shapes.boxes import FARTHEST
from raterwise.kinds.shapes.coco import Shapes
from raterwise.kinds.shapes.view import ShapeView
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.kind import Checks
from raterwise.kinds.structured.objects import Marks, Objects
from raterwise.kinds.structured.parts import Parts

MOST_POINTS = 10_000
_MOST_BLENDED = 15
"""Only so many of an object's outlines vote, since their crossings grow as the square."""
_WHOLE = 0.8
"""If the vote leaves less than this in one piece, the best outline is taken instead."""
_LEAST_ROUNDED = 100
"""An outline of this area or more is in whole pixels if nearly all the raters' points are."""


def _shapely() -> Any:
    return require("shapely", "shapes")


def _corners(points: pl.Series) -> Floats:
    each = points.explode(empty_as_null=False)
    return each.explode(empty_as_null=False).to_numpy().reshape(-1, 2)


def _outlines(points: pl.Series) -> Array:
    """Each has at least three points."""
    if points.is_empty():
        return np.zeros(0, object)
    owner = np.repeat(np.arange(len(points)), points.list.len())
    return _shapely().polygons(_shapely().linearrings(_corners(points), indices=owner))


def _enclosed(outlines: Array) -> Array:
    """All that each outline goes round, even if it crosses itself."""
    found, crossed = outlines.copy(), ~_shapely().is_valid(outlines)
    found[crossed] = _shapely().make_valid(found[crossed], method="structure", keep_collapsed=False)
    return found


def _voted(shapes: Array, say: Floats, whole: bool) -> list[list[float]] | None:
    """The outline of all that has half of the say, if that is about one piece."""
    shapely = _shapely()
    cells = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.boundary(shapes))]))
    x, y = shapely.get_coordinates(shapely.point_on_surface(cells)).T
    inside = say @ shapely.contains_xy(shapes[:, None], x, y) >= say.sum() / 2 - groups.SAME
    if not inside.any():
        return None
    region = shapely.coverage_union_all(cells[inside])
    if region.area >= _LEAST_ROUNDED and whole:
        region = shapely.set_precision(region, 1)
    pieces = shapely.get_parts(region)
    areas = shapely.area(pieces)
    if not areas.any() or areas.max() < _WHOLE * areas.sum():
        return None
    piece = shapely.normalize(shapely.simplify(pieces[areas.argmax()], 1e-9 * areas.max() ** 0.5))
    return shapely.get_coordinates(piece.exterior)[:-1].round(9).tolist()


@dataclass(frozen=True, eq=False)
class Polygons(Shapes, Parts):
    """An object's outline goes round all that half of the weight of its marks covers."""

    name = "polygons"
    view = ShapeView
    part = "polygon"
    shape = regions.POLYGON
    distance_cost = 256

    @classmethod
    def repaired(cls, parts: pl.DataFrame, checks: Checks) -> pl.DataFrame:
        points, row = parts["points"], parts["row"]
        many = points.list.len() > MOST_POINTS
        checks.refuse(many, f"has an outline of over {MOST_POINTS:,} points: give masks", row)
        each = points.explode(empty_as_null=False)
        sound = (each.list.len() == 2) & (
            each.list.eval(pl.element().abs() < FARTHEST).list.sum() == 2
        )
        owner = np.repeat(row.to_numpy(), points.list.len())
        checks.refuse(~sound.fill_null(False), "has a point that is not an x and a y", owner)
        solid, crossed = (points.list.len() > 2).to_numpy(writable=True), np.zeros(len(row), bool)
        outlines = _outlines(points.filter(solid))
        crossed[solid] = ~_shapely().is_valid(outlines)
        solid[solid.copy()] = _shapely().area(_enclosed(outlines)) > 0
        checks.count(crossed & solid, "outlines that cross themselves stand for all they enclose")
        checks.count(~solid, "outlines with no area were dropped")
        return parts.filter(solid)

    @cached_property
    def _shapes(self) -> Array:
        return _enclosed(_outlines(self.rows["points"]))

    @cached_property
    def _in_pixels(self) -> bool:
        return bool(np.mean(_corners(self.rows["points"]) % 1 == 0) > 0.9)

    def bounds(self) -> Floats:
        return _shapely().bounds(self._shapes).reshape(-1, 4)

    def overlap(self, marks: Marks, one: Ints, other: Ints) -> Floats:
        shapely, a, b = _shapely(), self._shapes[marks.part[one]], self._shapes[marks.part[other]]
        both = shapely.area(shapely.intersection(a, b))
        return (both / (shapely.area(a) + shapely.area(b) - both)).round(9)

    def blended(
        self, parts: pl.DataFrame, objects: Objects, mark: Ints, say: Floats
    ) -> pl.DataFrame:
        of, (one, other, overlap) = objects.of, objects.links
        same = bin_sums(one, (overlap == 1) * say[other], len(of))[mark] > bin_sums(of, say) / 2
        order = np.lexsort((objects.marks.part, -say.round(9), of))
        order = order[(say[order] > 0) & ~same[of[order]]]
        points = parts["points"].to_list()
        for own in np.split(order, np.flatnonzero(np.diff(of[order])) + 1) if len(order) else ():
            own = own[:_MOST_BLENDED]
            voted = _voted(self._shapes[objects.marks.part[own]], say[own], self._in_pixels)
            points[of[own[0]]] = voted or points[of[own[0]]]
        return parts.with_columns(points=pl.Series(points, dtype=parts["points"].dtype))
