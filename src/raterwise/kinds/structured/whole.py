"""The default model of answers that are one whole, such as a text or a mask, and their plain vote.

A rating's error is its weighted distance from the item's other answers, less half of theirs from
one another, or else its distance from the gold. A rater's weight is the error that is usual on
their items over their own, so that hard items are not held against them. The answer that is
nearest to all, the medoid, is then bettered piece by piece by a weighted vote.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from raterwise.data.ratings import Ratings, has_gold, item_of, raters_per_item
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, bin_sums
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.calibration import Calibration, Trials
from raterwise.kinds.structured.kind import Structured
from raterwise.kinds.structured.verdicts import (
    RECORD,
    Decided,
    StructuredPosterior,
    Tally,
    is_checked,
    past_moments,
)
from raterwise.kinds.structured.votes import weighed_votes
from raterwise.methods.auto import Auto
from raterwise.methods.base import ANY_KIND, Fit, Method

_ROUNDS, _UNCHECKED = 3, 0.2
"""The second is the error of real transcribers and painters, for when nothing checks them."""
_IMAGINED = 2
"""Every rater starts with so many items at the usual error."""


class Ballot(NamedTuple):
    """What a kind needs to blend the answers of a block."""

    say: Floats
    """For each rating. The mean is about 1."""
    merit: Floats
    """The same, and more for a rating near to the others, since raters have good and bad items."""
    medoid: Ints
    """For each item, a rating."""
    tied: Bools
    """Whether another answer is as near to all."""
    spread: Floats
    """The weighted mean distance from the medoid to the item's other ratings, or the usual."""
    usual: float
    """The typical rating's error, or 0 for a plain vote."""

    def sureness(self, won: Floats, squares: Floats) -> Floats:
        """That the winner of a vote is right, from its say and the sum of all the squared says."""
        return won**2 / (squares + self.usual / (1 - self.usual))


@dataclass(frozen=True, eq=False)
class Whole(Structured):
    n_moments = RECORD + 3
    default_model = (
        "the answer nearest to an item's others, bettered where they align by a vote in which each "
        "rater is weighted by the inverse of their relative error"
    )

    def blend(self, block: Block, ballot: Ballot) -> Decided:
        raise NotImplementedError

    def errors(self, answer: Ints, reference: Ints) -> Tally:
        raise NotImplementedError

    def model(self, ratings: Ratings, auto: Auto) -> Method:
        return WholeModel()


class _Distances(NamedTuple):
    """Between the ratings of an item, in both directions."""

    one: Ints
    other: Ints
    apart: Floats
    from_gold: Floats
    """For each rating, or NaN."""


def _distances(block: Block, kind: Whole) -> _Distances:
    (a, b), gold = groups.pairs(block.start), block.gold[item_of(block)]
    apart, from_gold = kind.distance(block.label[a], block.label[b]), np.full(len(gold), np.nan)
    from_gold[gold >= 0] = kind.distance(block.label[gold >= 0], gold[gold >= 0])
    return _Distances(np.r_[a, b], np.r_[b, a], np.r_[apart, apart], from_gold)


def _apart(block: Block, found: _Distances, weight: Floats) -> tuple[Floats, Floats]:
    """Each rating's mean distance from its item's others, and theirs from one another.

    If there is only one other, the second is the first.
    """
    item, say, size = item_of(block), block.weight * weight[block.rater], len(block.rater)
    far = bin_sums(found.one, found.apart * say[found.other], size)
    rest = bin_sums(item, say)[item] - say
    pairs = rest**2 - bin_sums(item, say**2)[item] + say**2
    among = (bin_sums(item, say * far)[item] - 2 * say * far) / pairs.clip(1e-9)
    own = far / rest.clip(1e-9)
    return own, np.where(pairs > 1e-6, among, own)


def _errors(block: Block, found: _Distances, weight: Floats) -> Floats:
    """By rater: the number of ratings, their errors, and the mean errors of their items."""
    item, (own, among) = item_of(block), _apart(block, found, weight)
    error = np.where(np.isnan(found.from_gold), (own - among / 2).clip(0), found.from_gold)
    usual = (bin_sums(item, block.weight * error) / raters_per_item(block))[item]
    counted = block.weight * is_checked(block)
    return np.array([bin_sums(block.rater, counted * t, len(weight)) for t in (1, error, usual)])


