"""A page: one HTML file that needs nothing else."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from raterwise import __version__
from raterwise.display.view import Card, Exhibit, Listing
from raterwise.io.write import atomic
from raterwise.report.verdict import Verdict

templates = Environment(
    loader=PackageLoader("raterwise.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
"""Everything put into one is escaped, unless it is `Markup`."""


class Page(NamedTuple):
    """Its parts, from the top down."""

    title: str
    headline: str = ""
    source: str = ""
    verdict: Verdict | None = None
    notes: Sequence[str] = ()
    cards: Sequence[Card] = ()
    listings: Sequence[Listing] = ()
    unfolded: int = 6
    """How many rows of a listing are in view."""
    exhibits: Sequence[Exhibit] = ()
    plots: Sequence[tuple[str, str, str]] = ()
    """From `canvas.drawn`."""
    facts: Sequence[tuple[str, str]] = ()
    methods: str = ""

    def html(self) -> str:
        made = {"today": date.today().isoformat(), "version": __version__}
        return templates.get_template("page.html").render(self._asdict() | made)

    def write(self, path: Path) -> Path:
        with atomic(path) as draft:
            draft.write_text(self.html(), encoding="utf-8")
        return path
