"""Markdown to HTML that is safe to put in a page. The libraries load on first use.

A picture's address in the HTML is a placeholder, which `show_images` fills in.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from cat.bank import Image
from cat.errors import InputError, Problem
from itembank.formats.tables.cells import quoted
from itembank.questions.bidi import Direction, direction_of
from itembank.questions.mathml import ATTRIBUTES, TAGS, mathml

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from nh3 import Cleaner

    from itembank.questions.literal import Ambiguity

IMAGE_MARK = "!["

_PLACEHOLDER = re.compile(r'<img src="image:([^"]*)"')
OUTSIDE = re.compile(r"[a-zA-Z][\w+.-]*:|/|\.\.(/|$)")
# Every text that has `ambiguities` matches this.
MAYBE_AMBIGUOUS = re.compile(
    r"\*[^*]*\*|_[^_]*_|#(?<!##)\s|\]\((?!https?:)|&[A-Za-z]+;|\\[\\.\"'{}?/,;^@]"
    r"|\n\s*-(?!\s*[^\W\d]{2})|\n(?:\t| [ \t])|\$(?<=\S\$)[A-Za-z_({]"
)
# A block of code that is fenced, or is indented below an opening sentence.
_CODE_BLOCK = re.compile(
    r"^```\w*\n(?:(?!.*```).*\n)*+```$"
    r"|\A([A-Z].*+)(?<![)\]]:)(?<![{\s])\n\n(?:(?: {4}|\t).*+\n*+)++",
    re.MULTILINE,
)
# Emphasis on whole words, a product of numbers, a blank that stands alone, and a picture.
_UNAMBIGUOUS = re.compile(
    r"(?<!\S)(?:(\*\*?)[^\W_][^*_\\&\[\n]*(?<!\s)\1|_[A-Z][a-z][A-Za-z0-9 ]*(?<! )_)"
    r"(?=[.,:;?!]?(?:\s|$))|(?<!\S)_+(?=\s|[.?]?\Z)|(?<=\d)\*(?=\d)|!\[[^\[\]]*\]\([^()]*\)"
)
_DIRECTED = {"p", "ul", "ol", "table", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_PLAIN = {"thead", "tbody", "tr", "em", "strong", "code", "pre", "br", "hr"}


class Content(NamedTuple):
    """The pictures that a text names, and whatever keeps it from being shown as it was meant."""

    images: list[str]
    problems: list[Problem]


def block_html(markdown: str, side: Direction | None = None) -> str:
    """Paragraphs, lists and tables, as in a prompt. They are wrapped if they start on the right.

    The `side` that they start on is by default that of their first word.
    """
    from itembank.questions.direction import direct_blocks, plain_text

    tokens = _parser().parse(markdown)
    side = side or direction_of(plain_text(tokens)) or "ltr"
    direct_blocks(tokens, side)
    html = _html(tokens).replace("<pre>", '<pre dir="ltr">')
    return f'<div dir="rtl">{html}</div>' if side == "rtl" else html


def inline_html(markdown: str, side: Direction = "ltr") -> str:
    """One run of text, so that an option such as "> 5" or "1." is no quotation or list.

    It states its direction, unless that and the `side` of what is around it are both left to right.
    """
    from itembank.questions.direction import direct_inline, plain_text

    tokens = _parser().parseInline(markdown)
    direction = direction_of(plain_text(tokens)) or "ltr"
    direct_inline(tokens[0], direction)
    html = _html(tokens)
    return f'<span dir="{direction}">{html}</span>' if "rtl" in (direction, side) else html


def shown_text(markdown: str, *, inline: bool) -> str:
    """The words that a text shows, with one character in place of a formula, code or a picture."""
    from itembank.questions.direction import plain_text

    return plain_text(_parse(markdown, inline))


def show_images(html: str, images: Mapping[str, Image], prefix: str) -> str:
    """Give each picture its address: the prefix, and then the digest of its content."""

    def addressed(placeholder: re.Match[str]) -> str:
        image = images.get(unquote(placeholder[1]))
        return f'<img src="{escape(prefix)}{image.digest}"' if image else "<img"

    return _PLACEHOLDER.sub(addressed, html) if "<img" in html else html


def is_plain(markdown: str) -> bool:
    """A quick test that there is no formula, picture or table to `inspect`."""
    has_table = "|" in markdown and "\n" in markdown
    return not (has_table or "$" in markdown or r"\(" in markdown or IMAGE_MARK in markdown)


def inspect(markdown: str, *, inline: bool) -> Content:
    """Check a text as `block_html` or `inline_html` would read it."""
    if _is_sound_line(markdown):
        return Content([], [])
    tokens = _parse(markdown, inline)
    images, problems = [], list(_overfull_rows(tokens, markdown))
    for token in _flat(tokens):
        try:
            if token.type == "formula":
                _formula(token)
            elif token.type == "image":
                images.append(_checked_name(token))
        except InputError as error:
            problems += error.problems
    return Content(images, problems)


def ambiguities(markdown: str, *, inline: bool) -> list["Ambiguity"]:
    """The pieces of a text that may have been meant either as markup or as typed."""
    if not MAYBE_AMBIGUOUS.search(markdown):
        return []
    from itembank.questions.literal import AMBIGUITIES
    from itembank.questions.syntax import without_formulas

    # Parsing is slow, and most texts with such signs have only the plainest uses of them.
    prose = markdown if inline else _CODE_BLOCK.sub(r"\1\n~\n", markdown)
    if not MAYBE_AMBIGUOUS.search(_UNAMBIGUOUS.sub("~", without_formulas(prose))):
        return []
    env: dict[str, list[Ambiguity]] = {}
    (_parser().parseInline if inline else _parser().parse)(markdown, env)
    return list(dict.fromkeys(env.get(AMBIGUITIES, ())))


def _parse(markdown: str, inline: bool) -> list["Token"]:
    return _parser().parseInline(markdown) if inline else _parser().parse(markdown)


def _is_sound_line(markdown: str) -> bool:
    """Whether this is one line with no picture or faulty formula, which takes no parsing to see."""
    from itembank.questions.syntax import possible_formulas

    if IMAGE_MARK in markdown or not markdown.isprintable():
        return False
    try:
        for source, apart in possible_formulas(markdown):
            mathml(source, apart)
    except InputError:
        return False
    return True


def file_name(path: str) -> str:
    """A path in one spelling, whichever system it was typed or zipped on."""
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


def _name(image: "Token") -> str:
    return file_name(unquote(str(image.attrs["src"])))


def _checked_name(image: "Token") -> str:
    name = _name(image)
    shown = quoted(unquote(str(image.attrs["src"])))
    if OUTSIDE.match(name) or "\0" in name:
        message = f"The picture {shown} is outside the bank's folder."
        remedy = "Put it beside the bank file or in a folder there, as in images/map.png."
        raise InputError(Problem(message, remedy, code="unsafe_path"))
    if not image.content.strip():
        message = f"The picture {shown} has no alternative text."
        remedy = "Describe it for those who cannot see it: ![A right triangle](triangle.png)."
        raise InputError(Problem(message, remedy, code="invalid_markup"))
    return name


def _overfull_rows(tokens: Sequence["Token"], markdown: str) -> Iterator[Problem]:
    """Markdown drops the cells that a table's header has no column for."""
    lines, width = re.split(r"\r\n?|\n", markdown), 0
    for token in tokens:
        width = 0 if token.type == "table_open" else width + (token.type == "th_open")
        if token.type == "tr_open" and token.map and width:
            row = lines[token.map[0]].strip("> \t").strip("|")
            if len(re.split(r"(?<!\\)\|", row)) > width:
                message = f"The table row {quoted(row)} has more cells than the header."
                yield Problem(
                    message,
                    r"Add a column, or write \| for a bar within a cell.",
                    code="invalid_markup",
                )


