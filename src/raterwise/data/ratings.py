"""`Ratings`: what every method is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import looked_up, narrowed
from raterwise.data.grouping import LEAST_RATINGS, cut, group, regrouped
from raterwise.data.weights import unpacking
from raterwise.engine.blocks import (
    Array,
    Block,
    Blocks,
    Bools,
    Deferred,
    Floats,
    Ints,
    Local,
    PerBlock,
    Threads,
    in_parallel,
)
from raterwise.intervals import LEVEL
from raterwise.io.table import About, Role

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind

_MOST_KEPT_CELLS_PER_RATING = 4


class History(NamedTuple):
    """What earlier batches showed of the raters, in the codes of the present batch.

    A kind keeps it in cells or in moments, and leaves the other empty. In cells, rater `rater[n]`
    is expected to have said `answer[n]` to `count[n]` items whose true class was `truth[n]`.
    `moments` has a row for each rater, whose columns are the kind's own, and 0 for a stranger.
    """

    rater: Ints
    truth: Ints
    answer: Ints
    count: Floats  # type: ignore[assignment]
    moments: Floats

    @classmethod
    def of_cells(cls, rater: Ints, truth: Ints, answer: Ints, count: Floats) -> "History":
        rater, truth, answer = (np.array(codes, np.int64) for codes in (rater, truth, answer))
        return cls(rater, truth, answer, np.array(count, np.float64), np.zeros((0, 0)))

    @classmethod
    def of_moments(cls, moments: Floats) -> "History":
        none = np.zeros(0, np.int64)
        return cls(none, none, none, np.zeros(0), moments)

    def renumbered(self, code: Ints, n_raters: int) -> "History":
        """With rater j as `code[j]` among `n_raters`, or left out where that is -1."""
        moments, rater = self.moments, code[self.rater]
        if len(moments):
            moments = np.zeros((n_raters, moments.shape[1]))
            moments[code[code >= 0]] = self.moments[code >= 0]
        kept = rater >= 0
        return History(rater[kept], self.truth[kept], self.answer[kept], self.count[kept], moments)

    def followed_by(self, other: "History", n_raters: int) -> "History":
        """With the history of other raters, who are numbered on from these `n_raters`."""
        both = zip(self, other._replace(rater=other.rater + n_raters), strict=True)
        return History._make(np.concatenate([a, b]) if len(b) else a for a, b in both)


@dataclass(frozen=True)
class Provenance:
    """What happened on the way from the input to the codes, for the summary."""

    format: str = "table"
    kind_reason: str = "it was given"
    repeats: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    gold_left_out: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    roles: dict[str, Role] = field(default_factory=dict)


def no_answer_like(answers: Array) -> Array:
    """What stands for no answer in such an array: -1 among codes, and NaN among values."""
    return np.array(np.nan if answers.dtype.kind == "f" else -1, answers.dtype)


def is_answer(answers: Array) -> Bools:
    return ~np.isnan(answers) & (answers != no_answer_like(answers))


def itself(block: Block) -> Block:
    return block


def has_gold(block: Block) -> Bools:
    """Which items of the block have a known answer."""
    return is_answer(block.gold)


def item_of(block: Block) -> Array:
    """The item, counted within the block, of each rating."""
    return np.repeat(np.arange(len(block.gold)), np.diff(block.start))


def raters_per_item(block: Block) -> Array:
    """How many raters each item of the block has, as floats. Repeats do not count."""
    return np.add.reduceat(block.weight, block.start[:-1])


def relabelled(block: Block, answers: Array) -> Block:
    """The block with each code c, in the ratings and the gold, replaced by `answers[c]`."""
    gold = np.where(block.gold < 0, no_answer_like(answers), answers[block.gold])
    return block._replace(label=answers[block.label], gold=gold)


def per_rating(block: Block, per_item: Array) -> Array:
    return np.repeat(per_item, np.diff(block.start))


def any_per_item(block: Block, marked: Bools) -> Bools:
    """Which items have any of the marked ratings."""
    return np.logical_or.reduceat(marked, block.start[:-1])


def subset(block: Block, kept: Bools) -> Block:
    """The block of these ratings, without the items that are left with none."""
    rated = any_per_item(block, kept)
    start, gold = np.append(0, np.cumsum(kept)[block.start[1:][rated] - 1]), block.gold[rated]
    return Block(start, block.rater[kept], block.label[kept], block.weight[kept], gold)


def _kept_items(block: Block, kept: Bools, values: Any) -> Any:
    return values[np.flatnonzero(any_per_item(block, kept))]


def _kept_ratings(_block: Block, kept: Bools, values: Floats) -> Floats:
    return values[kept]


def _n_kept_items(block: Block, kept: Bools) -> int:
    return int(any_per_item(block, kept).sum())


def concatenated(blocks: Iterable[Block]) -> Block:
    starts, *columns = zip(*blocks, strict=True)
    sizes = np.concatenate([np.diff(start) for start in starts])
    return Block(np.append(0, np.cumsum(sizes)), *map(np.concatenate, columns))


def _tally(block: Block, n_raters: int) -> tuple[Array, int]:
    return np.bincount(block.rater, block.weight, n_raters), int(has_gold(block).sum())


def _votes(block: Block, n_answers: int) -> Array:
    return np.bincount(block.label, block.weight, n_answers)


def _keep_gold(block: Block, keep: Bools | bool) -> Block:
    return block._replace(gold=np.where(keep, block.gold, no_answer_like(block.gold)))


class Trusted(NamedTuple):
    """The raters whose answers are gold."""

    raters: Bools
    aside: "Ratings | None"
    """Their ratings that no model is shown, on this machine."""
    disputed: pl.Series
    """The items on which they disagree, the widest disagreement first."""


@dataclass(frozen=True)
class Ratings:
    """Ratings as integer codes, grouped by item and cut into blocks.

    Every item in a block has a rating. A rater or a class may have none.
    """

    blocks: Blocks
    items: PerBlock
    """The ids of each block's items, as a polars Series."""
    raters: pl.Series
    kind: "Kind"
    n_items: int
    unrated: pl.DataFrame | None = None
    """Items with no rating, which are in no block: item, and gold typed as in a block."""
    history: History | None = None
    provenance: Provenance = field(default_factory=Provenance)
    about: About = field(default_factory=About)
    """The input's columns about the items and the raters."""
    predictions: tuple[PerBlock, ...] = ()
    """For each classifier, its probability of each item's classes. NaN where it has none."""
    sureness: PerBlock | None = None
    """For each rating, the probability that its rater gave to it, or NaN."""
    level: float = LEVEL
    """Of the intervals that are worked out from these ratings."""
    trusted: Trusted | None = None

    @property
    def n_raters(self) -> int:
        return len(self.raters)

    @property
    def classes(self) -> pl.Series:
        return self.kind.classes

    @property
    def n_classes(self) -> int:
        return self.kind.n_classes

    @cached_property
    def _totals(self) -> tuple[Floats, int]:
        return self.blocks.sum(_tally, self.n_raters)

    @property
    def per_rater(self) -> Floats:
        """How many items each rater rated."""
        return self._totals[0].round()

    @cached_property
    def per_class(self) -> Floats:
        """How many votes each of the kind's distinct answers got."""
        return self.blocks.sum(_votes, len(self.kind.answers))

    @property
    def n_votes(self) -> int:
        """The number of ratings, not counting repeats."""
        return int(self.per_rater.sum())

    @property
    def n_gold(self) -> int:
        return self._totals[1]

    @property
    def n_unrated(self) -> int:
        return 0 if self.unrated is None else len(self.unrated)

    def estimate(self, function: Callable[..., Array], *args: Any) -> Local:
        """A row of estimates for each item, from `function(block, *args)`.

        With many classes the rows would outweigh the ratings, so they are recomputed on each use.
        """
        if self.n_items * self.n_classes > max(1 << 24, _MOST_KEPT_CELLS_PER_RATING * self.n_votes):
            return Deferred(function, args)
        return self.blocks.map(function, *args)

    def keeping_gold(self, keep: Local | bool) -> "Ratings":
        """The same ratings, with the gold hidden on the items where `keep` is false."""
        return replace(self, blocks=self.blocks.replaced(self.blocks.map(_keep_gold, keep)))

    def keeping(self, kept: PerBlock) -> "Ratings":
        """Only these ratings, and only the items and blocks that have any of them."""
        sizes = list(self.blocks.each(_n_kept_items, kept))

        def of(function: Callable[..., Any], *args: Any) -> PerBlock:
            return PerBlock(list(compress(self.blocks.map(function, kept, *args).parts, sizes)))

        return replace(
            self,
            blocks=self.blocks.replaced(of(subset)),
            items=of(_kept_items, self.items),
            n_items=sum(sizes),
            predictions=tuple(of(_kept_items, own) for own in self.predictions),
            sureness=self.sureness and of(_kept_ratings, self.sureness),
        )

    def gathered(self) -> "Ratings":
        """On this machine, and cut afresh, since each block costs as much as there are raters."""
        gather = self.blocks.gather
        parts = cut(concatenated(self.blocks.each(itself)), self.n_raters, self.n_classes)
        sure = self.sureness and along_ratings(np.concatenate(gather(self.sureness)), parts)
        rows = (np.concatenate(gather(own)) for own in self.predictions)
        return replace(
            self,
            blocks=Threads(parts),
            items=PerBlock(split(self.item_ids(), parts)),
            predictions=tuple(PerBlock(split(own, parts)) for own in rows),
            sureness=sure,
        )

    def noting(self, *notes: str) -> "Ratings":
        origin = self.provenance
        return replace(self, provenance=replace(origin, notes=origin.notes + notes))

    def item_ids(self) -> pl.Series:
        """The ids of the items of all blocks, in order."""
        return pl.concat(self.blocks.gather(self.items))


