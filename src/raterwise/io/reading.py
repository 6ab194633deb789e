"""Read ratings from anything, and plain lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.forks import refuse_if_forked
from raterwise.io.assemble import assemble
from raterwise.io.codes import Coder
from raterwise.io.exports import read_export
from raterwise.io.frames import library_of
from raterwise.io.opening import documents
from raterwise.io.plain import read_plain
from raterwise.io.questions import ALL, Question, Reading, choose
from raterwise.io.records import uncollected
from raterwise.io.sources import is_paths
from raterwise.io.table import DEFAULTS, ReadOptions, Table
from raterwise.io.wide import read_wide


def read(
    source: Any, options: ReadOptions = DEFAULTS, coder: Callable[[], Coder] | None = None
) -> Table:
    """Read the ratings in a path, several paths, a folder, "-", a stream or a table in memory.

    With a `coder`, long files are coded a piece at a time: see `Table.codebook`.
    """
    refuse_if_forked()
    if isinstance(source, Table):
        return source

    def pick(reading: Reading) -> list[Question]:
        return [choose(reading, options.question or reading.asked)]

    return _tables(source, options, pick, coder).popitem()[1]


def read_questions(source: Any, options: ReadOptions = DEFAULTS) -> dict[str, Table]:
    """Read every question of the input, by name, in one pass. Boxes for remarks are none."""
    refuse_if_forked()
    if isinstance(source, Table):
        return {"label": source}

    def pick(reading: Reading) -> list[Question]:
        main = [question for question in reading.questions if not question.minor]
        pooled = [question for question in reading.questions if question.name == ALL]
        return main or pooled or [choose(reading, None)]

    return _tables(source, replace(options, question=ALL), pick)


@uncollected()
def _tables(
    source: Any,
    options: ReadOptions,
    pick: Callable[[Reading], Sequence[Question]],
    coder: Callable[[], Coder] | None = None,
) -> dict[str, Table]:
    opened = documents(source, options)
    # A survey is a table of raters by items too, and reads better for being recognised.
    may_be_export = options.layout in (None, "raters-by-items") and options.header
    reading = read_export(opened, options) if may_be_export else None
    if reading is None and options.layout:
        reading = read_wide(opened, options)
    reading = reading or read_plain(opened, options, coder if is_paths(source) else None)
    names = list(dict.fromkeys(name for document in opened for name in document.columns))
    tables = {one.name: assemble(reading, one, names, options) for one in pick(reading)}
    found = next(iter(tables.values())).roles
    passed = [
        question.name
        for question in reading.questions
        if question.name not in tables and found.get(question.name, "unused") == "unused"
    ]
    unasked = passed and options.question in (None, ALL) and not options.label
    notes = [f"These were not read as questions: {examples(passed, 5)}."] if unasked else []
    return {
        name: replace(table, notes=(*table.notes, *notes), library=library_of(source))
        for name, table in tables.items()
    }


def read_rows(source: Any) -> pl.DataFrame:
    """Read every column of any plain table. Those of a text file are text."""
    tables = []
    for document in documents(source):
        if not document.columns:
            raise InputError(f"{document.name} is empty: give a table with a header row")
        tables.append(document.select(document.columns))
    return pl.concat(tables, how="diagonal_relaxed")
