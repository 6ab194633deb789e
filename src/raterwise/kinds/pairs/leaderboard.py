"""Scores of systems that meet on many prompts, with intervals that hold for new prompts.

It is Bradley-Terry as a logistic regression, with a tie as half a win:

    the first item's expected share of a win = σ(s_first − s_second + β·controls ± side).

The answers of unreliable raters count for less. The covariance is the sandwich H⁻¹(Σ g·gᵀ + P)H⁻¹,
with a gradient g for each cluster [Liang1986]. The prior's precision P in the middle leaves wide
whatever the data do not show. Few clusters call for Student's t, so each parameter has its own
effective number of them.

With human battles, the estimate is  humans + λ·(judges on all − judges on the humans' battles),
in which any bias of the judges cancels. λ makes the variance least [Angelopoulos2023].
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raterwise.data.coding import encode, positions
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Bools, Floats, Ints, bin_sums
from raterwise.engine.compiled import kernel
from raterwise.intervals import student
from raterwise.io.roles import marked
from raterwise.io.table import Battles
from raterwise.kinds.pairs.battles import FIRST_ON_LEFT
from raterwise.kinds.pairs.bradley_terry import LONGEST_STEP, Ranking
from raterwise.kinds.pairs.habits import FOLLOWS, OPPOSES, known_gaps, win_probability
from raterwise.kinds.pairs.outcomes import SHARES, outcome

_SIDE_SPREAD, _CONTROL_SPREAD = 0.5, 2.0
"""Of the priors, in log odds: for the left side, and for a typical difference in a control."""
_FULL_SAY = 0.5
"""Raters who are this reliable count alike, so that the scores give back a panel's win rates."""
_MOST_STEPS = 50


class _Rows(NamedTuple):
    design: Any
    """Sparse, with a column for each item, each control and the side."""
    won: Floats
    cluster: Ints


class _Regression(NamedTuple):
    value: Floats
    gradients: Any
    """Sparse, with a row for each cluster."""
    inverse: Floats
    """Of the curvature."""
    clusters: Floats
    """The effective number that inform each parameter."""


@kernel
def _add_squares(start: Ints, column: Ints, entry: Floats, weight: Floats, total: Floats) -> None:
    """Xᵀ·diag(weight)·X for a sparse X. SciPy's product of two sparse matrices is far slower."""
    for row in range(len(weight)):
        for n in range(start[row], start[row + 1]):
            for m in range(start[row], start[row + 1]):
                total[column[n], column[m]] += weight[row] * entry[n] * entry[m]


def _regress(rows: _Rows, weight: Floats, precision: Floats) -> _Regression:
    from scipy import sparse

    used = np.flatnonzero(weight)
    design, won, weight, value = rows.design[used], rows.won[used], weight[used], 0 * precision
    for _ in range(_MOST_STEPS):
        chance = win_probability(design @ value)
        curve, bend = np.diag(precision), weight * chance * (1 - chance)
        _add_squares(design.indptr, design.indices, design.data, bend, curve)
        step = np.linalg.solve(curve, (weight * (won - chance)) @ design - precision * value)
        value += step / max((longest := np.abs(step).max()) / LONGEST_STEP, 1)
        if longest < 1e-5:
            break

    def by_cluster(values: Floats) -> Any:
        shape = rows.cluster.max() + 1, len(used)
        return sparse.csr_array((values, (rows.cluster[used], np.arange(len(used)))), shape)

    met = by_cluster(weight) @ design.power(2)
    clusters = met.sum(axis=0) ** 2 / met.power(2).sum(axis=0).clip(1e-300)
    gradients = by_cluster(weight * (won - chance)) @ design
    return _Regression(value, gradients, np.linalg.inv(curve).astype(float), clusters)


def _covariance(one: _Regression, other: _Regression, precision: Floats, centre: Floats) -> Floats:
    middle = (one.gradients.T @ other.gradients).toarray() + (one is other) * np.diag(precision)
    return centre @ one.inverse @ middle @ other.inverse @ centre


@dataclass(frozen=True)
class Board:
    """Arrays are by parameter: the items' scores, and then the effect of a unit of each control."""

    value: Floats
    covariance: Floats
    freedom: Floats
    raw: Floats | None
    """With controls or human battles, the values without them."""
    clusters: int
    reliance: float | None
    """λ: how far the judges are relied on beside the humans."""

    def margins(self, level: float) -> Floats:
        return student(level, self.freedom) * np.sqrt(self.covariance.diagonal().clip(0))

    def gaps(self, first: Ints, second: Ints) -> Floats:
        """Rows of each pair's gap, its variance and its degrees of freedom."""
        own = self.covariance.diagonal()
        variance = (own[first] + own[second] - 2 * self.covariance[first, second]).clip(1e-12)
        freedom = np.minimum(self.freedom[first], self.freedom[second]).clip(1)
        return np.column_stack([self.value[first] - self.value[second], variance, freedom])


def _places(ids: pl.Series, among: pl.Series) -> Ints:
    codes, distinct = encode(ids)
    return positions(distinct, among)[codes]


