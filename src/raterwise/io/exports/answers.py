"""Answers that are given as JSON, in records or in the cells of a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, regions, roles
from raterwise.io.exports.base import answered, is_remark, with_label
from raterwise.io.questions import Question, Reading
from raterwise.io.records import as_text, literal, text_column
from raterwise.io.table import About, ReadOptions, Role

_WRAPPERS = ("label", "labels", "choice", "rating", "number", "selected")
_DRAWN = ("entities", "boundingBoxes", "polygons")
"""What the crowd elements of SageMaker and Mechanical Turk call their lists."""
_PLACES = ("start", "x", "points", "left", "startOffset", "start_offset", "rle")


class Choices(list[Any]):
    """A list in which a format puts even a single choice."""


class Unusable(str):
    """An answer that is not a label, and what it is instead."""


class Marked(partial[Any]):
    """Gives a list of spans or shapes, or a mask. It is called only if its question is read."""


def _regions(labels: list[Any]) -> pl.Series:
    answers = [label() if isinstance(label, Marked) else label for label in labels]
    parts = [regions.as_part(p) or {} for one in answers if isinstance(one, list) for p in one]
    if any("points" in part for part in parts):  # A box among outlines is one of them.
        answers = [[_outline(regions.as_part(part) or {}) for part in one] for one in answers]
    shape = next(filter(None, map(regions.shape_of, answers)), regions.SPAN)
    return regions.from_values(answers, shape)


def _outline(part: dict[str, Any]) -> dict[str, Any]:
    return {"points": regions.outline(part), "label": part["label"]} if "x" in part else part


def with_nothing_found(question: Question) -> Question:
    """For a tool that writes nothing where a rater marked nothing."""

    def rows() -> pl.DataFrame:
        found = question.rows()
        if (shape := regions.fields(found["label"])) != regions.MASK:
            return found.with_columns(pl.col("label").fill_null([]))
        size = pl.col("label").struct.field("size").first(ignore_nulls=True).over("item")
        sizes = found.select(size).to_series()
        empty = [own and {"size": own, "counts": [own[0] * own[1]]} for own in sizes.to_list()]
        return found.with_columns(pl.col("label").fill_null(regions.from_values(empty, shape)))

    return replace(question, rows=rows) if question.marks else question


def simplify(value: Any) -> Any:
    """Reduce a JSON answer to a label, a list of labels, None, `Marked` or `Unusable`."""
    if isinstance(value, Marked):
        return value
    if isinstance(value, dict):
        if len(value) == 1:  # By far the most answers are one number or one choice.
            ((key, inner),) = value.items()
            if type(inner) is str and key in _WRAPPERS:
                return inner
            if key == "choices" and type(inner) is list and set(map(type, inner)) == {str}:
                return Choices(inner)
        for key in _WRAPPERS:
            if key in value and not isinstance(value[key], bool) and not is_region(value):
                return simplify(value[key])
        for key in _DRAWN:
            if isinstance(value.get(key), list):
                return Marked(value[key].copy)
        if "choices" in value and not is_region(value):
            return Choices(simplify(value["choices"])) if value["choices"] else None
        if value and all(isinstance(on, bool) for on in value.values()):
            ticked = Choices(option for option, on in value.items() if on)
            return ticked if len(value) > 1 else as_text(bool(ticked))
        return Unusable("points or other structures") if value else None
    if not isinstance(value, list):
        return as_text(value)
    if value and all(map(regions.as_part, value)):
        return Marked(value.copy)
    parts = [simplify(part) for part in value]
    if any(isinstance(part, list | Marked | Unusable) for part in parts):
        one = len(parts) == 1 and isinstance(value[0], dict)
        return parts[0] if one else Unusable("points or other structures")
    wrapped = isinstance(value, Choices) or (value and isinstance(value[0], dict))
    return (Choices if wrapped else list)(part for part in parts if part is not None)


def is_region(value: dict[str, Any]) -> bool:
    return not value.keys().isdisjoint(_PLACES)


def parse_cell(cell: str, column: str) -> Any:
    if (value := literal(cell)) is cell:
        raise InputError(
            f"a cell of {column} is not valid JSON ({examples([cell])}): "
            "use the file as it was exported, since a spreadsheet cuts long cells short"
        )
    return value


class Answers:
    """Gathers, question by question, the answers of a run of submissions."""

    def __init__(self) -> None:
        self.count = 0
        self.given: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    def add(self, values: Iterable[tuple[str, Any]]) -> None:
        """Take one submission's questions and JSON answers."""
        for question, value in values:
            rows, labels = self.given[question]
            label = value if type(value) is str else simplify(value)
            if rows and rows[-1] == self.count:
                labels[-1] = Unusable("several answers from one rater")
            elif label is not None:
                rows.append(self.count)
                labels.append(label)
        self.count += 1

    def labels(self, question: str) -> pl.Series:
        """The label of each submission, null where it has none."""
        rows, labels = self.given[question]
        kinds = set(map(type, labels))
        if Unusable in kinds:
            what = next(label for label in labels if isinstance(label, Unusable))
            raise InputError(
                f"the question {question!r} holds {what}, not labels: "
                "choose a question with classes, numbers, text, spans, boxes, polygons or masks"
            )
        if Marked in kinds:
            values = _regions(labels)
        elif kinds <= {str}:
            values = text_column(labels)
        else:
            # Making a list in polars is slow, and few are distinct.
            distinct: dict[tuple[str, ...], int] = {}
            lists = (tuple(label) if isinstance(label, list) else (label,) for label in labels)
            codes = [distinct.setdefault(tags, len(distinct)) for tags in lists]
            values = pl.Series(list(map(text_column, distinct)), dtype=cells.TAGS).gather(codes)
        at = pl.repeat(None, self.count, dtype=pl.UInt32, eager=True)
        return values.gather(at.scatter(rows, pl.int_range(len(rows), eager=True)) if rows else at)

    def questions(self, work: pl.DataFrame, at: pl.Series | None = None) -> list[Question]:
        """The questions, given a row of `work` for each submission, or each row's submission."""

        def label(name: str) -> pl.Series:
            return self.labels(name) if at is None else self.labels(name).gather(at)

        found = []
        for name, (_, labels) in self.given.items():
            kinds = set(map(type, labels))
            minor = Unusable in kinds or is_remark(name, labels, self.count) or not any(labels)
            rows, marks = with_label(work, label, name), Marked in kinds
            found.append(Question(name, rows, (), minor, list in kinds, marks=marks))
        return found


