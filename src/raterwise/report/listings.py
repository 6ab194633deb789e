"""The page's two short tables: raters to look at, and items to rate again."""

import polars as pl

from raterwise.display.attention import unflagged
from raterwise.display.view import Cell, Column, Listing, View, figures, texts, with_intervals
from raterwise.display.wording import as_text
from raterwise.results.review import about, votes

MOST_ROWS = 100
_LEAST_RELIABLE = 5
_MOST_TEXTS, _ROOM = 3, 300


def raters_listing(view: View) -> Listing | None:
    rows, title, most = view.attention, "Raters to look at", MOST_ROWS
    caption = "This is a reason to read their work, and not proof of bad faith."
    if len(rows) > most:
        caption += f" These are the first {most:,} of {len(rows):,}."
    if rows.is_empty():
        rows = unflagged(view.found.raters)
        if rows.is_empty():
            return None
        rows = rows.sort("reliability", maintain_order=True)
        title, most = "The least reliable raters", _LEAST_RELIABLE
        caption = "None of them stands out. Where intervals overlap, the order may be chance."
    rows = rows.head(most)
    who = texts(rows["rater"]), texts(rows["reason"], _ROOM), texts(rows["flag"])
    names = Column("Rater", [Cell(*cell) for cell in zip(*who, strict=True)])
    reliability = with_intervals("Reliability", rows, "reliability", 1)
    return Listing(title, caption, [names, figures("Ratings", rows["ratings"]), reliability])


def _wordiest(columns: list[pl.Series]) -> list[pl.Series]:
    """The columns with the most text, in their own order."""
    sizes = [as_text(column).str.len_chars().sum() for column in columns]
    ranked = sorted(range(len(columns)), key=sizes.__getitem__, reverse=True)
    return [columns[at] for at in sorted(ranked[:_MOST_TEXTS])]


def items_listing(view: View) -> Listing | None:
    found = view.found
    rows = view.doubtful(found.review(10 * MOST_ROWS)).head(MOST_ROWS)
    if rows.is_empty():
        return None
    under = _wordiest(about(found, rows["item"]))
    if (said := votes(found, rows["item"])) is not None:
        under.append("Votes: " + said)
    lines = zip(*(texts(column, _ROOM) for column in (rows["item"], *under)), strict=True)
    items = Column("Item", [Cell(name, "\n".join(filter(None, rest))) for name, *rest in lines])
    caption = "First come those where another rating would help most."
    if len(rows) < view.n_doubtful:
        caption += f" These are {len(rows):,} of {view.n_doubtful:,}."
    return Listing("Items to rate again", caption, [items, *view.item_columns(rows)])
