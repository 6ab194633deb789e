"""`audit`: each judge against the humans, and whether it may stand in for them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Unpack

import numpy as np
import polars as pl

from raterwise import __version__, io
from raterwise.analysis.kappa import cohen_kappa
from raterwise.analysis.scores import Interval, mean_of
from raterwise.data.coding import positions
from raterwise.data.ratings import Ratings, concatenated, is_answer, item_of
from raterwise.display import plots
from raterwise.display.citations import with_references
from raterwise.display.view import Card, Cell, Column, Listing, Panel, figures, panel, texts
from raterwise.display.wording import number, percent
from raterwise.engine.blocks import Floats, Ints
from raterwise.errors import InputError, count, examples
from raterwise.estimates.alt_test import (
    FALSE_DISCOVERIES,
    LEAST_ITEMS,
    PASS_MARK,
    alt_test,
    consensus,
)
from raterwise.estimates.answer import MOST_LINES, Answer, listed, titled
from raterwise.estimates.groups import clustered_by, clusters_of
from raterwise.estimates.sample import Items
from raterwise.forks import refuse_if_forked
from raterwise.intervals import LEVEL, checked_level, interval_name, wilson
from raterwise.kinds.base import Kind
from raterwise.report.listings import MOST_ROWS
from raterwise.results.reading import ReadKeywords, Request, takes_reading

_SHARES = "accuracy", "sensitivity", "specificity", "consistency"
_MEASURES = *_SHARES, "kappa", "error"
_ENDS = "", "_low", "_high"
_ADVISED_HUMANS = 3
_STRAYS = 0.05
_NO_PROMPTS = "There is no column prompt, so all the comparisons of a pair are taken as one case."


def _design_effect(values: Floats, weight: Floats, cluster: Ints) -> float:
    """How many times the variance of a mean is that among independent values. At least 1."""
    influence, n = weight * (values - np.average(values, weights=weight)), len(np.unique(cluster))
    alone = influence @ influence * len(values) * (n - 1)
    together = (np.bincount(cluster, influence) ** 2).sum() * n * (len(values) - 1)
    return max(together / alone, 1) if alone else 1


def _share(hits: Floats, weight: Floats, cluster: Ints, level: float) -> Interval | None:
    if not (trials := weight.sum()):
        return None
    share = min(float(hits @ weight / trials), 1)
    return Interval(share, *wilson(share, trials / _design_effect(hits, weight, cluster), level))


def _measures(
    rows: pl.DataFrame, kind: Kind, of: pl.Series | None, level: float
) -> dict[str, Interval | None]:
    """One judge's, from item, label, truth, weight and cluster."""
    columns = rows["label", "truth", "weight", "cluster"]
    label, truth, weight, cluster = (column.to_numpy() for column in columns)
    gap, found = kind.distance(label, truth), dict[str, Interval | None]()
    effect = _design_effect(gap, weight, cluster)
    if "interval" not in kind.levels:
        found["accuracy"] = _share(1.0 * (gap == 0), weight, cluster, level)
    if "nominal" in kind.levels:
        found["kappa"] = cohen_kappa(label, truth, level, weight / effect)
    if kind.levels[0] != "nominal":
        errors = np.bincount(rows["item"].rank("dense") - 1, gap * weight)
        found["error"] = mean_of(errors.mean() + (errors - errors.mean()) * effect**0.5, level)
    if of is not None:
        said, so = map(kind.quantity(of), (label, truth))
        found["sensitivity"] = _share(said, weight * so, cluster, level)
        found["specificity"] = _share(1 - said, weight * (1 - so), cluster, level)
    return found


def _consistency(cases: pl.DataFrame) -> pl.DataFrame:
    """rater, item, same: the chance that a verdict holds when the sides are swapped."""
    verdicts = cases.drop_nulls("label").group_by("rater", "item", "label")
    shares = verdicts.agg(one=pl.col("swapped").sum(), other=(~pl.col("swapped")).sum())
    one, other = pl.col("one").cast(pl.Float64), pl.col("other")
    same = (one * other).sum() / one.sum() / other.sum()
    return shares.group_by("rater", "item").agg(same=same).filter(pl.col("same").is_not_nan())


