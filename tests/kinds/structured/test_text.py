import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise.kinds.text.kind import MOST_CHARACTERS, Texts


def found(*texts, method="auto"):
    rows = [("a", f"r{n}", text) for n, text in enumerate(texts)]
    return rw.aggregate(rows, method, kind="text").items["label"][0]


@pytest.mark.parametrize("method", ["auto", "majority"])
@pytest.mark.parametrize(
    ("truth", "slips"),
    [
        (
            "Well, \"don't go,\" said Mr. O'Neil to the well-known 3.5 km runner.",
            [("Well, ", ""), ("said", "sad"), ("runner.", "runner. Uh")],
        ),
        ("今天天气很好，我们去公园散步吧。", [("天气", "天汽"), ("我们", ""), ("散步", "散散步")]),
        ("私はiPhone 15でコーヒーを注文しました。", [("私は", ""), ("15", "50"), ("注文", "注目")]),
        ("วันนี้อากาศดีมากเลยครับ", [("นี้", "นั้น"), ("มาก", ""), ("ครับ", "ค่ะ")]),
        (
            "Привет, как у тебя дела сегодня вечером?",
            [("как", "так"), ("у ", ""), ("дела", "тела")],
        ),
    ],
)
def test_words_are_voted_on_and_keep_their_case_and_marks(method, truth, slips):
    assert found(*(truth.replace(*slip) for slip in slips), method=method) == truth


def test_case_and_punctuation_are_no_disagreement_and_the_commonest_is_kept():
    texts = "hello world", "Hello, world!", "Hello, world!"
    assert found(*texts) == "Hello, world!"
    assert Texts(pl.Series(texts)).distance(np.array([0]), np.array([1])) == 0


def test_of_paraphrases_a_real_one_is_picked():
    texts = (
        "He missed the train because he overslept.",
        "Having slept too long, he did not catch his train.",
        "He overslept, and so the train left without him.",
        "Because he woke late he missed it.",
    )
    assert found(*texts) in texts


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.text("ab 字,.'😀\n-", min_size=1, max_size=12).filter(str.strip),
    st.text("ab 字", max_size=6),
)
def test_what_most_raters_wrote_comes_back_as_it_was(text, other):
    assert found(text, text, text, other) == text.strip()


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(*[st.lists(st.sampled_from("abc"), min_size=1, max_size=7)] * 2)
def test_errors_add_up_to_the_edit_distance(one, other):
    kind, (a, b) = Texts(pl.Series([" ".join(one), " ".join(other)])), np.array([[0], [1]])
    errors = kind.errors(a, b)
    edits = kind.distance(a, b) * max(len(one), len(other))
    assert errors.missed + errors.invented + errors.wrong == pytest.approx(edits)


def test_texts_from_a_file_are_not_taken_for_numbers_lists_or_no_answer(tmp_path):
    texts = ["1,250", "[noise]", "N/A", "007", "-"]
    table = pl.DataFrame({"item": range(5), "rater": "ana", "label": texts})
    table.write_csv(tmp_path / "a.csv")
    assert rw.aggregate(tmp_path / "a.csv", kind="text").items["label"].to_list() == texts


def test_the_answers_may_be_in_a_column_named_text():
    table = {"task": [1, 1, 1], "worker": list("abc"), "text": ["a b", "a b", "a c"]}
    assert rw.aggregate(table, kind="text").items["label"].to_list() == ["a b"]


def test_too_long_a_text_is_refused():
    with pytest.raises(rw.InputError, match=r"'r1'.*'a'"):
        found("a", "a" * (MOST_CHARACTERS + 1))


def test_among_paraphrases_reliability_follows_the_likeness_to_the_truth():
    rng, skills = np.random.default_rng(0), np.linspace(0.3, 0.75, 10)
    kept = rng.random((40, 10, 12)) < skills[:, None]
    words = np.where(kept, np.arange(480).reshape(40, 1, 12), rng.integers(500, 9999, kept.shape))
    rows = [(i, j, " ".join(map(str, words[i, j]))) for i, j in np.ndindex(40, 10)]
    reliability = rw.aggregate(rows, kind="text").raters["reliability"].to_numpy()
    assert reliability == pytest.approx(kept.mean(axis=(0, 2)), abs=0.05)
