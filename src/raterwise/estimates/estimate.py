"""`estimate`: the rate of a class or the mean of a score, by group, with honest intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import polars as pl

from raterwise import io
from raterwise.data.probabilities import with_predictions
from raterwise.data.ratings import Ratings
from raterwise.data.trusted import trusting
from raterwise.display import plots
from raterwise.display.citations import with_references
from raterwise.display.view import Card, Cell, Column, Listing, Panel, figures, panel
from raterwise.display.wording import shorten
from raterwise.errors import InputError, count, examples
from raterwise.estimates import wording
from raterwise.estimates.answer import MOST_LINES, Answer, listed, titled
from raterwise.estimates.groups import clustered_by
from raterwise.estimates.sample import Sample
from raterwise.estimates.study import MOST_COMPARED, OWN_COLUMNS, Study
from raterwise.forks import refuse_if_forked
from raterwise.intervals import LEVEL, checked_level, interval_name
from raterwise.report.listings import MOST_ROWS
from raterwise.results.predictions import named, read_predictions
from raterwise.results.reading import ReadKeywords, Request, takes_reading


@dataclass(frozen=True, repr=False)
class Estimate(Answer):
    """What `estimate` returns."""

    study: Study

    name = "estimate"

    @cached_property
    def table(self) -> Any:
        """The `by` columns, estimate, low, high, items, gold. With a `width`, also more."""
        return io.to_library(self.study.table, self.library)

    @cached_property
    def overall(self) -> Any:
        """estimate, low, high, items, gold: one row, for all the items."""
        return io.to_library(self.study.overall, self.library)

    @cached_property
    def differences(self) -> Any:
        """first, second, estimate, low, high: the first group less the second, for each two."""
        return io.to_library(self.study.differences, self.library)

    def to_label(self, most: int | None = None) -> Any:
        """item and the `by` columns: those to get gold for, in order, as far as `width` needs."""
        if most is not None and most < 0:
            raise InputError(f"the number of items to list cannot be negative: got {most}")
        return io.to_library(self.study.to_label(most), self.library)

    @property
    def headline(self) -> str:
        return wording.headline(self.study)

    @property
    def notes(self) -> list[str]:
        return list(wording.notes(self.study))

    @property
    def methods(self) -> str:
        return with_references(wording.methods(self.study))

    @property
    def _compared(self) -> bool:
        return 1 < len(self.study.keys) <= MOST_COMPARED

    def _tables(self) -> dict[str, pl.DataFrame]:
        study = self.study
        tables = {"": study.table, "-overall": study.overall}
        tables["-to-label"] = study.to_label(None if study.width else 10 * MOST_ROWS)
        first, second = np.triu_indices(len(study.keys) * self._compared, 1)
        names = pl.Series(wording.names(study.keys), dtype=pl.String)
        rows = study.differences if self._compared else study.overall.select(OWN_COLUMNS[:3])[:0]
        rows = rows.with_columns(first=names.gather(first), second=names.gather(second))
        return tables | {"-differences": rows.select("first", "second", *OWN_COLUMNS[:3])}

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        """The highest groups: name, their figures, and `behind`, the first one's lead over each."""
        study = self.study
        rows = study.table.drop(study.keys.columns).with_row_index()
        rows = rows.sort("estimate", descending=True, maintain_order=True).head(MOST_ROWS)
        order, behind = rows["index"].to_numpy(), pl.Series([None] * len(rows))
        if self._compared:
            ends = study.figures.differences(order[0] + 0 * order, order, self.level)
            behind = pl.DataFrame(ends).to_struct()[1:].extend_constant(None, 1).shift(1)
        names = wording.names(study.keys[order]) if study.by else ["All items"]
        return rows.with_columns(name=pl.Series(names), behind=behind)

    def _cell(self, row: dict[str, Any] | None, lead: bool = False) -> Cell:
        if row is None:
            return Cell("")
        value, low, high = (wording.amount(self.study, row[end], lead) for end in OWN_COLUMNS[:3])
        value += " points" * (lead and self.study.sample.of is not None)
        return Cell(value, f"{low} to {high}", "may be chance" * (lead and row["low"] <= 0))

    def _sentence(self, row: dict[str, Any]) -> str:
        text = "{}: {} ({})".format(row["name"], *self._cell(row))
        text += f", {count(row['items'], 'item')}" + f", {row['gold']:,} gold" * self.study.has_gold
        return text + (f"; about {row['more']:,} more for the width" if row.get("more") else "")

    def _lead(self, row: dict[str, Any]) -> str:
        value, span, unclear = self._cell(row["behind"], lead=True)
        return f"{value} ({span}) over {row['name']}" + f", which {unclear}" * bool(unclear)

    def _lines(self) -> Iterator[tuple[str, str]]:
        study, rows = self.study, self._ranked.rows(named=True)
        if study.by:
            overall = study.overall.row(0, named=True) | {"name": "All items"}
            yield "Overall", self._sentence(overall)
        title = "Groups" if study.by else "Overall"
        yield from titled(title, map(self._sentence, rows), len(study.table))
        if self._compared:
            yield "Highest", f"{rows[0]['name']}, which leads by"
            yield from titled("", map(self._lead, rows[1:]), len(study.table) - 1)

    def _page(self) -> tuple[list[Card], list[Listing], list[Panel]]:
        study, rows = self.study, self._ranked.rows(named=True)
        what, interval = wording.subject(study), interval_name(self.level)
        value, span, _ = self._cell(study.overall.row(0, named=True))
        cards = [Card(f"The {what}", value, "over all items", f"{interval}: {span}.")]
        columns = [
            Column(", ".join(study.keys.columns), [Cell(row["name"]) for row in rows]),
            Column("Estimate", [self._cell(row) for row in rows], True),
        ]
        counts = {"items": "Items", "gold": "Gold", "more": "More gold"}
        columns += [figures(counts[own.name], own) for own in self._ranked if own.name in counts]
        shown, rate = self._ranked.head(MOST_LINES), study.sample.of is not None
        caption = f"Each line is a {interval}."
        if len(study.table) > MOST_LINES:
            caption += f" These are the highest {MOST_LINES} of {len(study.table):,} groups."
        what = what[0].upper() + what[1:]
        dots = shown.with_columns(value="estimate", colour=pl.lit(plots.BLUE))
        panels = [panel(what, caption, plots.forest, dots, what, rate)]
        if self._compared:
            cards.append(Card("The highest", rows[0]["name"], "", f"{self._lead(rows[1])}."))
            leads = [self._cell(row["behind"], lead=True) for row in rows]
            columns.insert(2, Column("Behind the highest", leads, True))
            caption = f"Its lead over each of the others, with a {interval}. Grey may be chance."
            clear = pl.when(pl.col("low") > 0).then(pl.lit(plots.BLUE))
            gaps = shown[1:].select("name", "behind").unnest("behind")
            gaps = gaps.with_columns(value="estimate", colour=clear.otherwise(pl.lit(plots.GREY)))
            title = f"How far {shorten(rows[0]['name'], 40)} leads"
            panels.append(panel(title, caption, plots.forest, gaps, "Difference", rate, (0,)))
        caption = f"The highest first, each above its {interval}."
        return cards, [Listing("Estimates", caption, columns)], panels


