"""All that can be asked of a campaign without changing it."""

import time
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.campaign.board import MOVE, State
from raterwise.campaign.content import Card, Content, Part
from raterwise.campaign.events import Settings, Standing
from raterwise.campaign.ledger import Journal, Ledger, Role
from raterwise.campaign.outcome import Progress, Snapshot, Status
from raterwise.campaign.policies.adaptive.beliefs import evidence
from raterwise.campaign.policies.adaptive.referrals import Accuracy, borne_out
from raterwise.campaign.roster import Id, Item
from raterwise.engine.blocks import Ints
from raterwise.errors import InputError
from raterwise.forks import refuse_if_forked
from raterwise.methods.base import Method
from raterwise.results.result import Result


class Assignment(NamedTuple):
    """One item for one rater. In a campaign of comparisons it is the pair (left, right)."""

    item: Any
    rater: Id


def assignment(ledger: Ledger, item: int, rater: int) -> Assignment:
    shown = ledger.items.shown(item, rater, ledger.settings.seed)
    return Assignment(shown, ledger.raters.ids[rater])


def _running(ledger: Ledger) -> np.ndarray:
    """The pending slots whose lease has not ended. Looking changes nothing in the store."""
    slots = ledger.board.pending()
    return slots[slots["value"] > time.time()]


def _rows(ledger: Ledger, answers: np.ndarray) -> pl.DataFrame:
    refuse_if_forked()
    rows = ledger.domain.rows(ledger.items.decode(answers["item"]), answers["value"])
    rows.insert_column(rows.width - 1, ledger.raters.decode(answers["rater"]))
    sure = pl.Series("probability", answers["probability"], nan_to_null=True)
    return rows.with_columns(sure) if sure.null_count() < len(sure) else rows


