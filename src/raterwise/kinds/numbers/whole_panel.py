"""What a whole panel would have said on a scale, from the few of them who were asked."""

from dataclasses import dataclass, replace

import numpy as np

from raterwise.analysis.copies import Copies
from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Floats
from raterwise.kinds.numbers.model import RobustScale
from raterwise.kinds.numbers.online import OnlineNumbers
from raterwise.kinds.numbers.posterior import NumberPosterior
from raterwise.methods.averages import item_sums
from raterwise.methods.base import Fit


def _rows(block: Block, rows: Floats, panel: OnlineNumbers, say: Floats, taste: float) -> Floats:
    """Move the rows by the share `taste` toward the panel's consensus."""
    truth, rater = rows[:, 0], block.rater
    surprise = block.label - panel.offset[rater] - panel.slope[rater] * truth[item_of(block)]
    foretold = say @ panel.offset + say @ panel.slope * truth
    consensus = foretold + item_sums(block, block.weight * say[rater] * surprise)
    return rows + taste * (consensus - truth)[:, None]


@dataclass(frozen=True)
class WholePanel(RobustScale):
    """The consensus of all the raters, with each missing rating foretold by `RobustScale`.

    A rater counts by 1 over their squared error, as in [Raykar2010]. That suits matters of taste,
    where the panel's opinion is all the truth there is. So it has the say as far as raters differ
    more than items do, and `RobustScale` has the rest. Gold leaves it no say.
    """

    name = "whole-panel"

    def fit(self, ratings: Ratings, seed: int = 0, copies: Copies | None = None) -> Fit:
        fit = super().fit(ratings, seed, copies)
        assert isinstance(fit.posterior, NumberPosterior)
        panel, rated = fit.posterior.lines(), ratings.per_rater > 0
        error = fit.posterior.rater_noise**2 + fit.posterior.rater_bias**2 + 1e-300
        say, noise = rated / error, float(np.median(error[rated]))
        taste = 0.0 if ratings.n_gold else noise / (noise + panel.error(panel.prior[None])[0])
        note = (
            f"Each label is {taste:.0%} what the whole panel would have said, and {1 - taste:.0%} "
            "robust-scale's estimate of a true value. For the latter alone, use auto."
        )
        rows = ratings.estimate(_rows, fit.estimates, panel, say / say.sum(), taste)
        return replace(fit, estimates=rows, notes=(note, *fit.notes))
