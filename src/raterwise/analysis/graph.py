"""How well the raters are connected by the items they share, after Dalvi et al. (2013)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from raterwise.data.ratings import Ratings, raters_per_item
from raterwise.engine.blocks import Block, Floats, Ints, bin_sums
from raterwise.methods.eigen import overlap_product, top_eigen
from raterwise.methods.groups import rater_groups

_FAILURE = 0.05
"""The theorem's δ: the chance that its bound may fail."""
_EIGENVECTOR_METHODS = ("ratio-of-eigenvectors", "gkm", "kos")
_LEAST_GAP = 0.6
_LEAST_VOICES = 0.25
"""The share of the raters over whom the top eigenvector must spread."""


@dataclass(frozen=True)
class Graph:
    """The spectrum is that of GᵗG within the main group: the one with the most ratings."""

    group: Ints
    """Each rater's connected group. 0 is the main one, and -1 marks a rater with no rating."""
    overlap: Floats
    """For each rater, how many ratings of others fall on the items that they rated."""
    first: float
    second: float
    """The two largest eigenvalues, μ₁ and μ₂."""
    vector: Floats
    """The top eigenvector g, for the raters of the main group."""
    rho: float
    busiest: float
    """The theorem's ρ and D."""

    @property
    def n_groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def eigengap(self) -> float:
        """1 − μ₂/μ₁: near 1 if all raters mix, and near 0 if they fall into cliques."""
        return 1 - self.second / self.first

    def theorem_holds(self, reliability: Floats) -> bool:
        """Condition (5) of Theorem 5.12, under which Algorithm 1's error is bounded."""
        mean_square = np.mean(np.nan_to_num(reliability[self.group == 0]) ** 2)
        signal = self.first * mean_square * self.vector.min() / (4 * self.vector.max())
        noise = 6 * np.sqrt(self.rho * np.log(len(self.vector) / _FAILURE))
        return bool(self.second < signal - noise - self.busiest)

    def summary(self, reliability: Floats) -> dict[str, Any]:
        return {
            "groups": self.n_groups,
            "largest_group": len(self.vector),
            "eigenvalues": [float(f"{value:.3g}") for value in (self.first, self.second)],
            "eigengap": round(self.eigengap, 2),
            "theorem_holds": self.theorem_holds(reliability),
        }

    def advice(self, method: str) -> list[str]:
        """What a user of this method should know of this graph."""
        said = []
        if not self.overlap.any():
            return [
                "No two raters share an item, so nothing shows who is reliable. "
                "Have some items rated twice, or give gold."
            ]
        if self.n_groups > 1:
            said.append(
                f"The raters form {self.n_groups:,} groups that share no item, so reliabilities "
                "compare well only within a group. A few items rated by all would link them."
            )
        if method in _EIGENVECTOR_METHODS and (why := self._weakness()):
            said.append(
                f"The rating graph is too weakly connected for {method}: {why}. Its labels may be "
                "no better than chance. Use auto, or eigenvectors-of-ratio."
            )
        return said

    def _weakness(self) -> str | None:
        if self.eigengap < _LEAST_GAP:
            return f"the eigengap is only {self.eigengap:.2f}"
        voices = 1 / np.sum(self.vector**4)
        if voices < _LEAST_VOICES * len(self.vector):
            return f"about {voices:.0f} busy raters of {len(self.vector):,} dominate it"
        return None


def _load(block: Block, n_raters: int) -> tuple[Floats, Floats]:
    """For each rater, the sums over their items of the number of raters, and of its square."""
    sizes = raters_per_item(block)
    each = np.repeat(sizes, np.diff(block.start))
    met = block.weight * each
    return bin_sums(block.rater, met, n_raters), bin_sums(block.rater, met * each, n_raters)


def rating_graph(ratings: Ratings) -> Graph:
    degree, found = ratings.per_rater, rater_groups(ratings)
    by_size = np.argsort(-np.bincount(found, degree), kind="stable")
    group = np.where(degree > 0, np.argsort(by_size)[found], -1)
    main = group == 0
    met, squares = ratings.blocks.sum(_load, ratings.n_raters)
    everyone, one = overlap_product(ratings), np.zeros(main.sum(), np.int64)

    def multiply(x: Floats) -> Floats:
        padded = np.zeros(ratings.n_raters)
        padded[main] = x
        return everyone(padded)[main]

    (first,), g = top_eigen(multiply, one, met[main], tol=1e-3)

    def deflated(x: Floats) -> Floats:
        return multiply(x) - first * g * np.sum(g * x)

    # The busiest raters carry the next eigenvector, unless cliques do; the noise finds those.
    start = np.random.default_rng(0).normal(size=len(g)) * degree[main]
    (second,), _ = top_eigen(deflated, one, start, tol=2e-2)
    first, second = max(first, second), float(np.clip(second, 0, first))
    overlap = np.round(met - degree)
    return Graph(group, overlap, first, second, np.abs(g), squares[main].max(), degree[main].max())
