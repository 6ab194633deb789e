"""How answers that can be right in part are shown."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, cast

import polars as pl

from raterwise.analysis.review import given_to
from raterwise.analysis.scores import CONFIDENT
from raterwise.display import plots
from raterwise.display.view import Card, Claim, Panel, View, panel, rough, texts
from raterwise.display.wording import as_text, percent, shorten
from raterwise.errors import count

if TYPE_CHECKING:
    from raterwise.kinds.structured.kind import Structured

_MOST_ANSWERS = 10


class Dispute(NamedTuple):
    """An item in doubt, with its distinct answers: the commonest first."""

    item: pl.Series
    """Its id alone."""
    label: pl.Series
    confidence: float
    answers: pl.Series
    raters: list[list[str]]

    @property
    def title(self) -> str:
        return shorten(as_text(self.item)[0], 60)


def named(raters: list[str]) -> str:
    if len(raters) > 3:
        return count(len(raters), "rater")
    return ", ".join(shorten(name, 20) for name in raters)


class StructuredView(View):
    perfect = "always matches the others"
    differs = "How unlike the labels of {first} they are."
    likeness: ClassVar[str]
    """What the likeness is called in a sentence."""
    most_disputes: ClassVar[int] = 6

    @property
    def kind(self) -> "Structured":
        return cast("Structured", self.found.kind)

    @cached_property
    def disputes(self) -> list[Dispute]:
        rows = self.doubtful(self.found.review(1000)).filter(pl.col("ratings") > 1)
        rows = rows.sort("confidence", maintain_order=True).head(self.most_disputes)
        given = given_to(self.found, rows["item"]) if len(rows) else pl.DataFrame()
        names, found = as_text(self.found.ratings.raters), []
        for at, row in enumerate(rows.iter_slices(1)):
            own = given.filter(row=at).sort("rater").group_by("answer", maintain_order=True)
            camps = own.agg(raters=pl.lit(names).gather("rater"), size=pl.len())
            camps = camps.sort("size", descending=True, maintain_order=True).head(_MOST_ANSWERS)
            said = self.kind.decode(camps["answer"].to_numpy()), camps["raters"].to_list()
            found.append(Dispute(row["item"], row["label"], row["confidence"][0], *said))
        return found

    def claim(self) -> Claim:
        if self.check:
            known = count(len(self.check.held.rows), "known answer")
            score, low, high = self.kind.scores(self.check.held).values()
            figure = f"about {rough(score or 0)}"
            basis = f"That is the mean on {known}, hidden from the fit{self.between(low, high)}."
        elif (score := self._expected_accuracy()) is None:
            return Claim("It is not known how good the labels are.", "No answer tests another.")
        else:
            figure, basis = self.untested(score)
        return Claim(f"The labels have {self.likeness} of {figure} against the truth.", basis)

    def labels_card(self) -> Card:
        sure, total = self.found.summary["confident"], self.found.summary["items"]
        text = f"They are expected to have {self.likeness} of {percent(CONFIDENT)} or more."
        return Card("Labels called sure", f"{sure:,}", f"of {total:,}", text)

    def doubt(self) -> tuple[pl.Expr, str]:
        text = f"expected to have {self.likeness} under {percent(CONFIDENT)}"
        return pl.col("confidence") < CONFIDENT, text

    def panels(self) -> Iterator[Panel]:
        yield self.sureness("the closer to the truth a label is expected to be")
        if len(sizes := self.found.summary.get("parts_per_class", ())) > 1:
            rows = pl.DataFrame({"name": as_text(self.kind.classes), "size": sizes})
            names, counts = rows.sort("size", descending=True, maintain_order=True).head(10)
            bars = texts(names, 24), counts.to_numpy(), self.kind.name.capitalize()
            yield panel(
                "The commonest classes", "How many the labels have of each.", plots.bars, *bars
            )
