"""The JSON API, as a script or a labelling tool uses it."""

import asyncio
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import raterwise as rw
from raterwise import service
from raterwise.campaign.content import Content
from raterwise.campaign.store import database
from raterwise.service import background, messages
from raterwise.service.batcher import WriteBatcher
from raterwise.service.caller import Caller


def test_a_script_runs_a_campaign_to_its_results(start):
    s = start(budget=8, instructions="Is it?", content={"a": Content("A", "http://127.0.0.1/a")})
    task = {"instructions": "Is it?", "classes": ["yes", "no"], "scale": None, "rater": None}
    assert s.call("owner", "task").json() == task
    assert s.call("owner", "results").status_code == 409
    shown = {}
    while batch := s.call("owner", "ask", n=3).json()["assignments"]:
        for a in batch:
            shown[a["item"]] = a["text"], a["image"]
            label = "yes" if a["item"] in "ab" else "no"
            told = s.call("owner", "tell", item=a["item"], rater=a["rater"], label=label)
            assert told.json() == {"counted": True}
    assert (shown["a"], shown["b"]) == (("A", "http://127.0.0.1/a"), (None, None))
    status = s.call("owner", "status").json()
    assert (status["campaign"]["spent"], [r["spent"] for r in status["raters"]]) == (8, [4, 4])
    assert s.call("owner", "ratings").json() == s.campaign.ratings().to_dicts()
    results = s.call("owner", "results").json()
    assert [item["label"] for item in results["items"]] == ["yes", "yes", "no", "no"]
    assert results["summary"]["ratings"] == 8


@pytest.mark.parametrize("who", ["ana", "owner"])
def test_a_repeated_request_is_harmless(start, who):
    s = start()
    first, second = s.take(who, n=2, raters=["ana"])
    assert s.take(who, n=2, raters=["ana"]) == [first, second]
    for _ in range(2):
        assert s.call(who, "tell", item=first, rater="ana", label="no").status_code == 200
        assert s.call(who, "skip", item=second, rater="ana").status_code == 204
    assert s.call(who, "tell", item=first, rater="ana", label="yes").status_code == 409
    assert s.call(who, "skip", item=first, rater="ana").status_code == 409
    assert (s.campaign.ratings().rows(), s.campaign.pending()) == ([(first, "ana", "no")], [])


def test_a_late_answer_is_acknowledged_and_kept(start, monkeypatch):
    s = start(["a"], budget=1, lease=60)
    assert s.take("ana") == ["a"]
    assert s.call("bo", "ask").json()["waiting"]
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert s.take("bo") == ["a"]
    assert s.call("ana", "tell", item="a", label="no").json() == {"counted": False}
    assert rw.Campaign.open(s.store).late().rows() == [("a", "ana", "no")]


def test_ids_that_are_numbers_survive_javascript(start):
    s = start([7, 2**60 + 1], [1, 2])
    assert sorted(s.take(1, n=2), key=int) == [7, str(2**60 + 1)]
    for item in ("7", str(2**60 + 1)):
        assert s.call(1, "tell", item=item, label="no").status_code == 200
    assert sorted(s.campaign.ratings()["item"]) == [7, 2**60 + 1]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff",
        b'{"item": "a"}',
        b'{"item": "a", "label": 6}',
        b'{"item": "a", "label": "three"}',
        b'{"item": "a", "label": true}',
        b'{"item": "a", "label": [3]}',
        b'{"item": [["a"]], "label": 3}',
        b'{"item": "a", "label": NaN}',
        b'{"item": "a", "label": "\\ud800"}',
        b'{"item": "a", "label": 1' + b"0" * 400 + b"}",
        b'{"item": "a", "label": 3, "lable": 3}',
        b"[" * 5000,
    ],
    ids=lambda body: repr(body[:36]),
)
def test_a_wrong_body_gets_one_line_and_changes_nothing(start, body):
    s = start(["a"], scale=(1, 5), store=None)
    s.take("ana")
    headers = {"Authorization": f"Bearer {s.tokens['ana']}", "Content-Type": "application/json"}
    response = s.client.post("/api/tell", content=body, headers=headers)
    assert response.status_code in (400, 422)
    assert len(response.json()["detail"].splitlines()) == 1
    assert s.campaign.pending() == [("a", "ana")]


def test_a_failed_write_is_a_503_and_the_same_request_then_succeeds(start, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    s = start()
    (item,) = s.take("ana")
    with closing(sqlite3.connect(s.store)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        refused = s.call("ana", "tell", item=item, label="no")
    assert refused.status_code == 503
    assert s.store.name not in refused.text
    assert s.call("ana", "tell", item=item, label="no").status_code == 200
    assert rw.Campaign.open(s.store).ratings().rows() == [(item, "ana", "no")]


def test_requests_that_share_a_write_do_not_share_a_refusal(start):
    s = start()
    first, second = s.take("ana", n=2)
    batcher = WriteBatcher(s.campaign)

    def tell(item, label):
        body = messages.Tell(item=item, label=label)
        return batcher.run(lambda campaign: Caller(campaign, s.tokens["ana"]).tell(body))

    async def together():
        calls = tell(first, "maybe"), tell(second, "no")
        return await asyncio.gather(*calls, return_exceptions=True)

    refused, _ = asyncio.run(together())
    assert isinstance(refused, rw.InputError)
    assert rw.Campaign.open(s.store).ratings().rows() == [(second, "ana", "no")]


def test_raters_are_served_while_results_are_computed(start, monkeypatch):
    began, release = threading.Event(), threading.Event()

    def held_up(command, **options):
        began.set()
        release.wait(60)
        return background.subprocess.CompletedProcess(command, 1, b"", b"out of memory")

    monkeypatch.setattr(background.subprocess, "run", held_up)
    s = start()
    s.call("ana", "tell", item=s.take("ana")[0], label="no")
    with ThreadPoolExecutor() as pool:
        results = pool.submit(s.call, "owner", "results")
        assert began.wait(60)
        assert s.call("ana", "tell", item=s.take("ana")[0], label="no").status_code == 200
        assert not results.done()
        release.set()
        assert results.result().status_code == 500


def test_a_port_in_use_and_a_missing_certificate_are_named(start):
    s = start()
    with pytest.raises(rw.InputError, match="cannot listen"):
        service.serve(s.campaign, port=s.client.base_url.port)
    with pytest.raises(rw.InputError, match="cannot use the certificate"):
        service.serve(s.campaign, port=0, certificate="missing.pem")
