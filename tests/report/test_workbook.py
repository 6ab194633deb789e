import datetime
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import raterwise as rw
from raterwise.report import workbook

TRICKY = [
    "=1+1",
    '=HYPERLINK("https://example.com")',
    "{=SUM(A1)}",
    "+1",
    "@SUM(A1)",
    "https://example.com/a",
    "mailto:a@example.com",
    "007",
    "1e5",
    "TRUE",
    "#N/A",
    "2024-03-01",
    "<r><t>x</t></r>",
    "東京 & <b>",
]


def written(ratings, tmp_path, **options):
    result = rw.aggregate(ratings, **options)
    return result, openpyxl.load_workbook(result.to_excel(tmp_path / "results.xlsx"))


def test_the_sheets_hold_the_tables(crowd, tmp_path):
    result, book = written(crowd.ratings, tmp_path)
    assert book.sheetnames == ["Summary", "Items", "Raters", "Review"]
    tables = {"Items": result.items, "Raters": result.raters, "Review": result.review(1000)}
    for name, table in tables.items():
        header, *rows = book[name].values
        table = table.with_columns(decision=None).select(header) if name == "Review" else table
        assert list(header) == table.columns
        assert rows == [pytest.approx(row) for row in table.rows()]
    assert ("Read", "2,000 ratings of 400 items by 20 raters") in book["Summary"].values


def test_ids_and_labels_stay_text(tmp_path):
    ratings = pl.DataFrame({"item": TRICKY, "rater": TRICKY, "label": TRICKY})
    _, book = written(ratings, tmp_path, method="majority")
    for column in (book["Items"]["A"], book["Items"]["B"], book["Raters"]["A"]):
        assert sorted(cell.value for cell in column[1:]) == sorted(TRICKY)
        assert {(cell.data_type, cell.number_format) for cell in column[1:]} == {("s", "@")}
    with zipfile.ZipFile(tmp_path / "results.xlsx") as archive:
        sheets = b"".join(archive.read(name) for name in archive.namelist() if "sheets/" in name)
    assert b"<f" not in sheets
    assert b"<hyperlink" not in sheets


@pytest.mark.parametrize(
    ("item", "cell"),
    [(7, 7), (2**62 + 1, "4611686018427387905"), (datetime.date(2024, 3, 1), "2024-03-01")],
)
def test_ids_that_excel_would_change_become_text(item, cell, tmp_path):
    _, book = written(pl.DataFrame({"item": [item], "rater": ["a"], "label": ["x"]}), tmp_path)
    assert book["Items"]["A2"].value == cell


def test_a_long_table_goes_on_in_further_sheets(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 151)
    result, book = written(crowd.ratings, tmp_path)
    sheets = [book[name] for name in ("Items", "Items 2", "Items 3")]
    assert [sheet.max_row for sheet in sheets] == [151, 151, 101]
    assert [cell.value for s in sheets for cell in s["A"][1:]] == result.items["item"].to_list()
    assert any("goes on in Items 2" in text for _, text in book["Summary"].values)


def test_text_too_long_for_a_cell_is_cut_and_counted(tmp_path):
    ratings = pl.DataFrame({"item": ["x" * 40_000], "rater": ["a"], "label": ["yes"]})
    _, book = written(ratings, tmp_path)
    assert len(book["Items"]["A2"].value) == workbook.MOST_CHARACTERS
    assert any("In Items" in text and "cut" in text for _, text in book["Summary"].values)


def test_tags_numbers_and_comparisons(tags, numbers, pairs, tmp_path):
    result, book = written(tags[0], tmp_path)
    cells = [cell.value or "" for cell in book["Items"]["B"][1:]]
    assert cells == [", ".join(label) for label in result.items["label"].to_list()]
    for ratings in (numbers[0], pairs):
        result, book = written(ratings, tmp_path)
        assert book["Items"]["B2"].value == pytest.approx(result.items["label"][0])


def test_odd_columns_and_characters_come_through(tmp_path):
    ratings = pl.DataFrame({"item": [" a\x01", "b"] * 2, "rater": [*"xxyy"], "label": [*"pqqp"]})
    about = {"note": pl.Series(["=1", None] * 2), "small": pl.Series([1, 2] * 2, dtype=pl.UInt8)}
    _, book = written(ratings.with_columns(**about), tmp_path)
    header, *rows = book["Review"].values
    assert {row[header.index("note")] for row in rows} == {"=1", None}
    assert {row[header.index("small")] for row in rows} == {1, 2}
    assert book["Review"].freeze_panes == "B2"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device is always full")
def test_a_full_disk_is_one_line(crowd):
    with pytest.raises(rw.InputError, match="cannot write"):
        rw.aggregate(crowd.ratings).to_excel("/dev/full")


def test_a_folder_is_refused(crowd, tmp_path):
    with pytest.raises(rw.InputError, match="is a folder"):
        rw.aggregate(crowd.ratings).to_excel(tmp_path)
