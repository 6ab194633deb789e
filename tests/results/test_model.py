"""Saved models: what they keep, how they meet a new batch, and which files they refuse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import raterwise as rw
from benchmarks.history import class_batch, error, number_batch

FIXTURES = Path(__file__).parent / "models"


def table(*items, raters="abc"):
    """A row of labels for each item, in the order of the raters."""
    rows = [(i, r, x) for i, row in enumerate(items) for r, x in zip(raters, row, strict=False)]
    return pl.DataFrame(rows, ["item", "rater", "label"], orient="row")


@pytest.fixture
def saved(tmp_path):
    def save(ratings, *args, **options):
        return rw.aggregate(ratings, *args, **options).save(tmp_path / "week.model")

    return save


def named_cells(model):
    rater, truth, answer, count, _ = model.history
    names = model.raters.gather(rater), model.classes.gather(truth), model.classes.gather(answer)
    return dict(zip(zip(*names, strict=True), count, strict=True))


@pytest.mark.parametrize("batch", [class_batch, number_batch])
def test_history_helps_a_small_batch(batch, saved):
    model = rw.Model.load(saved(batch(1500, 5, week=0)[0]))
    errors = np.zeros(2)
    for week in range(1, 9):
        ratings, truth = batch(30, 3, week)
        errors += [error(rw.aggregate(ratings, model=m), truth) for m in (None, model)]
    assert errors[1] < 0.8 * errors[0]


def test_a_single_rating_is_corrected_by_its_raters_history(saved):
    """r0 answers 10 too high, with a noise of 2."""
    model = saved(number_batch(500, 5, week=0)[0])
    _, label, low, high, _ = rw.aggregate(table([60], raters=["r0"]), model=model).items.row(0)
    assert label == pytest.approx(50, abs=2)
    assert high - low > 6


def test_a_correction_by_gold_carries_over(saved):
    (first, truth), (second, later) = (number_batch(300, 5, week) for week in (0, 1))
    first, second = (ratings.with_columns(pl.col("label") + 30) for ratings in (first, second))
    model = saved(first, gold=truth.head(20))
    assert error(rw.aggregate(second, model=model), later) < 5
    assert error(rw.aggregate(second), later) > 25


@pytest.mark.parametrize("batch", [class_batch, number_batch])
def test_history_follows_names_and_not_codes(batch, saved):
    model, (ratings, _) = saved(batch(300, 4, week=0)[0]), batch(40, 3, week=1)
    ratings = ratings.with_columns(pl.col("rater").replace("r3", "a newcomer"))
    renamed = ratings.with_columns(pl.col("rater").replace("a newcomer", "the newcomer"))
    one, other = (rw.aggregate(batch, model=model).items for batch in (ratings, renamed))
    assert_frame_equal(one, other, abs_tol=1e-4)


@pytest.mark.parametrize("batch", [class_batch, number_batch])
def test_a_batch_that_is_run_again_counts_once(batch, saved):
    first, second = (batch(40, 3, week)[0] for week in (0, 1))
    once = rw.Model.load(saved(second, model=saved(first)))
    for again in (first, second.reverse()):
        twice = rw.Model.load(saved(again, model=once))
        assert all(map(np.array_equal, twice.history, once.history))
    renamed = second.with_columns(pl.format("new {}", "item").alias("item"))
    assert len(rw.Model.load(saved(renamed, model=once)).batches) == 3


def test_history_accumulates_and_absent_raters_are_kept(saved):
    first = rw.Model.load(saved(table("xxx", "yyy", "xxy", "yyy")))
    second = rw.Model.load(saved(table("yy", "zz", raters="cd"), model=first))
    before, after = named_cells(first), named_cells(second)
    assert sorted(second.raters) == list("abcd")
    assert sorted(second.classes) == list("xyz")
    assert all(after[cell] == count for cell, count in before.items() if cell[0] != "c")
    assert sum(n for cell, n in after.items() if cell[0] == "c") == pytest.approx(6, abs=0.05)


def test_numeric_history_accumulates_and_absent_raters_are_kept(saved):
    first = rw.Model.load(saved(number_batch(200, 4, week=0)[0]))
    ratings = number_batch(200, 4, week=1)[0].filter(pl.col("rater") != "r0")
    second = rw.Model.load(saved(ratings, "mean", model=first))
    before, after = (dict(zip(m.raters, m.history.moments, strict=True)) for m in (first, second))
    assert (after.pop("r0") == before["r0"]).all()
    assert all(row[0] > before[rater][0] for rater, row in after.items())


def test_ratings_that_nobody_checked_earn_no_history(saved):
    lone = class_batch(300, 1, week=0)[0]
    assert rw.Model.load(saved(lone)).history.count.sum() == 0
    assert not rw.Model.load(saved(number_batch(300, 1, week=0)[0])).history.moments[:, 0].any()


def test_saved_classes_stay_and_labels_keep_the_callers_type(saved, tmp_path):
    table([1, 1, 1], [2, 2, 2], [7, 7, 2], raters=[1, 2, 3]).write_csv(tmp_path / "first.csv")
    model = saved(tmp_path / "first.csv")
    batch = pd.DataFrame({"item": [0, 0, 1], "rater": [1, 4, 4], "label": [2, 2, 9]})
    result = rw.aggregate(batch, model=model, gold={1: 7})
    assert result.summary["classes"] == [1, 2, 7, 9]
    assert result.items["label"].tolist() == [2, 7]
    note = "The saved model knows 1 of the 2 raters. These classes are new to it: 9."
    assert note in result.summary["notes"]


@pytest.mark.parametrize(
    ("first", "second", "classes"),
    [
        (["Yes", "No"], ["yes"], ["yes", "No"]),
        (["true", "false"], [True], [True, False]),
        ([1, "skip"], [1], ["1", "skip"]),
        ([0.5, 1.0], [1], ["0.5", "1"]),
    ],
)
def test_classes_meet_across_spellings_and_types(first, second, classes, saved):
    model = saved(table(*([str(label)] * 3 for label in first)), kind="categorical")
    assert rw.aggregate(table(second * 3), model=model).summary["classes"] == classes


def test_the_kind_and_the_order_stay(saved):
    model = saved(table([1, 2, 2], [4, 5, 5]), kind="ordinal")
    summary = rw.aggregate(table([3, 3, 5]), "dawid-skene", model=model).summary
    assert (summary["kind"], summary["classes"]) == ("ordinal", [1, 2, 3, 4, 5])
    model = saved(table(["low", "low", "mid"]), order=["low", "mid", "high"])
    summary = rw.aggregate(table(["high", "low"]), model=model).summary
    assert (summary["kind"], summary["classes"]) == ("ordinal", ["low", "mid", "high"])
    model = saved(table([0.5, 1.5], [2.5, 3.5]))
    assert rw.aggregate(table([1, 2], [1, 1]), model=model).summary["kind"] == "numeric"


def test_options_that_contradict_the_model_are_refused(saved):
    with pytest.raises(rw.InputError, match="model is of categorical ratings"):
        rw.aggregate(table([1, 2]), "mean", model=saved(table("xy")))
    with pytest.raises(rw.InputError, match="also has the class 'y'"):
        rw.aggregate(table("xz"), classes=["x", "z"], model=saved(table("xy")))
    with pytest.raises(rw.InputError, match="model is of numeric ratings"):
        rw.aggregate(table([1, 2]), "majority", model=saved(table([0.5, 1.5])))


def rewritten(source, target, header=(), **arrays):
    with np.load(source) as stored:
        parts = dict(stored) | arrays
    fields = json.loads(parts["header"].tobytes()) | dict(header)
    parts["header"] = np.frombuffer(json.dumps(fields).encode(), np.uint8)
    np.savez(target, **parts)
    return target


def test_newer_foreign_and_missing_files_are_refused(tmp_path):
    source, target = FIXTURES / "classes-v1.model", tmp_path / "other.npz"
    with pytest.raises(rw.InputError, match=r"version 2 .* upgrade"):
        rw.Model.load(rewritten(source, target, {"version": 2}))
    with pytest.raises(rw.InputError, match="cannot read"):
        rw.Model.load(tmp_path / "absent")
    for change in (
        {"header": {"raters": ["a"]}},
        {"header": {"kind": "numeric"}},
        {"header": {"format": "something else"}},
        {"count": np.array([{"needs": "pickle"}])},
    ):
        with pytest.raises(rw.InputError, match="damaged, or is not"):
            rw.Model.load(rewritten(source, target, **change))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(at=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, at, flip, cut):
    source, path = FIXTURES / "classes-v1.model", tmp_path_factory.getbasetemp() / "damaged"
    content = bytearray(source.read_bytes())
    at = int(at * len(content))
    content[at] ^= flip
    path.write_bytes(content[:at] if cut else content)
    try:
        loaded = rw.Model.load(path)
    except rw.InputError as refusal:
        assert "\n" not in str(refusal)
    else:
        assert named_cells(loaded) == named_cells(rw.Model.load(source))


def test_files_of_version_1_still_work():
    """In the first, c says the opposite of a and b. In the second, c is 10 too high."""
    contrary = rw.aggregate(table(["no"], raters="c"), model=FIXTURES / "classes-v1.model")
    assert contrary.items["label"].to_list() == ["yes"]
    high = rw.aggregate(table([60, 50], raters="ca"), model=FIXTURES / "numbers-v1.model")
    assert high.items["label"][0] == pytest.approx(50, abs=1)


def test_a_model_of_another_task_is_refused(tmp_path):
    rw.aggregate(rw.simulate.crowd(50, 10).ratings).save(tmp_path / "model")
    with pytest.raises(rw.InputError, match="model of this task"):
        rw.aggregate(rw.simulate.crowd(50, 10, classes=3).ratings, model=tmp_path / "model")
