"""Classifiers' probabilities as evidence, weighed by what the ratings show them to be worth.

They become each item's prior, c = softmax(Σ τ · log q + b), with the temperatures τ and the biases
b that best foretell the ratings. Useless ones get τ = 0, and overconfident ones a small τ. A
classifier finds the same items hard as the raters do, which passes for independent support. So
Bayes' rule gets the full say only if the classifier explains as much as a rater does.

Where items have one rating, the raters' errors and the classifier's cannot be told apart, unless
their agreement rises with its confidence and then levels off. That level is the raters' accuracy.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, Local, bin_sums, row_sums
from raterwise.kinds.classes.evidence import known
from raterwise.kinds.classes.independent import Independent
from raterwise.kinds.classes.lessons import softmax
from raterwise.methods.votes import weighted_votes

_FLOOR, _BIAS_SPREAD = 1e-4, 3.0
_MOST_CELLS = 200_000
"""Items times classes that calibrate the classifiers. More are sampled."""
_ENOUGH_CHECKED = 100
_MOST_SAY, _STEEPNESS, _CLOSE_CALLS = 0.8, 6, 0.05
"""The say is the first times a power of the classifier's worth, and the last for any worth."""
_LUCK = 5
"""Two standard errors of the share explained, in units of the unexplained share over √n."""
_LEVEL = 0.82, 0.92
"""Agreement on the second surest quarter over that on the surest, for a first and a full say."""
_RATER_PRIOR = 10


class Calibration(NamedTuple):
    temperatures: Floats
    biases: Floats
    say: float
    """The share of Bayes' rule in the result."""
    knows: Floats | None = None
    """Where ratings are lone: by rater, the probability of knowing the class and not guessing."""


def _logs(predictions: tuple[Floats, ...]) -> Floats:
    """By item, class and classifier. One that is missing says nothing."""
    logs = np.log(np.dstack(predictions) + _FLOOR / predictions[0].shape[1])
    return np.where(np.isnan(logs), 0, logs)


def _prior(logs: Floats, temperatures: Floats, biases: Floats) -> Floats:
    return softmax(np.einsum("ikm,m->ik", logs, temperatures) + biases)


def calibrated(_block: Block, found: Calibration, *predictions: Floats) -> Floats:
    return _prior(_logs(predictions), found.temperatures, found.biases)


def _covered(predictions: tuple[Floats, ...]) -> Bools:
    """Which items any classifier has seen."""
    return np.logical_or.reduce([~np.isnan(q[:, 0]) for q in predictions])


def _sample(
    block: Block, stride: int, believed: Floats, taught: Bools, *predictions: Floats
) -> tuple[Floats, Floats, Bools, Floats, Ints, Ints]:
    """Of some predicted items: logs, probabilities, if checked, votes, and one rater's answer."""
    rows = np.flatnonzero(_covered(predictions))[::stride]
    first, logs = block.start[rows], _logs(tuple(q.take(rows, 0) for q in predictions))
    votes = weighted_votes(block, np.ones(block.rater.max() + 1), believed.shape[1])
    by_item = known(block, believed).take(rows, 0), taught[rows], votes.take(rows, 0)
    return logs, *by_item, block.rater[first], block.label[first]


def _maximise(logs: Floats, likelihood: Floats) -> tuple[Floats, Floats]:
    """The τ and b under which the ratings, with this likelihood for each class, are likeliest."""
    from scipy.optimize import minimize

    _, n_classes, n_models = logs.shape

    def loss(at: Floats) -> tuple[float, Floats]:
        prior, pull = _prior(logs, at[:n_models], at[n_models:]), at[n_models:] / _BIAS_SPREAD**2
        total = np.einsum("ik,ik->i", prior, likelihood) + 1e-12
        surprise = prior * (1 - likelihood / total[:, None])
        slope = np.append(
            np.einsum("ik,ikm->m", surprise, logs), np.einsum("ik->k", surprise) + pull
        )
        return pull @ at[n_models:] / 2 - np.log(total).sum(), slope

    start = np.append(np.full(n_models, 0.1 / n_models), np.zeros(n_classes))
    bounds = [(0, None)] * n_models + [(None, None)] * n_classes
    # L-BFGS-B takes fewer steps, but wakes BLAS's threads, which then keep every core busy.
    stop = {"ftol": 1e-3, "xtol": 1e-4, "maxfun": 200}
    best = minimize(loss, start, jac=True, method="TNC", bounds=bounds, options=stop).x
    return best[:n_models], best[n_models:]


