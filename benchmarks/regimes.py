"""Accuracy and calibration on simulated crowds, where the truth and the raters are known.

python -m benchmarks.regimes [METHOD ...] [--seeds 3]

The oracle knows each rater's confusion matrix and how common each class is. It is the best
possible where raters err independently, and only there.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

import raterwise as rw
from benchmarks.common import accuracy, calibration_error, print_table


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Regime:
    items: int = 2000
    raters: int = 100
    per_item: int = 5
    shares: Sequence[float] = (1, 1)
    skill: tuple[float, float] = (0.55, 0.95)
    """The range of the honest raters' accuracy."""
    errors: str = "even"
    """even, own (a matrix for each rater), shared (one for all), lean or ordinal."""
    guessers: float = 0.0
    adversaries: float = 0.0
    """They aim at the next class instead of the true one."""
    busy: float = 0.0
    """The exponent of the raters' activity by rank."""
    difficulty: float = 0.0
    """The spread of the log of a power that sharpens or flattens all answers to an item."""
    bloc: float = 0.0
    """The share of raters who follow one source, which is right on 70% of the items."""
    gold: int = 0

    def matrices(self, rng: np.random.Generator) -> np.ndarray:
        """By rater, true class and answer."""
        k, n = len(self.shares), self.raters
        right, wrong = rng.uniform(*self.skill, (n, 1, 1)), 1 - np.eye(k)
        if self.errors == "own":
            right = rng.uniform(*self.skill, (n, k, 1))
            wrong = wrong * rng.dirichlet(np.full(k, 0.5), (n, k))
        elif self.errors == "shared":
            right = (right + np.linspace(-0.2, 0.15, k)[:, None]).clip(0, 0.99)
            wrong = wrong * rng.dirichlet(np.full(k, 0.5), k)
        matrices = right * np.eye(k) + (1 - right) * _normalised(wrong)
        if self.errors == "lean":
            matrices = _normalised(matrices * rng.lognormal(size=(n, 1, k)))
        elif self.errors == "ordinal":
            gap = np.arange(k) - np.arange(k)[:, None] - rng.normal(0, 0.4, (n, 1, 1))
            matrices = _normalised(np.exp(-((gap / (1.8 - 1.4 * right)) ** 2) / 2) + 0.01)
        liars = round(self.adversaries * n)
        matrices[:liars] = np.roll(matrices[:liars], 1, axis=2)
        matrices[n - round(self.guessers * n) :] = 1 / k
        return matrices

    def draw(self, seed: int) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """The ratings, the truth, and the oracle's item table."""
        rng, prior = np.random.default_rng(seed), _normalised(np.array(self.shares, float))
        k, matrices = len(prior), self.matrices(rng)
        truth = rng.choice(k, self.items, p=prior)
        activity = (1.0 + rng.permutation(self.raters)) ** -self.busy
        race = rng.exponential(size=(self.items, self.raters)) / activity
        rater = np.argpartition(race, self.per_item - 1, axis=1)[:, : self.per_item]
        sharpness = rng.lognormal(0, self.difficulty, (self.items, 1, 1))
        chances = _normalised(matrices[rater, truth[:, None]] ** sharpness)
        source = (truth + (rng.random(self.items) < 0.3) * rng.integers(1, k, self.items)) % k
        follows = (rater < self.bloc * self.raters)[:, :, None]
        chances = np.where(follows, 0.93 * np.eye(k)[source][:, None] + 0.07 / k, chances)
        label = (rng.random((*rater.shape, 1)) > chances.cumsum(axis=2)[:, :, :-1]).sum(axis=2)

        best = _normalised(prior * matrices[rater, :, label].prod(axis=1))
        item = np.arange(self.items)
        ratings = {
            "item": item.repeat(self.per_item),
            "rater": rater.ravel(),
            "label": label.ravel(),
        }
        return (
            pl.DataFrame(ratings),
            pl.DataFrame({"item": item, "label": truth}),
            pl.DataFrame(
                {"item": item, "label": best.argmax(axis=1), "confidence": best.max(axis=1)}
            ),
        )


