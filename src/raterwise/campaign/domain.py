"""Which domain of answers a campaign has, and how its answers reach a method."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.campaign.roster import Roster
from raterwise.data.labels import MOST_CLASSES
from raterwise.data.ratings import Ratings, from_codes, split
from raterwise.engine.blocks import Array, Floats, Ints, PerBlock
from raterwise.errors import InputError, examples
from raterwise.forks import refuse_if_forked
from raterwise.kinds.base import Kind
from raterwise.kinds.classes.domain import ClassList
from raterwise.kinds.domain import Domain
from raterwise.kinds.numbers.domain import Scale
from raterwise.kinds.pairs.domain import Comparisons
from raterwise.kinds.pairs.online import OnlinePairs
from raterwise.kinds.tags.domain import MOST_TAGS, TagList
from raterwise.methods.base import Fit, Method

__all__ = ["OnlinePairs"]


def is_number(value: object) -> bool:
    """Whether `value` is a finite number, which True and False are not."""
    try:
        return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    except OverflowError:  # An integer that no float can hold.
        return False


def amount(value: float, what: str) -> float:
    """A budget or a price."""
    if not (is_number(value) and value >= 0):
        raise InputError(f"{what} must be a number from 0 up, not {examples([value])}")
    return float(value)


def whole(value: object, what: str, least: int = 0, most: int = 2**63 - 1) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = "up" if most > 10**9 else f"to {most:,}"
        raise InputError(
            f"{what} must be a whole number from {least} {limit}, not {examples([value])}"
        )
    return int(value)


def _names(given: Iterable[object], noun: str, fewest: int, most: int) -> tuple[object, ...]:
    names = Roster(noun).fresh(given)
    if not fewest <= len(names) <= most:
        raise InputError(f"list from {fewest} to {most:,} {noun} names, not {len(names):,}")
    # Not with polars, which would hang a forked worker as it opens a store.
    if any(not str(name).strip() for name in names):
        raise InputError(f"a {noun} is blank: give it a name")
    return tuple(names)


def domain_from(
    classes: Iterable[object] | None = None,
    scale: Iterable[float] | None = None,
    tags: Iterable[object] | None = None,
    pairs: object = None,
) -> Domain:
    """Check what the user gave to say what a rating is."""
    if sum(one is not None and one is not False for one in (classes, scale, tags, pairs)) != 1:
        raise InputError(
            'give either classes=["yes", "no"], scale=(1, 5), tags=[...] or pairs=True, '
            "to say what a rating is"
        )
    if classes is not None:
        return ClassList(_names(classes, "class", 2, MOST_CLASSES))
    if tags is not None:
        return TagList(_names(tags, "tag", 1, MOST_TAGS))
    if scale is not None:
        ends = list(scale) if isinstance(scale, Iterable) else []
        if len(ends) != 2 or not all(map(is_number, ends)) or ends[0] >= ends[1]:
            raise InputError(
                f"scale must be the lowest and the highest rating, such as (1, 5), "
                f"not {examples([scale])}"
            )
        return Scale(float(ends[0]), float(ends[1]))
    return Comparisons()


def encode(domain: Domain, label: object, item: Any = None) -> float:
    """The value of one answer, spelled in any way that a file may hold it."""
    if (value := domain.value(label, item)) is not None:
        return value
    refuse_if_forked()
    text = str(label).encode(errors="replace").decode()
    return float(domain.parse(pl.Series([None if label is None else text], dtype=pl.String))[0])


def squared_distance(domain: Domain, values: Floats) -> tuple[Array, Callable[..., Floats]]:
    """The values as codes, and the function for those."""
    kind, codes = domain.coded(values)
    return codes, lambda a, b: kind.distance(a, b) ** 2


def covering(kind: Kind, labels: Array, truth: Array) -> tuple[Domain, Floats, Floats]:
    """The least domain that holds these coded labels, then their values and those of the truth."""
    for domain in (ClassList, Scale, TagList, Comparisons):
        if found := domain.covering(kind, labels, truth):
            return found
    raise InputError(f"a campaign takes classes, numbers, tags or pairs, and these are {kind.name}")


class Fitted(NamedTuple):
    items: Ints
    """Those that have `estimates`."""
    estimates: Floats
    fit: Fit


def as_ratings(
    domain: Domain, answers: Array, n_raters: int, gold: Floats, ends: Ints | None = None
) -> Ratings:
    """From records of item, rater and value. `ends` has the two items of each pair."""
    kind, codes = domain.coded(np.append(answers["value"], gold))
    labels, known = np.split(codes, [len(answers)])
    ratings = from_codes(
        answers["item"], answers["rater"], labels, kind, n_raters=n_raters, gold=known
    )
    if ends is None:
        return ratings
    pairs = pl.DataFrame(ends[ratings.item_ids()], ["first", "second"], orient="row")
    items = split(pairs.to_struct("item"), list(ratings.blocks.parts))
    return replace(ratings, items=PerBlock(items))


def fit_values(domain: Domain, ratings: Ratings, method: Method, seed: int) -> Fitted:
    with progress.listening(lambda doing: None):
        fit = ratings.kind.fit(ratings, method, seed)
    return Fitted(*domain.estimates(ratings, fit), fit)
