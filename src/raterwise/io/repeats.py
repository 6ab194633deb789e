"""Rows that do not vote: those marked as rejected, and answers that a later one replaces."""

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, roles
from raterwise.io.codes import Codebook
from raterwise.io.roles import Structure, marked

NOT_WORK = ("rejected", "discarded", "cancelled", "canceled", "excluded", "draft", "skipped")
"""The states of a rating in which it does not count."""

_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d-%b-%Y"]
_DAYS += ["%d %b %Y", "%b %d, %Y"]
_FORMATS = ["%+", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S%.f%#z"]
_FORMATS += ["%a %b %d %H:%M:%S %Y", *_DAYS, *(f"{d} {clock}" for d in _DAYS for clock in _CLOCKS)]


def without_rejected(
    rows: pl.DataFrame, codebook: Codebook
) -> tuple[pl.DataFrame, dict[str, int], list[str]]:
    """Leave out the rows that a column of a plain table marks as rejected, and say so."""
    left_out: dict[str, int] = {}
    notes = []
    for name in roles.others(rows):
        if columns.hint(name) != "status":
            continue
        state = cells.word(cells.as_strings(rows[marked(name)]))
        last = columns.words(name)[-1]
        if last == "approved":
            out = state.is_in(["false", "no", "n", "0", "0.0", "rejected"])
        elif last.endswith(("ed", "exclude")):
            out = state.is_in(["true", "yes", "y", "x", "1", "1.0", *NOT_WORK])
        else:
            out = state.is_in([*NOT_WORK, "reject", "declined", "invalid", "deleted"])
        if not (out := out.fill_null(False)).any():
            continue
        # Papers and applications are rejected too, whatever their raters said.
        whole = Structure(rows, codebook).is_fixed(name, "item") and not last.startswith("exclude")
        if whole and 2 < codebook.column(rows.filter(out), "item").n_unique() <= out.sum() / 2:
            notes.append(f"{name!r} rejects whole items, so their ratings still count.")
            continue
        left_out["rejected"] = left_out.get("rejected", 0) + int(out.sum())
        notes.append(f"Rows that {name!r} marks as rejected were left out.")
        rows = rows.filter(~out)
    return rows, left_out, notes


def latest(rows: pl.DataFrame, vote: list[str]) -> tuple[pl.DataFrame, str]:
    """Keep the last answer among rows that agree in `vote`, and say what made it the last."""
    answered = pl.col("label").is_not_null()
    again = rows.with_row_index("row").filter(answered).filter(pl.struct(vote).is_duplicated())
    names = [name for name in roles.others(rows) if columns.hint(name) in ("time", "round")]
    names.sort(key=_precedence)
    readings = {name: _moments(again[marked(name)], name) for name in names}
    readings = {name: found for name, found in readings.items() if found}

    def replaced(reading: int) -> pl.Series:
        ordered = again.sort([*(found[reading] for found in readings.values()), "row"])
        return ordered.filter(~pl.struct(vote).is_last_distinct())["row"].sort()

    if not (earlier := replaced(0)).equals(replaced(-1)):
        raise InputError(
            f"the dates in {examples(readings)} could have the day or the month first, and that "
            "decides which answer is the last: write them as 2026-01-31"
        )
    kept = rows.filter(~pl.row_index().is_in(earlier.implode()))
    return kept, examples(readings) or "the order of the rows"


def _precedence(name: str) -> tuple[bool, ...]:
    """An edit comes before a submission, a day before its time, and any time before a round."""
    spaced = columns.words(name)
    edited = bool({"updated", "modified"}.intersection(spaced))
    return columns.hint(name) == "round", not edited, spaced == ["time"]


def _moments(column: pl.Series, name: str) -> list[pl.Series]:
    """Each way to read a column as times. It has none if it holds how long the work took."""
    if column.dtype.is_temporal():
        return [column] * (column.dtype != pl.Duration)
    text = cells.as_strings(column).str.strip_chars().replace("", None)
    if not text.count():
        return []
    numbers = cells.as_numbers(text)
    if numbers.count() == text.count():
        return [numbers] * (columns.words(name) != ["time"] or (numbers > 1e9).all())
    if columns.hint(name) == "round":
        return []
    text = text.str.replace(r" (GMT[+-][\d:]+|UTC|GMT|[A-Z]{1,2}[SDE]T)\b", "")
    text = text.str.replace(r"^(\d\d?:\d\d)", "2000-01-01 $1")
    parsed = [
        text.str.to_datetime(form, time_unit="us", strict=False).dt.epoch() for form in _FORMATS
    ]
    found = []
    for unlike in ("%d/%m", "%m/%d"):
        fitting = (one for form, one in zip(_FORMATS, parsed, strict=True) if unlike not in form)
        if (moments := pl.select(pl.coalesce(fitting)).to_series()).count() == text.count():
            found.append(moments)
    if not found:
        raise InputError(
            f"--repeats last cannot order {name!r}, which holds {examples(text.drop_nulls())}: "
            "write times as 2026-01-31 10:05, or remove the column to go by the order of the rows"
        )
    return found
