"""The report's opening, in plain words: what holds, how that is known, and what to do."""

from typing import NamedTuple

from raterwise.display.attention import unflagged
from raterwise.display.view import Claim, View, texts
from raterwise.errors import count

_MOST_NAMED = 3


class Verdict(NamedTuple):
    claim: Claim
    who: list[tuple[str, str]]
    """Raters with the reason for each, and remarks without a name."""
    steps: list[str]


def _who(view: View) -> list[tuple[str, str]]:
    rows = view.attention
    if rows.is_empty():
        judged = len(unflagged(view.found.raters))
        return [("", "Nobody stands out." if judged else "There is too little to judge by.")]
    top = rows.head(_MOST_NAMED)
    named = zip(texts(top["rater"], 40), texts(top["reason"], 300), strict=True)
    rest = len(rows) - len(top)
    return [*named, *[("", f"The table below has {rest:,} more.")] * (rest > 0)]


def _steps(view: View) -> list[str]:
    summary = view.found.summary
    steps = list(summary["advice"])
    if size := len(view.attention):
        steps.append(f"Read the work of {'that rater' if size == 1 else f'those {size:,} raters'}.")
    if size := view.n_doubtful:
        steps.append(
            f"Have the {count(size, 'item')} in doubt rated again, starting at the top of the "
            "review list."
        )
    if wanted := summary.get("gold_wanted"):
        which = f"{wanted:,} items drawn at random" if wanted < summary["items"] else "the items"
        steps.append(
            f"Have an expert label {which}, and give the answers as gold. That tests the labels "
            "and teaches whom to believe."
        )
    return steps or ["Nothing calls for more work."]


def verdict(view: View) -> Verdict:
    claim = view.claim()
    if view.found.summary.get("like_chance"):
        basis = "The raters agree about as often as they would if they answered at random."
        claim = Claim("These ratings show little more than chance.", basis, alarming=True)
    return Verdict(claim, _who(view), _steps(view))
