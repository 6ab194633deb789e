"""The model of independent raters: a confusion matrix each, or one accuracy among many classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raterwise.analysis.copies import Copies, as_witnesses
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Local, PerBlock
from raterwise.kinds.classes import coins, confusions, dependence, screening, sides, teams
from raterwise.kinds.classes.hedge import corroborated
from raterwise.methods.base import Iterative
from raterwise.methods.votes import vote_shares, weighted_votes

MOST_CLASSES_FOR_MATRICES = 100
_NEARLY_ALL = 0.85


@dataclass(frozen=True)
class Independent:
    record: Floats
    """By rater: the right and the wrong answers, with their prior."""
    prior: Floats
    """The probability of each class."""
    probabilities: Local
    """Of each item's classes. A gold item's are those that it would have without its gold."""
    held_out: Local
    """The probability that each answer is true, by the item's gold or its other witnesses."""
    taught: Local
    dependence: dependence.Dependence
    iterations: int
    converged: bool
    overruled: bool
    """Whether most of the votes were found to be on the wrong side."""
    matrices: confusions.ConfusionFit | None = None
    camps: sides.Sides | None = None
    """Set where it is unclear which of two camps is right."""
    teams: bool = False
    """Whether raters were held against the plain vote, because EM overlooked a team."""


def fits_matrices(ratings: Ratings) -> bool:
    """Whether confusion matrices would keep time and memory in proportion to the ratings."""
    cells = (ratings.n_raters * ratings.n_classes + ratings.n_items) * ratings.n_classes
    few = ratings.n_classes <= MOST_CLASSES_FOR_MATRICES
    return few and cells <= (1 << 20) + 8 * ratings.n_votes


def teaches(block: Block) -> Bools:
    """Which items say anything about their raters: those with gold, or with a second witness."""
    return (block.gold >= 0) | corroborated(block)


def _outside_gold(block: Block, taught: Bools) -> Bools:
    return (block.gold < 0) & taught


def _leads(block: Block, scores: Floats) -> Floats:
    """How far the gold answers trail the best other class, and how far they lead it."""
    known = np.flatnonzero(block.gold >= 0)
    others = scores[known]
    others[np.arange(len(known)), block.gold[known]] = 0
    lead = scores[known, block.gold[known]] - others.max(axis=1, initial=0)
    return np.array([(-lead).clip(0).sum(), lead.clip(0).sum()])


def share_missed(ratings: Ratings, scores: Local) -> float:
    """The share of the gold that these scores miss. Close calls count for little."""
    missed, hit = ratings.blocks.sum(_leads, scores) if ratings.n_gold else (0, 0)
    return missed / (missed + hit + 1e-9)


def only_corrections(ratings: Ratings, probabilities: Local) -> bool:
    """Whether the gold was picked for being wrong, so that it says nothing of the other items."""
    return share_missed(ratings, probabilities) >= _NEARLY_ALL


def _call_on(_block: Block, own: Block, function: Callable[..., Any], *args: Any) -> Any:
    return function(own, *args)


def on(ratings: Ratings, function: Callable[..., Any], *args: Any) -> Deferred:
    """Deferred work that sees the weights and the gold of these ratings, whoever asks for it."""
    return Deferred(_call_on, (PerBlock(ratings.blocks.parts), function, *args))


def _backing(
    block: Block, copies: Copies, fit: confusions.Parameters, counted: Floats, taught: Bools
) -> Floats:
    block = as_witnesses(block, copies.circle) if copies.likely else block
    return confusions.leave_one_out(block, fit, counted, taught, copies.circle)[0]


def _with_matrices(
    method: Iterative, ratings: Ratings, ordered: bool, taught: Local, copies: Copies
) -> Independent:
    k, selection, fit = ratings.n_classes, screening.strength(ratings), None
    screened = selection > screening.LOOSE
    teaching = taught = ratings.blocks.map(screening.every_item) if screened else taught
    mostly_gold = ratings.n_votes - ratings.n_items < ratings.n_gold
    shares = screening.class_shares(ratings) if screened or mostly_gold else None
    batches = np.inf if mostly_gold else screening.batches_from(selection)

    def fitted(
        ratings: Ratings, taught: Local, start: Local | None = None, method: Iterative = method
    ) -> confusions.ConfusionFit:
        if start is None and screened:
            start = screening.first_guess(ratings)
        elif start is None:
            start = Deferred(vote_shares, (sides.first_weights(ratings), k))
        given = taught, start, batches, shares
        return confusions.fit_confusions(method, ratings, ordered, *given)

    if share_missed(ratings, Deferred(weighted_votes, (np.ones(ratings.n_raters), k))) >= 0.5:
        # A list of corrections would drag every rater down. So fit without it, and then weigh
        # whether it is one, or shows the whole crowd to be on the wrong side.
        untaught = ratings.blocks.map(_outside_gold, taught)
        blind = fitted(ratings.keeping_gold(False), untaught)
        if only_corrections(ratings, blind.posterior):
            fit, taught = blind, untaught
    fit = fit or fitted(ratings, taught)
    if in_teams := teams.overlooks_a_team(ratings, fit.parameters):
        start = teams.plain_vote(ratings, fit.parameters)
        fit = fitted(ratings, taught, start, replace(method, max_iter=1))._replace(converged=True)
    camps, overruled = sides.weigh_sides(ratings, fit, taught), False
    if camps and (wrong := camps.odds < 0).any():
        taught, overruled = teaching, True
        fit = fitted(ratings, taught, Deferred(sides.mix_sides, (fit.posterior, camps, wrong)))
        camps = sides.weigh_sides(ratings, fit, taught)
    seen, unaided = (fit.parameters, fit.counted, taught), fit.posterior
    if ratings.n_gold:
        unaided = ratings.keeping_gold(False).blocks.map(confusions.e_step, *seen)
    return Independent(
        fit.parameters.record,
        fit.parameters.prior,
        unaided,
        on(ratings, _backing, copies, *seen),
        taught,
        dependence.dependence(ratings.blocks.sum(dependence.residuals, *seen, fit.posterior)),
        fit.iterations,
        fit.converged,
        overruled,
        fit,
        camps,
        in_teams,
    )


def _with_coins(method: Iterative, ratings: Ratings, taught: Local) -> Independent:
    fit = coins.fit_coins(method, ratings, taught, sides.first_weights(ratings))
    overruled = False
    if (rival := sides.underdogs(ratings, fit.model.record)) is not None:
        other = coins.fit_coins(method, ratings, taught, rival)
        if overruled := sides.underdogs(ratings, other.model.record) is None:
            fit = other
    seen = fit.model, fit.facts, fit.counted
    return Independent(
        fit.model.record,
        fit.model.prior,
        on(ratings.keeping_gold(False), coins.class_probabilities, *seen),
        on(ratings, coins.leave_one_out, *seen),
        taught,
        dependence.dependence(ratings.blocks.sum(coins.residuals, *seen)),
        fit.iterations,
        fit.converged,
        overruled,
    )


def fit_independent(
    method: Iterative, ordered: bool, copies: Copies, ratings: Ratings
) -> Independent:
    """`ratings` has one vote for each witness."""
    taught = ratings.blocks.map(teaches)
    if fits_matrices(ratings):
        return _with_matrices(method, ratings, ordered, taught, copies)
    return _with_coins(method, ratings, taught)
