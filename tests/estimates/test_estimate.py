import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import raterwise as rw
from raterwise.estimates.selection import strata


def long(answers):
    item, rater = np.indices(answers.shape).reshape(2, -1)
    return pl.DataFrame({"item": item, "rater": rater, "label": answers.ravel()})


def judged(seed=0, size=1200, rate=0.4, right=0.9, lenient=0.0):
    """Three judges, who all pass a share `lenient` of the items unseen."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rate
    said = truth[:, None] ^ (rng.random((size, 3)) > right) | (rng.random((size, 1)) < lenient)
    return long(np.where(said, "pass", "fail")), truth, said


def gold_of(truth, rows):
    return {int(row): "pass" if truth[row] else "fail" for row in rows}


def about(size=1200, systems=2):
    item = np.arange(size)
    names = np.array(list("abcdef"))[item % systems]
    return pl.DataFrame({"item": item, "system": names, "text_no": item // systems})


def ends(table, row=0):
    return table.select("estimate", "low", "high").row(row)


def width(table):
    return (table["high"] - table["low"]).to_numpy()


@pytest.mark.parametrize(
    ("rate", "right", "lenient"),
    [(0.4, 0.9, 0.3), (0.4, 0.5, 0), (0.4, 0.2, 0), (0.02, 0.99, 0)],
    ids=["lenient", "useless", "hostile", "rare"],
)
def test_unbiased_and_covering_however_the_judges_err(rate, right, lenient):
    found = []
    for seed in range(60):
        ratings, truth, _ = judged(seed, 600, rate, right, lenient)
        found.append(ends(rw.estimate(ratings, gold=gold_of(truth, range(80)), of="pass").table))
    value, low, high = np.transpose(found)
    assert abs(value.mean() - rate) < 3 * stats.sem(value)
    assert np.mean((low <= rate) & (rate <= high)) >= 0.82
    if rate > 0.1:
        assert np.mean(high - low) < 1.1 * 2 * 1.645 * (rate * (1 - rate) / 80) ** 0.5


@pytest.mark.parametrize(("spread", "slips"), [(1.2, 0), (0.3, 0.005)], ids=["tail", "typos"])
def test_numbers_past_the_golds_range_are_covered(spread, slips):
    found = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        truth = rng.lognormal(-(spread**2) / 2, spread, (1000, 1))
        said = truth * rng.lognormal(0, 0.2, (1000, 3)) * 100.0 ** (rng.random((1000, 3)) < slips)
        found.append(ends(rw.estimate(long(said), gold=dict(enumerate(truth[:60, 0]))).table))
    value, low, high = np.transpose(found)
    assert np.mean((low <= 1) & (high >= 1)) >= 0.82
    assert np.mean((value - 1) ** 2) < 1.1 * np.expm1(spread**2) / 60  # That of the gold alone.


def test_gold_for_all_gives_the_plain_mean_and_students_interval():
    rng = np.random.default_rng(0)
    truth = np.append(half := rng.normal(size=100), -half) + 5
    found = rw.estimate(long(rng.normal(size=(200, 3))), gold=dict(enumerate(truth)))
    expected = stats.t.interval(0.9, 199, 5, stats.sem(truth))
    assert ends(found.table) == pytest.approx((5, *expected))


def test_one_good_judge_among_useless_ones_is_found():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.5
    said = np.column_stack([truth ^ (rng.random(2000) < 0.03), rng.random((2000, 8)) < 0.5])
    found = rw.estimate(
        long(np.where(said, "pass", "fail")), gold=gold_of(truth, range(100)), of="pass"
    )
    assert width(found.table) < 0.1


def test_predictions_and_stated_probabilities_narrow_it():
    ratings, truth, said = judged(right=0.55)
    options = {"gold": gold_of(truth, range(100)), "of": "pass"}
    plain = width(rw.estimate(ratings, **options).table)
    chance = 0.1 + 0.8 * truth
    predictions = pl.DataFrame({"item": range(1200), "pass": chance, "fail": 1 - chance})
    assert width(rw.estimate(ratings, predictions=predictions, **options).table) < 0.6 * plain
    sure = ratings.with_columns(p=np.where(said == truth[:, None], 0.95, 0.5).ravel())
    assert width(rw.estimate(sure, probability="p", **options).table) < 0.75 * plain


def test_a_trusted_rater_is_gold_also_on_items_that_nobody_else_rated():
    ratings, truth, _ = judged()
    gold = gold_of(truth, range(100))
    own = pl.DataFrame({"item": list(gold), "rater": 9, "label": list(gold.values())})
    both = pl.concat([ratings, own], how="vertical_relaxed")
    expected = rw.estimate(ratings, gold=gold, of="pass").table
    assert ends(rw.estimate(both, trusted=[9], of="pass").table) == pytest.approx(ends(expected))
    fewer = both.filter((pl.col("item") > 2) | (pl.col("rater") == 9))
    table = rw.estimate(fewer, trusted=[9], of="pass").table
    assert table.select("items", "gold").row(0) == (1200, 100)


def test_each_group_is_corrected_by_its_own_gold():
    _, truth, said = judged(size=4000)
    said[::2] |= np.random.default_rng(1).random((2000, 1)) < 0.5  # The judges favour system a.
    ratings, gold = long(np.where(said, "pass", "fail")), gold_of(truth, range(400))
    found = rw.estimate(ratings, gold=gold, of="pass", items=about(4000), by="system")
    assert found.table.columns == ["system", "estimate", "low", "high", "items", "gold"]
    assert found.table["estimate"].to_list() == pytest.approx([0.4, 0.4], abs=0.06)
    first, second, gap, low, high = found.differences.row(0)
    assert (first, second) == ("a", "b") and low < 0 < high
    assert gap == pytest.approx(found.table["estimate"][0] - found.table["estimate"][1])


def test_the_overall_rate_weighs_groups_by_items_and_not_by_gold():
    truth = np.arange(1200) % 2 == 0
    gold = gold_of(truth, [*range(0, 400, 2), *range(1, 40, 2)])
    found = rw.estimate(judged(right=0.5)[0], gold=gold, of="pass", items=about(), by="system")
    assert found.overall["estimate"][0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("with_gold", [True, False])
def test_clusters_pair_the_differences_and_widen_the_mean(with_gold):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200).repeat(2) + rng.normal(0, 0.1, 400)
    ratings = long(rng.normal(truth[:, None], 0.1, (400, 8)))
    options = {"gold": dict(enumerate(truth[:120])) if with_gold else None, "by": "system"}
    apart = rw.estimate(ratings, items=about(400), **options)
    paired = rw.estimate(ratings, items=about(400), cluster="text_no", **options)
    assert width(paired.differences) < 0.3 * width(apart.differences)
    assert width(paired.overall) == pytest.approx(2**0.5 * width(apart.overall), rel=0.05)
    prompts = about(400).rename({"text_no": "Prompt"})
    assert rw.estimate(ratings, items=prompts, **options).differences.equals(paired.differences)
    off = rw.estimate(ratings, items=prompts, cluster=False, **options)
    assert off.differences.equals(apart.differences)


def test_gold_from_the_disputes_alone_leaves_the_rest_unknown():
    ratings, truth, said = judged(lenient=0.3)
    disputed = said.any(axis=1) & ~said.all(axis=1)
    gold = gold_of(truth, np.flatnonzero(disputed)[:100])
    found = rw.estimate(ratings, gold=gold, of="pass")
    assert width(found.table) > 1 - disputed.mean() and found.notes
    assert not disputed[found.to_label(2)["item"]].any()
    mended = rw.estimate(ratings, gold=[gold, gold_of(truth, range(1100, 1200))], of="pass")
    _, low, high = ends(mended.table)
    assert low < truth.mean() < high < low + 0.2


def test_once_gold_is_known_to_be_picked_a_weaker_pattern_gets_a_stratum_too():
    ground, one = np.repeat([0.0, 1, 2], 1000), np.zeros(3000, int)
    known = np.arange(3000) % 1000 < np.repeat([10, 33, 200], 1000)
    cut = strata([ground], known, one, np.arange(3000))
    assert len(set(cut[::1000])) == 3
    assert not strata([ground[:2000]], known[:2000], one[:2000], np.arange(2000)).any()


@pytest.mark.parametrize(("fails", "widest"), [(40, 0.3), (0, 1)], ids=["balanced", "passes"])
def test_gold_that_was_picked_by_its_answer_still_covers(fails, widest):
    found = []
    for seed in range(40):
        ratings, truth, _ = judged(seed, rate=0.1, right=0.85)
        gold = gold_of(truth, [*np.flatnonzero(truth)[:40], *np.flatnonzero(~truth)[:fails]])
        found.append(ends(rw.estimate(ratings, gold=gold, of="pass").table))
    _, low, high = np.transpose(found)
    assert np.mean((low <= 0.1) & (high >= 0.1)) >= 0.8
    assert np.mean(high - low) <= widest


def test_without_gold_it_is_the_two_way_analysis_of_variance():
    rng = np.random.default_rng(0)
    said = rng.normal(size=(60, 1)) + rng.normal(size=40) + rng.normal(size=(60, 40))
    said = np.vstack([said, said.mean(axis=0) * 2 - said])  # No skew.
    items, raters = said.mean(axis=1), said.mean(axis=0)
    noise = ((said - items[:, None] - raters + said.mean()) ** 2).sum() / (119 * 39)
    variance = stats.sem(items) ** 2 + stats.sem(raters) ** 2 - noise / said.size
    found = rw.estimate(long(said))
    assert found.table["estimate"][0] == pytest.approx(said.mean())
    assert width(found.table) == pytest.approx(2 * 1.67 * variance**0.5, rel=0.01)
    assert "own" in found.headline


def test_by_item_gives_each_its_mean_opinion_score():
    said = np.random.default_rng(0).integers(1, 6, (5, 40))
    table = rw.estimate(long(said), by="item", kind="ordinal", level=0.95).table
    assert table["estimate"].to_numpy() == pytest.approx(said.mean(axis=1))
    assert width(table) == pytest.approx(2 * 2.023 * stats.sem(said, axis=1), rel=0.03)


def test_what_is_averaged_for_each_kind():
    grades = long(np.array([["bad", "good"], ["fair", "good"], ["good", "good"]]))
    order = ["bad", "fair", "good"]
    assert ends(rw.estimate(grades, order=order).table)[0] == pytest.approx(2.5)
    assert ends(rw.estimate(grades, of=["Bad", "fair"]).table)[0] == pytest.approx(1 / 3)
    numbers = long(np.array([[0.5, 2], [2, 2]]))
    assert ends(rw.estimate(numbers, of=2, kind="numeric").table)[0] == 0.75
    tags = pl.DataFrame({"item": [1, 1, 2], "rater": [1, 2, 1], "label": [["x", "y"], ["y"], []]})
    assert ends(rw.estimate(tags, of="x").table)[0] == 0.25


def test_a_group_without_gold_or_with_one_cluster_spans_the_scale():
    ratings, truth, _ = judged()
    options = {"of": "pass", "by": "system", "cluster": "text_no"}
    found = rw.estimate(ratings, gold=gold_of(truth, range(0, 200, 2)), items=about(), **options)
    assert ends(found.table, 1)[1:] == (0, 1) and width(found.table)[0] < 0.2
    assert width(found.differences) > 1 and width(found.overall) > 0.5
    lone = about().with_columns(pl.when(system="b").then("text_no").otherwise(0).alias("text_no"))
    for gold in None, gold_of(truth, range(200)):
        assert ends(rw.estimate(ratings, gold=gold, items=lone, **options).table)[1:] == (0, 1)


def test_no_case_in_the_gold_is_no_certainty():
    ratings = long(np.full((500, 3), "fail"))
    gold = dict.fromkeys(range(50), "fail")
    table = rw.estimate(ratings, gold=gold, of="pass", classes=["fail", "pass"]).table
    assert ends(table) == pytest.approx((0, 0, 1 - 0.1 ** (1 / 50)))


def test_labelling_what_it_asks_for_reaches_about_the_width():
    ratings, truth, _ = judged(size=6000, lenient=0.2)
    options = {"of": "pass", "items": about(6000), "by": "system", "width": 0.08}
    found = rw.estimate(ratings, gold=gold_of(truth, range(160)), **options)
    asked = found.to_label()
    assert asked["system"].value_counts().sort("system")["count"].equals(found.table["more"])
    assert asked["item"].min() >= 160 and asked.head(7).equals(found.to_label(7))
    then = rw.estimate(ratings, gold=gold_of(truth, [*range(160), *asked["item"]]), **options)
    assert width(then.table).mean() == pytest.approx(0.08, rel=0.1)
    assert truth[asked["item"]].mean() == pytest.approx(0.4, abs=0.1)
    assert ((then.table["more"] == 0).to_numpy() == (width(then.table) <= 0.08)).all()
    assert rw.estimate(ratings, **options).table["more"].min() > found.table["more"].max()
    assert rw.estimate(ratings, **options | {"width": 0.01}).table["more"].null_count() == 2


def test_row_order_and_library_change_nothing():
    ratings, truth, _ = judged()
    options = {"gold": gold_of(truth, range(90)), "of": "pass", "by": ["system", "half"]}
    items = about().with_columns(half=pl.when(pl.col("item") % 4 < 2).then(1))
    expected = rw.estimate(ratings, items=items, **options)
    shuffled = ratings.join(items, on="item").sample(fraction=1, shuffle=True, seed=0)
    found = rw.estimate(shuffled.to_pandas(), **options)
    assert isinstance(found.table, pd.DataFrame) and len(found.differences) == 6
    assert found.table["low"].tolist() == pytest.approx(expected.table["low"].to_list())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"of": "passed"}, "'passed'.*'fail', 'pass'"),
        ({"of": None}, "--of"),
        ({"of": []}, "no class"),
        ({"by": "model"}, "'model'.*'system'"),
        ({"cluster": "model"}, "'model'"),
        ({"cluster": "site"}, "same site"),
        ({"by": "item", "gold": {0: "pass"}}, "aggregate"),
        ({"level": 95}, "level"),
        ({"width": 5}, "width"),
        ({"width": 0}, "width"),
    ],
)
def test_bad_options_are_named(options, named):
    items = about(60).with_columns(site=1)
    with pytest.raises(rw.InputError, match=named):
        rw.estimate(judged(size=60)[0], items=items, **{"of": "pass"} | options)


def test_the_command_writes_tables_and_a_page(tmp_path, monkeypatch, succeeds, capsys):
    monkeypatch.chdir(tmp_path)
    ratings, truth, _ = judged()
    items = about().with_columns(pl.col("system").replace("a", "<b>a"))
    ratings.join(items, on="item").write_csv("ratings.csv")
    gold = gold_of(truth, range(100))
    pl.DataFrame({"item": list(gold), "label": list(gold.values())}).write_csv("gold.csv")
    line = "estimate ratings.csv --gold gold.csv --of pass --by system --width 0.1 --level 0.95"
    succeeds(*line.split(), "-o", "out", "--report")
    found = rw.estimate(ratings, gold=gold, of="pass", items=items, by="system", level=0.95)
    assert ends(pl.read_csv("out/estimate.csv")) == pytest.approx(ends(found.table), abs=1e-5)
    assert pl.read_csv("out/estimate-differences.csv").row(0)[:2] == ("<b>a", "b")
    assert "95% interval" in capsys.readouterr().out
    page = (tmp_path / "out/estimate.html").read_text("utf-8")
    assert page.count("<svg") == 2 and "<b>a" not in page
    methods = json.loads((tmp_path / "out/estimate.json").read_text("utf-8"))["methods"]
    assert "Angelopoulos" in methods and "Cameron" not in methods
    assert "Cameron" in rw.estimate(ratings, of="pass").methods
