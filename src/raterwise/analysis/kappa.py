"""Agreement on classes: the kappas and Gwet's AC1, and agreement by class and by item."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.analysis.alpha import class_mismatches
from raterwise.analysis.scores import Interval
from raterwise.data.ratings import Ratings, item_of, raters_per_item
from raterwise.engine.blocks import Array, Block, Floats, Ints, bin_sums
from raterwise.intervals import wilson
from raterwise.methods.base import as_frame

PAIR_COLUMNS = ["first", "second", "items", "agreement", "kappa", "low", "high"]
PAIR_COLUMNS += (WEIGHTED := ["weighted", "weighted_low", "weighted_high"])
_MEETINGS_AT_ONCE = 1 << 22


class Cells(NamedTuple):
    """On `size` items, the first rater of a pair said `a` and the second `b`. Sorted by pair."""

    pair: Ints
    a: Ints
    b: Ints
    size: Floats


def item_agreement(votes: Block) -> dict[str, Array]:
    """The share of each item's pairs of raters who agree, and the entropy of its votes in bits."""
    item, label, weight, size = item_of(votes), votes.label, votes.weight, raters_per_item(votes)
    cell = np.unique(item * (int(label.max()) + 1) + label, return_inverse=True)[1]
    alike, pairs = np.bincount(cell, weight)[cell], np.where(size > 1.5, size * (size - 1), np.nan)
    entropy = np.bincount(item, weight * np.log2(size[item] / alike)) / size
    return {"agreement": np.bincount(item, weight * (alike - weight)) / pairs, "entropy": entropy}


def item_spread(votes: Block) -> dict[str, Array]:
    """The standard deviation of each item's numbers."""
    item, size = item_of(votes), raters_per_item(votes).round()
    mean = np.bincount(item, votes.weight * votes.label) / size
    squares = np.bincount(item, votes.weight * (votes.label - mean[item]) ** 2)
    return {"spread": np.sqrt(squares / np.where(size > 1, size - 1, np.nan))}


def class_agreement(ratings: Ratings) -> dict[str, Array]:
    """How often a second rater also gives each class, and the alpha of that class against all."""
    sizes, differing = ratings.blocks.sum(class_mismatches, ratings.n_classes)
    votes = sizes.sum()
    sizes = np.where(sizes > 0, sizes, np.nan)
    others = np.where(sizes < votes, votes - sizes, np.nan)
    return {
        "agreement": 1 - differing / sizes,
        "alpha": 1 - (votes - 1) * differing / sizes / others,
    }


def _corrected(
    apart: Floats, chance: Floats, squares: Floats, items: Floats, level: float
) -> Floats:
    """1 − apart/chance, and the ends of its interval. NaN if chance gives no disagreement.

    `squares` adds up each item's squared influence on apart − chance·(1 − the result). That gives
    the number of trials at which a share `apart` would be as unsure, and then Wilson's interval.
    """
    apart, chance = apart.clip(0, 1), np.where(chance > 1e-12, chance, np.nan)
    varies = (squares > 1e-12) & (apart < 1 - 1e-12)
    trials = np.where(
        varies, apart * (1 - apart) * items * (items - 1) / squares.clip(1e-12), items
    )
    least, most = wilson(apart, trials.clip(1e-9), level)
    value = 1 - apart / chance
    return np.array([value, np.maximum(1 - most / chance, value.clip(max=-1)), 1 - least / chance])


def _kappas(cells: Cells, credit: Any, level: float) -> Floats:
    """Rows of agreement, kappa, low and high. `credit[a, b]` is how far a and b count as agreeing.

    The variance is the delta method's. Half an imagined item, on which both give their rarest
    answer, keeps it from vanishing where a rare class happened never to be agreed on.
    """
    from scipy import sparse

    pair, a, b, size = cells
    items, shape = bin_sums(pair, size), (pair[-1] + 1, credit.shape[0])
    share = size / items[pair]
    first, second = (sparse.csr_array((share, (pair, said)), shape) @ credit for said in (a, b))
    gap, against = 1 - credit[a, b], 2 - second[pair, a] - first[pair, b]
    apart, chance = bin_sums(pair, share * gap), bin_sums(pair, share * against) / 2
    ratio = apart / chance.clip(1e-12)
    squares = bin_sums(pair, size * (gap - ratio[pair] * (against - chance[pair])) ** 2)
    both = first + second
    starts = np.searchsorted(pair, np.arange(len(items)))
    rarest = np.minimum.reduceat(np.minimum(both[pair, a], both[pair, b]), starts)
    squares += (ratio * (2 - rarest - chance)) ** 2 / 2
    return np.vstack([1 - apart, _corrected(apart, chance, squares, items, level)])


