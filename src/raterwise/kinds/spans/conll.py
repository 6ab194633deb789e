"""Spans as CoNLL, with BIO tags."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.kinds.spans.passages import Passages
from raterwise.kinds.text.words import UNSPACED

_TOKEN = rf"{UNSPACED}\pM*|[\w--{UNSPACED}]+|[^\w\s]|\s+"


def conll_lines(items: pl.DataFrame, known: Passages | None) -> Iterator[str]:
    """A text is cut at spaces, at punctuation, and wherever a span starts or ends."""
    rows = known.beside(items["item"]) if known else pl.DataFrame()
    column = next((name for name in ("tokens", "text") if name in rows), None)
    if column is None or rows[column].has_nulls():
        raise InputError(
            "CoNLL needs the text of every item: give a column text or tokens in --items"
        )
    pieces = rows[column] if column == "tokens" else rows[column].str.extract_all(_TOKEN)
    for item, spans, tokens in zip(
        items["item"], items["label"].to_list(), pieces.to_list(), strict=True
    ):
        if any(a["end"] > b["start"] for a, b in pairwise(spans)):
            raise InputError(
                f"the spans of {examples([item])} overlap, and CoNLL cannot: use .jsonl"
            )
        places = list(enumerate(tokens))
        if column == "text":
            text, ends = "".join(tokens), [span[at] for span in spans for at in ("start", "end")]
            cuts = sorted({0, *accumulate(map(len, tokens)), *ends})
            places = [(a, text[a:b]) for a, b in pairwise(cuts) if text[a:b].strip()]
        spans.reverse()
        for at, token in places:
            while spans and spans[-1]["end"] <= at:
                spans.pop()
            tag = "O"
            if spans and (start := spans[-1]["start"]) <= at:
                tag = f"{'B' if start == at else 'I'}-{spans[-1]['label']}"
            yield "\t".join(re.sub(r"\s", "_", cell) or "_" for cell in (token, tag)) + "\n"
        yield "\n"
