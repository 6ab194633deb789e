from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from benchmarks import crowds
from benchmarks.verdicts import judged
from raterwise.analysis.flags import DAMNING
from raterwise.data.ratings import History
from raterwise.methods.base import Fit, Method

MEASURES = ["reliability", "low", "high"]


def with_rater(crowd, name, answer, like=None):
    """Add a rater who gives `answer`, an expression of the true label, to 600 items."""
    rows = crowd.truth.head(600) if like is None else crowd.ratings.filter(rater=like)
    own = rows.select("item", rater=pl.lit(name, pl.Int64), label=answer)
    return pl.concat([crowd.ratings, own.cast(crowd.ratings.schema)])


def honest(make=crowds.classes, **shape):
    plain = {"raters": 20, "exponent": None, "random": 0, "constant": 0, "adversarial": 0}
    return make(**plain | shape)


def row(raters, name):
    return raters.row(by_predicate=pl.col("rater") == name, named=True)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (crowds.classes, {"per_item": 3}),
        (crowds.classes, {"common": 0.8, "lean": 0.5}),
        (crowds.classes, {"k": 5, "hard": 0.6, "per_item": 7}),
        (crowds.classes, {"k": 50, "items": 1000}),
        (crowds.classes, {"raters": 500, "items": 1000}),
        (crowds.numbers, {"gain": 0.3}),
    ],
)
def test_intervals_cover_and_only_bad_raters_are_damned(make, shape):
    kind = "numeric" if make is crowds.numbers else "categorical"
    raters = pl.concat(judged(make(**shape, seed=seed), kind) for seed in range(100, 104))
    assert 0.84 <= raters["covered"].mean() <= 0.96
    assert raters.filter(type="honest")["damned"].mean() < 0.02


@pytest.mark.parametrize("method", ["auto", "majority", "dawid-skene", "kos"])
def test_always_giving_the_common_class_scores_nothing_and_ranks_last(method):
    table = with_rater(honest(common=0.9), 99, pl.lit(0))
    last = rw.aggregate(table, method).raters.sort("reliability").row(0, named=True)
    assert (last["rater"], last["reliability"], last["flag"]) == (99, 0, "constant")
    assert "100% of 600" in last["reason"]


@pytest.mark.parametrize(
    ("make", "kind", "opposite"),
    [
        (crowds.classes, "categorical", 1 - pl.col("label")),
        (crowds.numbers, "numeric", 100 - pl.col("label")),
    ],
)
def test_each_kind_of_bad_rater_gets_their_own_flag(make, kind, opposite):
    crowd = honest(make)
    added = {
        91: (pl.col("label").shuffle(1), None, "random"),
        92: (pl.lit(1), None, "constant"),
        93: (opposite, None, "adversarial"),
        94: (pl.col("label"), 3, "copier"),
    }
    for name, (answer, like, _) in added.items():
        crowd = crowd._replace(ratings=with_rater(crowd, name, answer, like))
    table = crowd.ratings.filter((pl.col("rater") != 94) | (pl.col("item") > 200))
    table = pl.concat([table, table.head(2).with_columns(rater=pl.lit(95, pl.Int64))])
    raters = rw.aggregate(table, kind=kind).raters
    expected = {name: flag for name, (_, _, flag) in added.items()} | {95: "too-few"}
    assert dict(raters.select("rater", "flag").drop_nulls().iter_rows()) == expected
    assert "rater 3 on" in row(raters, 94)["reason"]
    assert (raters["flag"].is_null() == raters["reason"].is_null()).all()


def test_two_guessers_who_copy_do_not_vouch_for_each_other():
    crowd = honest(per_item=2, raters=10)
    crowd = crowd._replace(ratings=with_rater(crowd, 98, pl.col("label").shuffle(1)))
    raters = rw.aggregate(with_rater(crowd, 99, pl.col("label"), like=98)).raters
    assert raters["flag"].to_list() == [None] * 10 + ["copier"] * 2
    assert raters["reliability"].tail(2).max() < 0.15


def test_two_flawless_raters_are_not_copiers():
    crowd = honest(per_item=2, skill=(0.3, 0.6))
    crowd = crowd._replace(ratings=with_rater(crowd, 98, pl.col("label")))
    raters = rw.aggregate(with_rater(crowd, 99, pl.col("label"))).raters
    assert raters["flag"].tail(2).to_list() == [None, None]
    assert raters["reliability"].tail(2).min() > 0.9


def _noise(block, n_classes):
    return np.random.default_rng(0).normal(size=(len(block.gold), n_classes))


@dataclass(frozen=True)
class Clueless(Method):
    name = "clueless"

    def fit(self, ratings, seed=0):
        return Fit(ratings.estimate(_noise, ratings.n_classes), probabilistic=False)


