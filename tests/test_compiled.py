import gc
import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest

import raterwise as rw
from benchmarks import marks
from benchmarks.kinds import comparisons, tag_lists
from raterwise.engine import compiled
from raterwise.engine.compiled import Kernel
from raterwise.engine.interpreted import INTERPRETERS
from raterwise.engine.machine_code import CHECKED_NUMBA
from tests.twins import compared

MODULE = """
import sys
import numba
import numpy as np
from raterwise.engine.compiled import kernel
from raterwise.progress import on_first_compile

numba.__version__ = sys.argv[1]

@kernel
def double(x):
    return 2 * x * np.ones(1)

with on_first_compile(lambda: print("compiling")):
    print(*double(21), *double(0.5), "numba.np.arraymath" in sys.modules)
"""
SUMMING = """
import itertools, sys
import numpy as np
from raterwise.engine import compiled
from raterwise.progress import on_first_compile

size, seconds = map(float, sys.argv[1].split())
compiled.thread_time = itertools.count(0, seconds).__next__

@compiled.kernel
def total(values):
    return values.max()

with on_first_compile(lambda: print("compiling")):
    assert total(np.ones(int(size))) == total(np.ones(int(size))) == 1
print("no numba" if "numba" not in sys.modules else len(total.compiled.signatures))
"""


def run(folder, argument=numba.__version__, module=MODULE, always="1"):
    """The user's cache would lie inside a file, where not even root can write."""
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(folder / "module.py"))
    env["RATERWISE_COMPILE"] = always
    (folder / "module.py").exists() or (folder / "module.py").write_text(module)
    command = [sys.executable, folder / "module.py", argument]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("version", [numba.__version__, "99.0.0"])
def test_only_the_first_run_compiles_and_only_a_checked_numba_loads_quickly(tmp_path, version):
    assert run(tmp_path, version) == "compiling\n42.0 1.0 True\n"
    assert run(tmp_path, version) == f"42.0 1.0 {not version.startswith(CHECKED_NUMBA)}\n"


def test_it_runs_where_nothing_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    assert run(tmp_path) == "compiling\n42.0 1.0 True\n"


@pytest.mark.parametrize("version", [numba.__version__, "99.0.0"])
def test_saved_code_for_a_type_that_was_renamed_is_compiled_anew(tmp_path, version):
    for name in ("Old", "New"):
        (tmp_path / "shapes.py").write_text(
            f"import collections\nPair = {name} = collections.namedtuple('{name}', 'a b')"
            + "\n" * (name == "New")  # Python's own cache notices a change of size.
        )
        use = "import shapes\nprint(first(shapes.Pair(7, 8)))"
        (tmp_path / "module.py").write_text(f"{MODULE}\n@kernel\ndef first(x): return x.a\n{use}")
        assert run(tmp_path, version).endswith("7\n")


def test_code_that_was_filed_under_other_types_is_compiled_anew(tmp_path):
    run(tmp_path)
    first, second = tmp_path.glob("__pycache__/*.nbc")
    second.write_bytes(first.read_bytes())
    assert run(tmp_path) == "compiling\n42.0 1.0 True\n"


@pytest.mark.parametrize(
    "runs",
    [
        {"10 0": "no numba", "1e6 0": "compiling 1", "1e4 0": "1", "20 0": "no numba"},
        {"50000 0": "0", "60000 0": "0", "5e4 0": "compiling 1"},
        {"10000 0.06": "0", "10001 0.1": "compiling 1"},
    ],
    ids=["tiny and large", "medium, twice", "time adds up over runs"],
)
def test_a_kernel_is_compiled_once_that_pays(tmp_path, runs):
    """Each run has a size, and the seconds that each attempt seems to take."""
    said = {job: " ".join(run(tmp_path, job, SUMMING, always="").split()) for job in runs}
    assert said == runs


def test_a_medium_input_is_compiled_for_when_one_process_reads_it_again(tmp_path):
    again = "compiled.begin_job()\ntotal(np.ones(int(size)))\nprint(len(total.compiled.signatures))"
    assert run(tmp_path, "50000 0", SUMMING + again, always="").split() == ["0", "1"]


def _wrap(values):
    values[0] = 5
    values[1] = values[1] * 1_000_000


def _endless(values):
    while True:
        for n in range(len(values)):
            values[n] += 1


def _inexact(values):
    values[0] = values.sum()


@pytest.mark.parametrize("interpreter", INTERPRETERS)
@pytest.mark.parametrize("function", [_wrap, _endless, _inexact])
def test_an_attempt_that_fails_changes_nothing(interpreter, function):
    values = np.array([1, 1_000_000], np.int32)
    with pytest.raises((ValueError, FloatingPointError, TimeoutError, NotImplementedError)):
        interpreter.attempt(function, (values,), 0.01)
    assert values.tolist() == [1, 1_000_000]


def _every_job():
    crowd = rw.simulate.crowd(40, 9, classes=3, seed=1)
    ratings = pl.concat(
        [crowd.ratings, crowd.ratings.head(9).with_columns(label=pl.col("label") * 0)]
    )
    noise = pl.Series(np.random.default_rng(0).random(len(ratings)))
    numbers = ratings.with_columns(label=pl.col("label") + noise)
    sources = [
        (ratings, "categorical"),
        (ratings, "ordinal"),
        (rw.simulate.crowd(40, 9).ratings, None),
        (numbers, None),
        (tag_lists(20, 3, 6), None),
        (comparisons(100, 6, 5), None),
        *((marks.crowd(kind, 5, 4, 3)[0], kind) for kind in marks.KINDS),
    ]
    for source, kind in sources:
        rw.aggregate(source, kind=kind).review()
        rw.compare(source, kind=kind)
        _ = rw.agreement(source, kind=kind).summary
    _ = rw.agreement(numbers, kind="ratio").summary
    for source in (ratings, numbers):
        rw.replay(source, runs=1, budgets=[120], trusted=["r0"])


def test_interpreted_kernels_give_every_digit_that_compiled_ones_do():
    with compared(most_calls=12) as (calls, refusals):
        _every_job()
    assert not refusals
    kernels = [found for found in gc.get_objects() if type(found) is Kernel]
    assert len(calls) > 0.75 * len(kernels)  # The rest are called by kernels, or are rare.
    assert pickle.loads(pickle.dumps(kernels[0])) is kernels[0]


@pytest.mark.parametrize("method", ["auto", "dawid-skene", "ebcc"])
def test_unrolled_loops_give_the_same_probabilities(monkeypatch, method):
    ratings = rw.simulate.crowd(300, 12, classes=3, seed=1).ratings
    plain = rw.aggregate(ratings, method).probabilities
    monkeypatch.setattr(compiled, "_LEAST_UNROLLED_WORK", 0)
    assert compiled.unrolled(3, 1) == (0, 0, 0)
    assert rw.aggregate(ratings, method).probabilities.equals(plain)
