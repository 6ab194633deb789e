"""The default model of spans, boxes and outlines, and their plain vote."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import polars as pl

from raterwise.data.ratings import Ratings, has_gold, raters_per_item
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, bin_sums
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.beliefs import (
    Beliefs,
    Counts,
    Options,
    Skill,
    expected_counts,
    tally,
)
from raterwise.kinds.structured.calibration import Calibration, Trials
from raterwise.kinds.structured.objects import area, common_area, find_objects, touching
from raterwise.kinds.structured.verdicts import (
    RECORD,
    Decided,
    StructuredPosterior,
    past_moments,
)
from raterwise.kinds.structured.votes import weighed_votes
from raterwise.methods.base import ANY_KIND, Fit, Method

if TYPE_CHECKING:
    from raterwise.kinds.structured.parts import Parts

N_MOMENTS = RECORD + len(Counts._fields)
_ROUNDS = 6
_MODEST = Calibration(0.6, -0.3)
"""Raters stumble over the same things, which the beliefs take to be independent."""
_PLAUSIBLE = 0.3
"""Only objects above this test the confidences, since the others are seldom shown."""
_WORTH_KEEPING = 0.34
"""A part raises the expected F1 if its chance is over half of that F1."""


class _Choice(NamedTuple):
    """For each object."""

    mark: Ints
    option: Ints
    confidence: Floats
    tied: Bools


def _choose(block: Block, ids: pl.Series, beliefs: Beliefs) -> _Choice:
    objects, options, (one, other, _) = beliefs.objects, beliefs.options, beliefs.objects.links
    of, size = objects.of, len(objects.item)
    lot = groups.lots(block, ids)[objects.answer * ~beliefs.of_gold]
    near = bin_sums(one, objects.links.overlap * beliefs.say[other], len(of))
    score = beliefs.score + 1e-3 * near - 1e3 * beliefs.of_gold
    place = pl.DataFrame(objects.marks.bounds).hash_rows().to_numpy() if len(of) else of
    mark, unplaced = groups.best(of, score, place, lot, size)
    namer, unnamed = groups.best(of, beliefs.named[options.own], options.own, lot, size)
    option = options.own[namer]
    confidence = beliefs.real * beliefs.placed[mark] * beliefs.named[option]
    return _Choice(mark, option, confidence.clip(0, 1), unplaced | unnamed)


def _trials(block: Block, ids: pl.Series, beliefs: Beliefs) -> Trials:
    (known, _, close, named), found = beliefs.against_gold(), _choose(block, ids, beliefs)
    right = (close[found.mark] >= 0.5) * named[found.option]
    known &= found.confidence > _PLAUSIBLE
    return Trials(beliefs.objects.item[known], found.confidence[known], right[known])


def _outdone(block: Block, beliefs: Beliefs, kind: "Parts", found: _Choice, kept: Bools) -> Bools:
    """Which objects overlap a surer one, in a way that no rater's own marks on the two do."""
    objects, bounds = beliefs.objects, beliefs.objects.marks.bounds
    order = np.flatnonzero(kept)[np.argsort(objects.item[kept], kind="stable")]
    start = groups.offsets(np.bincount(objects.item[kept], minlength=len(block.gold)))
    items = np.arange(len(block.gold))
    a, b = order[touching(start, bounds[found.mark[order]], items, items)[1:]]
    lot = objects.marks.part[found.mark] / len(kind.marks.part)
    surer = found.confidence.round(9) + 1e-10 * lot
    a, b = a[surer[a] < surer[b]], b[surer[a] < surer[b]]
    one, other = bounds[found.mark[a]], bounds[found.mark[b]]
    covered = common_area(one, other) / np.minimum(area(one), area(other))
    label = beliefs.options.label[found.option]
    rivals = kind.are_rivals(covered, label[a] == label[b])
    a, b, rows = a[rivals], b[rivals], groups.offsets(np.diff(block.start)[objects.item])
    (pair, of_a), (_, of_b) = groups.members(rows, a), groups.members(rows, b)
    first, second = objects.view[2, of_a], objects.view[2, of_b]
    nested = (first >= 0) & (second >= 0) & (common_area(bounds[first], bounds[second]) > 0)
    return np.isin(np.arange(len(kept)), a[bin_sums(pair, nested, len(a)) == 0])


