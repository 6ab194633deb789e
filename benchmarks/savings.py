"""What `adaptive` scores against a sensible team, under the same aggregation.

    python -m benchmarks.savings DATA_FOLDER [--runs 3] [--only classes experts ...]

A campaign may ask a rater only for an item that they really rated.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import raterwise as rw
from benchmarks.common import load, print_table
from raterwise import policies
from raterwise.campaign.replay.recording import Recording
from raterwise.io import Table
from raterwise.kinds.build import build
from raterwise.kinds.classes.domain import ClassList
from raterwise.kinds.registry import Scheme

EIGHT = ("rte", "temp", "bird", "dog", "tweet_senti", "sp_amt", "cf_amt", "face")
TWELVE = (*EIGHT, "sp", "zencrowd_us", "web", "llmjudge")
OTHERS = ("cf", "music_genre", "zencrowd_in", "product", "adult", "trec", "wsd")
OTHERS += ("quiz_chinese", "quiz_pokemon", "quiz_itmanage", "trec2011_task1_teams", "cifar10n")
OTHERS += ("zencrowd_all", "millionaire")
JUDGES = ("cebab_aspects", "cebab_stars", "framing", "summeval_coherence", "summeval_consistency")
JUDGES += ("llmbar", "triviaqa_judges", "pandalm", "chexpert")
NUMBERS = ("snow_emotions", "snow_valence", "movie_reviews", "dots", "calories")
NUMBERS += ("mos_netflix", "mos_vqeg_frtv")
BLOCS = (*(((size,), 0.9) for size in (0, 3, 6, 9)), ((6,), 0.7), ((9,), 0.5), ((5, 5, 5), 0.8))
SPECIALISTS = (5, 20, 2, 4), (4, 16, 1, 2), (8, 24, 3, 5), (2, 12, 1, 3)
"""Types of item, raters, the types that each knows, and classes."""
MOST_RATINGS = 23_100
"""That is 700 items of llmjudge."""


def record(folder: Path, name: str, most: int = MOST_RATINGS) -> Recording:
    rows, truth = load(folder, name)
    rows.columns = ["item", "rater", "label"]
    coded = build(Table(rows), Scheme("numeric" if name in NUMBERS else "categorical"), truth)
    return Recording.of(coded, np.random.default_rng(0), most)


def dense(labels: np.ndarray, truth: np.ndarray) -> Recording:
    item, rater = np.indices(labels.shape).reshape(2, -1)
    classes = ClassList(tuple(range(truth.max() + 1)))
    return Recording(item, rater, 1.0 * labels.ravel(), classes, 1.0 * truth)


def erring_together(blocs: tuple[int, ...], share: float, seed: int = 0) -> Recording:
    """20 raters, right 60 to 85% of the time. A bloc copies one with 70%, this often."""
    rng, items, raters = np.random.default_rng(sum(blocs) + 100 * seed), 400, 20
    truth = rng.integers(2, size=items)
    right = rng.random((items, raters)) < rng.uniform(0.6, 0.85, raters)
    for bloc in np.split(right, np.cumsum(blocs), axis=1)[:-1]:
        bloc[:] = np.where(rng.random(bloc.shape) < share, rng.random((items, 1)) < 0.7, bloc)
    return dense(truth[:, None] ^ ~right, truth)


def specialists(types: int, raters: int, known: int, classes: int, seed: int = 0) -> Recording:
    """Each rater knows 92% of the items of their types, and guesses on the rest."""
    rng, items = np.random.default_rng(types + 100 * seed), 500
    truth, knows = rng.integers(classes, size=items), rng.random((raters, types)).argsort() < known
    right = knows[:, np.arange(items) % types].T & (rng.random((items, raters)) < 0.92)
    return dense(np.where(right, truth[:, None], rng.integers(classes, size=right.shape)), truth)


def quarter(whole: Recording) -> int:
    return int(max(len(whole.item) / 4, 1.5 * whole.n_items))


def score(whole: Recording, policy: str, budget: float, runs: int) -> float:
    """Sets of few items get three times the runs."""

    def bought(seed: int) -> Recording:
        if policy == "baseline":
            return whole.baseline(budget, seed)
        return whole.play(policies.get(policy), budget, seed)

    seeds = range(runs * (3 if whole.n_items < 120 else 1))
    return float(np.mean([whole.score(bought(seed).fit()) for seed in seeds]))


def table(
    title: str, sets: dict[str, list[Recording]], runs: int, *rivals: tuple[str, int]
) -> None:
    """A set has one recording, or several draws of a simulation."""
    ways = ("adaptive", 1), *rivals
    rows = [
        [name, quarter(draws[0]) / draws[0].n_items]
        + [
            np.mean([score(whole, policy, times * quarter(whole), runs) for whole in draws])
            for policy, times in ways
        ]
        for name, draws in sets.items()
    ]
    if title != "Mean absolute error":
        rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    heads = [policy + ", twice the budget" * (times == 2) for policy, times in ways]
    print_table([title, "Budget per item", *heads], rows)


def with_expert(folder: Path, name: str, price: float = 0.0) -> Recording:
    """Up to 1,000 items, with judges at this price and one more rater, who is right and costs 1."""
    rows, truth = (
        part.unique(part.columns[:-1], maintain_order=True) for part in load(folder, name)
    )
    rows.columns = ["item", "rater", "label"]
    truth = truth.join(rows, on="item", how="semi", maintain_order="left")
    truth = truth.sample(min(len(truth), 1000), seed=0)
    expert = truth.select("item", rater=pl.lit("~expert"), label="label")
    both = pl.concat([rows.join(truth, on="item", how="semi", maintain_order="left"), expert])
    whole = Recording.of(
        build(Table(both), Scheme("categorical"), truth), np.random.default_rng(0), 10**6
    )
    code = whole.ids[0].index_of("~expert")
    prices = {rater: 1.0 if rater == code else price for rater in range(whole.n_raters)}
    return replace(whole, prices=prices, trusted=(code,))


def experts(folder: Path, runs: int) -> None:
    panels = {name: with_expert(folder, name) for name in (*JUDGES, "llmjudge")}
    rows = [
        [name, *(score(whole, way, whole.n_items // 4, runs) for way in ("adaptive", "baseline"))]
        for name, whole in panels.items()
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print_table(["Accuracy with an expert on a quarter", "adaptive", "baseline"], rows)


def ranking(policy: str, budget: int, spread: float, guessers: int, seed: int) -> float:
    """The rank correlation of 60 items that 8 raters compare."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, spread, 60)
    campaign = rw.Campaign(range(60), range(8), pairs=True, budget=budget, policy=policy, seed=seed)
    while batch := campaign.ask(3):
        for (left, right), rater in batch:
            gap = (scores[left] - scores[right]) * (rater >= guessers)
            campaign.tell((left, right), rater, left if rng.logistic() < gap else right)
    found = campaign.result().items.sort("item")["label"]
    return float(np.corrcoef(found.rank(), scores.argsort().argsort())[0, 1])


