"""What each part and constant of the default model for classes is worth.

python -m benchmarks.ablation.classes DATA_FOLDER [WORDS OF A ROW'S TITLE ...]

Cells are accuracy / calibration error. For the small panels they are the lead over majority vote /
the share that lose over 5 points / calibration error. The verdicts are over simulated crowds,
with the coverage for busy raters of hard items in brackets.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl

import raterwise as rw
from benchmarks import crowds, panels, savings, scores, verdicts
from benchmarks.common import STANDARD, WIDE, print_table
from benchmarks.regimes import REGIMES, Regime
from raterwise.analysis.copies import Copies, find_copies
from raterwise.kinds.classes import hedge, lessons, priors, subtypes
from raterwise.kinds.classes.dependence import Dependence

PANELS = [
    Regime(300, size, size, shares, errors=errors)
    for size in (3, 4, 6)
    for shares in ((1, 1), (9, 1), (1, 1, 1, 1))
    for errors in ("even", "lean")
]
CAMPS = [
    replace(regime, items=600)
    for regime in REGIMES.values()
    if regime.adversaries and len(regime.shares) == 2
] + [Regime(300, 5, skill=(0.8, 0.95), adversaries=1, gold=10)]
SIMULATED = {
    "simulated crowds": list(REGIMES.values()),
    "few each": 10 * [REGIMES["Five ratings per rater"]],
    "panels": PANELS,
    "camps": 3 * CAMPS,
    "sparse bloc": 8 * [Regime(400, 24, skill=(0.6, 0.85), bloc=0.37)],
}


def _pair_by_pair(ratings: rw.Ratings, distance) -> Copies:
    with patch("raterwise.analysis.copies._blocs", lambda *_: np.arange(ratings.n_raters)):
        return find_copies(ratings, distance)


def _without_prior(title: str) -> dict[str, object]:
    return {"lessons.PRIORS": {key: one for key, one in lessons.PRIORS.items() if key != title}}


VARIANTS: dict[str, dict[str, object]] = {
    "The whole model": {},
    "No confusion matrices": {"independent.fits_matrices": lambda _: False},
    "No crowd's matrix": {"priors.crowd_matrix": lambda a, _, b: priors.plain_matrix(a, b)},
    "No mutual confusions": {"priors._MUTUAL": 0},
    "No tuning of the priors": {"confusions._ROUNDS_THAT_TUNE_PRIORS": 0},
    "No discount for a guessed truth": {"priors.information": lambda *_: 1.0},
    "No prior on the class shares": {"priors.class_strength": lambda _: 1.0},
    "No class mix by batch": {"priors.batch_mixes": lambda seen, *_: seen[:0]},
    "No copies": {"model.find_copies": lambda ratings, _: Copies.none(ratings.n_raters)},
    "No pooling of copies": {"model.find_copies": _pair_by_pair},
    "No sides": {"sides.weigh_sides": lambda *_: None},
    "No translation of overruled votes": {"sides.as_meant": lambda ratings, _: ratings},
    "No doubt about a change of sides": {"model._BORNE_OUT": 1},
    "No teams": {"teams.overlooks_a_team": lambda *_: False},
    "No allowance for screening": {"screening.LOOSE": np.inf, "screening.STRICT": np.inf},
    "No allowance for a loose screening": {"screening.LOOSE": 0.4},
    "No subtypes": {"subtypes.rounds_worth": lambda *_: 0},
    "No subtypes for few items": {"subtypes._FEW_ITEMS": 0},
    "No hedge for a correlation": {"hedge._MOST_FOR_CORRELATION": 0},
    "No hedge for blocs": {"hedge._BLOC_GAINS": (9, 10)},
    "No hedge for a panel": {"hedge.panel_doubt": lambda _, group, __: np.zeros(group.max() + 1)},
    "No chance that all miss": {"hedge._ALL_MISS": 0},
    "No weights in the vote": {"hedge._KAPPA_POWER": 0},
    "No base rates": {"hedge._CLEAR_RATE": 1e9},
    "No exception for a constant rater": {"hedge.varied": lambda said: np.ones(len(said))},
    "No caution in the base rates": {"hedge._CLEAR_RATE": 0},
    "No measure of shared errors": {"dependence.dependence": lambda _: Dependence(0, 0, 0)},
    "No allowance for them in verdicts": {"evidence._overstated": lambda *_: (0, 0)},
    "No lessons from gold": {"lessons.taught": lambda _, base, *__: base},
    "No gold picked by class": {"lessons._ways_of_picking": lambda *_: [(0.0, 0.0)]},
    **{f"No prior that {title}": _without_prior(title) for title in lessons.PRIORS},
    **{
        f"{name} times {factor}": {f"{module.__name__.split('.')[-1]}.{name}": factor * value}
        for module, names in (
            (hedge, ("_HALFWAY_CORRELATION", "_ALL_MISS", "_KAPPA_POWER")),
            (subtypes, ("_CLEAR_GAIN",)),
        )
        for name in names
        for value in [getattr(module, name)]
        for factor in (0.5, 1.5)
    },
}


def _cell(found: pd.Series) -> str:
    return f"{found['accuracy']:.1f} / {found['calibration']:.1f}"


def _real(folder: Path, names: tuple[str, ...]) -> str:
    sets = (panels.load(folder / name) for name in names)
    found = [scores.class_scores(panels.probabilities(ratings), truth) for ratings, truth in sets]
    return _cell(pd.DataFrame(found).mean())


def _simulated(regimes: list[Regime]) -> str:
    rows = []
    for seed, regime in enumerate(regimes):
        ratings, truth, _ = regime.draw(seed)
        gold = truth.head(regime.gold) if regime.gold else None
        kind = "ordinal" if regime.errors == "ordinal" else "categorical"
        found = rw.aggregate(ratings, gold=gold, kind=kind).probabilities.to_pandas()
        rest = truth.slice(regime.gold).to_pandas().set_index("item")["label"]
        rows.append(scores.class_scores(found, rest))
    return _cell(pd.DataFrame(rows).mean())


def _batches() -> str:
    """Teams of three, each with one batch of a file that is sorted by class."""
    rows = []
    for n_classes, batch in (2, 50), (3, 20), (5, 100):
        rng, truth = np.random.default_rng(0), np.arange(600) * n_classes // 600
        item, slot = np.divmod(np.arange(1800), 3)
        slip = (rng.random(1800) < 0.1) * rng.integers(1, n_classes, 1800)
        label = (truth[item] + slip) % n_classes
        ratings = pd.DataFrame({"item": item, "rater": item // batch * 3 + slot, "label": label})
        found = rw.aggregate(ratings, kind="categorical").probabilities
        rows.append(scores.class_scores(found, pd.Series(truth)))
    return _cell(pd.DataFrame(rows).mean())


def _look_alikes() -> str:
    """Sixty classes of about six items each, whose errors go to their neighbours."""
    rows = []
    for seed in range(6):
        shape = {"skill": (0.3, 0.5), "alike": 1.0, "exponent": None, **verdicts.HONEST}
        ratings, truth, _ = crowds.classes(360, 20, k=60, **shape, seed=seed)
        found = rw.aggregate(ratings, kind="categorical").probabilities.to_pandas()
        rows.append(scores.class_scores(found, truth.to_pandas().set_index("item")["label"]))
    return _cell(pd.DataFrame(rows).mean())


def _specialists() -> str:
    """Raters who each know one or two types of item, and guess on the rest."""
    rows = []
    for shape in (*savings.SPECIALISTS, (2, 12, 1, 2), (3, 9, 1, 2)):
        whole = savings.specialists(*shape)
        ratings = pd.DataFrame({"item": whole.item, "rater": whole.rater, "label": whole.value})
        found = rw.aggregate(ratings.astype(int), kind="categorical").probabilities
        rows.append(scores.class_scores(found, pd.Series(whole.truth.astype(int))))
    return _cell(pd.DataFrame(rows).mean())


def _screened() -> str:
    """One rater for each item, and more where the first did not give the common class.

    In half of the cases, a fifth of the items get the opposite treatment.
    """
    rows = []
    for seed, shares in enumerate(2 * [(6, 1), (6, 1), (20, 1, 1), (20, 1, 1)]):
        ratings, truth, _ = Regime(1500, 8, 2 + seed % 2, shares, skill=(0.8, 0.95)).draw(seed)
        first = pl.col("item").is_first_distinct()
        flagged = pl.col("label").first().over("item") > 0
        kept = ratings.filter(first | (flagged ^ (pl.col("item") < 300 * (seed >= 4))))
        found = rw.aggregate(kept, kind="categorical").probabilities.to_pandas()
        rows.append(scores.class_scores(found, truth.to_pandas().set_index("item")["label"]))
    return _cell(pd.DataFrame(rows).mean())


def _panel(said: np.ndarray, truth: np.ndarray, n_gold: int = 0) -> pd.Series:
    rater, item = np.indices(said.shape).reshape(2, -1)
    ratings = pd.DataFrame({"item": item, "rater": rater, "label": said.ravel()})
    gold = dict(enumerate(truth[:n_gold].tolist())) or None
    found = rw.aggregate(ratings, kind="categorical", gold=gold).probabilities
    return scores.class_scores(found, pd.Series(truth)[n_gold:])


def _misled() -> str:
    """One good judge, five who follow a cue that is right on 40% of the items, and 40 gold."""
    rows = []
    for rng in map(np.random.default_rng, range(20)):
        truth = rng.integers(2, size=600)
        followed = np.vstack([truth, np.tile(truth ^ (rng.random(600) > 0.4), (5, 1))])
        rows.append(_panel(followed ^ (rng.random(followed.shape) > 0.88), truth, 40))
    return _cell(pd.DataFrame(rows).mean())


def _one_constant() -> str:
    """Two raters, of whom one always gives the common class."""
    rng = np.random.default_rng(0)
    truth = 1 * (rng.random(600) < 0.3)
    return _cell(_panel(np.array([0 * truth, truth ^ (rng.random(600) > 0.9)]), truth))


def _gold_of_one_class(folder: Path) -> str:
    """On the judge panels, up to 50 items of the second commonest class."""
    rows = []
    for ratings, truth in (panels.load(folder / name) for name in panels.JUDGES):
        gold = truth[truth == truth.value_counts().index[1]].head(50)
        found = panels.probabilities(ratings, gold.to_dict())
        rows.append(scores.class_scores(found, truth.drop(gold.index)))
    return _cell(pd.DataFrame(rows).mean())


def figures(folder: Path, rated: list[crowds.Crowd]) -> Iterator[str]:
    yield from (_real(folder, names) for names in (STANDARD, WIDE))
    yield from (_cell(panels.judge_panels(folder, n_gold, draws=2)) for n_gold in (0, 30))
    yield "{:+.1f} / {:.1f} / {:.1f}".format(*panels.small_panels(folder))
    yield from map(_simulated, SIMULATED.values())
    yield from (_batches(), _look_alikes(), _specialists(), _screened(), _misled(), _one_constant())
    yield _gold_of_one_class(folder)
    raters = pl.concat(verdicts.judged(crowd, "categorical") for crowd in rated)
    hard = (crowds.classes(raters=20, per_item=7, hard=0.7, seed=seed) for seed in range(4))
    busy = pl.concat(verdicts.judged(crowd, "categorical") for crowd in hard)
    yield f"{100 * raters['covered'].mean():.1f} ({100 * busy['covered'].mean():.0f})"
    yield f"{100 * raters.filter(type='honest')['damned'].mean():.1f}"


def main(data_folder: Path, *words: str) -> None:
    rated = [crowds.classes(**shape, seed=1000) for shape in verdicts.CLASSES.values()]

    def row(title: str) -> list[str]:
        with ExitStack() as stack:
            for name, value in VARIANTS[title].items():
                stack.enter_context(patch(f"raterwise.kinds.classes.{name}", value))
            return [title, *figures(Path(data_folder), rated)]

    titles = (title for title in VARIANTS if not words or any(word in title for word in words))
    real = "standard", "wide", "judges", "with 30 gold", "small panels"
    designs = "batches", "look-alikes", "specialists", "screened", "misled", "one constant"
    header = (
        "Classes",
        *real,
        *SIMULATED,
        *designs,
        "gold of one class",
        "raters covered %",
        "honest flagged %",
    )
    print_table(header, map(row, titles))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
