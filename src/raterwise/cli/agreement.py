"""`raterwise agreement`."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option

from raterwise.cli import options, terminal

if TYPE_CHECKING:
    from raterwise.results.agreement import Agreement

_MOST_RATERS_SHOWN = 5
_MOST_CLASSES_SHOWN = 10


def _lines(found: "Agreement") -> Iterator[tuple[str, str]]:
    from raterwise.results.paragraphs import figure
    from raterwise.results.summary import describe

    summary, undefined = found.summary, found.undefined
    yield from takewhile(lambda line: line[0] != "Kind", describe(summary))
    yield "Shared", f"{summary['shared_items']:,} items have two raters or more"
    yield "Level", f"{found.level} ({summary['kind_reason']})"
    yield "Alpha", str(found)
    if found.alpha is None:
        return
    if "interval" in undefined:
        yield "Interval", f"undefined: {undefined['interval']}"
    for at, (form, *figures) in enumerate(found.forms.iter_rows()):
        yield "" if at else "ICC", f"{form} {figure(*figures, digits=3)}"
    if "fleiss" in undefined:
        yield "Kappa", f"undefined: {undefined['fleiss']}"
        return
    fleiss = figure(found.fleiss, found.fleiss_low, found.fleiss_high, digits=3)
    yield "Fleiss", f"kappa {fleiss}; two raters agree {found.observed:.1%} of the time"
    yield "Gwet", f"AC1 {figure(found.ac1, found.ac1_low, found.ac1_high, digits=3)}"
    if "cohen" in undefined:
        yield "Cohen", f"not computed: {undefined['cohen']}"
    elif summary["raters"] <= _MOST_RATERS_SHOWN:
        for at, (first, second, items, _, *kappas) in enumerate(found.pairs.iter_rows()):
            text = f"{first} and {second}: kappa {figure(*kappas[:3], digits=3)} on {items:,} items"
            weighted = f"; {found.weights} {figure(*kappas[3:], digits=3)}" if kappas[3:] else ""
            yield "" if at else "Cohen", text + weighted
    weakest = found.classes.drop_nulls("alpha").sort("alpha", maintain_order=True)
    title = "Weakest" if len(weakest) > _MOST_CLASSES_SHOWN else "Classes"
    for at, (label, votes, agree, alpha) in enumerate(weakest.head(_MOST_CLASSES_SHOWN).rows()):
        text = f"{label}: alpha {alpha:.3f}; another rater agrees with {agree:.1%} of its {votes:,}"
        yield "" if at else title, text + " votes"


@options.command()
@options.inputs
@options.output(help="A folder for the tables by item, class and pair of raters.")
@option("--kind", help="nominal, ordinal, interval or ratio. Inferred if left out.")
@options.level
@option(
    "--weights", default="quadratic", help="Of the weighted kappa of grades: linear or quadratic."
)
@options.methods_text
@options.classes
@options.files
def command(inputs: list[Path], output: Path | None, methods_text: bool, **job: Any) -> None:
    """Measure how far the raters agree: Krippendorff's alpha, the kappas, AC1 and the ICCs."""
    with terminal.showing_progress():
        from raterwise.results.agreement import agreement

        found = agreement(inputs, **job)
        lines = [*_lines(found), *(("Note", note) for note in found.summary["notes"])]
        written = found.write(output) if output else []
    terminal.lines(lines)
    if methods_text:
        terminal.paragraph(found.methods)
    terminal.wrote(written)
