"""Methods paragraphs: what was really run, in words for a paper, with references."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from raterwise import __version__
from raterwise.analysis.findings import Findings
from raterwise.display.citations import with_references
from raterwise.errors import count, examples
from raterwise.intervals import interval_name
from raterwise.methods.auto import Auto
from raterwise.methods.base import Method
from raterwise.results.summary import sizes, tallies

if TYPE_CHECKING:
    from raterwise.results.agreement import Agreement

METHODS = {
    "majority": "majority vote",
    "ratio-of-eigenvectors": "the ratio-of-eigenvectors algorithm [Dalvi2013]",
    "eigenvectors-of-ratio": "the eigenvectors-of-ratio algorithm [Dalvi2013]",
    "gkm": "a vote weighted by the top eigenvector of the raters' agreement [Ghosh2011]",
    "kos": "iterative message passing [Karger2011]",
    "one-coin": "the Dawid-Skene model [Dawid1979] with one accuracy for each rater, fitted by EM",
    "dawid-skene": "the Dawid-Skene model [Dawid1979], fitted by EM",
    "gold-weighted": "a vote weighted by each rater's record on known answers [Dalvi2013]",
    "glad": "GLAD [Whitehill2009], with an ability of 0 at chance",
    "mace": "MACE [Hovy2013], from one even start",
    "m-msr": "a variant of M-MSR [Ma2020] that pulls extreme skills in and drops none",
    "wawa": "a vote weighted by each rater's agreement with the majority",
    "zero-based-skill": "a vote weighted, repeatedly, by each rater's agreement with it",
    "bwa": "a Bayesian weighted average of the votes [Li2019a]",
    "ebcc": "enhanced Bayesian classifier combination [Li2019b], from one even start",
    "mean": "the mean of each item's ratings, with Student's t interval",
    "median": "the median of each item's ratings",
    "raykar": "a mean weighted by each rater's estimated precision [Raykar2010]",
    "whole-panel": "the precision-weighted consensus [Raykar2010] of all the raters, with each "
    "missing rating foretold from its rater's bias and gain",
    "bradley-terry": "the Bradley-Terry model [Bradley1952], with a normal prior on the scores",
    "noisy-bradley-terry": "the Bradley-Terry model [Bradley1952], with a normal prior on the "
    "scores and each rater's reliability [Chen2013] and side bias [Bugakova2019]",
}


def changed_options(method: Method) -> dict[str, Any]:
    """Those that are not the method's defaults."""
    usual = asdict(type(method)())
    return {key: value for key, value in asdict(method).items() if value != usual[key]}


def _read(summary: Mapping[str, Any]) -> Iterator[str]:
    yield f"We analysed {sizes(summary)} with raterwise {__version__}."
    if summary["left_out"]:
        yield f"Some rows were left out ({tallies(summary['left_out'])})."
    if summary["repeats"]:
        yield "A rater's repeated answers to an item shared one vote."


def _of_result(found: Findings) -> Iterator[str]:
    s, ratings, method = found.summary, found.ratings, found.method
    yield from _read(s)
    changed = [f"{key} = {value}" for key, value in changed_options(method).items()]
    is_default = method.name in (Auto.name, found.kind.model(ratings, Auto()).name)
    default = found.kind.default_model if is_default else None
    how = METHODS.get(s["method"]) or default or f"the method {method.name}"
    yield f"They were aggregated by {how}" + f" ({', '.join(changed)})" * bool(changed) + "."
    if not s["converged"]:
        yield f"The fit was stopped after {s['iterations']} rounds, before it had settled."
    yield from found.kind.steps(found)
    if s.get("trusted"):
        yield f"The answers of {examples(s['trusted'], 6)} were taken as known."
    if ratings.n_gold:
        yield f"The fit was given {count(ratings.n_gold, 'known answer')}."
    if ratings.predictions:
        yield f"The probabilities of {count(len(ratings.predictions), 'classifier')} were included."
    if ratings.sureness:
        yield "The raters' own probabilities were included."
    if ratings.history:
        yield "The raters' records from earlier batches were available as priors."
    if s.get("alpha") is not None:
        yield f"Krippendorff's alpha [Krippendorff2004] was {s['alpha']:z.2f}."
    yield f"All intervals are {interval_name(ratings.level)}s."


def of_result(found: Findings) -> str:
    return with_references(" ".join(_of_result(found)))


def figure(value: float | None, low: float | None, high: float | None, *, digits: int = 2) -> str:
    ends = "" if None in (low, high) else f" ({low:z.{digits}f} to {high:z.{digits}f})"
    return "undefined" if value is None else f"{value:z.{digits}f}{ends}"


def _of_agreement(found: "Agreement") -> Iterator[str]:
    s = found.summary
    yield from _read(s)
    if s["alpha"] is None:
        yield f"Agreement could not be measured, as {s['undefined']['alpha']}."
        return
    yield (
        f"Agreement was measured on the {count(s['shared_items'], 'item')} with two raters or more."
        f" Brackets hold {interval_name(s['interval_level'])}s. Krippendorff's alpha "
        f"[Krippendorff2004] at the {s['level']} level was "
        f"{figure(s['alpha'], s['low'], s['high'])}"
        + ", with its interval from the jackknife over items" * (s["low"] is not None)
        + "."
    )
    if s["fleiss"] is not None:
        fleiss, ac1 = (figure(s[n], s[f"{n}_low"], s[f"{n}_high"]) for n in ("fleiss", "ac1"))
        yield (
            f"Two raters agreed {s['observed']:.1%} of the time. Fleiss' kappa [Fleiss1971] was "
            f"{fleiss} and Gwet's AC1 [Gwet2008] {ac1}."
        )
        if s["raters"] == 2 and (pair := found.pairs.row(0, named=True))["kappa"] is not None:
            plain = figure(pair["kappa"], pair["low"], pair["high"])
            yield f"Cohen's kappa [Cohen1960] was {plain}."
            if pair.get("weighted") is not None:
                weighted = figure(pair["weighted"], pair["weighted_low"], pair["weighted_high"])
                yield f"With {found.weights} weights [Cohen1968] it was {weighted}."
        yield "Their intervals are Wilson's [Wilson1927], at the variance of the delta method."
    if forms := [f"{form} = {figure(*row)}" for form, *row in found.forms.drop_nulls("icc").rows()]:
        yield (
            "The intraclass correlations [Shrout1979], with F intervals [McGraw1996], were "
            f"{', '.join(forms)}."
        )
        if s["ratings"] - s["repeats"] < s["items"] * s["raters"]:
            yield (
                "As ratings were missing, their variance components came from Henderson's third "
                "method, and k was the harmonic mean of the number of raters of an item."
            )


def of_agreement(found: "Agreement") -> str:
    return with_references(" ".join(_of_agreement(found)))
