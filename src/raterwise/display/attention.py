"""The raters whom a report names: the flagged, those with a mix-up, and the weak."""

import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.analysis.flags import LEAST_RATINGS
from raterwise.display.plots import damning

_HABIT, _HABIT_Z = 0.2, 4
"""A mix-up is this much commoner than expected, and so many standard errors."""
_WEAK = 0.25
"""How far a rater's whole interval must lie below the typical rating's reliability."""


def _mix_ups(confusions: pl.DataFrame) -> pl.DataFrame:
    """A mix-up is expected as often as the others make it, or as this rater errs elsewhere."""
    size, wrong = pl.col("count"), pl.col("count") * (pl.col("truth") != pl.col("answer"))
    seen = size.sum().over("rater", "truth")
    others = (size.sum().over("truth", "answer") - size) / (size.sum().over("truth") - seen + 1)
    elsewhere = wrong.sum().over("rater") - wrong.sum().over("rater", "truth")
    elsewhere /= size.sum().over("rater") - seen + 1
    usual = pl.max_horizontal(others, elsewhere).clip(0.05, 0.95)
    excess = pl.col("probability") - usual
    z = excess / (usual * (1 - usual) / seen).sqrt()
    cells = confusions.with_columns(others=others, z=z)
    cells = cells.filter(wrong > 0, excess > _HABIT, z > _HABIT_Z, seen >= LEAST_RATINGS)
    reason = pl.format(
        "Calls about {}% of the “{}” items “{}”, where the others do so on {}%.",
        (100 * pl.col("probability")).round().cast(int),
        "truth",
        "answer",
        (100 * pl.col("others")).round().cast(int),
    )
    clearest = cells.sort("z").unique("rater", keep="last")
    return clearest.select("rater", reason=reason, flag=pl.lit("mix-up"))


def _weak(judged: pl.DataFrame) -> pl.DataFrame:
    by_rating = judged.sort("reliability")
    middle = by_rating["ratings"].cum_sum().search_sorted(by_rating["ratings"].sum() // 2)
    typical = by_rating["reliability"][middle] if len(judged) else 0
    own = pl.col("reliability").round(2)
    reason = pl.format("Reliability {}, where {} is typical.", own, pl.lit(round(typical, 2)))
    weak = judged.filter(pl.col("high") < typical - _WEAK)
    return weak.with_columns(reason=reason, flag=pl.lit("weak"))


def unflagged(raters: pl.DataFrame) -> pl.DataFrame:
    """Those who could be judged, and got no flag."""
    return raters.filter(pl.col("flag").is_null()).drop_nulls("reliability")


def raters_to_look_at(found: Findings) -> pl.DataFrame:
    """Their rows of the rater table, with `flag` and `reason` filled. The busiest come first."""
    raters = found.raters.sort("ratings", descending=True, maintain_order=True)
    judged = unflagged(raters).drop("flag", "reason")
    mixing = judged.join(_mix_ups(found.confusions), "rater", maintain_order="left")
    rows = pl.concat([raters.filter(damning()), mixing, _weak(judged)], how="diagonal")
    return rows.unique("rater", keep="first", maintain_order=True)
