"""The `raterwise` command: parse, call, print."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

import click

from raterwise import __version__
from raterwise.cli.options import Group
from raterwise.errors import InputError

# Each module holds a `command`, and imports nothing heavy until that runs.
_COMMANDS = (
    "demo",
    "aggregate",
    "convert",
    "agreement",
    "estimate",
    "audit",
    "compare",
    "replay",
    "campaign",
    "serve",
)


def make_app(names: Sequence[str] = _COMMANDS) -> click.Command:
    app = Group(
        help="True labels, rater reliability, and whom to ask next.",
        commands={name: import_module(f"{__name__}.{name}").command for name in names},
        context_settings={"show_default": True, "max_content_width": 100},
    )
    version = click.version_option(
        __version__, message="raterwise %(version)s", help="Show the version."
    )
    return version(app)


def main(args: list[str] | None = None) -> None:
    """Run the command. Bad input prints one line and exits with 2."""
    named = [name for name in _COMMANDS if (sys.argv[1:] if args is None else args)[:1] == [name]]
    try:
        make_app(named or _COMMANDS)(args, prog_name="raterwise")
    except InputError as error:
        print("raterwise:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)


def script() -> None:
    """`main` in a process of its own, which can skip work that a library must not."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin beside ours.
    gc.set_threshold(500_000)  # Collecting among the imports' objects takes a tenth of a short run.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    may_leave = False

    @atexit.register  # It runs after those of everything that the command imports.
    def leave() -> None:
        """Without freeing every object one by one, which takes another twentieth."""
        if may_leave:
            sys.stdout.flush()
            os._exit(0)

    try:
        main()
    except SystemExit as end:
        # A judge may be the user's own function, with files that only a full exit would close.
        may_leave = not end.code and sys.argv[1:3] != ["campaign", "run"]
        raise
