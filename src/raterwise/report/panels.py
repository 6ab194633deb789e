"""The plots that every kind has, and their order among the kind's own."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.display import plots
from raterwise.display.plots import damning
from raterwise.display.view import MOST_BARS, Panel, View, has, panel
from raterwise.errors import count


def _reliability(view: View) -> Iterator[Panel]:
    findings = view.found
    if not has(findings.raters, "reliability"):
        return
    rows = plots.coloured(findings.raters).drop_nulls("reliability")
    rows = rows.sort("reliability", descending=True, maintain_order=True).with_row_index("rank", 1)
    total, flagged = len(rows), plots.thinned(rows.filter(damning()), plots.MOST_NAMED)
    rows = pl.concat([plots.thinned(rows, plots.MOST_RANKED), flagged]).unique("rank").sort("rank")
    rows = rows.rename({"reliability": "value"})
    caption = f"1 {view.perfect}, and 0 is no better than guessing. Lines are {view.interval}s."
    if total <= plots.MOST_NAMED:
        plot: tuple = plots.forest, rows.with_columns(name="rater"), "Reliability", False, (0, 1)
    else:
        plot = plots.ranked_intervals, rows, "Reliability", "Raters, the most reliable first", 1
    if total > len(rows):
        caption += f" Shown are {len(rows)} of the {total:,}."
    yield panel("How reliable the raters are", caption + plots.colour_key(rows), *plot)


def _connections(found: Findings) -> Iterator[Panel]:
    graph, title = found.graph, "How well the raters are connected"
    if not graph.overlap.any():
        return
    if graph.n_groups > 1:
        sizes = np.sort(np.bincount(graph.group[graph.group >= 0]))[::-1][:MOST_BARS]
        caption = (
            f"They form {graph.n_groups:,} groups that share no item, and reliabilities compare "
            "well only within a group."
        )
        names = [f"Group {place + 1}" for place in range(len(sizes))]
        yield panel(title, caption, plots.bars, names, sizes, "Raters")
        return
    overlap = graph.overlap[graph.group >= 0].astype(np.int64)
    caption = (
        "Shared items link all of them into one group. The typical rater can be compared with "
        f"{count(int(np.median(overlap)), 'rating')} by others, and the least connected with "
        f"{overlap.min():,}."
    )
    yield panel(title, caption, plots.bands, overlap, "Ratings to compare with", "Raters")


def panels(view: View) -> Iterator[Panel]:
    yield from view.first_panels()
    yield from _reliability(view)
    yield from view.panels()
    if view.found.kind.shows_overlap:
        yield from _connections(view.found)
