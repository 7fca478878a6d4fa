"""The direction of plain text, and the parts of it that must be isolated to run the other way.

Left to itself, Unicode's bidirectional algorithm shows 10 - 3 in a Hebrew sentence as 3 - 10.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Direction = Literal["ltr", "rtl"]

# These stand in the text for a formula or a piece of code, and for a picture.
FORMULA, PICTURE = "\ufffc", "\ufffb"

_LRM, _RLM = "\u200e", "\u200f"
# Less Arabic's punctuation and digits.
_RTL_LETTERS = (
    "\u0590-\u05ff\u0610-\u061a\u0620-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
    f"\U00010800-\U00010fff\U0001e800-\U0001efff{_RLM}"
)
# Arithmetic in Arabic-Indic digits runs from the right. In Persian digits it does not.
_RTL = f"{_RTL_LETTERS}\u0660-\u0669"
_HAS_RTL = re.compile(f"[{_RTL}]")
_LTR_LETTER = rf"[^\W\d_{_RTL}]"
_WORD = re.compile(f"(?P<rtl>[{_RTL_LETTERS}]+)|{_LRM}|{_LTR_LETTER}+")
_RTL_PHRASE = re.compile(f"[{_RTL}](?:(?:(?!{_LTR_LETTER}).)*[{_RTL}])?")
_BETWEEN_RTL = re.compile(f"[^{_RTL}{PICTURE}]+")

_OPENING, _CLOSING = "([{", ")]}"
_STOPS = ".,;:?!\u060c\u061b\u061f"
# A sentence's punctuation, unless it is within a phrase in Latin letters; or a space between two
# numbers, unless they are one, as in 3 1/2 and 1 000.
_BREAK = re.compile(
    rf"(?<=\S)[{_STOPS}](?<!\.\.)(?<!\d!)\s(?!(?<={_LTR_LETTER}..){_LTR_LETTER})"
    r"|(?<=\d)\s+(?=\d)(?!\d+/\d|\d{3}\b)"
)
_SIGN = "-+\u2212\u00b1"
# From the first operand, with its sign, to the last, with its unit or a closing "= ?".
_EXPRESSION = re.compile(
    rf"(?:[{_SIGN}.#@$€£~¬√∠△<>≤≥\\/]*+(?=\S)[\w{FORMULA}(\[{{|□∞]|[\"'](?=\w.*[\"']))"
    rf"(?:.*[\w{FORMULA})\]}}|□∞])?"
    r"(?:\+\+|[%\u066a‰°#'′″€£$>⁺⁻]|(?<=\d)!|\+(?!\S))*+(?:\s*=(?:\s*[?\u061f]|\s*$))?"
)
_OPERATOR = r"(?:[+\u2212×÷=<>≤≥*/]|(?<=\s)-(?=\s))"
# An equation whose variables are right-to-left letters runs from the right as a whole.
_AFTER_VARIABLE = re.compile(rf"(?<=[{_RTL}])(?<![{_RTL}]{{2}})[²³\s]*{_OPERATOR}")
_BEFORE_VARIABLE = re.compile(rf"{_OPERATOR}\s*\d*$")
_VARIABLE = re.compile(rf"[{_RTL}](?![{_RTL}-])")


class Isolate(NamedTuple):
    start: int
    end: int
    direction: Direction


def has_rtl(text: str) -> bool:
    return not text.isascii() and bool(_HAS_RTL.search(text))


def direction_of(text: str) -> Direction | None:
    """That of the first word, or None if there is none.

    A variable or an abbreviation, such as x or DNA, is no word unless such words outnumber the
    right-to-left ones.
    """
    words = list(_WORD.finditer(text))
    rtl = sum(bool(word["rtl"]) for word in words)
    for word in words:
        if word["rtl"]:
            return "rtl"
        if not _is_symbol(word[0]):
            return "ltr"
        if rtl and len(word[0]) > 1 and len(words) > 2 * rtl:
            return "ltr"
    return "rtl" if has_rtl(text) else None


def may_be_rtl(line: str) -> bool:
    """Whether a line runs from the left for its first word's sake, though most are not like it."""
    first = _WORD.search(line) if has_rtl(line) else None
    if not first or first["rtl"] or _LRM in line or direction_of(line) == "rtl":
        return False
    words = list(_WORD.finditer(line))
    rtl = [word for word in words if word["rtl"]]
    return 2 * len(rtl) > len(words) and not re.search('[:"“«]', line[: rtl[0].start()])


def isolates(line: str, direction: Direction) -> Iterator[Isolate]:
    """The parts of a line that need a direction of their own, each before those within it."""
    if direction == "rtl":
        yield from _expressions(line, 0, len(line))
        return
    for phrase in _RTL_PHRASE.finditer(line):
        yield Isolate(*phrase.span(), "rtl")
        yield from _expressions(line, *phrase.span())


def _is_symbol(word: str) -> bool:
    return word != _LRM and word.lower() != word.upper() and word[1:] == word[1:].upper()


def _expressions(line: str, start: int, end: int) -> Iterator[Isolate]:
    for gap in _BETWEEN_RTL.finditer(line, start, end):
        first, last = gap.span()
        if _AFTER_VARIABLE.match(line, first) or (
            _VARIABLE.match(line, last) and _BEFORE_VARIABLE.search(line, first, last)
        ):
            continue
        # Hebrew joins a prefix to a number with a hyphen, which is no minus sign.
        first += first > start and line[first] == "-" and line[first - 1] != PICTURE
        for clause in _clauses(line, first, last):
            found = _EXPRESSION.search(line, *clause)
            if found and not found[0].isalnum():
                closes_quote = found[0].count('"') % 2 and line.startswith('"', found.end())
                yield Isolate(found.start(), found.end() + bool(closes_quote), "ltr")


def _clauses(line: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a stretch at each bracket that has no partner in it, and at each break outside a pair."""
    cuts: list[int] = []
    unclosed: list[int] = []  # where in `cuts` each open bracket is
    for place in range(start, end):
        if line[place] in _OPENING:
            unclosed.append(len(cuts))
            cuts.append(place)
        elif line[place] in _CLOSING and unclosed:
            del cuts[unclosed.pop() :]
        elif line[place] in _CLOSING or _BREAK.match(line, place, end):
            cuts.append(place)
    yield from zip([start, *(cut + 1 for cut in cuts)], [*cuts, end], strict=True)
