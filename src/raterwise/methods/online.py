"""What a campaign asks of a fitted model between two fits."""

from typing import Protocol

import numpy as np

from raterwise.engine.blocks import Array, Floats, Ints

ANSWER = np.dtype(
    [
        ("item", "i4"),  # A row of beliefs.
        ("rater", "i4"),
        ("partner", "i8"),  # If this is the item's second answer, the first one's rater. Else -1.
        ("value", "f8"),  # NaN stands for an answer that agrees with the belief.
        ("weight", "f8"),
    ]
)

_PATIENCE = 10


def patience(ratings: Array) -> Floats:
    """The share of its gain that one more rating has after so many: an item may just be hard."""
    return (1 + ratings / _PATIENCE) ** -2.0


class Online(Protocol):
    """A fitted model that takes one answer at a time. A belief is a row of floats about an item.

    Its raters stay as they were fitted. A rater code beyond those stands for the last one.
    """

    @property
    def prior(self) -> Floats:
        """The belief about an item with no answer."""

    @property
    def witness(self) -> Ints:
        """By rater, a code that they share with their copies."""

    def beliefs(self, estimates: Floats, item: Ints, rater: Ints) -> Floats:
        """From the fit's estimates, and the row and the rater of each rating that it saw."""

    def observe(self, beliefs: Floats, answers: Array) -> Floats:
        """Apply Bayes' rule in place for each ANSWER, its likelihood to the power of its weight.

        Returns each answer's support: the log of how much likelier it was than under `prior`.
        """

    def gain(self, beliefs: Floats, raters: Ints) -> Floats:
        """The expected fall in error from each rater, on the belief beside them or the only one."""

    def error(self, beliefs: Floats) -> Floats:
        """The expected error of each belief, which is the gain from a trusted rater."""

    def doubt(self, beliefs: Floats) -> Floats:
        """What a confidence or a margin sets a limit to."""
