"""Answers that are a list of parts, each with a place and a class. An empty list found nothing."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from raterwise.analysis.alpha import usual_alpha
from raterwise.analysis.findings import Findings
from raterwise.data.coding import encode, positions
from raterwise.data.labels import Labels, found_labels, listed_labels, match
from raterwise.data.ratings import Ratings, recoded
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints, bin_sums
from raterwise.errors import InputError, examples
from raterwise.io import regions
from raterwise.io.table import Table
from raterwise.kinds.base import Listed
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.kind import Checks, Structured
from raterwise.kinds.structured.object_model import N_MOMENTS, ObjectModel
from raterwise.kinds.structured.objects import Marks, Objects, area, common_area, matched
from raterwise.kinds.structured.verdicts import Decided, Fault
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Method

MOST_PARTS, MOST_ON_AN_ITEM, MOST_CLASSES = 5_000, 50_000, 2_000
_PAIRS_AT_ONCE = 50_000


def exploded(answers: pl.Series) -> pl.DataFrame:
    """A row for each part: `row`, which is its answer's, and its fields."""
    rows = answers.to_frame("part").with_row_index("row").filter(pl.col("part").list.len() > 0)
    return rows.explode("part").unnest("part")


def _gathered(parts: pl.DataFrame, answers: pl.Series) -> pl.Series:
    """The reverse, with each answer's parts in order, and null where `answers` is."""
    parts = parts.sort(parts.columns)
    lists = groups.as_lists(parts["row"].to_numpy(), parts.drop("row").to_struct(), len(answers))
    return pl.select(label=pl.when(answers.is_not_null()).then(lists)).to_series()


def _respelled(answers: pl.Series, names: pl.Series) -> pl.Series:
    """The answers with their classes spelled as in `names`, where they are among them."""
    parts = exploded(answers)
    code, spellings = encode(parts["label"])
    place = pl.Series(match(spellings, names)).replace(-1, None)
    spelled = pl.select(pl.coalesce(names.gather(place), spellings)).to_series()
    if spelled.equals(spellings, check_dtypes=True):
        return answers
    return _gathered(parts.with_columns(label=spelled.gather(code)).unique(), answers)


def _matches_by_class(block: Block, kind: "Parts") -> Floats:
    """Over the pairs of an item's raters: how close their parts are, and how many there are."""
    a, b = groups.pairs(block.start)
    weight = block.weight[a] * block.weight[b] * (block.rater[a] != block.rater[b])
    pair, (one, other, overlap) = matched(kind, kind.marks, block.label[a], block.label[b])
    label, size = kind.marks.label, len(kind.classes)
    close = weight[pair] * kind.closeness(overlap) * (label[one] == label[other])
    met = bin_sums(np.r_[a, b], np.r_[weight, weight], len(block.label))
    rating, part = groups.members(kind.marks.start, block.label)
    given = [bin_sums(label[part], per[rating], size) for per in (met, block.weight)]
    return np.array([2 * bin_sums(label[one], close, size), *given])


def _named_parts(_block: Block, ids: pl.Series, found: Decided, raters: pl.Series) -> pl.DataFrame:
    rows = found.parts
    assert rows is not None
    who = rows["raters"].explode(empty_as_null=False)
    row = np.repeat(np.arange(len(rows)), rows["raters"].list.len())
    names = groups.as_lists(row, raters.gather(who), len(rows))
    return rows.with_columns(item=ids.gather(rows["item"]), raters=names)


