"""EM with a confusion matrix for each rater [Dawid1979].

With πⱼ[k, l] the probability that rater j answers l to class k, and p the share of each class:

    E step: qᵢ[k] ∝ p[k] · ∏ⱼ πⱼ[k, xᵢⱼ]
    M step: πⱼ[k, l] ∝ smoothing + the sum of qᵢ[k] over the items where xᵢⱼ = l;  p ∝ Σᵢ qᵢ
"""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Deferred, Floats, Ints
from raterwise.engine.compiled import kernel, unrolled
from raterwise.engine.prefetch import AHEAD, prefetch
from raterwise.engine.scratch import scratch
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.driver import Run, iterate
from raterwise.methods.votes import vote_shares

_FLOOR = 1e-100


class Confusions(NamedTuple):
    answer: Floats
    """The probability of each answer, indexed by rater, answer and true class."""
    prior: Floats


class Counts(NamedTuple):
    cells: Floats
    """Expected counts by rater, answer and true class."""
    sizes: Floats
    """The expected number of items of each class."""


def confusions(answer: Floats, prior: Floats) -> Confusions:
    return Confusions(np.maximum(answer, _FLOOR, out=answer), np.maximum(prior, _FLOOR))


def rows_of(block: Block, n_classes: int, n_states: int) -> Ints:
    """Where the row of each rating's rater and answer starts in the flattened table."""
    return (block.rater * np.int32(n_classes) + block.label) * np.int32(n_states)


@kernel
def _sweep(
    block: Block, row: Ints, model: Confusions, states: Sized, out: Floats, sums: Counts
) -> None:
    """The E step. It fills `out` if that has rows, and otherwise adds to `sums`.

    Probabilities are multiplied, with no exp or log. An item with gold, a shared vote, or so many
    ratings that the product nears underflow, is done again in logs. Gold allows only its own class,
    or its subtypes. Unsigned indices spare numba's test for negative ones.
    """
    start, _, _, weight, gold = block
    answers, classes, last = model.answer.shape[1], len(states), u(len(row) - 1)
    table, cells = model.answer.reshape(-1), sums.cells.reshape(-1)
    prior, sizes, p = scratch(states), scratch(states), scratch(states)
    for k in range(classes):
        prior[k], sizes[k] = model.prior[k], 0.0
    for i in range(u(len(gold))):
        own, total, shares = range(u(start[i]), u(start[i + u(1)])), 0.0, 1.0
        for k in range(classes):
            p[k] = prior[k]
        for n in own:
            prefetch(table, row[min(n + u(AHEAD), last)])
            prefetch(cells, row[min(n + u(AHEAD), last)])
            at = row[n]
            for k in range(classes):
                p[k] *= table[u(at + k)]
            shares *= weight[n]
        for k in range(classes):
            total += p[k]
        if shares < 1.0 or total < 1e-200 or gold[i] >= 0:
            top, total = -np.inf, 0.0
            for k in range(classes):
                allowed = gold[i] < 0 or gold[i] == k * answers // classes
                p[k] = np.log(prior[k]) if allowed else -np.inf
                for n in own:
                    p[k] += weight[n] * np.log(table[row[n] + k])
                top = max(top, p[k])
            for k in range(classes):
                p[k] = np.exp(p[k] - top)
                total += p[k]
        for k in range(classes):
            p[k] *= 1 / total
            sizes[k] += p[k]
        if len(out):
            for k in range(classes):
                out[i, k] = p[k]
            continue
        for n in own:
            at, share = row[n], weight[n]
            for k in range(classes):
                cells[u(at + k)] += share * p[k]
    for k in range(classes):
        sums.sizes[k] = sizes[k]


@kernel
def _add_counts(block: Block, row: Ints, posterior: Floats, states: Sized, sums: Counts) -> None:
    """Add each item's row of `posterior` to the sizes, and to the cells of each of its answers."""
    cells, p = sums.cells.reshape(-1), scratch(states)
    for i in range(u(len(posterior))):
        for k in range(len(states)):
            p[k] = posterior[i, k]
            sums.sizes[k] += p[k]
        for n in range(u(block.start[i]), u(block.start[i + u(1)])):
            at, share = row[n], block.weight[n]
            for k in range(len(states)):
                cells[u(at + k)] += share * p[k]


def confusion_counts(block: Block, posterior: Floats, n_raters: int, subtypes: int = 1) -> Counts:
    shape = posterior.shape[1] // subtypes, posterior.shape[1]
    sums, row = Counts(np.zeros((n_raters, *shape)), np.zeros(shape[1])), rows_of(block, *shape)
    _add_counts(block, row, np.ascontiguousarray(posterior), unrolled(shape[1], len(row)), sums)
    return sums


def class_probabilities(block: Block, model: Confusions) -> Floats:
    row, size = rows_of(block, *model.answer.shape[1:]), len(model.prior)
    posterior = np.empty((len(block.gold), size))
    unused = Counts(np.empty((0, 0, 0)), np.empty(size))
    _sweep(block, row, model, unrolled(size, len(row)), posterior, unused)
    return posterior


def expected_counts(block: Block, model: Confusions, row: Ints) -> Counts:
    """`row` is from `rows_of`. Keeping it from round to round saves a fifth of the time."""
    sums = Counts(np.zeros(model.answer.shape), np.empty_like(model.prior))
    _sweep(block, row, model, unrolled(len(model.prior), len(row)), np.empty((0, 0)), sums)
    return sums


def fit_counts(
    method: Iterative, ratings: Ratings, m_step: Callable[[Counts], Confusions], last: Counts
) -> Run[Confusions]:
    """EM from these counts, until the share of the votes that moves between cells is small."""

    def update(sums: Counts, _: Confusions) -> tuple[Confusions, float]:
        nonlocal last
        moved = np.abs(sums.cells - last.cells).sum() / ratings.n_votes if method.tol else 0.0
        return m_step(last := sums), moved

    rows = ratings.blocks.map(rows_of, *last.cells.shape[1:])
    return iterate(method, ratings.blocks, expected_counts, update, m_step(last), given=(rows,))


@dataclass(frozen=True)
class DawidSkene(Iterative):
    """Each rater has their own probability of every answer to every true class.

    `smoothing` is a pseudo-count added to each cell. It keeps a rater with a few lucky answers
    from being taken as infallible. The fit starts from the vote shares.
    """

    name = "dawid-skene"
    smoothing: float = 0.01

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        n_raters, n_classes = ratings.n_raters, ratings.n_classes
        self.check_size(ratings, n_classes**2)

        def m_step(sums: Counts) -> Confusions:
            counts = sums.cells + max(self.smoothing, 1e-10)
            counts /= np.einsum("jlk->jk", counts)[:, None, :]
            return confusions(counts, sums.sizes / sums.sizes.sum())

        shares = Deferred(vote_shares, (np.ones(n_raters), n_classes))
        first = ratings.blocks.sum(confusion_counts, shares, n_raters)
        run = fit_counts(self, ratings, m_step, first)
        return run.fit(ratings.estimate(class_probabilities, run.params))
