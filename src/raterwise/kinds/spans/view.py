"""Disputed spans, on their text."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from raterwise.display.view import Exhibit, Line, Piece
from raterwise.display.wording import percent, shorten
from raterwise.kinds.spans.passages import Passages, passages
from raterwise.kinds.structured.view import Dispute, StructuredView, named

if TYPE_CHECKING:
    from raterwise.kinds.spans.kind import Spans

_CONTEXT, _LONGEST = 50, 400
"""In characters. A token counts for five."""
Span = tuple[int, int, Any]


def _marked(units: list[str], low: int, spans: list[Span]) -> list[Piece]:
    """`units` are the characters or tokens from `low` on."""
    high = low + len(units)
    cuts = sorted({low, high, *(min(max(at, low), high) for span in spans for at in span[:2])})
    pieces = []
    for a, b in pairwise(cuts):
        inside = [span for span in spans if span[0] < b and a < span[1]]
        ended = ", ".join(shorten(name, 20) for _, end, name in inside if min(end, high) == b)
        text = "".join(units[a - low : b - low])
        bare = text.rstrip() if ended else text
        pieces += [Piece(bare, bool(inside), ended), Piece(text[len(bare) :])]
    return pieces


class SpanView(StructuredView):
    likeness = "an F1"
    score = "F1 on gold"

    @cached_property
    def _candidates(self) -> pl.DataFrame:
        return cast("Spans", self.kind).candidates(self.found).unnest("part")

    def _lines(self, dispute: Dispute, known: Passages | None) -> list[Line]:
        """Around the span that is most in doubt."""
        own = self._candidates.filter(pl.col("item") == dispute.item[0])
        doubt = (pl.col("confidence") - 0.5).abs().arg_min()
        start, end = own.select(pl.col("start", "end").get(doubt)).row(0) if len(own) else (0, 0)
        row = known.beside(dispute.item).row(0, named=True) if known else {}
        units = row.get("text") or [f"{token} " for token in row.get("tokens") or ()]
        scale = 1 if isinstance(units, str) else 5
        low = max(start - _CONTEXT // scale, 0)
        high = min(end + _CONTEXT // scale, low + _LONGEST // scale)

        def near(answer: pl.Series) -> tuple[Span, ...]:
            spans = (tuple(span.values()) for span in answer)
            return tuple(span for span in spans if span[0] < high and low < span[1])

        camps: dict[tuple[Span, ...], list[str]] = {}
        for answer, raters in zip(dispute.answers, dispute.raters, strict=True):
            camps.setdefault(near(answer), []).extend(raters)
        lines, others = [], [(named(raters), spans) for spans, raters in camps.items()]
        for who, spans in [("Result", near(dispute.label[0])), *others]:
            if units:
                shown = _marked(list(units[low:high]), low, list(spans))
                pieces = [Piece("… " * (low > 0)), *shown, Piece(" …" * (high < len(units)))]
            else:
                places = (
                    (Piece(f"{a}–{b}", True, shorten(n, 20)), Piece(" ")) for a, b, n in spans
                )
                pieces = [piece for two in places for piece in two] or [Piece("nothing")]
            lines.append(Line(who, pieces))
        return lines

    def exhibits(self) -> Iterator[Exhibit]:
        known = passages(self.found.ratings.about.items(), self._candidates)
        for dispute in self.disputes:
            caption = f"Around its most doubtful span. Expected F1: {percent(dispute.confidence)}."
            yield Exhibit(dispute.title, caption, self._lines(dispute, known))
