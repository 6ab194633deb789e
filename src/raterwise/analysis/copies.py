"""Raters who copy one another, so that a model can count them as one witness.

Two experts agree too, so agreement alone proves nothing. Let c(a, b) be the agreement of two
raters beyond chance: 1 less their mean distance over that of two random answers. Among
independent raters it is a product of skills, so for two others o and p

    c(a, b) = c(a, o) · c(b, p) / c(o, p).

Copies differ far less than that implies. The test needs no model, only a distance between answers
and two outsiders who share items. With one outsider, copies and experts look exactly alike.

Two experts can be judged without each other, but two copies who check each other look perfect. So
it takes less to keep two raters from vouching for each other than to call one of them a copier.

The identity fails in the same way if it is the outsiders who share errors. So where those are the
minority, the others are taken for copies only if they hardly ever differ.
"""

from typing import Any, NamedTuple

import numpy as np

from raterwise.analysis.distances import Distance
from raterwise.data.ratings import Ratings, has_gold, item_of
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints, bin_sums, distinct_codes
from raterwise.engine.compiled import kernel
from raterwise.methods.groups import linked_groups

MOST_RATINGS_OF_AN_ITEM = 500
"""An item with more is not searched."""
_LEAST_SHARED = 10
_LEAST_PAIRS_COMPARED = 200_000
"""Beyond this and one for every twenty ratings, each rater's items are sampled."""
_RANDOM_PAIRS, _MOST_DENSE = 4000, 200
_CLOSER = 3.5
"""Copies differ this many times less than independent raters would."""
_LEAST_FURTHER = 0.05
"""An outsider is this much further off than twice the suspects' gap, or may be a third copy."""
_MAJORITY_GAP = 0.125
"""If most raters are copies, they differ less than this share of what chance gives."""


class _Proof(NamedTuple):
    """What it takes to show that."""

    evidence: float
    """A log likelihood ratio."""
    allowance: float
    """The standard errors by which the outsiders' agreements are moved in the suspects' favour."""


_LIKELY, _SURE = _Proof(3.0, 0.0), _Proof(5.0, 1.0)


class Copies(NamedTuple):
    """Arrays by rater."""

    source: Ints
    """The busiest rater of their group of copies, or -1 for that one and for all who work alone."""
    shared: Floats
    """About how many items a copier has in common with the rater closest to them."""
    circle: Ints
    """A code that a rater shares with their copies, and with those who are only likely to be."""

    @classmethod
    def none(cls, n_raters: int) -> "Copies":
        return cls(np.full(n_raters, -1), np.zeros(n_raters), np.arange(n_raters))

    @property
    def witness(self) -> Ints:
        """A code that a rater shares with their copies."""
        return np.where(self.source < 0, np.arange(len(self.source)), self.source)

    @property
    def likely(self) -> bool:
        """Whether anyone shares a circle."""
        return bool((self.circle != np.arange(len(self.circle))).any())


class _Pairs(NamedTuple):
    """The pairs of raters who met, with the busier one second."""

    first: Ints
    second: Ints
    shared: Floats
    apart: Floats
    """The sum of their distances, in units of the distance that chance gives."""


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


def _evidence(found: Floats, expected: Floats) -> Floats:
    """Against a count that is `expected`, if `found` is far lower (Chernoff's bound)."""
    found, expected = found + 1e-9, expected.clip(1e-9)
    return (found < expected / _CLOSER) * (expected - found - found * np.log(expected / found))


def _suspects(pairs: _Pairs, looked: Floats, worth: float) -> Ints:
    """For each rater who has one, the pair with the closest who saw a tenth of their items."""
    first, _, shared, apart = pairs
    often = (shared >= _LEAST_SHARED) & (10 * shared >= looked[first])
    # Among many partners, one is close by luck.
    needed = _SURE.evidence + 2 * np.log(np.bincount(first, often).clip(1))[first[often]]
    close = np.flatnonzero(often)
    close = close[_evidence(worth * apart[close], worth * shared[close]) > needed]
    close = close[np.argsort(((apart + 1 / worth) / shared)[close], kind="stable")]
    return close[np.unique(first[close], return_index=True)[1]]


def _matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """Dense if it has few columns, since importing SciPy would take a tenth of a small run."""
    if shape[1] <= _MOST_DENSE:
        return bin_sums(rows * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), shape)


