"""Load the files of a long table, one below the other."""

from collections.abc import Callable

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, questions, roles
from raterwise.io.codes import Codebook, Coder
from raterwise.io.document import stems
from raterwise.io.long import Named
from raterwise.io.table import ReadOptions


def stacked(
    used: list[Named], options: ReadOptions, coder: Callable[[], Coder] | None, notes: list[str]
) -> tuple[pl.DataFrame, Codebook]:
    """The rows of every file, with all their columns."""
    documents, by_file = [one.document for one in used], "rater" not in used[0].found
    if len(kinds := {"left" in one.found: one.document.name for one in used}) > 1:
        raise InputError(f"{examples(kinds.values())} have different columns: read them apart")
    coders: dict[str, Coder] = {}
    # Comparisons and the latest answers are found by comparing cells, which takes the values.
    if coder and True not in kinds and options.repeats != "last":
        named = [role for role in ("item", "rater", "label") if all(role in n.found for n in used)]
        coders = {role: coder() for role in named}
    spellings: dict[str, str] = {}
    parts = [_rows(one, coders, spellings, options) for one in used]
    if by_file:
        names = stems(documents)
        parts = [p.with_columns(rater=pl.lit(n)) for p, n in zip(parts, names, strict=True)]
        notes.append(f"Each file was taken as one rater: {examples(names)}.")
    if len(used) > 1 and not used[0].only:
        parts = questions.with_files(parts, documents)
    return cells.join(parts), _codebook(coders)


def _codebook(coders: dict[str, Coder]) -> Codebook:
    """Files may differ in the types of their values, which are joined as rows would be."""
    found = {role: [values.to_frame(role) for values in coders[role].found] for role in coders}
    return Codebook({role: cells.join(values)[role].rechunk() for role, values in found.items()})


def _rows(
    named: Named, coders: dict[str, Coder], spellings: dict[str, str], options: ReadOptions
) -> pl.DataFrame:
    """`spellings` gathers one name for a column that files write in different cases."""
    document, found = named.document, named.found
    document.refuse_repeated([*found.values(), *named.answers])
    others = [
        name
        for name in document.columns
        if name not in (*found.values(), *document.bulky) and name in (named.only or [name])
    ]
    # How a label is read depends on the others in its file, so each file first codes its own.
    own = {found[role]: type(one)() if role == "label" else one for role, one in coders.items()}
    table = document.select([*found.values(), *others], own)
    rows = pl.DataFrame({role: table[name] for role, name in found.items()})
    if named.parts:
        rows = rows.with_columns(item=cells.joined_ids(table.select(named.parts), document.written))
    if "label" in coders:
        written = pl.concat(own[found["label"]].found).alias(found["label"])
        codes = coders["label"].add(cells.read_labels(written, document, options))
        if not codes.equals(pl.int_range(len(codes), eager=True)):
            rows = rows.with_columns(label=codes.gather(rows["label"]))
    elif "label" in found:
        label = read_label(rows, table[found["label"]], named, options)
        rows.replace_column(rows.get_column_index("label"), label.alias("label"))
    alike = [spellings.setdefault(columns.fold(name), name) for name in others]
    names = alike if len(set(alike)) == len(others) else others
    return roles.beside(rows, (table[n].alias(to) for n, to in zip(others, names, strict=True)))


def read_label(
    rows: pl.DataFrame, label: pl.Series, named: Named, options: ReadOptions
) -> pl.Series:
    if "left" not in rows:
        return cells.read_labels(label, named.document, options)
    if any(column.dtype != pl.String for column in (rows["left"], rows["right"], label)):
        return label
    # Where the label names the winner's column, as `model_a` does, put the winner itself.
    winner = label
    for side in ("left", "right"):
        name = named.found[side]
        is_item = (rows["left"] == name) | (rows["right"] == name)
        if name != side or is_item.any():  # Otherwise the kind reads these two words itself.
            winner = rows[side].zip_with(((label == name) & ~is_item).eq_missing(True), winner)
    return winner
