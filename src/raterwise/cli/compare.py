"""`raterwise compare`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option

from raterwise.cli import options, terminal

if TYPE_CHECKING:
    from raterwise.results.scoreboard import Scoreboard

_ITEMS_SHOWN = 5
_KEY = {
    "versus_first": ("Clearly", "Better or worse than {first}, beyond chance."),
    "calibration_error": ("Calib.", "The mean gap between confidence and accuracy."),
    "coverage": ("Covered", "The share of intervals that held the known answer."),
    "steps_off": ("Steps", "The mean distance from the known answer, in grades."),
}


def _filled(found: "Scoreboard", column: str) -> bool:
    return column in found.table.columns and found.table[column].count() > 0


def _cells(found: "Scoreboard") -> Iterator[list[str]]:
    """The header, then a row for each method that ran."""
    from raterwise.display.wording import number

    table = found.table.filter(found.table["refused"].is_null())
    share: Callable[[Any], str] = "{:.1%}".format
    amount = found.answer_kind.view.amount
    bound = share if "accuracy" in table.columns else amount
    columns = {
        "method": ("Method", str),
        "accuracy": ("Accuracy", share),
        "error": ("Mean error", number),
        "low": ("Low", bound),
        "high": ("High", bound),
        "versus_first": ("Clearly", str),
        "calibration_error": ("Calib.", share),
        "coverage": ("Covered", share),
        "steps_off": ("Steps", number),
        "differs": ("Differs", amount),
        "seconds": ("Secs", "{:.3f}".format),
    }
    names = [name for name in columns if _filled(found, name)]
    yield [columns[name][0] for name in names]
    for row in table.iter_rows(named=True):
        yield ["" if row[name] is None else columns[name][1](row[name]) for name in names]


def _disputes(found: "Scoreboard") -> Iterator[str]:
    """The most divided items, each with what the methods made of it."""
    from raterwise.display.wording import shorten

    view = found.answer_kind.view
    for row in found.disputed.head(_ITEMS_SHOWN).iter_rows(named=True):
        gold = "" if row.get("gold") is None else f"; gold {view.label(row['gold'])}"
        said = view.dispute([row[name] for name in found.trials])
        yield f"{shorten(row['item'], 40)}: {said}{gold}"


def _input(found: "Scoreboard") -> Iterator[tuple[str, str]]:
    from raterwise.results.summary import tallies

    origin = found.provenance
    yield "Read", f"{len(found.first.answers):,} rated items"
    for title, reasons in ("Left out", origin.left_out), ("Gold out", origin.gold_left_out):
        if reasons:
            yield title, tallies(reasons)
    yield "Kind", f"{found.kind} ({origin.kind_reason})"
    yield from (("Note", note) for note in origin.notes)


def _lines(found: "Scoreboard") -> Iterator[tuple[str, str]]:
    from raterwise.intervals import interval_name

    first, total = next(iter(found.trials)), len(found.first.answers)
    yield "Verdict", found.verdict
    if found.first.held:
        hidden = "Each known answer was hidden from the fit that labelled its item."
        yield "Gold", f"{hidden} Low and High bound a {interval_name(found.first.held.level)}."
    for name, (title, meaning) in _KEY.items():
        if _filled(found, name):
            yield title, meaning.format(first=first)
    yield "Differs", found.answer_kind.view.differs.format(first=first)
    yield from (("Refused", f"{name}: {reason}") for name, reason in found.refused.items())
    if unsettled := [name for name, trial in found.trials.items() if not trial.converged]:
        yield "Unsettled", f"{', '.join(unsettled)} stopped at the limit of rounds."
    if agreed := total - len(found.disputed):
        yield "Agreed", f"All give the same label to {agreed:,} of {total:,} items."
    yield from (("" if at else "Disputed", text) for at, text in enumerate(_disputes(found)))


@options.command()
@options.inputs
@options.gold
@options.names(
    "methods",
    "--method",
    "--methods",
    help="Names, with commas or repeated. The others are measured against the first. "
    "Left out, all that suit the ratings.",
)
@options.output(help="The folder for methods.csv and disagreements.csv.")
@option("--folds", default=5, help="How many parts of the gold are hidden in turn.")
@options.level
@options.seed
@options.reading
def command(inputs: list[Path], methods: list[str] | None, output: Path | None, **job: Any) -> None:
    """Run the methods side by side: accuracy on hidden gold, disagreements, and time."""
    with terminal.showing_progress():
        from raterwise.display.wording import aligned
        from raterwise.results.compare import compare

        found = compare(inputs, methods or (), **job)
        written = found.write(output) if output else []
    terminal.lines(_input(found))
    print("", *aligned(list(_cells(found))), "", sep="\n")
    terminal.lines(_lines(found))
    terminal.wrote(written)