def _plateau(
    logs: Floats, rater: Ints, label: Ints, shares: Floats, n_raters: int
) -> tuple[Floats, float]:
    """By rater, their agreement beyond chance on the surer half; and how clearly it is level."""
    scores = logs.sum(axis=2)
    top, doubt = scores.argmax(axis=1), (1 - softmax(scores).max(axis=1)).round(12)
    beyond, room = (top == label) - shares[top], 1 - shares[top]
    cuts = np.quantile(doubt, [0.25, 0.5, 0.9])
    parts = doubt <= cuts[0], (cuts[0] < doubt) & (doubt <= cuts[1]), doubt >= cuts[2]
    surest, next_, least = (beyond[part].sum() / (room[part].sum() + 1) for part in parts)
    error = np.sqrt(14 * beyond.var() / len(top)) / room.mean()
    level = np.interp(next_ / max(surest, 1e-9), _LEVEL, (0, 1)) * (surest - least > 3 * error)
    half = doubt <= cuts[1]
    hits, trials = (bin_sums(rater[half], each[half], n_raters) for each in (beyond, room))
    usual = hits.sum() / (trials.sum() + 1e-9)
    return ((hits + _RATER_PRIOR * usual) / (trials + _RATER_PRIOR)).clip(0.01, 0.99), float(level)


def _lone_likelihood(knows: Floats, label: Ints, shares: Floats) -> Floats:
    likelihood = np.tile(((1 - knows) * shares[label])[:, None], len(shares))
    likelihood[np.arange(len(label)), label] += knows
    return likelihood


def calibrate(ratings: Ratings, core: Independent) -> Calibration:
    stride = 1 + ratings.n_items * ratings.n_classes // max(_MOST_CELLS, 2000 * ratings.n_classes)
    parts = ratings.blocks.each(
        _sample, stride, core.probabilities, core.taught, *ratings.predictions
    )
    logs, believed, checked, votes, rater, label = map(np.concatenate, zip(*parts, strict=True))
    shares, n_classes = ratings.per_class / ratings.n_votes, ratings.n_classes
    if not len(logs):
        return Calibration(np.zeros(logs.shape[2]), np.zeros(n_classes), 0.0)
    if checked.sum() < min(_ENOUGH_CHECKED, len(logs) / 2):
        knows, level = _plateau(logs, rater, label, shares, ratings.n_raters)
        assumed = knows[rater] if level else np.full(len(label), 0.99)
        found = _maximise(logs, _lone_likelihood(assumed, label, shares))
        return Calibration(*found, level, knows if level else None)
    logs, believed, votes = (rows.compress(checked, 0) for rows in (logs, believed, votes))
    temperatures, biases = _maximise(logs, believed / core.prior)
    prior = _prior(logs, temperatures, biases)
    chance = np.sum((np.einsum("ik->k", prior) / len(prior)) ** 2)
    explained = (np.mean(row_sums(prior**2)) - chance) / (1 - chance + 1e-9)
    explained = max(explained - _LUCK * (1 - explained) / np.sqrt(len(logs)), 0)
    right = np.einsum("ik,ik->", believed, votes) / votes.sum()
    worth = min(explained / max((n_classes * right - 1) / (n_classes - 1), 0.1) ** 2, 1)
    return Calibration(
        temperatures, biases, _MOST_SAY * worth**_STEEPNESS + _CLOSE_CALLS * worth**0.25
    )


def _mixed(
    block: Block,
    base: Floats,
    independent: Floats,
    prior: Floats,
    core: Floats,
    shares: Floats,
    found: Calibration,
    *predictions: Floats,
) -> Floats:
    likelihood, first = independent / core, block.start[:-1]
    if found.knows is not None:
        lone = np.diff(block.start) == 1
        knows, label = found.knows[block.rater[first[lone]]], block.label[first[lone]]
        likelihood[lone] = _lone_likelihood(knows, label, shares)
    joint = prior * likelihood + 1e-300
    say = found.say * _covered(predictions)[:, None]
    return base + say * (joint / row_sums(joint)[:, None] - base)


def with_predictions(
    ratings: Ratings, base: Local, core: Independent, found: Calibration
) -> Deferred:
    prior, shares = (
        Deferred(calibrated, (found, *ratings.predictions)),
        ratings.per_class / ratings.n_votes,
    )
    return Deferred(
        _mixed, (base, core.probabilities, prior, core.prior, shares, found, *ratings.predictions)
    )


def _witnessed(block: Block, held_out: Floats, taught: Bools, prior: Floats) -> Floats:
    item = item_of(block)
    return np.where(taught[item], held_out, prior[item, block.label])


def _predicted(_block: Block, taught: Bools, *predictions: Floats) -> Bools:
    return taught | _covered(predictions)


def as_witness(ratings: Ratings, core: Independent, found: Calibration) -> Independent:
    """The model with the classifiers in it, who check lone raters if they showed their skill."""
    core = replace(core, probabilities=with_predictions(ratings, core.probabilities, core, found))
    if found.knows is None:
        return core
    prior = Deferred(calibrated, (found, *ratings.predictions))
    return replace(
        core,
        held_out=Deferred(_witnessed, (core.held_out, core.taught, prior)),
        taught=ratings.blocks.map(_predicted, core.taught, *ratings.predictions),
    )
