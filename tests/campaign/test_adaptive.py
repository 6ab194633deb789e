"""The adaptive policy on simulated raters whose truth is known."""

import time
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise.campaign.policies import Adaptive

MIXED = [0.95, 0.9, 0.85, 0.6, 0.55, 0.5, 0.5, 0.5]


class Crowd:
    def __init__(self, accuracy=MIXED, items=400, classes=2):
        self.accuracy, self.classes = list(accuracy), classes
        self.rng = np.random.default_rng(0)
        self.truth = self.rng.integers(classes, size=items)

    def campaign(self, **options):
        ids = range(len(self.truth)), range(len(self.accuracy))
        return rw.Campaign(*ids, classes=range(self.classes), **options)

    def answer(self, item, rater):
        wrong = self.rng.random() > self.accuracy[rater]
        return (self.truth[item] + wrong * self.rng.integers(1, self.classes)) % self.classes

    def work(self, campaign, most=10**9, n=1, raters=None):
        asked = []
        while len(asked) < most and (batch := campaign.ask(n, raters)):
            for assignment in reversed(batch):
                campaign.tell(*assignment, self.answer(*assignment))
            asked += batch
        return asked

    def score(self, campaign):
        return (campaign.result().items.sort("item")["label"] == self.truth).mean()


def share(asked, raters):
    return np.mean([assignment.rater in raters for assignment in asked])


@pytest.mark.parametrize(("classes", "n"), [(2, 1), (2, 100), (4, 5), (30, 5)])
def test_it_finds_the_good_raters_and_beats_random(classes, n):
    crowd = Crowd(classes=classes)
    adaptive = [crowd.campaign(budget=900, seed=seed) for seed in range(4)]
    asked = [crowd.work(campaign, n=n) for campaign in adaptive]
    crowd.work(random := crowd.campaign(budget=900, policy="random"))
    assert np.mean([share(run[450:], {0, 1, 2}) for run in asked]) > 0.55  # By lot it is 3 in 8.
    assert np.mean(list(map(crowd.score, adaptive))) > crowd.score(random) + 0.05


@pytest.mark.parametrize("target", [0.9, 0.98])
def test_without_a_budget_it_stops_at_the_confidence_asked_for(target):
    crowd = Crowd([0.8] * 15)
    campaign = crowd.campaign(policy=Adaptive(confidence=target))
    per_item = np.bincount([a.item for a in crowd.work(campaign, n=3)])
    confidence = campaign.result().items.sort("item")["confidence"].to_numpy()
    assert (confidence[per_item < 15] >= target - 0.01).mean() > 0.99  # The rest had every rater.
    assert crowd.score(campaign) >= target - 0.02
    assert per_item.mean() < 8 and per_item.max() >= 2 * np.median(per_item)


def test_settled_items_leave_a_large_budget_unspent():
    crowd = Crowd([0.97] * 20, items=200)
    assert len(crowd.work(crowd.campaign(budget=4000))) < 2000


@pytest.mark.parametrize("budget", [399, 400, 440])
def test_a_tight_budget_goes_to_first_ratings(budget):
    crowd = Crowd()
    asked = crowd.work(crowd.campaign(budget=budget, costs={0: 3}, gold={0: crowd.truth[0]}))
    assert {a.item for a in asked} >= set(range(1, 400))


@pytest.mark.parametrize("at_once", [1, 64])
def test_a_campaign_that_is_stopped_early_has_labelled_what_it_could(at_once):
    crowd = Crowd(items=500)
    campaign = crowd.campaign(budget=1500)
    crowd.work(campaign, 660, at_once)
    assert campaign.status().rated_items == 500


def test_a_fast_guesser_gets_little_of_the_budget():
    crowd = Crowd([0.5] + [0.8] * 4, items=500)
    campaign, turns = crowd.campaign(budget=1500), [0] * 20 + [1, 2, 3, 4]
    while [a for rater in turns for a in crowd.work(campaign, 1, raters=[rater])]:
        pass
    assert campaign.spend()["ratings"][0] < 250 and campaign.status().spent == 1500
    assert campaign.result().raters.sort("rater")["flag"].to_list() == ["random"] + [None] * 4
    assert crowd.score(campaign) > 0.85


def test_a_fast_rater_waits_only_while_others_are_at_work(monkeypatch):
    crowd = Crowd(items=200)
    campaign = crowd.campaign(budget=600)
    crowd.work(campaign, 2, raters=[1])
    assert len(crowd.work(campaign, raters=[0])) < 50
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert len(crowd.work(campaign, raters=[0])) > 150


