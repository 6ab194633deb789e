"""Blocks of whole items, and the two ways to run a function over them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
"""Codes, counts and offsets, of any width."""
Bools = NDArray[np.bool_]
Array = NDArray[Any]
"""Only where the type depends on the kind of answer, as that of a label does."""

S = TypeVar("S")
R = TypeVar("R")


class Block(NamedTuple):
    """Some whole items. Item i has the ratings `start[i]` to `start[i + 1]`, at least one.

    Within an item the ratings are sorted by rater, then label. A rater who gave several
    different answers to an item has an entry for each, and their weights add up to 1.
    """

    start: Ints
    """int64, one more than there are items."""
    rater: Ints
    """int32 codes."""
    label: Array
    """int32 class codes, or float64 values for numeric ratings."""
    weight: Floats
    """float64 share of the rater's one vote."""
    gold: Array
    """The known answer of each item, typed like `label`: -1, or NaN, where there is none."""


@dataclass(frozen=True)
class PerBlock:
    """A value for each block, kept where the block lives. As an argument it stands for that."""

    parts: Sequence[Any]


@dataclass(frozen=True)
class Deferred:
    """Like `PerBlock`, but `function(block, *args)` is computed on each use and never stored."""

    function: Callable[..., Any]
    args: tuple[Any, ...]


Local = PerBlock | Deferred


def substituted(args: Iterable[Any], replace: Callable[[PerBlock], Any]) -> tuple[Any, ...]:
    """The arguments with each `PerBlock` among them replaced, also inside a `Deferred`."""

    def pick(arg: Any) -> Any:
        if isinstance(arg, Deferred):
            return Deferred(arg.function, substituted(arg.args, replace))
        return replace(arg) if isinstance(arg, PerBlock) else arg

    return tuple(map(pick, args))


def call(function: Callable[..., Any], block: Block, args: Iterable[Any]) -> Any:
    """Run a function on one block, computing its deferred arguments first."""
    values = [call(a.function, block, a.args) if isinstance(a, Deferred) else a for a in args]
    return function(block, *values)


def add(total: Any, part: Any) -> Any:
    """Add numbers or arrays. Tuples of them are added field by field, and keep their type."""
    if not isinstance(total, tuple):
        return total + part
    fields = (add(a, b) for a, b in zip(total, part, strict=True))
    return getattr(total, "_make", tuple)(fields)


def bin_sums(codes: Ints, values: Array, size: int = 0) -> Floats:
    """The sum of the values with each code. Unlike `np.bincount`, it gives floats even for none."""
    return np.asarray(np.bincount(codes, values, size), np.float64)


def row_sums(matrix: Floats) -> Floats:
    """NumPy's `sum` is slow on short rows."""
    return np.einsum("jk->j", matrix)


def dot(a: Floats, b: Floats) -> float:
    """Of two long vectors. `@` would wake BLAS's threads, which then keep every core busy."""
    return np.einsum("i,i", a, b)


def distinct_codes(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, for keys below `size`. A small range needs no sort."""
    if size > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    found = np.zeros(size, bool)
    found[keys] = True
    return np.flatnonzero(found), (np.cumsum(found) - 1).take(keys)


def as_given(_block: Block, value: Any) -> Any:
    return value


class Blocks(ABC):
    """Where the blocks live: in this process, or on the workers of a cluster.

    A function given here is called as `function(block, *args)`. It must be picklable, and must
    not change its arguments, because a cluster may run it again after losing a worker.
    """

    parts: Sequence[Any]
    threads: int | None = None
    """For work on the client's own arrays. None stands for one on each core."""
    remote: ClassVar[bool] = False

    @abstractmethod
    def map(self, function: Callable[..., Any], *args: Any) -> PerBlock:
        """Run on every block, and leave each result beside its block."""

    @abstractmethod
    def each(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        """Run on every block, and bring the results here in block order."""

    @abstractmethod
    def replaced(self, blocks: PerBlock) -> "Blocks":
        """Other blocks, made by `map`, that live in the same place."""

    def sum(self, function: Callable[..., S], *args: Any) -> S:
        """Add up the results in block order, so that no total depends on who computed it.

        The function returns a number, an array, or a NamedTuple of those or of further ones.
        """
        return reduce(add, self.each(function, *args))

    def gather(self, values: Local) -> list[Any]:
        """Bring item-sized values here. Methods never do this."""
        return list(self.each(as_given, values))


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets its own pool."""
    return ThreadPoolExecutor(threads, thread_name_prefix="raterwise")


def in_parallel(
    function: Callable[[Any], Any], jobs: Sequence[Any], threads: int | None = None
) -> Iterator[Any]:
    """`map` on a thread for each core that this process may use."""
    threads = threads or pl.thread_pool_size()
    if threads == 1 or len(jobs) == 1:
        return map(function, jobs)
    return _pool(threads, os.getpid()).map(function, jobs)


@dataclass(frozen=True)
class Threads(Blocks):
    """Blocks in this process."""

    parts: Sequence[Block]
    threads: int | None = None

    def map(self, function: Callable[..., Any], *args: Any) -> PerBlock:
        return PerBlock(list(self.each(function, *args)))

    def each(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        def run(index: int) -> Any:
            return call(
                function, self.parts[index], substituted(args, lambda own: own.parts[index])
            )

        return in_parallel(run, range(len(self.parts)), self.threads)

    def replaced(self, blocks: PerBlock) -> "Threads":
        return Threads(blocks.parts, self.threads)
