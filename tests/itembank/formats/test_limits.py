"""A file past a limit is refused before the memory is spent, and one within it is read whole."""

import re
import tracemalloc

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.errors import InputError
from itembank.formats.banks import archive, bank_file
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.tables import workbook as workbook_reader
from itembank.formats.tables import workbook_scan, workbook_xml
from itembank.formats.tables.grid import LimitError, Limits
from itembank.formats.tables.table import parse_table
from tests.oversized import filled_down_bank, stray_cell_roster, workbook, zipped_rows
from tests.pictures import picture, unzipped, zipped

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def never_loaded(monkeypatch):
    monkeypatch.delattr(workbook_reader, "CalamineWorkbook")


def rewritten(data, part, pattern, replacement):
    files = unzipped(data)
    return zipped(files | {part: re.sub(pattern, replacement, files[part])})


def without_addresses(data):
    return rewritten(data, SHEET, rb'<c r="\w+"', b"<c")


@pytest.mark.parametrize(
    ("row", "column", "name"), [(1_048_575, 27, "AB1048576"), (1_048_575, 16_383, "XFD1048576")]
)
def test_a_stray_cell_is_named(never_loaded, row, column, name):
    with pytest.raises(LimitError, match=f"cell {name}: .* far from the rest"):
        parse_table(stray_cell_roster(row, column), "roster")


def test_a_stray_cell_beside_a_long_table_is_named(never_loaded):
    cells = [*((row, 0, row) for row in range(300)), (4, 16_383, "x")]
    with pytest.raises(LimitError, match="cell XFD5: "):
        parse_table(workbook(cells), "roster")


def test_a_stray_cell_is_found_where_cells_have_no_addresses(never_loaded):
    cells = [*((0, column, column) for column in range(9)), (999_999, 0, "x")]
    with pytest.raises(LimitError, match="cell A1000000: "):
        parse_table(without_addresses(workbook(cells)), "roster")


def test_a_nearer_stray_space_does_no_harm():
    table = parse_table(workbook([(2, 1, "id"), (4, 1, "ada"), (50_000, 27, " ")]), "roster")
    assert (table.headers, table.column(0), table.lines.tolist()) == (["id"], ["ada"], [5])


def test_a_sparse_sheet_has_no_stray_cell(monkeypatch):
    monkeypatch.setattr(workbook_scan, "MAX_CELLS_IN_GAPS", 0)
    header = [(0, column, f"q{column}") for column in range(50)]
    assert len(parse_table(workbook([*header, *((k + 1, k, 1) for k in range(50))]), "")) == 50


def test_a_long_text_filled_down_is_refused(never_loaded):
    with pytest.raises(LimitError, match=r"268,435,456 bytes of text.*filled down"):
        parse_bank(filled_down_bank(rows=8_400), "bank")


def test_a_false_count_of_shared_strings_is_refused(never_loaded):
    data = stray_cell_roster(2, 0)
    data = rewritten(data, "xl/sharedStrings.xml", rb'uniqueCount="', b'uniqueCount="9999999999')
    with pytest.raises(LimitError, match="30,000,000 texts"):
        parse_table(data, "roster")


@given(st.lists(st.sampled_from([1, "a", "b" * 101, "c" * 150]), min_size=1), st.integers(250, 999))
def test_long_texts_are_counted_exactly_wherever_the_xml_is_cut(values, chunk):
    data = workbook((row, 0, value) for row, value in enumerate(values))
    size = sum(len(str(value)) for value in values if len(str(value)) > 100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook_xml, "CHUNK", chunk)
        patch.setattr(workbook_scan, "MAX_LONG_TEXT_BYTES", size)
        workbook_scan.scan_workbook(data)
        patch.setattr(workbook_scan, "MAX_LONG_TEXT_BYTES", size - 1)
        if size:
            with pytest.raises(LimitError):
                workbook_scan.scan_workbook(data)


def test_a_zip_of_too_many_lines_is_refused_without_being_held():
    data = zipped_rows(millions=11)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="10,000,000 lines"):
            parse_bank(data, "bank")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_bank_of_too_many_rows_is_not_tried_as_another_tools(monkeypatch):
    monkeypatch.delattr(bank_file, "read_item_table")
    with pytest.raises(LimitError, match="1,000,000 rows"):
        parse_bank(b"id,difficulty\n" + b"a,0\n" * 1_100_000, "bank")


@pytest.mark.parametrize("row", ["x,1\n", '"x\n",1\n'])
def test_only_rows_that_hold_anything_count(row):
    def parse(rows):
        return parse_table(f"id,a\n{(row + blank) * rows}".encode(), "", limits=Limits(rows=100))

    blank = ",\n\n"
    assert len(parse(100)) == 100
    with pytest.raises(LimitError, match="100 rows"):
        parse(130)


def test_an_endless_line_is_refused():
    with pytest.raises(LimitError, match="characters in one line"):
        parse_table(b"id,a\n" + b"," * 9_000_000, "")


def test_an_spss_file_is_refused_by_its_stated_size(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"id": range(200)}), tmp_path / "a.sav")
    data = (tmp_path / "a.sav").read_bytes()
    unstated = data[:80] + b"\xff" * 4 + data[84:]
    assert len(parse_table(unstated, "")) == 200
    with pytest.raises(LimitError, match="100 rows"):
        parse_table(data, "", limits=Limits(rows=100))
    with pytest.raises(LimitError, match="100 cells"):
        parse_table(unstated, "", limits=Limits(cells=100))


def test_a_zip_is_limited_by_how_much_it_grows(monkeypatch):
    monkeypatch.setattr(archive, "MOST_UNPACKED", 0)
    files = [("bank.csv", b"id,difficulty\na,0"), ("a.png", picture(size=(900, 900)))]
    assert parse_bank(b"".join(archive.zip_chunks(files)), "").ids == ("a",)
    with pytest.raises(InputError, match="on top of its own size"):
        parse_bank(zipped(dict(files)), "")
