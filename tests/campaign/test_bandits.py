"""The paper's policies against their definitions."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

import raterwise as rw
from raterwise.campaign.policies import KLUCB, EpsilonFirst, IEThresh, OverallBest, Random
from raterwise.campaign.policies.bandit_loop import REWARDS

GOOD = {0, 1, 2}


def table(kind, items=120, raters=9):
    """Three careful raters and six who answer at random."""
    rng = np.random.default_rng(0)
    truth, labels = rng.integers(5, size=(items, 1)), rng.integers(5, size=(items, raters))
    labels[:, :3] = np.where(rng.random((items, 3)) < 0.95, truth, labels[:, :3])
    return labels, {"scale": (0, 4)} if kind == "scale" else {"classes": range(5)}


def play(policy, kind="scale", **options):
    labels, labelling = table(kind)
    campaign = rw.Campaign(*map(range, labels.shape), policy=policy, **labelling, **options)
    while batch := campaign.ask():
        campaign.tell(*batch[0], labels[batch[0]])
    return campaign


def rewards_of(*histories):
    return np.array([(len(h), sum(h), sum(x * x for x in h)) for h in histories], REWARDS)


@pytest.mark.parametrize("kind", ["scale", "classes"])
def test_rewards_are_closeness_to_the_consensus_or_to_gold(kind):
    campaign = play(Random(per_item=4), kind, gold={0: 2})
    expected = [[] for _ in range(9)]
    for (item,), rows in campaign.ratings().group_by("item"):
        votes = Counter(rows["label"])
        best = [2] if item == 0 else [k for k in votes if votes[k] == max(votes.values())]
        for _, rater, label in rows.rows():
            near = 1 - abs(label - (2 if item == 0 else rows["label"].mean())) / 4
            expected[rater].append(near if kind == "scale" else (label in best) / len(best))
    with campaign._journal.begin() as ledger:
        np.testing.assert_allclose(ledger.chooser.rewards.tolist(), rewards_of(*expected).tolist())


def test_kl_ucb_solves_its_bound_and_puts_untried_raters_first():
    histories = [0.9, 0.7, 0.8], [0.2] * 30, []

    def excess(q, history):
        mean = np.mean(history)
        divergence = special.rel_entr(mean, q) + special.rel_entr(1 - mean, 1 - q)
        return len(history) * divergence - np.log(33)

    bounds = [optimize.brentq(excess, np.mean(h), 1 - 1e-12, (h,)) for h in histories[:2]]
    found = KLUCB().scores(rewards_of(*histories), 0.5)
    np.testing.assert_allclose(found, [*bounds, np.inf], atol=1e-5)


def test_ie_thresh_takes_the_top_of_a_student_interval():
    histories = [0.9, 0.7, 0.8], []
    padded = [[0, 1, *history] for history in histories]
    tops = [stats.t.interval(0.95, len(h) - 1, np.mean(h), stats.sem(h))[1] for h in padded]
    np.testing.assert_allclose(IEThresh().scores(rewards_of(*histories), 0.5), tops)


@pytest.mark.parametrize("kind", ["scale", "classes"])
@pytest.mark.parametrize("policy", [EpsilonFirst(5, 0.2), KLUCB(5), IEThresh()])
def test_each_bandit_ends_up_with_the_careful_raters(policy, kind):
    late = play(policy, kind).ratings().filter(pl.col("item") >= 80)
    asked = Counter(late["rater"])
    assert min(asked[r] for r in GOOD) > np.mean([asked[r] for r in range(3, 9)])


def test_items_get_n_raters_open_and_epsilon_first_explores_only_at_first():
    rows = play(EpsilonFirst(per_item=3, epsilon=0.5)).ratings()
    assert rows["item"].to_list() == np.repeat(range(120), 3).tolist()
    assert rows["rater"][150:180].n_unique() > 6
    assert set(rows["rater"][-90:]) == GOOD


def test_ie_thresh_begins_with_everyone_and_narrows():
    per_item = np.bincount(play(IEThresh(), "classes").ratings()["item"])
    assert (per_item[0], per_item[-1]) == (9, 3)


def test_ie_thresh_checks_a_newcomer_against_someone():
    campaign = play(IEThresh())
    campaign.add_raters([9])
    campaign.add_items(range(120, 150))
    while batch := campaign.ask():
        campaign.tell(*batch[0], 2)
    assert np.bincount(campaign.ratings()["item"])[120:].min() >= 2


def test_overall_best_takes_the_raters_that_it_is_given():
    policy = OverallBest(per_item=2, merits=(0, 0, 0, 5, 0, 0, 0, 4, 0))
    assert set(play(policy).ratings()["rater"]) == {3, 7}


def test_a_budget_is_shared_evenly_between_the_items():
    per_item = np.bincount(play(Random(), budget=300).ratings()["item"])
    assert Counter(per_item.tolist()) == {2: 60, 3: 60}


@pytest.mark.parametrize(
    "make", [lambda: Random(0), lambda: EpsilonFirst(epsilon=2), lambda: IEThresh(level=1)]
)
def test_options_are_checked(make):
    with pytest.raises(rw.InputError, match="must be"):
        make()
