"""In a wide table, what is no rater or item is told by its values and by its name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from raterwise import InputError
from raterwise.io import ReadOptions, read, read_questions

BY_ITEM, BY_RATER = "items-by-raters", "raters-by-items"
ROWS = 60
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(1, 6, ROWS)
IDS = [f"c{n}" for n in range(ROWS)]


def rater(seed, truth=TRUTH):
    noise = np.random.default_rng(seed).choice([-1, 0, 0, 0, 1], ROWS)
    return np.clip(truth + noise, 1, 5)


PANEL = {"ana": rater(1), "bo": rater(2), "cy": rater(3)}
STACKED = np.array(list(PANEL.values()))
WORDS = {name: np.where(own > 3, "positive", "negative") for name, own in PANEL.items()}


@pytest.fixture
def wide(save):
    def wide(table, layout=BY_ITEM, reader=read, **options):
        text = pl.DataFrame(table).write_csv()
        return reader(save(text), ReadOptions(layout=layout, **options))

    return wide


@pytest.mark.parametrize("panel", [PANEL, WORDS], ids=["grades", "words"])
@pytest.mark.parametrize("in_front", [False, True])
@pytest.mark.parametrize(
    "others",
    [
        {"words": RNG.integers(8, 200, ROWS)},
        {"zeta": STACKED.mean(0).round(2), "eta": STACKED.std(0).round(2)},
        {"overall": STACKED.sum(0)},
        {"hard": RNG.integers(0, 2, ROWS)},
        {"genre": RNG.choice(["news", "blog"], ROWS), "published": RNG.integers(1990, 2020, ROWS)},
        {"consensus_3": TRUTH, "Confidence": rater(7), "batch": rater(8)},
        {"text_a": [f"One {n}" for n in IDS], "text_b": [f"Two {n}" for n in IDS]},
    ],
    ids=lambda others: "+".join(others),
)
def test_what_is_no_rater(others, in_front, panel, wide):
    table = wide({"id": IDS} | (others | panel if in_front else panel | others))
    assert table.rows.equals(wide({"id": IDS} | panel).rows)
    assert table.about.items().columns == ["item", *others]
    assert {table.roles[name] for name in others} == {"about the item"}


@pytest.mark.parametrize(
    "odd",
    [np.ones(ROWS, int), RNG.integers(1, 3, ROWS), RNG.integers(1, 6, ROWS), np.r_[55, TRUTH[1:]]],
    ids=["constant", "harsh", "random", "typo"],
)
@pytest.mark.parametrize("layout", [BY_ITEM, BY_RATER])
def test_poor_raters_and_poor_items_stay(odd, layout, wide):
    assert len(wide({"id": IDS} | PANEL | {"Max": odd}, layout).rows) == 4 * ROWS


def test_raters_who_spell_their_own_way(wide):
    said = {"ana": ("yes", "no"), "bo": ("Y", "N"), "cy": ("TRUE", "FALSE"), "dee": ("1", "0")}
    columns = {name: np.where(TRUTH > 3, *pair) for name, pair in said.items()}
    assert len(wide({"id": IDS} | columns).rows) == 4 * ROWS
    with pytest.raises(InputError, match=r"'dee'.*--columns"):
        wide({"id": IDS} | WORDS | {"dee": np.where(TRUTH > 3, "good", "bad")})


@pytest.mark.parametrize("name", ["difficulty", "label"])
def test_a_stranger_on_the_raters_scale(name, wide):
    readers = {f"reader{n}": rater(n) for n in range(3)}
    columns = {"id": IDS} | readers | {name: rater(9)}
    with pytest.raises(InputError, match=rf"'{name}'.*--columns 'reader\*'"):
        wide(columns)
    assert wide(columns, columns=["Reader*"]).rows.equals(wide({"id": IDS} | readers).rows)
    assert len(wide(columns, columns="*").rows) == 4 * ROWS
    assert len(wide({"id": IDS} | readers | {"gpt-4o": rater(9)}).rows) == 4 * ROWS
    with pytest.raises(InputError, match="no column like 'judge"):
        wide(columns, columns="judge*")


def test_a_last_column_that_is_the_majority(wide):
    votes = {name: RNG.integers(0, 2, ROWS) for name in PANEL}
    with pytest.raises(InputError, match=r"'outcome'.*--columns 'ana,bo,cy'"):
        wide({"id": IDS} | votes | {"outcome": sum(votes.values()) // 2})


@pytest.mark.parametrize("form", ["{}_confidence", "conf {}", "{} (seconds)"])
def test_columns_that_go_with_each_answer(form, wide):
    sure = {form.format(name): rater(9 + at) for at, name in enumerate(PANEL)}
    name = form.format("").strip(" _()")
    table = wide({"id": IDS} | PANEL | sure, keep=name)
    assert table.rows.equals(wide({"id": IDS} | PANEL).rows)
    assert table.kept[name].cast(int).to_list() == np.concatenate(list(sure.values())).tolist()


@pytest.mark.parametrize("raters", [("ana", "bo"), ("r1", "r2", "r3"), ("judge_1", "judge_2")])
@pytest.mark.parametrize("form", ["{0}_{1}", "{1}_{0}", "{1} ({0})"])
def test_a_column_for_each_rater_and_question(form, raters, wide):
    truths = {"tone": TRUTH, "wit": TRUTH[::-1]}
    answers = {(r, q): rater(at, truths[q]) for at, r in enumerate(raters) for q in truths}
    columns = {"id": IDS} | {form.format(*key): own for key, own in answers.items()}
    with pytest.raises(InputError, match="--question one of 'tone', 'wit'"):
        wide(columns)
    for question, table in wide(columns, reader=read_questions).items():
        expected = wide({"id": IDS} | {name: answers[name, question] for name in raters})
        assert table.rows.equals(expected.rows)


def test_rows_for_each_question_or_condition(wide):
    columns = {"id": IDS[:30] * 2, "arm": ["alone"] * 30 + ["aided"] * 30} | PANEL
    with pytest.raises(InputError, match=r"'alone', 'aided'.*--item 'id,arm'"):
        wide(columns)
    assert len(wide(columns, question="aided").rows) == 90
    assert len(wide(columns, columns="id,ana,bo,cy").rows) == 180


@pytest.mark.parametrize("name", ["clip", "poem"])
def test_the_ids_may_come_last(name, rows):
    found = rows(f"ana,ben,cy,{name}\n4,5,4,c1\n2,1,1,c2\n3,3,3,c3\n5,5,4,c4\n", layout=BY_ITEM)
    assert (found[0], len(found)) == (("c1", "ana", "4"), 12)


def test_what_is_no_item(wide):
    about = {"years": RNG.integers(18, 70, ROWS), "town": RNG.choice(["Ely", "Rye"], ROWS)}
    table = wide({"listener": IDS} | about | PANEL, BY_RATER)
    assert table.about.raters().columns == ["rater", *about]
    weights = {"mouse": RNG.normal(0.02, 0.001, ROWS), "dog": RNG.normal(20, 1, ROWS)}
    weights |= {"cat": RNG.normal(4, 1, ROWS), "horse": RNG.normal(500, 50, ROWS)}
    assert len(wide({"judge": IDS} | weights, BY_RATER).rows) == 4 * ROWS


def test_matrices_and_frames_keep_their_own_numbers():
    matrix = np.array([[1, np.nan], [2, 3], [4, 5]])
    expected = [(0, 0, 1), (1, 0, 2), (2, 0, 4), (1, 1, 3), (2, 1, 5)]
    listed = [[1, None], [2, 3], [4, 5]]
    for source in (matrix, np.ma.masked_invalid(matrix), pd.DataFrame(matrix), listed):
        assert read(source, ReadOptions(layout=BY_ITEM)).rows.rows() == expected
    frame = pd.DataFrame({"ana": [1, 2, 4], "bo": [2, 2, 5]}, index=[7, 3, 9])
    assert read(frame, ReadOptions(layout=BY_ITEM)).rows["item"].to_list() == [7, 3, 9] * 2
    triples = pd.DataFrame([("x", "ana", 1)])
    assert read(triples, ReadOptions(item=0, rater=1, label=2)).rows.rows() == [("x", "ana", 1)]


def test_files_without_a_header(rows, refusal):
    assert "--no-header" in refusal("yes,no,no\nno,no,yes\n", layout=BY_ITEM)
    found = rows("1,0\n,\n0,0\n", layout=BY_ITEM, header=False)
    assert {item for item, _, label in found if label} == {"1", "3"}
    assert rows("x,1,0\ny,0,0\n", layout=BY_ITEM, header=False)[0] == ("x", "2", "1")
    assert rows("7\tana\tx\r8\tbo\ty\r", header=False) == [("7", "ana", "x"), ("8", "bo", "y")]
    assert len(rows("id,1,2,3\na,1,2,3\nb,3,3,2\n", layout=BY_ITEM)) == 6


@pytest.mark.parametrize(
    "header", [",Ana,,Bo,\nid,tone,wit,tone,wit\n", "id,Ana,,Bo,\n,tone,wit,tone,wit\n"]
)
def test_a_header_of_two_rows(header, rows):
    found = rows(header + "x,1,4,1,5\ny,2,3,2,3\n", layout=BY_ITEM, question="wit")
    assert found == [("x", "Ana", "4"), ("y", "Ana", "3"), ("x", "Bo", "5"), ("y", "Bo", "3")]


@pytest.mark.parametrize(
    "names",
    [
        ["human_1", "human_2", "llm_1", "llm_2"],
        ["gpt-4o", "gpt-4o-mini", "claude-3-haiku", "human"],
        ["run1", "run2", "Dr. Lee", "Dr. Kim", "Dr. Wu"],
        ["AB", "RT", "SD", "MS", "Ms Lee"],
    ],
)
def test_names_with_parts_may_all_be_raters(names, wide):
    table = wide({"id": IDS} | {name: rater(at) for at, name in enumerate(names)})
    assert table.rows["rater"].unique(maintain_order=True).to_list() == names


def test_two_readers_among_many_measurements(wide):
    measured = {name: RNG.integers(30, 90, ROWS) for name in ("age", "size", "weight")}
    with pytest.raises(InputError, match="--columns 'AB,CD'"):
        wide({"case": IDS} | measured | {"AB": rater(1), "CD": rater(2)})


def test_items_that_are_everyday_words(wide):
    names = ["list", "cat", "time", "house"]
    table = wide({"id": IDS} | {name: rater(at) for at, name in enumerate(names)}, BY_RATER)
    assert table.rows["item"].unique(maintain_order=True).to_list() == names[1:]


def test_flags_and_row_numbers_in_a_short_table(wide):
    panel = {name: own[:7] for name, own in PANEL.items()}
    others = {"seen": [0, 1, 0, 0, 1, 1, 0], "line": range(7)}
    assert wide({"id": IDS[:7]} | panel | others).rows.equals(wide({"id": IDS[:7]} | panel).rows)


@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_the_fences_of_a_table_pasted_from_markdown_are_no_items(save, fence):
    options = ReadOptions(layout="items-by-raters")
    text = "clip,ana,bo\nc1,4,5\nc2,2,1\n"
    fenced = read(save(f"{fence}csv\n{text}{fence}\n"), options)
    assert fenced.rows.equals(read(save(text), options).rows)


@pytest.mark.parametrize(
    "derived", [{"overall": STACKED.mean(0)}, {"min": STACKED.min(0), "max": STACKED.max(0)}]
)
def test_columns_worked_out_from_the_raters_are_none(wide, derived):
    assert set(wide({"id": IDS} | PANEL | derived).rows["rater"]) == set(PANEL)
