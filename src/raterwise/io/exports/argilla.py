"""Argilla 2 records, nested or flattened."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.exports.answers import Submissions, parse_cell
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading
from raterwise.io.table import Role

_USERS = ".responses.users"
_OWN = {"id", "status", "fields", "metadata", "responses", "suggestions", "vectors"}
_SKIPS = {"draft": "draft", "discarded": "discarded"}
_NO_STATUS = (
    "This form of export does not mark drafts and discarded answers, so any that exist count as "
    "ratings; records.to_list(flatten=True) marks them."
)

Responses = Iterator[tuple[str, Any, Any, str | None]]
"""Question, value, user and status."""


def _nested(record: dict[str, Any]) -> Responses:
    for question, responses in (record.get("responses") or {}).items():
        for response in responses or ():
            yield question, response.get("value"), response.get("user_id"), response.get("status")


def _flat(record: dict[str, Any]) -> Responses:
    for key, users in record.items():
        if key.endswith(_USERS) and users:
            question = key.removesuffix(_USERS)
            values = _list(record[f"{question}.responses"], key)
            statuses = _list(record.get(f"{question}.responses.status"), key)
            for at, user in enumerate(_list(users, key)):
                yield question, values[at], user, statuses[at] if statuses else None


def _list(cell: Any, column: str) -> list[Any]:
    return parse_cell(cell, column) if isinstance(cell, str) else cell


def is_nested(document: Document) -> bool:
    return document.has("id", "fields", "responses")


def is_flat(document: Document) -> bool:
    return any(name.endswith(_USERS) for name in document.columns)


def read(export: Export) -> Reading:
    responses, notes = (_nested, [_NO_STATUS]) if is_nested(export.first) else (_flat, [])
    work = Submissions(export.options)
    item = export.item_field("id", "fields", "metadata")
    for document in export.documents:
        for record in document.records:
            work.describe(item(record), _data(record))
            by_user = defaultdict(list)
            for question, value, user, status in responses(record):
                by_user[user, status].append((question, value))
            for (user, status), values in by_user.items():
                work.add(item(record), user, values, _SKIPS.get(fold(status or "")))
    found: dict[str, Role] = {"id": "item", "responses": "answer"}
    for name in export.header:
        if name.endswith((".responses", _USERS)):
            found[name] = "rater" if name.endswith(_USERS) else "answer"
        elif name in ("fields", "metadata") or _is_data(name):
            found[name] = "about the item"
    return work.reading(found, notes)


def _is_data(name: str) -> bool:
    return name not in _OWN and not name.startswith(("_", "(column")) and "." not in name


def _data(record: dict[str, Any]) -> dict[str, Any]:
    flat = {name: value for name, value in record.items() if _is_data(name)}
    return flat | (record.get("fields") or {}) | (record.get("metadata") or {})
