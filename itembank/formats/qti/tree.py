"""XML in one spelling for every version of QTI, read so that it can reach and exhaust nothing."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.grid import check_limit

LARGEST_XML = 64 * 2**20
MOST_PARTS = 2_000_000
DEEPEST = 100

OLD_QTI = Problem(
    "This is QTI 1.2, which Canvas and some others export, and which is a different format.",
    "Export or convert it as QTI 2.1, 2.2 or 3.0.",
    code="unsupported_format",
)
_OLD_ROOT = "questestinterop"
_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,2})?")


def parse(data: bytes) -> Element:
    """The root, with `choiceInteraction` and `qti-choice-interaction` as `choiceinteraction`."""
    check_limit(len(data), LARGEST_XML, "bytes of XML")
    check_limit(data.count(b"<") + data.count(b"="), MOST_PARTS, "tags and attributes")
    builder, depth = TreeBuilder(), 0

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > DEEPEST:
            unfit(f"Its XML is nested more than {DEEPEST} deep.")
        builder.start(_plain(tag), {_plain(name): text for name, text in attributes.items()})

    def closed(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_plain(tag))

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, _check_doctype
    try:
        parser.Parse(data.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        unfit(f"It is not well-formed XML ({error}).", "Export it again, as UTF-8.")
    if (root := builder.close()).tag == _OLD_ROOT:
        raise InputError(OLD_QTI)
    return root


def unfit(message: str, remedy: str = "") -> NoReturn:
    """Give the reason why a file or an item is left out."""
    raise InputError(Problem(message, remedy, code="unsupported_format"))


def flag(element: Element, name: str, default: bool = False) -> bool:
    """An attribute that is true or false."""
    return element.get(name, str(default)).strip().lower() in ("true", "1")


def word(element: Element, name: str) -> str:
    """An attribute such as an identifier, or "" if it is absent."""
    return element.get(name, "").strip()


def number(text: str) -> Fraction:
    """The exact value of a number as XML writes it."""
    if not _NUMBER.fullmatch(text.strip()):
        unfit(f"{quoted(text)} stands where a number should.")
    return Fraction(text)


@lru_cache(1_024)
def _plain(name: str) -> str:
    return name.rpartition(":")[2].lower().removeprefix("qti-").replace("-", "")


def _check_doctype(name: str, system: str | None, public: str | None, has_subset: int) -> None:
    """Entities are declared nowhere else, and QTI has no use for them."""
    if name == _OLD_ROOT:
        raise InputError(OLD_QTI)
    if system or has_subset:
        unfit("It has a DOCTYPE, whose entities are never read.", "Remove the DOCTYPE.")
