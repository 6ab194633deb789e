"""Campaigns and replay for tags and for comparisons."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

import raterwise as rw
from tests.campaign.test_campaign import POLICIES, finish

TAGS = ["sea", "sky", "sun"]


def tagger(truth, flips):
    rng = np.random.default_rng(0)
    return lambda a: [TAGS[t] for t in np.flatnonzero(truth[a[0]] ^ (rng.random(3) < flips[a[1]]))]


def comparer(scores, guessing):
    rng = np.random.default_rng(0)

    def answer(assignment):
        (left, right), rater = assignment
        gap = (scores[left] - scores[right]) * (rater not in guessing)
        return left if rng.logistic() < gap else right

    return answer


def test_a_list_of_tags_is_taken_in_any_order_and_spelling(make):
    campaign = make(range(6), ["ana"], tags=TAGS, gold={5: ["sun", "sea"]}, eligible={5: []})
    said = [["sky", "sea", "sky"], [], ["SUN"], "sea", '["sea", "sun"]']
    for assignment, label in zip(held := campaign.ask(5), said, strict=True):
        campaign.tell(*assignment, label)
    meant = [["sea", "sky"], [], ["sun"], ["sea"], ["sea", "sun"]]
    assert campaign.ratings()["label"].to_list() == [a[2] for a in campaign.answers()] == meant
    for wrong in (["sea", "moon"], None):
        with pytest.raises(rw.InputError, match="no list of"):
            campaign.correct(*held[0], wrong)
    campaign.settle(held[0].item, ["sky", "sun"])
    labels = dict(campaign.result().items.select("item", "label").rows())
    assert (labels[5], labels[held[0].item]) == (["sea", "sun"], ["sky", "sun"])


def test_on_tags_it_finds_the_careful_raters_and_the_result_is_that_of_aggregate():
    truth = np.random.default_rng(1).random((200, 3)) < 0.3
    answer, right = tagger(truth, [0.03] * 4 + [0.3] * 8), {}
    for policy in ("kl-ucb", "random", "adaptive"):
        campaign = rw.Campaign(range(200), range(12), tags=TAGS, budget=500, policy=policy)
        assert len(finish(campaign, answer)) == 500
        labels = campaign.result().items["label"].to_list()
        right[policy] = np.mean([[t in label for t in TAGS] for label in labels] == truth)
    assert right["adaptive"] > right["random"] + 0.05
    plain = rw.aggregate(campaign.ratings(), classes=TAGS)
    assert_frame_equal(campaign.result().items, plain.items)


def test_a_comparison_keeps_its_sides_and_takes_a_winner_or_a_word(make):
    campaign = make([9, 10, 11], ["ana"], pairs=True, content={9: "nine"})
    held = campaign.ask(9)
    assert sorted(sorted(a.item) for a in held) == [[9, 10], [9, 11], [10, 11]]
    assert campaign.pending() == held and campaign.content(9).text == "nine"
    for (pair, rater), label in zip(held, [held[0].item[1], "Left", "tie"], strict=True):
        campaign.tell(pair, rater, label)
    words = ["right", "left", "tie"]
    assert campaign.answers() == [(*a, word) for a, word in zip(held, words, strict=True)]
    assert campaign.ratings().rows() == [(*pair, *rest) for pair, *rest in campaign.answers()]
    with pytest.raises(rw.InputError, match="neither"):
        campaign.correct(*held[0], 12)
    campaign.add_items([12])
    assert [12 in a.item for a in campaign.ask(9)] == [True] * 3


def test_listed_pairs_gold_and_imports_give_the_result_of_aggregate(make, tmp_path):
    pairs, gold = [(0, 1), (2, 1), (2, 3)], {(1, 0): 1}
    campaign = make(range(4), pairs=pairs, gold=gold, policy="random", eligible={(3, 2): ["bo"]})
    asked = finish(campaign, comparer([0, 1, 2, 3], ()))
    assert len(asked) == 11 and {frozenset(a.item) for a in asked} == set(map(frozenset, pairs))
    (path := tmp_path / "old.csv").write_text("left,right,rater,label\n3,0,ana,3\n")
    assert (campaign.import_ratings(path), campaign.import_ratings(path)) == (1, 0)
    campaign.settle((2, 1), "left")
    plain = rw.aggregate(campaign.ratings(), gold=gold | {(1, 2): 2})
    assert_frame_equal(campaign.result().items, plain.items)


@pytest.mark.parametrize("policy", POLICIES)
def test_comparisons_spend_the_budget_and_show_either_side_first(policy):
    campaign = rw.Campaign(range(10), range(4), pairs=True, budget=100, policy=policy)
    asked = finish(campaign, comparer(range(10), ()))
    assert len({(frozenset(a.item), a.rater) for a in asked}) == 100
    assert 30 < sum(a.item[0] < a.item[1] for a in asked) < 70


def test_chosen_pairs_rank_as_well_as_random_ones_with_a_third_fewer():
    def correlation(policy, budget, seed):
        scores = np.random.default_rng(seed).normal(0, 2, 60)
        campaign = rw.Campaign(range(60), range(8), pairs=True, budget=budget, policy=policy)
        finish(campaign, comparer(scores, {0, 1}))
        return spearmanr(campaign.result().items.sort("item")["label"], scores).statistic

    assert (
        sum(correlation("adaptive", 600, s) - correlation("random", 900, s) for s in range(6)) > 0
    )


def test_the_intervals_of_close_items_still_cover():
    covered = []
    for seed in range(6):
        scores = np.random.default_rng(seed).normal(0, 0.1, 20)
        campaign = rw.Campaign(range(20), range(5), pairs=True, budget=380, seed=seed)
        finish(campaign, comparer(scores, ()))
        low, high = campaign.result().items.sort("item")["low", "high"].to_numpy().T
        covered += list((low <= scores - scores.mean()) & (scores - scores.mean() <= high))
    assert np.mean(covered) > 0.78


def test_without_a_budget_comparisons_stop_at_the_margin():
    def bought(margin):
        policy = rw.policies.Adaptive(margin=margin)
        campaign = rw.Campaign(range(20), range(8), pairs=True, policy=policy)
        return len(finish(campaign, comparer(np.zeros(20), ())))

    assert bought(1.5) < bought(0.8) < 8 * 190


def test_replay_takes_tags_and_comparisons():
    rng, quick = np.random.default_rng(0), {"runs": 1, "sample": 2000}
    truth = rng.random((60, 3)) < 0.4
    answer = tagger(truth, [0.05] * 3 + [0.25] * 3)
    rows = [(i, r, answer((i, r))) for i in range(60) for r in range(6)]
    known = {i: tagger(truth, [0])((i, 0)) for i in range(60)}
    table = pl.DataFrame(rows, ["item", "rater", "label"], orient="row")
    found = rw.replay(table, known, budgets=[360], policies=["random", "overall-best"], **quick)
    assert found.auto > 70 and found.table["score"].to_list() == pytest.approx([found.auto] * 2)

    scores = rng.normal(0, 2, 15)
    answer = comparer(scores, ())
    rows = [(a, b, r, answer(((a, b), r))) for a in range(15) for b in range(a) for r in range(3)]
    table = pl.DataFrame(rows, ["left", "right", "rater", "label"], orient="row")
    found = rw.replay(table, dict(enumerate(scores)), budgets=[100, 315], **quick)
    ranked = rw.aggregate(table).items.sort("item")["label"]
    assert found.auto == pytest.approx(spearmanr(ranked, scores).statistic)
    assert found.table["score"].min() > 0.6 and found.table["ratings"].max() == 315


def test_a_refused_import_brings_no_pairs():
    campaign = rw.Campaign(["a", "b", "c"], ["ana"], pairs=[("a", "b")])
    rows = pl.DataFrame({"left": ["a"], "right": ["c"], "rater": ["bo"], "label": ["left"]})
    with pytest.raises(rw.InputError, match="'bo'"):
        campaign.import_ratings(rows)
    assert campaign.status().items == 1
    assert campaign.import_ratings(rows, outsiders=True) == 1
    assert campaign.answers(rater="bo") == [(("a", "c"), "bo", "left")]
