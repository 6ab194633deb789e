"""What the default model for classes has learnt, for the rater table, review and campaigns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raterwise.analysis.copies import Copies
from raterwise.analysis.evidence import Evidence
from raterwise.analysis.verdicts import verdicts
from raterwise.data.ratings import History, Ratings, raters_per_item
from raterwise.engine.blocks import Block, Bools, Deferred, Floats, Local, row_sums
from raterwise.kinds.classes import cells
from raterwise.kinds.classes.dependence import Dependence
from raterwise.kinds.classes.evidence import class_evidence, known
from raterwise.kinds.classes.independent import Independent, teaches
from raterwise.kinds.classes.matrices import COUNT, PRIOR
from raterwise.kinds.classes.online import OnlineClasses, expected_gain
from raterwise.methods.base import Columns, Posterior
from raterwise.methods.online import patience


def _gain(block: Block, probabilities: Floats, accuracy: float) -> Floats:
    return expected_gain(probabilities, accuracy) * patience(raters_per_item(block))


def _taught(_block: Block, taught: Bools) -> int:
    return int(taught.sum())


def _sure(block: Block) -> Floats:
    return np.ones(len(block.rater))


@dataclass(frozen=True)
class ClassPosterior(Posterior):
    ratings: Ratings
    core: Independent
    copies: Copies
    probabilities: Local
    """The final ones, without regard to an item's own gold."""
    truth: Local
    """What raters are held against: those of independent raters, as far as gold corrects them."""

    @classmethod
    def of_one_class(cls, ratings: Ratings, certain: Local) -> "ClassPosterior":
        record, taught = np.tile([1.0, 0.0], (ratings.n_raters, 1)), Deferred(teaches, ())
        seen = certain, Deferred(_sure, ()), taught, Dependence(0, 0, 0)
        core = Independent(record, np.ones(1), *seen, iterations=0, converged=True, overruled=False)
        return cls(ratings, core, Copies.none(ratings.n_raters), certain, certain)

    @property
    def _accuracy(self) -> Floats:
        return self.core.record[:, 0] / row_sums(self.core.record)

    @property
    def _checked(self) -> Local:
        """The truth of the items that teach. Answers that nothing could check show nothing."""
        return cells.among(Deferred(known, (self.truth,)), self.core.taught)

    def online(self) -> OnlineClasses:
        ratings, core, matrices = self.ratings, self.core, None
        if core.matrices:
            table = core.matrices.parameters.table.astype(float)
            counts = table[:, :, COUNT]
            if ratings.n_gold:  # The fit's own counts are from before the gold corrected it.
                counts = cells.dense_counts(ratings, self._checked)
            by_answer = counts + table[:, :, PRIOR]
            by_answer /= by_answer.sum(axis=1, keepdims=True)
            matrices = np.ascontiguousarray(by_answer.swapaxes(1, 2))
        return OnlineClasses(core.prior, self._accuracy, matrices, self.copies.witness)

    def raters(self) -> Columns:
        ratings, core = self.ratings, self.core

        def weigh() -> Evidence | None:
            return class_evidence(ratings, core, self.truth) if ratings.n_classes > 1 else None

        witnessed = ratings.blocks.sum(_taught, core.taught) > 0
        return verdicts(ratings, weigh, self.copies, witnessed)

    def gain(self) -> Local:
        # An adversary tells as much as a rater who is as far above chance.
        chance = 1 / self.ratings.n_classes
        skill = np.average(np.abs(self._accuracy - chance), weights=self.ratings.per_rater)
        return Deferred(_gain, (self.probabilities, min(chance + skill, 1)))

    def confusions(self) -> pl.DataFrame:
        return cells.cell_counts(self.ratings, Deferred(known, (self.truth,)))

    def history(self) -> History:
        found = cells.cell_counts(self.ratings, self._checked)
        if past := self.ratings.history:
            found = pl.concat([found, pl.DataFrame(past[:4], found.schema, orient="col")])
        return History.of_cells(*(column.to_numpy(writable=True) for column in cells.added(found)))
