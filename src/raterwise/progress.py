"""Long work says what it is doing. The command listens; a library call is silent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
_on_compile: list[Callable[[], None]] = []
"""Not a context variable, since any thread may compile."""


def say(doing: str) -> None:
    """Tell the listener, if there is one, what is happening now."""
    if listener := _listener.get():
        listener(doing)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Send everything said inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def say_compiling() -> None:
    """A kernel is being compiled, because the disk does not have it."""
    with suppress(IndexError):
        _on_compile.pop()()


@contextmanager
def on_first_compile(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` once, if anything is compiled inside the block."""
    _on_compile.append(tell)
    try:
        yield
    finally:
        _on_compile.clear()
