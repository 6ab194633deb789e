"""Three subtypes of each class, from hard to easy, after EBCC (Li, Rubinstein and Cohn 2019).

Without them, a kind of item that fools many raters is taken for another class.
"""

from dataclasses import replace

import numpy as np

from raterwise.data.ratings import Ratings, per_rating
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, Local, dot
from raterwise.kinds.classes.confusions import Parameters, e_step, fit_confusions, leave_one_out
from raterwise.kinds.classes.hedge import kappas
from raterwise.kinds.classes.independent import Independent, on
from raterwise.kinds.classes.priors import UNEVEN_BATCHES
from raterwise.methods.base import Iterative
from raterwise.methods.ebcc import by_class, split_by_share
from raterwise.methods.votes import vote_shares

SUBTYPES = 3
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 30
_CLEAR_GAIN = 0.004
"""A gain in the log probability of a held-out rating that speaks for subtypes."""
_FEW_ITEMS = 50
"""On so few items, an error that raters share is hard to tell from a lean that they share."""


def rounds_worth(ratings: Ratings, correlation: float) -> int:
    """How many rounds to spend, or 0. On a large input it takes dependence to pay for them."""
    n_states = ratings.n_classes * SUBTYPES
    cost = ratings.n_votes * (n_states + 4) + 6 * ratings.n_raters * ratings.n_classes * n_states
    rounds = int((1e8 + 1500 * min(correlation, 0.1) * ratings.n_votes) / cost)
    return min(rounds, _MOST_ROUNDS) * (rounds >= _FEWEST_ROUNDS)


def _first_guess(block: Block, weights: Floats, n_classes: int) -> Floats:
    """From the votes alone, which leaves the subtypes free to find another answer."""
    return split_by_share(vote_shares(block, weights, n_classes) + 0.02, SUBTYPES)


def _foretold(
    block: Block, fit: Parameters, counted: Floats, taught: Bools, witness: Ints
) -> float:
    foretold = leave_one_out(block, fit, counted, taught, witness)[1]
    return dot(np.log(foretold), block.weight * per_rating(block, taught))


def _mixed(
    block: Block, believed: Floats, fit: Parameters, counted: Floats, taught: Bools, share: float
) -> Floats:
    states = e_step(block, fit, counted, taught)
    return (1 - share) * believed + share * by_class(states, believed.shape[1])


def with_subtypes(
    method: Iterative, ratings: Ratings, core: Independent, witness: Ints, plausible: float
) -> tuple[Local, float]:
    """The probabilities with theirs mixed in, and how much better they foretell a rating, in nats.

    `plausible` is the probability that the raters err together at all.
    """
    if not (core.matrices and (rounds := rounds_worth(ratings, core.dependence.correlation))):
        return core.probabilities, 0.0
    ratings = ratings.keeping_gold(False)  # Gold of one class would claim all the hard items.
    weights = np.sqrt(kappas(core.record, ratings.n_classes)) + 1e-9
    start, taught = Deferred(_first_guess, (weights, ratings.n_classes)), core.taught
    method = replace(method, max_iter=min(rounds, method.max_iter), tol=SUBTYPES * method.tol)
    batches = UNEVEN_BATCHES if len(core.matrices.parameters.mix) else np.inf
    rich = fit_confusions(method, ratings, False, taught, start, batches)
    before, after = (
        ratings.blocks.sum(_foretold, fit.parameters, fit.counted, taught, witness)
        for fit in (core.matrices, rich)
    )
    gain, unsure = (after - before) / ratings.n_votes, _FEW_ITEMS / (_FEW_ITEMS + ratings.n_items)
    if core.teams:  # Subtypes would side with one team again.
        return core.probabilities, gain
    earned = (1 + np.tanh(gain / _CLEAR_GAIN)) / 2
    share = plausible * (earned + (1 - earned) * unsure)
    seen = core.probabilities, rich.parameters, rich.counted, taught
    return on(ratings, _mixed, *seen, share), gain
