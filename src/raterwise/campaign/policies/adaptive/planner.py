"""The adaptive policy at work: when to refit, to open a new item, to test, and to explore."""

from typing import TYPE_CHECKING

import numpy as np

from raterwise.campaign.board import Board, State, take_touched, touch_all
from raterwise.campaign.policies.adaptive import choices, specialties
from raterwise.campaign.policies.adaptive.beliefs import (
    Unfitted,
    checked_answers,
    evidence,
    fit_due,
    refit,
    unseen,
)
from raterwise.campaign.policies.adaptive.choices import FREE, Agenda, Ranking
from raterwise.campaign.policies.adaptive.gate import Gate, Waiting
from raterwise.campaign.policies.adaptive.referrals import Referrals
from raterwise.campaign.queue import CLOSED, Queue, draw, set_priority
from raterwise.engine.blocks import Array, Ints
from raterwise.methods.online import Online, patience

if TYPE_CHECKING:
    from raterwise.campaign.policies.adaptive import Adaptive

_TRUSTED_GROWTH, _TRUSTED_STEP = 1.1, 10
"""A fit comes when the trusted answers grow so. No more than that are handed out before it."""
_LAST_LOOK = 0.005
"""Before giving up with money left, fit again if the answers have grown by this share."""
_USUAL_PER_ITEM = 3
_EARLY, _DEPTH = 0.25, 5
"""So many more ratings per item are bought while items are being opened, and beyond the survey no
more than this share of what is spare. The first few items get this many each: what an item shows
of its raters grows with the square of their number."""
_SURVEYED, _SURVEY_PER_RATER = 0.15, 20
"""The first part of the budget goes to raters by lot: favourites who agree must not judge alone."""
_PANEL_BY_LOT, _PANEL = 0.75, 6
"""So does this share in a panel up to this size, where agreeing on a class proves little."""
_HALFWAY_GOLD = 20
_PREMIUM = 3.0
"""Beside such a panel a trusted answer counts for so many more, since a panel errs together."""
_EXPLORED, _AS_IF_CHECKED = 0.8, 6
"""A skill r from n checked answers is drawn with the deviation this · (1 − r²) / √(n + that)."""
_ON_A_SCALE = 0.15
"""A number shows more of its rater than a class does, so that deviation shrinks to this."""
_SECOND_THOUGHTS = 0.3
"""The blur on raters' skills for each answer that left a class in doubt: it may not suit them."""
_CANDIDATES = 4
"""So many raters of the highest merit are compared on the item itself."""
_AUDITED = 1 / 16
"""The share of items that get a second rater in any case, so that no rater goes unchecked."""
_ALARMED = 6.0
"""The alarm at which a rater is as likely careless as not."""
_TESTS_PER_ROOT, _TESTED = 0.7, 0.07
"""A rater with n answers is due 0.7·√n gold items, up to 7% of the ratings planned and made."""
_LOOKED_PAST = 8
"""How many items a rater who comes for work may pass over, to get one of their type."""