@takes_reading
def estimate(
    ratings: Any,
    *,
    gold: Any = None,
    of: Any = None,
    by: Any = None,
    cluster: str | bool | None = None,
    width: float | None = None,
    trusted: Any = None,
    predictions: Any = None,
    probability: str | None = None,
    level: float = LEVEL,
    seed: int = 0,
    **reading: Unpack[ReadKeywords],
) -> Estimate:
    """Estimate the rate of a class or the mean of a score, overall and by group.

    With gold it is the true one, however the raters err. Without, it is the raters' own.

    Args:
        ratings, gold, trusted, predictions, probability: As for `aggregate`.
        of: A class or a list of classes. Left out, it is the mean of numbers or grades.
        by: One or more columns about the items.
        cluster: A column whose values were drawn with all their items, such as the prompt. It
            also pairs the differences. Left out, a column of prompts; False for none.
        width: The wanted `high - low`. The table then says how many more gold items reach it.
        level: Of every interval.
        seed: For the order of the items to label.
    """
    refuse_if_forked()
    level, wanted = checked_level(level), listed(of)
    if width is not None and not (isinstance(width, Real) and width > 0):
        raise InputError(f"width is the wanted high - low, above 0, such as 0.05: got {width!r}")
    if of is not None and not wanted:
        raise InputError("of lists no class: name one, or leave it out for a mean")
    if width is not None and wanted and width >= 1:
        raise InputError(f"the width of a rate is a share, such as 0.05 for 5 points: got {width}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be at least 0: got {seed}")
    request = Request.of(reading)._replace(predicted=bool(named(predictions)))
    if probability is not None:
        if isinstance(ratings, Ratings):
            raise InputError("probability needs the table, not coded Ratings")
        request = request._replace(options=replace(request.options, keep=probability))
    coded, library = request.read(ratings, gold)
    if request.predicted:
        coded = with_predictions(coded, read_predictions(predictions, request.options))
    coded = coded if trusted is None else trusting(coded, trusted)
    sample = Sample(coded, pl.Series(wanted, strict=False) if wanted else None)
    columns = list({column.name: column for column in map(sample.column, listed(by))}.values())
    if taken := [column.name for column in columns if column.name in OWN_COLUMNS]:
        raise InputError(f"the result has its own column {examples(taken)}: rename that of --by")
    study = Study(sample, columns, clustered_by(sample, cluster, columns), level, width, seed)
    inputs = request.inputs(ratings, gold, *named(predictions).values())
    return Estimate(study, level=level, library=library, inputs=inputs)