def test_labels_at_chance_do_not_change_the_verdicts():
    table = crowds.classes().ratings
    good, bad = (rw.aggregate(table, method).raters for method in ("auto", Clueless()))
    assert bad["reliability"].to_numpy() == pytest.approx(good["reliability"].to_numpy(), abs=0.04)


@pytest.mark.parametrize("k", [2, 5])
def test_a_crowd_with_no_skill_has_nobody_to_judge_by(k):
    for seed in range(3):
        raters = rw.aggregate(honest(k=k, skill=(0, 0), seed=seed).ratings, "one-coin").raters
        assert not raters["flag"].is_in(DAMNING).any()
        assert raters["low"].median() <= 0


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_gold_shows_that_the_majority_are_the_adversaries(method):
    crowd = honest(adversarial=0.6, skill=(0.7, 0.9))
    raters = judged(crowd, "categorical", method, gold=20)
    assert raters["damned"].equals(raters["type"] == "adversarial")


def test_gold_shows_the_errors_that_the_whole_crowd_shares():
    crowd = honest(skill=(0.8, 0.8))
    misleading = pl.col("item") % 5 == 0
    truth = crowd.truth.with_columns(label=(pl.col("label") + misleading.cast(int)) % 2)
    blind, told = (rw.aggregate(crowd.ratings, gold=g).raters for g in (None, truth.head(300)))
    assert blind["reliability"].mean() == pytest.approx(0.8, abs=0.03)
    assert told["reliability"].mean() == pytest.approx(0.8 * 0.6, abs=0.06)


def test_gold_on_the_scale_shows_a_bias_that_all_share():
    crowd = honest(crowds.numbers)
    table = crowd.ratings.with_columns(pl.col("label") + 20)
    blind, told = (rw.aggregate(table, "mean", gold=g).raters for g in (None, crowd.truth.head(60)))
    errors = (
        table.join(crowd.truth, on="item")
        .group_by("rater")
        .agg(bias=(error := pl.col("label") - pl.col("label_right")).mean(), noise=error.std())
        .sort("rater")
    )
    assert blind["bias"].mean() == pytest.approx(0, abs=1)
    assert told["bias"].to_numpy() == pytest.approx(errors["bias"].to_numpy(), abs=2)
    assert told["noise"].to_numpy() == pytest.approx(errors["noise"].to_numpy(), rel=0.2)


def test_history_speaks_for_a_rater_with_few_new_ratings():
    ratings = rw.aggregate(honest(items=12).ratings).findings.ratings
    cells = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
    counts = np.array([95.0, 5, 5, 95, 150, 150, 150, 150])
    history = History(np.repeat([0, 1], 4), *np.tile(cells, 2), counts, np.zeros((20, 3)))
    good, guesser = rw.aggregate(replace(ratings, history=history)).raters.head(2).to_dicts()
    assert 0.8 < good["low"] < 0.9 < good["high"] and good["flag"] is None
    assert guesser["flag"] == "random"


def test_a_few_lucky_ratings_do_not_make_the_best_rater():
    raters = rw.aggregate(crowds.classes(k=4, raters=400, exponent=1.5).ratings).raters
    assert (
        raters["ratings"].min() <= 3 and raters.top_k(10, by="reliability")["ratings"].min() >= 10
    )


def test_one_rating_per_item_says_nothing_of_the_raters():
    raters = rw.aggregate(honest(per_item=1).ratings).raters
    assert raters["reliability"].is_null().all() and (raters["flag"] == "too-few").all()


def test_two_raters_alone_cannot_be_told_apart():
    crowd = honest(raters=2, per_item=2)
    raters = judged(crowd, "categorical")
    assert raters["covered"].all() and not raters["damned"].any()


@pytest.mark.parametrize(("make", "shape"), [(crowds.classes, {"k": 40}), (crowds.numbers, {})])
def test_names_row_order_and_threads_do_not_matter(make, shape):
    table = make(**shape, items=14_000, copiers=2).ratings
    method = "mean" if make is crowds.numbers else "majority"
    renamed = table.reverse().select(-pl.col("item"), -pl.col("rater"), "label")
    if make is crowds.classes:
        renamed = renamed.with_columns(-pl.col("label"))
    one, other = rw.aggregate(table, method, threads=1), rw.aggregate(renamed, method, threads=2)
    assert len(one.findings.ratings.blocks.parts) > 1
    one, other = one.raters, other.raters.reverse()
    assert one["flag"].equals(other["flag"]) and (one["flag"] == "copier").any()
    assert one[MEASURES].to_numpy() == pytest.approx(other[MEASURES].to_numpy(), abs=1e-8)


def test_the_reliability_of_numbers_has_no_unit():
    table = crowds.numbers().ratings
    scaled = table.with_columns(pl.col("label") * 1e-6 + 1)
    one, other = (rw.aggregate(rows, "mean").raters for rows in (table, scaled))
    assert one[MEASURES].to_numpy() == pytest.approx(other[MEASURES].to_numpy(), abs=1e-6)
    assert other["noise"].to_numpy() == pytest.approx(1e-6 * one["noise"].to_numpy(), rel=1e-4)


