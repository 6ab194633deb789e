"""The figures at the top of the report."""

from raterwise.analysis.holdout import GoldCheck
from raterwise.display.view import Card, View, has
from raterwise.display.wording import percent
from raterwise.errors import count


def _raters(view: View) -> Card:
    raters, named, question = view.found.raters, view.attention, "Raters to look at"
    unjudged = (raters["flag"] == "too-few").sum()
    if len(named):
        flags = named["flag"].value_counts().sort("count", "flag", descending=[True, False])
        text = ", ".join(f"{size:,} {flag}" for flag, size in flags.rows())
        given = float(named["ratings"].sum()) / float(raters["ratings"].sum())
        text += f". They gave {percent(given)} of the ratings."
    elif unjudged == len(raters) or not has(raters, "reliability"):
        return Card(question, "Unknown", "", "There is too little to judge anyone by.")
    else:
        text = "Nobody stands out."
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
