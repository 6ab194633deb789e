"""The tables as the sheets of an xlsx workbook."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs
from rustpy_xlsxwriter import FastExcel, Format

from raterwise import progress
from raterwise.analysis.findings import Findings
from raterwise.display.wording import as_text
from raterwise.io.write import atomic
from raterwise.results.review import review_list
from raterwise.results.summary import describe

# Excel's limits.
MOST_ROWS = 1_048_576
MOST_CHARACTERS = 32_767
_MOST_DIGITS = 15


def _for_excel(column: pl.Series) -> pl.Series:
    """The column as numbers or booleans if Excel can hold them exactly, or else as text."""
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() < 10**_MOST_DIGITS).all():
        return column.cast(pl.Int64)
    if column.dtype.is_float():
        return column.cast(pl.Float64)
    return column if column.dtype == pl.Boolean else as_text(column)


def _format(column: pl.Series) -> Format:
    if column.dtype == pl.String:
        return Format().set_num_format("@")  # What is typed in, such as a decision, stays text too.
    computed = column.dtype.is_float() and column.name not in ("item", "rater", "label")
    return Format().set_num_format("0.000") if computed else Format()


def _add_sheet(book: FastExcel, name: str, table: pl.DataFrame, widest: int = 60) -> None:
    """The library goes by a column's type, and never takes text for a formula or a link."""

    def width(column: pl.Series) -> float:
        lengths = [len(value) for value in column.head(1000) if isinstance(value, str)]
        return min(max(len(column.name) + 2, 9, *lengths), widest) + 2

    header = Format().set_bold().set_border_bottom("thin").set_background_color("#EEF2F7")
    book.sheet(
        name,
        table.with_columns(cs.string().str.head(MOST_CHARACTERS)),
        column_widths=list(map(width, table)),
        column_formats=list(map(_format, table)),
        header_format=header,
        autofilter=True,
        ignore_errors=[column.name for column in table if column.dtype == pl.String],
    )


def _summary(findings: Findings, tables: dict[str, pl.DataFrame]) -> Iterator[tuple[str, str]]:
    yield from describe(findings.summary)
    for name, table in tables.items():
        texts = (column for column in table if column.dtype == pl.String)
        if cut := sum(int((text.str.len_chars() > MOST_CHARACTERS).sum()) for text in texts):
            limit = f"Excel's {MOST_CHARACTERS:,} characters"
            yield "Note", f"In {name}, {cut:,} cells were cut to {limit}."
        if len(table) >= MOST_ROWS:
            yield "Note", f"{name} has more rows than a sheet can hold, and goes on in {name} 2."


def _to_decide(findings: Findings) -> pl.DataFrame:
    """The review list with an empty column, which `read_gold` reads once it is filled in."""
    rows = review_list(findings, 1000)
    if "votes" not in rows:
        return rows
    shown = rows.columns[rows.get_column_index("votes") + 1 :]
    first = rows.select("item", *shown, "votes", "label", decision=pl.lit(None, pl.String))
    return first.hstack(rows.drop(first.columns, strict=False))


def write_workbook(findings: Findings, path: Path) -> Path:
    """Write the summary, the items, the raters, and the items most worth rating again."""
    found = {"Items": findings.items, "Raters": findings.raters, "Review": _to_decide(findings)}
    tables = {name: pl.DataFrame([*map(_for_excel, table)]) for name, table in found.items()}
    summary = pl.DataFrame(list(_summary(findings, tables)), ["about", "summary"], orient="row")
    progress.say("Writing the workbook")
    with atomic(path) as draft, draft.open("wb") as file:
        book = FastExcel(file).freeze(row=1, col=1)
        _add_sheet(book, "Summary", summary, widest=140)
        for name, table in tables.items():
            for number, first in enumerate(range(0, max(len(table), 1), MOST_ROWS - 1), 1):
                title = name if number == 1 else f"{name} {number}"
                _add_sheet(book, title, table.slice(first, MOST_ROWS - 1))
        book.save()
    return path
