"""What a reader finds in the input: one question or several, of which the user picks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns
from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.roles import FILE, Structure, marked
from raterwise.io.table import About, ReadOptions, Role, Table

ALL = "all"
MOST_QUESTIONS = 50
"""A column with more values than this names items, not questions."""


@dataclass(frozen=True)
class Question:
    """One thing that raters were asked."""

    name: str
    rows: Callable[[], pl.DataFrame]
    """Gives the ids and the label, and other columns `roles.beside` them. An export may add `skip`
    (why the row is left out), `is_gold` (the answer itself is the gold), `known` (the gold of the
    row's item) and `key` (the tool's id for the submission)."""
    aliases: tuple[str, ...] = ()
    minor: bool = False
    """Free text and the like, which is read only if asked for by name."""
    tags: bool = False
    """Whether lists stay lists even if nobody chose more than one."""
    marks: bool = False
    """Whether its answers are spans or shapes, which give way to any other question."""
    wording: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    """What is not among its rows at all, by reason."""
    roles: dict[str, Role] = field(default_factory=dict)
    """The roles that columns have when this question is the one read."""
    predictions: Callable[[], pl.DataFrame | None] | None = None


@dataclass(frozen=True)
class Reading:
    """The questions of an input, and what they have in common."""

    questions: Sequence[Question]
    notes: Sequence[str] = ()
    roles: dict[str, Role] = field(default_factory=dict)
    """The roles that the layout itself settles. The rest are judged from the rows."""
    about: About = field(default_factory=About)
    """Columns that the input gives once for each item or rater, and not beside the rows."""
    format: str = "table"
    where: str = "the input"
    otherwise: str = ""
    """What to give if the questions are not questions after all."""
    table: Callable[[Question], Table] = lambda q: Table(q.rows(), left_out=q.left_out)
    marks: bool = False
    """Whether the user asked for spans or shapes."""
    asked: str | None = None
    """The question that another option than `--question` has named."""
    structure: Structure = field(default_factory=lambda: Structure(pl.DataFrame()))
    """That of all the rows, as far as the reader has worked it out, with their codebook."""


def choose(reading: Reading, wanted: str | None) -> Question:
    questions = reading.questions
    main = [question for question in questions if not question.minor] or questions
    if not main:
        raise InputError(
            f"{reading.where} holds no answers: export it again once raters have submitted"
        )
    if wanted is None or (wanted == ALL and all(q.name != ALL for q in questions)):
        found, problem = [q for q in main if q.marks == reading.marks] or main, "several questions"
    else:
        found = (
            [q for q in questions if q.name == wanted]
            or [q for q in questions if fold(q.name) == fold(wanted)]
            or [q for q in questions if fold(wanted) in map(fold, (*q.aliases, q.wording))]
        )
        problem = f"{'more than one' if found else 'no'} question {wanted!r}"
    if len(found) == 1:
        return found[0]
    shown = found or main
    listed = [repr(q.name) + f" ({examples([q.wording])})" * bool(q.wording) for q in shown[:40]]
    more = f" and {len(shown) - 40} more" * (len(shown) > 40)
    raise InputError(
        f"{reading.where} has {problem}: give --question one of {', '.join(listed)}{more}"
        + f", or {ALL}" * (wanted != ALL and len(main) > 1)
        + reading.otherwise
    )


def not_read(documents: Sequence[Document]) -> list[str]:
    """A note on the files of a folder that were passed over, if there were any."""
    names = [PurePath(document.name).name.removesuffix(".sheet") for document in documents]
    return [f"No ratings were read from {examples(names, 5)}."] if names else []


def is_gold(document: Document) -> bool:
    """Is the file or sheet named as one of known answers?"""
    return bool(columns.usual([PurePath(document.name).stem], "gold"))


def without_questions(names: list[str], options: ReadOptions) -> list[str]:
    """A column `question` may name the items, but not once the user has asked for one."""
    if not options.question or columns.spelled(names, options.question):
        return names
    rest = [name for name in names if fold(name) != "question"]
    return rest if columns.usual(rest, "item") else names


def asking_column(structure: Structure, names: Sequence[str], options: ReadOptions) -> str | None:
    """The column that says which question, or under which condition, each row answers."""
    rows, names = structure.all_rows, [n for n in names if not columns.spelled(options.keep, n)]
    named = columns.likely(names, "question")
    conditions = [name for name in names if columns.hint(name) == "condition"]
    if "left" in rows:  # A pair is compared on many prompts, and they are all one question.
        names = named = [name for name in named if not columns.roles([name])]
    wanted = options.question
    if wanted not in (None, ALL):
        for name in [*named, *conditions, *names]:
            if columns.spelled(_levels(rows, name), wanted):
                return name
    for name in named:
        # Raters may be given a question each, and then nobody repeats an item.
        asked_apart = not columns.roles([name]) and not structure.is_fixed(name, "item")
        splits = structure.per(structure.vote, marked(name)) > 1
        if (asked_apart or splits) and len(_levels(rows, name)) > 1:
            return name
    for name in structure.telling_apart([name for name in names if not may_name_items(name)]):
        if name == FILE and _are_updates(structure, options):
            continue
        # The same questions are put about most items. Parts of an item have names of their own.
        levels = len(_levels(rows, name))
        crossed = levels < 2 * structure.per(structure.subject, marked(name))
        if levels > 1 and (crossed or name == FILE) and not is_pooled(structure, name):
            return name
    return None


def may_name_items(name: str) -> bool:
    return columns.is_maker(name) or "item" in columns.roles([name])


def is_pooled(structure: Structure, name: str) -> bool:
    """Are the repeats that a column tells apart still repeats: rounds, or a few by accident?"""
    hint = columns.hint(name)
    return hint == "round" or (hint != "condition" and structure.repeated_share() < 0.1)


def _are_updates(structure: Structure, options: ReadOptions) -> bool:
    """Do the files hold the same work again, as two downloads of one sheet do?"""
    if options.repeats == "last" or "label" not in structure.rows:
        return True
    votes = structure.distinct(*structure.vote)
    changed = structure.distinct(*structure.vote, "label") - votes
    return structure.repeated_share() < 0.5 or changed < 0.1 * (len(structure.rows) - votes)


def _levels(rows: pl.DataFrame, name: str) -> list[str]:
    """The values of a column, unless they are too many to be questions."""
    column = rows[marked(name)]
    if not cells.is_plain(column.dtype):
        return []
    if column.head(10_000).n_unique() > MOST_QUESTIONS or column.n_unique() > MOST_QUESTIONS:
        return []
    return list(dict.fromkeys(_tidy(column.drop_nulls().unique(maintain_order=True))))


def _tidy(levels: pl.Series) -> pl.Series:
    """One spelling for a question that was typed in several cases."""
    text = levels.cast(pl.String).str.strip_chars().to_frame("text")
    return text.select(pl.first("text").over(pl.col("text").str.to_lowercase())).to_series()


def split(whole: Question, name: str | None, several: bool) -> list[Question]:
    """A question for each value of a column, if any. `several` says that there are other wholes."""
    if name is None:
        return [whole]
    rows = whole.rows()
    column = rows[marked(name)].cast(pl.String)
    distinct = column.drop_nulls().unique(maintain_order=True)
    asked = cells.spread(column, distinct, _tidy(distinct))
    rest, sizes = rows.drop(marked(name)), dict(asked.value_counts().iter_rows())
    return [
        Question(
            level + f"/{whole.name}" * several,
            partial(lambda level: rest.filter(asked == level), level),
            left_out=whole.left_out | {"other question": len(rows) - sizes[level]},
            roles=whole.roles | {name: "question"},
        )
        for level in _levels(rows, name)
    ]


def otherwise(found: dict[str, Role], asking: str, across: bool = False) -> str:
    """How to say that the values of a column are no questions."""
    if asking != FILE:
        return f"; {asking!r} names them. Or give {remedies(found, [asking], across)}"
    fixes = "; they are the files. Or give --repeats last if later files correct earlier ones"
    if makers := [name for name in found if found[name] == "rater" and columns.is_maker(name)]:
        both = ",".join([*(name for name, role in found.items() if role == "item"), *makers])
        fixes += f", or --item {both!r} if each file is a rater"
    return fixes


def remedies(found: dict[str, Role], names: Sequence[str], across: bool = False) -> str:
    """The options that say what columns are, if they tell repeats apart and are no questions."""
    ids = [name for name, role in found.items() if role == "item"]
    both = ",".join([*ids, *names])
    fixes = [f"--item {both!r} if they are different items"] * (bool(ids) and not across)
    used = [name for part in ("item", "rater", "answer") for name in found if found[name] == part]
    listed = ",".join(used) if len(used) < 9 else ",".join(used[:3]) + ",..."
    return ", or ".join([*fixes, f"--columns {listed!r} if they are repeats"])


def with_files(parts: list[pl.DataFrame], documents: Sequence[Document]) -> list[pl.DataFrame]:
    """Say beside the rows which file they are from, since each may be a question."""
    names = [PurePath(document.name).stem for document in documents]
    if len(set(names)) < len(names):
        names = [document.name for document in documents]
    dtype = pl.Enum(list(dict.fromkeys(names)))
    files = (pl.lit(name, dtype).alias(marked(FILE)) for name in names)
    return [part.with_columns(file) for part, file in zip(parts, files, strict=True)]
