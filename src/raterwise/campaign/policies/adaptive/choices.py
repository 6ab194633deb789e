"""Which item is most worth another answer, and which rater should give it."""

from typing import NamedTuple

import numpy as np

from raterwise.campaign.board import State, Tables, has_label, takers
from raterwise.campaign.queue import CLOSED, draw, set_priority
from raterwise.engine.blocks import Array, Bools, Floats, Ints
from raterwise.engine.compiled import kernel

FREE = 1e-12
"""The price at which a rater who costs nothing is compared."""
_MOST_COMPARED = 32
_LEFT_OF_A_COPY = 0.001
"""The share of a rater's worth that is left on an item that their copy has had."""
_LOUDEST, _LOUDEST_STEP = 9.0, 1.5
"""The ceiling of an alarm, and its largest step."""
_NORMAL = np.random.default_rng(0).normal(size=4096)


class Agenda(NamedTuple):
    """The trees of three queues, and what they are filled from."""

    fresh: Floats
    """Items with no answer yet, in random order."""
    begun: Floats
    """The others, by expected gain for the money."""
    tests: Floats
    """Gold, the least used first."""
    starved: Bools
    """The items that no active rater can take."""
    sampled: Bools
    """The items that are rated as usual although a trusted rater has them."""
    enough: float
    """The doubt at which an item is settled."""
    most: int
    audited: float
    seed: int
    in_order: bool
    """Whether all raters meet the fresh items in one order."""


class Ranking(NamedTuple):
    """How the raters compare. Arrays are by rater, up to `witness`."""

    worth: Floats
    """The share of a new item's error that their answer removes, by the last fit."""
    error: Floats
    """The standard error of its root."""
    alarm: Floats
    """The log likelihood ratio that they have turned careless."""
    care: Floats
    """The probability that they have not, over their price."""
    witness: Ints
    active: Ints
    """Those who are not trusted."""
    ranked: Ints
    """The same by worth for the money, as of the last fit."""
    alarmed: float


@kernel
def update_care(ranking: Ranking, tables: Tables, raters: Ints) -> None:
    for code in raters:
        careful = 1 / (1 + np.exp(2 * (ranking.alarm[code] - ranking.alarmed)))
        ranking.care[code] = careful / max(tables.raters[code].cost, FREE)


@kernel
def check_raters(ranking: Ranking, tables: Tables, answers: Array, support: Floats) -> None:
    """A step of Page's CUSUM test for each item's first two raters: guessing, against as fitted.

    Later answers are no fair check, because they are bought only where the first ones left doubt.
    """
    for n, answer in enumerate(answers):
        if answer.partner >= 0:
            pair = np.array([answer.rater, answer.partner], np.int32)
            for rater in pair:
                alarm = ranking.alarm[rater] + min(-support[n], _LOUDEST_STEP)
                ranking.alarm[rater] = min(max(alarm, 0.0), _LOUDEST)
            update_care(ranking, tables, pair)


@kernel
def next_raters(ranking: Ranking, tables: Tables, items: Ints) -> Ints:
    """The taker of each item who is worth most for the money, or -1."""
    best, found = np.full(len(items), -1, np.int32), np.empty(_MOST_COMPARED, np.int32)
    for n, item in enumerate(items):
        if tables.items[item].start < 0:
            count = takers(tables, item, ranking.ranked, found[:1])
        else:
            count = takers(tables, item, ranking.active, found)
        top = -1.0
        for rater in found[:count]:
            if ranking.worth[rater] * ranking.care[rater] > top:
                best[n], top = rater, ranking.worth[rater] * ranking.care[rater]
    return best


