"""One accuracy for each rater, for when there are too many classes for confusion matrices.

Here too each item is judged without what it taught. `counted` holds, for each rating, the
probability of being right with which it was last counted.
"""

from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import (
    Block,
    Bools,
    Floats,
    Ints,
    Local,
    bin_sums,
    distinct_codes,
    row_sums,
)
from raterwise.kinds.classes import priors
from raterwise.kinds.classes.dependence import PairSums, pair_sums
from raterwise.methods import one_coin
from raterwise.methods.base import Iterative
from raterwise.methods.driver import iterate

_CLASS_PRIOR = 3.0
"""Each class starts with the right and the wrong answers of this many average items."""
_CLASHES = 1e-5, 0.3
"""Beyond these bounds, a clash could no longer be told from agreement on the truth."""


class Coins(NamedTuple):
    record: Floats
    """Each rater's right and wrong answers, with their prior."""
    prior: Floats
    """The probability of each class."""
    guess: Floats
    """The probability that a guess falls on each class."""
    clash: float
    """The probability that a guess repeats another, because a class has look-alikes."""
    strength: float


class Facts(NamedTuple):
    """What does not change about each rating of a block."""

    item: Ints
    own: Floats
    """Its weight in the counts: 0 if its item teaches nothing."""
    answer: Ints
    """A code that it shares with the ratings that give its item the same label."""
    allies: Floats
    """The votes of those ratings, its own included."""


class CoinFit(NamedTuple):
    model: Coins
    facts: Local
    counted: Local
    iterations: int
    converged: bool


def _facts(block: Block, taught: Bools) -> Facts:
    item = item_of(block)
    size = int(block.label.max()) + 1
    answer = distinct_codes(item * size + block.label, len(taught) * size)[1]
    return Facts(item, block.weight * taught[item], answer, bin_sums(answer, block.weight)[answer])


def _first_guess(block: Block, facts: Facts, weights: Floats) -> Floats:
    votes, known = block.weight * weights[block.rater], block.gold[facts.item]
    shares = bin_sums(facts.answer, votes)[facts.answer] / bin_sums(facts.item, votes)[facts.item]
    return np.where(known < 0, shares, block.label == known)


def _accuracy(block: Block, model: Coins, facts: Facts, counted: Floats) -> Floats:
    """For each rating, its rater's accuracy on the other items."""
    right, wrong = model.record.take(block.rater, 0).T
    return ((right - facts.own * counted) / (right + wrong - facts.own)).clip(1e-9, 1 - 1e-9)


def _as_own_raters(
    block: Block, model: Coins, facts: Facts, counted: Floats
) -> tuple[Block, one_coin.Coins]:
    """Each rating as if from a rater of its own, in the terms of the plain one-coin model.

    A rater knows the answer, or guesses from a Pólya urn that the item's raters share. `rarity`
    is how much likelier the other ratings are if those for one class need not come from the urn.
    """
    from scipy.special import gammaln

    accuracy, allies = _accuracy(block, model, facts, counted), facts.allies
    urn, votes = 1 / model.clash - 1, bin_sums(facts.item, block.weight)
    balls = urn * model.guess
    rarity = gammaln(urn + votes)[facts.item] - gammaln(urn + votes[facts.item] - allies)
    rarity += gammaln(balls)[block.label] - gammaln(balls[block.label] + allies)
    rarity /= allies
    chance = (model.prior * model.guess).sum()
    knows = (accuracy - chance).clip(1e-3) / (1 - accuracy)
    apart = block._replace(rater=np.arange(len(accuracy), dtype=np.int32))
    return apart, one_coin.Coins(accuracy, model.prior, np.log1p(knows * np.exp(rarity)))


def _e_step(block: Block, model: Coins, facts: Facts, counted: Floats) -> Floats:
    return one_coin.expected_hits(*_as_own_raters(block, model, facts, counted))[0] / block.weight


def class_probabilities(block: Block, model: Coins, facts: Facts, counted: Floats) -> Floats:
    return one_coin.class_probabilities(*_as_own_raters(block, model, facts, counted))


