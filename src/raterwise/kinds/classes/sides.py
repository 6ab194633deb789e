"""Which camp of raters is the honest one.

Ratings alone fit just as well with the classes swapped, which makes the honest raters the liars.
Gold decides, and the larger camp where gold is silent, in each connected group of raters.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Bools, Floats, Ints, Local
from raterwise.kinds.classes.confusions import ConfusionFit, Parameters, e_step
from raterwise.kinds.classes.hedge import kappas
from raterwise.kinds.classes.matrices import COUNT
from raterwise.kinds.classes.priors import past_record
from raterwise.methods.groups import rater_groups
from raterwise.methods.signs import gold_record

_SURPRISE = 0.1
"""Added to the probability of each gold answer, so that no single one counts for too much."""
_SURE = 0.98
_CLEAR = 3.0
"""Log odds that settle the matter. A clearly larger camp has them, as have two gold answers."""
_FOR_THE_VOTES = 0.5
"""The log odds for the side of the majority vote, between camps of the same size."""
_NO_CAMP = 13.0
"""The log odds for a crowd that nobody opposes. It takes six gold answers to outweigh them."""
_CAMP_SHARES, _CAMP_ANSWERS = (0.05, 0.25), (10, 20)
"""The share of the heads, and the answers, at which dissent begins to be a camp and fully is."""
_HALF_A_HEAD = 3
"""A rater with this many answers counts for half."""
_OPPOSED = -0.9
"""The stance of a rater who is clearly against the fitted classes."""


class Sides(NamedTuple):
    groups: Ints
    """Of each rater."""
    swaps: Ints
    """For each group and class, the fitted class that would take its place."""
    odds: Floats
    """For each group, the log odds that the fitted order is right and not the swapped one."""

    @property
    def doubt(self) -> Floats:
        """The probability of each group's swap, or 0 if it is clearly wrong."""
        return (self.odds < _CLEAR) * (1 - np.tanh(self.odds / 2)) / 2


def first_weights(ratings: Ratings) -> Floats:
    """Each rater's weight in the first vote: equal, but for their record on gold and before."""
    right, wrong = past_record(ratings).T
    hits, asked = ratings.blocks.sum(gold_record, ratings.n_raters) if ratings.n_gold else (0, 0)
    return ((right + hits + 0.75) / (right + wrong + asked + 1)) ** 2


def _gold_support(block: Block, weights: Floats) -> float:
    """The log likelihood of the gold answers under a vote with these weights."""
    item, votes = item_of(block), block.weight * weights[block.rater]
    shares = np.bincount(item, votes * (block.label == block.gold[item])) / np.bincount(item, votes)
    return np.log(shares[block.gold >= 0] + _SURPRISE).sum()


def underdogs(ratings: Ratings, record: Floats) -> Floats | None:
    """Weights that favour the raters with the worst record, if gold clearly sides with them."""
    if not ratings.n_gold:
        return None
    fitted, rival = (record / record.sum(axis=1, keepdims=True)).T ** 2
    held, other = (ratings.blocks.sum(_gold_support, each) for each in (fitted, rival))
    return rival if other - held > 2 * _CLEAR else None


def _group_of_items(block: Block, groups: Ints) -> Ints:
    return groups[block.rater[block.start[:-1]]]


def _gold_evidence(
    block: Block, model: Parameters, counted: Floats, taught: Bools, groups: Ints
) -> Floats:
    """By group, gold class and fitted class: the log likelihood that the two are the same.

    A crowd on the wrong side is wrong where it is sure. Gold on doubtful items shows no such thing,
    since those may have been picked for being wrong.
    """
    evidence = np.zeros((groups.max() + 1, len(model.prior), len(model.prior)))
    if (block.gold >= 0).any():
        unaided = e_step(block._replace(gold=np.full_like(block.gold, -1)), model, counted, taught)
        sure = unaided.max(axis=1)
        known = np.flatnonzero((block.gold >= 0) & (sure >= min(sure.mean(), _SURE)))
        cells = _group_of_items(block, groups)[known], block.gold[known]
        np.add.at(evidence, cells, np.log(unaided[known] + _SURPRISE))
    return evidence


def _stance(counts: Floats, rival: Floats) -> Floats:
    """From 1 for a rater who clearly backs the fitted classes to −1 for one who backs a rival."""
    return np.tanh((np.einsum("jkk->j", counts) - rival) / np.sqrt(np.einsum("jak->j", counts) + 1))


def _gold_classes(block: Block, n_classes: int) -> Ints:
    return np.bincount(block.gold[block.gold >= 0], minlength=n_classes)


