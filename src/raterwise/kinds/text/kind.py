"""Texts. The words of an item's answers are aligned with its medoid, and voted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from raterwise.data.labels import Labels
from raterwise.data.ratings import item_of
from raterwise.engine.blocks import Array, Block, Floats, Ints, bin_sums
from raterwise.errors import InputError
from raterwise.io import cells
from raterwise.kinds.base import Listed
from raterwise.kinds.structured import groups
from raterwise.kinds.structured.kind import Checks
from raterwise.kinds.structured.verdicts import Decided, Fault, Tally
from raterwise.kinds.structured.whole import Ballot, Whole
from raterwise.kinds.text.view import TextView
from raterwise.kinds.text.words import Words

MOST_CHARACTERS = 100_000
_FREE_JOB, _FREE_ITEM = 0.3, 0.6
"""Paraphrases show in a typical error over the first, or an item's spread over the second."""
_SILENCE = 0.7
"""What leaving a word out counts for, since raters drop more words than they make up."""


class _Votes(NamedTuple):
    """For each word of each rating."""

    rating: Ints
    word: Ints
    slot: Ints
    """The words that stand for one another share it. Slots are in the order of the texts."""


@dataclass(frozen=True, eq=False)
class Texts(Whole):
    """The distance of two texts is their edit distance in words, over the longer's length."""

    name = "text"
    view = TextView
    measure = "word_accuracy"
    distance_cost = 16
    faults = (
        Fault("misses", "missed", "missed", "due", "Leaves out {:.0%} of the words"),
        Fault("invents", "invented", "invented", "marked", "{:.0%} of their words are surplus"),
        Fault("wrong-words", "wrong_words", "wrong", "compared", "Gets {:.0%} of the words wrong"),
    )

    @classmethod
    def tidy(cls, label: pl.Series, checks: Checks) -> pl.Series:
        if label.dtype == pl.List:  # As some tools give the lines of a box.
            label = label.cast(cells.TAGS).list.join("\n")
        text = cells.as_strings(label).str.strip_chars().replace("", None)
        long = text.str.len_chars().fill_null(0) > MOST_CHARACTERS
        checks.refuse(long, f"has over {MOST_CHARACTERS:,} characters: split the item")
        return text

    @classmethod
    def distinct(cls, spellings: pl.Series, counts: Ints, classes: Listed) -> Labels:
        if classes is not None:
            raise InputError("texts have no classes or order: leave them out")
        return super().distinct(spellings, counts, classes)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.answers)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.words.start)

    def distance(self, a: Array, b: Array) -> Floats:
        wordless = (self.sizes[a] + self.sizes[b] == 0) & (a != b)
        return self.words.distance(a, b) + wordless

    def errors(self, answer: Ints, reference: Ints) -> Tally:
        text, word, place, inserted = self.words.aligned(answer, reference)
        theirs = self.words.start[reference[text]] + place
        same = ~inserted & (self.words.key[word] == self.words.key[theirs * ~inserted])
        right, invented = (bin_sums(text, which, len(answer)) for which in (same, inserted))
        due, marked = self.sizes[np.array([reference, answer])].astype(np.float64)
        both = marked - invented
        return Tally(due, marked, right, due - both, invented, both, 0 * due, both - right)

    def _votes(self, block: Block, medoid: Ints) -> _Votes:
        item, pivot = item_of(block), block.label[medoid]
        rating, word, place, inserted = self.words.aligned(block.label, pivot[item])
        # Before each word of the medoid, and after the last, is room for the longest insertion.
        gap = groups.offsets(self.sizes[pivot] + 1)[item[rating]] + place
        extra = np.flatnonzero(inserted)
        opens = (np.diff(gap[extra], prepend=-1) != 0) | (np.diff(rating[extra], prepend=-1) != 0)
        turn = np.arange(len(extra))
        turn -= np.maximum.accumulate(turn * opens)
        room = np.zeros((self.sizes[pivot] + 1).sum(), np.int64)
        np.maximum.at(room, gap[extra], turn + 1)
        first = groups.offsets(room + 1)
        slot = first[gap] + room[gap]
        slot[extra] = first[gap[extra]] + turn
        return _Votes(rating, word, slot)

    def blend(self, block: Block, ballot: Ballot) -> Decided:
        words, item, n_items = self.words, item_of(block), len(block.gold)
        rating, word, slot = self._votes(block, ballot.medoid)
        size, say = slot.max(initial=-1) + 1, ballot.say[rating]
        owner = np.zeros(size, np.int64)
        owner[slot] = item[rating]
        lead = 1e-5 * (ballot.medoid[item[rating]] == rating)  # The medoid settles a tie.
        # Each way of writing a word, and then each word, in each slot.
        keys = (slot * len(words.keys) + words.key[word]) * len(words.forms) + words.form[word]
        written, way = np.unique(keys, return_inverse=True)
        spelled, form = np.divmod(written, max(len(words.forms), 1))
        options, option = np.unique(spelled, return_inverse=True)
        at = options // max(len(words.keys), 1)
        for_way, led = bin_sums(way, say), bin_sums(way, lead)
        votes, filled = bin_sums(option, for_way), bin_sums(slot, say, size)
        silent = (bin_sums(item, ballot.say)[owner] - filled) * (_SILENCE if ballot.usual else 1)
        for_word = (votes + bin_sums(option, led))[option]
        score = for_word + 1e-6 * (for_way + led) / filled[at[option]]
        best, even = groups.best(at[option], 1e3 * score, option, form.astype(np.float64), size)
        used, won = best >= 0, np.append(votes[option], 0)[best]
        kept = used & (np.append(for_word, 0)[best] > silent + groups.SAME)
        chance = ballot.sureness(np.maximum(won, silent), bin_sums(at, votes**2, size) + silent**2)
        length, lost = (bin_sums(owner, of, n_items) for of in (kept, used * (1 - chance)))
        voted = groups.as_lists(owner[kept], words.forms.gather(form[best[kept]]), n_items)
        free = (ballot.spread > _FREE_ITEM) | (ballot.usual > _FREE_JOB) | (length == 0)
        picked = self.answers.gather(block.label[ballot.medoid])
        label = picked.zip_with(pl.Series(free), voted.list.join("").str.strip_chars())
        confidence = np.where(free, 1 - ballot.spread, 1 - lost / length.clip(1)).clip(0, 1)
        tied = ballot.tied | (~free & (bin_sums(owner, even & kept, n_items) > 0))
        return Decided(label, confidence, tied)
