"""Formulas as the MathML that browsers draw, from LaTeX or from MathML itself."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import quoted
from itembank.questions.rules import RULES, has_plain_columns, marked, rule_declared, rule_marked

LONGEST_LATEX = 5_000
DEEPEST = 100

_TOKENS = {"mi", "mn", "mo", "ms", "mtext"}
_PARTS = {
    **dict.fromkeys(("mfrac", "mroot", "msub", "msup", "munder", "mover"), 2),
    **dict.fromkeys(("msubsup", "munderover"), 3),
}
TAGS = {
    *_TOKENS,
    *_PARTS,
    *("math", "mrow", "msqrt", "mstyle", "mspace", "mpadded", "mphantom", "menclose"),
    *("mtable", "mtr", "mtd", "mmultiscripts", "mprescripts", "none"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "mathsize", "mathcolor", "dir"),
    *("mathbackground", "form", "fence", "separator", "stretchy", "symmetric", "largeop"),
    *("movablelimits", "minsize", "maxsize", "lspace", "rspace", "accent", "accentunder"),
    *("linethickness", "width", "height", "depth", "voffset", "notation", "alttext"),
    *("columnalign", "columnspan", "rowspan", RULES),
}

_ENVIRONMENT = re.compile(r"(?:[pbBvV]|small)?matrix\*?|array|cases|split|align\*")
_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|let)(?![a-zA-Z])")
# The converter would print the extra space that a row asks for, as in \\[2pt].
_ROW_GAP = re.compile(r"(?<=\\\\)\[-?[\d.]+ ?(?:pt|em|ex|mm|cm)\]")
_ENTITY = re.compile(r"&#?\w+;")
# Browsers draw no `mathvariant` but "normal", so a styled letter must be its own character.
_ALPHABETS = {
    "bold": ("MATHEMATICAL BOLD",),
    "italic": ("MATHEMATICAL ITALIC",),
    "bold-italic": ("MATHEMATICAL BOLD ITALIC",),
    "double-struck": ("MATHEMATICAL DOUBLE-STRUCK", "DOUBLE-STRUCK"),
    "script": ("MATHEMATICAL SCRIPT", "SCRIPT"),
    "fraktur": ("MATHEMATICAL FRAKTUR", "BLACK-LETTER"),
    "sans-serif": ("MATHEMATICAL SANS-SERIF",),
    "monospace": ("MATHEMATICAL MONOSPACE",),
}


class _Unfit(Exception):
    """Why a formula cannot be shown as its author meant it."""


@lru_cache(4_096)
def mathml(source: str, display: bool) -> str:
    """A formula's MathML, which is yet to be cleaned, or else `InputError`."""
    try:
        root = _from_mathml(source) if re.match(r"<(\w+:)?math\b", source) else _from_latex(source)
        _fit(root, 0)
    except _Unfit as reason:
        message = f"The formula {quoted(source)} cannot be shown: {reason}."
        raise InputError(
            Problem(message, r"Correct it, or write \$ for a dollar sign.", code="invalid_markup")
        ) from None
    if display:
        root.set("display", "block")
    return tostring(root, encoding="unicode", short_empty_elements=False)


def _from_mathml(source: str) -> Element:
    try:
        return fromstring(_ENTITY.sub(lambda name: html.escape(html.unescape(name[0])), source))
    except (ParseError, ValueError) as error:
        raise _Unfit(f"it is not well-formed MathML ({error})") from None


