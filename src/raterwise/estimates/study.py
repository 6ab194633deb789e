"""One estimate's figures, as polars tables. Each is worked out on first use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from raterwise.engine.blocks import Bools, Floats, Ints, bin_sums
from raterwise.errors import InputError
from raterwise.estimates import planning, selection
from raterwise.estimates.estimators import corrected, raters_own
from raterwise.estimates.groups import clusters_of, groups_of
from raterwise.estimates.intervals import Figures
from raterwise.estimates.sample import Sample

MOST_COMPARED = 1000
OWN_COLUMNS = "estimate", "low", "high", "items", "gold", "more"


@dataclass(frozen=True)
class Study:
    sample: Sample
    by: list[pl.Series]
    clustered_by: pl.Series | None
    level: float
    width: float | None
    seed: int

    @cached_property
    def _groups(self) -> tuple[Ints, pl.DataFrame]:
        return groups_of(self.by, len(self.sample.gold))

    @property
    def group(self) -> Ints:
        return self._groups[0]

    @property
    def keys(self) -> pl.DataFrame:
        """The `by` columns of each group."""
        return self._groups[1]

    @cached_property
    def cluster(self) -> Ints:
        own = np.arange(len(self.group))
        return own if self.clustered_by is None else clusters_of(self.clustered_by)

    @cached_property
    def has_gold(self) -> bool:
        return bool(self.sample.known.any())

    @property
    def by_item(self) -> bool:
        """Whether the items themselves are asked about, and so are no sample."""
        return any(column.name == "item" for column in self.by)

    @cached_property
    def stratum(self) -> Ints:
        if not self.has_gold:
            return np.zeros_like(self.group)
        return selection.strata(self.sample.grounds(), self.sample.known, self.group, self.cluster)

    def _figures(self, group: Ints, stratum: Ints, by_item: bool) -> Figures:
        if self.has_gold:
            return corrected(self.sample, group, stratum, self.cluster)
        return raters_own(self.sample, group, self.cluster, by_item)

    @cached_property
    def figures(self) -> Figures:
        return self._figures(self.group, self.stratum, self.by_item)

    @cached_property
    def pooled(self) -> Figures:
        """Of all the items. Groups that got uneven shares of the gold are strata then."""
        if not self.by:
            return self.figures
        stratum = self.stratum
        if selection.uneven(self.sample.known, self.group, stratum):
            stratum = stratum * len(self.keys) + self.group
        return self._figures(np.zeros_like(self.group), stratum, False)

    def _rows(self, figures: Figures, group: Ints) -> pl.DataFrame:
        counts = {"items": np.bincount(group), "gold": np.bincount(group, self.sample.known)}
        counts = {name: values.astype(np.int64) for name, values in counts.items()}
        return pl.DataFrame(figures.intervals(self.level) | counts)

    @cached_property
    def overall(self) -> pl.DataFrame:
        return self._rows(self.pooled, np.zeros_like(self.group))

    @cached_property
    def _plain(self) -> pl.DataFrame:
        return pl.DataFrame([*self.keys, *self._rows(self.figures, self.group)])

    @cached_property
    def table(self) -> pl.DataFrame:
        if self.width is None:
            return self._plain
        more = bin_sums(self.group, self._wanted, len(self._plain)) + 0 * self._needed
        return self._plain.with_columns(pl.Series("more", more, nan_to_null=True).cast(pl.Int64))

    @cached_property
    def differences(self) -> pl.DataFrame:
        if (size := len(self.keys)) > MOST_COMPARED:
            raise InputError(
                f"differences are given for at most {MOST_COMPARED:,} groups, and there are "
                f"{size:,}: estimate again on the groups that you want to compare"
            )
        first, second = np.triu_indices(size, 1)
        names = self.keys.to_series() if self.keys.width == 1 else self.keys.to_struct()
        names = names if self.by else pl.Series(dtype=pl.String)
        ends = self.figures.differences(first, second, self.level)
        return pl.DataFrame({"first": names.gather(first), "second": names.gather(second)} | ends)

    @cached_property
    def _turn(self) -> Floats:
        return planning.turns(self.sample, self.group, self.stratum, self.seed)

    @cached_property
    def _needed(self) -> Floats:
        """The gold that each group should have. 0 if it has enough, and NaN if none would do."""
        assert self.width is not None
        args = self.sample, self.figures, self.group, self.cluster, self.width, self.level
        rows, needed = self._plain, planning.gold_needed(*args)
        reached = (rows["high"] - rows["low"] <= self.width) & (rows["gold"] > 0)
        return np.where(reached.to_numpy(), 0, needed)

    @cached_property
    def _wanted(self) -> Bools:
        """The items to label. A group that is too wide gets one, whatever the forecast."""
        free = ~self.sample.known
        if self.width is None:
            return free
        first = np.full(len(self._needed), np.inf)
        np.minimum.at(first, self.group[free], self._turn[free])
        last = np.where(self._needed == 0, -1, np.maximum(self._needed - 1, first))
        return free & ~(self._turn > last[self.group])

    def to_label(self, most: int | None) -> pl.DataFrame:
        rows = np.flatnonzero(self._wanted)
        rows = rows[np.argsort(self._turn[rows], kind="stable")][:most]
        columns = {column.name: column.gather(rows) for column in [self.sample.ids, *self.by]}
        return pl.DataFrame(columns)
