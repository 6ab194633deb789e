"""CoNLL: a file for each rater. Sentences with the same tokens are one item, wherever they are."""

from collections import Counter

from raterwise.errors import InputError
from raterwise.io import conll
from raterwise.io.document import Document, stems
from raterwise.io.exports.answers import Marked, Submissions
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading


def matches(document: Document) -> bool:
    return document.columns == conll.HEADER


def read(export: Export) -> Reading:
    work, total = Submissions(export.options), 0
    numbers: dict[tuple[str, int], str] = {}
    for document, rater in zip(export.documents, stems(export.documents), strict=True):
        seen = Counter[str]()
        for tokens, spans in (record.values() for record in document.records):
            seen[text := " ".join(tokens)] += 1
            item = numbers.setdefault((text, seen[text]), str(len(numbers) + 1))
            work.describe(item, {"text": text, "unit": "token"})
            work.add(item, rater, [("spans", Marked(spans.copy))])
        total += seen.total()
    if len(export.documents) > 1 and len(numbers) == total:
        raise InputError(
            "the CoNLL files have no sentence in common: split them all into the same tokens"
        )
    notes = ["Each file was taken as one rater, and the sentences were numbered from 1."]
    return work.reading({}, notes)
