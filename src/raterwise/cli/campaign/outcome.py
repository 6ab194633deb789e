"""The commands on what a campaign has spent and bought."""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, option

from raterwise.cli import options, terminal
from raterwise.cli.stored import opened, store

if TYPE_CHECKING:
    from raterwise.campaign.campaign import Campaign

_RATERS_SHOWN = 20
_EXPORTS = ("ratings.csv", "spend.csv", "late.csv")


@options.command()
@store
@argument("total", type=float, help="Including what is spent. inf lifts the limit.")
def budget(store: str, total: float) -> None:
    """Change the budget."""
    with opened(store) as campaign:
        campaign.set_budget(None if total == math.inf else total)
        _show_counts(campaign)


@options.command()
@store
@options.flag("as_json", "--json", help="With every rater.")
def status(store: str, as_json: bool) -> None:
    """Show progress and spend."""
    if not as_json:
        return show_status(store)
    with opened(store) as campaign:
        overview = {"campaign": asdict(campaign.status()), "raters": campaign.spend().to_dicts()}
    print(json.dumps(overview, indent=2))


def show_status(store: str) -> None:
    from raterwise.campaign.outcome import money_like
    from raterwise.display.wording import aligned

    with opened(store) as campaign:
        totals, spend = campaign.status(), campaign.spend()
        _show_counts(campaign)
        if getattr(campaign.settings.policy, "accuracy", None) and (found := campaign.accuracy()):
            span = f"{found.low:.1%} to {found.high:.1%}, from {found.checked:,} random items"
            terminal.line("Accuracy", f"{found.estimate:.1%} ({span})")
    top = spend.sort("spent", "ratings", descending=True, maintain_order=True).head(_RATERS_SHOWN)
    counts = [n for n in ("ratings", "pending", "skipped", "unusable", "imported") if n in spend]
    money = money_like(spend, totals)
    rows = [
        [
            terminal.plain(row["rater"])[:40],
            row["standing"],
            *(f"{row[name]:,}" for name in counts),
            *(money(row[name]) for name in ("price", "spent")),
        ]
        for row in top.to_dicts()
    ]
    print("", *aligned([["rater", "standing", *counts, "price", "spent"], *rows], 2), sep="\n")
    if more := len(spend) - len(top):
        print(f"and {more:,} more: see --json")


def _show_counts(campaign: "Campaign") -> None:
    from raterwise.campaign.outcome import money_like

    s = campaign.status()
    money = money_like(campaign.spend(), s)
    limit = ", with no budget set" if s.budget is None else f" of {money(s.budget)}"
    terminal.line("Items", f"{s.rated_items:,} of {s.items:,} have a rating")
    terminal.line("Ratings", f"{s.ratings:,}, and {s.pending:,} pending")
    terminal.line("Spent", f"{money(s.spent)}{limit}; pending work holds {money(s.reserved)}")
    if s.late:
        terminal.line("Late", f"{s.late:,} kept aside: raise the budget to count them")


@options.command()
@store
@options.output(required=True, help="A new folder, or an earlier export.")
@option("--method", default="auto", help="How to aggregate the ratings.")
@options.flag("--report", help="Also write report.html.")
def export(store: str, output: Path, method: str, report: bool) -> None:
    """Write the ratings, the spend and the results."""
    from raterwise import methods
    from raterwise.io.write import protect, replacing, write_csv
    from raterwise.results.outputs import NAMES

    chosen, folder = methods.get(method), output.expanduser()
    paths = [folder / name for name in (*_EXPORTS, *NAMES, *["report.html"] * report)]
    with opened(store) as campaign:
        snapshot = campaign.snapshot()
    tables = snapshot.rows, snapshot.spend, snapshot.late
    protect(paths, [store] if os.path.isfile(store) else [])  # noqa: PTH113  It may be a URL.
    written = paths[: len(tables)]
    with replacing(written) as drafts:  # The ratings must get out even if the fit fails.
        for table, draft in zip(tables, drafts, strict=True):
            write_csv(table, draft)
    if len(snapshot.rows):
        with terminal.showing_progress():
            result = snapshot.result(chosen)
            written += result.write(folder)
            written += [result.report(folder / "report.html")] if report else []
        terminal.show_summary(result.summary)
    terminal.wrote(written)
