"""What the default promises on simulated crowds."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from benchmarks import crowds
from benchmarks.common import accuracy, calibration_error
from benchmarks.regimes import REGIMES, STRONG, Regime
from benchmarks.verdicts import HONEST
from raterwise import Ratings
from raterwise.data.ratings import History
from raterwise.kinds.classes import independent


def run(regime, name="auto", seed=0, kind="categorical"):
    ratings, truth, _ = regime.draw(seed)
    gold = truth.head(regime.gold) if regime.gold else None
    return rw.aggregate(ratings, name, gold=gold, kind=kind), truth


def correlation(result):
    return result.findings.posterior.core.dependence.correlation


def probabilities(ratings):
    return np.concatenate(ratings.blocks.gather(rw.methods.Auto().fit(ratings).estimates))


@pytest.fixture(params=["matrices", "coins"])
def either_model(request, monkeypatch):
    monkeypatch.setattr(independent, "fits_matrices", lambda _: request.param == "matrices")


@pytest.mark.parametrize(
    "name",
    [
        "Mixed skill",
        "Two ratings per item",
        "Equal raters, 20 ratings each",
        "Five ratings per rater",
        "Classes split 90/10",
        "200 classes, some common",
        "Own confusions",
        "Shared confusions",
        "70% guessers",
    ],
)
def test_independent_raters_give_calibrated_confidence(name):
    result, truth = run(REGIMES[name])
    assert calibration_error(result.items, truth) < 3.5
    assert accuracy(result.items, truth) > accuracy(REGIMES[name].draw(0)[2], truth) - 5
    assert (
        accuracy(result.items, truth) > accuracy(run(REGIMES[name], "majority")[0].items, truth) - 1
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "name",
    [
        "40% adversaries",
        "40% adversaries, some busy",
        "60% adversaries, 20 gold",
        "The same, four classes",
    ],
)
def test_adversaries(name, seed):
    result, truth = run(replace(REGIMES[name], items=600), seed=seed)
    assert accuracy(result.items, truth) > 95


def test_each_group_takes_its_own_side():
    honest = Regime(items=500, raters=200, per_item=7, skill=STRONG)
    parts = [r.draw(seed)[:2] for seed, r in enumerate([honest, replace(honest, adversaries=0.9)])]
    ratings, truth = (
        pl.concat(
            part[table].with_columns(pl.exclude("label") + 1000 * n) for n, part in enumerate(parts)
        )
        for table in (0, 1)
    )
    result = rw.aggregate(ratings, gold=truth.tail(8), kind="categorical")
    assert accuracy(result.items, truth) > 95
    assert result.findings.posterior.core.overruled


def test_two_odd_gold_answers_do_not_overturn_a_good_crowd():
    ratings, truth, _ = Regime(items=500, raters=30, skill=STRONG).draw(0)
    wrong = truth.head(2).with_columns(label=1 - pl.col("label"))
    assert accuracy(rw.aggregate(ratings, gold=wrong, kind="categorical").items, truth) > 95


@pytest.mark.parametrize(("items", "raters"), [(20, 2), (20, 3), (500, 5)])
@pytest.mark.parametrize("missed", [1, 3, 5])
def test_a_handful_of_missed_gold_does_not_flip_a_unanimous_panel(items, raters, missed):
    for seed in range(4):
        ratings, truth, _ = Regime(items, raters, raters, skill=(0.85, 0.95)).draw(seed)
        wrong = truth.head(missed).with_columns(label=1 - pl.col("label"))
        found = rw.aggregate(ratings, gold=wrong, kind="categorical").items.sort("item")
        votes = ratings["label"].to_numpy().reshape(items, raters).mean(axis=1)[missed:]
        assert (found["label"].to_numpy()[missed:] == votes)[votes % 1 == 0].all()


def test_enough_gold_overturns_a_panel_that_is_all_wrong():
    regime = Regime(items=300, raters=5, skill=STRONG, adversaries=1, gold=10)
    result, truth = run(regime)
    assert accuracy(result.items, truth) > 95


def test_raters_with_a_few_answers_do_not_outnumber_a_panel():
    rows = [(i, j, i % 2) for i in range(40) for j in range(2)]
    rows += [(i, j, 1 - i % 2) for j in range(2, 6) for i in range(3 * j, 3 * j + 3)]
    ratings = Ratings.from_codes(*np.array(rows).T, n_raters=6, n_classes=2)
    assert (probabilities(ratings)[np.arange(40), np.arange(40) % 2] > 0.8).all()


def test_a_small_panel_on_uneven_classes_beats_the_majority():
    regime = Regime(items=500, raters=3, per_item=3, shares=(9, 1), skill=(0.7, 0.9))
    for seed in range(5):
        (ours, truth), (votes, _) = (run(regime, name, seed) for name in ("auto", "majority"))
        assert accuracy(ours.items, truth) > accuracy(votes.items, truth) - 1


def test_gold_overturns_a_majority_among_many_classes():
    result, truth = run(replace(REGIMES["60% adversaries, 20 gold"], shares=(1,) * 150))
    assert accuracy(result.items, truth) > 88
    assert result.findings.posterior.core.overruled


def test_even_camps_are_not_confident_until_gold_decides():
    even = Regime(items=500, raters=10, per_item=7, skill=STRONG, adversaries=0.5)
    result, _ = run(even)
    assert result.items["confidence"].max() < 0.75
    result, truth = run(replace(even, gold=5))
    assert accuracy(result.items, truth) > 95
    assert result.items["confidence"].mean() > 0.95


@pytest.mark.usefixtures("either_model")
@pytest.mark.parametrize("shares", [(1, 1), (19, 1), (1,) * 6])
def test_one_rating_per_item_is_kept_but_not_certain(shares):
    ratings = Regime(items=500, raters=5, per_item=1, shares=shares, skill=STRONG).draw(0)[0]
    items = rw.aggregate(ratings, kind="categorical").items.sort("item")
    assert items["label"].to_list() == ratings["label"].to_list()
    assert items["confidence"].max() < 0.8


def test_hard_items_lower_the_confidence():
    regime = REGIMES["The same, with four classes"]
    (ours, truth), (plain, _) = run(regime), run(regime, "dawid-skene")
    assert calibration_error(ours.items, truth) < calibration_error(plain.items, truth) - 3
    even = run(replace(regime, difficulty=0))[0]
    assert correlation(ours) > 0.1 > 0.01 > correlation(even)


@pytest.mark.parametrize("name", ["A bloc of 45%", "A bloc of 30% among weak raters"])
def test_a_bloc_does_not_take_over(name):
    regime = REGIMES[name]
    (ours, truth), (votes, _) = run(regime), run(regime, "majority")
    assert accuracy(ours.items, truth) > accuracy(votes.items, truth) + 5
    copiers = ours.raters.filter(flag="copier")["rater"]
    assert len(copiers) and copiers.max() < regime.bloc * regime.raters


def test_the_order_of_grades_helps():
    regime = Regime(items=400, raters=30, shares=(1,) * 10, errors="ordinal", skill=(0.1, 0.9))
    ordinal, categorical = (
        np.mean(
            [accuracy(r.items, t) for r, t in (run(regime, seed=s, kind=kind) for s in range(3))]
        )
        for kind in ("ordinal", "categorical")
    )
    assert ordinal > categorical + 1


def test_many_classes_with_look_alikes():
    rng = np.random.default_rng(0)
    truth, item = rng.integers(300, size=2000), np.arange(2000).repeat(5)
    rater = rng.integers(100, size=len(item))
    wrong = rng.random(len(item)) > rng.uniform(0.3, 0.9, 100)[rater]
    label = (truth[item] + wrong * rng.integers(1, 6, len(item))) % 300
    found = probabilities(Ratings.from_codes(item, rater, label, n_raters=100, n_classes=300))
    assert found.max(axis=1).mean() == pytest.approx(
        (found.argmax(axis=1) == truth).mean(), abs=0.04
    )


@pytest.mark.usefixtures("either_model")
def test_history_lets_an_expert_outvote_two_guessers():
    ratings = Ratings.from_codes(
        np.zeros(3, int), np.arange(3), np.array([0, 1, 1]), n_raters=3, n_classes=2
    )
    rater, truth, answer = np.indices((3, 2, 2)).reshape(3, -1)
    count = np.where(rater > 0, 50.0, np.where(truth == answer, 98.0, 2.0))
    known = replace(ratings, history=History(rater, truth, answer, count, np.zeros((0, 3))))
    assert probabilities(ratings).argmax() == 1
    assert probabilities(known)[0, 0] > 0.7


def test_thousands_of_ratings_on_one_item():
    label = np.r_[np.zeros(2000, int), np.ones(3000, int), 0, 1]
    item = np.r_[np.zeros(5000, int), 1, 2]
    found = probabilities(
        Ratings.from_codes(item, np.arange(5002), label, n_raters=5002, n_classes=2)
    )
    assert found[0, 1] > 0.55


@pytest.mark.parametrize("n_classes", [2, 3, 120])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.tuples(*(st.integers(0, n) for n in (7, 4, 2))), min_size=1, max_size=40),
    gold=st.lists(st.sampled_from([-1, -1, -1, 0, 1]), min_size=8, max_size=8),
    kind=st.sampled_from(["categorical", "ordinal"]),
)
def test_any_small_input_gives_probabilities(n_classes, rows, gold, kind):
    item, rater, label = np.array(rows).T
    codes = {"n_raters": 6, "n_classes": n_classes, "kind": kind, "gold": np.array(gold)}
    found = probabilities(Ratings.from_codes(item, rater, label % n_classes, **codes))
    assert (found >= 0).all()
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_small_classes_that_look_alike_do_as_well_as_the_vote_among_equal_raters():
    shape, leads = {"skill": (0.4, 0.4), "alike": 1.0, "exponent": None, **HONEST}, []
    for seed in range(6):
        ratings, truth, _ = crowds.classes(360, 20, k=60, **shape, seed=seed)
        own, vote = (rw.aggregate(ratings, m, kind="categorical") for m in ("auto", "majority"))
        leads.append(accuracy(own.items, truth) - accuracy(vote.items, truth))
    assert np.mean(leads) > -1.5


def test_gold_still_corrects_the_fit_where_classes_are_too_many_for_its_lessons(monkeypatch):
    monkeypatch.setattr("raterwise.kinds.classes.lessons._MOST_TAUGHT", 0)
    monkeypatch.delattr("raterwise.kinds.classes.lessons.learn")
    ratings, truth, raters = crowds.classes(1500, 30, k=150, exponent=None)
    result = rw.aggregate(ratings, gold=truth.head(100), kind="categorical")
    both = result.raters.join(raters, on="rater")
    assert accuracy(result.items, truth) > 85
    assert (both["reliability"] - both["true"]).abs().mean() < 0.05