def recoded(ratings: Ratings, code: Ints, kind: "Kind") -> Ratings:
    """The ratings as classes of another kind, with `code[c]` for answer c, and without history."""
    one_each = ratings.kind.shares_vote and not ratings.provenance.repeats
    parts = ratings.blocks.map(relabelled if one_each else regrouped, code)
    blocks = ratings.blocks.replaced(parts)
    unrated = None if ratings.unrated is None else ratings.unrated.select("item")
    return replace(ratings, blocks=blocks, kind=kind, unrated=unrated, history=None)


def split(per_item: Any, parts: list[Block]) -> list[Any]:
    """Cut an array or Series with an entry for each item along the blocks."""
    ends = np.cumsum([len(block.gold) for block in parts]).tolist()
    return [per_item[end - len(block.gold) : end] for block, end in zip(parts, ends, strict=True)]


def along_ratings(values: Array, parts: Sequence[Block]) -> PerBlock:
    """The same for an array with an entry for each rating."""
    return PerBlock(np.split(values, np.cumsum([len(block.rater) for block in parts])[:-1]))


def with_gold(parts: list[Block], gold: Array) -> list[Block]:
    """The blocks with the given answer for each of their items."""
    return [
        block._replace(gold=np.array(known, block.label.dtype))
        for block, known in zip(parts, split(gold, parts), strict=True)
    ]


