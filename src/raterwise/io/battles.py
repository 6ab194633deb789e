"""What a table of comparisons says beside the verdicts: the prompts, and what to control for."""

import re
from collections.abc import Sequence

import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import cells, columns, roles
from raterwise.io.roles import marked
from raterwise.io.table import Battles, ReadOptions, Role

_PROMPTS = "prompt question instruction query task example sample input conversation item battle"
_PROMPT_NAMES = [word + end for word in _PROMPTS.split() for end in ("id", "", "text", "no", "idx")]
_PROMPT_NAMES.insert(1, "questionid")  # Beside a prompt's text, it is what other files have.
_SIDE = ("left", "a", "1"), ("right", "b", "2")
_ANSWERS = "response", "answer", "output", "completion", "text"


def prompt_column(names: Sequence[str]) -> str | None:
    """The column that most likely says on which prompt or task a comparison was made."""
    bare = {"".join(columns.words(name)): name for name in names}
    return next((bare[name] for name in _PROMPT_NAMES if name in bare), None)


def as_prompts(column: pl.Series) -> pl.Series:
    return cells.as_ids(column).str.strip_chars().replace("", None)


def _both_sides(names: list[str], control: str) -> list[str]:
    """Columns such as length_a and length_b, or left_length and right_length."""
    stem = re.escape("".join(columns.words(control)))
    forms = (f"{stem}({'|'.join(side)})|({'|'.join(side)}){stem}" for side in _SIDE)
    found = [[n for n in names if re.fullmatch(form, "".join(columns.words(n)))] for form in forms]
    return [side[0] for side in found] if all(found) else []


def _lead(rows: pl.DataFrame, control: str) -> pl.Series:
    """How much more of this the left side has than the right."""
    names = roles.others(rows)
    named, texts = _both_sides(names, control), []
    named = named or list(filter(None, [columns.spelled(names, control)]))
    if not named and columns.fold(control) == "length":
        texts = next(filter(None, (_both_sides(names, word) for word in _ANSWERS)), [])
    if texts:
        left, right = (cells.as_strings(text).str.len_chars() for text in roles.take(rows, texts))
        return left.fill_null(0).cast(pl.Float64) - right.fill_null(0)
    if not named:
        raise InputError(
            f"the control {control!r} needs the columns {control}_a and {control}_b, for the left "
            f"and the right item: the input has {examples(names, 12) or 'no other columns'}"
        )
    left, *others = map(cells.as_numbers, roles.take(rows, named))
    lead = left - others[0] if others else left
    if bad := (~lead.is_finite().fill_null(False) & rows["label"].is_not_null()).sum():
        raise InputError(
            f"{examples(named)} must hold a number for each comparison, and {bad:,} have none: "
            "fill them in, or leave out the control"
        )
    if not others and not (lead < 0).any():
        raise InputError(
            f"the control {control!r} is never negative, so it is no difference of left less "
            f"right: give the columns {control}_a and {control}_b"
        )
    return lead.fill_nan(0).fill_null(0)


def battles_of(rows: pl.DataFrame, found: dict[str, Role], options: ReadOptions) -> Battles | None:
    if "left" not in rows:
        if options.cluster or options.controls:
            raise InputError(
                "cluster and controls are for comparisons of left and right: for a rate or a "
                "mean over clustered items, use estimate"
            )
        return None
    names, asked = roles.others(rows), options.cluster
    prompt = cluster = prompt_column(names)
    known = {name: marked(name) for name in names}
    known |= {name: "rater" for name, role in found.items() if role == "rater"}
    if asked and not (cluster := columns.spelled(list(known), asked)):
        if columns.fold(asked) not in ("none", "false"):
            listed = examples(known, 12)
            raise InputError(f"there is no column {asked!r} to cluster by: give one of {listed}")
        prompt = None
    if not cluster and not options.controls:
        return None
    keys = {"prompt": (prompt := prompt or cluster), "cluster": cluster}
    blank = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    ids = {name: as_prompts(rows[known[name]]) if name else blank for name in set(keys.values())}
    frame = pl.DataFrame({key: ids[name] for key, name in keys.items()})
    controls = tuple(dict.fromkeys(options.controls))
    frame = roles.beside(frame, (_lead(rows, name).alias(name) for name in controls))
    return Battles(frame, prompt, cluster, controls, bool(asked and cluster))
