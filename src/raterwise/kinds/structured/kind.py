"""Answers that can be right in part: spans, shapes and texts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.analysis.scores import HeldOut, mean_of
from raterwise.analysis.training import weighted_labels
from raterwise.data.coding import positions
from raterwise.data.ratings import History, Ratings
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.io.table import Table
from raterwise.kinds.base import Kind
from raterwise.kinds.structured.verdicts import Decided, Fault
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method
from raterwise.methods.majority import Majority

MOST_RATINGS = 1_000
"""Of one item, since every two of them are compared."""


class Checks:
    """Refuses faulty answers by their item and rater, and counts the repairs."""

    def __init__(self, rows: pl.DataFrame, about: pl.DataFrame | None = None) -> None:
        self.rows, self.about = rows, about
        self.repairs: dict[str, int] = {}
        self.notes: list[str] = []

    def refuse(self, faulty: Any, problem: str, row: Ints | pl.Series | None = None) -> None:
        """`faulty` marks the answers, or the parts of the answers in `row`."""
        if len(found := np.flatnonzero(np.asarray(faulty))):
            at = self.rows.row(int(found[0] if row is None else row[int(found[0])]), named=True)
            who = f"the answer of {examples([at['rater']])}" if "rater" in at else "the gold"
            raise InputError(f"{who} for the item {examples([at['item']])} {problem}")

    def count(self, repaired: Bools | pl.Series, what: str) -> None:
        if number := int(repaired.sum()):
            self.repairs[what] = number

    def said(self) -> Iterator[str]:
        yield from self.notes
        if self.repairs:
            yield f"Repaired: {'; '.join(f'{what} ({n:,})' for what, n in self.repairs.items())}."


@dataclass(frozen=True, eq=False)
class Structured(Kind):
    """The distance between two answers is 1 less their likeness, which runs from 0 to 1."""

    faults: ClassVar[tuple[Fault, ...]]
    measure: ClassVar[str]
    """What the likeness is called."""
    distance_cost = 64

    @classmethod
    def tidy(cls, label: pl.Series, checks: Checks) -> pl.Series:
        """The answers in one form, checked and repaired."""
        raise NotImplementedError

    @classmethod
    def prepare(cls, table: Table) -> Table:
        rows = super().prepare(table).rows
        checks = Checks(rows, table.about.items())
        crowded = rows.select(pl.len().over("item") > MOST_RATINGS).to_series()
        checks.refuse(crowded, f"is one of over {MOST_RATINGS:,}: keep a sample of that many")
        rows = rows.with_columns(label=cls.tidy(rows["label"], checks))
        return replace(table, rows=rows, notes=(*table.notes, *checks.said()))

    @classmethod
    def prepare_whole(
        cls, table: Table, gold: pl.DataFrame | None
    ) -> tuple[Table, pl.DataFrame | None]:
        def tidied(rows: pl.DataFrame | None) -> pl.DataFrame | None:
            if rows is None:
                return None
            checks = Checks(rows, table.about.items())
            return rows.with_columns(label=cls.tidy(rows["label"], checks))

        return replace(table, gold=tidied(table.gold)), tidied(gold)

    def parse(self, raw: pl.Series) -> Array:
        if raw is self.answers:  # As when the ratings are built, and there may be very many.
            return np.arange(len(raw), dtype=np.int32)
        return super().parse(raw)

    @property
    def sizes(self) -> Ints:
        """How many parts, words or pixels each answer has."""
        raise NotImplementedError

    @classmethod
    def suits(cls, method: Method) -> bool:
        return isinstance(method, Auto | Majority)

    def baseline(self) -> Method:
        return Majority()

    def fit(self, ratings: Ratings, method: Method, seed: int) -> Fit:
        model: Any = self.model(ratings, Auto())
        return replace(model, weighted=not isinstance(method, Majority)).fit(ratings, seed)

    @property
    def cost(self) -> float:
        return 100

    def labels(
        self, block: Block, ids: pl.Series, estimates: Array, probabilistic: bool
    ) -> Columns:
        found = cast(Decided, estimates)
        return {"label": found.label, "confidence": found.confidence, "tied": found.tied}

    def training(self, found: Findings) -> pl.DataFrame:
        return weighted_labels(found)

    def judged(self, found: Findings, given: pl.DataFrame) -> pl.DataFrame:
        """`probability` is how much of each answer is right, by its likeness to the label."""
        labels = found.items["label"].gather(positions(given["item"], found.items["item"]))
        return given.with_columns(probability=1 - self.loss(given["label"], labels))

    def loss(self, labels: pl.Series, truth: pl.Series) -> Floats:
        both, places = self.of(pl.concat([labels, truth]), None, ""), np.arange(len(labels))
        return both.distance(places, places + len(labels))

    def scores(self, held: HeldOut) -> dict[str, float | None]:
        loss, least, most = mean_of(self.loss(held.rows["label"], held.rows["gold"]), held.level)
        low, high = (None if end is None else max(1 - end, 0) for end in (most, least))
        return {self.measure: 1 - loss, "low": low, "high": high}

    def recoded(self, history: History, saved: pl.Series) -> History:
        return history
