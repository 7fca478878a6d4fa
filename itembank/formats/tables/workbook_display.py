"""What a sheet displays beyond its cells' values, which are all that calamine reads.

That is number formats, raised and lowered text, and the pictures that lie over the cells.
"""

import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, islice
from typing import NamedTuple
from xml.etree.ElementTree import Element

from cat.errors import Problem
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.grid import check_limit
from itembank.formats.tables.number_formats import (
    BUILT_IN,
    DIGITS,
    GENERAL,
    UnsupportedFormatError,
    format_general,
    format_number,
    format_text,
)
from itembank.formats.tables.workbook_scan import (
    MAX_LONG_TEXT_BYTES,
    PICTURE,
    STRING_END,
    STYLES,
    refusing_damage,
)
from itembank.formats.tables.workbook_xml import (
    Addresses,
    column_letters,
    column_number,
    elements,
    parse_fragment,
    pieces,
    related,
)

_WORKBOOK = "xl/workbook.xml"
_CELL = (
    rb"<(?:\w+:)?c\b([^<>]*?)\sr=[\"'](%b)(\d+)[\"']([^<>]*+)(?<!/)>"
    rb"((?:[^<]++|<(?!/?(?:\w+:)?c\b))*+)"
)
_NO_ADDRESS = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^<>]*?\br=)")
_ATTRIBUTE = re.compile(rb"\b(\w+)=[\"']([^\"']*)")
_VALUE = re.compile(rb"<(?:\w+:)?v>\s*([^<\s]+)")
_STRING_START = re.compile(rb"<(?:\w+:)?si\b[^<>]*>")
# The functions with which Excel, Google Sheets and WPS put a picture in a cell.
_PICTURE_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^<>]*>[^<]*?\b(?:IMAGE|DISPIMG)\(")
_ESCAPE = re.compile(r"_x(00[0-9A-F]{2})_")
_SYMBOL_FONT = re.compile(r"Symbol|W(ing|eb)dings.*|MT Extra", re.IGNORECASE)
# The blocks of Unicode that hold superscripts and subscripts.
_SCRIPT_BLOCKS = (
    range(0xB2, 0xBA),
    range(0x2B0, 0x2E4),
    range(0x1D2C, 0x1DC0),
    range(0x2070, 0x209D),
    range(0x2C7C, 0x2C7E),
)
# These look the same on the line and above it.
_UNMOVED = " \xa0\n°′″'*®™"
_UNCOMPUTED = Problem(
    "The workbook has no value for this cell's formula.",
    "Open it in a spreadsheet program, and save it again.",
    code="missing_value",
)


class Display(NamedTuple):
    """What a cell displays. With a `problem`, that cannot be told as text."""

    text: str = ""
    problem: Problem | None = None
    has_emphasis: bool = False  # some of its words are bold, italic or underlined


class _Font(NamedTuple):
    script: str = "baseline"
    struck: bool = False
    symbols: str = ""  # the font's name, if it draws letters as other signs
    emphasis: tuple[bool, ...] = (False, False, False)

    @property
    def is_plain(self) -> bool:
        return self.script == "baseline" and not self.struck and not self.symbols


class _Style(NamedTuple):
    number_format: str = GENERAL
    font: _Font = _Font()

    @property
    def keeps_text(self) -> bool:
        return self.font.is_plain and format_text("text", self.number_format).strip() == "text"


@dataclass(frozen=True)
class Sheet:
    """A sheet of a workbook that is within the limits. Rows and columns count from 1."""

    data: bytes
    name: str

    def displays(
        self, rows: Sequence[int], values: Mapping[int, Sequence[str]]
    ) -> Iterator[tuple[int, int, Display]]:
        """The cells that display something other than their `values`, which are by column.

        Each comes with its index in `rows`, and its column.
        """
        indices = {row: index for index, row in enumerate(rows)}
        with refusing_damage(), zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            reader = _CellReader(archive)
            for row, column, attributes, content in _cells(archive, self._part(archive), values):
                if (index := indices.get(row)) is not None:
                    display = reader.read(attributes, content, values[column][index])
                    if display:
                        yield index, column, display

    def drawings(self, below: int) -> Iterator[str]:
        """The cell at which each picture, shape, equation or chart starts, if it passes a row."""
        with refusing_damage(), zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            tags = {"twoCellAnchor", "oneCellAnchor", "absoluteAnchor"}
            for part in sorted(set(related(archive, self._part(archive), "drawing").values())):
                for anchor in elements(archive, part, tags):
                    # An anchor counts from 0. One that names no cell is taken to be under the row.
                    row = int(anchor.findtext("from/row", str(below))) + 1
                    column = int(anchor.findtext("from/col", "0")) + 1
                    if int(anchor.findtext("to/row", str(row))) + 1 > below:
                        yield f"{column_letters(column)}{row}"

    def _part(self, archive: zipfile.ZipFile) -> str:
        parts = related(archive, _WORKBOOK, "worksheet")
        for sheet in elements(archive, _WORKBOOK, {"sheet"}):
            if sheet.get("name") == self.name and sheet.get("id") in parts:
                return parts[sheet.attrib["id"]]
        raise zipfile.BadZipFile


def _cells(
    archive: zipfile.ZipFile, part: str, columns: Collection[int]
) -> Iterator[tuple[int, int, bytes, bytes]]:
    """The row, column, other attributes and content of the filled cells in some columns."""
    letters = [column_letters(column).encode() for column in columns]
    numbers = {own: column_number(own) for own in letters}
    cell, addresses = re.compile(_CELL % b"|".join(letters)), Addresses()
    with closing(pieces(archive, part)) as xml:
        for piece in xml:
            addressed = addresses.add_to(piece) if _NO_ADDRESS.search(piece) else piece
            for before, column, row, after, content in cell.findall(addressed):
                yield int(row), numbers[column], before + after, content


class _CellReader:
    """Reads cells by the styles and shared strings of their workbook."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._styles, self._rich = _styles(archive), dict(_rich_strings(archive))
        self._kind = lru_cache(4_096)(self._read_attributes)
        self._rich_text = lru_cache(256)(_rich_text)

    def read(self, attributes: bytes, content: bytes, value: str) -> Display | None:
        """What a cell displays, or None if that is just its value."""
        kind, style, keeps_text = self._kind(attributes)
        if b"(" in content and _PICTURE_FORMULA.search(content):
            return Display(problem=PICTURE)
        if not value:
            return Display(problem=_UNCOMPUTED) if kind == b"n" and b"f>" in content else None
        if kind in (b"b", b"e", b"d"):
            return None
        stored = _VALUE.search(content) if kind == b"n" or self._rich else None
        if kind == b"n" and stored:
            is_general = keeps_text and style.number_format == GENERAL
            if is_general and len(value) <= DIGITS and "e" not in value:
                return None
            return _number(float(stored[1]), style)
        rich = self._rich.get(stored[1], b"") if kind == b"s" and stored else content
        if b"rPr" in rich:
            return self._rich_text(rich, style, value)
        return None if keeps_text else _text([(value, style.font)], style, value)

    def _read_attributes(self, attributes: bytes) -> tuple[bytes, _Style, bool]:
        named = dict(_ATTRIBUTE.findall(attributes))
        number = int(named.get(b"s") or 0)
        style = self._styles[number] if 0 <= number < len(self._styles) else _Style()
        return named.get(b"t", b"n"), style, style.keeps_text


def _styles(archive: zipfile.ZipFile) -> list[_Style]:
    """The styles that cells name by number. Formats and fonts come before them in the part."""
    formats, fonts, styles = dict(BUILT_IN), list[_Font](), list[_Style]()
    for one in chain.from_iterable(elements(archive, STYLES, {"numFmts", "fonts", "cellXfs"})):
        if one.tag == "numFmt":
            formats[int(one.get("numFmtId", 0))] = one.get("formatCode") or GENERAL
        elif one.tag == "font":
            fonts.append(_font(one))
        elif one.tag == "xf":
            code, font = formats.get(int(one.get("numFmtId", 0)), ""), int(one.get("fontId", 0))
            styles.append(_Style(code, fonts[font] if 0 <= font < len(fonts) else _Font()))
    return styles


def _font(font: Element) -> _Font:
    settings = {setting.tag: setting.get("val", "true") for setting in font}
    struck, *emphasis = (
        settings.get(tag, "0") not in ("0", "false", "none") for tag in ("strike", "b", "i", "u")
    )
    name = settings.get("name") or settings.get("rFont", "")
    symbols = name if _SYMBOL_FONT.fullmatch(name) else ""
    return _Font(settings.get("vertAlign", "baseline"), struck, symbols, tuple(emphasis))


def _rich_strings(archive: zipfile.ZipFile) -> Iterator[tuple[bytes, bytes]]:
    """The XML of each shared string that has fonts of its own, by its number."""
    for part in islice(related(archive, _WORKBOOK, "sharedStrings").values(), 1):
        count, size, rest = 0, 0, b""
        with closing(pieces(archive, part)) as xml:
            for piece in xml:
                *strings, rest = STRING_END.split(rest + piece)
                for number, string in enumerate(strings, count):
                    if b"rPr" in string:
                        size += len(string)
                        check_limit(size, MAX_LONG_TEXT_BYTES, "bytes of rich text")
                        yield b"%d" % number, _STRING_START.split(string)[-1]
                count += len(strings)


def _run(run: Element, cell_font: _Font) -> tuple[str, _Font]:
    text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), run.findtext("t", ""))
    own = run.find("rPr")
    return text.replace("\r\n", "\n"), cell_font if own is None else _font(own)


def _rich_text(xml: bytes, style: _Style, value: str) -> Display:
    return _text([_run(run, style.font) for run in parse_fragment(xml).iter("r")], style, value)


def _number(number: float, style: _Style) -> Display:
    try:
        text = format_number(number, style.number_format)
    except UnsupportedFormatError:
        return _unclear(format_general(number), style)
    return Display(text) if style.font.is_plain else _text([(text, style.font)], _Style(), text)


def _unclear(value: str, style: _Style) -> Display:
    named = f"the format {quoted(style.number_format)}" if style.number_format else "its format"
    message = f"It is unclear what the cell displays: {value} in {named}."
    remedy = "Format the cell as text, and type it again."
    return Display(problem=Problem(message, remedy, code="ambiguous_input"))


def _text(runs: Sequence[tuple[str, _Font]], style: _Style, value: str) -> Display:
    """Text in its fonts. Unicode has the raised and lowered forms of digits and of most letters."""
    if style.number_format.count("@") > 1:  # the text would be repeated, perhaps past the limits
        return _unclear(quoted(value), style)
    visible = [(text, font) for text, font in runs if text.strip()]
    for text, font in visible:
        if problem := _font_problem(text, font):
            return Display(problem=problem)
    if any(not font.is_plain for _, font in visible):
        value = "".join(text.translate(_scripts(font.script)) for text, font in runs).strip()
    has_emphasis = len({font.emphasis for _, font in visible}) > 1
    return Display(format_text(value, style.number_format).strip(), None, has_emphasis)


def _font_problem(text: str, font: _Font) -> Problem | None:
    if font.struck:
        message = f"{quoted(text)} is struck out, and would be read as if it were not."
        return Problem(message, "Delete it, or take the line off it.", code="unsupported_format")
    if font.symbols and re.search(r"[^\s\d+=<>().,]", text):
        message = f"{quoted(text)} is drawn as other signs by the font {font.symbols}."
        remedy = "Type the signs themselves, such as π, in an ordinary font."
        return Problem(message, remedy, code="unsupported_format")
    forms = _scripts(font.script)
    if forms and not all(ord(sign) in forms for sign in text):
        example = "$x^{1/2}$" if font.script == "superscript" else "$K_{c}$"
        message = f"{quoted(text)} is a {font.script} that plain text cannot hold."
        remedy = f"Write it as a formula, such as {example}, in an ordinary font."
        return Problem(message, remedy, code="unsupported_format")
    return None


@cache
def _scripts(script: str) -> dict[int, str]:
    """Each character's form as a superscript or a subscript. Text on the baseline has none."""
    if not (tag := {"superscript": "<super>", "subscript": "<sub>"}.get(script)):
        return {}
    forms = {ord(sign): sign for sign in _UNMOVED}
    for sign in map(chr, chain(*_SCRIPT_BLOCKS)):
        if unicodedata.decomposition(sign).startswith(tag):
            forms[ord(unicodedata.normalize("NFKC", sign))] = forms[ord(sign)] = sign
    return forms | dict.fromkeys(map(ord, "-–"), forms[ord("−")])
