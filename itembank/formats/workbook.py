"""Spreadsheets, from bytes to grids."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from cat.errors import InputError, Problem
from itembank.formats.cells import cell_text
from itembank.formats.grid import Grid, GridBuilder, check_limit

MOST_UNPACKED_BYTES = 1024**3
MOST_SHEET_CELLS = 30_000_000

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c [^<>]*?\br=[\"']([A-Z]+)(\d{1,10})[^<>]*(?<!/)>")
_DATES = (datetime.date, datetime.time, datetime.timedelta)


def read_sheets(data: bytes) -> Iterator[Grid]:
    """The visible sheets of an xlsx workbook, in order."""
    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield _grid(book.get_sheet_by_name(sheet.name))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        message = "The file is not an xlsx workbook, or is damaged."
        raise InputError(Problem(message, "Save it again, as xlsx or CSV.")) from None


def _check_size(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can take all the memory there is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile
        parts = archive.infolist()
        check_limit(sum(part.file_size for part in parts), MOST_UNPACKED_BYTES, "bytes unpacked")
        for part in parts:
            rows, letters = set(), set()
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                letters.add(cell[1])
                rows.add(cell[2])
            size = max(map(int, rows), default=0) * max(map(_column_number, letters), default=0)
            check_limit(size, MOST_SHEET_CELLS, "cells up to the last filled one of a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:8]))


def _grid(sheet: CalamineSheet) -> Grid:
    builder = GridBuilder()
    dates: set[str] = set()
    rows = sheet.to_python(skip_empty_area=False)
    for row in rows:
        dates.update(cell_text(value) for value in row if isinstance(value, _DATES))
    cells = builder.encode(cell_text(value) for row in rows for value in row)
    builder.add(cells, list(map(len, rows)), range(1, len(rows) + 1))
    grid = builder.finish(lambda text: text.strip().replace("\r\n", "\n"))
    return replace(grid, dates=frozenset(dates))
