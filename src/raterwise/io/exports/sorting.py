"""Sort a question's rows into ratings, gold, and work that is left out."""

import polars as pl

from raterwise.errors import InputError
from raterwise.io import cells, regions, roles
from raterwise.io.codes import blanked
from raterwise.io.questions import Question
from raterwise.io.table import ReadOptions, Table

_GOLD = "answer that is the gold"


def sort_out(question: Question, options: ReadOptions, delimiter: str | None, where: str) -> Table:
    rows = question.rows()
    absent = {"skip": pl.lit(None, pl.String), "is_gold": pl.lit(False)}
    rows = rows.with_columns(**{name: absent[name] for name in absent if name not in rows.columns})
    label = single(rows["label"], question.tags, rows["skip"].is_null())
    label = label if options.verbatim else cells.read_numbers(label, delimiter, where)
    item, rater = (cells.clean_ids(rows[role], written=True) for role in ("item", "rater"))
    blank = label.is_null()
    if label.dtype == pl.String:
        blank |= cells.is_code(label, [""])
    again = pl.lit(False)
    if "key" in rows.columns and rows["key"].is_duplicated().any():  # The later export is newer.
        again = pl.col("key").is_not_null() & ~pl.struct("key", item, rater).is_last_distinct()
    why = pl.coalesce(
        pl.when(again).then(pl.lit("exported twice")),
        "skip",
        pl.when(blank).then(pl.lit("no answer")),
        pl.when(cells.is_code(label, options.missing)).then(pl.lit("missing code")),
        pl.when(pl.col("is_gold") & item.is_not_null()).then(pl.lit(_GOLD)),
        pl.when(item.is_null() | rater.is_null()).then(pl.lit(cells.NO_ID)),
    )
    rows = rows.with_columns(item, rater, label=label, skip=why)
    left_out = dict(rows["skip"].drop_nulls().value_counts().sort("skip").iter_rows())
    left_out |= question.left_out
    others = map(roles.marked, roles.others(rows))
    ratings = rows.select("item", "rater", "label", *others).filter(rows["skip"].is_null())
    if ratings.is_empty():
        counts = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(
            f"{where} has no usable ratings for {question.name!r} (left out: {counts or 'none'}): "
            "choose another question, or export it again once work is submitted"
        )
    notes = []
    gold = rows.select("item", "label").filter(rows["skip"] == _GOLD)
    if len(gold):
        notes.append(f"{len(gold):,} answers marked as the truth are gold, and not ratings.")
    if "known" in rows.columns:
        known = rows.select("item", label="known").drop_nulls().unique(maintain_order=True)
        answers = cells.read_numbers(_like(known["label"], label, notes), delimiter, where)
        gold = known.with_columns(answers).drop_nulls()
    gold = gold.unique(maintain_order=True)
    return Table(ratings, gold if len(gold) else None, left_out=left_out, notes=tuple(notes))


def single(label: pl.Series, tags: bool, counted: pl.Series | bool = True) -> pl.Series:
    """Lists become single labels unless a rater whose work counts chose several."""
    if label.dtype != pl.List or tags or regions.fields(label):
        return label
    return label if ((label.list.len() > 1) & counted).any() else label.list.first()


def _like(known: pl.Series, label: pl.Series, notes: list[str]) -> pl.Series:
    """Gold as tags or as single labels, whichever the answers are."""
    if label.dtype == pl.List:
        return cells.as_tags(known)
    if known.dtype != pl.List:
        return known
    several = known.list.len() > 1
    if several.any():
        notes.append(f"{several.sum():,} gold items accept more than one answer and were not used.")
    return blanked(known.list.first(), several)
