"""Let the gold correct the confidences, by a logistic regression on their log odds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats, Ints

_PRECISION = np.diag([1 / 0.2**2, 1 / 0.35**2])
"""Of the prior on the slope and the shift. Its tails are heavy, so it yields to clear gold."""
_SURE = 0.995


def sigmoid(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds.clip(-30, 30)))


def _logit(chance: Floats) -> Floats:
    chance = chance.clip(1 - _SURE, _SURE)
    return np.log(chance / (1 - chance))


class Trials(NamedTuple):
    """Confidences on items with gold, and how right each proved."""

    item: Ints
    confidence: Floats
    right: Floats


class Calibration(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, confidence: Floats) -> Floats:
        return sigmoid(self.slope * _logit(confidence) + self.shift)

    def fitted(self, blocks: Iterable[Trials]) -> "Calibration":
        """With this one as the prior's mean. An item's parts err together, so n count as √n."""
        rows = [(np.bincount(t.item)[t.item] ** -0.5, t.confidence, t.right) for t in blocks]
        weight, confidence, right = np.hstack(rows)
        x = np.column_stack([_logit(confidence), np.ones(len(right))])
        found = usual = np.array(self)
        # Böhning's bound on the curvature makes every step an ascent.
        bound = np.linalg.inv((x.T * weight / 4) @ x + _PRECISION)
        for _ in range(100):
            back = _PRECISION @ (usual - found)
            back /= 1 + back @ (usual - found) / 2
            found = found + bound @ (x.T @ (weight * (right - sigmoid(x @ found))) + back)
        return Calibration(max(float(found[0]), 0.1), float(found[1]))