@pytest.mark.parametrize("k", [3, 40])
def test_confusions_are_close_to_those_against_the_truth(k):
    crowd = honest(k=k, raters=7, per_item=7, lean=0.5, skill=(0.5, 0.9))
    result = rw.aggregate(crowd.ratings, "one-coin")
    true = crowd.ratings.rename({"label": "answer"}).join(
        crowd.truth.rename({"label": "truth"}), on="item"
    )
    cell = ["rater", "truth", "answer"]
    both = result.confusions.join(true.group_by(cell).len(), on=cell, how="full").fill_null(0)
    assert (both["count"] - both["len"]).abs().sum() < 0.04 * len(true)
    totals = result.confusions.group_by("rater", "truth").agg(pl.col("probability").sum())
    assert totals["probability"].to_numpy() == pytest.approx(1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["majority", "kos", "mean"])
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*(st.integers(0, top) for top in (5, 3, 2))), min_size=1, max_size=25),
    st.booleans(),
)
def test_any_small_table_gets_sound_verdicts(method, rows, known):
    table = pl.DataFrame(rows, ["item", "rater", "label"], orient="row")
    result = rw.aggregate(table, method, gold={rows[0][0]: rows[-1][2]} if known else None)
    raters = result.raters
    assert not raters["flag"].is_in(DAMNING).any()
    for reliability, low, high in raters[MEASURES].iter_rows():
        assert reliability is low is high is None or -1 <= low <= reliability <= high <= 1
    assert result.confusions["probability"].is_between(0, 1).all()
    assert result.review()["gain"].is_finite().all()


def test_a_strict_grader_is_not_taken_for_a_guesser_or_an_adversary():
    crowd = honest(k=5, alike=0.5)
    crowd = crowd._replace(ratings=with_rater(crowd, 98, (pl.col("label") - 2).clip(1)))
    crowd = crowd._replace(ratings=with_rater(crowd, 97, (pl.col("label") - 1).clip(0)))
    table = with_rater(crowd, 99, pl.col("label").shuffle(1))
    raters = rw.aggregate(table, kind="ordinal").raters
    assert raters["flag"].tail(3).to_list() == [None, None, "random"]


def test_raters_whose_batches_hold_one_class_are_not_damned():
    crowd = honest(raters=30)
    rows = crowd.ratings.join(crowd.truth, on="item", suffix="_true")
    table = rows.filter((pl.col("rater") >= 10) | (pl.col("label_true") == 0)).drop("label_true")
    assert not rw.aggregate(table).raters["flag"].is_in(DAMNING).any()


def test_a_stray_label_changes_little():
    table = crowds.classes().ratings
    stray = table.with_columns(
        label=pl.when(pl.int_range(pl.len()) == 0).then(7).otherwise("label")
    )
    clean, typo = (rw.aggregate(rows, kind="categorical").raters for rows in (table, stray))
    assert typo[MEASURES].to_numpy() == pytest.approx(clean[MEASURES].to_numpy(), abs=0.06)


def test_a_copier_is_found_in_a_sample_of_a_large_panel(monkeypatch):
    monkeypatch.setattr("raterwise.analysis.meetings._LEAST_PAIRS_COMPARED", 150_000)
    crowd = honest(raters=60, per_item=60, items=1000, copiers=1)
    assert judged(crowd, "categorical")["damned"].to_list() == [False] * 60 + [True]


@pytest.mark.parametrize("items", [100, 2000])
def test_one_wild_number_does_not_spoil_the_verdicts_on_the_others(items):
    table = honest(crowds.numbers, items=items, raters=8).ratings
    slip = table.with_columns(
        label=pl.when(pl.int_range(pl.len()) == 0).then(1e7).otherwise("label")
    )
    clean, spoilt = (rw.aggregate(rows, "mean").raters for rows in (table, slip))
    assert (clean["reliability"] - spoilt["reliability"]).abs().median() < 0.1
    assert not spoilt["flag"].is_in(DAMNING).any()


@pytest.mark.parametrize("make", [crowds.classes, crowds.numbers])
def test_a_saved_model_carries_the_verdicts_to_the_next_batch(make, tmp_path):
    table = make(raters=20, exponent=None, adversarial=0.1, constant=0).ratings
    before = rw.aggregate(table.filter(pl.col("item") >= 40))
    before.save(tmp_path / "model")
    after = rw.aggregate(table.filter(pl.col("item") < 40), model=tmp_path / "model")
    assert after.raters["flag"].equals(before.raters["flag"])
    assert (after.raters["reliability"] - before.raters["reliability"]).abs().mean() < 0.04
