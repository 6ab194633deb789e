"""Whether an item's first answer decided if it got a second, as when only flags are reviewed.

A lone rating says nothing of its rater's accuracy, so as a rule it teaches nothing. But after a
screening, the items that do teach would show raters who flag everything and a class that is rare as
common. Then every item teaches, and a reviewer's mix of classes is not taken for that of a batch.
"""

import numpy as np

from raterwise.data.ratings import Ratings, per_rating
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Local, bin_sums
from raterwise.kinds.classes.sides import first_weights
from raterwise.methods.votes import by_log_odds

_SCREENED = 0.25
"""Cramér's V² between a rater's answer and its item teaching. Campaigns mostly stay below it."""
_FEW_RATINGS = 20


def _said(block: Block, taught: Bools, n_raters: int, n_classes: int) -> Floats:
    """The counts by whether the item teaches, rater and answer."""
    cell = (per_rating(block, taught) * n_raters + block.rater) * n_classes + block.label
    return bin_sums(cell, block.weight, 2 * n_raters * n_classes).reshape(2, n_raters, n_classes)


def _all(_block: Block, taught: Bools) -> bool:
    return bool(taught.all())


def screened(ratings: Ratings, taught: Local) -> bool:
    if all(ratings.blocks.each(_all, taught)):
        return False
    said = ratings.blocks.sum(_said, taught, ratings.n_raters, ratings.n_classes)
    said = said[:, said.any(axis=2).all(axis=0)]
    sides, answers = said.sum(axis=2, keepdims=True), said.sum(axis=0)
    expected = sides * answers / sides.sum(axis=0)
    by_luck = np.count_nonzero(answers) - len(answers)
    excess = ((said - expected) ** 2 / (expected + 1e-9)).sum() - by_luck
    return bool(excess > _SCREENED * (said.sum() + _FEW_RATINGS))


def every_item(block: Block) -> Bools:
    return np.ones(len(block.gold), bool)


def first_guess(ratings: Ratings) -> Deferred:
    """Of raters who are about 85% right. Vote shares would make the screeners look perfect."""
    weights = first_weights(ratings)
    log_odds = np.log(3 * ratings.n_classes + 1) * weights / weights.mean()
    return Deferred(by_log_odds, (log_odds, ratings.per_class + 1))
