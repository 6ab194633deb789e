"""Run a kernel as plain Python, with every digit that its machine code would give.

Python and NumPy already do most arithmetic as numba does. The rest is put right in a copy of the
kernel's source. Where they could still differ, as in an overflow or a function that is not listed
here, the attempt raises, and its arguments are put back as they were.
"""

import builtins
import inspect
import math
from collections.abc import Callable, Iterator
from functools import cache
from time import perf_counter, thread_time
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from raterwise.engine.rewriting import rewritten
from raterwise.engine.scratch import scratch

_CREATORS = ("empty", "full", "ones", "zeros")
_EXACT_FUNCTIONS = (
    *("argmax", "argsort", "array", "isnan", "sqrt", "inf", "nan"),
    *("bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float64"),
)

_attempt = SimpleNamespace(deadline=0.0, next_look=0.0)
"""The deadline is in processor time, so that a busy machine decides as an idle one does."""


class _Record(np.void):  # type: ignore[misc]
    """A record whose fields are attributes, also one that is named like a method, as `item` is."""

    __getattribute__ = np.void.__getitem__
    __setattr__ = np.void.__setitem__


@cache
def _of_records(fields: np.dtype) -> np.dtype:
    return np.dtype((_Record, fields))


def _unsigned(value: Any) -> int:
    return int(value) & 0xFFFFFFFFFFFFFFFF


def _power(base: Any, exponent: int) -> Any:
    """By repeated squaring, whose rounding is not that of `pow`."""
    if exponent == 2:
        return base * base
    if exponent < 0:
        return 1 / _power(base, -exponent)
    return (base if exponent % 2 else 1) * _power(base * base, exponent // 2) if exponent else 1


def _mind_the_time() -> None:
    if perf_counter() > _attempt.next_look:  # The faster clock to read.
        if (left := _attempt.deadline - thread_time()) < 0:
            raise TimeoutError
        _attempt.next_look = perf_counter() + left


_BUILTINS = vars(builtins) | {
    "_mind_the_time": _mind_the_time,
    "_power": _power,
    "_max": lambda a, b: b if b > a else a,  # These take a third of the builtins' time.
    "_min": lambda a, b: b if b < a else a,
    "_array": np.asarray,
}


def _each(change: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return getattr(values, "_make", tuple)(map(change, values))


def _as_returned(value: Any) -> Any:
    """A result as numba gives it."""
    if isinstance(value, np.ndarray | memoryview):
        array = np.asarray(value)
        return array.view(np.dtype((np.void, array.dtype))) if array.dtype.names else array
    if isinstance(value, tuple):
        return _each(_as_returned, value)
    return value.item() if isinstance(value, np.generic) else value


def arrays_in(values: tuple[Any, ...]) -> Iterator[np.ndarray]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from arrays_in(value)


class Interpreter:
    """With `views`, kernels see their arrays as memoryviews, and so work on Python's own numbers.

    That is twice as fast, but fails on a row of a matrix, on whole arrays or on a division by zero.
    """

    def __init__(self, views: bool) -> None:
        self.views = views
        self._rewritten: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._numpy = SimpleNamespace(
            **{name: getattr(np, name) for name in _EXACT_FUNCTIONS},
            **{name: self._creator(getattr(np, name)) for name in _CREATORS},
            uint64=_unsigned,
            # NumPy has its own for some processors. numba calls the C library's, as `math` does.
            exp=math.exp,
            log=lambda value: math.log(value) if value else -math.inf,
        )

    def _creator(self, create: Callable[..., np.ndarray]) -> Callable[..., Any]:
        return lambda *args: self._as_seen(create(*args))

    def _as_seen(self, value: Any) -> Any:
        """An argument, a global or a constant as the rewritten function sees it."""
        if isinstance(value, np.ndarray):
            if value.dtype.names:
                return value.view(_of_records(value.dtype))
            return value.data if self.views else value
        if isinstance(value, tuple):
            return _each(self._as_seen, value)
        if isinstance(value, float):  # NumPy's own widens a float32, and can be divided by zero.
            return float(value) if self.views else np.float64(value)
        if value is np:
            return self._numpy
        if value is scratch:
            return self._creator(scratch)
        if value is np.uint64:
            return _unsigned
        return self._plain(value.__wrapped__) if hasattr(value, "__wrapped__") else value

    def _plain(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if function not in self._rewritten:
            names = {"__builtins__": _BUILTINS | {"_as_seen": self._as_seen}}
            exec(rewritten(function), names)
            plain: Any = names[function.__name__]
            code = plain.__code__
            plain.__code__ = code.replace(co_consts=self._as_seen(code.co_consts))
            for name in function.__globals__.keys() & set(_names_in(code)):
                names[name] = self._as_seen(function.__globals__[name])
            self._rewritten[function] = plain
        return self._rewritten[function]

    def attempt(self, function: Callable[..., Any], args: tuple[Any, ...], seconds: float) -> Any:
        """Call a kernel's function. If that fails or runs out of time, it has changed nothing."""
        plain = self._plain(function)
        before = [(array, array.copy()) for array in arrays_in(args) if array.flags.writeable]
        _attempt.deadline, _attempt.next_look = thread_time() + seconds, perf_counter() + seconds
        try:
            with np.errstate(all="ignore", over="raise"):
                return _as_returned(plain(*self._as_seen(args)))
        except BaseException:
            for array, copy in before:
                array[...] = copy
            raise


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


INTERPRETERS: tuple[Interpreter, ...] = Interpreter(views=True), Interpreter(views=False)
"""In the order in which they are tried."""
