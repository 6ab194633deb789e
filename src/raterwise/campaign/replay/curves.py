"""What a replay found: a table, a plot, and the sentence that a buyer wants."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from raterwise.campaign.policies import NAMES, OverallBest
from raterwise.display.wording import aligned
from raterwise.errors import InputError
from raterwise.io.write import atomic
from raterwise.kinds.domain import Measure

COLOURS = dict(
    zip(NAMES, ["#2563a8", "#8793a3", "#c8511b", "#2e8b6a", "#9b5fb0", "#1c2733"], strict=True)
)

BASELINE = "baseline"


@dataclass(frozen=True, repr=False)
class Replay:
    table: pl.DataFrame
    """By policy and budget: ratings, per_item, share, score, spread, spent, baseline.

    `share` is that of the whole price, `spread` the standard deviation between runs, and
    `baseline` the score of the fair baseline on that budget.
    """
    measure: Measure
    estimated: bool
    """Whether there was no truth, so that the scores are those to be expected."""
    ratings: int
    items: int
    plain: float
    """The score of majority vote, or of the mean, on all the ratings."""
    auto: float
    """The score of `auto` on all the ratings."""
    notes: tuple[str, ...]
    price: float | None = None
    """That of all the ratings, if raters have prices. Amounts are then costs, and not counts."""

    @property
    def _curves(self) -> dict[str, pl.DataFrame]:
        """budget, spent and score, of each policy and then of the baseline."""
        rows = self.table.sort("budget", maintain_order=True)
        curves = {name: part for (name,), part in rows.group_by("policy", maintain_order=True)}
        fair = rows.unique("budget", maintain_order=True)
        return curves | {BASELINE: fair.select("budget", spent="budget", score=BASELINE)}

    @property
    def title(self) -> str:
        return f"{'estimated ' * self.estimated}{self.measure.name}".capitalize()

    def needed(self, policy: str, score: float | None = None) -> float | None:
        """About what `policy` or "baseline" spends to reach `score`, by default the plain one.

        The curve is read between the budgets tried, to two digits. None if it never gets there.
        """
        curve = self._curves[policy]
        lead = curve["score"].to_numpy() - (self.plain if score is None else score)
        lead = self.measure.sign * lead + 1e-9
        if not (lead >= 0).any():
            return None
        at = int(np.argmax(lead >= 0))
        between = slice(max(at - 1, 0), at + 1)
        count = np.interp(0, lead[between], curve["spent"].to_numpy()[between])
        rough = float(f"{count:.2g}")
        return rough if self.price else round(rough)

    @property
    def sentence(self) -> str:
        """How many ratings would have given the same quality, by the first policy that does it."""
        usable = self.table["policy"].unique(maintain_order=True).to_list()
        usable = [name for name in usable if name != OverallBest.name]
        plain = self.measure.shown(self.plain)
        goal = f"{self.measure.baseline_name} on all {self.ratings:,} ratings ({plain})"
        near = self.measure.near(self.plain)
        for score, verb in ((self.plain, "given the same quality as"), near):
            for name in usable:
                if (spent := self.needed(name, score)) and spent < (self.price or self.ratings):
                    each = f"{spent / self.ratings:.0%}, or {spent / self.items:.1f} per item"
                    what = f"about {spent:,} ratings ({each})"
                    if self.price:
                        what = f"spending about {spent:,g} ({spent / self.price:.0%})"
                    fair = self.needed(BASELINE, score)
                    fair_needs = f"about {fair:,g}" if fair else "more than was tried"
                    ours = f"With {name}, {what} would have {verb} {goal}."
                    return f"{ours} The baseline needs {fair_needs}."
        return f"With fewer ratings, no policy would have given the same quality as {goal}."

    def __repr__(self) -> str:
        """A line for each policy and a column for each budget, then the notes and the sentence."""
        budgets, shown = self.table["budget"].unique().sort(), self.measure.shown
        each = (f"{budget / self.items:{'.2g' if self.price else '.1f'}}" for budget in budgets)
        lines = [["budget", *map("{:,}".format, budgets), "same quality"], ["per item", *each, ""]]
        for name, rows in self._curves.items():
            short = (rows["spent"] < 0.98 * rows["budget"]).to_list()
            cells = ["*" * s + shown(x) for x, s in zip(rows["score"], short, strict=True)]
            count = self.needed(name)
            lines.append([name, *cells, f"{count:,}" if count else "not reached"])
        table = [line.rstrip() for line in aligned(lines)]
        if any("*" in line for line in table):
            table.append("* stopped short of the budget")
        whole = (
            f"All {self.ratings:,} ratings: {shown(self.plain)} by {self.measure.baseline_name}, "
            f"{shown(self.auto)} by auto."
        )
        return "\n".join([self.title, "", *table, "", whole, *self.notes, "", self.sentence])

    def plot(self, path: str | PathLike[str]) -> Path:
        """Draw score against ratings bought, to a .png, .svg or .pdf file."""
        from matplotlib.figure import Figure

        if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"cannot draw to {path}: end the name in .png, .svg or .pdf")
        figure = Figure((7.5, 4.4), layout="constrained")
        axes = figure.add_subplot(
            xlabel="Spent" if self.price else "Ratings bought", ylabel=self.title
        )
        for name, rows in self._curves.items():
            style = {OverallBest.name: ":", BASELINE: "-."}.get(name, "-")
            axes.plot(
                rows["spent"], rows["score"], style, marker="o", markersize=4, label=name,
                color=COLOURS.get(name, "#b8860b"), linewidth=2.4 if name == NAMES[0] else 1.3,
            )  # fmt: skip
        everything = f"{self.measure.baseline_name},\nall {self.ratings:,} ratings"
        axes.axhline(self.plain, color="black", linestyle="--", linewidth=0.8, label=everything)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6eaf0")
        figure.legend(loc="outside right upper", frameon=False)
        with atomic(path) as temporary:
            figure.savefig(temporary, dpi=130)
        return Path(path)
