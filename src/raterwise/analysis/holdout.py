"""Score a method on gold that it was not shown.

A fit copies its gold into the result, and learns from it who is reliable. So the gold is dealt
into folds, and each fold is scored by a fit that saw only the others.
"""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.analysis.findings import Findings
from raterwise.analysis.scores import HeldOut
from raterwise.data.ratings import Ratings, has_gold, per_rating
from raterwise.engine.blocks import Array, Block, PerBlock
from raterwise.errors import InputError
from raterwise.methods.base import Method, as_frame

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind

FOLDS = 5
MOST_REFITTED = 1_000_000
"""How many yes-or-no ratings one refit for the report may read. It reads fewer of others."""
_PLENTY_OF_GOLD = 400


def _answers(block: Block) -> Array:
    return block.gold[has_gold(block)]


def deal(answers: Array, folds: int, seed: int) -> Array:
    """A fold for each answer, so that the folds are alike in size and in their mix of answers."""
    shuffled = np.random.default_rng(seed).permutation(len(answers))
    fold = np.empty(len(answers), np.int64)
    fold[shuffled[np.argsort(answers[shuffled], kind="stable")]] = np.arange(len(answers)) % folds
    return fold


def _outside_fold(block: Block, folds: Array, fold: int) -> Array:
    chosen = has_gold(block)
    chosen[chosen] = folds == fold
    return ~chosen


def _hidden_rows(
    block: Block, ids: pl.Series, shown: Array, estimates: Array, kind: "Kind", probabilistic: bool
) -> pl.DataFrame:
    labels = kind.labels(block, ids, estimates, probabilistic)
    return as_frame({"item": ids, "gold": kind.decode(block.gold), **labels}).filter(~shown)


def hold_out(
    ratings: Ratings, method: Method, seed: int = 0, folds: int = FOLDS, fits: int | None = None
) -> HeldOut:
    """Fit once for each fold of the gold, or for the first `fits` of them. There must be gold."""
    answers = list(ratings.blocks.each(_answers))
    dealt = deal(np.concatenate(answers), folds, seed)
    places = PerBlock(np.split(dealt, np.cumsum([len(part) for part in answers[:-1]], dtype=int)))
    rows: list[pl.DataFrame] = []
    for fold in range(min(fits or folds, len(dealt))):
        progress.say(f"Checking {method.name} against the gold, part {fold + 1}")
        shown = ratings.blocks.map(_outside_fold, places, fold)
        fit = ratings.kind.fit(ratings.keeping_gold(shown), method, seed)
        args = ratings.items, shown, fit.estimates, ratings.kind, fit.probabilistic
        rows += ratings.blocks.each(_hidden_rows, *args)
    return HeldOut(pl.concat(rows), ratings.level)


def _drawn(block: Block, ids: pl.Series, golden: float, other: float) -> Array:
    """The ratings of these shares of the items with gold and without, and at least one item."""
    draw = ids.hash(7).to_numpy() / 2.0**64
    chosen = draw < np.where(has_gold(block), golden, other)
    chosen[draw.argmin()] = True
    return per_rating(block, chosen)


def sample(ratings: Ratings, about: int) -> Ratings:
    """Whole items with about so many ratings in all. Gold items get up to half of the room."""
    if ratings.n_votes <= about:
        return ratings
    room = ratings.n_items * about / ratings.n_votes
    others = ratings.n_items - ratings.n_gold
    golden = min(ratings.n_gold, max(room / 2, room - others))
    shares = golden / max(ratings.n_gold, 1), (room - golden) / max(others, 1)
    drawn = ratings.keeping(ratings.blocks.map(_drawn, ratings.items, *shares))
    return replace(drawn.gathered(), unrated=None, trusted=None)


class GoldCheck(NamedTuple):
    held: HeldOut
    baseline: HeldOut
    """The kind's plain method on the same items."""
    sampled: int | None
    """How many items the refits saw, if not all."""


def check_gold(found: Findings) -> GoldCheck | None:
    """A check that is quick on any input. None without gold, or if the method can spare none."""
    if not found.ratings.n_gold:
        return None
    most = int(MOST_REFITTED / found.kind.cost)
    ratings, folds, fits = sample(found.ratings, most), FOLDS, FOLDS
    if ratings.n_votes * FOLDS > 2 * most:
        folds, fits = 2, 1 if ratings.n_gold >= _PLENTY_OF_GOLD else 2
    plain = replace(ratings, kind=ratings.kind.with_miss_cost({}))
    with suppress(InputError):
        rivals = (ratings, found.method), (plain, found.kind.baseline())
        held, baseline = (hold_out(*rival, found.seed, folds, fits) for rival in rivals)
        return GoldCheck(held, baseline, None if ratings is found.ratings else ratings.n_items)
    return None
