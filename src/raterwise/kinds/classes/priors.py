"""What the crowd says about a rater, and how much that counts against their own ratings."""

from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Floats, dot, row_sums

_ITEMS_TO_TRUST = 50
"""A class needs this many items before the crowd's accuracy on it counts for half."""
_MUTUAL = 0.5
"""Until then, this share of its confusions with another class is taken from the other's with it."""
_MOST_CLASS_STRENGTH = 30
UNEVEN_BATCHES = 0.02
"""The intraclass correlation from which raters are taken to have had different mixes of classes."""


class PriorStrengths(NamedTuple):
    """How many of their own ratings it takes to move a rater halfway from each prior."""

    skill: float = 6.0
    """From the crowd's accuracy."""
    lean: float = 15.0
    """From giving each answer as often as the crowd does."""
    cell: float = 30.0
    """From the matrix that their skill and lean imply. It applies to each true class."""


def crowd_accuracy(hits: float, answers: float, n_classes: int) -> float:
    """The share of right answers, kept above chance. With no evidence it is halfway to perfect."""
    chance = 1 / n_classes
    return max((hits + 2 * (1 + chance)) / (answers + 4), chance + 0.05 * (1 - chance))


def plain_matrix(pooled: Floats, ordinal: bool) -> Floats:
    """One accuracy for all classes. On a scale, errors depend on their distance from the truth.

    `pooled` holds the counts of all raters. Like it, the result is by answer and true class.
    """
    steps = np.arange(len(pooled))
    wrong = 1 - np.eye(len(pooled))
    if ordinal:
        gap = np.abs(steps[:, None] - steps).ravel()
        chances = np.bincount(gap, np.tile(pooled.sum(axis=0) + 1, len(pooled)))
        wrong *= ((np.bincount(gap, pooled.ravel()) + 1) / chances)[gap].reshape(pooled.shape)
    accuracy = crowd_accuracy(np.trace(pooled), pooled.sum(), len(pooled))
    return accuracy * np.eye(len(pooled)) + (1 - accuracy) * wrong / wrong.sum(axis=0)


def crowd_matrix(pooled: Floats, sizes: Floats, ordinal: bool) -> Floats:
    """The crowd's confusion matrix, drawn toward the plain one. `sizes` are the classes' items.

    Where the wrong answers fall is believed as far as it departs from plain by more than noise.
    A class with few items would learn from each of them that it is often mistaken for their second
    choice, and so confirm itself. Taking confusions as mutual favours neither of the two.
    """
    plain, right = plain_matrix(pooled, ordinal), np.eye(len(pooled))
    trust, usual = sizes / (sizes + _ITEMS_TO_TRUST), np.diag(plain)
    accuracy = usual + trust * ((np.diag(pooled) + usual) / (pooled.sum(axis=0) + 1) - usual)

    errors, even = pooled * (1 - right), plain * (1 - right) / (1 - usual)
    errors += _MUTUAL * (1 - trust) * (errors.T - errors)
    wrong = errors.sum(axis=0)
    noise = wrong * (even * (1 - even)).sum(axis=0)
    excess = ((errors - wrong * even) ** 2).sum() - noise.sum()
    strength = 1 + wrong @ noise / max(excess, 1e-9)
    return accuracy * right + (1 - accuracy) * (errors + strength * even) / (wrong + strength)


def class_strength(sizes: Floats) -> float:
    """The items that each class starts with: many if the first vote looks like an even split.

    Without them, a class with few items is easily swallowed by the ones it is confused with.
    """
    usual = sizes.mean() + 1
    return float(np.clip(usual**2 / max(sizes.var() - usual / 2, 1e-9), 1, _MOST_CLASS_STRENGTH))


def information(doubt: float, variance: float) -> float:
    """The worth of an answer marked against a guessed truth, next to one marked against gold.

    `doubt` is the mean of 1 − Σp² over the items, and `variance` that of being right.
    """
    return max(1 - doubt / 2 / variance, 0.25)


def next_strength(
    answers: Floats, spread: Floats, strength: float, first: float, worth: float = 1
) -> float:
    """Move a strength toward the value that explains how much the raters differ (empirical Bayes).

    `spread` is each rater's squared deviation from the prior over its binomial variance. If their
    rates have the intraclass correlation t = 1 / (strength + 1), it averages 1 + (answers − 1)·t.
    Answers worth less than 1 dampen that, and also echo the rater's own estimate, which is
    taken out. `first` counts as one more rater, so that a small panel keeps close to it.
    """
    others = np.maximum(answers - 1, 0)
    echo = 1 - (1 - worth) * others / (others + strength)
    weight = others / (worth * others + strength) ** 2
    excess = (weight * (spread * echo**2 - worth)).sum() + worth / (first + 1)
    found = min(max(excess / (worth**2 * (weight * others).sum() + worth), 1 / 500), 1 / 3)
    return float(1 / (0.6 / (strength + 1) + 0.4 * found) - 1)


def past_record(ratings: Ratings) -> Floats:
    """Each rater's right and wrong answers in earlier batches."""
    record = np.zeros((ratings.n_raters, 2))
    if past := ratings.history:
        np.add.at(record, (past.rater, (past.truth != past.answer).astype(int)), past.count)
    return record


def batch_mixes(seen: Floats, prior: Floats, doubt: float, subtypes: int, least: float) -> Floats:
    """Each rater's counts of states with their prior, or no rows if all got the same mix.

    Work is often handed out in batches of mostly one class. The strength of the prior is 1/t − 1,
    where t is the intraclass correlation of the classes of one rater's items, if over `least`.
    """
    by_class = np.einsum("jkm->jk", seen.reshape(len(seen), -1, subtypes))
    items = row_sums(by_class)
    usual = np.einsum("jk->k", by_class) / max(items.sum(), 1)
    variance = max(1 - usual @ usual - doubt / subtypes, (1 - usual @ usual) / 2, 1e-9)
    squares = row_sums((by_class - items[:, None] * usual) ** 2) / variance
    weight = (items > 1) / (items + 5) ** 2
    alike = dot(weight, squares - items) / (dot(weight, items * (items - 1)) + 0.5)
    return seen + max(1 / alike - 1, 0.5) * prior if alike > least else seen[:0]
