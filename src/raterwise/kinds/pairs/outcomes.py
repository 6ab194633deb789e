"""From rows of left, right and label to a pair and its outcome.

A pair is the item of the blocks: a struct of the two ids, `first` and `second` in the order of
their text, so that every file and the gold name it alike.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import encode, positions
from raterwise.data.labels import match, no_answer, spelling
from raterwise.data.sorting import list_order
from raterwise.engine.blocks import Ints, in_parallel
from raterwise.errors import InputError, examples

SECOND_WON, CHOSE_RIGHT, TIED = 1, 2, 4
"""The bits of a label. A tie is marked as if the left item had won."""
BLANK, WITH_ITSELF = -1, -2
OUTCOMES = pl.Series("label", ["first", "second", "tie"])
SHARES = np.array([1, 0, 0.5])
"""The first item's share of a win, by outcome."""

_LEFT, _RIGHT, _TIE, _BLANK, _UNKNOWN = range(-1, -6, -1)
_LETTERED = re.compile(r"\[\[[ab]]]|[ab][<>]+[ab]")
_WORDS = {
    word: meaning
    for meaning, words in {
        _LEFT: "left first a modela responsea systema assistanta [[a]] a>b a>>b b<a b<<a",
        _RIGHT: "right second b modelb responseb systemb assistantb [[b]] b>a b>>a a<b a<<b",
        _TIE: "tie tied draw equal same both neither nopreference bothgood bothbad tiebothbad "
        "[[c]] a=b b=a",
    }.items()
    for word in words.split()
}


def outcome(label: Ints) -> Ints:
    """The place in `OUTCOMES` of each label, whichever side was chosen. No answer stays -1."""
    return np.array([0, 1, 0, 1, 2, 2, -1], np.int32)[label]


def _as_word(text: str) -> int:
    """A judge's text may end in its verdict, as in `My verdict is [[A>B]]`."""
    last = "".join(re.findall(r"\[\[([^][]*)]]", text)[-1:])
    return _WORDS.get(text) or _WORDS.get(f"[[{last}]]") or _WORDS.get(last, _UNKNOWN)


def _meanings(labels: pl.Series, items: pl.Series) -> Ints:
    """The item that each distinct label names, or else what it stands for as a word."""
    named = positions(labels, items)
    if len(others := np.flatnonzero(named < 0)):
        rest = labels.gather(others)
        words = [re.sub(r"[ _()-]", "", text or "") for text in spelling(rest)]
        meant = np.array([_as_word(word) for word in words])
        if (meant == _UNKNOWN).any():
            meant[no_answer(rest)] = _BLANK
        lettered = [bool(_LETTERED.search(word)) for word in words]
        if any(lettered) and spelling(items).is_in(["a", "b"]).any():
            raise InputError(
                f"items are named A or B, so {examples(rest.filter(lettered))} may mean an item or "
                "a side: write the winner's id, left or right"
            )
        alike = match(rest, items)
        named[others] = np.where(alike >= 0, alike, meant)
    return named


class CodedPairs(NamedTuple):
    """By row, the codes of the pair's two items among `items`, and the label."""

    items: pl.Series
    first: Ints
    second: Ints
    label: Ints

    def pairs(self, first: Ints, second: Ints) -> pl.Series:
        ids = {"first": self.items[first], "second": self.items[second]}
        return pl.DataFrame(ids).to_struct("item")

    def rows(self) -> pl.DataFrame:
        return pl.DataFrame({"item": self.pairs(self.first, self.second), "label": self.label})


def by_pair(gold: pl.DataFrame) -> pl.DataFrame:
    """item and label, from gold whose items are lists of the left id and the right."""
    pair = pl.col("item").list
    return comparisons(gold.select("label", left=pair.get(0), right=pair.get(1))).rows()


def comparisons(rows: pl.DataFrame, threads: int | None = 1) -> CodedPairs:
    """From left, right and a label that is the winner's id, a side, or a tie."""
    if rows["label"].dtype.is_nested():
        raise InputError("the label of a comparison is one value: the winner, left, right or tie")
    sides = [rows[side].to_frame("item") for side in ("left", "right")]
    columns = pl.concat(sides, how="vertical_relaxed").to_series(), rows["label"]
    (both, items), (label, labels) = in_parallel(encode, columns, threads)
    left, right = both.reshape(2, -1)
    said = _meanings(labels, items).astype(np.int32).take(label)
    chose_right, tied = (said == right) | (said == _RIGHT), said == _TIE
    answered = chose_right | tied | (said == left) | (said == _LEFT)
    if (stray := ~answered & (said != _BLANK)).any():
        row = rows.row(int(stray.argmax()), named=True)
        raise InputError(
            f"the label {examples([row['label']])} names neither of the two items compared "
            f"({examples([row['left'], row['right']])}): write the winner's id, left, right or "
            "tie, or name the item with --item if these are no comparisons"
        )
    place = np.argsort(list_order(items.cast(pl.String).to_list())).astype(np.int32)
    in_order = place.take(left) < place.take(right)
    bits = (chose_right == in_order) * np.int8(SECOND_WON) + chose_right * np.int8(CHOSE_RIGHT)
    bits |= tied * np.int8(TIED)
    bits[left == right], bits[~answered] = WITH_ITSELF, BLANK
    first = right + in_order * (left - right)
    return CodedPairs(items, first, left + right - first, bits)
