"""Trusted raters: their answers become gold, and leave the votes.

Left among the votes, they would be right on every gold item, and the gold would teach a model
nothing about the other raters.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import positions
from raterwise.data.ratings import (
    Ratings,
    Trusted,
    any_per_item,
    has_gold,
    item_of,
    no_answer_like,
    per_rating,
    raters_per_item,
    subset,
)
from raterwise.engine.blocks import Array, Block, Bools, Floats
from raterwise.errors import InputError, examples

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind


class _Said(NamedTuple):
    """What the trusted raters of a block said."""

    agreed: Array
    """The block's gold, with their answer where they agree and it has none."""
    gold: Array
    """The same, with their mean where they gave different numbers."""
    gap: Floats
    """How far apart their answers to each item without gold are."""
    aside: Bools
    """The ratings that leave the votes."""


def _said(block: Block, trusted: Bools, kind: "Kind") -> _Said:
    own = trusted[block.rater]
    agreed, gold, gap = block.gold.copy(), block.gold.copy(), np.zeros(len(block.gold))
    if (asked := own & ~per_rating(block, has_gold(block))).any():
        theirs, at = subset(block, asked), any_per_item(block, asked)
        first = theirs.label[theirs.start[:-1]]
        apart = kind.distance(theirs.label, per_rating(theirs, first))
        gap[at] = np.maximum.reduceat(apart, theirs.start[:-1])
        gold[at] = agreed[at] = np.where(gap[at] > 0, no_answer_like(first), first)
        if first.dtype.kind == "f":
            total = np.bincount(item_of(theirs), theirs.weight * theirs.label)
            gold[at] = np.where(gap[at] > 0, total / raters_per_item(theirs), first)
    if kind.links_items:  # A rating that can neither test a rater nor be gold still counts.
        own &= per_rating(block, any_per_item(block, ~own) & (gap == 0))
    return _Said(agreed, gold, gap, own)


def _with_gold(block: Block, said: _Said, means: bool) -> Block:
    return block._replace(gold=said.gold if means else said.agreed)


def _leaving(_block: Block, said: _Said, leaving: bool) -> Bools:
    return said.aside == leaving


def _exceptions(block: Block, ids: pl.Series, said: _Said) -> pl.DataFrame:
    """The items that are in dispute, or that nobody else rated."""
    alone = ~any_per_item(block, ~said.aside)
    rows = pl.DataFrame({"item": ids, "gold": said.gold, "gap": said.gap, "alone": alone})
    return rows.filter(alone | (said.gap > 0))


def trusted_ids(names: Any, raters: pl.Series) -> pl.Series:
    """One rater, several or None, as they stand among the raters."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    wanted = pl.Series(list(names) if several else [names], strict=False).drop_nulls()
    if ((code := positions(wanted, raters)) < 0).any():
        raise InputError(
            f"the trusted rater {examples(wanted.filter(code < 0))} is not in the ratings: "
            f"the raters are {examples(raters, 8)}"
        )
    return raters.gather(np.unique(code))


def trusting(ratings: Ratings, names: Any) -> Ratings:
    """The ratings of the others, with the answers of these raters as gold where there is none."""
    blocks = ratings.blocks
    trusted = positions(ratings.raters, trusted_ids(names, ratings.raters)) >= 0
    if not trusted.any():
        return ratings
    if not ratings.per_rater[~trusted].any():
        raise InputError("every rating is by a trusted rater: trust only those who check the rest")
    said = blocks.map(_said, trusted, ratings.kind)

    def part(leaving: bool) -> Ratings:
        golden = replace(ratings, blocks=blocks.replaced(blocks.map(_with_gold, said, not leaving)))
        return golden.keeping(blocks.map(_leaving, said, leaving))

    odd = pl.concat(blocks.each(_exceptions, ratings.items, said))
    disputed = odd.filter(pl.col("gap") > 0).sort("gap", "item", descending=[True, False])["item"]
    unrated = odd.filter("alone").select("item", "gold")
    if ratings.unrated is not None:
        unrated = pl.concat([unrated, ratings.unrated], how="diagonal_relaxed")
        none = no_answer_like(odd["gold"].to_numpy()).item()
        unrated = unrated.with_columns(pl.col("gold").fill_null(none))
    aside = replace(part(True), unrated=None, history=None, predictions=(), sureness=None)
    found = Trusted(trusted, aside.gathered() if aside.n_items else None, disputed)
    return replace(part(False), unrated=unrated, trusted=found)
