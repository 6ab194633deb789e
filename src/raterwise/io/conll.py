"""CoNLL: a token on each line with its tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from raterwise.errors import InputError, examples
from raterwise.io.document import Document, by_column
from raterwise.io.sources import Source

HEADER = ["(tokens)", "(spans)"]
_LINE = re.compile(r"(\S+)(?:\s.*)?\s(O|[BIESLU]-\S+)")
_ASIDE = re.compile(r"-DOCSTART-|# \S+ =")


def is_conll(start: bytes) -> bool:
    lines = start.decode("utf-8-sig", "ignore").splitlines()
    whole = [line.strip() for line in lines[: -1 if len(start) > 4000 else None]]
    rows = [line for line in whole if line and not _ASIDE.match(line)]
    return (
        len(rows) > 1
        and all(map(_LINE.fullmatch, rows))
        and any(row.split()[-1] == "O" for row in rows)
    )


def _spans(tags: list[str]) -> list[dict[str, Any]]:
    """In IOB1, BIO, BIOES or BILOU."""
    spans: list[dict[str, Any]] = []
    for at, (before, tag) in enumerate(zip(["O", *tags], tags, strict=False)):
        if tag[0] in "IEL" and before[0] in "BI" and tag[2:] == before[2:]:
            spans[-1]["end"] = at + 1
        elif tag != "O":
            spans.append({"start": at, "end": at + 1, "label": tag[2:]})
    return spans


def _sentences(source: Source) -> Iterator[dict[str, Any]]:
    tokens: list[str] = []
    tags: list[str] = []
    lines = re.split(r"\r\n?|\n", source.read().decode("utf-8-sig"))
    for number, line in enumerate([*lines, ""], 1):
        if (line := line.strip()) and not _ASIDE.match(line):
            if not (found := _LINE.fullmatch(line)):
                raise InputError(
                    f"line {number} of {source.name} is {examples([line])}: write a token, and "
                    "then a tag such as O or B-PER"
                )
            tokens.append(found[1])
            tags.append(found[2])
        elif tokens:
            yield dict(zip(HEADER, (tokens, _spans(tags)), strict=True))
            tokens, tags = [], []


def open_conll(source: Source) -> Document:
    def refuse(_position: int) -> Any:
        raise InputError(f"{source.name} is a CoNLL file, which is read only as one rater's spans")

    parse = cache(lambda: list(_sentences(source)))
    return Document(source.name, HEADER, by_column(refuse), parse, named=source.named)
