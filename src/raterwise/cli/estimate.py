"""`raterwise estimate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option

from raterwise.cli import options, terminal

if TYPE_CHECKING:
    from raterwise.estimates.answer import Answer

cluster = option(
    "--cluster",
    metavar="COLUMN",
    help="What the items were drawn by, or none. Left out, a column of prompts.",
)
outputs = options.together(
    options.output(help="A folder for the tables."),
    options.flag("--report", help="Also write a page with plots, or the .html file named next."),
    options.methods_text,
)


def deliver(
    work: Callable[..., "Answer"],
    inputs: list[Path],
    output: Path | None,
    report: bool,
    methods_text: bool,
    **job: Any,
) -> None:
    """Do the work on the inputs, and write and print its answer."""
    inputs, pages = options.pages_among(inputs, report)
    with terminal.showing_progress():
        found = work(inputs, **job)
        lines, written = found.lines(), found.write(output) if output else []
        pages = pages or [(output or Path()) / f"{found.name}.html"] * report
        written += map(found.report, pages)
    terminal.lines(lines)
    if methods_text:
        terminal.paragraph(found.methods)
    terminal.wrote(written)


@options.command()
@options.inputs
@options.names(
    "--of", metavar="CLASS", help="The class or classes to count. Left out, it is the mean."
)
@options.names("--by", metavar="COLUMN", help="A column about the items. Repeatable.")
@cluster
@option("--width", type=float, help="Say how much more gold gives an interval so wide, and which.")
@options.evidence
@outputs
@options.level
@options.seed
@options.reading
def command(**job: Any) -> None:
    """Estimate a rate or a mean, overall and by group, with intervals that gold makes honest."""
    from raterwise.estimates.estimate import estimate

    deliver(estimate, **job)
