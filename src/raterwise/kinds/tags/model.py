"""Tags as yes-or-no questions, for the class model or any other method for classes.

A rater who leaves a tag out says that it does not apply. Tags are taken as independent, so the
probability that a whole list is right is the product of its tags' (binary relevance).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.analysis.copies import Copies, find_copies
from raterwise.data.ratings import History, Ratings, concatenated, recoded
from raterwise.engine.blocks import Array, Block, Floats, Ints, Local, PerBlock, bin_sums
from raterwise.kinds.classes.independent import Independent
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.classes.labels import decide
from raterwise.kinds.classes.model import ClassModel
from raterwise.kinds.classes.online import OnlineClasses
from raterwise.kinds.tags.online import OnlineTags
from raterwise.kinds.tags.sets import holding, mismatches
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method, Posterior

DECISION = np.dtype([("applies", bool), ("tied", bool), ("probability", float)])
"""The estimates have one for each item and tag."""
N_CELLS = 4
"""In a history, `truth` is the tag, and `answer` is 2·(it applied) + (it was given)."""
_YES_OR_NO = Classes.numbered(2)
_MOST_JUDGED = 5_000_000
"""Raters are judged on the commonest tags, up to about this many yes-or-no answers."""


def _history_of(tags: Ints, history: History | None) -> History | None:
    """That of these tags together, as one of yes-or-no answers."""
    if history is None or not (own := np.isin(history.truth, tags)).any():
        return None
    cells, at = np.unique(history.rater[own] * N_CELLS + history.answer[own], return_inverse=True)
    counts = bin_sums(at, history.count[own])
    return History.of_cells(cells // N_CELLS, cells // 2 % 2, cells % 2, counts)


def _question(ratings: Ratings, bits: Array, tag: int) -> Ratings:
    """The ratings of whether this tag applies."""
    asked = recoded(ratings, holding(bits, tag), _YES_OR_NO)
    return replace(asked, history=_history_of(np.array([tag]), ratings.history))


def _copies(ratings: Ratings, bits: Array) -> Copies:
    """On whole lists. By a rare tag alone, two raters who hardly give it would seem to copy."""
    return find_copies(ratings, partial(mismatches, bits))


def _fits(
    ratings: Ratings, bits: Array, fit: Callable[[Ratings], Fit]
) -> Iterator[tuple[Ratings, Fit]]:
    for tag in range(len(ratings.classes)):
        progress.say(f"Fitting tag {tag + 1} of {len(ratings.classes)}")
        asked = _question(ratings, bits, tag)
        with progress.listening(lambda _: None):
            found = fit(asked)
        yield asked, found


def _decided(block: Block, ids: pl.Series, estimates: Floats) -> Array:
    found = np.empty(len(estimates), DECISION)
    found["applies"], _, found["tied"] = decide(block, ids, estimates)
    found["probability"] = estimates[:, 1]
    return found


def _side_by_side(_block: Block, *by_tag: Array) -> Array:
    return np.stack(by_tag).T


def fit_tags(ratings: Ratings, bits: Array, method: Method, seed: int) -> Fit:
    """Decide each tag by itself. `bits` are those of the distinct answers."""
    by_tag, iterations, converged = [], 0, True
    copies, each = None, partial(method.fit, seed=seed)
    if isinstance(method, Auto):
        copies = _copies(ratings, bits)
        each = partial(ClassModel(method.max_iter, method.tol).fit, copies=copies)
    for asked, fit in _fits(ratings, bits, each):
        by_tag.append(asked.blocks.map(_decided, asked.items, fit.estimates))
        iterations, converged = max(iterations, fit.iterations), converged and fit.converged
    estimates = ratings.blocks.map(_side_by_side, *by_tag)
    posterior = TagPosterior(ratings, bits, copies)
    return Fit(estimates, fit.probabilistic, {}, {}, iterations, converged, posterior=posterior)


def confidence(estimates: Array) -> Floats:
    """The probability that every tag of an item, given or withheld, is right."""
    product = np.ones(len(estimates))
    for tag in estimates.T:
        product *= np.where(tag["applies"], tag["probability"], 1 - tag["probability"])
    return product.clip(0, 1)


def _end_to_end(_block: Block, *blocks: Block) -> Block:
    return concatenated(blocks)


def _repeated(_block: Block, ids: pl.Series, times: int) -> pl.Series:
    return pl.concat([ids] * times)


def _added_by_item(_block: Block, by_question: Floats, n_tags: int) -> Floats:
    return by_question.reshape(n_tags, -1).sum(axis=0)


class _Unhedged(ClassModel):
    """For the verdicts, which do not ask how sure a label is."""

    def hedged(self, ratings: Ratings, core: Independent, copies: Copies) -> tuple[Local, float]:
        return core.probabilities, 0.0


@dataclass(frozen=True)
class TagPosterior(Posterior):
    """The class model's, whichever method gave the labels."""

    ratings: Ratings
    bits: Array
    found_copies: Copies | None

    @cached_property
    def copies(self) -> Copies:
        return self.found_copies or _copies(self.ratings, self.bits)

    @cached_property
    def _judged(self) -> Ints:
        ratings = self.ratings
        tags, most = range(len(ratings.classes)), max(_MOST_JUDGED // ratings.n_votes, 1)
        votes = np.array([ratings.per_class @ holding(self.bits, tag) for tag in tags])
        return np.argsort(-votes.round(6), kind="stable")[:most]

    @cached_property
    def _together(self) -> Ratings:
        """The judged tags as one job, in which each block has its items once for each tag."""
        ratings, tags = self.ratings, self._judged
        asked = (_question(ratings, self.bits, tag).blocks.parts for tag in tags)
        return replace(
            ratings,
            blocks=ratings.blocks.replaced(ratings.blocks.map(_end_to_end, *map(PerBlock, asked))),
            items=ratings.blocks.map(_repeated, ratings.items, len(tags)),
            kind=_YES_OR_NO,
            n_items=ratings.n_items * len(tags),
            unrated=None,
            history=_history_of(tags, ratings.history),
        )

    @cached_property
    def _of_classes(self) -> Posterior:
        with progress.listening(lambda _: None):
            return cast(Posterior, _Unhedged().fit(self._together, copies=self.copies).posterior)

    def raters(self) -> Columns:
        """Each item and tag is one question, so ticking everything or nothing scores 0."""
        columns = dict(self._of_classes.raters())
        counted = r"( \d+ )items([.,])", "${1}decisions on a tag$2"
        reason = pl.Series(columns["reason"]).str.replace(*counted)
        return columns | {"reason": reason.str.replace("Ratings that", "Decisions on a tag that")}

    def gain(self) -> Local:
        """That of the judged tags, added up."""
        return self._together.blocks.map(_added_by_item, self._of_classes.gain(), len(self._judged))

    def online(self) -> OnlineTags:
        ratings = self.ratings
        given = ratings.per_class @ np.unpackbits(self.bits, 1, len(ratings.classes), "little")
        each = cast(OnlineClasses, self._of_classes.online())
        return OnlineTags((given + 1) / (ratings.n_votes + 2), each)

    def history(self) -> History:
        """Each tag is fitted again, since keeping every tag's model would take too much memory."""
        parts, each = [], partial(ClassModel().fit, copies=self.copies)
        for tag, (_, fit) in enumerate(_fits(self.ratings, self.bits, each)):
            rater, truth, answer, count, _ = cast(Posterior, fit.posterior).history()
            parts.append((rater, np.full(len(rater), tag), 2 * truth + answer, count))
        return History.of_cells(*map(np.concatenate, zip(*parts, strict=True)))
