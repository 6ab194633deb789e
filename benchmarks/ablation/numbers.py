"""What each part and constant of the default model for numbers is worth.

python -m benchmarks.ablation.numbers DATA_FOLDER [WORDS OF A ROW'S TITLE ...]

Errors are mean absolute errors over those of the plain mean, as geometric means over the sets,
with the coverage of the 90% intervals in brackets. The verdicts are over simulated crowds, with the
worst of them in brackets.
"""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
import polars as pl

import raterwise as rw
from benchmarks import crowds, verdicts
from benchmarks.common import NUMERIC, print_table
from benchmarks.numeric import GRADED, MOS, PANELS, Panel, disputes, highest, real_set
from raterwise.analysis.copies import Copies
from raterwise.kinds.numbers import items, parameters, raters

SEEDS = 4
SMALL = {"exponent": None, **verdicts.HONEST}
_levels, _variances = parameters.Levels.of, raters._variances


VARIANTS: dict[str, dict[str, object]] = {
    "The whole model": {},
    "No bias": {"raters._bias_variance": lambda *_: 1e-6},
    "No learning of the biases' spread": {
        "raters._bias_variance": lambda *_: raters.BIAS_SPREAD**2
    },
    "No gain within a sort": {"raters.GAIN_SPREAD": 1e-3},
    "No random or reversed sort": {"raters.SORT_SHARES": np.array([1, 1e-300, 1e-300])},
    "No timid raters": {"raters.SORT_SPREADS": np.full(3, 0.1)},
    "No noise of a rater's own": {"raters.NOISE_PRIOR": 1e5},
    "No allowance for noise that a bias absorbs": {
        "raters._variances": lambda sums, _, typical: _variances(sums, sums.squares, typical)
    },
    "No outliers": {"items.REACH": 1e9},
    "No difficulty": {"parameters.DIFFICULTY_PRIOR": 1e9},
    "No learning of how items differ in it": {"parameters.Levels.difficulty_prior": 5.0},
    "No copies": {"model.true_copies": lambda ratings: Copies.none(ratings.n_raters)},
    "No allowance for noise in the levels": {"model.disattenuated": lambda sums, _: sums},
    "No spread of a rater's own items": {"raters.BATCH_PRIOR": 1e9},
    "No recentring": {"raters._recentred": lambda lines, *_: lines.mean},
    "No offset": {"parameters.Levels.of": lambda sums: _levels(sums._replace(residual=0))},
    "No prior on the items": {"parameters.Parameters.caution": 1e-6},
    "No lean of raters toward the middle": {"parameters.ALL_NOISE": 1e-9},
    "No heavy tails in that prior": {"parameters.TAILS": 1e9},
    "No rounding error": {"frame.ROUNDING": 0},
    "No ends of the scale": {"frame._PILE": np.inf},
    "No test of raters on gold": {"model.STAGES_WITH_GOLD": 1},
    "No lessons from gold": {"lessons._LEAST_GOLD": np.inf},
    "No allowance for picked gold": {"parameters.Parameters.withheld": lambda *_: 0},
    "No allowance for gold picked by value": {"correction.FAIR_ODDS": 1e99},
    "No exception for gold on a tight line": {"correction.TIGHT": 1e-9},
    "No shift expected of biases": {
        "parameters.Parameters.unseen_scatter": parameters.Parameters.unseen
    },
    "No prior on a shared error": {"parameters.SHARED": 0},
    "No more of it in small panels": {"parameters.PANEL": 0},
    "All of it in any crowd": {"parameters.LEAST_SHARE": 1},
    "None of it in a large, even crowd": {"parameters.LEAST_SHARE": 0},
    "No clipping for reliability": {"reliability.FAR": 1e9},
    "No allowance for narrow batches": {"reliability._breadth": lambda *_: 1},
    **{
        f"{name} times {factor}": {f"{module.__name__.split('.')[-1]}.{name}": factor * value}
        for module, names in (
            (raters, ("BIAS_SPREAD", "GAIN_SPREAD", "NOISE_PRIOR")),
            (items, ("REACH",)),
            (parameters, ("DIFFICULTY_PRIOR", "HALF_UNEQUAL")),
        )
        for name in names
        for value in [getattr(module, name)]
        for factor in (0.5, 2)
    },
}


