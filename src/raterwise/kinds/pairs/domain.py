"""The comparisons that a campaign accepts, and how replay scores a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import polars as pl

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.kinds.base import Kind
from raterwise.kinds.classes.domain import agreement
from raterwise.kinds.domain import Domain
from raterwise.kinds.pairs.bradley_terry import Ranking
from raterwise.kinds.pairs.kind import Pairs
from raterwise.kinds.pairs.outcomes import CHOSE_RIGHT, SECOND_WON, TIED, comparisons, outcome
from raterwise.methods.base import Fit

_WORDS = "left", "right", "tie"
_CODES = np.arange(TIED + 2)
_WORD = np.where(_CODES >= TIED, 2, _CODES // CHOSE_RIGHT)
_SWAPPED = (_CODES & SECOND_WON > 0) != (_CODES & CHOSE_RIGHT > 0)
"""By value: the place of its word, and whether the pair's second item was on the left."""


class RankCorrelation:
    """Spearman's, between the items' scores and their true values."""

    name, baseline_name, sign = "rank correlation", "Bradley-Terry", 1

    def shown(self, score: float) -> str:
        return f"{score:.3f}"

    def near(self, score: float) -> tuple[float, str]:
        return score - 0.01, "come within 0.01 of"

    def values(self, estimates: Floats) -> Floats:
        return estimates[:, 0]

    def certain(self, values: Floats, width: int) -> Floats:
        return values[:, None].repeat(width, axis=1)

    def score(self, estimates: Floats, truth: Floats) -> float:
        ranks = (pl.Series(column).rank() for column in (estimates[:, 0].round(9), truth))
        return float(pl.select(pl.corr(*ranks).fill_nan(0)).item())

    def expected(self, estimates: Floats, best: Floats) -> float:
        return self.score(estimates, best[:, 0])


@dataclass(frozen=True)
class Comparisons(Domain):
    """An item is a pair, and a value is its label in a block, which also holds the sides."""

    measure = RankCorrelation()
    compares = True

    @classmethod
    def covering(
        cls, kind: Kind, labels: Array, truth: Array
    ) -> tuple[Self, Floats, Floats] | None:
        return (
            (cls(), 1.0 * labels, np.full(len(truth), np.nan)) if isinstance(kind, Pairs) else None
        )

    @property
    def options(self) -> dict[str, Any]:
        return {"pairs": True}

    @property
    def examples(self) -> tuple[object, ...]:
        return _WORDS

    @property
    def kind(self) -> Pairs:
        return Pairs(pl.Series("label", _CODES, pl.Int8))

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(_WORDS)}

    def sides(self, item: Any) -> dict[str, Any]:
        return dict(zip(_WORDS, item, strict=False))

    def value(self, label: Any, item: Any) -> float | None:
        left, right = map(str, item or ("", " "))
        if label in _WORDS:
            right_won, tied = label == "right", label == "tie"
            return (
                SECOND_WON * (right_won == (left < right)) + CHOSE_RIGHT * right_won + TIED * tied
            )
        if str(label) in (left, right):
            return self.value(_WORDS[str(label) == right], item)
        rows = pl.DataFrame({"left": [left], "right": [right], "label": [str(label)]})
        return float(self.read(rows)[1][0])

    def answer(self, item: Any, value: float) -> tuple[Any, object]:
        return item[::-1] if _SWAPPED[int(value)] else item, _WORDS[_WORD[int(value)]]

    def parse(self, labels: pl.Series) -> Floats:
        if not self.holds(values := labels.to_numpy().astype(float)):
            raise InputError(
                "a comparison is of two different items, and its label is the winner or one of "
                + examples(_WORDS)
            )
        return values

    def read(self, rows: pl.DataFrame) -> tuple[pl.Series, Floats]:
        if rows.schema.get("item") == pl.List:
            ids = pl.col("item").list
            rows = rows.with_columns(left=ids.first(), right=ids.last())
        if "left" not in rows.columns:
            raise InputError("this campaign takes comparisons: give left, right and label")
        rows = comparisons(rows).rows()
        return rows["item"], self.parse(rows["label"])

    def rows(self, items: pl.Series, values: Floats) -> pl.DataFrame:
        codes, (first, second) = values.astype(int), items.struct.unnest()
        swapped, label = pl.Series(_SWAPPED[codes]), pl.Series(_WORDS).gather(_WORD[codes])
        left, right = second.zip_with(swapped, first), first.zip_with(swapped, second)
        return pl.DataFrame({"left": left, "right": right, "label": label})

    def holds(self, values: Floats) -> bool:
        return bool(np.isin(values, _CODES).all())

    def estimates(self, ratings: Ratings, fit: Fit) -> tuple[Ints, Floats]:
        """Each item's score, and its variance if its opponents' were known."""
        curvature, scores = cast(Ranking, fit).curvature, cast(Ranking, fit).scores
        return curvature.graph.items.to_numpy(), np.column_stack([scores, 1 / curvature.diagonal])

    def tolerance(self, confidence: float | None, margin: float | None, budgeted: bool) -> float:
        if confidence is not None:
            raise InputError(
                "confidence is for classes: for the scores of a ranking, give a margin"
            )
        return float(margin or (0.001 if budgeted else 0.5))

    def closeness(self, start: Ints, values: Floats, gold: Floats) -> Floats:
        said, known = (outcome(self.coded(part)[1]) for part in (values, gold))
        return agreement(start, said.astype(float), np.where(known < 0, np.nan, known))

    def lead(self, values: Sequence[float]) -> float:
        return len(values)
