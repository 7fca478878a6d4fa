"""The one reader and writer of tables: CSV with any usual separator, TSV, xlsx and SPSS."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Ints
from cat.errors import InputError, Problem, refuse
from itembank.formats.tables.cells import column_name, quoted
from itembank.formats.tables.delimited import Needed, Progress, decode, first_rows, read_delimited
from itembank.formats.tables.grid import (
    ANY_TABLE,
    BLANK,
    HEADER_WITHIN_ROWS,
    MOST_BYTES,
    Cells,
    Grid,
    LimitError,
    Limits,
    check_limit,
    read_file,
)
from itembank.formats.tables.workbook_xml import column_letters
from itembank.formats.tables.writing import csv_lines, write_table

if TYPE_CHECKING:
    from itembank.formats.tables.workbook_display import Display, Sheet

__all__ = [
    "Table",
    "TableFile",
    "csv_lines",
    "naming",
    "parse_table",
    "read_table",
    "table_in",
    "write_table",
]

_TOTALS = frozenset({"total", "totals", "grand_total", "column_total"})
# It ends a table that was copied from Markdown. The one that opens it passes for a title.
_CODE_FENCE = "```"
_ZIP = b"PK\x03\x04"
_SPSS = (b"$FL2", b"$FL3")
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"

# Says from its column names that a sheet is a workbook's other table, and so is the last choice.
Other = Callable[[set[str]], bool]


@dataclass(frozen=True, eq=False)
class Table:
    """The filled rows under a header. Each cell is an index into `texts`, where 0 is blank.

    Only the first column may have a blank header: it holds the row names that R and pandas write.
    """

    source: str
    headers: Sequence[str]
    texts: Sequence[str]
    cells: Cells
    lines: Ints
    dates: frozenset[str] = frozenset()  # the texts that a workbook stores as dates
    unit: str = "line"
    header_line: int = 0
    sheet: "Sheet | None" = None  # the sheet of a workbook that these are the values of
    sheet_columns: Sequence[int] = ()  # and where each column is in it

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def names(self) -> list[str]:
        """The headers, in the spelling that we compare."""
        return [column_name(header) for header in self.headers]

    def column(self, column: int) -> list[str]:
        """The text of a column's cells."""
        return list(map(self.texts.__getitem__, self.cells[:, column].tolist()))

    def text(self, row: int, column: int) -> str:
        """The text of one cell."""
        return self.texts[int(self.cells[row, column])]

    def place(self, row: int, column: int | None = None) -> str:
        """How a message names a row, or a cell."""
        line = f"{self.unit} {self.lines[row]}"
        return line if column is None else f"{line}, {self.headers[column] or 'first column'}"

    def address(self, row: int, column: int) -> str:
        """The name of a workbook's cell, such as D5."""
        return f"{column_letters(self.sheet_columns[column])}{self.lines[row]}"

    def displayed(self, column: int) -> list[str]:
        """A column as its author sees it: 25% where a workbook stores 0.25, or else a refusal.

        Dates stay as `column` gives them.
        """
        texts, problems = self.column(column), []
        for row, _, display in self.displays([column]):
            texts[row] = display.text
            problems += [display.problem] if display.problem else []
        refuse(problems, self.source)
        return texts

    def displays(self, columns: Sequence[int]) -> "Iterator[tuple[int, int, Display]]":
        """The row, column and display of the cells that a workbook formats, other than dates."""
        if self.sheet is None or not columns:
            return
        ours = {self.sheet_columns[column]: column for column in columns}
        values = {theirs: self.column(column) for theirs, column in ours.items()}
        for row, theirs, display in self.sheet.displays(self.lines.tolist(), values):
            column = ours[theirs]
            if not display.problem:
                yield row, column, display
            elif values[theirs][row] not in self.dates:
                problem = replace(display.problem, place=f"cell {self.address(row, column)}")
                yield row, column, display._replace(problem=problem)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put a file's name on the bad input found while it is read."""
    try:
        yield
    except InputError as error:
        kind = LimitError if isinstance(error, LimitError) else InputError
        raise kind(error.problems, source) from None


class TableFile:
    """A file whose format is told from its bytes, whatever its name. It is decoded only once."""

    def __init__(self, data: bytes, limits: Limits = ANY_TABLE) -> None:
        check_limit(len(data), MOST_BYTES, "bytes")
        if data.startswith(_OLD_OR_LOCKED_WORKBOOK):
            message = "The file is an old xls workbook, or has a password."
            remedy = "Save it as xlsx without a password, or as CSV."
            raise InputError(Problem(message, remedy, code="unsupported_format"))
        self._limits = limits
        self._sheets: list[Grid] = []
        self._unread: Iterator[Grid] = iter(())
        self.text = ""  # of a file that is not binary, whose bytes can then be let go
        if data.startswith(_ZIP):
            from itembank.formats.tables.workbook import read_sheets

            self._unread = read_sheets(data)
        elif data.startswith(_SPSS):
            from itembank.formats.tables.spss import read_spss

            self._sheets = [read_spss(data, limits)]
        else:
            limits.check_lines([data])
            self.text = decode(data)

    def sheets(self) -> Iterator[Grid]:
        """The sheets of a binary file, each loaded when it is first reached."""
        yield from self._sheets
        for sheet in self._unread:
            self._sheets.append(sheet)
            yield sheet

    def first_rows(self, known: Collection[str]) -> Iterator[list[list[str]]]:
        """The filled cells of the rows that could be the header, for each sheet."""
        if self.text:
            yield first_rows(self.text, known)
        for grid in self.sheets():
            rows = grid.cells[np.flatnonzero(grid.cells.any(axis=1))[:HEADER_WITHIN_ROWS]]
            yield [[grid.texts[cell] for cell in row if cell] for row in rows.tolist()]

    def grid(
        self,
        known: Collection[str],
        needed: Needed | None = None,
        progress: Progress | None = None,
        telling: Collection[str] = (),
        other: Other | None = None,
    ) -> Grid | None:
        """The file's cells. Of a workbook's sheets, one with a `telling` column is preferred."""
        if self.text:
            return read_delimited(self.text, known, needed, progress, self._limits)
        return _choose_sheet(self.sheets(), telling or known, known, other)


