"""Telling a sound picture from one that is broken, too large, or able to act."""

import hashlib
import io
import re
from typing import NoReturn
from xml.parsers import expat

from cat.bank import Image
from cat.errors import InputError, Problem
from itembank.formats.tables.cells import quoted

LARGEST_IMAGE = 10 * 2**20
MOST_PIXELS = 25_000_000

_RASTERS = ("PNG", "JPEG", "GIF", "WEBP")
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<")
_SVG = "http://www.w3.org/2000/svg"
# Drawing programs keep notes in namespaces of their own. Browsers act only on these.
_LIVE = re.compile(r"http://www\.w3\.org/(2000/svg|1999/xhtml|1998/Math|1999/XSL|2001/XInclude)")
_DRAWING = re.compile(
    "svg|g|defs|symbol|use|switch|title|desc|metadata|style|image|view|marker|pattern|mask|clipPath"
    "|path|rect|circle|ellipse|line|polyline|polygon|text|tspan|textPath"
    "|linearGradient|radialGradient|stop|filter|fe[A-Z][A-Za-z]+"
)
_OWN_ADDRESS = re.compile(r"#|data:image/(png|jpeg|gif|webp)[;,]")
_OUTSIDE_STYLE = re.compile(r"""@import|url\(\s*+["']?+(?!#|data:)""", re.IGNORECASE)


def checked_image(data: bytes) -> Image:
    """The picture in a file, whose type its content decides, or else `InputError`."""
    check_image_size(len(data))
    media_type = _svg_type(data) if _XML.match(data) else _raster_type(data)
    return Image(hashlib.sha256(data).hexdigest(), media_type, data)


def check_image_size(size: int) -> None:
    """Refuse a file past the limit, which is best done before it is read."""
    if size > LARGEST_IMAGE:
        raise InputError(
            Problem(
                f"It has more than {LARGEST_IMAGE:,} bytes.",
                "Scale it down.",
                code="limit_exceeded",
            )
        )


def _raster_type(data: bytes) -> str:
    from PIL import Image as pillow

    too_large = Problem(
        f"It has more than {MOST_PIXELS:,} pixels.", "Scale it down.", code="limit_exceeded"
    )
    try:
        with pillow.open(io.BytesIO(data), formats=_RASTERS) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise pillow.DecompressionBombError
            if picture.format == "PNG":
                picture.verify()
            else:
                picture.draft(None, (1, 1))
                picture.load()
            # A camera's JPEG with a second frame is an MPO to Pillow.
            return f"image/{picture.format}".lower().replace("mpo", "jpeg")
    except (pillow.DecompressionBombError, pillow.DecompressionBombWarning):
        raise InputError(too_large) from None
    except Exception:  # Each decoder fails in its own way.
        message = "It is damaged, or is not a PNG, JPEG, GIF, WebP or SVG file."
        raise InputError(
            Problem(message, "Save it again as one of these.", code="invalid_picture")
        ) from None


def _svg_type(data: bytes) -> str:
    """An SVG may only draw, since a person can open it as a page of its own."""
    elements: list[str] = []
    styles: list[str] = []

    def opened(element: str, attributes: dict[str, str]) -> None:
        elements.append(element)
        space, _, tag = element.rpartition(" ")
        if _LIVE.match(space) and not (space == _SVG and _DRAWING.fullmatch(tag)):
            _refuse_svg(f"the element {quoted(tag)}")
        for attribute, value in attributes.items():
            name = attribute.rpartition(" ")[2].lower()
            if attribute.lower().startswith("on") and " " not in attribute:
                _refuse_svg(f"the attribute {quoted(name)}")
            if (name == "href" and not _OWN_ADDRESS.match(value)) or _OUTSIDE_STYLE.search(value):
                _refuse_svg(f"the outside address {quoted(value)}")

    def text(part: str) -> None:
        if elements[-1] == f"{_SVG} style":
            styles.append(part)

    def instruction(target: str, _: str) -> None:
        if target != "xpacket":
            _refuse_svg(f"the instruction {quoted(target)}")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.CharacterDataHandler = opened, text
    parser.ProcessingInstructionHandler = instruction
    parser.EntityDeclHandler = lambda *_: _refuse_svg("an entity declaration")
    parser.AttlistDeclHandler = lambda *_: _refuse_svg("an attribute declaration")
    try:
        parser.Parse(data, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(
            Problem(f"It is a damaged SVG ({error}).", "Save it again.", code="invalid_picture")
        ) from None
    if elements[0] != f"{_SVG} svg":
        remedy = f'An SVG starts with <svg xmlns="{_SVG}">.'
        raise InputError(
            Problem(
                "It is not a picture that a browser would draw.", remedy, code="invalid_picture"
            )
        )
    if _OUTSIDE_STYLE.search("".join(styles)):
        _refuse_svg("a style with an outside address")
    return "image/svg+xml"


def _refuse_svg(what: str) -> NoReturn:
    message = f"An SVG may only draw, and this one has {what}."
    raise InputError(Problem(message, "Export it as plain SVG, or as PNG.", code="invalid_picture"))
