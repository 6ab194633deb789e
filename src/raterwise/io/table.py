"""What every reader takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io.codes import Codebook

Library = Literal["polars", "pandas", "pyarrow"]
Role = Literal[
    "item",
    "rater",
    "answer",
    "question",
    "about the item",
    "about the rater",
    "about the rating",
    "unused",
]


def describe_roles(roles: dict[str, Role]) -> str:
    """One line that says what each column was taken for."""
    named = ((role, [name for name in roles if roles[name] == role]) for role in get_args(Role))
    return "; ".join(f"{role}: {examples(names, 12)}" for role, names in named if names)


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about the input. Whatever is left out is recognised from its content."""

    item: str | None = None
    rater: str | None = None
    label: str | None = None
    question: str | None = None
    layout: str | None = None
    """`items-by-raters` or `raters-by-items`, for a wide table."""
    missing: Sequence[Any] = ()
    """Codes that stand for no rating: one or several. They are kept as a tuple of text."""
    columns: Sequence[Any] = ()
    """The columns that hold answers, by name or by a pattern such as `reader*`."""
    header: bool = True
    """Whether the first row names the columns. Otherwise they are numbered from 1."""
    items: Any = None
    """A table or a path with more columns about the items."""
    repeats: str = "share"
    """`last` keeps only a rater's latest answer to an item. `share` keeps them all."""
    keep: Sequence[str] = ()
    """Columns about each rating that the caller wants in `Table.kept`."""
    cluster: str | None = None
    """For comparisons, the column whose values are drawn as wholes, or `none`."""
    controls: Sequence[str] = ()
    """For comparisons, what the scores are to be adjusted for."""
    kind: str | None = None
    """The kind of answer, if the user named it."""

    @property
    def verbatim(self) -> bool:
        """Whether the answers are free text, which is never taken for numbers or lists."""
        return self.kind == "text"

    def __post_init__(self) -> None:
        # A frame's columns may be numbers.
        for name in ("item", "rater", "label", "question", "cluster"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        for name in ("missing", "columns", "keep", "controls"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, () if values is None else tuple(map(str, values)))
        if self.repeats not in ("share", "last"):
            raise InputError(f"--repeats cannot be {self.repeats!r}: give share or last")


DEFAULTS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Battles:
    """Comparisons that share prompts, or that have controls."""

    rows: pl.DataFrame
    """prompt, cluster, and beside them the left side's lead in each control."""
    prompt: str | None
    cluster: str | None
    """The input's names for the two."""
    controls: tuple[str, ...]
    asked: bool
    """Whether the user named the cluster."""
    gold_left_out: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class About:
    """The input's other columns. Where there are none, this holds nothing of the rows."""

    by_item: pl.DataFrame | None = None
    """`item` and its columns. An item may have many rows, and a blank in some of them."""
    by_rater: pl.DataFrame | None = None
    battles: Battles | None = None

    def items(self) -> pl.DataFrame | None:
        """`item`, typed as in the rows, and the columns about it: a row for each item."""
        return _one_row_each(self.by_item, "item")

    def raters(self) -> pl.DataFrame | None:
        """`rater` and the columns about them: a row for each rater."""
        return _one_row_each(self.by_rater, "rater")


def _one_row_each(rows: pl.DataFrame | None, key: str) -> pl.DataFrame | None:
    if rows is None:
        return None
    return rows.group_by(key, maintain_order=True).agg(pl.all().first(ignore_nulls=True))


@dataclass(frozen=True)
class Table:
    """Ratings as they were read, one row each, with repeats kept.

    `rows` has the columns item, rater and label, or rater, left, right and label for pairwise
    comparisons. Ids are never null. A blank label is null, and several tags are a list.
    Values from a text file are text, as written; those from a frame keep their type.
    """

    rows: pl.DataFrame
    gold: pl.DataFrame | None = None
    """Known answers that came with the export: item, label."""
    format: str = "table"
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows are not in `rows`, by reason."""
    notes: tuple[str, ...] = ()
    library: Library = "polars"
    """The library in which the caller gets tables back."""
    roles: dict[str, Role] = field(default_factory=dict)
    """What each column of the input was taken for."""
    about: About = About()
    kept: pl.DataFrame | None = None
    """The columns of `ReadOptions.keep`, named as they were asked for and aligned with `rows`."""
    predictions: pl.DataFrame | None = None
    """What a tool's models answered, which is no rating: item, model, label, score."""
    codebook: Codebook = field(default_factory=Codebook)
    """Empty, unless the reader was given a coder. Then some columns of `rows` may hold codes."""

    def decoded(self, most: int | None = None) -> "Table":
        """With values in place of any codes, and only the first rows if a number is given."""
        return replace(self, rows=self.codebook.decoded(self.rows[:most]), codebook=Codebook())

    @property
    def pairwise(self) -> bool:
        return "left" in self.rows.columns
