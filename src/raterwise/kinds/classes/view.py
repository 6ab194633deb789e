"""How classes are shown: with the mix-ups between them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.analysis.holdout import GoldCheck
from raterwise.analysis.scores import share_of
from raterwise.data.coding import positions
from raterwise.data.ratings import has_gold, item_of
from raterwise.display import plots
from raterwise.display.view import MOST_BARS, Panel, View, panel
from raterwise.display.wording import as_text, percent, shorten_apart
from raterwise.engine.blocks import Block
from raterwise.intervals import interval_name

_MOST_CLASSES_IN_MATRIX = 12
_ENOUGH_GOLD = 10


def _answered(block: Block, rows: pl.DataFrame, classes: pl.Series) -> pl.DataFrame:
    """The votes for each pair of label and answer. A lone rating cannot differ from its label."""
    item, label = item_of(block), positions(rows["label"], classes)
    tested = ((rows["ratings"].to_numpy() > 1) | has_gold(block))[item]
    votes = pl.DataFrame({"label": label[item], "answer": block.label, "votes": block.weight})
    return votes.filter(tested).group_by("label", "answer").agg(pl.sum("votes"))


def confusions(found: Findings) -> pl.DataFrame:
    """label, answer and votes, in class codes, the most votes first."""
    parts = found.ratings.blocks.each(_answered, found.item_rows, found.ratings.classes)
    votes = pl.concat(parts).group_by("label", "answer").agg(pl.sum("votes").round(6))
    return votes.sort("votes", "label", "answer", descending=[True, False, False])


def _confusions(found: Findings) -> Iterator[Panel]:
    names, votes = as_text(found.ratings.classes).to_list(), confusions(found)
    wrong = votes.filter(pl.col("label") != pl.col("answer"))
    if wrong.is_empty():
        return
    share = percent(float(wrong["votes"].sum()) / float(votes["votes"].sum()))
    caption = f"{share} of the ratings differ from their item's label."
    if len(names) <= _MOST_CLASSES_IN_MATRIX:
        matrix = np.zeros((len(names), len(names)))
        matrix[votes["label"].to_numpy(), votes["answer"].to_numpy()] = votes["votes"].to_numpy()
        caption += " Each row adds up to 100%, and the diagonal is agreement."
        plot: tuple = plots.confusion, names, matrix
    else:
        top = wrong.head(MOST_BARS)
        short = shorten_apart([names[code] for code in (*top["label"], *top["answer"])], 15)
        # The marks keep the arrow's direction between labels that run from right to left.
        pairs = [f"{a}\u200e → \u200e{b}" for a, b in zip(short, short[len(top) :], strict=False)]
        caption += " These are the commonest mix-ups: the label, then what raters answered."
        plot = plots.bars, pairs, top["votes"].to_numpy(), "Ratings"
    yield panel("Which classes get confused", caption, *plot)


def _recall(found: Findings, check: GoldCheck | None) -> Iterator[Panel]:
    """Measured for the classes that have enough hidden gold, and expected for the others."""
    classes, rows, tested = found.kind.classes, [], []
    level = found.ratings.level
    if check:
        gold, label = (positions(check.held.rows[name], classes) for name in ("gold", "label"))
        tested = np.bincount(gold, None, len(classes)).tolist()
        hits = np.bincount(gold, gold == label, len(classes))
    for k, share in enumerate(found.summary["recall"] or [None] * len(classes)):
        if tested and tested[k] >= _ENOUGH_GOLD:
            rows.append((k, *share_of(float(hits[k]), tested[k], level), plots.BLUE))
        elif share is not None:
            rows.append((k, share, share, share, plots.GREY))
    if len(rows) < 2:
        return
    table = pl.DataFrame(rows, ["code", "value", "low", "high", "colour"], orient="row")
    caption = "The share of the items that truly have a class, which also got it as their label."
    if len(table) > plots.MOST_NAMED:
        table = table.sort("value", "code").head(plots.MOST_NAMED)
        caption += f" These are the {len(table)} lowest."
    meanings = {
        plots.BLUE: f" Blue is measured on hidden gold, with a {interval_name(level)}.",
        plots.GREY: " Grey is what the probabilities lead one to expect, which gold would test.",
    }
    caption += "".join(text for colour, text in meanings.items() if colour in table["colour"])
    plot = plots.forest, table.with_columns(name=classes.gather(table["code"])), "Recall"
    yield panel("How much of each class is found", caption, *plot, shares=True, span=(0, 1))


class ClassView(View):
    baseline = "Majority vote"

    def panels(self) -> Iterator[Panel]:
        yield from super().panels()
        yield from _recall(self.found, self.check)
        yield from _confusions(self.found)


class GradeView(ClassView):
    perfect = "follows the truth exactly"

    def label_counts(self) -> pl.DataFrame:
        """In the order of the grades, if all are shown."""
        sizes = super().label_counts()
        if len(sizes) > MOST_BARS:
            return sizes
        return sizes[np.argsort(positions(sizes["label"], self.found.kind.classes))]
