"""How a kind's findings are shown. This base is for labels that come with a confidence."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.analysis.holdout import GoldCheck
from raterwise.analysis.scores import CONFIDENT, HeldOut
from raterwise.display import plots
from raterwise.display.attention import raters_to_look_at
from raterwise.display.wording import as_text, number, percent, shorten, shorten_apart
from raterwise.errors import count
from raterwise.intervals import interval_name

MOST_BARS = 10
_HALF_TRUSTED = 15
"""The number of known answers at which half of their correction to the accuracy is made."""
_PANEL = 12
"""With fewer raters than this, shared mistakes have cost about twice as much."""
HIDDEN = "Each known answer was hidden from the fit that labelled it."


class Claim(NamedTuple):
    """How good the labels are, and how that is known."""

    sentence: str
    basis: str
    alarming: bool = False


class Card(NamedTuple):
    """What a reader wants to know first, as one figure and a few sentences."""

    question: str
    figure: str
    unit: str
    text: str
    alarming: bool = False


class Panel(NamedTuple):
    title: str
    caption: str
    plot: Callable[[Any], None]
    """Draws on the Matplotlib axes that it is given."""


def panel(title: str, caption: str, plot: Callable[..., None], *args: Any, **options: Any) -> Panel:
    """The panel that `plot(axes, *args, **options)` draws."""
    return Panel(title, caption, lambda axes: plot(axes, *args, **options))


class Cell(NamedTuple):
    text: str
    aside: str = ""
    """Smaller, under the text."""
    badge: str = ""


class Column(NamedTuple):
    title: str
    cells: list[Cell]
    numeric: bool = False


class Listing(NamedTuple):
    title: str
    caption: str
    columns: list[Column]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


class Piece(NamedTuple):
    text: str
    marked: bool = False
    tag: str = ""
    """Small, after marked text."""


class Line(NamedTuple):
    who: str
    pieces: list[Piece]


class Exhibit(NamedTuple):
    """An item in doubt, with what the raters marked or wrote."""

    title: str
    caption: str
    lines: list[Line]


def has(table: pl.DataFrame, column: str) -> bool:
    """Whether the method filled this column."""
    return table[column].null_count() < len(table)


def texts(column: pl.Series, room: int = 100) -> list[str]:
    return ["" if text is None else shorten(text, room) for text in as_text(column)]


def figures(
    title: str, values: Iterable[Any], form: Callable[[Any], str] = "{:,}".format
) -> Column:
    """A column of counts, or of other numbers in a `form` of their own."""
    return Column(title, [Cell("–" if x is None else form(x)) for x in values], numeric=True)


def commonest(labels: pl.Series) -> pl.DataFrame:
    return labels.drop_nulls().value_counts().sort("count", "label", descending=[True, False])


def with_intervals(title: str, rows: pl.DataFrame, name: str, scale: float | None) -> Column:
    """A column of numbers, each above its interval."""
    cells = [
        Cell(
            "–" if value is None else number(value, scale),
            "" if low is None else f"{number(low, scale)} to {number(high, scale)}",
        )
        for value, low, high in rows.select(name, "low", "high").rows()
    ]
    return Column(title, cells, numeric=True)


def untested_range(expected: float, n_raters: int) -> tuple[float, float]:
    """Where the share of right labels lies if no gold tests it: see `benchmarks.claims`.

    The odds of a right label may be twice those expected, or half, or on a panel a quarter.
    """
    share = min(max(expected, 0.01), 0.99)
    odds = share / (1 - share)
    low, high = odds / (4 if n_raters < _PANEL else 2), odds * 2
    return low / (1 + low), high / (1 + high)


def rough(share: float) -> str:
    return percent(min(max(share, 0.01), 0.99))


@dataclass(frozen=True)
class View:
    found: Findings
    check: GoldCheck | None = None

    perfect: ClassVar[str] = "is always right"
    """What a rater of reliability 1 does."""
    score: ClassVar[str] = "Accuracy on gold"
    baseline: ClassVar[str] = "An unweighted vote"
    differs: ClassVar[str] = "The share of labels unlike those of {first}."
    """What `Kind.loss` between two methods' labels means."""

    @property
    def interval(self) -> str:
        return interval_name(self.found.ratings.level)

    def between(
        self, low: float | None, high: float | None, form: Callable[[float], str] = percent
    ) -> str:
        """The interval in brackets, to follow its estimate."""
        if low is None or high is None:
            return ""
        return f" ({self.interval} {form(low)} to {form(high)})"

    @staticmethod
    def amount(value: float) -> str:
        """A score, or a mean loss."""
        return f"{value:.1%}"

    @staticmethod
    def label(label: Any) -> str:
        return shorten(label, 30)

    @classmethod
    def dispute(cls, labels: Sequence[Any]) -> str:
        """What several methods made of one item."""
        camps = Counter(map(cls.label, labels)).most_common()
        return ", ".join(f"{label} ({count(size, 'method')})" for label, size in camps)

    def claim(self) -> Claim:
        method, sure = self.found.method.name, self._expected_accuracy()
        if self.check:
            return self._tested(sure, self.check.held)
        if sure is None:
            alone = self.found.summary["confident"] is not None
            why = "No answer is tested by another." if alone else f"{method} gives no confidence."
            return Claim("It is not known how many of the labels are right.", why)
        figure, basis = self.untested(sure)
        return Claim(f"Probably {figure} of the {self._labels} are right.", basis)

    def untested(self, expected: float) -> tuple[str, str]:
        """A range for a score that no gold tests, and how that is known."""
        low, high = map(percent, untested_range(expected, self.found.ratings.n_raters))
        return f"{low} to {high}", (
            f"From how the raters agree, the method {self.found.method.name} expects "
            f"{rough(expected)}. But ratings cannot show a mistake that they all make, so the "
            "range allows for how far such figures have been off. Known answers would narrow it."
        )

    def _tested(self, sure: float | None, held: HeldOut) -> Claim:
        """The mean confidence, corrected by as much as it was off on hidden gold."""
        (right, low, high), size = held.accuracy, len(held.rows)
        basis = (
            f"On {count(size, 'known answer')}, hidden from the fit, {percent(right)} were "
            f"right{self.between(low, high)}."
        )
        if sure is None or (claimed := held.rows.select(pl.mean("confidence")).item()) is None:
            sure = right
        else:
            basis += (
                f" The method {self.found.method.name} expected {percent(claimed)} there, and "
                f"{percent(sure)} on the other items. The figure above weighs both."
            )
            sure += (right - claimed) * size / (size + _HALF_TRUSTED)
        return Claim(f"About {rough(sure)} of the {self._labels} are right.", basis)

    @property
    def _labels(self) -> str:
        summary = self.found.summary
        return "other labels" if 0 < summary["gold"] < summary["items"] else "labels"

    def _expected_accuracy(self) -> float | None:
        """The mean confidence in the labels that are not known from gold."""
        found = self.found
        if len(found.kind.answers) == 1 or found.ratings.n_raters == 1:
            return None
        sure, known = found.items.filter(pl.col("ratings") > 0)["confidence"], found.summary["gold"]
        if found.summary["confident"] is None or sure.count() <= known:
            return None
        return (float(sure.sum()) - known) / (sure.count() - known)

    @cached_property
    def attention(self) -> pl.DataFrame:
        return raters_to_look_at(self.found)

    def labels_card(self) -> Card:
        summary, question = self.found.summary, "Labels called sure"
        sure, total, method = summary["confident"], summary["items"], summary["method"]
        if sure is None:
            why = f"{method} gives no confidence. The method auto does."
            return Card(question, "Unknown", "", why)
        if len(self.found.kind.answers) == 1:
            return Card(question, "Unknown", "", "Every answer is the same, so nothing tests them.")
        text = f"{percent(sure / total)} of the labels are at least {percent(CONFIDENT)} sure"
        text += f", counting {summary['gold']:,} known from gold." if summary["gold"] else "."
        tested, alarming = len(self.check.held.confident.rows) if self.check else 0, False
        if self.check and tested:
            right = self.check.held.confident.accuracy
            alarming = right.high is not None and right.high < CONFIDENT
            text += f" With gold hidden, {percent(right.value)} of "
            text += f"{count(tested, 'such label')} proved right"
            text += ", so the confidence runs too high." if alarming else "."
        elif method != "auto":
            text += f" That is {method}'s own claim, and it may well run too high."
        return Card(question, f"{sure:,}", f"of {total:,}", text, alarming)

    def doubt(self) -> tuple[pl.Expr, str] | None:
        """Which labels are in doubt, if anything shows that, and what is true of them."""
        if self.found.summary["confident"] is None:
            return pl.col("tied"), "tied"
        return pl.col("confidence") < CONFIDENT, f"under {percent(CONFIDENT)} sure"

    def doubtful(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of these items that are in doubt, in dispute or without a label."""
        doubt = self.doubt()
        disputed = pl.col("disputed") if "disputed" in rows else False
        return rows.filter(pl.col("label").is_null() | disputed | (doubt[0] if doubt else False))

    @cached_property
    def n_doubtful(self) -> int:
        return len(self.doubtful(self.found.items))

    def gold_score(self, value: float, check: GoldCheck, scale: float) -> str:
        return percent(value, int(len(check.held.rows) >= 200))

    def item_columns(self, rows: pl.DataFrame) -> list[Column]:
        """What a list of items shows after their ids."""
        labels = texts(self.found.kind.in_brief(rows["label"]), 60)
        sure = [figures("Sure", rows["confidence"], percent)] * has(rows, "confidence")
        return [Column("Label", [Cell(text or "–") for text in labels]), *sure]

    def exhibits(self) -> Iterator[Exhibit]:
        yield from ()

    def first_panels(self) -> Iterator[Panel]:
        """Those that come before the raters' reliabilities."""
        yield from ()

    def sureness(self, meaning: str) -> Panel:
        values = self.found.items["confidence"].drop_nulls().to_numpy()
        caption = f"The further right, {meaning}."
        return panel("How sure the labels are", caption, plots.confidence, values)

    def panels(self) -> Iterator[Panel]:
        if self.found.summary["confident"] is not None:
            yield self.sureness("the likelier the label is to be the true one")
        if self.check and (error := self.check.held.calibration_error) is not None:
            held, plain = self.check.held, self.check.baseline.accuracy.value
            caption = f"What you gain by keeping only the surest labels. {HIDDEN}"
            curve = *held.accuracy_of_surest(), plain, self.baseline
            yield panel(self.score, caption, plots.accuracy_when_kept, *curve)
            caption = (
                "On the dashed line the confidence is right, and below it too high. The mean gap "
                f"is {100 * error:.1f} points. Larger dots hold more items."
            )
            yield panel("Is the confidence honest?", caption, plots.calibration, held)
        total = len(sizes := self.label_counts())
        if total and (total <= MOST_BARS or sizes["count"][0] > 1):
            caption = "How many items got each label."
            if total > MOST_BARS:
                caption = f"The {MOST_BARS} commonest of {total:,} labels."
            labels, counts = sizes.head(MOST_BARS)
            names = shorten_apart(as_text(labels).to_list(), 24)
            yield panel("The labels", caption, plots.bars, names, counts.to_numpy(), "Items")

    def label_counts(self) -> pl.DataFrame:
        """label and count, in the order in which they are shown."""
        return commonest(self.found.items["label"])
