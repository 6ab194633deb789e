"""The kinds of answer, and which of them some ratings have. No other code asks that."""

from collections import UserDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.data.labels import Labels, numbers, spelling
from raterwise.data.probabilities import refuse_probability_labels
from raterwise.data.spellings import reconciled
from raterwise.engine.blocks import Array, Ints
from raterwise.errors import InputError
from raterwise.io.table import Table
from raterwise.kinds.base import Kind
from raterwise.kinds.classes.grades import Grades
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.numbers.kind import Numbers
from raterwise.kinds.scales import infer_kind
from raterwise.methods.base import CLASSES, NUMBERS, PAIRS, Method

_OF_SEVERAL_VALUES = {
    "tags": "tags.kind:Tags",
    "pairwise": "pairs.kind:Pairs",
    "spans": "spans.kind:Spans",
    "boxes": "shapes.boxes:Boxes",
    "polygons": "shapes.polygons:Polygons",
    "masks": "shapes.masks:Masks",
    "text": "text.kind:Texts",
}
"""Where these kinds are. Importing them would add a twentieth to a small run on single values."""


class _Kinds(UserDict[str, Any]):
    def __getitem__(self, name: str) -> type[Kind]:
        kind = self.data[name]
        return resolve_name(f"raterwise.kinds.{kind}") if isinstance(kind, str) else kind


KINDS = _Kinds({kind.name: kind for kind in (Classes, Grades, Numbers)}, **_OF_SEVERAL_VALUES)
_SINGLE_VALUES = Classes.name, Grades.name, Numbers.name
"""The kinds that only the values tell apart. The others show in the shape of a table."""
_GIVEN = "it was given"


def named(name: str) -> type[Kind]:
    if name not in KINDS:
        raise InputError(f"the kind must be one of {', '.join(KINDS)}, not {name!r}")
    return KINDS[name]


def at_level(level: str) -> tuple[str, str]:
    """The kind and the level of measurement that the name of either stands for."""
    if level in KINDS:
        return level, KINDS[level].levels[0]
    levels = {name: kind for kind in reversed(_SINGLE_VALUES) for name in KINDS[kind].levels}
    if level not in levels:
        names = ", ".join({**KINDS.data, **levels})
        raise InputError(f"the kind must be one of {names}, not {level!r}")
    return levels[level], level


def of_codes(n_classes: int, name: str | None = None) -> Kind:
    """The kind of labels that are class codes or, without classes, numbers."""
    classes = Grades if name == Grades.name else Classes
    return classes.numbered(n_classes) if n_classes else Numbers()


class Saved(NamedTuple):
    """What a saved model says of the labels."""

    kind: str
    classes: pl.Series

    def check(self, kind: str) -> None:
        if self.kind not in (kind, named(kind).sibling):
            raise InputError(
                f"the model is of {self.kind} ratings, and the ratings, method, kind or classes "
                f"call for {kind}: use another model, or leave out the model"
            )


