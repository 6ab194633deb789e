"""A kind of answer: all that the pipeline asks of classes, numbers, tags and the rest.

The defaults suit any answer that can be compared with another. Each is coded as its place in the
table of distinct answers, and `distance` alone gives labels, verdicts and agreement. So a new
kind needs a `name`, a `distance` and a place in `registry.KINDS`, and overrides what it can better.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from raterwise.analysis import review, training
from raterwise.analysis.findings import Findings
from raterwise.analysis.scores import CONFIDENT, HeldOut, gold_wanted
from raterwise.data.coded import check_not_empty, encoded
from raterwise.data.coding import positions
from raterwise.data.labels import Labels, blank, match
from raterwise.data.ratings import History, Ratings
from raterwise.data.trusted import trusting
from raterwise.display.view import View
from raterwise.display.wording import as_text
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints, Local
from raterwise.errors import InputError, examples
from raterwise.io.table import Table
from raterwise.kinds.medoid import MOMENTS, Medoid
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method

Listed = Sequence[Any] | pl.Series | None
"""The classes, if the user listed them."""
Encoded = tuple[Ints, pl.Series]
"""The int32 code of each row, and the sorted distinct values that the codes stand for."""


def _label_totals(_block: Block | None, rows: pl.DataFrame) -> Floats:
    sure = rows["confidence"]
    return np.array([(sure >= CONFIDENT).sum(), sure.sum(), sure.count(), rows["tied"].sum()])


@dataclass(frozen=True, eq=False)
class Kind:
    """It is sent to the workers of a cluster, so it holds nothing that grows with the items."""

    answers: pl.Series = field(default_factory=pl.Series)
    """The distinct answers. The labels and the gold in a block are places in it."""

    name: ClassVar[str]
    noun: ClassVar[str] = "rating"
    """What one row of the input is called."""
    stands_for: ClassVar[tuple[str, ...]] = ()
    """Other kinds whose names and methods are accepted for this one."""
    sibling: ClassVar[str | None] = None
    """Another kind whose saved models are."""
    shares_vote: ClassVar[bool] = True
    """Whether a rater's answers to one item share one vote. Otherwise each counts in full."""
    links_items: ClassVar[bool] = False
    """Whether the answers to one item of a block tell about others, as comparisons do."""
    takes_probabilities: ClassVar[bool] = False
    """Whether the default model uses `Ratings.predictions` and `Ratings.sureness`."""
    shows_overlap: ClassVar[bool] = True
    """Whether a result also tells of the raters' agreement, and of how shared items link them."""
    levels: ClassVar[tuple[str, ...]] = ("distance",)
    """The levels of measurement at which agreement can be given, the usual one first."""
    n_moments: ClassVar[int] = MOMENTS
    """The width of `History.moments`, or 0 if the history is in cells."""
    distance_cost: ClassVar[int] = 1
    """How many times fewer distances than usual agreement may take."""
    view: ClassVar[type[View]] = View
    default_model: ClassVar[str] = "the answer nearest to an item's reliability-weighted votes"
    """What `auto` aggregates by, for a methods paragraph."""

    # From a table to codes

    @classmethod
    def recognise(cls, table: Table) -> str | None:
        """Why the table's shape alone shows this kind, if it does."""
        return None

    @classmethod
    def prepare(cls, table: Table) -> Table:
        """The table with the rows item, rater and label. A cluster prepares each file by itself."""
        if "item" not in table.rows.columns:
            raise InputError(f"{cls.name} ratings need a column of items: name it with --item")
        return table

    @classmethod
    def coded(cls, table: Table, threads: int | None) -> tuple[Table, list[Encoded]]:
        """On one machine: `prepare`, and then `encode` of the item, the rater and the label."""
        table = cls.prepare(table)
        check_not_empty(len(table.rows), table.left_out)
        return table, encoded(table, threads)

    @classmethod
    def prepare_whole(
        cls, table: Table, gold: pl.DataFrame | None
    ) -> tuple[Table, pl.DataFrame | None]:
        """What takes all the files together, and the known answers as item and label."""
        return table, gold

    @classmethod
    def distinct(cls, spellings: pl.Series, counts: Ints, classes: Listed) -> Labels:
        """Which of the input's distinct labels are one answer, given the classes if listed."""
        filled = ~cls().blank(spellings)
        code = np.where(filled, np.cumsum(filled) - 1, -1).astype(np.int32)
        return Labels(spellings.filter(filled), code)

    @classmethod
    def of(cls, answers: pl.Series, classes: Listed, reason: str) -> Self:
        """The kind of these distinct answers, or a refusal. `reason` is why it was chosen."""
        return cls(answers)

    @property
    def classes(self) -> pl.Series:
        """The names that a user may list, the summary shows and a saved model keeps."""
        return pl.Series()

    @property
    def n_classes(self) -> int:
        """Among how many classes a method chooses for each item, if it does."""
        return 0

    @property
    def expected(self) -> str:
        """What the answers look like, for a message."""
        return examples(self.answers, 8)

    def blank(self, raw: pl.Series) -> Bools:
        """Which labels are no answer at all."""
        return raw.is_null().to_numpy() if raw.dtype.is_nested() else blank(raw)

    def parse(self, raw: pl.Series) -> Array:
        """Labels from a file, the gold or a rater, as in a block. -1 or NaN if not an answer."""
        return positions(raw, self.answers).astype(np.int32)

    def decode(self, answers: Array) -> pl.Series:
        """The reverse of `parse`, with null for no answer."""
        places = pl.Series(answers)
        return self.answers.gather(places.set(places < 0, None))

    def with_answers(self, raw: pl.Series, new_classes: bool) -> Self:
        """The kind that can also parse these, as far as it may."""
        unseen = raw.filter(self.parse(raw) < 0).unique().sort()
        unseen = unseen.cast(self.answers.dtype, strict=False).drop_nulls()
        return replace(self, answers=pl.concat([self.answers, unseen]))

    def distance(self, a: Array, b: Array) -> Floats:
        """How far apart each two answers are, both as in a block. Equal ones give 0."""
        return (a != b).astype(float)

    # Fitting

    @classmethod
    def suits(cls, method: Method) -> bool:
        return not method.kinds or not method.kinds.isdisjoint((cls.name, *cls.stands_for))

    @classmethod
    def check(cls, method: Method) -> None:
        if not cls.suits(method):
            raise InputError(
                f"{method.name} is for {' or '.join(sorted(method.kinds))} ratings, and these are "
                f"{cls.name}: use auto, or change the kind"
            )

    @classmethod
    def check_probabilities(cls, method: Method | None) -> None:
        if not cls.takes_probabilities:
            raise InputError(
                f"predictions and probability are for classes and grades, and these ratings are "
                f"{cls.name}: leave them out, or change the kind"
            )
        if method is not None and method.name != Auto.name:
            raise InputError(f"{method.name} cannot use predictions or probability: use auto")

    def with_miss_cost(self, costs: Mapping[Any, float]) -> Self:
        """The kind that chooses its labels by what missing each class costs."""
        if costs:
            raise InputError(f"miss_cost is for classes and grades, and these are {self.name}")
        return self

    def model(self, ratings: Ratings, auto: Auto) -> Method:
        """The default model, whose `Fit` has a posterior."""
        return Medoid(auto.max_iter, auto.tol)

    def trusting(self, ratings: Ratings, names: Any) -> Ratings:
        """The ratings with the answers of these raters as gold."""
        return trusting(ratings, names)

    def baseline(self) -> Method:
        """The plain method that the report sets beside the one that was used."""
        return Medoid(weighted=False)

    def fit(self, ratings: Ratings, method: Method, seed: int) -> Fit:
        return method.fit(ratings, seed)

    @property
    def cost(self) -> float:
        """The time that the default model takes for a rating, if that for yes or no is 1."""
        return 6

    # From a fit to tables

    def labels(
        self, block: Block, ids: pl.Series, estimates: Array, probabilistic: bool
    ) -> Columns:
        """A block's columns of the item table, `label` first, without regard to its gold."""
        code, confidence, tied = estimates.T
        return {
            "label": self.decode(code.astype(np.int32)),
            "confidence": confidence,
            "tied": tied > 0,
        }

    def known(self, label: pl.Expr) -> dict[str, pl.Expr]:
        """The same columns for items whose label is known."""
        return {"label": label, "confidence": pl.lit(1.0), "tied": pl.lit(False)}

    def item_columns(self, found: Findings) -> Mapping[str, Local]:
        """Further columns of the item table."""
        return found.fit.item_columns

    def own_items(self, found: Findings) -> pl.DataFrame | None:
        """The item table, if it is about other things than the items of the blocks."""
        return None

    def probabilities(self, found: Findings) -> pl.DataFrame:
        """item, label, probability."""
        return found.items.filter(pl.col("ratings") > 0).select(
            "item", "label", probability="confidence"
        )

    def training(self, found: Findings) -> pl.DataFrame:
        """item, label and weight of each labelled item, then the probability of each class."""
        rows = training.weighted_labels(found)
        return training.with_class_columns(rows, found) if len(self.classes) else rows

    def judged(self, found: Findings, given: pl.DataFrame) -> pl.DataFrame:
        """Rows of item, rater and label, each with the probability that it is right if known."""
        return given.join(found.probabilities, ["item", "label"], "left", maintain_order="left")

    def parts(self, found: Findings) -> pl.DataFrame | None:
        """A row for each span or shape of the labels, if they have any."""
        return None

    def exported(self, found: Findings, suffix: str) -> Iterable[str] | None:
        """The lines of a file with this ending, if the kind has such a format."""
        return None

    def in_brief(self, labels: pl.Series) -> pl.Series:
        """Labels as they stand in a list of who said what."""
        return as_text(labels)

    def review(self, found: Findings, most: int) -> pl.DataFrame:
        """The items most worth rating again, the most worthwhile first."""
        return review.worth_rating_again(found, most)

    def summary(self, found: Findings, common: dict[str, Any]) -> dict[str, Any]:
        """The summary, from what is common to all kinds."""
        totals = found.ratings.blocks.sum(_label_totals, found.item_rows)
        confident, expected, size, tied = sum(
            map(partial(_label_totals, None), found.unrated_rows), totals
        )
        known, mean = found.fit.probabilistic, float(expected / max(size, 1))
        return common | {
            "classes": self.classes.to_list(),
            "confident": int(confident) if known else None,
            "mean_confidence": mean if known else None,
            "tied": int(tied),
            "gold_wanted": None if common["gold"] else gold_wanted(mean if known else 0.5),
        }

    def steps(self, found: Findings) -> Iterable[str]:
        """Sentences for a methods paragraph on what was done besides the method."""
        return ()

    # Rates and means

    def quantity(self, of: pl.Series | None) -> Callable[[Array], Floats]:
        """From answers as in a block to what is averaged: 1 for any of `of`, or their number."""
        raise InputError(f"{self.name} ratings have no rate or mean: use aggregate")

    @classmethod
    def cases(cls, table: Table) -> pl.DataFrame | None:
        """item, rater, label, swapped: if a case can be shown two ways, each verdict as a class."""
        return None

    def _places(self, of: pl.Series | None) -> Ints:
        """Where the classes whose rate is wanted stand among all."""
        known = examples(self.classes, 8)
        if of is None:
            raise InputError(f"name the class whose rate you want with --of: one of {known}")
        if len(unknown := of.filter((places := match(of, self.classes)) < 0)):
            raise InputError(
                f"there is no class {examples(unknown)} among {known}: correct --of, or list it "
                "with --classes if nobody gave it"
            )
        return places

    # Agreement

    def votes(self, ratings: Ratings) -> Ratings:
        """The ratings on which agreement and overlap are measured: a vote per rater and item."""
        return ratings

    def class_agreement(self, ratings: Ratings) -> Columns | None:
        """label, ratings, agreement and alpha, if there are classes but no kappa."""
        return None

    # Scoring labels, as they are in the item table

    def loss(self, labels: pl.Series, truth: pl.Series) -> Floats:
        """The error of each label."""
        return labels.ne_missing(truth).to_numpy().astype(float)

    def scores(self, held: HeldOut) -> dict[str, float | None]:
        """The main score with `low` and `high`, then any others."""
        accuracy, low, high = held.accuracy
        return {
            "accuracy": accuracy,
            "low": low,
            "high": high,
            "calibration_error": held.calibration_error,
        }

    def compared(self, found: Findings, held: HeldOut | None) -> pl.DataFrame:
        """What methods are compared on: item, gold if any, and a label that did not see it."""
        rows = found.items.filter(pl.col("ratings") > 0).select("item", "label")
        if held is None:
            return rows
        rows = rows.join(held.rows, on="item", how="left", suffix="_blind", maintain_order="left")
        return rows.select("item", "gold", label=pl.coalesce("label_blind", "label"))

    def split(self, labels: pl.DataFrame) -> pl.Series:
        """How divided each row is: here, how many of its labels differ from the commonest."""
        allies = [pl.sum_horizontal(pl.all() == pl.col(name)) for name in labels.columns]
        return labels.select(labels.width - pl.max_horizontal(allies)).to_series()

    # Saved models

    def with_classes(self, saved: pl.Series) -> Self:
        """The kind that also has a saved model's classes. The codes of its answers stay."""
        return self

    def continuing(self, saved: pl.Series, listed: bool) -> Self:
        """The same before any answer is coded, when the classes may still be put in order."""
        return self.with_classes(saved)

    def recoded(self, history: History, saved: pl.Series) -> History:
        """A history that is in the codes of the saved classes, in those of this kind."""
        code = match(saved, self.classes).astype(np.int64)
        return history._replace(truth=code[history.truth], answer=code[history.answer])

    @classmethod
    def check_history(cls, history: History, n_raters: int, classes: pl.Series) -> bool:
        """The kernels trust their codes, so even a file that unpacks must be checked."""
        *codes, count, moments = history
        return bool(
            all(
                code.dtype.kind == "i"
                and code.shape == (len(count),)
                and ((code >= 0) & (code < size)).all()
                for code, size in zip(codes, (n_raters, len(classes), len(classes)), strict=True)
            )
            and (np.isfinite(count) & (count >= 0)).all()
            and (moments.shape == (n_raters, cls.n_moments) if cls.n_moments else not len(moments))
            and np.isfinite(moments).all()
        )
