"""`raterwise aggregate`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from click import option

from raterwise import methods
from raterwise.cli import options, terminal
from raterwise.cli.options import flag
from raterwise.errors import InputError, count, require


def _connection(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        return require("distributed", "cluster").Client(address, timeout=10, set_as_default=False)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: check the address") from error


def _costs(_context: Any, _option: Any, given: tuple[str, ...]) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in given]
    if not all(name for name, _, _ in pairs):
        raise InputError("write each --miss-cost as a class and its cost, as in cancer=10")
    return {name.strip(): cost for name, _, cost in pairs}


@options.command()
@options.inputs
@options.output(help="The folder for items.csv, raters.csv and summary.json.")
@option("--method", default="auto", help=", ".join(methods.NAMES))
@options.evidence
@options.repeated(
    "--miss-cost",
    metavar="CLASS=COST",
    callback=_costs,
    help="Missing this class costs so many errors. Repeatable.",
)
@flag("--training", help="Also write training.csv: weighted and soft labels.")
@flag("--ratings", help="Also write judged-ratings.csv: each one's chance of being right.")
@flag("--confusions", help="Also write confusions.csv: each rater's matrix.")
@flag("--report", help="Also write report.html, or the .html file named next.")
@flag("--xlsx", help="Also write results.xlsx.")
@option(
    "--export",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Also write the labels as .jsonl, .conll or COCO .json.",
)
@flag("--write-back", help="Write predictions to the Label Studio project that is read.")
@option("--cluster", help="For comparisons: the column of prompts, found if left out, or none.")
@options.names("--controls", "--control", help="For comparisons: adjust for this, such as length.")
@options.path("--model", help="A saved model, whose raters' history becomes their prior.")
@options.path("--save-model", help="Save the model for the next batch.")
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.level
@options.methods_text
@options.seed
@option("--threads", type=int, help="One for each core if left out.")
@options.reading
def command(
    inputs: list[Path],
    output: Path | None,
    report: bool,
    xlsx: bool,
    export: tuple[Path, ...],
    write_back: bool,
    save_model: Path | None,
    scheduler: str | None,
    methods_text: bool,
    **job: Any,
) -> None:
    """Estimate each item's true label and each rater's reliability.

    With --question all, each question of the input gets a folder, beside one overview.csv.
    """
    inputs, pages = options.pages_among(inputs, report)
    books = [output] if output and output.suffix.lower() == ".xlsx" else []
    named, output = pages + books, None if books else output
    books = books or [(output or Path()) / "results.xlsx"] * xlsx
    pages = pages or [(output or Path()) / "report.html"] * report
    also = [table for table in ("training", "ratings", "confusions") if job.pop(table)]
    if also and not output:
        raise InputError(f"--{also[0]} writes a table beside the others: name a folder with -o")
    several = job["question"] == "all"
    if several and (named or save_model or export or ((report or xlsx) and not output)):
        raise InputError(
            "--question all writes a folder for each question: name their place with -o, and name "
            "no single page, workbook or model"
        )

    with terminal.showing_progress(), _connection(scheduler) as client:
        from raterwise.io.studio import is_project
        from raterwise.io.write import protect
        from raterwise.results.outputs import file_names
        from raterwise.results.run import aggregate

        if write_back and not (len(inputs) == 1 and is_project(inputs[0])):
            raise InputError("--write-back needs one input, such as https://HOST/projects/3")
        read = [*inputs, *(job["gold"] or ()), *(job["predictions"] or ()), job["items"]]
        if not several:
            tables = [output / name for name in file_names(also)] if output else []
            protect([*tables, *pages, *books, *export], [*read, job["model"]])
            protect([save_model] if save_model else [], read)
        found: Any = aggregate(inputs, client=client, **job)
        results, folders = (found, found.folders) if several else ({"": found}, {"": ""})
        summaries = {question: result.summary for question, result in results.items()}
        written = found.write(output, also) if output else []
        for question, result in results.items():
            within = folders[question]
            written += [result.report(path.parent / within / path.name) for path in pages]
            written += [result.to_excel(path.parent / within / path.name) for path in books]
            written += [result.export(path) for path in export]
            if write_back:
                size = result.to_label_studio(inputs[0], question or job["question"])
                written += [count(size, "prediction")]
            written += [result.save(save_model)] if save_model else []
    for question, summary in summaries.items():
        if several:
            terminal.line("Question", question)
        terminal.show_summary(summary)
        if methods_text:
            terminal.paragraph(results[question].methods)
        if several:
            print()
    terminal.wrote(written, "nothing: name a folder with -o")
