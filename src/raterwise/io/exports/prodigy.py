"""Prodigy's `db-out`: a line for each decision."""

import re
from pathlib import PurePath
from typing import Any

from raterwise.errors import InputError
from raterwise.io import regions
from raterwise.io.document import Document, stems
from raterwise.io.exports.answers import Choices, Marked, Submissions
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading
from raterwise.io.table import Role

_SKIPS = {"ignore": "skipped", "reject": "rejected"}
_SHOWN = ("text", "html", "label", "width", "height")
_UNNAMED = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")


def matches(document: Document) -> bool:
    return document.has("_input_hash", "_task_hash", "answer")


def _is_marked_by_hand(record: dict[str, Any]) -> bool:
    """Then `accept` only submits the spans, and is no vote."""
    view = str(record.get("_view_id"))
    in_blocks = view == "blocks" and "tokens" in record and "label" not in record
    return in_blocks or view == "relations" or view.endswith("_manual")


def _spans(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Shapes are called spans too."""
    spans = record.get("spans") or record.get("audio_spans") or ()
    return [
        regions.realigned(s, record.get("text"), s.get("text")) if "start" in s else s
        for s in spans
    ]


def read(export: Export) -> Reading:
    documents, options = export.documents, export.options
    work, notes = Submissions(options), []
    # A choice is about the input. A yes or no is about the input and the label proposed for it.
    by_input = export.item_field("_input_hash", "meta")
    by_task = export.item_field("_task_hash", "meta")
    keys = [export.chosen("rater", "_annotator_id"), "_session_id"]
    named: list[list[Any]] = [
        [r.get(keys[0]) or r.get(keys[1]) for r in d.records] for d in documents
    ]
    if not options.rater and (sessions := _sessions(export, named)):
        named = [[sessions.get(name, name) for name in raters] for raters in named]
        notes.append("Annotators are named without their data set, so each is one rater in all.")
    value: tuple[str, Any]
    for at, (document, raters) in enumerate(zip(documents, named, strict=True)):
        if not any(raters):
            if len(documents) == 1:
                raise InputError(
                    f"{document.name} is a Prodigy export that names no annotator: "
                    "give one file for each rater, or annotate in named sessions"
                )
            raters = [stems(documents)[at]] * len(raters)
            notes.append("Files that name no annotator were each taken as one rater.")
        for record, rater in zip(document.records, raters, strict=True):
            answer, item = record.get("answer"), by_input(record)
            skip = _SKIPS.get(str(answer))
            if options.verbatim:
                usual = "transcript" if "transcript" in record else "user_input"
                value = (field := options.question or usual), record.get(field)
            elif "options" in record or "accept" in record:
                value = "accept", Choices(record.get("accept") or ())
            elif _is_marked_by_hand(record):
                value = "spans", Marked(_spans, record)
            else:
                item, value = by_task(record), ("answer", answer)
                skip = skip if answer == "ignore" else None
            work.add(item, rater, [value], skip, record=record)
            work.describe(
                item, {k: record[k] for k in _SHOWN if k in record} | (record.get("meta") or {})
            )
    chooses = export.first.has("accept")
    by_hand = options.verbatim or any(map(_is_marked_by_hand, export.first.records[:1]))
    found: dict[str, Role] = dict.fromkeys((*_SHOWN, "meta"), "about the item")
    found[options.item or ("_input_hash" if chooses or by_hand else "_task_hash")] = "item"
    found |= {keys[0]: "rater", "accept" if chooses else "spans" if by_hand else "answer": "answer"}
    return work.reading(found, notes, time="_timestamp")


def _sessions(export: Export, named: list[list[Any]]) -> dict[str, str]:
    """Prodigy names an annotator DATASET-SESSION. Drop the data set if people work in several."""
    names = {name for raters in named for name in raters if isinstance(name, str) and "-" in name}
    # A file is mostly named for its data set. Otherwise a session's name has no hyphen.
    known = sorted({f"{PurePath(d.name).stem}-" for d in export.documents}, key=len, reverse=True)
    prefixes = {
        name: next((p for p in known if name.startswith(p)), name[: name.rindex("-") + 1])
        for name in names
        if not _UNNAMED.search(name)
    }
    sessions = {name: name.removeprefix(prefix) for name, prefix in prefixes.items()}
    # Data sets may as well be people, each with a session `1` or `default`.
    people = {s for s in sessions.values() if not s.isdigit() and s != "default"}
    shared = 1 < len(people) == len(set(sessions.values())) < len(sessions)
    return sessions if shared else {}
