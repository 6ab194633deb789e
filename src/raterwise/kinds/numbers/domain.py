"""The scale that a campaign accepts, and how replay scores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.intervals import Z90
from raterwise.kinds.base import Kind
from raterwise.kinds.domain import Domain
from raterwise.kinds.numbers.kind import Numbers


class AbsoluteError:
    name, baseline_name, sign = "mean absolute error", "the mean", -1

    def shown(self, score: float) -> str:
        return f"{score:#.3g}".rstrip(".")

    def near(self, score: float) -> tuple[float, str]:
        return score * 1.05, "come within 5% of the error of"

    def values(self, estimates: Floats) -> Floats:
        return estimates[:, 0]

    def certain(self, values: Floats, width: int) -> Floats:
        return values[:, None].repeat(width, axis=1)

    def score(self, estimates: Floats, truth: Floats) -> float:
        return float(np.abs(estimates[:, 0] - truth).mean())

    def expected(self, estimates: Floats, best: Floats) -> float:
        """The mean of a folded normal."""
        from scipy.special import erf

        gap = np.abs(estimates[:, 0] - best[:, 0])
        spread = np.sqrt(2) * np.fmax((best[:, 2] - best[:, 1]) / (2 * Z90), 1e-100)
        z = gap / spread
        return float((gap * erf(z) + spread * np.exp(-(z**2)) / np.sqrt(np.pi)).mean())


@dataclass(frozen=True)
class Scale(Domain):
    """An answer is any number from `low` to `high`, and is its own value."""

    low: float
    high: float
    measure = AbsoluteError()

    @classmethod
    def covering(
        cls, kind: Kind, labels: Array, truth: Array
    ) -> tuple[Self, Floats, Floats] | None:
        if not isinstance(kind, Numbers):
            return None
        return cls(float(labels.min()), float(labels.max())), labels, truth

    @property
    def options(self) -> dict[str, Any]:
        return {"scale": self.examples}

    @property
    def examples(self) -> tuple[object, ...]:
        return self.low, self.high

    @property
    def kind(self) -> Numbers:
        return Numbers()

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "number", "minimum": self.low, "maximum": self.high}

    def value(self, label: Any, item: Any) -> float | None:
        is_number = isinstance(label, Real) and not isinstance(label, bool)
        return float(label) if is_number and self.low <= label <= self.high else None

    def answer(self, item: Any, value: float) -> tuple[Any, object]:
        return item, value

    def parse(self, labels: pl.Series) -> Floats:
        values = self.kind.parse(labels)
        if not (fits := (values >= self.low) & (values <= self.high)).all():
            raise InputError(
                f"the label {examples(labels.filter(~fits)[:1])} is off the scale: "
                f"give a number from {self.low:g} to {self.high:g}"
            )
        return values

    def holds(self, values: Floats) -> bool:
        return bool(np.isfinite(values).all())

    def coded(self, values: Floats) -> tuple[Kind, Array]:
        return self.kind, values

    def lead(self, values: Sequence[float]) -> float:
        return len(values)

    def tolerance(self, confidence: float | None, margin: float | None, budgeted: bool) -> float:
        if confidence is not None:
            raise InputError("confidence is for classes: on a scale, give a margin")
        return float(margin or (self.high - self.low) * (1e-6 if budgeted else 0.1))

    def closeness(self, start: Ints, values: Floats, gold: Floats) -> Floats:
        """1 − |answer − gold, or else the mean| / the width of the scale."""
        size = start[1:] - start[:-1]
        centre = np.where(np.isnan(gold), np.add.reduceat(values, start[:-1]) / size, gold)
        return 1 - np.abs(values - centre.repeat(size)) / (self.high - self.low)
