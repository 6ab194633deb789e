"""The files of an export, and what the readers of all tools ask of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from raterwise.io import cells, columns, roles
from raterwise.io.document import Document
from raterwise.io.table import ReadOptions, Role


class Export:
    def __init__(self, documents: Sequence[Document], options: ReadOptions) -> None:
        self.documents, self.options, self.first = documents, options, documents[0]
        names: dict[str, str] = {}
        for document in documents:
            for name in document.columns:
                names.setdefault(columns.fold(name), name)
        self.header = list(names.values())
        """Every column of any of the documents."""

    def chosen(self, role: str, default: str) -> str:
        """The column of the item or the rater: the user's choice, or else the format's own."""
        name = getattr(self.options, role)
        return columns.given(self.header, name, role, self.first.name) if name else default

    def item_field(
        self, default: str, *inside: str, first: Sequence[dict[str, Any]] = ()
    ) -> Callable[[dict[str, Any]], Any]:
        """How to get a record's item: from the field that the user named, perhaps a nested one."""
        if self.options.item is None:
            return lambda record: record.get(default)
        first = first or [document.records[0] for document in self.documents if document.records]
        places = {name: "" for record in first for name in record}
        places |= {
            name: key for key in inside for record in first for name in record.get(key) or ()
        }
        name = columns.given(list(places), self.options.item, "item", self.first.name)
        return lambda record: ((record.get(key) or {}) if (key := places[name]) else record).get(
            name
        )

    def stack(self, *names: str) -> pl.DataFrame:
        """Load these columns of all the documents as text, null where one lacks a column.

        The column `(file)` has the position of each row's document.
        """
        parts = []
        for position, document in enumerate(self.documents):
            own = {columns.fold(name): name for name in reversed(document.columns)}
            own |= {name: name for name in document.columns}
            found = {name: own.get(name) or own.get(columns.fold(name)) for name in names}
            table = document.select([name for name in found.values() if name])
            blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
            part = {
                name: cells.as_strings(table[at]) if at else blank for name, at in found.items()
            }
            parts.append(pl.DataFrame(part).with_columns(pl.lit(position).alias("(file)")))
        return pl.concat(parts)

    def load(
        self, item: str, rater: str, *names: str, data: Sequence[str] = (), key: str = "", time: str
    ) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Role]]:
        """These columns; each row's item and rater, with what is wanted beside them; the roles.

        `data` is the user's own, `key` the tool's id for a submission, and `time` when it was made.
        """
        wanted = [*self.options.keep, *[time] * (self.options.repeats == "last")]
        own = [column for name in wanted if (column := columns.spelled(self.header, name))]
        keys = [key] * bool(key and len(self.documents) > 1)
        table = self.stack(item, rater, *names, *data, *own, *keys)
        work = pl.DataFrame({"item": table[item], "rater": table[rater]})
        work = work.with_columns(table[name].alias("key") for name in keys)
        work = roles.beside(work, (table[n] for n in dict.fromkeys([*data, *own]) if n != item))
        found: dict[str, Role] = {} if self.options.item else dict.fromkeys(data, "about the item")
        found[columns.spelled(self.header, item) or item] = "item"
        found[columns.spelled(self.header, rater) or rater] = "rater"
        return table, work, found


def prefixed(names: Iterable[str], prefix: str) -> list[str]:
    return [name for name in names if name.casefold().startswith(prefix.casefold())]


def answered(*names: str) -> dict[str, Role]:
    return dict.fromkeys(names, "answer")


def flag(column: pl.Series) -> pl.Series:
    return cells.word(column).is_in(["true", "1", "1.0"]).fill_null(False)


def reason(where: pl.Series, why: str) -> pl.Series:
    """A `skip` column."""
    return pl.select(pl.when(where).then(pl.lit(why))).to_series()


def varying(table: pl.DataFrame, item: pl.Series, names: Sequence[str]) -> list[str]:
    """The columns that differ between rows of one item, and so are answers and not its data."""
    structure = roles.Structure(roles.beside(item.to_frame("item"), (table[n] for n in names)))
    return [name for name in names if not structure.is_fixed(name, "item")]


def is_free_text(name: str, label: pl.Series) -> bool:
    """Is the column empty, or a box for remarks?"""
    head = label.head(10_000)
    return not label.count() or is_remark(name, head.filter(head != "{}").to_list(), len(head))


def is_remark(name: str, answers: Sequence[Any], asked: int) -> bool:
    """Tell remarks from a question about comments, which most raters answer in a few ways."""
    if not columns.is_remark(name):
        return False
    return 2 * len(answers) < asked or len(set(map(str, answers[:10_000]))) > 10


def with_label(work: pl.DataFrame, label: Callable[..., pl.Series], *args: Any) -> Any:
    """The rows of a question whose labels are worked out only if it is chosen."""
    return lambda: work.with_columns(label=label(*args))
