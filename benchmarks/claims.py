"""How often the report's range for the share of right labels holds, without gold.

python -m benchmarks.claims DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import raterwise as rw
from benchmarks import scores
from benchmarks.common import STANDARD, WIDE, print_table
from benchmarks.panels import JUDGES
from raterwise.display.view import untested_range


def claimed(ratings: pd.DataFrame, truth: pd.Series) -> tuple[float, ...]:
    """In percent: whether the truth is in the range or below it, its width, and the mean's miss."""
    result = rw.aggregate(ratings)
    items = result.items.set_index("item")
    known = truth[truth.index.isin(items.index)]
    right, expected = (items["label"][known.index] == known).mean(), items["confidence"].mean()
    low, high = untested_range(expected, result.summary["raters"])
    return tuple(100 * x for x in (low <= right <= high, right < low, high - low, expected - right))


def rows(folder: Path) -> Iterator[list[object]]:
    crowds = [name for name in STANDARD + WIDE if name not in JUDGES]
    for title, names in {"Crowds": crowds, "Judge panels": JUDGES}.items():
        whole = [scores.load(folder / name) for name in names]
        cuts = [cut for data in whole for cut in scores.small_panels(*data)]
        for what, cases in (title, whole), ("Two to eight raters of those", cuts):
            found = pd.DataFrame([claimed(*case) for case in cases])
            yield [what, len(cases), *found.mean()[:3], found[3].max()]


if __name__ == "__main__":
    header = "Cases", "In the range", "Below it", "Width", "Mean confidence too high by up to"
    print_table(("Without gold", *header), rows(Path(sys.argv[1])))
