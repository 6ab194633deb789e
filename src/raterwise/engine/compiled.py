"""Kernels: the loops that raterwise compiles, once that is worth the wait.

Compiling a kernel takes longer than a small job does, so it starts out interpreted. It is compiled
once the interpreter has had as much time as compiling takes, in this run and earlier ones together.
That costs at most twice the better choice in hindsight. A large input compiles all its kernels at
once, and so does a medium one that comes a second time.
"""

import atexit
import json
import os
import threading
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, update_wrapper
from math import inf
from pathlib import Path
from time import thread_time
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from raterwise import __version__
from raterwise.engine.interpreted import INTERPRETERS, arrays_in

F = TypeVar("F", bound=Callable[..., Any])

_LEAST_UNROLLED_WORK, _MOST_UNROLLED = 1 << 15, 12
_TINY_BYTES, _MEDIUM_BYTES, _LARGE_BYTES = 50_000, 250_000, 1_500_000
"""The arrays of one call, on about 1,000 ratings, 5,000 and 30,000."""


@dataclass
class _Run:
    compiles_all: bool = os.environ.get("RATERWISE_COMPILE") == "1"
    tiny_seconds: float = 0.07
    """What is left of the time in which tiny calls are interpreted without even importing numba."""
    jobs: int = 0
    may_recur: bool = True


_run = _Run()
_one_at_a_time = threading.Lock()
"""Threads may share out an array, and an attempt that fails puts back the whole of it."""


def compile_from_now_on() -> None:
    """For a process that will run for long, and would rather wait now than pause later."""
    _run.compiles_all = True


def begin_job() -> None:
    """An input is being read. If a medium one was worked on before, it has come a second time."""
    _run.jobs += 1


def expect_no_repeat() -> None:
    """For an input that nobody will keep working on, even if it comes a second time."""
    _run.may_recur = False


class _Use(NamedTuple):
    """What the interpreter has done for a kernel."""

    seconds: float
    """Infinite once the kernel is compiled."""
    sizes: list[int]
    """Of its medium calls, in bytes. One that recurs in a later run is taken for the same input."""


class Kernel:
    """A function that runs in the interpreter or as machine code, with the same result."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._seconds = 0.0
        self._sizes: dict[int, int] = {}
        """Of its medium calls, each with the job that first made one."""
        self._interpreters = INTERPRETERS
        """Those still worth trying."""

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def compiled(self) -> Any:
        from raterwise.engine.machine_code import dispatcher

        return dispatcher(self.function)

    @property
    def _numba_type_(self) -> Any:
        """What numba takes this for inside another kernel."""
        return self.compiled._numba_type_

    @cached_property
    def _earlier(self) -> _Use:
        """The use in earlier runs. It is kept beside the machine code, and added to at exit."""
        earlier = _Use(0.0, [])
        if folder := self.compiled.stats.cache_path:
            name = f"{self.function.__module__}.{self.function.__name__}-{__version__}.json"
            with suppress(OSError, ValueError, TypeError):
                earlier = _Use(*json.loads(Path(folder, name).read_bytes()))
            if earlier.seconds < inf:
                atexit.register(self._save_use, Path(folder, name), earlier)
        return earlier

    def _save_use(self, path: Path, earlier: _Use) -> None:
        seconds = earlier.seconds + self._seconds if self._interpreters else inf
        use = _Use(seconds, list({*self._sizes, *earlier.sizes}))
        with suppress(OSError):
            path.write_text(json.dumps(use))

    def _allowance(self, size: int) -> float:
        """The seconds that the interpreter may take over a call on so many bytes."""
        # Kernels take from 0.1 s to 1 s to compile, in step with their length.
        compiling = 0.2 + len(self.function.__code__.co_code) / 2500
        if not _run.compiles_all and size < _TINY_BYTES and _run.tiny_seconds > 0:
            return compiling
        earlier, _run.tiny_seconds = self._earlier, 0
        medium = size > _MEDIUM_BYTES and _run.may_recur
        again = medium and self._sizes.setdefault(size, _run.jobs) < _run.jobs
        if size > _LARGE_BYTES or again or (medium and size in earlier.sizes):
            compile_from_now_on()
        return 0 if _run.compiles_all else compiling - earlier.seconds - self._seconds

    def __call__(self, *args: Any) -> Any:
        while self._interpreters:
            with _one_at_a_time:
                allowed = self._allowance(sum(array.nbytes for array in arrays_in(args)))
                if allowed <= 0 or not self._interpreters:
                    self._interpreters = ()
                    break
                began = thread_time()
                try:
                    return self._interpreters[0].attempt(self.function, args, allowed)
                except Exception:  # A fault of the kernel's own will show again below.
                    self._interpreters = self._interpreters[1:]
                finally:
                    self._seconds += (took := thread_time() - began)
                    _run.tiny_seconds -= took
        return self.compiled(*args)


def kernel(function: F) -> F:
    """Make a function of arrays and numbers a `Kernel`. It takes positional arguments only.

    Its machine code is kept on disk, and releases the GIL. Kernels run on ordinary threads,
    because numba's own `parallel=True` breaks forked children and concurrent callers. Division by
    zero gives inf or NaN, as in NumPy. Arithmetic that is meant to wrap needs `np.uint64` around
    each step.
    """
    return cast(F, Kernel(function))


def unrolled(length: int, work: int) -> Sized:
    """An argument whose `len` is the length of a kernel's inner loops, which run `work` times.

    A tuple's length is part of its type, so the compiler unrolls those loops and keeps their
    values in registers. Each length is compiled afresh, which only much work repays.
    """
    worthwhile = work >= _LEAST_UNROLLED_WORK and length <= _MOST_UNROLLED
    return (0,) * length if worthwhile else np.empty(length)
