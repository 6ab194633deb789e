"""Weighted votes, and how far each rater agrees with a set of class probabilities."""

from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Block, Floats, bin_sums, row_sums
from raterwise.engine.compiled import kernel


class Hits(NamedTuple):
    by_rater: Floats
    """The expected number of right answers."""
    sizes: Floats
    """The expected number of items of each class."""


@kernel
def _add_votes(block: Block, weights: Floats, scores: Floats) -> None:
    for i in range(len(block.gold)):
        for n in range(block.start[i], block.start[i + 1]):
            scores[i, block.label[n]] += block.weight[n] * weights[block.rater[n]]


def weighted_votes(block: Block, weights: Floats, n_classes: int) -> Floats:
    """For each item and class, the total weight of the raters who chose it."""
    scores = np.zeros((len(block.gold), n_classes))
    _add_votes(block, weights, scores)
    return scores


def with_known(block: Block, probabilities: Floats) -> Floats:
    """Make each gold item certain of its answer, in place."""
    known = np.flatnonzero(block.gold >= 0)
    probabilities[known] = 0.0
    probabilities[known, block.gold[known]] = 1.0
    return probabilities


def vote_shares(block: Block, weights: Floats, n_classes: int) -> Floats:
    """Each class's share of an item's weighted votes. The weights are positive."""
    scores = weighted_votes(block, weights, n_classes)
    scores /= row_sums(scores)[:, None]
    return with_known(block, scores)


def by_log_odds(block: Block, log_odds: Floats, prior: Floats) -> Floats:
    """Bayes' rule, where each rater's answer adds so much to the log odds of its class."""
    scores = weighted_votes(block, log_odds, len(prior))
    odds = prior * np.exp(scores - scores.max(axis=1, keepdims=True))
    return with_known(block, odds / row_sums(odds)[:, None])


def hits_on_vote_shares(block: Block, n_raters: int, n_classes: int) -> Hits:
    """With each item's vote shares as the probabilities of its classes."""
    shares = vote_shares(block, np.ones(n_raters), n_classes)
    right = block.weight * shares[item_of(block), block.label]
    return Hits(bin_sums(block.rater, right, n_raters), np.einsum("ik->k", shares))
