"""EM for confusion matrices (Dawid and Skene 1979), judging each item without what it taught.

An item is in one of several states s: a class, or one of a class's subtypes, which are adjacent.
With N the expected counts by rater j, answer a and state, and A the prior counts of `matrices`,

    P(s | the item's answers) ∝ π[s] · Π (N[j, a, s] − own + A[j, a, s]) / (N[j, ·, s] − own + |A|),

where `own` is what this item added to N. So no rater confirms themselves. The probabilities with
which each item was last counted stay beside its block as `counted`. Where raters were given
different mixes of classes, π is the mean of the mixes of the item's raters.
"""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u  # Unsigned indices spare numba's check for negative ones.

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, Local, PerBlock
from raterwise.engine.compiled import kernel, unrolled
from raterwise.engine.prefetch import AHEAD, prefetch
from raterwise.engine.scratch import scratch
from raterwise.kinds.classes import priors
from raterwise.kinds.classes.matrices import COUNT, LEVELS, PRIOR, TOTAL, rater_matrices
from raterwise.kinds.classes.patterns import Patterns, patterns
from raterwise.kinds.classes.priors import PriorStrengths
from raterwise.methods.base import Iterative
from raterwise.methods.driver import iterate

_SUBTYPE_STRENGTHS = PriorStrengths(skill=4.0, cell=15.0)
_ROUNDS_THAT_TUNE_PRIORS = 25
_SAFE_PRODUCT, _FLOOR = 8, 1e-150
"""So many ratings cannot bring a state from the floor to underflow. Later ones may revive it."""
_CACHE_LINE = 16
"""In entries of the table."""


class Parameters(NamedTuple):
    table: Floats
    """As in `Matrices`, like `record`."""
    record: Floats
    prior: Floats
    """The probability of each state."""
    mix: Floats
    """By rater, the counts of their items' states with a prior. Empty if all got the same mix."""


class ConfusionFit(NamedTuple):
    parameters: Parameters
    counted: Local
    posterior: PerBlock
    iterations: int
    converged: bool


class _Counts(NamedTuple):
    cells: Floats
    """By rater, answer and state."""
    states: Floats
    moved: float
    doubt: float
    """The sum over items of 1 − Σp²."""


@kernel
def without(right: float, wrong: float, hit: float, answer: float) -> tuple[float, float]:
    """The factors by which a rater's rates of right and wrong answers move when one is removed."""
    scale = (right + wrong) / ((right + wrong - answer) * right * wrong)
    return (right - hit) * wrong * scale, (wrong - answer + hit) * right * scale


@kernel
def _e_step(
    block: Block,
    fit: Parameters,
    counted: Floats,
    taught: Bools,
    sizes: tuple[Sized, Sized],
    out: Floats,
    chances: Floats,
) -> None:
    """Fill `out`. If `chances` has a row for each rating, keep its probability in each state."""
    start, rater, label, weights, gold = block
    table, record, prior, mix = fit
    n_classes, n_states = len(sizes[0]), len(sizes[1])
    subtypes, width, cells = n_states // n_classes, 3 * n_states, table.reshape(-1)
    odds, was, chance = scratch(sizes[1]), scratch(sizes[1]), scratch(sizes[1])
    hits = scratch(sizes[0])
    for i in range(u(len(gold))):
        first, end, teaches = u(start[i]), u(start[i + u(1)]), 1.0 * taught[i]
        for s in range(n_states):
            odds[s], was[s] = 0.0 if len(mix) else prior[s], teaches * counted[i, s]
        for n in range(first, end if len(mix) else first):
            total = 0.0
            for s in range(n_states):
                total += mix[rater[n], s]
            for s in range(n_states):
                odds[s] += weights[n] * max(mix[rater[n], s] - weights[n] * was[s], 1e-3) / total
        for k in range(n_classes):
            hits[k] = 0.0
            for s in range(k * subtypes, (k + 1) * subtypes):
                hits[k] += was[s]
                odds[s] *= gold[i] < 0 or gold[i] == k
        for n in range(first, end):
            soon = min(n + u(AHEAD), u(len(rater) - 1))
            prefetch(record, 2 * rater[soon])
            for at in range(0, width + _CACHE_LINE - 1, _CACHE_LINE):
                prefetch(
                    table, (rater[soon] * n_classes + label[soon]) * width + min(at, width - 1)
                )
            j, a, weight = rater[n], label[n], weights[n]
            right, wrong = without(
                record[u(j), 0], record[u(j), 1], weight * hits[a], weight * teaches
            )
            for s in range(n_states):
                at, own = (j * n_classes + a) * width + s, weight * was[s]
                shift = right if u(s - a * subtypes) < u(subtypes) else wrong
                count = max(cells[u(at + COUNT * n_states)] - own, 0.0)
                count += shift * cells[u(at + PRIOR * n_states)]
                chance[s] = count / (cells[u(at + TOTAL * n_states)] - own)
                odds[s] *= chance[s]
            for s in range(n_states if len(chances) else 0):
                chances[n, s] = chance[s]
            for s in range(n_states if weight != 1 else 0):
                odds[s] *= chance[s] ** (weight - 1)
            if n + u(1) == end or (n + u(1) - first) % u(_SAFE_PRODUCT) == 0:
                total = 0.0
                for s in range(n_states):
                    total += odds[s]
                for s in range(n_states):
                    odds[s] = odds[s] * (1 / total) + _FLOOR * (gold[i] < 0)
        for s in range(n_states):
            out[i, s] = odds[s]