def _rival(
    counts: Floats, gold: Floats, doubters: Floats, anchored: bool, one_sided: bool
) -> tuple[Ints, float]:
    """For one group, the best other order of the fitted classes, and the log odds against it.

    Gold that is `one_sided` can pick a camp. But a whole crowd may simply miss its one class.
    """
    from scipy.optimize import linear_sum_assignment

    classes = np.arange(len(gold))
    said = np.einsum("j,jak->ak", doubters, counts) + 1e-3 * np.eye(len(gold))
    swap = linear_sum_assignment(gold + said / said.sum(axis=0), maximize=True)[1]
    stance = _stance(counts, counts[:, classes, swap].sum(axis=1))
    answers = np.einsum("jak->j", counts)
    heads = stance * answers / (answers + _HALF_A_HEAD)
    backers, opponents = heads.clip(0).sum(), (-heads).clip(0).sum()
    noise = np.sqrt(2 * (heads**2 * (1 - stance**2)).sum())
    lead = np.clip((backers - opponents) / (2 * noise + 0.5), -1, 1)
    camps = 2 * np.log((backers + 1) / (opponents + 1)) + _CLEAR * lead
    odds = max(camps, _CLEAR) if anchored else camps + _FOR_THE_VOTES
    real = np.interp(opponents / (backers + opponents + 1e-9), _CAMP_SHARES, (0, 1))
    real *= np.interp(answers[stance < _OPPOSED].sum(), _CAMP_ANSWERS, (0, 1))
    odds += (1 - real) * max(_NO_CAMP - odds, 0)
    return swap, odds + (np.trace(gold) - gold[classes, swap].sum()) * (real if one_sided else 1)


def weigh_sides(ratings: Ratings, fitted: ConfusionFit, taught: Local) -> Sides | None:
    """The rival order of the classes in each group, unless the fitted one is clear in all."""
    counts = fitted.parameters.table[:, :, COUNT]
    rival = np.zeros(counts.shape[::2], np.float32)
    for answer, wrong in enumerate(1 - np.eye(ratings.n_classes, dtype=np.float32)):
        np.maximum(rival, counts[:, answer] * wrong, out=rival)
    rival = np.einsum("jk->j", rival)
    stance = _stance(counts, rival)
    stance[(stance < 0) & (2 * rival < np.einsum("jak->j", counts))] = 0  # Weak, not opposed.
    opposed = stance < _OPPOSED
    if not ratings.n_gold and not opposed.any():
        return None

    groups = rater_groups(ratings)
    gold = ratings.blocks.sum(_gold_evidence, fitted.parameters, fitted.counted, taught, groups)
    gold_doubts = gold.max(axis=2).sum(axis=1) - np.einsum("gkk->g", gold) > _CLEAR
    split = np.bincount(groups, stance) < np.bincount(groups, np.abs(stance)) / 4
    known = past_record(ratings).sum(axis=1) > 0
    order, bounds = np.argsort(groups), np.append(0, np.bincount(groups).cumsum())
    classes = np.arange(ratings.n_classes)
    swaps, odds = np.tile(classes, (len(gold), 1)), np.full(len(gold), np.inf)
    one_sided = len(np.flatnonzero(ratings.blocks.sum(_gold_classes, ratings.n_classes))) < 2
    for group in np.flatnonzero(gold_doubts | split & (np.bincount(groups, opposed) > 0)):
        members = order[bounds[group] : bounds[group + 1]]
        doubters = (-stance[members]).clip(0)
        swaps[group], odds[group] = _rival(
            counts[members], gold[group], doubters, bool(known[members].any()), one_sided
        )
    odds[(swaps == classes).all(axis=1)] = np.inf
    return Sides(groups, swaps, odds) if odds.min() < _CLEAR else None


def mix_sides(block: Block, believed: Floats, sides: Sides, shares: Floats | Bools) -> Floats:
    """Give each group's rival order that share of the probabilities."""
    group = _group_of_items(block, sides.groups)
    swapped = np.take_along_axis(believed, sides.swaps[group], axis=1)
    return believed + shares[group, None] * (swapped - believed)


def _translated(block: Block, meant: Ints) -> Block:
    return block._replace(label=meant[block.rater, block.label].astype(block.label.dtype))


def as_meant(ratings: Ratings, fit: Parameters) -> Ratings:
    """Each answer of a rater who is worse than chance, as the class that it speaks for most."""
    counts, classes = fit.table[:, :, COUNT], np.arange(ratings.n_classes)
    meant = (counts / (np.einsum("jak->jk", counts)[:, None] + 1)).argmax(axis=2)
    meant[kappas(fit.record, len(classes)) > 0] = classes
    blocks = ratings.blocks.replaced(ratings.blocks.map(_translated, meant))
    return replace(ratings, blocks=blocks, history=None)
