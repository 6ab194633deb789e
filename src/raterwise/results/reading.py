"""The options that say how to read ratings, which every function takes, and `Ratings.read`."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields
from difflib import get_close_matches
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, Self, TypedDict, TypeVar, Unpack

import polars as pl

from raterwise import io, progress
from raterwise.data import ratings as data
from raterwise.data.coding import Coder
from raterwise.engine.blocks import Array, Ints
from raterwise.engine.compiled import begin_job
from raterwise.errors import InputError
from raterwise.io.gold import sources
from raterwise.io.sources import is_paths
from raterwise.kinds.build import build
from raterwise.kinds.registry import Saved, Scheme, of_codes
from raterwise.methods.base import Method

P = ParamSpec("P")
T = TypeVar("T")


class ReadKeywords(TypedDict, total=False):
    """Reading options:
    kind: `categorical`, `ordinal`, `numeric`, `tags`, `pairwise`, `spans`, `boxes`, `polygons`,
        `masks` or `text`. Left out, it is inferred, but for `text`.
    classes: All the classes, if some got no vote or differ only by case.
    order: All the labels from lowest to highest, which makes the ratings ordinal.
    item, rater, label: The columns, where their names are unusual.
    question: Which question to read, where there are several.
    layout: `items-by-raters` or `raters-by-items`, for a wide table.
    columns: The columns that hold answers, by name or by a pattern such as `reader*`.
    header: False if the first row holds no names. The columns are then numbered from 1.
    missing: Labels that stand for no rating.
    items: A table or a path with more columns about the items.
    repeats: `last` keeps a rater's latest answer to an item. By default they share one vote.
    """

    kind: str | None
    classes: Sequence[Any] | None
    order: Sequence[Any] | None
    item: str | None
    rater: str | None
    label: str | None
    question: str | None
    layout: str | None
    columns: str | Sequence[Any]
    header: bool
    missing: str | Sequence[Any]
    items: Any
    repeats: str


_OF_FILES = {field.name: field.default for field in fields(io.ReadOptions)}


def takes_reading(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that ends in `**reading`: list those options in its help, and check them."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    own += [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=_OF_FILES.get(name), annotation=hint
        )
        for name, hint in ReadKeywords.__annotations__.items()
    ]
    names = [parameter.name for parameter in own]

    @wraps(function)
    def checked(*args: P.args, **options: P.kwargs) -> T:
        for name in options.keys() - names:
            hint = "".join(
                f": did you mean {close!r}?" for close in get_close_matches(name, names, 1)
            )
            raise TypeError(f"{function.__name__}() has no option {name!r}{hint}")
        return function(*args, **options)

    checked.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    listed = (inspect.getdoc(ReadKeywords) or "").replace("\n", "\n    ")
    checked.__doc__ = f"{inspect.getdoc(function)}\n\n{listed}"
    return checked


class Request(NamedTuple):
    """The reading options, sorted by who heeds them."""

    options: io.ReadOptions
    scheme: Scheme
    predicted: bool = False
    """Whether the user gave predictions."""

    @classmethod
    def of(
        cls, reading: ReadKeywords, method: Method | None = None, saved: Saved | None = None
    ) -> Self:
        given: dict[str, Any] = {
            name: value for name, value in reading.items() if value is not None
        }
        kind, classes, order = (given.pop(name, None) for name in ("kind", "classes", "order"))
        scheme = Scheme.of(kind, classes, order, method, saved)
        return cls(io.ReadOptions(**given, kind=kind or (saved and saved.kind)), scheme)

    def inputs(self, ratings: Any, gold: Any = None, *others: Any) -> list[Any]:
        """The paths that are read, which no output may replace."""
        return list(filter(is_paths, [ratings, *sources(gold), self.options.items, *others]))

    def gold(self, source: Any) -> pl.DataFrame | None:
        return None if source is None else io.read_gold(source, self.options)

    def read(
        self, source: Any, gold: Any = None, threads: int | None = None
    ) -> tuple[data.Ratings, io.Library]:
        """The coded ratings, and the library in which the caller gets tables back."""
        if isinstance(source, data.Ratings):
            if gold is not None or self.scheme.classes is not None or self.scheme.kind:
                raise InputError(
                    "gold, kind, classes or order does not apply to coded Ratings: "
                    "give it to Ratings.read"
                )
            return source, "polars"
        begin_job()
        known = self.gold(gold)
        progress.say("Reading the ratings")
        table = io.read(source, self.options, Coder)
        coded = build(table, self.scheme, known, threads, *self.options.keep)
        if table.predictions is not None and coded.kind.takes_probabilities and not self.predicted:
            coded = coded.noting("To use the export's predictions, also give it as --predictions.")
        return coded, table.library


class Ratings(data.Ratings):
    """Ratings that are read and coded once, to try several methods on."""

    @classmethod
    def _of(cls, coded: data.Ratings) -> Self:
        return cls(*(getattr(coded, field.name) for field in fields(coded)))

    @classmethod
    @takes_reading
    def read(cls, source: Any, *, gold: Any = None, **reading: Unpack[ReadKeywords]) -> Self:
        """Read from anything that `aggregate` takes."""
        return cls._of(Request.of(reading).read(source, gold)[0])

    @classmethod
    def from_codes(
        cls,
        item: Ints,
        rater: Ints,
        label: Array,
        *,
        n_classes: int = 0,
        kind: str | None = None,
        **options: Any,
    ) -> Self:
        """As `data.ratings.from_codes`, for class codes or, without `n_classes`, numbers."""
        return cls._of(data.from_codes(item, rater, label, of_codes(n_classes, kind), **options))
