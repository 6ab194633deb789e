"""Raters who agree in teams: specialists, and a lazy few beside many experts."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import raterwise as rw
from benchmarks.regimes import Regime
from raterwise.data.ratings import item_of
from raterwise.kinds.classes import teams


def sampled(rng, labels, per_item):
    item, rater = np.nonzero(rng.random(labels.shape).argsort() < per_item)
    return pl.DataFrame({"item": item, "rater": rater, "label": labels[item, rater]})


def accuracy(result, truth):
    return (result.items.sort("item")["label"].to_numpy() == truth).mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("classes", "per_item"), [(2, 5), (3, 3), (4, 5)])
def test_neither_of_two_teams_of_specialists_is_taken_for_guessers(seed, classes, per_item):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=600)
    knows = (np.arange(600)[:, None] % 2 == (np.arange(12) < 7)) & (rng.random((600, 12)) < 0.92)
    labels = np.where(knows, truth[:, None], rng.integers(classes, size=knows.shape))
    ratings = sampled(rng, labels, per_item)
    result, votes = (rw.aggregate(ratings, how, kind="categorical") for how in ("auto", "majority"))
    assert accuracy(result, truth) > accuracy(votes, truth) - 0.04
    assert result.raters["flag"].is_null().all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("classes", "per_item"), [(2, 12), (4, 12), (4, 5)])
def test_a_lazy_few_who_agree_do_not_turn_the_experts_into_copies(seed, classes, per_item):
    rng = np.random.default_rng(seed)
    truth, hint = rng.integers(classes, size=(2, 500, 1))
    lazy = np.arange(12) < 4
    follows = rng.random((500, 12)) < np.where(lazy, 0.5, 0.9)
    labels = np.where(follows, np.where(lazy, hint, truth), rng.integers(classes, size=(500, 12)))
    result = rw.aggregate(sampled(rng, labels, per_item), kind="categorical")
    assert accuracy(result, truth[:, 0]) > 0.93
    assert result.raters.filter(pl.col("rater") >= 4)["flag"].is_null().all()


@pytest.mark.parametrize("seed", range(3))
def test_adversaries_who_aim_at_one_wrong_class_are_no_team(seed):
    ratings, truth, best = Regime(1000, 12, 5, (1, 1, 1), adversaries=0.33).draw(seed)
    truth = truth.sort("item")["label"].to_numpy()
    oracle = (best.sort("item")["label"].to_numpy() == truth).mean()
    assert accuracy(rw.aggregate(ratings, kind="categorical"), truth) > oracle - 0.02


def test_the_unexplained_agreement_equals_a_sum_over_pairs():
    rng = np.random.default_rng(0)
    columns = rng.integers([[30], [6], [3]], size=(3, 100))  # With repeats.
    (block,) = rw.Ratings.from_codes(*columns, n_raters=6, n_classes=3).blocks.parts
    say, lean = rng.normal(size=6).clip(0), rng.dirichlet(np.ones(3), 6)
    item, surplus = item_of(block), np.eye(3)[block.label] - lean[block.rater]
    weight, pairs, excess = say[block.rater] * (block.weight == 1), 0, np.zeros(30)
    for n, m in combinations(range(len(item)), 2):
        both = weight[n] * weight[m] * (item[n] == item[m])
        pairs += both
        excess[item[n]] += both * (surplus[n] @ surplus[m] - 0.1)
    expected = [pairs, excess.sum(), excess @ excess]
    assert pairs > 0 and teams._unexplained(block, say, lean, 0.1) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_two_raters_who_are_seen_only_once_give_no_certainty(classes):
    rng = np.random.default_rng(0)
    truth, item = rng.integers(classes, size=1000), np.arange(2000) // 2
    label = np.where(rng.random(2000) < 0.6, truth[item], rng.integers(classes, size=2000))
    ratings = pl.DataFrame({"item": item, "rater": np.arange(2000), "label": label})
    items = rw.aggregate(ratings, kind="categorical").items.sort("item")
    agreed = label[::2] == label[1::2]
    right = (items["label"].to_numpy() == truth)[agreed].mean()
    assert right - 0.15 < items["confidence"].to_numpy()[agreed].mean() < right
