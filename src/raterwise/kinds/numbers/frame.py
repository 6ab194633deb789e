"""Bring numeric ratings to a common origin and unit, which outliers cannot sway."""

from typing import NamedTuple

import numpy as np

from raterwise.analysis.copies import voices
from raterwise.data.ratings import Ratings, has_gold
from raterwise.engine.blocks import Block, Floats, Ints, PerBlock
from raterwise.methods.averages import item_medians, item_sums

_MAD_TO_SD = 1.4826
_PILE = 10
ROUNDING = 1 / 12
"""The variance of rounding to whole steps."""


class Frame(NamedTuple):
    """A value x becomes (x − origin) / unit."""

    origin: float
    """The level of the items, weighted toward those on which several raters are close."""
    unit: float
    """How far apart raters usually are when they differ."""
    variance: float
    """Of the items' medians around the origin, weighted like it, in units."""
    rounding: float
    """The variance of the error that a coarse scale hides where raters agree exactly, in units."""
    ends: tuple[float, float]
    """Those of the scale, in the user's units, or infinite where it does not show one."""
    disputed: float = 0.0
    """The share of the items with several ratings on which those differ."""
    varies: bool = True
    """If all values are the same, nothing shows how large an error could be."""
    panel: float = np.inf
    """The number of witnesses, counted as if they shared the work evenly."""

    def distance(self, a: Floats, b: Floats) -> Floats:
        """The squared gap, up to about the variance of the items."""
        return np.minimum(((a - b) / self.unit) ** 2, self.variance + 1)


class Votes(NamedTuple):
    """A block in a frame. A rater and their copies are one witness, with one vote on an item."""

    start: Ints
    rater: Ints
    value: Floats
    weight: Floats
    voice: Ints
    """For each rating, where its witness's first rating of the item is."""
    gold: Floats
    median: Floats
    spread: Floats
    """A robust standard deviation of each item's ratings, and at least 1."""


class Located(NamedTuple):
    """By item, in the user's units."""

    median: Floats
    spread: Floats
    gap: Floats
    """The spread or, where most ratings are equal, how far off the others are. 0 if all agree."""


def locate(block: Block) -> Located:
    median = item_medians(block)
    off = np.abs(block.label - np.repeat(median, np.diff(block.start)))
    differs = off > 1e-13 * np.abs(block.label)
    spread = _MAD_TO_SD * item_medians(block._replace(label=off * differs))
    others = item_sums(block, off * differs) / item_sums(block, differs.astype(float)).clip(1)
    return Located(median, spread, np.where(spread > 0, spread, others))


class _Gaps(NamedTuple):
    disputed: int
    logs: float
    """The sum of the logs of the disputed items' gaps."""
    shared: int
    tied: int
    """How many items have several ratings, and on how many of those most are equal."""


def _gaps(block: Block, located: Located) -> _Gaps:
    gaps, spreads = located.gap[located.gap > 0], located.spread[np.diff(block.start) > 1]
    return _Gaps(len(gaps), np.log(gaps).sum(), len(spreads), int((spreads == 0).sum()))


def _moments(block: Block, located: Located, origin: float, unit: float) -> Floats:
    weight = (np.diff(block.start) - 1 + 1e-30) / np.maximum(located.spread / unit, 1) ** 2
    level = (located.median - origin) / unit
    return np.array([weight.sum(), (weight * level).sum(), (weight * level**2).sum()])


def _extremes(block: Block) -> Floats:
    """The least and the greatest value, gold included, and how many ratings are at each."""
    values = np.append(block.label, block.gold[has_gold(block)])
    return np.array([(end, (block.label == end).sum()) for end in (values.min(), values.max())])


def frame_of(ratings: Ratings, located: PerBlock, least_unit: float) -> Frame:
    """If no raters differ, the range gives the unit. Where ratings pile up, the scale ends."""
    blocks, pile = ratings.blocks, max(_PILE, ratings.n_votes / 1000)
    (lows, highs), (at_low, at_high) = np.array(list(blocks.each(_extremes))).T
    low, high = lows.min(), highs.max()
    gaps = blocks.sum(_gaps, located)
    unit, rounding = (high - low) / 4, 0.0
    if gaps.disputed:  # Where many are tied, the usual gap is one step of the scale.
        unit, rounding = np.exp(gaps.logs / gaps.disputed), ROUNDING * gaps.tied / gaps.shared
    varies = bool(max(unit, least_unit))
    unit = max(unit, least_unit) or 1e-14 * abs(low) or 1e-100
    origin = 0.0
    for _ in range(2):  # The second pass loses no digits to a far origin.
        weight, first, second = blocks.sum(_moments, located, origin, unit)
        origin += unit * first / weight
    low = low if at_low @ (lows == low) >= pile else -np.inf
    high = high if at_high @ (highs == high) >= pile else np.inf
    disputed = gaps.disputed / max(gaps.shared, 1)
    return Frame(origin, unit, second / weight, rounding, (low, high), disputed, varies)


def with_voices(block: Block, votes: Votes, witness: Ints) -> Votes:
    """With one vote on an item for all the raters who share a code."""
    if block.weight.min() == 1 and (witness == np.arange(len(witness))).all():
        return votes
    voice, weight = voices(block, witness)
    return votes._replace(voice=voice, weight=weight)


def votes_of(block: Block, located: Located, frame: Frame, witness: Ints) -> Votes:
    value, gold, median = (
        (column - frame.origin) / frame.unit for column in (block.label, block.gold, located.median)
    )
    voice, spread = np.arange(len(value)), np.maximum(located.spread / frame.unit, 1)
    votes = Votes(block.start, block.rater, value, block.weight, voice, gold, median, spread)
    return with_voices(block, votes, witness)