def _decide(block: Block, found: _Distances, kind: Whole, weight: Floats, usual: float) -> Decided:
    item, say = item_of(block), block.weight * weight[block.rater]
    far, total = bin_sums(found.one, found.apart * say[found.other], len(item)), bin_sums(item, say)
    lot = (kind.answers.gather(block.label).hash().to_numpy() >> 11) * 1.0
    # Of two answers that are equally near, the better rater's wins.
    medoid, tied = groups.best(item, 1e-3 * say - far, block.label, lot, len(total))
    rest = total - say[medoid]
    spread = np.where(rest > 1e-6, far[medoid] / rest.clip(1e-6), 2 * usual).clip(0, 1)
    own, among = _apart(block, found, weight)
    merit = say / ((own - among / 2).clip(0) + usual) if usual else say
    return kind.blend(block, Ballot(say, merit, medoid, tied, spread, usual))


def _trials(block: Block, found: Decided, kind: Whole) -> Trials:
    known = np.flatnonzero(has_gold(block))
    loss = kind.loss(found.label.gather(known), kind.decode(block.gold[known]))
    return Trials(known, found.confidence[known], 1 - loss)


def _calibrated(_block: Block, found: Decided, calibration: Calibration) -> Decided:
    return found._replace(confidence=calibration(found.confidence))


def _tally(block: Block, found: _Distances, kind: Whole, weight: Floats) -> Tally:
    """Each rating's faults against the gold, or else the medoid of the other raters.

    Among paraphrases no one answer stands for the truth, so the likeness is to all the others.
    That of two raters is about the product of their likenesses to the truth.
    """
    (one, other, apart, _), size = found, len(block.rater)
    say, gold = block.weight * weight[block.rater], block.gold[item_of(block)]
    far = bin_sums(one, apart * say[other], size)[other] - apart * say[one] - 1e-3 * say[other]
    far += 1e6 * (block.rater[one] == block.rater[other])
    nearest = groups.best(one, -far, other, 1.0 * block.label[other], size)[0]
    reference = np.where(nearest < 0, block.label, np.append(block.label[other], 0)[nearest])
    tally = kind.errors(block.label, np.where(gold < 0, reference, gold))
    own, among = _apart(block, found, weight)
    likeness = np.where(gold < 0, (1 - own) / np.sqrt((1 - among).clip(0.1)), 1 - found.from_gold)
    return tally._replace(right=likeness * (tally.due + tally.marked) / 2)


@dataclass(frozen=True)
class WholeModel(Method):
    """Copies share one vote."""

    name = "whole"
    kinds = ANY_KIND
    weighted: bool = True

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        kind, blocks = cast(Whole, ratings.kind), ratings.blocks
        distances, weight = blocks.map(_distances, kind), np.ones(ratings.n_raters)
        if not self.weighted:
            return Fit(blocks.map(_decide, distances, kind, weight, 0.0))
        blocks, copies = weighed_votes(ratings)
        past = past_moments(ratings)[:, RECORD:].T
        for _ in range(_ROUNDS):
            n, error, expected = counts = past + blocks.sum(_errors, distances, weight)
            usual = min((error.sum() + _UNCHECKED) / (n.sum() + 1), 0.5)
            weight = (expected + _IMAGINED * usual) / (error + _IMAGINED * usual)
            weight /= np.average(weight, weights=ratings.per_rater)
        estimates = blocks.map(_decide, distances, kind, weight, usual)
        if ratings.n_gold:
            calibration = Calibration().fitted(blocks.each(_trials, estimates, kind))
            estimates = blocks.map(_calibrated, estimates, calibration)
        tallies = Deferred(_tally, (distances, kind, weight))
        posterior = StructuredPosterior(ratings, tallies, estimates, copies, counts.T)
        return Fit(estimates, iterations=_ROUNDS, posterior=posterior)