def _decide(
    block: Block, ids: pl.Series, beliefs: Beliefs, kind: "Parts", calibration: Calibration | None
) -> Decided:
    """Without a calibration it is a plain vote, which keeps what half of the raters marked."""
    objects, options, n_items = beliefs.objects, beliefs.options, len(ids)
    item, of, found = objects.item, objects.of, _choose(block, ids, beliefs)
    given, tied = beliefs.votes > 0, found.tied
    if calibration is None:
        kept = beliefs.real > 0.5 - groups.SAME
        tied = tied | (beliefs.real < 0.5 + groups.SAME)
    else:
        found = found._replace(confidence=calibration(found.confidence) * given)
        # The likeliest part is better than none, unless it is likelier still that there is none.
        needed = np.exp(bin_sums(item, np.log1p(-beliefs.real), n_items))[item] < found.confidence
        likeliest = found.confidence >= groups.maxima(item, found.confidence, n_items)[item]
        kept = (found.confidence >= _WORTH_KEEPING) | (needed & likeliest)
    known = has_gold(block)[item]
    kept &= ~known
    kept &= ~_outdone(block, beliefs, kind, found, kept)
    mark, option, confidence, _ = found
    fit = np.where(known, 1, beliefs.fit_of(mark))
    gold = np.flatnonzero(beliefs.of_gold)
    mark[of[gold]], option[of[gold]], kept[of[gold]] = gold, options.own[gold], True
    confidence = np.where(known, kept, confidence)

    parts = kind.parts_at(objects.marks, mark, options.label[option])
    blended = (kept & ~known & (np.bincount(of) > 1))[of]
    if blended.any():
        parts = kind.blended(parts, objects, mark, beliefs.say * blended)
    rated = ~beliefs.of_gold
    raters = groups.as_lists(of[rated], pl.Series(beliefs.rater[rated]), len(item))
    raters = raters.list.unique(maintain_order=True)
    table = {"item": item, "part": parts.to_struct(), "confidence": confidence, "kept": kept}
    rows = pl.DataFrame({**table, "raters": raters}).sort("item", "part")
    chosen = rows.filter("kept")
    label = groups.as_lists(chosen["item"].to_numpy(), chosen["part"], n_items)
    # One imagined rater is in doubt of one part, so that no empty label is quite sure.
    doubt = 0.25 ** raters_per_item(block) * (calibration is not None)
    right = bin_sums(item, confidence * kept * fit, n_items)
    real = np.maximum(beliefs.real, confidence) * kept + confidence * ~kept
    size = bin_sums(item, kept + real, n_items)
    nothing = np.exp(bin_sums(item, np.log1p(-confidence.clip(max=1 - 1e-9)), n_items))
    likeness = np.where(right > 0, 2 * right / (size + doubt).clip(1e-9), nothing * (1 - doubt))
    return Decided(label, likeness, bin_sums(item, tied & kept, n_items) > 0, rows)


@dataclass(frozen=True)
class ObjectModel(Method):
    """A few rounds of EM between `Beliefs` and the raters' `Skill`. Copies share one vote."""

    name = "objects"
    kinds = ANY_KIND
    weighted: bool = True

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        kind, blocks, ids = cast("Parts", ratings.kind), ratings.blocks, ratings.items
        objects = blocks.map(find_objects, kind)
        layout = objects, blocks.map(Options.among, objects), kind
        if not self.weighted:
            return Fit(blocks.map(_decide, ids, Deferred(Beliefs, (*layout, None)), kind, None))
        voting, copies = weighed_votes(ratings)
        counts = past = past_moments(ratings)[:, RECORD:].T
        skill = Skill.of(Counts(*past), np.zeros((max(len(kind.classes), 1),) * 2))
        for _ in range(_ROUNDS):
            own, cells = voting.sum(expected_counts, Deferred(Beliefs, (*layout, skill)), skill)
            skill = Skill.of(Counts(*(counts := past + own)), cells)
        beliefs, calibration = Deferred(Beliefs, (*layout, skill)), _MODEST
        if ratings.n_gold:
            calibration = calibration.fitted(voting.each(_trials, ids, beliefs))
        estimates = voting.map(_decide, ids, beliefs, kind, calibration)
        tallies = Deferred(tally, (beliefs,))
        posterior = StructuredPosterior(ratings, tallies, estimates, copies, counts.T)
        return Fit(estimates, iterations=_ROUNDS, posterior=posterior)
