"""Every column of a long table has a role, and none changes the ratings unseen."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from raterwise import InputError
from raterwise.cli import make_app
from raterwise.io import ReadOptions, read, read_gold, read_questions

RATERS = ["ana", "bo", "cy"]


def crossed(**levels):
    """Every combination of the levels, with a grade for each."""
    frames = [pl.DataFrame({name: list(values)}) for name, values in levels.items()]
    table = frames[0]
    for frame in frames[1:]:
        table = table.join(frame, how="cross", maintain_order="left_right")
    return table.with_columns(score=grades(len(table)))


def grades(count, seed=0):
    return pl.Series(np.random.default_rng(seed).integers(1, 6, count))


CLEAN = crossed(item=range(12), rater=RATERS)
RICH = CLEAN.with_columns(
    text=pl.format("Text {}", "item"),
    team=(pl.col("rater") == "ana").cast(pl.Int8),
    seconds=pl.int_range(pl.len()) * 1.5,
    spare=pl.lit(None, pl.String),
)


def test_each_column_has_a_role_and_stays_with_the_data():
    table = read(RICH)
    assert table.roles == {
        "item": "item",
        "rater": "rater",
        "score": "answer",
        "text": "about the item",
        "team": "about the rater",
        "seconds": "about the rating",
        "spare": "unused",
    }
    about = pickle.loads(pickle.dumps(table.about))
    assert about.items().rows() == [(n, f"Text {n}") for n in range(12)]
    assert about.raters().rows() == [("ana", 1), ("bo", 0), ("cy", 0)]
    assert not any(frame is not None for frame in vars(read(CLEAN).about).values())


def test_kept_columns_follow_the_rows_that_stay():
    rich = RICH.with_columns(status=pl.when(pl.col("seconds") < 3).then(pl.lit("Rejected")))
    more = pl.DataFrame({"item": ["0", "99"], "system": "owl"})
    table = read(rich, ReadOptions(keep=["Seconds", "text", "system"], items=more))
    assert table.left_out == {"rejected": 2}
    assert table.kept.rows()[:2] == [(3.0, "Text 0", "owl"), (4.5, "Text 1", None)]
    assert table.about.items().sort("item").row(0) == (0, "owl", "Text 0")
    with pytest.raises(InputError, match="'secs'"):
        read(rich, ReadOptions(keep="secs"))


@pytest.mark.parametrize(
    ("more", "message"),
    [({"item": [1, 1], "system": ["a", "b"]}, "one row"), ({"item": ["x"], "a": [1]}, "same ids")],
)
def test_columns_about_other_items_are_refused(more, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, ReadOptions(items=more))


def test_the_parts_of_an_item_are_about_it():
    table = crossed(prompt=range(4), model="xy", rater=RATERS)
    found = read(table, ReadOptions(item="prompt,model", keep="prompt"))
    assert found.about.items().row(1) == ("0 | y", 0, "y")
    assert found.kept["prompt"].equals(table["prompt"])


@pytest.mark.parametrize("name", ["metric", "arm", "zzz"])
@pytest.mark.parametrize("levels", [("fluency", "toxicity"), (1, 2, 3)])
def test_what_tells_repeats_apart_is_never_pooled_unasked(name, levels):
    table = crossed(item=range(9), rater=RATERS, **{name: levels})
    for options in ({}, {"item": "item", "rater": "rater", "label": "score"}, {"repeats": "last"}):
        with pytest.raises(InputError, match=f"--question.*'{name}'"):
            read(table, ReadOptions(**options))
    found = read_questions(table)
    assert list(found) == list(map(str, levels))
    for level in levels:
        own = table.filter(pl.col(name) == level).drop(name).rows()
        assert found[str(level)].rows.rows() == own
        assert read(table, ReadOptions(question=level)).rows.rows() == own
        assert found[str(level)].roles[name] == "question"
    assert read(table, ReadOptions(item=f"item,{name}")).rows["item"].n_unique() == 9 * len(levels)
    for pooling in ({"columns": "item,rater,score"}, {"keep": name}):
        assert len(read(table, ReadOptions(**pooling)).rows) == len(table)


def test_two_conditions_at_once():
    table = crossed(clip=range(5), system="abc", listener=RATERS, metric=("noise", "speech"))
    with pytest.raises(InputError, match="--item 'clip,system'"):
        read_questions(table)
    found = read_questions(table, ReadOptions(item="clip,system"))
    assert [len(one.rows) for one in found.values()] == [45, 45]


def test_a_latin_square():
    table = crossed(sentence=range(6), listener=range(3))
    table = table.with_columns(system=(pl.col("sentence") + pl.col("listener")) % 3)
    with pytest.raises(InputError, match="--item 'sentence,system'"):
        read(table)
    assert read(table, ReadOptions(item="sentence")).roles["system"] == "about the rating"


def test_parts_of_an_item_are_no_questions():
    table = crossed(task=range(6), part="xy", rater=RATERS)
    with pytest.raises(InputError, match="--item 'trace'"):
        read(table.with_columns(trace=pl.format("{}{}", "task", "part")).drop("part"))


def test_raters_with_a_question_each():
    table = CLEAN.with_columns(criterion=pl.col("rater").replace({"cy": "bo"}))
    assert list(read_questions(table)) == ["ana", "bo"]


@pytest.mark.parametrize("name", ["round", "run", "timestamp", "seconds", "trial_index"])
def test_true_repeats_are_pooled(name):
    table = crossed(item=range(9), rater=RATERS, **{name: (1, 2)})
    table = table.with_columns(clarity=grades(len(table), 1), row=pl.int_range(pl.len()))
    found = read(table)
    assert (len(found.rows), found.roles[name]) == (len(table), "about the rating")


def test_a_prompt_is_about_the_comparison():
    table = crossed(question_id=range(6), judge=RATERS, model_a="x", model_b="y", winner="x")
    table = table.drop("score")
    for repeats in ("share", "last"):
        found = read(table, ReadOptions(keep="question_id", repeats=repeats))
        assert (len(found.rows), found.roles["question_id"]) == (18, "about the rating")


def test_a_column_for_each_question():
    table = RICH.rename({"score": "fluency"}).with_columns(adequacy=grades(36, 1))
    with pytest.raises(InputError, match="'fluency', 'adequacy'"):
        read(table)
    for name, found in read_questions(table).items():
        assert found.rows["label"].to_list() == table[name].to_list()
        assert found.roles[name] == "answer"
    assert list(read_questions(table.rename({"fluency": "score"}))) == ["score", "adequacy"]
    assert list(read_questions(RICH)) == ["score"]


@pytest.mark.parametrize(
    "names",
    [
        ("utterance", "listener", "mos"),
        ("Case ID", "Reader", "BI-RADS"),
        ("proverb", "mturk_worker_id", "wisdom"),
        ("doc", "rated by", "rating"),
    ],
)
def test_other_words_for_the_roles(names):
    table = RICH.drop("text").rename(dict(zip(CLEAN.columns, names, strict=True)))
    assert read(table).rows.rows() == CLEAN.rows()


def test_a_label_that_belongs_to_the_item():
    table = CLEAN.rename({"score": "toxic"}).with_columns(label=pl.col("item") % 2)
    with pytest.raises(InputError, match=r"'toxic'.*--label"):
        read(table)
    shown = CLEAN.rename({"score": "rating"}).with_columns(answer=pl.format("Say {}", "item"))
    assert read(shown).rows.rows() == CLEAN.rows()


def test_a_file_for_each_question(save):
    paths = [
        save(CLEAN.with_columns(score=grades(36, seed)).write_csv(), f"{name}.csv")
        for seed, name in enumerate(("tone", "wit"))
    ]
    assert list(read_questions(paths)) == ["tone", "wit"]
    assert read(paths, ReadOptions(repeats="last")).rows.equals(read(paths[1]).rows)
    assert len(read([paths[0], save(CLEAN.write_csv(), "copy.csv")]).rows) == 72


@pytest.mark.parametrize(
    ("name", "kept", "out"),
    [("status", "approved", "rejected"), ("Excluded", "", "x"), ("is_approved", "TRUE", "FALSE")],
)
def test_rejected_rows_do_not_vote(name, kept, out, save):
    text = f"item,rater,label,{name}\na,ana,cat,{kept}\na,bo,dog,{out}\nb,bo,cat,{out}\n"
    table = read(save(text))
    assert (table.rows.rows(), table.left_out) == ([("a", "ana", "cat")], {"rejected": 2})


def test_reviews_of_a_rejected_paper_count():
    status = pl.when(pl.col("item") < 6).then(pl.lit("rejected")).otherwise(pl.lit("accepted"))
    assert read(CLEAN.with_columns(status=status)).rows.rows() == CLEAN.rows()


@pytest.mark.parametrize(
    ("name", "later", "earlier"),
    [
        ("timestamp", "2026-01-01 10:05", "2026-01-01 9:59"),
        ("created_at", "2026-01-01T09:00:00Z", "2026-01-01T10:00:00+02:00"),
        ("Date", "1/13/2026 1:00:00 PM", "1/13/2026 11:00:00 AM"),
        ("date", "01.02.2026", "13.01.2026"),
        ("SubmitTime", "Mon May 06 22:21:34 PDT 2019", "Tue Apr 30 22:21:34 PDT 2019"),
        ("time", "1800000010", "1800000009"),
        ("time", "10:00", "9:00"),
        ("round", "10", "9"),
    ],
)
def test_the_later_answer_replaces_the_earlier(name, later, earlier, rows):
    text = f"item,rater,label,{name}\na,ana,dog,{later}\na,ana,cat,{earlier}\na,bo,cat,\n"
    assert rows(text, repeats="last") == [("a", "ana", "dog"), ("a", "bo", "cat")]
    assert len(rows(text)) == 3


def test_the_last_answer_without_a_clock(rows, refusal):
    text = "item,rater,label,time\na,ana,cat,9\na,ana,dog,2\na,ana,,3\n"
    assert [label for *_, label in rows(text, repeats="last")] == ["dog", None]
    dated = "item,rater,label,date\na,ana,cat,{}\na,ana,dog,02/01/2026\n"
    assert "day or the month" in refusal(dated.format("01/02/2026"), repeats="last")
    assert "cannot order 'date'" in refusal(dated.format("Tuesday"), repeats="last")


def test_gold_from_several_sources_and_by_index(save):
    frame = pd.DataFrame({"truth": ["x", "y"]})
    assert read_gold(frame).rows() == [(0, "x"), (1, "y")]
    found = read_gold([frame, save("item,label\n7,z\n"), {"8": "x"}])
    assert found.rows() == [("0", "x"), ("1", "y"), ("7", "z"), ("8", "x")]


def unrelated(rng, count):
    """A column such as people keep beside their ratings."""
    name = rng.choice(["zeta", "source", "Words", "seconds", "batch", "x", "notes", "checked"])
    values = [
        rng.integers(1, 6, count),
        rng.integers(0, 2, count),
        rng.integers(10, 900, count),
        rng.random(count).round(3),
        rng.choice(["news", "blog", "mail"], count),
        rng.random(count) < 0.5,
        [f"Some words about {n}" for n in rng.permutation(count)],
        [None if rng.random() < 0.8 else "hard to say" for _ in range(count)],
        ["same"] * count,
        np.arange(count),
    ]
    return pl.Series(str(name), values[rng.integers(len(values))])


@pytest.mark.parametrize("shape", ["long", "repeats", "items-by-raters", "raters-by-items"])
def test_unrelated_columns_change_nothing_or_are_named(shape, save):
    stops = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        readers = [f"reader{n}" for n in range(rng.integers(3, 9))]
        clean = crossed(item=[f"c{n}" for n in range(rng.integers(6, 30))], rater=readers)
        if seed % 2:
            clean = clean.with_columns(pl.col("score").replace_strict(dict(enumerate("?abcde"))))
        options = ReadOptions(layout=shape if "-" in shape else None)
        if options.layout:
            across = "rater" if shape.startswith("items") else "item"
            clean = clean.pivot(across, values="score")
        elif shape == "repeats":
            clean = pl.concat([clean, clean.sample(fraction=0.5, seed=seed)])
        added = {c.name: c for c in (unrelated(rng, len(clean)) for _ in range(rng.integers(1, 4)))}
        table = clean.clone()
        for column in added.values():
            table.insert_column(int(rng.integers(table.width + 1)), column)
        expected = read(save(clean.write_csv()), options).rows
        try:
            found = read(save(table.write_csv()), options)
        except InputError as error:
            assert set(re.findall(r"'(\w+)'", str(error))) & added.keys(), seed
            stops += 1
        else:
            assert found.rows.equals(expected), (seed, found.roles)
            assert list(found.roles) == table.columns
    assert stops <= 15


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,question,label\n1,wit,y\n2,Tone,n\n", [("2", "n")]),
        ("item,metric,label\n1,wit,y\n2,wit,n\n", []),
        ("item,question,label\n1,Why?,y\n2,How?,n\n", [("1", "y"), ("2", "n")]),
        ("item,truth,tone\n1,y,n\n", [("1", "n")]),
        ("item,rater,truth,tone\n1,ana,y,n\n", [("1", "y")]),
    ],
)
def test_gold_for_another_question_is_not_used(text, expected, save):
    assert read_gold(save(text), ReadOptions(question="tone")).rows() == expected


def test_convert_shows_the_roles_and_writes_every_question(save, tmp_path):
    table = crossed(id=range(4), rater=RATERS, question=("tone", "wit"))
    source = save(table.with_columns(text=pl.format("Text {}", "id")).write_csv())
    result = CliRunner().invoke(
        make_app(("convert",)),
        ["convert", str(source), "--question=all", "-o", f"{tmp_path}/o.csv"],
    )
    assert "about the item: 'text'" in " ".join(result.output.split())
    assert sorted(pl.read_csv(tmp_path / "o.csv").rows()) == sorted(table.rows())


def test_items_that_have_the_same_text_are_not_merged():
    rows = [(f"T{n}", f"Text {n}", rater, "x") for n in range(30) for rater in ("ana", "bo")]
    table = pl.DataFrame(rows, ["ticket", "text", "rater", "label"], orient="row")
    assert read(table).roles["text"] == "item"
    table = table.with_columns(pl.col("text").replace("Text 1", "Text 2"))
    with pytest.raises(InputError, match="--item"):
        read(table)
    assert read(table, ReadOptions(item="ticket")).rows["item"].n_unique() == 30


@pytest.mark.parametrize("row", [1, 599])
def test_one_row_that_differs_is_found_wherever_it_lies(row):
    table = crossed(item=range(200), rater=RATERS).with_columns(text=pl.format("Text {}", "item"))
    assert read(table).roles["text"] == "about the item"
    table[row, "text"] = "Another"
    assert read(table).roles["text"] == "about the rating"
