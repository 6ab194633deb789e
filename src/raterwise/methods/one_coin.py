"""EM with one accuracy for each rater, whose errors fall evenly on the other classes.

It is the model of [Dawid1979] with aⱼ on the diagonal of each matrix. For K classes of shares p:

    E step: qᵢ[k] ∝ p[k] · ∏ (K − 1)·aⱼ/(1 − aⱼ), over the raters j who answered k
    M step: aⱼ = (smoothing + Σᵢ qᵢ[xᵢⱼ]) / (2·smoothing + the rater's number of answers)
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Floats
from raterwise.engine.compiled import kernel
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.driver import iterate
from raterwise.methods.votes import Hits, hits_on_vote_shares, with_known

_NO_ROWS = np.empty((0, 0))


class Coins(NamedTuple):
    accuracy: Floats
    prior: Floats
    evidence: Floats
    """The log likelihood ratio that each rater's vote gives its class."""


def coins(accuracy: Floats, prior: Floats) -> Coins:
    accuracy = accuracy.clip(1e-6, 1 - 1e-6)
    return Coins(accuracy, prior, np.log(max(len(prior) - 1, 1) * accuracy / (1 - accuracy)))


@kernel
def _e_step(block: Block, model: Coins, sums: Hits, rows: Floats) -> None:
    """The E step and its sums, in time that does not grow with the number of classes.

    The classes that nobody chose keep the ratios of their priors, so they are handled as one.
    Only if `rows` has one for each item does every class of an item without gold get its entry.
    """
    (_, prior, evidence), (hits, sizes) = model, sums
    n_classes = len(prior)
    score, voted = np.zeros(n_classes), np.empty(n_classes, np.int64)
    last_item = np.full(n_classes, -1)
    unvoted = 0.0  # Summed over the items: the probability of an unchosen class, over its prior.
    for i in range(len(block.gold)):
        first, end, known = block.start[i], block.start[i + 1], block.gold[i]
        if known >= 0:
            sizes[known] += 1.0
            for n in range(first, end):
                hits[block.rater[n]] += block.weight[n] * (block.label[n] == known)
            continue
        chosen = 0
        for n in range(first, end):
            k = block.label[n]
            if last_item[k] != i:
                last_item[k], score[k], voted[chosen] = i, 0.0, k
                chosen += 1
            score[k] += block.weight[n] * evidence[block.rater[n]]
        top, rest, total = (0.0 if chosen < n_classes else -np.inf), 1.0, 0.0
        for c in range(chosen):
            top = max(top, score[voted[c]])
        for c in range(chosen):
            k = voted[c]
            score[k] = prior[k] * np.exp(score[k] - top)
            total += score[k]
            rest -= prior[k]
        lift = np.exp(-top) if chosen < n_classes else 0.0
        total += lift * max(rest, 1e-12)
        unvoted += lift / total
        for k in range(n_classes if len(rows) else 0):
            rows[i, k] = prior[k] * (lift / total)
        for c in range(chosen):
            k = voted[c]
            score[k] /= total
            sizes[k] += score[k] - prior[k] * lift / total
            if len(rows):
                rows[i, k] = score[k]
        for n in range(first, end):
            hits[block.rater[n]] += block.weight[n] * score[block.label[n]]
    for k in range(n_classes):
        sizes[k] += prior[k] * unvoted


def expected_hits(block: Block, model: Coins, rows: Floats = _NO_ROWS) -> Hits:
    sums = Hits(np.zeros(len(model.evidence)), np.zeros(len(model.prior)))
    _e_step(block, model, sums, rows)
    return sums


def class_probabilities(block: Block, model: Coins) -> Floats:
    expected_hits(block, model, rows := np.empty((len(block.gold), len(model.prior))))
    return with_known(block, rows)


@dataclass(frozen=True)
class OneCoin(Iterative):
    """Each rater is right with their own probability, whatever the class.

    `smoothing` is a pseudo-count added to each rater's right and wrong answers.
    """

    name = "one-coin"
    smoothing: float = 0.5

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        n_raters, n_classes, answers = ratings.n_raters, ratings.n_classes, ratings.per_rater
        smoothing = max(self.smoothing, 1e-10)

        def m_step(sums: Hits) -> Coins:
            hits, sizes = sums.by_rater, sums.sizes.clip(0) + smoothing
            return coins((hits + smoothing) / (answers + 2 * smoothing), sizes / sizes.sum())

        def update(sums: Hits, old: Coins) -> tuple[Coins, float]:
            new = m_step(sums)
            return new, float(np.average(np.abs(new.accuracy - old.accuracy), weights=answers))

        start = m_step(ratings.blocks.sum(hits_on_vote_shares, n_raters, n_classes))
        run = iterate(self, ratings.blocks, expected_hits, update, start)
        return run.fit(
            ratings.estimate(class_probabilities, run.params),
            rater_columns={"accuracy": run.params.accuracy},
        )
