"""Bradley-Terry beside evalica, on battles of 100 systems: `python -m benchmarks.ranking`.

raterwise gives scores with intervals, ranks and each system's record, from ids and verdicts that
are all text. evalica's `bradley_terry` gives the scores alone, in Rust, and is handed the verdicts
as its own `Winner`. Its fastest path is also handed the index of the systems, as its notebook on
Chatbot Arena advises. Its intervals take a bootstrap.
"""

from collections.abc import Callable, Iterator
from functools import partial

import evalica
import numpy as np
import pandas as pd

import raterwise as rw
from benchmarks.common import best_time, print_table
from benchmarks.kinds import comparisons

WINNERS = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
MOST_RESAMPLED = 10_000


def ours(battles: object) -> object:
    return rw.aggregate(battles, "bradley-terry").items


def milliseconds(*jobs: Callable[[], object]) -> np.ndarray:
    """The least time of each. They take turns, so that a busy spell slows them alike."""
    return 1000 * np.min([[best_time(job, 20, 0.1) for job in jobs] for _ in range(5)], axis=0)


def rows(size: int) -> Iterator[list[object]]:
    table = comparisons(size, 100, 1).drop("rater")
    lists, frame = table.to_dict(as_series=False), table.to_pandas()
    winners = [WINNERS[label] for label in lists["label"]]
    in_lists, in_frame = ((each["left"], each["right"], winners) for each in (lists, frame))
    index = evalica.indexing(*in_lists[:2])[2]

    theirs = partial(evalica.bradley_terry, *in_lists)
    scores = ours(frame).set_index("item")["label"]
    assert scores.corr(pd.Series(np.log(theirs().scores))) > 0.9999
    cases = {
        "Lists": (lists, theirs),
        "pandas": (frame, partial(evalica.bradley_terry, *in_frame)),
        "pandas, and evalica has the index": (
            frame,
            partial(evalica.bradley_terry, *in_frame, index=index),
        ),
    }
    for title, (battles, peer) in cases.items():
        own, other = milliseconds(partial(ours, battles), peer)
        yield [f"{size:,}", title, f"{other:,.1f}", f"{own:,.1f}", other / own]
    if size <= MOST_RESAMPLED:
        resample = partial(evalica.bootstrap, evalica.bradley_terry, bootstrap_method="percentile")
        other = 1000 * best_time(partial(resample, *in_lists), 1)
        (own,) = milliseconds(partial(ours, lists))
        title = "Lists, and evalica gives intervals too"
        yield [f"{size:,}", title, f"{other:,.1f}", f"{own:,.1f}", other / own]


if __name__ == "__main__":
    header = "Battles", "Input", "evalica (ms)", "raterwise (ms)", "Times as fast"
    print_table(header, (row for size in (10_000, 1_000_000) for row in rows(size)))
