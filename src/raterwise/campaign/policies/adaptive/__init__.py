"""The default policy. docs/campaigns.md explains how it chooses."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from raterwise.campaign.board import UNLIMITED, Board
from raterwise.campaign.domain import is_number
from raterwise.campaign.policies.adaptive.matches import Matches
from raterwise.campaign.policies.adaptive.planner import Planner
from raterwise.campaign.policies.base import Chooser, Policy, check_count, check_share
from raterwise.errors import InputError

MOST_CELLS = 200_000_000
"""The most items times classes: 1.6 GB of probabilities."""


@dataclass(frozen=True)
class Adaptive(Policy):
    """The item and the rater with the greatest expected gain for the money, until items settle."""

    name: ClassVar[str] = "adaptive"
    confidence: float | None = None
    """For classes, where an item is settled. Left out, 0.95, or 0.9999 if there is a budget."""
    margin: float | None = None
    """The same on a scale, as half the width of the 90% interval.

    Left out, a tenth of the scale, or a millionth if there is a budget.
    """
    per_item: int | None = None
    """The most ratings for one item. Left out, 15, or no limit if there is a budget."""
    turn_away: bool | None = None
    """Whether a rater who asks for work gets none once a fair trial has shown them useless.

    Left out, it is so if there is a budget.
    """
    accuracy: float | None = None
    """For classes, stop once trusted answers bear out this share of right labels."""
    width: float | None = None
    """Stop once the interval of `rw.estimate` is this narrow. Trusted raters get random items."""
    of: Any = None
    by: str | None = None
    """As for that function: the class whose rate is wanted, and a column that groups the items."""

    def __post_init__(self) -> None:
        if self.confidence is not None:
            check_share("confidence", self.confidence)
        for name, value in ("margin", self.margin), ("width", self.width):
            if value is not None and not (is_number(value) and value > 0):
                raise InputError(f"{name} must be a number above 0, not {value!r}")
        if (self.accuracy and self.width) or (
            not self.width and (self.of, self.by) != (None, None)
        ):
            raise InputError("a target is an accuracy, or else a width with its `of` and `by`")
        if self.accuracy is not None:
            check_share("accuracy", self.accuracy)
        check_count("per_item", self.per_item)

    def check(self, board: Board) -> None:
        self.stops(board)
        if self.accuracy and not board.domain.right_or_wrong:
            raise InputError("accuracy is for classes and tags: here, give a margin or a width")
        if (self.accuracy or self.width) and not board.raters["trusted"].any():
            raise InputError("only a trusted rater can bear out a target: name one")
        if self.width:
            self._check_estimate(board)
        if len(board.items) * len(board.domain.examples) > MOST_CELLS:
            raise InputError(
                f"adaptive takes up to {MOST_CELLS:,} items times classes: "
                "split the campaign, or use kl-ucb"
            )

    def _check_estimate(self, board: Board) -> None:
        """Now, and not once ratings have been paid for."""
        of = None if self.of is None else pl.Series(np.atleast_1d(self.of).tolist())
        board.domain.kind.quantity(of)
        if of is not None:
            check_share("the width of a rate", self.width)
        if self.by not in (None, *board.catalogue.names):
            raise InputError(f"the items have no column {self.by!r}: give a table that has it")

    def start(self, board: Board, seed: int) -> Chooser:
        return (Matches if board.domain.compares else Planner)(self, board, seed)

    def turns_away(self, board: Board) -> bool:
        return board.budget is not None if self.turn_away is None else self.turn_away

    def stops(self, board: Board) -> tuple[float, int]:
        """The doubt at which an item is settled, and the most ratings that it may get."""
        budgeted = board.budget is not None
        most = int(self.per_item or (UNLIMITED if budgeted else 15))
        return board.domain.tolerance(self.confidence, self.margin, budgeted), most
