"""Designs in which a model may do worse than a plain vote."""

import numpy as np
import polars as pl
import pytest

import raterwise as rw
from benchmarks.marks import KINDS, Faults, crowd
from tests.kinds.structured.test_structured import JUNK, likeness


def both(ratings, truth, kind, **options):
    results = (rw.aggregate(ratings, m, kind=kind, **options) for m in ("majority", "auto"))
    return [likeness(result, truth).mean() for result in results]


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("raters", [3, 5])
def test_where_there_is_little_to_find_lone_marks_are_dropped(kind, raters):
    blank = crowd(kind, 400, raters, raters, odd=(Faults(miss=1),) * raters)[0]
    ratings, truth = crowd(kind, 8, raters, raters)
    blank = blank.filter(~pl.col("item").is_in(truth["item"].implode()))
    result = rw.aggregate(pl.concat([ratings, blank]))
    assert (result.items["label"][8:].list.len() == 0).mean() > 0.95
    assert likeness(result, truth).mean() > 0.85


def test_masks_of_specialists_go_by_who_is_good_at_each_item():
    rng, rows, known = np.random.default_rng(0), [], []
    for item in range(60):
        known.append((item, truth := rng.random((8, 8)) < 0.4))
        for rater in range(6):
            kept, added = (0.98, 0.01) if rater % 2 == item % 2 else (0.3, 0.1)
            rows.append((item, rater, rng.random((8, 8)) < np.where(truth, kept, added)))
    truth = rw.aggregate([(item, 0, mask) for item, mask in known]).items["item", "label"]
    plain, weighed = both(rows, truth, "masks")
    assert weighed > max(plain - 0.01, 0.93)


@pytest.mark.parametrize("kind", KINDS)
def test_gold_lets_a_careful_rater_outvote_two_who_keep_a_draft(kind):
    ratings, truth = crowd(kind, 200, 2, 2, odd=(JUNK,))
    again = ratings.filter(rater="r00").with_columns(rater=pl.lit("r02"))
    careful = likeness(rw.aggregate(ratings.filter(rater="r01"), "majority", kind=kind), truth)
    plain, weighed = both(pl.concat([ratings, again]), truth[20:], kind, gold=truth[:20])
    assert plain + 0.2 < careful.mean() < weighed + 0.04


@pytest.mark.parametrize("kind", ["spans", "text"])
def test_gold_that_is_only_corrections_does_little_harm(kind):
    ratings, truth = crowd(kind, 200, 3, 3)
    before = likeness(rw.aggregate(ratings, kind=kind), truth)
    wrong, rest = np.split(np.argsort(before), [20])
    after = likeness(rw.aggregate(ratings, kind=kind, gold=truth[wrong]), truth)
    assert after[rest].mean() > before[rest].mean() - 0.03
