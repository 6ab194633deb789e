"""The items of an estimate as plain arrays: what their raters said, their gold, their columns."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from raterwise.data.coding import positions
from raterwise.data.ratings import Ratings, concatenated, is_answer, item_of
from raterwise.engine.blocks import Floats
from raterwise.errors import InputError, examples
from raterwise.estimates.regression import regress
from raterwise.io.columns import fold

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


class Items:
    """The ids and the columns of the items. Those with gold and no rating come last."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings, unrated, about = ratings, ratings.unrated, ratings.about.items()
        self.unrated = []
        if unrated is not None and "gold" in unrated:
            self.unrated = [unrated.filter(is_answer(unrated["gold"].to_numpy()))]
        more = (rows["item"] for rows in self.unrated)
        self.ids = pl.concat([ratings.item_ids(), *more]).rename("item")
        self.about = pl.DataFrame({"item": []}) if about is None else about

    @cached_property
    def _rows(self) -> pl.Series:
        return pl.Series(positions(self.ids, self.about["item"])).replace(-1, None)

    def column(self, name: str) -> pl.Series:
        """A column about the items, in any letter case."""
        names = self.about.columns
        alike = [name] if name in names else [own for own in names if fold(own) == fold(str(name))]
        if len(alike) != 1:
            raise InputError(
                f"the items have no column {examples([name])}, only {examples(names, 8)}: "
                "give a table that has it with --items"
            )
        return self.ids if alike == ["item"] else self.about[alike[0]].gather(self._rows)


class Sample(Items):
    """`values` and `item` are by rating. `gold`, `known`, `votes` and `mean` are by item."""

    def __init__(self, ratings: Ratings, of: pl.Series | None) -> None:
        super().__init__(ratings)
        self.of, self.quantity = of, ratings.kind.quantity(of)
        self.n_raters = int(np.count_nonzero(ratings.per_rater))
        self.block = block = concatenated(ratings.blocks.each(lambda block: block))
        more = (rows["gold"].to_numpy() for rows in self.unrated)
        answers = np.concatenate([block.gold, *more], dtype=block.gold.dtype)
        self.known, self.gold = is_answer(answers), np.full(len(answers), np.nan)
        self.gold[self.known] = self.quantity(answers[self.known])
        self.item, self.values = item_of(block), self.quantity(block.label)
        self.votes = self._sums(block.weight)
        self.mean = self._per_item(self.values)

    def _sums(self, values: Floats) -> Floats:
        sums = np.add.reduceat(values, self.block.start[:-1], dtype=float)
        return np.pad(sums, (0, len(self.gold) - len(sums)))

    def _per_item(self, values: Floats) -> Floats:
        """The mean over each item's ratings. One without any gets the mean of the others."""
        means = self._sums(values * self.block.weight) / self.votes.clip(1)
        means[self.ratings.n_items :] = means[: self.ratings.n_items].mean()
        return means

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
    def spread(self) -> Floats:
        return self._per_item(self._deviations**2)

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
        return self.extrapolated.clip(*self.extremes)

    @cached_property
    def extrapolated(self) -> Floats:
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
        return predicted

    def covariates(self) -> list[Floats]:
        """What someone who picked the gold by looking at the ratings may have gone by."""
        label = self.block.label.astype(float)
        dispute = self._per_item((label - self._per_item(label)[self.item]) ** 2)
        return [dispute, self.spread, self.mean, self.votes, *self._classifiers]
