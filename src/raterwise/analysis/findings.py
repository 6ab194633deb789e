"""What a fit shows, as polars tables that are each worked out on first use."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.analysis.alpha import usual_alpha, why_low
from raterwise.analysis.graph import Graph, rating_graph
from raterwise.data.coding import positions
from raterwise.data.ratings import Ratings, is_answer, raters_per_item
from raterwise.data.sorting import sort_order
from raterwise.engine.blocks import Array, Block, PerBlock
from raterwise.errors import count
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method, Posterior, as_frame

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind

_CHANCE, _SKILLED = 0.05, 0.3
"""An alpha below the first is hardly what skill would give, unless a few raters have it all:
then their reliability is surely above the second."""
_ENOUGH_ITEMS = 10
"""On fewer, a low alpha shows nothing. That of a single item is always 0."""


def _with_gold(rows: pl.DataFrame, gold: Array, kind: "Kind") -> pl.DataFrame:
    """The rows, in which each known answer takes the place of the estimate."""
    if not (known := is_answer(gold)).any():
        return rows
    return rows.with_columns(
        pl.when(pl.Series(known)).then(value).otherwise(name).alias(name)
        for name, value in kind.known(pl.lit(kind.decode(gold))).items()
        if name in rows.columns
    )


def _item_rows(
    block: Block,
    ids: pl.Series,
    estimates: Array,
    kind: "Kind",
    probabilistic: bool,
    titles: list[str],
    *extra: Array,
) -> pl.DataFrame:
    labels = kind.labels(block, ids, estimates, probabilistic)
    votes, own = raters_per_item(block).round().astype(np.int64), zip(titles, extra, strict=True)
    rows = as_frame({"item": ids, **labels, "ratings": votes, **dict(own)})
    return _with_gold(rows, block.gold, kind)


def _with_trusted(
    _block: Block | None, rows: pl.DataFrame, theirs: pl.DataFrame | None, disputed: pl.Series
) -> pl.DataFrame:
    """Count the trusted raters' ratings. Where they disagree, their own vote is the label."""
    in_dispute = pl.Series(positions(rows["item"], disputed) >= 0)
    if theirs is not None:
        at = pl.Series(positions(rows["item"], theirs["item"]))
        theirs = theirs.select(pl.all().gather(at.set(at < 0, None)))
        shared = [name for name in theirs.columns[1:] if name in rows and name != "ratings"]
        rows = rows.with_columns(
            *(theirs[name].zip_with(in_dispute, rows[name]) for name in shared),
            rows["ratings"] + theirs["ratings"].fill_null(0),
        )
    return rows.with_columns(disputed=in_dispute)


