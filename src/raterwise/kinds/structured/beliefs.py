"""Whether each object is real, where it is and of which class, given the raters' skills.

The three are taken as independent, each in the manner of [Dawid1979]. Rater j marks a real object
with the probability r_j, and of the objects they meet a share f_j are their inventions. If a share
π of all objects are real, the log odds that one is are

    log π·κ + Σ_marks log(r_j / κ·f_j) + Σ_others log(1 − r_j),

where κ < 1 says that inventions seldom fall on one place. A mark is in the right place with the
probability e_j, and adds log(e_j / (1 − e_j)·q) to the log odds of its own place, where q is the
chance that two wrong places are one. Its class follows the crowd's confusion matrix, with the
errors scaled by how often this rater strays.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from raterwise.data.ratings import has_gold, raters_per_item
from raterwise.engine.blocks import Block, Bools, Floats, Ints, bin_sums
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.calibration import sigmoid
from raterwise.kinds.structured.objects import Objects
from raterwise.kinds.structured.verdicts import Tally, is_checked

if TYPE_CHECKING:
    from raterwise.kinds.structured.parts import Parts

_IMAGINED = 10
"""Every rater starts with so many objects at the crowd's rates."""
_SAME_SLIP = 0.3
_NOBODY_RIGHT = 3.0
"""The prior odds of the places that no rater gave, against one that is given."""


class Counts(NamedTuple):
    """Expected numbers of objects, by rater."""

    seen: Floats
    real: Floats
    found: Floats
    invented: Floats
    shared: Floats
    """Real ones that another rater marked too."""
    placed: Floats
    close: Floats
    named: Floats


class Skill(NamedTuple):
    recall: Floats
    invention: Floats
    exactness: Floats
    closeness: Floats
    straying: Floats
    """How often a rater gives a wrong class, if the crowd's rate is 1."""
    confusion: Floats
    """The crowd's probabilities, by true class and answer."""
    classes: Floats
    real: float
    """The share of real objects. Where there is little to find, most lone marks are false."""

    @classmethod
    def of(cls, counts: Counts, cells: Floats) -> "Skill":
        def rate(part: Floats, whole: Floats, usual: float) -> Floats:
            crowd = (part.sum() + _IMAGINED * usual) / (whole.sum() + _IMAGINED)
            return ((part + _IMAGINED * crowd) / (whole + _IMAGINED)).clip(0.002, 0.98)

        wrong = counts.shared - counts.named
        crowd = cells + 2 * np.eye(len(cells)) + 0.4 / len(cells)
        return cls(
            rate(counts.found, counts.real, 0.75),
            rate(counts.invented, counts.seen, 0.05).clip(max=0.5),
            rate(counts.placed, counts.shared, 0.75),
            rate(counts.close, counts.shared, 0.75),
            rate(wrong, counts.shared, 0.1) / rate(wrong.sum(), counts.shared.sum(), 0.1),
            crowd / crowd.sum(axis=1, keepdims=True),
            crowd.sum(axis=1) / crowd.sum(),
            (counts.real.sum() + _IMAGINED) / (counts.seen.sum() + _IMAGINED),
        )

    def likelihood(self, rater: Ints, truth: Ints, answer: Ints) -> Floats:
        """The probability of each answer."""
        wrong = 1 - self.confusion.diagonal()[truth] + 1e-12
        scale = np.minimum(self.straying[rater], 0.95 / wrong)
        return scale * self.confusion[truth, answer] + (1 - scale) * (truth == answer)


class Options(NamedTuple):
    """The classes that the marks on each object name, and each of them beside each mark."""

    of: Ints
    label: Ints
    own: Ints
    """For each mark, its option."""
    option: Ints
    mark: Ints

    @classmethod
    def among(cls, _block: Block, objects: Objects) -> "Options":
        keys, own = np.unique(objects.of << 32 | objects.marks.label, return_inverse=True)
        mark, option = groups.members(groups.offsets(np.bincount(keys >> 32)), objects.of)
        return cls(keys >> 32, keys & 0xFFFFFFFF, own, option, mark)


