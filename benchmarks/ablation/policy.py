"""What each part of the `adaptive` policy earns: campaigns with one part switched off at a time.

Every row is scored by `auto` on the ratings bought. A campaign on a real set may ask a rater only
for items that they rated. A part is tried only in the columns that it is there for.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import raterwise as rw
from benchmarks import savings
from benchmarks.common import print_table
from raterwise.campaign.policies.adaptive import beliefs, planner
from raterwise.campaign.replay.recording import Recording
from raterwise.kinds.classes import online as classes
from raterwise.kinds.numbers import online as numbers

CROWDS = (*savings.EIGHT, "music_genre", "sp", "zencrowd_us", "web")
JUDGES = ("cebab_aspects", "cebab_stars", "framing", "llmbar", "triviaqa_judges", "llmjudge")
MOST_RATINGS, RUNS = 5000, 16


class Variant(NamedTuple):
    columns: str
    """The first letters of the columns in which it is tried."""
    patch: tuple[object, str, object] | None = None


PARTS = {
    "The first ratings by lot": Variant("CB", (planner, "_SURVEYED", 0.0)),
    "A small panel's lots": Variant("J", (planner, "_PANEL_BY_LOT", 0.0)),
    "Drawing raters' skills": Variant("CBTN", (planner, "_EXPLORED", 0.0)),
    "Second thoughts": Variant("T", (planner, "_SECOND_THOUGHTS", 0.0)),
    "The error rate in the gain": Variant("CJT", (classes, "_FOR_LABELS", 0.0)),
    "Comparing raters on the item": Variant("CN", (planner, "_CANDIDATES", 1)),
    "Early second ratings": Variant("C", (planner, "_EARLY", 0.0)),
    "Blocs": Variant("B", (beliefs, "likely_blocs", lambda r, _: np.arange(r.n_raters))),
    "Patience": Variant("CTN", (planner, "patience", lambda _: 1.0)),
    "Audits": Variant("L", (planner, "_AUDITED", 0.0)),
    "The alarm on careless raters": Variant("L", (planner, "_ALARMED", 100.0)),
    "A premium on the expert": Variant("E", (planner, "_PREMIUM", 0.0)),
    "Gold as tests": Variant("G", (planner, "_TESTED", 0.0)),
    "Narrower draws on a scale": Variant("N", (planner, "_ON_A_SCALE", 1.0)),
    "Counting a bias as noise": Variant("N", (numbers, "_BIAS_AS_NOISE", 0.0)),
}


def bought(recording: Recording, policy: str, budget: int | None, seed: int) -> Recording:
    if policy == "smallest_lead":
        return recording.baseline(budget, seed)
    return recording.play(rw.policies.get(policy), budget, seed)


def simulated(before: list[float], after: list[float], gold: int, policy: str, seed: int) -> float:
    """Accuracy on yes or no. After a third of the budget the raters change."""
    rng, items, budget, told = np.random.default_rng(seed), 800, 2000, 0
    truth = rng.integers(2, size=items).tolist()
    known = dict(enumerate(truth[:gold]))
    campaign = rw.Campaign(
        range(items), range(len(before)), classes=[0, 1], policy=policy, budget=budget, gold=known
    )
    while batch := campaign.ask(5):
        for item, rater in batch:
            accuracy, told = (before if told < budget // 3 else after)[rater], told + 1
            campaign.tell(item, rater, truth[item] ^ (rng.random() > accuracy))
    labels = campaign.result().items.sort("item")["label"].to_numpy()
    return 100 * float((labels == truth)[gold:].mean())


def scores(group: list[Recording], share: float, policy: str, seed: int) -> np.ndarray:
    """Of each set, on a `share` of its ratings, and at least 1.5 an item."""

    def score(whole: Recording) -> float:
        budget = int(max(share * len(whole.item), 1.5 * whole.n_items))
        return whole.score(bought(whole, policy, budget, seed).fit())

    return np.array([score(whole) for whole in group])


def drawn(simulate: Callable[..., Recording], shapes: tuple, policy: str, seed: int) -> float:
    """On new crowds for each seed."""
    return scores([simulate(*shape, seed) for shape in shapes], 0.25, policy, seed).mean()


def columns(folder: Path) -> dict[str, Callable[[str, int], float]]:
    """For each column, the score of a policy with a seed."""
    crowds, judges, scales = (
        [savings.record(folder, name, MOST_RATINGS) for name in names]
        for names in (CROWDS, JUDGES, savings.NUMBERS)
    )
    paid = [savings.with_expert(folder, name, price=0.1) for name in JUDGES[:-1]]
    whole = np.array([recording.score(recording.fit()) for recording in scales])
    return {
        "Crowds": lambda *run: scores(crowds, 0.25, *run).mean(),
        "Judges": lambda *run: scores(judges, 0.35, *run).mean(),
        "Blocs": partial(drawn, savings.erring_together, savings.BLOCS),
        "Lapse": partial(simulated, [0.99] + [0.8] * 7, [0.5] + [0.8] * 7, 0),
        "Types": partial(drawn, savings.specialists, savings.SPECIALISTS),
        "Gold": partial(simulated, *[[0.9] * 3 + [0.3] * 5] * 2, 30),
        "Expert": lambda *run: np.mean(
            [w.score(bought(w, run[0], w.n_items // 4, run[1]).fit()) for w in paid]
        ),
        "Numbers": lambda *run: 100 * (scores(scales, 0.35, *run) / whole).mean(),
    }


def main(data_folder: Path) -> None:
    measures = columns(Path(data_folder))
    everywhere = "".join(title[0] for title in measures)

    def row(name: str, variant: Variant, policy: str = "adaptive", first: int = 0) -> list[object]:
        seeds = range(first, first + RUNS)
        with mock.patch.object(*variant.patch) if variant.patch else nullcontext():
            return [name] + [
                np.mean([measure(policy, s) for s in seeds]) if title[0] in variant.columns else ""
                for title, measure in measures.items()
            ]

    def rows() -> Iterator[list[object]]:
        yield row("Nothing", Variant(everywhere))
        yield from starmap(row, PARTS.items())
        yield row("Nothing, on other seeds", Variant(everywhere), first=RUNS)
        yield row("The policy: `random`", Variant("CJBLTGN"), "random")
        yield row("The policy: `smallest_lead`", Variant("CJBTE"), "smallest_lead")

    print_table(["Without", *measures], rows())
