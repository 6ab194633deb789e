"""The raters' shapes on a disputed image, drawn over one another."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from raterwise.display.plots import BLUE, INK, ORANGE, PALE
from raterwise.display.view import Panel, panel
from raterwise.display.wording import percent, shorten
from raterwise.io import regions, runs
from raterwise.kinds.structured.view import Dispute, StructuredView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _MOST_DRAWN, _MOST_DOTS = 12, 100, 300


def _as_image(axes: "Axes") -> None:
    axes.grid(False)
    axes.set_aspect("equal", "datalim")
    axes.yaxis.set_inverted(True)


class ShapeView(StructuredView):
    likeness = "an overlap"
    score = "Overlap with gold"
    most_disputes = 4

    def plot(self, axes: "Axes", dispute: Dispute) -> None:
        def draw(part: dict[str, Any], **look: Any) -> None:
            axes.fill(*np.transpose(regions.outline(part)), facecolor="none", **look)

        for answer in dispute.answers:
            for part in answer.head(_MOST_DRAWN):
                draw(part, edgecolor=BLUE, alpha=0.55, linewidth=0.8)
        for part in (kept := dispute.label[0].head(_MOST_DRAWN)):
            draw(part, edgecolor=ORANGE, linewidth=2)
            if len(self.kind.classes) > 1 and len(kept) <= _MOST_NAMED:
                x, y = np.min(regions.outline(part), axis=0)
                axes.text(x, y, shorten(part["label"], 16), color=INK, size=9, va="bottom")
        _as_image(axes)

    def first_panels(self) -> Iterator[Panel]:
        for dispute in self.disputes:
            caption = (
                f"Thin lines are the {self.kind.name} of {sum(map(len, dispute.raters))} raters, "
                f"and thick ones the result. Expected overlap: {percent(dispute.confidence)}."
            )
            yield panel(f"In doubt: {dispute.title}", caption, self.plot, dispute)


class MaskView(ShapeView):
    def plot(self, axes: "Axes", dispute: Dispute) -> None:
        height, width = dispute.label[0]["size"]
        y, x = (
            np.unique(np.linspace(-1, n, _MOST_DOTS).round().astype(int)) for n in (height, width)
        )
        within = np.outer((y >= 0) & (y < height), (x >= 0) & (x < width))

        def pixels(masks: pl.Series) -> Iterator[Any]:
            for mask in masks:
                ends = runs.from_text(mask["counts"]).cumsum()
                inside = within * (np.searchsorted(ends, x * height + y[:, None], "right") % 2)
                if inside.any():
                    yield inside

        for inside in pixels(dispute.answers):
            axes.contourf(x, y, inside, [0.5, 1], colors=[PALE], alpha=0.3)
            axes.contour(x, y, inside, [0.5], colors=[BLUE], linewidths=0.6)
        for inside in pixels(dispute.label):
            axes.contour(x, y, inside, [0.5], colors=[ORANGE], linewidths=2)
        _as_image(axes)