@dataclass(frozen=True)
class Scheme:
    """What the user, their choice of method and their saved model say about the labels."""

    kind: str | None = None
    classes: Sequence[Any] | pl.Series | None = None
    """All the classes: in order, if the kind is ordinal."""
    reason: str = _GIVEN
    method: Method | None = None
    saved: Saved | None = None

    @classmethod
    def of(
        cls,
        kind: str | None,
        classes: Sequence[Any] | None,
        order: Sequence[Any] | None,
        method: Method | None = None,
        saved: Saved | None = None,
    ) -> "Scheme":
        if order is None:
            return cls(kind and named(kind).name, classes, _GIVEN, method, saved)
        if classes is not None or kind not in (None, Grades.name):
            raise InputError("an order makes the ratings ordinal: leave out classes and kind")
        return cls(Grades.name, order, "an order was given", method, saved)

    @classmethod
    def given(cls, kind: Kind, reason: str) -> "Scheme":
        """For ratings that are known to have this kind, with just these classes."""
        return cls(kind.name, kind.classes if len(kind.classes) else None, reason)

    def _as(self, kind: type[Kind], reason: str) -> "Scheme":
        return replace(self, kind=kind.name, reason=reason)

    def settled(self, table: Table) -> "Scheme":
        """With the kind, if anything shows it before the labels are counted. No row is needed."""
        if self.kind in (None, *_SINGLE_VALUES):
            refuse_probability_labels(table.rows["label"])
        scheme = self._by_shape(table) or self._by_method()
        if self.saved:
            scheme = scheme._by_model(self.saved)
        if scheme.kind and self.method:
            scheme.reader.check(self.method)
        dtype = table.rows["label"].dtype
        wanted = scheme.kind == Grades.name or (scheme.kind is None and table.library == "pandas")
        if isinstance(dtype, pl.Enum) and wanted and scheme.classes is None:
            scheme = replace(scheme, classes=dtype.categories.cast(dtype))
            return scheme._as(Grades, "the labels' type has an order")
        if scheme.kind is None and scheme.classes is not None:
            return scheme._as(Classes, "the classes were listed")
        return scheme

    def _by_shape(self, table: Table) -> "Scheme | None":
        if self.kind not in (None, *_SINGLE_VALUES):
            return self
        single = not (table.pairwise or table.rows["label"].dtype.is_nested())
        possible = [KINDS[name] for name in KINDS if not (single and name in _OF_SEVERAL_VALUES)]
        for kind in reversed(possible):  # The later ones are the more particular.
            if reason := kind.recognise(table):
                if self.kind not in (None, *kind.stands_for):
                    raise InputError(
                        f"{reason}, so they are not {self.kind}: leave out kind and order"
                    )
                return self._as(kind, reason)
        return None

    def _by_method(self) -> "Scheme":
        if self.method is None:
            return self
        name, kinds = self.method.name, self.method.kinds
        if kinds == PAIRS:
            raise InputError(f"{name} needs comparisons: the columns rater, left, right, label")
        if kinds == NUMBERS and self.classes is None and self.kind in (None, Grades.name):
            return self._as(Numbers, f"{name} works on numbers")
        if kinds == CLASSES and self.kind is None:
            return self._as(Classes, f"{name} works on classes")
        return self

    def _by_model(self, saved: Saved) -> "Scheme":
        saved.check(self.kind or (saved.kind if self.classes is None else Classes.name))
        by_method = self.kind == Classes.name and self.reason != _GIVEN
        scheme = self
        if self.kind is None or by_method:
            scheme = self._as(KINDS[saved.kind], "the saved model has that kind")
        by_value = (np.diff(numbers(saved.classes)) > 0).all()
        own_order = scheme.kind == saved.kind == Grades.name and not by_value
        if self.classes is None and (own_order or spelling(saved.classes).is_duplicated().any()):
            return replace(scheme, classes=saved.classes)
        return scheme

    @property
    def reader(self) -> type[Kind]:
        """The kind that reads the labels, which for single values may not be theirs in the end."""
        return KINDS[self.kind or Classes.name]

    @property
    def single_values(self) -> bool:
        return self.reader.name in _SINGLE_VALUES

    def labels(self, spellings: pl.Series, counts: Ints) -> Labels:
        labels = self.reader.distinct(spellings, counts, self.classes)
        if (labels.code < 0).all():
            raise InputError("every label is blank: name the column of answers with --label")
        return labels

    def for_many_values(self, some: pl.Series) -> "Scheme":
        """For more distinct labels than there can be classes, of which these are some."""
        if self.kind is None and 2 * np.isnan(numbers(some)).mean() < 1:
            return self._as(Numbers, "the labels take many values")
        return self

    def decide(self, labels: pl.Series, sample: Callable[[], Array]) -> tuple[Kind, str, Labels]:
        """The kind of ratings with these distinct labels, why, and which labels it merges.

        `sample` gives rows of item, rater and label, and is drawn only if it is needed.
        """
        merged = None
        if self.classes is None and self.reader in (Classes, Grades):
            merged = reconciled(labels, sample)
        merged = merged or Labels(labels, np.arange(len(labels)))

        def as_merged() -> Array:
            item, rater, label = sample()
            return np.stack([item, rater, merged.code[label]])

        name, reason = self.kind, self.reason
        if not name:
            name, reason = infer_kind(merged.values, as_merged)
        kind = KINDS[name].of(merged.values, self.classes, reason)
        if self.saved:
            kind = kind.continuing(self.saved.classes, listed=self.classes is not None)
        return kind, reason, merged
