"""From what raters say to events. But for `expire`, these functions only check."""

import time
from collections import Counter
from math import nan

import numpy as np
import polars as pl

from raterwise.campaign.board import MOVE, State, moves_from, moves_of
from raterwise.campaign.domain import amount, encode, is_number
from raterwise.campaign.events import Event, KeptAside, Moves, Standing, StandingChanged
from raterwise.campaign.ledger import Ledger
from raterwise.campaign.roster import Id, Item, Roster
from raterwise.errors import InputError, examples

_ANSWERED = State.TOLD, State.IMPORTED


class Conflict(InputError):
    """The assignment was already answered otherwise or skipped, or has no answer to correct."""


def told(
    ledger: Ledger,
    item: Item,
    rater: Id,
    label: object,
    cost: float | None,
    probability: float | None,
) -> Moves | KeptAside | None:
    """The event that records an answer, or None if this very answer is recorded already."""
    pair, value = ledger.pair(item, rater), encode(ledger.domain, label, item)
    paid = nan if cost is None else amount(cost, "the cost")
    if probability is not None and not (is_number(probability) and 0 <= probability <= 1):
        raise InputError(f"the probability must be from 0 to 1, not {examples([probability])}")
    state, before = _state(ledger, pair)
    if state in _ANSWERED and before == value:
        return None
    if state not in (State.ASSIGNED, State.EXPIRED):
        raise _refusal(item, rater, state)
    if state == State.EXPIRED:
        if ledger.standings[pair[1]] == "blocked":
            raise InputError(f"rater {examples([rater])} is blocked: readmit them first")
        if cost is None:  # With a cost, the money is gone whether the answer counts or not.
            return KeptAside(*pair, value, None if probability is None else float(probability))
    sure = nan if probability is None else probability
    return np.array([(State.TOLD, *pair, value, paid, sure)], MOVE)


def corrected(ledger: Ledger, item: Item, rater: Id, label: object) -> Moves | KeptAside | None:
    pair, value = ledger.pair(item, rater), encode(ledger.domain, label, item)
    state, before = _state(ledger, pair)
    if state not in _ANSWERED:
        raise Conflict(
            f"rater {examples([rater])} has no answer for item {examples([item])} to correct"
        )
    if before == value:
        return None
    if pair in ledger.late():
        return KeptAside(*pair, value)
    return np.array([(state, *pair, value, nan, nan)], MOVE)


def unanswered(ledger: Ledger, item: Item, rater: Id, to: State, cost: float = nan) -> Moves | None:
    """The move that ends an assignment without an answer, unless it has so ended already."""
    pair = ledger.pair(item, rater)
    state, _ = _state(ledger, pair)
    if state in (to, State.SKIPPED, State.UNUSABLE):
        return None
    if state not in (State.ASSIGNED, State.EXPIRED):
        raise _refusal(item, rater, state)
    return np.array([(to, *pair, 0, cost, nan)], MOVE)


def _state(ledger: Ledger, pair: tuple[int, int]) -> tuple[int, float]:
    """As on the board, except that an answer which is kept aside counts as told."""
    kept = ledger.late().get(pair)
    return (State.TOLD, kept.value) if kept else ledger.board.state(*pair)


def _refusal(item: Item, rater: Id, state: int) -> InputError:
    who, what = f"rater {examples([rater])}", f"item {examples([item])}"
    if state == State.WITHDRAWN:
        return InputError(
            f"{who} was not asked for {what}: answer what ask() gave, "
            "or use import_ratings() for ratings bought elsewhere"
        )
    if state in _ANSWERED:
        return Conflict(f"{who} already answered {what}: use correct() to change the answer")
    return Conflict(f"{who} already skipped {what}, and that cannot be changed")


def expire(ledger: Ledger) -> None:
    """Take back the leases that ran out. Late answers have first call on what that frees."""
    board, leased = ledger.board, ledger.settings.lease is not None
    if leased and (overdue := board.overdue(time.time())) is not None:
        ledger.record(moves_from(overdue, State.EXPIRED))
    if not ledger.late():
        return
    room, moves, more = board.room, [], Counter[int]()
    for (item, code), kept in ledger.late().items():
        rater = board.raters[code]
        fits = rater["paid"] + rater["pending"] + more[code] < board.per_rater
        if fits and rater["cost"] <= room and ledger.standings[code] != "blocked":
            room -= rater["cost"]
            more[code] += 1
            sure = nan if kept.probability is None else kept.probability
            moves.append((State.TOLD, item, code, kept.value, rater["cost"], sure))
    if moves:
        ledger.record(np.array(moves, MOVE))


def imported(ledger: Ledger, rows: pl.DataFrame, items: Roster, raters: Roster) -> Moves:
    """The moves for rows of item, rater and label, less those that are recorded already."""
    if ledger.domain.kind.blank(rows["label"]).any():
        raise InputError("some of the ratings to import have a blank label: remove those rows")
    ids, values = ledger.domain.read(rows)
    codes = items.codes(ids, "the import"), raters.codes(rows["rater"], "the import")
    moves, pair = moves_of(State.IMPORTED, *codes, values), ["item", "rater"]
    old, new = (
        pl.DataFrame({name: part[name] for name in [*pair, "value"]})
        for part in (ledger.board.answers(), moves)
    )
    both = pl.concat([old, new]).with_row_index()
    both = both.unique([*pair, "value"], keep="first", maintain_order=True)
    for item, rater in both.filter(pl.struct(pair).is_duplicated()).select(pair).head(1).rows():
        raise InputError(
            f"rater {examples([raters.ids[rater]])} has two different answers for item "
            f"{examples([items.ids[item]])}, and a campaign keeps one: remove the other"
        )
    return moves[both["index"].to_numpy()[len(old) :] - len(old)]


def standing_changed(ledger: Ledger, rater: Id, standing: Standing) -> list[Event]:
    """A rater who stops also gives back what they hold."""
    code = ledger.raters.code(rater)
    if ledger.standings[code] in (standing, "blocked" if standing == "left" else None):
        return []
    pending = ledger.board.pending()
    held = moves_from(pending[pending["rater"] == code], State.EXPIRED)
    return [StandingChanged(code, standing), *([held] if len(held) else [])]