class CampaignView:
    _journal: Journal

    def pending(self, rater: Id | None = None) -> list[Assignment]:
        """The assignments that wait for an answer, of one rater or of all, oldest first."""
        with self._journal.begin(writing=False) as ledger:
            code = None if rater is None else ledger.raters.code(rater)
            if code is not None and not ledger.board.raters["pending"][code]:
                return []
            slots = _running(ledger)
            slots = slots if code is None else slots[slots["rater"] == code]
            return [assignment(ledger, *pair) for pair in slots[["item", "rater"]].tolist()]

    def _card(self, item: Item) -> Card:
        with self._journal.begin(writing=False) as ledger:
            return ledger.catalogue.card(ledger.items.things.code(item))

    def columns(self, item: Item) -> dict[str, Any]:
        """All that the campaign was told of an item, whether raters are shown it or not."""
        return self._card(item).columns

    def shown(self, item: Item) -> list[Part]:
        """What to show a rater for an item: the name, the medium and the value of each part."""
        return self._card(item).parts

    def content(self, item: Item) -> Content:
        """The same as one text and one image."""
        return self._card(item).content

    def status(self) -> Status:
        """Counts and spend."""
        with self._journal.begin(writing=False) as ledger:
            board, pending = ledger.board, _running(ledger)
            return Status(
                items=len(board.items),
                rated_items=int(np.count_nonzero(board.items["answered"])),
                raters=int(board.raters["admitted"].sum()),
                ratings=int(board.totals["answered"]),
                pending=len(pending),
                spent=round(float(board.totals["spent"]), 10),
                reserved=float(board.raters["cost"][pending["rater"]].sum()),
                budget=board.budget,
                late=len(ledger.late()),
            )

    def spend(self) -> pl.DataFrame:
        """For each rater: standing, price, ratings, spent, pending, skipped, imported and late.

        `unusable` and `trusted` follow if any rater has them. A price is the mean of what was paid.
        """
        refuse_if_forked()
        with self._journal.begin(writing=False) as ledger:
            slots, raters = ledger.board.slots, ledger.board.raters.copy()

            def count(codes: Ints | list[int]) -> Ints:
                return np.bincount(np.asarray(codes, np.int64), minlength=len(raters))

            told, imported, skipped, unusable = (
                count(slots["rater"][slots["state"] == state])
                for state in (State.TOLD, State.IMPORTED, State.SKIPPED, State.UNUSABLE)
            )
            columns = {
                "rater": ledger.raters.ids,
                "standing": pl.Series(ledger.standings, dtype=pl.String),
                "price": raters["cost"].round(10),
                "ratings": told,
                "spent": raters["spent"].round(10),
                "pending": count(_running(ledger)["rater"]),
                "skipped": skipped,
                "imported": imported,
                "late": count([rater for _, rater in ledger.late()]),
            }
            rare = {"unusable": unusable, "trusted": raters["trusted"]}
            return pl.DataFrame(columns | {name: own for name, own in rare.items() if own.any()})

    def ratings(self) -> pl.DataFrame:
        """Every rating told or imported, as item, rater and label, in the order of assignment."""
        with self._journal.begin(writing=False) as ledger:
            return _rows(ledger, ledger.board.answers())

    def answers(
        self, *, item: Item | None = None, rater: Id | None = None
    ) -> list[tuple[Any, Id, Any]]:
        """The ratings of one item or of one rater, as tuples of item, rater and label."""
        with self._journal.begin(writing=False) as ledger:
            slots = ledger.board.slots
            for name, id, roster in ("item", item, ledger.items), ("rater", rater, ledger.raters):
                slots = slots if id is None else slots[slots[name] == roster.code(id)]
            slots = slots[np.isin(slots["state"], [State.TOLD, State.IMPORTED])]
            items, raters, rows = ledger.items.ids, ledger.raters.ids, []
            for i, r, value in slots[["item", "rater", "value"]].tolist():
                shown, label = ledger.domain.answer(items[i], value)
                rows.append((shown, raters[r], label))
            return rows

    def late(self) -> pl.DataFrame:
        """The answers that are kept aside until the budget covers them: item, rater and label."""
        with self._journal.begin(writing=False) as ledger:
            moves = [(0, *pair, kept.value, 0, np.nan) for pair, kept in ledger.late().items()]
            return _rows(ledger, np.array(moves, MOVE))

    def result(self, method: str | Method = "auto") -> Result:
        """Aggregate the ratings so far. An item that has none has a null label.

        It is what `aggregate` gives on the same ratings, gold, trusted raters, kind and seed.
        """
        return self.snapshot().result(method)

    def accuracy(self) -> Accuracy | None:
        """The share of right labels that the trusted raters' random items bear out, if any do."""
        with self._journal.begin(writing=False) as ledger:
            if not ledger.domain.right_or_wrong:
                raise InputError("accuracy is for classes and tags")
            return borne_out(ledger.board, *evidence(ledger.board), ledger.settings.seed)

    def snapshot(self) -> Snapshot:
        """The counts, the tables and all that a result needs, as of one moment."""
        with self._journal.begin(writing=False) as ledger:
            items, raters = ledger.board.items, ledger.board.raters
            return Snapshot(
                self.status(),
                self.ratings(),
                self.spend(),
                self.late(),
                ledger.items.decode(np.arange(len(items))),
                items["gold"].copy(),
                items["answered"] > 0,
                ledger.domain,
                ledger.settings.seed,
                ledger.raters.decode(np.flatnonzero(raters["trusted"] & (raters["answered"] > 0))),
                ledger.catalogue.table(ledger.items.things),
                ledger.revision,
            )

    # What a server or a command needs besides.

    @property
    def settings(self) -> Settings:
        """What the campaign was created with."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.settings

    def item_id(self, given: Any) -> Any:
        """The id that a command or a request means, where a number may come as text."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.items.named(given)

    def rater_id(self, given: Id) -> Id:
        """The same for a rater."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.raters.named(given)

    def standing(self, rater: Id) -> Standing:
        """Whether a rater is active, has left or is blocked."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.standings[ledger.raters.code(rater)]

    def was_assigned(self, item: Item, rater: Id) -> bool:
        """Whether the rater ever had this item, which need not exist."""
        with self._journal.begin(writing=False) as ledger:
            known = item in ledger.items
            return known and ledger.board.state(*ledger.pair(item, rater))[0] != State.WITHDRAWN

    def progress(self, rater: Id | None = None) -> Progress:
        """How far one rater, or everyone, has come."""
        with self._journal.begin(writing=False) as ledger:
            board, code = ledger.board, None if rater is None else ledger.raters.code(rater)
            most, totals = min(len(board.items), board.per_rater), board.totals
            rated, active, capped = totals["answered"], True, False
            if code is None:
                most *= len(board.raters)
            else:
                rated, active, paid = board.raters[["answered", "active", "paid"]][code]
                capped = bool(paid >= board.per_rater)
            share = float(max(rated / max(most, 1), totals["spent"] / (board.budget or np.inf)))
            more_may_come = bool(active and totals["pending"])
            late = sum(code in (None, whose) for _, whose in ledger.late())
            return Progress(int(rated), min(share, 1.0), more_may_come, capped, late)

    def token_holder(self, digest: str) -> Id | Role | None:
        """Whose token has this digest."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.holders.get(digest)

    def tokens(self) -> dict[Id | Role, str | None]:
        """The digest of everyone who ever had a token, or None if it is revoked."""
        with self._journal.begin(writing=False) as ledger:
            return dict(ledger.digests)

    def revision(self) -> int:
        """A number that grows whenever the result may have changed."""
        with self._journal.begin(writing=False) as ledger:
            return ledger.revision

    def note(self, key: str) -> Any:
        """What `set_note` last kept under this key, or None."""
        with self._journal.begin(writing=False) as ledger:
            return deepcopy(ledger.notes.get(key))

    def finished(self) -> bool:
        """Whether nothing is pending, and no rater could be given anything."""
        with self._journal.begin(writing=False) as ledger:
            return not ledger.board.totals["pending"] and not self.warm_up()

    def warm_up(self) -> bool:
        """Let the policy read the history now, and not while a rater waits. True if it has work."""
        with self._journal.begin(writing=False) as ledger:
            offered = ledger.board.affordable(ledger.board.active)
            return len(offered) > 0 and ledger.chooser.choose(offered) is not None
