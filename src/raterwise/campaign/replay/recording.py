"""Ratings already bought, which a campaign may buy again one by one, and how it is scored."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from raterwise import methods
from raterwise.campaign.board import State, moves_of
from raterwise.campaign.campaign import Campaign
from raterwise.campaign.domain import as_ratings, covering, fit_values, squared_distance
from raterwise.campaign.policies import OverallBest, Policy
from raterwise.data.coding import positions
from raterwise.data.ratings import Ratings, is_answer, item_of
from raterwise.engine.blocks import Bools, Floats, Ints
from raterwise.kinds.domain import Domain
from raterwise.methods.base import Method

_ENOUGH_TO_REFER = 5
"""The fair baseline gives an item that so many ratings left split to a trusted rater."""


@dataclass(frozen=True)
class Recording:
    """One rating for each pair of item and rater, in consecutive codes, sorted by item."""

    item: Ints
    rater: Ints
    value: Floats
    domain: Domain
    truth: Floats
    """For each item, NaN where unknown. It is for scoring, and no campaign sees it."""
    prices: dict[int, float] = field(default_factory=dict)
    trusted: tuple[int, ...] = ()
    ends: Ints | None = None
    """Where an item is a pair, its two members. `truth` is then by member."""
    ids: tuple[pl.Series, pl.Series] | None = None
    """Those of the raters, and of the members of pairs."""

    @classmethod
    def of(cls, ratings: Ratings, rng: np.random.Generator, most: int) -> Self:
        """Take the gold as truth, and items by lot up to `most` ratings, those with truth first.

        Of a rater's repeated answers to an item, one is kept by lot.
        """
        blocks = ratings.blocks.gather(ratings.blocks.map(lambda block: block))
        firsts = np.cumsum([0] + [len(block.gold) for block in blocks])
        item = np.concatenate([item_of(b) + at for b, at in zip(blocks, firsts, strict=False)])
        rater, label, truth = (
            np.concatenate([getattr(block, name) for block in blocks])
            for name in ("rater", "label", "gold")
        )
        order = np.lexsort([rng.random(len(truth)), ~is_answer(truth)])
        sizes = np.bincount(item)[order]
        chosen = np.zeros(len(truth), bool)
        chosen[order[sizes.cumsum() - sizes < most]] = True
        rows = rng.permutation(np.flatnonzero(chosen[item]))
        rows = rows[np.unique(item[rows] * ratings.n_raters + rater[rows], return_index=True)[1]]
        raters, rater = np.unique(rater[rows], return_inverse=True)
        domain, value, truth = covering(ratings.kind, label[rows], truth[chosen])
        ends, members = None, pl.Series()
        if domain.compares:
            # In the order of their text, which decides the first of each pair.
            sides = pl.concat(ratings.item_ids().filter(chosen).struct.unnest().get_columns())
            members = sides.unique()
            members = members.gather(members.cast(pl.String).arg_sort())
            ends, truth = positions(sides, members).reshape(2, -1).T, np.full(len(members), np.nan)
        item = np.unique(item[rows], return_inverse=True)[1]
        ids = ratings.raters.gather(raters), members
        return cls(item, rater, value, domain, truth, ends=ends, ids=ids)

    @property
    def n_items(self) -> int:
        """Those that are scored."""
        return len(self.truth)

    @cached_property
    def cost(self) -> Floats:
        """Of each rating."""
        return np.array([self.prices.get(rater, 1.0) for rater in range(self.n_raters)])[self.rater]

    @cached_property
    def _vouched(self) -> Bools:
        return np.isin(self.rater, self.trusted)

    @cached_property
    def n_raters(self) -> int:
        return int(self.rater.max(initial=0)) + 1

    @cached_property
    def has_truth(self) -> bool:
        return not np.isnan(self.truth).all()

    def only(self, rows: list[int]) -> Self:
        return replace(self, item=self.item[rows], rater=self.rater[rows], value=self.value[rows])

    def fit(self, method: str | Method = "auto", seed: int = 0) -> Floats:
        """The method's row of estimates for each item. One with no rating gets the average row."""
        answers, size = moves_of(State.TOLD, self.item, self.rater, self.value), self.item.max() + 1
        gold, vouched = np.full(size, np.nan), self._vouched & (method == "auto")
        gold[self.item[vouched]] = self.value[vouched]
        counted = answers if vouched.all() or self.domain.compares else answers[~vouched]
        ratings = as_ratings(self.domain, counted, self.n_raters, gold, self.ends)
        items, found, _ = fit_values(self.domain, ratings, methods.get(method), seed)
        rows = np.tile(found.mean(axis=0), (self.n_items, 1))
        rows[items] = found
        if vouched.any() and not self.domain.compares:
            known = np.flatnonzero(~np.isnan(gold))
            rows[known] = self.domain.measure.certain(gold[known], rows.shape[1])
        return rows

    @cached_property
    def _best_guess(self) -> Floats:
        return self.fit()

    def score(self, estimates: Floats) -> float:
        """With no truth at all, it is the score to be expected given all the ratings."""
        if not self.has_truth:
            return self.domain.measure.expected(estimates, self._best_guess)
        known = ~np.isnan(self.truth)
        return self.domain.measure.score(estimates[known], self.truth[known])

    @cached_property
    def _merits(self) -> tuple[float, ...]:
        """How close each rater is to the truth, or to the best guess where there is none."""
        guess = self.domain.measure.values(self._best_guess)
        truth = np.where(np.isnan(self.truth), guess, self.truth)
        if self.ends is not None:
            truth = 1.0 * (truth[self.ends[:, 0]] < truth[self.ends[:, 1]])
        codes, distance = squared_distance(self.domain, np.append(self.value, truth[self.item]))
        loss = distance(*np.split(codes, 2))
        # One average rating each keeps a rater with a single lucky answer from coming first.
        mean = (np.bincount(self.rater, loss) + loss.mean()) / (np.bincount(self.rater) + 1)
        return tuple((-mean).tolist())

    @cached_property
    def _answers(self) -> dict[tuple[Any, Any], tuple[int, Any, object]]:
        """By a campaign's id of the item and the rater: the row, and what to tell."""
        names, found = [f"{member:07}" for member in range(self.n_items)], {}
        for row, (item, rater) in enumerate(np.column_stack([self.item, self.rater]).tolist()):
            id: Any = item if self.ends is None else tuple(names[end] for end in self.ends[item])
            found[id, rater] = row, *self.domain.answer(id, self.value[row])
        return found

    @cached_property
    def _eligible(self) -> dict[Any, list[Any]]:
        eligible = defaultdict(list)
        for id, rater in self._answers:
            eligible[id].append(rater)
        return eligible

    def play(self, policy: Policy, budget: float | None, seed: int) -> Self:
        """The ratings that a real campaign buys, in order, with the items shuffled by `seed`."""
        if isinstance(policy, OverallBest):
            policy = replace(policy, merits=self._merits)
        ids, options = list(self._eligible), self.domain.options
        ids = [ids[at] for at in np.random.default_rng(seed).permutation(len(ids))]
        if self.ends is not None:
            options, ids = {"pairs": ids}, sorted({member for pair in ids for member in pair})
        campaign = Campaign(
            ids,
            range(self.n_raters),
            policy=policy,
            budget=budget,
            costs=self.prices,
            trusted=self.trusted,
            eligible={id: few for id, few in self._eligible.items() if len(few) < self.n_raters},
            seed=seed,
            **options,
        )
        bought = []
        while batch := campaign.ask():
            item, rater = batch[0]
            id = tuple(sorted(item)) if isinstance(item, tuple) else item
            row, shown, label = self._answers[id, rater]
            campaign.tell(shown, rater, label)
            bought.append(row)
        return self.only(bought)

    def baseline(self, budget: float | None, seed: int) -> Self:
        """What a sensible team would buy: raters by lot, for the item whose lead is the smallest.

        Free ratings are all taken. A trusted rater gets an item once the others have left it split.
        """
        rng, room = np.random.default_rng(seed), np.inf if budget is None else budget * (1 + 1e-10)
        rows = rng.permutation(len(self.item))
        crowd, experts, said = (defaultdict[int, list[Any]](list) for _ in range(3))
        for row in rows[np.argsort(self.cost[rows] == 0, kind="stable")].tolist():
            (experts if self._vouched[row] else crowd)[int(self.item[row])].append(row)
        queue, bought = sorted((-2.0, 0, rng.random(), item) for item in crowd | experts), []
        while queue:
            *_, item = heapq.heappop(queue)
            values, left = said[item], crowd[item]
            free = left and not self.cost[left[-1]]
            if experts[item] and not free and (not left or len(values) >= _ENOUGH_TO_REFER):
                left = experts[item]
            if self.cost[row := left.pop()] <= room:
                room -= self.cost[row]
                bought.append(row)
                values.append(self.value[row])
                if self._vouched[row]:
                    continue
            if left := crowd[item] or experts[item]:
                lead = self.domain.lead(values) if values and self.cost[left[-1]] else -1.0
                heapq.heappush(queue, (lead, len(values), rng.random(), item))
        return self.only(bought)