@dataclass(frozen=True, eq=False)
class Parts(Structured):
    """The likeness of two answers is the F1 of their parts, each counted by its `closeness`."""

    names: pl.Series = field(default_factory=pl.Series)

    shape: ClassVar[regions.Shape]
    part: ClassVar[str]
    """What one is called. It is also the class of those that have none."""
    least_overlap: ClassVar[float] = 0.25
    """Of two marks on one object."""
    coincidence: ClassVar[float] = 0.3
    """How much less often a rater makes another's false mark than any false mark."""
    default_model = (
        "grouping overlapping marks into objects, and estimating by EM how often each rater finds, "
        "invents, misplaces and misclassifies them, after [Dawid1979]"
    )
    measure = "f1"
    n_moments = N_MOMENTS
    faults = (
        Fault("misses", "missed", "missed", "due", "Misses {:.0%} of what there is to mark"),
        Fault("invents", "invented", "invented", "marked", "{:.0%} of their marks are on nothing"),
        Fault("loose", "loose", "loose", "compared", "Their boundaries are {:.0%} off"),
        Fault("wrong-class", "wrong_class", "wrong", "compared", "Gives {:.0%} the wrong class"),
    )

    # What each kind of part says for itself

    @classmethod
    def repaired(cls, parts: pl.DataFrame, checks: Checks) -> pl.DataFrame:
        """The rows of `exploded`, mended or dropped."""
        raise NotImplementedError

    def bounds(self) -> Floats:
        """left, top, right and bottom of each of `self.rows`."""
        raise NotImplementedError

    def marks_of(self, code: Ints, item: Ints, n_ratings: int) -> Marks:
        """Those of these answers to these items. The ratings come first, and then the gold."""
        part = groups.members(self.marks.start, code)[1]
        _, bounds, label, _ = self.marks
        return Marks(groups.offsets(self.sizes[code]), bounds[part], label[part], part)

    def overlap(self, marks: Marks, one: Ints, other: Ints) -> Floats:
        """The intersection over the union."""
        a, b = marks.bounds[one], marks.bounds[other]
        both = common_area(a, b)
        return both / (area(a) + area(b) - both)

    def closeness(self, overlap: Floats) -> Floats:
        """How right a mark is that overlaps the truth so far. At a half it counts as placed."""
        return overlap

    def are_rivals(self, covered: Floats, alike: Bools) -> Bools:
        """Whether two parts are one thing, by how much of the smaller they share and by class."""
        return alike & (covered > 0.7)

    def parts_at(self, marks: Marks, mark: Ints, label: Ints) -> pl.DataFrame:
        """The fields of these marks, with these classes."""
        return self.rows[marks.part[mark]].select(*self.shape, label=self.names.gather(label))

    def blended(
        self, parts: pl.DataFrame, objects: Objects, mark: Ints, say: Floats
    ) -> pl.DataFrame:
        """`parts` has each object's best `mark`. Better it with all those that have a `say`."""
        return parts

    # Reading

    @classmethod
    def recognise(cls, table: Table) -> str | None:
        own = regions.fields(table.rows["label"]) == cls.shape
        return f"each label is a list of {cls.name}" if own else None

    @classmethod
    def tidy(cls, label: pl.Series, checks: Checks) -> pl.Series:
        label = regions.typed_as(label, cls.shape)
        sizes = label.list.len().fill_null(0)
        checks.refuse(sizes > MOST_PARTS, f"has over {MOST_PARTS:,} {cls.name}: split the item")
        totals = checks.rows.select("item", size=sizes).select(pl.sum("size").over("item"))
        crowded = totals["size"] > MOST_ON_AN_ITEM
        checks.refuse(crowded, f"and the others have over {MOST_ON_AN_ITEM:,} {cls.name}: split it")
        parts = exploded(label)
        if parts["label"].has_nulls() or parts["label"].dtype == pl.String:
            given = pl.col("label").cast(pl.String).str.strip_chars().replace("", None)
            parts = parts.with_columns(given.fill_null(cls.part))
        for name in cls.shape:
            column = parts[name].fill_nan(None) if parts[name].dtype.is_float() else parts[name]
            checks.refuse(column.is_null(), f"has a {cls.part} with no {name}", parts["row"])
        parts = cls.repaired(parts, checks)
        once = parts.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        checks.count(~once, f"{cls.name} given twice in one answer count once")
        return _gathered(parts.filter(once), label)

    @classmethod
    def distinct(cls, spellings: pl.Series, counts: Ints, classes: Listed) -> Labels:
        parts = exploded(spellings)
        code, written = encode(parts["label"])
        if len(written) > MOST_CLASSES:
            raise InputError(
                f"the {cls.name} have {len(written):,} classes, such as {examples(written)}, and "
                f"the limit is {MOST_CLASSES:,}: merge the rare ones"
            )
        uses = bin_sums(code, counts[parts["row"].to_numpy()]).astype(np.int64)
        names = found_labels(written, uses) if classes is None else listed_labels(written, classes)
        if (answers := _respelled(spellings, names.values)) is spellings:
            return super().distinct(spellings, counts, None)
        code, answers = encode(answers)
        return Labels(answers.drop_nulls(), code - answers.null_count(), names.notes)

    @classmethod
    def of(cls, answers: pl.Series, classes: Listed, reason: str) -> Self:
        listed = [] if classes is None else [pl.Series(list(classes), strict=False)]
        given = exploded(answers)["label"].unique().sort()
        names = pl.concat([*(one.cast(given.dtype) for one in listed), given])
        return cls(answers, names.unique(maintain_order=True))

    @property
    def classes(self) -> pl.Series:
        return self.names

    def parse(self, raw: pl.Series) -> Array:
        return super().parse(raw if raw is self.answers else _respelled(raw, self.names))

    def with_answers(self, raw: pl.Series, new_classes: bool) -> Self:
        answers = super().with_answers(_respelled(raw, self.names), new_classes).answers
        return self.of(answers, self.names, "")

    # Comparing and fitting

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The parts of all the answers."""
        return exploded(self.answers)

    @cached_property
    def sizes(self) -> Ints:
        return self.answers.list.len().to_numpy().astype(np.int64)

    @cached_property
    def marks(self) -> Marks:
        label = positions(self.rows["label"], self.names)
        bounds = np.ascontiguousarray(self.bounds(), np.float64)
        return Marks(groups.offsets(self.sizes), bounds, label, np.arange(len(label)))

    def distance(self, a: Array, b: Array) -> Floats:
        a, b, right = np.minimum(a, b), np.maximum(a, b), np.zeros(len(a))
        for low in range(0, len(a), _PAIRS_AT_ONCE):
            own = slice(low, low + _PAIRS_AT_ONCE)
            pair, (one, other, overlap) = matched(self, self.marks, a[own], b[own])
            close = self.closeness(overlap) * (self.marks.label[one] == self.marks.label[other])
            right[own] = bin_sums(pair, close, len(a[own]))
        size = self.sizes[a] + self.sizes[b]
        return ((size - 2 * right) / size.clip(1)).clip(0) * (a != b)

    def model(self, ratings: Ratings, auto: Auto) -> Method:
        return ObjectModel()

    # Tables

    def candidates(self, found: Findings) -> pl.DataFrame:
        """item, part, confidence and raters of all that was marked, whether or not it was kept."""
        args = found.ratings.items, found.fit.estimates, found.ratings.raters
        rows = pl.concat(list(found.ratings.blocks.each(_named_parts, *args)))
        if not (found.aside and found.ratings.trusted):
            return rows
        disputed = pl.col("item").is_in(found.ratings.trusted.disputed.implode())
        return pl.concat([self.candidates(found.aside).filter(disputed), rows.remove(disputed)])

    def parts(self, found: Findings) -> pl.DataFrame:
        rows = found.items.filter(pl.col("label").list.len() > 0).select("item", part="label")
        known = self.candidates(found).filter("kept").drop("kept")
        rows = rows.explode("part").join(known, ["item", "part"], "left", maintain_order="left")
        only_gold = pl.col("confidence").fill_null(1.0), pl.col("raters").fill_null([])
        return rows.with_columns(only_gold).unnest("part")

    def in_brief(self, labels: pl.Series) -> pl.Series:
        sizes = labels.list.len().cast(pl.String)
        return (sizes + f" {self.name}").replace(f"1 {self.name}", f"1 {self.part}")

    def summary(self, found: Findings, common: dict[str, Any]) -> dict[str, Any]:
        sizes = found.ratings.blocks.sum(_parts_per_class, found.item_rows, self.names)
        return super().summary(found, common) | {"parts_per_class": sizes.tolist()}

    def class_agreement(self, ratings: Ratings) -> Columns:
        """`agreement` is the F1 between two raters, and `alpha` that on this class alone."""
        close, met, given = ratings.blocks.sum(_matches_by_class, self)
        alphas = []
        for name in self.names:
            own = self.answers.list.filter(pl.element().struct.field("label") == name)
            code, answers = encode(own)
            alone = recoded(ratings, code, replace(self, answers=answers))
            alphas.append(usual_alpha(alone))
        agreement = close / np.where(met > 0, met, np.nan)
        counts = {"ratings": given.round().astype(np.int64), "agreement": agreement}
        return {"label": self.names, **counts, "alpha": pl.Series(alphas, dtype=pl.Float64)}


def _parts_per_class(_block: Block, rows: pl.DataFrame, names: pl.Series) -> Ints:
    return np.bincount(positions(exploded(rows["label"])["label"], names), minlength=len(names))
