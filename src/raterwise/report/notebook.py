"""The short summary that a notebook shows for a result."""

from raterwise.analysis.findings import Findings
from raterwise.report.layout import templates
from raterwise.report.verdict import cards, verdict
from raterwise.results.summary import headline


def notebook_html(found: Findings) -> str:
    """The report's answers, without its plots or refits. It takes the notebook's own colours."""
    summary, view = found.summary, found.kind.view(found)
    return templates.get_template("notebook.html").render(
        headline=headline(summary), summary=summary, claim=verdict(view).claim, answers=cards(view)
    )
