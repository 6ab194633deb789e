"""A file that is read and coded in small pieces gives what it gives when it is read whole."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raterwise as rw
from raterwise.data.coding import Coder
from raterwise.io import ReadOptions, opening, read, roles, text

IDS = ["a", "b", "007", "7", "a ", " b", "", "'=x", "two\nlines", 'say "x"', "é" * 9, "x^"]
LABELS = (
    ["yes", "no", "Yes ", ""],
    ["1", "2", "3,5", "-1", ""],
    ['["cat"]', '["cat","dog"]', "[]", "dog"],
)
OTHERS = {
    "text": lambda item, rater, rng: f"About {item}",
    "team": lambda item, rater, rng: f"Of {rater}",
    "status": lambda item, rater, rng: rng.choice(["ok", "ok", "rejected"]),
    "metric": lambda item, rater, rng: rng.choice(["tone", "wit"]),
}


def untidy(rng):
    labels, others = rng.choice(LABELS), rng.sample(list(OTHERS), rng.randrange(3))
    rows = []
    for _ in range(rng.randrange(1, 150)):
        item, rater = rng.choice(IDS) + rng.choice(["", "1", "2", " "]), rng.choice(IDS)
        row = {"item": item, "rater": rater, "label": rng.choice(labels)}
        rows.append(row | {name: OTHERS[name](item, rater, rng) for name in others})
    return pl.DataFrame(rows)


def outcome(source, options, coder=None):
    try:
        table = read(source, options, coder).decoded()
    except rw.InputError as error:
        return str(error)
    frames = table.rows, table.about.items(), table.about.raters(), table.kept
    cells = [None if frame is None else (frame.schema, frame.rows()) for frame in frames]
    return cells, table.roles, table.notes, table.left_out


@pytest.mark.parametrize("seed", range(60))
def test_untidy_files(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    table = untidy(rng)
    for number, part in enumerate(table.iter_slices(rng.choice([50, 200]))):
        suffix = rng.choice(["csv", "csv", "parquet", "ndjson"])
        getattr(part, f"write_{suffix}")(tmp_path / f"{number}.{suffix}")
    options = ReadOptions(
        missing=rng.choice([(), "-1"]),
        question="tone" if "metric" in table else None,
        keep=rng.choice([(), "rater"]),
    )
    monkeypatch.setattr(roles, "_SAMPLE", 20)
    whole = outcome(tmp_path, options)
    monkeypatch.setattr(text, "PIECE", rng.choice([40, 300]))
    monkeypatch.setattr(opening, "_PIECE_ROWS", 17)
    assert outcome(tmp_path, options, Coder) == whole


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("item,rater,label\n9,z,y\n", ("9", "z", "y")),
        ("9,z\n", ("9", "z", None)),
        ('9,z,5" disk\n', ("9", "z", '5" disk')),
        ("9,z,caf\xe9\n", ("9", "z", "café")),
        ("9,z,y,y\n", "line 302"),
        ('9,z,"y\n9,y,y\n', "line 302"),
    ],
)
def test_the_last_piece_is_checked_like_the_first(last, expected, save, monkeypatch):
    monkeypatch.setattr(text, "PIECE", 100)
    path = save(("item,rater,label\n" + "1,a,x\n" * 300 + last).encode("cp1252"))
    if isinstance(expected, str):
        assert expected in outcome(path, ReadOptions(), Coder)
    else:
        rows = read(path, coder=Coder).decoded().rows.rows()
        assert rows == [("1", "a", "x")] * 300 + [expected]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
def test_results_are_those_of_the_table_in_memory(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "PIECE", 5000)
    monkeypatch.setattr(opening, "_PIECE_ROWS", 500)
    ratings = rw.simulate.crowd(600, 150, classes=["a", "b", "c"], seed=1).ratings
    row = pl.int_range(pl.len())
    ratings = ratings.with_columns(
        label=pl.when(row % 9 > 0, pl.col("item") != "i007").then("label"),
        status=pl.when((row % 11 == 0) | (pl.col("rater") == "r001")).then(pl.lit("rejected")),
    )
    getattr(ratings, f"write_{suffix}")(tmp_path / "ratings")
    here, there = rw.aggregate(ratings), rw.aggregate(tmp_path / "ratings")
    assert here.summary == there.summary
    assert (here.summary["raters"], here.summary["unrated_items"]) == (149, 1)
    assert_frame_equal(here.items, there.items, check_exact=True)
    assert_frame_equal(here.raters, there.raters, check_exact=True)


def test_files_of_different_types_share_their_ids(tmp_path):
    pl.DataFrame({"item": [1, 2], "rater": 1, "label": [1, 0]}).write_parquet(tmp_path / "a.pq")
    (tmp_path / "b.csv").write_text("item,rater,label\n2,2,0\n3,2,1\n")
    items = rw.aggregate(tmp_path, "majority").items
    assert items.select("item", "label", "ratings").rows() == [
        ("1", "1", 1),
        ("2", "0", 2),
        ("3", "1", 1),
    ]
