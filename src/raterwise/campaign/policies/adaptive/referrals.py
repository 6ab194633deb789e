"""Which items go to the trusted raters: a random share first, then the most doubtful.

The random share teaches the model whom to believe, and is what bears out a target.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from raterwise.campaign.board import Board, Tables
from raterwise.campaign.domain import as_ratings
from raterwise.campaign.policies.adaptive.beliefs import refit
from raterwise.campaign.queue import CLOSED, Queue, draw, set_priority
from raterwise.engine.blocks import Array, Bools, Floats, Ints
from raterwise.engine.compiled import kernel
from raterwise.intervals import wilson
from raterwise.io.table import About

if TYPE_CHECKING:
    from raterwise.campaign.policies.adaptive import Adaptive

_RANDOM, _RANDOM_SHARE = 30, 1 / 3
"""So many items go by lot, up to this share of what can be bought. It is kept up for a target."""
_BY_LOT = 1e100
"""The priority above which an item was drawn, and not chosen."""
_LIKE_THE_REST = 0.99
_LEVEL = 0.95
"""Higher than usual, since a campaign looks many times and stops at the first good look."""


class Accuracy(NamedTuple):
    """The share of right labels among all the items, with its 95% interval."""

    estimate: float
    low: float
    high: float
    checked: int
    """On how many random items that rests."""


@kernel
def _lots(seed: int, n_items: int) -> Floats:
    return np.array([draw(seed, item, -2) for item in range(n_items)])


def borne_out(board: Board, answers: Array, gold: Floats, seed: int) -> Accuracy | None:
    """Items with gold are right. The others are as the random items that were no more in doubt.

    Each half of the random items is labelled by a fit that is blind to their gold.
    """
    order, known = np.argsort(-_lots(seed, len(gold))), ~np.isnan(gold)
    if known.all():
        return Accuracy(1.0, 1.0, 1.0, len(gold))
    drawn, missed = order[: known[order].argmin()], []
    for half in (drawn[::2], drawn[1::2]) if len(answers) else ():
        (blind := gold.copy())[half] = np.nan
        model, beliefs, _ = refit(board, answers, blind, seed)
        doubt = model.doubt(beliefs)
        alike = half[doubt[half] <= np.quantile(doubt[~known], _LIKE_THE_REST)]
        missed += (board.domain.measure.values(beliefs[alike]) != gold[alike]).tolist()
    if not missed:
        return None
    wrong = np.mean(missed)
    fewest, most = wilson(wrong, len(missed), _LEVEL)
    estimate, low, high = (1 - np.array([wrong, most, fewest]) * (~known).mean()).tolist()
    return Accuracy(estimate, low, high, len(missed))


def _to_label(policy: "Adaptive", board: Board, answers: Array, gold: Floats, seed: int) -> Ints:
    """The items that `estimate` wants gold for, to reach the width."""
    from raterwise.estimates.estimate import estimate

    ratings = as_ratings(board.domain, answers, len(board.raters), gold)
    if (columns := board.catalogue.table(board.roster)) is not None:
        ratings = replace(ratings, about=About(columns.with_columns(item=np.arange(len(gold)))))
    found = estimate(ratings, of=policy.of, by=policy.by, width=policy.width, seed=seed)
    return found.to_label()["item"].to_numpy()


class Referrals:
    def __init__(self, policy: "Adaptive", board: Board, seed: int) -> None:
        self._policy, self._board, self._seed = policy, board, seed
        self.queue, self.reached = Queue(board, seed), False
        """`reached` says that the policy's target is."""
        self._turn = np.zeros(0)
        """By item, above 0 if it is drawn: the higher, the sooner."""
        self._to_label = np.zeros(0, int)

    @property
    def sampled(self) -> Bools:
        return (self._turn > 0) | bool(self._policy.width)

    @property
    def answered(self) -> int:
        return int(self._board.raters["answered"][self._trusted].sum())

    @property
    def pending(self) -> int:
        return int(self._board.raters["pending"][self._trusted].sum())

    def plan(self) -> None:
        """Draw the random share."""
        board, policy = self._board, self._policy
        self._trusted = np.flatnonzero(board.raters["trusted"])
        self.raters = board.active[board.raters["trusted"][board.active]]
        lots, costs = _lots(self._seed, len(board.items)), board.raters["cost"][self._trusted]
        most = min(len(lots), board.per_rater * len(costs))
        if board.budget is not None and costs.all() and len(costs):
            most = min(most, board.budget / costs.min())
        size = min(_RANDOM, _RANDOM_SHARE * most)
        if policy.accuracy:
            size = max(size, _RANDOM_SHARE * self.answered)
        self._turn = np.zeros(len(lots))
        drawn = np.argsort(-lots)[: int(np.ceil(size))]
        self._turn[drawn] = lots[drawn]
        self._turn[self._to_label] = 1 / np.arange(1, len(self._to_label) + 1)
        self.queue.forget()

    def judge(self, answers: Array, gold: Floats) -> None:
        """After a fit, see whether the target is reached."""
        if self._policy.accuracy:
            found = borne_out(self._board, answers, gold, self._seed)
            self.reached = found is not None and found.low >= self._policy.accuracy
        elif self._policy.width:
            self._to_label = _to_label(self._policy, self._board, answers, gold, self._seed)
            self.reached = not len(self._to_label)

    def requeue(self, items: Ints, worth: Floats, doubtful: Bools, starved: Bools) -> None:
        wanted = (doubtful | bool(self._policy.accuracy)) & (not self._policy.width)
        _requeue(self.queue.tree, self._board.tables, items, worth, wanted, self._turn, starved)

    def next(self, offered: Ints, rival: float) -> int:
        """The item for one of these trusted raters, if it gains more for the money than `rival`."""
        if (item := self.queue.first(offered)) < 0 or self.queue.priorities[item] >= _BY_LOT:
            return item
        price = self._board.raters["cost"][offered].min()
        return item if not price or self.queue.priorities[item] >= max(rival, 0) * price else -1

    def reserve(self, rival: float) -> float:
        """The price of all the work that trusted raters would take before `rival`."""
        board = self._board
        if board.budget is None or not len(raters := board.affordable(self.raters)):
            return 0.0
        price = float(board.raters["cost"][raters].min())
        if not price or self.next(raters, rival) < 0:
            return 0.0
        least = min(max(rival, 0) * price, _BY_LOT)
        return price * np.count_nonzero(self.queue.priorities >= least)


@kernel
def _requeue(
    tree: Floats,
    tables: Tables,
    items: Ints,
    worth: Floats,
    wanted: Bools,
    turn: Floats,
    starved: Bools,
) -> None:
    """An item waits for the other raters' first answer, and for those that are pending."""
    for n, code in enumerate(items):
        item, priority = tables.items[code], CLOSED
        if np.isnan(item.gold) and not item.vouched:
            if turn[code] > 0:
                priority = _BY_LOT * (1 + turn[code])
            elif wanted[n] and not item.pending and (item.answered or starved[code]):
                priority = worth[n]
        set_priority(tree, code, priority)
