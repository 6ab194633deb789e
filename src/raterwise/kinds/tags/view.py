"""How lists of tags are shown."""

import polars as pl

from raterwise.display.view import Claim, View, commonest


class TagView(View):
    baseline = "Majority vote"

    def claim(self) -> Claim:
        claim = super().claim()
        return claim._replace(basis=f"A label counts as right only if every tag is. {claim.basis}")

    def label_counts(self) -> pl.DataFrame:
        return commonest(self.found.items["label"].explode(empty_as_null=False))
