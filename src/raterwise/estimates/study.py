"""One estimate's figures, as polars tables."""

from functools import cached_property

import numpy as np
import polars as pl

from raterwise.engine.blocks import Floats, Ints, bin_sums
from raterwise.errors import InputError
from raterwise.estimates import planning, selection
from raterwise.estimates.estimators import corrected, raters_own
from raterwise.estimates.groups import clusters_of, groups_of
from raterwise.estimates.intervals import Figures
from raterwise.estimates.sample import Sample

MOST_COMPARED = 1000
OWN_COLUMNS = "estimate", "low", "high", "items", "gold", "more"


class Study:
    """`group`, `cluster` and `stratum` have a code for each item."""

    def __init__(
        self,
        sample: Sample,
        by: list[pl.Series],
        clustered_by: pl.Series | None,
        level: float,
        width: float | None,
        seed: int,
    ) -> None:
        self.sample, self.by, self.clustered_by = sample, by, clustered_by
        self.level, self.width, self.seed = level, width, seed
        self.has_gold = bool(sample.known.any())
        self.by_item = any(column.name == "item" for column in by)
        """Whether the items themselves are asked about, and so are no sample."""
        if self.by_item and self.has_gold:
            raise InputError(
                "gold corrects groups of items: for single items use aggregate, or no gold"
            )
        group, self.keys = groups_of(by, len(sample.gold))
        """The `by` columns of each group."""
        self.group, self.stratum = group, np.zeros_like(group)
        self.cluster = np.arange(len(group)) if clustered_by is None else clusters_of(clustered_by)
        if self.has_gold:
            self.stratum = selection.strata(sample.covariates(), sample.known, group, self.cluster)
            self._rival = selection.if_picked_by_truth(sample, group, self.cluster)
        self.figures = self._figures(group, self.stratum, self.by_item)
        self.table = pl.DataFrame([*self.keys, *self._rows(self.figures, group)])
        self._wanted = ~sample.known
        """The items to label."""
        if width is not None:
            self._plan(width)

    def _figures(self, group: Ints, stratum: Ints, by_item: bool) -> Figures:
        if self.has_gold:
            return corrected(self.sample, group, stratum, self.cluster, self._rival)
        return raters_own(self.sample, group, self.cluster, by_item)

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

    def _plan(self, width: float) -> None:
        """Keep the items that the width needs, and count them in the table's column `more`.

        A group that is too wide gets one, whatever the forecast. If no number would do, it is null.
        """
        rows, group, free = self.table, self.group, ~self.sample.known
        args = self.sample, self.figures, group, self.cluster, width, self.level
        reached = (rows["high"] - rows["low"] <= width) & (rows["gold"] > 0)
        needed = np.where(reached.to_numpy(), 0, planning.gold_needed(*args))
        first = np.full(len(needed), np.inf)
        np.minimum.at(first, group[free], self._turn[free])
        last = np.where(needed == 0, -1, np.maximum(needed - 1, first))
        self._wanted = free & ~(self._turn > last[group])
        more = bin_sums(group, self._wanted, len(rows)) + 0 * needed
        self.table = rows.with_columns(pl.Series("more", more, nan_to_null=True).cast(pl.Int64))

    def to_label(self, most: int | None) -> pl.DataFrame:
        rows = np.flatnonzero(self._wanted)
        rows = rows[np.argsort(self._turn[rows], kind="stable")][:most]
        columns = {column.name: column.gather(rows) for column in [self.sample.ids, *self.by]}
        return pl.DataFrame(columns)
