"""Keep many blocks without their weights, which are half their bytes and nearly all 1."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from raterwise.engine.blocks import Block, Floats

_MANY_RATINGS = 1 << 24
_SELDOM = 20
"""Weights are left out if no more than one in so many is not 1."""


class _Unweighted(Sequence[Block]):
    """Each block gets its weights when it is asked for. They last as long as anyone holds them."""

    def __init__(self, parts: Sequence[Block]) -> None:
        places = [np.flatnonzero(block.weight != 1) for block in parts]
        self._others = [(at, block.weight[at]) for block, at in zip(parts, places, strict=True)]
        self._parts = [block._replace(weight=np.empty(0)) for block in parts]
        self._in_use = WeakValueDictionary[int, Floats]()

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        block, (at, others) = self._parts[index], self._others[index]
        if (weight := self._in_use.get(index)) is None:
            weight = np.ones(len(block.rater))
            weight[at] = others
            self._in_use[index] = weight
        return block._replace(weight=weight)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unweighted, (list(self),)


def compact(parts: Sequence[Block], repeats: int) -> Sequence[Block]:
    """The blocks in less memory, if they are many. Without repeats, their weights are shared."""
    size = sum(len(block.rater) for block in parts)
    return _Unweighted(parts) if size > _MANY_RATINGS and 0 < repeats * _SELDOM < size else parts
