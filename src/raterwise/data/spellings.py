"""Raters who spell the classes each in their own way: yes, Y, TRUE, 1.

Two spellings of one class are used by different raters, and meet on the same items. Two classes do
the opposite. Spellings are merged where the words bear that out, and refused where they do not:
two questions with related answers would look just the same.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from raterwise.data.labels import Labels, numbers, spelling
from raterwise.engine.blocks import Array, distinct_codes
from raterwise.errors import InputError, examples

_MOST_LABELS = 60
_YES_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"))
_HABIT = 2
"""A rater who gave a label this often is one of its users."""
_FEWEST_ITEMS = 5
_STRAY = 0.1
"""A label's users may slip into another spelling this often."""
_MOSTLY = 0.6


def _counts(code: Array, label: Array, n_labels: int) -> Array:
    """A row for each code, with how often it has each label."""
    cells = np.bincount(code * n_labels + label, minlength=(code.max() + 1) * n_labels)
    return cells.reshape(-1, n_labels).astype(np.float32)


@dataclass(frozen=True)
class _Usage:
    """Who gives which label, and where. Each matrix has a row and a column for each label."""

    item: Array
    rater: Array
    label: Array
    n_labels: int

    @cached_property
    def by_rater(self) -> Array:
        return _counts(self.rater, self.label, self.n_labels)

    @cached_property
    def by_item(self) -> Array:
        return _counts(self.item, self.label, self.n_labels)

    @cached_property
    def apart(self) -> Array:
        """Whether each of two labels has its regular users, who all but never give the other."""
        given = (self.by_rater >= _HABIT).T.astype(np.float32) @ self.by_rater
        own = given.diagonal()[:, None]
        avoids = (given <= _STRAY * own) & (2 * own > self.by_rater.sum(axis=0)[:, None])
        return avoids & avoids.T

    @cached_property
    def meetings(self) -> tuple[Array, Array]:
        """How often two labels are given to one item, and what chance would give."""
        shared = self.by_item[self.by_item.sum(axis=1) > 1]
        met = shared.T @ (shared / (shared.sum(axis=1, keepdims=True) - 1))
        totals = shared.sum(axis=0)
        return met, np.outer(totals, totals) / max(totals.sum(), 1)

    def answers_with(self, a: int, b: int) -> bool:
        """Whether the users of `a` mostly give it where others give `b`, and seldom elsewhere."""
        theirs = self.by_rater[self.rater, a] >= _HABIT
        item, said = self.item[theirs], self.label[theirs] == a
        there = self.by_item[item, b]
        if len(np.unique(item[said & (there > 0)])) < _FEWEST_ITEMS:
            return False
        elsewhere = said[there == 0]
        rate = np.average(said, weights=there)
        return bool(rate > _MOSTLY and len(elsewhere) and rate > 2 * elsewhere.mean())

    def lined_up(self, a: int, b: int) -> bool:
        return self.answers_with(a, b) and self.answers_with(b, a)

    def vocabularies(self) -> list[Array]:
        """The sets of two or more labels that are in regular use and have no rater in common."""
        together = self.by_rater.T @ self.by_rater > 0
        group, totals = _groups(together), self.by_rater.sum(axis=0)
        sets = [np.flatnonzero(group == one) for one in np.unique(group)]
        return [own for own in sets if (totals[own] >= _FEWEST_ITEMS).sum() > 1]


def _groups(linked: Array) -> Array:
    """For each label, the first of those that it is linked to, directly or not.

    Most runs come by here, and importing SciPy's graphs would take longer than many of them.
    """
    reach = linked | linked.T | np.eye(len(linked), dtype=bool)
    return np.linalg.matrix_power(reach, len(reach)).argmax(axis=1)


def _same_class(usage: _Usage, words: list[str]) -> Array:
    """Which two labels are one class, by their use and by their words."""
    ways = _YES_NO[:-1] if any(w.isdigit() and w not in "01" for w in words) else _YES_NO
    side = {word: at for way in ways for at, word in enumerate(way)}
    whole = {word for way in ways if set(way) <= set(words) for word in way}
    same = np.zeros_like(apart := usage.apart)
    for (a, one), (b, other) in combinations(enumerate(words), 2):
        if one in side and other in side:
            # A digit may be a code for either answer, so it has more to prove.
            least = 1.0 if one.isdigit() or other.isdigit() else 0.5
            met, chance = usage.meetings
            meet = met[a, b] >= least * chance[a, b] - 0.5
            distinct_ways = apart[a, b] or {one, other} <= whole
            same[a, b] = side[one] == side[other] and meet and distinct_ways
        elif apart[a, b] and (one + other).isalpha():
            shortened = one.startswith(other) or other.startswith(one)
            same[a, b] = shortened and usage.lined_up(a, b)
    return same


def _refuse_dialects(usage: _Usage, labels: pl.Series) -> None:
    sets = usage.vocabularies()
    clashes = [
        pair
        for pair in combinations(sets, 2)
        if np.all([usage.by_item[:, own].any(axis=1) for own in pair], axis=0).sum()
        >= _FEWEST_ITEMS
    ]
    pairs = np.argwhere(np.triu(usage.apart))
    lined_up = (pair[:, None] for pair in pairs if usage.lined_up(*pair))
    if (clash := clashes[0] if clashes else next(lined_up, None)) is not None:
        one, other = (examples(labels.gather(own), 4) for own in clash)
        raise InputError(
            f"on the same items, some raters answer {one} and others {other}: if these are the "
            "same classes, spell them alike; if not, list all the classes with --classes"
        )


def reconciled(labels: pl.Series, sample: Callable[[], Array]) -> Labels | None:
    """Merge the raters' own spellings of each class, or None if all the labels are classes.

    `sample` gives rows of item, rater and label, for some whole items. Labels that are all numbers
    are left alone, since raters differ in which part of a scale they use.
    """
    if not 2 < len(labels) <= _MOST_LABELS or not np.isnan(numbers(labels)).any():
        return None
    item, rater, label = sample()
    usage = _Usage(item, distinct_codes(rater, rater.max() + 1)[1], label, len(labels))
    words = spelling(labels).to_list()
    if not (same := _same_class(usage, words)).any():
        _refuse_dialects(usage, labels)
        return None
    # Whole words are kept, and then those of the busiest raters, so that one way of spelling stays.
    users = usage.by_rater > 0
    busy, first = usage.by_rater.sum(axis=1) @ users, users.argmax(axis=0)
    order = sorted(range(len(words)), key=lambda at: (len(words[at]) == 1, -busy[at], first[at]))
    group = _groups(same)
    best = {group[at]: at for at in reversed(order)}
    kept, code = np.unique([best[one] for one in group], return_inverse=True)
    values = labels.gather(kept)
    _refuse_dialects(replace(usage, label=code[label], n_labels=len(kept)), values)
    merged = "; ".join(
        f"{examples(labels.filter(code == at), 6)} as {values[at]!r}"
        for at in np.flatnonzero(np.bincount(code) > 1).tolist()
    )
    note = f"Raters' own spellings were merged: {merged}. To keep them apart, list the classes."
    return Labels(values, code.astype(np.int32), (note,))
