"""Multi-annotator competence estimation [Hovy2013].

On each item a rater either knows the answer, or spams: draws one from a habit of their own. With θⱼ
the rater's share of spam and ξⱼ the habit,

    P(xᵢⱼ = l | truth k) = (1 − θⱼ)·[l = k] + θⱼ·ξⱼ[l].

A *cell* is a rater together with an answer that they gave. Only cells are stored, so the work does
not grow with raters times classes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Floats, Ints, bin_sums
from raterwise.engine.compiled import kernel
from raterwise.errors import InputError
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.driver import iterate
from raterwise.methods.one_coin import Coins, class_probabilities, expected_hits


class _Cells(NamedTuple):
    """The cells of one block."""

    key: Ints
    """Rater times the number of classes, plus answer. Sorted."""
    of_rating: Ints


class _Spamming(NamedTuple):
    spam: Floats
    knowing: Floats
    """For each cell, the odds that a right answer was known and not a lucky draw."""


def _find_cells(block: Block, n_classes: int) -> _Cells:
    key, cell = np.unique(block.rater * np.int64(n_classes) + block.label, return_inverse=True)
    return _Cells(key, cell.astype(np.int32))


def _census(block: Block, cells: _Cells) -> tuple[list[Ints], list[Floats]]:
    """Lists add up by joining, so each block sends its own cells and no others."""
    return [cells.key], [bin_sums(cells.of_rating, block.weight)]


def _place(_block: Block, cells: _Cells, keys: Ints) -> _Cells:
    return cells._replace(key=np.searchsorted(keys, cells.key))


def _as_coins(block: Block, model: _Spamming, cells: _Cells, n_classes: int) -> tuple[Block, Coins]:
    """The one-coin model in which each cell is a rater."""
    evidence = np.log1p(model.knowing[cells.key])
    prior = np.full(n_classes, 1 / n_classes)
    return block._replace(rater=cells.of_rating), Coins(np.empty(0), prior, evidence)


@kernel
def _multiply(block: Block, cell: Ints, odds: Floats, n_classes: int, hits: Floats) -> bool:
    """The E step in products, which needs no `exp`. Gives up on an item that would overflow."""
    lift = np.ones(n_classes)
    for i in range(len(block.gold)):
        own = range(np.uint64(block.start[i]), np.uint64(block.start[i + 1]))
        total, known = float(n_classes), block.gold[i]
        for n in own:
            k, factor = np.uint32(block.label[n]), odds[np.uint32(cell[n])]
            if block.weight[n] < 1:
                factor **= block.weight[n]
            total += lift[k] * (factor - 1)
            lift[k] *= factor
        if not total < 1e300:
            return False
        share = 1 / total
        for n in own:
            k = np.uint32(block.label[n])
            right = lift[k] * share if known < 0 else 1.0 * (k == known)
            hits[np.uint32(cell[n])] += block.weight[n] * right
        for n in own:
            lift[np.uint32(block.label[n])] = 1.0
    return True


def _e_step(block: Block, model: _Spamming, cells: _Cells, n_classes: int) -> list[Floats]:
    hits = np.zeros(len(cells.key))
    if not _multiply(block, cells.of_rating, 1 + model.knowing[cells.key], n_classes, hits):
        hits, _ = expected_hits(*_as_coins(block, model, cells, n_classes))
    return [hits]


def _probabilities(block: Block, model: _Spamming, cells: _Cells, n_classes: int) -> Floats:
    return class_probabilities(*_as_coins(block, model, cells, n_classes))


@dataclass(frozen=True)
class MACE(Iterative):
    """The paper's variational fit. `spam` is the share of a rater's answers that are spam.

    The paper takes the best of many random starts. Here there is one, at which every rater spams
    half of the time and evenly, so that the result does not depend on names or on a seed.
    """

    name = "mace"
    max_iter: int = 300
    spam_prior: float = 0.5
    """Both parameters of the beta prior on spamming."""
    habit_prior: float = 10.0
    """Each parameter of the Dirichlet prior on a rater's spam answers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0.01 <= self.spam_prior < np.inf and 0.01 <= self.habit_prior < np.inf):
            raise InputError(
                "spam_prior and habit_prior must be at least 0.01: "
                f"got {self.spam_prior}, {self.habit_prior}"
            )

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        from scipy.special import digamma

        blocks, k, answers = ratings.blocks, ratings.n_classes, ratings.per_rater
        cells = blocks.map(_find_cells, k)
        found, sizes = blocks.sum(_census, cells)
        keys, cell = np.unique(np.concatenate(found), return_inverse=True)
        size, rater = np.bincount(cell, np.concatenate(sizes)), keys // k
        cells = blocks.map(_place, cells, keys)

        def m_step(parts: list[Floats], old: _Spamming) -> tuple[_Spamming, float]:
            hits = np.bincount(cell, np.concatenate(parts))
            drawn = (size - hits * old.knowing / (1 + old.knowing)).clip(0)
            spammed = np.bincount(rater, drawn, len(answers))
            log_odds = (
                digamma((answers - spammed).clip(0) + self.spam_prior)
                - digamma(spammed + self.spam_prior)
                + digamma(spammed + k * self.habit_prior)
            )
            knowing = np.exp(log_odds[rater] - digamma(drawn + self.habit_prior))
            spam = (spammed + self.spam_prior) / (answers + 2 * self.spam_prior)
            moved = np.average(abs(spam - old.spam), weights=answers)
            return _Spamming(spam, knowing), float(moved)

        start = _Spamming(np.full(len(answers), 0.5), np.full(len(keys), float(k)))
        run = iterate(self, blocks, _e_step, m_step, start, given=(cells, k))
        return run.fit(
            ratings.estimate(_probabilities, run.params, cells, k),
            rater_columns={"spam": np.where(answers > 0, run.params.spam, np.nan)},
        )
