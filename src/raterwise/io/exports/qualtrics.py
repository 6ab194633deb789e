"""Qualtrics responses, under three header rows or the two of its legacy export."""

import re
from dataclasses import replace

import polars as pl

from raterwise.io import cells
from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.exports.base import Export
from raterwise.io.exports.survey import read_survey
from raterwise.io.questions import Reading

_OWN = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|duration \(in seconds\)|finished|v\d+"
    r"|response(id|set)|recipient.*|external(data)?reference|location.*|distributionchannel"
    r"|userlanguage|q_.*|sc\d+|\(column \d+\)"
    r"|.*_(text|do(_.*)?|first click|last click|page submit|click count)"
)
_SKIPS = {
    **dict.fromkeys(("survey preview", "offline survey preview", "1", "17"), "preview"),
    **dict.fromkeys(("survey test", "2"), "test response"),
    **dict.fromkeys(("spam", "imported spam", "survey preview spam", "8", "9", "12"), "spam"),
}
_UNANSWERED = "-99"


def _is_legacy(document: Document) -> bool:
    """R names columns V1, V2 too, but Qualtrics stops after ten."""
    return document.columns[:10] == [f"V{n}" for n in range(1, 11)] and not document.has("V11")


def matches(document: Document) -> bool:
    dated = any(document.has(name) for name in ("StartDate", "RecordedDate"))
    return _is_legacy(document) or (dated and document.has("ResponseId"))


def _family(name: str) -> str | None:
    """`2_Q5` is a pass of a loop, and `Q5_2` a row of a grid."""
    match = re.fullmatch(r"A?\d+_(.+)", name) or re.fullmatch(r"(.+?)(?:_\d+|\(\d+\))", name)
    return match[1].strip() if match else None


def read(export: Export) -> Reading:
    legacy = _is_legacy(export.first)
    response, status = ("V1", "V7") if legacy else ("ResponseId", "Status")
    rater = export.chosen("rater", response)
    names = [n for n in export.header if n != rater and not _OWN.fullmatch(fold(n))]
    table = export.stack(response, rater, status, *names)
    ids = table[response]
    imports = ids.str.contains("ImportId").fill_null(False)
    first = table["(file)"].is_first_distinct()
    headings = imports.shift(-1, fill_value=False) | (first & ~ids.str.starts_with("R_")) & ~imports
    headings = headings.fill_null(False)
    wordings, kinds = _first_row(table.filter(headings)), _first_row(table.filter(imports))
    table = table.filter(~imports & ~headings)
    table = table.with_columns(pl.col(pl.String).replace(_UNANSWERED, None))
    # Embedded data, such as a panel's worker id, has no question id.
    asked = {n: wordings.get(n) or n for n in names if "QID" in (kinds.get(n) or "QID")}
    skip = cells.word(table[status]).replace_strict(_SKIPS, default=None, return_dtype=pl.String)
    work = pl.DataFrame({"rater": table[rater], "skip": skip})
    embedded = [name for name in names if name not in asked]
    survey = read_survey(table, work, asked, _family, (",",), export.options, embedded)
    return replace(survey, roles=survey.roles | {rater: "rater"})


def _first_row(table: pl.DataFrame) -> dict[str, str]:
    return table.row(0, named=True) if len(table) else {}
