"""Tables out: whole or not at all, and with text that stays text."""

import io
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from math import isfinite
from numbers import Real
from os import fsync
from pathlib import Path
from typing import Any, BinaryIO

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import cell_text, escape

Rows = Iterable[Iterable[object]]

# Without it, Excel reads CSV in the machine's own code page.
BYTE_ORDER_MARK = "\ufeff"

# Any separator is quoted, since a spreadsheet splits on the one that its locale prefers.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_lines(headers: Sequence[str], rows: Rows, separator: str = ",") -> Iterator[str]:
    """A table as CSV, a row at a time. None and NaN are blank."""
    for row in chain([headers], rows):
        yield separator.join(map(csv_cell, row)) + "\n"


def csv_cell(value: object) -> str:
    text = escape(cell_text(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def spreadsheet_bytes(extension: str, headers: Sequence[str], rows: Rows) -> bytes:
    """A file for a person to open: "xlsx", or "csv" that begins with a byte order mark."""
    if extension == "csv":
        return "".join(chain(BYTE_ORDER_MARK, csv_lines(headers, rows))).encode()
    file = io.BytesIO()
    write_workbook(file, {"Sheet1": chain([headers], rows)}, "The table")
    return file.getvalue()


def write_table(path: str | Path, headers: Sequence[str], rows: Rows) -> None:
    """Write xlsx or TSV if the name ends so, and otherwise CSV."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix == ".xlsx":
            write_workbook(file, {"Sheet1": chain([headers], rows)}, str(path))
        else:
            lines = csv_lines(headers, rows, "\t" if suffix == ".tsv" else ",")
            file.writelines(map(str.encode, lines))


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once all of it is on the disk."""
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            with draft.open("xb") as file:
                if target.is_file():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Check that its folder exists and that no other program has it open."
        message = f"The file cannot be written: {error.strerror}."
        problem = Problem(message, remedy, code="unwritable_file")
        raise InputError(problem, str(path)) from None


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, one short of what a float can need."""

    def __format__(self, specification: str) -> str:
        return cell_text(float(self))


def write_workbook(file: BinaryIO, sheets: Mapping[str, Rows], name: str) -> None:
    """Write a sheet for each table, whose first row is its header. Errors speak of `name`."""
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        as_text = book.add_format({"num_format": "@"})
        for title, rows in sheets.items():
            _fill(book.add_worksheet(title), rows, as_text, name)


def _fill(sheet: Any, rows: Rows, as_text: Any, name: str) -> None:
    sheet.freeze_panes(1, 0)
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if isinstance(value, Real) and not isinstance(value, bool) and isfinite(value):
                failed = sheet.write_number(row, column, _Exact(value))
            elif (text := cell_text(value)).startswith("<r>"):
                # As one string, XlsxWriter would take this for its own markup.
                failed = sheet.write_rich_string(row, column, "<", "r", text[2:], as_text)
            else:
                failed = text and sheet.write_string(row, column, text, as_text)
            if failed:
                message = "The table has more rows, columns or text than a workbook holds."
                problem = Problem(message, "Use CSV.", f"line {row + 1}", code="limit_exceeded")
                raise InputError(problem, name)
