"""Coding and grouping against plain Python."""

import pickle
from collections import Counter
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raterwise as rw
from raterwise import Ratings
from raterwise.data import coding, grouping, sorting, weights
from raterwise.data.ratings import item_of

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@quick
@given(
    st.lists(st.text("0ab é", max_size=14), min_size=1) | st.lists(st.integers(-9, 9), min_size=1)
)
def test_codes_stand_for_the_values(values):
    codes, distinct = coding.encode(pl.Series(values))
    assert distinct.gather(codes).to_list() == values
    assert len(distinct) == len(set(values))
    assert distinct.equals(coding.encode(pl.Series(values[::-1]))[1])


def test_many_values_over_several_chunks(monkeypatch):
    monkeypatch.setattr(coding, "_CHUNK", 1000)
    numbers = np.random.default_rng(0).integers(30_000, size=50_500)
    codes, _ = coding.encode(pl.Series(numbers).cast(pl.String))
    assert (codes == np.unique(numbers, return_inverse=True)[1]).all()


def test_whole_numbers_sort_by_value_and_stay_apart():
    _, distinct = coding.encode(pl.Series(["10", "7", "007", "2"]))
    assert distinct.to_list() == ["2", "007", "7", "10"]


def test_a_coder_grows_with_its_values():
    numbers, coder = np.random.default_rng(0).integers(9000, size=20_000), coding.Coder()
    column = pl.Series(numbers).cast(pl.String).replace("5", None)
    codes = pl.concat(coder.add(column[row : row + 300]) for row in range(0, len(column), 300))
    values = pl.concat(coder.found)
    assert values.equals(column.unique(maintain_order=True))
    assert values.gather(codes).equals(column)


@pytest.mark.parametrize("key_bits", [63, 1])
@quick
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 3), st.integers(0, 40), st.integers(0, 2)),
        min_size=1,
        max_size=300,
    )
)
def test_each_rater_has_one_vote_on_an_item(key_bits, rows):
    with patch.object(grouping, "_KEY_BITS", key_bits):
        ratings = Ratings.from_codes(*np.array(rows).T, n_raters=41, n_classes=3)
    (block,) = ratings.blocks.parts
    item = ratings.item_ids().to_numpy()[item_of(block)]
    answers = Counter(row[:2] for row in rows)
    expected = sorted((*row, count / answers[row[:2]]) for row, count in Counter(rows).items())
    assert list(zip(item, block.rater, block.label, block.weight, strict=True)) == expected
    assert ratings.provenance.repeats == len(rows) - len(answers)


@quick
@given(
    st.sampled_from(["", "item-", "x" * 30]),
    st.lists(st.text("01a\0é😀", max_size=25), min_size=2, max_size=60)
    | st.lists(st.integers(-99, 99).map(str), min_size=2),
)
def test_text_is_sorted_as_python_sorts_it(prefix, texts):
    values = pl.Series([prefix + text for text in texts])
    with patch.object(sorting, "_MANY", 2):
        order, (codes, distinct) = sorting.strict_order(values), coding.encode(values)
    numbers = not values.cast(pl.Int64, strict=False).has_nulls()
    expected = sorted(set(values), key=lambda text: (int(text) if numbers else 0, text))
    assert distinct.to_list() == expected
    assert distinct.gather(codes).equals(values)
    assert order is None or values[order].to_list() == expected


def test_usual_ids_are_sorted_as_numbers():
    rng = np.random.default_rng(0)
    counted = [f"item-{n}" for n in rng.permutation(30_000)]
    drawn = [rng.bytes(16).hex() for _ in range(30_000)]
    for ids in counted, drawn + [text[:-1] + "x" for text in drawn[:99]]:
        assert pl.Series(ids)[sorting.strict_order(pl.Series(ids))].to_list() == sorted(ids)


def test_blocks_that_are_kept_without_their_weights_give_the_same(monkeypatch):
    crowd = rw.simulate.crowd(15_000, 60, classes=["a", "b", "c"], seed=0)
    again = crowd.ratings.head(300).with_columns(label=pl.lit("a"))
    rows, gold = pl.concat([crowd.ratings, again, again[:50]]), crowd.gold(30)
    plain = rw.aggregate(rows, gold=gold)
    monkeypatch.setattr(weights, "_MANY_RATINGS", 0)
    ratings = pickle.loads(pickle.dumps(Ratings.read(rows, gold=gold)))
    assert not isinstance(ratings.blocks.parts, list)
    assert rw.aggregate(ratings).items.equals(plain.items)
    assert rw.aggregate(ratings).raters.equals(plain.raters)
