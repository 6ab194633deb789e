"""The default model for classes: its steps, and the notes on them. See docs/model-classes.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from raterwise.analysis.copies import Copies, as_witnesses, find_copies
from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Deferred, Floats, Local
from raterwise.errors import count, examples
from raterwise.kinds.classes import change, hedge, lessons, predictions, sides, subtypes, sureness
from raterwise.kinds.classes.independent import (
    Independent,
    fit_independent,
    fits_matrices,
    on,
    only_corrections,
    share_missed,
)
from raterwise.kinds.classes.matrices import COUNT
from raterwise.kinds.classes.posterior import ClassPosterior
from raterwise.kinds.classes.screening import LOOSE, strength
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.groups import rater_groups

_WORTH_HEDGING = 0.25
"""The probability of dependence below which the raters are taken as independent."""
_WORTH_A_NOTE = 0.1
_BORNE_OUT = 0.25
"""A change of sides that still misses this share of the gold is itself worth hedging."""


def _certain(block: Block) -> Floats:
    return np.ones((len(block.gold), 1))


def _kept(ratings: Ratings, rows: Local) -> Local:
    return ratings.estimate(rows.function, *rows.args) if isinstance(rows, Deferred) else rows


def _notes(
    ratings: Ratings, core: Independent, copies: Copies, changed: Floats, votes: float
) -> Iterator[str]:
    if not core.matrices:
        yield (
            f"Each rater got one accuracy, because {ratings.n_classes:,} classes are too many "
            "for a confusion matrix each."
        )
    if copiers := int((copies.source >= 0).sum()):
        yield f"Copies share one vote with the rater whom they match: {count(copiers, 'rater')}."
    if (changed > 0.9).any():
        names = ratings.raters.filter(changed > 0.9)
        yield f"These raters have changed, so their history was set aside: {examples(names, 10)}."
    if core.overruled:
        judges = "The gold answers" if ratings.n_gold else "Most raters"
        yield f"{judges} contradict the majority of the votes, which was overruled."
    if core.camps:
        yield (
            "Some raters give opposite answers and it is unclear which camp is right, so "
            "confidence in their items is low. A few gold answers would settle it."
        )
    if core.teams:
        yield (
            "The raters fall into teams that agree only among themselves, as when each knows its "
            "own type of item. So no team was taken for the truth. Gold answers would tell more."
        )
    found = core.dependence
    if not any(found):
        yield (
            "Too few items have a second rater or a gold answer to check the raters, so "
            "confidence rests on their history, or else on an assumed accuracy."
        )
    elif votes >= _WORTH_A_NOTE:
        why = "These ratings cannot rule out that the raters err together, as real ones do"
        if found.probability > 0.8:
            why = f"The raters seem to err together (correlation {found.correlation:.2f})"
        yield f"{why}, so vote shares make up {votes:.0%} of each probability."


@dataclass(frozen=True)
class ClassModel(Iterative):
    """Confusion matrices shrunk toward the crowd's, hedged as far as raters err together."""

    name = "auto"
    max_iter: int = 60
    tol: float = 1e-3
    ordered: ClassVar[bool] = False
    """Whether the classes are grades, so that errors depend on their distance from the truth."""
    posterior_type: ClassVar[type[ClassPosterior]] = ClassPosterior

    def copies(self, ratings: Ratings) -> Copies:
        """After a screening, reviewers share the hard items, and their agreement proves nothing."""
        found = find_copies(ratings, np.not_equal)
        doubtful = found.likely and fits_matrices(ratings) and strength(ratings) > LOOSE
        return Copies.none(ratings.n_raters) if doubtful else found

    def fit(self, ratings: Ratings, seed: int = 0, copies: Copies | None = None) -> Fit:
        if ratings.n_classes == 1:
            certain, note = ratings.estimate(_certain), "Every rating is of the same class."
            return Fit(
                certain, notes=(note,), posterior=self.posterior_type.of_one_class(ratings, certain)
            )
        copies, voices = copies or self.copies(ratings), ratings
        if (copies.source >= 0).any():
            shared = ratings.blocks.map(as_witnesses, copies.witness)
            voices = replace(ratings, blocks=ratings.blocks.replaced(shared))
        # On a large input the last rounds take seconds, and move one label in a thousand.
        sized = replace(self, tol=self.tol * min(max(ratings.n_votes / 1e6, 1), 3))
        fit, changed = partial(fit_independent, sized, self.ordered, copies), np.zeros(0)
        if ratings.history:
            changed = change.chance_of_change(ratings, fit(replace(voices, history=None)))
            ratings = change.forgetting(ratings, changed)
            voices = replace(voices, history=ratings.history)
        core = fit(voices)
        spoken, heard = voices, core
        turned = core.overruled and share_missed(ratings, core.probabilities) < _BORNE_OUT
        if turned and core.matrices:  # The hedge would go back to the overruled votes.
            spoken = sides.as_meant(voices, core.matrices.parameters)
            heard = fit(spoken)
        believed, votes = sized.hedged(spoken, heard, copies)
        if core.camps:
            doubt = core.camps.doubt.clip(0, 0.49)
            believed = Deferred(sides.mix_sides, (believed, core.camps, doubt))
        notes = list(_notes(ratings, core, copies, changed, votes))
        if ratings.sureness:
            # As far as raters err together, they are sure together, so their sum says less.
            evidence = sureness.log_evidence(voices, core)
            believed = sureness.tilted(believed, evidence, 1 - votes / 2)
            core = replace(core, probabilities=sureness.tilted(core.probabilities, evidence))
        classifiers = []
        if ratings.predictions:
            found = predictions.calibrate(ratings, core)
            classifiers.append(Deferred(predictions.calibrated, (found, *ratings.predictions)))
            believed = predictions.with_predictions(ratings, believed, core, found)
            core = predictions.as_witness(ratings, core, found)
            notes.append(f"The predictions proved worth {found.say:.0%} of their full say.")
        believed, truth = _kept(ratings, believed), core.probabilities
        if lessons.affordable(ratings) and not only_corrections(ratings, believed):
            views = believed, core.probabilities, *classifiers
            learnt = lessons.learn(voices, *views)
            tempered = learnt._replace(shares=lessons.trust(ratings.n_gold) * learnt.shares)
            truth = on(voices, lessons.taught, truth, tempered, *views)
            believed = _kept(ratings, on(voices, lessons.taught, believed, learnt, *views))
        return Fit(
            believed,
            iterations=core.iterations,
            converged=core.converged,
            notes=tuple(notes),
            posterior=self.posterior_type(ratings, core, copies, believed, truth),
        )

    def hedged(self, ratings: Ratings, core: Independent, copies: Copies) -> tuple[Local, float]:
        """The probabilities, and the mean share of the votes in them."""
        group, found = rater_groups(ratings), core.dependence
        panel, votes = hedge.panel_doubt(ratings, group, copies.witness), ratings.per_rater
        plausible = 1 - (1 - found.probability) * (1 - np.average(panel[group], weights=votes))
        if plausible < _WORTH_HEDGING:
            return core.probabilities, 0.0
        believed, gain = core.probabilities, 0.0
        if panel.min() < 1:
            believed, gain = subtypes.with_subtypes(self, ratings, core, copies.witness, plausible)
        chosen = hedge.choose(ratings, core.record, found, gain, group, panel, core.prior[None])
        if core.matrices:
            said = np.einsum("jas->ja", core.matrices.parameters.table[:, :, COUNT])
            varied = hedge.varied(said)
            rates = hedge.base_rates(said * varied[:, None], group)
            chosen = chosen._replace(weight=chosen.weight * varied, base_rates=rates)
        share = np.average(chosen.share[group], weights=votes)
        return on(ratings, hedge.hedged, believed, chosen), share
