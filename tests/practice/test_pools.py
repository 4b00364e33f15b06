"""`read_pool` gives the right values, or says why it cannot."""

import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robal_lite.practice import _files, read_pool
from robal_lite.practice._rows import spreadsheet_rows
from robal_lite.practice._workbooks import worksheet_names

PLAIN = "id,site,area,count\n007,Köln,1234.5,1200\n012,NA,-0.25,3\n120,East,20.125,45000\n"
EXPECTED = {
    "id": ["007", "012", "120"],
    "site": ["Köln", "NA", "East"],
    "area": [1234.5, -0.25, 20.125],
    "count": [1200, 3, 45000],
}
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def read(text, /, **options):
    return read_pool("pool.csv", content=text.encode(), **options)


def workbook(**tabs):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(buffer)
    return buffer.getvalue()


SAME_TABLE = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234").replace("45000", "45.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": PLAIN.replace("1200", '"1,200"').replace("45000", '"45,000"'),
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n  \n,,,\n"),
    "title": "Plots, 2024\n\n" + PLAIN,
    "padded title": "Plots;;;\nExported;today;;\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "spaces": PLAIN.replace(",", " , "),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "typographic minus": PLAIN.replace("-", "−"),
    "exponent": PLAIN.replace("1234.5", "1.2345E+03"),
    "decomposed accent": PLAIN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(form):
    assert read(SAME_TABLE[form]).to_dict("list") == EXPECTED


def test_a_path_and_an_upload_agree(tmp_path):
    path = tmp_path / "my pool.TXT"
    path.write_text("Plots\n" + PLAIN, encoding="utf-8")
    upload = read_pool(path.name, content=memoryview(path.read_bytes()))
    pd.testing.assert_frame_equal(read_pool(path), upload)
    assert upload.attrs["title"] == ["Plots"]


@pytest.mark.parametrize(
    ("text", "message", "options", "x"),
    [
        ("k;x\na;7\nb;1.234\n", r"row 3.*'1.234'.*decimal=", {"decimal": ","}, [7, 1234]),
        ("k\tx\na\t1,234\n", r"row 2.*'1,234'.*decimal=", {"decimal": ","}, [1.234]),
        ('k,x\na,"1,234"\n', r"row 2.*'1,234'.*decimal=", {"decimal": "."}, [1234]),
        ("k,x\na,1\nb,two\n", r"row 3.*'two'.*text=\['x'\]", {"text": ["x"]}, ["1", "two"]),
        ("k,x\na,$5\nb,$6\n", r"row 2.*'\$5'", {"text": "x"}, ["$5", "$6"]),
        ("k,x\na,5 kg\n", r"row 2.*'5 kg'", {"text": "x"}, ["5 kg"]),
        ("k;x\na;1.5\nb;2,5\n", r"row 3.*'2,5'", {"text": "x"}, ["1.5", "2,5"]),
        ("k,x\na,1\nb,2\nTotal,3\n", r"row 4.*footer=", {"footer": 1}, [1, 2]),
        ("k,x\na,1\nb,2\nSource: us\n", r"row 4.*footer=", {"footer": 1}, [1, 2]),
        ("k,x\n,-\na,1\n", r"row 2.*header_rows=2", {"header_rows": 2}, [1]),
        ("x,2019\n1,2\n", r"row 1.*'2019'.*header=1", {"header": 1}, [1]),
        ("Plots, 2nd visit\nx,y\n1,2\n3,4\n", r"row 2.*header=2", {"header": 2}, [1, 3]),
        ("x\n1,5\n2,5\n", r"sep=';'", {"sep": ";"}, [1.5, 2.5]),
        ("x  y\n1.5  2\n2.5  3\n", r"sep=' '", {"sep": " "}, [1.5, 2.5]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(text, message, options, x):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options)["x"].tolist() == x


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("k,x\na,1.234\n", [1.234]),
        ('k,x\n"0,5",1.234\n', [1234]),
        ("k;x\n0,5;1,234\n", [1.234]),
        ("x\n1.5\n2\n", [1.5, 2]),
        (",x,y\n0,4,5\n1,6,7\n", [4, 6]),
        ("k,x\na,TRUE\nb,false\n", [True, False]),
        ("k,x\na,12345678901234567891\n", ["12345678901234567891"]),
        ("k,x\na,31.01.2024\n", ["31.01.2024"]),
        ('k,x\na,"two\nlines"\nb,=1+1\n', ["two\nlines", "=1+1"]),
    ],
)
def test_columns_get_the_right_type(text, x):
    assert read(text)["x"].tolist() == x