class Beliefs:
    """Without a `skill`, these are the shares of a plain vote. The gold has no say in them."""

    def __init__(
        self, block: Block, objects: Objects, options: Options, kind: "Parts", skill: Skill | None
    ) -> None:
        self.block, self.objects, self.options = block, objects, options
        (thing, rating, mark), (one, other, overlap) = objects.view, objects.links
        of, label, size = objects.of, objects.marks.label, len(objects.item)
        self.of_gold: Bools = objects.answer >= len(block.rater)
        answer = objects.answer * ~self.of_gold
        self.rater, self.weight = block.rater[answer], block.weight[answer] * ~self.of_gold
        self.votes = bin_sums(of, self.weight, size)
        self.close = kind.closeness(overlap)
        self.alike = self.close >= 0.5
        self.support = bin_sums(one, self.alike * self.weight[other], len(of))
        """For each mark, the votes for its place."""
        if skill is None:
            self.real = self.votes / raters_per_item(block)[objects.item]
            self.score, self.say = self.support, self.weight
            self.placed = self.support / self.votes[of].clip(1e-9)
            self.named = bin_sums(options.own, self.weight) / self.votes[options.of].clip(1e-9)
            return
        recall, false, j = skill.recall, skill.invention, block.rater[rating]
        seen, unseen = np.log(recall / false / kind.coincidence), np.log(1 - recall)
        self.term = block.weight[rating] * np.where(mark >= 0, seen[j], unseen[j])
        self.odds = bin_sums(thing, self.term, size) + np.log(skill.real * kind.coincidence)
        self.real = sigmoid(self.odds) * (self.votes > 0)

        sureness = np.log(skill.exactness / (1 - skill.exactness) / _SAME_SLIP).clip(0.05)
        self.place_odds = self.weight * sureness[self.rater]
        self.score = bin_sums(one, self.alike * self.place_odds[other], len(of))
        top = groups.maxima(of, self.score, size)
        self.share = np.exp(self.score - top[of]) * self.weight / self.support.clip(1e-9)
        total = bin_sums(of, self.share, size) + _NOBODY_RIGHT * np.exp(-top)
        self.placed = bin_sums(one, self.alike * self.share[other], len(of)) / total[of]
        self.say = self.weight / (1 - skill.closeness[self.rater])

        option, by = options.option, options.mark
        chance = skill.likelihood(self.rater[by], options.label[option], label[by])
        self.log_likelihood = self.weight[by] * np.log(chance)
        self.class_odds = bin_sums(option, self.log_likelihood) + np.log(
            skill.classes[options.label]
        )
        given = bin_sums(options.own, self.weight) > 0
        self.named = _softmax(options.of, self.class_odds - 1e3 * ~given, size)

    def fit_of(self, marks: Ints) -> Floats:
        """How close these marks are to those in the same place, which for spans is exactly."""
        (one, other, _), size = self.objects.links, len(self.support)
        close = bin_sums(one, self.alike * self.close * self.weight[other], size)
        return (close / self.support.clip(1e-9))[marks]

    def against_gold(self) -> tuple[Bools, Floats, Floats, Floats]:
        """Whether each object's item has gold. If so, whether the object is real, how close each
        mark is, and whether each option is the class."""
        objects, (one, other, _) = self.objects, self.objects.links
        real = bin_sums(objects.of, self.of_gold, len(objects.item))
        close = bin_sums(one, self.close * self.of_gold[other], len(objects.of))
        named = bin_sums(self.options.own, self.of_gold)
        return has_gold(self.block)[objects.item], real, close, named

    def closeness(self) -> Floats:
        """Of each mark to where the other raters put its object."""
        of, (one, other, _) = self.objects.of, self.objects.links
        share = self.share[other]
        without = share * np.exp(-self.place_odds[one] * self.alike) * (one != other)
        total = bin_sums(of, self.share)[of] + bin_sums(one, without - share, len(of))
        return (bin_sums(one, without * self.close, len(of)) / total.clip(1e-12)).clip(0, 1)


def expected_counts(block: Block, beliefs: Beliefs, skill: Skill) -> tuple[Counts, Floats]:
    """The M-step's sums, in which the gold takes the place of the beliefs."""
    options, objects, of = beliefs.options, beliefs.objects, beliefs.objects.of
    (thing, rating, mark), (known, real, close, named) = objects.view, beliefs.against_gold()
    real = np.where(known, real, beliefs.real)
    named = np.where(known[options.of], named, beliefs.named)
    placed = np.where(known[of], close >= 0.5, beliefs.placed)
    close = np.where(known[of], close, beliefs.closeness())
    weight, p, size = (block.weight * is_checked(block))[rating], real[thing], len(skill.recall)
    seen = (1, p, p * (mark >= 0), (1 - p) * (mark >= 0))
    shared = beliefs.weight * (real * (known | (beliefs.votes > 1.5)))[of]
    marked = (1, placed, close, named[options.own])
    counts = Counts(
        *(bin_sums(block.rater[rating], weight * term, size) for term in seen),
        *(bin_sums(beliefs.rater, shared * term, size) for term in marked),
    )
    by, shape = options.mark, skill.confusion.shape
    at = options.label[options.option] * shape[1] + objects.marks.label[by]
    cells = bin_sums(at, shared[by] * named[options.option], skill.confusion.size)
    return counts, cells.reshape(shape)


def tally(block: Block, beliefs: Beliefs) -> Tally:
    """Each rating against the gold, or else against the beliefs without its rater."""
    options, objects, of = beliefs.options, beliefs.objects, beliefs.objects.of
    (thing, rating, mark), (known, real, close, named) = objects.view, beliefs.against_gold()
    marked, j = mark >= 0, block.rater[rating]
    turn = np.cumsum((np.diff(thing, prepend=-1) != 0) | (np.diff(j, prepend=-1) != 0)) - 1
    others = beliefs.votes[thing] - bin_sums(turn, marked * block.weight[rating])[turn] > 1e-6
    due = others * sigmoid(beliefs.odds[thing] - bin_sums(turn, beliefs.term)[turn])
    due = np.where(known[thing], real[thing], due)
    odds = beliefs.class_odds[options.option] - beliefs.log_likelihood
    without = _softmax(options.mark, odds, len(of))
    own = bin_sums(options.mark, without * (options.option == options.own[options.mark]))
    named = np.append(np.where(known[of], named[options.own], own), 0)[mark]
    close = np.append(np.where(known[of], close, beliefs.closeness()), 0)[mark]
    both = due * marked
    found = due, marked, both * close * named, due - both, marked - both
    terms = *found, both, both * (1 - close), both * (1 - named)
    return Tally(*(bin_sums(rating, term, len(block.rater)) for term in terms))


def _softmax(group: Ints, score: Floats, size: int) -> Floats:
    odds = np.exp(score - groups.maxima(group, score, size)[group])
    return odds / bin_sums(group, odds, size)[group]
