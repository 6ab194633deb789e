"""Classes, one answer at a time: Bayes' rule between two fits, and what one more answer is worth.

With class probabilities p, and a rater who answers a to class k with probability M[k, a], one
answer is expected to take off

    the Brier score    Σ_a Σ_k (p_k · M[k, a])² / Σ_k p_k · M[k, a]  −  Σ_k p_k²
    the error rate     Σ_a max_k p_k · M[k, a]  −  max_k p_k.

The second is nil where one answer cannot change the label. The first alone would start disputes and
leave them tied. So a campaign, which comes back to an item, lowers a weighted mean of the two.
"""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.engine.compiled import kernel

_FOR_LABELS = 2 / 3
"""The weight of the error rate in that mean."""
_NO_MATRICES = np.zeros((0, 0, 0))
_LEAST_PROBABILITY = 1e-9
"""No class is beyond the reach of later answers."""


def expected_gain(probabilities: Floats, accuracy: float) -> Floats:
    """For each row of class probabilities, the expected fall in Brier score from one answer.

    The rater has this accuracy, with errors spread evenly.
    """
    raters = np.zeros(len(probabilities), np.int32)
    return _gain(np.array([accuracy], float), _NO_MATRICES, probabilities, raters, 0.0)


class OnlineClasses(NamedTuple):
    """A belief is the probability of each class."""

    prior: Floats
    accuracy: Floats
    matrices: Floats | None
    """By rater, truth and answer. None where there are too many classes."""
    witness: Ints

    @property
    def _matrices(self) -> Floats:
        return _NO_MATRICES if self.matrices is None else self.matrices

    def beliefs(self, estimates: Floats, item: Ints, rater: Ints) -> Floats:
        rows = estimates.clip(_LEAST_PROBABILITY)
        return np.divide(rows, rows.sum(axis=1, keepdims=True), out=rows)

    def observe(self, beliefs: Floats, answers: Array) -> Floats:
        return _observe(self.accuracy, self._matrices, self.prior, beliefs, answers)

    def gain(self, beliefs: Floats, raters: Ints) -> Floats:
        return _gain(self.accuracy, self._matrices, beliefs, raters, _FOR_LABELS)

    def error(self, beliefs: Floats) -> Floats:
        brier = 1 - np.einsum("ik,ik->i", beliefs, beliefs)
        return brier + _FOR_LABELS * (_doubt(beliefs) - brier)

    def doubt(self, beliefs: Floats) -> Floats:
        """The chance that the leading class is wrong."""
        return _doubt(beliefs)


@kernel
def _observe(
    accuracy: Floats, matrices: Floats, prior: Floats, beliefs: Floats, answers: Array
) -> Floats:
    support, others = np.empty(len(answers)), max(len(prior) - 1, 1)
    for n, answer in enumerate(answers):
        p, rater = beliefs[answer.item], min(answer.rater, len(accuracy) - 1)
        said = np.argmax(p) if np.isnan(answer.value) else int(answer.value)
        foretold, by_chance, total = 0.0, 0.0, 0.0
        for k in range(len(p)):
            if matrices.size:
                chance = matrices[rater, k, said]
            else:
                chance = accuracy[rater] if k == said else (1 - accuracy[rater]) / others
            chance = max(chance, _LEAST_PROBABILITY)
            foretold += p[k] * chance
            by_chance += prior[k] * chance
            p[k] *= chance**answer.weight
            total += p[k]
        for k in range(len(p)):
            p[k] /= total
        support[n] = np.log(foretold / by_chance)
    return support


@kernel
def _gain(
    accuracy: Floats, matrices: Floats, beliefs: Floats, raters: Ints, for_labels: float
) -> Floats:
    gains, n_classes = np.empty(len(raters)), beliefs.shape[1]
    for n in range(len(raters)):
        p, rater = beliefs[min(n, len(beliefs) - 1)], min(raters[n], len(accuracy) - 1)
        right, wrong = accuracy[rater], (1 - accuracy[rater]) / max(n_classes - 1, 1)
        before, after, top, hits = 0.0, 0.0, 0.0, 0.0
        for k in range(n_classes):
            before, top = before + p[k] ** 2, max(top, p[k])
        for answer in range(n_classes):
            if matrices.size:
                chance, squares, best = 0.0, 0.0, 0.0
                for k in range(n_classes):
                    joint = p[k] * matrices[rater, k, answer]
                    chance += joint
                    squares, best = squares + joint**2, max(best, joint)
            else:
                chance = wrong + (right - wrong) * p[answer]
                squares = wrong**2 * before + (right**2 - wrong**2) * p[answer] ** 2
                best = max(right * p[answer], wrong * top)
            hits += best
            after += squares / chance if chance > 0 else 0.0
        gains[n] = max((1 - for_labels) * (after - before) + for_labels * (hits - top), 0.0)
    return gains


@kernel
def _doubt(beliefs: Floats) -> Floats:
    doubt = np.ones(len(beliefs))
    for n in range(len(beliefs)):
        for chance in beliefs[n]:
            doubt[n] = min(doubt[n], 1 - chance)
    return doubt
