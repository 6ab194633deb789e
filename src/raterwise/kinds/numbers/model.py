"""The default for numbers: a bias, a gain and a noise for each rater, and no say for outliers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raterwise.analysis.copies import Copies, find_copies
from raterwise.data.ratings import Ratings, has_gold, item_of
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Ints, Local, add, dot
from raterwise.kinds.numbers import memory
from raterwise.kinds.numbers.copies import true_copies
from raterwise.kinds.numbers.correction import Correction, GoldSums, fit_correction
from raterwise.kinds.numbers.frame import Frame, Votes, frame_of, locate, votes_of
from raterwise.kinds.numbers.items import Regression, regress
from raterwise.kinds.numbers.lessons import Lessons
from raterwise.kinds.numbers.parameters import Levels, LevelSums, Parameters, rows
from raterwise.kinds.numbers.posterior import NumberPosterior
from raterwise.kinds.numbers.raters import Raters, disattenuated, m_step
from raterwise.methods.base import NUMBERS, Fit, Iterative
from raterwise.methods.driver import Run, iterate
from raterwise.methods.groups import rater_groups

STAGES_WITH_GOLD = 2
"""The first leaves the gold aside, to find the line that brings it to the crowd's scale."""


@dataclass(frozen=True)
class RobustScale(Iterative):
    """Rater j gives item i, whose level on the crowd's scale is tᵢ, the answer

        xᵢⱼ = bⱼ + gⱼ·tᵢ + √dᵢ·σⱼ·ε,    ε ~ N(0, 1), or now and then an outlier,
        truthᵢ = shift + slope·tᵢ + an error that all raters share.

    Bias b, gain g and noise σ are the rater's own, and the difficulty d is the item's. The priors
    are b ~ N(0, ·), g ~ N(1, 0 or −1, ·), scaled inverse χ² for σ² and d, and Student's t for t and
    for the shared error. Only gold moves the second line from truth = t, and adds its `Lessons`.

    The E step weighs each rating by g²/σ², and foretells it from the item's other witnesses. The M
    step regresses each rater on those forecasts, so nobody vouches for themselves or their copies.
    With b = 0, g = 1 and d = 1 it is the model of [Raykar2010].
    """

    name = "robust-scale"
    kinds = NUMBERS
    tol: float = 5e-3

    def fit(self, ratings: Ratings, seed: int = 0, copies: Copies | None = None) -> Fit:
        blocks, history = ratings.blocks, ratings.history
        blank = np.zeros((ratings.n_raters, len(memory.COLUMNS)))
        moments, located = blank if history is None else history.moments, blocks.map(locate)
        frame = frame_of(ratings, located, least_unit=memory.usual_noise(moments))
        if copies is None:
            copies = find_copies(ratings, frame.distance)
            copies = true_copies(ratings) if copies.likely else copies
        votes = blocks.map(votes_of, located, frame, copies.witness)
        work = 1.0 * ratings.per_rater[copies.source < 0]
        frame = frame._replace(panel=work.sum() ** 2 / dot(work, work))
        past = memory.remembered(moments, frame)
        if moments.any():
            alone = self._em(ratings, frame, votes, memory.remembered(blank, frame))
            past = memory.still_holding(past, alone[1], alone[0].params.raters.typical)
        run, evidence = self._em(ratings, frame, votes, past)
        posterior = NumberPosterior(ratings, run.params, votes, run.state, evidence, past, copies)
        return run.fit(
            ratings.estimate(rows, votes, run.state, run.params, ratings.level),
            rater_columns=posterior.columns,
            notes=posterior.notes(),
            posterior=posterior,
        )

    def _em(
        self, ratings: Ratings, frame: Frame, votes: Local, past: Regression
    ) -> tuple[Run[Parameters], Regression]:
        """The run, whose state is the items' levels, and all the evidence on the raters."""
        blocks, groups, evidence = ratings.blocks, rater_groups(ratings), past

        def update(sums: _Sums, old: Parameters) -> tuple[Parameters, float]:
            nonlocal evidence
            levels = Levels.of(sums.items)
            batch = disattenuated(sums.raters, levels.variance)
            batch = batch._replace(squares=batch.squares.clip(frame.rounding * batch.freedom))
            evidence = add(batch, past)
            raters, moved = m_step(old.raters, evidence, past, groups, levels.variance)
            return old._replace(raters=raters, levels=levels), moved

        raters, levels = Raters.unknown(ratings.n_raters), Levels(0.0, frame.variance + 1)
        fitted = Parameters(frame, ratings.n_items, ratings.n_gold, raters, levels)
        centres: Local | None = Deferred(_medians, (votes,))
        iterations = 0
        for stage in range(STAGES_WITH_GOLD if ratings.n_gold else 1):
            if stage:
                on_gold = blocks.sum(_on_gold, ratings.n_raters)
                groups = _linked(groups, on_gold > 0)
                fitted = fitted._replace(lessons=Lessons.open_to(on_gold))
            given = votes, stage > 0
            run = iterate(self, blocks, _e_step, update, fitted, given=given, state=centres)
            centres, iterations = run.state, iterations + run.iterations
            fitted = _corrected(ratings, votes, centres, run.params)
        return run._replace(params=fitted, iterations=iterations), evidence


