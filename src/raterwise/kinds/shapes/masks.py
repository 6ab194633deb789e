"""Masks: which pixels of an image belong to one class. They are kept as runs, never as pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.data.ratings import Ratings, has_gold
from raterwise.engine.blocks import Array, Block, Floats, Ints, bin_sums
from raterwise.engine.compiled import kernel
from raterwise.errors import InputError, count, examples
from raterwise.io import regions, runs
from raterwise.io.table import Table
from raterwise.kinds.shapes.coco import Shapes
from raterwise.kinds.shapes.view import MaskView
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.kind import Checks
from raterwise.kinds.structured.verdicts import Decided, Fault, Tally
from raterwise.kinds.structured.whole import Ballot, Whole
from raterwise.methods.base import Fit, Method

MOST_PIXELS = 2**31 - 1


class Edges(NamedTuple):
    """Where each run of each mask ends."""

    start: Ints
    end: Ints

    def of(self, mask: int) -> Ints:
        return self.end[self.start[mask] : self.start[mask + 1]]


@kernel
def _common(start: Ints, end: Ints, a: Ints, b: Ints, found: Floats) -> None:
    for at in range(len(a)):
        n, m, reached = start[a[at]], start[b[at]], 0
        while n < start[a[at] + 1] and m < start[b[at] + 1]:
            edge = min(end[n], end[m])
            found[at] += (edge - reached) * ((n - start[a[at]]) & (m - start[b[at]]) & 1)
            n, m, reached = n + (end[n] == edge), m + (end[m] == edge), edge


def _check_gold(block: Block, ids: pl.Series, sizes: Ints) -> None:
    known = np.flatnonzero(has_gold(block))
    odd = (sizes[block.gold[known]] != sizes[block.label[block.start[known]]]).any(axis=1)
    if odd.any():
        raise InputError(
            f"the gold for the item {examples(ids.gather(known[odd]))} has another size than the "
            "raters' masks: give them all at one size"
        )


def _raters(block: Block, ids: pl.Series, kind: "Masks", raters: pl.Series) -> pl.DataFrame:
    marked = np.flatnonzero(kind.sizes[block.label] > 0)
    item = np.searchsorted(block.start, marked, "right") - 1
    names = groups.as_lists(item, raters.gather(block.rater[marked]), len(ids))
    return pl.DataFrame({"item": ids, "raters": names.list.unique(maintain_order=True)})


@dataclass(frozen=True, eq=False)
class Masks(Shapes, Whole):
    """The likeness of two masks is their intersection over their union."""

    name = "masks"
    view = MaskView
    measure = "iou"
    faults = (
        Fault("misses", "missed", "missed", "due", "Leaves out {:.0%} of the area"),
        Fault("invents", "invented", "invented", "marked", "{:.0%} of what they paint is surplus"),
        Fault("loose", "loose", "loose", "compared", "{:.0%} of their area is in the wrong place"),
    )

    @classmethod
    def recognise(cls, table: Table) -> str | None:
        own = regions.fields(table.rows["label"]) == regions.MASK
        return "each label is a mask" if own else None

    @classmethod
    def tidy(cls, label: pl.Series, checks: Checks) -> pl.Series:
        label = regions.typed_as(label, regions.MASK)
        given, size = label.is_not_null(), label.struct.field("size")
        height, width = (size.list.get(at, null_on_oob=True).cast(pl.Float64) for at in (0, 1))
        sound = (size.list.len() == 2) & (height > 0) & (height * width).is_between(1, MOST_PIXELS)
        problem = f"needs a height and a width, of up to {MOST_PIXELS:,} pixels in all"
        checks.refuse(given & ~sound.fill_null(False), problem)
        lengths = (runs.from_text(counts or "") for counts in label.struct.field("counts"))
        total = pl.Series([own.sum() if own.min() >= 0 else -1 for own in lengths], dtype=pl.Int64)
        unfit = (total != height * width).fill_null(False)
        checks.refuse(unfit, "has counts that do not add up to its size: export it again")
        sides = checks.rows.select("item", size=height * 2**31 + width)
        votes = pl.col("size").count().over("item", "size")
        usual = sides.with_columns(n=votes).select(
            pl.col("size").get(pl.col("n").arg_max()).over("item")
        )
        odd = (sides["size"] != usual["size"]).fill_null(False)
        checks.refuse(odd, "has another size than its other masks: give them all at one size")
        return label

    def in_brief(self, labels: pl.Series) -> pl.Series:
        def area(mask: dict[str, Any]) -> str:
            return count(int(runs.from_text(mask["counts"])[1::2].sum()), "pixel")

        return pl.Series([mask and area(mask) for mask in labels], dtype=pl.String)

    @cached_property
    def edges(self) -> Edges:
        ends = [runs.from_text(counts).cumsum() for counts in self.answers.struct.field("counts")]
        sizes = np.array(list(map(len, ends)), np.int64)
        return Edges(groups.offsets(sizes), np.concatenate([sizes[:0], *ends]))

    def _common(self, a: Ints, b: Ints) -> Floats:
        found = np.zeros(len(a))
        _common(*self.edges, a.astype(np.int64), b.astype(np.int64), found)
        return found

    @cached_property
    def sizes(self) -> Ints:
        every = np.arange(len(self.answers))
        return self._common(every, every).astype(np.int64)

    def distance(self, a: Array, b: Array) -> Floats:
        both = self._common(a, b)
        either = self.sizes[a] + self.sizes[b] - both
        return (either - both) / either.clip(1)

    def errors(self, answer: Ints, reference: Ints) -> Tally:
        """In shares of the larger mask. Area that is only in the wrong place is loose."""
        scale = np.maximum(self.sizes[answer], self.sizes[reference]).clip(1)
        due, marked = self.sizes[reference] / scale, self.sizes[answer] / scale
        right, least = self._common(answer, reference) / scale, np.minimum(due, marked)
        return Tally(due, marked, right, due - least, marked - least, least, least - right, 0 * due)

    def fit(self, ratings: Ratings, method: Method, seed: int) -> Fit:
        sizes = self.answers.struct.field("size").list.to_array(2).to_numpy()
        list(ratings.blocks.each(_check_gold, ratings.items, sizes))
        return super().fit(ratings, method, seed)

    def coverage(self, masks: Ints, *says: Floats) -> tuple[Array, ...]:
        """Where the runs of all these masks together end, and the say that covers each."""
        which, at = groups.members(self.edges.start, masks)
        ends, cell = np.unique(np.append(0, self.edges.end[at]), return_inverse=True)
        entering = 1 - 2 * ((at - self.edges.start[masks][which]) % 2)
        steps = (bin_sums(cell[1:], say[which] * entering, len(ends)) for say in says)
        return ends[1:], *(step.cumsum()[:-1] for step in steps)

    def blend(self, block: Block, ballot: Ballot) -> Decided:
        """A pixel is in if over half of the merit covers it. The medoid settles a tie."""
        counts, (confidence, tied) = [], np.zeros((2, len(block.gold)))
        for item, medoid in enumerate(ballot.medoid):
            own = slice(*block.start[item : item + 2])
            ends, yes, merit = self.coverage(block.label[own], ballot.say[own], ballot.merit[own])
            no, size = ballot.say[own].sum() - yes, np.diff(ends, prepend=0)
            even = np.abs(lead := 2 * merit - ballot.merit[own].sum()) < groups.SAME
            theirs = np.searchsorted(self.edges.of(block.label[medoid]), ends) % 2 == 1
            inside = np.where(even, theirs, lead > 0)
            counts.append(runs.as_text(runs.of_cells(inside, ends)))
            chance = ballot.sureness(yes, yes**2 + no**2)
            if inside.any():
                confidence[item] = size @ (chance * inside) / (size @ np.where(inside, 1, chance))
            else:
                confidence[item] = ballot.sureness(no.max(), no.max() ** 2) * (1 - chance.max())
            tied[item] = ballot.tied[item] and even.any()
        sides = self.answers.struct.field("size").gather(block.label[ballot.medoid])
        label = pl.DataFrame({"size": sides, "counts": counts}).to_struct("label")
        return Decided(label, confidence.clip(0, 1), tied > 0)

    def parts(self, found: Findings) -> pl.DataFrame:
        """A row for each mask that covers anything."""
        rows, ratings = found.items.drop_nulls("label"), found.ratings
        raters = pl.concat(list(ratings.blocks.each(_raters, ratings.items, self, ratings.raters)))
        area = self.of(rows["label"], None, "").sizes
        rows = rows.select("item", pl.col("label").struct.unnest(), "confidence", area=area)
        rows = rows.filter(pl.col("area") > 0)
        return rows.join(raters, on="item", how="left", maintain_order="left")
