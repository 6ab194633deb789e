"""What the adaptive policy believes: the last fit of the default model, and the answers since."""

from typing import NamedTuple

import numpy as np

from raterwise.analysis.copies import likely_blocs
from raterwise.campaign.board import Board, State, Tables, has_label
from raterwise.campaign.domain import as_ratings, fit_values
from raterwise.engine.blocks import Array, Bools, Floats, Ints, bin_sums
from raterwise.engine.compiled import kernel
from raterwise.methods.auto import Auto
from raterwise.methods.online import ANSWER, Online

_GROWTH, _FIRST_FIT = 1.3, 24
"""A fit comes when the answers grow by this factor and number: its cost per answer is flat."""
_MOST_CELLS = 2_000_000


def fit_due(answered: int, fitted: int) -> bool:
    return answered >= fitted * _GROWTH + _FIRST_FIT


class Unfitted(NamedTuple):
    """Before the first fit, a belief only counts the answers, and all raters are alike."""

    enough: float
    """The number of answers after which an item waits for the fit."""
    prior: Floats = np.zeros(1)

    def observe(self, beliefs: Floats, answers: Array) -> Floats:
        np.add.at(beliefs[:, 0], answers["item"], 1)
        return np.zeros(len(answers))

    def gain(self, beliefs: Floats, raters: Ints) -> Floats:
        return np.ones(len(raters)) / (2 + beliefs[:, 0])

    def error(self, beliefs: Floats) -> Floats:
        return 1 / (1 + beliefs[:, 0])

    def doubt(self, beliefs: Floats) -> Floats:
        return np.where(beliefs[:, 0] < self.enough, np.inf, 0.0)


class Refit(NamedTuple):
    model: Online
    beliefs: Floats
    """A row for each item, without regard to its own gold."""
    witness: Ints
    """By rater, a code that they share with their copies and their bloc."""


def evidence(board: Board) -> tuple[Array, Floats]:
    """The answers of the raters who are not trusted, and the gold with those of the others."""
    answers, gold = board.answers(), board.items["gold"]
    theirs, vouched = board.raters["trusted"][answers["rater"]], np.full(len(gold), np.nan)
    vouched[answers["item"][theirs]] = answers["value"][theirs]
    return answers[~theirs], np.where(np.isnan(gold), vouched, gold)


def checked_answers(board: Board) -> Floats:
    """By rater, their answers to items with gold or a second answer."""
    answers, items = board.answers(), board.items
    can_check = (items["answered"] > 1) | ~np.isnan(items["gold"])
    return bin_sums(answers["rater"], 1.0 * can_check[answers["item"]], len(board.raters))


def refit(board: Board, answers: Array, gold: Floats, seed: int) -> Refit:
    """Fit the default model, to the first answer that each likely bloc gave to an item.

    It is given one rater more, who has no answers and stands for those who join later.
    """
    domain, n_raters = board.domain, len(board.raters) + 1
    ratings, blocs = as_ratings(domain, answers, n_raters, gold), np.arange(n_raters)
    if domain.right_or_wrong:  # On a scale, raters who share only a bias would pass for one.
        blocs = likely_blocs(ratings, ratings.kind.distance)
    if (blocs != np.arange(n_raters)).any():
        said = answers["item"] * np.int64(n_raters) + blocs[answers["rater"]]
        answers = answers[np.unique(said, return_index=True)[1]]
        ratings = as_ratings(domain, answers, n_raters, gold)
    rated, estimates, fit = fit_values(domain, ratings, Auto(), seed)
    assert fit.posterior is not None
    model, rows = fit.posterior.online(), np.searchsorted(rated, answers["item"])
    beliefs = np.tile(model.prior, (len(gold), 1))
    beliefs[rated] = model.beliefs(estimates, rows, answers["rater"])
    return Refit(model, beliefs, blocs[model.witness])


def supported(model: Online, answers: Array) -> tuple[Array, Floats]:
    """The latest answers that others can check, and the support of each.

    That is the log of how much likelier the item's other answers make it than chance does.
    """
    answers = answers[np.bincount(answers["item"])[answers["item"]] > 1]
    answers = answers[-_MOST_CELLS // len(model.prior) :]
    said, (items, row) = np.zeros(len(answers), ANSWER), np.unique(answers["item"], False, True)
    said["item"], said["weight"], said[["rater", "value"]] = row, 1, answers[["rater", "value"]]
    model.observe(beliefs := np.tile(model.prior, (len(items), 1)), said)
    beliefs, said["item"], said["weight"] = beliefs[row], np.arange(len(said)), -1
    model.observe(beliefs, said)
    return answers, np.nan_to_num(model.observe(beliefs, said)).clip(-3, 3)


@kernel
def unseen(tables: Tables, items: Ints, seen: Bools, witness: Ints) -> tuple[Array, Array]:
    """The answers to `items` that are not `seen` yet, which then are, and the pending ones.

    The row of an answer is its item's code, and that of a pending one its item's place in `items`.
    """
    slots, raters, most = tables.slots, tables.raters, 0
    for item in items:
        most += tables.items[item].answered + tables.items[item].pending
    told, awaited, places = np.empty(most, ANSWER), np.empty(most, ANSWER), np.empty(most, np.int64)
    n_told = n_awaited = 0
    for row, item in enumerate(items):
        at = tables.items[item].last
        while at >= 0:
            if has_label(slots[at].state) and not (seen[at] or raters[slots[at].rater].trusted):
                told[n_told].item, told[n_told].value = item, slots[at].value
                _weigh(told, n_told, tables, at, seen, witness)
                n_told += 1
            at = slots[at].before
        at = tables.items[item].last
        while at >= 0:
            if slots[at].state == State.ASSIGNED and not raters[slots[at].rater].trusted:
                awaited[n_awaited].item, awaited[n_awaited].value = row, np.nan
                _weigh(awaited, n_awaited, tables, at, seen, witness)
                places[n_awaited], n_awaited = at, n_awaited + 1
            at = slots[at].before
    for at in places[:n_awaited]:
        seen[at] = False
    return told[:n_told], awaited[:n_awaited]


@kernel
def _weigh(answers: Array, n: int, tables: Tables, at: int, seen: Bools, witness: Ints) -> None:
    """Complete answer `n` from slot `at`, and count that as seen. A copy has no weight."""
    answer, slots = answers[n], tables.slots
    other, before, partner, copy = tables.items[slots[at].item].last, 0, -1, False
    while other >= 0:
        if seen[other]:
            before, partner = before + 1, slots[other].rater
            copy |= witness[partner] == witness[slots[at].rater]
        other = slots[other].before
    answer.rater, answer.partner, seen[at] = slots[at].rater, partner if before == 1 else -1, True
    answer.weight = not copy
