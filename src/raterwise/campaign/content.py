"""The columns that a campaign keeps about its items, and which of them raters are shown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from raterwise.campaign.events import ColumnsGiven, Medium
from raterwise.campaign.roster import Id, Roster
from raterwise.errors import InputError, examples
from raterwise.io import columns

MOST_CHARACTERS = 1_000_000
USUAL: dict[Medium, tuple[str, ...]] = {
    "text": ("text", "content", "sentence"),
    "image": ("image_url", "image url", "imageurl", "img_url", "image", "img"),
    "audio": ("audio_url", "audio"),
    "video": ("video_url", "video"),
}
_ENDINGS = {
    "image": (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".bmp"),
    "audio": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".webm"),
    "video": (".mp4", ".m4v", ".webm", ".ogv", ".mov"),
}
_ITEMS_PER_EVENT = 100

Show = Sequence[str] | Mapping[str, Medium] | None


class Content(NamedTuple):
    """Plain text, the address of an image, or both."""

    text: str | None = None
    image: str | None = None


class Part(NamedTuple):
    """One column of an item, as raters see it. The value of a medium is its address."""

    name: str
    medium: Medium
    value: str


class Card(NamedTuple):
    """An item's columns, and those of them that are shown."""

    columns: dict[str, Any]
    shown: dict[str, Medium]

    @property
    def parts(self) -> list[Part]:
        values = ((name, medium, self.columns[name]) for name, medium in self.shown.items())
        return [Part(name, medium, str(v)) for name, medium, v in values if v is not None]

    @property
    def content(self) -> Content:
        """Several texts are joined, each under its name."""
        parts, several = self.parts, list(self.shown.values()).count("text") > 1
        texts = [f"{p.name}:\n" * several + p.value for p in parts if p.medium == "text"]
        image = next((part.value for part in parts if part.medium == "image"), None)
        return Content("\n\n".join(texts) if texts else None, image)


def media(names: Sequence[str], show: Show) -> dict[str, Medium]:
    """Only a column that is named, or has a usual name, is shown: another may hold the answer."""
    usual = {
        medium: [column for name in words if (column := columns.spelled(names, name))]
        for medium, words in USUAL.items()
    }
    if show is None:
        return {found[0]: medium for medium, found in usual.items() if found}
    shown: dict[str, Medium] = {}
    for name in [show] if isinstance(show, str) else show:
        column = columns.given(names, name, "text", "the list of items")
        usually: Medium = next((m for m in usual if column in usual[m]), "text")
        shown[column] = show[name] if isinstance(show, Mapping) else usually
    for odd in set(shown.values()) - USUAL.keys():
        raise InputError(f"a column is shown as {examples(get_args(Medium), 4)}, not {odd!r}")
    return shown


def card_of(item: Id, given: object, show: Show) -> Card:
    """From a value of `content=`. Left to itself, a mapping is shown whole."""
    if isinstance(given, Mapping):
        row = plain_values(given)
        return Card(row, media(list(row), list(row) if show is None else show))
    content = given if isinstance(given, Content) else Content(given)  # type: ignore[arg-type]
    if not all(part is None or isinstance(part, str) for part in content):
        raise InputError(
            f"the content of item {examples([item])} must be text, a Content(text, image) or a "
            f"mapping of columns, not {examples([given])}"
        )
    return Card(content._asdict(), {"text": "text", "image": "image"})


def plain_values(row: Mapping[Any, object]) -> dict[str, Any]:
    return {str(name): _plain(value) for name, value in row.items()}


def _plain(value: object) -> object:
    """What a store gives back unchanged."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _is_file(address: str, medium: Medium) -> bool:
    """Whether it is a path that stays within a folder, on any system."""
    path = PureWindowsPath(address)
    within = not (path.anchor or ".." in path.parts or "://" in address or "\0" in address)
    return within and path.suffix.lower() in _ENDINGS[medium]


def checked(item: Id, card: Card) -> Card:
    if sum(len(str(value)) for value in card.columns.values() if value) > MOST_CHARACTERS:
        raise InputError(
            f"item {examples([item])} has over {MOST_CHARACTERS:,} characters: shorten it"
        )
    for _, medium, address in card.parts:
        if medium != "text" and not (is_url(address) or _is_file(address, medium)):
            raise InputError(
                f"the {medium} of item {examples([item])} is {examples([address])}, which a "
                "rater's browser cannot fetch: give an http:// or https:// address, or the path "
                f"of such a file within one folder, such as day1/a{_ENDINGS[medium][0]}"
            )
    return card


def as_events(cards: Mapping[int, Card]) -> Iterator[ColumnsGiven]:
    """Items that follow one another with the same columns share events."""
    for (names, shown), run in groupby(cards, lambda n: (list(cards[n].columns), cards[n].shown)):
        while items := list(islice(run, _ITEMS_PER_EVENT)):
            values = {name: [cards[item].columns[name] for item in items] for name in names}
            yield ColumnsGiven(items, values, shown)


class Catalogue:
    """The cards of a campaign's items, left in the events that brought them."""

    def __init__(self) -> None:
        self.events: list[ColumnsGiven] = []
        self._places: dict[int, tuple[ColumnsGiven, int]] = {}
        self._table: pl.DataFrame | None = None

    def add(self, event: ColumnsGiven) -> None:
        self.events.append(event)
        self._table = None
        self._places.update((item, (event, at)) for at, item in enumerate(event.items))

    def card(self, item: int) -> Card:
        if item not in self._places:
            return Card({}, {})
        event, at = self._places[item]
        return Card({name: values[at] for name, values in event.columns.items()}, event.shown)

    def column(self, name: str, n_items: int) -> list[Any]:
        values = [None] * n_items
        for event in self.events:
            for item, value in zip(event.items, event.columns.get(name, ()), strict=False):
                values[item] = value
        return values

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for event in self.events for name in event.columns))

    def table(self, items: Roster) -> pl.DataFrame | None:
        """`item` and every column that holds anything. The owner's page asks again and again."""
        if self._table is not None and len(self._table) == len(items):
            return self._table
        names = [name for name in self.names if name != "item"]
        found = [pl.Series(name, self.column(name, len(items)), strict=False) for name in names]
        found = [column for column in found if column.null_count() < len(column)]
        if found:
            self._table = pl.DataFrame([items.decode(np.arange(len(items))), *found])
        return self._table
