"""What a method is, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import polars as pl

from raterwise.data.ratings import History, Ratings
from raterwise.engine.blocks import Array, Local
from raterwise.errors import InputError
from raterwise.methods.online import Online

CLASSES = frozenset({"categorical", "ordinal"})
NUMBERS = frozenset({"numeric"})
PAIRS = frozenset({"pairwise"})
ANY_KIND = frozenset[str]()

MOST_CELLS = 100_000_000
"""The most parameters of all raters together: 800 MB for each copy."""

Columns = Mapping[str, Array | pl.Series]
"""Named columns of one length. NaN stands for null."""


def as_frame(columns: Columns) -> pl.DataFrame:
    """`pl.DataFrame(nan_to_null=True)` would start a pool of threads, which takes milliseconds."""
    return pl.DataFrame([pl.Series(name, own, nan_to_null=True) for name, own in columns.items()])


class Posterior(Protocol):
    """What a kind's default model has learnt. Each member is worked out when it is asked for."""

    def raters(self) -> Columns:
        """reliability, low, high, flag and reason, then the kind's own columns. By rater code."""

    def gain(self) -> Local:
        """For each item, the expected fall in error from one more rating by a typical rater."""

    def history(self) -> History:
        """What this batch, with the history that it was given, leaves for a saved model."""

    def online(self) -> Online:
        """The model as a campaign uses it between two fits."""
        raise InputError("a campaign cannot choose raters for this kind of answer")

    def confusions(self) -> pl.DataFrame:
        """rater, truth, answer and count, in codes. Only classes have any."""
        codes = dict.fromkeys(("rater", "truth", "answer"), pl.Int64)
        return pl.DataFrame(schema={**codes, "count": pl.Float64})


@dataclass(frozen=True)
class Fit:
    """A fitted method, still in codes."""

    estimates: Local
    """From `Ratings.estimate`, a float64 row for each item, which the kind turns into a label.

    For classes the row holds the probability of each class. For numbers it holds the value and
    the two ends of its interval, or NaN for them. Gold overrides the rows afterwards.
    """
    probabilistic: bool = True
    """False if the rows are only scores to be compared, so that there is no confidence to give."""
    rater_columns: Mapping[str, Array] = field(default_factory=dict)
    """The method's own parameters for each rater, such as `weight`. They join the rater table."""
    item_columns: Mapping[str, Local] = field(default_factory=dict)
    """The same for each item, such as `difficulty`."""
    iterations: int = 0
    converged: bool = True
    notes: tuple[str, ...] = ()
    """Whole sentences for the summary."""
    posterior: Posterior | None = None
    """Set by a kind's default model. For any other method, that model is fitted as well."""


@dataclass(frozen=True)
class Method(ABC):
    """A way to aggregate ratings. The fields of a subclass are its options."""

    name: ClassVar[str]
    kinds: ClassVar[frozenset[str]] = CLASSES

    @abstractmethod
    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        """Estimate every item. There may be a single class, rater or item."""

    def check_size(self, ratings: Ratings, per_rater: int) -> None:
        if ratings.n_raters * per_rater > MOST_CELLS:
            raise InputError(
                f"{self.name} would need {per_rater:,} cells for each of {ratings.n_raters:,} "
                f"raters, and its limit is {MOST_CELLS:,} in all: use auto or one-coin"
            )


@dataclass(frozen=True)
class Iterative(Method):
    """A method that runs until its parameters move by less than `tol`, or for `max_iter` rounds."""

    max_iter: int = 100
    tol: float = 1e-4

    def __post_init__(self) -> None:
        if self.max_iter < 1 or not self.tol >= 0:
            raise InputError(
                f"max_iter must be at least 1 and tol at least 0: got {self.max_iter}, {self.tol}"
            )
