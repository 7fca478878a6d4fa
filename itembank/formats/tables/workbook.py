"""Spreadsheets, from bytes to grids."""

import datetime
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from itembank.formats.tables.cells import cell_text
from itembank.formats.tables.grid import Grid, GridBuilder
from itembank.formats.tables.workbook_display import Sheet
from itembank.formats.tables.workbook_scan import refusing_damage, scan_workbook

_BATCH_CELLS = 50_000
_DATES = (datetime.date, datetime.time, datetime.timedelta)


def read_sheets(data: bytes) -> Iterator[Grid]:
    """The visible sheets of an xlsx workbook, in order."""
    with refusing_damage():
        scan_workbook(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield replace(_grid(cells), sheet=Sheet(data, sheet.name))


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
    last_column = sheet.end[1] + 1 if sheet.end else 0
    return replace(grid, dates=frozenset(dates), first_column=last_column - grid.cells.shape[1] + 1)
