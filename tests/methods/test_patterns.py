import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raterwise as rw
from raterwise.kinds.classes import patterns


@pytest.mark.parametrize("kind", ["categorical", "ordinal"])
def test_judging_each_pattern_once_changes_nothing(monkeypatch, kind):
    rng = np.random.default_rng(0)
    truth, item = rng.integers(3, size=300), rng.integers(300, size=1500)  # With gaps and repeats.
    label = np.where(rng.random(1500) < 0.7, truth[item], rng.integers(3, size=1500))
    rows = pl.DataFrame({"item": item, "rater": rng.integers(4, size=1500), "label": label})
    options = {"gold": dict(enumerate(truth[:30].tolist())), "kind": kind}
    once = rw.aggregate(rows, **options).probabilities
    monkeypatch.setattr(patterns, "_MOST_RATERS", 0)
    assert_frame_equal(once, rw.aggregate(rows, **options).probabilities, abs_tol=1e-9)
