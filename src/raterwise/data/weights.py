"""Keep a large input without its weights, which are half its bytes and nearly all 1."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from raterwise.engine.blocks import Block, Floats

_MANY_RATINGS = 1 << 24
_SELDOM = 20
"""Weights are left out if no more than one in so many is not 1."""


def packed(weight: Floats, all_ratings: int) -> Floats:
    """A block's weights or, where that pays, two rows: where they are not 1, and what they are."""
    if all_ratings <= _MANY_RATINGS:
        return weight
    at = np.flatnonzero(weight != 1)
    return weight if len(at) * _SELDOM > len(weight) else np.stack([at, weight[at]])


def unpacking(parts: list[Block]) -> Sequence[Block]:
    """The blocks as methods take them, from blocks whose weights may be `packed`."""
    return _Unpacking(parts) if any(block.weight.ndim > 1 for block in parts) else parts


class _Unpacking(Sequence[Block]):
    """Each block gets its weights when it is asked for. They last as long as anyone holds them."""

    def __init__(self, parts: list[Block]) -> None:
        self._parts, self._in_use = parts, WeakValueDictionary[int, Floats]()

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        if (block := self._parts[index]).weight.ndim == 1:
            return block
        if (weight := self._in_use.get(index)) is None:
            weight = np.ones(len(block.rater))
            weight[block.weight[0].astype(np.intp)] = block.weight[1]
            self._in_use[index] = weight
        return block._replace(weight=weight)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unpacking, (self._parts,)
