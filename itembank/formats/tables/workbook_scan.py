"""A pass over a workbook's XML before it is loaded, a piece at a time.

calamine loads a sheet as a full rectangle, and copies a shared string into every cell that shows
it. So a small file can take all the memory there is, and its size must be worked out beforehand.
It also hides formulas' errors, which only the XML tells.
"""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError

from cat.errors import InputError, Problem, refuse
from itembank.formats.tables.cells import is_missing
from itembank.formats.tables.grid import MOST_CHARACTERS, LimitError, check_limit
from itembank.formats.tables.workbook_xml import (
    CHUNK,
    Addresses,
    column_letters,
    column_number,
    pieces,
)

MOST_UNPACKED_BYTES = 1024**3
MOST_SHEET_CELLS = 30_000_000
MAX_SHEET_ROWS = 1_048_576
MAX_CELLS_IN_GAPS = 3_000_000
MAX_STYLE_BYTES = 64 * 2**20
# A shorter text costs little more than its cell does.
LONG_TEXT_BYTES = 100
MAX_LONG_TEXT_BYTES = 256 * 2**20

STYLES = "xl/styles.xml"
PICTURE = Problem(
    "A picture in a workbook is not read.",
    "Delete it. For a question, save it as a file, name that in the cell as in "
    "![A triangle](triangle.png), and zip the two files together.",
    code="unsupported_format",
)

# A cell need not give its address, and then both groups are empty.
_FILLED_CELL = re.compile(
    rb"<(?:\w+:)?c(?:\s[^<>]*?\br=[\"']([A-Z]{1,8})(\d{1,10})[^<>]*+|\s[^<>]*+|)(?<!/)>"
)
STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si ?/>")
_STRING_COUNT = re.compile(rb"uniqueCount=[\"'](\d{1,30})")
_STRING_USE = re.compile(rb"t=[\"']s[\"'][^<>]*>\s*<(?:\w+:)?v>\s*0*(\d+)")
_TAG = re.compile(rb"<[^<>]*>")
_VALUE = re.compile(rb"(?:<f[^<>]*>(?:[^<]*</f>)?)?<v>(#[A-Z0-9/_!?]{1,20})<")
_DAMAGE = (
    CalamineError,
    ExpatError,
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn whatever a damaged workbook raises into one refusal."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE:
        message = "The file is not an xlsx workbook, or is damaged."
        raise InputError(
            Problem(message, "Save it again, as xlsx or CSV.", code="damaged_file")
        ) from None


def scan_workbook(data: bytes) -> None:
    """Refuse a workbook that is past a limit, or in which a formula gives an error."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_parts(archive)
        long_texts = _long_texts(archive)
        text_bytes = 0
        for part in archive.infolist():
            extent, errors = _Extent(), list[Problem]()
            with closing(pieces(archive, part)) as xml_pieces:
                for xml in xml_pieces:
                    extent.add(xml)
                    if long_texts:
                        uses = Counter(_STRING_USE.findall(xml))
                        text_bytes += sum(n * long_texts.get(text, 0) for text, n in uses.items())
                        _check_text(text_bytes)
                    if b't="e"' in xml:
                        errors += _formula_errors(xml)
            refuse(errors)


class _Extent:
    """The rows and columns of a sheet that hold anything, each with one of its cells."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._columns: dict[int, int] = {}
        self._cells = self._last_row = 0
        self._addresses = Addresses()

    def add(self, xml: bytes) -> None:
        if not (cells := _FILLED_CELL.findall(xml)):
            return
        if b"" in dict(cells):
            cells = _FILLED_CELL.findall(self._addresses.add_to(xml))
        self._cells += len(cells)
        columns, rows = dict(cells), {row: letters for letters, row in cells}
        numbers = {letters: column_number(letters) for letters in columns}
        places = [(int(row), numbers[letters]) for row, letters in rows.items()]
        places += [(int(row), numbers[letters]) for letters, row in columns.items()]
        self._rows.update(places)
        self._columns.update((column, row) for row, column in places)
        self._last_row = max(self._last_row, max(places, default=(0, 0))[0])
        self._check()

    def _check(self) -> None:
        height, width = self._last_row, max(self._columns, default=0)
        if height * width - len(self._rows) * len(self._columns) > MAX_CELLS_IN_GAPS:
            is_below = height * len(self._columns) > width * len(self._rows)
            row, column = (
                (height, self._rows[height]) if is_below else (self._columns[width], width)
            )
            message = "This cell is filled, far from the rest of its sheet."
            remedy = "Delete it, or the empty rows and columns before it."
            raise LimitError(
                Problem(
                    message, remedy, f"cell {column_letters(column)}{row}", code="limit_exceeded"
                )
            )
        check_limit(height, MAX_SHEET_ROWS, "rows in a sheet")
        size = max(height * width, self._cells)
        check_limit(size, MOST_SHEET_CELLS, "cells up to the last filled one of a sheet")


def _check_parts(archive: zipfile.ZipFile) -> None:
    """calamine would also open an ods file, whose rows can each stand for a million."""
    names, parts = archive.namelist(), archive.infolist()
    usual = all(part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts)
    if "xl/workbook.xml" not in names or "content.xml" in names or not usual:
        raise zipfile.BadZipFile
    check_limit(sum(part.file_size for part in parts), MOST_UNPACKED_BYTES, "bytes unpacked")
    if STYLES in names:
        check_limit(archive.getinfo(STYLES).file_size, MAX_STYLE_BYTES, "bytes of styles")


def _long_texts(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """The length of each long shared string, by its number as a cell writes it."""
    lengths: dict[bytes, int] = {}
    for part in archive.infolist():
        if part.filename.lower().endswith("sharedstrings.xml"):
            count, rest = 0, b""
            with closing(pieces(archive, part)) as xml_pieces:
                for xml in xml_pieces:
                    stated = _STRING_COUNT.search(xml, 0, 2_000) if not count else None
                    *strings, rest = STRING_END.split(rest + xml)
                    for number, string in enumerate(strings, count):
                        if len(string) > LONG_TEXT_BYTES:
                            lengths[b"%d" % number] = len(_TAG.sub(b"", string).lstrip(b"\r\n"))
                    count += len(strings)
                    check_limit(int(stated[1]) if stated else count, MOST_SHEET_CELLS, "texts")
                    if len(rest) > 2 * CHUNK:
                        check_limit(len(rest), MOST_CHARACTERS, "characters in one cell")
    return {number: size for number, size in lengths.items() if size > LONG_TEXT_BYTES}


def _check_text(size: int) -> None:
    if size > MAX_LONG_TEXT_BYTES:
        message = f"The workbook's cells hold more than {MAX_LONG_TEXT_BYTES:,} bytes of text."
        remedy = "Look for a long text that was filled down a column."
        raise LimitError(Problem(message, remedy, code="limit_exceeded"))


def _formula_errors(xml: bytes) -> Iterator[Problem]:
    """Cells such as #DIV/0!, which would be loaded as blanks. #N/A does mean a blank."""
    for cell in _FILLED_CELL.finditer(xml):
        if b't="e"' in cell[0] and (value := _VALUE.match(xml, cell.end())):
            error = value[1].decode()
            place = f"cell {(cell[1] + cell[2]).decode()}" if cell[1] else ""
            if b" vm=" in cell[0]:  # Excel stores a picture in a cell as an error with metadata
                yield replace(PICTURE, place=place)
            elif not is_missing(error):
                message = f"A formula gives the error {error}."
                yield Problem(message, "Correct or clear it.", place, code="invalid_value")
