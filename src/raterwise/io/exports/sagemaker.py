"""SageMaker Ground Truth: a tree of worker responses, or the consolidation requests."""

from pathlib import Path

from raterwise.errors import InputError
from raterwise.io.document import Document
from raterwise.io.exports import base
from raterwise.io.exports.answers import Submissions, parse_cell
from raterwise.io.exports.base import Export
from raterwise.io.questions import Reading
from raterwise.io.table import Role


def _is_response(document: Document) -> bool:
    return document.has("answerContent", "workerId")


def matches(document: Document) -> bool:
    return _is_response(document) or document.has("datasetObjectId", "annotations")


def is_merged(document: Document) -> bool:
    if document.has("source") or document.has("source-ref"):
        return any(name.endswith("-metadata") for name in document.columns)
    return document.has("datasetObjectId", "consolidatedAnnotation")


def _job(document: Document) -> Path:
    """The folder of the job, in which items are numbered from 0."""
    path = Path(document.name).absolute()
    return next((folder.parent for folder in path.parents if folder.name == "annotations"), Path())


def read(export: Export) -> Reading:
    jobs = [_job(document) for document in export.documents]
    several = len(set(jobs)) > 1
    # The requests repeat the responses, so they are read only for a job that has none.
    answered = {job for job, d in zip(jobs, export.documents, strict=True) if _is_response(d)}
    work = Submissions(export.options)
    for job, document in zip(jobs, export.documents, strict=True):
        prefix = f"{job.name}/" * several
        if _is_response(document):
            folder = Path(document.name).absolute().parent.name
            if not folder.isdigit():
                raise InputError(
                    f"{document.name} is a SageMaker worker response, whose item is known only "
                    "from its numbered folder: give the job's folder as it was written"
                )
            for answer in document.records:
                values = answer["answerContent"].items()
                work.add(prefix + folder, answer["workerId"], values, record=answer)
        elif job not in answered:
            for record in document.records:
                item = prefix + record["datasetObjectId"]
                for answer in record["annotations"]:
                    content = parse_cell(answer["annotationData"]["content"], "content")
                    work.add(item, answer["workerId"], content.items())
    found: dict[str, Role] = {"workerId": "rater", "datasetObjectId": "item"}
    found |= base.answered("answerContent", "annotations")
    return work.reading(found, time="submissionTime")
