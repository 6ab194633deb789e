"""Which columns of a wide table are its raters or its items, and which names its rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, roles, scales
from raterwise.io.cells import as_numbers
from raterwise.io.document import Document
from raterwise.io.table import ReadOptions

SUMMARY = re.compile(
    r"(mean|average|avg|median|total|sum|majority|consensus|final|adjudicated|agreement|agree\?"
    r"|sd|std|stdev|std[ ._]*dev|standard deviation|variance|kappa)"
    r"([ _-]*(score|rating|label|vote|answer|grade|decision)s?)?[ :%]*",
    re.I,
)
_SUBJECT = re.compile(r"(subject|subj)\W*_?(id)?|p?id", re.I)
_FEW = 8
"""Fewer cells than this say little about a column."""


def is_unnamed(name: str) -> bool:
    return name.startswith(("(column ", "Unnamed: ")) or name == "index"


def is_unique(column: pl.Series) -> bool:
    """Could it name the rows, but for a few that are blank or entered twice?"""
    plain = not column.dtype.is_nested() and column.dtype != pl.Object
    return plain and column.drop_nulls().n_unique() >= 0.9 * column.count() >= 0.45 * len(column)


def family(name: str) -> str:
    """What the names `reader 1` and `reader 2`, or `judge_a` and `judge_b`, have in common."""
    return re.sub(r"\d+|(?<=[\s_.\-])[a-zA-Z]$|(?<=[a-z])[A-Z]$", "#", name).casefold()


def named_id(table: pl.DataFrame, document: Document, role: str) -> str | None:
    """The column that names the rows, where its name or its place at the front says so."""
    first = table.columns[0]
    usual = columns.likely(table.columns, role)
    if role == "rater":
        usual += filter(_SUBJECT.fullmatch, table.columns)
    usual = [name for name in usual if columns.hint(name) != "content" or name in table.columns[:3]]
    unique = [name for name in usual if is_unique(table[name])]
    if is_unnamed(first):
        numbered = not table[first].cast(pl.Int64, strict=False).has_nulls()
        if numbered and table.width > 2 and table.columns[1] in usual:  # As pandas and R write.
            return table.columns[1]
        return first
    # An id is better than the text that it stands for.
    better = [name for name in unique if columns.hint(name) != "content"]
    if first in usual and (first in unique or not better):
        return first
    if document.numbered or len(set(map(family, table.columns[:2]))) < min(table.width, 2):
        return next(iter(unique), None)
    if columns.hint(first) == "filing" and is_unique(table[first]) and not better:
        return first
    early = [name for name in usual if name in table.columns[:3] and role == "item"]
    return next(iter(unique or early), None)


def counts_the_rows(table: pl.DataFrame, document: Document) -> bool:
    """Is the first column a run of whole numbers that is not a rater's or an item's?"""
    first = table.to_series(0)
    if document.index is not None or document.numbered or first.dtype.is_nested():
        return False
    if table.width > 1 and family(first.name) == family(table.columns[1]):
        return False
    whole = cells.as_strings(first).drop_nulls().str.strip_chars().cast(pl.Int64, strict=False)
    if whole.has_nulls() or not whole.is_unique().all() or columns.mentions_rater(first.name):
        return False
    return whole.is_sorted() or not _is_text_id(table.to_series(-1))


def is_code(column: pl.Series) -> bool:
    """Does it hold names such as `c17`, as opposed to numbers or sentences?"""
    return not as_numbers(column).count() and not _is_long(column)


def _is_text_id(column: pl.Series) -> bool:
    return column.count() > 1 and is_unique(column) and not as_numbers(column).count()


def answers(
    table: pl.DataFrame, names: Sequence[str], role: str, options: ReadOptions, where: str
) -> list[str]:
    """The columns among `names` that are each one rater's or one item's."""
    empty = [name for name in names if not table[name].count() and not _is_named_aside(name, role)]
    filled = [name for name in names if table[name].count()]
    if {"min", "max"} <= set(map(columns.fold, names)):  # Either alone may be a person.
        filled = [name for name in filled if columns.fold(name) not in ("min", "max")]
    # Among people's initials, RT and SD are no more than that.
    initials = {name for name in filled if role == "rater" and re.fullmatch("[A-Z]{2,3}", name)}
    people = initials if any(not columns.hint(name) for name in initials) else set()
    likely = [name for name in filled if name in people or not _is_named_aside(name, role)]
    likely = [name for name in likely if "#" in family(name) or not _is_counter(table[name])]
    main = _on_one_scale(table, likely or filled, role, options, where)
    if role == "rater":
        return _checked(main, role, where) or empty
    # An item may be called `time` or `group`, but then it lies among the others.
    inner = [at for at, name in enumerate(main) if not _is_plain_word(name)]
    main = _checked(main[inner[0] : inner[-1] + 1] if inner else main, role, where)
    # One that nobody has rated yet is an item all the same.
    unrated = [name for name in empty if not _is_family(main) or _is_family([main[0], name])]
    return sorted([*main, *unrated], key=table.get_column_index) if unrated else main


def _on_one_scale(
    table: pl.DataFrame, names: list[str], role: str, options: ReadOptions, where: str
) -> list[str]:
    if len(names) < 2:
        return names
    found = scales.groups([table[name] for name in names], options.missing, of_items=role == "item")
    if names[0].isdigit() and names[:1] in found and _is_text_id(table[names[0]]):
        return _on_one_scale(table, names[1:], role, options, where)
    found = _with_families(found, names, role)
    found.sort(key=lambda group: _standing(table, group, role), reverse=True)
    main, *rest = found
    leads = rest and _standing(table, main, role)[:2] > _standing(table, rest[0], role)[:2]
    if len(main) == 1 or (role == "item" and not leads and 2 * len(main) < len(names)):
        return _unmatched(table, names, role, where)
    if rest and not leads and 2 * len(rival := rest[0]) > len(main) and len(rival) > 1:
        coarser = 3 * table[rival[0]].n_unique() < table[main[0]].n_unique()
        if coarser or len(rival) >= len(main) - (role == "item"):
            doubt = f"{examples(main, 4)} are on one scale and {examples(rival, 4)} on another"
            raise _ask(where, doubt, role, rival if coarser else main)
    if role == "item":
        return main
    raters = {*main, *(n for group in rest for n in group if _is_stray(table, n, main, where))}
    return _without_derived(table, [name for name in names if name in raters], where)


def _ask(where: str, doubt: str, role: str, likely: Sequence[str]) -> InputError:
    stems = {family(name) for name in likely}
    pattern = stems.pop().replace("#", "*") if len(stems) == 1 else ",".join(likely[:8])
    return InputError(
        f"in {where}, {doubt}: say which columns are {role}s with --columns, as in "
        f"--columns {pattern!r}"
    )


def _is_named_aside(name: str, role: str) -> bool:
    """An item may be called anything, so there only a short name counts."""
    remark, gold = columns.is_remark(name), bool(columns.usual([name], "gold"))
    if role == "rater":
        return remark or gold or columns.hint(name) not in (None, "content")
    short = len(columns.words(name)) < 3 and not name[-1].isdigit()
    aside = SUMMARY.fullmatch(name) or columns.is_about_the_rater(name)
    return bool(aside) or (short and (remark or gold))


def _is_counter(column: pl.Series) -> bool:
    """Does it go up by one in each row, for longer than grades do?"""
    steps = as_numbers(column.head(100)).diff()
    return len(column) > 5 and (steps == 1).sum() == len(steps) - 1


def _is_plain_word(name: str) -> bool:
    """Is it a name such as `list`, `condition` or `start time`?"""
    if len(columns.words(name)) > 2 or "#" in family(name):
        return False
    return columns.hint(name) not in (None, "content") or columns.fold(name) == "group"


def _is_family(group: Sequence[str]) -> bool:
    return len(group) > 1 and len(set(map(family, group))) == 1


def _with_families(found: list[list[str]], names: Sequence[str], role: str) -> list[list[str]]:
    """Columns that are headed alike belong together, whatever one of them holds."""
    group_of = {name: at for at, group in enumerate(found) for name in group}
    homes: dict[str, Counter[int]] = {}
    for name in names:
        homes.setdefault(family(name), Counter())[group_of[name]] += 1
    regrouped: dict[int, list[str]] = {}
    for name in names:
        # Q1, Q2 and so on number a survey's questions of any kind.
        stays = role == "item" and family(name) == "q#"
        home = max(homes[family(name)], key=lambda at: (homes[family(name)][at], len(found[at])))
        regrouped.setdefault(group_of[name] if stays else home, []).append(name)
    return list(regrouped.values())


def _standing(table: pl.DataFrame, group: list[str], role: str) -> tuple[int, bool, int]:
    """How likely a group is to be the answers: by its names, its text and its size."""
    if len(group) == 1:
        return -2, False, 1
    described = all(columns.hint(name) == "content" for name in group)
    if role == "rater" and sum(map(columns.mentions_rater, group)) > 1:
        by_name = 2
    elif described or scales.is_prose(table[group[0]]):
        by_name = -1
    else:
        by_name = int(_is_family(group))
    return by_name, not described, len(group)


def _unmatched(table: pl.DataFrame, names: list[str], role: str, where: str) -> list[str]:
    """No two columns share a scale: a quiz, free text, or only a few rows."""
    if names[0] == table.columns[0] and _is_text_id(table[names[0]]):
        names = names[1:]
    if role == "item":
        return names
    names = [name for name in names if columns.hint(name) != "content"] or names
    doubt = f"no two of {examples(names, 6)} are on one scale"
    if len({(scales.is_prose(table[n]), bool(as_numbers(table[n]).count())) for n in names}) > 1:
        raise _ask(where, doubt, role, names[-1:])
    if len(names) > 1 and len(table) >= _FEW and not scales.is_prose(table[names[0]]):
        raise _ask(where, doubt, role, names)
    return names


def _is_stray(table: pl.DataFrame, name: str, main: list[str], where: str) -> bool:
    """Is a column on a scale of its own a rater after all? Stop if it may be."""
    column, model = table[name], table[main[0]]
    in_front = table.get_column_index(name) < table.get_column_index(main[0])
    if columns.hint(name) or (in_front and is_unique(column)):
        return False
    worded = not as_numbers(column).count() and not as_numbers(model).count()
    if worded and not in_front and not _is_family(main):
        prose = scales.is_prose(column), scales.is_prose(model)
        scant = column.count() < 5 or column.count() < min(_FEW, len(column))
        if all(prose) or (scant and not any(prose) and not _is_long(column)):
            return True
    both = pl.DataFrame({"own": cells.as_strings(column), "main": cells.as_strings(model)})
    both = both.drop_nulls()
    few = 1 < both["own"].n_unique() <= min(both["main"].n_unique() + 1, len(both) / 4)
    if len(both) >= _FEW and few:
        counts = both.group_by("own", "main").len()
        foretold = counts.group_by("own").agg(pl.max("len"))["len"].sum()
        guessed = both["main"].unique_counts().to_numpy().max()
        follows = foretold - guessed >= max(0.5 * (len(both) - guessed), 3)
        if (follows and not _is_family(main)) or columns.mentions_rater(name) > _is_family(main):
            written = examples(both["own"].unique(maintain_order=True))
            doubt = f"{name!r} may be a rater who writes {written}"
            raise _ask(where, doubt, "rater", main)
    return False


def _is_long(column: pl.Series) -> bool:
    return cells.as_strings(column).str.contains(r"\s\S+\s").any()


def _without_derived(table: pl.DataFrame, names: list[str], where: str) -> list[str]:
    """Take out a last column that is the mean or the sum of the others. Stop at their majority."""
    *raters, last = names
    if not 2 <= len(raters) <= 200 or family(last) == family(raters[-1]):
        return names
    head = table.select(names).head(1000)
    numbers = pl.DataFrame([as_numbers(column) for column in head])
    split = pl.max_horizontal(raters) > pl.min_horizontal(raters)
    numbers = numbers.filter(split, pl.col(last).is_not_null())
    for summary in (pl.mean_horizontal(raters), pl.sum_horizontal(raters)):
        equal = ((summary - pl.col(last)).abs() < 0.06).all()
        if len(numbers) >= 4 and numbers.select(equal).item():
            return _without_derived(table, raters, where)
    if len(raters) > 2 and not columns.mentions_rater(last):
        said = np.array([cells.as_strings(column).fill_null("").to_list() for column in head]).T
        votes = [(Counter(row[:-1][row[:-1] != ""]), row[-1]) for row in said if row[-1]]
        decided = [(n, own) for n, own in votes if len(n) > 1 and 2 * max(n.values()) > n.total()]
        if len(decided) >= 30 and all(2 * n[own] > n.total() for n, own in decided):
            raise _ask(where, f"{last!r} always sides with the majority", "rater", raters)
    return names


def _checked(main: list[str], role: str, where: str) -> list[str]:
    """Stop at a column that is on the scale of `reader1`, `reader2`, but is not named as one."""
    if not main:
        return main
    stem, size = Counter(map(family, main)).most_common(1)[0]
    members = [name for name in main if family(name) == stem]
    if role == "item":
        clear = size >= max(3, 2 * len(main) / 3)
        strangers = [name for name in main if "#" not in family(name)]
    else:
        named = [name for name in main if columns.mentions_rater(name)]
        clear = size > 1 and ("rater" in columns.roles(columns.words(stem)) or not named)
        clear = clear and 2 * size >= len(main)
        strangers = [name for name in main if name not in members and name not in named]
        if not clear and len(main) > 2:
            strangers = [
                n for n in main if _describes(n) and n not in named and "#" not in family(n)
            ]
            members = [name for name in main if name not in strangers]
            clear = len(members) > 1
    if clear and strangers:
        doubt = f"{examples(strangers, 6)} may or may not belong with {examples(members)}"
        raise _ask(where, doubt, role, members)
    return main


def _describes(name: str) -> bool:
    """Is the whole name a word such as `label` or `category`?"""
    content = columns.hint(name) == "content" and not columns.is_maker(name)
    return len(columns.words(name)) == 1 and (content or "label" in columns.roles([name]))


def is_companion(name: str) -> bool:
    """Is this question of a grid something said beside the answer, and not an answer?"""
    return roles.is_incidental(name) or columns.hint(name) in ("derived", "content", "filing")
