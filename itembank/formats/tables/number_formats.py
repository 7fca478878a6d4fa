"""A value as a spreadsheet displays it under a number format (ECMA-376, part 1, 18.8.31).

Only the formats that every spreadsheet displays alike are followed. A workbook does not store its
author's locale, so the decimal mark is a point and the thousands separator a comma.
"""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

GENERAL = "General"
# The formats that a workbook names only by number. The rest of them depend on the locale.
BUILT_IN = {
    0: GENERAL,
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    37: "#,##0 ;(#,##0)",
    38: "#,##0 ;[Red](#,##0)",
    39: "#,##0.00;(#,##0.00)",
    40: "#,##0.00;[Red](#,##0.00)",
    49: "@",
}
MAX_FORMAT_LENGTH = 255

# A spreadsheet keeps 15 significant digits, and rounds a half away from zero.
DIGITS = 15
_ROUNDING = Context(prec=2_000, rounding=ROUND_HALF_UP)
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|E[+-]|.', re.IGNORECASE | re.DOTALL)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_CURRENCY = re.compile(r"\[\$([^-]*)(-[0-9A-F]{1,5}|-[a-z]{2,3}-[A-Z-]+)?\]", re.IGNORECASE)
_UNQUOTED = re.compile(r"[^\w\[\]\"\\*]")

# A section is matched by its shape, which has a character for each token: L stands for a literal,
# G for General and E for an exponent's mark.
_GENERAL = r"(?P<general>[G@])"
_FRACTION = r"(?:(?P<mixed>[#0]) +)?[#?]+/(?P<denominator>\?+|#+|[1-9]\d*)"
_DECIMAL = (
    r"(?=\.?[#0?])(?P<whole>(?:,?[#0?])*)(?P<point>\.(?P<decimals>0*[#?]*))?"
    r"(?:(?P<thousands>,+)|E(?P<exponent>0+))?"
)
_SHAPE = re.compile(rf"[L %]*(?P<number>{_GENERAL}|{_FRACTION}|{_DECIMAL}|)[L %]*")


class UnsupportedFormatError(ValueError):
    """We cannot tell what a spreadsheet displays."""


def format_general(number: float) -> str:
    """A number with no format of its own, however wide its column: 0.1 + 0.2 is 0.3."""
    value = Decimal(f"{number + 0.0:.{DIGITS}g}")
    return f"{value:f}" if -10 < value.adjusted() < DIGITS else f"{value:E}"


def format_number(number: float, code: str) -> str:
    """A number under a format, whose sections are for positive numbers, negative ones and 0."""
    sections = _sections(code)[:3]
    if len(sections) > 1 and "@" in sections[-1][0]:
        sections = sections[:-1]
    index = 1 if number < 0 else 2 if number == 0 else 0
    shape, tokens = sections[index if index < len(sections) else 0]
    if not (parts := _SHAPE.fullmatch(shape)):
        raise UnsupportedFormatError
    value = Decimal(f"{abs(number):.{DIGITS}g}").scaleb(2 * shape.count("%"))
    if parts["general"]:
        digits = format_general(float(value))
    elif parts["denominator"]:
        digits = _fraction(value, parts)
    else:
        digits = _decimal(value, parts) if parts["number"] else ""
    sign = "-" if number < 0 and len(sections) == 1 and re.search("[1-9]", digits) else ""
    start, end = parts.span("number")
    return " ".join("".join([sign, *tokens[:start], digits, *tokens[end:]]).split())


def format_text(text: str, code: str) -> str:
    """Text under a format. Only a last section with @, or a fourth one, applies to it."""
    sections = _sections(code)
    shape, tokens = sections[-1]
    if "G" in shape or ("@" not in shape and len(sections) < 4):
        return text
    return "".join(text if mark == "@" else own for mark, own in zip(shape, tokens, strict=True))


@lru_cache(1_024)
def _sections(code: str) -> list[tuple[str, list[str]]]:
    """The shape of each section, and the text of each of its tokens."""
    if not 0 < len(code) <= MAX_FORMAT_LENGTH:
        return [("!", [""])]
    sections: list[list[tuple[str, str]]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(_read_token(token))
    return [("".join(mark for mark, _ in one), [text for _, text in one]) for one in sections]


def _read_token(token: str) -> tuple[str, str]:
    """A token's mark in a shape, and its text. No shape that we follow has the mark "!"."""
    if token in "0123456789#?.,/%@ ":
        return token, token
    if token.upper() in ("GENERAL", "E+"):
        return token[0].upper(), ""
    if len(token) > 1 and token[0] in '"\\':
        text = token[1:-1] if token[0] == '"' else token[1:]
        return " " if text == " " else "L", text
    if currency := _CURRENCY.fullmatch(token):
        return "L", currency[1]
    if token[0] in "_*" or _COLOUR.fullmatch(token):  # padding and colour
        return "L", ""
    return "L" if _UNQUOTED.fullmatch(token) else "!", token


def _decimal(value: Decimal, parts: re.Match[str]) -> str:
    whole, decimals = parts["whole"], parts["decimals"] or ""
    value = value.scaleb(-3 * len(parts["thousands"] or ""))
    unit, exponent = Decimal(1).scaleb(-len(decimals)), ""
    if parts["exponent"]:
        if whole != "0":
            raise UnsupportedFormatError
        power = Context(len(decimals) + 1, ROUND_HALF_UP).plus(value).adjusted() if value else 0
        value, exponent = value.scaleb(-power), f"E{power:+0{len(parts['exponent']) + 1}}"
    before, _, after = f"{_ROUNDING.quantize(value, unit):f}".partition(".")
    before = before.lstrip("0").zfill(len(whole.replace(",", "").lstrip("#?")))
    if "," in whole:
        before = re.sub(r"\B(?=(\d{3})+$)", ",", before)
    if not (after := after.rstrip("0").ljust(decimals.count("0"), "0")) and parts["point"]:
        raise UnsupportedFormatError  # Excel leaves the point standing, and LibreOffice does not
    return before + (f".{after}" if after else "") + exponent


def _fraction(value: Decimal, parts: re.Match[str]) -> str:
    """Spreadsheets choose different fractions for a value that none of them equals."""
    exact, pattern = Fraction(value), parts["denominator"]
    if pattern.isdecimal():
        denominator = int(pattern)
    else:
        denominator = exact.limit_denominator(10 ** len(pattern) - 1).denominator
    numerator = round(exact * denominator)
    if abs(Fraction(numerator, denominator) - exact) > exact / 10 ** (DIGITS - 2):
        raise UnsupportedFormatError
    if not parts["mixed"]:
        return f"{numerator}/{denominator}"
    whole, rest = divmod(numerator, denominator)
    shown = str(whole) if whole or not rest or parts["mixed"] == "0" else ""
    return f"{shown} {rest}/{denominator}".lstrip() if rest else shown
