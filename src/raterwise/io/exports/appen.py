"""The full report of Appen, Figure Eight and CrowdFlower: a row for each judgment."""

from functools import partial

import polars as pl

from raterwise.io import roles
from raterwise.io.codes import blanked
from raterwise.io.columns import fold
from raterwise.io.exports import base
from raterwise.io.exports.base import Documents, Format
from raterwise.io.questions import Question, Reading
from raterwise.io.table import ReadOptions


def _read(documents: Documents, options: ReadOptions) -> Reading:
    header = base.header(documents)
    item = base.chosen(documents, options, "item", "_unit_id")
    rater = base.chosen(documents, options, "rater", "_worker_id")
    names = [
        name
        for name in header
        if not fold(name).startswith(("_", "orig_", "(column"))
        and not fold(name).endswith(("_gold", "_gold_reason"))
    ]
    golds = [f"{name}_gold" for name in names]
    own = ["_unit_id", "_tainted", "_golden", *names, *golds]
    loaded = base.load(documents, options, item, rater, own, key="_id", time="_created_at")
    table = loaded.table
    skip = base.reason(base.flag(table["_tainted"]), "tainted")
    withdrawn = ~base.flag(table["_golden"])
    # Answers and uploaded columns stand side by side, but only answers differ within a unit.
    asked = base.varying(table, table["_unit_id"], names)
    asked += [name for name in names if table[f"{name}_gold"].count()]
    asked = asked or [name for name in names if documents[0].has(f"{name}_gold")]
    data = [name for name in names if name not in (*asked, item, rater)]
    work = roles.beside(loaded.work.with_columns(skip=skip), (table[name] for name in data))

    def rows(name: str) -> pl.DataFrame:
        known = blanked(table[f"{name}_gold"], withdrawn)
        own = work.drop(roles.marked(name), strict=False)
        return own.with_columns(label=_lines(table[name]), known=_lines(known))

    minor = {name: name not in asked or base.is_free_text(name, table[name]) for name in names}
    found = [Question(n, partial(rows, n), minor=minor[n], roles=base.answered(n)) for n in names]
    return Reading(found, roles=loaded.roles)


def _lines(column: pl.Series) -> pl.Series:
    """Checkboxes are joined by line breaks."""
    if not column.str.contains(r"\S\s*\n\s*\S").any():
        return column
    return column.str.extract_all(r"[^\r\n]+")


FORMAT = Format("Appen", lambda document: document.has("_unit_id", "_worker_id"), _read)
AGGREGATED = base.refusal(
    "Appen's aggregated report",
    lambda document: document.has("_unit_id", "_trusted_judgments"),
    "download the full report instead",
)
