"""A pass over a workbook's XML before it is loaded, a piece at a time.

calamine loads a sheet as a full rectangle, and copies a shared string into every cell that shows
it. So a small file can take all the memory there is, and its size must be worked out beforehand.
It also hides two things that only the XML tells: formulas' errors, and percentages.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing

from cat.errors import Problem, refuse
from itembank.formats.tables.cells import cell_text, is_missing
from itembank.formats.tables.grid import MOST_CHARACTERS, LimitError, check_limit

MOST_UNPACKED_BYTES = 1024**3
MOST_SHEET_CELLS = 30_000_000
MAX_SHEET_ROWS = 1_048_576
MAX_CELLS_IN_GAPS = 3_000_000
MAX_STYLE_BYTES = 64 * 2**20
# A shorter text costs little more than its cell does.
LONG_TEXT_BYTES = 100
MAX_LONG_TEXT_BYTES = 256 * 2**20

_CHUNK = 2**21
# A cell need not give its address, and then both groups are empty.
_FILLED_CELL = re.compile(
    rb"<(?:\w+:)?c(?:\s[^<>]*?\br=[\"']([A-Z]{1,8})(\d{1,10})[^<>]*+|\s[^<>]*+|)(?<!/)>"
)
_ROW_OR_CELL = re.compile(rb"<(?:\w+:)?(row|c)\b(?:[^<>]*?\br=[\"']([A-Z]{0,8})(\d{1,10}))?[^<>]*>")
_TO_LAST_CELL_END = re.compile(rb".*</(?:\w+:)?c>", re.DOTALL)
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si ?/>")
_STRING_COUNT = re.compile(rb"uniqueCount=[\"'](\d{1,30})")
_STRING_USE = re.compile(rb"t=[\"']s[\"'][^<>]*>\s*<(?:\w+:)?v>\s*0*(\d+)")
_TAG = re.compile(rb"<[^<>]*>")
_VALUE = re.compile(rb"(?:<f[^<>]*>(?:[^<]*</f>)?)?<v>(#[A-Z0-9/_!?]{1,20})<")
_PERCENT_FORMAT = re.compile(rb'numFmtId="(\d+)" formatCode="[^"<>%]*%')
_BUILT_IN_PERCENT_FORMATS = (b"9", b"10")
_STYLE = re.compile(rb"<(?:\w+:)?xf\b(?:[^<>]*?numFmtId=\"(\d+))?")
_STYLED_NUMBER = re.compile(
    rb' s="(\d{1,9})"(?: t="n")?>(?:<f[^<>]*>(?:[^<]*</f>)?)?<v>(-?[\d.]+(?:[eE][+-]?\d+)?)<'
)


def scan_workbook(data: bytes) -> frozenset[str]:
    """Refuse a workbook that is past a limit, or in which a formula gives an error.

    Returns the values of the cells that show as percentages: 0.05 where someone typed 5%.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_parts(archive)
        long_texts, styles = _long_texts(archive), _percent_styles(archive)
        percentages: set[str] = set()
        text_bytes = 0
        for part in archive.infolist():
            extent, errors = _Extent(), list[Problem]()
            with closing(_pieces(archive, part)) as pieces:
                for xml in pieces:
                    extent.add(xml)
                    if long_texts:
                        uses = Counter(_STRING_USE.findall(xml))
                        text_bytes += sum(n * long_texts.get(text, 0) for text, n in uses.items())
                        _check_text(text_bytes)
                    if b't="e"' in xml:
                        errors += _formula_errors(xml)
                    if styles and part.filename.startswith("xl/worksheets/"):
                        percentages.update(_percentages(xml, styles))
            refuse(errors)
    return frozenset(percentages)


