"""The curvature of the log posterior of Bradley-Terry scores, for Newton steps and intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raterwise.engine.blocks import Floats, Ints, in_parallel
from raterwise.engine.compiled import kernel
from raterwise.kinds.pairs.graph import PairGraph

MOST_INVERTED = 2000
"""The largest group whose matrix is inverted. The variances of a larger one are sampled."""
_LEAST_INVERTED = 64
"""Smaller groups share a matrix."""
_DRAWS_AT_ONCE = 4
_SAMPLING_ERROR = 0.2
"""The largest relative standard error of a sampled variance. An interval's is half of it."""
_MOST_STEPS = 1000


@kernel
def _conjugate_gradients(
    first: Ints, second: Ints, weight: Floats, diagonal: Floats, target: Floats, tol: float
) -> Floats:
    """Preconditioned by the diagonal. Stops when the residual has shrunk by the factor `tol`."""
    size = len(target)
    solution, direction, image = np.zeros(size), np.zeros(size), np.empty(size)
    residual, last, goal = target.copy(), 1.0, 0.0
    for _ in range(_MOST_STEPS):
        left = 0.0
        for i in range(size):
            left += residual[i] ** 2 / diagonal[i]
        goal = max(goal, left * tol**2)
        if left <= goal:
            break
        for i in range(size):
            direction[i] = residual[i] / diagonal[i] + left / last * direction[i]
            image[i] = diagonal[i] * direction[i]
        for n in range(len(weight)):
            one, other = np.uint64(first[n]), np.uint64(second[n])  # No test for a negative index.
            image[one] -= weight[n] * direction[other]
            image[other] -= weight[n] * direction[one]
        bend = 0.0
        for i in range(size):
            bend += direction[i] * image[i]
        for i in range(size):
            solution[i] += left / bend * direction[i]
            residual[i] -= left / bend * image[i]
        last = left
    return solution


def gap_variances(weight: Floats, of_first: Floats, of_second: Floats) -> Floats:
    """Of each pair's gap, if its items' other opponents were known. Those come as the diagonal."""
    first, second = of_first - weight, of_second - weight
    return 1 / (weight + first * second / (first + second))


@dataclass(frozen=True)
class Curvature:
    """The Laplacian of the pairs, with a `weight` for each, plus the prior's precision."""

    graph: PairGraph
    weight: Floats
    precision: float

    @cached_property
    def diagonal(self) -> Floats:
        return self.graph.by_item(self.weight, self.weight) + self.precision

    def solve(self, target: Floats, tol: float = 1e-2) -> Floats:
        """The centred solution of curvature · x = target."""
        graph, target = self.graph, self.graph.centred(target)
        x = _conjugate_gradients(graph.first, graph.second, self.weight, self.diagonal, target, tol)
        return graph.centred(x)

    def variances(self, seed: int) -> Floats:
        """The variance of each score about the mean of its group."""
        group, sizes = self.graph.group, np.bincount(self.graph.group)
        variances = self._sampled(seed) if sizes[0] > MOST_INVERTED else np.zeros(len(group))
        members, ends = np.argsort(group, kind="stable"), np.cumsum(sizes)
        place, low = np.argsort(members), sizes[sizes > MOST_INVERTED].sum()
        first, second = place[self.graph.first], place[self.graph.second]
        order = np.flatnonzero(first >= low)
        order = order[np.argsort(group[self.graph.first[order]], kind="stable")]
        first, second, weight = first[order], second[order], self.weight[order]
        while low < len(members):
            high = ends[np.searchsorted(ends[:-1], low + _LEAST_INVERTED)]
            own, pairs = members[low:high], slice(*np.searchsorted(first, [low, high]))
            matrix = np.diag(self.diagonal[own])
            row, column = first[pairs] - low, second[pairs] - low
            matrix[row, column] = matrix[column, row] = -weight[pairs]
            of_mean = 1 / (self.precision * sizes[group[own]])
            variances[own], low = np.linalg.inv(matrix).diagonal() - of_mean, high
        return variances.clip(0)

    def _sampled(self, seed: int) -> Floats:
        """An item's variance given its opponents is exact. Only that of their mean is sampled."""
        graph, weight = self.graph, self.weight

        def draw(rng: np.random.Generator) -> Floats:
            noise = rng.standard_normal(len(weight)) * np.sqrt(weight)
            prior = rng.normal(0, np.sqrt(self.precision), len(self.diagonal))
            scores = self.solve(graph.by_item(noise, -noise) + prior, 1e-3)
            around = graph.by_item(weight * scores[graph.second], weight * scores[graph.first])
            return (around / self.diagonal) ** 2

        rng, total, draws = np.random.default_rng(seed), np.zeros(len(self.diagonal)), 0
        while True:
            total += sum(in_parallel(draw, rng.spawn(_DRAWS_AT_ONCE), graph.threads))
            draws += _DRAWS_AT_ONCE
            variances = 1 / self.diagonal + total / draws
            if (total / draws / variances).max() * np.sqrt(2 / draws) <= _SAMPLING_ERROR:
                return variances