def test_missing_numbers_keep_their_rows():
    pool = read("k,x\na,1.5\nb,\nc,n/a\nd,#DIV/0!\n")
    np.testing.assert_array_equal(pool["x"], [1.5, np.nan, np.nan, np.nan])


def test_one_bad_cell_in_a_long_column_is_found():
    with pytest.raises(ValueError, match=r"row 5002.*'oops'"):
        read("k,x\n" + "a,1.5\n" * 5000 + "a,oops\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "repeats the names ..a"),
        ("1.5,2\n3,4\n", "row 1 should name the columns"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 .'4'.: too few cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 .'5'.*under no name"),
        ('a,b\n1,2\n3,4\n"5,6\n7,8\n', "row 4 has a stray quotation mark"),
        (",".join(f"c{j}" for j in range(2001)), "limit of 2,000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_tables_are_refused(text, message):
    with pytest.raises(ValueError, match=f"pool.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_must_be_named(encoding):
    content = PLAIN.encode(encoding)
    with pytest.raises(ValueError, match="encoding="):
        read_pool("pool.csv", content=content)
    assert read_pool("pool.csv", content=content, encoding=encoding).to_dict("list") == EXPECTED


@pytest.mark.parametrize("limit", ["BYTES", "LINES", "CELLS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(_files, f"MAX_{limit}", 3)
    with pytest.raises(ValueError, match=f"limit of 3 {limit.lower()}"):
        read(PLAIN)


def test_wrong_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv"):
        read_pool(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match=r"save it as \.csv or \.xlsx"):
        read_pool("pool.xls", content=b"old")
    with pytest.raises(ValueError, match=r"not an \.xlsx workbook"):
        read_pool("pool.xlsx", content=PLAIN.encode())


def test_workbook_with_notes_a_title_and_numbers_stored_as_text():
    rows = [["Plots"], [], [None, "id", "x", "day"], [None, "007", 1.234, datetime(2024, 1, 2)]]
    content = workbook(notes=[["Read me"]], plots=[*rows, [None, "8", "2,5"]])
    pool = read_pool("pool.xlsx", content=content)
    assert pool.fillna("none").to_dict("list") == {
        "id": ["007", "8"],
        "x": [1.234, 2.5],
        "day": ["2024-01-02", "none"],
    }


def test_two_worksheets_with_tables_need_a_choice():
    content = workbook(a=[["x", "y"], [1, 2]], b=[["x", "y"], [3, 4]])
    with pytest.raises(ValueError, match="worksheet="):
        read_pool("pool.xlsx", content=content)
    assert read_pool("pool.xlsx", content=content, worksheet="b")["x"].tolist() == [3]


def test_zeros_shown_by_a_number_format_survive(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[["id", "x"], [7, 7]])))
    book["a"]["A2"].number_format = "000"
    book.save(tmp_path / "pool.xlsx")
    assert read_pool(tmp_path / "pool.xlsx").to_dict("list") == {"id": ["007"], "x": [7]}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.floats(allow_nan=False), max_size=20),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from([".", ","]),
)
def test_floats_come_back_exactly(numbers, sep, decimal):
    frame = pd.DataFrame({"k": "a; b, c", "x": [0.5, *numbers]})
    assert read(frame.to_csv(sep=sep, decimal=decimal, index=False))["x"].equals(frame["x"])


def rewritten(content, old, new):
    """A workbook as another program would have written it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


def both_formats(text, **options):
    rows = [line.split(",") for line in text.splitlines()]
    yield lambda **more: read(text, **options, **more)
    yield lambda **more: read_pool("pool.xlsx", content=workbook(a=rows), **options, **more)


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("title", ["", "Plots\n"])
def test_what_pandas_writes_keeps_every_row(width, title):
    frame = pd.DataFrame({f"soil{j}": ["clay", "sand", "silt"] for j in range(width)}, list("abc"))
    for reader in both_formats(title + frame.to_csv()):
        assert reader().to_dict("list") == {"(unnamed)": list("abc"), **frame.to_dict("list")}


@pytest.mark.parametrize(
    "text",
    [
        'bmi,picks\n21.5,1\n24.25,"1,2"\n28.1,"1,10"\n',
        'age,picks\n21,1\n24,"1,2"\n28,"1,10"\n',
        "bmi;picks\n21,5;1\n24,25;1,2\n28,1;1,10\n",
    ],
)
def test_ticked_boxes_are_not_numbers(text):
    with pytest.raises(ValueError, match=r"text=\['picks'\]"):
        read(text)
    assert read(text, text="picks")["picks"].tolist() == ["1", "1,2", "1,10"]


def test_columns_disagree_on_the_mark_only_by_request():
    with pytest.raises(ValueError, match="decimal='each'"):
        read("a;b\n1.5;7,5\n")
    assert read("a;b\n1.5;7,5\n", decimal="each").to_numpy().tolist() == [[1.5, 7.5]]


@pytest.mark.parametrize("before", [0, 150])
@pytest.mark.parametrize("codes", [["008.45", "038.11", "250.00", "250.0"], ["042", "250.0"]])
def test_codes_stay_text(codes, before):
    codes = ["401.9"] * before + codes
    assert read("pt,code\n" + "".join(f"a,{code}\n" for code in codes))["code"].tolist() == codes


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ("Total,3\nSource: us\n", "4 5"),
        ("Subtotal,3\nc,4\nSubtotal,4\nGrand Total,7\n", "4 6 7"),
        ("North total,3\nc,4\nTotal South,4\n", "4 6"),
        ("Total (n=40),3\n", "4"),
        ("Mean,1.5\nSD,0.7\n", "4 5"),
    ],
)
def test_summaries_are_all_pointed_out(rows, numbers):
    for reader in both_formats("k,x\na,1\nb,2\n" + rows):
        with pytest.raises(ValueError, match=".*".join([*numbers.split(), "summaries='drop'"])):
            reader()
        assert reader(summaries="drop")["k"].tolist() == ["a", "b", *["c"] * ("c,4" in rows)]
        if "Source" not in rows:
            assert len(reader(summaries="keep")) == len(reader(footer=0)) == 2 + rows.count("\n")


def test_ordinary_words_are_not_summaries():
    assert len(read("k,rating\nSC,Good\nSD,Average\nMax,Total waste\n")) == 3


def test_a_survey_gives_its_respondents():
    head, rows = "age,Q1\nYour age?,Do you agree?\n", "31,yes\n45,no\n"
    expected = {"age": [31, 45], "Q1": ["yes", "no"]}
    codes = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    assert read(head + codes + rows).to_dict("list") == expected
    with pytest.raises(ValueError, match="header_rows=3"):
        read(head + "years,tick one\n" + rows)
    assert read(head + "years,tick one\n" + rows, header_rows=3).to_dict("list") == expected


@pytest.mark.parametrize(
    "head", ["id,A,,B,\n,x,y,x,y", ",A,,B,\nid,x,y,x,y", "id,A,A,B,B\n,x,y,x,y"]
)
def test_a_header_of_two_rows_is_read_as_advised(head):
    for reader in both_formats(head + "\na,1,2,3,4\nb,5,6,7,8\n"):
        with pytest.raises(ValueError, match="header=1 with header_rows=2"):
            reader()
        pool = reader(header=1, header_rows=2)
        assert list(pool) == ["id", "A x", "A y", "B x", "B y"]
        assert pool["B y"].tolist() == [4, 8]


@pytest.mark.parametrize("error", ["#NULL!", "#SPILL!", "#WERT!", "Err:502", ".a", ".Z", "-nan"])
def test_error_values_are_missing(error):
    for reader in both_formats(f"k,x\n#N/A,1.5\nb,{error}\nc,{error}\n"):
        np.testing.assert_array_equal(reader()["x"], [1.5, np.nan, np.nan])
        assert reader()["k"].isna().tolist() == [True, False, False]


def test_hidden_worksheets_are_ignored(tmp_path):
    content = workbook(lookup=[["x", "y"], [1, 2]], plots=[["x_x000D_\n(m)"], [3]])
    book = openpyxl.load_workbook(io.BytesIO(content))
    book["lookup"].sheet_state, book.active = "hidden", 1
    book.save(path := tmp_path / "pool.xlsx")
    assert read_pool(path).to_dict("list") == {"x (m)": [3]}
    assert worksheet_names(path.read_bytes()) == ["plots"]
    assert worksheet_names(PLAIN.encode()) == []


def test_strict_open_xml_is_named():
    content = rewritten(
        workbook(a=[["x"], [1]]),
        b"schemas.openxmlformats.org/officeDocument/2006/relationships",
        b"purl.oclc.org/ooxml/officeDocument/relationships",
    )
    with pytest.raises(ValueError, match="Strict Open XML"):
        read_pool("pool.xlsx", content=content)


def test_a_formula_needs_its_value():
    content = workbook(a=[["k", "x"], ["a", "=1+1"]])
    for stale in (content, rewritten(content, b"</f><v", b"</f><v>0</v><v")):
        with pytest.raises(ValueError, match=r"row 2.*never calculated"):
            read_pool("pool.xlsx", content=stale)
    saved = rewritten(content, b"</f><v", b"</f><v>2</v><v")
    assert read_pool("pool.xlsx", content=saved)["x"].tolist() == [2]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_unicode_text_is_read_by_its_mark(codec):
    content = ("\ufeff" + PLAIN.replace(",", "\t")).encode(codec)
    assert read_pool("pool.txt", content=content).to_dict("list") == EXPECTED


def test_every_problem_is_listed_at_once():
    with pytest.raises(ValueError, match=r"(?s)row 7.*'x', row 3.*row 5.*'y', row 4"):
        read("k,x,y\na,1,1\nb,one,2\nc,3,lots\nd,two,4\ne,5,5\nTotal,9,12\n")


def test_rows_keep_the_spreadsheets_numbers():
    pool = read('Plots\n\nk,x\n"two\nlines",3\n\nb,1\nc,2\n')
    assert spreadsheet_rows(pool).tolist() == [4, 6, 7]
    assert spreadsheet_rows(pool[pool["x"] > 1].sort_values("x")).tolist() == [7, 4]
    assert json.loads(json.dumps(pool.attrs)) == pd.concat([pool, pool]).attrs
    for other in (pool.set_index("x"), pd.concat([pool, pool], ignore_index=True), pd.DataFrame()):
        assert spreadsheet_rows(other) is None


@pytest.mark.parametrize("sep", [",", ";"])
@pytest.mark.parametrize(
    "last",
    [
        "b |2|1.234",
        "b||n/a",
        "b|007|1",
        "b|12345678901234567|1",
        "b|123456789012345678901|1",
        "b|1.000|1",
        "b|1|oops",
        "b|1",
        "b|1|2|3",
        "||",
        "b||1",
        "|1|\nb|oops|",
        "b||\nc|NA|1",
        "Counted twice in May||",
        "\nb|1|2",
        '"b|\nc"|1|2',
        "Total|1|2",
    ],
)
def test_pandas_reads_a_long_file_as_we_would(sep, last, monkeypatch):
    text = ("Plots\nk|n|x\n" + "TRUE|1|2.5\n" * 120 + last).replace("|", sep)

    def outcome():
        try:
            pool = read(text)
        except ValueError as error:
            return str(error)
        return pool.to_csv(), list(pool.dtypes), pool.attrs

    with_pandas = outcome()
    monkeypatch.setattr(_files, "plain_cells", lambda *_: None)
    assert with_pandas == outcome()


def test_pandas_parses_a_plain_file():
    cells = _files.plain_cells("k,x\na,1.5\nb,2\n", ",", (2, ["a", "1.5"]), 2)
    assert cells.to_dict() == {0: {2: "a", 3: "b"}, 1: {2: 1.5, 3: 2.0}}


def test_a_name_of_two_lines_adds_no_row():
    pool = read('"plot\nname",x\n' + "a,1.5\n" * 120)
    assert pool.to_dict("list") == {"plot name": ["a"] * 120, "x": [1.5] * 120}


@pytest.mark.parametrize(
    "word",
    ["SUM", "Zwischensumme", "Insgesamt", "Mean", "Average", "Median", "Mittelwert", "Quelle: us"],
)
def test_each_word_for_a_summary_is_enough_by_itself(word):
    with pytest.raises(ValueError, match=r"row 4 .*like a total"):
        read(f"k,x\na,1\nb,2\n{word},3\n")
