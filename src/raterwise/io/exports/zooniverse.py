"""Zooniverse classifications: a row for each, with its answers as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.answers import Choices, parse_cell, unpack
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading

_EXPORT_FAULT = "unknown answer label"


def matches(document: Document) -> bool:
    return document.has("classification_id", "annotations", "workflow_id")


def read(export: Export) -> Reading:
    subjects = (
        "subject_ids" if all(d.has("subject_ids") for d in export.documents) else "subject_data"
    )
    item, rater = export.chosen("item", subjects), export.chosen("rater", "user_name")
    names = ["workflow_id", "gold_standard", "annotations"]
    table, work, found = export.load(
        item, rater, *names, key="classification_id", time="created_at"
    )
    items = table[item]
    if item == "subject_data":  # Early exports name the subject only as the key of its data.
        items = items.str.extract(r'^\{\s*"([^"]+)"')
    work = work.with_columns(item=items, is_gold=base.flag(table["gold_standard"]))
    wordings: dict[str, str] = {}

    def answers(cell: str) -> Iterator[tuple[str, Any]]:
        for task in _tasks(parse_cell(cell, "annotations")):
            wordings[task["task"]] = task.get("task_label") or ""
            yield task["task"], _value(task.get("value"))

    questions = []
    work = work.with_columns(table["workflow_id"], table["annotations"].replace("NA", None))
    for (name,), own in work.partition_by("workflow_id", as_dict=True).items():
        others = {"other workflow": len(work) - len(own)}
        for question in unpack(own["annotations"], own, answers):
            task = question.name
            named = replace(question, name=f"{name}/{task}", aliases=(task,))
            questions.append(replace(named, wording=wordings[task], left_out=others))
    notes = []
    if len(export.documents) > 1 and table[rater].str.starts_with("not-logged-in-").any():
        notes.append("Anonymous volunteers get new names in each export, so they count anew.")
    return Reading(questions, notes, found | {"workflow_id": "question"})


def _tasks(annotations: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The tasks of a classification, with those inside a combo task."""
    for task in annotations:
        value = task.get("value")
        if isinstance(value, list) and value and isinstance(value[0], dict) and "task" in value[0]:
            yield from _tasks(value)
        elif "task" in task:
            yield task


def _value(value: Any) -> Any:
    if not isinstance(value, list):
        return None if value == _EXPORT_FAULT else value
    if value and all(isinstance(part, dict) and "select_label" in part for part in value):
        return Choices(part.get("label") or part.get("value") for part in value)
    answers = [part for part in value if part != _EXPORT_FAULT]
    return answers if answers or not value else None
