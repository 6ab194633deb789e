"""The Bayesian weighted average [Li2019a].

For one class, let xᵢⱼ be 1 if rater j chose it and 0 if not, and μ the mean score. With a the
`prior_ratings`, e the crowd's squared error and nⱼ the rater's number of answers:

    E step: zᵢ = (μ + Σⱼ vⱼ·xᵢⱼ) / (1 + Σⱼ vⱼ)
    M step: vⱼ = (a + nⱼ) / (a·e + Σᵢ (zᵢ − xᵢⱼ)²)
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, raters_per_item
from raterwise.engine.blocks import Block, Floats, row_sums
from raterwise.engine.compiled import kernel
from raterwise.errors import InputError
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.driver import iterate
from raterwise.methods.votes import vote_shares


class Weights(NamedTuple):
    precision: Floats
    """The weight of each rater's yes or no to each class."""
    mean: Floats
    """The prior score of each class, which has a weight of 1."""


class _Sums(NamedTuple):
    errors: Floats
    """Squared, by rater and class."""
    scores: Floats
    """By class."""


@kernel
def _average(block: Block, model: Weights, scores: Floats, errors: Floats) -> None:
    """Score each item for each class, and add up the raters' squared distances from the scores."""
    precision, mean = model
    total = np.empty(len(mean))
    for i in range(len(block.gold)):
        for k in range(len(mean)):
            scores[i, k], total[k] = mean[k], 1.0
        for n in range(block.start[i], block.start[i + 1]):
            j, a, weight = block.rater[n], block.label[n], block.weight[n]
            scores[i, a] += weight * precision[j, a]
            for k in range(len(mean)):
                total[k] += weight * precision[j, k]
        for k in range(len(mean)):
            scores[i, k] = scores[i, k] / total[k] if block.gold[i] < 0 else k == block.gold[i]
        for n in range(block.start[i], block.start[i + 1]):
            j, a, weight = block.rater[n], block.label[n], block.weight[n]
            for k in range(len(mean)):
                errors[j, k] += weight * (scores[i, k] - (k == a)) ** 2


def _scores(block: Block, model: Weights) -> tuple[Floats, Floats]:
    scores, errors = np.empty((len(block.gold), len(model.mean))), np.zeros_like(model.precision)
    _average(block, model, scores, errors)
    return scores, errors


def _e_step(block: Block, model: Weights) -> _Sums:
    scores, errors = _scores(block, model)
    return _Sums(errors, np.einsum("ik->k", scores))


def _disagreement(block: Block, n_raters: int, n_classes: int) -> float:
    """The squared distances of all votes from their item's vote shares."""
    unaided = block._replace(gold=np.full_like(block.gold, -1))
    shares = vote_shares(unaided, np.ones(n_raters), n_classes)
    votes = raters_per_item(block)
    return np.einsum("i,ik,ik->", votes, shares, 1 - shares)


def _shares(block: Block, model: Weights) -> Floats:
    scores = _scores(block, model)[0]
    return scores / row_sums(scores)[:, None]


@dataclass(frozen=True)
class BWA(Iterative):
    """For each class, a weighted mean of yes and no, in which a rater weighs their precision.

    Each rater starts with `prior_ratings` ratings at the crowd's rate of error (a_v in the
    paper). The confidence is the winner's share of the scores. No weight is negative, so
    adversaries are at best ignored.
    """

    name = "bwa"
    max_iter: int = 500
    prior_ratings: float = 15.0

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        n_raters, k, answers = ratings.n_raters, ratings.n_classes, ratings.per_rater[:, None]
        if not self.prior_ratings > 0:
            raise InputError(f"prior_ratings must be above 0: got {self.prior_ratings}")
        self.check_size(ratings, k)
        squares = ratings.blocks.sum(_disagreement, n_raters, k)
        # The factor is the paper's correction for vote shares that sit too near their own votes.
        error = max(squares / (ratings.n_votes * k) * 4 * (1 - 1 / k), 1e-6)

        def m_step(sums: _Sums, old: Weights) -> tuple[Weights, float]:
            precision = (self.prior_ratings + answers) / (self.prior_ratings * error + sums.errors)
            change = np.abs(precision / old.precision - 1) * answers
            moved = change.sum() / ratings.n_votes / k
            return Weights(precision, sums.scores / ratings.n_items), moved

        start = Weights(np.full((n_raters, k), 1 / error), ratings.per_class / ratings.n_votes)
        run = iterate(self, ratings.blocks, _e_step, m_step, start)
        return run.fit(
            ratings.estimate(_shares, run.params),
            rater_columns={"weight": run.params.precision.mean(axis=1)},
        )
