"""The command that lets models and functions rate."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path

from click import option

from raterwise.cli import options, terminal
from raterwise.cli.campaign.outcome import show_status
from raterwise.cli.stored import opened, store


@options.command()
@store
@options.path("--judges", required=True, help="A TOML file with a table for each rater to call.")
@option("--concurrency", default=64, help="The most calls in flight.")
@option("--patience", default=120.0, help="Seconds that a server may go on refusing.")
def run(store: str, judges: Path, concurrency: int, patience: float) -> None:
    """Call language models or functions for ratings. Run it again to resume."""
    from raterwise.campaign.judges.files import read_judges

    raters = read_judges(judges.expanduser())
    lines = nullcontext() if sys.stderr.isatty() else terminal.showing_progress()  # Else a bar.
    with opened(store) as campaign, lines, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: terminal.line("Warning", message)
        named = {campaign.rater_id(name): rater for name, rater in raters.items()}
        campaign.run(named, concurrency=concurrency, patience=patience)
    show_status(store)
