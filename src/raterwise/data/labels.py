"""Which spellings are one label, which are blank, and which are numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from raterwise.data.coding import positions
from raterwise.engine.blocks import Array
from raterwise.errors import InputError, examples

MOST_CLASSES = 10_000
MOST_SPELLINGS = 5 * MOST_CLASSES
"""More different labels than this can only be measurements, whose spelling does not matter."""
_WHOLE = re.compile(r"([+-]?\d+)\.0*")
_PERCENT = re.compile(r"([+-]?\d*[.,]?\d+)\s*%")
_NO_ANSWER = (
    r"^(n[ad]|nan|null|none|nil|missing|blank|empty|skip|skipped|unrated|unknown|unsure|unclear"
    r"|(no|not|un)(answer|answered|rating|rated|response|opinion|idea|sure|applicable|available)"
    r"|(i?dont|i?donot|cant|cannot)(know|tell|say|judge|rate)|idk|dk|tbd)$"
)
"""What people and programs write for no answer, without its spaces and punctuation."""
_ONLY_MARKS = r"^([-‐–—_?./\s]+|#[a-z/0]+[!?])$"
"""Dashes, question marks and the like, or a spreadsheet's error."""


def _key(text: str) -> str:
    text = normalize("NFC", text).strip().lower().replace("−", "-")
    if "%" in text and (percent := _PERCENT.fullmatch(text)):
        text = percent[1].replace(",", ".")
    return whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text


def spelling(labels: pl.Series) -> pl.Series:
    """What is left of a label without its case, its surrounding spaces, and `.0` or `%`."""
    texts = labels.cast(pl.String).to_list()
    return pl.Series([text and _key(text) for text in texts], dtype=pl.String)


def numbers(labels: pl.Series) -> Array:
    """Each label's value, or NaN where it is not a finite number."""
    if not labels.dtype.is_numeric():
        labels = labels.cast(pl.String)
    values = labels.cast(pl.Float64, strict=False).to_numpy(writable=True)
    if labels.dtype == pl.String and len(odd := np.flatnonzero(np.isnan(values))):
        values[odd] = spelling(labels[odd]).cast(pl.Float64, strict=False).to_numpy()
    values[~np.isfinite(values)] = np.nan
    return values


def blank(labels: pl.Series) -> Array:
    """Which labels say nothing: null, NaN, or only spaces."""
    if labels.dtype.is_float():
        return labels.is_nan().fill_null(True).to_numpy()
    if labels.dtype.is_numeric():
        return labels.is_null().to_numpy()
    return np.array([not text or text.isspace() for text in labels.cast(pl.String).to_list()], bool)


def match(labels: pl.Series, classes: pl.Series) -> Array:
    """The class of each label, or -1: the class spelled just so, else the one spelled alike."""
    exact = positions(labels, classes)
    if (exact >= 0).all():
        return exact.astype(np.int32)
    keys = spelling(classes)
    clear = np.flatnonzero(keys.is_unique().to_numpy())
    alike = np.append(clear, -1)[positions(spelling(labels), keys[clear])]
    return np.where(exact >= 0, exact, alike).astype(np.int32)


def no_answer(labels: pl.Series, classes: pl.Series | None = None) -> Array:
    """Which labels are blank, or are `N/A`, `skip`, `?` or their like and none of the `classes`."""
    found = np.array(blank(labels))
    if labels.dtype.is_numeric():
        return found
    text = labels.cast(pl.String).str.strip_chars().str.to_lowercase()
    letters = text.str.replace_all(r"[\s\p{P}<>]", "")
    at = (letters.str.contains(_NO_ANSWER) | text.str.contains(_ONLY_MARKS)).arg_true().to_numpy()
    if classes is not None and len(classes) and len(at):
        at = at[match(labels.gather(at), classes) < 0]
    found[at] = True
    return found


def is_percent(labels: pl.Series) -> Array:
    """Which labels end in a percent sign."""
    if labels.dtype.is_numeric():
        return np.zeros(len(labels), bool)
    return labels.cast(pl.String).str.contains(r"\d\s*%\s*$").fill_null(False).to_numpy()


