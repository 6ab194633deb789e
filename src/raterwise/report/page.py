"""The report on a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from raterwise import progress
from raterwise.analysis.findings import Findings
from raterwise.analysis.holdout import check_gold
from raterwise.display.wording import shorten
from raterwise.io import sources
from raterwise.report.canvas import drawn
from raterwise.report.layout import Page
from raterwise.report.listings import items_listing, raters_listing
from raterwise.report.panels import panels
from raterwise.report.verdict import cards, verdict
from raterwise.results import paragraphs
from raterwise.results.summary import describe, headline

_MOST_FACTS = 40


def report(found: Findings, inputs: Sequence[Any] = ()) -> Page:
    """The page names the inputs without their folders, since it is passed on."""
    summary, view = found.summary, found.kind.view(found, check_gold(found))
    progress.say("Drawing the report")
    names = (Path(part).name for given in inputs for part in sources.parts(given))
    facts = [(title, shorten(text, 1000)) for title, text in describe(summary) if title != "Advice"]
    return Page(
        "Rating report",
        headline(summary),
        source=shorten(", ".join(dict.fromkeys(names)), 120),
        verdict=verdict(view),
        cards=cards(view),
        listings=list(filter(None, (raters_listing(view), items_listing(view)))),
        exhibits=list(view.exhibits()),
        plots=list(map(drawn, panels(view))),
        facts=facts[:_MOST_FACTS],
        methods=paragraphs.of_result(found),
    )


def write_report(found: Findings, path: Path, inputs: Sequence[Any] = ()) -> Path:
    return report(found, inputs).write(path)
