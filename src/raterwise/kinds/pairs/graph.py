"""The items that were compared, and the pairs that link them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from raterwise.data.coding import encode
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Floats, Ints, PerBlock, as_given
from raterwise.engine.compiled import kernel
from raterwise.methods.groups import linked_groups


@kernel
def _add_to_ends(
    first: Ints, second: Ints, of_first: Floats, of_second: Floats, sums: Floats
) -> None:
    for n in range(len(first)):
        sums[np.uint64(first[n])] += of_first[n]
        sums[np.uint64(second[n])] += of_second[n]


@dataclass(frozen=True)
class PairGraph:
    """The pairs come in the order of the blocks. Even on a cluster, the client holds them all."""

    items: pl.Series
    first: Ints
    """The code of each pair's first item."""
    second: Ints
    ends: PerBlock
    """The same beside each block, as two rows."""
    threads: int | None

    @classmethod
    def of(cls, ratings: Ratings) -> "PairGraph":
        parts = ratings.blocks.gather(ratings.items)
        cuts = np.cumsum([len(part) for part in parts])
        pairs = pl.concat(parts + ([ratings.unrated["item"]] if ratings.n_unrated else []))  # type: ignore[index]
        codes, items = encode(pl.concat(pairs.struct.unnest().get_columns()))
        ends = codes.reshape(2, -1)[:, : cuts[-1]].astype(np.intp)
        beside = ratings.blocks.map(as_given, PerBlock(np.split(ends, cuts[:-1], axis=1)))
        return cls(items, ends[0], ends[1], beside, ratings.blocks.threads)

    @cached_property
    def group(self) -> Ints:
        """A number shared by the items that chains of comparisons link. The largest group is 0."""
        group = linked_groups([(self.first, self.second)], len(self.items))
        return np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]

    def centred(self, values: Floats) -> Floats:
        """The values less the mean of their group."""
        return values - (np.bincount(self.group, values) / np.bincount(self.group))[self.group]

    def by_item(self, of_first: Floats, of_second: Floats) -> Floats:
        """Add up, for each item, what its pairs hold for it."""
        sums = np.zeros(len(self.items))
        _add_to_ends(self.first, self.second, of_first, of_second, sums)
        return sums
