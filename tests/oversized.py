"""Small files that stand for very large tables."""

import io
import zipfile

import xlsxwriter


def workbook(cells):
    """An xlsx file from (row, column, value), each counted from 0."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(*cell)
    return data.getvalue()


def stray_cell_roster(row=1_048_575, column=27):
    """One person, and by default a cell at AB1048576."""
    return workbook([(0, 0, "examinee"), (1, 0, "ada"), (row, column, "x")])


def filled_down_bank(rows=100_000, characters=32_000):
    """Every item has the same long prompt, which the file holds once."""
    prompt = "x" * characters
    table = [("id", "difficulty", "prompt"), *((f"q{row}", 0, prompt) for row in range(rows))]
    return workbook((row, *cell) for row, cells in enumerate(table) for cell in enumerate(cells))


def zipped_rows(millions=52):
    """A zip whose bank file repeats one row."""
    data = io.BytesIO()
    with (
        zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("bank.csv", "w") as file,
    ):
        file.write(b"id,difficulty\n")
        for _ in range(millions):
            file.write(b"a,0\n" * 1_000_000)
    return data.getvalue()
