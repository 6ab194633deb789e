"""Google Forms responses: a timestamp, then a column for each question or row of a grid."""

import re
from dataclasses import replace

import polars as pl

from raterwise.io import columns
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.base import Export
from raterwise.io.exports.survey import read_survey
from raterwise.io.questions import Reading

_TIMESTAMPS = {
    *("timestamp", "zeitstempel", "horodateur", "marca temporal", "carimbo de data/hora"),
    *("informazioni cronologiche", "tijdstempel", "отметка времени", "タイムスタンプ", "时间戳记"),
}


def matches(document: Document) -> bool:
    """A log of ratings may start with a timestamp too, but it has the usual names."""
    names = document.columns
    if len(names) < 3 or columns.fold(names[0]) not in _TIMESTAMPS or document.parse:
        return False
    return len(columns.roles(names)) < 2 and any(re.search(r"[ ?\[\d]", n) for n in names[1:])


def _grid(name: str) -> str | None:
    row = re.fullmatch(r"(.*?)\s*\[.*\]( \(\d+\))?", name, re.S)
    return (row[1] or "grid") if row else None


def read(export: Export) -> Reading:
    names = export.header
    table = export.stack(*names)
    rater = export.chosen("rater", "")
    added = ~table[names[0]].str.contains(r"\d").fill_null(True)  # Such as a row of totals.
    raters = table[rater] if rater else (~added).cum_sum().cast(pl.String)
    work = pl.DataFrame({"rater": raters, "skip": base.reason(added, "not a response")})
    # A quiz adds a column of points and one of feedback to each question.
    asked = [n for n in names[1:] if n != rater and not n.endswith(("[Score]", "[Feedback]"))]
    survey = read_survey(
        table, work, {name: name for name in asked}, _grid, (";", ", "), export.options
    )
    numbered = ["Raters are the responses, numbered from 1; --rater names a column instead."]
    notes = [*survey.notes, *numbered * (not rater)]
    return replace(survey, notes=notes, roles=survey.roles | {rater: "rater"})
