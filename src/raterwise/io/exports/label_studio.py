"""Label Studio: full JSON, and the flat JSON-MIN and CSV."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from raterwise.errors import InputError
from raterwise.io import roles
from raterwise.io.columns import fold
from raterwise.io.document import Document, stems
from raterwise.io.exports import base, studio_regions
from raterwise.io.exports.answers import (
    Answers,
    Choices,
    Marked,
    Submissions,
    Unusable,
    fields,
    unpack,
    with_nothing_found,
)
from raterwise.io.exports.base import Export
from raterwise.io.exports.sorting import single
from raterwise.io.questions import Question, Reading
from raterwise.io.records import as_text, literal, text_column
from raterwise.io.table import Role

_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_NOT_RATINGS = {
    "rejected": "rejected",
    "prediction": "made from a prediction",
    "propagated_annotation": "copied from another task",
}
_UPLOAD = r"^/data/upload/(\d+/)?[0-9a-f]{8}-"
_LOST_GOLD = (
    "This form of export does not mark ground-truth annotations, so any that exist count as "
    "ratings; the full JSON export marks them."
)


def is_full(document: Document) -> bool:
    return document.has("data", "annotations") or document.has("data", "completions")


def is_stored(document: Document) -> bool:
    return bool(document.parse) and document.has("completed_by", "result", "task")


def is_flat(document: Document) -> bool:
    return document.has("id", "annotator", "annotation_id", "lead_time")


def _tasks(document: Document) -> list[dict[str, Any]]:
    """Storage has a file for each annotation, with its task inside."""
    if is_full(document):
        return document.records
    return [done["task"] | {"annotations": [done]} for done in document.records]


def read_full(export: Export) -> Reading:
    documents, options = export.documents, export.options
    tasks = [(at, task) for at, document in enumerate(documents) for task in _tasks(document)]
    item = export.item_field("id", "data", "meta", first=[task for _, task in tasks[:1]])
    items = [item(task) if options.item else task.get("id", n) for n, (_, task) in enumerate(tasks)]
    raters: list[str] | None = None
    notes: list[str] = []
    if len(documents) > 1:
        files = pl.Series([at for at, _ in tasks])
        if options.item is None and len(tasks) > len(documents):
            data = fields([task.get("data") or {} for _, task in tasks])
            items = _items(text_column(items), files, data, notes).to_list()
        work_done = [
            (at, name, _person(done), done.get("id"), done.get("created_at"))
            for name, (at, task) in zip(items, tasks, strict=True)
            for done in _annotations(task)
        ]
        raters = _raters(export, work_done, notes)
    work = Submissions(options)
    written: set[str] = set()
    predicted: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for name, (at, task) in zip(items, tasks, strict=True):
        given = task.get("data") or {}
        drawn = [_drawn(done) for done in _annotations(task)]
        first = next((own for by_question in drawn for own in by_question.values()), [])
        shown = studio_regions.context(first, given)
        work.describe(name, given | shown)
        for done, marked in zip(_annotations(task), drawn, strict=True):
            values: list[tuple[str, Any]] = []
            for question, own in marked.items():
                values += studio_regions.answers(question, own, shown.get("text"))
            for result in done.get("result") or ():
                value = result.get("value")
                if (asked := result.get("from_name")) and not studio_regions.is_drawn(value):
                    values.append((asked, _value(value)))
                    if result.get("type") == "textarea":
                        written.add(asked)
            rater = raters[at] if raters else _person(done)
            work.add(name, rater, values, _skip(done), bool(done.get("ground_truth")), done)
        for _ in task.get("drafts") or ():
            work.add(name, None, (), "draft")
        for made in task.get("predictions") or ():
            for result in made.get("result") or () if isinstance(made, dict) else ():
                said = name, made.get("model_version"), result.get("value"), made.get("score")
                predicted[result.get("from_name")].append(said)
    found: dict[str, Role] = {"id": "item", "task": "item", "completed_by": "rater"}
    found["data"] = "about the item"
    found |= base.answered("annotations", "completions", "result")
    reading = work.reading(found, notes, key="id", time="updated_at")
    questions = []
    for one in map(with_nothing_found, reading.questions):
        minor = one.name not in written if options.verbatim else one.minor or one.name in written
        predictions = partial(_predictions, predicted[one.name], one.tags)
        questions.append(replace(one, minor=minor, predictions=predictions))
    return replace(reading, questions=questions)


def _drawn(annotation: dict[str, Any]) -> dict[str, list[studio_regions.Region]]:
    """The regions by question. One that a separate control labels is there twice, under one id."""
    results = [r for r in annotation.get("result") or () if studio_regions.is_drawn(r.get("value"))]
    labelled = {one.get("id") for one in results if one.get("type") == "labels"} - {None}
    found = defaultdict(list)
    for one in results:
        if one.get("type") == "labels" or one.get("id") not in labelled:
            size = {name: one.get(name) for name in studio_regions.SIZE}
            found[one["from_name"]].append(one["value"] | size)
    return found


def _predictions(made: list[tuple[Any, ...]], tags: bool) -> pl.DataFrame | None:
    """What models answered to one question, unless it is spans or shapes."""
    answers = Answers()
    for _, _, value, _ in made:
        answers.add([("label", _value(value))])
    if not made or {Unusable, Marked} & set(map(type, answers.given["label"][1])):
        return None
    item, model, _, score = (list(column) for column in zip(*made, strict=True))
    label = single(answers.labels("label"), tags)
    scores = text_column(score).cast(pl.Float64, strict=False)
    return pl.DataFrame(
        {"item": text_column(item), "model": text_column(model), "label": label, "score": scores}
    )


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    return task.get("annotations") or task.get("completions") or []


def _person(annotation: dict[str, Any]) -> Any:
    person = annotation.get("completed_by", "1")  # The first versions had a single user.
    return (person.get("email") or person.get("id")) if isinstance(person, dict) else person


def _skip(annotation: dict[str, Any]) -> str | None:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "cancelled"
    if action := annotation.get("last_action"):
        return _NOT_RATINGS.get(action)
    # A person who starts from a prediction takes some time over it.
    if annotation.get("parent_prediction") and annotation.get("lead_time") is None:
        return _NOT_RATINGS["prediction"]
    reviews = [review for review in annotation.get("reviews") or () if isinstance(review, dict)]
    last = max(reviews, key=lambda review: review.get("created_at") or "", default={})
    return "rejected" if last.get("accepted") is False else None


def _value(value: Any) -> Any:
    """Unwrap the controls that other formats lack. `simplify` knows the rest."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict) and len(value) == 1:
        if "taxonomy" in value:
            return Choices(" > ".join(path) for path in value["taxonomy"])
        if "text" in value:
            return Choices(value["text"]) if isinstance(value["text"], list) else value["text"]
    return value