def unpack(
    column: pl.Series, work: pl.DataFrame, values: Callable[[str], Iterable[tuple[str, Any]]]
) -> list[Question]:
    """The questions in a column of JSON. Each distinct cell is parsed once."""
    distinct = column.drop_nulls().unique(maintain_order=True)
    answers = Answers()
    for cell in distinct.to_list():
        answers.add(values(cell))
    found = answers.questions(work, column.cast(pl.Enum(distinct)).to_physical())
    return [replace(question, roles=answered(column.name)) for question in found]


class Submissions:
    """Gathers the work in a format made of records."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._work: list[tuple[Any, Any, str | None, bool]] = []
        self._answers = Answers()
        self._others: list[Mapping[str, Any]] = []
        self._data: dict[Any, Mapping[str, Any]] = {}

    def add(
        self,
        item: Any,
        rater: Any,
        values: Iterable[tuple[str, Any]],
        skip: str | None = None,
        is_gold: bool = False,
        record: Mapping[str, Any] | None = None,
    ) -> None:
        """`record` is the submission, for those of its fields that are asked for."""
        self._work.append((item, rater, skip, is_gold))
        self._others.append(record or {})
        self._answers.add(values)

    def describe(self, item: Any, data: Mapping[str, Any]) -> None:
        """Note the user's own fields of an item."""
        self._data.setdefault(as_text(item), data)

    def reading(
        self, found: dict[str, Role], notes: Sequence[str] = (), key: str = "", time: str = ""
    ) -> Reading:
        """`key` and `time` are the fields with a submission's id, and with when it was made."""
        item, rater, skip, is_gold = zip(*self._work, strict=True) if self._work else [()] * 4
        work = pl.DataFrame(
            {"item": text_column(item), "rater": text_column(rater), "skip": text_column(skip)}
        )
        work = work.with_columns(is_gold=pl.Series(is_gold, dtype=pl.Boolean))
        if key:
            work = work.with_columns(key=text_column(one.get(key) for one in self._others))
        wanted = {*self._options.keep, *[time] * (self._options.repeats == "last")}
        work = roles.beside(work, fields(self._others, wanted) if wanted else ())
        data = fields(list(self._data.values()))
        by_item = roles.with_key(text_column(self._data).alias("item"), data) if data else None
        return Reading(self._answers.questions(work), notes, found, About(by_item))


def fields(records: Sequence[Mapping[str, Any]], wanted: set[str] | None = None) -> list[pl.Series]:
    keys = dict.fromkeys(chain.from_iterable(records))
    return [
        text_column(record.get(key) for record in records).alias(key)
        for key in keys
        if wanted is None or key in wanted
    ]
