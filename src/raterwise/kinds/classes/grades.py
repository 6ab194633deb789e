"""Grades: classes that have an order, so that a near miss is better than a far one.

The model for classes gives the labels. That for numbers, on the grades' values, gives the scores
and the verdicts on raters, and is fitted only when one of those is asked for.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from raterwise.analysis.copies import Copies
from raterwise.analysis.findings import Findings
from raterwise.analysis.scores import HeldOut
from raterwise.data.coding import positions
from raterwise.data.labels import numbers
from raterwise.data.ratings import History, Ratings, relabelled
from raterwise.engine.blocks import Array, Block, Deferred, Floats, Local
from raterwise.errors import InputError, examples
from raterwise.kinds.base import Listed
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.classes.model import ClassModel
from raterwise.kinds.classes.posterior import ClassPosterior
from raterwise.kinds.classes.view import GradeView
from raterwise.kinds.numbers import memory
from raterwise.kinds.numbers.copies import true_copies
from raterwise.kinds.numbers.kind import Numbers
from raterwise.kinds.numbers.model import RobustScale
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method

_SCORE = "score", "low", "high"


def _are_numbers(values: Floats) -> bool:
    """Numbers that were listed out of their own order are only names."""
    steps = np.diff(values)
    return not np.isnan(values).any() and bool((steps > 0).all() or (steps < 0).all())


def _as_numbers(ratings: Ratings) -> Ratings:
    """With the value of each grade or, for words, its place in the order."""
    values, history = numbers(ratings.classes), ratings.history
    values = values if _are_numbers(values) else np.arange(len(values), dtype=float)
    if history:
        cells = history.rater, values[history.truth], values[history.answer], history.count
        history = History.of_moments(memory.of_cells(*cells, ratings.n_raters))
    blocks = ratings.blocks.replaced(ratings.blocks.map(relabelled, values))
    return replace(ratings, blocks=blocks, kind=Numbers(), history=history)


def _column(_block: Block, rows: Floats, at: int, values: Floats) -> Floats:
    return rows[:, at].clip(values.min(), values.max())


@dataclass(frozen=True)
class GradePosterior(ClassPosterior):
    @cached_property
    def on_scale(self) -> Fit:
        return RobustScale().fit(_as_numbers(self.ratings), copies=self.copies)

    def raters(self) -> Columns:
        assert self.on_scale.posterior
        return self.on_scale.posterior.raters()


@dataclass(frozen=True)
class GradeModel(ClassModel):
    ordered = True
    posterior_type = GradePosterior

    def copies(self, ratings: Ratings) -> Copies:
        """Two strict graders match each other too, and are no copies."""
        found = super().copies(ratings)
        return true_copies(_as_numbers(ratings)) if found.likely else found


@dataclass(frozen=True, eq=False)
class Grades(Classes):
    """Classes from the lowest to the highest."""

    name = "ordinal"
    sibling = "categorical"
    levels = ("ordinal", "nominal")
    view = GradeView
    ordered = True

    @classmethod
    def of(cls, answers: pl.Series, classes: Listed, reason: str) -> Self:
        if classes is None and len(words := answers.filter(np.isnan(numbers(answers)))):
            raise InputError(
                f"the order of {examples(words)} is unknown: "
                "list the labels from lowest to highest with --order"
            )
        return super().of(answers, classes, reason)

    def _with_gold_classes(self, added: pl.Series) -> Self:
        if not ((values := numbers(added)) == np.round(values)).all():
            raise InputError(
                f"the gold says {examples(added)}, but the ratings are the grades "
                f"{self.expected}: correct it, or use --kind numeric"
            )
        return self.with_classes(added)._by_value()

    def distance(self, a: Array, b: Array) -> Floats:
        """The number of steps."""
        return np.abs(a - b).astype(float)

    def model(self, ratings: Ratings, auto: Auto) -> Method:
        return GradeModel(auto.max_iter, auto.tol)

    def item_columns(self, found: Findings) -> Mapping[str, Local]:
        posterior, values = found.fit.posterior, numbers(self.classes)
        if not isinstance(posterior, GradePosterior) or not _are_numbers(values):
            return super().item_columns(found)
        return {
            name: Deferred(_column, (posterior.on_scale.estimates, at, values))
            for at, name in enumerate(_SCORE)
        }

    def known(self, label: pl.Expr) -> dict[str, pl.Expr]:
        value = label.replace_strict(self.classes, pl.Series(numbers(self.classes)), default=None)
        return super().known(label) | dict.fromkeys(_SCORE, value)

    def scores(self, held: HeldOut) -> dict[str, float | None]:
        label, gold = (positions(held.rows[name], self.classes) for name in ("label", "gold"))
        return super().scores(held) | {"steps_off": float(self.distance(label, gold).mean())}
