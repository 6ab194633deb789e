"""What each rating counts for, before any model: less if it is a copy, or the gold belies it."""

import numpy as np

from raterwise.analysis.copies import Copies, as_witnesses, find_copies
from raterwise.data.ratings import Ratings, has_gold, item_of
from raterwise.engine.blocks import Block, Blocks, Floats, bin_sums
from raterwise.kinds.base import Kind
from raterwise.kinds.structured import groups

_CHANCE = 2.5
"""A surprise counts only beyond so many standard errors."""


def _surprises(block: Block, kind: Kind, n_raters: int) -> Floats:
    """How much further each rater is from the gold than their distance from the others implies.

    That is taken relative to the item's other raters, so the gold may be picked from the mistakes.
    """
    at = has_gold(block)[item := item_of(block)]
    item, rater, label, weight = item[at], block.rater[at], block.label[at], block.weight[at]
    (a, b), votes = groups.pairs(groups.offsets(np.bincount(item))), bin_sums(item, weight)[item]
    error, apart = kind.distance(label, block.gold[item]), kind.distance(label[a], label[b])
    far = bin_sums(a, apart * weight[b], len(item)) + bin_sums(b, apart * weight[a], len(item))
    surprise = error - far / (votes - 2).clip(1)
    surprise -= bin_sums(item, weight * surprise)[item] / votes
    terms = 1, error, surprise, surprise**2
    return np.array([bin_sums(rater, weight * term, n_raters) for term in terms])


def _trusting(block: Block, trust: Floats) -> Block:
    most = np.maximum.reduceat(own := trust[block.rater], block.start[:-1])
    return block._replace(weight=block.weight * own / most[item_of(block)])


def weighed_votes(ratings: Ratings) -> tuple[Blocks, Copies]:
    """Raters who share a draft outvote a better one, and hundreds of items outweigh the gold."""
    blocks, copies = ratings.blocks, find_copies(ratings, ratings.kind.distance)
    if (copies.source >= 0).any():
        blocks = blocks.replaced(blocks.map(as_witnesses, copies.witness))
    if ratings.n_gold:
        n, error, surprise, squares = blocks.sum(_surprises, ratings.kind, ratings.n_raters) + 1e-9
        variance = ((squares - surprise**2 / n).sum() + 0.25) / max((n - 1).clip(0).sum(), 1)
        surprise -= surprise.clip(*np.outer([-_CHANCE, _CHANCE], np.sqrt(variance * n)))
        trust = 1 / ((error.sum() / n.sum() + surprise / n).clip(0) + 0.02)
        blocks = blocks.replaced(blocks.map(_trusting, trust))
    return blocks, copies
