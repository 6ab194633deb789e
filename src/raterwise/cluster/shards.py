"""Workers read, code and group the ratings. The client learns only the raters and the classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from dask.sizeof import sizeof

from raterwise import io, progress
from raterwise.data.coded import Coded, Grouped, check_not_empty
from raterwise.data.coding import counts, encode, narrowed, positions, recode
from raterwise.data.labels import MOST_SPELLINGS
from raterwise.data.ratings import Ratings
from raterwise.data.sorting import in_order
from raterwise.engine.blocks import Array, Blocks
from raterwise.engine.workers import Workers, share
from raterwise.errors import InputError
from raterwise.io.codes import Codebook
from raterwise.io.sources import is_paths
from raterwise.io.table import About, ReadOptions, Table
from raterwise.kinds.build import assemble
from raterwise.kinds.registry import Scheme

_SHARD_ROWS = 4_000_000
_FEWEST_SHARDS, _MOST_SHARDS = 4, 256

# Dask takes what it cannot measure for tiny, and would move it between workers at every step.
sizeof.register((pl.DataFrame, pl.Series), lambda rows: rows.estimated_size())
sizeof.register((Table, Coded, Codebook), lambda whole: sum(map(sizeof, vars(whole).values())))


class _Survey(NamedTuple):
    """What the client is told of one file, or of several."""

    table: Table
    """With no rows."""
    scheme: Scheme
    n_rows: int
    raters: pl.Series
    spellings: pl.DataFrame
    """label, count."""


def _read(path: Path, options: ReadOptions, scheme: Scheme) -> tuple[Table, Scheme]:
    """A file, with its raters and labels coded. Its items are left to the shards."""
    table = io.read(path, options)
    scheme = scheme.settled(table)
    table = scheme.reader.prepare(table)
    # The client holds nothing for each item. It does hold the log of a leaderboard.
    about = About(by_rater=table.about.raters(), battles=table.about.battles)
    (rater, raters), (label, labels) = encode(table.rows["rater"]), encode(table.rows["label"])
    rows = table.rows.select("item", rater=rater.view(np.uint32), label=label.view(np.uint32))
    codebook = Codebook({"rater": raters, "label": labels})
    return replace(table, rows=rows, about=about, kept=None, codebook=codebook), scheme


def _few(spellings: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    """Of single values, so many can only be measurements, which need no table of answers."""
    return spellings.head(MOST_SPELLINGS) if scheme.single_values else spellings


def _survey(file: tuple[Table, Scheme]) -> _Survey:
    table, scheme = file
    raters, labels = table.codebook.values.values()
    uses = counts(table.rows["label"].to_numpy())
    spellings = _few(pl.DataFrame({"label": labels, "count": uses}), scheme)
    return _Survey(table.decoded(0), scheme, len(table.rows), raters, spellings)


def _stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed")


def _merged(*surveys: _Survey) -> _Survey:
    tables, scheme = [survey.table for survey in surveys], surveys[0].scheme
    if len(kinds := {survey.scheme.kind for survey in surveys}) > 1:
        raise InputError(f"the files hold {len(kinds)} kinds of answer: give each kind by itself")
    golds = [table.gold for table in tables if table.gold is not None]
    teams = [table.about.by_rater for table in tables if table.about.by_rater is not None]
    table = Table(
        _stack([table.rows for table in tables]),
        _stack(golds) if golds else None,
        tables[0].format,
        dict(sum((Counter(table.left_out) for table in tables), Counter())),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        roles={name: role for table in tables for name, role in table.roles.items()},
        about=About(by_rater=pl.concat(teams, how="diagonal_relaxed") if teams else None),
    )
    if logs := [table.about.battles for table in tables if table.about.battles]:
        if len(logs) < len(tables):
            raise InputError("only some of the files name the prompts: give them the same columns")
        battles = replace(logs[0], rows=_stack([log.rows for log in logs]))
        table = replace(table, about=replace(table.about, battles=battles))
    raters = _stack([survey.raters.to_frame() for survey in surveys]).to_series().unique()
    spellings = _stack([survey.spellings for survey in surveys]).cast({"count": pl.Int64})
    spellings = _few(spellings.group_by("label").sum().sort("label"), scheme)
    n_rows = sum(survey.n_rows for survey in surveys)
    return _Survey(table, scheme, n_rows, in_order(raters), spellings)


def _deal(
    file: tuple[Table, Scheme], survey: _Survey, label_code: Array | None, n_shards: int
) -> list[pl.DataFrame]:
    """Split a file's rows so that all the ratings of an item reach one shard.

    `label_code` is that of each of the survey's spellings. Without it, labels go as they are.
    """
    table, types = file[0], survey.table.rows.schema
    raters, labels = (values.cast(types[name]) for name, values in table.codebook.values.items())
    rater_code = pl.Series(narrowed(positions(raters, survey.raters)))
    if label_code is not None:
        labels = pl.Series(narrowed(label_code[positions(labels, survey.spellings["label"])]))
    item, rater, label = table.rows.get_columns()
    item = item.cast(types["item"])
    rows = pl.DataFrame({"item": item, "rater": rater_code[rater], "label": labels[label]})
    shard = (item.hash(2) % n_shards).cast(pl.UInt8).to_numpy()
    rows = rows.rechunk()[np.argsort(shard, kind="stable")]
    ends = np.bincount(shard, minlength=n_shards).cumsum()
    return [rows[start:end] for start, end in pairwise([0, *ends])]


def _count_shards(n_rows: int, threads: int) -> int:
    """As few as give each thread the same number, since every shard costs a task at each step."""
    threads = min(max(threads, 1), 1 + 8 * n_rows // _SHARD_ROWS)
    even = threads * ceil(n_rows / threads / _SHARD_ROWS)
    return min(max(even, _FEWEST_SHARDS), _MOST_SHARDS)


def _code(scheme: Scheme | None, *pieces: pl.DataFrame) -> Coded:
    """With a scheme, the shard reads its labels itself."""
    rows = _stack(pieces)
    (item, items), rater = encode(rows["item"]), rows["rater"].to_numpy()
    if scheme is None:
        return Coded.of(item, rater, rows["label"].to_numpy(), items)
    label, spellings = encode(rows["label"])
    labels = scheme.reader.distinct(spellings, counts(label), None)
    answers = scheme.reader.of(labels.values, None, scheme.reason).parse(labels.values)
    return replace(Coded.of(item, rater, recode(label, labels.code), items), answers=answers)


def _outline(_shard: Coded, grouped: Grouped) -> Grouped:
    return grouped._replace(parts=range(len(grouped.parts)), ids=())


def _part(grouped: Grouped, field: int, index: int) -> Any:
    return grouped[field][index]  # type: ignore[index]


def _grouped(shards: Workers, *facts: Any) -> tuple[Blocks, Grouped]:
    """`Coded.grouped` for all the shards together."""
    groups = shards.map(partial(Coded.grouped, threads=1, least=_SHARD_ROWS), *facts)
    client, outlines = shards.client, list(shards.each(_outline, groups))
    both = zip(groups.parts, outlines, strict=True)
    places = [(own, n) for own, outline in both for n in outline.parts]
    parts, ids = (
        [client.submit(_part, own, f, n, pure=False) for own, n in places] for f in (0, 1)
    )
    unrated = pl.concat([outline.unrated for outline in outlines])
    tally = sum((outline.tally for outline in outlines), Counter[str]())
    return Workers(client, parts), Grouped(parts, ids, unrated, tally)


def build_on(
    client: Any, source: Any, options: ReadOptions, scheme: Scheme, gold: pl.DataFrame | None
) -> Ratings:
    """Like `kinds.build.build`, for files in any row order. The blocks stay on the workers."""
    paths = [path.resolve() for path in io.files(source)] if is_paths(source) else []
    if not paths:
        raise InputError("a cluster reads files: give Parquet or CSV files that every worker sees")
    if options.items is not None or (options.repeats == "last" and len(paths) > 1):
        raise InputError(
            "a cluster reads each file by itself, so it cannot add items or tell which answer came "
            "last: leave out --items and --repeats, or the scheduler"
        )
    progress.say(f"Reading {len(paths):,} files on the cluster")
    same = ([share(client, value)] * len(paths) for value in (options, scheme))
    tables = client.map(_read, paths, *same, pure=False)
    merged = client.submit(_merged, *client.map(_survey, tables, pure=False), pure=False)
    survey = merged.result()
    check_not_empty(survey.n_rows, survey.table.left_out)

    progress.say(f"Grouping {survey.n_rows:,} ratings on the cluster")
    (spellings, uses), scheme = survey.spellings.get_columns(), survey.scheme
    labels = scheme.labels(spellings, uses.to_numpy())
    many = scheme.single_values and len(spellings) >= MOST_SPELLINGS
    scheme = scheme.for_many_values(labels.values) if many else scheme
    code = share(client, None if many else labels.code)
    reader = share(client, scheme if many else None)
    n_shards = _count_shards(survey.n_rows, sum(client.nthreads().values()))
    dealt = [client.submit(_deal, table, merged, code, n_shards, pure=False) for table in tables]
    pieces = (client.map(getitem, dealt, [s] * len(dealt), pure=False) for s in range(n_shards))
    shards = Workers(client, [client.submit(_code, reader, *own, pure=False) for own in pieces])
    del tables, dealt  # The workers may forget each as soon as it is used.
    group = partial(_grouped, shards)
    return assemble(survey.table, survey.raters, labels, shards.each, group, scheme, gold)
