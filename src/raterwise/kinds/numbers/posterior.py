"""What the fitted model says of the raters, of one more rating, and to a later batch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raterwise.analysis.copies import Copies
from raterwise.analysis.verdicts import verdicts
from raterwise.data.ratings import History, Ratings
from raterwise.engine.blocks import Block, Deferred, Floats, Ints, Local, add
from raterwise.intervals import Z90
from raterwise.kinds.numbers import memory
from raterwise.kinds.numbers.frame import Votes, with_voices
from raterwise.kinds.numbers.items import Regression
from raterwise.kinds.numbers.online import OnlineNumbers, expected_gain
from raterwise.kinds.numbers.parameters import Parameters
from raterwise.kinds.numbers.reliability import Correlations, Products, correlations, products
from raterwise.methods.base import Columns, Posterior


def _outliers(_block: Block, votes: Votes, centre: Floats, fitted: Parameters) -> Ints:
    _, parts = fitted.pool(votes, centre)
    return np.bincount(votes.rater[parts.trust < 0.5], minlength=len(fitted.raters.bias))


def _difficulty(_block: Block, votes: Votes, centre: Floats, fitted: Parameters) -> Floats:
    """Near an end of the scale, a rating has room to err in one direction alone."""
    found, frame = fitted.estimate(votes, centre), fitted.frame
    value, (low, high) = frame.origin + frame.unit * found.level, frame.ends
    room = np.minimum(value - low, high - value) / (frame.unit * Z90 * np.sqrt(fitted.noise))
    return found.difficulty * (1 + room.clip(0, 1)) ** 2 / 4


def _gain(_block: Block, votes: Votes, centre: Floats, fitted: Parameters, noise: float) -> Floats:
    scale = fitted.frame.unit * fitted.to_truth.slope
    return expected_gain(scale**2 * fitted.estimate(votes, centre).variance, noise)


@dataclass(frozen=True)
class NumberPosterior(Posterior):
    """In the user's units, rater j answers level + bias[j] + gain[j] · (truth − level) ± noise[j].

    A rater of whom nothing is known has the crowd's values.
    """

    ratings: Ratings
    fitted: Parameters
    votes: Local
    centres: Local | None
    evidence: Regression
    """From this batch and from the history."""
    past: Regression
    copies: Copies

    @property
    def level(self) -> float:
        """The truth of the average item."""
        frame, fitted = self.fitted.frame, self.fitted
        return frame.origin + frame.unit * float(fitted.to_truth(fitted.levels.mean))

    @property
    def rater_bias(self) -> Floats:
        fitted, mean = self.fitted, self.fitted.levels.mean
        answer = fitted.raters.bias + fitted.raters.gain * mean
        return fitted.frame.unit * (answer - fitted.to_truth(mean))

    @property
    def rater_gain(self) -> Floats:
        return self.fitted.raters.gain / self.fitted.to_truth.slope

    @property
    def rater_noise(self) -> Floats:
        fitted = self.fitted
        return fitted.frame.unit * np.sqrt(fitted.raters.variance * fitted.levels.difficulty)

    @cached_property
    def columns(self) -> dict[str, Floats | Ints]:
        """The model's own columns of the rater table."""
        tested = (self.evidence.freedom > 0) & self.fitted.frame.varies
        lines = self.rater_bias, self.rater_gain, self.rater_noise
        bias, gain, noise = np.where(tested, lines, np.nan)
        outliers = self.ratings.blocks.sum(_outliers, self.votes, self.centres, self.fitted)
        return {"bias": bias, "noise": noise, "gain": gain, "outliers": outliers}

    def _correlations(self) -> Correlations | None:
        votes = Deferred(with_voices, (self.votes, self.copies.circle))
        sums = self.ratings.blocks.sum(products, votes, self.centres, self.fitted)
        sums, line = add(sums, Products.of_history(self.past)), self.fitted.to_truth
        return correlations(sums, line.scatter / (1 + line.picked))

    def raters(self) -> Columns:
        own = {name: self.columns[name] for name in ("bias", "noise")}
        return verdicts(self.ratings, self._correlations, self.copies) | own

    def gain(self) -> Local:
        """The next rater has the mean precision of the ratings so far."""
        precision = (self.rater_gain / self.rater_noise) ** 2
        noise = 1 / np.average(precision, weights=self.ratings.per_rater)
        return Deferred(_gain, (self.votes, self.centres, self.fitted, noise))

    def history(self) -> History:
        fitted = self.fitted
        rows = memory.to_remember(self.evidence, fitted.raters.gain, fitted.frame, fitted.to_truth)
        return History.of_moments(rows)

    def lines(self) -> OnlineNumbers:
        """The raters, and nothing about any one item."""
        fitted, lines = self.fitted, (self.rater_bias, self.rater_gain, self.rater_noise)
        spread = fitted.frame.unit * abs(fitted.to_truth.slope) * np.sqrt(fitted.levels.variance)
        return OnlineNumbers.of(self.level, spread, *lines, self.copies.witness)

    def online(self) -> OnlineNumbers:
        by_item = Deferred(_difficulty, (self.votes, self.centres, self.fitted))
        return self.lines()._replace(difficulty=np.concatenate(self.ratings.blocks.gather(by_item)))

    def notes(self) -> tuple[str, ...]:
        fitted, notes = self.fitted, []
        if not fitted.measured:
            notes.append(
                "No item has a second rater, so noise cannot be told from real differences between "
                "items. The intervals allow for all of the variation to be noise."
            )
        if outliers := self.columns["outliers"].sum():
            notes.append(f"Ratings set aside as outliers: {outliers:,}.")
        if self.ratings.n_gold:
            mean = fitted.levels.mean
            moved = fitted.frame.unit * (fitted.to_truth(mean) - mean - fitted.levels.offset)
            notes.append(
                f"The gold moved the estimates by {moved:+.3g} on average, "
                f"and multiplied their spread by {fitted.to_truth.slope:.3g}."
            )
        return tuple(notes)
