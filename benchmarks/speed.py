"""Time raterwise beside Crowd-Kit, as a call and as a command: `python -m benchmarks.speed`."""

import argparse
import compileall
import sys
import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import raterwise as rw
from benchmarks.common import Cost, best_time, measure, print_table, simulated

SCRIPT = """
import sys
import pandas as pd
from crowdkit.aggregation import DawidSkene
ratings = pd.read_csv(sys.argv[1]).rename(columns={"item": "task", "rater": "worker"})
DawidSkene().fit_predict(ratings).to_csv(sys.argv[2])
"""
COMMAND = (sys.executable, "-m", "raterwise")


def in_python(size: int, classes: int, clock: Callable[[], float]) -> list[object]:
    """Dawid-Skene for exactly 20 rounds, on shuffled rows with text ids, pandas in and out."""
    from crowdkit.aggregation import DawidSkene

    names = {"item": "task", "rater": "worker"}
    table = simulated(size, classes).ratings.rename(names).to_pandas()
    ours, theirs = rw.methods.DawidSkene(max_iter=20, tol=0), DawidSkene(20, tol=-float("inf"))
    labels = rw.aggregate(table, ours).items.set_index("item")["label"]
    fast = best_time(lambda: rw.aggregate(table, ours).items, repeats=9, clock=clock)
    slow = best_time(lambda: theirs.fit_predict(table), clock=clock)
    assert len(theirs.loss_history_) == 20
    same = labels.eq(theirs.labels_).mean()
    return [f"{size:,}", classes, f"{slow:.3f}", f"{fast:.4f}", f"{slow / fast:.0f}", f"{same:.2%}"]


def as_command(size: int, folder: Path, time_of: Callable[[Cost], float]) -> list[object]:
    """Read a CSV, fit with the defaults, and write the results."""
    path, repeats = folder / "ratings.csv", 7 if size < 1_000_000 else 1
    simulated(size).ratings.write_csv(path)
    peer = measure([sys.executable, "-c", SCRIPT, path, folder / "peer.csv"], repeats)
    row: list[object] = [f"{size:,}", f"{time_of(peer):.1f} s, {peer.gb:.2f} GB"]
    for method in ("auto", "dawid-skene"):
        line = [*COMMAND, "aggregate", path, "-o", folder / "out", "--method", method]
        own = measure(line, max(repeats, 2))
        row += [f"{time_of(own):.2f} s, {own.gb:.2f} GB", f"{time_of(peer) / time_of(own):.1f}"]
    return row


def main() -> None:
    parts = ["python", "command"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 2_500_000, 10_000_000])
    parser.add_argument("--busy", action="store_true", help="count processor time, on all cores")
    args = parser.parse_args()
    clock = time.process_time if args.busy else time.perf_counter
    time_of = attrgetter("processor" if args.busy else "seconds")
    compileall.compile_dir(Path(rw.__file__).parent, quiet=1)  # As pip does, unless editable.
    with TemporaryDirectory() as folder:
        if "python" in args.parts:
            header = ["Ratings", "Classes", "Crowd-Kit (s)", "raterwise (s)", "Ratio", "Same label"]
            shapes = (10_000, 3), (1_000_000, 2), (1_000_000, 3), (1_000_000, 5)
            print_table(header, (in_python(*shape, clock) for shape in shapes))
        if "command" in args.parts:
            header = ["Ratings", "Crowd-Kit script", "auto", "Ratio", "dawid-skene", "Ratio"]
            print_table(header, (as_command(size, Path(folder), time_of) for size in args.sizes))


if __name__ == "__main__":
    main()
