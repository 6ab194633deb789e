"""How often each two raters met on an item, and how far apart their answers were."""

from typing import NamedTuple

import numpy as np

from raterwise.analysis.distances import Distance
from raterwise.data.ratings import Ratings, has_gold, item_of
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints, bin_sums, distinct_codes
from raterwise.engine.compiled import kernel

MOST_RATINGS_OF_AN_ITEM = 500
"""An item with more is not searched."""
LEAST_SHARED = 10
_LEAST_PAIRS_COMPARED = 200_000
"""Beyond this and one for every twenty ratings, each rater's items are sampled."""
_RANDOM_PAIRS = 4000
_BUSIEST, _CLOSE, _GROUP_PRIOR = 64, 0.75, 20.0
"""Among so many raters, two groups merge if they differ less than this share of the usual, with a
prior of this many meetings."""


class RaterPairs(NamedTuple):
    """The pairs of raters who met, with the busier one second."""

    first: Ints
    second: Ints
    shared: Floats
    apart: Floats
    """The sum of their distances, in units of the distance that chance gives."""

    def only(self, kept: Bools) -> "RaterPairs":
        return RaterPairs._make(column[kept] for column in self)

    def pooled(self, group: Ints) -> "RaterPairs":
        """Of groups of raters. A group's pair with itself holds the meetings within it."""
        ends, size = np.sort([group[self.first], group[self.second]], axis=0), len(group)
        key, pair = distinct_codes(ends[0] * size + ends[1], size**2)
        return RaterPairs(
            *np.divmod(key, size), bin_sums(pair, self.shared), bin_sums(pair, self.apart)
        )


@kernel
def _list_pairs(block: Block, rank: Ints, rate: Floats, looked: Floats, pairs: Ints) -> int:
    """List, while they fit, each sampled rating beside those of busier raters of its item."""
    start, rater, _, weight, _ = block
    found = 0
    for i in range(len(start) - 1):
        if not 1 < start[i + 1] - start[i] <= MOST_RATINGS_OF_AN_ITEM:
            continue
        draw = i * 0.6180339887498949 % 1
        for n in range(start[i], start[i + 1]):
            if draw < rate[rater[n]] and weight[n] == 1:
                looked[rater[n]] += 1
                for m in range(start[i], start[i + 1]):
                    if rank[rater[m]] > rank[rater[n]] and weight[m] == 1:
                        if found < pairs.shape[1]:
                            pairs[0, found], pairs[1, found] = n, m
                        found += 1
    return found


def _compare(
    block: Block, rank: Ints, rate: Floats, distance: Distance, room: int
) -> tuple[Floats, Ints, Floats]:
    """How many of each rater's ratings were sampled, and each comparison's raters and distance."""
    looked, pairs = np.zeros(len(rank)), np.empty((2, room), np.int64)
    if (found := _list_pairs(block, rank, rate, looked, pairs)) > room:
        return _compare(block, rank, rate, distance, found)
    n, m = pairs[:, :found]
    key = block.rater.take(n) * np.int64(len(rank)) + block.rater.take(m)
    return looked, key, distance(block.label.take(n), block.label.take(m))


def _survey(block: Block, distance: Distance) -> Floats:
    """The pairs of ratings that share an item; a count of random pairs, and their distances.

    Few distinct answers are all compared, so that the result does not depend on names or order.
    """
    sizes, total = np.diff(block.start), len(block.label)
    sizes = sizes[sizes <= MOST_RATINGS_OF_AN_ITEM]
    answers, counts = np.unique(block.label, return_counts=True)
    if len(answers) ** 2 <= _RANDOM_PAIRS:
        a, b = np.indices((len(answers),) * 2).reshape(2, -1)
        share = counts[a] * counts[b] / total
    else:
        drawn = np.random.default_rng(0).integers(total, size=(2, _RANDOM_PAIRS))
        a, b = np.searchsorted(counts.cumsum(), drawn, "right")
        share = np.full(len(a), total / len(a))
    apart = np.asarray(distance(answers[a], answers[b]), np.float64)
    return np.array([sizes @ (sizes - 1) / 2, total, (share * apart).sum(), share * apart @ apart])


