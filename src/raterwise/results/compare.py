"""Run several methods on the same ratings."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

from raterwise.analysis.findings import Findings
from raterwise.analysis.holdout import FOLDS, hold_out, sample
from raterwise.data.ratings import Ratings
from raterwise.errors import InputError
from raterwise.intervals import LEVEL, checked_level
from raterwise.methods import NAMES, get
from raterwise.methods.base import Method
from raterwise.results.paragraphs import changed_options
from raterwise.results.reading import ReadKeywords, Request, takes_reading
from raterwise.results.scoreboard import Scoreboard, Trial

_WARM_UP_RATINGS = 200


def _title(method: Method) -> str:
    """The method's name, with the options that are not its defaults."""
    changed = [f"{key}={value}" for key, value in changed_options(method).items()]
    return f"{method.name}({', '.join(changed)})" if changed else method.name


def _try(ratings: Ratings, method: Method, seed: int, folds: int) -> Trial:
    """The time is that of the item table, once the method's code is loaded."""
    with suppress(InputError):
        _ = Findings.of(sample(ratings, _WARM_UP_RATINGS), method, seed).items
    began = time.perf_counter()
    found = Findings.of(ratings, method, seed)
    _, seconds = found.items, time.perf_counter() - began
    held = hold_out(ratings, method, seed, folds) if ratings.n_gold else None
    return Trial(ratings.kind.compared(found, held), held, seconds, found.fit.converged)


@takes_reading
def compare(
    ratings: Any,
    methods: str | Method | Sequence[str | Method] = (),
    *,
    gold: Any = None,
    folds: int = FOLDS,
    level: float = LEVEL,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadKeywords],
) -> Scoreboard:
    """Show how methods score on gold that they were not given, where they differ, and their time.

    Args:
        ratings: Anything that `aggregate` takes.
        methods: Names, or methods with their options. The others are measured against the first,
            which also settles the kind. Left out, all that suit are run, with `auto` first.
        gold: Known answers. They are dealt into `folds` parts, and each method is refitted with
            each part hidden in turn.
        level, seed, threads: As for `aggregate`.
    """
    chosen = list(map(get, [methods] if isinstance(methods, str | Method) else methods))
    if folds < 2 or seed < 0 or (threads is not None and threads < 1):
        raise InputError(
            "folds must be at least 2, seed at least 0 and threads at least 1: "
            f"got {folds}, {seed}, {threads}"
        )
    request = Request.of(reading, chosen[0] if chosen else None)
    inputs = request.inputs(ratings, gold)
    coded, library = request.read(ratings, gold, threads)
    coded = replace(coded, level=checked_level(level))
    chosen = chosen or list(filter(coded.kind.suits, map(get, NAMES)))
    trials, refused = {}, {}
    for title, method in {_title(method): method for method in chosen}.items():
        try:
            trials[title] = _try(coded, method, seed, folds)
        except InputError as error:
            refused[title] = str(error)
    if not trials:
        raise InputError(next(iter(refused.values())))
    return Scoreboard(coded.kind, coded.provenance, trials, refused, library, inputs)
