"""Second ratings and gold that were not handed out at random."""

import numpy as np
import polars as pl
import pytest

import raterwise as rw

ITEMS = 1500


def answers(rng, classes, rate, accuracies):
    """The truth, in which class 0 is the common one, and every rater's answer to every item."""
    truth = (rng.random(ITEMS) < rate) * rng.integers(1, classes, size=ITEMS)
    wrong = rng.random((ITEMS, len(accuracies))) > accuracies
    return truth, (truth[:, None] + wrong * rng.integers(1, classes, size=wrong.shape)) % classes


def aggregated(said, asked=True, gold=None):
    item, rater = np.nonzero(np.broadcast_to(asked, said.shape))
    ratings = pl.DataFrame({"item": item, "rater": rater, "label": said[item, rater]})
    return rw.aggregate(ratings, kind="categorical", gold=gold)


def right_and_sure(result, truth, rows=slice(None)):
    items = result.items.sort("item")
    right = items["label"].to_numpy() == truth
    return right[rows].mean(), items["confidence"].to_numpy()[rows].mean()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("reviewers", [1, 2])
@pytest.mark.parametrize("rotating", [False, True])
@pytest.mark.parametrize("audited", [0, 0.05])
def test_only_flags_are_reviewed(classes, reviewers, rotating, audited):
    rng = np.random.default_rng(0)
    truth, said = answers(rng, classes, 0.15, [0.88] * 6 + [0.88 if rotating else 0.95] * 2)
    turn = (rng.random(said.shape) + (not rotating) * (np.arange(8) // 6)).argsort().argsort()
    reviewed = (said[turn == 0] > 0) | (rng.random(ITEMS) < audited)
    result = aggregated(said, (turn == 0) | reviewed[:, None] & (turn >= 8 - reviewers))
    right, sure = right_and_sure(result, truth)
    assert right > 0.91 and -0.12 < sure - right < 0.03  # The screeners alone have 0.88.
    assert not result.raters["flag"].is_in(["constant", "random"]).any()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("flags", "others"), [(10, 0), (100, 0), (0, 100), (60, 60)])
def test_gold_that_was_picked_by_its_class_does_not_shift_the_rest(classes, flags, others):
    truth, said = answers(np.random.default_rng(0), classes, 0.1, [0.85] * 3)
    known = np.append(np.flatnonzero(truth > 0)[:flags], np.flatnonzero(truth == 0)[:others])
    gold, rest = {int(i): int(truth[i]) for i in known}, ~np.isin(np.arange(ITEMS), known)
    right, sure = right_and_sure(aggregated(said, gold=gold), truth, rest)
    assert right > right_and_sure(aggregated(said), truth, rest)[0] - 0.01
    assert abs(sure - right) < 0.1


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("raters", [1, 6])
def test_known_positives_do_not_overrule_lone_raters(classes, raters):
    rng = np.random.default_rng(0)
    truth, said = answers(rng, classes, 0.3, [0.88] * raters)
    known = np.flatnonzero(truth == 1)[:60]
    asked = np.arange(raters) == rng.integers(raters, size=(ITEMS, 1))
    result = aggregated(said, asked, dict.fromkeys(known.tolist(), 1))
    assert right_and_sure(result, truth, ~np.isin(np.arange(ITEMS), known))[0] > 0.85


@pytest.mark.parametrize("classes", [2, 4])
def test_two_screeners_send_their_flags_to_two_reviewers(classes):
    truth, said = answers(np.random.default_rng(0), classes, 0.1, [0.88, 0.88, 0.96, 0.96])
    result = aggregated(said, (np.arange(4) < 2) | (said[:, :2] > 0).any(axis=1, keepdims=True))
    assert right_and_sure(result, truth)[0] > 0.96 and result.raters["flag"].is_null().all()


def test_of_two_raters_one_who_never_varies_loses_the_disputes():
    truth, said = answers(np.random.default_rng(0), 2, 0.3, [0.9, 0.9])
    said[:, 0] = 0
    assert right_and_sure(aggregated(said), truth)[0] > 0.87


@pytest.mark.parametrize(("classes", "raters", "known"), [(2, 6, 10), (2, 1, 10), (4, 1, 30)])
def test_known_positives_that_everyone_misses_do_not_reverse_the_crowd(classes, raters, known):
    rng = np.random.default_rng(0)
    truth, said = answers(rng, classes, 0.05, [0.95] * raters)
    said[(truth == 1) & (rng.random(ITEMS) < 0.9)] = 0
    gold = dict.fromkeys(np.flatnonzero(truth == 1)[:known].tolist(), 1)
    right, sure = right_and_sure(aggregated(said, gold=gold), truth)
    assert right > 0.9 and abs(sure - right) < 0.1


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("raters", [3, 5, 8])
@pytest.mark.parametrize("seed", range(3))
def test_gold_turns_a_panel_whose_classes_are_all_swapped(classes, raters, seed):
    truth, said = answers(np.random.default_rng(seed), classes, 0.6, [0.88] * raters)
    result = aggregated((said + 1) % classes, gold=dict(enumerate(truth[:30].tolist())))
    right, sure = right_and_sure(result, truth)
    assert right > 0.93 and abs(sure - right) < 0.08


def test_a_team_that_gold_turns_leaves_the_doubt_about_another_team():
    truth, said = answers(np.random.default_rng(0), 2, 0.5, [0.88] * 6)
    second = np.arange(ITEMS) >= ITEMS // 2
    asked, gold = second[:, None] == (np.arange(6) >= 3), dict(enumerate(truth[:30].tolist()))
    plain = right_and_sure(aggregated(said, asked, gold), truth, second)
    said[:, :3] ^= 1
    result = aggregated(said, asked, gold)
    assert right_and_sure(result, truth, ~second)[0] > 0.93
    assert right_and_sure(result, truth, second) == pytest.approx(plain, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_flags_are_only_likelier_to_be_reviewed(seed):
    rng = np.random.default_rng(seed)
    truth, said = answers(rng, 2, 0.08, [0.75] * 6)
    turn = rng.random(said.shape).argsort().argsort()
    reviewed = rng.random(ITEMS) < np.where(said[turn == 0] > 0, 0.7, 0.2)
    result = aggregated(said, turn < 1 + reviewed[:, None])
    assert right_and_sure(result, truth)[0] > 0.85  # The first answers alone have 0.75.
