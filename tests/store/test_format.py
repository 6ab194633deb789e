"""Making, finding and versioning stores."""

import math
import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise.campaign.board import MOVE
from raterwise.campaign.events import ColumnsGiven
from raterwise.campaign.store import codec, schema
from raterwise.campaign.store.database import locate
from tests.store.stores import PASSWORD


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, new_store):
    return new_store(request.param)


def create(store, **options):
    return rw.Campaign(["a", "b"], ["ana"], scale=(1, 5), store=store, **options)


def execute(store, statement):
    with locate(store).connected(writing=True) as connection:
        connection.execute(sa.text(statement))
        connection.commit()


def test_creating_never_overwrites(store):
    with create(store) as campaign:
        campaign.tell(*campaign.ask()[0], 2.5)
    with pytest.raises(rw.InputError, match="never overwritten"):
        create(store)
    assert rw.Campaign.open(store).ratings()["label"].to_list() == [2.5]


def test_a_store_from_a_newer_release_is_refused(store):
    create(store).close()
    execute(store, f"UPDATE raterwise_version SET version_num = '{schema.FORMAT + 1}'")
    with pytest.raises(rw.InputError, match=r"newer release.*upgrade raterwise"):
        rw.Campaign.open(store)


def test_the_migrations_end_at_the_format_that_is_declared(store):
    create(store).close()
    with locate(store).connected(writing=False) as connection:
        assert schema.stored_format(connection, "") == schema.FORMAT


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM raterwise_events WHERE seq = 2",
        "UPDATE raterwise_events SET body = '{' WHERE seq = 2",
        "UPDATE raterwise_events SET body = '2,99,0,1.0,nan,nan' WHERE kind = 'moves'",
    ],
)
def test_a_damaged_store_is_refused(store, harm):
    create(store).ask()
    execute(store, harm)
    with pytest.raises(rw.StoreError, match="damaged"):
        rw.Campaign.open(store)


def test_an_open_campaign_follows_a_store_that_was_put_back(store):
    campaign = create(store)
    campaign.tell(*campaign.ask()[0], 1)
    execute(store, "DELETE FROM raterwise_events WHERE kind = 'moves'")
    other = rw.Campaign.open(store)
    for assignment in other.ask(2):
        other.tell(*assignment, 4)
    assert campaign.ratings()["label"].to_list() == [4, 4]


def test_a_reopened_campaign_chooses_as_the_first_would_have(store):
    def run(campaign, n):
        for _ in range(n):
            (a,) = campaign.ask()
            campaign.tell(*a, (a.item + a.rater) % 2)
        return campaign.ratings().rows()

    options = {"classes": [0, 1], "policy": "random", "seed": 3}
    run(rw.Campaign(range(9), range(9), store=store, **options), 10)
    assert run(rw.Campaign.open(store), 10) == run(rw.Campaign(range(9), range(9), **options), 20)


def test_a_file_is_private_whole_and_made_only_by_a_creation_that_succeeds(tmp_path):
    path = tmp_path / "odd ?#% name.db"
    with pytest.raises(rw.InputError, match="no store at"):
        rw.Campaign.open(path)
    with pytest.raises(rw.InputError, match="budget"):
        create(path, budget=-1)
    assert list(tmp_path.iterdir()) == []
    campaign = create(path)
    campaign.tell(*campaign.ask()[0], 1)
    assert os.name != "posix" or {p.stat().st_mode & 0o777 for p in tmp_path.iterdir()} == {0o600}
    campaign.close()
    assert list(tmp_path.iterdir()) == [path]
    assert rw.Campaign.open(shutil.copy(path, tmp_path / "copy.db")).status().ratings == 1
    with campaign._journal.database.connected(writing=False) as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() >= 2  # FULL


def test_at_a_human_pace_the_file_alone_holds_every_rating(tmp_path, monkeypatch):
    campaign = create(path := tmp_path / "c.db")
    (held,), later = campaign.ask(), time.monotonic() + 2
    monkeypatch.setattr(time, "monotonic", lambda: later)
    campaign.tell(*held, 1)
    assert rw.Campaign.open(shutil.copy(path, tmp_path / "copy.db")).status().ratings == 1