def pairs(runs: int) -> None:
    ways = ("adaptive", 600), ("random", 600), ("random", 900)
    rows = [
        [spread, guessers]
        + [
            f"{np.mean([ranking(*way, spread, guessers, s) for s in range(3 * runs)]):.3f}"
            for way in ways
        ]
        for spread in (3, 2, 1)
        for guessers in (0, 2)
    ]
    print_table(["Spread of scores", "Guessers", *(f"{name}, {n}" for name, n in ways)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="random orders to average over")
    parser.add_argument("--only", nargs="+", help="twelve others simulated numbers experts pairs")
    args = parser.parse_args()
    runs, fair = args.runs, ("baseline", 1)

    def real(names: tuple[str, ...], most: int) -> dict[str, list[Recording]]:
        return {name: [record(args.folder, name, most)] for name in names}

    crowds = {
        f"{' + '.join(map(str, sizes))} of 20 copy on {share:.0%}": partial(
            erring_together, sizes, share
        )
        for sizes, share in BLOCS
    } | {f"each knows {s[2]} of {s[0]} types": partial(specialists, *s) for s in SPECIALISTS}
    simulated = {name: list(map(draw, range(runs))) for name, draw in crowds.items()}
    by_lot = ("random", 1), ("epsilon-first", 1)
    parts = {
        "twelve": lambda: table(
            "Accuracy", real(TWELVE, MOST_RATINGS), runs, fair, ("baseline", 2)
        ),
        "others": lambda: table("Accuracy, other sets", real(OTHERS + JUDGES, 5000), runs, fair),
        "simulated": lambda: table("Accuracy, simulated", simulated, 2, fair, ("random", 1)),
        "numbers": lambda: table("Mean absolute error", real(NUMBERS, 10_000), runs, *by_lot),
        "experts": lambda: experts(args.folder, runs),
        "pairs": lambda: pairs(runs),
    }
    for name in args.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
