"""Tables with a row for each rating or comparison, and one file for each rater."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, items, questions, roles, scales
from raterwise.io.codes import Codebook, Coder
from raterwise.io.document import Document
from raterwise.io.grids import merge_boxes
from raterwise.io.long import Named, by_name, lacks, with_ratings
from raterwise.io.questions import ALL, Question, Reading
from raterwise.io.repeats import without_rejected
from raterwise.io.roles import Structure, marked
from raterwise.io.stacking import read_label, stacked
from raterwise.io.table import About, ReadOptions, Role

_EVIDENCE = 8
"""So many ratings must agree with another of their item before that says what a column is."""


def read_plain(
    documents: Sequence[Document], options: ReadOptions, coder: Callable[[], Coder] | None = None
) -> Reading:
    """With a `coder`, the item, the rater and the label are coded as they are read."""
    used = with_ratings([by_name(document, options) for document in documents])
    first, opened = used[0], [one.document for one in used]
    where = first.document.name if len(used) == 1 else "the input"
    by_file = "rater" not in first.found
    notes = questions.not_read([document for document in documents if document not in opened])
    rows, codebook = stacked(used, options, coder, notes)
    found = {name: role for one in reversed(used) for name, role in one.roles().items()}
    if "item" in first.lacks():
        rows = _with_item(rows, first.document, found, notes)
    elif "item" in rows and not options.item:
        items.refuse_doubtful(rows, codebook, first.found["item"])
    written = any(document.written for document in opened)
    if written:
        rows, filled = items.filled_down(rows)
        notes += filled
    total = len(rows)
    rows = cells.with_ids(rows, codebook, written, where)
    left_out = {cells.NO_ID: total - len(rows)}
    rows, rejected, said = without_rejected(rows, codebook)
    left_out |= rejected
    rows, boxes = _with_boxes(rows)
    structure = Structure(rows, codebook)
    answers = _answers(structure, first, options, notes)
    if by_file:
        _refuse_pooled_files(structure, first, answers)
    names = [name for name in roles.others(rows) if name not in (*answers, *found)]
    asking = questions.asking_column(structure, names, options)
    if answers != [first.found.get("label")] and "label" in codebook.values:
        rows = rows.with_columns(codebook.values.pop("label").gather(rows["label"]))
    asked = []
    for answer in answers:
        own: dict[str, Role] = dict.fromkeys(boxes.get(answer, [answer]), "answer")
        own |= {name: "about the rating" for name in answers if name != answer}
        whole = Question(answer, lambda: rows, left_out=left_out, roles=own)
        for part in questions.split(whole, asking, len(answers) > 1):
            labelled = partial(_labelled, part, codebook, answer, first, options)
            asked.append(replace(part, rows=labelled))
    otherwise = ", or --layout if those columns are raters" * (by_file and len(answers) > 1)
    if asking:
        otherwise = questions.otherwise(found | dict.fromkeys(answers, "answer"), asking)
    if asking and options.question and first.found.get("label") == options.question:
        otherwise += f"; name the column of answers with --label {options.question!r}"
    format = "one file per rater" if by_file else "table"
    notes += said
    return Reading(asked, notes, found, About(), format, where, otherwise, structure=structure)


def _with_item(
    rows: pl.DataFrame, document: Document, found: dict[str, Role], notes: list[str]
) -> pl.DataFrame:
    if name := items.by_structure(rows):
        found[name] = "item"
        notes.append(f"The items are named by {name!r}; --item changes that.")
        return rows.rename({marked(name): "item"})
    if document.index is None or not document.index.is_duplicated().any():
        raise lacks(document, ["item", *["label"] * ("label" not in rows)])
    return rows.with_columns(item=document.index)


def _with_boxes(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    """Where no column is the label, one for each option may be."""
    if "label" in rows or not (names := roles.others(rows)):
        return rows, {}
    merged, boxes = merge_boxes(pl.DataFrame(roles.take(rows, names)))
    return roles.beside(rows.drop(map(marked, names)), merged), boxes


def _answers(
    structure: Structure, named: Named, options: ReadOptions, notes: list[str]
) -> list[str]:
    """The columns that hold answers: one, or one for each question."""
    rows, label, where = structure.all_rows, named.found.get("label"), named.document.name
    chosen = options.label or (options.columns and not named.only)
    if chosen or (label and (not roles.others(rows) or options.question == label)):
        if not label and not named.answers:
            raise lacks(named.document, ["label"])
        return [label] if label else named.answers
    shared = structure.shared_items()
    likely = [
        name
        for name in roles.others(rows)
        if name not in named.parts
        and not columns.spelled(options.keep, name)
        and _may_be_answer(structure, name, shared > 0, options.verbatim)
    ]
    if label is None:
        usual = [name for name in named.answers if name in likely] or named.answers
        if len(usual) > 1 and options.question != ALL:
            raise InputError(
                f"in {where}, the label could be any of {examples(usual, 6)}: choose with --label, "
                "or give --question all"
            )
        if not usual and not (likely and (shared or "rater" in named.found)):
            raise lacks(named.document, named.lacks())
        if len(answers := usual or likely) == 1:
            notes.append(f"The label was read from {answers[0]!r}; --label changes that.")
        return answers
    _refuse_mistaken(structure, named, likely, shared)
    if options.question == ALL and "left" not in rows:
        sample = structure.rows
        grouped = scales.groups([sample["label"].alias(label), *roles.take(sample, likely)])
        alike = next(group for group in grouped if label in group)
        worded = [name for name in likely if "label" in columns.roles(columns.words(name)[-1:])]
        return [label, *(n for n in likely if n in (*alike, *worded) and not columns.hint(n))]
    for role in ("rater", "label"):
        passed = columns.likely(roles.others(rows), role)
        if passed and role in named.found and not getattr(options, role):
            taken = named.found[role]
            notes.append(
                f"The {role} was read from {taken!r}, not {examples(passed)}; "
                f"--{role} changes that."
            )
    return [label]


def _may_be_answer(structure: Structure, name: str, shared: bool, verbatim: bool) -> bool:
    """An answer differs between the raters of an item, and between the items of a rater."""
    column = structure.rows[marked(name)]
    if roles.is_incidental(name) or name.startswith("(") or not column.count():
        return False
    usual = "label" in columns.roles([name]) or (
        verbatim and columns.hint(name) in (None, "content")
    )
    if not usual and columns.hint(name) in ("filing", "condition", "content"):
        return False
    if columns.usual([name], "gold") or columns.usual([name], "question"):
        return False
    if shared and structure.is_fixed(name, "item"):
        return False
    if structure.is_fixed(name, "rater") and structure.distinct("rater") < len(column):
        return False
    return usual or not (scales.is_prose(column) or structure.telling_apart([name]))


def _refuse_mistaken(structure: Structure, named: Named, likely: list[str], shared: int) -> None:
    """Stop if the rows belie the names: the label is the item's, or the rater is an answer."""
    rows, label, rater = structure.rows, named.found["label"], named.found.get("rater", "")
    if likely and shared >= _EVIDENCE and structure.per(["item"], "label") == 1:
        raise InputError(
            f"all the raters of an item have the same {label!r}, but differ in "
            f"{examples(likely, 6)}: say which is the answer with --label"
        )
    if "item" in rows and not shared and columns.fold(rater) in ("expert", "model", "llm", "judge"):
        used = [
            set(cells.as_strings(rows[role].drop_nulls().unique())) for role in ("rater", "label")
        ]
        if len(used[0]) > 1 and used[0] <= used[1]:
            raise InputError(
                f"{rater!r} holds the same answers as {label!r}: if each column is a rater, give "
                f"--layout items-by-raters --columns {f'{rater},{label}'!r}, "
                f"or else --label {label!r}"
            )


def _refuse_pooled_files(structure: Structure, named: Named, answers: list[str]) -> None:
    """Stop if a file that was taken as one rater holds several."""
    rows = structure.all_rows
    if "item" not in rows or not 2 * structure.distinct("item", "rater") <= len(structure.rows) > 4:
        return
    names = [name for name in roles.others(rows) if name not in answers]
    known = [n for n in names if columns.hint(n) or n in columns.likely(names, "question")]
    if not structure.telling_apart(known):
        raise InputError(
            f"{named.document.name} has no rater column, yet rates the same items over and over, "
            f"so it is not one rater's file: name the column with --rater, "
            f"one of {examples(names, 8)}"
        )


def _labelled(
    part: Question, codebook: Codebook, answer: str, named: Named, options: ReadOptions
) -> pl.DataFrame:
    rows = part.rows()
    if marked(answer) in rows:
        if "label" in rows:
            rows = rows.rename({"label": marked(named.found["label"])})
        label = rows[marked(answer)].alias(answer)
        rows = rows.drop(marked(answer)).with_columns(label=read_label(rows, label, named, options))
    return codebook.change(rows, "label", partial(cells.without_codes, codes=options.missing))