def _copied(
    pairs: _Pairs,
    suspects: Ints,
    sound: Bools,
    proven: Floats,
    worth: float,
    items: int,
    proof: _Proof,
) -> Ints:
    """The suspect pairs that are far closer than they may well be if the two work alone.

    `sound` marks the pairs that may stand as two independent outsiders. `proven` is each rater's
    agreement with the gold.
    """
    first, second, shared, apart = pairs
    size, own = (len(suspects), len(proven)), (apart + 1 / worth)[suspects] / shared[suspects]
    row = np.full(len(proven), -1)
    row[first[suspects]] = np.arange(len(suspects))
    rows, others = row[np.append(first, second)], np.append(second, first)
    met, gap = np.tile(shared, 2), np.tile(apart, 2)
    # Guessers show nothing, so outsiders count as far as they agree with anyone and the suspect.
    skill = bin_sums(others, met - gap) / (bin_sums(others, met) + _LEAST_SHARED)
    far = np.flatnonzero((rows >= 0) & ((gap + 2 / worth) / met > 2 * own[rows] + _LEAST_FURTHER))
    heads = np.minimum(met, _LEAST_SHARED) * (rows >= 0)
    outnumbered = 2 * bin_sums(rows[far], heads[far], size[0]) < bin_sums(rows.clip(0), heads)
    rows, others, met, gap = rows[far], others[far], met[far], gap[far]
    say = (
        skill[others].clip(0.02) ** 0.25 * ((met - gap) / (met + _LEAST_SHARED)).clip(0.05) ** 0.75
    )

    def agreement(apart: Floats, total: Floats, seen: Floats, lean: float) -> Floats:
        """Moved by `lean` standard errors, from so many items."""
        mean = apart / (total + 1e-9)
        return 1 - mean + lean * np.sqrt(mean / (worth * np.minimum(seen, items) + 1e-9))

    def closer_than(implied: Floats) -> Bools:
        implied = np.maximum(implied, proven[first[suspects]] * proven[second[suspects]])
        expected = worth * shared[suspects] * (1 - implied)
        return _evidence(worth * apart[suspects], expected) > proof.evidence

    away, total, seen = (bin_sums(rows, v, size[0]) for v in (say * gap, say * met, met))
    across = agreement(away, total, np.sqrt(seen * shared[suspects]), proof.allowance)
    open_to_doubt = ~outnumbered | (own < _MAJORITY_GAP)
    if not (open_to_doubt & closer_than(across**2)).any():  # As usual, and the rest is costly.
        return suspects[:0]

    def between(values: Floats, outsiders: Any) -> Floats:
        both = _matrix(sound * values, first, second, (len(proven), len(proven)))
        return (outsiders @ both * outsiders).sum(axis=1)

    outsiders = _matrix(say * met, rows, others, size)
    away, total = (between(v / (shared + _LEAST_SHARED), outsiders) for v in (apart, shared))
    among = agreement(away, total, seen := between(shared, outsiders > 0), -proof.allowance)
    testable = open_to_doubt & (seen >= _LEAST_SHARED) & (among > 0) & (own < 1 - among)
    return suspects[testable & closer_than(across**2 / among.clip(1e-9))]


def find_copies(ratings: Ratings, distance: Distance) -> Copies:
    """Find the groups of copies. Of two that make each other look so, it takes the closer."""
    n_raters, busy, blocks = ratings.n_raters, ratings.per_rater, ratings.blocks
    if n_raters < 4 or not (eligible := busy >= _LEAST_SHARED).any():
        return Copies.none(n_raters)
    meetings, drawn, chance, squares = blocks.sum(_survey, distance)
    if not meetings or not chance > 0:
        return Copies.none(n_raters)
    # A distance as large as chance gives is as telling as `worth` mismatches of classes.
    worth, chance = chance**2 / drawn / squares, chance / drawn
    rank = np.argsort(np.argsort(busy, kind="stable"))
    budget = _LEAST_PAIRS_COMPARED + ratings.n_votes // 20
    each = budget / meetings * ratings.n_votes / eligible.sum()
    rate = eligible * (1.0 if meetings < budget else each / busy.clip(1))

    def compare() -> tuple[_Pairs, Array]:
        room = int(1.5 * min(budget, meetings)) // len(blocks.parts)
        looked, keys, apart = zip(*blocks.each(_compare, rank, rate, distance, room), strict=True)
        key, pair = distinct_codes(np.concatenate(keys), n_raters**2)
        sums = np.bincount(pair).astype(np.float64), bin_sums(pair, np.concatenate(apart)) / chance
        return _Pairs(*np.divmod(key, n_raters), *sums), np.sum(looked, axis=0)

    pairs, looked = compare()
    suspected = pairs.first[_suspects(pairs, looked, worth)]
    if 10 * len(suspected) < eligible.sum() and (rate[suspected] < 1).any():
        rate[suspected] *= 10
        pairs, looked = compare()
    proven = np.zeros(n_raters)
    if ratings.n_gold:
        asked, off = blocks.sum(_off_gold, distance, n_raters)
        proven = (1 - (off / chance + 1 / worth) / (asked + 1 / worth)).clip(0)

    def grouped(pairs: _Pairs, proof: _Proof) -> Copies:
        copies, given = Copies.none(n_raters), (proven, worth, ratings.n_items, proof)
        source, in_common, witness = copies
        while len(found := _suspects(pairs, looked, worth)):
            first, second, shared, apart = pairs
            if not len(found := _copied(pairs, found, shared > 0, *given)):
                break
            # Copies among the outsiders make experts look like copies, so test again without them.
            gap, involved = (apart + 1 / worth) / shared, np.zeros(n_raters, bool)
            involved[first[found]] = involved[second[found]] = True
            sound = ~(involved[first] & involved[second] & (gap <= 2 * gap[found].max()))
            sure = _copied(pairs, found, sound, *given)
            for n in sure if len(sure) else found[[gap[found].argmin()]]:
                lower, higher = sorted(witness[[first[n], second[n]]], key=rank.__getitem__)
                if lower != higher:
                    source[witness == lower] = witness[witness == lower] = higher
                in_common[first[n]] = shared[n] / min(rate[first[n]], 1)
            kept = witness[first] != witness[second]
            pairs = _Pairs(*(column[kept] for column in pairs))
        return copies

    if not (likely := grouped(pairs, _LIKELY)).likely:
        return likely
    sure, everyone = grouped(pairs, _SURE), np.arange(n_raters)
    links = [(everyone, copies.circle) for copies in (likely, sure)]
    return sure._replace(circle=linked_groups(links, n_raters))


def voices(block: Block, witness: Ints) -> tuple[Ints, Floats]:
    """For each rating: where its witness's first on the item is, and its share of their vote."""
    key = item_of(block) << 32 | witness[block.rater]
    _, first, voice = np.unique(key, return_index=True, return_inverse=True)
    return first[voice], block.weight / np.bincount(voice, block.weight)[voice]


def as_witnesses(block: Block, witness: Ints) -> Block:
    """The block with one vote for each witness and item, shared among the copies who rated it."""
    return block._replace(weight=voices(block, witness)[1])
