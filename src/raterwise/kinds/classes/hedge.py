"""How far to fall back from the model to the votes, because raters err together.

A model of independent raters takes every agreement for evidence. So the result is the mixture

    (1 − h) · model + h · ((1 − ε) · weighted vote shares + ε · base rates),

where ε, the chance that all of an item's raters miss together, is 0.55 · h · (1 − their kappa).
The model keeps only the share 1 − h that survives each of three doubts:

    a measured correlation ρ between errors     0.7 · ρ / (ρ + 0.05)
    blocs, which subtypes foretell far better   up to 1
    a panel of n, too few to show either        up to 2 / n
"""

from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, item_of, raters_per_item
from raterwise.engine.blocks import Block, Bools, Floats, Ints, bin_sums, row_sums
from raterwise.kinds.classes.dependence import Dependence
from raterwise.kinds.classes.priors import past_record
from raterwise.methods.votes import weighted_votes

_MOST_FOR_CORRELATION, _HALFWAY_CORRELATION = 0.7, 0.05
_BLOC_GAINS = 0.025, 0.045
"""Easy and hard items explain a gain by subtypes up to the first. The second takes blocs."""
_ALL_MISS = 0.55
_KAPPA_POWER = 1 / 3
"""A vote counts by this power of its rater's kappa, so that only near-guessers are set aside."""
_KNOWN_TO_PIN = 30
"""This many earlier ratings of each member halve the doubt about a panel."""
_CLEAR_RATE = 2.0
"""Base rates depart from even only by more than this many standard deviations between raters."""


class Hedge(NamedTuple):
    group: Ints
    """By rater: their connected group, like `weight`."""
    weight: Floats
    share: Floats
    """By group: h."""
    all_miss: Floats
    base_rates: Floats
    """By group and class, or one row for all."""


def corroborated(block: Block) -> Bools:
    """Which items have a second witness."""
    return raters_per_item(block) > 1.5


def _company(block: Block, n_raters: int) -> Floats:
    """By rater: their votes on corroborated items, and their shares of those items."""
    sizes = raters_per_item(block)[item_of(block)]
    votes = block.weight * (sizes > 1.5)
    return np.array([bin_sums(block.rater, v, n_raters) for v in (votes, votes / sizes)])


def panel_doubt(ratings: Ratings, group: Ints, witness: Ints) -> Floats:
    """For each group, 2/n if n raters see every item, and far less if they take turns.

    Ratings cannot show which of two raters is right, nor whether three err together.
    """
    votes, items = ratings.blocks.sum(_company, ratings.n_raters)
    total, own = bin_sums(group, votes) + 1e-9, bin_sums(witness, votes, len(votes))
    size = total**2 / (bin_sums(group, own**2) + 1e-18)
    coverage = total / (bin_sums(group, items) + 1e-9) / size
    known = bin_sums(group, votes * row_sums(past_record(ratings))) / total
    doubt = (
        (total > 0.5) * 2 / size.clip(2) * coverage.clip(0, 1) ** 2 / (1 + known / _KNOWN_TO_PIN)
    )
    return np.where(doubt > 0.95, 1.0, doubt)


def kappas(record: Floats, n_classes: int) -> Floats:
    """Each rater's accuracy beyond chance, from 0 to 1."""
    return ((n_classes * record[:, 0] / row_sums(record) - 1) / (n_classes - 1)).clip(0)


def varied(said: Floats) -> Floats:
    """1, or next to 0 for a rater who keeps to one answer while the crowd does not."""
    answers = row_sums(said)
    others = answers - said.max(axis=1)
    return np.where(10 * others + 10 < answers * others.sum() / (answers.sum() + 1e-9), 1e-9, 1.0)


def base_rates(said: Floats, group: Ints) -> Floats:
    """The class shares of each group, as far as its raters agree that they are uneven.

    `said` counts answers by rater and class. A class that is common only because one rater leans
    toward it must not decide ties, which would hand every dispute to that rater.
    """
    answers = row_sums(said) + 1e-9
    total = bin_sums(group, answers)[:, None]
    mean = np.column_stack([bin_sums(group, one) for one in said.T]) / total
    square = np.column_stack([bin_sums(group, one**2 / answers) for one in said.T]) / total
    items = total / np.bincount(group)[:, None]
    modest = (mean * items + 1) / (items + 2)  # Or a single item would show a rate of 100%.
    deviation = np.sqrt((square - mean**2).clip(0) + modest * (1 - modest) / items)
    lead = mean - 1 / said.shape[1]
    rates = 1 / said.shape[1] + np.sign(lead) * (np.abs(lead) - _CLEAR_RATE * deviation).clip(0)
    return (rates + 1e-9) / (rates + 1e-9).sum(axis=1, keepdims=True)


def choose(
    ratings: Ratings,
    record: Floats,
    found: Dependence,
    gain: float,
    group: Ints,
    panel: Floats,
    rates: Floats,
) -> Hedge:
    """`gain` is how much better subtypes foretell a held-out rating, in nats."""
    measured = (
        _MOST_FOR_CORRELATION * found.correlation / (found.correlation + _HALFWAY_CORRELATION)
    )
    blocs = found.probability * np.interp(gain, _BLOC_GAINS, (0, 1))
    # From four raters up, finding no correlation begins to mean something.
    unseen = panel * (1 - (1 - found.probability) * (1 - 1.5 * panel).clip(0))
    share = 1 - (1 - measured) * (1 - blocs) * (1 - unseen)
    votes, kappa = ratings.per_rater + 1e-9, kappas(record, ratings.n_classes)
    skill = bin_sums(group, votes * kappa) / bin_sums(group, votes)
    # Where there are blocs, a rater may seem to guess only because another bloc set the truth.
    weight = np.where(panel[group] < 1, (kappa**_KAPPA_POWER).clip(blocs) + 1e-9, 1.0)
    return Hedge(group, weight, share, _ALL_MISS * share * (1 - skill), rates)


def hedged(block: Block, believed: Floats, hedge: Hedge) -> Floats:
    """The mixture. An item with a lone rater keeps the model's probabilities."""
    group = hedge.group[block.rater[block.start[:-1]]]
    share, missed = hedge.share[group] * corroborated(block), hedge.all_miss[group]
    mixed = weighted_votes(block, hedge.weight, believed.shape[1])
    mixed *= (share * (1 - missed) / row_sums(mixed))[:, None]
    mixed += (share * missed)[:, None] * hedge.base_rates.take(group, axis=0, mode="clip")
    mixed += (1 - share)[:, None] * believed
    return mixed
