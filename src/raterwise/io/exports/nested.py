"""JSON with a record for each item, which lists its ratings, as early doccano and Argilla wrote."""

from raterwise.io import columns
from raterwise.io.document import Document
from raterwise.io.exports.answers import Submissions, is_region
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading
from raterwise.io.repeats import NOT_WORK
from raterwise.io.table import Role


def _lists(document: Document) -> dict[str, tuple[str, str]]:
    """The keys that hold a list of ratings, with the keys of a rating's rater and label."""
    if not document.parse or "rater" in columns.roles(document.columns):
        return {}
    found = {}
    for record in document.records[:1000]:
        for key, value in record.items():
            if key not in found and value and type(value) is list and type(value[0]) is dict:
                raters, labels = (columns.usual(list(value[0]), r) for r in ("rater", "label"))
                if raters and labels and len(labels[0]) == 1 and not is_region(value[0]):
                    found[key] = raters[0][0], labels[0][0]
    return found


def matches(document: Document) -> bool:
    return bool(_lists(document))


def read(export: Export) -> Reading:
    work = Submissions(export.options)
    found: dict[str, Role] = {}
    for document in export.documents:
        item = columns.find(document.columns, "item", export.options.item, document.name)
        lists = _lists(document)
        for number, record in enumerate(document.records, 1):
            name = record.get(item) if item else f"{document.name}:{number}"
            work.describe(name, {k: v for k, v in record.items() if k != item and k not in lists})
            for key, (rater, label) in lists.items():
                for rating in record.get(key) or ():
                    status = columns.fold(str(rating.get("status")))
                    skip = status if status in NOT_WORK else None
                    work.add(
                        name, rating.get(rater), [(key, rating.get(label))], skip, record=rating
                    )
        found |= {n: "answer" if n in lists else "about the item" for n in document.columns}
        found[item or ""] = "item"
    return work.reading(found, time="timestamp")
