"""Which raters gold says to believe more, or less, than their agreement with the others would.

With rᵢⱼ what is left of rater j's answer once the item's level is taken out, the level moves by
Σⱼ wⱼ·rᵢⱼ. The truth is regressed on the ratings, so the gold may be picked from the disputes.
"""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats, Ints, bin_sums
from raterwise.kinds.numbers.correction import averaged
from raterwise.kinds.numbers.frame import Votes
from raterwise.kinds.numbers.items import Parts, Pooled

_MOST_RATERS, _LEAST_GOLD = 40, 5
SPREADS, ONE_SPREAD = (0.0, 0.1, 0.3), 0.7
"""Normal priors on w: nothing to learn, a little or much of each rater, or much of a single one."""
ODDS = 0.6, 0.2, 0.05, 0.15


class Lessons(NamedTuple):
    """The posterior of w, for the `raters` who have one."""

    raters: Ints = np.zeros(0, np.int64)
    mean: Floats = np.zeros(0)
    covariance: Floats = np.zeros((0, 0))

    @classmethod
    def open_to(cls, on_gold: Ints) -> "Lessons":
        """Nothing learnt yet of the raters who met the most gold."""
        most = np.argsort(-on_gold, kind="stable")[:_MOST_RATERS]
        size = len(raters := most[on_gold[most] >= _LEAST_GOLD])
        return cls(raters, np.zeros(size), np.zeros((size, size)))

    def table(self, votes: Votes, habits: Floats, pooled: Pooled, parts: Parts) -> Floats:
        """r by item, with a column for each of the raters."""
        bias, gain, _ = habits[votes.rater].T
        item = np.repeat(np.arange(len(votes.gold)), np.diff(votes.start))
        residuals = votes.weight * parts.trust * (votes.value - bias - gain * pooled.level[item])
        column, size = np.full(len(habits), len(self.raters)), len(self.raters) + 1
        column[self.raters] = np.arange(len(self.raters))
        cells = bin_sums(size * item + column[votes.rater], residuals, size * len(votes.gold))
        return cells.reshape(-1, size)[:, :-1]

    def learnt(self, products: Floats, count: int) -> "Lessons":
        """Average the priors by their evidence. `products` are as in `GoldSums`."""
        line, size = products[:2, 2:], len(self.raters)
        rest = products[2:, 2:] - line.T @ np.linalg.pinv(products[:2, :2], 1e-9) @ line
        squares, pull, gram = rest[0, 0], rest[0, 1:], rest[1:, 1:]
        if not size or squares <= 1e-9 * products[2, 2]:
            return self
        spreads = np.vstack([np.outer(SPREADS, np.ones(size)), ONE_SPREAD * np.eye(size)])
        odds = np.append(ODDS[:-1], np.full(size, ODDS[-1] / size))
        spreads *= np.sqrt((count - 2) / squares)
        return Lessons(self.raters, *averaged(gram, pull, squares, count - 2, spreads, odds)[:2])