def cohen_kappa(first: Ints, second: Ints, level: float, weight: Floats | None = None) -> Interval:
    """Of two raters' class codes on the same items, at least one [Cohen1960]. NaN if undefined."""
    from scipy import sparse

    (a, b), cell = np.unique([first, second], axis=1, return_inverse=True)
    size = np.bincount(cell, weight)
    same = sparse.eye_array(max(a.max(), b.max()) + 1, format="csr")
    return Interval(*_kappas(Cells(0 * a, a, b, size.astype(float)), same, level)[1:, 0].tolist())


def _meetings(votes: Block, n_classes: int, most: int) -> Iterator[tuple[Ints, Ints, Cells]]:
    """Each two raters who share an item, and their cells. A batch has about `most` meetings."""
    from scipy import sparse

    codes, at = np.unique(votes.rater * np.int64(n_classes) + votes.label, return_inverse=True)
    (rater, label), item = np.divmod(codes, n_classes), item_of(votes)
    said = sparse.csr_array((votes.weight, (at, item)))
    heard, batch = said.T.tocsr(), np.bincount(votes.rater, np.diff(votes.start)[item]).cumsum()
    for own in np.split(np.arange(len(codes)), np.flatnonzero(np.diff(batch[rater] // most)) + 1):
        met = (said[own] @ heard).tocoo()
        key = rater[own[met.row]] << 32 | rater[met.col]
        if len(kept := np.flatnonzero(rater[own[met.row]] < rater[met.col])):
            kept = kept[np.argsort(key[kept], kind="stable")]
            keys, pair = np.unique(key[kept], return_inverse=True)
            a, b = label[own[met.row[kept]]], label[met.col[kept]]
            yield keys >> 32, keys & 0xFFFFFFFF, Cells(pair, a, b, met.data[kept])


def cohen_kappas(ratings: Ratings, votes: Block, credit: Floats | None) -> pl.DataFrame:
    """A row for each two raters who share an item. With `credit`, also the weighted [Cohen1968].

    Chance comes from how each of the two answered on the items that they share.
    """
    from scipy import sparse

    same, parts = sparse.eye_array(ratings.n_classes, format="csr"), []
    most = _MEETINGS_AT_ONCE // (1 if credit is None else len(credit))
    for first, second, cells in _meetings(votes, ratings.n_classes, most):
        items = bin_sums(cells.pair, cells.size).round().astype(np.int64)
        columns: list[Any] = [ratings.raters.gather(first), ratings.raters.gather(second), items]
        columns += list(_kappas(cells, same, ratings.level))
        columns += [] if credit is None else list(_kappas(cells, credit, ratings.level)[1:])
        parts.append(as_frame(dict(zip(PAIR_COLUMNS, columns, strict=False))))
    return pl.concat(parts)


def fleiss_and_ac1(votes: Block, agreement: Floats, n_classes: int, level: float) -> list[Interval]:
    """From each item's agreement. An item counts once, however many raters it has.

    They differ in the agreement that they put down to chance. With the classes' shares π, it is
    Σπ² for [Fleiss1971], and (1 − Σπ²)/(classes − 1) for [Gwet2008].
    """
    item, size = item_of(votes), raters_per_item(votes)
    weight, n, apart = votes.weight / size[item], len(size), 1 - agreement.mean()
    shares = bin_sums(votes.label, weight) / n
    alike, usual = shares @ shares, bin_sums(item, weight * shares[votes.label])
    slope = np.array([-1, 1 / max(n_classes - 1, 1)])
    chance = np.array([0, 1]) - slope * (1 - alike)
    ratio = apart / chance.clip(1e-12)
    influence = 1 - agreement[:, None] - ratio * (chance + 2 * slope * (usual - alike)[:, None])
    # As for Cohen's kappa, half an imagined pair of raters agree on the rarest class.
    imagined = ratio * (chance + 2 * slope * (shares[shares > 0].min() - alike))
    squares = (influence**2).sum(axis=0) + (imagined / np.mean(size * (size - 1) / 2)) ** 2 / 2
    found = _corrected(np.full(2, apart), chance, squares, np.full(2, float(n)), level)
    return [Interval(*row) for row in found.T.tolist()]
