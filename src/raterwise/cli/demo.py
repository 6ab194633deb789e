"""`raterwise demo`."""

from pathlib import Path

from raterwise.cli import options, terminal
from raterwise.errors import InputError


@options.command()
@options.output(default="raterwise-demo", help="The folder to write.")
@options.seed
def command(output: Path, seed: int) -> None:
    """Run the main job on simulated ratings, whose truth is known."""
    with terminal.showing_progress():
        from raterwise import aggregate, simulate
        from raterwise.engine.compiled import expect_no_repeat
        from raterwise.io.write import protect
        from raterwise.results.outputs import write_files

        if seed < 0:
            raise InputError(f"the seed must be at least 0: got {seed}")
        tones = ["negative", "neutral", "positive"]
        crowd = simulate.crowd(
            2000, 60, classes=tones, random=0.25, adversaries=0.15, exponent=3.5, seed=seed
        )
        expect_no_repeat()
        result, vote = (aggregate(crowd.ratings, method) for method in ("auto", "majority"))
        tables = {"simulated-ratings.csv": crowd.ratings, "simulated-truth.csv": crowd.truth}
        protect([output / name for name in (*tables, "report.html")], [])
        written = [*result.write(output), result.report(output / "report.html")]
        written += write_files(output, tables)
    ours, theirs = ((r.items["label"] == crowd.truth["label"]).mean() for r in (result, vote))
    terminal.line("Demo", "A simulated crowd: 60% careful, 25% guessing and 15% wrong on purpose")
    terminal.show_summary(result.summary)
    terminal.line("Truth", f"{ours:.1%} of the labels are right; majority vote gets {theirs:.1%}")
    terminal.wrote(written)
