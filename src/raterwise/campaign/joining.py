"""From new items, raters and gold to events. These functions only check, and change nothing."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
import polars as pl

from raterwise import io
from raterwise.campaign import content as contents
from raterwise.campaign.content import Card, Show
from raterwise.campaign.domain import amount
from raterwise.campaign.events import Event, ItemsAdded, RatersAdded
from raterwise.campaign.ledger import Ledger
from raterwise.campaign.lists import ItemList, is_table, read_items
from raterwise.campaign.pairing import PairRoster
from raterwise.campaign.roster import Id, Roster, plain
from raterwise.data.coding import positions
from raterwise.engine.blocks import Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.kinds.domain import Domain


def raters_added(
    ledger: Ledger,
    raters: Iterable[Id],
    costs: Mapping[Any, float] | None = None,
    trusted: Iterable[Id] | Id | None = None,
) -> RatersAdded:
    joining = Roster("rater", ledger.raters.fresh(raters))
    prices, believed = np.ones(len(joining)), np.zeros(len(joining), bool)
    for rater, cost in _entries(costs, "costs", "rater to price"):
        prices[_among(joining, rater, "costs")] = amount(cost, f"the cost of {rater!r}")
    named = [trusted] if isinstance(trusted, Id) else () if trusted is None else trusted
    believed[[_among(joining, rater, "trusted") for rater in plain(named, "trusted")]] = True
    return RatersAdded(joining.ids, prices, believed)


def outsiders(ledger: Ledger, raters: pl.Series) -> list[Id]:
    """Those of `raters` who are not in the campaign, as ids of its type."""
    ours, theirs = pl.Series(ledger.raters.ids), raters.unique(maintain_order=True)
    if ours.is_empty():
        return theirs.to_list()
    theirs = theirs.filter(positions(theirs, ours) < 0)
    typed = theirs.cast(ours.dtype, strict=False)
    return ledger.raters.fresh(theirs if typed.has_nulls() else typed)


def items_added(
    ledger: Ledger,
    items: Any,
    eligible: Mapping[Any, Iterable[Any]] | None,
    gold: Any,
    content: Mapping[Any, Any] | None,
    show: Show,
    pairs: Any = None,
) -> list[Event]:
    ids, cards = _described(ledger.items.things, items, content, show)
    joining, compared = ledger.items.questions(ids, pairs, ledger.settings.seed)
    known, counts = np.full(len(joining), np.nan), np.full(len(joining), -1)
    if gold is not None:
        codes, values = coded_gold(ledger.domain, joining, gold)
        known[codes] = values
    allowed = {
        _among(joining, item, "eligible"): ledger.rater_codes(raters, "each entry of eligible")
        for item, raters in _entries(eligible, "eligible", "item to a list of raters")
    }
    counts[list(allowed)] = [len(raters) for raters in allowed.values()]
    lists = [np.zeros(0, np.int32), *(allowed[item] for item in sorted(allowed))]
    added = ItemsAdded(joining.ids, known, counts, np.concatenate(lists), compared)
    return [added, *contents.as_events(cards)]


def _described(
    roster: Roster, items: Any, content: Mapping[Any, Any] | None, show: Show
) -> tuple[list[Id], dict[int, Card]]:
    """The ids of the new items, and their cards by the codes that they will have."""
    listed = read_items(items, show=show) if is_table(items) else items
    cards: dict[int, Card] = {}
    if isinstance(listed, ItemList):
        if content:
            raise InputError("a table of items holds their content: leave out content")
        items, cards = map(roster.named, listed.ids), dict(enumerate(listed.cards))
    joining = Roster("item", roster.fresh(items))
    for item, given in _entries(content, "content", "item to its text"):
        cards[_among(joining, item, "content")] = contents.card_of(item, given, show)
    checked = {len(roster) + n: contents.checked(joining.ids[n], card) for n, card in cards.items()}
    return joining.ids, checked


def coded_gold(domain: Domain, items: Roster, gold: Any) -> tuple[Ints, Floats]:
    """The codes of the items that have a known answer, and its value."""
    if isinstance(gold, Mapping) and not gold:
        return np.zeros(0, int), np.zeros(0)
    rows = io.read_gold(gold)
    ids, values = domain.read(rows.filter(~domain.kind.blank(rows["label"])))
    codes = items.codes(ids, "gold")
    (known := np.empty(len(items)))[codes] = values
    kind, coded = domain.coded(np.append(values, known[codes]))
    if len(twice := codes[kind.distance(*np.split(coded, 2)) > 0]):
        clashing = examples([items.ids[code] for code in np.unique(twice)])
        raise InputError(f"gold has two answers for {clashing}: keep one")
    return np.unique(codes), known[np.unique(codes)]


def pairs_brought(ledger: Ledger, rows: pl.DataFrame) -> tuple[Roster, list[Event]]:
    """Imported comparisons may be of new pairs: the items as they would be, and the events."""
    if isinstance(items := ledger.items, PairRoster):
        pairs = items.listed(ledger.domain.read(rows)[0], "the import")
        if new := [pair for pair in pairs if pair not in items]:
            added = items_added(ledger, [], None, None, None, None, new)
            return PairRoster(items.things, items.ids + cast(ItemsAdded, added[0]).ids), added
    return items, []


def _entries(mapping: Any, option: str, meaning: str) -> Iterable[tuple[Any, Any]]:
    if mapping is not None and not hasattr(mapping, "items"):
        raise InputError(f"{option} must be a mapping from {meaning}, not {examples([mapping])}")
    return () if mapping is None else mapping.items()


def _among(joining: Roster, id: Id, option: str) -> int:
    if id not in joining:
        raise joining.stranger(option, [id])
    return joining.code(id)
