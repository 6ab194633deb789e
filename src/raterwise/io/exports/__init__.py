"""The exports of labelling tools. Each module describes a format; this one reads any of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from raterwise.errors import InputError
from raterwise.io.columns import picked, roles
from raterwise.io.document import Document
from raterwise.io.exports import (
    appen,
    argilla,
    coco,
    doccano,
    google_forms,
    label_studio,
    mturk,
    nested,
    prodigy,
    qualtrics,
    sagemaker,
    sentences,
    toloka,
    zooniverse,
)
from raterwise.io.exports.base import Export
from raterwise.io.exports.sorting import sort_out
from raterwise.io.questions import Question, Reading, not_read
from raterwise.io.table import ReadOptions, Table


class Format(NamedTuple):
    name: str
    matches: Callable[[Document], bool]
    read: Callable[[Export], Reading] | str
    """For a format that holds no individual ratings, what to do instead."""
    fixed: tuple[str, ...] = ()
    """The roles that are not columns here. A user who names a column for one has a plain table."""


FORMATS = (
    Format("COCO", coco.matches, coco.read, ("rater",)),
    Format("CoNLL", sentences.matches, sentences.read),
    Format("Mechanical Turk", mturk.matches, mturk.read),
    Format("Label Studio", label_studio.is_full, label_studio.read_full, ("rater",)),
    Format("Label Studio (storage)", label_studio.is_stored, label_studio.read_full, ("rater",)),
    Format("Label Studio (flat)", label_studio.is_flat, label_studio.read_flat),
    Format("Toloka", toloka.matches, toloka.read),
    Format("Appen", appen.matches, appen.read),
    Format("Argilla", argilla.is_nested, argilla.read, ("rater",)),
    Format("Argilla (flat)", argilla.is_flat, argilla.read, ("rater",)),
    Format("Prodigy", prodigy.matches, prodigy.read),
    Format("Zooniverse", zooniverse.matches, zooniverse.read),
    Format("SageMaker Ground Truth", sagemaker.matches, sagemaker.read, ("item", "rater")),
    Format("doccano", doccano.matches, doccano.read, ("rater",)),
    Format("Qualtrics", qualtrics.matches, qualtrics.read, ("item",)),
    Format("Google Forms", google_forms.matches, google_forms.read, ("item",)),
    Format("nested JSON", nested.matches, nested.read, ("rater",)),
)
REFUSALS = (
    Format("Appen's aggregated report", appen.is_merged, "download the full report"),
    Format("Toloka's aggregated result", toloka.is_merged, "download the pool's assignments"),
    Format("SageMaker's merged output", sagemaker.is_merged, "give the job's annotations folder"),
)


def read_export(documents: Sequence[Document], options: ReadOptions) -> Reading | None:
    """Read the documents as a tool's export, or give None if they are not one."""
    known = [f for f in FORMATS + REFUSALS if not any(getattr(options, role) for role in f.fixed)]
    kinds = [next((kind for kind in known if kind.matches(d)), None) for d in documents]
    found = [kind for kind in known if kind in kinds]
    if not found or (found[0] in REFUSALS and None in kinds and not documents[0].named):
        return None
    kind = found[0]
    used = [d for d, other in zip(documents, kinds, strict=True) if other is kind]
    rest = [(d, other) for d, other in zip(documents, kinds, strict=True) if other is not kind]
    for document, other in rest:
        if document.named or other in FORMATS or len(roles(document.columns)) == 3:
            raise InputError(
                f"{used[0].name} is from {kind.name} but {document.name} is not in that form: "
                "name only the files of one kind, or convert each kind and give the results"
            )
    return _read(kind, Export(used, options), not_read([document for document, _ in rest]))


@contextmanager
def _unedited(kind: Format, where: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{where} looks like a {kind.name} export, but a record in it has another shape "
            f"({type(error).__name__}: {error}): export it again, unedited"
        ) from error


def _read(kind: Format, export: Export, notes: list[str]) -> Reading:
    first, options = export.first, export.options
    if isinstance(kind.read, str):
        raise InputError(
            f"{first.name} is {kind.name}, without individual ratings: {kind.read} instead"
        )
    where = first.name if len(export.documents) == 1 else f"the {kind.name} export"
    with _unedited(kind, where):
        reading = kind.read(export)

    def table(question: Question) -> Table:
        with _unedited(kind, where):
            return sort_out(question, options, first.delimiter, where)

    questions = reading.questions
    if options.columns and "item" not in kind.fixed:
        picks = picked([question.name for question in questions], options.columns, where)
        questions = [replace(q, minor=False) for q in questions if q.name in picks]
    return replace(
        reading,
        questions=questions,
        notes=(*reading.notes, *notes),
        format=kind.name,
        where=where,
        table=table,
        marks=options.kind in ("spans", "boxes", "polygons", "masks"),
        asked=options.label,
    )