class Planner:
    def __init__(self, policy: "Adaptive", board: Board, seed: int) -> None:
        self._policy, self._board, self._seed = policy, board, seed
        self._model: Online | Unfitted = Unfitted(
            _USUAL_PER_ITEM if board.budget is None else np.inf
        )
        self._beliefs = np.zeros((0, 1))
        self._seen = np.zeros(0, bool)
        """By slot, whether the beliefs hold its answer."""
        self._alarm, self._witness = np.zeros(0), np.zeros(0, int)
        self._specialties = specialties.no_specialties(0)
        self._types: list[Ints] = []
        self._checked = 0
        self._waiting: Waiting = {}
        self._version, self._fitted, self._vouched, self._mended = -1, 0, 0, 0
        self._begin()

    def _begin(self) -> None:
        """Make empty queues."""
        self._fresh, self._begun, self._tests = (Queue(self._board, self._seed) for _ in range(3))
        self._referrals = Referrals(self._policy, self._board, self._seed)
        self._stops = self._policy.stops(self._board)
        self._starved = np.zeros(0, bool)
        self._unopened = self._items = 0

    def _catch_up(self) -> None:
        """Items, raters or the budget changed. Look again only at the items that it concerns."""
        board = self._board
        items, raters = len(board.items), len(board.raters)
        if items > len(self._fresh.priorities) or self._stops != self._policy.stops(board):
            self._begin()
        if items > self._items:
            self._types, self._referrals.reached = list(specialties.typings(board)), False
        self._starved = _padded(self._starved, items, True)
        self._beliefs = _padded(self._beliefs, items, self._model.prior)
        self._alarm = _padded(self._alarm, raters, 0)
        edge = np.ascontiguousarray(_padded(self._specialties.edge.T, raters, 1).T)
        self._specialties = self._specialties._replace(edge=edge)
        touch_all(board.tables, np.flatnonzero(self._starved | board.raters["trusted"].any()))
        self._version, self._items = board.version, items
        gold = ~np.isnan(board.items["gold"]) & ~board.items["settled"]
        self._has_tests = bool(gold.any())
        slots = board.slots if self._has_tests else board.slots[:0]
        self._tested = np.bincount(slots["rater"][gold[slots["item"]]], minlength=raters)
        self._plan()

    def _refit(self) -> None:
        board, (answers, gold) = self._board, evidence(self._board)
        self._fitted, self._vouched = int(board.totals["answered"]), self._referrals.answered
        self._checked = max(self._checks(self._fitted), 0)
        self._mended = int(board.totals["corrected"])
        if len(answers):
            self._model, self._beliefs, self._witness = refit(board, answers, gold, self._seed)
            slots = board.tables.slots
            self._seen = np.isin(slots["state"], [State.TOLD, State.IMPORTED])
            self._seen &= ~board.raters["trusted"][slots["rater"]]
            self._specialties = specialties.find_specialties(
                board, self._model, answers, self._types
            )
            self._referrals.judge(answers, gold)
        touch_all(board.tables, np.arange(self._items))
        self._plan()
        self._review()

    def _plan(self) -> None:
        """Work out what holds until the next fit."""
        board, crowd = self._board, ~self._board.raters["trusted"]
        active, costs = board.active[crowd[board.active]], board.raters["cost"]
        given = (board.raters["answered"] + board.raters["pending"]) * crowd
        held = int(given.sum())
        self._cheapest = float(costs[active].min(initial=board.top_price))
        self._price = max((costs @ given + self._cheapest) / (held + 1), FREE)
        planned = float(_USUAL_PER_ITEM * self._items)
        if board.budget is not None:
            planned = held + max(board.room, 0) / self._price
        self._planned = min(planned, self._items * len(active))
        self._survey = min(_SURVEYED * self._planned, _SURVEY_PER_RATER * len(active))
        self._referrals.plan()
        known = self._referrals.answered + self._tested.sum() / max(len(active), 1)
        panel = min(_PANEL / max(len(active), 1), 1) ** 4
        unproven = board.domain.right_or_wrong * _HALFWAY_GOLD / (_HALFWAY_GOLD + known)
        self._by_lot = _PANEL_BY_LOT * panel * unproven
        self._premium = 1 + _PREMIUM * panel
        self._rank(active)
        trees = self._fresh.tree, self._begun.tree, self._tests.tree
        marks = self._starved, self._referrals.sampled
        self._agenda = Agenda(*trees, *marks, *self._stops, _AUDITED, self._seed, not board.shuffle)
        for queue in (self._fresh, self._begun, self._tests):
            queue.forget()

    def _rank(self, active: Ints) -> None:
        board, model, prior = self._board, self._model, self._model.prior[None]
        everyone = np.arange(len(board.raters), dtype=np.int32)
        self._prior_error = max(float(model.error(prior)[0]), 1e-300)
        worth = model.gain(prior, everyone) / self._prior_error
        worth, checked = worth.clip(1e-9, 1 - 1e-9), checked_answers(board)
        explored = _EXPLORED * (1.0 if board.domain.right_or_wrong else _ON_A_SCALE)
        error = explored * (1 - worth) / np.sqrt(checked + _AS_IF_CHECKED)
        witness = np.append(self._witness, everyone[len(self._witness) :])
        care, ranked = np.zeros(len(everyone)), active.copy()
        self._ranking = Ranking(worth, error, self._alarm, care, witness, active, ranked, _ALARMED)
        choices.update_care(self._ranking, board.tables, everyone)
        ranked[:] = ranked[np.argsort(-(worth * care)[ranked], kind="stable")]
        self._gate = Gate(board, model, worth, checked, active, self._waiting)

    def _review(self) -> None:
        """Take in the items that moved, and queue them as if their pending answers agreed."""
        tables, model, ranking = self._board.tables, self._model, self._ranking
        if not len(items := take_touched(tables)):
            return
        self._seen = _padded(self._seen, len(tables.slots), False)
        told, awaited = unseen(tables, items, self._seen, ranking.witness)
        if len(told):
            choices.check_raters(ranking, tables, told, model.observe(self._beliefs, told))
        beliefs = self._beliefs.take(items, axis=0)
        if len(awaited):
            model.observe(beliefs, awaited)
        raters = choices.next_raters(ranking, tables, items)
        gain, doubt = model.gain(beliefs, raters), model.doubt(beliefs)
        gain *= patience(tables.items["answered"][items])
        self._unopened += choices.requeue(self._agenda, tables, items, raters, gain, doubt)
        if len(self._referrals.raters):
            worth, doubtful = self._premium * model.error(beliefs), doubt > self._agenda.enough
            self._referrals.requeue(items, worth, doubtful, self._starved)

    def choose(self, offered: Ints) -> tuple[int, int] | None:
        board, totals = self._board, self._board.totals
        if self._version != board.version:
            self._catch_up()
        self._review()
        answered, pending = int(totals["answered"]), int(totals["pending"])
        trusting = len(self._referrals.raters) > 0
        due = fit_due(answered, self._fitted) or fit_due(self._checks(answered), self._checked)
        if due or (trusting and self._vouched_due(0)):
            self._refit()
        unfitted = answered - self._fitted
        if trusting and self._referrals.queue.tree[1] > CLOSED:
            unfitted -= self._referrals.answered - self._vouched
        stale = unfitted > self._fitted * _LAST_LOOK or totals["corrected"] > self._mended
        if stale and not (self._unopened or pending) and self._begun.tree[1] == CLOSED:
            self._refit()
        if self._referrals.reached and not self._unopened:
            return None
        if trusting:
            trusted = board.raters["trusted"][offered]
            if trusted.any() and (pair := self._referral(offered[trusted])):
                return pair
            offered = offered[~trusted]
            if not self._unopened:  # Cheap raters who come first must leave the expert's share.
                free = board.room - self._referrals.reserve(self._begun.tree[1])
                offered = offered[board.raters["cost"][offered] <= max(free, 0)]
        if len(offered) < len(self._ranking.active) and self._policy.turns_away(board):
            offered = self._gate.admitted(offered)
        return self._pair(offered, answered + pending) if len(offered) else None

    def _checks(self, ratings: int) -> int:
        """How many of these are beyond the first of each item begun. Only they teach."""
        return ratings - self._items + self._unopened

    def _vouched_due(self, pending: int) -> bool:
        return self._referrals.answered + pending >= self._vouched * _TRUSTED_GROWTH + _TRUSTED_STEP

    def _referral(self, trusted: Ints) -> tuple[int, int] | None:
        """They wait while the others have better value to give, and leave what is owed."""
        board, referrals = self._board, self._referrals
        free = board.room - self._unopened * self._cheapest
        trusted = trusted[board.raters["cost"][trusted] <= free]
        if not len(trusted) or (len(self._ranking.active) and self._vouched_due(referrals.pending)):
            return None
        if (item := referrals.next(trusted, np.inf if self._unopened else self._begun.tree[1])) < 0:
            return None
        return item, choices.any_rater(board.tables, item, trusted, self._seed)

    def _pair(self, offered: Ints, held: int) -> tuple[int, int] | None:
        board, room = self._board, self._board.room
        # Every item is owed one rating, and only what is left over is free for anything else.
        free = room - self._unopened * self._cheapest
        queues = [self._begun, self._fresh]
        if free < self._cheapest:
            others_to_come = len(offered) < len(board.affordable(self._ranking.active))
            queues = [self._fresh] if self._unopened and others_to_come else queues[::-1]
        elif self._unopened and self._time_to_open(held, room):
            queues.reverse()
        for queue, pool in ((q, pool) for q in queues for pool in self._pools(q, offered, free)):
            if (item := self._item_for(queue, pool)) >= 0:
                rater = self._rater_for(item, pool, held)
                if self._has_tests and (test := self._test_for(rater, held, free)) >= 0:
                    self._tested[rater] += 1
                    return test, rater
                return item, rater
        return None

    def _pools(self, queue: Queue, offered: Ints, free: float) -> list[Ints]:
        """First the raters whose price leaves what the other items are owed."""
        if free >= self._board.top_price:
            return [offered]
        most = max(free, 0) + self._cheapest * (queue is self._fresh)
        within = offered[self._board.raters["cost"][offered] <= most]
        if queue is self._begun and self._unopened and free >= self._cheapest:
            return [within] * (len(within) > 0)
        return [within, offered] if 0 < len(within) < len(offered) else [offered]

    def _item_for(self, queue: Queue, pool: Ints) -> int:
        """The most urgent item. One rater with specialties gets the best of the first few."""
        if len(pool) > 1 or len(self._specialties.edge) == 1:
            return queue.first(pool)
        passed: dict[int, float] = {}
        while len(passed) < _LOOKED_PAST and (item := queue.first(pool)) >= 0:
            passed[item] = queue.priorities[item]
            set_priority(queue.tree, item, CLOSED)
        for item, priority in passed.items():
            set_priority(queue.tree, item, priority)
        return max(passed, key=lambda item: self._specialties.of(item)[pool[0]], default=-1)

    def _rater_for(self, item: int, pool: Ints, held: int) -> int:
        if len(pool) == 1:
            return int(pool[0])
        tables, seed = self._board.tables, self._seed
        # A lone rating teaches nothing, so further raters go by lot until enough are checked.
        begun = tables.items[item]["last"] >= 0
        surveying = (self._checks(held) if begun else held) < self._survey
        if surveying or (self._by_lot > 1e-3 and draw(seed, held, -1) < self._by_lot):
            return choices.any_rater(tables, item, pool, seed)
        belief, edge = self._beliefs[item : item + 1], self._specialties.of(item)
        explore, blur = bool(begun or self._planned >= 2 * self._items), 0.0
        later = int(tables.items[item]["answered"]) - 1
        if later > 0 and self._board.domain.right_or_wrong:
            doubt = min(self._model.error(belief)[0] / self._prior_error, 1)
            blur = _SECOND_THOUGHTS * min(later, 3) * doubt
        raters, factor = choices.candidates(
            self._ranking, tables, item, pool, edge, explore, blur, _CANDIDATES, seed
        )
        return int(raters[(self._model.gain(belief, raters) * factor).argmax()])

    def _time_to_open(self, held: int, room: float) -> bool:
        """Whether the items begun have had their share of the ratings beyond one each.

        A first rating always gains most, but teaches nothing about its rater. So a few second
        ratings are bought at the start, and the later items go to raters who are known by then.
        That pays only as far as raters are not taken by lot anyway.
        """
        opened, audit = self._items - self._unopened, self._begun.tree[1] == np.inf
        spare = held + room / self._price - self._items
        early = min(spare, max(self._survey, _EARLY * spare), _EARLY * self._items, _DEPTH * opened)
        return self._checks(held) >= (1 - self._by_lot) * early + audit * _AUDITED * opened

    def _test_for(self, rater: int, held: int, free: float) -> int:
        """A gold item, if the rater is due one, or -1."""
        record = self._board.raters[rater]
        due = self._tested[rater] < _TESTS_PER_ROOT * (record["answered"] + 1) ** 0.5
        if due and free >= record["cost"] and self._tested.sum() < _TESTED * (self._planned + held):
            return self._tests.first(np.array([rater], np.int32))
        return -1


def _padded(array: Array, length: int, fill: Array | float) -> Array:
    """`array`, lengthened with `fill` if it is too short."""
    if len(array) >= length:
        return array
    return np.concatenate(
        [array, np.full((length - len(array), *array.shape[1:]), fill, array.dtype)]
    )
