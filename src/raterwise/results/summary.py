"""A summary in words."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from raterwise.analysis.scores import ERROR_REACH, WANTED_REACH
from raterwise.display.wording import number, percent
from raterwise.errors import count, examples
from raterwise.io import describe_roles
from raterwise.kinds.registry import KINDS

_MOST_CLASSES = 6
_TEACHING = 30
"""On the judge panels, this much gold brings most of the gain in accuracy that 100 do."""


def _noun(summary: Mapping[str, Any]) -> str:
    return KINDS[summary["kind"]].noun


def sizes(s: Mapping[str, Any]) -> str:
    counts = count(s["ratings"], _noun(s)), count(s["items"], "item"), count(s["raters"], "rater")
    return "{} of {} by {}".format(*counts)


def headline(summary: Mapping[str, Any]) -> str:
    """What was rated, in one line."""
    if (alpha := summary.get("alpha")) is None:
        return sizes(summary)
    return f"{sizes(summary)} · agreement {number(alpha, 1)} (Krippendorff’s alpha)"


def tallies(reasons: Mapping[str, int]) -> str:
    return ", ".join(f"{size:,} {reason}" for reason, size in reasons.items())


def _on_no_gold(s: Mapping[str, Any]) -> str:
    if s["gold_wanted"] >= s["items"]:
        return "none, so nothing tests the labels. There are few enough to check them all"
    shown = f"the mean error to about ±{ERROR_REACH:.0%} of itself"
    if "confident" in s:
        shown = f"how right the labels are to about ±{100 * WANTED_REACH:.0f} points"
        shown += f", and {_TEACHING} already teach whom to believe"
    return f"none. {s['gold_wanted']:,} items drawn at random would show {shown}"


def _recall(classes: Sequence[Any], recall: Sequence[float | None]) -> str:
    known = [pair for pair in zip(classes, recall, strict=True) if pair[1] is not None]
    if many := len(known) > _MOST_CLASSES:
        known = sorted(known, key=itemgetter(1))[:_MOST_CLASSES]
    listed = ", ".join(f"{examples([name])} {percent(share or 0)}" for name, share in known)
    return f"expected{', the lowest' * many}: {listed}"


def describe(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The summary as titled lines, for the terminal, the report and the notebook."""
    s, row = summary, _noun(summary)
    yield "Read", sizes(s)
    if s.get("columns"):
        yield "Columns", describe_roles(s["columns"])
    if s["left_out"]:
        yield "Left out", tallies(s["left_out"])
    if s["repeats"]:
        yield "Repeats", f"{count(s['repeats'], 'further answer')}, sharing the rater's one vote"
    if s.get("gold") or s.get("gold_left_out"):
        unused = f"; not used: {tallies(s['gold_left_out'])}" if s.get("gold_left_out") else ""
        yield "Gold", count(s["gold"], "known answer") + unused
    elif s.get("gold_wanted"):
        yield "Gold", _on_no_gold(s)
    if s.get("trusted"):
        yield "Trusted", f"{examples(s['trusted'], 6)}, whose answers are gold"
    classes = f": {examples(s['classes'], 6)}" if s.get("classes") else ""
    yield "Kind", f"{s['kind']} ({s['kind_reason']}){classes}"
    yield "Method", s["method"] + (f", {s['iterations']} rounds" if s["iterations"] > 1 else "")
    if s.get("confident") is not None:
        share = s["confident"] / s["items"]
        yield "Labels", f"{s['confident']:,} ({share:.0%}) at least 90% sure; {s['tied']:,} tied"
    elif s.get("tied"):
        yield "Labels", f"{s['tied']:,} tied"
    if any(share is not None for share in s.get("recall") or ()):
        yield "Recall", _recall(s["classes"], s["recall"])
    if s.get("miss_cost"):
        costs = zip(s["classes"], s["miss_cost"], strict=True)
        yield "Miss cost", ", ".join(f"{name!r} {cost:g}" for name, cost in costs if cost != 1)
    if s.get("best"):
        yield "Best", examples(s["best"], 5)
    flags = dict(s["flags"])
    untold = f"; {flags.pop('too-few'):,} with too few {row}s to tell" if "too-few" in flags else ""
    yield "Raters", (f"flagged: {tallies(flags)}" if flags else "none flagged") + untold
    if s.get("alpha") is not None:
        yield "Agreement", f"Krippendorff's alpha {s['alpha']:.2f}"
    if graph := s.get("graph"):
        groups = "one connected group" if graph["groups"] == 1 else f"{graph['groups']:,} groups"
        yield "Graph", f"{groups} of raters, eigengap {graph['eigengap']:.2f}"
    yield from (("Note", note) for note in s["notes"])
    yield from (("Advice", advice) for advice in s["advice"])
