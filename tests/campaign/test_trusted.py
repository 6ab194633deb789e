"""Trusted raters in a campaign, and the targets that they bear out."""

import numpy as np
import polars as pl
import pytest

import raterwise as rw
from raterwise.campaign.policies import Adaptive
from tests.campaign.test_adaptive import Crowd

EXPERT = 5


def panel(items=600, **options):
    """Five free judges, of whom three mostly share their errors, and an expert who is right."""
    crowd = Crowd([0.65, 0.65, 0.65, 0.9, 0.75, 1.0], items)
    shared, own = [crowd.answer(item, 0) for item in range(items)], crowd.answer
    crowd.answer = lambda i, r: shared[i] if r < 3 and (i + r) % 4 else own(i, r)
    table = pl.DataFrame({"item": range(items), "system": np.arange(items) % 2})
    options = {"trusted": [EXPERT], "costs": dict.fromkeys(range(EXPERT), 0)} | options
    return crowd, rw.Campaign(table, range(6), classes=[0, 1], **options)


@pytest.mark.parametrize("at_once", [1, 500])
def test_the_expert_is_final_and_gets_the_items_that_the_judges_would_miss(at_once):
    scores = []
    for seed in range(3):
        crowd, campaign = panel(budget=150, seed=seed)
        theirs = [a.item for a in crowd.work(campaign, n=at_once) if a.rater == EXPERT]
        result = campaign.result()
        labels = result.items.sort("item")["label"].to_numpy()
        assert len(theirs) == 150 and (labels == crowd.truth)[theirs].all()
        assert result.raters.filter(rater=EXPERT)["flag"].item() is None
        scores.append(crowd.score(campaign))
    assert np.mean(scores) > 0.95  # By lot, the best judge alone would give 0.925.


def test_an_expert_who_comes_first_gets_the_random_share_and_then_waits():
    crowd, campaign = panel(budget=150)
    assert len(crowd.work(campaign, raters=[EXPERT])) == 30
    crowd.work(campaign, raters=range(EXPERT))
    assert len(crowd.work(campaign, raters=[EXPERT])) == 120


@pytest.mark.parametrize("price", [0.05, 0.2])
def test_judges_that_are_run_first_leave_the_expert_their_share(price):
    crowd, campaign = panel(budget=200, costs=dict.fromkeys(range(EXPERT), price))
    judges = dict.fromkeys(range(EXPERT), lambda call: int(crowd.answer(call.item, call.rater)))
    campaign.run(judges)
    assert campaign.status().rated_items == 600 and campaign.status().spent <= 200 - 30
    assert len(crowd.work(campaign, raters=[EXPERT])) >= 30


def test_the_share_of_an_expert_who_leaves_goes_to_the_judges():
    crowd, campaign = panel(budget=200, costs=dict.fromkeys(range(EXPERT), 0.2))
    crowd.work(campaign, n=20, raters=range(EXPERT))
    campaign.leave(EXPERT)
    crowd.work(campaign, n=20)
    assert campaign.status().spent > 199


def test_the_expert_shows_the_policy_which_judge_to_pay():
    asked = []
    for seed in range(3):
        crowd, campaign = panel(1500, budget=400, costs=dict.fromkeys(range(5), 0.08), seed=seed)
        asked += crowd.work(campaign, n=10)[-800:]
    assert np.bincount([a.rater for a in asked])[:EXPERT].argmax() == 3


def test_a_dear_expert_leaves_the_budget_to_a_good_crowd():
    crowd = Crowd([0.85] * 12 + [1.0])
    campaign = crowd.campaign(budget=1500, costs={12: 50}, trusted=[12])
    assert sum(a.rater == 12 for a in crowd.work(campaign)) == 10  # A third of the budget.
    assert campaign.status().rated_items == 400


def test_experts_alone_rate_each_item_once():
    crowd = Crowd([1.0, 1.0], items=50)
    campaign = crowd.campaign(trusted=[0, 1])
    assert len(crowd.work(campaign)) == 50 and crowd.score(campaign) == 1


def test_it_stops_at_an_accuracy_that_is_borne_out():
    crowd, campaign = panel(policy=Adaptive(accuracy=0.93))
    assert campaign.accuracy() is None
    assert sum(a.rater == EXPERT for a in crowd.work(campaign, n=5)) < 400
    assert campaign.accuracy().low >= 0.93 and crowd.score(campaign) >= 0.93


@pytest.mark.parametrize("by", [None, "system"])
def test_it_stops_at_the_width_of_the_estimate(by):
    width = 0.16 if by else 0.11
    crowd, campaign = panel(policy=Adaptive(width=width, of=1, by=by))
    assert sum(a.rater == EXPERT for a in crowd.work(campaign, n=5)) < 300
    given = {"trusted": [EXPERT], "items": campaign.snapshot().columns, "classes": [0, 1]}
    rows = rw.estimate(campaign.ratings(), of=1, by=by, **given).table
    assert 0.8 * width < (rows["high"] - rows["low"]).max() <= width


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        ({"accuracy": 0.9}, {"trusted": None}, "trusted rater"),
        ({"width": 0.1, "of": 7}, {}, "7"),
        ({"width": 0.1, "of": 1, "by": "model"}, {}, "no column"),
        ({"of": 1}, {}, "width"),
        ({}, {"trusted": ["zed"]}, "not among the raters"),
    ],
)
def test_a_target_that_cannot_be_met_is_refused_at_once(policy, options, cause):
    with pytest.raises(rw.InputError, match=cause):
        panel(policy=Adaptive(**policy), **options)
