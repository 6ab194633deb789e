"""`raterwise audit`."""

from typing import Any

from click import option

from raterwise.cli import options
from raterwise.cli.estimate import cluster, deliver, outputs


@options.command()
@options.inputs
@options.names("--humans", metavar="RATERS", help="Those who are human, such as ana,bo,cy.")
@options.gold
@option(
    "--epsilon",
    default=0.1,
    help="The judges' allowance: 0.1 against a crowd, 0.2 against experts.",
)
@options.names("--of", metavar="CLASS", help="For sensitivity and specificity.")
@cluster
@outputs
@options.level
@options.reading
def command(**job: Any) -> None:
    """Measure each judge against the humans, and test whether it may stand in for them."""
    from raterwise.estimates.audit import audit

    deliver(audit, **job)
