"""The full report of Appen, Figure Eight and CrowdFlower: a row for each judgment."""

from functools import partial

import polars as pl

from raterwise.io import roles
from raterwise.io.codes import blanked
from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.base import Export
from raterwise.io.questions import Question, Reading


def matches(document: Document) -> bool:
    return document.has("_unit_id", "_worker_id")


def is_merged(document: Document) -> bool:
    return document.has("_unit_id", "_trusted_judgments")


def read(export: Export) -> Reading:
    item, rater = export.chosen("item", "_unit_id"), export.chosen("rater", "_worker_id")
    names = [
        name
        for name in export.header
        if not fold(name).startswith(("_", "orig_", "(column"))
        and not fold(name).endswith(("_gold", "_gold_reason"))
    ]
    golds = [f"{name}_gold" for name in names]
    own = ["_unit_id", "_tainted", "_golden", *names, *golds]
    table, work, found = export.load(item, rater, *own, key="_id", time="_created_at")
    skip = base.reason(base.flag(table["_tainted"]), "tainted")
    withdrawn = ~base.flag(table["_golden"])
    # Answers and uploaded columns stand side by side, but only answers differ within a unit.
    asked = base.varying(table, table["_unit_id"], names)
    asked += [name for name in names if table[f"{name}_gold"].count()]
    asked = asked or [name for name in names if export.first.has(f"{name}_gold")]
    data = [name for name in names if name not in (*asked, item, rater)]
    work = roles.beside(work.with_columns(skip=skip), (table[name] for name in data))

    def rows(name: str) -> pl.DataFrame:
        known = blanked(table[f"{name}_gold"], withdrawn)
        own = work.drop(roles.marked(name), strict=False)
        return own.with_columns(label=_lines(table[name]), known=_lines(known))

    def question(name: str) -> Question:
        minor = name not in asked or base.is_free_text(name, table[name])
        return Question(name, partial(rows, name), minor=minor, roles=base.answered(name))

    return Reading(list(map(question, names)), roles=found)


def _lines(column: pl.Series) -> pl.Series:
    """Checkboxes are joined by line breaks."""
    if not column.str.contains(r"\S\s*\n\s*\S").any():
        return column
    return column.str.extract_all(r"[^\r\n]+")
