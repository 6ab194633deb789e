"""Options that several commands share."""

import csv
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click
from click import argument, option

Decorator = Callable[[Any], Any]


class _Reading(click.Option):
    """An option that says how to read the input."""


class Command(click.Command):
    """Its help has the reading options under a heading of their own."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [own for own in self.get_params(ctx) if isinstance(own, click.Option)]
        for title, kind in ("Options", click.Option), ("Reading", _Reading):
            if rows := [own.get_help_record(ctx) for own in shown if type(own) is kind]:
                with formatter.section(title):
                    formatter.write_dl([row for row in rows if row])


class Group(click.Group):
    """Its help lists the commands in the order of their use, each with its whole first line."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, (own.help or "").partition("\n")[0]) for name, own in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)  # As shells expect. click would give 1.


def _split(text: str) -> list[str]:
    """A value that holds a comma is quoted as in CSV."""
    return [value.strip() for value in next(csv.reader([text], skipinitialspace=True), [])]


def _flattened(_context: Any, _option: Any, texts: tuple[str, ...]) -> list[str] | None:
    return [name for text in texts for name in _split(text)] or None


def _listed(_context: Any, _option: Any, values: tuple[Any, ...]) -> list[Any] | None:
    return list(values) or None


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda f, decorate: decorate(f), reversed(decorators), function)


command = partial(click.command, cls=Command)
flag = partial(option, is_flag=True)
path = partial(option, type=Path)
output = partial(path, "-o", "--output")
repeated = partial(option, multiple=True, callback=_listed)
"""A list of the values, or None."""
with_commas = partial(option, type=_split, metavar="A,B")
names = partial(option, multiple=True, callback=_flattened)
"""It may be repeated, and may list several names with commas."""
of_reading = partial(option, cls=_Reading)

inputs = argument(
    "inputs",
    type=Path,
    nargs=-1,
    required=True,
    callback=_listed,
    metavar="INPUT...",
    help="Files or folders of ratings, or - for standard input.",
)
gold = repeated(
    "--gold", type=Path, metavar="FILE", help="A table of known answers: item, label. Repeatable."
)
evidence = together(
    gold,
    repeated("--trusted", metavar="RATER", help="A rater whose answers are gold. Repeatable."),
    repeated(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="A classifier's probabilities: item, a column per class. Repeatable.",
    ),
    option("--probability", metavar="COLUMN", help="How sure the rater was of each answer."),
)
trusted = repeated("--trusted", metavar="RATER", help="A rater whose answer is final. Repeatable.")
level = option("--level", default=0.9, help="Of every interval, such as 0.95.")
methods_text = flag("--methods-text", help="Also print a methods paragraph, with its references.")
seed = option("--seed", default=0, help="For the steps that draw random numbers.")

item = of_reading("--item", help="The column of items.")
rater = of_reading("--rater", help="The column of raters.")
files = together(
    item,
    rater,
    of_reading("--label", help="The column of answers."),
    of_reading("--question", help="Which question to read, where there are several."),
    of_reading("--layout", help="For a wide table: items-by-raters or raters-by-items."),
    repeated(
        "--columns",
        cls=_Reading,
        metavar="NAME",
        help="The columns of answers, by name or pattern. Repeatable.",
    ),
    of_reading(
        "--header/--no-header", default=True, help="Whether the first row names the columns."
    ),
    repeated(
        "--missing", cls=_Reading, metavar="CODE", help="A label that means no rating. Repeatable."
    ),
    of_reading("--items", type=Path, help="A table with more columns about the items."),
    of_reading(
        "--repeats",
        default="share",
        help="share one vote among a rater's answers to an item, or keep the last.",
    ),
)
"""The options of `io.ReadOptions`."""
classes = together(
    with_commas(
        "--classes",
        cls=_Reading,
        help="All the classes, if some got no vote or differ only by case.",
    ),
    with_commas(
        "--order",
        cls=_Reading,
        help="All the labels from lowest to highest, such as bad,fair,good.",
    ),
)
reading = together(
    of_reading(
        "--kind",
        help="categorical, ordinal, numeric, tags, pairwise, spans, boxes, polygons, masks or "
        "text. All but text are inferred.",
    ),
    classes,
    files,
)
"""The options of `results.reading.ReadKeywords`."""


def pages_among(inputs: list[Path], report: bool) -> tuple[list[Path], list[Path]]:
    """The true inputs, and the .html files that were named after --report."""
    pages = [path for path in inputs if report and path.suffix.lower() in (".html", ".htm")]
    return [path for path in inputs if path not in pages], pages