class Task:
    """Ratings, the truth of each item, and some of it as gold."""

    def __init__(
        self, ratings: pl.DataFrame, truth: np.ndarray, gold: int | np.ndarray = 0, seed: int = 0
    ):
        """`gold` is some items, or a number of them to draw."""
        drawn = np.random.default_rng(seed).permutation(len(truth))
        known = drawn[:gold] if isinstance(gold, int) else gold
        given = {int(item): truth[item] for item in known} or None
        self.ratings = rw.Ratings.read(ratings, kind="numeric", gold=given)
        self.truth, self.scored = truth, ~np.isin(np.arange(len(truth)), known)
        self.plain = self.scores("mean")[0]

    def scores(self, method: str = "robust-scale") -> tuple[float, float]:
        """The mean absolute error, and the share of the intervals that hold the truth."""
        fit = rw.methods.get(method).fit(self.ratings)
        value, low, high = np.vstack(self.ratings.blocks.gather(fit.estimates)).T
        covered = (low <= self.truth) & (self.truth <= high)
        return np.abs(value - self.truth)[self.scored].mean(), covered[self.scored].mean()


def thinned(ratings: pl.DataFrame, each: int, seed: int) -> pl.DataFrame:
    return ratings.sample(fraction=1, shuffle=True, seed=seed).group_by("item").head(each)


def jester(folder: Path) -> Iterable[Task]:
    """Five ratings a joke from a panel of 20. The truth is the mean of the 480 other raters."""
    ratings = pl.read_csv(folder / "jester_dense" / "ratings.csv")
    ratings = ratings.with_columns(pl.col("item", "rater").rank("dense") - 1)
    for panel in range(10):
        inside = pl.col("rater") // 20 == panel
        truth = ratings.filter(~inside).group_by("item").agg(pl.mean("label")).sort("item")
        yield Task(thinned(ratings.filter(inside), 5, panel), truth["label"].to_numpy())


