"""What names the items of a long table, and the further columns that the user gives about them."""

from dataclasses import replace

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, roles, scales
from raterwise.io.codes import Codebook
from raterwise.io.document import Document
from raterwise.io.opening import documents
from raterwise.io.roles import FILE, Structure, marked
from raterwise.io.table import About, ReadOptions, Role


def by_structure(rows: pl.DataFrame) -> str | None:
    """The column that behaves as the items do, where none is named like them."""
    structure = Structure(rows)
    fitting = [
        name
        for name in roles.others(rows)
        if structure.could_name_items(name) and not name.startswith("(")
    ]
    alike = all(structure.per([marked(n)], *map(marked, fitting)) == 1 for n in fitting)
    return fitting[0] if fitting and alike else None


def refuse_doubtful(rows: pl.DataFrame, codebook: Codebook, item: str) -> None:
    """Stop if the likeliest column numbers the rows, restarts in each file, or merges items."""
    names = [name for name in roles.others(rows) if name != FILE]
    if not names:
        return
    if rows["item"].head(10_000).is_unique().all() and rows["item"].is_unique().all():
        structure = Structure(rows.head(500_000).drop("item"))
        likely = columns.likely(names, "item") if columns.fold(item) == "item" else names
        texts = [
            n for n in likely if scales.is_prose(rows[marked(n)]) and not roles.is_incidental(n)
        ]
        for together in filter(None, [*([name] for name in likely), texts]):
            if structure.could_name_items(*together):
                raise InputError(
                    f"no two raters share any {item!r}, but they do share {','.join(together)!r}: "
                    "say which is the item with --item"
                )
    structure = Structure(rows, codebook)
    for name in names if columns.hint(item) == "content" else ():
        own = marked(name)
        finer = structure.per([own], "item") == 1 < structure.per(["item"], own)
        if finer and structure.could_name_items(name) and not rows[own].has_nulls():
            raise InputError(
                f"different {name!r} have the same {item!r}: say which is the item with --item"
            )
    if marked(FILE) in rows:
        numbered = ["item", marked(FILE)]
        for name in names:
            text = marked(name)
            in_files = structure.distinct(*numbered) <= 1.1 * structure.distinct(marked(FILE), text)
            names_it = in_files and structure.per(numbered, text) == 1
            moves = structure.per(["item"], text) >= 1.5 and structure.distinct("item") > 1
            shown = "item" in columns.roles([name]) and columns.hint(name) != "filing"
            if shown and names_it and moves and not rows[text].has_nulls():
                raise InputError(
                    f"the files give the same {item!r} to different {name!r}: "
                    "say which is the item with --item"
                )


def filled_down(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Repeat an id that heads its rows, as a merged cell does, and say so."""
    answers = ["label"] * ("label" in rows)
    for role, other in (("item", "rater"), ("rater", "item")):
        if {role, other} <= set(rows.columns) and 0 < len(rows) <= 2 * rows[role].null_count():
            filled = rows.with_columns(pl.col(role).forward_fill())
            once = rows[role].drop_nulls().is_unique().all() and not filled[role].has_nulls()
            below = rows.filter(pl.col(role).is_null()).drop_nulls([other, *answers])
            most = 2 * len(below) >= len(rows.drop_nulls([other, *answers]))
            twice = filled.select("item", "rater").drop_nulls().is_duplicated().any()
            if once and rows[role].count() > 1 and most and not twice:
                return filled, [f"Each {role} is named once, and was taken for the rows below it."]
    return rows, []


def with_items(
    about: About, rows: pl.DataFrame, found: dict[str, Role], options: ReadOptions
) -> About:
    """Add the columns of `--items`, which replace any of the same name."""
    rated = pl.concat([rows[name] for name in ("item", "left", "right") if name in rows])
    rated = rated.unique(maintain_order=True).alias("item")
    own = ",".join(name for name, role in found.items() if role == "item")
    tables = [_keyed(document, options.item or own) for document in documents(options.items)]
    given = pl.concat(tables, how="diagonal_relaxed").drop_nulls("item")
    if (twice := given["item"].is_duplicated()).any():
        given = given.unique(maintain_order=True)
        if (twice := given["item"].is_duplicated()).any():
            raise InputError(
                f"--items has different rows for {examples(given['item'].filter(twice).unique())}: "
                "give each item one row"
            )
    ids = cells.as_ids(rated)
    if not ids.is_in(given["item"].implode()).any():
        raise InputError(
            f"--items is about {examples(given['item'])}, but the ratings are of "
            f"{examples(rated)}: name the column that has the same ids item"
        )
    added = ids.to_frame().join(given, on="item", how="left", maintain_order="left")
    added = added.with_columns(rated)
    if (known := about.items()) is not None:
        known = known.drop(added.columns[1:], strict=False).cast({"item": rated.dtype})
        added = added.join(known, on="item", how="left", maintain_order="left")
    return replace(about, by_item=added)


def _keyed(document: Document, name: str) -> pl.DataFrame:
    if not document.columns:
        raise InputError(f"{document.name} is empty: give --items a table with a header row")
    # A text is seldom the id where a frame has an index of its own.
    likely = [n for n in columns.likely(document.columns, "item") if columns.hint(n) != "content"]
    ids, table = with_ids_apart(document, name, likely)
    return roles.with_key(cells.as_ids(ids), table)


def with_ids_apart(
    document: Document, name: str, likely: list[str]
) -> tuple[pl.Series, pl.DataFrame]:
    """The items of a table about them, by this name or a likely one, and its other columns."""
    table = document.select(document.columns)
    column = columns.spelled(table.columns, name) or next(iter(likely), None)
    if parts := document.joined(name):
        ids = cells.joined_ids(table.select(parts), document.written)
    elif column is None and document.index is not None:
        ids = document.index
    else:
        ids = table.drop_in_place(column or table.columns[0])
    return cells.clean_ids(ids, document.written).alias("item"), table
