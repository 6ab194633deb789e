"""Counts and spend, on the page that `/api/report` gives."""

import polars as pl

from raterwise.campaign.outcome import Status, money_like
from raterwise.display.view import Card, Cell, Column, Listing, figures, texts
from raterwise.report.layout import Page
from raterwise.report.listings import MOST_ROWS


def status_page(status: Status, spend: pl.DataFrame, report: Page | None) -> Page:
    money, page = money_like(spend, status), report or Page("")
    limit = "with no budget set" if status.budget is None else f"of {money(status.budget)}"
    pending = f"{status.pending:,} more pending, worth {money(status.reserved)}."
    cards = [
        Card("Spent", money(status.spent), limit, ""),
        Card("Items rated", f"{status.rated_items:,}", f"of {status.items:,}", ""),
        Card("Ratings", f"{status.ratings:,}", "", pending),
    ]
    spend = spend.with_columns(pl.col("ratings") + pl.col("imported"))
    rows = spend.sort("spent", "ratings", descending=True, maintain_order=True).head(MOST_ROWS)
    who = zip(texts(rows["rater"]), rows["standing"], strict=True)
    columns = [
        Column("Rater", [Cell(name, badge=now * (now != "active")) for name, now in who]),
        figures("Ratings", rows["ratings"]),
        figures("Skipped", rows["skipped"]),
        figures("Price", rows["price"], money),
        figures("Spent", rows["spent"], money),
    ]
    caption = f"The export lists all {len(spend):,}." * (len(spend) > len(rows))
    late = f"Late answers kept aside: {status.late:,}. Raise the budget to count them."
    return page._replace(
        title="Campaign status",
        notes=[late] * bool(status.late),
        cards=[*cards, *page.cards],
        listings=[Listing("Spend by rater", caption, columns), *page.listings],
    )
