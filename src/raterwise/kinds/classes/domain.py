"""The classes that a campaign accepts, and how replay scores them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from raterwise.data.ratings import is_answer
from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.engine.compiled import kernel
from raterwise.errors import InputError, examples
from raterwise.kinds.base import Kind
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.domain import Domain


class Accuracy:
    """The percentage of right labels, with ties shared."""

    name, baseline_name, sign = "accuracy (%)", "majority vote", 1

    def shown(self, score: float) -> str:
        return f"{score:.1f}%"

    def near(self, score: float) -> tuple[float, str]:
        return score - 1, "come within 1 point of"

    def values(self, estimates: Floats) -> Floats:
        return estimates.argmax(axis=1).astype(float)

    def certain(self, values: Floats, width: int) -> Floats:
        return 1.0 * (values[:, None] == np.arange(width))

    def score(self, estimates: Floats, truth: Floats) -> float:
        return self.expected(estimates, self.certain(truth, estimates.shape[1]))

    def expected(self, estimates: Floats, best: Floats) -> float:
        picks = np.isclose(estimates, estimates.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
        return 100 * float(((picks * best).sum(axis=1) / picks.sum(axis=1)).mean())


@dataclass(frozen=True)
class ClassList(Domain):
    """An answer is one of `names`, and its value is its position."""

    names: tuple[object, ...]
    measure = Accuracy()
    right_or_wrong = True

    @classmethod
    def covering(
        cls, kind: Kind, labels: Array, truth: Array
    ) -> tuple[Self, Floats, Floats] | None:
        """A class that only the truth has is left out, so that it stays hidden. Its value is -1."""
        if not isinstance(kind, Classes):
            return None
        voted, value = np.unique(labels), np.full(kind.n_classes, -1.0)
        value[voted] = np.arange(len(voted))
        known = np.where(is_answer(truth), value[truth], np.nan)
        return cls(tuple(range(len(voted)))), value[labels], known

    @property
    def options(self) -> dict[str, Any]:
        return {"classes": self.names}

    @property
    def examples(self) -> tuple[object, ...]:
        return self.names

    @cached_property
    def kind(self) -> Classes:
        return Classes(pl.Series("label", self.names))

    @cached_property
    def _codes(self) -> dict[object, int]:
        return {name: code for code, name in enumerate(self.names)}

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(map(str, self.names))}

    def value(self, label: object, item: Any) -> float | None:
        try:
            return self._codes.get(label)
        except TypeError:
            return None

    def answer(self, item: Any, value: float) -> tuple[Any, object]:
        return item, self.names[int(value)]

    def parse(self, labels: pl.Series) -> Floats:
        codes = self.kind.parse(labels)
        if (codes < 0).any():
            raise InputError(
                f"the label {examples(labels.filter(codes < 0)[:1])} is not a class of this "
                f"campaign: use one of {examples(self.names, 10)}"
            )
        return codes.astype(float)

    def holds(self, values: Floats) -> bool:
        return bool(((values >= 0) & (values < len(self.names))).all())

    def closeness(self, start: Ints, values: Floats, gold: Floats) -> Floats:
        """1 for the gold class, or else for the most common one, shared in a tie."""
        return agreement(start, values, gold)


@kernel
def agreement(start: Ints, values: Floats, gold: Floats) -> Floats:
    near = np.zeros(len(values))
    for i in range(len(gold)):
        top, leading = 0.0, 0
        for n in range(start[i], start[i + 1]):
            for m in range(start[i], start[i + 1]):
                near[n] += values[m] == values[n]
            top, leading = (near[n], 1) if near[n] > top else (top, leading + (near[n] == top))
        for n in range(start[i], start[i + 1]):
            share = (near[n] == top) * top / leading
            near[n] = share if np.isnan(gold[i]) else values[n] == gold[i]
    return near