def _from_latex(source: str) -> Element:
    from latex2mathml.converter import convert_to_element

    latex = re.sub(r"(\\(?:begin|end))\{align(?:ed)?\}", r"\1{align*}", source)
    # A bare % would start a comment, and hide the rest of the formula.
    latex = re.sub(r"(\\.)|%", lambda found: found[1] or r"\%", latex)
    latex = _ROW_GAP.sub("", latex)
    _check_latex(latex)
    try:
        root = convert_to_element(marked(latex))
    except Exception:  # The converter's errors have no common base.
        raise _Unfit("a part of it is missing, doubled or out of place") from None
    if not rule_marked(root):
        raise _Unfit(r"\hline belongs at the start of an array's row")
    for element in root.iter():
        text = element.text or ""
        if command := re.search(r"\\[a-zA-Z]+", text):
            raise _Unfit(f"{command[0]} is not known here")
        if (element.tag, text) == ("mi", "&") or element.get("linebreak") == "newline":
            raise _Unfit(r"& and \\ belong in an environment, such as \begin{aligned}")
        text = re.sub(r"\\([%$&#_{}])", r"\1", text)
        element.text = _ENTITY.sub(lambda name: html.unescape(name[0]), text)
    for row in list(root.iter("mrow")):
        row[:] = _spaced(row)
    return root


def _spaced(row: Element) -> Iterator[Element]:
    """The converter would set "sin x" as one word."""
    after_name = False
    for part in row:
        if after_name and part.tag in ("mi", "mn"):
            yield Element("mspace", width="0.17em")
        after_name = part.tag == "mi" and len(part.text or "") > 1
        yield part


def _check_latex(latex: str) -> None:
    """Refuse what the converter would pass over in silence, or take too long on."""
    if len(latex) > LONGEST_LATEX:
        raise _Unfit(f"it has more than {LONGEST_LATEX:,} characters")
    if macro := _MACRO.search(latex):
        raise _Unfit(f"{macro[0]} is not known here")
    for name in re.findall(r"\\(?:begin|end)\s*\{([^{}]*)\}", latex):
        if not _ENVIRONMENT.fullmatch(name):
            raise _Unfit(f"the environment {quoted(name)} is not known here")
    if not has_plain_columns(latex):
        raise _Unfit("an array's columns must be listed with l, c, r and |, as in {cc|c}")
    depth = 0
    for token in re.findall(r"\\.|[{}]", latex):
        if (depth := depth + (token == "{") - (token == "}")) < 0:
            break
    if depth:
        raise _Unfit("its braces do not pair up")


def _fit(element: Element, depth: int) -> None:
    """Check an element and all within it, and rewrite what browsers no longer draw."""
    if depth > DEEPEST:
        raise _Unfit(f"it is nested more than {DEEPEST} deep")
    element.tag = element.tag.rpartition("}")[2]
    if element.tag == "semantics":
        element.tag, element[:] = "mrow", element[:1]
    elif element.tag == "mfenced":
        _spell_out_fences(element)
    elif element.tag == "mtable":
        rule_declared(element)
    if element.tag not in TAGS:
        raise _Unfit(f"<{element.tag}> is not presentation MathML that browsers draw")
    if len(element) != _PARTS.get(element.tag, len(element)):
        raise _Unfit("a fraction, root or script lacks a part, or has one too many")
    element.attrib = {name: value for name, value in element.items() if name in ATTRIBUTES}
    if element.tag in _TOKENS:
        alphabets = _ALPHABETS.get(element.get("mathvariant", ""), ())
        element.text = "".join(_styled(letter, alphabets) for letter in element.text or "")
    elif any(text and text.strip() for text in (element.text, *(part.tail for part in element))):
        raise _Unfit(f"<{element.tag}> holds text that is in no <mi>, <mn>, <mo> or <mtext>")
    for part in element:
        _fit(part, depth + 1)


def _spell_out_fences(element: Element) -> None:
    def sign(text: str) -> Element:
        operator = Element("mo")
        operator.text = text
        return operator

    separators = "".join(element.get("separators", ",").split())
    parts = [sign(element.get("open", "("))]
    for place, part in enumerate(element):
        if place and separators:
            parts.append(sign(separators[min(place, len(separators)) - 1]))
        parts.append(part)
    element.tag, element[:] = "mrow", [*parts, sign(element.get("close", ")"))]


def _styled(letter: str, alphabets: tuple[str, ...]) -> str:
    for alphabet in alphabets:
        name = re.sub(r"LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
        try:
            return unicodedata.lookup(f"{alphabet} {name}")
        except KeyError:
            continue
    return letter
