"""The methods for numbers: error against the plain mean, coverage, what gold adds, and speed.

python -m benchmarks.numeric [DATA_FOLDER]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import raterwise as rw
from benchmarks.common import NUMERIC, best_time, load, print_table

METHODS = ("median", "raykar", "auto")
MOS = ("mos_netflix", "mos_vqeg_frtv")
GRADED = ("cebab_stars", "summeval_coherence", "summeval_consistency", "llmjudge", "adult", "web")
SHARES = (0, 0.125, 0.25, 0.5, 0.75, 1, 2)


@dataclass(frozen=True)
class Panel:
    """Raters of items whose truths have mean 50 and standard deviation 20."""

    items: int = 300
    raters: int = 40
    each: int = 5
    noise: float = 10
    unequal: float = 0
    """The standard deviation of the log of a rater's noise. The next two are among raters too."""
    bias: float = 0
    gain: float = 0
    shared: float = 0
    """The standard deviation of an error that all raters make on an item."""
    hard: float = 0
    """The standard deviation of the log of the noise on an item."""
    shift: float = 0
    proportional: bool = False
    slips: float = 0
    """The share of ratings that are ten times too large. The next two are shares of raters."""
    random: float = 0
    reversed: float = 0
    step: float = 0
    """Answers are rounded to 50, or one such step from it."""
    copies: int = 0
    """So many more raters repeat the first one's answers, give or take 1."""
    teams: int = 1
    """The items are sorted by their truth, and each team rates one part."""

    def draw(self, seed: int = 0) -> tuple[pl.DataFrame, np.ndarray]:
        """The ratings, and each item's truth."""
        rng, shape = np.random.default_rng(seed), (self.items, self.each)
        truth = rng.normal(50, 20, (self.items, 1))
        size, rank = self.raters // self.teams, truth.argsort(axis=0).argsort(axis=0)
        steps = rng.integers(1, size // self.each + 1, shape).cumsum(axis=1)
        rater = (steps + rng.integers(size, size=truth.shape)) % size
        rater += size * (rank * self.teams // self.items)
        unequal, bias, gain = rng.normal(size=(3, self.raters))[:, rater]
        hard = np.random.default_rng([seed, 2]).lognormal(0, self.hard, truth.shape)
        noise = hard * self.noise * np.exp(self.unequal * unequal)
        error = rng.normal(self.shift + self.bias * bias, noise)
        error += rng.normal(0, self.shared, truth.shape)
        said = 50 + (1 + self.gain * gain) * (truth - 50) + error
        if self.proportional:
            truth, said = np.exp(truth / 25), np.exp(said / 25)
        said = np.where(rng.random(shape) < self.slips, 10 * said, said)
        said = np.where(rater < self.random * self.raters, rng.uniform(0, 100, shape), said)
        said = np.where(rater < self.reversed * self.raters, 100 - said, said)
        if self.step:
            said = 50 + self.step * np.round((said - 50) / self.step).clip(-1, 1)
        item = np.repeat(np.arange(self.items), self.each)
        table = pl.DataFrame({"item": item, "rater": rater.ravel(), "label": said.ravel()})
        first = table.filter(rater=0)
        for copy in range(self.raters, self.raters + self.copies):
            near = first["label"] + rng.normal(size=len(first))
            table = table.vstack(first.with_columns(rater=pl.lit(copy, pl.Int64), label=near))
        return table, truth.ravel()


PANELS = {
    "equal raters": Panel(),
    "2 ratings per item": Panel(each=2),
    "15 items, 5 raters": Panel(15, 5, 3),
    "3 ratings per rater": Panel(raters=500, bias=5, unequal=0.4),
    "5 raters rate all": Panel(raters=5, bias=8, unequal=0.5),
    "biased raters": Panel(bias=10),
    "unequal noise": Panel(unequal=0.8),
    "unequal gain": Panel(gain=0.3, noise=5),
    "unequal difficulty": Panel(hard=0.6),
    "mostly noise": Panel(noise=60, unequal=0.3, bias=20),
    "errors in proportion": Panel(each=10, proportional=True, bias=5, unequal=0.3),
    "5% slips of a digit": Panel(slips=0.05),
    "30% random raters": Panel(random=0.3, noise=5),
    "25% reversed raters": Panel(reversed=0.25),
    "a three-point scale": Panel(raters=30, each=30, gain=0.25, bias=4, noise=4, step=25),
    "3 copies of one rater": Panel(raters=5, copies=3),
    "sorted batches": Panel(1000, teams=5, bias=3),
    "an error shared by all": Panel(each=10, shared=10, unequal=0.4),
    "1 rating per item": Panel(each=1),
}


def scores(ratings, truth, method="auto", gold=()) -> tuple[float, float]:
    """Off the gold items: the error relative to the plain mean's, and the intervals' coverage."""
    known = {int(item): truth[item] for item in gold} or None
    options = {"gold": known, "kind": "numeric"}
    found, plain = (rw.aggregate(ratings, m, **options).items for m in (method, "mean"))
    value, low, high = found.select("label", "low", "high").to_numpy().T
    rest = ~np.isin(np.arange(len(truth)), gold)
    errors = [np.abs(v - truth)[rest].mean() for v in (value, plain["label"].to_numpy())]
    return errors[0] / errors[1], ((low <= truth) & (truth <= high))[rest].mean()


def real_set(folder: Path, name: str) -> tuple[pl.DataFrame, np.ndarray]:
    """The items that have a truth, numbered from 0, and those truths."""
    ratings, truth = load(folder, name)
    item = pl.col("item").replace_strict(truth["item"], range(len(truth)), default=None)
    numbered = ratings.with_columns(item, pl.col("label").cast(float)).drop_nulls("item")
    return numbered, truth["label"].cast(float).to_numpy()


def disputes(ratings: pl.DataFrame, count: int) -> np.ndarray:
    """The items on which raters differ most."""
    spread = ratings.group_by("item").agg(pl.std("label").fill_null(0))
    return spread.sort("label", "item", descending=True)["item"].head(count).to_numpy()


def highest(truth: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(truth, kind="stable")[-count:]


def with_gold(ratings, truth) -> Iterator[str]:
    orders = [np.random.default_rng(seed).permutation(len(truth)) for seed in range(30)]
    at_random = ([order[:count] for order in orders] for count in (3, 10))
    for draws in ([()], *at_random, [disputes(ratings, 10)], [highest(truth, 10)]):
        ratio, covered = np.mean([scores(ratings, truth, gold=gold) for gold in draws], axis=0)
        yield f"{ratio:.2f} ({covered:.0%})"


def graded(ratings, truth) -> str:
    """The error of the scores over that of the plain mean, and their coverage."""
    items = rw.aggregate(ratings, kind="ordinal").items
    value, low, high = items.select("score", "low", "high").to_numpy().T
    plain = rw.aggregate(ratings, "mean").items["label"].to_numpy()
    ratio = np.abs(value - truth).mean() / np.abs(plain - truth).mean()
    return f"{ratio:.2f} ({((low <= truth) & (truth <= high)).mean():.0%})"


def interval_scores(ratings, truth) -> np.ndarray:
    """By prior on the shared error: coverage, and the log of width + 20 × miss less the first's."""
    found = []
    for share in SHARES:
        with patch("raterwise.kinds.numbers.parameters.SHARED", share):
            low, high = rw.aggregate(ratings, kind="numeric").items["low", "high"].to_numpy().T
        miss = np.abs(truth - truth.clip(low, high))
        found.append([np.mean(miss == 0), np.log(np.mean(high - low + 20 * miss))])
    return np.array(found) - [0, found[0][1]]


def shared_priors(sets) -> None:
    """A source, the sets whose names begin alike, gets the prior that scores best on the rest."""

    def shown(covered: float, score: float) -> str:
        return f"{np.exp(score):.2f} ({covered:.0%})"

    found = {name: interval_scores(*data) for name, data in sets.items()}
    groups = {"real sets": np.mean(list(found.values()), axis=0)}
    groups |= {f"{n} independent raters": interval_scores(*Panel(raters=n).draw()) for n in (40, 5)}
    rows = ([title, *(shown(*cell) for cell in cells)] for title, cells in groups.items())
    print_table(["Interval score by shared error", *map(str, SHARES)], rows)
    held = {}
    for name in found:
        rest = [cells for other, cells in found.items() if not other.startswith(name.split("_")[0])]
        held[name] = np.mean(rest, axis=0)[:, 1].argmin()
    cells = [found[name][best] for name, best in held.items()]
    rows = [["prior", *(SHARES[best] for best in held.values()), ""]]
    rows += [["score", *(shown(*cell) for cell in (*cells, np.mean(cells, axis=0)))]]
    print_table(["Its source left out", *found, "mean"], rows)


def simulated() -> Iterator[list[object]]:
    for title, panel in PANELS.items():
        draws = [panel.draw(seed) for seed in range(20)]
        found = np.mean([[scores(*draw, method) for method in METHODS] for draw in draws], axis=0)
        yield [title, *found[:, 0], f"{found[-1, 1]:.0%}"]


def speeds() -> Iterator[list[object]]:
    for items, raters in ((2_000, 200), (200_000, 2_000), (2_000_000, 20_000)):
        ratings, _ = Panel(items, raters, bias=5, unequal=0.4, random=0.1).draw()
        coded = rw.Ratings.from_codes(*(c.to_numpy().round(1) for c in ratings), n_raters=raters)
        fits = (partial(rw.methods.get(method).fit, coded) for method in ("mean", *METHODS))
        yield [f"{5 * items:,}", *(f"{best_time(fit):.3f}" for fit in fits)]


def main() -> None:
    sets = {
        name: real_set(Path(folder), name) for folder in sys.argv[1:2] for name in NUMERIC + MOS
    }
    if sets:
        ratios = {m: [scores(*data, m)[0] for data in sets.values()] for m in METHODS}
        rows = ([m, *row, np.exp(np.log(row[: -len(MOS)]).mean())] for m, row in ratios.items())
        print_table(["Error against the mean's", *sets, "geometric mean without mos"], rows)
        grades = {name: real_set(Path(sys.argv[1]), name) for name in (MOS[0], *GRADED)}
        print_table(["Grades", *grades], [["score", *(graded(*data) for data in grades.values())]])
        shared_priors(sets | grades)
    print_table(["Simulated", *METHODS, "coverage of auto"], simulated())
    sets["all raters 15 too high"] = replace(PANELS["unequal noise"], shift=15).draw()
    sets["60% reversed raters"] = Panel(reversed=0.6).draw()
    rows = ([name, *with_gold(*data)] for name, data in sets.items())
    golds = "no gold", "3 gold", "10 gold", "10 disputes", "10 highest"
    print_table(["auto: error (coverage)", *golds], rows)
    print_table(["Seconds to fit, by ratings", "mean", *METHODS], speeds())


if __name__ == "__main__":
    main()
