"""A local cluster, bound to loopback, gives what one machine gives."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raterwise as rw
from benchmarks import marks
from benchmarks.leaderboards import Arena
from raterwise import progress
from raterwise.cli import main
from raterwise.data.labels import MOST_SPELLINGS
from raterwise.io.write import atomic

distributed = pytest.importorskip("distributed")

CROWD = rw.simulate.crowd(1500, 40, classes=["a", "b", "c"], adversaries=0.1, seed=1)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def parts(folder, ratings, suffix="parquet"):
    folder.mkdir()
    for number, part in enumerate(ratings.iter_slices(len(ratings) // 3 + 1)):
        getattr(part, f"write_{suffix}")(folder / f"{number}.{suffix}")
    return folder


def measurements(decimals):
    rng = np.random.default_rng(0)
    item, rater = (CROWD.ratings[c].str.slice(1).cast(int).to_numpy() for c in ("item", "rater"))
    noise = rng.normal(size=len(item)) * rng.uniform(0.3, 1, 40)[rater]
    values = (rng.uniform(1, 5, 1500)[item] + noise).round(decimals)
    return CROWD.ratings.with_columns(label=values if decimals else values.clip(1, 5).astype(int))


def assert_same(here, there):
    assert_frame_equal(here.items, there.items, abs_tol=1e-5)
    assert_frame_equal(here.raters, there.raters, abs_tol=1e-5)
    for key in ("kind", "items", "ratings", "repeats", "left_out", "gold", "gold_left_out"):
        assert here.summary[key] == there.summary[key]


@pytest.mark.parametrize(
    "method",
    [
        *("auto", "majority", "dawid-skene", "kos"),
        *slow("one-coin", "gold-weighted", "gkm", "bwa", "wawa"),
        *slow("ratio-of-eigenvectors", "eigenvectors-of-ratio"),
    ],
)
def test_classes(client, tmp_path, method):
    extra = pl.DataFrame(
        {"item": ["i0001", "blank", "i0002"], "rater": "r00", "label": ["A ", None, None]}
    )
    folder = parts(tmp_path / "in", pl.concat([CROWD.ratings, extra, extra]))
    gold = dict(CROWD.gold(20).iter_rows()) | {"nowhere": "a"}
    here = rw.aggregate(folder, method, gold=gold)
    assert_same(here, rw.aggregate(folder, method, gold=gold, client=client))


@pytest.mark.parametrize(
    ("method", "decimals"), [("auto", 0), ("auto", 2), ("mean", 2), ("median", 2), ("raykar", 2)]
)
def test_scales(client, tmp_path, method, decimals):
    folder = parts(tmp_path / "in", measurements(decimals), "csv")
    assert_same(rw.aggregate(folder, method), rw.aggregate(folder, method, client=client))


def lists_of_tags():
    ticked = pl.col("label").replace_strict({"a": ["cat"], "b": ["dog", "cat"], "c": []})
    return CROWD.ratings.with_columns(ticked), CROWD.gold(20).with_columns(ticked)


def comparisons():
    rng = np.random.default_rng(0)
    left, right = rng.integers(0, 40, (2, 3000))
    won = np.where(rng.logistic(size=3000) < (left - right) / 10, left, right)
    ids = pl.Series([f"model {n}" for n in range(40)])
    rows = {"rater": rng.integers(0, 9, 3000), "left": ids[left], "right": ids[right]}
    ratings = pl.DataFrame({**rows, "label": ids[won]})
    return ratings, ratings.filter(pl.col("left") > pl.col("right")).drop("rater").head(9)


def boxes():
    ratings, truth = marks.crowd("boxes", 60, 6, 4)
    return ratings, truth.head(9)


@pytest.mark.parametrize("crowd", [comparisons, *slow(lists_of_tags, boxes)])
def test_tags_and_comparisons(client, tmp_path, crowd):
    ratings, gold = crowd()
    folder = parts(tmp_path / "in", ratings)
    here, there = (rw.aggregate(folder, gold=gold, client=on) for on in (None, client))
    assert_same(here, there)
    assert_frame_equal(here.review(5), there.review(5), abs_tol=1e-5)
    items = there.write(tmp_path / "out")[0]
    assert len((pl.read_parquet if items.is_dir() else pl.read_csv)(items)) == len(here.items)
    again = rw.aggregate(folder, model=there.save(tmp_path / "model"), client=client)
    assert_same(rw.aggregate(folder, model=tmp_path / "model"), again)


def test_more_values_than_the_client_lists(client, tmp_path):
    size = MOST_SPELLINGS + 9000
    rows = np.arange(size)
    values = np.random.default_rng(0).normal(rows // 3 % 10)
    ratings = pl.DataFrame({"item": rows // 3, "rater": rows % 7, "label": values})
    folder = parts(tmp_path / "in", ratings)
    assert_same(rw.aggregate(folder), rw.aggregate(folder, client=client))


def test_the_command_writes_parts_and_replaces_older_ones(client, tmp_path):
    blank = pl.DataFrame({"item": ["blank"], "rater": "r00", "label": pl.Series([None], dtype=str)})
    folder, out = parts(tmp_path / "in", pl.concat([CROWD.ratings, blank])), tmp_path / "out"
    with atomic(out / "items" / "part-00099.parquet") as draft:
        pl.DataFrame({"item": ["stale"]}).write_parquet(draft)
    with pytest.raises(SystemExit) as stop:
        main(["aggregate", str(folder), "-o", str(out), "--scheduler", client.scheduler.address])
    assert stop.value.code == 0
    written = pl.read_parquet(out / "items").sort("item")
    assert_frame_equal(written, rw.aggregate(folder).items, abs_tol=1e-5)
    assert {p.name for p in out.glob("[!.]*")} == {
        "items",
        "raters.csv",
        "review.csv",
        "summary.json",
    }


def test_what_cannot_run_there_says_so(client, tmp_path):
    with pytest.raises(rw.InputError, match="reads files"):
        rw.aggregate(CROWD.ratings, client=client)
    with pytest.raises(rw.InputError, match="each file by itself"):
        rw.aggregate(parts(tmp_path / "last", CROWD.ratings), repeats="last", client=client)
    with pytest.raises(rw.InputError, match="gold matches no item"):
        rw.aggregate(parts(tmp_path / "in", CROWD.ratings), gold={"x": "a"}, client=client)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "kos"])
def test_a_worker_is_killed_midway(client, tmp_path, method):
    folder, killed = parts(tmp_path / "in", CROWD.ratings), []
    client.wait_for_workers(2)

    def kill_one(doing):
        if "round 2" in doing and not killed:
            held = client.has_what()
            killed.append(client.run(os.getpid)[max(held, key=lambda name: len(held[name]))])
            os.kill(killed[0], signal.SIGKILL)

    with progress.listening(kill_one):
        there = rw.aggregate(folder, method, client=client)
    assert killed
    assert_same(rw.aggregate(folder, method), there)


def test_trusted_raters_predictions_and_costs(client, tmp_path):
    expert = CROWD.gold(60).with_columns(rater=pl.lit("lee")).select(CROWD.ratings.columns)
    rival = expert.head(9).with_columns(rater=pl.lit("kim"), label=pl.lit("a"))
    alone = expert.head(1).with_columns(item=pl.lit("new"))
    folder = parts(tmp_path / "in", pl.concat([CROWD.ratings, expert, rival, alone]))
    guess = CROWD.truth.head(900).with_columns(probability=0.6)
    given = {"trusted": ["lee", "kim"], "predictions": guess, "miss_cost": {"b": 3}}
    here, there = rw.aggregate(folder, **given), rw.aggregate(folder, client=client, **given)
    assert_same(here, there)
    assert_frame_equal(here.ratings, there.ratings, abs_tol=1e-4)
    assert_frame_equal(here.training(), there.training(), abs_tol=1e-4)
    size = here.summary["disputed"]
    assert size and here.review(size)["item"].equals(there.review(size)["item"])
    with pytest.raises(rw.InputError, match="cluster"):
        rw.aggregate(folder, probability="p", client=client)


def test_a_leaderboard(client, tmp_path):
    rows, humans = Arena(judges=3).draw(0)
    source, options = parts(tmp_path / "in", rows), {"gold": humans[:100], "controls": ["length"]}
    here, there = (rw.aggregate(source, client=own, **options).items for own in (None, client))
    assert_frame_equal(here, there, abs_tol=1e-3)


def test_dask_knows_the_size_of_what_workers_hold():
    from dask.sizeof import sizeof

    import raterwise.cluster.shards  # noqa: F401
    from raterwise.io import read

    table = read(rw.simulate.crowd(2000, 10, seed=0).ratings)
    assert sizeof(table) >= sizeof(table.rows) == table.rows.estimated_size() > 10_000


def test_fewer_items_than_shards_and_more_classes_than_labels(client, tmp_path):
    ratings = pl.DataFrame({"item": "a", "rater": ["x", "y", "z"], "label": [299, 299, 3]})
    folder, classes = parts(tmp_path / "in", ratings), range(300)
    for on in (None, client):
        assert rw.aggregate(folder, "majority", classes=classes, client=on).items[0, "label"] == 299
