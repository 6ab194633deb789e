"""Teams of raters who agree among themselves, and not with each other.

Where each team knows its own type of item and guesses on the rest, EM takes one team for the truth
and the others for guessers. It shows as agreement e among the raters of less than average kappa
that their fitted matrices do not explain. With a the agreement among those whom the fit believes,

    e · (1 − a) / a

is high if the others agree as well as they do, and if they leave many items for the others to know.
Ratings cannot tell which team is right, so raters are then held against the plain vote instead.
"""

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Deferred, Floats, dot, row_sums
from raterwise.engine.compiled import kernel
from raterwise.kinds.classes.confusions import Parameters
from raterwise.kinds.classes.matrices import COUNT
from raterwise.kinds.classes.sides import first_weights
from raterwise.methods.votes import by_log_odds

_TOO_HIGH = 0.2
"""After a standard error is taken off e. Teams reach 0.5, and real crowds 0.15."""


@kernel
def _unexplained(block: Block, say: Floats, lean: Floats, expected: float) -> Floats:
    """Over pairs of ratings, by their `say`: 1, the excess covariance, and its square by item."""
    sums, surplus = np.zeros(3), np.empty(lean.shape[1])
    for i in range(len(block.gold)):
        surplus[:] = heard = excess = 0.0
        for n in range(block.start[i], block.start[i + 1]):
            j = block.rater[n]
            if say[j] > 0 and block.weight[n] == 1:  # Repeats and copies are no second opinion.
                for k in range(len(surplus)):
                    own = say[j] * ((k == block.label[n]) - lean[j, k])
                    excess += own * surplus[k]
                    surplus[k] += own
                excess -= say[j] * heard * expected
                sums[0] += say[j] * heard
                heard += say[j]
        sums[1] += excess
        sums[2] += excess**2
    return sums


def overlooks_a_team(ratings: Ratings, fit: Parameters) -> bool:
    counts = fit.table[:, :, COUNT]
    said, seen = np.einsum("jak->ja", counts), np.einsum("jak->jk", counts)
    answers, spread = row_sums(said) + 1e-9, 1 - fit.prior @ fit.prior
    lean = said / answers[:, None]
    # By rater, answer and class: the counts beyond chance. Their products give a covariance.
    beyond = counts - np.einsum("ja,jk->jak", lean, seen)
    kappa = np.einsum("jkk->j", beyond) / answers / spread
    say = (dot(answers, kappa) / answers.sum() - kappa).clip(0)
    products = np.einsum("j,jak->ak", say, beyond) ** 2
    products -= np.einsum("j,jak,jak->ak", say**2, beyond, beyond)
    meetings = dot(say, answers) ** 2 - dot(say**2, answers**2)
    expected = (products / fit.prior).sum() / max(meetings, 1e-9)
    pairs, excess, squares = ratings.blocks.sum(_unexplained, say, lean, expected)
    believed = np.average(kappa**2, weights=answers * kappa.clip(0) + 1e-9)
    return (excess - np.sqrt(squares)) * (1 - believed) > _TOO_HIGH * believed * spread * pairs


def plain_vote(ratings: Ratings, fit: Parameters) -> Deferred:
    """The class probabilities if all raters have the crowd's accuracy, but for a known record."""
    (right, wrong), weights = fit.record.sum(axis=0), first_weights(ratings)
    log_odds = np.log(max(right * (ratings.n_classes - 1) / wrong, 1.1))
    return Deferred(by_log_odds, (log_odds * weights / weights.mean(), np.ones(ratings.n_classes)))
