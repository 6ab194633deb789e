"""What a reader of a ranking has to know."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.engine.blocks import Block, Floats
from raterwise.errors import count, examples
from raterwise.intervals import interval_name
from raterwise.kinds.pairs.bradley_terry import Ranking

_FIRST_ON_LEFT = np.array([1.0, 0, 0, 1, 1, 0])
"""By label."""
_BY_CHANCE = 0.01
"""How often sides that were drawn at random may keep some item to one of them."""


def board_facts(found: Findings) -> dict[str, Any]:
    """A leaderboard's part of the summary."""
    board, log = cast(Ranking, found.fit).board, found.ratings.about.battles
    if not (board and log):
        return {}
    own = slice(-1 - len(log.controls), -1)
    margins = board.margins(found.ratings.level)
    effects = zip(log.controls, board.value[own].tolist(), margins[own].tolist(), strict=True)
    facts = {
        "cluster": log.cluster,
        "clusters": board.clusters,
        "controls": {
            name: {"effect": effect, "low": effect - margin, "high": effect + margin}
            for name, effect, margin in effects
        },
    }
    gold = {"gold": log.rows["human"].sum(), "gold_left_out": log.gold_left_out}
    return facts if board.reliance is None else facts | gold | {"reliance": board.reliance}


def _of_board(found: Findings) -> Iterator[str]:
    facts = board_facts(found)
    if facts.get("cluster"):
        yield (
            f"The intervals are clustered by {facts['cluster']!r}, and take its "
            f"{count(facts['clusters'], 'value')} as a sample; --cluster changes that."
        )
    for name, effect in facts.get("controls", {}).items():
        yield (
            f"The scores are adjusted for {name!r}: each unit of lead in it is worth "
            f"{effect['effect']:.3g} ({interval_name(found.ratings.level)} {effect['low']:.3g} to "
            f"{effect['high']:.3g})."
        )
    if "reliance" in facts and (log := found.ratings.about.battles):
        yield (
            f"The scores are those of the humans, from {count(facts['gold'], 'battle')} taken as "
            f"drawn at random. The judges sharpen them, with a weight of {facts['reliance']:.2f}."
        )
        checked = pl.concat(log.rows.filter("human").select("first", "second")).unique()
        if len(ids := found.items["item"].filter(~found.items["item"].is_in(checked.implode()))):
            yield f"No human battle has {examples(ids)}, so little is known of such a score."


def _times_on_left(block: Block) -> Floats:
    """For each pair, how often its first item was on the left, and how often its second."""
    first = block.weight * _FIRST_ON_LEFT[block.label]
    return np.add.reduceat([first, block.weight - first], block.start[:-1], axis=1)


def _of_sides(found: Findings) -> Iterator[str]:
    ranking = cast(Ranking, found.fit)
    if ranking.one_sided:
        return
    graph = ranking.curvature.graph
    first, second = np.hstack(list(found.ratings.blocks.each(_times_on_left)))
    left, right = graph.by_item(first, second), graph.by_item(second, first)
    enough = 0.5 ** (left + right - 1) * len(left) < _BY_CHANCE
    for side, other in ("left", right), ("right", left):
        if len(ids := graph.items.filter(enough & (other == 0))):
            yield (
                f"An item that is always on the {side} ({examples(ids)}) has a lead or lag that "
                "cannot be told from side bias."
            )


def notes_and_advice(found: Findings, groups: int) -> tuple[list[str], list[str]]:
    sides, log = list(_of_sides(found)), found.ratings.about.battles
    advice = ["Have some comparisons judged with the sides swapped, to rule out side bias."]
    advice *= bool(sides)
    if log and log.cluster and len(found.items.filter(group=1, rank_low=1)) > 1:
        more = "human battles" if log.rows["human"].any() else f"values of {log.cluster!r}"
        advice.append(f"To settle the first place, compare the leaders on more {more}.")
    return [*_of_board(found), *sides, *_of_items(found, groups)], advice


def _of_items(found: Findings, groups: int) -> Iterator[str]:
    if groups > 1:
        yield (
            f"The items fall into {groups:,} groups that were never compared with each other. "
            "Scores and ranks hold only within a group."
        )
    won, lost, tied = (pl.col(name) > 0 for name in ("wins", "losses", "ties"))
    bounded = "Only the prior keeps such a score finite."
    for which, what, meaning in (
        (won & ~lost & ~tied, "never lost", bounded),
        (lost & ~won & ~tied, "never won", bounded),
        (pl.col("ratings") == 0, "had no usable comparison", "These have no score."),
    ):
        if len(ids := found.items.filter(which)["item"]):
            yield f"{len(ids):,} of the items {what} ({examples(ids)}). {meaning}"


def steps(summary: dict[str, Any]) -> Iterator[str]:
    """The same for a methods paragraph."""
    if summary["ties"]:
        yield "A tie counted as half a win, and its chance followed Davidson [Davidson1970]."
    if "clusters" not in summary:
        yield "The scores' intervals come from the curvature of the posterior."
        return
    controls, cluster = examples(summary["controls"], 20), summary["cluster"]
    yield (
        "The scores were then refitted by logistic regression, allowing for a common side bias "
        "where the sides varied" + f", and for differences in {controls}" * bool(controls) + "."
    )
    by = f", clustered by {cluster!r} ({count(summary['clusters'], 'cluster')})" * bool(cluster)
    yield f"Their intervals use the sandwich covariance [Liang1986]{by}, with Student's t."
    if "reliance" in summary:
        yield (
            f"The scores are the humans', estimated from {count(summary['gold'], 'human battle')} "
            f"and the judges' by prediction-powered inference [Angelopoulos2023], with "
            f"λ = {summary['reliance']:.2f}."
        )
