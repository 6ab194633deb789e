"""What `aggregate` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from raterwise import io
from raterwise.analysis.findings import Findings
from raterwise.analysis.training import rating_rows
from raterwise.errors import InputError
from raterwise.io.table import Library
from raterwise.io.write import protect
from raterwise.results import outputs, paragraphs
from raterwise.results.export import export, to_label_studio
from raterwise.results.model import Model
from raterwise.results.review import review_list
from raterwise.results.summary import describe


@dataclass(frozen=True, repr=False)
class Result:
    """Labels, reliabilities and a summary. Each table is worked out when it is first used."""

    findings: Findings
    library: Library = "polars"
    inputs: Sequence[Any] = ()
    """The paths that were read, which no output may replace."""
    model: Model | None = None
    """The saved model that this fit built on."""
    _pages: list[Path] = field(default_factory=list, init=False, compare=False)
    """The reports and workbooks of this result, which are not stale beside its tables."""

    @cached_property
    def items(self) -> Any:
        """item, label, confidence, tied, ratings. For numbers: item, label, low, high, ratings."""
        return self._table(self.findings.items)

    @cached_property
    def raters(self) -> Any:
        """rater, ratings, reliability, low, high, flag, then the method's own parameters."""
        return self._table(self.findings.raters)

    @cached_property
    def probabilities(self) -> Any:
        """item, label, probability."""
        return self._table(self.findings.probabilities)

    @cached_property
    def confusions(self) -> Any:
        """rater, truth, answer, probability, count: how each rater answers each true class."""
        return self._table(self.findings.confusions)

    @cached_property
    def ratings(self) -> Any:
        """item, rater, label, probability: the chance that each rating is right.

        For numbers: item, rater, label, estimate, residual.
        """
        return self._table(rating_rows(self.findings))

    @cached_property
    def parts(self) -> Any:
        """For spans and shapes: item, each one's fields, confidence and raters. Otherwise None."""
        return self._table(self.findings.kind.parts(self.findings))

    def training(self) -> Any:
        """item, label, weight, and a column with the probability of each class."""
        return self._table(self.findings.kind.training(self.findings))

    @cached_property
    def about_items(self) -> Any:
        """item, and the input's columns about the items, with those of `items=`. Or None."""
        return self._table(self.findings.ratings.about.items())

    @cached_property
    def about_raters(self) -> Any:
        """rater, and the input's columns about the raters. Or None."""
        return self._table(self.findings.ratings.about.raters())

    def _table(self, rows: pl.DataFrame | None) -> Any:
        return None if rows is None else io.to_library(rows, self.library)

    def _writable(self, path: str | PathLike[str]) -> Path:
        protect([path], self.inputs)
        return Path(path)

    @property
    def summary(self) -> dict[str, Any]:
        """What was read, what was left out, how the fit went, and advice."""
        return self.findings.summary

    @property
    def methods(self) -> str:
        """A paragraph for a paper on what was run, with its references."""
        return paragraphs.of_result(self.findings)

    def review(self, most: int = 100) -> Any:
        """The items most worth rating again, the most worthwhile first, with their votes."""
        if most < 0:
            raise InputError(f"the number of items to list cannot be negative: got {most}")
        return self._table(review_list(self.findings, most))

    def write(self, folder: str | PathLike[str], also: Sequence[str] = ()) -> list[Path]:
        """Write items.csv, raters.csv, review.csv and summary.json, and return their paths.

        `also` may name `training`, `ratings` and `confusions`.
        """
        folder = Path(folder).expanduser()
        protect([folder / name for name in outputs.file_names(also)], self.inputs)
        return outputs.write_folder(self.findings, folder, [*self._pages, *self.inputs], also)

    def export(self, path: str | PathLike[str]) -> Path:
        """Write the labels as JSON Lines (.jsonl), CoNLL (.conll) or COCO (.json)."""
        return export(self.findings, self._writable(path))

    def to_label_studio(self, project: str | PathLike[str], question: str | None = None) -> int:
        """Write the labels as scored predictions to the project at this address. Returns how many.

        `question` is needed if the project's form has several that could take them.
        """
        return to_label_studio(self.findings, project, question)

    def save(self, path: str | PathLike[str]) -> Path:
        """Save what is known of the raters, to give as `model` with the next batch."""
        path = self._writable(path)
        Model.of(self.findings, self.model).save(path)
        return path

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page."""
        from raterwise.report.page import write_report

        self._pages.append(path := self._writable(path))
        return write_report(self.findings, path, self.inputs)

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the tables as the sheets of an xlsx workbook."""
        from raterwise.report.workbook import write_workbook

        self._pages.append(path := self._writable(path))
        return write_workbook(self.findings, path)

    def __repr__(self) -> str:
        return "\n".join(f"{title:<11}{text}" for title, text in describe(self.summary))

    def _repr_html_(self) -> str:
        from raterwise.report.notebook import notebook_html

        return notebook_html(self.findings)
