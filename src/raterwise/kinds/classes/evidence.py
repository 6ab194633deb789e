"""The evidence on raters who choose among classes, from the fitted model's held-out answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raterwise.analysis.evidence import Evidence, history_discount, shrink
from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Bools, Floats, Ints, Local, add, bin_sums, row_sums
from raterwise.kinds.classes import lessons, regression
from raterwise.kinds.classes.independent import Independent
from raterwise.kinds.classes.regression import TINY, Lines
from raterwise.methods.signs import gold_record
from raterwise.methods.votes import with_known


@dataclass(frozen=True)
class ClassEvidence(Evidence):
    """A rater's agreement with the others is taken as a binomial share of `trials`."""

    n_classes: int
    """Not counting stray labels."""
    chance: float

    @property
    def lowest(self) -> float:
        return -1 / (self.n_classes - 1)

    def _hits(self, reliability: Floats | float) -> Floats:
        hits = self.chance + (1 - self.chance) * self.clarity * np.asarray(reliability)
        return hits.clip(1e-4, 1 - 1e-4)

    def surprise(self, reliability: Floats | float) -> Floats:
        """The signed root of the likelihood ratio, which stays sound at no hits or no misses."""
        found, due = self._hits(self.raw), self._hits(reliability)
        own = found * np.log(found) + (1 - found) * np.log1p(-found)
        divergence = own - found * np.log(due) - (1 - found) * np.log1p(-due)
        return np.copysign(np.sqrt(2 * self.trials * divergence.clip(0)), found - due)

    @cached_property
    def shrunk(self) -> tuple[Floats, Floats, Floats]:
        middle, trials = _shrunk(self.raw, self.trials, self.clarity, self.chance)
        reach = self.z / np.sqrt(trials) * np.array([[-1], [1]])
        angle = 2 * np.arcsin(np.sqrt(self._hits(middle)))  # Its standard error is 1/√trials.
        hits = np.sin(np.clip(angle + reach, 0, np.pi) / 2) ** 2
        low, high = (hits - self.chance) / (1 - self.chance) / self.clarity
        return middle, low, high


def _shrunk(raw: Floats, trials: Floats, clarity: float, chance: float) -> tuple[Floats, Floats]:
    """The shrunk reliabilities, and the trials that they rest on, with the prior's."""
    gain = (1 - chance) * clarity
    hits = np.clip(chance + gain * np.average(raw, weights=trials / (trials + 10) + TINY), 0.1, 0.9)
    per_trial = gain**2 / (hits * (1 - hits))
    middle, precision = shrink(raw, trials * per_trial, 0.5, 0.3)
    return middle.clip(-chance / (1 - chance), 1), precision / per_trial


def _overstated(lines: Lines, core: Independent) -> tuple[float, float]:
    """The share by which errors in common raise the whole crowd's slopes, and its standard error.

    Agreement beyond chance is w² among independent raters of reliability w. A correlation ρ
    between their being right, which they are with probability a, adds ρ · a(1 − a) / (1 − chance)².
    """
    skill = np.clip(np.average(np.abs(lines.slope), weights=lines.information + TINY), 0.1, 1)
    right = lines.chance + (1 - lines.chance) * skill
    per_unit = right * (1 - right) / (1 - lines.chance) ** 2 / skill**2 / 2
    share, error = per_unit * core.dependence.correlation, per_unit * core.dependence.error
    # The others' own skills are estimates too, the more so the less clear the truth is.
    sampling = 1.5 * (1 - lines.clarity**2) / np.sqrt(lines.information.sum() * skill**2 + TINY)
    return share, np.sqrt(error**2 + (share / 2) ** 2 + sampling**2)


def known(block: Block, probabilities: Floats) -> Floats:
    """With each gold item certain of its answer."""
    return with_known(block, probabilities.copy()) if (block.gold >= 0).any() else probabilities


def _counted(
    block: Block, probabilities: Floats, taught: Bools, group: Ints, size: int
) -> regression.Moments:
    p = known(block, probabilities)
    return regression.moments(block, p, p[item_of(block), block.label], taught, group, size)


def _implied(ratings: Ratings, truth: Local, taught: Local, group: Ints) -> Floats:
    """The reliabilities that follow from counting each item by these probabilities."""
    seen, _, said, hits = ratings.blocks.sum(_counted, truth, taught, group, ratings.n_raters)
    count = row_sums(said)[:, None] + TINY
    return row_sums(hits - seen * said / count) / (row_sums(seen * (1 - seen / count)) + 1)


def class_evidence(ratings: Ratings, core: Independent, truth: Local) -> ClassEvidence:
    group = regression.class_groups(core.prior, ratings.n_raters)
    seen = core.probabilities, core.held_out, core.taught, group, ratings.n_raters
    present = ratings.blocks.sum(regression.moments, *seen)
    sums = add(present, regression.remembered(ratings, group))
    lines = regression.regress(sums)
    raw, uneven = regression.mean_slope(lines, bin_sums(group, core.prior))
    overstated, error = _overstated(lines, core)
    untold = 1 - lessons.trust(ratings.n_gold)
    recent = row_sums(present.said) / (lines.items + TINY)
    shift = moved = np.zeros(len(raw))
    if ratings.n_gold:
        # Gold moves every item that looks like its own, and with them raters who saw none of it.
        before, after = (
            _implied(ratings, p, core.taught, group) for p in (core.probabilities, truth)
        )
        moved = after - before
        # Gold that was picked from the disputes biases a regression, but not these counts.
        asked = ratings.blocks.sum(gold_record, ratings.n_raters)[1]
        shift = moved + (before - raw) * recent * asked / (asked + 10)
    doubt = np.hypot(np.sqrt(untold) * recent * min(error, 0.5) * raw.clip(-1, 1), moved / 2)
    favourite = np.arange(len(raw)), sums.said.argmax(axis=1)
    return ClassEvidence(
        raw=raw,
        trials=lines.trials * history_discount(lines.items, row_sums(present.said)),
        ratings=lines.items,
        overstated=untold * recent * min(overstated, 0.5),
        shift=shift,
        doubt=np.hypot(0.7 * uneven, doubt),
        called_for=lines.items - sums.seen[favourite],
        favoured=np.round(sums.said[favourite] / np.maximum(lines.items, 1), 9),
        n_classes=max(int((ratings.per_class > ratings.per_class.mean() / 50).sum()), 2),
        chance=lines.chance,
        clarity=lines.clarity,
    )
