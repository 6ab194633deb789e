"""`raterwise replay`."""

from pathlib import Path
from typing import Any

from click import option

from raterwise.cli import options, terminal
from raterwise.errors import InputError


@options.command()
@options.inputs
@options.path("--truth", "--gold", help="The right answers, for scoring only: item, label.")
@options.output(help="The folder for replay.csv and replay.png.")
@options.repeated(
    "policies",
    "--policy",
    help="adaptive, random, epsilon-first, kl-ucb, ie-thresh or overall-best. "
    "Repeatable. All if left out.",
)
@options.repeated(
    "budgets",
    "--budget",
    type=float,
    help="In ratings, or in the prices' unit. Repeatable. 10% to 75% if left out.",
)
@options.path("--raters", help="A table of rater and price.")
@options.trusted
@option("--runs", type=int, help="Random orders to average over. 1 to 5 if left out.")
@option("--sample", type=int, help="Replay a sample of items above this many ratings (50,000).")
@options.seed
@options.reading
def command(
    inputs: list[Path], truth: Path | None, output: Path | None, raters: Path | None, **job: Any
) -> None:
    """Show what each policy would have cost and scored on ratings already bought."""
    with terminal.showing_progress():
        from raterwise.campaign.lists import read_raters
        from raterwise.campaign.replay import replay
        from raterwise.io.write import atomic, protect, write_csv

        files = [output / "replay.csv", output / "replay.png"] if output else []
        protect(files, [*inputs, truth, raters])
        names, prices = read_raters(raters, None) if raters else ([], [])
        if prices is None:
            raise InputError(f"{raters} has no prices: add a column price")
        given = {name: value for name, value in job.items() if value is not None}
        found = replay(inputs, truth, costs=dict(zip(names, prices, strict=True)), **given)
        if files:
            with atomic(files[0]) as temporary:
                write_csv(found.table, temporary, float_precision=4)
            found.plot(files[1])
    terminal.wrote(files)
    print("", *map(terminal.plain, str(found).splitlines()), sep="\n")
