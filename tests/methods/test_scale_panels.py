"""What the default promises on numbers and grades: to panels, teams, gold and a history."""

import numpy as np
import polars as pl
import pytest

import raterwise as rw
from raterwise.analysis.flags import DAMNING

SEEDS = range(6)
WORDS = ["bad", "poor", "fair", "good", "fine"]
both = pytest.mark.parametrize("kind", ["numeric", "ordinal"])


def truths(rng, size, level=3.0, spread=1.0):
    return rng.normal(level, spread, size).clip(1, 5)


def answers(rng, truth, noise=0.5, bias=0.0, gain=1.0):
    return rng.normal(3 + bias + gain * (truth - 3), noise)


def clicks(rng, truth):
    return rng.uniform(0.5, 5.5, len(truth))


def graded(values, kind):
    return np.round(values).clip(1, 5).astype(int) if kind == "ordinal" else np.asarray(values)


def table(columns, kind, first_item=0, first_rater=0):
    rater, item = np.indices(np.shape(columns)).reshape(2, -1)
    label = graded(columns, kind).ravel()
    return pl.DataFrame({"item": item + first_item, "rater": rater + first_rater, "label": label})


def fit(columns, kind, **options):
    return rw.aggregate(table(columns, kind), kind=kind, **options)


def values(result):
    return result.items["score" if "score" in result.items else "label"].to_numpy()


def error(result, truth):
    return np.abs(values(result) - truth).mean()


def error_of_the_mean(rows, truth):
    return error(rw.aggregate(rows, "mean", kind="numeric"), truth)


def covered(result, truth):
    low, high = result.items.select("low", "high").to_numpy().T
    return (low <= truth) & (truth <= high)


def damned(result):
    return result.raters["flag"].is_in(DAMNING).fill_null(False).to_numpy()


def known(truth, items, kind):
    return {int(item): graded(truth, kind)[item].item() for item in items}


def disputes(columns, kind, size):
    return np.argsort(-graded(columns, kind).std(axis=0), kind="stable")[:size]


@pytest.mark.parametrize("size", [3, 5, 12])
def test_near_grades_count_so_clickers_stand_out_and_the_strict_do_not(size):
    caught = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = truths(rng, 200)
        said = [answers(rng, truth, 0.7, bias) for bias in (-1.2, *np.zeros(size - 1))]
        result = fit([*said, clicks(rng, truth)], "ordinal")
        assert result.raters["flag"][:size].is_null().all()
        caught.append(result.raters["flag"][size] == "random")
        true = [np.corrcoef(graded(one, "ordinal"), truth)[0, 1] for one in said]
        assert result.raters["reliability"][:size].to_numpy() == pytest.approx(true, abs=0.1)
        assert result.raters["bias"].arg_min() == 0
    assert np.mean(caught) >= 0.75


def test_a_score_is_on_the_grades_own_scale_and_words_get_only_the_verdicts():
    rng = np.random.default_rng(0)
    truth = truths(rng, 200)
    rows = table([answers(rng, truth) for _ in range(4)], "ordinal")
    unrated = pl.DataFrame([(200, 0, None)], rows.schema, orient="row")
    result, plain = rw.aggregate(rows.vstack(unrated), gold={0: 5, 200: 2}), rw.aggregate(rows)
    assert result.items.select("score", "low", "high")[[0, 200]].rows() == [(5, 5, 5), (2, 2, 2)]
    assert error(plain, truth) < 1.05 * error_of_the_mean(rows, truth)
    assert covered(plain, truth).mean() > 0.9
    assert 1 <= plain.items["low"].min() < plain.items["high"].max() <= 5
    tens = rw.aggregate(rows.with_columns(pl.col("label") * 10), order=[50, 40, 30, 20, 10])
    assert values(tens) == pytest.approx(10 * values(plain))
    words = rw.aggregate(rows.with_columns(label=pl.Series(WORDS)[rows["label"] - 1]), order=WORDS)
    assert "score" not in words.items
    assert words.raters["noise"].to_numpy() == pytest.approx(plain.raters["noise"].to_numpy())
    assert rw.aggregate(rows, "majority", kind="ordinal").raters.equals(plain.raters)


def test_grades_are_fitted_as_numbers_once_and_only_when_that_is_needed(monkeypatch):
    fits, plain = [], rw.methods.RobustScale.fit
    monkeypatch.setattr(
        rw.methods.RobustScale, "fit", lambda *a, **k: fits.append(1) or plain(*a, **k)
    )
    rng = np.random.default_rng(0)
    result = fit([answers(rng, np.linspace(1, 5, 50)) for _ in range(3)], "ordinal")
    assert len(result.probabilities) and not fits
    assert len(result.items) and len(result.raters) and fits == [1]


@both
@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize(("levels", "spread"), [((2, 4), 0.7), ((1.5, 3, 4.5), 0.3), ((1, 5), 0)])
def test_teams_whose_batches_differ_in_level_keep_them(kind, size, levels, spread):
    for seed in SEEDS[:3]:
        rng = np.random.default_rng(seed)
        parts = [truths(rng, 100, level, spread) for level in levels]
        rows = pl.concat(
            table([answers(rng, part, 0.4) for _ in range(size)], kind, 100 * team, size * team)
            for team, part in enumerate(parts)
        )
        truth = np.concatenate(parts)
        for gold in (None, known(truth, rng.choice(len(truth), 20), kind)):
            result = rw.aggregate(rows, kind=kind, gold=gold)
            assert error(result, truth) < 1.2 * error_of_the_mean(rows, truth)
            assert not damned(result).any()


