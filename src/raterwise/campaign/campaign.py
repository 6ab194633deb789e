"""`Campaign`: ask whom to give which item, and tell it the answers."""

import json
import math
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from raterwise import io
from raterwise.campaign import answers, events, joining, policies
from raterwise.campaign.board import MOVE, State, moves_from
from raterwise.campaign.content import Show
from raterwise.campaign.domain import amount, domain_from, encode, whole
from raterwise.campaign.ledger import Journal, Ledger, Role
from raterwise.campaign.outcome import Status
from raterwise.campaign.policies.base import Policy, check_count
from raterwise.campaign.roster import Id, Item, Roster, plain
from raterwise.campaign.views import Assignment, CampaignView, assignment
from raterwise.errors import InputError, examples

if TYPE_CHECKING:
    from raterwise.campaign.judges.running import Rater

__all__ = ["Assignment", "Campaign", "LateAnswer", "Role"]

STORED_LEASE = 30 * 60
"""A store outlives the process that asked, so by default its assignments do not wait for ever."""


class LateAnswer(InputError):
    """The answer is saved, but does not count until the budget covers it."""


class Campaign(CampaignView):
    """Buys ratings one by one. Several threads may share it, and several processes its store.

    Args:
        items: Their ids, all text or all numbers, or a table or a path with more columns too.
        raters: Their ids. More of both may join later.
        classes: The possible labels. Or else give one of the next three.
        scale: The lowest and the highest rating.
        tags: The possible tags, of which a label lists any number.
        pairs: True to rank the items by comparing any two, or a list of the pairs to compare.
        policy: A name from `raterwise.policies.NAMES`, or a policy with its options.
        budget: The most to spend, in the unit of `costs`. Pending work counts against it.
        costs: The price of one rating from each rater. Left out, it is 1.
        trusted: Raters whose answers are final, and teach the model as gold does.
        per_rater: The most replies to buy from one rater.
        shuffle: Whether each rater who comes for work meets the items in an order of their own.
        eligible: For an item, the raters who may get it. An item left out is open to all.
        gold: Known answers to some of `items`: a mapping from item to label, a table or a path.
        content: For an item, the text that raters are shown, a `Content(text, image)`, or
            a mapping of columns.
        show: The columns that raters see. Left out, those with usual names, such as `text`.
        instructions: The question, shown above every item.
        lease: Seconds after which an unanswered assignment returns to the pool. Left out, it is
            half an hour with a store, and never (`math.inf`) without.
        seed: The same seed and the same calls give the same assignments.
        store: A new SQLite file or a PostgreSQL URL. Each call is on disk when it returns.
    """

    def __init__(
        self,
        items: Iterable[Id] | Any,
        raters: Iterable[Id],
        *,
        classes: Iterable[Any] | None = None,
        scale: Iterable[float] | None = None,
        tags: Iterable[Any] | None = None,
        pairs: bool | Iterable[tuple[Id, Id]] | None = None,
        policy: str | Policy = "adaptive",
        budget: float | None = None,
        costs: Mapping[Any, float] | None = None,
        eligible: Mapping[Any, Iterable[Any]] | None = None,
        gold: Any = None,
        trusted: Iterable[Id] | None = None,
        per_rater: int | None = None,
        shuffle: bool = False,
        content: Mapping[Any, Any] | None = None,
        show: Show = None,
        instructions: str = "",
        lease: float | None = None,
        seed: int = 0,
        store: str | PathLike[str] | None = None,
    ) -> None:
        if lease is None:
            lease = math.inf if store is None else STORED_LEASE
        if not (isinstance(lease, Real) and lease > 0):
            raise InputError(f"lease must be a number of seconds above 0, not {examples([lease])}")
        if not isinstance(instructions, str):
            raise InputError(f"instructions must be text, not {examples([instructions])}")
        check_count("per_rater", per_rater)
        created = events.Settings(
            domain_from(classes, scale, tags, pairs),
            policies.get(policy),
            None if budget is None else amount(budget, "the budget"),
            whole(seed, "seed"),
            None if lease == math.inf else float(lease),
            instructions,
            per_rater and int(per_rater),
            bool(shuffle),
        )
        ledger = Ledger(created)
        ledger.record(joining.raters_added(ledger, raters, costs, trusted))
        ledger.record(*joining.items_added(ledger, items, eligible, gold, content, show, pairs))
        created.policy.check(ledger.board)
        self._journal = Journal(ledger)
        if store is not None:
            from raterwise.campaign.store.journal import StoredJournal

            self._journal = StoredJournal.create(store, ledger)

    @classmethod
    def open(cls, store: str | PathLike[str]) -> Self:
        """Resume a stored campaign."""
        from raterwise.campaign.store.journal import StoredJournal

        campaign = cls.__new__(cls)
        campaign._journal = StoredJournal.open(store)
        with campaign._journal.begin(writing=False):
            return campaign

    def close(self) -> None:
        """Drop the connection to the store. Everything is saved whether or not this is called."""
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Let the calls in a block share one write, which is on disk when the block ends.

        Other threads and processes wait meanwhile, so do nothing slow in it.
        """
        with self._journal.begin():
            yield

    def ask(self, n: int = 1, raters: Iterable[Id] | None = None) -> list[Assignment]:
        """Up to `n` new assignments, among `raters` if only those are at hand.

        The list is empty when the budget is used up or these raters have nothing useful to do.
        While answers are pending, that may change as they come in.
        """
        n = whole(n, "the number of assignments")
        named = None if raters is None else plain(raters, "raters")
        with self._journal.begin() as ledger:
            offered = ledger.board.active
            if named is not None:
                offered = ledger.rater_codes(named, "raters")
                offered = offered[ledger.board.raters["active"][offered]]
            answers.expire(ledger)
            return self._assign(ledger, n, offered)

    def _assign(self, ledger: Ledger, n: int, offered: np.ndarray) -> list[Assignment]:
        """Each choice must see those before it, so the board takes them one by one."""
        board, lease = ledger.board, ledger.settings.lease
        expiry = np.inf if lease is None else round(time.time() + lease, 3)
        chosen: list[tuple[int, int, int, float, float, float]] = []
        try:
            while len(chosen) < n and len(offered := board.affordable(offered)):
                if (pair := ledger.chooser.choose(offered)) is None:
                    break
                chosen.append((State.ASSIGNED, *pair, expiry, math.nan, math.nan))
                board.apply(np.array(chosen[-1:], MOVE))
        except BaseException:
            board.apply(moves_from(np.array(chosen, MOVE), State.WITHDRAWN))
            raise
        if chosen:
            ledger.unsaved.append(np.array(chosen, MOVE))
        return [assignment(ledger, item, rater) for _, item, rater, *_ in chosen]

    def tell(
        self,
        item: Item,
        rater: Id,
        label: object,
        cost: float | None = None,
        probability: float | None = None,
    ) -> None:
        """Record the answer to an assignment. The same answer twice is harmless.

        It may be spelled as in a file, such as "Yes" or "3". `cost` is what it really cost, if not
        the rater's price, and `probability` is how sure the rater was. An answer that comes after
        its lease ended still counts, if it has a cost or the budget covers it. If not, it is saved
        aside, `LateAnswer` is raised, and it counts as soon as there is room.
        """
        with self._journal.begin() as ledger:
            event = answers.told(ledger, item, rater, label, cost, probability)
            ledger.record(event)
            if isinstance(event, np.ndarray) or not ledger.late():
                return
            answers.expire(ledger)
            if ledger.pair(item, rater) in ledger.late():
                raise LateAnswer(
                    f"the assignment of item {examples([item])} to rater {examples([rater])} "
                    "expired and its place went to other work: the answer is kept aside, and "
                    "counts once the budget and the rater's cap have room"
                )

    def run(
        self,
        raters: Mapping[Any, "Rater"],
        *,
        concurrency: int = 64,
        patience: float = 120,
        progress: bool = True,
    ) -> Status:
        """Ask and tell for raters that are a `Judge` or a function, until they have no more to do.

        Up to `concurrency` calls are in flight. A server may refuse them for `patience` seconds.
        """
        from raterwise.campaign.judges.running import run

        run(self, raters, concurrency, patience, progress)
        return self.status()

    def correct(self, item: Item, rater: Id, label: object) -> None:
        """Change a rater's answer, at no cost. A store keeps both, and the later one counts."""
        with self._journal.begin() as ledger:
            ledger.record(answers.corrected(ledger, item, rater, label))

    def skip(self, item: Item, rater: Id, cost: float | None = None) -> None:
        """The rater passes on an assignment, and the item goes to others.

        It is free, unless a `cost` says that a reply was paid for and could not be used.
        """
        end = (State.SKIPPED, 0) if cost is None else (State.UNUSABLE, amount(cost, "the cost"))
        with self._journal.begin() as ledger:
            ledger.record(answers.unanswered(ledger, item, rater, *end))

    def release(self, item: Item, rater: Id) -> None:
        """End a lease now, as when a call failed. Unlike after `skip`, they may get it again."""
        with self._journal.begin() as ledger:
            ledger.record(answers.unanswered(ledger, item, rater, State.EXPIRED))

    def settle(self, item: Item, label: object) -> None:
        """Decide an item: the label is gold, and nobody else is asked. None takes that back."""
        with self._journal.begin() as ledger:
            code = [ledger.items.code(item)]
            gold = np.array([math.nan if label is None else encode(ledger.domain, label, item)])
            ledger.record(events.GoldGiven(code, gold, settled=label is not None))

    def add_gold(self, gold: Any) -> int:
        """Give known answers to items that are there already, as tests, and say how many."""
        with self._journal.begin() as ledger:
            items, values = joining.coded_gold(ledger.domain, ledger.items, gold)
            ledger.record(events.GoldGiven(items.tolist(), values, settled=False))
            return len(items)

    def add_items(
        self,
        items: Iterable[Id] | Any,
        *,
        eligible: Mapping[Any, Iterable[Any]] | None = None,
        gold: Any = None,
        content: Mapping[Any, Any] | None = None,
        show: Show = None,
        pairs: Iterable[tuple[Id, Id]] | None = None,
    ) -> None:
        """Let new items join, with the same options as when the campaign was made."""
        with self._journal.begin() as ledger:
            ledger.record(*joining.items_added(ledger, items, eligible, gold, content, show, pairs))

    def add_raters(
        self,
        raters: Iterable[Id],
        *,
        costs: Mapping[Any, float] | None = None,
        trusted: Iterable[Id] | None = None,
    ) -> None:
        """Let new raters join. They may get any item that `eligible` does not limit."""
        with self._journal.begin() as ledger:
            ledger.record(joining.raters_added(ledger, raters, costs, trusted))

    def import_ratings(self, ratings: Any, *, outsiders: bool = False) -> int:
        """Take in ratings already bought, from a table or a path, and say how many were new.

        They are not charged to the budget. Their items must be in the campaign, and so must their
        raters, unless `outsiders` lets them join as raters who have left.
        """
        table = io.read(ratings)
        with self._journal.begin() as ledger:
            new = joining.outsiders(ledger, table.rows["rater"]) if outsiders else []
            items, added = joining.pairs_brought(ledger, table.rows)
            everyone = Roster("rater", ledger.raters.ids + new)
            moves = answers.imported(ledger, table.rows, items, everyone)
            ledger.record(*added)
            if new:
                ledger.record(joining.raters_added(ledger, new))
                ledger.record(*(events.StandingChanged(everyone.code(id), "left") for id in new))
            if len(moves):
                ledger.record(moves)
        for reason, count in table.left_out.items():
            warnings.warn(f"not imported: {count:,} {reason}", stacklevel=2)
        return len(moves)

    def leave(self, rater: Id) -> None:
        """The rater is gone: what they hold returns to the pool, and they get no more."""
        self._set_standing(rater, "left")

    def block(self, rater: Id) -> None:
        """As `leave`, and late answers are refused too. Their earlier ratings are kept."""
        self._set_standing(rater, "blocked")

    def readmit(self, rater: Id) -> None:
        """Undo `leave` or `block`."""
        self._set_standing(rater, "active")

    def _set_standing(self, rater: Id, standing: events.Standing) -> None:
        with self._journal.begin() as ledger:
            ledger.record(*answers.standing_changed(ledger, rater, standing))
            answers.expire(ledger)

    def set_budget(self, budget: float | None) -> None:
        """Change the total budget, which includes what is spent already."""
        budget = None if budget is None else amount(budget, "the budget")
        with self._journal.begin() as ledger:
            ledger.record(events.BudgetChanged(budget))
            answers.expire(ledger)

    def set_token(self, holder: Id | Role, digest: str | None) -> None:
        """For a server: keep the digest of the holder's one token. None revokes it."""
        with self._journal.begin() as ledger:
            code = events.OWNER_CODE if holder is Role.OWNER else ledger.raters.code(holder)
            ledger.record(events.TokenChanged(code, digest))

    def set_note(self, key: str, value: Any) -> None:
        """For a server: keep anything that JSON can hold."""
        with self._journal.begin() as ledger:
            ledger.record(events.NoteSet(key, json.loads(json.dumps(value))))
