"""Comparisons of two items. The blocks hold pairs, and the result is a ranking of their items."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.analysis.scores import HeldOut
from raterwise.data.coded import check_not_empty
from raterwise.data.coding import encode, positions
from raterwise.data.labels import Labels
from raterwise.data.ratings import Ratings, recoded
from raterwise.data.trusted import trusted_ids
from raterwise.engine.blocks import Array, Block, Deferred, Floats, Ints, distinct_codes
from raterwise.errors import InputError
from raterwise.io.table import About, Table
from raterwise.kinds.base import Encoded, Kind, Listed
from raterwise.kinds.classes.kind import Classes
from raterwise.kinds.pairs import battles, remarks, tables
from raterwise.kinds.pairs.bradley_terry import BradleyTerry, NoisyBradleyTerry, Ranking
from raterwise.kinds.pairs.habits import RECORD_WIDTH
from raterwise.kinds.pairs.leaderboard import Board, fit_board
from raterwise.kinds.pairs.outcomes import (
    BLANK,
    OUTCOMES,
    TIED,
    WITH_ITSELF,
    CodedPairs,
    by_pair,
    comparisons,
    outcome,
)
from raterwise.kinds.pairs.posterior import PairPosterior
from raterwise.kinds.pairs.view import PairView
from raterwise.methods.auto import Auto
from raterwise.methods.base import Columns, Fit, Method

_LABELS = pl.Series("label", range(TIED + 2), pl.Int8)
_SPELLINGS = pl.Series("label", range(WITH_ITSELF, TIED + 2), pl.Int8)
_ITSELF = "compared with itself"
_ENOUGH_TO_JUDGE = 5
_ENOUGH_RATERS = 3
_WHY = {
    True: "Each rater is weighed by their reliability and side bias.",
    False: "All raters count alike: too few made enough comparisons to be weighed.",
}


def _comparisons(table: Table, threads: int | None) -> CodedPairs:
    if not table.pairwise:
        raise InputError("comparisons need the columns rater, left, right and label")
    return comparisons(table.rows, threads)


def _logged(table: Table, found: CodedPairs) -> Table:
    if log := table.about.battles:
        log = battles.logged(log, found.rows().with_columns(table.rows["rater"]))
    return replace(table, gold=None, about=replace(table.about, battles=log))


def _board_gaps(_block: Block, ends: Ints, board: Board) -> Floats:
    return board.gaps(*ends)


@dataclass(frozen=True, eq=False)
class Pairs(Kind):
    """Every row counts in full: a judge who meets two models again has seen another prompt."""

    name = "pairwise"
    noun = "comparison"
    shares_vote = False
    links_items = True
    shows_overlap = False
    n_moments = RECORD_WIDTH
    view = PairView

    @classmethod
    def recognise(cls, table: Table) -> str | None:
        return "each row compares two items" if table.pairwise else None

    @classmethod
    def prepare(cls, table: Table) -> Table:
        found = _comparisons(table, 1)
        return replace(_logged(table, found), rows=found.rows().with_columns(table.rows["rater"]))

    @classmethod
    def coded(cls, table: Table, threads: int | None) -> tuple[Table, list[Encoded]]:
        """The items have their codes already, so only each distinct pair gets its ids."""
        found = _comparisons(table, threads)
        size = len(found.items)
        keys, pair = distinct_codes(found.first * np.int64(size) + found.second, size**2)
        pairs = pair.astype(np.int32), found.pairs(*np.divmod(keys, size))
        label = found.label - np.int32(WITH_ITSELF)
        labels = label, _SPELLINGS.head(label.max() + 1)
        return _logged(table, found), [pairs, encode(table.rows["rater"]), labels]

    @classmethod
    def prepare_whole(
        cls, table: Table, gold: pl.DataFrame | None
    ) -> tuple[Table, pl.DataFrame | None]:
        """Each item of the gold is a list of the two ids. The winner's side does not matter."""
        if gold is not None and (
            gold["item"].dtype != pl.List
            or (gold["item"].list.drop_nulls().list.len().fill_null(0) != 2).any()
        ):
            raise InputError(
                "the gold of comparisons is the known outcome of some pairs: give the columns "
                "left, right and label, or a mapping from (left, right) to the winner"
            )
        table, gold = battles.settled(table, gold)
        if gold is None:
            return table, None
        known = by_pair(gold)
        label = pl.Series(outcome(known["label"].to_numpy().clip(BLANK)), dtype=pl.Int8)
        known = known.with_columns(label=label.replace({BLANK: None, 2: TIED}))
        if known.drop_nulls().unique()["item"].is_duplicated().any():
            raise InputError(
                "the gold has different answers for one pair: keep one or, if it holds human "
                "battles, give it and the judges' battles a column prompt"
            )
        return table, known

    @classmethod
    def distinct(cls, spellings: pl.Series, counts: Ints, classes: Listed) -> Labels:
        if classes is not None:
            raise InputError("comparisons have no classes or order: leave them out")
        label = spellings.to_numpy().astype(np.int32)
        unused = {"blank label": BLANK, _ITSELF: WITH_ITSELF}
        left_out = +Counter({why: int(counts[label == code].sum()) for why, code in unused.items()})
        check_not_empty(int(counts[label >= 0].sum()), left_out)
        return Labels(_LABELS, label.clip(BLANK), left_out=Counter({_ITSELF: left_out[_ITSELF]}))

    @classmethod
    def of(cls, answers: pl.Series, classes: Listed, reason: str) -> Self:
        return cls(_LABELS)

    def decode(self, answers: Array) -> pl.Series:
        return Kind(OUTCOMES).decode(outcome(answers))

    def distance(self, a: Array, b: Array) -> Floats:
        return (outcome(a) != outcome(b)).astype(float)

    @classmethod
    def cases(cls, table: Table) -> pl.DataFrame:
        """A case is a pair on a prompt, and a verdict is about its items and not their sides."""
        rows, log = cls.prepare(replace(table, about=About())).rows, table.about.battles
        case = pl.col("item").struct.with_fields(prompt=log.rows["prompt"]) if log else "item"
        label = OUTCOMES.gather(
            pl.Series(outcome(rows["label"].to_numpy().clip(BLANK))).replace(BLANK, None)
        )
        return rows.select(case, "rater", label, swapped=~battles.FIRST_ON_LEFT)

    def votes(self, ratings: Ratings) -> Ratings:
        """Each pair is an item, or each pair on each prompt. Its outcomes are three classes."""
        if (log := ratings.about.battles) and log.cluster:
            return battles.as_classes(log, ratings)
        return recoded(ratings, outcome(np.arange(len(_LABELS))), Classes(OUTCOMES))

    def model(self, ratings: Ratings, auto: Auto) -> BradleyTerry:
        """Raters are weighed if gold or their history tests them, or enough of them each other."""
        judged = ratings.per_rater[ratings.per_rater >= _ENOUGH_TO_JUDGE]
        many = len(judged) >= _ENOUGH_RATERS and 2 * judged.sum() >= ratings.n_votes
        tested = ratings.n_gold or (ratings.history and ratings.history.moments.any())
        return NoisyBradleyTerry() if many or (tested and ratings.n_raters > 1) else BradleyTerry()

    def trusting(self, ratings: Ratings, names: Any) -> Ratings:
        """On a leaderboard, their battles are the human ones, even where two of them differ."""
        if not ((log := ratings.about.battles) and log.cluster):
            return super().trusting(ratings, names)
        trusted = positions(log.rows["rater"], trusted_ids(names, ratings.raters)) >= 0
        if (rows := log.rows.with_columns(pl.col("human") | pl.Series(trusted)))["human"].all():
            raise InputError(
                "every battle is by a trusted rater: trust only those who check others"
            )
        return replace(ratings, about=replace(ratings.about, battles=replace(log, rows=rows)))

    def baseline(self) -> Method:
        return BradleyTerry()

    def fit(self, ratings: Ratings, method: Method, seed: int) -> Fit:
        default = self.model(ratings, Auto())
        chosen = default if isinstance(method, Auto) else cast(BradleyTerry, method)
        ranking = chosen.fit(ratings, seed)
        notes = ranking.notes + (_WHY[default.weighs_raters],) * isinstance(method, Auto)
        posterior = PairPosterior(ratings, ranking) if chosen == default else None
        if log := ratings.about.battles:
            board = fit_board(log, ratings, ranking)
            estimates = Deferred(_board_gaps, (ranking.curvature.graph.ends, board))
            ranking = replace(ranking, board=board, estimates=estimates)
        return replace(ranking, posterior=posterior, notes=notes)

    def labels(
        self, block: Block, ids: pl.Series, estimates: Array, probabilistic: bool
    ) -> Columns:
        """Which item of each pair has the higher score."""
        tied = np.abs(estimates[:, 0]) < tables.SAME_SCORE
        label = self.decode(np.where(tied, TIED, estimates[:, 0] < 0))
        return {"label": label, "confidence": tables.sureness(estimates), "tied": tied}

    def own_items(self, found: Findings) -> pl.DataFrame:
        return tables.ranked_items(found.ratings, cast(Ranking, found.fit), found.seed)

    def probabilities(self, found: Findings) -> pl.DataFrame:
        return tables.ordered_pairs(found.ratings, cast(Ranking, found.fit))

    def judged(self, found: Findings, given: pl.DataFrame) -> pl.DataFrame:
        """The probability that the chosen item is the better one. A tie has none."""
        pairs = pl.concat(found.ratings.blocks.gather(found.item_rows))
        order = pairs.select("item", "confidence", better="label")
        sure, same = pl.col("confidence"), pl.col("label") == pl.col("better")
        right = (
            pl.when(pl.col("better") == "tie").then(0.5).when(same).then(sure).otherwise(1 - sure)
        )
        rows = given.join(order, "item", "left", maintain_order="left")
        return rows.select(
            *given.columns, probability=pl.when(pl.col("label") != "tie").then(right)
        )

    def review(self, found: Findings, most: int) -> pl.DataFrame:
        """The items without a score, then those with the widest intervals."""
        width = pl.col("high") - pl.col("low")
        return found.items.sort(-width.round(9), "item").head(most)

    def summary(self, found: Findings, common: dict[str, Any]) -> dict[str, Any]:
        items, method, advice = found.items, cast(Ranking, found.fit).method, common["advice"]
        groups, linked = items["group"].drop_nulls().n_unique(), items.filter(group=1)["item"]
        if common["flags"].keys() - {"too-few"} and not method.weighs_raters:
            hint = "Flagged raters count in full here. noisy-bradley-terry discounts them."
            advice = [hint, *advice]
        notes, own = remarks.notes_and_advice(found, groups)
        return common | {
            "method": method.name,
            "options": asdict(method),
            "items": len(items),
            "unrated_items": items["label"].null_count(),
            "pairs": found.ratings.n_items,
            "ties": int(items["ties"].sum()) // 2,
            "groups": groups,
            "best": linked.head(5).to_list() if 2 * len(linked) >= len(items) else [],
            "notes": [*common["notes"], *notes],
            "advice": [*advice, *own],
            **remarks.board_facts(found),
        }

    def steps(self, found: Findings) -> Iterable[str]:
        return remarks.steps(found.summary)

    def loss(self, labels: pl.Series, truth: pl.Series) -> Floats:
        """For ranks, how many places apart they are."""
        if labels.dtype.is_numeric():
            return (labels - truth).abs().to_numpy().astype(float)
        return super().loss(labels, truth)

    def compared(self, found: Findings, held: HeldOut | None) -> pl.DataFrame:
        return found.items.drop_nulls("rank").select("item", label="rank").sort("item")

    def split(self, labels: pl.DataFrame) -> pl.Series:
        return labels.max_horizontal() - labels.min_horizontal()
