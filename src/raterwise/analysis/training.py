"""What goes on to train a model: weighted labels, and every rating with how good it is."""

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.data.coding import encode, positions
from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Block
from raterwise.errors import InputError
from raterwise.intervals import normal

_MOST_CELLS = 500_000_000
_OWN = "item", "label", "weight"


def _weight(items: pl.DataFrame, level: float) -> pl.Expr:
    """A label's confidence. For a number, the share of its variance that is not its own error."""
    if "confidence" in items:
        return pl.col("confidence").fill_null(1.0)
    spread, error = pl.col("label").var(), (pl.col("high") - pl.col("low")) / (2 * normal(level))
    return (spread / (spread + error**2)).fill_nan(None).fill_null(1.0)


def weighted_labels(found: Findings) -> pl.DataFrame:
    items = found.items.drop_nulls("label")
    return items.select("item", "label", weight=_weight(items, found.ratings.level))


def with_class_columns(rows: pl.DataFrame, found: Findings) -> pl.DataFrame:
    """Add each class's probability. An item that has none gets 1 for its label."""
    classes = found.kind.classes
    if len(rows) * len(classes) > _MOST_CELLS:
        raise InputError(
            f"{len(rows):,} items by {len(classes):,} classes are too many for one table: use the "
            "items and the probabilities, which leave out negligible classes"
        )
    soft = found.probabilities.drop_nulls("probability")
    hard = rows.join(soft, "item", "anti").select("item", "label", probability=pl.lit(1.0))
    if hard["label"].dtype == pl.List:
        hard = hard.explode("label").drop_nulls("label")
    chance = np.zeros((len(classes), len(rows)))
    for item, label, probability in (soft, hard):
        chance[positions(label, classes), positions(item, rows["item"])] = probability.to_numpy()
    names = [f"p_{name}" if name in _OWN else name for name in classes.cast(pl.String)]
    return pl.DataFrame([*rows, *map(pl.Series, names, chance)])


def _given(block: Block, ids: pl.Series) -> pl.DataFrame:
    item = ids.gather(item_of(block))
    return pl.DataFrame({"item": item, "rater": block.rater, "label": block.label})


def rating_rows(found: Findings) -> pl.DataFrame:
    """item, rater, label, and the kind's verdict on each: a row for each distinct answer."""
    ratings, sources = found.ratings, [own.ratings for own in (found, found.aside) if own]
    rows = pl.concat([part for own in sources for part in own.blocks.each(_given, own.items)])
    if found.aside or ratings.blocks.remote:
        rows = rows[np.lexsort((rows["rater"].to_numpy(), encode(rows["item"])[0]))]
    rater, label = ratings.raters.gather(rows["rater"]), found.kind.decode(rows["label"].to_numpy())
    return found.kind.judged(found, rows.with_columns(rater=rater, label=label))
