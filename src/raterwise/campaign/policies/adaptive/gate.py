"""Whether a rater who comes for work gets any, where their answers use up a budget."""

import time

import numpy as np

from raterwise.campaign.board import Board
from raterwise.campaign.policies.adaptive.beliefs import Unfitted, evidence, supported
from raterwise.engine.blocks import Floats, Ints, bin_sums
from raterwise.methods.online import Online

_FAIR_TRIAL, _USELESS = 50, 0.2
"""After so many checked answers, a rater worth less than this share of the usual is turned away."""
_HEAD_START, _SHARE = 40, 4
"""Until proven, a rater gets this many, and one for every so many of the others'."""
_PROVEN = 5.0
"""The log likelihood ratio against guessing from which a rater is."""
_AT_WORK = 300
"""The seconds without a move after which the other raters are no longer waited for."""

Waiting = dict[int, tuple[int, float]]
"""By rater who is ahead: how many the others have had, and since when."""


class Gate:
    """It holds until the next fit. Raters who cost nothing always pass."""

    def __init__(
        self,
        board: Board,
        model: Online | Unfitted,
        worth: Floats,
        checked: Floats,
        active: Ints,
        waiting: Waiting,
    ) -> None:
        self._board, self._model, self._waiting = board, model, waiting
        self._support: Floats | None = None
        self._welcome, raters = np.ones(len(worth), bool), board.raters
        if len(tried := active[checked[active] >= _FAIR_TRIAL]):
            useful = worth[tried] >= _USELESS * np.average(worth[active], weights=checked[active])
            self._welcome[tried] = useful | (raters["cost"][tried] == 0)

    def admitted(self, offered: Ints) -> Ints:
        offered = offered[self._welcome[offered]]
        return offered[:0] if len(offered) == 1 and self._must_wait(int(offered[0])) else offered

    def _must_wait(self, code: int) -> bool:
        """Guessing is quick, so speed alone must not win a rater the budget."""
        raters, totals = self._board.raters, self._board.totals
        own = raters[code]["answered"] + raters[code]["pending"]
        others = int(totals["answered"] + totals["pending"] - own)
        if own < _HEAD_START + others / _SHARE or not (others and raters[code]["cost"]):
            return False
        rivals = (raters["answered"] + raters["pending"])[self._welcome & raters["active"]]
        started = np.count_nonzero(rivals) - 1
        if started < 1 or own < _HEAD_START + (rivals.sum() - own) / started or self._proven(code):
            return False
        if self._waiting.get(code, (0,))[0] != others:
            self._waiting[code] = others, time.time()
        return time.time() < self._waiting[code][1] + _AT_WORK

    def _proven(self, code: int) -> bool:
        if isinstance(self._model, Unfitted):
            return False
        if self._support is None:
            answers, support = supported(self._model, evidence(self._board)[0])
            self._support = bin_sums(answers["rater"], support, len(self._welcome))
        return bool(self._support[code] >= _PROVEN)
