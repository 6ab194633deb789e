"""Match known answers to items, and code them as the ratings are coded."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from raterwise.data.coding import positions
from raterwise.data.ratings import is_answer, no_answer_like
from raterwise.engine.blocks import Array
from raterwise.errors import InputError, examples

if TYPE_CHECKING:
    from raterwise.kinds.base import Kind


@dataclass(frozen=True)
class Gold:
    """Known answers: the ids of the items, and each answer as in a block."""

    item: pl.Series
    answer: Array
    left_out: Counter[str]
    notes: tuple[str, ...] = ()

    def of(self, items: pl.Series) -> Array:
        """The answer for each of these items."""
        return np.append(self.answer, no_answer_like(self.answer))[positions(items, self.item)]


def code_gold(
    given: pl.DataFrame | None, carried: pl.DataFrame | None, kind: "Kind", fixed: bool
) -> tuple["Kind", Gold | None]:
    """Code the gold that the user gave, and that the export carried. The user's prevails.

    The user's may add to the kind's classes, unless those are `fixed`. A fault in it is an error;
    the export's, which the user cannot mend, is left out and counted.
    """
    sources, coded, left_out = [], [], Counter[str]()
    notes: list[str] = []
    for rows, strict in (given, True), (carried, False):
        if rows is None:
            continue
        empty = kind.blank(rows["label"])
        left_out["blank"] += int(empty.sum())
        if strict and empty.all():
            raise InputError("the gold holds no answers: give item and label, or leave it out")
        sources.append((rows := rows.filter(~empty), strict))
        before, kind = kind.classes, kind.with_answers(rows["label"], strict and not fixed)
        if len(new := kind.classes.filter(positions(kind.classes, before) < 0)):
            notes.append(
                f"The gold has classes that no rater gave: {examples(new)}. Check their spelling."
            )
    if not sources:
        return kind, None
    for rows, strict in sources:
        answer = kind.parse(rows["label"])
        if (bad := ~is_answer(answer)).any():
            wrong = examples(rows["label"].filter(bad).unique().sort())
            if strict:
                raise InputError(
                    f"the gold says {wrong}, but the ratings are {kind.expected}: "
                    "spell the gold like the ratings, or list all the classes"
                )
            notes.append(f"The export's gold says {wrong}, but the ratings are {kind.expected}.")
        left_out["not a possible answer"] += int(bad.sum())
        rows = rows.select("item", answer=answer).filter(~bad).unique(maintain_order=True)
        twice = rows["item"].is_duplicated()
        if strict and twice.any():
            clashing = examples(rows["item"].filter(twice).unique().sort())
            raise InputError(f"the gold has different answers for the item {clashing}: keep one")
        left_out["contradictory"] += int(twice.sum())
        coded.append(rows.filter(~twice))
    known = pl.concat(coded, how="vertical_relaxed")
    if len(coded) > 1:
        known = known.unique("item", keep="first")
    return kind, Gold(known["item"], known["answer"].to_numpy(), left_out, tuple(notes))


def unmatched_error(given: pl.Series, items: pl.Series) -> InputError:
    return InputError(
        f"the gold matches no item: its ids look like {examples(given)}, and those of the "
        f"ratings like {examples(items)}; ids must be written alike (007 is not 7)"
    )
