"""Time every command with an empty kernel cache, and again: `python -m benchmarks.first_run`."""

import argparse
import compileall
import shlex
import sys
from contextlib import chdir
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import raterwise as rw
from benchmarks import marks
from benchmarks.common import measure, print_table
from benchmarks.kinds import comparisons, tag_lists

CAMPAIGN = """
import polars as pl, raterwise as rw
truth = dict(pl.read_csv("truth.csv").rows())
campaign = rw.Campaign(list(truth), range(8), classes=["no", "yes"], budget=2 * len(truth))
while batch := campaign.ask(10):
    for item, rater in batch:
        campaign.tell(item, rater, truth[item] if rater else "no")
campaign.result().items
"""
COMMANDS = {
    "demo": "demo",
    "aggregate, classes": "aggregate classes.csv",
    "aggregate, with gold and a report": "aggregate classes.csv --gold gold.csv --report",
    "aggregate, grades": "aggregate grades.csv --kind ordinal",
    "aggregate, numbers": "aggregate numbers.csv",
    "aggregate, tags": "aggregate tags.jsonl",
    "aggregate, comparisons": "aggregate pairs.csv",
    **{f"aggregate, {kind}": f"aggregate {kind}.jsonl --kind {kind}" for kind in marks.KINDS},
    "agreement": "agreement classes.csv",
    "estimate": "estimate classes.csv --gold gold.csv --of yes",
    "audit": "audit classes.csv --humans r0,r1,r2",
    "compare": "compare classes.csv",
    "convert": "convert classes.csv",
    "replay": "replay classes.csv --truth truth.csv",
}
JOBS = (
    {"--help": ["-m", "raterwise", "--help"]}
    | {
        name: [
            "-m",
            "raterwise",
            *shlex.split(line),
            "-o",
            "out.csv" if name == "convert" else "out",
        ]
        for name, line in COMMANDS.items()
    }
    | {"a campaign, two ratings an item": ["-c", CAMPAIGN]}
)


def write_inputs(size: int) -> None:
    """About `size` ratings of each kind, five an item, in the current folder."""
    items, rng = size // 5, np.random.default_rng(0)
    crowd = rw.simulate.crowd(items, 8, exponent=None, reliability=0.7)
    crowd.ratings.write_csv("classes.csv")
    crowd.truth.write_csv("truth.csv")
    crowd.gold(min(items // 2, 50)).write_csv("gold.csv")
    item = crowd.ratings["item"].rank("dense").to_numpy() - 1
    value = pl.Series(rng.normal(3, 1, items)[item] + rng.normal(0, 0.6, len(item)))
    crowd.ratings.with_columns(label=value).write_csv("numbers.csv")
    crowd.ratings.with_columns(label=value.round().clip(1, 5).cast(int)).write_csv("grades.csv")
    tag_lists(items, 6, 8).write_ndjson("tags.jsonl")
    comparisons(size, 12, 8).write_csv("pairs.csv")
    for kind in marks.KINDS:
        marks.crowd(kind, items, 8, 5)[0].write_ndjson(f"{kind}.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500, help="ratings in each file")
    parser.add_argument("--runs", type=int, default=3, help="how many, one after another")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the jobs' names")
    parser.add_argument("--busy", action="store_true", help="count processor time, on all cores")
    args = parser.parse_args()
    time_of = attrgetter("processor" if args.busy else "seconds")
    compileall.compile_dir(Path(rw.__file__).parent, quiet=1)  # As pip does, unless editable.

    def row(name: str) -> list[object]:
        with TemporaryDirectory() as cache:
            line = ["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, *JOBS[name]]
            return [name, *(time_of(measure(line)) for _ in range(args.runs))]

    with TemporaryDirectory() as folder, chdir(folder):
        write_inputs(args.size)
        chosen = (name for name in JOBS if any(part in name for part in args.only))
        print_table(["Job", *(f"Run {n + 1}" for n in range(args.runs))], map(row, chosen))


if __name__ == "__main__":
    main()
