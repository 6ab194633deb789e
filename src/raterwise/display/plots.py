"""The kinds of plot in the report. Each draws on the axes that it is given."""

from __future__ import annotations

from itertools import pairwise
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from raterwise.analysis.scores import CONFIDENT, HeldOut
from raterwise.display.wording import as_text, percent, shorten, shorten_apart, width_of
from raterwise.engine.blocks import Array
from raterwise.intervals import wilson

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.ticker import Locator

BLUE, PALE, ORANGE, GREY, INK = "#2563a8", "#a9c4e4", "#c8511b", "#8793a3", "#1c2733"
SOFT, RULE, GRID = "#4d5b6b", "#c5cdd8", "#e6eaf0"
MOST_NAMED, MOST_RANKED = 14, 150
_PERCENT = "{x:.0%}"
_BINS = 20


def damning() -> pl.Expr:
    """Whether a rater has a flag that speaks against them."""
    return (pl.col("flag") != "too-few").fill_null(False)


def thinned(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """At most so many rows, evenly spaced from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def coloured(raters: pl.DataFrame) -> pl.DataFrame:
    judged = pl.when(pl.col("flag").is_null()).then(pl.lit(BLUE)).otherwise(pl.lit(GREY))
    return raters.with_columns(colour=pl.when(damning()).then(pl.lit(ORANGE)).otherwise(judged))


def colour_key(rows: pl.DataFrame) -> str:
    meanings = {ORANGE: " Orange is flagged.", GREY: " Grey has too few ratings to tell."}
    return "".join(text for colour, text in meanings.items() if colour in rows["colour"])


def name_rows(axes: Axes, names: list[str]) -> None:
    """Give the plot a row for each name, the first at the top."""
    axes.set_yticks(range(len(names)), names)
    spare = max(0, 5 - len(names)) / 2
    axes.set_ylim(len(names) - 0.5 + spare, -0.5 - spare)
    axes.grid(False, axis="y")
    axes.figure.subplots_adjust(left=0.06 + 0.018 * max(map(width_of, names)))


def _brief(value: float, _position: float = 0) -> str:
    size, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e4 else (1, "")
    return f"{value / size:,g}{suffix}"


def _round_ticks(whole: bool = False) -> Locator:
    from matplotlib.ticker import MaxNLocator

    return MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10])


def _counting(axes: Axes, noun: str) -> None:
    axes.set_ylabel(noun)
    axes.yaxis.set_major_locator(_round_ticks(whole=True))
    axes.yaxis.set_major_formatter(_brief)


def _in_percent(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_round_ticks())
        axis.set_major_formatter(_PERCENT)


def bars(axes: Axes, names: list[str], counts: Array, noun: str) -> None:
    """A labelled bar for each name."""
    drawn = axes.barh(range(len(names)), counts, 0.7, color=BLUE)
    axes.bar_label(drawn, [f"{count:,.0f}" for count in counts], padding=4)
    axes.set(xlim=(0, 1.35 * max(counts.max(), 1)), xticks=[], xlabel=noun)
    axes.spines["bottom"].set_visible(False)
    name_rows(axes, names)
    axes.figure.subplots_adjust(bottom=0.08)


def bands(axes: Axes, counts: Array, what: str, noun: str) -> None:
    """How counts that differ by orders of magnitude are spread."""
    starts = [0, 10, 30, 100, 300, 1000, 3000]
    names = [f"{low:,} to {high - 1:,}" for low, high in pairwise(starts)] + [f"{starts[-1]:,} up"]
    sizes = np.bincount(np.digitize(counts, starts) - 1, minlength=len(starts))
    bars(axes, names, sizes, noun)
    axes.set_ylabel(what)
    axes.figure.subplots_adjust(left=0.32)


def histogram(axes: Axes, values: Array, what: str, noun: str) -> None:
    """How measurements are spread."""
    low, high = float(values.min()), float(values.max())
    spare = (abs(high) / 10 or 0.5) if np.isclose(low, high, 1e-9, 0) else 0
    edges = np.linspace(low - spare, high + spare, _BINS + 1)
    axes.xaxis.set_major_locator(_round_ticks())
    counts = np.histogram(values, edges)[0]
    axes.bar((edges[1:] + edges[:-1]) / 2, counts, 0.88 * np.diff(edges), color=BLUE)
    axes.set_xlabel(what)
    _counting(axes, noun)


def confidence(axes: Axes, values: Array) -> None:
    """How confidence is spread, with the trusted labels set apart."""
    edges = np.arange(_BINS + 1) / _BINS
    counts, starts = np.histogram(values, edges)[0], edges[:-1]
    axes.set_xlim(min(0.5, starts[counts > 0][0]) - 0.01, 1.01)
    trusted = starts >= CONFIDENT
    for chosen, colour, name in (trusted, BLUE, "At least"), (~trusted, PALE, "Under"):
        label = f"{name} {percent(CONFIDENT)} sure"
        middles = starts[chosen] + 0.5 / _BINS
        axes.bar(middles, counts[chosen], 0.88 / _BINS, color=colour, label=label)
    axes.set(xlabel="Confidence in the label", ylim=(0, 1.2 * counts.max()))
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.legend(loc="upper left", ncols=2, handlelength=0.8, borderaxespad=0, columnspacing=1)
    _counting(axes, "Items")


def forest(
    axes: Axes, rows: pl.DataFrame, what: str, shares: bool = False, span: tuple[float, ...] = ()
) -> None:
    """A row for each name, value, low, high and colour. The scale takes in all of `span`."""
    places, colours = np.arange(len(rows)), rows["colour"].to_list()
    value, low, high = rows.select("value", "low", "high").to_numpy().T
    axes.figure.set(figheight=(height := max(3.2, 0.7 + 0.22 * len(rows))))
    axes.figure.subplots_adjust(bottom=0.52 / height, top=1 - 0.1 / height)
    if span:
        axes.update_datalim([(end, 0) for end in span])
        axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, low, high, colours, lw=3, alpha=0.4)
    axes.scatter(value, places, 28, colours, zorder=3, linewidths=0)
    name_rows(axes, shorten_apart(as_text(rows["name"]).to_list(), 22))
    axes.locator_params("x", nbins=4, steps=[1, 2, 5, 10])
    if shares:
        axes.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%")
    axes.grid(True, axis="x")
    axes.set_xlabel(shorten(what, 30))


def ranked_intervals(
    axes: Axes, rows: pl.DataFrame, what: str, order: str, reach: float = 0
) -> None:
    """Too many to name: a column for each rank, value, low, high and colour."""
    rank, colours = rows["rank"].to_numpy(), rows["colour"].to_list()
    axes.update_datalim([(1, reach)])
    thickness = min(3.0, 190 / len(rows))
    low, high = rows["low"].to_numpy(), rows["high"].to_numpy()
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.vlines(rank, low, high, colours, linewidth=thickness, alpha=0.35)
    axes.scatter(rank, rows["value"].to_numpy(), 6 * thickness, colours, zorder=3, linewidths=0)
    axes.set(xlabel=order, ylabel=what)
    axes.margins(x=0.02)
    axes.yaxis.set_major_locator(_round_ticks())
    axes.xaxis.set_major_locator(_round_ticks(whole=True))
    axes.xaxis.set_major_formatter(_brief)


def confusion(axes: Axes, names: list[str], counts: Array) -> None:
    """The share of each answer (columns) among the ratings of items with each label (rows)."""
    from matplotlib.colors import LinearSegmentedColormap

    size, totals = len(names), counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    colours = LinearSegmentedColormap.from_list(
        "shares", [(0, "#f3f6fa"), (0.42, PALE), (0.56, BLUE), (1, "#173f6e")]
    )
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=colours, vmin=0, vmax=1, edgecolor="white", lw=1)
    few = size <= 5
    for row, column in np.argwhere(shares >= 0.005):
        share = shares[row, column]
        text = f"{share:.0%}" if few else f"{100 * share:.0f}"
        look = {"color": "white" if share > 0.5 else "black", "size": 11.5 if few else 9.5}
        axes.text(column, row, text, look, ha="center", va="center")
    across, down = [shorten(name, 30 // size) for name in names], shorten_apart(names, 17)
    if across != names:
        across = list(ascii_uppercase[:size])
        down = [f"{name}\u200e · {letter}" for name, letter in zip(down, across, strict=True)]
    name_rows(axes, down)
    axes.set_xticks(range(size), across)
    axes.figure.subplots_adjust(left=axes.get_position().x0 + 0.03)
    axes.set(ylim=(size - 0.5, -0.5), xlabel="What raters answered", ylabel="The item's label")
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)


def scatter(axes: Axes, rows: pl.DataFrame, across: str, up: str) -> None:
    """A dot for each x, y and colour."""
    size, colours = np.clip(1500 / len(rows), 9, 30), rows["colour"].to_list()
    axes.scatter(rows["x"].to_numpy(), rows["y"].to_numpy(), size, colours, alpha=0.7, linewidths=0)
    axes.set(xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_round_ticks())


def against_gold(axes: Axes, rows: pl.DataFrame) -> None:
    """Estimated numbers over the known ones."""
    scatter(axes, rows.select(x="gold", y="label", colour=pl.lit(BLUE)), "Known answer", "Estimate")
    ends = np.quantile(rows["gold"].to_numpy(), [0, 1])
    axes.plot(ends, ends, "--", color=GREY, linewidth=1)


def calibration(axes: Axes, held: HeldOut) -> None:
    """The share of right labels at each level of confidence."""
    bins = held.calibration()
    sure, items = bins["confidence"].to_numpy(), bins["items"].to_numpy()
    right = bins["right"].to_numpy() / items
    low, high = wilson(right, items, held.level)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.vlines(sure, low, high, BLUE, linewidth=3, alpha=0.35)
    axes.scatter(sure, right, 16 + 110 * items / items.sum(), BLUE, zorder=3, clip_on=False)
    axes.set(xlim=(min(0.5, sure.min()) - 0.03, 1.02), ylim=(min(0.5, low.min()) - 0.03, 1.02))
    axes.set(xlabel="Confidence in the label", ylabel="Labels that were right")
    _in_percent(axes)


def accuracy_when_kept(axes: Axes, kept: Array, right: Array, plain: float, name: str) -> None:
    """The accuracy of the surest labels, by how many are kept, beside a plain method's."""
    axes.plot(kept, right, color=BLUE, linewidth=2.2, clip_on=False)
    axes.scatter([1], right[-1:], 36, BLUE, zorder=4, clip_on=False)
    axes.axhline(plain, color=ORANGE, linestyle="--", linewidth=1.2, label=name)
    axes.legend(loc="lower left")
    lowest = min(right.min(), plain)
    axes.set(xlim=(0, 1.02), ylim=(max(-0.02, lowest - max(0.04, (1 - lowest) / 3)), 1.005))
    axes.set(xlabel="Labels kept, the surest first", ylabel="Kept labels that were right")
    _in_percent(axes)
