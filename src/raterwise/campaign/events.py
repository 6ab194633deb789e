"""Every change to a campaign is an event, and the journal of events is its stored truth."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from raterwise.campaign.policies.base import Policy
from raterwise.campaign.roster import Id
from raterwise.kinds.domain import Domain

Standing = Literal["active", "left", "blocked"]
Medium = Literal["text", "image", "audio", "video"]


@dataclass(frozen=True)
class Settings:
    """What a campaign was created with, which is its first event."""

    domain: Domain
    policy: Policy
    budget: float | None
    seed: int
    lease: float | None
    instructions: str
    per_rater: int | None = None
    shuffle: bool = False


@dataclass(frozen=True)
class RatersAdded:
    ids: list[Id]
    costs: np.ndarray
    trusted: np.ndarray


@dataclass(frozen=True)
class ItemsAdded:
    ids: list[Id]
    gold: np.ndarray
    """The coded answer of each item, or NaN."""
    counts: np.ndarray
    """How many raters may get each item, or -1 for anyone."""
    eligible: np.ndarray
    """The codes of those raters, item after item, each item's in order."""
    compared: list[Id] = field(default_factory=list)
    """Where `ids` are pairs, the new items that they are made of."""


@dataclass(frozen=True)
class StandingChanged:
    rater: int
    standing: Standing


@dataclass(frozen=True)
class BudgetChanged:
    budget: float | None


@dataclass(frozen=True)
class ColumnsGiven:
    """What is known of some items, by code."""

    items: list[int]
    columns: dict[str, list[Any]]
    shown: dict[str, Medium]
    """The columns that raters see, in order, and as what."""


@dataclass(frozen=True)
class GoldGiven:
    items: list[int]
    gold: np.ndarray
    """The coded answer of each item. NaN takes it back."""
    settled: bool
    """Whether the items are done with. Otherwise they serve as tests."""


@dataclass(frozen=True)
class KeptAside:
    """An answer that came after its lease had ended and its budget had gone to other work."""

    item: int
    rater: int
    value: float
    probability: float | None = None


@dataclass(frozen=True)
class TokenChanged:
    """The one token of a rater, or of `OWNER_CODE`, now has this SHA-256 digest, or is revoked."""

    holder: int
    digest: str | None


@dataclass(frozen=True)
class NoteSet:
    """Something that the service keeps with the campaign, as plain values."""

    key: str
    value: Any


@dataclass(frozen=True)
class Upgraded:
    """An older release that still has the store open cannot read this, and so writes no more."""

    format: int


OWNER_CODE = -1

Moves = np.ndarray
"""An array of `board.MOVE`: pairs that enter a state."""

Event = (
    Settings
    | RatersAdded
    | ItemsAdded
    | ColumnsGiven
    | GoldGiven
    | StandingChanged
    | BudgetChanged
    | KeptAside
    | TokenChanged
    | NoteSet
    | Upgraded
    | Moves
)


class StoreError(OSError):
    """The store could not be read or written. Nothing saved is lost: repeat the call later."""
