"""How far the raters agree with each other, with no claim about the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from raterwise import io
from raterwise.analysis import icc, kappa
from raterwise.analysis.alpha import ORDERED, Alpha, alpha_with_interval, why_low
from raterwise.analysis.findings import what_was_read
from raterwise.data.ratings import (
    Ratings,
    concatenated,
    itself,
    per_rating,
    raters_per_item,
    subset,
)
from raterwise.data.sorting import sort_order
from raterwise.engine.blocks import Array, Block
from raterwise.errors import InputError
from raterwise.intervals import LEVEL, checked_level, interval_name
from raterwise.io.table import Library
from raterwise.kinds.registry import at_level
from raterwise.methods.base import as_frame
from raterwise.methods.pairs import too_many_pairs
from raterwise.results import paragraphs
from raterwise.results.outputs import write_files
from raterwise.results.reading import ReadKeywords, Request, takes_reading

_POWERS = {"linear": 1, "quadratic": 2}
_MOST_WEIGHTED = 1000
_UNDEFINED = dict.fromkeys(("fleiss", "fleiss_low", "fleiss_high", "ac1", "ac1_low", "ac1_high"))


def _kappa(name: str, doc: str | None = None) -> Any:
    return property(lambda found: found._kappas[name], doc=doc)


@dataclass(frozen=True, repr=False)
class Agreement:
    """Each measure is worked out on first use. One that is undefined is None: see `undefined`."""

    ratings: Ratings
    """With a vote for each rater and item."""
    level: str
    facts: dict[str, Any]
    """What was read."""
    library: Library = "polars"
    inputs: Sequence[Any] = ()
    weights: str = "quadratic"
    """Those of the weighted kappa."""

    @cached_property
    def _votes(self) -> Block:
        return concatenated(self.ratings.blocks.each(itself))

    @cached_property
    def _sizes(self) -> Array:
        return raters_per_item(self._votes).round().astype(np.int64)

    @cached_property
    def _pairable(self) -> Block:
        return subset(self._votes, per_rating(self._votes, self._sizes > 1))

    @property
    def _no_kappa(self) -> str | None:
        if "nominal" in (levels := self.ratings.kind.levels):
            return None
        return "numbers have no classes" if "interval" in levels else "kappa is for classes"

    @cached_property
    def _why_not(self) -> str | None:
        """Why no measure is defined, if none is."""
        label = self._pairable.label
        if np.count_nonzero(self.ratings.per_rater) < 2:
            return "there is only one rater"
        if not len(label):
            return "no item has two raters"
        if label.min() == label.max():
            return "all the ratings of shared items are the same, which chance would also give"
        return None

    @cached_property
    def _why_no_pairs(self) -> str | None:
        return self._why_not or self._no_kappa or too_many_pairs(self.ratings)

    @cached_property
    def _alpha(self) -> Alpha | None:
        if self._why_not:
            return None
        return alpha_with_interval(self.ratings, self._pairable, self.level)

    @cached_property
    def _by_item(self) -> dict[str, Array]:
        if "interval" in self.ratings.kind.levels:
            return kappa.item_spread(self._votes)
        return {} if self._no_kappa else kappa.item_agreement(self._votes)

    @property
    def alpha(self) -> float | None:
        """Krippendorff's alpha at `level`."""
        return self._alpha.value if self._alpha else None

    @property
    def low(self) -> float | None:
        """With `high`, an interval for the alpha of these raters on more items like these."""
        return self._alpha.low if self._alpha else None

    @property
    def high(self) -> float | None:
        return self._alpha.high if self._alpha else None

    @property
    def observed(self) -> float | None:
        """The share of pairs of raters who give an item the same class, averaged over items."""
        if self._no_kappa or not len(self._pairable.label):
            return None
        return float(np.nanmean(self._by_item["agreement"]))

    @cached_property
    def _kappas(self) -> dict[str, float | None]:
        if self._why_not or self._no_kappa:
            return _UNDEFINED
        ratings, agreement = self.ratings, self._by_item["agreement"][self._sizes > 1]
        fleiss, ac1 = kappa.fleiss_and_ac1(
            self._pairable, agreement, ratings.n_classes, ratings.level
        )
        return dict(zip(_UNDEFINED, (*fleiss, *ac1), strict=True))

    fleiss = _kappa("fleiss", "Fleiss' kappa. Items may differ in their number of raters.")
    fleiss_low = _kappa("fleiss_low", "With `fleiss_high`, its interval.")
    fleiss_high = _kappa("fleiss_high")
    ac1 = _kappa("ac1", "Gwet's AC1, which stays high where one class prevails.")
    ac1_low = _kappa("ac1_low", "With `ac1_high`, its interval.")
    ac1_high = _kappa("ac1_high")

    @property
    def undefined(self) -> dict[str, str]:
        """Why each of alpha, interval, fleiss and cohen is missing, for those that are."""
        no_interval = None
        if self.alpha == 1:
            no_interval = "no item shows any disagreement, so leaving items out changes nothing"
        elif self.low is None:
            no_interval = "it needs three shared items, whose ratings vary whichever is left out"
        reasons = {
            "alpha": self._why_not,
            "interval": self._why_not or no_interval,
            "fleiss": self._why_not or self._no_kappa,
            "cohen": self._why_no_pairs,
        }
        return {measure: reason for measure, reason in reasons.items() if reason}

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`cohen`, always in polars."""
        ratings, credit = self.ratings, None
        if ratings.kind.levels[0] in ORDERED and 1 < ratings.n_classes <= _MOST_WEIGHTED:
            value = ratings.kind.quantity(None)(np.arange(ratings.n_classes))
            credit = 1 - np.abs((value - value[:, None]) / np.ptp(value)) ** _POWERS[self.weights]
        if not self._why_no_pairs:
            return kappa.cohen_kappas(ratings, self._pairable, credit)
        types = dict.fromkeys(("first", "second"), ratings.raters.dtype) | {"items": pl.Int64()}
        none = pl.DataFrame(
            schema={name: types.get(name, pl.Float64) for name in kappa.PAIR_COLUMNS}
        )
        return none.drop(kappa.WEIGHTED) if credit is None else none

    @cached_property
    def forms(self) -> pl.DataFrame:
        """`icc`, always in polars."""
        kind, shared = self.ratings.kind, self._pairable
        if self._why_not or kind.levels[0] not in ORDERED:
            return pl.DataFrame(schema=icc.SCHEMA)
        return icc.intraclass(shared, kind.quantity(None)(shared.label), self.ratings.level)

    @cached_property
    def _classes(self) -> pl.DataFrame:
        ratings = self.ratings
        if own := ratings.kind.class_agreement(ratings):
            return as_frame(own)
        if self._no_kappa:
            measures = dict.fromkeys(("agreement", "alpha"), pl.Float64)
            return pl.DataFrame(
                schema={"label": ratings.classes.dtype, "ratings": pl.Int64, **measures}
            )
        n = ratings.per_class.round().astype(np.int64)
        return as_frame({"label": ratings.classes, "ratings": n, **kappa.class_agreement(ratings)})

    @cached_property
    def _items(self) -> pl.DataFrame:
        alpha = np.full(len(self._sizes), np.nan)
        if self._alpha:
            alpha[self._sizes > 1] = self._alpha.by_item
        columns = {"ratings": self._sizes, "alpha": alpha, **self._by_item}
        table = as_frame({"item": self.ratings.item_ids(), **columns})
        if (unrated := self.ratings.unrated) is None or unrated.is_empty():
            return table
        blank = unrated.select("item", ratings=pl.lit(0, pl.Int64))
        table = pl.concat([table, blank], how="diagonal")
        return table[sort_order(table["item"])]

    @cached_property
    def cohen(self) -> Any:
        """first, second, items, agreement, kappa, low, high: Cohen's kappa of raters who met.

        Grades also have weighted, weighted_low and weighted_high.
        """
        return io.to_library(self.pairs, self.library)

    @cached_property
    def icc(self) -> Any:
        """form, icc, low, high: Shrout and Fleiss's six. Empty unless for numbers or grades."""
        return io.to_library(self.forms, self.library)

    @property
    def methods(self) -> str:
        """A paragraph for a paper on what was measured, with its references."""
        return paragraphs.of_agreement(self)

    @cached_property
    def classes(self) -> Any:
        """label, ratings, agreement, alpha. Empty for numbers."""
        return io.to_library(self._classes, self.library)

    @cached_property
    def items(self) -> Any:
        """item, ratings, alpha, agreement, entropy. For numbers: item, ratings, alpha, spread."""
        return io.to_library(self._items, self.library)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What was read and the single figures, as plain values."""
        measures = "level", "alpha", "low", "high", *_UNDEFINED, "observed", "undefined"
        return {
            **{name: getattr(self, name) for name in measures},
            "interval_level": self.ratings.level,
            **self.facts,
            "shared_items": int(np.count_nonzero(self._sizes > 1)),
            "notes": [*self.ratings.provenance.notes, *why_low(self.alpha, self.ratings)],
        }

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the tables and the summary, under names that `aggregate` does not use."""
        tables = {"items": self._items, "classes": self._classes, "cohen": self.pairs}
        tables["icc"] = self.forms
        files = {f"agreement-{name}.csv": table for name, table in tables.items()}
        return write_files(folder, {**files, "agreement.json": self.summary}, self.inputs)

    def __str__(self) -> str:
        if self.alpha is None:
            return f"Krippendorff's alpha is undefined: {self._why_not}"
        text = f"Krippendorff's alpha {self.alpha:.3f} ({self.level})"
        if self.low is None:
            return text
        return f"{text}, {interval_name(self.ratings.level)} {self.low:.3f} to {self.high:.3f}"

    def __repr__(self) -> str:
        return "\n".join([f"<Agreement: {self}>", *why_low(self.alpha, self.ratings)])


