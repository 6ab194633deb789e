"""Names of columns in two parts: a rater and a question, or a question and one of its options."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, islice

import polars as pl

from raterwise.io import cells, columns
from raterwise.io.codes import blanked

Grid = dict[str, dict[str, str]]
"""For each question, each rater's column."""

_OPTION = re.compile(r"(.+?)(:::|\.|=|__)(.+)")
_ON, _OFF = ["1", "1.0", "true", "x"], ["0", "0.0", "false"]
_GAP = r"[\s_.:\-/]+"
_CUTS = [
    re.compile(pattern)
    for pattern in (
        r"(.+?)\s*[(\[](.+)[)\]]",
        rf"([^\W\d_]+[\s_]?\d+){_GAP}(.+)",
        rf"(.+?){_GAP}([^\W\d_]+[\s_]?\d+)",
        rf"(.+?){_GAP}(.+)",
        rf"(.+){_GAP}(.+)",
        rf"(.+?{_GAP}.+?){_GAP}(.+)",
        r"(\D+?)(\d+)",
    )
]


def merge_boxes(table: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    """Make one column of those that each stand for an option, as `tone.low` and `tone.high` do."""
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in table.columns:
        if parts := _OPTION.fullmatch(name):
            families[parts[1], parts[2]][parts[3]] = name
    boxes, taken = {}, set(table.columns)
    for (stem, mark), family in families.items():
        if (len(family) < 2 and mark != ":::") or stem in taken:
            continue
        said = {option: cells.word(cells.as_strings(table[n])) for option, n in family.items()}
        # Potato, which writes `:::`, puts the option's number in its box.
        ticked = all(box.drop_nulls().is_in(_ON + _OFF).all() for box in said.values())
        if mark != ":::" and not ticked:
            continue
        chosen = pl.select(
            pl.concat_list(
                pl.when(~box.is_in(_OFF)).then(pl.lit(option)) for option, box in said.items()
            ).list.drop_nulls()
        ).to_series()
        shown = pl.DataFrame(said).select(pl.any_horizontal(pl.all().is_not_null()))[:, 0]
        ticks = chosen.list.len()
        several = (ticks > 1).any()
        if mark != ":::" and (several or ticks.sum() < max(0.9 * int(shown.sum()), 3)):
            continue
        label = blanked(chosen, ~shown) if several else chosen.list.first()
        table = table.with_columns(label.alias(stem)).drop(family.values())
        boxes[stem] = list(family.values())
    return table, boxes


def grid(table: pl.DataFrame, names: Sequence[str], wanted: str | None) -> Grid:
    """Find at least two raters who each have a column for the same two or more questions."""
    best: Grid = {}
    for cut in _CUTS:
        pairs = {n: (m[1], m[2]) for n in names if (m := cut.fullmatch(n))}
        # A rater's bare name may head their main answer: `ana`, `ana_confidence`.
        firsts, seconds = {a for a, _ in pairs.values()}, {b for _, b in pairs.values()}
        pairs |= {name: (name, "") for name in names if name in firsts}
        pairs |= {name: ("", name) for name in names if name in seconds}
        found: Grid = defaultdict(dict)
        for name, (first, second) in pairs.items():
            found[second.strip(" _.-")][first.strip(" _.-")] = name
        found = _full(_turned(_full(_turned(found))))
        widest = max(found.values(), key=len, default={})
        found = {key: row for key, row in found.items() if row.keys() & widest.keys()}
        if len(found) > 1 and _size(found) > _size(best):
            best = found
    if not best or 2 * _size(best) < len(best) * len(_turned(best)) + 2:
        return {}
    # Raters mostly come first in a name, so the other way round must be clearly the better.
    *named, agreement = _merit(table, best, wanted)
    turned = _turned(best)
    return turned if _merit(table, turned, wanted) > (*named, agreement + 0.05) else best


def slots(table: pl.DataFrame, found: Grid) -> str | None:
    """The part of `worker1, answer1, worker2, answer2` whose cells say who gave each answer."""
    named = [name for name in found if "rater" in columns.roles([name])]
    if len(named) != 1 or not any("label" in columns.roles([name]) for name in found):
        return None
    first, second = (cells.as_strings(table[n]) for n in islice(found[named[0]].values(), 2))
    return named[0] if 20 * (first == second).sum() < len(table) else None


def is_of_teams(found: Grid) -> bool:
    """Are all its columns raters after all, as `human_1`, `human_2`, `llm_1`, `llm_2` are?"""
    return any(
        all(columns.mentions_rater(name) and name.isalpha() for name in teams)
        and all(name.isdigit() or columns.mentions_rater(name) for name in members)
        for teams, members in ((found, _turned(found)), (_turned(found), found))
    )


def _turned(found: Grid) -> Grid:
    turned: Grid = defaultdict(dict)
    for outer, row in found.items():
        for inner, name in row.items():
            turned[inner][outer] = name
    return dict(turned)


def _full(found: Grid) -> Grid:
    return {key: row for key, row in found.items() if len(row) > 1}


def _size(found: Grid) -> int:
    return sum(map(len, found.values()))


def _merit(table: pl.DataFrame, found: Grid, wanted: str | None) -> tuple[float, ...]:
    """Which way round a grid is: raters are numbered or so named, and agree on one question."""
    raters = _turned(found)
    pairs = (pair for row in found.values() for pair in islice(combinations(row.values(), 2), 3))
    same = [
        (cells.as_strings(table[a].head(1000)) == cells.as_strings(table[b].head(1000))).sum()
        for a, b in islice(pairs, 30)
    ]
    return (
        bool(wanted and columns.spelled(list(found), wanted)),
        "" in found or any(map(_is_no_rater, found)),
        any(map(columns.mentions_rater, raters)),
        all(map(str.isdigit, raters)),
        float(sum(same)) / len(same) / max(min(len(table), 1000), 1),
    )


def _is_no_rater(name: str) -> bool:
    return "label" in columns.roles([name]) or columns.is_remark(name) or bool(columns.hint(name))
