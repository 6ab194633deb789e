"""The tables of a ranking, which are about the items and not about the pairs."""

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Array, Block, Floats, Ints, bin_sums
from raterwise.intervals import normal
from raterwise.kinds.pairs.bradley_terry import Ranking
from raterwise.kinds.pairs.draws import outcome_chances
from raterwise.kinds.pairs.habits import known_gaps, win_probability
from raterwise.kinds.pairs.outcomes import OUTCOMES, outcome

SAME_SCORE = 1e-7


def _outcomes(block: Block) -> Floats:
    """For each pair: the first item's wins, the second's, and their ties."""
    cell = len(OUTCOMES) * item_of(block) + outcome(block.label)
    counts = bin_sums(cell, block.weight, len(OUTCOMES) * len(block.gold))
    return counts.reshape(-1, len(OUTCOMES))


def _rank_ranges(low: Floats, high: Floats, group: Ints) -> dict[str, Ints]:
    """The best and the worst rank of each item, if every score lies within its interval."""
    sizes, apart = np.bincount(group), group * (high.max() - low.min() + 1)
    ends, low, high = np.cumsum(sizes)[group], low + apart, high + apart
    return {
        "rank_low": 1 + ends - np.searchsorted(np.sort(low), high, "right"),
        "rank_high": ends - np.searchsorted(np.sort(high), low),
    }


def _ranks(scores: Floats, group: Ints) -> Ints:
    """From 1 in each group. Scores that hardly differ share the best of their ranks."""
    order, place = np.lexsort((-scores, group)), np.arange(len(scores))
    starts = np.searchsorted(group[order], group[order])
    lower = np.diff(scores[order], prepend=0) < -SAME_SCORE
    return (1 + np.maximum(np.maximum.accumulate(place * lower) - starts, 0))[np.argsort(order)]


def ranked_items(ratings: Ratings, ranking: Ranking, seed: int) -> pl.DataFrame:
    """The label is the score. The best item of the largest group comes first."""
    progress.say("Working out the intervals")
    graph, board, size = ranking.curvature.graph, ranking.board, len(ranking.scores)
    first, second, tied = np.concatenate(list(ratings.blocks.each(_outcomes))).T.copy()
    sides = {"wins": (first, second), "losses": (second, first), "ties": (tied, tied)}
    record = {name: graph.by_item(*both).astype(np.int64) for name, both in sides.items()}
    if board:
        scores, margin = board.value[:size], board.margins(ratings.level)[:size]
    else:
        scores = ranking.scores
        margin = normal(ratings.level) * np.sqrt(ranking.curvature.variances(seed))
    low, high, rank = scores - margin, scores + margin, _ranks(scores, graph.group)
    columns: dict[str, Array] = {
        **{"label": scores, "low": low, "high": high, "ratings": np.sum([*record.values()], 0)},
        **{"rank": rank, "group": graph.group + 1, **record},
        **_rank_ranges(low, high, graph.group),
    }
    if board and board.raw is not None:
        columns["raw"] = board.raw[:size]
    order = np.lexsort((rank, graph.group))
    table = pl.DataFrame({"item": graph.items[order]} | {n: c[order] for n, c in columns.items()})
    if columns["ratings"].all():
        return table
    return table.with_columns(
        pl.when(pl.col("ratings") > 0).then(pl.exclude("item", "ratings", *record))
    )


def sureness(estimates: Floats) -> Floats:
    """The probability that the item with the higher score is the better of its pair."""
    from scipy.special import ndtr, stdtr

    gap, variance, *freedom = estimates.T
    errors = np.abs(gap) / np.sqrt(variance)
    return stdtr(freedom[0], errors) if freedom else ndtr(errors)


def _gap_and_sureness(block: Block, estimates: Floats) -> Floats:
    known = known_gaps(block)
    certain = np.stack([known, np.where(known == 0, 0.5, 1.0)])
    found = np.where(np.isnan(known), np.stack([estimates[:, 0], sureness(estimates)]), certain)
    return np.vstack([found, _outcomes(block).T])


def ordered_pairs(ratings: Ratings, ranking: Ranking) -> pl.DataFrame:
    """For each pair that was compared, the better item and the probability that it is.

    If any comparison tied, the chances of each outcome of one more follow.
    """
    graph = ranking.curvature.graph
    gap, sure, won, lost, tied = np.hstack(
        list(ratings.blocks.each(_gap_and_sureness, ranking.estimates))
    )
    low, high = np.minimum(graph.first, graph.second), np.maximum(graph.first, graph.second)
    low_leads = np.where(graph.first == low, gap, -gap) > -SAME_SCORE
    order = np.argsort(low.astype(np.int64) << 32 | high, kind="stable")
    better, other = np.where(low_leads, [low, high], [high, low])[:, order]
    names = {"item": graph.items.gather(better), "other": graph.items.gather(other)}
    share, met = win_probability(np.abs(gap))[order], (won + lost + tied)[order]
    chances = outcome_chances(share, met, tied.sum()) if tied.any() else {}
    return pl.DataFrame({**names, "probability": sure[order], **chances})
