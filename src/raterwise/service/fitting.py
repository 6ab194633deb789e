"""The process that fits a snapshot and writes it up. Both travel pickled, on standard streams."""

import json
import os
import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from raterwise.errors import InputError
from raterwise.report.layout import Page
from raterwise.results.outputs import REPORT, WORKBOOK
from raterwise.results.result import Result


class Estimates(NamedTuple):
    items: pl.DataFrame
    raters: pl.DataFrame
    confusions: pl.DataFrame


def as_estimates(result: Result) -> Estimates:
    found = result.findings
    return Estimates(found.items, found.raters, found.confusions)


def as_report(result: Result) -> Page:
    from raterwise.report.page import report

    return report(result.findings)


def as_results(result: Result) -> str:
    found = result.findings
    summary = json.dumps(found.summary, default=str)
    items, raters = found.items.write_json(), found.raters.write_json()
    return f'{{"summary":{summary},"items":{items},"raters":{raters}}}'


def as_file(result: Result, name: str) -> bytes:
    """One of the files that `aggregate` writes."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        if write := {REPORT: result.report, WORKBOOK: result.to_excel}.get(name):
            write(path)
        else:
            result.write(folder)
        return path.read_bytes()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    write_up, method, args, snapshot = pickle.load(sys.stdin.buffer)
    try:
        outcome = write_up(snapshot.result(method), *args)
    except InputError as refusal:
        outcome = refusal
    pickle.dump(outcome, sys.stdout.buffer)