def _flat(tokens: Sequence["Token"]) -> Iterator["Token"]:
    for token in tokens:
        yield from (token.children or ()) if token.type == "inline" else (token,)


def _formula(token: "Token") -> str:
    """The span scrolls if the formula is too wide, and from the formula's own start."""
    apart = token.markup == "$$"
    classes = "formula display" if apart else "formula"
    math = mathml(token.content, apart)
    direction = "rtl" if ' dir="rtl"' in math.partition(">")[0] else "ltr"
    return f'<span dir="{direction}" class="{classes}">{math}</span>'


def _html(tokens: Sequence["Token"]) -> str:
    from markdown_it.common.utils import unescapeAll

    for token in _flat(tokens):
        if token.type == "th_open":
            token.attrSet("scope", "col")
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.type == "image":
            alt = escape(unescapeAll(token.content))
            token.content = f'<img src="image:{quote(_name(token))}" alt="{alt}">'
            token.type = "html_inline"
        elif token.type == "formula":
            try:
                token.content, token.type = _formula(token), "html_inline"
            except InputError:
                token.type = "code_inline"
    html = _parser().renderer.render(tokens, _parser().options, {})
    return _cleaner().clean(html).strip()


@cache
def _parser() -> "MarkdownIt":
    from itembank.questions.syntax import new_parser

    return new_parser()


@cache
def _cleaner() -> "Cleaner":
    from nh3 import Cleaner

    attributes = {
        **dict.fromkeys(TAGS, ATTRIBUTES),
        **{tag: {"dir"} for tag in _DIRECTED},
        "span": {"dir", "class"},
        "ol": {"dir", "start"},
        "li": {"value"},
        "th": {"class", "scope"},
        "td": {"class"},
        "a": {"href", "title"},
        "img": {"src", "alt"},
    }
    schemes = {"http", "https", "mailto", "image"}
    return Cleaner(tags={*attributes, *_PLAIN}, attributes=attributes, url_schemes=schemes)
