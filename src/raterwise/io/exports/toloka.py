"""Toloka assignments: a row for each task within a page of tasks."""

from functools import partial

import polars as pl

from raterwise.errors import InputError
from raterwise.io import cells
from raterwise.io.codes import blanked
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.base import Documents, Format
from raterwise.io.questions import Question, Reading
from raterwise.io.table import ReadOptions

_TASK, _WORKER, _STATUS = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"


def _has_tasks(document: Document) -> bool:
    return all(base.prefixed(document.columns, prefix) for prefix in ("INPUT:", "OUTPUT:"))


def _is_aggregated(document: Document) -> bool:
    return _has_tasks(document) and bool(base.prefixed(document.columns, "CONFIDENCE:"))


def _read(documents: Documents, options: ReadOptions) -> Reading:
    header = base.header(documents)
    rater = base.chosen(documents, options, "rater", _WORKER)
    if lacking := [document.name for document in documents if not document.has(rater)]:
        raise InputError(
            f"{lacking[0]} is a Toloka export without {rater}, so it does not say who gave "
            "each rating: download the results again with the Toloker ID column"
        )
    if options.item or all(document.has(_TASK) for document in documents):
        keys = [base.chosen(documents, options, "item", _TASK)]
    else:
        keys = base.prefixed(header, "INPUT:")
    outputs = {name: name.partition(":")[2] for name in base.prefixed(header, "OUTPUT:")}
    golden = [f"GOLDEN:{short}" for short in outputs.values()]
    own, data = [*keys, _STATUS, *outputs, *golden], base.prefixed(header, "INPUT:")
    key, time = "ASSIGNMENT:assignment_id", "ASSIGNMENT:submitted"
    loaded = base.load(documents, options, keys[0], rater, own, data=data, key=key, time=time)
    table = loaded.table
    status = cells.word(table[_STATUS])
    work = loaded.work.with_columns(
        item=pl.concat_str([table[key].fill_null("") for key in keys], separator=" | "),
        skip=blanked(status, status.is_in(["approved", "accepted", "submitted"])),
    )

    def rows(name: str) -> pl.DataFrame:
        label, known = table[name], table[f"GOLDEN:{outputs[name]}"]
        return work.with_columns(label=cells.read_lists(label), known=cells.read_lists(known))

    def question(name: str) -> Question:
        minor, own = base.is_free_text(name, table[name]), base.answered(name)
        return Question(name, partial(rows, name), (outputs[name],), minor, roles=own)

    return Reading(list(map(question, outputs)), roles=loaded.roles | dict.fromkeys(keys, "item"))


FORMAT = Format("Toloka", lambda d: _has_tasks(d) and not _is_aggregated(d), _read)
AGGREGATED = base.refusal(
    "Toloka's aggregated result", _is_aggregated, "download the pool's assignments instead"
)