def _sizes(block: Block, fit: Parameters) -> tuple[Sized, Sized]:
    """Of the classes and the states."""
    work = len(block.rater)
    return unrolled(fit.table.shape[1], work), unrolled(len(fit.prior), work)


def e_step(block: Block, fit: Parameters, counted: Floats, taught: Bools) -> Floats:
    """The probability of each state of each item."""
    posterior = np.empty_like(counted)
    _e_step(block, fit, counted, taught, _sizes(block, fit), posterior, np.empty((0, 0)))
    return posterior


@kernel
def _leave_out(
    block: Block, posterior: Floats, chances: Floats, witness: Ints, subtypes: int, out: Floats
) -> None:
    start, rater, label, weight, _ = block
    for i in range(len(posterior)):
        for n in range(start[i], start[i + 1]):
            total = backed = foretold = 0.0
            for s in range(posterior.shape[1]):
                odds = posterior[i, s]
                if weight[n] == 1:
                    odds /= chances[n, s]
                else:
                    for m in range(start[i], start[i + 1]):
                        if witness[rater[m]] == witness[rater[n]]:
                            odds /= chances[m, s] ** weight[m]
                total += odds
                backed += odds * (s // subtypes == label[n])
                foretold += odds * chances[n, s]
            out[0, n], out[1, n] = backed / total, foretold / total


def leave_one_out(
    block: Block, fit: Parameters, counted: Floats, taught: Bools, witness: Ints
) -> Floats:
    """Two rows: by the other witnesses, the probability that each answer is true, and is given."""
    size, n_states = len(block.rater), len(fit.prior)
    posterior, chances = np.empty_like(counted), np.empty((size, n_states))
    _e_step(block, fit, counted, taught, _sizes(block, fit), posterior, chances)
    found = np.empty((2, size))
    _leave_out(block, posterior, chances, witness, n_states // fit.table.shape[1], found)
    return found


@kernel
def _count(
    block: Block, old: Floats, new: Floats, times: Floats, size: Sized, sums: _Counts
) -> tuple[float, float]:
    """Add the items to the cells and states. Return how far they moved, and how unsure they are."""
    start, rater, label, weights, _ = block
    n_classes, n_states, cells = sums.cells.shape[1], len(size), sums.cells.reshape(-1)
    moved, doubt, p = 0.0, 0.0, scratch(size)
    for i in range(u(len(times))):
        if times[i]:
            for s in range(n_states):
                p[s] = times[i] * new[i, s]
                sums.states[s] += p[s]
                moved += times[i] * abs(new[i, s] - old[i, s]) / 2
                doubt += p[s] * (1 - new[i, s])
            for n in range(u(start[i]), u(start[i + u(1)])):
                soon = min(n + u(2 * AHEAD), u(len(rater) - 1))
                at = (rater[soon] * n_classes + label[soon]) * n_states
                prefetch(cells, at)
                prefetch(cells, at + n_states - 1)
                at, weight = (rater[n] * n_classes + label[n]) * n_states, weights[n]
                for s in range(n_states):
                    cells[u(at + s)] += weight * p[s]
    return moved, doubt


def _sweep(
    _all: Block, fit: Parameters | None, shape: tuple[int, int], own: Patterns, counted: Floats
) -> tuple[_Counts, Floats]:
    block, taught, times, *_ = own
    posterior = counted if fit is None else e_step(block, fit, counted, taught)
    n_states = counted.shape[1]
    sums = _Counts(np.zeros((*shape, n_states)), np.zeros(n_states), 0.0, 0.0)
    size = unrolled(n_states, len(block.rater))
    return _Counts(*sums[:2], *_count(block, counted, posterior, times, size, sums)), posterior


def _by_pattern(_block: Block, rows: Floats, own: Patterns) -> Floats:
    return rows[own.first]


def _by_item(_block: Block, rows: Floats, own: Patterns) -> Floats:
    return rows[own.of_item]


class _MStep:
    """It also tunes the strengths of the priors as the rounds go by (empirical Bayes)."""

    def __init__(
        self, ratings: Ratings, ordered: bool, batches: float, shares: Floats | None
    ) -> None:
        self.ratings, self.ordered, self.batches, self.shares = ratings, ordered, batches, shares
        self.strengths, self.class_strength, self.rounds = PriorStrengths(), 1.0, 0

    def __call__(self, counts: _Counts, old: Parameters | None) -> tuple[Parameters, float]:
        cells, n_classes, items = counts.cells, self.ratings.n_classes, max(counts.states.sum(), 1)
        subtypes = len(counts.states) // n_classes
        sizes = counts.states.reshape(n_classes, -1).sum(axis=1)
        if old is None and subtypes == 1:
            self.class_strength = priors.class_strength(sizes)
        prior = counts.states + self.class_strength
        prior = prior / prior.sum() if self.shares is None else self.shares
        mix = np.zeros((0, len(prior)))
        if self.batches < np.inf:
            seen = np.einsum("jas->js", cells)
            mix = priors.batch_mixes(seen, prior, counts.doubt / items, subtypes, self.batches)
        if history := self.ratings.history:
            states = history.truth[:, None] * subtypes + np.arange(subtypes)
            cells = cells.copy()
            where = history.rater[:, None], history.answer[:, None], states
            np.add.at(cells, where, history.count[:, None] / subtypes)
        pooled = np.einsum("jas->as", cells).reshape(n_classes, n_classes, -1).sum(axis=2)
        if subtypes > 1:
            crowd, self.strengths = priors.plain_matrix(pooled, False), _SUBTYPE_STRENGTHS
        else:
            crowd = priors.crowd_matrix(pooled, sizes, self.ordered)
        usual = (sizes + 1) / (sizes + 1).sum()
        found = rater_matrices(cells, crowd, usual, self.strengths, self.ratings.blocks.threads)
        if subtypes == 1 and 0 < self.rounds <= _ROUNDS_THAT_TUNE_PRIORS:
            right = crowd.diagonal()
            worth = priors.information(counts.doubt / items, usual @ (right * (1 - right)))
            levels = zip(LEVELS, self.strengths, PriorStrengths(), (worth, 1, 1), strict=True)
            self.strengths = PriorStrengths._make(
                priors.next_strength(found.answers[:, at], found.spread[:, at], *rest)
                for at, *rest in levels
            )
        self.rounds += 1
        moved = counts.moved / items if old else np.inf
        return Parameters(found.table, found.record, prior, mix), moved


def fit_confusions(
    method: Iterative,
    ratings: Ratings,
    ordered: bool,
    taught: Local,
    start: Local,
    batches: float = priors.UNEVEN_BATCHES,
    shares: Floats | None = None,
) -> ConfusionFit:
    """Fit from a first guess at each item's state. Only items that are `taught` are counted.

    Both must be the same for items with the same answers and gold, which are judged only once.
    Raters' mixes of classes count from the intraclass correlation `batches`. `shares` fixes π.
    """
    blocks, shape = ratings.blocks, (ratings.n_raters, ratings.n_classes)
    alike = blocks.map(patterns, taught, *shape)
    given, start = (shape, alike), Deferred(_by_pattern, (start, alike))
    first: Parameters | None = None
    m_step = _MStep(ratings, ordered, batches, shares)
    run = iterate(method, blocks, _sweep, m_step, first, given=given, state=start)
    assert run.params is not None and run.state is not None
    counted = blocks.map(_by_item, run.state, alike)
    posterior = blocks.map(e_step, run.params, counted, taught)
    return ConfusionFit(run.params, counted, posterior, run.iterations, run.converged)