def grouped(
    item: Ints,
    rater: Ints,
    label: Ints,
    answers: Array,
    n_items: int,
    n_raters: int,
    kind: "Kind",
    threads: int | None,
    least: int = LEAST_RATINGS,
) -> tuple[list[Block], int]:
    """Blocks in which label code c stands for `answers[c]`, and the number of repeats.

    Within an item, the labels come in the order of their answers. The weights may be `packed`.
    """
    distinct, rank = np.unique(answers, return_inverse=True)
    if (rank != np.arange(len(rank))).any():
        label = looked_up(narrowed(rank), [label])
    sizes = n_items, n_raters, kind.n_classes
    parts, repeats = group(item, rater, label, *sizes, threads, least, kind.shares_vote)
    if distinct.dtype == np.int32 and (distinct == np.arange(len(distinct))).all():
        return parts, repeats
    return list(in_parallel(lambda block: relabelled(block, distinct), parts, threads)), repeats


def from_codes(
    item: Ints,
    rater: Ints,
    label: Array,
    kind: "Kind",
    *,
    n_raters: int,
    gold: Array | None = None,
    threads: int | None = None,
) -> Ratings:
    """Build from arrays with one entry per rating, and at least one rating.

    Raters keep their codes, and labels are as in a block. Item codes that have no rating are
    skipped, and `item_ids()` gives the others. `gold` is indexed by item code.
    """
    rated = np.bincount(item) > 0
    ids = np.flatnonzero(rated)
    answers: Array = np.arange(len(kind.answers), dtype=np.int32)
    if not len(answers):  # The blocks hold the values themselves.
        answers, label = np.unique(np.asarray(label, np.float64), return_inverse=True)
    item = (np.cumsum(rated) - 1)[item]
    rater, label = np.asarray(rater, np.int32), np.asarray(label, np.int32)
    parts, repeats = grouped(item, rater, label, answers, len(ids), n_raters, kind, threads)
    if gold is not None:
        parts = with_gold(parts, gold[ids])
    items, raters = PerBlock(split(pl.Series("item", ids), parts)), np.arange(n_raters)
    blocks, origin = Threads(unpacking(parts), threads), Provenance(repeats=repeats)
    return Ratings(blocks, items, pl.Series("rater", raters), kind, len(ids), provenance=origin)
