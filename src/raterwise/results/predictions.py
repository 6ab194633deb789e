"""Read classifiers' predictions from tables, files and Label Studio exports."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl
import polars.selectors as cs

from raterwise import io
from raterwise.errors import InputError
from raterwise.io import cells, columns
from raterwise.io.document import Document
from raterwise.io.items import with_ids_apart
from raterwise.io.opening import documents
from raterwise.io.sources import is_paths

_LONG = {
    "label": ("label", "class", "prediction", "predicted"),
    "probability": ("probability", "prob", "p", "score", "confidence"),
    "model": ("model", "classifier"),
}


def _is_column(values: Any) -> bool:
    return getattr(values, "ndim", 0) == 1 or (isinstance(values, list) and not is_paths(values))


def named(given: Any) -> dict[str, Any]:
    """Each source by its name. A mapping of lists of single values is one table."""
    if given is None:
        return {}
    if isinstance(given, Mapping) and not any(map(_is_column, given.values())):
        return {str(name): source for name, source in given.items()}
    if isinstance(given, list | tuple) and not any(
        isinstance(row, Mapping | list) for row in given
    ):
        return {str(own) if is_paths(own) else str(n): own for n, own in enumerate(given, 1)}
    return {"predictions": given}


def _with_items(document: Document, options: io.ReadOptions) -> pl.DataFrame:
    """The table, with its ids in a first column `item`."""
    if not document.columns:
        raise InputError(f"{document.name} is empty: give the predictions with a header row")
    likely = columns.likely(document.columns, "item")
    ids, table = with_ids_apart(document, options.item or "item", likely)
    rest = table.drop("item", *document.joined(options.item), strict=False)
    return pl.DataFrame([ids, *rest]).drop_nulls("item")


def _table(source: Any, options: io.ReadOptions) -> pl.DataFrame:
    opened = documents(source)
    if not any(document.has("data") and document.has("annotations") for document in opened):
        return cells.join([_with_items(document, options) for document in opened])
    if (made := io.read(source, replace(options, keep=())).predictions) is None:
        raise InputError(f"{opened[0].name} holds no predictions for this question: leave them out")
    return made.unique(["item", "model"], keep="last", maintain_order=True)


def _by_model(name: str, table: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """A long table as item, label and probability for each model. Any other stays as it is."""
    found = {
        role: next(filter(None, (columns.spelled(table.columns, own) for own in names)), None)
        for role, names in _LONG.items()
    }
    others = table.drop("item", *filter(None, found.values())).select(~cs.nested())
    numeric = sum(column.cast(pl.Float64, strict=False).count() > 0 for column in others)
    if not (found["label"] and found["probability"]) or numeric > 1:
        yield name, table
        return
    for key, own in table.group_by(found["model"] or pl.lit(name), maintain_order=True):
        title = name if not found["model"] else f"{name}: {key[0]}"
        yield title, own.select("item", label=found["label"], probability=found["probability"])


def read_predictions(given: Any, options: io.ReadOptions) -> dict[str, pl.DataFrame]:
    """A table for each classifier, as `data.probabilities.with_predictions` takes them."""
    tables = ((name, _table(source, options)) for name, source in named(given).items())
    return dict(pair for name, table in tables for pair in _by_model(name, table))
