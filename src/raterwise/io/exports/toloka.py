"""Toloka assignments: a row for each task within a page of tasks."""

from functools import partial

import polars as pl

from raterwise.errors import InputError
from raterwise.io import cells
from raterwise.io.codes import blanked
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.base import Export
from raterwise.io.questions import Question, Reading

_TASK, _WORKER, _STATUS = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"


def _has_tasks(document: Document) -> bool:
    return all(base.prefixed(document.columns, prefix) for prefix in ("INPUT:", "OUTPUT:"))


def matches(document: Document) -> bool:
    return _has_tasks(document) and not is_merged(document)


def is_merged(document: Document) -> bool:
    return _has_tasks(document) and bool(base.prefixed(document.columns, "CONFIDENCE:"))


def read(export: Export) -> Reading:
    rater = export.chosen("rater", _WORKER)
    if lacking := [document.name for document in export.documents if not document.has(rater)]:
        raise InputError(
            f"{lacking[0]} is a Toloka export without {rater}, so it does not say who gave "
            "each rating: download the results again with the Toloker ID column"
        )
    if export.options.item or all(document.has(_TASK) for document in export.documents):
        keys = [export.chosen("item", _TASK)]
    else:
        keys = base.prefixed(export.header, "INPUT:")
    outputs = {name: name.partition(":")[2] for name in base.prefixed(export.header, "OUTPUT:")}
    golden = [f"GOLDEN:{short}" for short in outputs.values()]
    own, data = [*keys, _STATUS, *outputs, *golden], base.prefixed(export.header, "INPUT:")
    key, time = "ASSIGNMENT:assignment_id", "ASSIGNMENT:submitted"
    table, work, found = export.load(keys[0], rater, *own, data=data, key=key, time=time)
    status = cells.word(table[_STATUS])
    work = work.with_columns(
        item=pl.concat_str([table[key].fill_null("") for key in keys], separator=" | "),
        skip=blanked(status, status.is_in(["approved", "accepted", "submitted"])),
    )

    def rows(name: str) -> pl.DataFrame:
        label, known = table[name], table[f"GOLDEN:{outputs[name]}"]
        return work.with_columns(label=cells.read_lists(label), known=cells.read_lists(known))

    def question(name: str) -> Question:
        minor, own = base.is_free_text(name, table[name]), base.answered(name)
        return Question(name, partial(rows, name), (outputs[name],), minor, roles=own)

    return Reading(list(map(question, outputs)), roles=found | dict.fromkeys(keys, "item"))
