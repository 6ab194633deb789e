"""Folders, workbooks, streams, one file for each rater, and wide tables."""

import gzip
import io
import shutil
import sys

import openpyxl
import polars as pl
import pytest

from raterwise import InputError
from raterwise.io import ReadOptions, files, read, read_questions, read_rows, sources
from raterwise.io.text import MOST_CELL

BY_ITEM = "items-by-raters"


def test_a_folder_of_parts(save, tmp_path):
    first = save("item,rater,label\n007,ana,1\n", "a[1].csv")
    second = save(gzip.compress(b"Label;Worker;Task\n2,5;bo;8\n"), "deep/b.csv.gz")
    pl.DataFrame({"item": [9], "rater": ["cy"], "label": [3]}).write_parquet(tmp_path / "z.parquet")
    for name in (".hidden.csv", "~$open.xlsx", "README.md", "_SUCCESS", ".git/x.csv"):
        save("item,rater,label\n1,never,1\n", name)
    assert files([tmp_path, first]) == [first, second, tmp_path / "z.parquet"]
    save("item,label\n007,1\n", "known.csv")
    save("item,rater,label\n", "empty.csv")
    table = read(tmp_path)
    assert table.rows.rows() == [("007", "ana", "1"), ("8", "bo", "2.5"), ("9", "cy", "3")]
    assert table.notes == ("No ratings were read from 'known.csv'.",)


def test_a_part_that_lacks_a_column_is_not_passed_over(save, tmp_path):
    good = save("item,rater,label\n1,ana,x\n", "a.csv")
    with pytest.raises(InputError, match=r"gold\.csv has no rater column"):
        read([good, save("item,label\n1,x\n", "gold.csv")])
    save("item,rater,lable\n1,bo,x\n", "b.csv")
    with pytest.raises(InputError, match=r"b\.csv has no label column"):
        read(tmp_path)


@pytest.mark.parametrize("names", [("ana.csv", "bo.k.csv"), ("ana/x.csv", "bo.k/x.csv")])
def test_one_file_per_rater(names, save, tmp_path):
    for name in (*names, "gold.csv"):
        save("id,text,label\n1,Hello,x\n", f"team/{name}")
    for source in (
        tmp_path / "team",
        shutil.make_archive(tmp_path / "t", "zip", tmp_path / "team"),
    ):
        assert read(source).rows.rows() == [("1", "ana", "x"), ("1", "bo.k", "x")]


def test_batches_with_an_unknown_rater_column_are_not_raters(save):
    batches = [save(f"item,who,label\n{n},a,x\n{n},b,x\n{n},c,x\n", f"{n}.csv") for n in (1, 2)]
    with pytest.raises(InputError, match="name the column with --rater"):
        read(batches)


def test_parquet_partitioned_by_rater(tmp_path):
    ratings = pl.DataFrame({"item": 1, "rater": ["007", "b o"], "label": "x"})
    for (rater,), part in ratings.group_by("rater"):
        folder = tmp_path / f"rater={rater.replace(' ', '%20')}"
        part.drop("rater").write_parquet(folder / "0.parquet", mkdir=True)
    assert read(tmp_path).rows.rows() == ratings.rows()


def test_files_whose_raters_cannot_be_told(save):
    paths = [save("item,label\n1,x\n", name) for name in ("a/1.csv", "a/2.csv", "b/1.csv")]
    with pytest.raises(InputError, match="tell their raters apart"):
        read(paths)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    ratings = [["Study"], [], [None, "Item", "Rater", "Label"], [None, "007", 12, 3.5], []]
    ratings.append([None, 123456789012, 12, 4])
    table = read(workbook(tmp_path / "a.xlsx", About=[["Read me"]], Data=ratings))
    assert table.rows.rows() == [("007", "12", "3.5"), ("123456789012", "12", "4")]
    own = [["item", "label"], [1, "x"]]
    table = read(workbook(tmp_path / "b.xlsx", **{"ana": own, "bo.k": own}))
    assert table.rows.rows() == [("1", "ana", "x"), ("1", "bo.k", "x")]
    wide = workbook(tmp_path / "c.xlsx", About=[["Read me"]], Data=[[None, "ana"], ["a", 1]])
    assert read(wide, ReadOptions(layout=BY_ITEM)).rows.rows() == [("a", "ana", "1")]


def test_streams(monkeypatch):
    text = "item,rater,label\n1,ana,x\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text.encode()))))
    assert read("-").rows.rows() == read(io.StringIO(text)).rows.rows() == [("1", "ana", "x")]