@kernel
def requeue(
    agenda: Agenda, tables: Tables, items: Ints, raters: Ints, gain: Floats, doubt: Floats
) -> int:
    """Queue `items` by what the `raters` would gain. Returns the change in fresh items."""
    leaves, change = len(agenda.fresh) // 2, 0
    for n, code in enumerate(items):
        item, luck = tables.items[code], draw(agenda.seed, code, 0)
        held, known = item.answered + item.pending - item.vouched, not np.isnan(item.gold)
        agenda.starved[code] = raters[n] < 0
        set_priority(agenda.tests, code, luck - held if known and not item.settled else CLOSED)
        is_open = raters[n] >= 0 and not known and (agenda.sampled[code] or not item.vouched)
        is_fresh = is_open and held == 0
        change += int(is_fresh) - int(agenda.fresh[leaves + code] > CLOSED)
        set_priority(agenda.fresh, code, agenda.in_order * luck if is_fresh else CLOSED)
        priority = CLOSED
        if is_open and 0 < held < agenda.most:
            if held == 1 and draw(agenda.seed, code, 1) < agenda.audited:
                priority = np.inf
            elif doubt[n] > agenda.enough:
                priority = gain[n] / max(tables.raters[raters[n]].cost, FREE)
        set_priority(agenda.begun, code, priority)
    return change


@kernel
def candidates(
    ranking: Ranking,
    tables: Tables,
    item: int,
    offered: Ints,
    edge: Floats,
    explore: bool,
    blur: float,
    most: int,
    seed: int,
) -> tuple[Ints, Floats]:
    """The few takers of the highest merit, and the factor from each one's gain to their score.

    The root of a rater's worth is a correlation with the truth. It is multiplied by their `edge` on
    this type of item. It is then drawn (Thompson sampling) with a deviation of `blur`, and to
    `explore`, of its standard error besides.
    """
    found, merit = np.empty(len(offered), np.int32), np.empty(len(offered))
    chosen, factor = np.empty(len(offered), np.int32), np.empty(len(offered))
    count, n, independent = takers(tables, item, offered, found), 0, 0
    held = tables.items[item].answered + tables.items[item].pending
    first = draw(seed, item, 2 + held)
    for at, rater in enumerate(found[:count]):
        luck = _NORMAL[(int(first * len(_NORMAL)) + rater) % len(_NORMAL)]
        deviation = explore * ranking.error[rater] + blur + 1e-6
        root = np.sqrt(ranking.worth[rater]) * edge[rater] + deviation * luck
        merit[at] = max(root, 1e-4) ** 2 * ranking.care[rater]
    while n < count and independent < most:
        best = 0
        for at in range(count):
            best = at if merit[at] > merit[best] else best
        rater = chosen[n] = found[best]
        copy = _has_had(tables, item, ranking.witness, ranking.witness[rater])
        factor[n] = merit[best] / ranking.worth[rater] * (_LEFT_OF_A_COPY if copy else 1)
        merit[best], n, independent = -1, n + 1, independent + (not copy)
    return chosen[:n], factor[:n]


@kernel
def _has_had(tables: Tables, item: int, witness: Ints, code: int) -> bool:
    at = tables.items[item].last
    while at >= 0:
        slot = tables.slots[at]
        if witness[slot.rater] == code and (slot.state == State.ASSIGNED or has_label(slot.state)):
            return True
        at = slot.before
    return False


@kernel
def any_rater(tables: Tables, item: int, offered: Ints, seed: int) -> int:
    """A taker by lot, the cheaper the likelier. Of an item open to all, the least tried.

    Where items have their own raters, the least tried are those with the fewest items to come.
    """
    record, found = tables.items[item], np.empty(len(offered), np.int32)
    to_all = record.start < 0 or record.stop - record.start == len(tables.raters)
    turn = (2 + record.answered + record.pending) * len(tables.raters)
    best, least = -1, np.inf
    for code in found[: takers(tables, item, offered, found)]:
        rater, luck = tables.raters[code], draw(seed, item, turn + code)
        wait = rater.answered + rater.pending + luck if to_all else -np.log(luck)
        if wait * max(rater.cost, FREE) < least:
            best, least = code, wait * max(rater.cost, FREE)
    return best