def _disputed_rows(_block: Block, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter("disputed")


def _no_rows(_block: Block, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.clear()


def what_was_read(ratings: Ratings) -> dict[str, Any]:
    """The part of a summary that needs no fit."""
    origin, votes, unrated = ratings.provenance, ratings.n_votes, ratings.n_unrated
    if ratings.trusted and (aside := ratings.trusted.aside) and ratings.unrated is not None:
        votes += aside.n_votes
        unrated = int((positions(ratings.unrated["item"], aside.item_ids()) < 0).sum())
    return {
        "kind": ratings.kind.name,
        "kind_reason": origin.kind_reason,
        "format": origin.format,
        "columns": origin.roles,
        "items": ratings.n_items + ratings.n_unrated,
        "raters": ratings.n_raters,
        "ratings": votes + origin.repeats,
        "repeats": origin.repeats,
        "unrated_items": unrated,
        "left_out": origin.left_out,
    }


@dataclass(frozen=True)
class Findings:
    """The tables behind a `Result`."""

    ratings: Ratings
    method: Method
    fit: Fit
    seed: int

    @classmethod
    def of(cls, ratings: Ratings, method: Method, seed: int = 0) -> "Findings":
        """Fit the method."""
        ratings.kind.check(method)
        progress.say(f"Fitting {method.name}")
        return cls(ratings, method, ratings.kind.fit(ratings, method, seed), seed)

    @property
    def kind(self) -> "Kind":
        return self.ratings.kind

    @cached_property
    def posterior(self) -> Posterior:
        """That of the kind's default model, so that no verdict depends on the method."""
        found = self.fit.posterior or self.kind.fit(self.ratings, Auto(), self.seed).posterior
        assert found is not None
        return found

    @cached_property
    def aside(self) -> "Findings | None":
        """The plain vote of the trusted raters among themselves."""
        if (ratings := self.ratings.trusted and self.ratings.trusted.aside) is None:
            return None
        return Findings.of(replace(ratings, kind=self.kind), self.kind.baseline(), self.seed)

    @cached_property
    def _trusted_say(self) -> tuple[pl.DataFrame | None, pl.Series] | None:
        """The arguments of `_with_trusted`. Both items of a disputed comparison are disputed."""
        if not (trusted := self.ratings.trusted):
            return None
        if self.kind.links_items:
            return None, pl.concat(trusted.disputed.struct.unnest().get_columns())
        return self.aside.items if self.aside else None, trusted.disputed

    def _trusting(self, rows: pl.DataFrame) -> pl.DataFrame:
        return _with_trusted(None, rows, *self._trusted_say) if self._trusted_say else rows

    @cached_property
    def item_rows(self) -> PerBlock:
        """The rows of the item table for each block, kept beside it."""
        fit, extra = self.fit, self.kind.item_columns(self)
        args = self.ratings.items, fit.estimates, self.kind, fit.probabilistic, list(extra)
        rows = self.ratings.blocks.map(_item_rows, *args, *extra.values())
        if self._trusted_say and not self.kind.links_items:
            return self.ratings.blocks.map(_with_trusted, rows, *self._trusted_say)
        return rows

    @cached_property
    def unrated_rows(self) -> list[pl.DataFrame]:
        """The rows of any items without a rating. Their label is null, unless the gold has it."""
        unrated = self.ratings.unrated
        if unrated is None or unrated.is_empty():
            return []
        empty = next(self.ratings.blocks.each(_no_rows, self.item_rows))
        rows = pl.concat(
            [empty, unrated.select("item", ratings=pl.lit(0, pl.Int64))], how="diagonal"
        )
        if "gold" in unrated:
            rows = _with_gold(rows, unrated["gold"].to_numpy(), self.kind)
        return [rows if self.kind.links_items else self._trusting(rows)]

    @cached_property
    def own_items(self) -> pl.DataFrame | None:
        rows = self.kind.own_items(self)
        return None if rows is None else self._trusting(rows)

    @cached_property
    def items(self) -> pl.DataFrame:
        if self.own_items is not None:
            return self.own_items
        blocks = self.ratings.blocks
        table = pl.concat([*blocks.gather(self.item_rows), *self.unrated_rows])
        return table[sort_order(table["item"])] if blocks.remote or self.unrated_rows else table

    @cached_property
    def raters(self) -> pl.DataFrame:
        progress.say("Judging the raters")
        ids: Columns = {"rater": self.ratings.raters, "ratings": self.ratings.per_rater.astype(int)}
        table = as_frame({**ids, **self.posterior.raters(), **self.fit.rater_columns})
        if not (trusted := self.ratings.trusted):
            return table
        unseen = trusted.aside.per_rater.astype(int) if trusted.aside else 0
        others, ends = pl.when(pl.Series(~trusted.raters)), ("reliability", "low", "high")
        return table.with_columns(
            table["ratings"] + unseen,
            *(
                others.then(name).otherwise(1.0 if name in ends else None)
                for name in table.columns[2:]
            ),
        )

    @cached_property
    def probabilities(self) -> pl.DataFrame:
        table = self.kind.probabilities(self)
        if not self.aside or self.kind.links_items:
            return table
        theirs = self.aside.probabilities
        table = pl.concat([table.join(theirs, "item", "anti", maintain_order="left"), theirs])
        return self.items.select("item").join(table, "item", maintain_order="left_right")

    @cached_property
    def confusions(self) -> pl.DataFrame:
        """rater, truth, answer, probability, count. Empty cells have no row."""
        cells, classes = self.posterior.confusions(), self.kind.classes
        names = {"rater": self.ratings.raters, "truth": classes, "answer": classes}
        return cells.select(
            *(values.gather(cells[column]).alias(column) for column, values in names.items()),
            probability=pl.col("count") / pl.col("count").sum().over("rater", "truth"),
            count="count",
        )

    def review(self, most: int) -> pl.DataFrame:
        """The trusted raters' disputes, then the kind's own list."""
        rows = self.kind.review(self, most)
        if not self._trusted_say or (disputed := self._trusted_say[1]).is_empty():
            return rows
        if (first := self.own_items) is None:
            parts = self.ratings.blocks.each(_disputed_rows, self.item_rows)
            first = pl.concat([*parts, *self.unrated_rows])
        first = first.filter("disputed")
        first = first[np.argsort(positions(first["item"], disputed.unique(maintain_order=True)))]
        return pl.concat([first, rows.filter(~pl.col("disputed"))], how="diagonal").head(most)

    @cached_property
    def votes(self) -> Ratings:
        return self.kind.votes(self.ratings)

    @cached_property
    def graph(self) -> Graph:
        progress.say("Measuring how well the raters are connected")
        return rating_graph(self.votes)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        ratings, fit, origin = self.ratings, self.fit, self.ratings.provenance
        advice, trusted = [], ratings.trusted
        overlap: dict[str, Any] = {}
        explained: list[str] = []
        if self.kind.shows_overlap:
            advice = self.graph.advice(self.method.name)
            overlap = {
                "alpha": usual_alpha(self.votes),
                "graph": self.graph.summary(self.raters["reliability"].to_numpy()),
            }
            alpha, skilled = overlap["alpha"], pl.col("low").is_between(_SKILLED, 1, "none")
            explained = why_low(alpha, self.votes)
            low = alpha is not None and alpha < _CHANCE and ratings.n_items >= _ENOUGH_ITEMS
            if low and self.raters.filter(skilled).is_empty():
                overlap["like_chance"] = True
                advice.append(
                    f"The raters agree {'hardly' if alpha > 0 else 'no'} more than chance (alpha "
                    f"{alpha:z.2f}), so the labels may mean little. Check the task and the columns "
                    "that were read, and test the labels on gold."
                )
        if trusted and len(trusted.disputed):
            advice.append(
                f"The trusted raters disagree on {count(len(trusted.disputed), 'item')}, which "
                "the other raters do not settle. The review list starts with them."
            )
        if not fit.converged:
            advice.append(
                f"The fit had not settled after {fit.iterations} rounds. "
                "From Python, give the method a larger max_iter."
            )
        common = {
            "method": self.method.name,
            "options": asdict(self.method),
            **what_was_read(ratings),
            "gold": ratings.n_gold,
            "gold_left_out": origin.gold_left_out,
            "seed": self.seed,
            "level": ratings.level,
            "iterations": fit.iterations,
            "converged": fit.converged,
            "flags": dict(self.raters["flag"].drop_nulls().value_counts().sort("flag").rows()),
            **overlap,
            "notes": [*origin.notes, *fit.notes, *explained],
            "advice": advice,
        }
        if trusted:
            assert ratings.unrated is not None
            common["gold"] += int(is_answer(ratings.unrated["gold"].to_numpy()).sum())
            common["trusted"] = ratings.raters.filter(trusted.raters).to_list()
            common["disputed"] = len(trusted.disputed)
        return self.kind.summary(self, common)
