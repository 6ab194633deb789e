"""The fitted parameters, and what they say of each item."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Block, Floats, dot
from raterwise.intervals import student
from raterwise.kinds.numbers.correction import SHARED_PRIOR, Correction
from raterwise.kinds.numbers.frame import Frame, Votes
from raterwise.kinds.numbers.items import Parts, Pooled, pool
from raterwise.kinds.numbers.lessons import Lessons
from raterwise.kinds.numbers.raters import NOTHING, Raters
from raterwise.methods.averages import known_or

TAILS = 50.0
"""The degrees of freedom of the items' levels, so that a far item is believed and sways nothing."""
ALL_NOISE = 0.5
"""Real raters already lean toward the middle. So an item is drawn there in full only if this share
of its estimate is noise, and in proportion below that."""
DIFFICULTY_PRIOR, HALF_UNEQUAL = 4.0, 0.075
"""Where items differ most in difficulty, the usual one's has the weight of so many ratings. They
differ half that much if this share of the noise's variance lies in its changing size."""
SHARED = 0.5
"""Real crowds miss the truth by about as much as their raters differ: up to this many units²."""
LEAST_SHARE, PANEL = 0.2, 6
"""Any crowd is taken to have this share of that, and a panel up to this size all of it."""
DISPUTE_PRIOR = 10.0
"""This many ratings over the number of gold items draw an item's dispute toward the usual one."""
_WILDEST, _LEAST_SIGNAL = 100.0, 0.25
"""The most difficulty that one item can show, and the least share of the levels that is real."""


class LevelSums(NamedTuple):
    """Weighted sums over the items. One that nobody has really judged counts for little."""

    weight: float
    level: float
    square: float
    variance: float
    difficulty: float
    residual: float
    votes: float
    freedom: float
    squares: float
    roots: float
    """Of freedom · √difficulty, as each item's own squares give it."""


class Levels(NamedTuple):
    """How the items are spread."""

    mean: float
    variance: float
    difficulty: float = 1.0
    offset: float = 0.0
    """The mean error of the ratings, with no rater counting for more than another.

    Where ratings are skewed, the noisy raters are those on the long side. Weighing them down
    should make the estimates steadier, and not move them all toward the short side.
    """
    unequal: float = 0.5
    """From 0 to 1, how much more the items differ in difficulty than chance would have it."""

    def sums(self, pooled: Pooled) -> LevelSums:
        level, variance, ease = pooled.level, pooled.variance, 1 / pooled.difficulty
        weight = 1 / (variance + self.variance + (level - self.mean) ** 2 / TAILS)
        freedom, squares = pooled.freedom, pooled.squares.clip(max=_WILDEST * pooled.freedom)
        roots = np.sqrt(squares / freedom.clip(1)) * (freedom + 0.25)  # Unbiased for χ².
        return LevelSums(
            weight.sum(),
            *(dot(weight, term) for term in (level, level**2, variance, pooled.difficulty)),
            *(dot(ease, term) for term in (pooled.residual, freedom + 1)),
            *(dot(weight, term) for term in (freedom, squares, roots)),
        )

    @classmethod
    def of(cls, sums: LevelSums) -> "Levels":
        mean, noise = sums.level / sums.weight, sums.variance / sums.weight
        seen = max(sums.square / sums.weight - mean**2, noise)
        variance = max(seen - noise, _LEAST_SIGNAL * seen)
        uneven = max(1 - (sums.roots**2 + NOTHING) / (sums.freedom * sums.squares + NOTHING), 0)
        offset, unequal = sums.residual / sums.votes, uneven / (uneven + HALF_UNEQUAL)
        return cls(mean, variance, sums.difficulty / sums.weight, offset, unequal)

    @property
    def difficulty_prior(self) -> float:
        return DIFFICULTY_PRIOR / max(self.unequal, 0.1)


class Estimate(NamedTuple):
    """By item, on the crowd's scale."""

    level: Floats
    variance: Floats
    freedom: Floats
    """That of the variance."""
    difficulty: Floats
    """Against that of the usual item."""
    dispute: Floats
    """How far its raters differ, as a variance that is 1 for the usual item."""
    residuals: Floats
    """The table of the `Lessons`."""


