"""What the engine's three departures from plain library calls are worth.

python -m benchmarks.engine
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import print_table

NO_PREFETCH = """
import numba, raterwise.engine.machine_code, raterwise.engine.prefetch as module
module.prefetch = numba.njit(lambda array, index: None)
"""
PUBLIC_CACHE = "import raterwise.engine.machine_code as module; module.CHECKED_NUMBA = ()"
SCIPY_GROUPS = "import scipy.sparse.csgraph"
JOB = """
import time
began = time.process_time()
{change}
import numpy as np, raterwise as rw
rng, size = np.random.default_rng(0), {size}
item = np.arange(size) // 5
label = np.where(rng.random(size) < 0.7, item % 5, rng.integers(5, size=size))
rater = rng.integers({raters}, size=size)
ratings = rw.Ratings.from_codes(item, rater, label, n_raters={raters}, n_classes=5)
if size > 10_000:
    began = time.process_time()
rw.methods.get("{method}").fit(ratings)
print(time.process_time() - began)
"""
CASES = (
    ("numba's public cache", PUBLIC_CACHE, "auto", 5_000, 50),
    ("Importing SciPy's connected components", SCIPY_GROUPS, "auto", 5_000, 50),
    ("No prefetch", NO_PREFETCH, "auto", 5_000_000, 20_000),
    ("No prefetch", NO_PREFETCH, "auto", 5_000_000, 200_000),
    ("No prefetch", NO_PREFETCH, "dawid-skene", 5_000_000, 200_000),
)


def seconds(cache: str, **job: object) -> float:
    """Processor time: of a whole small run, or of a large fit. The first run compiles."""
    command, env = (
        [sys.executable, "-c", JOB.format(**job)],
        os.environ | {"NUMBA_CACHE_DIR": cache, "RATERWISE_COMPILE": "1"},
    )
    return min(float(subprocess.check_output(command, env=env)) for _ in range(3))


def main() -> None:
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as unhinted:

        def row(title: str, change: str, method: str, size: int, raters: int) -> list[object]:
            job = {"method": method, "size": size, "raters": raters}
            now = seconds(usual, change="", **job)
            changed = seconds(unhinted if change == NO_PREFETCH else usual, change=change, **job)
            return [title, method, f"{size:,}", f"{raters:,}", now, changed / now]

        header = "Change", "Method", "Ratings", "Raters", "Seconds now", "Times as long"
        print_table(header, (row(*case) for case in CASES))


if __name__ == "__main__":
    main()
