"""The log of a leaderboard: each comparison with its prompt, and the humans' own among them.

The blocks add up a pair's answers over all prompts, so these rows are kept beside them. They have
the columns first, second, rater, label, prompt, cluster and human, and then the controls.
"""

from collections import Counter
from dataclasses import replace

import polars as pl

from raterwise.data.coding import encode, positions
from raterwise.data.ratings import Ratings, from_codes, split
from raterwise.engine.blocks import PerBlock
from raterwise.errors import InputError, examples
from raterwise.io import columns, roles
from raterwise.io.battles import as_prompts, prompt_column
from raterwise.io.table import Battles, Table
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.pairs.outcomes import (
    BLANK,
    CHOSE_RIGHT,
    OUTCOMES,
    SECOND_WON,
    by_pair,
    outcome,
)

MOST_SYSTEMS = 2000
BATTLE = "first", "second", "prompt"
_LABEL = pl.col("label")
FIRST_ON_LEFT = (_LABEL & SECOND_WON > 0) == (_LABEL & CHOSE_RIGHT > 0)


def logged(battles: Battles, pairs: pl.DataFrame) -> Battles:
    """With the pairs and their verdicts. A control becomes the first item's lead in it."""
    rows = pl.concat([pairs.unnest("item"), battles.rows], how="horizontal").filter(_LABEL >= 0)
    leads = pl.col(map(roles.marked, battles.controls)) * (2 * FIRST_ON_LEFT.cast(pl.Int8) - 1)
    return replace(battles, rows=rows.with_columns(leads, human=False))


def _why_no_clusters(battles: Battles, systems: pl.Series) -> str | None:
    rows, name = battles.rows, battles.cluster
    if (lowest := rows["cluster"].min()) == rows["cluster"].max():
        return f"{name!r} has {'no' if lowest is None else 'a single'} value"
    met = pl.DataFrame([systems, pl.concat([rows["cluster"]] * 2)]).drop_nulls()
    several = met.group_by("first").agg(pl.col("cluster").ne(pl.col("cluster").first()).any())
    if 2 * several["cluster"].sum() < len(several):
        return f"most items were compared within a single {name!r}"
    return None


def _clustered(table: Table, battles: Battles) -> Table:
    """The table without the clusters, if the items do not recur over several of them."""
    codes, names = encode(pl.concat([battles.rows["first"], battles.rows["second"]]))
    systems = pl.Series("first", codes)
    why = _why_no_clusters(battles, systems) if battles.cluster else None
    if not why and len(names) > MOST_SYSTEMS:
        why = f"clusters and controls are for {MOST_SYSTEMS:,} items at most"
        if battles.controls:
            raise InputError(f"{why}: leave out the controls")
    if not why:
        return table
    if battles.asked:
        raise InputError(
            f"{why}, so nothing shows how the scores vary between clusters: add comparisons, "
            "cluster by another column, or give --cluster none"
        )
    note = f"As {why}, the intervals hold for these prompts alone, and not for new ones."
    rows = battles.rows.with_columns(cluster=pl.lit(None, pl.String))
    kept = replace(battles, rows=rows, cluster=None) if battles.controls else None
    return replace(table, about=replace(table.about, battles=kept), notes=(*table.notes, note))


def _with_humans(battles: Battles, gold: pl.DataFrame, prompt: str) -> Battles:
    """A human battle takes its cluster and its controls from the judges' rows."""
    rows, given = battles.rows, by_pair(gold).unnest("item")
    systems = pl.concat([rows["first"], rows["second"]]).unique()
    at = {end: positions(given[end], systems) for end in ("first", "second")}
    given = given.with_columns(
        **{end: systems.gather(places.clip(0)) for end, places in at.items()},
        prompt=as_prompts(gold[roles.marked(prompt)]),
    )
    leads = list(map(roles.marked, battles.controls))
    facts = rows.group_by(BATTLE).agg(pl.col(leads).median(), judged=True)
    clusters = rows.group_by("prompt").agg(pl.col("cluster").min())
    humans = given.filter(_LABEL >= 0, (at["first"] >= 0) & (at["second"] >= 0))
    humans = humans.join(facts, BATTLE, "left").join(clusters, "prompt", "left").drop_nulls(leads)
    if not humans["judged"].any():
        raise InputError(
            f"the gold matches no battle: its values of {prompt!r} look like "
            f"{examples(given['prompt'])}, and the judges' like "
            f"{examples(clusters['prompt'].sort())}; write items and prompts alike in both"
        )
    humans = humans.drop("judged").with_columns(
        cluster=pl.coalesce("cluster", "prompt"), human=True
    )
    blank = int((given["label"] == BLANK).sum())
    left_out = +Counter({"blank": blank, "matching no battle": len(given) - blank - len(humans)})
    rows = pl.concat([rows, humans], how="diagonal_relaxed")
    return replace(battles, rows=rows, gold_left_out=dict(left_out))


def settled(table: Table, gold: pl.DataFrame | None) -> tuple[Table, pl.DataFrame | None]:
    """Settle the clusters. Gold that names prompts joins the log, and other gold is given back."""
    table = _clustered(table, table.about.battles) if table.about.battles else table
    battles = table.about.battles
    if gold is None or not (battles and battles.prompt and battles.cluster):
        return table, gold
    if prompt := columns.spelled(roles.others(gold), battles.prompt):
        humans = _with_humans(battles, gold, prompt)
        return replace(table, about=replace(table.about, battles=humans)), None
    if other := prompt_column(roles.others(gold)):
        raise InputError(
            f"the battles' prompts are named by {battles.prompt!r}, and the gold's by {other!r}: "
            f"give the gold a column {battles.prompt!r}"
        )
    return table, gold


def as_classes(battles: Battles, ratings: Ratings) -> Ratings:
    """The raters' rows as ratings of battles, with the outcomes as classes."""
    rows = battles.rows.drop_nulls("rater")
    item, ids = encode(rows.select(item=pl.struct(BATTLE)).to_series())
    rater, label = positions(rows["rater"], ratings.raters), outcome(rows["label"].to_numpy())
    votes = from_codes(item, rater, label, Classes(OUTCOMES), n_raters=ratings.n_raters)
    items = PerBlock(split(ids, list(votes.blocks.parts)))
    return replace(votes, items=items, raters=ratings.raters, provenance=ratings.provenance)