class Parameters(NamedTuple):
    frame: Frame
    n_items: int
    n_gold: int
    raters: Raters
    levels: Levels
    to_truth: Correction = Correction()
    lessons: Lessons = Lessons()

    @property
    def noise(self) -> float:
        """The variance of the usual rater on the usual item."""
        return self.raters.typical * self.levels.difficulty

    @property
    def unseen(self) -> float:
        """The squared scale of the error that all raters are taken to share, before any gold."""
        differ = max(self.frame.disputed, self.noise)  # On a coarse scale, the first is larger.
        small = min(PANEL / self.frame.panel, 1) ** 2
        return SHARED * differ * max(LEAST_SHARE, self.levels.unequal, small)

    @property
    def unseen_scatter(self) -> float:
        """What a line cannot take up of that. Raters who differ by bias suggest only a shift."""
        return min(self.unseen, SHARED * self.raters.typical)

    @property
    def measured(self) -> bool:
        """Whether anything shows how large the noise is."""
        return self.raters.freedom > NOTHING

    @property
    def caution(self) -> float:
        """The weight of the items' prior: James and Stein's factor, or 0 if nobody erred."""
        return (self.raters.squares > NOTHING) * max(1 - 3 / self.n_items, 0)

    def pool(self, votes: Votes, centre: Floats) -> tuple[Pooled, Parts]:
        return pool(votes, self.raters.habits, self.levels.difficulty_prior, centre)

    def estimate(self, votes: Votes, centre: Floats) -> Estimate:
        (pooled, parts), levels = self.pool(votes, centre), self.levels
        gap, own = pooled.level - levels.mean, pooled.variance
        share = levels.variance / (levels.variance + own)
        spread = (TAILS * levels.variance + (share * gap) ** 2 + share * own) / (TAILS + 1)
        prior = self.caution / spread
        variance = 1 / (1 / own + prior)
        drawn = prior * variance * np.minimum(prior * variance / ALL_NOISE, 1)
        level, table = pooled.level - drawn * gap, np.zeros((len(gap), 0))
        if len(self.lessons.raters):
            table = self.lessons.table(votes, self.raters.habits, pooled, parts)
            level += table @ self.lessons.mean
            variance += np.einsum("ij,ij->i", table @ self.lessons.covariance, table)
        weak = DISPUTE_PRIOR / max(self.n_gold, 1)
        dispute = (pooled.squares + weak) / (pooled.freedom + weak)
        freedom, hard = pooled.freedom + levels.difficulty_prior, pooled.difficulty
        return Estimate(level, variance, freedom, hard / levels.difficulty, dispute, table)

    def withheld(self, level: Floats, dispute: Floats) -> Floats:
        """The part of the correction that gold from the disputes does not show for calmer items.

        Noise flattens a slope, so that of disputed items carries over even less than their shift.
        """
        line, levels = self.to_truth, self.levels
        reach = dispute / np.maximum(dispute, line.picked)
        shift = line(levels.mean) - levels.mean - levels.offset
        return (1 - np.sqrt(reach)) * shift + (1 - reach) * (line.slope - 1) * (level - levels.mean)


def rows(block: Block, votes: Votes, centre: Floats, fitted: Parameters, cover: float) -> Floats:
    """Each item's value and the ends of its interval, in the user's units."""
    frame, to_truth = fitted.frame, fitted.to_truth
    level, variance, freedom, difficulty, dispute, _ = fitted.estimate(votes, centre)
    most = max(fitted.raters.freedom, 1) if fitted.measured else fitted.n_items - 1 or np.nan
    own = variance * (to_truth.slope * student(cover, np.minimum(freedom, most))) ** 2
    unseen = fitted.unseen * SHARED_PRIOR / to_truth.shown
    shared = to_truth.variance(level) + (to_truth.scatter + unseen) * (1 + difficulty) / 2
    withheld, tails = fitted.withheld(level, dispute), student(cover, to_truth.shown)
    unit = frame.unit if frame.varies else np.nan
    margin = unit * np.sqrt(own + (shared + withheld**2) * tails**2)
    value = np.clip(frame.origin + frame.unit * (to_truth(level) - withheld), *frame.ends)
    found = np.clip([value, value - margin, value + margin], *frame.ends)
    return np.column_stack([known_or(block, column) for column in found])
