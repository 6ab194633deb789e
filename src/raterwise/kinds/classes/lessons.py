"""What gold teaches: whom to believe, and how sure to be.

Thousands of ratings show only what the raters share, and would outweigh a few dozen true answers
in one likelihood. So the truth is regressed on the ratings instead. With p an item's hedged
probabilities and q those of the independent model, both without its own gold,

    P(k | the ratings) ∝ exp(a · log p[k] + b · log q[k] + c[k] + Σ w[j] over raters j who said k).

Classifiers' probabilities, if there are any, enter like p and q, with a coefficient of their own.

The coefficients have normal priors. Several such priors are averaged by their Laplace evidence.
Since this is conditional on the ratings, it stays valid for gold that was picked by them, as from
the disputes. It is only not carried over to items that are surer than any such gold.
Gold that was picked by its class, such as known positives, adds the log of each class's rate of
being picked (King and Zeng 2001). That term is not carried over.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from raterwise.data.ratings import Ratings, item_of
from raterwise.engine.blocks import Block, Floats, Ints, Local, row_sums
from raterwise.methods.signs import gold_record
from raterwise.methods.votes import weighted_votes


class Prior(NamedTuple):
    odds: float
    hedged: float
    independent: float
    """The means of a and b. The rest are standard deviations."""
    temperature: float
    rater: float
    bias: float


PRIORS = {
    "the fit is about right": Prior(0.45, 1, 0, 0.15, 0.1, 0.1),
    "the raters are independent": Prior(0.15, 0, 1, 0.15, 0.1, 0.1),
    "the fit is loosely right": Prior(0.3, 1, 0, 0.4, 0.4, 0.4),
    "one rater is far better": Prior(0.05, 0.3, 0, 0.5, 1.5, 0.5),
    "the classes are shifted": Prior(0.05, 0.6, 0, 0.4, 0.3, 2.0),
}
_FLOOR = 0.002
"""Spread over the classes, so that no single gold answer counts for too much."""
_MOST_RATERS, _LEAST_ASKED, _MOST_BIASES = 40, 5, 32
_USUAL_PANEL = 6
"""With more raters to an item, each one's coefficient has a narrower prior."""
_MOST_CELLS = 1_000_000
"""Gold items times classes times coefficients. More gold than that is sampled."""
_HALFWAY_GOLD = 20
_BY_CLASS = 3.0
"""The most log odds that the ratings give for it, since gold may have been picked by them too."""
_FEW_CLASSES, _MOST_TAUGHT = 100, 1 << 22
"""With more classes than the first, the lessons apply to so many items times classes at most."""


class Lessons(NamedTuple):
    """A row for each prior that the gold leaves plausible."""

    shares: Floats
    powers: Floats
    """a, b, and the classifiers'."""
    weights: Floats
    """w, by rater."""
    biases: Floats
    surest: float
    """The confidence above which the gold cannot speak for an item."""


def affordable(ratings: Ratings) -> bool:
    """Whether there is gold to learn from, in a time that is in proportion to the ratings."""
    cells = ratings.n_items * ratings.n_classes
    return ratings.n_gold > 0 and (ratings.n_classes <= _FEW_CLASSES or cells <= _MOST_TAUGHT)


def trust(n_gold: int) -> float:
    """From 0 to 1, how far there is enough gold to judge the raters by."""
    return n_gold / (n_gold + _HALFWAY_GOLD)


def _logs(probabilities: Floats) -> Floats:
    return np.log(probabilities + _FLOOR / probabilities.shape[-1])


def softmax(scores: Floats) -> Floats:
    top = np.asfortranarray(scores).max(axis=1, keepdims=True)  # Short rows are slow to reduce.
    odds = np.exp(scores - top)
    return odds / row_sums(odds)[:, None]


def _examples(block: Block, column: Ints, stride: int, *views: Floats) -> tuple[Ints, Floats]:
    """Some gold answers, and by item and class: the views' logs, and the chosen raters' votes."""
    known = np.flatnonzero(block.gold >= 0)[::stride]
    row = np.full(len(block.gold), -1)
    row[known] = np.arange(len(known))
    row, own = row[item_of(block)], column[block.rater]
    used = (row >= 0) & (own >= 0)
    votes = np.zeros((len(known), views[0].shape[1], column.max() + 1))
    np.add.at(votes, (row[used], block.label[used], own[used]), block.weight[used])
    return block.gold[known], np.dstack([*(_logs(view[known]) for view in views), votes])


def laplace(offset: Floats, features: Floats, truth: Ints) -> tuple[Floats, float]:
    """Multinomial logistic regression with a standard normal prior: the mode and log evidence."""
    size = features.shape[2]
    chosen, mode = (np.arange(len(truth)), truth), np.zeros(size)

    def evaluate(at: Floats) -> tuple[Floats, float]:
        p = softmax(offset + features @ at)
        return p, np.log(p[chosen] + 1e-300).sum() - at @ at / 2

    p, height = evaluate(mode)
    for _ in range(50):
        centred = features - np.einsum("ik,ikd->id", p, features)[:, None]
        scaled = (centred * np.sqrt(p)[:, :, None]).reshape(-1, size)
        curvature, slope = scaled.T @ scaled + np.eye(size), centred[chosen].sum(axis=0) - mode
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-6:
            break
        while (found := evaluate(mode + step))[1] < height and step @ slope > 1e-9:
            step /= 2
        mode, (p, height) = mode + step, found
    return mode, height - np.linalg.slogdet(curvature)[1] / 2


