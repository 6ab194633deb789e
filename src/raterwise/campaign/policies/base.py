"""What a policy is. It only chooses: the campaign owns the budget, pending work and the log."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from raterwise.campaign.board import UNLIMITED, Board
from raterwise.campaign.domain import is_number, whole
from raterwise.errors import InputError


class Chooser(Protocol):
    """A policy at work on one board.

    All that it knows is derived from the board, which it reads when asked to choose. So it is
    never told of an answer, stores nothing, and can be dropped and started again at any time.
    """

    def choose(self, offered: np.ndarray) -> tuple[int, int] | None:
        """The next item and rater, or None if these raters have nothing useful to do.

        `offered` holds the sorted codes of active raters whose price the budget covers.
        """


@dataclass(frozen=True)
class Policy(ABC):
    """The options of a way to choose, as plain values."""

    name: ClassVar[str]

    @abstractmethod
    def start(self, board: Board, seed: int) -> Chooser:
        """Begin to choose on `board`, which may already hold any amount of work."""

    def check(self, board: Board) -> None:  # noqa: B027
        """Raise InputError if these options do not suit the campaign."""


def check_count(option: str, value: int | None) -> None:
    if value is not None:
        whole(value, option, 1, UNLIMITED)


def check_share(option: str, value: Any, ends: bool = False) -> None:
    """Refuse an option that is not between 0 and 1, with or without the `ends`."""
    if not (is_number(value) and (0 <= value <= 1 if ends else 0 < value < 1)):
        raise InputError(f"{option} must be a number between 0 and 1, not {value!r}")
