"""Enhanced Bayesian classifier combination [Li2019b].

Each class has subtypes, and each rater answers each subtype in their own way, so that raters
can err together. A state is a subtype of a class. The states of a class are adjacent.

The steps are Dawid-Skene's over states, with exp(E log π) for each probability π. Under a Dirichlet
posterior with the counts c, that is exp(ψ(c) − ψ(Σ c)).
"""

from dataclasses import dataclass

import numpy as np

from raterwise.data.ratings import Ratings
from raterwise.engine.blocks import Block, Deferred, Floats
from raterwise.errors import InputError
from raterwise.methods.base import Fit, Iterative
from raterwise.methods.dawid_skene import (
    Confusions,
    Counts,
    class_probabilities,
    confusion_counts,
    confusions,
    fit_counts,
)
from raterwise.methods.votes import vote_shares

_SUBTYPE_PRIOR = 0.1
"""The pseudo-count that a class's subtypes share. So small a one lets unneeded subtypes die."""


def split_by_share(shares: Floats, subtypes: int) -> Floats:
    """A first guess at each item's state, from hard to easy by the share that the class got.

    Unlike the paper's random start, it does not depend on the order or the names of anything.
    """
    centres = np.linspace(0.3, 1, subtypes + 2)[1:-1]
    split = np.exp(3 * (shares[:, :, None] * np.log(centres / (1 - centres)) + np.log(1 - centres)))
    split *= (shares / np.einsum("ikm->ik", split))[:, :, None]
    return split.reshape(len(shares), -1)


def by_class(states: Floats, n_classes: int) -> Floats:
    """Add up the probabilities of each class's subtypes."""
    return np.einsum("ikm->ik", states.reshape(len(states), n_classes, -1))


def _first_guess(block: Block, n_raters: int, n_classes: int, subtypes: int) -> Floats:
    return split_by_share(vote_shares(block, np.ones(n_raters), n_classes), subtypes)


def _classes(block: Block, model: Confusions) -> Floats:
    return by_class(class_probabilities(block, model), model.answer.shape[1])


@dataclass(frozen=True)
class EBCC(Iterative):
    """Dawid-Skene with `subtypes` kinds of each class, fitted by mean-field variational Bayes.

    Each rater starts with `right` pseudo-counts on the right answer to each subtype, and `wrong`
    on each other answer. The paper takes the best of many random starts with 10 subtypes.
    """

    name = "ebcc"
    max_iter: int = 500
    subtypes: int = 3
    right: float = 4.0
    wrong: float = 1.0

    def fit(self, ratings: Ratings, seed: int = 0) -> Fit:
        from scipy.special import digamma

        n_raters, k, m = ratings.n_raters, ratings.n_classes, self.subtypes
        if m < 1 or not min(self.right, self.wrong) > 0:
            raise InputError(
                f"subtypes must be at least 1, and right and wrong above 0: got {m}, "
                f"{self.right}, {self.wrong}"
            )
        self.check_size(ratings, k * k * m)
        guess = Deferred(_first_guess, (n_raters, k, m))
        first = ratings.blocks.sum(confusion_counts, guess, n_raters, m)
        class_prior = first.sizes.reshape(k, m).sum(axis=1, keepdims=True) + 1e-3
        answer_prior = np.repeat(np.where(np.eye(k), self.right, self.wrong), m, axis=1)

        def m_step(sums: Counts) -> Confusions:
            answers, states = (
                sums.cells + answer_prior,
                sums.sizes.reshape(k, m) + _SUBTYPE_PRIOR / m,
            )
            classes = states.sum(axis=1, keepdims=True)
            log_prior = digamma(states) - digamma(classes) + digamma(classes + class_prior)
            totals = np.einsum("jas->js", answers)[:, None, :]
            return confusions(np.exp(digamma(answers) - digamma(totals)), np.exp(log_prior.ravel()))

        run = fit_counts(self, ratings, m_step, first)
        return run.fit(ratings.estimate(_classes, run.params))
