"""Answers that are a list of tags. An empty list says that no tag applies."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.data.coding import encode, positions
from raterwise.data.joining import joined
from raterwise.data.labels import Labels, match, no_answer
from raterwise.data.ratings import History, Ratings
from raterwise.engine.blocks import Array, Block, Bools, Floats, Ints
from raterwise.errors import InputError, examples
from raterwise.io.cells import as_tags
from raterwise.io.table import Table
from raterwise.kinds.base import Kind, Listed
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.structured.groups import as_lists
from raterwise.kinds.tags.model import N_CELLS, confidence, fit_tags
from raterwise.kinds.tags.sets import as_bits, as_sets, flatten, holding, typed_lists
from raterwise.kinds.tags.view import TagView
from raterwise.methods.base import Columns, Fit, Method
from raterwise.methods.majority import Majority

MOST_ANSWERS = 1_000_000_000
"""The most ratings times tags."""
MOST_DECISIONS = 200_000_000
"""The most items times tags, each of which takes 10 bytes."""
MOST_TAGS = 5_000
_HOW = (
    "Each tag was decided by itself, and a label's confidence is that all of them are right. "
    "In the reasons for raters' flags, an item counts once for each tag."
)


def _names(lists: pl.Series, counts: Ints, classes: Listed) -> Labels:
    """The tags of these lists, whose spellings are merged as those of classes are."""
    row, written = flatten(lists)
    if written.is_empty():
        raise InputError("every list of tags is empty: name the column of answers with --label")
    spelled, spellings = encode(written)
    return Classes.distinct(spellings, np.bincount(spelled, counts[row]), classes)


def _check_size(names: pl.Series, most: int) -> None:
    if len(names) > most:
        raise InputError(
            f"there are {len(names):,} different tags, such as {examples(names)}, and the limit "
            f"for this many ratings is {most:,}: drop the rare tags, or split the items"
        )


@dataclass(frozen=True, eq=False)
class Tags(Kind):
    """The answers are the distinct sets. Each tag is a yes-or-no question for a class method."""

    names: pl.Series = field(default_factory=pl.Series)

    name = "tags"
    default_model = Classes.default_model
    stands_for = (Classes.name,)
    shows_overlap = False
    n_moments = 0
    view = TagView

    @classmethod
    def recognise(cls, table: Table) -> str | None:
        dtype = table.rows["label"].dtype
        plain = isinstance(dtype, pl.List) and dtype.inner != pl.Struct
        return "each label is a list" if plain and not table.pairwise else None

    @classmethod
    def prepare(cls, table: Table) -> Table:
        table = super().prepare(table)
        return replace(table, rows=table.rows.with_columns(as_tags(table.rows["label"])))

    @classmethod
    def distinct(cls, spellings: pl.Series, counts: Ints, classes: Listed) -> Labels:
        names = _names(spellings, counts, classes)
        _check_size(names.values, min(MOST_TAGS, MOST_ANSWERS // counts.sum()))
        code, sets = encode(as_sets(spellings, names.values))
        return Labels(sets.drop_nulls(), code - sets.null_count(), names.notes)  # Null sorts first.

    @classmethod
    def of(cls, answers: pl.Series, classes: Listed, reason: str) -> Self:
        return cls(answers, _names(answers, np.ones(len(answers), int), classes).values)

    @cached_property
    def bits(self) -> Array:
        return as_bits(self.answers, self.names)

    @property
    def classes(self) -> pl.Series:
        return self.names

    @property
    def expected(self) -> str:
        return f"lists of {examples(self.names, 8)}"

    def blank(self, raw: pl.Series) -> Bools:
        lists = as_tags(raw)
        single = lists.list.len().eq_missing(1).to_numpy()
        return lists.is_null().to_numpy() | (single & no_answer(lists.list.first(), self.names))

    def parse(self, raw: pl.Series) -> Ints:
        if raw is self.answers:  # As when the ratings are built, and there may be very many.
            return np.arange(len(raw), dtype=np.int32)
        raw = typed_lists(raw, self.names)
        return positions(as_sets(raw, self.names), self.answers).astype(np.int32)

    def with_answers(self, raw: pl.Series, new_classes: bool) -> Self:
        """Any set of the known tags. A tag that no rater gave is likelier a slip than new."""
        raw = typed_lists(raw, self.names)
        written = flatten(raw)[1].unique().sort()
        unknown = written.filter((match(written, self.names) < 0) & ~no_answer(written))
        if new_classes and len(unknown):
            raise InputError(
                f"the gold has the tag {examples(unknown)}, but the ratings are {self.expected}: "
                "spell it like the ratings, or list all the tags as classes"
            )
        return super().with_answers(as_sets(raw, self.names), new_classes)

    def distance(self, a: Array, b: Array) -> Floats:
        """Jaccard's: the share of the tags in either list that are not in both."""
        apart, either = np.zeros((2, len(a)))
        for byte in self.bits.T:
            apart += np.bitwise_count(byte[a] ^ byte[b])
            either += np.bitwise_count(byte[a] | byte[b])
        return apart / either.clip(1)

    def quantity(self, of: pl.Series | None) -> Callable[[Array], Floats]:
        held = [holding(self.bits, tag) for tag in self._places(of)]
        return np.any(held, axis=0).astype(float).take

    def baseline(self) -> Method:
        return Majority()

    def fit(self, ratings: Ratings, method: Method, seed: int) -> Fit:
        _check_size(self.names, MOST_DECISIONS // ratings.n_items)
        return replace(fit_tags(ratings, self.bits, method, seed), notes=(_HOW,))

    @property
    def cost(self) -> float:
        return len(self.names)

    def steps(self, found: Findings) -> list[str]:
        return ["Each tag was decided by itself, as a yes-or-no question."]

    def labels(
        self, block: Block, ids: pl.Series, estimates: Array, probabilistic: bool
    ) -> Columns:
        item, tag = np.nonzero(estimates["applies"])
        return {
            "label": as_lists(item, self.names.gather(tag), len(ids)),
            "confidence": confidence(estimates) if probabilistic else np.full(len(ids), np.nan),
            "tied": np.count_nonzero(estimates["tied"], axis=1) > 0,
        }

    def _probability_rows(
        self, block: Block, ids: pl.Series, estimates: Array, probabilistic: bool
    ) -> pl.DataFrame:
        chance, known = np.where(probabilistic, estimates["probability"], np.nan), block.gold >= 0
        chance[known] = np.unpackbits(self.bits[block.gold[known]], 1, len(self.names), "little")
        item, tag = np.divmod(np.arange(chance.size), len(self.names))
        names = {"item": ids.gather(item), "label": self.names.gather(tag)}
        return pl.DataFrame({**names, "probability": chance.ravel()}, nan_to_null=True)

    def probabilities(self, found: Findings) -> pl.DataFrame:
        """The probability that each tag applies to each item."""
        args = found.ratings.items, found.fit.estimates, found.fit.probabilistic
        return pl.concat(list(found.ratings.blocks.each(self._probability_rows, *args)))

    def judged(self, found: Findings, given: pl.DataFrame) -> pl.DataFrame:
        """The probability that the list has just the tags that apply."""
        table, right = found.probabilities, np.ones(len(given))
        chance = table["probability"].to_numpy().reshape(-1, len(self.names))
        item = positions(given["item"], table["item"].gather_every(len(self.names)))
        bits = self.bits[self.parse(given["label"])]
        for tag, own in enumerate(chance.T):
            right *= np.where(holding(bits, tag), own[item], 1 - own[item])
        return given.with_columns(probability=pl.Series(right, nan_to_null=True))

    def review(self, found: Findings, most: int) -> pl.DataFrame:
        """The items without a label, then the least certain."""
        order = pl.col("label").is_not_null(), pl.col("confidence").round(9), ~pl.col("tied")
        return found.items.sort(*order, "item", nulls_last=True).head(most)

    def _items_per_tag(self, _block: Block, rows: pl.DataFrame) -> Ints:
        return np.bincount(positions(flatten(rows["label"])[1], self.names), None, len(self.names))

    def summary(self, found: Findings, common: dict[str, Any]) -> dict[str, Any]:
        sizes = found.ratings.blocks.sum(self._items_per_tag, found.item_rows)
        return super().summary(found, common) | {"items_per_tag": sizes.tolist()}

    def with_classes(self, saved: pl.Series) -> Self:
        names = joined(self.names, saved.filter(match(saved, self.names) < 0))
        return replace(self, answers=self.answers.cast(pl.List(names.dtype)), names=names)

    def continuing(self, saved: pl.Series, listed: bool) -> Self:
        Classes(self.names).continuing(saved, listed)  # It refuses the model of another task.
        return self.with_classes(saved)

    def recoded(self, history: History, saved: pl.Series) -> History:
        return history._replace(truth=match(saved, self.names).astype(np.int64)[history.truth])

    @classmethod
    def check_history(cls, history: History, n_raters: int, classes: pl.Series) -> bool:
        cells = history._replace(answer=history.answer * 0)
        in_range = np.isin(history.answer, range(N_CELLS)).all()
        return bool(in_range) and super().check_history(cells, n_raters, classes)
