"""The state of a campaign, derived from its events."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from raterwise.campaign import events
from raterwise.campaign.board import Board, State
from raterwise.campaign.content import Catalogue
from raterwise.campaign.events import Event, KeptAside, Settings, Standing, StoreError
from raterwise.campaign.pairing import PairRoster
from raterwise.campaign.policies.base import Chooser
from raterwise.campaign.roster import Id, Item, Roster, plain


class Role(Enum):
    """Who holds a token, other than a rater."""

    OWNER = "owner"


class Ledger:
    def __init__(self, created: Settings) -> None:
        self.settings, self.domain = created, created.domain
        self.items = PairRoster(Roster("item")) if self.domain.compares else Roster("item")
        self.raters, self.catalogue = Roster("rater"), Catalogue()
        self.board = Board(created, self.items, self.catalogue)
        self.standings: list[Standing] = []
        self.digests: dict[Id | Role, str | None] = {}
        """The digest of the token of each holder who ever had one. None if it is revoked."""
        self.holders: dict[str, Id | Role] = {}
        self.notes: dict[str, Any] = {}
        self.unsaved: list[Event] = []
        """What has taken effect here, and is yet to reach the journal."""
        self._aside: dict[tuple[int, int], KeptAside] = {}
        self._gold_changes = 0

    @cached_property
    def chooser(self) -> Chooser:
        return self.settings.policy.start(self.board, self.settings.seed)

    @property
    def revision(self) -> int:
        totals = self.board.totals
        return int(totals["answered"] + totals["corrected"]) + len(self.items) + self._gold_changes

    def record(self, *changes: Event | None) -> None:
        for event in changes:
            if event is not None:
                self.unsaved.append(event)
                self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case np.ndarray():
                self.board.apply(event)
            case events.RatersAdded():
                self.raters.extend(event.ids)
                self.standings += ["active"] * len(event.ids)
                self.board.add_raters(event.costs, event.trusted)
            case events.ItemsAdded():
                self.items.things.extend(event.compared)
                self.items.extend(event.ids)
                self.board.add_items(event.gold, event.counts, event.eligible)
            case events.GoldGiven():
                self.board.set_gold(np.array(event.items, np.int64), event.gold, event.settled)
                self._gold_changes += 1
            case events.StandingChanged():
                self.standings[event.rater] = event.standing
                self.board.admit(event.rater, event.standing == "active")
            case events.BudgetChanged():
                self.board.set_budget(event.budget)
            case events.ColumnsGiven():
                self.catalogue.add(event)
            case KeptAside():
                self._aside[event.item, event.rater] = event
            case events.NoteSet():
                self.notes[event.key] = event.value
            case events.TokenChanged():
                code = event.holder
                holder = Role.OWNER if code == events.OWNER_CODE else self.raters.ids[code]
                if old := self.digests.get(holder):
                    del self.holders[old]
                self.digests[holder] = event.digest
                if event.digest:
                    self.holders[event.digest] = holder

    def check_stored(self, event: Event) -> None:
        """The board's compiled code trusts its input, which a damaged store must not reach."""
        if isinstance(event, events.GoldGiven):
            ranges = [(np.array(event.items), len(self.items))]
            values = event.gold[~np.isnan(event.gold)]
        elif isinstance(event, np.ndarray):
            ranges = [(event["item"], len(self.items)), (event["rater"], len(self.raters))]
            values = event["value"][np.isin(event["state"], [State.TOLD, State.IMPORTED])]
        else:
            return
        known = all(((codes >= 0) & (codes < count)).all() for codes, count in ranges)
        if not (known and self.domain.holds(values)):
            raise StoreError(
                "the store is damaged (it names an unknown item, rater or class): restore a backup"
            )

    def pair(self, item: Item, rater: Id) -> tuple[int, int]:
        return self.items.code(item), self.raters.code(rater)

    def rater_codes(self, raters: Iterable[Id], what: str) -> np.ndarray:
        return np.array(sorted(set(map(self.raters.code, plain(raters, what)))), np.int32)

    def late(self) -> dict[tuple[int, int], KeptAside]:
        """The answers that are still kept aside, by item and rater, oldest first."""
        if self._aside:
            self._aside = {
                pair: kept
                for pair, kept in self._aside.items()
                if self.board.state(*pair)[0] == State.EXPIRED
            }
        return self._aside


class Journal:
    """Holds the ledger and keeps its events. This one, for a campaign in memory, keeps none."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._lock = ledger, threading.RLock()

    @contextmanager
    def begin(self, writing: bool = True) -> Iterator[Ledger]:
        """Lend the ledger to one caller at a time. A transaction within a writing one joins it."""
        with self._lock:
            self._ledger.unsaved.clear()
            yield self._ledger

    def close(self) -> None:
        """Let go of the store until the next transaction."""
