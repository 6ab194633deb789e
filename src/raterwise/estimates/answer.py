"""What an estimate and an audit share: they are printed, written and reported alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from raterwise.display.view import Card, Listing, Panel
from raterwise.io.table import Library
from raterwise.io.write import protect
from raterwise.results.outputs import Content, write_files

MOST_LINES = 30


def listed(values: Any) -> list[Any]:
    """One value, several or None, as a list."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def titled(title: str, texts: Iterable[str], total: int) -> list[tuple[str, str]]:
    """The first lines of a table of `total` rows, under one title."""
    shown = list(islice(texts, MOST_LINES))
    shown += [f"and {total - MOST_LINES:,} more"] * (total > MOST_LINES)
    return [("" if at else title, text) for at, text in enumerate(shown)]


@dataclass(frozen=True, repr=False, kw_only=True)
class Answer(ABC):
    level: float
    library: Library
    inputs: Sequence[Any]
    """The paths that were read, which no output may replace."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def headline(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader must know to take the figures rightly."""

    @property
    @abstractmethod
    def methods(self) -> str:
        """A paragraph for a paper on what was run, with its references."""

    @abstractmethod
    def _lines(self) -> Iterable[tuple[str, str]]: ...

    @abstractmethod
    def _tables(self) -> dict[str, pl.DataFrame]:
        """By the ending of their file's name."""

    @abstractmethod
    def _page(self) -> tuple[list[Card], list[Listing], list[Panel]]:
        """The report's cards, listings and plots."""

    def lines(self) -> list[tuple[str, str]]:
        """The answer in words, as titled lines."""
        notes = [("Note", note) for note in self.notes]
        return [(self.name.title(), self.headline), *self._lines(), *notes]

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the tables, and the notes and methods as JSON. Return their paths."""
        tables = {f"{self.name}{end}.csv": rows for end, rows in self._tables().items()}
        facts = {name: getattr(self, name) for name in ("headline", "level", "notes", "methods")}
        files: dict[str, Content] = {**tables, f"{self.name}.json": facts}
        return write_files(Path(folder).expanduser(), files, self.inputs)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page."""
        from raterwise.report.canvas import drawn
        from raterwise.report.layout import Page

        protect([path := Path(path).expanduser()], self.inputs)
        cards, listings, panels = self._page()
        page = Page(
            self.name.title(),
            self.headline,
            notes=self.notes,
            cards=cards,
            listings=listings,
            unfolded=MOST_LINES,
            plots=list(map(drawn, panels)),
            methods=self.methods,
        )
        return page.write(path)

    def __repr__(self) -> str:
        return "\n".join(f"{title:<11}{text}" for title, text in self.lines())
