"""Corrections, and the routes by which an owner reads and runs a campaign."""

import io

import openpyxl
import polars as pl
import pytest

import raterwise as rw

RATINGS = {"item": list("aabbc"), "rater": ["ana", "bo"] * 2 + ["ana"]}
RATINGS["label"] = ["yes", "yes", "yes", "no", "no"]


def test_a_rater_corrects_their_own_answer_and_the_owner_anyones(start):
    s = start()
    (item,) = s.take("ana")
    assert s.call("ana", "correct", item=item, label="no").status_code == 409
    s.call("ana", "tell", item=item, label="yes")
    for _ in range(2):
        assert s.call("ana", "correct", item=item, label="no").json() == {"counted": True}
    assert s.call("ana", "correct", item=item, label="maybe").status_code == 422
    assert [(a["item"], a["label"]) for a in s.call("ana", "answers").json()] == [(item, "no")]
    s.call("owner", "correct", item=item, rater="ana", label="yes")
    assert rw.Campaign.open(s.store).ratings().rows() == [(item, "ana", "yes")]


def test_lists_are_filtered_searched_sorted_and_paged(start):
    s = start(content={"a": "An (odd) one", "d": "odd too"})
    s.campaign.import_ratings(RATINGS)
    s.call("owner", "settle", item="c", label="yes")

    def listed(**query):
        return "".join(row["item"] for row in s.call("owner", "items", **query).json()["rows"])

    assert listed(sort="item", descending=True, offset=1, limit=2) == "cb"
    assert (listed(search="ODD"), listed(search="(odd")) == ("ad", "a")
    assert (listed(show="unrated"), listed(show="settled")) == ("d", "c")
    assert listed(rater="bo", sort="answer") == "ba"
    assert s.call("owner", "items", sort="^.*$").status_code == 422
    s.call("owner", "settle", item="c", label=None)
    assert listed(show="settled") == ""
    raters = s.call("owner", "raters", sort="ratings").json()["rows"]
    assert [(row["rater"], row["ratings"]) for row in raters] == [("bo", 2), ("ana", 3)]


@pytest.mark.parametrize("path", ["block", "readmit", "revoke"])
def test_an_unknown_rater_is_refused(start, path):
    assert start().call("owner", path, rater="nobody").status_code == 422


@pytest.mark.slow
def test_results_follow_a_settlement_and_take_a_method(start):
    s = start()
    assert s.call("owner", "export/items.csv").status_code == 409
    s.campaign.import_ratings(RATINGS)
    for label in ("no", "yes"):
        s.call("owner", "settle", item="b", label=label)
        results = s.call("owner", "results", method="majority").json()
        assert (results["summary"]["method"], results["items"][1]["label"]) == ("majority", label)
    for method in ("none", "median"):
        assert s.call("owner", "results", method=method).status_code == 422


@pytest.mark.slow
def test_exports_are_the_files_of_the_command_and_hold_no_formula(start, tmp_path):
    s = start(["=1+1", *"abc"])
    s.campaign.import_ratings(RATINGS | {"item": ["=1+1", *"abbc"]})
    s.campaign.result().write(tmp_path)
    assert s.call("owner", "export/items.csv").content == (tmp_path / "items.csv").read_bytes()
    assert pl.read_csv(s.call("owner", "export/ratings.csv").content)["item"][0] == "'=1+1"
    assert openpyxl.load_workbook(io.BytesIO(s.call("owner", "export/results.xlsx").content))
    assert s.call("owner", "export/campaign.db").status_code == 404


@pytest.mark.parametrize(("action", "code"), [("skip", None), ("tell", "C0DE")])
def test_only_a_participant_who_rated_gets_the_completion_code(start, action, code):
    s, own = start(["a"]), "rw" + "0" * 48
    link = s.call("owner", "open", most=1, code="C0DE").json()["token"]
    s.call(link, "join", participant="p1", token=own)
    s.call(own, action, item=s.take(own)[0], **({"label": "yes"} if code else {}))
    assert s.call(own, "ask").json()["code"] == code
