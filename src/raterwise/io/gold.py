"""Known answers that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from raterwise.errors import InputError, examples
from raterwise.forks import refuse_if_forked
from raterwise.io import cells, columns
from raterwise.io.battles import prompt_column
from raterwise.io.document import Document
from raterwise.io.frames import from_pandas, from_values, library_of
from raterwise.io.opening import documents
from raterwise.io.questions import without_questions
from raterwise.io.roles import beside
from raterwise.io.table import DEFAULTS, ReadOptions

_REVIEW = "item", "votes", "decision"
"""The columns of the workbook's review sheet. Its other sheets hold no known answers."""


def read_gold(gold: Any, options: ReadOptions = DEFAULTS) -> pl.DataFrame:
    """Read item, label from a mapping, a pandas Series indexed by item, a table or a path.

    A list of several such sources is stacked. The names in `options` are tried first. Any table
    of two columns will do.
    """
    refuse_if_forked()
    if (several := sources(gold))[0] is not gold:
        return cells.join([read_gold(source, options) for source in several])
    if library_of(gold) == "pandas" and getattr(gold, "ndim", 2) == 1:
        gold = pl.select(item=from_pandas(gold.index.to_series()), label=from_pandas(gold))
    elif isinstance(gold, np.ndarray) and gold.ndim == 1:
        gold = pl.DataFrame({"item": np.arange(len(gold)), "label": from_values(gold.tolist())})
    elif isinstance(gold, Mapping) and not _by_column(gold):
        gold = pl.select(item=from_values(list(gold)), label=from_values(list(gold.values())))
    opened = documents(gold)
    if reviews := [document for document in opened if document.has(*_REVIEW)]:
        return cells.join([_decisions(document, options) for document in reviews])
    return cells.join([_read(document, options) for document in opened])


def sources(gold: Any) -> list[Any]:
    """The sources in what was given as gold: several, or itself."""
    several = isinstance(gold, list | tuple) and gold and all(map(_is_source, gold))
    return list(gold) if several else [gold]


def _is_source(part: Any) -> bool:
    """Is this member of a list a source of its own, as opposed to a pair or a record?"""
    if isinstance(part, Mapping):
        return _by_column(part) or "item" not in columns.roles(map(str, part))
    if isinstance(part, list | tuple):
        return all(isinstance(row, list | tuple | Mapping) for row in part)
    return True


def _by_column(gold: Mapping[Any, Any]) -> bool:
    lists = all(isinstance(column, list) for column in gold.values())
    return lists and len(gold) == 2 and "item" in columns.roles(map(str, gold))


def _decisions(document: Document, options: ReadOptions) -> pl.DataFrame:
    item, _, decision = (str(columns.spelled(document.columns, name)) for name in _REVIEW)
    table = document.select([item, decision])
    table = table.filter(cells.as_strings(table[decision]).str.strip_chars() != "")
    if table.is_empty():
        raise InputError(f"{document.name} has no decision yet: fill some in, and save the file")
    return _known(table, document, options)


def _read(document: Document, options: ReadOptions) -> pl.DataFrame:
    sides = columns.sides(document.columns)
    ids = columns.likely(document.columns, "item")
    if sides and options.item is None and (not ids or prompt_column(ids)):
        return _read_pairs(document, options, *sides)
    parts = document.joined(options.item)
    among = without_questions(document.columns, options)
    item = None if parts else _column(document, among, options.item, "item")
    rest = [column for column in document.columns if column not in (item, *parts)]
    # Beside a rater, a column named after the question holds ratings and not the truth.
    own = "rater" not in columns.roles(rest) and columns.spelled(rest, options.question or "")
    label = own or _column(document, rest, None, "gold")
    label = label or _column(document, rest, options.label or options.question, "label")
    label = label or (rest[0] if len(rest) == 1 and not document.parse else None)
    by_index = document.index is not None and not item and len(document.columns) != 2
    if label and parts:
        table = document.select([*parts, label])
        table = pl.select(item=cells.joined_ids(table[parts], document.written), label=table[label])
    elif label and by_index:
        table = pl.DataFrame({"item": document.index, "label": document.select([label])[label]})
    elif item and label:
        document.refuse_repeated([item, label])
        table = document.select([item, label])
    elif document.parse and len(document.records) == 1:  # A JSON object from item to label.
        row = document.select(document.columns).row(0)
        table = pl.DataFrame({"item": document.header, "label": row})
    else:
        table = _two_columns(document, item, label)
    if options.question and not own and label:
        others = [name for name in rest if name != label]
        table = table.filter(_answers_to(options.question, document, others))
    return _known(table, document, options)


def _known(table: pl.DataFrame, document: Document, options: ReadOptions) -> pl.DataFrame:
    item_ids, labels = table.get_columns()
    labels = cells.without_codes(cells.read_labels(labels, document, options), options.missing)
    return pl.DataFrame({"item": cells.clean_ids(item_ids, document.written), "label": labels})


def _answers_to(question: str, document: Document, names: list[str]) -> pl.Series | bool:
    """Which rows answer the question, where a column says what each row answers."""
    named = columns.likely(names, "question")
    for name in dict.fromkeys([*named, *names]):
        asked = cells.word(cells.as_strings(document.select([name])[name]))
        same = (asked == columns.fold(question)).fill_null(False)
        # A column `question` with a new text in most rows is what the items ask.
        if same.any() or (name in named and asked.n_unique() <= max(len(asked) / 2, 1)):
            return same
    return True


def _read_pairs(document: Document, options: ReadOptions, left: str, right: str) -> pl.DataFrame:
    """Known outcomes of comparisons. Each item is a list of the two ids, with any prompt beside."""
    rest = [column for column in document.columns if column not in (left, right)]
    label = _column(document, rest, None, "gold") or _column(document, rest, options.label, "label")
    label = left if columns.fold(left) == "winner" else label
    if label is None:
        raise InputError(f"the gold {document.name} needs a column label, with each pair's winner")
    prompts = [n for n in rest if prompt_column([n]) or columns.spelled([n], options.cluster or "")]
    table = document.select(list(dict.fromkeys([left, right, label, *prompts])))
    ids = (cells.clean_ids(table[side], document.written) for side in (left, right))
    labels = cells.without_codes(table[label], options.missing)
    return beside(
        pl.select(item=pl.concat_list(*ids), label=labels), map(table.get_column, prompts)
    )


def _column(document: Document, names: list[str], name: str | None, role: str) -> str | None:
    if name and (column := columns.spelled(names, name)):
        return column
    fix = "name the columns item and label"
    return columns.find(names, role, None, f"the gold {document.name}", fix)


def _two_columns(document: Document, item: str | None, label: str | None) -> pl.DataFrame:
    if len(document.columns) != 2:
        found = examples(document.columns, 12) or "no columns"
        raise InputError(f"the gold needs columns item and label, but {document.name} has {found}")
    first, second = document.columns
    table = document.select(
        [second, first] if item == second or label == first else [first, second]
    )
    if document.delimiter and not item and not label:
        number = cells.as_numbers(pl.Series([second]))
        lengths = table[first].str.len_chars()
        like_an_id = any(map(str.isdigit, first)) and len(first) in lengths
        if number.count() or second in table[second] or like_an_id:  # There is no header.
            return pl.concat([pl.DataFrame({first: [first], second: [second]}), table])
    return table