def test_the_limit_on_unpacking(monkeypatch, refusal):
    monkeypatch.setattr(sources, "MOST_UNPACKED", 100)
    assert "save it as a plain file" in refusal(gzip.compress(b"x" * 101))


def test_paths_that_give_nothing(tmp_path):
    for source, message in [(tmp_path / "x", "does not exist"), (tmp_path, "holds no CSV")]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_plain_lists(save):
    assert read_rows(save("Item;Cost\n007;1\n")).to_dicts() == [{"Item": "007", "Cost": "1"}]
    assert read_rows(save('rater\nana\n"b, o"\n'))["rater"].to_list() == ["ana", "b, o"]
    prose = "item\na, b\nc, d\n"
    with pytest.raises(InputError, match="line 2"):
        read_rows(save(prose))


def test_wide_either_way_round(rows):
    by_item = rows(
        "Scores\nclip;ana;bo\nx;1,5;2\ny;;-1,0\nz;NA;0\n", layout=BY_ITEM, missing=("-1",)
    )
    by_rater = rows(",x,y,z\nana,1.5,,\nbo,2,,0\n", layout="raters-by-items")
    expected = {("x", "ana", "1.5"), ("x", "bo", "2"), ("y", "ana", None), ("z", "bo", "0")}
    assert set(by_item) == set(by_rater) == expected


def test_wide_columns_that_are_not_raters(save):
    text = "id,text,ana,bo,gold,notes\n1,One,x,x,x,\n2,Two,y,NA,y,odd\n3,Three,x,y,y,\nTotal,,3,3\n"
    table = read(save(text), ReadOptions(layout=BY_ITEM))
    assert set(table.rows["rater"]) == {"ana", "bo"}
    assert ("2", "bo", "NA") in table.rows.rows()
    assert table.gold is None
    assert table.about.items().columns == ["item", "text", "gold", "notes"]
    assert "Total" not in table.rows["item"]


@pytest.mark.parametrize("header", ["ana,bo", "r1,r2"])
def test_wide_without_ids(header, rows):
    found = rows(f"{header}\nx,x\ny,x\nx,y\n", layout=BY_ITEM)
    assert [(item, label) for item, _, label in found] == list(zip("123123", "xyxxxy", strict=True))


def test_a_rater_who_spells_numbers_otherwise_is_still_a_rater(rows):
    found = rows("id,a,b,c\nw,1.0,2.0,1\nx,2.0,1.0,2\ny,1.0,1.0,NA\nz,1.0,1.0,3\n", layout=BY_ITEM)
    assert [label for _, rater, label in found if rater == "c"] == ["1", "2", "3"]


def test_wide_refusals(refusal):
    assert "more than one column named 'ana'" in refusal("id,ana,ana\n1,x,y\n", layout=BY_ITEM)
    assert "(column 3) has no header" in refusal("id,ana,,bo\n1,x,y,x\n", layout=BY_ITEM)
    assert "give items-by-raters or" in refusal("id,ana\n1,x\n", layout="wide")


def test_a_stray_cell_far_out_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["item", "rater", "label"], [1, "ana", "x"]):
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "styled.xlsx")
    assert read(tmp_path / "styled.xlsx").rows.rows() == [("1", "ana", "x")]
    book.active["GS900000"] = "oops"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="column GS and row 900,000"):
        read(tmp_path / "stray.xlsx")


@pytest.mark.parametrize("rows_before", [0, 5000])
@pytest.mark.parametrize("piece", ["x" * 100, "x" * 99 + "\n"], ids=["one line", "many lines"])
def test_the_limit_on_a_cell(rows_before, piece, refusal):
    cell = piece * (MOST_CELL // 100 + 10_000)
    assert "32 MB" in refusal("item,rater,label\n" + "1,a,x\n" * rows_before + f'2,a,"{cell}"\n')


def test_a_sheet_for_each_question_and_a_codebook(tmp_path):
    header = ["id", "ana", "bo"]
    path = workbook(
        tmp_path / "a.xlsx",
        Codes=[["Code", "Meaning"], [1, "poor"], [2, "good"]],
        Tone=[header, [1, 1, 1], [2, 2, 1]],
        Wit=[header, [1, 2, 2], [2, 1, 1]],
    )
    found = read_questions(path, ReadOptions(layout=BY_ITEM))
    assert {name: "".join(t.rows["label"]) for name, t in found.items()} == {
        "Tone": "1211",
        "Wit": "2121",
    }
