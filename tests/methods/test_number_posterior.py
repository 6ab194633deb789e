"""One fitted model answers every question about numeric raters."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raterwise as rw
from benchmarks.ablation.numbers import busy_pair, narrow_batches
from benchmarks.numeric import PANELS, Panel
from benchmarks.verdicts import judged
from raterwise.data.ratings import item_of
from raterwise.kinds.numbers import items
from raterwise.kinds.numbers.frame import Frame, locate, votes_of


def labels(ratings):
    return rw.aggregate(ratings).items["label"].to_numpy()


def test_the_e_step_matches_a_plain_version_with_repeats_copies_and_gold():
    rng = np.random.default_rng(0)
    item, rater = rng.integers(0, (30, 6), (130, 2)).T
    gold = np.where(np.arange(30) < 5, 0.3, np.nan)
    coded = rw.Ratings.from_codes(item, rater, rng.standard_t(2, 130), n_raters=6, gold=gold)
    (block,), witness = coded.blocks.parts, np.array([0, 1, 4, 3, 4, 5])
    votes = votes_of(block, locate(block), Frame(0.0, 1.0, 1.0, 0.0, (-np.inf, np.inf)), witness)
    habits = rng.uniform((-1, 0.5, 0.5), (1, 1.5, 2), (6, 3))
    pooled, parts = items.pool(votes, habits, 20.0, votes.median)
    found = items.regress(votes, habits, pooled, parts, votes.gold, 2.0)

    expected, item, who = np.zeros((6, 8)), item_of(block), witness[block.rater]
    (bias, gain, sharpness), x = habits[block.rater].T, block.label
    miss = (x - bias - gain * votes.median[item]) ** 2
    trust = 1 / (1 + (miss * np.minimum(votes.spread[item] ** -2, sharpness) / items.REACH**2) ** 3)
    share = [block.weight[(item == i) & (who == w)].sum() for i, w in zip(item, who, strict=True)]
    vote = trust * block.weight / share
    say, says = vote * sharpness * gain**2, (x - bias) / gain
    for n, i in enumerate(item):
        own, others = item == i, (item == i) & (who != who[n])
        level = np.average(says[own], weights=say[own])
        squares, freedom = say[own] @ (says[own] - level) ** 2, max(vote[own].sum() - 1, 0)
        hard = max((20 + squares) / (20 + freedom), squares / (8 + freedom))
        assert (pooled.level[i], pooled.difficulty[i]) == pytest.approx((level, hard))
        on_gold = 2.0 * hard * (block.gold[i] == 0.3)
        if precision := say[others].sum() + on_gold:
            t = (say[others] @ says[others] + on_gold * 0.3) / precision
            w = vote[n] / hard / (1 + sharpness[n] / precision)
            kept = 1 / (1 + gain[n] ** 2 * sharpness[n] / precision)
            error = kept * (x[n] - bias[n] - gain[n] * t)
            line = w * np.array([1, t, x[n], t * t, t * x[n], hard / precision])
            expected[block.rater[n]] += [*line, vote[n] / hard * error**2, vote[n] * kept]
    assert np.transpose(found) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_copies_count_as_one_witness(seed):
    ratings, truth = PANELS["3 copies of one rater"].draw(seed)
    result, alone = rw.aggregate(ratings), rw.aggregate(ratings.filter(pl.col("rater") < 5))
    assert result.raters["flag"].tail(3).to_list() == ["copier"] * 3
    found, expected = (r.items.select("label", "low", "high").to_numpy() for r in (result, alone))
    assert found == pytest.approx(expected, abs=0.1 * truth.std())
    assert np.ptp(found, axis=1).mean() == pytest.approx(np.ptp(expected, axis=1).mean(), rel=0.05)
    assert result.raters["reliability"][0] == pytest.approx(
        alone.raters["reliability"][0], abs=0.02
    )


def test_the_review_list_works_with_the_noise_in_the_rater_table():
    """With equal raters, one more rating takes the variance from s²/n to s²/(n + 1)."""
    result = rw.aggregate(Panel(2000, 8, 4, noise=2).draw()[0])
    noise = result.raters["noise"].median()
    assert noise == pytest.approx(2, rel=0.1)
    assert result.review(2000)["gain"].mean() == pytest.approx(noise**2 / 4 / 5, rel=0.1)


def test_verdicts_and_gains_do_not_depend_on_the_method():
    ratings, _ = Panel(bias=5, unequal=0.5, random=0.1).draw()
    auto, mean = rw.aggregate(ratings), rw.aggregate(ratings, "mean")
    assert_frame_equal(auto.raters.select(mean.raters.columns), mean.raters)
    assert_frame_equal(*(result.review(20).select("item", "gain") for result in (auto, mean)))


def test_a_rater_without_ratings_is_the_usual_one_to_a_campaign():
    ratings, _ = Panel(500, 10, noise=4).draw()
    coded = rw.Ratings.from_codes(*(column.to_numpy() for column in ratings), n_raters=11)
    online = rw.methods.RobustScale().fit(coded).posterior.online()
    assert (online.offset[10], online.slope[10]) == pytest.approx((0, 1), abs=0.1)
    unrated = online.error(online.prior[None])[0]
    assert np.sqrt([online.noise[10], unrated]) == pytest.approx([4, 20], rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_busy_raters_who_share_a_bias_do_not_set_the_scale(seed):
    ratings, truth = busy_pair(seed)
    assert np.abs(labels(ratings) - truth).mean() < 0.2


def test_raters_whose_items_hardly_differ_are_not_damned():
    assert not any(judged(narrow_batches(seed), "numeric")["damned"].any() for seed in range(5))


@pytest.mark.parametrize("each", [1, 2])
def test_a_wild_rating_that_nobody_outvotes_spoils_no_other_item(each):
    ratings, _ = Panel(bias=5).draw()
    extra = pl.DataFrame({"item": 300, "rater": [0, 1][:each], "label": [1e7, 50.0][:each]})
    spoilt = labels(pl.concat([ratings, extra.cast(ratings.schema)]))
    assert spoilt[:300] == pytest.approx(labels(ratings), abs=1)


def test_an_item_far_from_all_others_keeps_its_value():
    ratings, _ = Panel().draw()
    far = ratings.with_columns(pl.col("label") + 1000 * (pl.col("item") == 0))
    assert labels(far)[0] == pytest.approx(labels(ratings)[0] + 1000, rel=0.05)


def test_on_a_coarse_scale_a_slip_is_an_outlier_and_a_neighbouring_grade_is_not():
    stars = Panel(noise=5, step=25).draw()[0].with_columns(pl.col("label") / 25)
    item = stars.group_by("item").agg(pl.max("label")).filter(label=1).sort("item")["item"][0]
    slip = stars.with_columns(stars["label"].clone().scatter(5 * item, 11))
    clean, spoilt = (rw.aggregate(rows, kind="numeric") for rows in (stars, slip))
    assert (clean.raters["outliers"].sum(), spoilt.raters["outliers"].sum()) == (0, 1)
    assert spoilt.items["label"][item] == pytest.approx(clean.items["label"][item], abs=0.1)


def test_items_are_told_apart_by_difficulty_only_where_they_differ_in_it():
    even, uneven = (
        rw.aggregate(Panel(hard=hard).draw()[0]).items.select(width=pl.col("high") - pl.col("low"))
        for hard in (0, 0.6)
    )
    assert even["width"].std() < 0.1 * even["width"].mean()
    assert uneven["width"].std() > 0.15 * uneven["width"].mean()


def test_a_campaign_takes_an_item_at_the_end_of_the_scale_for_easier():
    ratings, truth = Panel().draw()
    coded = rw.Ratings.read(ratings.with_columns(pl.col("label").clip(40)))
    difficulty = rw.methods.RobustScale().fit(coded).posterior.online().difficulty
    assert difficulty[truth < 20].max() < 0.4 * difficulty[truth > 70].min()


def test_whole_panel_comes_closer_to_what_all_the_raters_said():
    everyone, _ = Panel(300, 20, 20, noise=50, bias=20).draw()
    asked = everyone.sample(fraction=0.5, seed=0)
    target = rw.aggregate(everyone, "raykar").items["label"].to_numpy()
    auto, whole = (rw.aggregate(asked, m).items["label"] - target for m in ("auto", "whole-panel"))
    assert whole.abs().mean() < 0.95 * auto.abs().mean()
