"""The review list with its votes and texts, and the way back from the workbook."""

import re

import numpy as np
import openpyxl
import polars as pl
import pytest

import raterwise as rw
from raterwise.display.view import untested_range
from raterwise.report.verdict import verdict


def test_the_votes_are_those_of_the_ratings(tickets, tmp_path):
    result, ratings = rw.aggregate(tickets), pl.read_csv(tickets, infer_schema=False)
    result.write(tmp_path / "out")
    review = pl.read_csv(tmp_path / "out" / "review.csv", infer_schema=False)
    assert len(review) == 300
    for item, text, votes in review.select("item", "text", "votes").rows():
        camps = [camp.split(" by ") for camp in votes.split("; ")]
        said = {(rater, label) for label, raters in camps for rater in raters.split(", ")}
        assert said == set(ratings.filter(item=item).select("rater", "label").rows())
        assert text == f"Ticket {item}"


def test_many_votes_are_counted_and_many_answers_cut():
    labels = [2.0] * 3 + [at + 0.5 for at in range(20)]
    ratings = {"item": [0] * 23, "rater": list(range(23)), "label": labels}
    votes = rw.aggregate(ratings, kind="numeric").review()["votes"][0]
    assert votes.startswith("2 ×3; 0.5 ×1; 1.5 ×1")
    assert votes.endswith("10.5 ×1; …")


def test_an_input_column_does_not_replace_one_of_the_list(tickets):
    items = pl.DataFrame({"item": range(300), "votes": 7, "Decision": "x"})
    columns = rw.aggregate(tickets, items=items).review().columns
    assert {"votes", "votes (input)", "Decision (input)"} < set(columns)


def decide(path, *decisions):
    book = openpyxl.load_workbook(path)
    sheet = book["Review"]
    column = [cell.value for cell in sheet[1]].index("decision") + 1
    for row, decision in enumerate(decisions, 2):
        assert sheet.cell(row, column).value is None
        sheet.cell(row, column, decision)
    book.save(path)
    return [sheet.cell(row, 1).value for row in range(2, len(decisions) + 2)]


def test_the_review_sheet_comes_back_as_gold(tickets, tmp_path):
    path = rw.aggregate(tickets).to_excel(tmp_path / "results.xlsx")
    with pytest.raises(rw.InputError, match="no decision"):
        rw.aggregate(tickets, gold=path)
    first, _, third = decide(path, "praise", " ", "Complaint")
    result = rw.aggregate(tickets, gold=path)
    assert (result.summary["gold"], result.summary["gold_left_out"]) == (2, {})
    labels = dict(result.items.select("item", "label").rows())
    assert (labels[first], labels[third]) == ("praise", "complaint")


def test_so_do_numbers_and_tags(numbers, tags, tmp_path):
    for ratings, typed, meant in (numbers[0], 7.5, 7.5), (tags[0], "tech, news", ["news", "tech"]):
        path = rw.aggregate(ratings).to_excel(tmp_path / f"{typed}.xlsx")
        (item,) = decide(path, typed)
        assert rw.aggregate(ratings, gold=path).items.filter(item=item).row(0)[1] == meant


@pytest.mark.parametrize("seed", range(5))
def test_honest_raters_have_no_habits(seed):
    crowd = rw.simulate.crowd(600, 6, classes=3, per_item=4, exponent=None, seed=seed)
    found = rw.aggregate(crowd.ratings).findings
    named = found.kind.view(found).attention
    assert "mix-up" not in named["flag"]


def test_the_range_of_right_labels_allows_for_a_panel_that_errs_together():
    rng = np.random.default_rng(0)
    truth, fooled = rng.random((2, 1000)) < [[0.5], [0.25]]
    said = (truth ^ fooled)[:, None] ^ (rng.random((1000, 5)) < 0.25)
    result = rw.aggregate(said.astype(int), layout="items-by-raters")
    expected, right = (
        result.summary["mean_confidence"],
        (result.items["label"] == pl.Series(truth)).mean(),
    )
    low, high = untested_range(expected, 5)
    assert low < right < expected - 0.05 < high


def test_the_verdict_on_numbers_allows_for_an_error_that_all_raters_share():
    rng = np.random.default_rng(0)
    truth, shared = rng.normal(0, [[10], [2]], (2, 500))
    said = (truth + shared)[:, None] + rng.normal(0, 2, (500, 6))
    found = rw.aggregate(said, layout="items-by-raters").findings
    best, worst = re.findall(r"±(\d+\.?\d+)", verdict(found.kind.view(found)).claim.sentence)
    assert float(best) < np.quantile(abs(found.items["label"] - truth), 0.9) < float(worst)


def test_experts_among_guessers_are_not_called_chance():
    truth = [item % 6 for item in range(30)]
    guess = pl.int_range(6, eager=True).sample(30 * 50, with_replacement=True, seed=0)
    ratings = pl.DataFrame({"label": [*truth * 6, *guess]}).with_row_index()
    ratings = ratings.select("label", item=pl.col("index") % 30, rater=pl.col("index") // 30)
    found = rw.aggregate(ratings, kind="categorical").findings
    assert found.summary["alpha"] < 0.05
    assert verdict(found.kind.view(found)).claim.sentence.startswith("Probably 9")


def test_counts_in_the_reasons_for_tags_say_what_was_counted(tags):
    lazy = tags[0].filter(rater=0).with_columns(rater=9, label=pl.col("label").list.head(0))
    reason = rw.aggregate(pl.concat([tags[0], lazy], how="vertical_relaxed")).raters["reason"][-1]
    assert "180 decisions on a tag" in reason
