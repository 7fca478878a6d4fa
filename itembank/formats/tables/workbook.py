"""Spreadsheets, from bytes to grids."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import cell_text
from itembank.formats.tables.grid import Grid, GridBuilder
from itembank.formats.tables.workbook_scan import scan_workbook

_BATCH_CELLS = 50_000
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_DATES = (datetime.date, datetime.time, datetime.timedelta)


def read_sheets(data: bytes) -> Iterator[Grid]:
    """The visible sheets of an xlsx workbook, in order."""
    try:
        percentages = scan_workbook(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                grid = _grid(book.get_sheet_by_name(sheet.name, load_merged_cells=False))
                yield replace(grid, percentages=percentages)
    except InputError:
        raise
    except _DAMAGE:
        message = "The file is not an xlsx workbook, or is damaged."
        raise InputError(Problem(message, "Save it again, as xlsx or CSV.")) from None


def _grid(sheet: CalamineSheet) -> Grid:
    """The rows that hold anything. Only a batch of them is ever held as Python's objects."""
    builder = GridBuilder()
    dates: set[str] = set()
    numbered = enumerate(sheet.iter_rows() if sheet.height else (), 1)
    rows = ((line, row) for line, row in numbered if row.count("") < len(row))
    while batch := dict(islice(rows, 1 + _BATCH_CELLS // (1 + sheet.width))):
        values = list(chain.from_iterable(batch.values()))
        dates.update(cell_text(value) for value in values if isinstance(value, _DATES))
        cells = builder.encode(map(cell_text, values))
        builder.add(cells, list(map(len, batch.values())), list(batch))
    grid = builder.finish(lambda text: text.strip().replace("\r\n", "\n"))
    return replace(grid, dates=frozenset(dates))
