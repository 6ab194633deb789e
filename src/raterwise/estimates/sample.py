"""The items of an estimate as plain arrays: what their raters said, their gold, their columns."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from raterwise.data.coding import positions
from raterwise.data.ratings import Ratings, concatenated, is_answer, item_of
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.estimates.regression import regress

_MOST_RATERS = 40
"""How many raters, those with the most gold, get a coefficient of their own."""


class Scale(NamedTuple):
    low: float
    high: float
    step: float
    """The least gap between two values. It is 0 for numbers, whose ends are only those seen."""


def _standard(values: Floats) -> Floats:
    spread = values.std()
    varies = spread > 1e-9 * np.abs(values).max()
    return (values - values.mean()) / spread if varies else np.zeros(len(values))


@dataclass(frozen=True)
class Sample:
    """Items with gold and no rating come after those of the blocks."""

    ratings: Ratings
    of: pl.Series | None

    @property
    def n_raters(self) -> int:
        return int(np.count_nonzero(self.ratings.per_rater))

    @cached_property
    def quantity(self) -> Callable[[Array], Floats]:
        return self.ratings.kind.quantity(self.of)

    @cached_property
    def block(self) -> Block:
        return concatenated(self.ratings.blocks.each(lambda block: block))

    @cached_property
    def _unrated(self) -> pl.DataFrame | None:
        rows = self.ratings.unrated
        if rows is None or "gold" not in rows.columns:
            return None
        return rows.filter(is_answer(rows["gold"].to_numpy()))

    @cached_property
    def ids(self) -> pl.Series:
        more = [] if self._unrated is None else [self._unrated["item"]]
        return pl.concat([self.ratings.item_ids(), *more]).rename("item")

    @cached_property
    def gold(self) -> Floats:
        """NaN where there is none."""
        more = [] if self._unrated is None else [self._unrated["gold"].to_numpy()]
        answers = np.concatenate([self.block.gold, *more], dtype=self.block.gold.dtype)
        values, known = np.full(len(answers), np.nan), is_answer(answers)
        values[known] = self.quantity(answers[known])
        return values

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.gold)

    @cached_property
    def item(self) -> Ints:
        """The item of each rating."""
        return item_of(self.block)

    @cached_property
    def values(self) -> Floats:
        """What each rating counts for."""
        return self.quantity(self.block.label)

    def _sums(self, values: Floats) -> Floats:
        sums = np.add.reduceat(values, self.block.start[:-1], dtype=float)
        return np.pad(sums, (0, len(self.gold) - len(sums)))

    @cached_property
    def votes(self) -> Floats:
        return self._sums(self.block.weight)

    def _per_item(self, values: Floats) -> Floats:
        """The mean over each item's ratings. One without any gets the mean of the others."""
        means = self._sums(values * self.block.weight) / self.votes.clip(1)
        means[self.ratings.n_items :] = means[: self.ratings.n_items].mean()
        return means

    @cached_property
    def mean(self) -> Floats:
        return self._per_item(self.values)

    @cached_property
    def scale(self) -> Scale:
        if self.of is not None:
            return Scale(0, 1, 1)
        listed = np.unique(self.quantity(np.arange(len(self.ratings.kind.answers))))
        seen = listed if len(listed) else np.append(self.values, self.gold[self.known])
        return Scale(seen.min(), seen.max(), min(np.diff(listed), default=0))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """What an item may be worth. The raters of numbers may use another scale than the gold."""
        gold = self.gold[self.known]
        if self.scale.step or len(np.unique(gold)) < 2:
            return self.scale.low, self.scale.high
        return gold.min(), gold.max()

    @cached_property
    def lumpiness(self) -> float:
        """How far the values pile up on one, so that a sample of them may show no spread at all."""
        if self.of is not None:
            return 1
        values = self.gold[self.known] if self.known.any() else self.values
        return np.unique_counts(values).counts.max() / len(values)

    @cached_property
    def _deviations(self) -> Floats:
        return self.values - self.mean[self.item]

    @cached_property
    def _classifiers(self) -> list[Floats]:
        """How far each classifier's expected value is from the raters' mean."""
        blocks, values = self.ratings.blocks, self.quantity(np.arange(self.ratings.n_classes))
        gaps = np.zeros((len(self.ratings.predictions), len(self.gold)))
        for gap, each in zip(gaps, self.ratings.predictions, strict=True):
            expected = np.concatenate(blocks.gather(each)) @ values
            gap[: len(expected)] = np.nan_to_num(expected - self.mean[: len(expected)])
        return list(gaps)

    def _other_features(self) -> list[Floats]:
        features = list(self._classifiers)
        if self.of is not None:
            with suppress(InputError):  # The grades say more than which side of a line they are on.
                features.append(self._per_item(self.ratings.kind.quantity(None)(self.block.label)))
        if self.ratings.sureness:
            sure = np.concatenate(self.ratings.blocks.gather(self.ratings.sureness))
            doubt = np.nan_to_num(1 - sure)
            features.append(self._per_item(doubt * (self.values - np.mean(self.extremes))))
        return features

    @cached_property
    def predicted(self) -> Floats:
        """Each item's value as the ratings foretell it, without its own gold."""
        mean, block = _standard(self.mean), self.block
        near = mean.clip(-3, 3)
        curves = [near**2, near**3]
        for at, curve in enumerate(curves):
            for earlier in [mean, *curves[:at]]:
                curve = curve - earlier * (curve @ earlier) / len(mean)
            curves[at] = _standard(curve.round(9))
        dense = np.column_stack([mean, *curves, *map(_standard, self._other_features())])

        met = np.bincount(block.rater[self.known[self.item]], minlength=self.ratings.n_raters)
        chosen = np.argsort(-met, kind="stable")[: min(np.count_nonzero(met), _MOST_RATERS)]
        start = np.pad(block.start, (0, len(mean) - self.ratings.n_items), "edge")
        shape = len(mean), self.ratings.n_raters
        own = sparse.csr_array((self._deviations * block.weight, block.rater, start), shape)
        own = own[:, chosen]
        own /= np.sqrt(own.data @ own.data / max(np.prod(own.shape), 1)) or 1

        rows = np.flatnonzero(self.known)
        gold = self.gold[rows]
        if self.scale.step:
            # As a prior, the raters are right on their lowest and highest item. Without it, gold
            # that holds no case of a rare class teaches that there is none.
            ends = np.array([self.mean.argmin(), self.mean.argmax()])
            rows, gold = np.append(rows, ends), np.append(gold, self.mean[ends])
        fit = regress(np.hstack([dense[rows], own[rows].toarray()]), gold, len(curves))
        common, by_rater = np.split(fit.slopes, [dense.shape[1]])
        predicted = fit.intercept + dense @ common + own @ by_rater
        predicted[self.known] = fit.held_out[: self.known.sum()]
        return predicted.clip(*self.extremes)

    def grounds(self) -> list[Floats]:
        """What someone who picked the gold by looking at the ratings may have gone by."""
        label = self.block.label.astype(float)
        dispute = self._per_item((label - self._per_item(label)[self.item]) ** 2)
        spread = self._per_item(self._deviations**2)
        return [dispute, spread, self.mean, self.votes, *self._classifiers]

    @cached_property
    def _about(self) -> pl.DataFrame:
        about = self.ratings.about.items()
        return pl.DataFrame({"item": []}) if about is None else about

    @property
    def names(self) -> list[str]:
        return self._about.columns

    @cached_property
    def _rows(self) -> pl.Series:
        return pl.Series(positions(self.ids, self._about["item"])).replace(-1, None)

    def column(self, name: str) -> pl.Series:
        """A column about the items, in any letter case."""
        alike = [own for own in self.names if own.casefold() == str(name).strip().casefold()]
        if name not in self.names and len(alike) != 1:
            raise InputError(
                f"the items have no column {examples([name])}, only {examples(self.names, 8)}: "
                "give a table that has it with --items"
            )
        name = name if name in self.names else alike[0]
        return self.ids if name == "item" else self._about[name].gather(self._rows)