class _Sums(NamedTuple):
    raters: Regression
    items: LevelSums


def _medians(_block: Block, votes: Votes) -> Floats:
    return votes.median


def _e_step(
    _block: Block, fitted: Parameters, votes: Votes, with_gold: bool, centre: Floats
) -> tuple[_Sums, Floats]:
    habits, line = fitted.raters.habits, fitted.to_truth
    pooled, parts = fitted.pool(votes, centre)
    sure = with_gold * line.slope**2 / (line.scatter + 1e-3 * fitted.raters.typical)
    by_rater = regress(votes, habits, pooled, parts, (votes.gold - line.shift) / line.slope, sure)
    return _Sums(by_rater, fitted.levels.sums(pooled)), pooled.level.copy()


def _on_gold(block: Block, n_raters: int) -> Ints:
    return np.bincount(block.rater[has_gold(block)[item_of(block)]], minlength=n_raters)


def _linked(groups: Ints, met_gold: Bools) -> Ints:
    """The groups of raters, in which those who have only the gold for company are one."""
    lone = met_gold & (np.bincount(groups)[groups] == 1)
    return np.where(lone, groups[lone.argmax()], groups)


def _gold_sums(block: Block, votes: Votes, centre: Floats, fitted: Parameters) -> GoldSums:
    known = has_gold(block)
    found = fitted.estimate(votes, centre)
    level, variance, _, difficulty, dispute, table = (part[known] for part in found)
    level, scale = level + fitted.levels.offset, np.sqrt((1 + difficulty) / 2)
    terms = np.vstack([np.ones(len(level)), level, votes.gold[known] - level, table.T]) / scale
    excess = dispute.sum() / fitted.n_gold - found.dispute.sum() / fitted.n_items
    return GoldSums(len(level), terms @ terms.T, (variance / scale**2).sum(), excess)


def _corrected(
    ratings: Ratings, votes: Local, centres: Local | None, fitted: Parameters
) -> Parameters:
    """With the line from the crowd's scale to the truth."""
    line = Correction()
    if ratings.n_gold:
        sums = ratings.blocks.sum(_gold_sums, votes, centres, fitted)
        if len(fitted.lessons.raters):
            fitted = fitted._replace(lessons=fitted.lessons.learnt(sums.products, sums.items))
            sums = ratings.blocks.sum(_gold_sums, votes, centres, fitted)
        line = fit_correction(
            sums, fitted.unseen_scatter, fitted.levels.mean, fitted.levels.variance
        )
    return fitted._replace(to_truth=line._replace(shift=float(line(fitted.levels.offset))))