def read_table(
    path: str | Path,
    known: Collection[str] = (),
    needed: Needed | None = None,
    progress: Progress | None = None,
    other: Other | None = None,
) -> Table:
    """The table in a file. `known` holds likely column names, to tell the header from a title."""
    with naming(str(path)):
        grid = TableFile(read_file(Path(path))).grid(known, needed, progress, other=other)
        return table_in(grid, str(path), known)


def parse_table(
    data: bytes,
    name: str,
    known: Collection[str] = (),
    other: Other | None = None,
    limits: Limits = ANY_TABLE,
) -> Table:
    """The table in an upload."""
    with naming(name):
        return table_in(TableFile(data, limits).grid(known, other=other), name, known)


def table_in(grid: Grid | None, source: str, known: Collection[str]) -> Table:
    """The header and rows in a file's cells."""
    if grid is None or not grid.cells.any():
        message = "The file is empty."
        raise InputError(Problem(message, "Give a header row, then the data.", code="empty_input"))
    rows = np.flatnonzero(grid.cells.any(axis=1))
    top, recognised = _find_header(grid, known)
    if [grid.texts[cell] for cell in grid.cells[rows[-1]] if cell] == [_CODE_FENCE]:
        rows = rows[:-1]
    rows = rows[rows > top]
    if not rows.size:
        message = "There are no rows under the header."
        raise InputError(Problem(message, "Add the data.", code="empty_input"))
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    cells = grid.cells[rows[0] : rows[-1] + 1] if unbroken else grid.cells[rows]
    header = grid.cells[top]
    filled = cells.max(axis=0) != BLANK
    one_longer = filled[-1] and (grid.widths[rows] == grid.widths[top] + 1).all()
    if one_longer and (not recognised or _starts_with_row_numbers(grid, cells)):
        header = np.roll(header, 1)
    if not (kept := filled | (header != BLANK)).all():
        header, cells = header[kept], cells[:, kept]
    headers = [grid.texts[index] for index in header]
    table = Table(
        source,
        headers,
        grid.texts,
        cells,
        grid.lines[rows],
        grid.dates,
        header_line=int(grid.lines[top]),
        sheet=grid.sheet,
        sheet_columns=(grid.first_column + np.flatnonzero(kept)).tolist(),
    )
    refuse([*_header_problems(table), *_total_problems(table)])
    return table


def _starts_with_row_numbers(grid: Grid, cells: Cells) -> bool:
    """R's write.table gives them no header. With commas, the extra cell may be a decimal part."""
    return grid.separator != "," and all(grid.texts[index].isdigit() for index in cells[:, 0])


def _choose_sheet(
    sheets: Iterator[Grid], telling: Collection[str], known: Collection[str], other: Other | None
) -> Grid | None:
    """The first sheet with a telling column, or else a known one, or else anything in it."""
    first = likely = last_choice = None
    for grid in sheets:
        if not grid.cells.any():
            continue
        header, recognised = _find_header(grid, known)
        if other and other(_names_on(grid, header)):
            last_choice = last_choice or grid
        elif _find_header(grid, telling)[1]:
            return grid
        else:
            first = first or grid
            likely = likely or (grid if recognised else None)
    return likely or first or last_choice


def _names_on(grid: Grid, row: int) -> set[str]:
    return {column_name(grid.texts[index]) for index in grid.cells[row]} - {""}


def _find_header(grid: Grid, known: Collection[str]) -> tuple[int, bool]:
    """The header's row, and whether it has a known name. A title fills few of the columns."""
    rows = np.flatnonzero(grid.cells.any(axis=1))[:HEADER_WITHIN_ROWS]
    filled = np.count_nonzero(grid.cells[rows], axis=1)
    wide = 2 * filled > filled.max()
    for row, is_wide in zip(rows.tolist(), wide, strict=True):
        matches = sum(name in known for name in _names_on(grid, row))
        if matches >= (1 if is_wide else 2):
            return row, True
    return int(rows[wide.argmax()]), False


def _header_problems(table: Table) -> Iterator[Problem]:
    line = table.header_line
    for header, count in Counter(table.headers).items():
        if header and count > 1:
            yield Problem(
                f"{count} columns are headed {quoted(header)}.",
                "Start with a header row that gives each column its own name.",
                f"line {line}",
                code="duplicate_column",
            )
    for column, header in enumerate(table.headers):
        if column and not header:
            row = int(np.flatnonzero(table.cells[:, column])[0])
            yield Problem(
                f"{quoted(table.text(row, column))} is in a column that has no header.",
                f"Name the column on line {line}, or put quotation marks around any cell "
                "that holds the separator, such as a number with a decimal comma.",
                table.place(row),
                code="unexpected_column",
            )


def _total_problems(table: Table) -> Iterator[Problem]:
    last = len(table) - 1
    label = table.text(last, int(np.flatnonzero(table.cells[last])[0]))
    if column_name(label.rstrip(":")) in _TOTALS:
        message = f"The last row is labelled {quoted(label)}, and would be read as data."
        remedy = "Delete the row, or rename it."
        yield Problem(message, remedy, table.place(last), code="unexpected_row")
