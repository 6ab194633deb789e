"""`raterwise convert`: write any input as a plain table of ratings."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raterwise.cli import options, terminal
from raterwise.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from raterwise.io import Table

_STDOUT = Path("-")


@options.command()
@options.inputs
@options.output(
    required=True,
    metavar="FILE",
    help="A .csv, .tsv, .parquet or .jsonl file, or - for CSV on standard output.",
)
@options.path(
    "--gold-output", metavar="FILE", help="Where to write the gold that an export carries."
)
@options.files
def command(inputs: list[Path], output: Path, gold_output: Path | None, **reading: Any) -> None:
    """Write the ratings as they are read: item, rater, label, with repeats kept."""
    import polars as pl

    from raterwise import io
    from raterwise.io.write import atomic, spare_inputs, table_writer

    if gold_output and gold_output.resolve() == output.resolve():
        raise InputError("--gold-output is the same as --output: give each a file of its own")
    writers = {path: table_writer(path) for path in (output, gold_output) if path}
    spare_inputs(writers.keys() - {_STDOUT}, [inputs, reading["items"]])
    with terminal.showing_progress(), ExitStack() as drafts:
        asked = io.ReadOptions(**reading)
        every = asked.question == "all"
        tables = io.read_questions(inputs, asked) if every else {"": io.read(inputs, asked)}
        ratings = _stacked({name: table.rows for name, table in tables.items()})
        if ratings.is_empty():
            raise InputError("the input holds no ratings: give a table with at least one full row")
        golds = {name: table.gold for name, table in tables.items() if table.gold is not None}
        gold = _stacked(golds) if golds else pl.DataFrame(schema=["item", "label"])
        for (path, write), rows in zip(writers.items(), (ratings, gold), strict=False):
            to = sys.stdout.buffer if path == _STDOUT else drafts.enter_context(atomic(path))
            write(rows, to)

    with redirect_stdout(sys.stderr if _STDOUT in writers else sys.stdout):
        for name, table in tables.items():
            if every:
                terminal.line("Question", name)
            _show(table)
        if len(gold):
            unwritten = "" if gold_output else "; --gold-output FILE writes them"
            terminal.line("Gold", f"{len(gold):,} known answers{unwritten}")
        terminal.wrote(writers)


def _stacked(by_question: "dict[str, pl.DataFrame]") -> "pl.DataFrame":
    """One table, with a column that names the question unless only one was asked for."""
    import polars as pl

    from raterwise.io.cells import as_strings

    if "" in by_question:
        return by_question[""]
    return pl.concat(
        rows.select(pl.exclude("label"), question=pl.lit(name), label=as_strings(rows["label"]))
        for name, rows in by_question.items()
    )


def _show(table: "Table") -> None:
    from raterwise.io import describe_roles

    blank = table.rows["label"].null_count()
    blanks = f" and {blank:,} blank labels" * bool(blank)
    terminal.line("Read", f"{len(table.rows) - blank:,} ratings{blanks} ({table.format})")
    terminal.line("Columns", describe_roles(table.roles))
    if table.left_out:
        terminal.line("Left out", ", ".join(f"{n:,} {why}" for why, n in table.left_out.items()))
    terminal.lines(("Note", note) for note in table.notes)