@both
@pytest.mark.parametrize(("good", "copies"), [(3, 3), (3, 6), (2, 3)])
def test_copies_do_not_outvote_independent_raters(kind, good, copies):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = truths(rng, 400)
        source, honest = answers(rng, truth, 1.5), [answers(rng, truth) for _ in range(good)]
        result = fit(honest + [rng.normal(source, 0.03) for _ in range(copies)], kind)
        assert error(result, truth) < 1.1 * error(fit([*honest, source], kind), truth)
        assert damned(result).tolist() == [False] * good + [True] * copies


@both
@pytest.mark.parametrize(
    "raters",
    [
        [(0.1,), (0.1,), (1,)],
        [(0.1,), (0.1,), (1,), (1,)],
        [(0.4,), (0.7,), (1.2,)],
        [(0.8,), (0.8,)],
        [(0.2, -1), (0.2, -1), (0.2, 0), (0.2, 1), (0.2, 1)],
        [(0.1, 0, 0.5), (0.1, 0, 0.5), (0.2, 0, 1), (0.2, 0, 1.5)],
    ],
    ids=["experts", "experts of four", "unequal", "two", "like biases", "like gains"],
)
def test_honest_members_of_a_panel_are_hardly_ever_flagged(kind, raters):
    flags = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = truths(rng, rng.choice([30, 100, 500]), rng.choice([3, 4.3]))
        flags += damned(fit([answers(rng, truth, *rater) for rater in raters], kind)).tolist()
    assert np.mean(flags) < 0.02


@both
@pytest.mark.parametrize("picked", [False, True])
def test_gold_finds_the_one_good_judge_among_several_who_err_together(kind, picked):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = truths(rng, 400)
        misled = answers(rng, truth, 1)
        said = [answers(rng, truth, 0.3), *(answers(rng, misled) for _ in range(5))]
        gold = known(truth, disputes(said, kind, 40) if picked else range(40), kind)
        blind, result = fit(said, kind), fit(said, kind, gold=gold)
        assert error(result, truth) < 0.8 * error(blind, truth)
        assert result.raters["reliability"].arg_max() == 0 != blind.raters["reliability"].arg_max()
        assert not damned(result).any()


@both
@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("slips", [False, True])
def test_gold_picked_from_the_disputes_leaves_the_rest_and_the_reliabilities_alone(
    kind, size, slips
):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = truths(rng, 400).round()
        noise = np.where(rng.random((size, 400)) < 0.07, 2, 0.1) if slips else [0.5] * size
        said = [answers(rng, truth, own) for own in noise]
        picked = disputes(said, kind, 60)
        blind, result = fit(said, kind), fit(said, kind, gold=known(truth, picked, kind))
        before, after = (np.delete(np.abs(values(r) - truth), picked) for r in (blind, result))
        assert after.mean() < before.mean() + 0.03
        assert np.delete(covered(result, truth), picked).mean() > 0.8
        assert result.raters["reliability"].mean() > blind.raters["reliability"].mean() - 0.02


@both
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([(0.2,), (0.6,), (0.6,), (1, 0, 0)], [(0.2, 0, -1), (0.6,), (0.6,), (0.2,)]),
        ([(0.2,), (0.6,), (0.6,), (0.6,)], [(1.4, 0, 0), (0.6,), (0.6,), (0.6,)]),
        ([(0.2,), (0.6,), (0.6,)], [(1.2,), (0.6,), (0.6,)]),
        ([(0.2, -1), (0.6,), (0.6, 1)], [(0.2,), (0.6,), (0.6, 1)]),
        ([(0.4,), (0.6,), (0.9,)], [(0.4,), (0.6,), (0.9,)]),
    ],
    ids=["swapped", "guessing", "careless", "less strict", "unchanged"],
)
def test_a_saved_model_follows_raters_who_change(tmp_path, kind, before, after):
    for seed in SEEDS[:3]:
        rng = np.random.default_rng(seed)
        old, truth = truths(rng, 2000), truths(rng, 100)
        fit([answers(rng, old, *rater) for rater in before], kind).save(tmp_path / f"{seed}.model")
        said = [answers(rng, truth, *rater) for rater in after]
        alone, result = fit(said, kind), fit(said, kind, model=tmp_path / f"{seed}.model")
        assert error(result, truth) < 1.2 * error(alone, truth)
        assert damned(result).tolist() == damned(alone).tolist()
        found, due = (r.raters["reliability"].to_numpy() for r in (result, alone))
        assert found == pytest.approx(due, abs=0.15)


@both
def test_a_saved_model_corrects_a_lone_rating_by_its_raters_bias(tmp_path, kind):
    rng = np.random.default_rng(0)
    old, truth = truths(rng, 500, spread=0.7), truths(rng, 100, spread=0.7)
    fit([answers(rng, old, 0.3, bias) for bias in (-1, 0, 0, 1)], kind).save(tmp_path / "m")
    said = [answers(rng, truth, 0.3, -1)]
    assert error(fit(said, kind, model=tmp_path / "m"), truth) < 0.5 * error(fit(said, kind), truth)


@pytest.mark.parametrize("known", [5, 10, 30])
@pytest.mark.parametrize("gain", [1, -1])
def test_gold_on_a_tight_line_corrects_in_full_however_the_raters_are_biased(known, gain):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rng.normal(3, 1, 200)
        columns = [answers(rng, truth, 0.15, bias, gain) for bias in rng.normal(1, 1, 12)]
        result = fit(columns, "numeric", gold=dict(enumerate(truth[:known].tolist())))
        error = np.abs(result.items.sort("item")["label"].to_numpy() - truth)[known:].mean()
        assert error < 0.075  # The noise alone leaves 0.035.