@takes_reading
def agreement(
    ratings: Any,
    *,
    level: float = LEVEL,
    weights: str = "quadratic",
    **reading: Unpack[ReadKeywords],
) -> Agreement:
    """Measure how far the raters agree.

    `kind` may also be a level of measurement: `nominal`, `interval` or `ratio`.
    `level` is that of the intervals. `weights`, `linear` or `quadratic`, are those of the weighted
    kappa of grades.
    """
    level = checked_level(level)
    if weights not in _POWERS:
        raise InputError(f"the weights must be linear or quadratic, not {weights!r}")
    kind, scale = at_level(name) if (name := reading.get("kind")) else (None, None)
    reading["kind"] = None if isinstance(ratings, Ratings) else kind
    request = Request.of(reading)
    coded, library = request.read(ratings)
    votes = replace(coded.kind.votes(coded), level=level)
    if scale is None or (kind == coded.kind.name and scale not in votes.kind.levels):
        scale = votes.kind.levels[0]
    if scale not in votes.kind.levels:
        raise InputError(
            f"these ratings are coded as {coded.kind.name}, which has no {scale} level"
        )
    found = Agreement(votes, scale, what_was_read(coded), library, request.inputs(ratings), weights)
    if scale == "ratio" and (least := found._votes.label.min()) < 0:
        raise InputError(
            f"a ratio scale starts at 0, and there is a rating of {least:g}: use interval"
        )
    return found