def _raters(export: Export, work: Sequence[tuple[Any, ...]], notes: list[str]) -> list[str] | None:
    """On a team with an installation each, everyone is user 1, and the file is the rater.

    `work` has the file, item, person, id and time of each annotation.
    """
    if len({as_text(person) for _, _, person, *_ in work} - {None}) > 1:
        return None
    # One person's batches have no item in common, and their second export repeats the first.
    once = {rest[1:] if rest[-1] else rest: rest[:2] for rest in work}.values()
    if len(set(once)) == len({item for _, item in once}):
        return None
    notes.append("Every file has the same one annotator, so each file was taken as a rater.")
    return stems(export.documents)


def _items(
    ids: pl.Series, files: pl.Series, data: Sequence[pl.Series], notes: list[str]
) -> pl.Series:
    """Task ids, unless the files number the same data differently. Then, the data itself."""
    best, most = None, (0, 0)
    # Numbers would mislead: a row number starts again in each batch.
    texts = [f for f in data if f.cast(pl.Float64, strict=False).count() < f.count()]
    for field in texts or data:
        key = field.str.replace(_UPLOAD, "")
        tasks = pl.DataFrame({"file": files, "id": ids, "key": key}).drop_nulls()
        named = tasks.unique(["file", "key"], keep="first", maintain_order=True)
        if len(named) >= 0.8 * pl.DataFrame({"file": files, "id": ids}).n_unique():
            shared = len(named) - named["key"].n_unique()
            if (merit := (shared, int(key.str.len_bytes().sum()))) > most:
                best, most = (key, named), merit
    if best is None:
        return ids
    key, named = best
    if named.n_unique(["id", "key"]) == named["id"].n_unique() == named["key"].n_unique():
        return ids
    notes.append(f"Task ids differ between the files, so items are named by {key.name!r}.")
    return key


def read_flat(export: Export) -> Reading:
    item, rater = export.chosen("item", "id"), export.chosen("rater", "annotator")
    names = [n for n in export.header if fold(n) not in _OWN and n not in (item, rater)]
    own = [*names, "annotation_id", "created_at"]
    table, work, found = export.load(item, rater, *own, time="updated_at")
    items, raters, files = table[item], table[rater].replace("", None), table["(file)"]
    notes = [_LOST_GOLD]
    skip = base.reason(raters.is_null(), "no answer")
    if len(export.documents) > 1:
        if export.options.item is None:
            items = _items(items, files, [table[name] for name in names], notes)
        made = zip(files, items, raters, table["annotation_id"], table["created_at"], strict=True)
        if by_file := _raters(export, list(made), notes):
            raters = pl.Series(by_file).gather(files)
    work = work.with_columns(item=items, rater=raters, skip=skip, key=table["annotation_id"])
    # Nothing marks a column as a question, but data is the same for every rater of a task.
    names = [name for name in names if name != items.name]
    data = table.select(table[name].str.replace(_UPLOAD, "") for name in names)
    done = skip.is_null()
    asked = base.varying(data.filter(done), items.filter(done), names)
    if export.options.item is None:
        _refuse_overwritten(roles.beside(work, (data[name] for name in asked)).filter(done))
    work = roles.beside(work, (data[name] for name in names if name not in asked))
    questions = [q for name in names for q in _question(table[name], work, name in asked)]
    return Reading(questions, notes, found | {items.name: "item"})


def _refuse_overwritten(work: pl.DataFrame) -> None:
    """A field of the user's data that is called id takes the place of the task's id."""
    structure = roles.Structure(work)
    for name in structure.telling_apart(roles.others(work)):
        if structure.repeated_share() > 0.25 and structure.could_name_items(name):
            raise InputError(
                f"annotators answer one 'id' for different {name!r}, so it is a field of your data "
                f"and not the task's id: give --item {name!r}, or the full JSON export"
            )


def _question(column: pl.Series, work: pl.DataFrame, asked: bool) -> list[Question]:
    own = work.drop(roles.marked(column.name), strict=False)
    unpacked = partial(unpack, column, own, partial(_cell, column.name))
    if asked or column.str.contains(r'^\[\{.*"(original_width|labels)"').any():
        return list(map(with_nothing_found, unpacked()))
    found = Question(
        column.name, lambda: unpacked()[0].rows(), minor=True, roles=base.answered(column.name)
    )
    return [found] * bool(column.count())


def _cell(name: str, cell: str) -> Iterator[tuple[str, Any]]:
    value = literal(cell) if re.match(r'\{"|\[[{"\]]', cell) else cell
    if isinstance(value, list) and value and all(map(studio_regions.is_drawn, value)):
        yield from studio_regions.answers(name, value, None)
    else:
        yield name, _value(value)
