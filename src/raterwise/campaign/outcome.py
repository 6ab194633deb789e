"""What a campaign has bought, as counts and as a `Result`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from raterwise import io, methods
from raterwise.analysis.findings import Findings
from raterwise.data.trusted import trusting
from raterwise.engine.blocks import Bools, Floats
from raterwise.errors import InputError
from raterwise.io.table import About, Table
from raterwise.kinds.build import build
from raterwise.kinds.domain import Domain
from raterwise.kinds.registry import Scheme
from raterwise.methods.auto import Auto
from raterwise.methods.base import Method
from raterwise.results.result import Result


@dataclass(frozen=True)
class Status:
    """Where a campaign stands. Amounts are in the unit of the raters' prices."""

    items: int
    rated_items: int
    raters: int
    ratings: int
    pending: int
    spent: float
    reserved: float
    """The price of the pending assignments."""
    budget: float | None
    late: int
    """Answers kept aside until the budget covers them."""


class Progress(NamedTuple):
    rated: int
    share: float
    """From 0 to 1. The work may end before it reaches 1."""
    more_may_come: bool
    """Whether answers are pending that may lead to further assignments."""
    capped: bool
    """Whether the rater has had as many as `per_rater` allows."""
    late: int


def money_like(spend: pl.DataFrame, status: Status) -> Callable[[float], str]:
    """How to print amounts: whole, to the cent, or to the places that prices and budget have."""
    prices = np.append(spend["price"].to_numpy(), [status.budget or 0, status.spent])
    places = next((n for n in (0, 2, 3, 4, 5) if np.allclose(prices.round(n), prices, 0)), 6)
    return f"{{:,.{places}f}}".format


@dataclass(frozen=True)
class Snapshot:
    """A copy of all that a result needs, so that the fit need not hold up the campaign."""

    status: Status
    rows: pl.DataFrame
    spend: pl.DataFrame
    late: pl.DataFrame
    items: pl.Series
    gold: Floats
    rated: Bools
    domain: Domain
    seed: int
    trusted: pl.Series
    """The trusted raters who have a rating."""
    columns: pl.DataFrame | None
    """`item` and its columns."""
    revision: int

    def result(self, method: str | Method = "auto") -> Result:
        chosen = methods.get(method)
        if self.rows.is_empty():
            raise InputError("the campaign has no ratings yet: ask, and tell it the answers")
        kind, known, given = self.domain.kind, ~np.isnan(self.gold), None
        if (used := known & self.rated).any():
            given = io.read_gold(self.domain.rows(self.items.filter(used), self.gold[used]))
        sure = "probability" in self.rows and isinstance(chosen, Auto) and kind.takes_probabilities
        rows = self.rows.drop("probability", strict=False)
        table = Table(rows, None, "campaign", about=About(self.columns), kept=self.rows)
        scheme = Scheme.given(kind, "the campaign was made so")
        ratings = build(table, scheme, given, probability="probability" if sure else None)
        unrated = self.items.filter(~self.rated).to_frame("item")
        if known.any():
            kind, gold = self.domain.recoded(ratings.kind, self.gold[~self.rated])
            ratings, unrated = replace(ratings, kind=kind), unrated.with_columns(gold=gold)
        ratings = replace(ratings, unrated=unrated)
        if 0 < len(self.trusted) < ratings.n_raters:
            ratings = trusting(ratings, self.trusted)
        return Result(Findings.of(ratings, chosen, self.seed))
