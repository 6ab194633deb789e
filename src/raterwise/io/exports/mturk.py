"""Mechanical Turk batch results: a row for each assignment."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from raterwise.io import cells, regions, roles
from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.answers import parse_cell, unpack
from raterwise.io.exports.base import Export
from raterwise.io.questions import Question, Reading
from raterwise.io.table import Role

_ANSWER, _INPUT = "Answer.", "Input."
_CLASSIFIER = re.compile(r"\.labels?$", re.I)


def matches(document: Document) -> bool:
    return document.has("HITId", "WorkerId") and bool(base.prefixed(document.columns, _ANSWER))


def read(export: Export) -> Reading:
    answers = base.prefixed(export.header, _ANSWER)
    inputs = _families(base.prefixed(export.header, _INPUT))
    if named := _named(inputs, export.options.item):
        inputs, item = named, "HITId"
    else:
        item = export.chosen("item", "HITId")
        inputs = {} if export.options.item else inputs
    rater = export.chosen("rater", "WorkerId")
    bundled = [name for family in inputs.values() for name in family.values()]
    data = [name for name in base.prefixed(export.header, _INPUT) if name not in bundled]
    own = ["AssignmentStatus", *answers, *bundled]
    table, work, found = export.load(
        item, rater, *own, data=data, key="AssignmentId", time="SubmitTime"
    )
    skip = base.reason(cells.word(table["AssignmentStatus"]) == "rejected", "rejected")
    work = work.with_columns(skip=skip)
    questions = [
        replace(question, aliases=(*question.aliases, *_short_names(question.name)))
        for question in _questions(table, answers, work)
    ]
    # Numbered inputs, such as the two texts of a pair, describe the item unless each is one.
    shown = [table[name] for name in bundled]
    questions = _with_bundles(questions, inputs, table)
    questions = [q if "item" in q.roles.values() else _beside(q, shown) for q in questions]
    return Reading(questions, roles=found)


def _beside(question: Question, shown: list[pl.Series]) -> Question:
    return replace(question, rows=lambda: roles.beside(question.rows(), shown))


def _short_names(name: str) -> tuple[str, ...]:
    whole = name if base.prefixed([name], _ANSWER) else _ANSWER + name
    stem = _CLASSIFIER.sub("", whole)
    return whole, stem, whole[len(_ANSWER) :], stem[len(_ANSWER) :], f"{_ANSWER}taskAnswers.{name}"


def _questions(table: pl.DataFrame, answers: list[str], work: pl.DataFrame) -> Iterable[Question]:
    boxes = defaultdict(list)
    for name in answers:
        column, short = table[name], name[len(_ANSWER) :]
        if fold(short) == "taskanswers":
            yield from unpack(column, work, _task_answers)
        elif (marked := regions.read(column)) is not None:
            rows = base.with_label(work, marked.clone)
            yield Question(name, rows, marks=True, roles=base.answered(name))
        elif "." in short and not _CLASSIFIER.search(short) and _is_box(column):
            boxes[_ANSWER + short.partition(".")[0]].append(column)
        else:
            rows = base.with_label(work, _typed, column)
            minor = base.is_free_text(name, column) or ".inputImageProperties" in name
            yield Question(
                name, rows, minor=minor, tags=name.endswith(".labels"), roles=base.answered(name)
            )
    for name, group in boxes.items():
        aliases = (group[0].name,) * (len(group) == 1)
        own = base.answered(*(box.name for box in group))
        yield Question(name, base.with_label(work, _ticked, name, group), aliases, roles=own)
    # Buttons that each have a name of their own are often the options of one question.
    lone = [group[0].alias(name) for name, group in boxes.items() if len(group) == 1]
    if len(lone) > 1:
        rows = base.with_label(work, _ticked, _ANSWER[:-1], lone)
        yield Question("ticked", rows, wording="which of the boxes is ticked")


def _task_answers(cell: str) -> Iterable[tuple[str, Any]]:
    forms = parse_cell(cell, "Answer.taskAnswers")
    return [pair for form in forms for pair in form.items()]


def _is_box(column: pl.Series) -> bool:
    return bool(column.count()) and cells.word(column.unique()).is_in(["true", "false"]).all()


def _typed(column: pl.Series) -> pl.Series:
    label = cells.read_lists(column.replace("{}", None))
    return label if label.dtype == pl.List else cells.split_tags(label, "|")


def _ticked(question: str, group: list[pl.Series]) -> pl.Series:
    """The options that are true. A lone checkbox is simply true or false."""
    if len(group) == 1:
        return cells.word(group[0])
    options = [base.reason(base.flag(box), box.name[len(question) + 1 :]) for box in group]
    shown = pl.any_horizontal(box.is_not_null() for box in group)
    return pl.select(pl.when(shown).then(pl.concat_list(options).list.drop_nulls())).to_series()


def _families(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """Group names that differ by a number, as `image1` and `image2`, under what they share."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        short = re.sub(r"^(answer|input)\.|\.labels?$", "", name, flags=re.I)
        if numbered := re.fullmatch(r"(\D*?)[_\-. ]?(\d{1,6})(.*)", short):
            before, number, after = numbered.groups()
            families[(before + after).strip("_-. ") or "answer"][int(number)] = name
    return {stem: family for stem, family in families.items() if len(family) > 1}


def _named(inputs: dict[str, dict[int, str]], item: str | None) -> dict[str, dict[int, str]]:
    """The numbered inputs that `--item` names without their number."""
    stem = fold(item or "").removeprefix("input.")
    return {name: family for name, family in inputs.items() if fold(name) == stem}


def _with_bundles(
    questions: list[Question], inputs: dict[str, dict[int, str]], table: pl.DataFrame
) -> list[Question]:
    """Where a HIT shows several items, join their numbered answers into one question."""
    by_name = {question.name: question for question in questions}

    def telling(family: dict[int, str]) -> tuple[int, int]:
        values = pl.concat([table[name] for name in family.values()])
        return values.n_unique(), -int(values.str.len_bytes().sum())

    bundles = []
    for stem, family in _families(by_name).items():
        fitting = {name: shown for name, shown in inputs.items() if family.keys() <= shown.keys()}
        if not fitting:
            continue
        shown = fitting.get(stem) or max(fitting.values(), key=telling)
        parts = [(by_name[name], table[shown[number]]) for number, name in family.items()]
        members = [question for question, _ in parts]
        # Two answers about two inputs of another name may as well be two questions about a pair.
        if stem in fitting or len(family) > 2:
            by_name |= {question.name: replace(question, minor=True) for question in members}
        minor, tags = all(q.minor for q in members), any(q.tags for q in members)
        aliases = (_ANSWER + stem, f"{_ANSWER}{stem}.label")
        own: dict[str, Role] = {shown[number]: "item" for number in family}
        own["HITId"] = "unused"
        own |= base.answered(*(name for q in members for name in q.roles))
        bundles.append(Question(stem, partial(_bundle, parts), aliases, minor, tags, roles=own))
    return [*bundles, *by_name.values()]


def _bundle(parts: list[tuple[Question, pl.Series]]) -> pl.DataFrame:
    return cells.join([question.rows().with_columns(item=shown) for question, shown in parts])
