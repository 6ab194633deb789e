"""Tags, one answer at a time: each tag of an item is a belief about yes or no."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Array, Floats, Ints
from raterwise.kinds.classes.online import OnlineClasses


def as_flags(values: Floats, n_tags: int) -> Ints:
    """A row of 0 and 1 for each value. NaN has no tag."""
    return np.nan_to_num(values).astype(np.int64)[:, None] >> np.arange(n_tags) & 1


def as_values(flags: Array) -> Floats:
    return flags @ 2.0 ** np.arange(flags.shape[1])


def _no_and_yes(beliefs: Floats) -> Floats:
    return np.column_stack([1 - beliefs.ravel(), beliefs.ravel()])


class OnlineTags(NamedTuple):
    """A belief is the probability of each tag. A rater has one confusion matrix for all tags."""

    prior: Floats
    each: OnlineClasses

    @property
    def witness(self) -> Ints:
        return self.each.witness

    def beliefs(self, estimates: Floats, item: Ints, rater: Ints) -> Floats:
        return estimates.clip(1e-9, 1 - 1e-9)

    def observe(self, beliefs: Floats, answers: Array) -> Floats:
        n_tags, (items, row) = len(self.prior), np.unique(answers["item"], False, True)
        by_tag, values = answers.repeat(n_tags), answers["value"]
        by_tag["item"] = (row[:, None] * n_tags + np.arange(n_tags)).ravel()
        flags = as_flags(values, n_tags)
        by_tag["value"] = np.where(np.isnan(values)[:, None], np.nan, flags).ravel()
        support = self.each.observe(rows := _no_and_yes(beliefs[items]), by_tag)
        beliefs[items] = rows[:, 1].reshape(-1, n_tags).clip(1e-9, 1 - 1e-9)
        return support.reshape(-1, n_tags).sum(axis=1)

    def gain(self, beliefs: Floats, raters: Ints) -> Floats:
        rows = _no_and_yes(np.broadcast_to(beliefs, (len(raters), len(self.prior))))
        by_tag = self.each.gain(rows, raters.repeat(len(self.prior)))
        return by_tag.reshape(len(raters), -1).sum(axis=1)

    def error(self, beliefs: Floats) -> Floats:
        return self.each.error(_no_and_yes(beliefs)).reshape(beliefs.shape).sum(axis=1)

    def doubt(self, beliefs: Floats) -> Floats:
        """The chance that some tag is wrong."""
        return 1 - np.maximum(beliefs, 1 - beliefs).prod(axis=1)
