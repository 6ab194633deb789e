import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise.kinds.structured import parts

TEXT = "Ada Lovelace joined the Bank of England in May."
ITEMS = {"item": ["a"], "text": [TEXT]}


def rows(*answers):
    return [("a", f"r{n}", answer) for n, answer in enumerate(answers)]


def found(*answers, method="auto", **options):
    label = rw.aggregate(rows(*answers), method, **options).items["label"][0]
    return [tuple(span.values()) for span in label]


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_nested_and_overlapping_spans_are_kept_apart(method):
    outer, inner, across, twin = (24, 39, "ORG"), (32, 39, "LOC"), (35, 46, "X"), (24, 39, "Y")
    every = [outer, twin, inner, across]
    assert found(every, every, [inner], [outer, across, twin], every, method=method) == every


def test_ends_and_classes_are_voted_on_separately():
    answers = (
        [(0, 12, "ORG")],
        [(0, 12, "LOC")],
        [(4, 12, "PER")],
        [(0, 3, "PER")],
        [(0, 12, "PER")],
    )
    assert found(*answers) == [(0, 12, "PER")]


def test_a_name_marked_word_by_word_counts_for_the_whole():
    pieces, whole = [(0, 3, "PER"), (4, 12, "PER")], [(0, 12, "PER")]
    assert found(pieces, pieces, whole) == whole
    assert found(pieces, pieces, pieces) == pieces


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sets(st.integers(0, 12), max_size=8), min_size=1, max_size=5))
def test_flat_answers_give_a_flat_label(cuts):
    answers = [
        [(a, b, "X") for a, b in zip(c[::2], c[1::2], strict=False)] for c in map(sorted, cuts)
    ]
    for method in ("auto", "majority"):
        ends = [at for span in found(*answers, kind="spans", method=method) for at in span[:2]]
        assert ends == sorted(ends)


def test_repairs_are_counted():
    sloppy = [(12, 0, "PER"), (0, 12, "per "), (23, 40, "ORG"), (43, 99, "DAY"), (5, 5, "X")]
    result = rw.aggregate(rows(sloppy), items=ITEMS)
    assert result.parts["text"].to_list() == ["Ada Lovelace", "Bank of England", "May."]
    assert sum(note.count("(1)") for note in result.summary["notes"]) == 4


@pytest.mark.parametrize("span", [(-1, 3), (0.5, 3), (60, 70), (None, 3), ("x", 3)])
def test_a_span_past_repair_names_its_item_and_rater(span):
    bad = {"start": span[0], "end": span[1], "label": "X"}
    with pytest.raises(rw.InputError, match=r"'r1'.*'a'"):
        rw.aggregate(rows([(0, 3, "X")], [bad]), items=ITEMS)


@pytest.mark.parametrize(
    "items",
    [
        ITEMS,
        ITEMS | {"unit": ["tokens"]},
        {"item": ["a"], "tokens": [TEXT.split()]},
    ],
)
def test_offsets_may_count_tokens(items):
    result = rw.aggregate(rows([(0, 2, "PER"), (4, 7, "ORG")]), items=items)
    assert result.parts["text"].to_list() == ["Ada Lovelace", "Bank of England"]


def test_characters_of_any_script():
    items = {"item": ["a"], "text": ["😀我在北京大学"]}
    assert rw.aggregate(rows([(3, 7, "ORG")]), items=items).parts["text"][0] == "北京大学"


def test_classes_keep_their_type_and_may_be_listed_or_absent():
    assert found([{"start": 0, "end": 2, "label": 7}]) == [(0, 2, 7)]
    assert found([{"start": 0, "end": 2}]) == [(0, 2, "span")]
    assert found([(0, 2, "per")], classes=["LOC", "PER"]) == [(0, 2, "PER")]
    with pytest.raises(rw.InputError, match="'ORG'"):
        found([(0, 2, "ORG")], classes=["LOC", "PER"])
    assert found([(0, 2, "PER")], gold={"a": [(0, 2, "per"), (3, 4, "new")]}) == [
        (0, 2, "PER"),
        (3, 4, "new"),
    ]


def test_a_rater_s_file_of_empty_lists_joins_the_others(tmp_path):
    span = {"start": 0, "end": 2, "label": "X"}
    for name, label in ("ana", [span]), ("bo", []), ("cy", [span]):
        pl.DataFrame({"item": ["a"], "label": [label]}).write_ndjson(tmp_path / f"{name}.jsonl")
    assert rw.aggregate(tmp_path).items["label", "ratings"].row(0) == ([span], 3)


def test_gold_is_checked_and_repaired_as_the_ratings_are():
    assert found([(0, 3, "X")], gold={"a": []}) == []
    sloppy = {"a": [(24, 39, "X"), (4, 0, "X")]}
    assert found([(0, 3, "X")], gold=sloppy, items=ITEMS) == [(0, 3, "X"), (24, 39, "X")]
    with pytest.raises(rw.InputError, match=r"gold.*'a'"):
        found([(0, 3, "X")], gold={"a": [(60, 70, "X")]}, items=ITEMS)


def test_limits(monkeypatch):
    three = [(n, n + 1, "X") for n in range(3)]
    for limit in ("MOST_PARTS", "MOST_ON_AN_ITEM"):
        with monkeypatch.context() as patch, pytest.raises(rw.InputError, match="'a'"):
            patch.setattr(parts, limit, 2)
            found(three)
    monkeypatch.setattr(parts, "MOST_ON_AN_ITEM", 3)
    assert len(rw.aggregate([(item, "ana", three) for item in "abc"]).parts) == 9


def test_where_all_items_are_alike_a_hasty_rater_gets_their_fault_and_is_no_guesser():
    both, hasty = [(0, 12, "PER"), (24, 39, "ORG")], [(4, 12, "PER")]
    rows = [(n, rater, both) for n in range(30) for rater in ("ana", "bo")]
    rows += [(n, "cy", hasty if n % 3 else both) for n in range(30)]
    assert rw.aggregate(rows).raters["flag"].to_list() == [None, None, "loose"]


def test_a_length_stands_in_for_the_text(tmp_path):
    marks = [[{"start": start, "end": 9, "label": "PER"}] for start in (1, 1, 3)]
    ratings = pl.DataFrame({"item": "i", "rater": ["ana", "bo", "cy"], "label": marks})
    result = rw.aggregate(
        ratings, items=pl.DataFrame({"item": ["i"], "unit": "token", "length": 5})
    )
    assert result.parts.select("start", "end").rows() == [(1, 5)]
    assert "3–5" in result.report(tmp_path / "report.html").read_text("utf-8")