def _off_gold(block: Block, distance: Distance, n_raters: int) -> tuple[Array, Array]:
    item = item_of(block)
    asked = has_gold(block)[item]
    rater, weight = block.rater[asked], block.weight[asked]
    apart = weight * distance(block.label[asked], block.gold[item[asked]])
    return np.bincount(rater, weight, n_raters), np.bincount(rater, apart, n_raters)


class Meetings(NamedTuple):
    """Arrays are by rater."""

    ratings: Ratings
    distance: Distance
    chance: float
    """The mean distance between two random answers."""
    worth: float
    """A distance as large as that is as telling as so many mismatches of classes."""
    rank: Ints
    """From the least busy up."""
    rate: Floats
    """The share of their items that is compared."""
    room: int
    """About how many comparisons a block then has."""

    @classmethod
    def of(cls, ratings: Ratings, distance: Distance) -> "Meetings | None":
        """None unless there are four raters, who met and may differ."""
        busy = ratings.per_rater
        if len(busy) < 4 or not (eligible := busy >= LEAST_SHARED).any():
            return None
        met, drawn, chance, squares = ratings.blocks.sum(_survey, distance)
        if not met or not chance > 0:
            return None
        budget = _LEAST_PAIRS_COMPARED + ratings.n_votes // 20
        each = budget / met * ratings.n_votes / eligible.sum()
        rate = eligible * (1.0 if met < budget else each / busy.clip(1))
        rank = np.argsort(np.argsort(busy, kind="stable"))
        room = int(1.5 * min(budget, met)) // len(ratings.blocks.parts)
        return cls(ratings, distance, chance / drawn, chance**2 / drawn / squares, rank, rate, room)

    def pairs(self) -> tuple[RaterPairs, Floats]:
        """Also how many of each rater's ratings were compared."""
        found = self.ratings.blocks.each(_compare, self.rank, self.rate, self.distance, self.room)
        (looked, keys, apart), size = zip(*found, strict=True), len(self.rank)
        key, pair = distinct_codes(np.concatenate(keys), size**2)
        shared, gaps = np.bincount(pair).astype(float), bin_sums(pair, np.concatenate(apart))
        return RaterPairs(*np.divmod(key, size), shared, gaps / self.chance), np.sum(looked, axis=0)

    def with_gold(self) -> Floats:
        """The agreement beyond chance that each rater has proven."""
        if not self.ratings.n_gold:
            return np.zeros(len(self.rank))
        asked, off = self.ratings.blocks.sum(_off_gold, self.distance, len(self.rank))
        return (1 - (off / self.chance + 1 / self.worth) / (asked + 1 / self.worth)).clip(0)

    def among_busiest(self, pairs: RaterPairs) -> RaterPairs:
        return pairs.only((self.rank >= len(self.rank) - _BUSIEST)[pairs.first])

    def close_groups(self, pairs: RaterPairs, most: float) -> Ints:
        """The busiest of each rater's group, by average linkage of the pairs `among_busiest`.

        Groups that differ by more than `most` stay apart.
        """
        group, seat = np.arange(len(self.rank)), len(self.rank) - 1 - self.rank
        raters = np.argsort(seat)[:_BUSIEST]
        first, second, shared, apart = pairs
        say = 1 / (shared + 4)  # The usual pair is not the busiest one.
        usual = (say @ apart + 0.25) / (say @ shared + 0.5)
        sums = np.zeros((2, len(raters), len(raters)))
        sums[:, seat[first], seat[second]] = apart / usual, shared
        sums = sums + sums.swapaxes(1, 2)
        while True:
            gap = (sums[0] + _GROUP_PRIOR) / (sums[1] + _GROUP_PRIOR)
            gap[usual * sums[0] > most * sums[1]] = 1
            np.fill_diagonal(gap, 1)
            kept, merged = divmod(int(gap.argmin()), len(raters))
            if gap[kept, merged] >= _CLOSE:
                return group
            group[group == raters[merged]] = raters[kept]
            sums[:, kept] += sums[:, merged]
            sums[:, :, kept] += sums[:, :, merged]
            sums[:, merged] = sums[:, :, merged] = 0
