"""What each policy would have cost and scored on ratings already bought."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Unpack

import numpy as np
import polars as pl

from raterwise import io, progress
from raterwise.campaign import policies as known_policies
from raterwise.campaign.domain import amount, is_number, whole
from raterwise.campaign.policies import NAMES, OverallBest, Policy
from raterwise.campaign.replay.curves import Replay
from raterwise.campaign.replay.recording import Recording
from raterwise.data.coding import positions
from raterwise.data.labels import numbers
from raterwise.data.trusted import trusted_ids
from raterwise.engine.compiled import compile_from_now_on
from raterwise.errors import InputError, examples
from raterwise.kinds.build import build
from raterwise.results.reading import ReadKeywords, Request, takes_reading

__all__ = ["Replay", "replay"]

MOST_RATINGS = 50_000
_SHARES = (0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75)
_RATINGS_FOR_ALL_RUNS, _MOST_RUNS = 16_000, 5
_MOST_INTERPRETED = 2000
"""Past this many ratings in all runs of all policies, compiling at once is the quicker way."""


@takes_reading
def replay(
    ratings: Any,
    truth: Any = None,
    *,
    policies: Sequence[str | Policy] = NAMES,
    budgets: Sequence[float] | None = None,
    costs: Mapping[Any, float] | None = None,
    trusted: Any = None,
    runs: int | None = None,
    sample: int = MOST_RATINGS,
    seed: int = 0,
    **reading: Unpack[ReadKeywords],
) -> Replay:
    """Run real campaigns that may buy only the given ratings, and score what they bought.

    Args:
        ratings: A path or a table, read as by `aggregate`, whose reading options apply.
        truth: The right answers, for scoring: a mapping, a table or a path. For comparisons,
            each item's true value. Without it, scores are those to be expected.
        policies: Names or policies. The sentence is about the first that saves anything.
        budgets: In the unit of `costs`. Left out, from a tenth to three quarters of all.
        costs: The price of one rating from each rater. Left out, it is 1.
        trusted: Raters whose answers are final.
        runs: Random orders of the items to average over. Left out, 1 to 5, fewer on large input.
        sample: Above this many ratings, a random sample of the items is replayed.
    """
    policies = [policies] if isinstance(policies, str | Policy) else policies
    chosen = [known_policies.get(policy) for policy in policies]
    if not chosen or len({policy.name for policy in chosen}) < len(chosen):
        raise InputError(f"list at least one policy, and each once: there are {', '.join(NAMES)}")
    sample, seed = whole(sample, "sample", 1), whole(seed, "seed", 0, 2**62)
    runs = None if runs is None else whole(runs, "runs", 1)
    for budget in budgets or ():
        if not (is_number(budget) and budget > 0):
            raise InputError(f"a budget must be a number above 0, not {examples([budget])}")
    request = Request.of(reading)
    progress.say("Reading the ratings")
    table = io.read(ratings, request.options)
    # The gold that an export carries covers a few test items, which would make a poor score.
    table, known = replace(table, gold=None), request.gold(truth)
    by_member = request.scheme.settled(table).reader.links_items
    coded = build(table, request.scheme, None if by_member else known)
    record = Recording.of(coded, np.random.default_rng(seed), sample)
    record = _priced(record, coded.raters, costs or {}, trusted)
    if by_member and known is not None:
        record = _with_true_values(record, known)
    total, price = len(record.value), float(record.cost.sum())
    if record.value.min() == record.value.max():
        raise InputError("every rating is the same, so there is nothing to choose between")
    budgets = sorted({min(budget, price) for budget in budgets}) if budgets else _budgets(record)
    runs = runs or int(np.clip(_RATINGS_FOR_ALL_RUNS // total, 1, _MOST_RUNS))
    if total * runs * len(chosen) > _MOST_INTERPRETED:
        compile_from_now_on()

    def scored(bought: list[Recording]) -> list[float]:
        if not all(len(part.value) for part in bought):
            raise InputError(f"a budget of {budgets[0]:g} buys no rating: raise it")
        return [record.score(part.fit(seed=seed)) for part in bought]

    progress.say("Replaying the fair baseline")
    seeds, rows = range(seed, seed + runs), []
    fair = {b: np.mean(scored([record.baseline(b, run) for run in seeds])) for b in budgets}
    for policy, budget in product(chosen, budgets):
        progress.say(f"Replaying {policy.name} on a budget of {budget:,g}")
        scores = scored(bought := [record.play(policy, budget, run) for run in seeds])
        count = float(np.mean([len(part.value) for part in bought]))
        spent = float(np.mean([part.cost.sum() for part in bought]))
        rows.append(
            {
                "policy": policy.name,
                "budget": int(budget) if all(b == int(b) for b in budgets) else float(budget),
                "ratings": round(count),
                "per_item": count / record.n_items,
                "share": spent / price,
                "score": float(np.mean(scores)),
                "spread": float(np.std(scores, ddof=1)) if runs > 1 else None,
                "spent": spent,
                "baseline": float(fair[budget]),
            }
        )

    notes = _assumptions(record, chosen, runs)
    if (taken := record.item.max() + 1) < coded.n_items:
        notes.append(f"All counts are for a sample of {taken:,} of the {coded.n_items:,} items.")
    left_out = coded.provenance.left_out | {"repeated answer": coded.provenance.repeats}
    left_out |= {f"truth: {why}": n for why, n in coded.provenance.gold_left_out.items()}
    if counts := [f"{size:,} ({why})" for why, size in left_out.items() if size]:
        notes.append(f"Left out: {', '.join(counts)}.")
    return Replay(
        pl.DataFrame(rows, schema_overrides={"spread": pl.Float64}),
        record.domain.measure,
        not record.has_truth,
        total,
        record.n_items,
        record.score(record.fit(record.domain.kind.baseline())),
        record.score(record.fit("auto", seed)),
        tuple(notes),
        price if record.prices else None,
    )


def _priced(
    record: Recording, raters: pl.Series, costs: Mapping[Any, float], trusted: Any
) -> Recording:
    """With the prices and the trust of those raters who are in the sample."""
    assert record.ids is not None
    named = pl.Series(list(costs), strict=False)
    if costs and (unknown := positions(named, raters) < 0).any():
        raise InputError(f"a price is given for {examples(named.filter(unknown))}, who is no rater")
    codes = positions(named, record.ids[0]).tolist() if costs else []
    amounts = (amount(cost, f"the cost of {id!r}") for id, cost in costs.items())
    prices = dict(zip(codes, amounts, strict=True))
    prices.pop(-1, None)
    believed = positions(record.ids[0], trusted_ids(trusted, raters)) >= 0
    record = replace(record, prices=prices, trusted=tuple(np.flatnonzero(believed).tolist()))
    if not record.cost.any():
        raise InputError("every rating is free, so none could be saved: give some rater a price")
    return record


def _with_true_values(record: Recording, known: pl.DataFrame) -> Recording:
    assert record.ids is not None
    if not known["item"].dtype.is_nested():
        truth = np.append(numbers(known["label"]), np.nan)[positions(record.ids[1], known["item"])]
        if np.count_nonzero(~np.isnan(truth)) > 1:
            return replace(record, truth=truth)
    raise InputError("the truth of comparisons is item and a number, the higher for the better")


def _budgets(record: Recording) -> list[float]:
    """Shares of the whole price, each enough for one rating per item."""
    total, least = record.cost.sum(), record.n_items * record.cost.min()
    if total <= least:
        raise InputError("each item has one rating, so none could be saved: replay needs more")
    budgets = [share * total for share in _SHARES if share * total >= least]
    if len(budgets) < 3:
        budgets = np.linspace(least, total, 4, endpoint=False).tolist()
    return sorted({float(f"{one:.3g}") if record.prices else round(one) for one in budgets})


def _assumptions(record: Recording, chosen: Sequence[Policy], runs: int) -> list[str]:
    orders = f"the mean of {runs} random orders" if runs > 1 else "from one random order"
    notes = [
        "This assumes that those raters were available on demand, each for the items they rated.",
        f"Each score is {orders}, with the ratings bought aggregated as a campaign does.",
        "The baseline asks raters by lot for the least settled item, and is aggregated alike.",
    ]
    if not record.has_truth:
        notes.append(
            "With no truth, scores are estimated from all the ratings, and miss errors that raters "
            "share."
        )
    elif (known := int((~np.isnan(record.truth)).sum())) < record.n_items:
        notes.append(f"Scores are on the {known:,} of {record.n_items:,} items that have a truth.")
    if any(isinstance(policy, OverallBest) for policy in chosen):
        notes.append("overall-best knows the best raters in advance, so no campaign can use it.")
    return notes
