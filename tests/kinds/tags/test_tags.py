"""Ratings that are a list of tags each."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import raterwise as rw
from raterwise.io.table import Table
from raterwise.kinds.tags import kind as tags

TAGS = np.array(["cat", "dog", "fish", "owl"])
SCHEMA = {"item": pl.String, "rater": pl.String, "label": pl.List(pl.String)}


def table(*rows):
    return pl.DataFrame(list(rows), SCHEMA, orient="row")


def labels(result):
    return dict(result.items.select("item", "label").iter_rows())


@pytest.fixture(scope="module")
def crowd():
    """Rater 0 ticks nothing, rater 1 ticks at random, and the other four are good."""
    rng = np.random.default_rng(0)
    truth = rng.random((300, 4)) < [0.5, 0.3, 0.2, 0.1]
    found, imagined = np.array([[0, 0.4, 0.8, 0.8, 0.9, 0.9], [0, 0.4, 0.05, 0.1, 0.02, 0.05]])
    ticked = rng.random((300, 6, 4)) < np.where(truth[:, None], found[:, None], imagined[:, None])
    rows = [(str(i), str(j), TAGS[ticked[i, j]].tolist()) for i, j in np.ndindex(300, 6)]
    return table(*rows), {str(i): TAGS[row].tolist() for i, row in enumerate(truth)}


def share_right(result, truth):
    return np.mean([found == truth[item] for item, found in labels(result).items()])


@pytest.mark.parametrize("name", ["auto", "dawid-skene", "mace", "kos"])
def test_each_tag_is_a_fit_of_its_own(crowd, name):
    rows, truth = crowd
    gold = {item: truth[item] for item in list(truth)[:20]}
    result = rw.aggregate(rows, name, gold=gold)
    for tag in TAGS.tolist():
        alone = rw.aggregate(
            rows.with_columns(pl.col("label").list.contains(tag)),
            name,
            gold={item: tag in known for item, known in gold.items()},
        )
        assert result.items["label"].list.contains(tag).to_list() == alone.items["label"].to_list()
        ours, theirs = result.probabilities.filter(label=tag), alone.probabilities.filter("label")
        assert_frame_equal(ours.drop("label"), theirs.drop("label"))
    assert result.summary["gold"] == 20


def test_auto_beats_the_majority_and_knows_how_well_it_did(crowd):
    rows, truth = crowd
    result = rw.aggregate(rows)
    right = share_right(result, truth)
    assert right > share_right(rw.aggregate(rows, "majority"), truth) + 0.05
    assert right - 0.25 < result.summary["mean_confidence"] < right  # Six raters are hedged.
    assert result.raters["flag"].to_list() == ["constant", "random", None, None, None, None]
    assert result.raters["ratings"].to_list() == [300] * 6
    assert (
        result.review(5)["confidence"].to_list() == result.items["confidence"].sort()[:5].to_list()
    )


def test_order_spelling_and_repeats_do_not_matter(crowd):
    rows, _ = crowd
    again = rows.head(50).with_columns(
        pl.col("label").list.eval(pl.element().str.to_uppercase().reverse().append(pl.element()))
    )
    mixed = rw.aggregate(pl.concat([rows, again]).sample(fraction=1, shuffle=True, seed=0))
    assert_frame_equal(mixed.items, rw.aggregate(rows).items)
    assert mixed.summary["repeats"] == 50


def test_an_empty_list_is_an_answer_and_a_null_is_not():
    rows = [("a", "x", ["cat"]), ("a", "y", []), ("a", "z", [])]
    rows += [("b", "x", ["cat"]), ("b", "y", None), ("b", "z", None), ("c", "x", None)]
    result = rw.aggregate(table(*rows), "majority")
    assert labels(result) == {"a": [], "b": ["cat"], "c": None}
    assert result.items["ratings"].to_list() == [3, 1, 0]
    assert result.summary["left_out"] == {"blank label": 3}
    assert result.review(1)["item"].to_list() == ["c"]


FEW = table(("a", "x", ["cat"]), ("b", "x", ["dog"]), ("c", "x", None), ("d", "x", ["dog"]))


def test_gold_keeps_its_answer():
    gold = {"a": [], "b": ["DOG", "cat"], "c": ["dog"], "e": ["cat"]}
    result = rw.aggregate(FEW, "majority", gold=gold)
    assert labels(result) == {"a": [], "b": ["cat", "dog"], "c": ["dog"], "d": ["dog"]}
    assert result.items["confidence"].to_list()[:3] == [1, 1, 1]
    assert result.summary["gold_left_out"] == {"matching no item": 1}
    assert labels(rw.aggregate(FEW, gold={"a": "dog", "b": None}))["a"] == ["dog"]
    listed = rw.aggregate(FEW, gold={"a": ["owl"]}, classes=["owl", "dog", "cat"])
    assert labels(listed)["a"] == ["owl"]


def test_faults_in_the_gold_of_an_export_are_counted():
    known = {"item": ["a", "b", "b", "c", "d"], "label": [["owl"], [], ["cat"], ["cat"], ["cat"]]}
    result = rw.aggregate(Table(FEW, pl.DataFrame(known)), "majority", gold={"d": []})
    assert labels(result) == {"a": ["cat"], "b": ["dog"], "c": ["cat"], "d": []}
    assert result.summary["gold_left_out"] == {"not a possible answer": 1, "contradictory": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mean"}, "these are tags"),
        ({"gold": {"a": ["owl"]}}, "the tag 'owl'"),
        ({"gold": {"z": ["cat"]}}, "matches no item"),
        ({"gold": pl.DataFrame({"item": "a", "label": [["cat"], []]})}, "different answers"),
        ({"classes": ["cat"]}, "'dog', not among"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rw.InputError, match=message):
        rw.aggregate(FEW, **options)


def test_too_many_tags_are_refused(monkeypatch):
    monkeypatch.setattr(tags, "MOST_TAGS", 1)
    with pytest.raises(rw.InputError, match="2 different tags"):
        rw.aggregate(FEW)


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.tuples(*[st.sampled_from("abc")] * 2), st.sets(st.sampled_from("pqr"))))
def test_majority_keeps_the_tags_that_most_gave(answers):
    answers = answers | {("a", "a"): {"p"}}
    result = rw.aggregate(
        table(*[(*key, sorted(said)) for key, said in answers.items()]), "majority"
    )
    for item, found, tied in result.items.select("item", "label", "tied").iter_rows():
        lists = [said for (of, _), said in answers.items() if of == item]
        share = {tag: np.mean([tag in said for said in lists]) for tag in "pqr"}
        assert all((tag in found) == (s > 0.5) for tag, s in share.items() if s != 0.5)
        assert tied == (0.5 in share.values())
    assert result.summary["ratings"] == len(answers)


def test_the_written_labels_can_be_read_as_gold(tmp_path, crowd):
    result = rw.aggregate(crowd[0], "majority")
    result.write(tmp_path)
    written = pl.read_csv(tmp_path / "items.csv", infer_schema=False)
    assert [json.loads(cell) for cell in written["label"]] == result.items["label"].to_list()
    assert labels(rw.aggregate(crowd[0], gold=tmp_path / "items.csv")) == labels(result)


def test_verdicts_do_not_depend_on_the_method(crowd):
    ratings = rw.Ratings.read(crowd[0])
    assert_frame_equal(rw.aggregate(ratings, "majority").raters, rw.aggregate(ratings).raters)


def test_history_helps_the_next_batch(crowd, tmp_path):
    rows, truth = crowd
    early = pl.col("item").cast(int) < 200
    path = rw.aggregate(rows.filter(early)).save(tmp_path / "model.npz")
    batch = rows.filter(~early, pl.col("rater").is_in(["1", "5"]))
    alone, helped = rw.aggregate(batch), rw.aggregate(batch, model=path)
    assert share_right(helped, truth) > share_right(alone, truth) + 0.1
    assert len(rw.Model.load(helped.save(path)).raters) == 6


def test_a_model_keeps_the_tags_that_a_batch_lacks(crowd, tmp_path):
    path = rw.aggregate(crowd[0]).save(tmp_path / "model.npz")
    result = rw.aggregate(table(("a", "4", ["yak", "owl"]), ("b", "5", [])), model=path)
    assert labels(result) == {"a": ["owl", "yak"], "b": []}
    assert set(rw.Model.load(result.save(path)).classes) == {*TAGS, "yak"}


def test_alpha_is_by_jaccards_distance(crowd):
    rows = crowd[0].head(120)
    sets = [set(label) for label in rows["label"].to_list()]
    apart = np.array([[len(a ^ b) / max(len(a | b), 1) for a in sets] for b in sets])
    observed = sum(apart[n : n + 6, n : n + 6].sum() / 5 for n in range(0, 120, 6))
    assert rw.agreement(rows).alpha == pytest.approx(1 - 119 * observed / apart.sum())


def test_tags_keep_their_type_and_may_be_many():
    rows = pl.DataFrame({"item": [0, 1], "rater": 0, "label": [list(range(20, 0, -1)), [9]]})
    assert labels(rw.aggregate(rows, "majority")) == {0: list(range(1, 21)), 1: [9]}


@pytest.mark.parametrize("seed", range(3))
def test_a_copier_is_found_on_whole_lists_and_a_rare_tag_makes_none(seed):
    rng, names = np.random.default_rng(seed), np.array(list("abcdef"))
    truth = rng.random((400, 1, 6)) < [0.5, 0.3, 0.1, 0.05, 0.02, 0.01]
    ticked = rng.random((400, 7, 6)) < np.where(truth, 0.75, 0.03)
    ticked[:, 6] = ticked[:, 0]
    rows = [(str(i), str(j), names[ticked[i, j]].tolist()) for i, j in np.ndindex(400, 7)]
    assert rw.aggregate(table(*rows)).raters.filter(flag="copier")["rater"].to_list() == ["0", "6"]
