"""What the default promises to a few raters, to teams, and to those who bring gold or a history."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import raterwise as rw
from raterwise.analysis.flags import DAMNING
from raterwise.engine.blocks import PerBlock

SEEDS = range(6)


def answers(rng, truth, accuracy, k=2):
    wrong = rng.random(len(truth)) > accuracy
    return (truth + wrong * rng.integers(1, k, len(truth))) % k


def table(columns, first_item=0, first_rater=0):
    rater, item = np.indices(np.shape(columns)).reshape(2, -1)
    return pl.DataFrame(
        {"item": item + first_item, "rater": rater + first_rater, "label": np.ravel(columns)}
    )


def fit(rows, *args, **options):
    return rw.aggregate(rows, *args, kind="categorical", **options)


def right(result, truth):
    return (result.items["label"].to_numpy() == truth).mean()


def damned(result):
    return result.raters["flag"].is_in(DAMNING).fill_null(False).to_numpy()


def known(truth, items):
    return {int(item): int(truth[item]) for item in items}


@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("mixes", [(0.9, 0.1), (1.0, 0.0), (1.0, 0.5), (0.98, 0.5, 0.02)])
def test_teams_with_different_mixes_of_classes_keep_their_labels(size, mixes):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truths = [(rng.random(200) < mix) * 1 for mix in mixes]
        rows = pl.concat(
            table([answers(rng, truth, 0.95) for _ in range(size)], 200 * team, size * team)
            for team, truth in enumerate(truths)
        )
        truth = np.concatenate(truths)
        for gold in (None, known(truth, rng.choice(len(truth), 20))):
            result = fit(rows, gold=gold)
            assert right(result, truth) > right(fit(rows, "majority"), truth) - 0.025
            assert not damned(result).any()


@pytest.mark.parametrize(("k", "batch"), [(2, 50), (3, 20), (5, 100)])
def test_batches_cut_from_a_sorted_file_do_as_well_as_the_majority(k, batch):
    for seed in SEEDS:
        rng, truth = np.random.default_rng(seed), np.arange(600) * k // 600
        rows = pl.concat(
            table([answers(rng, part, 0.9, k) for _ in range(3)], batch * n, 3 * n)
            for n, part in enumerate(truth.reshape(-1, batch))
        )
        result = fit(rows)
        assert right(result, truth) > right(fit(rows, "majority"), truth) - 0.01
        assert not damned(result).any()


@pytest.mark.parametrize(("good", "copies", "k"), [(3, 3, 2), (3, 6, 2), (2, 3, 2), (3, 4, 4)])
def test_copies_do_not_outvote_independent_raters(good, copies, k):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.integers(k, size=500)
        source, honest = (
            answers(rng, truth, 0.55, k),
            [answers(rng, truth, 0.85, k) for _ in range(good)],
        )
        result = fit(table(honest + [answers(rng, source, 0.98, k) for _ in range(copies)]))
        assert right(result, truth) > right(fit(table([*honest, source])), truth) - 0.03
        assert damned(result).tolist() == [False] * good + [True] * copies


@pytest.mark.parametrize(
    "accuracies", [(0.98, 0.98, 0.75), (0.99, 0.99, 0.7, 0.7), (0.9, 0.8, 0.7), (0.8, 0.8)]
)
def test_honest_members_of_a_panel_are_hardly_ever_flagged(accuracies):
    flags = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = (rng.random(rng.choice([40, 100, 600])) < rng.choice([0.5, 0.15])) * 1
        flags += damned(fit(table([answers(rng, truth, a) for a in accuracies]))).tolist()
    assert np.mean(flags) < 0.02


@pytest.mark.parametrize(("rate", "size"), [(0.01, 2000), (0.02, 500), (0.05, 200)])
def test_two_votes_of_three_for_a_rare_class_are_kept(rate, size):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        truth = rng.random(size) < rate
        said = (rng.random((3, size)) < np.where(truth, 0.8, 0.01)) * 1
        assert fit(table(said)).items["label"].to_numpy()[said.sum(axis=0) >= 2].all()


def test_a_dispute_between_two_raters_is_a_tie_until_gold_tells_them_apart():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    said = [answers(rng, truth, accuracy) for accuracy in (0.95, 0.7)]
    assert (fit(table(said)).items["tied"].to_numpy() == (said[0] != said[1])).all()
    assert right(fit(table(said), gold=known(truth, range(40))), truth) > 0.93


def test_gold_finds_the_one_good_judge_among_several_who_err_together():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=600)
        misled = answers(rng, truth, 0.55)
        rows = table([answers(rng, truth, 0.9), *(answers(rng, misled, 0.85) for _ in range(5))])
        result = fit(rows, gold=known(truth, range(40)))
        assert right(fit(rows), truth) < 0.65 < 0.85 < right(result, truth)
        assert 0.7 < result.items["confidence"].mean() < right(result, truth) + 0.05
        assert result.raters["reliability"].arg_max() == 0 and not damned(result)[0]


@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("misses_only", [False, True])
def test_gold_picked_from_the_disputes_leaves_the_rest_and_the_reliabilities_alone(
    size, misses_only
):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=500)
        said = np.array([answers(rng, truth, 0.93) for _ in range(size)])
        said = said * truth if misses_only else said  # Then every dispute settles the same way.
        agreed = (said == said[0]).all(axis=0)
        result = fit(table(said), gold=known(truth, np.flatnonzero(~agreed)))
        assert (result.items["label"].to_numpy() == said[0])[agreed].all()
        true = 0.93 if misses_only else 0.86
        assert result.raters["reliability"].mean() == pytest.approx(true, abs=0.06)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((0.98, 0.8, 0.8, 0.5), (0.1, 0.8, 0.8, 0.95)),
        ((0.98, 0.8, 0.8, 0.8, 0.8), (0.25, 0.8, 0.8, 0.8, 0.8)),
        ((0.9, 0.8, 0.7), (0.9, 0.8, 0.7)),
    ],
)
def test_a_saved_model_follows_raters_who_change(tmp_path, before, after, k):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        old, truth = rng.integers(k, size=3000), rng.integers(k, size=200)
        fit(table([answers(rng, old, a, k) for a in before])).save(tmp_path / f"{seed}.model")
        rows = table([answers(rng, truth, a, k) for a in after])
        result = fit(rows, model=tmp_path / f"{seed}.model")
        assert right(result, truth) > right(fit(rows), truth) - 0.03
        assert damned(result).tolist() == [a <= 1 / k for a in after]


def with_evidence(said, k, **evidence):
    columns = table(said).sort("item", "rater").to_numpy().T
    ratings = rw.Ratings.from_codes(*columns, n_raters=len(said), n_classes=k)
    return rw.aggregate(ratings), rw.aggregate(replace(ratings, **evidence))


def classifier(rng, truth, k, skill, sharpness=1):
    odds = np.exp(sharpness * skill * (rng.normal(size=(len(truth), k)) + skill * np.eye(k)[truth]))
    return (PerBlock([odds / odds.sum(axis=1, keepdims=True)]),)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("k", [2, 6])
def test_a_good_classifier_helps_and_a_bad_one_does_no_harm(size, k):
    rng = np.random.default_rng(0)
    truth = rng.integers(k, size=3000)
    said = [answers(rng, truth, 0.8, k) for _ in range(size)]
    alone, helped = with_evidence(said, k, predictions=classifier(rng, truth, k, 2.7))
    assert 1 - right(helped, truth) < 0.6 * (1 - right(alone, truth))
    for bad in (
        classifier(rng, rng.permutation(truth), k, 2.7),
        classifier(rng, truth, k, 0.6, 20),
    ):
        assert right(with_evidence(said, k, predictions=bad)[1], truth) > right(alone, truth) - 0.01


@pytest.mark.parametrize("size", [2, 3])
def test_raters_own_probabilities_count_as_far_as_they_mean_something(size):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1000)
    seen = 0.9 * (2 * truth - 1) + rng.normal(size=(size, 1000))
    sure = 1 / (1 + np.exp(-4 * np.abs(seen.T.ravel())))
    alone, told = with_evidence((seen > 0) * 1, 2, sureness=PerBlock([sure]))
    assert right(told, truth) > right(alone, truth) + 0.025
    for idle in (rng.permutation(sure), np.full_like(sure, 0.99)):
        found = with_evidence((seen > 0) * 1, 2, sureness=PerBlock([idle]))[1]
        assert right(found, truth) > right(alone, truth) - 0.015


@pytest.mark.parametrize("accuracies", [(0.85,) * 3, (0.9, 0.8, 0.8, 0.7, 0.7), (0.8,) * 2])
def test_gold_that_lists_only_the_corrections_from_a_review_does_not_turn_the_rest(accuracies):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=1000)
        rows = table([answers(rng, truth, a) for a in accuracies])
        before = fit(rows)
        listed = before.review(150)
        wrong = listed.filter(pl.col("label") != truth[listed["item"]])["item"]
        after = fit(rows, gold=known(truth, wrong))
        assert right(after, truth) > right(before, truth)


def test_raters_who_each_know_half_of_the_items_all_keep_a_vote():
    """The model takes one half of them for the truth, and the other half for guessers."""
    scores = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth, type = rng.integers(2, size=500), np.arange(500) % 2
        knows = [np.where(type == (rater < 7), 0.96, 0.5) for rater in range(12)]
        scores.append(right(fit(table([answers(rng, truth, own) for own in knows])), truth))
    assert min(scores) > 0.94
