"""Each rater's confusion matrix, as a long table of the cells that are not empty."""

import numpy as np
import polars as pl

from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Local
from raterwise.methods.dawid_skene import confusion_counts

CELL = ("rater", "truth", "answer")
_MOST_DENSE_CELLS = 1 << 24
_MOST_DENSE_CLASSES = 32
_NEGLIGIBLE = 0.005


def added(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.group_by(CELL).agg(pl.col("count").sum().round(9)).sort(CELL)


def _by_label(block: Block, probabilities: Floats) -> pl.DataFrame:
    """Counts against the leading class of each item. Items with a tie are left out."""
    top = probabilities.max(axis=1, keepdims=True)
    clear = np.count_nonzero(probabilities >= top * (1 - 1e-9), axis=1) == 1
    item = item_of(block)
    columns = block.rater, probabilities.argmax(axis=1)[item], block.label, block.weight
    return added(pl.DataFrame(columns, (*CELL, "count"), orient="col").filter(clear[item]))


def _only(_block: Block, probabilities: Floats, chosen: Bools) -> Floats:
    return probabilities * chosen[:, None]


def among(probabilities: Local, items: Local) -> Local:
    """With no weight on the other items."""
    return Deferred(_only, (probabilities, items))


def dense_counts(ratings: Ratings, probabilities: Local) -> Floats:
    """By rater, answer and truth."""
    return ratings.blocks.sum(confusion_counts, probabilities, ratings.n_raters)[0]


def cell_counts(ratings: Ratings, probabilities: Local) -> pl.DataFrame:
    """rater, truth, answer and count, in codes.

    An item counts toward each true class by its probability or, where the matrices would be too
    large for that, toward its label alone.
    """
    k = ratings.n_classes
    if k > _MOST_DENSE_CLASSES or ratings.n_raters * k * k > _MOST_DENSE_CELLS:
        cells = added(pl.concat(list(ratings.blocks.each(_by_label, probabilities))))
    else:
        counts = dense_counts(ratings, probabilities).swapaxes(1, 2)
        where = np.nonzero(counts >= _NEGLIGIBLE)
        cells = pl.DataFrame((*where, counts[where]), (*CELL, "count"), orient="col")
    return cells.cast(dict.fromkeys(CELL, pl.Int64))
