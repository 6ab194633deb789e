"""Progress and summaries in the terminal."""

import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from shutil import get_terminal_size
from typing import Any

from raterwise import progress

_QUIET_SECONDS = 2.0
_MARGIN = 11


def plain(text: object) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def _log_slowly() -> Any:
    """Without a terminal, progress is a line now and then, and only on long work."""
    last = time.monotonic()

    def log(doing: str) -> None:
        nonlocal last
        if time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            print(f"{plain(doing)}...", file=sys.stderr, flush=True)

    return log


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show on standard error what the work inside the block is doing."""

    def announce() -> None:
        print("Compiling for this machine. Later runs skip this step.", file=sys.stderr, flush=True)

    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            status = stack.enter_context(Console(stderr=True).status("Starting"))
            stack.enter_context(progress.listening(lambda doing: status.update(Text(plain(doing)))))
        else:
            stack.enter_context(progress.listening(_log_slowly()))
        stack.enter_context(progress.on_first_compile(announce))
        yield


def line(title: str, text: object) -> None:
    """Print a titled line, wrapped under itself."""
    width = min(get_terminal_size((100, 24)).columns, 100)
    first, rest = title.ljust(_MARGIN), " " * _MARGIN
    wrapper = textwrap.TextWrapper(max(width, 40), first, rest, break_long_words=False)
    wrapper.break_on_hyphens = False
    print(wrapper.fill(plain(text)))


def lines(titled: Iterable[tuple[str, object]]) -> None:
    for title, text in titled:
        line(title, text)


def paragraph(text: str) -> None:
    """Print a methods paragraph and its references unwrapped, so that they can be pasted."""
    print("", *map(plain, text.splitlines()), "", sep="\n")


def show_summary(summary: Mapping[str, Any]) -> None:
    from raterwise.results.summary import describe

    lines(describe(summary))


def wrote(written: Iterable[object], otherwise: str = "") -> None:
    if text := ", ".join(map(str, written)) or otherwise:
        line("Wrote", text)
