"""Make a `Table` of one question, whichever reader found it, and account for every column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, roles
from raterwise.io.battles import battles_of
from raterwise.io.codes import Codebook
from raterwise.io.items import with_items
from raterwise.io.questions import Question, Reading, is_pooled, may_name_items, remedies
from raterwise.io.repeats import latest
from raterwise.io.roles import FILE, Structure, marked
from raterwise.io.table import About, ReadOptions, Role, Table

_OWN = ("item", "rater", "left", "right", "label")


def assemble(
    reading: Reading, question: Question, names: Sequence[str], options: ReadOptions
) -> Table:
    """`names` are all the columns of the input."""
    table = reading.table(question)
    rows, left_out, notes = table.rows, dict(table.left_out), [*reading.notes, *table.notes]
    found, codebook = reading.roles | question.roles, reading.structure.codebook
    if undecided := [name for name in roles.others(rows) if name not in found]:
        same = rows is reading.structure.all_rows
        structure = reading.structure if same else Structure(rows, codebook)
        notes += _refuse_pooling(structure, undecided, found, options)
        found |= {name: structure.role(name) for name in undecided}
    if options.repeats == "last":
        total = len(rows)
        rows, order = latest(rows, _vote(rows, options))
        left_out["replaced by a later answer"] = total - len(rows)
        notes += [f"The later of a rater's answers was told by {order}."] * (total > len(rows))
    about = _about(rows, codebook, found, reading.about)
    if options.items is not None:
        about = with_items(about, codebook.decoded(rows), found, options)
    kept = [_kept(n, rows, codebook, found, about).alias(n) for n in dict.fromkeys(options.keep)]
    return replace(
        table,
        rows=rows[[name for name in _OWN if name in rows]],
        format=reading.format,
        left_out={reason: number for reason, number in left_out.items() if number},
        notes=tuple(dict.fromkeys(notes)),
        roles={name: found.get(name, "unused") for name in names},
        about=replace(about, battles=battles_of(rows, found, options)),
        kept=pl.DataFrame(kept) if kept else None,
        predictions=question.predictions() if question.predictions else None,
        codebook=codebook,
    )


def _refuse_pooling(
    structure: Structure, names: list[str], found: dict[str, Role], options: ReadOptions
) -> list[str]:
    """Stop if seeming repeats are answers to different things. Otherwise, say what differs."""
    if "left" in structure.rows:
        return []
    names = [name for name in names if not columns.spelled(options.keep, name)]
    apart, ids = structure.telling_apart(names), [n for n in found if found[n] == "item"]
    if not apart:
        chosen, item = options.item or options.layout, next(iter(ids), "item")
        if not chosen and (rotated := list(filter(structure.is_rotated, names))):
            raise InputError(
                f"the raters of one {item!r} were given different {examples(rotated)}: give --item "
                f"{','.join([item, *rotated])!r} if those are different items, "
                f"or else --item {item!r}"
            )
        return []
    # To name the item column that would have been taken anyway is to say that it is the whole id.
    insists = options.item and ids == columns.likely([*ids, *names], "item")[:1]
    doubts = [
        name
        for name in apart
        if name != FILE
        and not is_pooled(structure, name)
        and not (insists and may_name_items(name))
    ]
    if not doubts:
        differs = examples(apart).replace(repr(FILE), "the file")
        return [f"A rater's answers to one item differ in {differs}, and count as repeats."]
    best = max(doubts, key=lambda name: (structure.could_name_items(name), may_name_items(name)))
    fixes, across = "", options.layout == "raters-by-items"
    if structure.per([*structure.vote, marked(best)], *map(marked, doubts)) == 1:
        doubts = [best]
        if structure.per([marked(best)], "item") == 1:
            found = {n: "answer" if role == "item" else role for n, role in found.items()}
            fixes = f"--item {best!r} if they are different items, or "
    raise InputError(
        f"raters answer an item several times, for different {examples(doubts, 5)}: "
        f"give {fixes}{remedies(found, doubts, across)}"
    )


def _vote(rows: pl.DataFrame, options: ReadOptions) -> list[str]:
    """What a repeat has in common. Two comparisons of one pair on different prompts are none."""
    if "item" in rows:
        return ["item", "rater"]
    prompts = [
        marked(name)
        for name in roles.others(rows)
        if (may_name_items(name) or columns.hint(name) in ("filing", "content", "condition"))
        and name != FILE
        and columns.fold(name) not in ("id", "row", "index")
    ]
    return ["rater", "left", "right", *prompts]


def _about(rows: pl.DataFrame, codebook: Codebook, found: dict[str, Role], given: About) -> About:
    def keyed(key: str, *wanted: Role) -> pl.DataFrame | None:
        names = [name for name in roles.others(rows) if found[name] in wanted and name != FILE]
        if not names or key not in rows:
            return getattr(given, f"by_{key}")
        own = rows[[key, *map(marked, names)]]
        if key in codebook.values and not any(column.has_nulls() for column in own):
            own = own.filter(_is_first(own[key].to_numpy()))
        return roles.with_key(codebook.column(own, key), roles.take(own, names))

    items = keyed("item", "about the item", "item")
    return About(items, keyed("rater", "about the rater", "rater"))


def _is_first(codes: NDArray[Any]) -> NDArray[np.bool_]:
    """Where each code stands for the first time."""
    first = np.full(int(codes.max(initial=0)) + 1, len(codes), np.int32)
    rows = np.arange(len(codes), dtype=np.int32)
    np.minimum.at(first, codes, rows)
    return first.take(codes) == rows


def _kept(
    name: str, rows: pl.DataFrame, codebook: Codebook, found: dict[str, Role], about: About
) -> pl.Series:
    """A column for each row, from beside it or from what is known of its item or its rater."""
    known = roles.others(rows)
    if column := columns.spelled(known, name):
        return rows[marked(column)]
    for key, frame in (("item", about.items()), ("rater", about.raters())):
        if frame is not None and key in rows:
            known += frame.columns[1:]
            if column := columns.spelled(frame.columns[1:], name):
                ids = codebook.column(rows, key, cells.as_strings).to_frame()
                values = frame.select(pl.col(key).cast(pl.String), column)
                return ids.join(values, on=key, how="left", maintain_order="left")[column]
    role = found.get(columns.spelled(list(found), name) or "")
    if role in ("item", "rater") and role in rows:
        return codebook.column(rows, str(role))
    listed = examples((other for other in known if other != FILE), 12)
    choice = f"give one of {listed}" if listed else "add it to the table"
    raise InputError(f"the input has no column {name!r} beside its ratings: {choice}")