class _Extent:
    """The rows and columns of a sheet that hold anything, each with one of its cells."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._columns: dict[int, int] = {}
        self._cells = self._last_row = self._row = self._column = 0

    def add(self, xml: bytes) -> None:
        if not (cells := _FILLED_CELL.findall(xml)):
            return
        self._cells += len(cells)
        if b"" in (columns := dict(cells)):
            places = list(self._count_places(xml))
        else:
            numbers = {letters: _column_number(letters) for letters in columns}
            rows = {row: letters for letters, row in cells}
            places = [(int(row), numbers[letters]) for row, letters in rows.items()]
            places += [(int(row), numbers[letters]) for letters, row in columns.items()]
        self._rows.update(places)
        self._columns.update((column, row) for row, column in places)
        self._last_row = max(self._last_row, max(places, default=(0, 0))[0])
        self._check()

    def _count_places(self, xml: bytes) -> Iterator[tuple[int, int]]:
        """A row or cell with no address comes next after the last."""
        for tag in _ROW_OR_CELL.finditer(xml):
            kind, letters, number = tag.groups()
            if kind == b"row":
                self._row, self._column = int(number or self._row + 1), 0
            else:
                self._column = _column_number(letters) if letters else self._column + 1
                if not tag[0].endswith(b"/>"):
                    yield int(number or self._row), self._column

    def _check(self) -> None:
        height, width = self._last_row, max(self._columns, default=0)
        if height * width - len(self._rows) * len(self._columns) > MAX_CELLS_IN_GAPS:
            is_below = height * len(self._columns) > width * len(self._rows)
            row, column = (
                (height, self._rows[height]) if is_below else (self._columns[width], width)
            )
            message = "This cell is filled, far from the rest of its sheet."
            remedy = "Delete it, or the empty rows and columns before it."
            raise LimitError(Problem(message, remedy, f"cell {_column_letters(column)}{row}"))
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


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Generator[bytes, None, None]:
    """A part's bytes, cut after a cell if there is one, and else before a tag."""
    rest = b""
    with archive.open(part) as file:
        while len(chunk := file.read(_CHUNK)) == _CHUNK:
            xml = rest + chunk
            cells = _TO_LAST_CELL_END.match(xml) if b"c>" in xml else None
            end = cells.end() if cells else xml.rfind(b"<")
            end = end if end > 0 else len(xml)
            yield xml[:end]
            rest = xml[end:]
    yield rest + chunk


def _long_texts(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """The length of each long shared string, by its number as a cell writes it."""
    lengths: dict[bytes, int] = {}
    for part in archive.infolist():
        if part.filename.lower().endswith("sharedstrings.xml"):
            count, rest = 0, b""
            with closing(_pieces(archive, part)) as pieces:
                for xml in pieces:
                    stated = _STRING_COUNT.search(xml, 0, 2_000) if not count else None
                    *strings, rest = _STRING_END.split(rest + xml)
                    for number, string in enumerate(strings, count):
                        if len(string) > LONG_TEXT_BYTES:
                            lengths[b"%d" % number] = len(_TAG.sub(b"", string).lstrip(b"\r\n"))
                    count += len(strings)
                    check_limit(int(stated[1]) if stated else count, MOST_SHEET_CELLS, "texts")
                    if len(rest) > 2 * _CHUNK:
                        check_limit(len(rest), MOST_CHARACTERS, "characters in one cell")
    return {number: size for number, size in lengths.items() if size > LONG_TEXT_BYTES}


def _check_text(size: int) -> None:
    if size > MAX_LONG_TEXT_BYTES:
        message = f"The workbook's cells hold more than {MAX_LONG_TEXT_BYTES:,} bytes of text."
        raise LimitError(Problem(message, "Look for a long text that was filled down a column."))


def _formula_errors(xml: bytes) -> Iterator[Problem]:
    """Cells such as #DIV/0!, which would be loaded as blanks. #N/A does mean a blank."""
    for cell in _FILLED_CELL.finditer(xml):
        if b't="e"' in cell[0] and (value := _VALUE.match(xml, cell.end())):
            error = value[1].decode()
            if not is_missing(error):
                place = f"cell {(cell[1] + cell[2]).decode()}" if cell[1] else ""
                yield Problem(f"A formula gives the error {error}.", "Correct or clear it.", place)


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    check_limit(archive.getinfo("xl/styles.xml").file_size, MAX_STYLE_BYTES, "bytes of styles")
    with archive.open("xl/styles.xml") as file:
        xml = file.read(MAX_STYLE_BYTES)
    formats = {*_BUILT_IN_PERCENT_FORMATS, *_PERCENT_FORMAT.findall(xml)}
    listed = _STYLE.findall(xml, max(xml.find(b"cellXfs"), 0))
    return {style for style, number in enumerate(listed) if number in formats}


def _percentages(xml: bytes, styles: set[int]) -> Iterator[str]:
    for cell in _STYLED_NUMBER.finditer(xml):
        if int(cell[1]) in styles and float(cell[2]):
            yield cell_text(float(cell[2]))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _column_letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (_column_letters(before) if before > 0 else "") + chr(ord("A") + last)
