"""The adaptive policy for comparisons: the item most in doubt, and its most telling opponent."""

from typing import TYPE_CHECKING

import numpy as np

from raterwise.campaign.board import Board, State, take_touched, takers
from raterwise.campaign.domain import OnlinePairs, as_ratings, fit_values
from raterwise.campaign.policies.adaptive.beliefs import fit_due
from raterwise.campaign.policies.adaptive.choices import FREE
from raterwise.engine.blocks import Ints
from raterwise.intervals import Z90
from raterwise.methods.auto import Auto

if TYPE_CHECKING:
    from raterwise.campaign.policies.adaptive import Adaptive

_HOPE, _HOPE_HALVED = 1.0, 4
"""A rater's reliability is blurred by up to this, over the root of their answers plus that."""
_SPREAD_OUT = 0.5
"""Below this variance of the true scores, opponents go by lot. Any match is then about even, and
meeting only its neighbours would let an item keep a lucky start, with a narrow interval."""


class Matches:
    def __init__(self, policy: "Adaptive", board: Board, seed: int) -> None:
        self._policy, self._board, self._seed, self._version = policy, board, seed, -1

    def _refit(self) -> None:
        board, roster = self._board, self._board.roster
        self._version, self._fitted = board.version, int(board.totals["answered"])
        self._stops, self._ends = self._policy.stops(board), roster.ends
        ends, n_items = self._ends.ravel(), len(roster.things)
        self._pairs = np.split(
            np.argsort(ends, kind="stable") // 2, np.bincount(ends, None, n_items).cumsum()
        )
        self._model = model = OnlinePairs.prior(n_items, len(board.raters))
        if self._fitted:
            given = board.answers(), len(board.raters), board.items["gold"], self._ends
            model.take(
                *fit_values(board.domain, as_ratings(board.domain, *given), Auto(), self._seed)
            )
        self._spread_out = model.score.var() - model.variance.mean() > _SPREAD_OUT
        model.reliability[board.raters["trusted"]] = 1
        self._spent = np.zeros(n_items, bool)
        """The items with no pair left for any active rater."""
        self._slots = int(board.totals["slots"])
        self._awaited: dict[int, set[int]] = {}
        """By pair, the slots that have narrowed the scores, and not yet moved them."""
        take_touched(board.tables)
        for at in np.flatnonzero(board.slots["state"] == State.ASSIGNED).tolist():
            self._expect(at)

    def _expect(self, at: int) -> None:
        slot = self._board.tables.slots[at]
        self._model.expect(self._ends[slot["item"]], slot["rater"])
        self._awaited.setdefault(int(slot["item"]), set()).add(at)

    def _review(self) -> None:
        board, slots = self._board, self._board.slots
        for at in range(self._slots, len(slots)):
            self._expect(at)
        self._slots = len(slots)
        for pair in take_touched(board.tables).tolist():
            self._spent[self._ends[pair]] = False
            for at in sorted(self._awaited.get(pair, ())):
                if (slot := slots[at])["state"] in (State.TOLD, State.IMPORTED):
                    self._model.observe(self._ends[pair], slot["rater"], slot["value"])
                    self._awaited[pair].remove(at)

    def choose(self, offered: Ints) -> tuple[int, int] | None:
        board = self._board
        if self._version != board.version or fit_due(int(board.totals["answered"]), self._fitted):
            self._refit()
        self._review()
        wanted = ~self._spent & (Z90**2 * self._model.variance > self._stops[0] ** 2)
        need = self._model.need() * wanted
        while len(need) and need[item := int(need.argmax())] > 0:
            if found := self._best(self._pairs[item], offered):
                return found
            need[item], self._spent[item] = 0, len(offered) == len(board.active)
        to_come = board.totals["pending"] or len(offered) < len(board.active)
        if to_come or board.totals["answered"] == self._fitted:
            return None
        self._refit()  # A last look.
        return self.choose(offered)

    def _best(self, pairs: Ints, offered: Ints) -> tuple[int, int] | None:
        """The open pair that gains most, and the taker who may be most reliable for the money."""
        board, found = self._board, np.empty(len(offered), np.int32)
        rng = np.random.default_rng([self._seed, board.totals["slots"]])
        gain = self._model.gain(self._ends[pairs].T) if self._spread_out else rng.random(len(pairs))
        for pair in pairs[np.argsort(-gain, kind="stable")].tolist():
            record = board.items[pair]
            full = record["answered"] + record["pending"] >= self._stops[1]
            if full or record["vouched"] or not np.isnan(record["gold"]):
                continue
            if count := takers(board.tables, pair, offered, found):
                raters, luck = board.raters[codes := found[:count]], rng.random(count)
                blur = _HOPE * luck / np.sqrt(raters["answered"] + raters["pending"] + _HOPE_HALVED)
                hope = np.abs(self._model.reliability[codes]) + blur * ~raters["trusted"]
                return pair, int(codes[(hope**2 / raters["cost"].clip(FREE)).argmax()])
        return None
