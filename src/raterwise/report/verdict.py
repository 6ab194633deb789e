"""The report's opening, in plain words: what holds, what to do, and the main figures."""

from typing import NamedTuple

from raterwise.analysis.holdout import GoldCheck
from raterwise.display.attention import unflagged
from raterwise.display.view import Card, Claim, View, texts
from raterwise.display.wording import percent
from raterwise.errors import count

_MOST_NAMED = 3
_NOBODY, _TOO_LITTLE = "Nobody stands out.", "There is too little to judge anyone by."


class Verdict(NamedTuple):
    claim: Claim
    who: list[tuple[str, str]]
    """Raters with the reason for each, and remarks without a name."""
    steps: list[str]


def _who(view: View) -> list[tuple[str, str]]:
    rows = view.attention
    if rows.is_empty():
        return [("", _TOO_LITTLE if unflagged(view.found.raters).is_empty() else _NOBODY)]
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


def _raters(view: View) -> Card:
    raters, named, question = view.found.raters, view.attention, "Raters to look at"
    unjudged = (raters["flag"] == "too-few").sum()
    if len(named):
        flags = named["flag"].value_counts().sort("count", "flag", descending=[True, False])
        text = ", ".join(f"{size:,} {flag}" for flag, size in flags.rows())
        given = float(named["ratings"].sum()) / float(raters["ratings"].sum())
        text += f". They gave {percent(given)} of the ratings."
    elif unflagged(raters).is_empty():
        return Card(question, "Unknown", "", _TOO_LITTLE)
    else:
        text = _NOBODY
    if unjudged:
        text += f" For {count(int(unjudged), 'rater')} it is too early to tell."
    return Card(question, f"{len(named):,}", f"of {len(raters):,}", text, len(named) > 0)


def _doubts(view: View) -> Card:
    question, total, size = "Items to rate again", view.found.summary["items"], view.n_doubtful
    if (doubt := view.doubt()) is None and not size:
        return Card(question, "Unknown", "", "Nothing shows which are in doubt.")
    text = f"{'Their labels are' if size else 'No label is'} {doubt[1]}." if doubt else ""
    if unrated := view.found.items["label"].null_count():
        text += f" The count includes {count(unrated, 'item')} with no rating."
    return Card(question, f"{size:,}", f"of {total:,}", text)


def _on_gold(view: View, check: GoldCheck) -> Card:
    kind = view.found.kind
    (score, low, high, *_), (plain, *_) = (kind.scores(held).values() for held in check[:2])

    def shown(value: float | None) -> str:
        return view.gold_score(value or 0, check, score or 0)

    text = f"On {count(len(check.held.rows), 'known answer')}, hidden from the fit"
    text += f"{view.between(low, high, shown)}."
    if view.found.method != kind.baseline():
        text += f" {view.baseline} gets {shown(plain)}."
    if check.sampled:
        text += (
            f" For speed that fit saw only {check.sampled:,} items, so it may do a little worse."
        )
    return Card(view.score, shown(score), "", text)


def cards(view: View) -> list[Card]:
    on_gold = [_on_gold(view, view.check)] if view.check else []
    return [view.labels_card(), _raters(view), _doubts(view), *on_gold]
