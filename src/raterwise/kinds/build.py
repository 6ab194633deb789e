"""From a table as it was read to `Ratings`, on one machine or over the shards of a cluster."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from raterwise import progress
from raterwise.data.coded import Coded, Grouped, check_not_empty
from raterwise.data.coding import counts, lookalikes, recode
from raterwise.data.gold import Gold, code_gold, unmatched_error
from raterwise.data.grouping import LEAST_RATINGS
from raterwise.data.labels import Labels
from raterwise.data.probabilities import rater_probabilities
from raterwise.data.ratings import Provenance, Ratings, along_ratings
from raterwise.engine.blocks import Array, Blocks, PerBlock, Threads
from raterwise.errors import InputError
from raterwise.io.table import Table
from raterwise.kinds.base import Kind
from raterwise.kinds.registry import Scheme

MOST_RATINGS = 2**31 - 1
_LOOKED_AT = 1000
_INFERRED = Scheme()


def assemble(
    table: Table,
    raters: pl.Series,
    labels: Labels,
    each: Callable[..., Iterable[Any]],
    group: Callable[[Array, Kind, int, Gold | None], tuple[Blocks, Grouped]],
    scheme: Scheme,
    gold: pl.DataFrame | None,
) -> Ratings:
    """Settle the kind, add the gold and group the shards. The table's rows are not needed.

    All the ratings of an item are in one shard. `each(function, *args)` calls a method of `Coded`
    on every shard, and `group` is `Coded.grouped` for all of them together.
    """
    table, gold = scheme.reader.prepare_whole(table, gold)
    wanted = None if gold is None or gold.is_empty() else gold["item"]
    sizes, n_items, found, ids = zip(*each(Coded.outline, wanted), strict=True)
    if wanted is not None and not any(found):
        raise unmatched_error(wanted, pl.concat(ids))

    @cache
    def sample() -> Array:
        parts = list(each(Coded.sample, sum(sizes), sum(n_items)))
        rows, drawn = np.hstack(parts), [part[0].max(initial=-1) + 1 for part in parts]
        # Each shard numbers its items from 0.
        rows[0] += np.repeat(np.cumsum(drawn) - drawn, [part.shape[1] for part in parts])
        return rows

    kind, reason, merged = scheme.decide(labels.values, sample)
    kind, known = code_gold(gold, table.gold, kind, fixed=scheme.classes is not None)
    blocks, grouped = group(kind.parse(merged.values)[merged.code], kind, len(raters), known)
    tally, notes = grouped.tally, table.notes + labels.notes + merged.notes
    blanks = Counter({"blank label": tally["blanks"] - labels.left_out.total()})
    left_out = Counter(table.left_out) + blanks + labels.left_out
    notes += lookalikes(raters, "rater")
    origin = Provenance(
        table.format, reason, tally["repeats"], dict(left_out), {}, notes, table.roles
    )
    if known is not None:
        unused = known.left_out + Counter({"matching no item": len(known.item) - tally["matched"]})
        origin = replace(origin, gold_left_out=dict(unused), notes=notes + known.notes)
    items, unrated = PerBlock(grouped.ids), grouped.unrated
    return Ratings(blocks, items, raters, kind, tally["items"], unrated, None, origin, table.about)


def build(
    table: Table,
    scheme: Scheme = _INFERRED,
    gold: pl.DataFrame | None = None,
    threads: int | None = None,
    probability: str | None = None,
) -> Ratings:
    """Code and group a table on this machine. `gold` has the columns item and label.

    `probability` names the kept column that says how sure the rater was of each answer. A table
    that was read with a coder is used up, so that its codes are not held twice.
    """
    check_not_empty(len(table.rows), table.left_out)
    if len(table.rows) > MOST_RATINGS:
        raise InputError(f"one machine takes {MOST_RATINGS:,} ratings at most: use --scheduler")
    scheme = scheme.settled(table.decoded(_LOOKED_AT))
    if probability:
        scheme.reader.check_probabilities(scheme.method)
    progress.say(f"Grouping {len(table.rows):,} {scheme.reader.noun}s")
    table = table if scheme.single_values else table.decoded()
    table, columns = scheme.reader.coded(table, threads if len(table.rows) > LEAST_RATINGS else 1)
    (item, items), (rater, raters), (label, spellings) = columns
    labels = scheme.labels(spellings, counts(label))
    labels = replace(labels, notes=labels.notes + lookalikes(items, "item"))
    label = recode(label, labels.code)
    coded = Coded.of(item, rater, label, items)

    sureness = None

    def group(answers: Array, kind: Kind, *facts: Any) -> tuple[Blocks, Grouped]:
        nonlocal sureness
        found = coded.grouped(answers, kind, *facts, threads=threads, least=LEAST_RATINGS)
        if probability and table.kept is not None:
            kind.check_probabilities(scheme.method)
            sure = rater_probabilities(table.kept[probability])[label >= 0]
            sureness = along_ratings(coded.merged(sure, answers), found.parts)
        return Threads(found.parts, threads), found

    built = assemble(table, raters, labels, lambda f, *a: [f(coded, *a)], group, scheme, gold)
    return replace(built, sureness=sureness)
