"""Tables that the console sends to a spreadsheet."""

import io

from python_calamine import CalamineWorkbook

from server.pages.console.downloads import send_table

TEXTS = ["José Núñez", "007", "7", "1/2", "=1+1", "<r>x</r>", " a_x0041_ & b\n"]


def rows_in(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers():
    reply = send_table("people", "xlsx", ["id", "score"], ([text, 0.1 + 0.2] for text in TEXTS))
    assert reply.headers["Content-Disposition"] == "attachment; filename=people.xlsx"
    assert rows_in(reply.data) == [["id", "score"], *([text, 0.1 + 0.2] for text in TEXTS)]


def test_csv_begins_with_a_byte_order_mark_and_runs_no_formula():
    reply = send_table("people", "csv", ["id"], [["José"], ["=1+1"]])
    assert reply.data == b"\xef\xbb\xbfid\nJos\xc3\xa9\n'=1+1\n"
