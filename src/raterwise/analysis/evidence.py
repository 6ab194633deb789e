"""From what a rater's own ratings show to an estimate, an interval and the odds of guessing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from raterwise.engine.blocks import Bools, Floats
from raterwise.intervals import Z90

_TAIL_DEGREES = 5
_IMAGINED_RATERS = 2
_LEVELS = np.array([-1, -0.7, -0.4, -0.15, 0, 0.13, 0.28, 0.45, 0.6, 0.75, 0.9, 1])


def shrink(raw: Floats, precision: Floats, usual: float, spread: float) -> tuple[Floats, Floats]:
    """Pull each estimate toward the crowd's mean. Returns the results and their precisions.

    The crowd's mean and variance are estimated too, with a few imagined raters at `usual` give
    or take `spread` to steady a small crowd. The prior has the heavy tails of Student's t, so
    that one bad rater among many good ones is not explained away.
    """
    mean, variance = usual, spread**2
    for _ in range(3):
        trust = precision * variance / (1 + precision * variance)
        mean = ((trust * raw).sum() + usual / 2) / (trust.sum() + 1 / 2)
        excess = trust**2 * (trust * (raw - mean) ** 2 - (1 - trust) * variance)
        found = max(excess.sum(), 0) + _IMAGINED_RATERS * spread**2
        # The precisions are rough, so a variance far below the noise is not to be believed.
        noise = (trust.sum() + 1e-9) / ((trust * precision).sum() + 1e-9)
        least = np.clip(noise / 3.5, spread**2 / 16, spread**2)
        variance = max(found / ((trust**3).sum() + _IMAGINED_RATERS), least)
    own = np.full(len(raw), variance)
    for _ in range(3):
        total = precision + 1 / own
        shift = precision * (raw - mean) / total
        own = (_TAIL_DEGREES * variance + shift**2 + 1 / total) / (_TAIL_DEGREES + 1)
    of_mean = variance / (trust.sum() + 1 / 2) / (own * total) ** 2  # The crowd's is unsure too.
    return mean + shift, 1 / (1 / total + of_mean)


@dataclass(frozen=True)
class Evidence(ABC):
    """What the other raters, the gold and the history show of each rater. Arrays are by rater."""

    raw: Floats
    """The reliability, neither shrunk nor kept within its range."""
    trials: Floats
    """How many ratings of items with a known answer would say as much."""
    ratings: Floats
    """How many had another rater or a known answer to check them, with those of earlier batches."""
    clarity: float
    """The correlation between the other raters' view of an item and its truth."""
    overstated: Floats
    """The share by which raters who err on the same items make this one look too good."""
    doubt: Floats
    """The standard error that comes from the labels, and that more ratings would not remove."""
    favoured: Floats
    """The share of their answers that were their commonest one."""
    called_for: Floats
    """How many of their items called for another answer than that."""
    shift: Floats | float = field(default=0.0, kw_only=True)
    """What gold adds to the reliability, by changing whom the model believes."""
    z: float = field(default=Z90, kw_only=True)
    """How many standard errors the intervals reach."""

    @property
    def constant(self) -> Bools:
        """Who kept to one answer, over items that surely called for others."""
        others = (1 - self.favoured) * self.ratings
        return others <= np.minimum(self.ratings / 20, (self.called_for - 4.5) / 10)

    @property
    @abstractmethod
    def lowest(self) -> float:
        """The least reliability that there can be."""

    @abstractmethod
    def surprise(self, reliability: Floats | float) -> Floats:
        """By how many standard errors `raw` exceeds a reliability. Raters are the last axis."""

    @property
    @abstractmethod
    def shrunk(self) -> tuple[Floats, Floats, Floats]:
        """The estimate and the ends of its interval, if the labels were as sure as claimed."""

    @cached_property
    def interval(self) -> tuple[Floats, Floats, Floats]:
        """The reliability and the ends of its interval."""
        middle, low, high = (end * (1 - self.overstated) + self.shift for end in self.shrunk)
        low, high = (np.hypot(end - middle, self.z * self.doubt) for end in (low, high))
        middle, low, high = np.clip([middle, middle - low, middle + high], self.lowest, 1)
        unvaried = (self.favoured == 1) & (self.called_for >= 3)
        middle[unvaried], low[unvaried] = 0, np.minimum(low[unvaried], 0)
        return middle, low, np.maximum(high, middle)

    def chance_of_no_skill(self) -> Floats:
        """The probability that a rater does no better than guessing.

        How common each level of reliability is in this crowd is learnt by EM. So where many
        honest raters are only a little better than chance, a flag takes more evidence.
        """
        levels = np.unique(np.maximum(_LEVELS, self.lowest))
        misfit = self.surprise(levels[:, None]) ** 2 / 2
        likelihood = np.exp(misfit.min(axis=0) - misfit)
        telling = np.ascontiguousarray(likelihood[:, self.trials >= 5])
        imagined = np.where(levels == 0, 1, np.where(levels > 0, 0.07 + 0.35 * levels, 0.1))
        counts = imagined
        for _ in range(12):
            totals = np.einsum("g,gj->j", counts, telling)
            counts = imagined + counts * np.einsum("gj,j->g", telling, 1 / totals)
        others = counts[:, None] * likelihood  # A rater does not vouch for their own level.
        others = (counts[:, None] - (self.trials >= 5) * others / others.sum(axis=0)).clip(0.01)
        weakest = np.searchsorted(levels, 0) + 1
        others[weakest] += others[weakest + 1] / 3  # Honest skill tails off, and does not stop.
        odds = others * likelihood
        return odds[:weakest].sum(axis=0) / odds.sum(axis=0)


def history_discount(ratings: Floats, present: Floats) -> Floats:
    """What a rater's ratings are worth, given that the history's truths were only estimates."""
    return 1 - 0.3 * (ratings - present) / (ratings + 1e-9)
