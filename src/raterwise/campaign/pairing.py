"""In a campaign of comparisons, what is assigned, answered and settled is a pair of items."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from raterwise.campaign.queue import draw
from raterwise.campaign.roster import Id, Roster, plain
from raterwise.errors import InputError, examples

MOST_ITEMS = 50_000
_PAIRS, _LEAST_OPPONENTS = 100_000, 10
"""Where all the pairs would be more, each item picks its share of opponents by lot."""


def _ordered(pair: Any) -> Any:
    """The same for both sides: in the order of their text, as the kind has it."""
    return tuple(sorted(pair, key=str)) if isinstance(pair, tuple | list) else pair


class PairRoster(Roster):
    def __init__(self, things: Roster, pairs: Sequence[Any] = ()) -> None:
        self._things = things
        super().__init__("pair", pairs)

    @property
    def things(self) -> Roster:
        return self._things

    def extend(self, ids: Sequence[Any]) -> None:
        super().extend(list(map(tuple, ids)))
        ends = np.array([self._things.code(id) for pair in ids for id in pair], int)
        self.ends = np.concatenate([self.ends, ends.reshape(-1, 2)])

    def __contains__(self, id: Any) -> bool:
        return super().__contains__(_ordered(id))

    def code(self, id: Any) -> int:
        return super().code(_ordered(id))

    def named(self, id: Any) -> Any:
        """A command writes a pair as left,right."""
        ids = id.split(",") if isinstance(id, str) and id.count(",") == 1 else id
        return tuple(map(self._things.named, ids)) if isinstance(ids, tuple | list) else id

    def listed(self, ids: pl.Series, source: str) -> list[Any]:
        """A column of pairs, whose ids are text if it came from a file."""
        codes = (self._things.codes(side, source) for side in ids.struct.unnest())
        return list(zip(*map(self._things.decode, codes), strict=True))

    def codes(self, ids: pl.Series, source: str) -> np.ndarray:
        return np.array(list(map(self.code, self.listed(ids, source))), int)

    def decode(self, codes: np.ndarray) -> pl.Series:
        first, second = map(self._things.decode, self.ends[codes].T)
        return pl.DataFrame({"first": first, "second": second}).to_struct("item")

    def shown(self, code: int, rater: int, seed: int) -> Any:
        """A lot decides which is on the left."""
        return self.ids[code][:: 1 if draw(seed, code, -3 - rater) < 0.5 else -1]

    def questions(self, new: list[Id], pairs: Any, seed: int) -> tuple[Roster, list[Id]]:
        everything = Roster("item", self._things.ids + new)
        if len(everything) > MOST_ITEMS:
            raise InputError(f"a campaign compares up to {MOST_ITEMS:,} items: split it")
        given = _drawn(everything.ids, len(new), seed) if pairs is None or pairs is True else pairs
        ids: list[Any] = []
        for pair in plain(given, "pairs"):
            if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
                raise InputError(f"a pair is two different items, not {examples([pair])}")
            ids.append(_ordered([everything.ids[everything.code(id)] for id in pair]))
        return PairRoster(
            everything, [pair for pair in dict.fromkeys(ids) if pair not in self]
        ), new


def _drawn(ids: list[Id], n_new: int, seed: int) -> Iterable[tuple[Id, Id]]:
    """Pairs that hold one of the last `n_new` items, in random order."""
    rng, size = np.random.default_rng(seed), len(ids)
    each = min(size - 1, max(_PAIRS // max(n_new, 1), _LEAST_OPPONENTS))
    if not n_new:
        return []
    steps = np.array([1 + rng.choice(size - 1, each, replace=False) for _ in range(n_new)])
    first = np.arange(size - n_new, size)[:, None] + 0 * steps
    ends = rng.permutation(np.column_stack([first.ravel(), (first + steps).ravel() % size]))
    return [(ids[a], ids[b]) for a, b in ends.tolist()]