def _coded(battles: Battles, ratings: Ratings, ranking: Ranking) -> pl.DataFrame:
    """The rows within the ranking's groups, in codes and in an order of their own."""
    rows, graph = battles.rows, ranking.curvature.graph
    first, second = (_places(rows[end], graph.items) for end in ("first", "second"))
    rater, cluster = _places(rows["rater"], ratings.raters), rows["cluster"]
    codes = pl.Series(encode(cluster)[0]).set(cluster.is_null(), None)
    rows = rows.with_columns(first=first, second=second, rater=rater, cluster=codes)
    rows = rows.with_columns(prompt=encode(rows["prompt"])[0])
    rows = rows.filter((first >= 0) & (second >= 0) & (graph.group[first] == graph.group[second]))
    alone = pl.int_range(pl.len()) + (codes.fill_null(0).to_numpy().max() + 1)
    return rows[rows.hash_rows().arg_sort()].with_columns(pl.col("cluster").fill_null(alone))


def _answers(rows: pl.DataFrame, ratings: Ratings, ranking: Ranking) -> tuple[Floats, Floats]:
    """The first item's share of each win, and each judge's weight, whose mean is 1."""
    graph, human = ranking.curvature.graph, rows["human"].to_numpy()
    won = SHARES[outcome(rows["label"].to_numpy())]
    reliability = (ranking.habits[:, FOLLOWS] - ranking.habits[:, OPPOSES])[rows["rater"]]
    won = np.where((reliability < 0) & ~human, 1 - won, won)
    if ratings.n_gold:  # A pair's known outcome takes the place of its answers.
        known = np.full((len(graph.items),) * 2, np.nan)
        known[graph.first, graph.second] = np.concatenate(list(ratings.blocks.each(known_gaps)))
        gap = known[rows["first"], rows["second"]]
        won = np.where(np.isnan(gap), won, win_probability(gap))
    weight = np.abs(reliability).clip(1e-6, _FULL_SAY) * ~human
    return won, weight / weight[~human].mean()


def _design(rows: pl.DataFrame, leads: Floats, sided: Bools, n_items: int) -> Any:
    """The side has no effect to fit unless some item was seen on both."""
    from scipy import sparse

    first, second = rows["first"].to_numpy(), rows["second"].to_numpy()
    side = np.where(rows.select(FIRST_ON_LEFT).to_series(), 1.0, -1.0) * sided
    net, seen = (bin_sums(first, v, n_items) for v in (side, sided * 1.0))
    net, seen = net - bin_sums(second, side, n_items), seen + bin_sums(second, sided * 1.0, n_items)
    items = sparse.eye_array(n_items, format="csr")
    others = np.column_stack([leads, side * (np.abs(net) < seen).any()])
    return sparse.hstack([items[first] - items[second], sparse.csr_array(others)], format="csr")


def _on_human_battles(rows: pl.DataFrame, weight: Floats) -> Floats:
    """The judges' weights, scaled so that they add up to the number of humans in each battle."""
    battle = encode(rows.select(pl.struct("first", "second", "prompt")).to_series())[0]
    humans, judges = (bin_sums(battle, v)[battle] for v in (rows["human"].to_numpy() * 1.0, weight))
    return weight * humans / judges.clip(1e-300)


def fit_board(battles: Battles, ratings: Ratings, ranking: Ranking) -> Board:
    rows, group = _coded(battles, ratings, ranking), ranking.curvature.graph.group
    size, human = len(group), rows["human"].to_numpy()
    leads = np.column_stack(
        [np.empty((len(rows), 0)), *(rows[marked(n)] for n in battles.controls)]
    )
    typical = np.sqrt((leads**2).mean(axis=0)).clip(1e-100)
    won, weight = _answers(rows, ratings, ranking)
    design = _design(rows, leads / typical, ~human & (not ranking.one_sided), size)
    data = _Rows(design, won, rows["cluster"].to_numpy())
    spreads = [ranking.method.spread] * size + [_CONTROL_SPREAD] * len(typical) + [_SIDE_SPREAD]
    precision = np.array(spreads, float) ** -2
    centre = np.eye(len(precision))
    centre[:size, :size] -= (group[:, None] == group) / np.bincount(group)[group]

    def covariance(one: _Regression, other: _Regression) -> Floats:
        return _covariance(one, other, precision, centre)

    judges = main = raw = _regress(data, weight, precision)
    value, varies, reliance = judges.value, covariance(judges, judges), None
    if len(typical):
        kept = np.r_[np.ones(size), 0 * typical, 1]
        raw = _regress(data._replace(design=design.multiply(kept).tocsr()), weight, precision)
    if human.any():
        main = _regress(data, human * 1.0, precision)
        same = _regress(data, _on_human_battles(rows, weight), precision)
        both = covariance(judges, same)
        gap = varies + covariance(same, same) - both - both.T
        with_humans = covariance(main, same) - covariance(main, judges)
        sharp = 1 / gap.diagonal()[:size].clip(1e-12)  # An item without gold has little say.
        reliance = float(np.clip(with_humans.diagonal()[:size] @ sharp**2 / sharp.sum(), 0, 1))
        value = main.value + reliance * (judges.value - same.value)
        varies = covariance(main, main) + reliance * (reliance * gap - with_humans - with_humans.T)
    clusters = main.clusters.clip(2)
    unit = np.r_[np.ones(size), 1 / typical, 1]
    scale = unit * np.sqrt(clusters / (clusters - 1))
    varies = varies * scale * scale[:, None]
    total = rows["cluster"].n_unique()
    plain = None if raw is main else raw.value
    return Board(unit * (centre @ value), varies, clusters - 1, plain, total, reliance)
