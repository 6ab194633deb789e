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
from raterwise.analysis.meetings import LEAST_SHARED, Meetings, RaterPairs
from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Bools, Floats, Ints, bin_sums
from raterwise.methods.groups import linked_groups

_MOST_DENSE = 200
_CLOSER = 3.5
"""Copies differ this many times less than independent raters would."""
_LEAST_FURTHER = 0.05
"""An outsider is this much further off than twice the suspects' gap, or may be a third copy."""
_NEAR_EXACT = 0.125
"""Raters who hardly ever differ stay below this share of the distance that chance gives."""


class _Proof(NamedTuple):
    """What it takes to show that."""

    evidence: float
    """A log likelihood ratio."""
    allowance: float
    """The standard errors by which the outsiders' agreements are moved in the suspects' favour."""
    gap: float = 1.0
    """The most by which a bloc may differ. Real experts, pooled, pass for copies above that."""


_LIKELY, _SURE = _Proof(3.0, 0.0), _Proof(5.0, 1.0)
_LIKELY_BLOC, _SURE_BLOC = _Proof(8.0, 0.0), _Proof(15.0, 1.0, _NEAR_EXACT)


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
    def named(self) -> Ints:
        """`source`, but -1 for those known only as part of a bloc: too little for a flag."""
        return np.where(self.shared > 0, self.source, -1)

    @property
    def likely(self) -> bool:
        """Whether anyone shares a circle."""
        return bool((self.circle != np.arange(len(self.circle))).any())


def _evidence(found: Floats, expected: Floats) -> Floats:
    """Against a count that is `expected`, if `found` is far lower (Chernoff's bound)."""
    found, expected = found + 1e-9, expected.clip(1e-9)
    return (found < expected / _CLOSER) * (expected - found - found * np.log(expected / found))


def _suspects(pairs: RaterPairs, looked: Floats, worth: float) -> Ints:
    """For each rater who has one, the pair with the closest who saw a tenth of their items."""
    first, _, shared, apart = pairs
    often = (shared >= LEAST_SHARED) & (10 * shared >= looked[first])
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
    pairs: RaterPairs,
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
    skill = bin_sums(others, met - gap) / (bin_sums(others, met) + LEAST_SHARED)
    far = np.flatnonzero((rows >= 0) & ((gap + 2 / worth) / met > 2 * own[rows] + _LEAST_FURTHER))
    heads = np.minimum(met, LEAST_SHARED) * (rows >= 0)
    outnumbered = 2 * bin_sums(rows[far], heads[far], size[0]) < bin_sums(rows.clip(0), heads)
    rows, others, met, gap = rows[far], others[far], met[far], gap[far]
    say = skill[others].clip(0.02) ** 0.25 * ((met - gap) / (met + LEAST_SHARED)).clip(0.05) ** 0.75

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
    open_to_doubt = ~outnumbered | (own < _NEAR_EXACT)
    if not (open_to_doubt & closer_than(across**2)).any():  # As usual, and the rest is costly.
        return suspects[:0]

    def between(values: Floats, outsiders: Any) -> Floats:
        both = _matrix(sound * values, first, second, (len(proven), len(proven)))
        return (outsiders @ both * outsiders).sum(axis=1)

    outsiders = _matrix(say * met, rows, others, size)
    away, total = (between(v / (shared + LEAST_SHARED), outsiders) for v in (apart, shared))
    among = agreement(away, total, seen := between(shared, outsiders > 0), -proof.allowance)
    testable = open_to_doubt & (seen >= LEAST_SHARED) & (among > 0) & (own < 1 - among)
    return suspects[testable & closer_than(across**2 / among.clip(1e-9))]


def _blocs(met: Meetings, pairs: RaterPairs, proof: _Proof) -> Ints:
    """For each rater, the busiest of their bloc. Pooled meetings show one before any pair does."""
    group = met.close_groups(pairs := met.among_busiest(pairs), 4 * proof.gap)
    everyone, size = np.arange(len(group)), np.bincount(group, minlength=len(group))
    first, second, shared, apart = pairs = pairs.pooled(group)
    minority = 2 * size[first] < np.count_nonzero(met.rate)
    if not len(
        found := np.flatnonzero((first == second) & minority & (apart < proof.gap * shared))
    ):
        return everyone
    proven = bin_sums(group, met.with_gold(), len(group)) / size.clip(1)
    found = _copied(pairs, found, first != second, proven, met.worth, met.ratings.n_items, proof)
    return np.where(np.isin(group, first[found]), group, everyone)


def find_copies(ratings: Ratings, distance: Distance) -> Copies:
    """Find the groups of copies. Of two that make each other look so, it takes the closer."""
    if not (met := Meetings.of(ratings, distance)):
        return Copies.none(ratings.n_raters)
    n_raters, worth, rank, rate = ratings.n_raters, met.worth, met.rank, met.rate
    (pairs, looked), proven = met.pairs(), met.with_gold()
    suspected = pairs.first[_suspects(pairs, looked, worth)]
    if 10 * len(suspected) < np.count_nonzero(rate) and (rate[suspected] < 1).any():
        rate[suspected] *= 10
        pairs, looked = met.pairs()

    everyone, blocs = np.arange(n_raters), _blocs(met, pairs, _SURE_BLOC)
    closest = np.zeros(n_raters)
    if (blocs != everyone).any():
        inside, own = blocs[pairs.first] == blocs[pairs.second], _suspects(pairs, looked, worth)
        closest[pairs.first[own]] = (inside * pairs.shared)[own]
        pairs = pairs.only(~inside)

    def grouped(pairs: RaterPairs, proof: _Proof) -> Copies:
        copies = Copies(np.where(blocs == everyone, -1, blocs), closest.copy(), blocs.copy())
        (source, in_common, witness), given = copies, (proven, worth, ratings.n_items, proof)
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
            pairs = pairs.only(witness[first] != witness[second])
        return copies

    if not (likely := grouped(pairs, _LIKELY)).likely:
        return likely
    sure = grouped(pairs, _SURE)
    links = [(everyone, copies.circle) for copies in (likely, sure)]
    return sure._replace(circle=linked_groups(links, n_raters))


def likely_blocs(ratings: Ratings, distance: Distance) -> Ints:
    """A code that each rater shares with those who, as a group, are likely to be copies.

    That is too often wrong for a result. But a campaign must know before it comes to favour them.
    """
    met = Meetings.of(ratings, distance)
    return _blocs(met, met.pairs()[0], _LIKELY_BLOC) if met else np.arange(ratings.n_raters)


def voices(block: Block, witness: Ints) -> tuple[Ints, Floats]:
    """For each rating: where its witness's first on the item is, and its share of their vote."""
    key = item_of(block) << 32 | witness[block.rater]
    _, first, voice = np.unique(key, return_index=True, return_inverse=True)
    return first[voice], block.weight / np.bincount(voice, block.weight)[voice]


def as_witnesses(block: Block, witness: Ints) -> Block:
    """The block with one vote for each witness and item, shared among the copies who rated it."""
    return block._replace(weight=voices(block, witness)[1])
