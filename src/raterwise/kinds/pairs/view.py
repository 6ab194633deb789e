"""How comparisons are shown: as a ranking."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.display import plots
from raterwise.display.plots import BLUE
from raterwise.display.view import Claim, Column, Panel, figures, panel
from raterwise.display.wording import as_text, shorten
from raterwise.errors import count
from raterwise.kinds.numbers.view import IntervalView


def _leaders(axes: Any, rows: pl.DataFrame) -> None:
    """The scores, with each item's range of ranks beside it and any raw score as a ring."""
    plots.forest(axes, rows.with_columns(name="item"), "Score", span=(0,))
    places = range(len(rows))
    if "raw" in rows:
        axes.scatter(rows["raw"], places, 28, "none", edgecolors=plots.ORANGE, zorder=4)
    ranks = [f"{a}" if a == b else f"{a}–{b}" for a, b in rows["rank_low", "rank_high"].rows()]
    beside = axes.secondary_yaxis("right", ylabel="Possible ranks")
    beside.set_yticks(places, ranks)
    beside.spines[:].set_visible(False)
    axes.figure.subplots_adjust(right=0.92 - 0.018 * max(map(len, ranks)))


def _ranking(found: Findings, interval: str) -> Iterator[Panel]:
    rows = found.items.filter(group=1).with_columns(value="label", colour=pl.lit(BLUE))
    top, summary = rows.head(plots.MOST_NAMED), found.summary
    caption = f"Lines are {interval}s" + ", for new prompts" * bool(summary.get("cluster"))
    caption += ". Where they overlap, the order is not settled."
    if "raw" in rows:
        changes = ["the controls"] * bool(summary["controls"])
        changes += ["the human battles"] * ("reliance" in summary)
        caption += f" Rings are the scores without {' and '.join(changes)}."
    caption += " Only the largest linked group is shown." * (summary["groups"] > 1)
    yield panel("The best items" if len(rows) > len(top) else "The ranking", caption, _leaders, top)
    if len(rows) > len(top):
        ranked = plots.thinned(rows.drop("rank").with_row_index("rank", 1), plots.MOST_RANKED)
        plot: tuple = plots.ranked_intervals, ranked, "Score", "Items, the best first"
        yield panel("The whole ranking", "A lead of 1 means winning 73% of the time.", *plot)


class PairView(IntervalView):
    noun = "score"
    score = "Known pairs in the right order"
    baseline = "Counting all raters alike"
    differs = "The mean gap to the ranks of {first}."

    @classmethod
    def dispute(cls, labels: Sequence[Any]) -> str:
        return f"rank {min(labels)} to {max(labels)}"

    def claim(self) -> Claim:
        """The winner of the largest group that comparisons link."""
        ranked = self.found.items.filter(group=1)
        rivals = int((ranked["high"][1:] >= ranked["low"][0]).sum())
        basis = f"The lead is open: its interval overlaps with {count(rivals, 'other')}."
        sentence = f"“\u2068{shorten(as_text(ranked['item'])[0], 28)}\u2069” ranks first."
        return Claim(sentence, basis if rivals else "Its interval is above all others.")

    def item_columns(self, rows: pl.DataFrame) -> list[Column]:
        """With the number of comparisons, since a list of votes would say nothing."""
        return [figures("Ratings", rows["ratings"]), *super().item_columns(rows)]

    def first_panels(self) -> Iterator[Panel]:
        return _ranking(self.found, self.interval)