@dataclass(frozen=True)
class Labels:
    """The distinct answers, and how the spellings in the input map to them."""

    values: pl.Series
    code: Array
    """For each spelling, its place in `values`, or -1 for a blank."""
    notes: tuple[str, ...] = ()
    left_out: Counter[str] = field(default_factory=Counter)
    """How many of the ratings with no label have another reason than a blank."""


def _declined(spellings: pl.Series, unused: Array) -> tuple[str, ...]:
    if not unused.any() or (words := spellings.filter(unused & ~blank(spellings))).is_empty():
        return ()
    return (
        f"{examples(words, 6)}: taken as no rating, and counted with the blank labels. "
        "To make one a class, list it with the classes.",
    )


def _unanswered(spellings: pl.Series) -> Array:
    """The blanks and, among numbers, `N/A` and its like. Among words that may be a class."""
    if spellings.dtype.is_numeric():
        return blank(spellings)
    values = numbers(spellings)
    if (words := np.isnan(values)).all():
        return blank(spellings)
    percent = is_percent(spellings)
    plain = values[~words & ~percent]
    if (values[percent] > 1).any() and (plain % 1 > 0).any() and plain.max() <= 1:
        raise InputError(
            f"the ratings mix percentages ({examples(spellings.filter(percent))}) with fractions "
            f"({examples(spellings.filter(~words & ~percent))}): write them all in one way"
        )
    if not words.any():
        return words
    unused = words.copy()
    unused[words] = no_answer(spellings.filter(words))
    return unused if (~words).sum() > max((words & ~unused).sum(), 1) else blank(spellings)


def found_labels(spellings: pl.Series, counts: Array) -> Labels:
    """Merge the spellings of each answer under its shortest, then commonest, one.

    Answers that are all numbers come in order of value, and others in order of text.
    """
    unused = _unanswered(spellings)
    filled, notes = np.flatnonzero(~unused), _declined(spellings, unused)
    given = spellings[filled]
    code = np.full(len(spellings), -1, np.int32)
    if given.dtype.is_numeric() or not 0 < len(given) < MOST_SPELLINGS:
        code[filled] = np.arange(len(filled))
        return Labels(given, code, notes)
    texts = given.cast(pl.String).to_list()
    uses = Counter[str]()
    for text, count in zip(texts, counts[filled].tolist(), strict=True):
        uses[text.strip()] += count
    best: dict[str, str] = {}
    for text in sorted(uses, key=lambda text: (len(text), -uses[text], text)):
        best.setdefault(_key(text), text)
    keys = sorted(best)
    if not np.isnan(value := numbers(pl.Series(keys))).any():
        keys = [keys[at] for at in np.argsort(value, kind="stable")]
    place = {key: at for at, key in enumerate(keys)}
    code[filled] = [place[_key(text)] for text in texts]
    if given.dtype == pl.String:
        values = pl.Series(given.name, [best[key] for key in keys])
    else:  # Another type keeps its own values: the one spelled best stands for the others.
        row = {text.strip(): at for at, text in enumerate(texts)}
        values = given.gather([row[best[key]] for key in keys])
    if len(values) == len(given):
        return Labels(values, code, notes)
    others = (text for text in texts if text != best[_key(text)])
    note = (
        "Labels that differ only by case, surrounding spaces or a trailing .0 or % were merged: "
        f"{examples(others)}. To keep them apart, list the classes."
    )
    return Labels(values, code, (*notes, note))


def listed_labels(spellings: pl.Series, classes: Sequence[Any] | pl.Series) -> Labels:
    """Map the spellings to classes that the user listed, in the user's order."""
    if isinstance(classes, str):
        raise InputError(f"give the classes as a list, not as the text {examples([classes])}")
    values = classes if isinstance(classes, pl.Series) else pl.Series(list(classes), strict=False)
    if values.is_empty() or blank(values).any() or values.is_duplicated().any():
        raise InputError(f"list each class once, and none blank: got {examples(values, 8)}")
    empty = no_answer(spellings, values)
    code = np.where(empty, -1, match(spellings, values)).astype(np.int32)
    if (stray := (code < 0) & ~empty).any():
        raise InputError(
            f"the ratings hold {examples(spellings.filter(stray))}, not among the listed classes "
            f"{examples(values, 8)}: list it too, or mark it as no rating with --missing"
        )
    return Labels(values, code, _declined(spellings, empty))
