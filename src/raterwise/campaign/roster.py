"""The user's ids for items or raters, and the consecutive codes that stand for them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from raterwise.data.coding import positions
from raterwise.errors import InputError, examples

Id = str | int | float
Item = Id | tuple[Id, Id]
"""What is assigned: an item, or a pair of them."""


def plain(values: Any, what: str) -> list[Id]:
    """A list of Python values from a list, range, set, array or series."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, not {examples([values])}")
    if hasattr(values, "to_pylist"):
        return values.to_pylist()
    listed = [value.item() if isinstance(value, np.generic) else value for value in values]
    # A set of strings has another order in every process, and the order decides who is asked.
    return sorted(listed, key=repr) if isinstance(values, set | frozenset) else listed


class Roster:
    """Ids in the order in which they joined. An id's code is its position."""

    ends = np.zeros((0, 2), int)
    """Where ids are pairs, the codes of the two things in each."""

    def __init__(self, noun: str, ids: Sequence[Any] = ()) -> None:
        self.noun = noun
        self.ids: list[Any] = []
        self._codes: dict[Any, int] = {}
        self.extend(ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id: Any) -> bool:
        return id in self._codes

    @property
    def things(self) -> "Roster":
        """What has content: these items, or those that pairs are made of."""
        return self

    def questions(self, new: list[Id], pairs: Any, seed: int) -> tuple["Roster", list[Id]]:
        """What there is to rate as these things join, and those that are only compared."""
        if pairs not in (None, False):
            raise InputError("this campaign compares nothing: leave out pairs")
        return Roster(self.noun, new), []

    def shown(self, code: int, rater: int, seed: int) -> Any:
        """The id as it is assigned to this rater."""
        return self.ids[code]

    def code(self, id: Any) -> int:
        try:
            return self._codes[id]
        except (KeyError, TypeError):
            such = f" (its ids are like {examples(self.ids, 2)})" if self.ids else ""
            raise InputError(
                f"the campaign has no {self.noun} {examples([id])}{such}: "
                f"check the id, or add the {self.noun} first"
            ) from None

    def named(self, id: Any) -> Any:
        """The id that a command or a request means, where a number may come as text."""
        if isinstance(id, str) and self.ids and not isinstance(self.ids[0], str):
            with suppress(ValueError):
                return type(self.ids[0])(id)
        return id

    def codes(self, ids: pl.Series, source: str) -> np.ndarray:
        """The codes of a column of ids, which is text if it came from a file."""
        found = positions(ids, pl.Series(self.ids)) if self.ids else np.full(len(ids), -1)
        if (found < 0).any():
            raise self.stranger(source, ids.filter(found < 0).unique(maintain_order=True))
        return found

    def stranger(self, source: str, ids: Iterable[Any]) -> InputError:
        return InputError(
            f"{source} names {examples(ids)}, not among the {self.noun}s: "
            f"list the {self.noun} too, or leave it out"
        )

    def fresh(self, values: Iterable[Any]) -> list[Id]:
        """Check ids that are about to join, and change nothing."""
        ids = plain(values, f"the {self.noun} ids")
        everyone = self.ids[:1] + ids
        if len({type(id) for id in everyone}) > 1 or not all(
            isinstance(id, str | int | float) and id == id for id in everyone
        ):
            kinds = {(type(id), id == id): id for id in everyone if np.isscalar(id) or id is None}
            raise InputError(
                f"{self.noun} ids must be all text or all numbers of one type, with none missing: "
                f"got {examples(kinds.values() or ids)}"
            )
        if len(set(ids)) < len(ids) or not self._codes.keys().isdisjoint(ids):
            twice = [id for id, count in Counter(ids).items() if count > 1 or id in self]
            raise InputError(f"{self.noun} {examples(twice)} is given twice: list each one once")
        return ids

    def extend(self, ids: Sequence[Any]) -> None:
        self._codes.update(zip(ids, range(len(self), len(self) + len(ids)), strict=True))
        self.ids += ids

    def decode(self, codes: np.ndarray) -> pl.Series:
        return pl.Series(self.noun, self.ids).gather(codes)