@pytest.mark.parametrize("coming", [False, True])
def test_a_column_sends_each_item_to_those_who_know_its_type(coming):
    crowd, knows = Crowd([0.95] * 15, classes=4), lambda i, r: (i - r) % 5 < 2
    table = pl.DataFrame(
        {"item": range(400), "shelf": np.arange(400) % 7, "topic": np.arange(400) % 5}
    )
    campaign, own = rw.Campaign(table, range(15), classes=range(4), budget=2000), crowd.answer
    crowd.answer = lambda i, r: own(i, r) if knows(i, r) else crowd.rng.integers(4)
    asked = [
        a for n in range(2000) for a in crowd.work(campaign, 1, raters=[n % 15] * coming or None)
    ]
    assert np.mean([knows(*a) for a in asked[1000:]]) > 0.55  # By lot it is 0.4.


def test_an_eager_rater_cannot_spend_what_other_items_are_owed():
    crowd = Crowd(items=40)
    eligible = {item: [0, 1] if item < 20 else [2] for item in range(40)}
    campaign = crowd.campaign(budget=45, eligible=eligible)
    assert [len(crowd.work(campaign, raters=[r])) for r in range(3)] == [20, 5, 20]


def test_it_weighs_skill_against_price():
    crowd = Crowd([0.95] * 3 + [0.8] * 5)
    experts = [
        share(
            crowd.work(crowd.campaign(budget=1200, costs=dict.fromkeys(range(3), cost))), range(3)
        )
        for cost in (1, 20)
    ]
    assert experts[0] > 0.5 and experts[1] < 0.05


def test_a_newcomer_gets_a_fair_trial():
    asked = Counter()
    for seed in range(4):
        crowd = Crowd([0.75] * 6, items=800)
        campaign = crowd.campaign(budget=2000, seed=seed)
        crowd.work(campaign, 700)
        crowd.accuracy += [0.98, 0.5]
        campaign.add_raters([6, 7])
        asked.update(a.rater for a in crowd.work(campaign))
    assert asked.most_common(1)[0][0] == 6
    assert 0 < asked[7] < 0.6 * asked[6]


@pytest.mark.parametrize("options", [{"budget": 4000}, {"policy": Adaptive(confidence=0.9)}])
def test_a_star_who_turns_careless_is_dropped(options):
    crowd = Crowd([0.99] + [0.8] * 7, items=2000)
    campaign = crowd.campaign(**options)
    assert share(crowd.work(campaign, 1500)[-300:], {0}) > 0.3
    crowd.accuracy[0] = 0.5
    assert share(crowd.work(campaign, 2000)[1200:], {0}) < 0.2


@pytest.mark.parametrize(("copies", "least"), [(3, 0.9), (6, 0.9), (9, 0.9)])
def test_copies_of_a_mediocre_rater_do_not_pass_for_experts(copies, least):
    crowd = Crowd([0.7] * copies + [0.65, 0.75, 0.85] * 5)
    shared, own = [crowd.answer(item, 0) for item in range(400)], crowd.answer
    crowd.answer = lambda item, rater: shared[item] if rater < copies else own(item, rater)
    campaigns = [crowd.campaign(budget=2000, seed=seed) for seed in range(4)]
    for campaign in campaigns:
        crowd.work(campaign)
    assert np.mean(list(map(crowd.score, campaigns))) > least


def test_experts_among_guessers_are_no_bloc():
    crowd = Crowd([0.95] * 4 + [0.5] * 16)
    campaigns = [crowd.campaign(budget=1600, seed=seed) for seed in range(5)]
    shares = [share(crowd.work(campaign, n=4)[800:], range(4)) for campaign in campaigns]
    assert np.mean(shares) > 0.35  # By lot it is 1 in 5.
    assert np.median(list(map(crowd.score, campaigns))) > 0.9


def test_two_raters_who_agree_do_not_settle_an_item_while_a_hard_one_takes_the_budget():
    crowd = Crowd([0.7] * 2000, items=40, classes=4)
    own = crowd.answer
    crowd.answer = lambda item, rater: crowd.rng.integers(4) if item < 4 else own(item, rater)
    per_item = np.bincount([a.item for a in crowd.work(crowd.campaign(budget=1000))])
    assert per_item.min() > 2 and per_item[:4].sum() < 400


def test_gold_overrules_a_majority_that_is_wrong():
    crowd = Crowd([0.9] * 3 + [0.15] * 5)
    gold = dict(enumerate(crowd.truth[:30].tolist()))
    blind, tested = crowd.campaign(budget=1000), crowd.campaign(budget=1000, gold=gold)
    crowd.work(blind)
    assert 0 < np.mean([a.item in gold for a in crowd.work(tested)]) < 0.15
    assert crowd.score(blind) < 0.2 and crowd.score(tested) > 0.9


@pytest.mark.parametrize("turn_away", [False, True])
def test_a_guesser_who_keeps_asking_is_turned_away_only_on_request(turn_away):
    crowd = Crowd([0.9, 0.9, 0.9, 0.5], items=600)
    campaign = crowd.campaign(budget=1600, policy=Adaptive(turn_away=turn_away))
    asked = [a for turn in range(1600) for a in crowd.work(campaign, 1, raters=[turn % 4])]
    assert (share(asked, {3}) < 0.15) == turn_away


