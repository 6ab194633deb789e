"""Each rater's prior confusion matrix: the crowd's, bent by the rater's skill and lean."""

from typing import NamedTuple

import numpy as np

from raterwise.engine.blocks import Floats, in_parallel
from raterwise.engine.compiled import kernel
from raterwise.kinds.classes.priors import PriorStrengths

COUNT, PRIOR, TOTAL = range(3)
LEVELS = slice(0, 1), slice(1, 2), slice(2, None)
"""The columns of `Matrices.spread` that belong to each of the `PriorStrengths`."""
_CELLS_PER_JOB = 1 << 17


class Matrices(NamedTuple):
    """A row for each rater."""

    table: Floats
    """By answer, part and state. The parts: `COUNT`, `PRIOR`, and the state's `TOTAL` of both."""
    record: Floats
    """The right and the wrong answers, with their prior."""
    answers: Floats
    """The answers behind each entry of `spread`."""
    spread: Floats
    """The squared deviation over its variance: of the skill, the lean, and each class's cells."""


@kernel
def _set_accuracy(matrix: Floats, mix: Floats, accuracy: float) -> None:
    """Scale the odds of the right answers toward that accuracy, on that mix of classes."""
    right = 0.0
    for k in range(len(mix)):
        right += mix[k] * matrix[k, k]
    skill = accuracy * (1 - right) / (right * (1 - accuracy))
    for k in range(len(mix)):
        scale = 1 / (1 + (skill - 1) * matrix[k, k])
        matrix[k, k] *= skill
        for a in range(len(mix)):
            matrix[a, k] *= scale


@kernel
def _fill(
    counts: Floats,
    crowd: Floats,
    usual: Floats,
    strengths: PriorStrengths,
    steps: int,
    out: Matrices,
) -> None:
    """Fit skill and lean in turn, by iterative scaling with a damped Newton step for the lean."""
    table, record, behind, spread = out
    n_raters, n_classes, n_states = counts.shape
    subtypes = n_states // n_classes
    seen, said, mix = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    goal, lean, matrix = np.empty(n_classes), np.empty(n_classes), np.empty((n_classes, n_classes))
    for j in range(n_raters):
        hits = answers = due = variance = unseen = 0.0
        for a in range(n_classes):
            said[a] = 0.0
        for k in range(n_classes):
            seen[k] = 0.0
            for s in range(k * subtypes, (k + 1) * subtypes):
                total = 0.0
                for a in range(n_classes):
                    total += counts[j, a, s]
                    said[a] += counts[j, a, s]
                for a in range(n_classes):
                    table[j, a, COUNT, s] = counts[j, a, s]
                    table[j, a, TOTAL, s] = total + strengths.cell
                    matrix[a, k] = crowd[a, k]
                hits += counts[j, k, s]
                seen[k] += total
            answers += seen[k]
            due += seen[k] * crowd[k, k]
            variance += seen[k] * crowd[k, k] * (1 - crowd[k, k])
            unseen += usual[k] * crowd[k, k]
        behind[j, 0] = behind[j, 1] = answers
        spread[j, 0] = (hits - due) ** 2 / (variance + 1e-9)
        record[j, 0] = hits + strengths.skill * (due + unseen) / (answers + 1)
        record[j, 1] = answers + strengths.skill - record[j, 0]
        accuracy = record[j, 0] / (answers + strengths.skill)
        for k in range(n_classes):
            mix[k] = (seen[k] + usual[k]) / (answers + 1)

        _set_accuracy(matrix, mix, accuracy)
        for step in range(steps):
            squares = variances = 0.0
            for a in range(n_classes):
                rate = variance = 0.0
                for k in range(n_classes):
                    rate += mix[k] * matrix[a, k]
                    variance += mix[k] * matrix[a, k] * (1 - matrix[a, k])
                if step == 0:
                    goal[a] = (said[a] + strengths.lean * rate) / (answers + strengths.lean)
                    squares += (said[a] - answers * rate) ** 2
                    variances += answers * variance
                    spread[j, 1] = squares / (variances + 1e-9)
                gap = (goal[a] - rate) * (n_classes - 1) / n_classes
                lean[a] = (variance + max(gap, 0.0)) / (variance + max(-gap, 0.0))
            for k in range(n_classes):
                total = 0.0
                for a in range(n_classes):
                    total += matrix[a, k] * lean[a]
                scale = 1 / total
                for a in range(n_classes):
                    matrix[a, k] *= lean[a] * scale
            _set_accuracy(matrix, mix, accuracy)

        for k in range(n_classes):
            squares = variance = 0.0
            for a in range(n_classes):
                for s in range(k * subtypes, (k + 1) * subtypes):
                    table[j, a, PRIOR, s] = strengths.cell * matrix[a, k] + 1e-9
                squares += (counts[j, a, k] - seen[k] * matrix[a, k]) ** 2
                variance += seen[k] * matrix[a, k] * (1 - matrix[a, k])
            behind[j, 2 + k], spread[j, 2 + k] = seen[k], squares / (variance + 1e-9)


def rater_matrices(
    counts: Floats, crowd: Floats, usual: Floats, strengths: PriorStrengths, threads: int | None
) -> Matrices:
    """From expected counts by rater, answer and state, the crowd's matrix and its mix of classes.

    With subtypes no lean is fitted, and `spread` means nothing.
    """
    n_raters, n_classes, n_states = counts.shape
    out = Matrices(
        np.empty((n_raters, n_classes, 3, n_states), np.float32),
        np.empty((n_raters, 2)),
        *np.zeros((2, n_raters, 2 + n_classes)),
    )
    size = max(1, _CELLS_PER_JOB // (n_classes * n_states))

    def fill(first: int) -> None:
        rows = slice(first, first + size)
        part = Matrices(*(array[rows] for array in out))
        _fill(counts[rows], crowd, usual, strengths, 2 if n_states == n_classes else 0, part)

    list(in_parallel(fill, range(0, n_raters, size), threads))
    return out
