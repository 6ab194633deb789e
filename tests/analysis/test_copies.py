import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise.analysis.copies import as_witnesses, find_copies, likely_blocs
from raterwise.data.ratings import item_of


def panel(seed, accuracies, groups=(), items=400, gold=0):
    """Independent raters, then for each group its copies of one source."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=items)
    said = [truth ^ (rng.random(items) > accuracy) for accuracy in accuracies]
    for accuracy, size in groups:
        source = truth ^ (rng.random(items) > accuracy)
        said += [source ^ (rng.random(items) > 0.98) for _ in range(size)]
    rater, item = np.indices((len(said), items)).reshape(2, -1)
    known = np.where(np.arange(items) < gold, truth, -1)
    return rw.Ratings.from_codes(
        item, rater, np.ravel(said), n_raters=len(said), n_classes=2, gold=known
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("accuracies", "groups", "witnesses"),
    [
        ((0.85,) * 3, [(0.55, 3)], [0, 1, 2, 5, 5, 5]),
        ((0.8, 0.8), [(0.6, 3), (0.65, 2)], [0, 1, 4, 4, 4, 6, 6]),
        ((0.98, 0.98, 0.75), [], [0, 1, 2]),
        ((0.99, 0.99, 0.99, 0.6, 0.6, 0.6), [], list(range(6))),
        ((0.98, 0.98, 0.75), [(0.6, 3)], [0, 1, 2, 5, 5, 5]),
    ],
)
def test_copies_are_grouped_and_experts_are_not(seed, accuracies, groups, witnesses):
    found = find_copies(panel(seed, accuracies, groups), np.not_equal)
    assert found.witness.tolist() == witnesses


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("copies", [0, 6, 9])
def test_a_bloc_is_found_although_its_pairs_seldom_meet(seed, copies):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=(500, 1))
    said = truth ^ (rng.random((500, copies + 15)) > [0.7] * copies + [0.65, 0.75, 0.85] * 5)
    said[:, :copies] = said[:, :1]
    item, rater = np.nonzero(rng.random(said.shape).argsort() < 5)
    sizes = {"n_raters": copies + 15, "n_classes": 2}
    found = find_copies(
        rw.Ratings.from_codes(item, rater, said[item, rater], **sizes), np.not_equal
    )
    assert len(set(found.witness[:copies])) <= 1 and (found.source[copies:] < 0).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["numeric", "categorical"])
def test_a_likely_bloc_is_found_by_any_distance_and_takes_in_no_outsider(seed, kind):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(600, 12))
    errors[:, :5] = 1.5 * errors[:, :1] + 0.1 * errors[:, :5]
    item, rater = np.nonzero(rng.random(errors.shape) < 0.4)
    values = (rng.normal(size=(600, 1)) + errors)[item, rater]
    label = values if kind == "numeric" else values > 0
    ratings = rw.Ratings.read(
        pl.DataFrame({"item": item, "rater": rater, "label": label}), kind=kind
    )
    bloc = likely_blocs(ratings, ratings.kind.distance)
    assert np.flatnonzero(bloc == bloc[0]).tolist() == [0, 1, 2, 3, 4]


def test_gold_clears_experts_whom_raters_that_err_together_make_look_like_copies():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    misled = truth ^ (rng.random(600) > 0.7)
    said = [t ^ (rng.random(600) > a) for t, a in [(truth, 0.985)] * 2 + [(misled, 0.85)] * 3]
    codes = *np.indices((5, 600)).reshape(2, -1)[::-1], np.ravel(said)
    gold = np.where(np.arange(600) < 40, truth, -1)
    blind, told = (
        find_copies(
            rw.Ratings.from_codes(*codes, n_raters=5, n_classes=2, gold=known), np.not_equal
        )
        for known in (None, gold)
    )
    assert blind.source[0] == 1 and (told.source < 0).all()


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.tuples(*(st.integers(0, n) for n in (5, 4, 2))), min_size=1, max_size=40),
    witness=st.lists(st.integers(0, 4), min_size=5, max_size=5),
)
def test_each_witness_has_one_vote_on_an_item(rows, witness):
    (block,) = rw.Ratings.from_codes(*np.array(rows).T, n_raters=5, n_classes=3).blocks.parts
    votes = np.bincount(
        5 * item_of(block) + np.array(witness)[block.rater],
        as_witnesses(block, np.array(witness)).weight,
    )
    assert votes[votes > 0] == pytest.approx(1)
