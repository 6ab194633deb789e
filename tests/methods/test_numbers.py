"""The methods for numbers, against plain versions and simulated panels."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from benchmarks.numeric import PANELS, Panel, disputes, scores
from raterwise.kinds.numbers import parameters

METHODS = ["mean", "median", "raykar", "robust-scale"]
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
small_tables = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 5), st.integers(-20, 20)), min_size=1, max_size=30
)


def table(rows):
    return pl.DataFrame(rows, ["item", "rater", "label"], orient="row")


def estimates(ratings, method="robust-scale", **options):
    return rw.aggregate(ratings, method, **options).items.select("label", "low", "high").to_numpy()


@quick
@given(small_tables)
def test_mean_and_median_count_one_vote_for_each_rater(rows):
    means, medians = [], []
    for _, ratings in table(rows).sort("item").group_by("item", maintain_order=True):
        repeats = ratings.select(pl.len().over("rater")).to_series().to_numpy()
        votes = np.repeat(ratings["label"], np.lcm.reduce(repeats) // repeats)
        means.append(np.mean(votes))
        medians.append(np.median(votes))
    assert estimates(table(rows), "mean")[:, 0] == pytest.approx(means)
    assert estimates(table(rows), "median")[:, 0] == pytest.approx(medians)


@pytest.mark.parametrize("prior", [0, 10])
def test_raykar_matches_a_plain_version(prior):
    ratings, _ = Panel(40, 8, 8, unequal=0.3).draw()
    said = ratings.sort("item", "rater")["label"].to_numpy().reshape(40, 8)
    value = said.mean(axis=1)
    crowd = np.square(said - value[:, None]).mean()
    for _ in range(6):
        precision = (40 + prior) / (np.square(said - value[:, None]).sum(axis=0) + prior * crowd)
        value = said @ precision / precision.sum()
    result = rw.aggregate(ratings, rw.methods.Raykar(max_iter=5, tol=0, prior=prior))
    assert result.items["label"].to_numpy() == pytest.approx(value)
    assert result.raters["precision"].to_numpy() == pytest.approx(precision)


@pytest.mark.parametrize("items", [30, 5000])
def test_raykar_collapses_onto_one_rater_only_without_its_prior(items):
    ratings, _ = Panel(items, 3, 3, unequal=0.5).draw()
    methods = rw.methods.Raykar(prior=0), rw.methods.Raykar()
    free, held = (rw.aggregate(ratings, method).raters["precision"] for method in methods)
    assert free.max() > 0.99 * free.sum()
    assert held.max() < 0.7 * held.sum()


@pytest.mark.parametrize(
    ("panel", "most"),
    [
        *[("equal raters", 1.04), ("2 ratings per item", 1.04), ("3 ratings per rater", 1.0)],
        *[("biased raters", 0.85), ("unequal noise", 0.65), ("unequal gain", 0.9)],
        *[("mostly noise", 0.75), ("5% slips of a digit", 0.25), ("30% random raters", 0.4)],
        *[("25% reversed raters", 0.5), ("sorted batches", 1.06)],
    ],
)
def test_robust_scale_beats_the_mean_with_honest_intervals(panel, most, monkeypatch):
    monkeypatch.setattr(parameters, "SHARED", 0)  # These raters share no error.
    ratio, covered = np.mean([scores(*PANELS[panel].draw(seed)) for seed in range(4)], axis=0)
    assert ratio < most
    assert 0.85 < covered < 0.985


@pytest.mark.parametrize(
    "panel",
    [Panel(raters=5, shared=8), Panel(raters=3, each=3, shared=8), Panel(hard=0.6, shared=8)],
    ids=["five judges", "three judges", "a crowd on items of unequal difficulty"],
)
def test_without_gold_the_intervals_allow_for_a_shared_error_near_the_raters_own(panel):
    assert 0.84 < np.mean([scores(*panel.draw(seed))[1] for seed in range(4)]) < 0.96


@pytest.mark.parametrize(("raters", "blind"), [(40, 1.35), (5, 2.1)])
def test_independent_raters_pay_for_that_in_width_until_gold_rules_it_out(raters, blind):
    ratings, truth = Panel(raters=raters).draw()
    noise_alone = 2 * 1.645 * 10 / np.sqrt(5)
    for gold, times in (None, blind), (dict(enumerate(truth[:100])), 1):
        width = np.ptp(estimates(ratings, gold=gold)[100:], axis=1).mean()
        assert width == pytest.approx(times * noise_alone, rel=0.15)


def test_rare_slips_among_exact_counts_are_no_sign_of_a_shared_error():
    rows = [(i, j, 7.0 * i + 10 * (i % 50 == j)) for i in range(500) for j in range(3)]
    assert np.median(np.ptp(estimates(table(rows)), axis=1)) < 10


def test_gold_from_the_disputes_does_not_vouch_for_the_calm_items():
    """The raters scatter on one fifth of the items, and share an error on the others."""
    rng, hard = np.random.default_rng(0), np.arange(300)[:, None] < 60
    truth = rng.normal(50, 20, (300, 1))
    said = rng.normal(truth + ~hard * rng.normal(0, 5, truth.shape), 5 + 10 * hard, (300, 20))
    ratings = table([(*at, x) for at, x in np.ndenumerate(said)])
    assert scores(ratings, truth.ravel(), gold=disputes(ratings, 30))[1] > 0.85


@pytest.mark.parametrize("panel", [Panel(noise=25, each=3), Panel(raters=5, shared=10)])
@pytest.mark.parametrize("side", [1, -1])
def test_gold_picked_by_its_value_fakes_no_correction(panel, side):
    for seed in range(3):
        ratings, truth = panel.draw(seed)
        gold = np.argsort(side * truth)[:60:3]
        told = estimates(ratings, gold={int(item): truth[item] for item in gold})[:, 0]
        errors = [np.delete(abs(x - truth), gold).mean() for x in (told, estimates(ratings)[:, 0])]
        assert errors[0] < 1.1 * errors[1]


def test_three_gold_cost_little_where_the_crowd_is_right_on_average():
    draws = [Panel(100, 13, 13, shared=4).draw(seed) for seed in range(30)]
    assert np.mean([scores(*drawn, gold=range(3))[0] for drawn in draws]) < 1.08


def test_one_rating_per_item_is_kept_and_not_certain():
    ratings, truth = Panel(each=1, noise=30).draw()
    result = rw.aggregate(ratings)
    assert result.items["label"].to_numpy() == pytest.approx(ratings["label"], abs=1e-9)
    assert scores(ratings, truth)[1] >= 0.9
    assert result.raters["noise"].null_count() == 40
    assert len(result.summary["notes"]) > len(rw.aggregate(Panel().draw()[0]).summary["notes"])


def test_it_recovers_each_raters_bias_gain_and_noise():
    rng = np.random.default_rng(0)
    bias, gain = np.array([-6, -3, 0, 0, 3, 6]), np.array([1, 1, 0.7, 1.3, 1, 1])
    noise, truth = np.array([2, 8, 4, 4, 3, 12]), rng.normal(0, 20, (1000, 1))
    said = rng.normal(bias + gain * (truth - truth.mean()), noise)
    raters = rw.aggregate(table([(*at, x) for at, x in np.ndenumerate(said)])).raters
    assert raters["bias"].to_numpy() == pytest.approx(bias, abs=0.6)
    assert raters["gain"].to_numpy() == pytest.approx(gain, abs=0.05)
    assert raters["noise"].to_numpy() == pytest.approx(noise, rel=0.2)


@pytest.mark.parametrize("wild", [1e4, 1e12, -1e90])
def test_one_wild_rating_moves_nothing(wild):
    ratings, _ = Panel(60, 10, noise=3).draw()
    spoiled = rw.aggregate(ratings.with_columns(ratings["label"].clone().scatter(0, wild)))
    assert spoiled.items["label"].to_numpy() == pytest.approx(estimates(ratings)[:, 0], abs=2.5)
    assert spoiled.raters["outliers"][ratings["rater"][0]] == spoiled.raters["outliers"].sum() == 1


def test_a_large_dense_panel_on_a_coarse_scale_settles():
    ratings, truth = Panel(2000, 30, 30, gain=0.25, bias=4, noise=4).draw()
    coarse = ratings.with_columns((pl.col("label") / 25).round().clip(1, 3) * 25)
    result = rw.aggregate(coarse, kind="numeric")
    assert result.summary["iterations"] < 30
    assert result.items["low"].min() == 25
    assert result.items["high"].max() == 75
    assert scores(coarse, truth)[0] < 1.1


@pytest.mark.parametrize(
    ("panel", "gold", "most"),
    [
        (Panel(shift=20), 5, 0.35),
        (Panel(reversed=0.6), 10, 0.3),
        (Panel(raters=5, each=1, bias=10, noise=2), 60, 0.5),
        (Panel(), 5, 1.1),
    ],
)
def test_gold_corrects_a_crowd_that_needs_it(panel, gold, most):
    found = [scores(*panel.draw(seed), gold=range(gold)) for seed in range(10)]
    ratio, covered = np.mean(found, axis=0)
    assert ratio < most
    assert covered > 0.85


def test_gold_widens_the_intervals_by_the_error_that_raters_share():
    draws = [PANELS["an error shared by all"].draw(seed) for seed in range(8)]
    assert scores(*draws[0])[1] < 0.7
    assert 0.84 < np.mean([scores(*drawn, gold=range(40))[1] for drawn in draws]) < 0.96


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@quick
@given(small_tables, st.sampled_from([(3, -7), (-1e-9, 0), (1e20, 0), (1, 1e6)]), st.booleans())
def test_shifting_and_scaling_the_values_does_the_same_to_the_results(method, rows, change, gold):
    (factor, shift), found = change, []
    for move in (lambda x: 1.0 * x), (lambda x: factor * x + shift):
        known = {rows[0][0]: move(4.0)} if gold else None
        moved = table([(item, rater, float(move(x))) for item, rater, x in rows])
        found.append(estimates(moved, method, gold=known))
    back = np.sort((found[1] - shift) / factor)
    assert np.isfinite(back[:, 0]).all()
    assert back == pytest.approx(np.sort(found[0]), abs=1e-3, rel=1e-3, nan_ok=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(i, j, 0.1) for i in range(3) for j in range(3)], [0.1] * 3),
        ([(i, j, 0.0) for i in range(3) for j in range(3)], [0.0] * 3),
        ([(i, j, 1.5 * i) for i in range(20) for j in range(3)], 1.5 * np.arange(20)),
        ([(i, 0, 1.5 * i) for i in range(5)], 1.5 * np.arange(5)),
        ([(0, j, 1.5 * j) for j in range(5)], [3.0]),
        ([(0, 0, 2.5)], [2.5]),
    ],
    ids=["constant", "zero", "unanimous", "one rater", "one item", "one rating"],
)
def test_plain_cases_give_the_plain_answer(method, rows, expected):
    assert estimates(table(rows), method)[:, 0] == pytest.approx(expected, abs=1e-9)


def test_ratings_that_are_all_the_same_give_no_interval():
    items = rw.aggregate(table([(0, 0, 4.0), (0, 1, 4.0)]), kind="numeric").items
    assert items.select("label", "low", "high").rows() == [(4.0, None, None)]
