"""Spans: a start, an exclusive end and a class. They may be nested, or overlap."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.engine.blocks import Bools, Floats, Ints
from raterwise.io import regions
from raterwise.kinds.spans.conll import conll_lines
from raterwise.kinds.spans.passages import Passages, passages
from raterwise.kinds.spans.view import SpanView
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.kind import Checks
from raterwise.kinds.structured.objects import Marks
from raterwise.kinds.structured.parts import Parts

MOST_OFFSET = 2**31 - 1
_START, _END = pl.col("start"), pl.col("end")


def _within_text(parts: pl.DataFrame, found: Passages, checks: Checks) -> pl.DataFrame:
    items = checks.rows["item"].gather(parts["row"])
    length = found.beside(items)["length"].fill_null(MOST_OFFSET).cast(pl.Int64)
    unit = "tokens" if found.by_token else "characters"
    checks.notes.append(f"The offsets count {unit}; a column `unit` of the items can say so.")
    beyond = (parts["start"] >= length) & (parts["end"] > parts["start"])
    problem = f"has a span beyond the {unit} of its text: give the text that the raters saw"
    checks.refuse(beyond, problem, parts["row"])
    checks.count(parts["end"] > length, "spans that ran past their text were cut short")
    parts = parts.with_columns(end=pl.min_horizontal(_END, length))
    if found.by_token or (text := found.quoted(parts.with_columns(item=items))) is None:
        return parts
    size = text.str.len_chars().cast(pl.Int64)
    before = (size - text.str.strip_chars_start().str.len_chars()).fill_null(0)
    after = (size - text.str.strip_chars_end().str.len_chars()).fill_null(0)
    checks.count(before + after > 0, "spaces at the ends of spans were trimmed")
    return parts.with_columns(_START + before, _END - after)


@dataclass(frozen=True, eq=False)
class Spans(Parts):
    """A span is right only with its exact ends."""

    name = "spans"
    part = "span"
    shape = regions.SPAN
    least_overlap = 0.05
    coincidence = 0.5
    view = SpanView

    @classmethod
    def repaired(cls, parts: pl.DataFrame, checks: Checks) -> pl.DataFrame:
        offsets = pl.col("start", "end")
        sound = pl.all_horizontal((offsets % 1 == 0) & offsets.is_between(0, MOST_OFFSET))
        problem = "has an offset that is not a whole number from 0 up: count characters or tokens"
        checks.refuse(~parts.select(sound).to_series(), problem, parts["row"])
        checks.count(parts["end"] < parts["start"], "spans that ended first were turned round")
        ends = {"start": pl.min_horizontal(offsets), "end": pl.max_horizontal(offsets)}
        parts = parts.with_columns(**ends).with_columns(offsets.cast(pl.Int64))
        spans = parts.with_columns(item=checks.rows["item"].gather(parts["row"]))
        if found := passages(checks.about, spans):
            parts = _within_text(parts, found, checks)
        checks.count(parts["end"] <= parts["start"], "empty spans were dropped")
        return parts.filter(_END > _START)

    def bounds(self) -> Floats:
        return self.rows.select("start", pl.lit(0).alias("top"), "end", pl.lit(1)).to_numpy()

    @cached_property
    def _space(self) -> int:
        """How far apart neighbouring words are: 1 in characters, where few spans are very short."""
        lengths = (self.rows["end"] - self.rows["start"]).to_numpy()
        return int(10 * np.count_nonzero(lengths < 3) < len(lengths))

    def marks_of(self, code: Ints, item: Ints, n_ratings: int) -> Marks:
        """A name that is marked word by word is one mark, if another rater marked it whole."""
        _, bounds, label, part = marks = super().marks_of(code, item, n_ratings)
        answer = np.repeat(np.arange(len(code)), np.diff(marks.start))
        gap, rated = bounds[1:, 0] - bounds[:-1, 2], answer < n_ratings
        follows = (np.diff(answer) == 0) & (np.diff(label) == 0) & (gap >= 0) & (gap <= self._space)
        if not (follows := follows & rated[1:]).any():
            return marks
        run = np.cumsum(np.append(True, ~follows))
        spans = {"item": item[answer], "start": bounds[:, 0], "end": bounds[:, 2], "run": run}
        given = pl.DataFrame(spans).with_row_index("at").filter(rated)
        whole = given.select("item", "start", "end").unique()
        pieces = given.filter(pl.len().over("run") > 1)
        firsts = pieces.drop("end").join(whole, on=["item", "start"])
        joins = firsts.join(pieces.select("run", "end", last="at"), on=["run", "end"])
        kept, reached = np.ones(len(answer), bool), -1
        for first, last in joins.sort("at", "last", descending=[False, True])["at", "last"].rows():
            if reached < first < last:
                bounds[first, 2], kept[first + 1 : last + 1], reached = bounds[last, 2], False, last
        start = groups.offsets(np.bincount(answer[kept], minlength=len(code)))
        return Marks(start, bounds[kept], label[kept], part[kept])

    def closeness(self, overlap: Floats) -> Floats:
        return (overlap == 1) * 1.0

    def are_rivals(self, covered: Floats, alike: Bools) -> Bools:
        return covered > 0

    def parts_at(self, marks: Marks, mark: Ints, label: Ints) -> pl.DataFrame:
        start, _, end, _ = marks.bounds[mark].astype(np.int64).T
        return pl.DataFrame({"start": start, "end": end, "label": self.names.gather(label)})

    def exported(self, found: Findings, suffix: str) -> Iterable[str] | None:
        if suffix not in (".conll", ".iob", ".bio"):
            return None
        known = passages(found.ratings.about.items(), super().parts(found))
        return conll_lines(found.items.drop_nulls("label"), known)

    def parts(self, found: Findings) -> pl.DataFrame:
        rows = super().parts(found)
        known = passages(found.ratings.about.items(), rows)
        text = known.quoted(rows) if known else None
        return rows if text is None else rows.insert_column(4, text.alias("text"))