def _surest_gold(block: Block, hedged: Floats) -> float:
    return hedged[block.gold >= 0].max(initial=0)


def _surer(_block: Block, hedged: Floats, than: float) -> int:
    return int(np.count_nonzero(hedged > than))


def _reach(ratings: Ratings, hedged: Local) -> float:
    """The confidence of the surest gold, if random gold would hardly have stayed below it."""
    surest = max(ratings.blocks.each(_surest_gold, hedged))
    beyond = ratings.blocks.sum(_surer, hedged, surest + 0.01) / ratings.n_items
    return surest if max(1 - beyond, 0) ** ratings.n_gold < 0.01 else 1.0


def _class_sizes(_block: Block, hedged: Floats) -> Floats:
    return np.einsum("ik->k", hedged)


def _ways_of_picking(sizes: Floats, logs: Floats, truth: Ints) -> list[tuple[float, Floats]]:
    """Log odds and offsets: for gold that was picked by its ratings if at all, or by its class.

    The second takes gold of one class, or whose ratings too lean to its commoner classes.
    """
    counts = np.bincount(truth, minlength=len(sizes)) + sizes / sizes.sum() + 1e-9
    rates = counts / counts.sum() / (sizes + 1e-9) * sizes.sum()
    by_luck = np.log(len(truth) + 1) / 2
    lean = np.log(np.exp(logs) @ rates).sum() - by_luck
    if truth.min() == truth.max():
        lean = _BY_CLASS
    return [(0.0, np.zeros(len(sizes)))] + [(min(lean, _BY_CLASS), np.log(rates))] * bool(lean > 0)


def learn(ratings: Ratings, *views: Local) -> Lessons:
    """`views` are p, q and any classifiers' probabilities. The raters who saw most gold get a w."""
    n_raters, n_classes = ratings.n_raters, ratings.n_classes
    asked = ratings.blocks.sum(gold_record, n_raters)[1]
    fewest = np.sort(asked)[-_MOST_RATERS - 1] if n_raters > _MOST_RATERS else 0
    own = np.flatnonzero((asked > fewest) & (asked >= _LEAST_ASKED))
    column = np.full(n_raters, -1)
    column[own] = np.arange(len(own))
    n_biases = n_classes * (n_classes <= _MOST_BIASES)
    most = max(_MOST_CELLS // (n_classes * (len(views) + len(own) + n_biases)), 100)
    parts = ratings.blocks.each(_examples, column, 1 + ratings.n_gold // most, *views)
    truth, features = map(np.concatenate, zip(*parts, strict=True))
    biases = np.broadcast_to(np.eye(n_classes, n_biases), (len(truth), n_classes, n_biases))
    features = np.dstack([features, biases])
    crowding = max(asked[own].sum() / ratings.n_gold / _USUAL_PANEL, 1)

    modes, evidence = [], []
    picked = _ways_of_picking(ratings.blocks.sum(_class_sizes, views[0]), features[:, :, 0], truth)
    for prior, (odds, offset) in product(PRIORS.values(), picked):
        sizes = len(views), len(own), n_biases
        spread = np.repeat([prior.temperature, prior.rater / np.sqrt(crowding), prior.bias], sizes)
        spread[1] /= 2  # log q is often twice the size of log p.
        mean = np.pad([prior.hedged, prior.independent], (0, len(spread) - 2))
        mode, fit = laplace(features @ mean + offset, features * spread, truth)
        modes.append(mean + mode * spread)
        evidence.append(np.log(prior.odds) + odds + fit)
    shares = softmax(np.array([evidence]))[0]
    kept = shares > 0.01
    powers, chosen, bias = np.split(np.array(modes)[kept], np.cumsum(sizes[:2]), axis=1)
    weights = np.zeros((len(powers), n_raters))
    weights[:, own] = chosen
    bias = np.pad(bias, ((0, 0), (0, n_classes - n_biases)))
    shares = shares[kept] / shares[kept].sum()
    return Lessons(shares, powers, weights, bias, _reach(ratings, views[0]))


def taught(block: Block, base: Floats, lessons: Lessons, *views: Floats) -> Floats:
    """The probabilities that gold teaches, and `base` for the items on which it is silent."""
    within = np.interp(views[0].max(axis=1) - lessons.surest, (0.01, 0.05), (1, 0))[:, None]
    mixed, logs = base * (1 - within * lessons.shares.sum()), _logs(np.array(views))
    for share, powers, weights, bias in zip(*lessons[:4], strict=True):
        scores = np.tensordot(powers, logs, 1) + bias + weighted_votes(block, weights, len(bias))
        mixed += share * within * softmax(scores)
    return mixed