def leave_one_out(block: Block, model: Coins, facts: Facts, counted: Floats) -> Floats:
    """The probability that each answer is true, by the other witnesses of its item."""
    apart, coins = _as_own_raters(block, model, facts, counted)
    right = one_coin.expected_hits(apart, coins)[0] / block.weight
    odds = right * np.exp(-coins.evidence)
    return odds / (odds + (1 - right).clip(1e-15))


class _Counts(NamedTuple):
    by_rater: Floats
    by_answer: Floats
    """Like `by_rater`, the right and the wrong answers."""
    items: float
    clashes: float
    wrong_pairs: float
    doubt: float
    moved: float


def _sweep(
    block: Block, model: Coins | None, shape: tuple[int, int], facts: Facts, counted: Floats
) -> tuple[_Counts, Floats]:
    right = counted if model is None else _e_step(block, model, facts, counted)
    hits, misses = facts.own * right, facts.own * (1 - right)
    by_rater, by_answer = (
        np.column_stack([bin_sums(codes, hits, size), bin_sums(codes, misses, size)])
        for codes, size in zip((block.rater, block.label), shape, strict=True)
    )
    votes = bin_sums(facts.item, facts.own)
    others, allies = (votes[facts.item] - 1).clip(0), (facts.allies - 1).clip(0)
    return _Counts(
        by_rater,
        by_answer,
        items=(votes > 0).sum(),
        clashes=(misses * allies).sum(),
        wrong_pairs=((misses - hits) * others + hits * allies).sum(),
        doubt=2 * (misses * right).sum(),
        moved=(facts.own * np.abs(right - counted)).sum(),
    ), right


def fit_coins(method: Iterative, ratings: Ratings, taught: Local, weights: Floats) -> CoinFit:
    """Fit from a first vote with these weights."""
    shape, past = (ratings.n_raters, ratings.n_classes), priors.past_record(ratings)

    def update(found: _Counts, old: Coins | None) -> tuple[Coins, float]:
        record, votes = found.by_rater + past, max(found.by_answer.sum(), 1)
        hits, answers = record[:, 0], row_sums(record)
        crowd = priors.crowd_accuracy(hits.sum(), answers.sum(), ratings.n_classes)
        per_item = (found.by_answer.sum(axis=0) + 1) / (found.items + 1)
        classes = found.by_answer.clip(0) + _CLASS_PRIOR * per_item + [0, 1]
        prior = classes[:, 0] / classes[:, 0].sum()
        guess = classes[:, 1] / (1 - prior)  # Some guesses were right by luck.
        guess /= guess.sum()
        strength, clash, variance = priors.PriorStrengths().skill, _CLASHES[0], crowd * (1 - crowd)
        if old:  # Plain vote shares would make much of the agreement look like clashes.
            spread = (hits - crowd * answers) ** 2 / (answers * variance + 1e-9)
            worth = priors.information(found.doubt / votes, variance)
            strength = priors.next_strength(answers, spread, old.strength, strength, worth)
            by_chance = (guess**2 / (1 - guess)).sum()
            clash = np.clip(found.clashes / (found.wrong_pairs + 10) - by_chance, *_CLASHES)
        model = Coins(
            record + strength * np.array([crowd, 1 - crowd]), prior, guess, clash, strength
        )
        return model, found.moved / votes if old else np.inf

    facts, first = ratings.blocks.map(_facts, taught), None
    start = ratings.blocks.map(_first_guess, facts, weights)
    run = iterate(method, ratings.blocks, _sweep, update, first, given=(shape, facts), state=start)
    assert run.params is not None and run.state is not None
    return CoinFit(run.params, facts, run.state, run.iterations, run.converged)


def residuals(block: Block, model: Coins, facts: Facts, counted: Floats) -> PairSums:
    """`pair_sums` for this model."""
    due, right = _accuracy(block, model, facts, counted), _e_step(block, model, facts, counted)
    alone = block.weight * (right * (1 - 2 * due) + due**2)
    votes, hits, expected, squares, variance = (
        bin_sums(facts.item, facts.own * each)
        for each in (1, right, due, right * facts.allies - alone, due * (1 - due))
    )
    shared = squares - 2 * hits * expected + expected**2
    return pair_sums(*(sums[votes > 0] for sums in (shared, variance, votes)))