def _positive(ratings: Ratings) -> pl.Series | None:
    """The later of two classes, such as yes or pass, if all but a few strays are of those two."""
    if "nominal" not in ratings.kind.levels:
        return None
    commonest = np.argsort(-ratings.per_class, kind="stable")[:2]
    few = ratings.per_class[commonest].sum() > (1 - _STRAYS) * ratings.n_votes
    return ratings.classes.gather([commonest.max()]) if few else None


def _verdict(row: dict[str, Any]) -> str:
    if row["passes"] is None:
        return f"Not tested: no human shares {LEAST_ITEMS} items with it and with another human."
    beaten = f"{row['winning_rate'] * row['humans']:.0f} of {row['humans']}"
    if not row["passes"]:
        return f"Not shown to stand in for the humans: it matches {beaten}, and half are needed."
    doubt = " But its kappa may be no better than chance." * ((row["kappa_low"] or 0) < 0)
    return f"May stand in for the humans: it matches {beaten}.{doubt}"


@dataclass(frozen=True, repr=False)
class Audit(Answer):
    """What `audit` returns."""

    ratings: Ratings
    humans: pl.Series
    epsilon: float
    of: pl.Series | None
    swaps: pl.DataFrame | None
    cluster: pl.Series | None

    name = "audit"

    @cached_property
    def _votes(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The votes, and item and truth: the gold, or else what the humans say."""
        block = concatenated(self.ratings.blocks.each(lambda block: block))
        human = (positions(self.ratings.raters, self.humans) >= 0)[block.rater]
        votes = {"rater": block.rater, "label": block.label, "weight": block.weight.astype(float)}
        rows = pl.DataFrame({"item": item_of(block), **votes, "human": human})
        known = np.flatnonzero(is_answer(block.gold))
        gold = pl.DataFrame({"item": known, "truth": block.gold[known]})
        truth = pl.concat([gold, consensus(rows, self.ratings.kind)], how="vertical_relaxed")
        return rows, truth.unique("item", keep="first")

    @cached_property
    def _rows(self) -> pl.DataFrame:
        (votes, truth), ratings = self._votes, self.ratings
        judges = votes.filter(~pl.col("human"))
        checked = judges.join(truth, on="item", maintain_order="left")
        if checked.is_empty():
            raise InputError(
                "no judge rated an item that has gold or an answer from the humans: check that "
                "both write the items' ids alike, and leave the judges out of --humans"
            )
        item = checked["item"].to_numpy()
        drawn = item if self.cluster is None else clusters_of(self.cluster)[item]
        parts, rows = checked.with_columns(cluster=drawn).partition_by("rater", as_dict=True), []
        for code in judges["rater"].unique().sort():
            own = parts.get((code,), checked.clear())
            found = _measures(own, ratings.kind, self.of, self.level) if len(own) else {}
            if self.swaps is not None:
                same = self.swaps.filter(rater=ratings.raters[code])["same"].to_numpy()
                each = np.arange(len(same))
                found["consistency"] = _share(same, np.ones(len(same)), each, self.level)
            ends = (end for name in _MEASURES for end in found.get(name) or (None,) * 3)
            rows.append((code, own["item"].n_unique(), *ends))
        schema: dict[str, Any] = {"rater": judges["rater"].dtype, "items": pl.Int64}
        schema |= {name + end: pl.Float64 for name in _MEASURES for end in _ENDS}
        table = pl.DataFrame(rows, schema, orient="row").fill_nan(None)
        tested = alt_test(votes, ratings.kind, self.epsilon).join(table, on="rater", how="right")
        order = "advantage", "accuracy", -pl.col("error"), -pl.col("rater")
        tested = tested.sort(order, descending=True, nulls_last=True)
        tested = tested.with_columns(passes=pl.col("winning_rate") >= PASS_MARK)
        return tested.select(
            ratings.raters.gather(tested["rater"]).alias("rater"),
            *("winning_rate", "advantage", "humans", "passes", *table.columns[1:]),
            verdict=pl.Series(map(_verdict, tested.iter_rows(named=True))),
        )

    @cached_property
    def table(self) -> Any:
        """rater, winning_rate, advantage, humans, passes, items, the measures, and verdict."""
        return io.to_library(self._rows, self.library)

    @property
    def _measured(self) -> list[str]:
        return [name for name in _MEASURES if self._rows[name].count()]

    @property
    def _tested(self) -> bool:
        return self._rows["passes"].count() > 0

    @property
    def headline(self) -> str:
        against = [count(len(self.humans), "human")] * bool(len(self.humans))
        against += [count(self.ratings.n_gold, "gold item")] * bool(self.ratings.n_gold)
        text = f"{count(len(self._rows), 'judge')} against {' and '.join(against)}"
        text += f", with an allowance of {self.epsilon:g}" * self._tested
        text += "" if self.cluster is None else f", clustered by {self.cluster.name}"
        return f"{text}, and {interval_name(self.level)}s"

    @property
    def notes(self) -> list[str]:
        (votes, truth), notes = self._votes, []
        if 0 < len(self.humans) < _ADVISED_HUMANS:
            notes.append(
                "The alternative annotator test needs two humans on an item, and its authors "
                f"advise {_ADVISED_HUMANS} humans or more."
            )
        if split := votes.filter("human").join(truth, on="item", how="anti")["item"].n_unique():
            notes.append(
                f"The humans are evenly split on {count(split, 'item')}, which only the "
                "alternative annotator test uses."
            )
        if self.of is not None:
            notes.append(f"Sensitivity and specificity are for {examples(self.of, 8)}; see --of.")
        elif self.swaps is None and "kappa" in self._measured:
            notes.append("For sensitivity and specificity, name a class with --of.")
        return [*notes, *self.ratings.provenance.notes]

    @property
    def methods(self) -> str:
        truth = ["the known answers"] * bool(self.ratings.n_gold)
        truth += [f"the consensus of {count(len(self.humans), 'human')}"] * bool(len(self.humans))
        cited = {"kappa": "Cohen's kappa [Cohen1960]", "error": "mean absolute error"}
        cited["consistency"] = "consistency when the sides were swapped"
        drawn = "items" if self.cluster is None else f"clusters of items ({self.cluster.name})"
        text = (
            f"With raterwise {__version__}, we compared {count(len(self._rows), 'judge')} with "
            f"{', or else '.join(truth)}, on {count(len(self._votes[1]), 'item')}. We report "
            f"{', '.join(cited.get(name, name) for name in self._measured)}, with "
            f"{interval_name(self.level)}s that take the {drawn} as independent."
        )
        if "accuracy" in self._measured:
            text += " Those of shares are score intervals [Wilson1927]."
        if self._tested:
            by = "agreement" if self.ratings.kind.levels[0] == "nominal" else "squared error"
            text += (
                f" We ran the alternative annotator test [Calderon2025] by {by}, with ε = "
                f"{self.epsilon:g}, one-sided t-tests for the humans with at least {LEAST_ITEMS} "
                f"items, and a false discovery rate of {FALSE_DISCOVERIES} [Benjamini2001]. A "
                f"judge passed at a winning rate of {PASS_MARK} or more."
            )
        return with_references(text)

    def _tables(self) -> dict[str, pl.DataFrame]:
        return {"": self._rows}

    @staticmethod
    def _cell(row: dict[str, Any], name: str) -> Cell:
        value, low, high = (
            None if x is None else percent(x) if name in _SHARES else number(x, max(row[name], 1))
            for x in (row[name + end] for end in _ENDS)
        )
        return Cell(value or "–", f"{low} to {high}" if low else "")

    def _lines(self) -> list[tuple[str, str]]:
        def described(row: dict[str, Any]) -> str:
            cells = {name: self._cell(row, name) for name in self._measured}
            found = [f"{name} {c.text} ({c.aside})" for name, c in cells.items() if c.aside]
            verdict = f" {row['verdict']}" * self._tested
            sizes = f"On {count(row['items'], 'item')}"
            return f"{row['rater']}:{verdict} {', '.join([sizes, *found])}."

        return titled("Judges", map(described, self._rows.iter_rows(named=True)), len(self._rows))

    def _page(self) -> tuple[list[Card], list[Listing], list[Panel]]:
        table = self._rows.head(MOST_ROWS)
        table = table.with_columns(name=pl.Series(texts(table["rater"])))
        rows, interval = table.rows(named=True), interval_name(self.level)
        names = Column("Judge", [Cell(row["name"]) for row in rows])
        columns = [
            Column(name.title(), [self._cell(row, name) for row in rows], True)
            for name in self._measured
        ]
        sizes = figures("Items", table["items"])
        caption = f"Each figure is above its {interval}."
        listings = [Listing("The judges' measures", caption, [names, sizes, *columns])]
        best = ", ".join(f"{c.title} {c.cells[0].text}" for c in columns).capitalize()
        cards = [Card("The best judge", rows[0]["name"], "", f"{best}.")]
        if self._tested:
            passed = self._rows.filter("passes")["rater"]
            text = ", ".join(texts(passed.head(8), 40)) + ", ..." * (len(passed) > 8)
            text = text or "More items may yet show that one may."
            figure = str(len(passed)), f"of {len(self._rows):,}"
            cards.insert(0, Card("May stand in for the humans", *figure, text, passed.is_empty()))
            caption = (
                "A judge matches a human if it is shown to be as near to the other humans, within "
                "the allowance. The winning rate is the share of humans matched, and the advantage "
                "the share of items on which the judge is at least as near."
            )
            columns = [Column("Judge", [Cell(row["name"], row["verdict"]) for row in rows])]
            for name, title in ("winning_rate", "Winning rate"), ("advantage", "Advantage"):
                columns.append(figures(title, table[name], "{:.2f}".format))
            listings.insert(0, Listing("The alternative annotator test", caption, columns))
        panels = []
        for name in self._measured:
            shown = table.select("name", value=name, low=f"{name}_low", high=f"{name}_high")
            shown = shown.drop_nulls().head(MOST_LINES).with_columns(colour=pl.lit(plots.BLUE))
            args = shown, name.title(), name in _SHARES
            panels.append(panel(name.title(), f"Each line is a {interval}.", plots.forest, *args))
        return cards, listings, panels


@takes_reading
def audit(
    ratings: Any,
    *,
    humans: Any = None,
    gold: Any = None,
    epsilon: float = 0.1,
    of: Any = None,
    cluster: str | bool | None = None,
    level: float = LEVEL,
    **reading: Unpack[ReadKeywords],
) -> Audit:
    """Measure each judge against the humans, and test whether it may stand in for them.

    Args:
        ratings: Those of the judges and of the humans, in one source or several.
        humans: The raters who are human. All the others are judges.
        gold: Known answers, which go before the humans' in all but the alternative annotator test.
        epsilon: The allowance for a judge's being cheaper: 0.1 against a crowd, 0.15 against
            trained annotators and 0.2 against experts.
        of: The class or classes for sensitivity and specificity. Of two, the second by default.
        cluster: As for `estimate`. The measures' intervals allow for it, and the test does not.
        level: Of every interval.
    """
    refuse_if_forked()
    level, names = checked_level(level), pl.Series(listed(humans), strict=False)
    if not (isinstance(epsilon, Real) and 0 <= epsilon < 1):
        raise InputError(f"epsilon is a share of items, such as 0.1: got {epsilon!r}")
    request, source, swaps = Request.of(reading), ratings, None
    if not isinstance(source, Ratings):
        source = io.read(source, request.options)
        if (cases := request.scheme.settled(source).reader.cases(source)) is not None:
            if gold is not None:
                raise InputError("give human comparisons among the ratings, and name --humans")
            swaps, rows = _consistency(cases), cases.drop("swapped")
            notes = source.notes + (_NO_PROMPTS,) * (source.about.battles is None)
            source = io.Table(rows, notes=notes, library=source.library)
            request = Request.of({})
    coded, library = request.read(source, gold)
    if len(unknown := names.filter(positions(names, coded.raters) < 0)):
        raise InputError(
            f"the human {examples(unknown)} is not in the ratings: the raters are "
            f"{examples(coded.raters, 8)}"
        )
    if names.is_empty() and not coded.n_gold:
        raise InputError(
            f"say which of {examples(coded.raters, 8)} are human with --humans, or give --gold"
        )
    wanted = pl.Series(listed(of), strict=False) if listed(of) else None
    if wanted is None and swaps is None:
        wanted = _positive(coded)
    facts = {"level": level, "library": library, "inputs": request.inputs(ratings, gold)}
    drawn = clustered_by(Items(coded), cluster, [])
    found = Audit(coded, names.unique(), epsilon, wanted, swaps, drawn, **facts)
    found.table  # noqa: B018  Bad input is refused here, and not on first use.
    return found
