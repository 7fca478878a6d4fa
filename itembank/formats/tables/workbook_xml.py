"""The XML inside a workbook, read a piece at a time so that no part is ever held whole."""

import posixpath
import re
import zipfile
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from itembank.formats.tables.grid import check_limit

CHUNK = 2**21
MAX_ELEMENT_TAGS = 500_000

_TO_LAST_CELL_END = re.compile(rb".*</(?:\w+:)?c>", re.DOTALL)
_ROW_OR_CELL = re.compile(
    rb"(<(?:\w+:)?(row|c))(?=[\s/>])(?=[^<>]*?\br=[\"']([A-Z]{0,8})(\d{1,10})|)"
)


def pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo | str) -> Generator[bytes, None, None]:
    """A part's bytes, cut after a cell if there is one, and else before a tag."""
    rest = b""
    with archive.open(part) as file:
        while len(chunk := file.read(CHUNK)) == CHUNK:
            xml = rest + chunk
            cells = _TO_LAST_CELL_END.match(xml) if b"c>" in xml else None
            end = cells.end() if cells else xml.rfind(b"<")
            end = end if end > 0 else len(xml)
            yield xml[:end]
            rest = xml[end:]
    yield rest + chunk


class Addresses:
    """Gives an address to each cell that has none: it comes next after the last."""

    def __init__(self) -> None:
        self._row = self._column = 0

    def add_to(self, xml: bytes) -> bytes:
        """The next piece of a sheet, with an address in every cell."""
        return _ROW_OR_CELL.sub(self._addressed, xml)

    def _addressed(self, tag: re.Match[bytes]) -> bytes:
        opening, kind, letters, number = tag.groups()
        if kind == b"row":
            self._row, self._column = int(number or self._row + 1), 0
            return opening
        self._column = column_number(letters) if letters else self._column + 1
        address = f' r="{column_letters(self._column)}{self._row}"'
        return opening if letters else opening + address.encode()


def column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def column_letters(number: int) -> str:
    """Undo `column_number`."""
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before > 0 else "") + chr(ord("A") + last)


class _Elements:
    """A parser that builds only the elements with some tags. Names lose their prefixes."""

    def __init__(self, tags: Collection[str]) -> None:
        self._tags, self._builder, self._depth, self._size = tags, TreeBuilder(), 0, 0
        self._found: list[Element] = []
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, xml: bytes) -> list[Element]:
        self._parser.Parse(xml)
        found, self._found = self._found, []
        return found

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if not self._depth:
            if tag not in self._tags:
                return
            self._builder, self._size = TreeBuilder(), 0
            self._parser.CharacterDataHandler = self._builder.data
        self._depth, self._size = self._depth + 1, self._size + 1
        check_limit(self._size, MAX_ELEMENT_TAGS, "tags in one part of a workbook")
        self._builder.start(tag, {key.rpartition(":")[2]: v for key, v in attributes.items()})

    def _end(self, name: str) -> None:
        if self._depth:
            element = self._builder.end(name.rpartition(":")[2])
            self._depth -= 1
            if not self._depth:
                self._found.append(element)
                self._parser.CharacterDataHandler = None

    def _refuse_doctype(self, *_: object) -> None:
        raise expat.ExpatError("A workbook declares no entities.")


def elements(archive: zipfile.ZipFile, part: str, tags: Collection[str]) -> Iterator[Element]:
    """The outermost elements with these tags, in order. A part that is absent has none."""
    if part in archive.namelist():
        parser = _Elements(tags)
        with closing(pieces(archive, part)) as xml:
            for piece in xml:
                yield from parser.feed(piece)


def parse_fragment(xml: bytes) -> Element:
    """An element around some XML that was cut out of a part."""
    return _Elements({"fragment"}).feed(b"<fragment>%b</fragment>" % xml)[0]


def related(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """The names of the parts of one kind that a part refers to, by relationship id."""
    folder, name = posixpath.split(part)
    names = {own.lower(): own for own in archive.namelist()}
    found = {}
    for link in elements(archive, f"{folder}/_rels/{name}.rels", {"Relationship"}):
        path = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        if link.get("Type", "").endswith(f"/{kind}") and path.lower() in names:
            found[link.get("Id", "")] = names[path.lower()]
            check_limit(len(found), len(names), "links between the parts of a workbook")
    return found
