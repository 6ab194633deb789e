"""How numbers are shown: as estimates with intervals."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from raterwise.analysis.holdout import GoldCheck
from raterwise.display import plots
from raterwise.display.view import (
    HIDDEN,
    Card,
    Claim,
    Column,
    Panel,
    View,
    has,
    panel,
    with_intervals,
)
from raterwise.display.wording import number, percent
from raterwise.errors import count

_WIDE = 1.5
"""An interval this many times as wide as the typical one marks an item to rate again."""
_UNTESTED = 2
"""Without gold, errors on the worst real sets reach this many times as far as the intervals."""
_MOST_DOTS = 1000


def _widths(items: pl.DataFrame) -> pl.Series:
    """The widths of the items' intervals, without gold's, which have none."""
    width = items["high"] - items["low"]
    return width.filter(width.is_finite() & (width > 0))


def _typical_width(items: pl.DataFrame) -> float | None:
    return float(np.median(width)) if len(width := _widths(items).to_numpy()) else None


class IntervalView(View):
    """For any item table that has label, low and high."""

    perfect = "follows the truth exactly"
    differs = "The mean gap to the estimates of {first}."
    noun: ClassVar[str] = "estimate"
    amount = staticmethod(number)

    @staticmethod
    def label(label: Any) -> str:
        return number(label)

    @classmethod
    def dispute(cls, labels: Sequence[Any]) -> str:
        return f"{cls.label(min(labels))} to {cls.label(max(labels))}"

    def labels_card(self) -> Card:
        question, width = f"How precise the {self.noun}s are", _typical_width(self.found.items)
        if width is None:
            return Card(
                question, "Unknown", "", f"{self.found.summary['method']} gave no intervals here."
            )
        text = f"Half of the items have a {self.interval} this narrow, or narrower."
        return Card(question, f"±{number(width / 2)}", "", text)

    def doubt(self) -> tuple[pl.Expr, str] | None:
        if not (typical := _typical_width(self.found.items)):
            return None
        wide = pl.col("high") - pl.col("low") > _WIDE * typical
        return wide, f"over {_WIDE} times as uncertain as is typical"

    def item_columns(self, rows: pl.DataFrame) -> list[Column]:
        return [with_intervals(self.noun.title(), rows, "label", _typical_width(rows))]

    def panels(self) -> Iterator[Panel]:
        if len(width := _widths(self.found.items)):
            title, caption = "How precise the estimates are", "The further left, the more precise."
            what = f"Half of the {self.interval} (±)"
            yield panel(title, caption, plots.histogram, width.to_numpy() / 2, what, "Items")


class NumberView(IntervalView):
    score = "Mean error on gold"
    baseline = "The plain mean"

    def claim(self) -> Claim:
        if self.check:
            rows = self.check.held.rows
            error = float(self.found.kind.loss(rows["label"], rows["gold"]).mean())
            basis = f"It was measured on {count(len(rows), 'known answer')}, hidden from the fit."
            return Claim(f"An estimate is off by about {number(error)} on average.", basis)
        if (width := _typical_width(self.found.items)) is None:
            why = f"{self.found.method.name} gave no intervals here."
            return Claim("It is not known how precise the estimates are.", why)
        best, worst = (number(times * width / 2) for times in (1, _UNTESTED))
        basis = (
            f"The first is its {self.interval}, from how the raters agree. The second allows for "
            "a large error that they all make, which only known answers can show."
        )
        return Claim(f"A typical estimate is good to between ±{best} and ±{worst}.", basis)

    def labels_card(self) -> Card:
        card = super().labels_card()
        if not self.check or (covered := self.check.held.coverage) is None:
            return card
        text = f" With gold hidden, {percent(covered)} of the intervals held the known answer."
        return card._replace(text=card.text + text)

    def gold_score(self, value: float, check: GoldCheck, scale: float) -> str:
        return number(value, scale)

    def panels(self) -> Iterator[Panel]:
        yield from super().panels()
        if self.check:
            rows = plots.thinned(self.check.held.rows, _MOST_DOTS)
            caption = f"A dot on the line is exact. {HIDDEN}"
            yield panel("Estimates against gold", caption, plots.against_gold, rows)
        values = self.found.items["label"].drop_nulls().to_numpy()
        caption = f"They run from {number(values.min())} to {number(values.max())}."
        yield panel("The estimates", caption, plots.histogram, values, "Estimate", "Items")
        if has(raters := self.found.raters, "bias") and has(raters, "noise"):
            rows = plots.coloured(raters).select("colour", x="bias", y="noise").drop_nulls()
            shown = plots.thinned(rows.sort("y", "x"), _MOST_DOTS)
            caption = (
                "A dot is a rater. Those on the right rate high, and those at the top are erratic."
            )
            if len(shown) < len(rows):
                caption += f" Shown are {len(shown):,} of the {len(rows):,}."
            caption += plots.colour_key(shown)
            yield panel("Bias and noise", caption, plots.scatter, shown, "Bias", "Noise")
