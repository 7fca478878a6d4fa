import csv
import datetime
import io

import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st

from cat.errors import InputError
from itembank.formats.tables import delimited
from itembank.formats.tables.table import csv_lines, parse_table, read_table, write_table

CLEAN = "id,note,n\n007,café,1\nB,NA,2\n"
ROWS = [["007", "café", "1"], ["B", "NA", "2"]]


def rows_of(table):
    return [list(row) for row in zip(*map(table.column, range(len(table.headers))), strict=True)]


def parse(text):
    return parse_table(text if isinstance(text, bytes) else text.encode(), "t.csv", {"id"})


def workbook(*sheets):
    """An xlsx file from a dict of cells for each sheet."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "d-mmm"}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for cell, value in cells.items():
                sheet.write(cell, value)
    return data.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",,\n", "\n , \n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.strip(),
        "Pilot, spring, all schools\nExported:,today\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"id","note","n"\n"007", "café" ,1\n"B","NA",2\n',
        ",id,note,n\n,007,café,1\n,B,NA,2\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    table = parse(saved)
    assert (table.headers, rows_of(table)) == (["id", "note", "n"], ROWS)


@pytest.mark.parametrize("text", ["naïve Ж 😀", "x² ×÷±", "$$^{}\\ €5"])
def test_short_utf8_full_of_symbols_is_not_garbled(text):
    assert parse(f"id,a\n1,{text}\n").column(1) == [text]


def test_decimal_commas_and_lists_do_not_mislead_the_separator():
    assert rows_of(parse("Bank, 2027\nid;b;c\nA;1,5;1|2\nB;0,5;1|2\n"))[0] == ["A", "1,5", "1|2"]


def test_lines_count_titles_blank_rows_and_breaks_inside_cells():
    assert parse('Title\n\nid,a\n1,"x\ny"\n\n2,z\n').lines.tolist() == [4, 7]


def test_row_numbers_without_a_header_do_not_shift_the_columns():
    table = parse("id\tb\n1\tA\t0.5\n2\tB\t0.7\n")
    assert (table.headers, table.column(1)) == (["", "id", "b"], ["A", "B"])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "empty"),
        ("id,a\n", "no rows"),
        ("id,a,a\n1,2,3\n", 'line 1: 2 columns are headed "a"'),
        ("id,b\n1,1,5\n2,0,5\n", "line 2: .* no header.*decimal comma"),
        ("id;b\nA;1;5\nB;0;5\n", "line 2: .* no header"),
        ('id,a\n1,x\n2,"open\n3,y\n', "line 3: .*quotation mark"),
        ('id,a\n1,"open\n2,"also\n', "line 2: .*quotation mark"),
        ("id,a\n1,1\nTotal,1\n", 'line 3: .*"Total"'),
        (b"\x89PNG\0\0\0", "not text"),
        (b"PK\x03\x04 cut short", "damaged"),
        pytest.param(b"PK\x03\x04" + workbook({"A1": "id"})[40:], "damaged", id="bytes lost"),
        (b"\xd0\xcf\x11\xe0", "old xls"),
        pytest.param("id" + "," * 100_000, "100,000 columns", id="columns"),
        pytest.param("id,a\n1," + "x" * 200_000, "characters in one cell", id="cell"),
        pytest.param("id" + "," * 9_999 + "\n1" * 9_999, "left off the ends", id="uneven"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(saved, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        parse(saved)


def test_a_workbook_gives_text_from_the_sheet_that_has_the_table():
    day = datetime.date(2027, 1, 2)
    cells = {"B3": "id", "C3": "a", "B4": "007", "C4": 1.0, "B5": 8, "C5": True, "B6": day}
    table = parse(workbook({"A1": "Read me", "A2": "Notes"}, cells))
    assert rows_of(table) == [["007", "1"], ["8", "TRUE"], ["2027-01-02", ""]]
    assert (table.lines.tolist(), table.dates) == ([4, 5, 6], {"2027-01-02"})


def test_a_formula_error_in_a_workbook_is_not_a_blank():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "a"])
        sheet.write(1, 0, "x")
        sheet.write_formula(1, 1, "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match=r"cell B2: .*#DIV/0!"):
        parse(data.getvalue())


cell = st.text("01a é,;\t|\n\"'=+-@<r>/_x", max_size=6).map(str.strip)
tables = st.lists(st.tuples(cell, cell), min_size=1, max_size=6)


@given(tables, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.integers(1, 40))
def test_any_block_size_reads_what_the_csv_module_wrote(rows, quoting, block):
    rows = [[str(number), *(f"x{text}" for text in row)] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([["id", "a", "b"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK", block)
        assert rows_of(parse(text.getvalue())) == rows


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@given(tables)
@example([("=1+1", "'=1"), ("<r>&</r>", "_x0041_"), ("'tis", "-")])
def test_written_text_reads_back_unchanged(tmp_path_factory, suffix, rows):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / f"written.{suffix}"
    write_table(path, ["id", "a", "b"], rows)
    assert rows_of(read_table(path, {"id"})) == rows


@given(st.binary(max_size=60) | st.text('id,;"\n\r1 ', max_size=30))
def test_any_bytes_give_a_table_or_an_input_error(saved):
    try:
        table = parse(saved)
    except InputError:
        return
    assert table.cells.shape == (len(table.lines), len(table.headers))


def test_text_never_becomes_a_formula_but_numbers_stay_numbers():
    row = ["=1+1", " @x", "-1+2", "a;=1", "-1.5", -2.5, None, float("nan")]
    assert list(csv_lines(["+a"], [row])) == ["'+a\n", "'=1+1,' @x,'-1+2,\"a;=1\",-1.5,-2.5,,\n"]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, ["a"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_file_or_folder_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(InputError, match="cannot be written"):
        write_table(tmp_path / "none" / "t.csv", ["a"], [])
