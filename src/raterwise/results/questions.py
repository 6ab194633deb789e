"""Every question of an input at once: their gold, their results, and a folder for each."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from raterwise import io
from raterwise.errors import InputError, examples
from raterwise.io import columns, ownership
from raterwise.io.gold import sources
from raterwise.io.write import protect, replacing, write_csv
from raterwise.results import outputs
from raterwise.results.result import Result

_LONGEST_FOLDER = 60
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|items")
"""Windows' devices, and the folder in which a cluster writes the item table."""


def _asking(rows: pl.DataFrame, names: Sequence[str]) -> pl.Series | None:
    """The question of each row, if one column alone holds nothing but their names."""
    found = {}
    for column in rows.select(~cs.nested()).cast(pl.String) if rows.width > 2 else ():
        levels = column.unique().head(len(names) + 1)
        asked = [level and columns.spelled(names, level) for level in levels]
        if all(asked):
            found[column.name] = column.replace(levels, asked)
    likely = columns.likely(list(found), "question") or list(found)
    return found[likely[0]] if len(likely) == 1 else None


def _by_question(
    source: Any, names: Sequence[str], options: io.ReadOptions
) -> dict[str, pl.DataFrame]:
    if isinstance(source, Mapping) and source.keys() <= set(names):
        return {name: io.read_gold(gold, options) for name, gold in source.items()}
    is_table = not isinstance(source, Mapping) and getattr(source, "ndim", 2) == 2
    rows = io.read_rows(source) if is_table else pl.DataFrame()
    if wide := {name: own for name in names if (own := columns.spelled(rows.columns, name))}:
        # A column with a name such as `truth` would be taken for the answers to every question.
        usual = set(columns.likely(rows.columns, "gold"))
        return {
            name: io.read_gold(
                rows.drop(usual - {own}) if usual else source, replace(options, label=own)
            )
            for name, own in wide.items()
        }
    if (asked := _asking(rows, names)) is not None:
        rest = rows.drop(asked.name)
        return {name: io.read_gold(rest.filter(asked == name), options) for name in asked.unique()}
    if len(names) > 1:
        raise InputError(
            f"the gold does not say which of the questions {examples(names, 5)} it answers: give "
            "it a column named after each, or a column that names the question of each row"
        )
    return {names[0]: io.read_gold(source, options)}


def gold_by_question(
    gold: Any, names: Sequence[str], options: io.ReadOptions
) -> dict[str, list[pl.DataFrame]]:
    """The known answers to each question that has any. None is ever taken for another's."""
    found: dict[str, list[pl.DataFrame]] = {}
    for source in [] if gold is None else sources(gold):
        for name, rows in _by_question(source, names, replace(options, question=None)).items():
            if rows["label"].count():
                found.setdefault(name, []).append(rows)
    return found


def folder_names(questions: Sequence[str]) -> dict[str, str]:
    """A distinct name for each that is one plain folder on any system, whatever its text."""
    folders, taken = {}, set()
    for question in questions:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", question))
        stem = "-".join(words).encode()[:_LONGEST_FOLDER].decode(errors="ignore") or "question"
        for n in count(1):
            name = stem if n == 1 else f"{stem}-{n}"
            if name.casefold() not in taken and not _RESERVED.fullmatch(name.casefold()):
                break
        taken.add(name.casefold())
        folders[question] = name
    return folders


class QuestionResults(dict[str, Result]):
    """A `Result` for each question, by name."""

    @property
    def folders(self) -> dict[str, str]:
        """Where `write` puts each question, within the folder that it is given."""
        return folder_names(list(self))

    def _overview(self) -> pl.DataFrame:
        rows = []
        for (question, result), folder in zip(self.items(), self.folders.values(), strict=True):
            s = result.summary
            flagged = sum(size for flag, size in s["flags"].items() if flag != "too-few")
            facts = {
                name: s.get(name)
                for name in ("kind", "items", "raters", "ratings", "gold", "alpha", "confident")
            }
            rows.append({"question": question, **facts, "flagged": flagged, "folder": folder})
        return pl.DataFrame(rows, schema_overrides={"alpha": pl.Float64, "confident": pl.Int64})

    @property
    def overview(self) -> Any:
        """question, kind, items, raters, ratings, gold, alpha, confident, flagged, folder."""
        return io.to_library(self._overview(), next(iter(self.values())).library)

    def _stale(self, folder: Path) -> Iterator[Path]:
        """An earlier run's files: those of one question, or of questions that are gone."""
        yield from outputs.all_files(folder)
        if ownership.ours([folder / outputs.OVERVIEW]):
            earlier = pl.read_csv(folder / outputs.OVERVIEW, infer_schema=False)["folder"]
            present = {name.casefold() for name in self.folders.values()}
            for name in earlier.filter(earlier.str.contains(r"^[\w-]+$")):
                if name.casefold() not in present:
                    yield from outputs.all_files(folder / name)

    def write(self, folder: str | PathLike[str], also: Sequence[str] = ()) -> list[Path]:
        """Write a folder for each question and overview.csv, and return their paths."""
        folder = Path(folder).expanduser()
        overview, inputs = folder / outputs.OVERVIEW, next(iter(self.values())).inputs
        own = [folder / name for name in self.folders.values()]
        names = outputs.file_names(also)
        protect([overview, *(path / name for path in own for name in names)], inputs)
        table, stale = self._overview(), outputs.without(self._stale(folder), inputs)
        with replacing([overview], stale) as (draft,):
            write_csv(table, draft)
            for result, path in zip(self.values(), own, strict=True):
                result.write(path, also)
        return [overview, *own]
