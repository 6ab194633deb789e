"""The tags that a campaign accepts, and how replay scores them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.io.cells import read_lists
from raterwise.kinds.base import Kind
from raterwise.kinds.classes.domain import Accuracy
from raterwise.kinds.domain import Domain
from raterwise.kinds.structured.groups import as_lists
from raterwise.kinds.tags.kind import Tags
from raterwise.kinds.tags.online import as_flags, as_values
from raterwise.kinds.tags.sets import as_bits, as_sets
from raterwise.methods.base import Fit

MOST_TAGS = 53
"""A float holds this many bits."""


class ListAccuracy(Accuracy):
    """The percentage of items whose every tag is right. A tie on a tag is right half the time."""

    name = "accuracy of whole lists (%)"

    def values(self, estimates: Floats) -> Floats:
        return as_values(estimates > 0.5)

    def certain(self, values: Floats, width: int) -> Floats:
        return as_flags(values, width).astype(float)

    def expected(self, estimates: Floats, best: Floats) -> float:
        given = np.where(np.isclose(estimates, 0.5), 0.5, estimates > 0.5)
        return 100 * float((given * best + (1 - given) * (1 - best)).prod(axis=1).mean())


def _values(sets: pl.Series, names: pl.Series) -> Floats:
    return as_values(np.unpackbits(as_bits(sets, names), 1, len(names), "little"))


@dataclass(frozen=True)
class TagList(Domain):
    """An answer is a list of some of `names`. Bit t of its value says whether it has tag t."""

    names: tuple[object, ...]
    measure = ListAccuracy()
    right_or_wrong = True

    @classmethod
    def covering(
        cls, kind: Kind, labels: Array, truth: Array
    ) -> tuple[Self, Floats, Floats] | None:
        if not isinstance(kind, Tags):
            return None
        if len(kind.names) > MOST_TAGS:
            raise InputError(f"a campaign takes up to {MOST_TAGS} tags: drop the rare ones")
        values = np.append(_values(kind.answers, kind.names), np.nan)
        return cls(tuple(range(len(kind.names)))), values[labels], values[truth]

    @property
    def options(self) -> dict[str, Any]:
        return {"tags": self.names}

    @property
    def examples(self) -> tuple[object, ...]:
        return [], *([name] for name in self.names)

    @cached_property
    def kind(self) -> Tags:
        return Tags(names=pl.Series("label", self.names))

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string", "enum": list(map(str, self.names))}}

    def value(self, label: Any, item: Any) -> float | None:
        if not isinstance(label, list | tuple | set | frozenset | np.ndarray):
            return None
        if all(tag in self.names for tag in label):
            return float(sum(1 << at for at in set(map(self.names.index, label))))
        return float(self.parse(pl.Series([list(map(str, label))]))[0])

    def answer(self, item: Any, value: float) -> tuple[Any, object]:
        return item, [name for at, name in enumerate(self.names) if int(value) >> at & 1]

    def parse(self, labels: pl.Series) -> Floats:
        sets = as_sets(read_lists(labels), self.kind.names)
        if sets.has_nulls():
            raise InputError(
                f"the label {examples(labels.filter(sets.is_null()).to_list()[:1])} is no list of "
                f"this campaign's tags: use any of {examples(self.names, 10)}, or [] for none"
            )
        return _values(sets, self.kind.names)

    def read(self, rows: pl.DataFrame) -> tuple[pl.Series, Floats]:
        if "item" not in rows.columns:
            raise InputError("this campaign takes lists of tags: give item, rater and label")
        return rows["item"], self.parse(rows["label"])

    def holds(self, values: Floats) -> bool:
        return bool(((values >= 0) & (values < 2 ** len(self.names))).all())

    def coded(self, values: Floats) -> tuple[Kind, Array]:
        distinct, names = np.unique(values[~np.isnan(values)]), self.kind.names
        row, tag = np.nonzero(as_flags(distinct, len(names)))
        codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values)).astype(np.int32)
        return Tags(as_lists(row, names.gather(tag), len(distinct)), names), codes

    def recoded(self, kind: Kind, values: Floats) -> tuple[Kind, Array]:
        lists = self.decode(values)
        kind = kind.with_answers(lists.drop_nulls(), False)
        return kind, kind.parse(lists)

    def estimates(self, ratings: Ratings, fit: Fit) -> tuple[Ints, Floats]:
        items, decisions = super().estimates(ratings, fit)
        return items, np.ascontiguousarray(decisions["probability"])  # type: ignore[call-overload]

    def closeness(self, start: Ints, values: Floats, gold: Floats) -> Floats:
        """The share of the tags on which an answer is with the gold, or else with the majority."""
        flags, sizes = as_flags(values, len(self.names)), np.diff(start)
        usual = (np.sign(np.add.reduceat(2 * flags - 1, start[:-1])) + 1) / 2
        usual = np.where(np.isnan(gold)[:, None], usual, as_flags(gold, len(self.names)))
        return 1 - np.abs(flags - usual.repeat(sizes, axis=0)).mean(axis=1)
