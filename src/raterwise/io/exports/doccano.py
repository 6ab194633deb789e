"""doccano: a file for each member of the project."""

from itertools import groupby
from pathlib import PurePath
from typing import Any

import polars as pl

from raterwise.errors import InputError
from raterwise.io import columns, regions, roles
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.answers import Choices, Marked, Submissions
from raterwise.io.exports.base import Export
from raterwise.io.questions import Question, Reading
from raterwise.io.table import Role

_OWN = ("id", "label", "cats", "entities", "relations", "Comments")
_NEEDED = {"id"}, {"text", "data", "filename"}, {"label", "cats", "entities"}
_UNSURE = (
    "doccano does not mark which examples a member opened. Long runs of empty ones count as no "
    "rating, and other empty ones as nothing found; export only approved documents to be sure."
)


def matches(document: Document) -> bool:
    names = set(document.columns)
    if not all(names & some for some in _NEEDED):
        return False
    if "rater" in columns.roles(names):
        return bool(document.parse) and "Comments" in names
    if "Comments" in names:
        return True
    return bool(document.parse) and isinstance(document.records[0].get("label", []), list)


def _choices(label: Any) -> Any:
    return Choices(label) if label and type(label) is list else label or None


def _spans(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The offsets are JavaScript's."""
    text = record.get("text") or record.get("data") or ""
    return [regions.from_utf16(regions.as_part(span) or {}, text) for span in record.get(key) or ()]


def _never_opened(empty: list[bool]) -> list[bool]:
    """The runs of empty examples that are too long for chance, given those between the marked."""
    runs = [(blank, len(list(run))) for blank, run in groupby(empty)]
    gaps = sorted(size for blank, size in runs[1:-1] if blank)[:-1]
    share = (sum(gaps) + 1) / (sum(gaps) + empty.count(False) + 2)
    unseen = (blank and (share**size * len(runs) < 0.01 or all(empty)) for blank, size in runs)
    return [flag for flag, (_, size) in zip(unseen, runs, strict=True) for _ in range(size)]


def read(export: Export) -> Reading:
    raters = [PurePath(document.name).stem for document in export.documents]
    if set(raters) == {"all"}:
        raise InputError(
            f"{export.first.name} is a collaborative doccano project, which pools everybody's "
            "labels without their names: use a project that does not share annotations"
        )
    key = "cats" if export.first.has("cats") else "label"
    if not export.first.parse:
        item = export.chosen("item", "id")
        data = [name for name in export.header if name not in (item, key, *_OWN)]
        table = export.stack(item, key, *data)
        rater = pl.Series(raters).gather(table["(file)"])
        work = pl.DataFrame({"item": table[item], "rater": rater})
        work = roles.beside(work, (table[name] for name in data))
        tags = table[key].str.extract_all("[^#]+#*$|[^#]+")  # Joined by #, which may end one: C#.
        question = Question(key, lambda: work.with_columns(label=tags))
        return Reading([question], roles={item: "item", key: "answer"})
    done = Submissions(export.options)
    item_of = export.item_field("id")
    keys = [name for name in ("cats", "label", "entities") if export.first.has(name)]
    marked = {
        k for k in keys for d in export.documents for r in d.records if regions.shape_of(r.get(k))
    }
    # An export of only the confirmed examples has different ones for each member.
    confirmed = len({frozenset(map(item_of, d.records)) for d in export.documents}) > 1
    for document, name in zip(export.documents, raters, strict=True):
        empty = [not any(record.get(k) for k in keys) for record in document.records]
        unseen = [False] * len(empty) if confirmed else _never_opened(empty)
        for record, passed in zip(document.records, unseen, strict=True):
            done.describe(item_of(record), {k: v for k, v in record.items() if k not in _OWN})
            values = [
                (k, Marked(_spans, record, k) if k in marked else _choices(record.get(k)))
                for k in keys
            ]
            done.add(item_of(record), name, () if passed else values)
    found: dict[str, Role] = {n: "about the item" for n in export.header if n not in _OWN}
    found[export.options.item or "id"] = "item"
    notes = [_UNSURE] * bool(marked and not confirmed)
    return done.reading(found | base.answered(*keys), notes)