FOUR, WEAK, STRONG = (1,) * 4, (0.3, 0.9), (0.8, 0.95)
REGIMES = {
    "Mixed skill": Regime(),
    "Two ratings per item": Regime(per_item=2),
    "One rating per item": Regime(per_item=1),
    "Equal raters, 20 ratings each": Regime(raters=500, skill=(0.7, 0.7)),
    "Five ratings per rater": Regime(raters=2000, shares=FOUR, skill=WEAK),
    "A few busy raters": Regime(raters=1000, shares=(1, 1, 1), skill=(0.4, 0.9), busy=1.2),
    "A panel of three": Regime(raters=3, per_item=3),
    "50 items": Regime(items=50, raters=10),
    "Classes split 90/10": Regime(shares=(9, 1)),
    "20 classes": Regime(shares=(1,) * 20, skill=WEAK),
    "200 classes, some common": Regime(10_000, shares=1 / np.arange(1, 201), skill=WEAK),
    "Own confusions": Regime(shares=FOUR, skill=WEAK, errors="own"),
    "Shared confusions": Regime(raters=1000, shares=FOUR, skill=(0.5, 0.85), errors="shared"),
    "Leaning raters": Regime(shares=(1, 1, 1), skill=(0.5, 0.8), errors="lean"),
    "Five grades": Regime(shares=(1,) * 5, errors="ordinal"),
    "70% guessers": Regime(per_item=9, skill=STRONG, guessers=0.7),
    "40% adversaries": Regime(per_item=7, skill=STRONG, adversaries=0.4),
    "40% adversaries, some busy": Regime(per_item=7, skill=STRONG, adversaries=0.4, busy=1),
    "60% adversaries, 20 gold": Regime(per_item=7, skill=STRONG, adversaries=0.6, gold=20),
    "The same, four classes": Regime(
        per_item=7, shares=FOUR, skill=STRONG, adversaries=0.6, gold=20
    ),
    "Easy and hard items": Regime(per_item=9, difficulty=1),
    "The same, with four classes": Regime(per_item=7, shares=FOUR, skill=(0.4, 0.8), difficulty=1),
    "Hard items and guessers": Regime(per_item=9, skill=STRONG, guessers=0.6, difficulty=1),
    "A bloc of 25%": Regime(raters=20, per_item=11, skill=(0.75, 0.9), bloc=0.25),
    "A bloc of 45%": Regime(raters=20, per_item=11, skill=(0.75, 0.9), bloc=0.45),
    "A bloc of 30% among weak raters": Regime(raters=20, per_item=15, skill=(0.6, 0.8), bloc=0.3),
    "A bloc of 35%, seldom met": Regime(400, 24, skill=(0.7, 0.85), bloc=0.35),
}


def scores(regime: Regime, methods: Sequence[str], seed: int) -> Iterator[tuple[float, float]]:
    """The accuracy and the calibration error of the oracle, then of each method, outside gold."""
    ratings, truth, oracle = regime.draw(seed)
    gold, rest = truth.head(regime.gold) if regime.gold else None, truth.slice(regime.gold)
    kind = "ordinal" if regime.errors == "ordinal" else "categorical"
    for items in (oracle, *(rw.aggregate(ratings, m, gold=gold, kind=kind).items for m in methods)):
        confident = items["confidence"].null_count() == 0
        yield accuracy(items, rest), calibration_error(items, rest) if confident else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=["auto", "majority", "dawid-skene"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    def row(name: str) -> list[str]:
        runs = [list(scores(REGIMES[name], options.methods, seed)) for seed in range(options.seeds)]
        return [name, *(f"{right:.1f} / {error:.1f}" for right, error in np.mean(runs, axis=0))]

    print_table(["Accuracy / calibration error", "oracle", *options.methods], map(row, REGIMES))


if __name__ == "__main__":
    main()