def busy_pair(seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Two raters with one bias rate everything, and eight others a few items each."""
    rng, bias = np.random.default_rng(seed), np.tile([-1, 1], 5)
    truth, (item, rater) = rng.uniform(0, 10, 200), np.indices((200, 10)).reshape(2, -1)
    label = rng.normal(truth[item] + bias[rater], 0.2)
    asked = np.isin(rater, (0, 2)) | (rng.random(len(item)) < 0.07)
    return pl.DataFrame({"item": item, "rater": rater, "label": label}).filter(asked), truth


def one_good_judge(seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Five others share an error as large as the differences between the items."""
    ratings, truth = Panel(raters=5, shared=20).draw(seed)
    label = np.random.default_rng([seed, 1]).normal(truth, 6)
    good = pl.DataFrame({"item": np.arange(len(truth)), "rater": 5, "label": label})
    return ratings.vstack(good.cast(ratings.schema)), truth


def suites(folder: Path) -> dict[str, list[Task]]:
    real = {name: real_set(folder, name) for name in (*NUMERIC, *MOS, *GRADED)}
    crowd, seeds = [real[name] for name in (*NUMERIC, *MOS)], range(SEEDS)
    faulty = Panel(shift=15), Panel(reversed=0.6), Panel()
    gold_only = Panel(raters=5, each=1, bias=10, noise=2)
    biased = Panel(raters=5, bias=20, noise=3, shift=15)
    return {
        "numeric": [Task(*real[name]) for name in NUMERIC],
        **{name: [Task(*real[name])] for name in MOS},
        "3 per item": [Task(thinned(r, 3, seed), truth) for r, truth in crowd for seed in seeds],
        "grades": [Task(*real[name]) for name in GRADED],
        "jester": list(jester(folder)),
        "10 gold": [Task(*real[name], 10, seed) for name in NUMERIC for seed in range(2 * SEEDS)],
        "10 gold, disputed": [Task(r, t, disputes(r, 10)) for r, t in crowd[: len(NUMERIC)]],
        "10 gold, highest": [Task(r, t, highest(t, 10)) for r, t in real.values()],
        "simulated": [Task(*panel.draw(seed)) for panel in PANELS.values() for seed in seeds]
        + [Task(*busy_pair(seed)) for seed in seeds],
        "simulated, gold": [Task(*p.draw(seed), 10, seed) for p in faulty for seed in seeds]
        + [Task(*one_good_judge(seed), 30, seed) for seed in seeds]
        + [Task(*gold_only.draw(seed), 60, seed) for seed in seeds],
        "5 gold, biased": [Task(*biased.draw(seed), 5, seed) for seed in range(2 * SEEDS)],
    }


def narrow_batches(seed: int) -> crowds.Crowd:
    """Eight of twenty honest raters see only items that hardly differ."""
    crowd = crowds.numbers(raters=20, seed=seed, **SMALL)
    alike = crowd.truth.filter(pl.col("label").is_between(54, 56))["item"].implode()
    kept = (pl.col("rater") >= 8) | pl.col("item").is_in(alike)
    return crowd._replace(ratings=crowd.ratings.filter(kept))


def one_slip(seed: int) -> crowds.Crowd:
    crowd = crowds.numbers(raters=8, seed=seed, **SMALL)
    label = crowd.ratings["label"].clone().scatter(0, 1e7)
    return crowd._replace(ratings=crowd.ratings.with_columns(label))


def rated_crowds() -> list[list[crowds.Crowd]]:
    shapes, seeds = verdicts.NUMBERS.values(), range(SEEDS)
    return [
        *([crowds.numbers(**shape, seed=seed) for seed in seeds] for shape in shapes),
        [crowds.numbers(200, 3, 3, seed=seed, **SMALL) for seed in range(10 * SEEDS)],
        *([make(seed) for seed in range(2 * SEEDS)] for make in (narrow_batches, one_slip)),
    ]


def figures(tasks: dict[str, list[Task]], rated: list[list[crowds.Crowd]]) -> Iterable[str]:
    for title, suite in tasks.items():
        error, covered = np.array([task.scores() for task in suite]).T
        ratio = np.exp(np.log(error / [task.plain for task in suite]).mean())
        with_intervals = title in ("numeric", "grades") or "gold" in title or "simulated" in title
        yield f"{ratio:.3f}" + f" ({covered.mean():.0%})" * with_intervals
    judged = [pl.concat(verdicts.judged(crowd, "numeric") for crowd in runs) for runs in rated]
    covered = [100 * rows["covered"].mean() for rows in judged]
    flagged = [100 * rows.filter(type="honest")["damned"].mean() for rows in judged]
    yield f"{np.mean(covered):.1f} ({min(covered):.1f})"
    yield f"{np.mean(flagged):.1f} ({max(flagged):.1f})"


def switched(changes: dict[str, object], stack: ExitStack) -> None:
    """Patch names in `kinds.numbers`. A kernel holds its constants, so it is compiled anew."""
    for name, value in changes.items():
        stack.enter_context(patch(f"raterwise.kinds.numbers.{name}", value))
    if any(name.startswith("items.") for name in changes):
        fresh = numba.njit(error_model="numpy")(items._pool.function)
        stack.enter_context(patch.object(items, "_pool", fresh))


def main(data_folder: Path, *words: str) -> None:
    tasks, rated = suites(Path(data_folder)), rated_crowds()

    def row(title: str) -> list[str]:
        with ExitStack() as stack:
            switched(VARIANTS[title], stack)
            return [title, *figures(tasks, rated)]

    titles = (title for title in VARIANTS if not words or any(word in title for word in words))
    print_table(("Numbers", *tasks, "raters covered %", "honest flagged %"), map(row, titles))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