def test_a_file_that_was_deleted_takes_no_more_ratings(tmp_path):
    campaign = create(path := tmp_path / "c.db")
    (held,) = campaign.ask()
    path.unlink()
    with pytest.raises(rw.StoreError):
        campaign.tell(*held, 1)


def test_another_programs_database_is_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE notes (text)")
    before = path.read_bytes()
    with pytest.raises(rw.InputError, match="holds no campaign"):
        rw.Campaign.open(path)
    with pytest.raises(rw.InputError, match="never overwritten"):
        create(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("lease", "kept"), [(None, 1800), (5, 5), (math.inf, None)])
def test_stored_assignments_expire_unless_told_not_to(tmp_path, lease, kept):
    create(tmp_path / "c.db", lease=lease)
    assert rw.Campaign.open(f"sqlite:///{tmp_path}/c.db").settings.lease == kept


def test_a_policy_that_could_not_be_rebuilt_is_refused(tmp_path):
    @dataclass(frozen=True)
    class Mine(rw.policies.Random):
        pass

    with pytest.raises(rw.InputError, match="policy of your own"):
        create(tmp_path / "c.db", policy=Mine())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:{}@127.0.0.1:port/db",
        "postgresql://u:a@{}@127.0.0.1/db",
        "postgresql:/u:{}@127.0.0.1/db",
        "mysql://u:{}@127.0.0.1/db",
        "host=127.0.0.1 password={}",
    ],
)
def test_a_url_that_cannot_be_used_is_refused_without_its_password(url):
    with pytest.raises(rw.InputError, match="URL") as refusal:
        create(url.format(PASSWORD))
    assert PASSWORD not in str(refusal.value)


def test_postgresql_commits_wait_for_the_disk_though_the_server_says_otherwise(new_store):
    with locate(new_store("postgresql")).connected(writing=True) as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


@pytest.mark.slow
def test_behind_a_transaction_pooler_nothing_fails_and_nothing_leaks(pooler):
    def work(campaign):
        while batch := campaign.ask():
            campaign.tell(*batch[0], 3)

    urls = [f"{pooler}?options=-csearch_path%3DPooled{n}" for n in range(2)]
    made = [rw.Campaign(range(40), [0], scale=(1, 5), policy="random", store=url) for url in urls]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, made + [rw.Campaign.open(url) for url in urls]))
    assert [campaign.status().ratings for campaign in made] == [40, 40]
    with psycopg.connect(pooler, autocommit=True) as other:
        for _ in range(2):
            assert not other.execute("SELECT FROM pg_prepared_statements").fetchall()
            changed = other.execute("SELECT name FROM pg_settings WHERE source = 'session'")
            assert {name for (name,) in changed} <= {"client_encoding", "application_name"}


def test_a_checkpoint_runs_only_while_no_one_can_write(tmp_path, monkeypatch):
    """A write beside a checkpoint is what SQLite's WAL-reset bug needs."""
    path, connect, could_write = tmp_path / "c.db", sqlite3.connect, []

    def try_writing(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0)) as other:
                could_write.append(False)
                with suppress(sqlite3.OperationalError):
                    could_write[-1] = bool(other.execute("BEGIN IMMEDIATE"))

    def traced(*args, **options):
        (connection := connect(*args, **options)).set_trace_callback(try_writing)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    with create(path)._journal.database.connected(writing=False) as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    assert could_write == [False]


def test_a_refused_connection_does_not_show_the_password(postgres):
    in_query = postgres.url.replace(f":{PASSWORD}", "") + f"x?password={PASSWORD}"
    for url in (postgres.url.replace("tester", "nobody"), in_query, postgres.new_schema()):
        with pytest.raises(rw.InputError) as refusal:
            rw.Campaign.open(url)
        assert PASSWORD not in str(refusal.value)


codes = st.integers(0, 2**31 - 1)
moves = st.lists(
    st.tuples(st.integers(1, 5), codes, codes, *[st.floats(allow_nan=False)] * 3), min_size=1
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(moves, moves, st.text(st.characters()))
def test_events_come_back_exactly(first, second, text):
    content = ColumnsGiven([0], {"text": [text]}, {"text": "text"})
    rows = list(codec.encode([np.array(first, MOVE), np.array(second, MOVE), content]))
    assert all(body.isascii() and "\0" not in body for _, body in rows)
    both, shown = (codec.decode(*row) for row in rows)
    assert (both.tolist(), shown) == (first + second, content)
