"""CSV and JSON as people save them read like the clean file, or are refused in one line."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from raterwise import InputError
from raterwise.io import read

CLEAN = "item,rater,label\n007,Zoë,NA\n7,bo,café\n"
ROWS = [("007", "Zoë", "NA"), ("7", "bo", "café")]
RECORDS = [dict(zip(("item", "rater", "label"), row, strict=True)) for row in ROWS]
PROPERTY = settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("NA\n", "NA\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": 'The 5" study\nProject,Birds,March\n\n' + CLEAN,
    "padded titles": "Study,,\n,,\n" + CLEAN,
    "titles with commas": "a, b\nc, d\n" + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", '\n\n,,\n  \n"","",""\n'),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(True)),
    "trailing commas": CLEAN.replace("NA", "NA,,"),
    "other names": CLEAN.replace("item,rater,label", " Task ID,WORKER_ID ,Answer"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": '"item", "rater", "label"\n007, "Zoë", "NA"\n7, "bo", "café"\n',
    "joined files": CLEAN.replace("NA\n", "NA\nitem,rater,label\n"),
    "inches in another column": 'item,rater,label,size\n007,Zoë,NA,5" x\n7,bo,café,9" y\n',
    "unquoted TSV": 'text\titem\trater\tlabel\n"Hi" he\t007\tZoë\tNA\n"So\t7\tbo\tcafé\n',
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)),
    "wrapped JSON": {"version": 1, "ratings": RECORDS},
    "JSON by column": {key: [record[key] for record in RECORDS] for key in RECORDS[0]},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, save):
    table = read(save(FORMS[form]))
    assert (table.rows.rows(), table.left_out) == (ROWS, {})


def test_an_encoding_that_shows_only_far_down(rows):
    text = "item,rater,label\n" + "1,ana,yes\n" * 20_000 + "2,Zoë,café\n"
    assert rows(text.encode("cp1252"))[-1] == ("2", "Zoë", "café")


@pytest.mark.parametrize(
    ("mark", "written", "meant"),
    [
        (";", ["3,5", "4", "-0,25", "NA"], ["3.5", "4", "-0.25", "NA"]),
        (";", ["1.234,5", "2.000", "1,234"], ["1234.5", "2000", "1.234"]),
        ("\t", ["3,5", "1,250"], ["3.5", "1.250"]),
        (",", ['"3,5"', "2"], ["3.5", "2"]),
        (",", ['"1,250"', "950"], ["1250", "950"]),
        (";", ["good, mostly", "1,5"], ["good, mostly", "1,5"]),
    ],
)
def test_commas_in_numbers(mark, written, meant, rows):
    lines = ["item|rater|label", *(f"1,5|ana|{cell}" for cell in written)]
    text = "\n".join(lines).replace("1,5|", '"1,5"|').replace("|", mark)
    assert rows(text) == [("1,5", "ana", label) for label in meant]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("\n \n", "holds no table"),
        (bytes(range(256)) * 8, "not text"),
        ("1,ana,yes\n2,bo,no\n", "add a header row"),
        ("item,label\n1,yes\n", "no rater column among 'item', 'label'"),
        ("clip,ana,bo\n1,yes,no\n", "--layout items-by-raters"),
        ("item,rater,label,label\n1,a,x,y\n", "more than one column named 'label'"),
        ("item,rater,answer,rating\n1,a,x,y\n", "any of 'answer', 'rating': choose with --label"),
        (CLEAN + "8,bo,3,5\n", "line 4 of"),
        ("item,text,rater,label,x\n1,a,ana,yes,0\n2,b, c,bo,no,0\n", "line 3 of"),
        (CLEAN + '8,bo,"yes\n9,bo,no\n', "opens a quote"),
        ("item\trater\tlabel\n1\ta\t1,250\n", "decimals or thousands"),
        ('[{"item": 1,\n"rater"', "not valid JSON at line 2"),
        ("[" * 100_000, "nested too deeply"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be unpacked"),
        (b"PAR1 and no more", "cannot be read (parquet"),
        (b"\xd0\xcf\x11\xe0 and no more", "cannot be read as a workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(content, message, refusal):
    assert message in refusal(content)


def test_blank_ids_are_counted_and_blank_labels_stay(save):
    table = read(save('item,rater,label,x\n1,ana,\n,ana,yes\n2, ,yes\n2,"",no\n,,,x\n3,bo\n'))
    assert table.rows.rows() == [("1", "ana", None), ("3", "bo", None)]
    assert table.left_out == {"no item or rater": 4}


def test_a_padded_id_joins_its_twin_and_otherwise_stays(rows):
    assert rows("item,rater,label\n 1,ana,x\n2,ana ,y\n") == [(" 1", "ana", "x"), ("2", "ana", "y")]


def test_named_columns_and_missing_codes(rows, refusal):
    text = "a,b,c,label\n1,ana,-1.0,x\n2,ana,0,x\n3,ana,skip,x\n"
    found = rows(text, item="A", rater="b", label="c", missing=("-1", "skip"))
    assert [label for *_, label in found] == [None, "0", None]
    assert "give --item one of 'a', 'b', 'c'" in refusal(text, item="z")


def test_the_choice_between_usual_columns_is_told(save):
    table = read(save("question,task_id,judge,rating,label\nWhy?,1,a,3,x\n"))
    assert table.rows.rows() == [("1", "a", "x")]
    assert "'label', not 'rating'" in table.notes[0]


def test_a_column_of_questions(rows, refusal):
    text = "item,rater,question,label\n1,ana,tone,good\n1,ana,stars,5\n"
    assert "several questions: give --question one of 'tone', 'stars'" in refusal(text)
    assert rows(text, question="Stars") == [("1", "ana", "5")]
    assert len(rows("item,rater,question,label\n1,ana,Why?,a\n2,ana,How?,b\n")) == 2


def test_comparisons(rows):
    assert rows("left,right,worker,label\na,b,ana,b\n") == [("ana", "a", "b", "b")]
    arena = "question_id,model_a,model_b,winner,judge\n1,x,y,model_b,ana\n2,x,y,tie,ana\n"
    assert rows(arena) == [("ana", "x", "y", "y"), ("ana", "x", "y", "tie")]


def test_lists_are_tags(rows):
    text = 'item,rater,label\n1,a,"[""x"",""y""]"\n2,a,[]\n3,a,\n4,a,"[\'x\', 2]"\n5,a,z\n'
    assert [label for *_, label in rows(text)] == [["x", "y"], [], None, ["x", "2"], ["z"]]
    assert rows("item,rater,label\n1,a,[unclear]\n") == [("1", "a", "[unclear]")]


@pytest.mark.parametrize("lines", [2, 3000])
def test_json_values_become_text(lines, rows):
    def labels(*values):
        records = [{"item": 7, "rater": "a", "label": value} for value in values] * lines
        return rows("\n".join(map(json.dumps, records)))[: len(values)]

    assert labels(1, 2.5, True, None) == [("7", "a", x) for x in ("1", "2.5", "true", None)]
    assert labels(['x"é', 1], []) == [("7", "a", ['x"é', "1"]), ("7", "a", [])]


def test_a_clean_file_imports_nothing_needless(save):
    script = "import sys; from raterwise import io; io.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, save(CLEAN)], text=True).split()
    assert not {"charset_normalizer", "fastexcel", "pandas", "pyarrow", "numba"} & set(loaded)


CELL = st.text('ab,;\t|"\n é', max_size=5).map(lambda text: f"x{text}x")


@PROPERTY
@given(
    st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_csv_writes_reads_back(rows, table, delimiter, quoting, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([("item", "rater", "label"), *table])
    assert rows(text.getvalue().encode(encoding)) == table


@PROPERTY
@given(st.lists(st.sampled_from(["a", ",", "\n", '"b,\n",', "1,a,b\n"])), st.integers(0, 40))
def test_one_stray_quote_reads_as_csv_does_or_is_refused(rows, pieces, at):
    text = "".join(pieces)
    body = text[:at] + '"' + text[at:]
    with suppress(InputError):
        found = rows("item,rater,label,note\n" + body)
        parsed = [[*row, "", ""] for row in csv.reader(io.StringIO(body), strict=True)]
        assert found == [(r[0], r[1], r[2] or None) for r in parsed if r[0] and r[1]]


@pytest.mark.parametrize(("before", "after"), [("```json\n", "```\n"), ("// Batch 2\n", "# End")])
def test_fences_and_comments_around_json(rows, before, after):
    record = '{"item": "#1", "rater": "a", "label": "x"}\n'
    assert rows(before + record * 2 + after) == [("#1", "a", "x")] * 2


def test_a_nul_far_down_in_a_text_is_kept(rows):
    assert rows("item,rater,label\n" + "1,a,x\n" * 1000 + "2,a,x\0y\n")[-1] == ("2", "a", "x\0y")