def test_on_a_scale_it_prefers_the_steady_raters_even_if_biased():
    rng = np.random.default_rng(0)
    truth, bias, noise = rng.uniform(3, 7, 200), [1, -1] * 5, [0.2] * 4 + [1.5] * 6
    labels = (truth[:, None] + rng.normal(bias, noise, (200, 10))).clip(0, 10)

    def play(**options):
        campaign = rw.Campaign(range(200), range(10), scale=(0, 10), **options)
        while batch := campaign.ask():
            campaign.tell(*batch[0], labels[batch[0]])
        found = campaign.result().items.sort("item")["label"].to_numpy()
        return campaign.ratings()["rater"], np.abs(found - truth).mean()

    (raters, error), (_, by_lot) = play(budget=600), play(budget=600, policy="random")
    assert (raters[300:] < 4).mean() > 0.5  # By lot it is 0.4.
    assert error < 0.8 * by_lot
    assert len(play(policy=Adaptive(margin=1.0))[0]) < len(play(policy=Adaptive(margin=0.3))[0])


def test_a_scale_far_wider_than_the_items_does_not_leave_the_budget_unspent():
    rng = np.random.default_rng(0)
    labels = rng.uniform(30, 200, (30, 1)) + rng.normal(0, 10, (30, 40))
    campaign = rw.Campaign(range(30), range(40), scale=(0, 100_000), budget=600)
    while batch := campaign.ask(5):
        for assignment in batch:
            campaign.tell(*assignment, max(labels[assignment], 0))
    assert campaign.status().spent == 600


def test_among_equal_raters_few_disputes_are_left_tied():
    crowd = Crowd([0.8] * 3, items=1000, classes=10)
    crowd.work(campaign := crowd.campaign(budget=1500))
    said = campaign.ratings().group_by("item").agg(pl.len(), pl.col("label").n_unique())
    assert len(said.filter(len=2, label=2)) < 0.1 * len(said.filter(len=3))
    assert len(said.filter(len=3, label=1)) < 0.25 * len(said.filter(len=3))


@pytest.mark.parametrize("labels", [{"scale": (0, 1)}, {"classes": [0, 1]}])
@pytest.mark.parametrize(("items", "raters"), [(0, 3), (3, 0), (1, 1), (60, 1), (1, 60), (40, 4)])
def test_odd_shapes_with_one_answer_throughout_come_to_an_end(labels, items, raters):
    campaign = rw.Campaign(range(items), range(raters), **labels, costs={0: 0} if raters else None)
    while batch := campaign.ask(2):
        for assignment in batch:
            campaign.tell(*assignment, 0)
    assert campaign.status().rated_items == (items if raters else 0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 9999), st.sampled_from(["adaptive", "kl-ucb"]), st.booleans())
def test_work_goes_on_while_the_budget_covers_an_unrated_item(seed, policy, on_scale):
    rng = np.random.default_rng(seed)
    costs = dict(enumerate(rng.choice([0, 0.5, 1, 4], 5).tolist()))
    eligible = {item: np.flatnonzero(rng.random(5) < 0.5).tolist() for item in range(25)}
    labels = {"scale": (0, 1)} if on_scale else {"classes": [0, 1]}
    budget, held, had = int(rng.integers(60)), [], []
    campaign = rw.Campaign(
        range(25), range(5), policy=policy, budget=budget, costs=costs, eligible=eligible, **labels
    )
    while (batch := campaign.ask(2, [rng.integers(5)]) or campaign.ask(2)) or held:
        held, had = held + batch, had + batch
        assignment = held.pop(rng.integers(len(held)))
        if rng.random() < 0.2:
            campaign.skip(*assignment)
        else:
            campaign.tell(*assignment, int(rng.integers(2)))
    left = budget - campaign.status().spent
    assert left >= 0 and len(had) == len(set(had))
    for item in set(range(25)) - set(campaign.ratings()["item"]):
        assert all(costs[rater] > left or (item, rater) in had for rater in eligible[item])


def test_a_target_must_suit_the_labels():
    with pytest.raises(rw.InputError, match="give a confidence"):
        Crowd().campaign(policy=Adaptive(margin=0.5))
    with pytest.raises(rw.InputError, match="between 0 and 1"):
        Adaptive(confidence=95)


def test_in_a_small_panel_on_a_scale_the_steady_raters_get_the_work():
    noise, shares = [0.2, 0.2, 1.0, 1.0, 1.0], []
    for seed in range(4):
        rng, asked = np.random.default_rng(seed), []
        truth = rng.normal(size=300)
        campaign = rw.Campaign(range(300), range(5), scale=(-9, 9), budget=600, seed=seed)
        while batch := campaign.ask():
            item, rater = batch[0]
            campaign.tell(item, rater, rng.normal(truth[item], noise[rater]))
            asked += batch
        shares.append(share(asked, {0, 1}))
    assert np.mean(shares) > 0.7  # By lot it is 2 in 5.
