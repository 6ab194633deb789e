"""Whether an item's answers decided if it got more, or gold, as when only flags are reviewed.

A lone rating says nothing of its rater's accuracy, so as a rule it teaches nothing. But after a
screening, the items that do teach would show raters who flag everything and a class that is rare as
common. Then every item teaches. After a strict one, a reviewer's mix of classes is not taken for
that of a batch.
"""

import numpy as np

from raterwise.data.ratings import Ratings, per_rating, raters_per_item
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, bin_sums
from raterwise.kinds.classes.priors import UNEVEN_BATCHES
from raterwise.kinds.classes.sides import first_weights
from raterwise.methods.votes import by_log_odds

LOOSE, STRICT = 0.1, 0.4
"""Two degrees of `strength`. Campaigns on uneven classes reach the first, and so can batches."""
_CLEAR_BATCHES = 0.1
"""What takes the place of `UNEVEN_BATCHES` after a loose screening."""


def _looked_at(block: Block, usual: float) -> Bools:
    return (block.gold >= 0) | (raters_per_item(block) > usual + 1e-3)


def _any(_block: Block, looked_at: Bools) -> bool:
    return bool(looked_at.any())


def _said(block: Block, looked_at: Bools, n_raters: int, n_classes: int) -> Floats:
    """The counts by whether the item had a closer look, rater and answer."""
    cell = (per_rating(block, looked_at) * n_raters + block.rater) * n_classes + block.label
    return bin_sums(cell, block.weight, 2 * n_raters * n_classes).reshape(2, n_raters, n_classes)


def strength(ratings: Ratings) -> float:
    """Cramér's V² between a rater's answer and a closer look, as far as it is beyond chance.

    Where gold is all that teaches, any clear link counts.
    """
    looked_at = ratings.blocks.map(_looked_at, ratings.n_votes / ratings.n_items)
    if not any(ratings.blocks.each(_any, looked_at)):
        return 0.0
    said = ratings.blocks.sum(_said, looked_at, ratings.n_raters, ratings.n_classes)
    said = said[:, said.any(axis=2).all(axis=0)]
    sides, answers = said.sum(axis=2, keepdims=True), said.sum(axis=0)
    expected = sides * answers / sides.sum(axis=0)
    degrees = np.count_nonzero(answers) - len(answers)
    excess = ((said - expected) ** 2 / (expected + 1e-9)).sum() - degrees - 3 * np.sqrt(2 * degrees)
    most = min(said.sum() - degrees, 4 * (ratings.n_votes - ratings.n_items))
    return float(excess / max(most, 1e-9))


def batches_from(strength: float) -> float:
    """How uneven the raters' mixes of classes must be to count. A screening makes them so too."""
    if strength > STRICT:
        return np.inf
    return _CLEAR_BATCHES if strength > LOOSE else UNEVEN_BATCHES


def every_item(block: Block) -> Bools:
    return np.ones(len(block.gold), bool)


def _sizes(_block: Block, probabilities: Floats) -> Floats:
    return np.einsum("ik->k", probabilities)


def class_shares(ratings: Ratings) -> Floats:
    """By the first guess at all the items, for where those that teach are no fair sample."""
    sizes = ratings.blocks.sum(_sizes, first_guess(ratings)) + 1
    return sizes / sizes.sum()


def first_guess(ratings: Ratings) -> Deferred:
    """Of raters who are about 85% right. Vote shares would make the screeners look perfect."""
    weights = first_weights(ratings)
    log_odds = np.log(3 * ratings.n_classes + 1) * weights / weights.mean()
    return Deferred(by_log_odds, (log_odds, ratings.per_class + 1))
