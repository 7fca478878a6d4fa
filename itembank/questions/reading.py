"""Numbers and words as people type them. What is read never depends on the right answer."""

import re
import unicodedata
from fractions import Fraction

from cat.errors import InputError, Problem

LONGEST_ANSWER = 200

_DASHES = dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d", "-")
_APOSTROPHES = dict.fromkeys("\u2018\u2019\u02bc", "'")
_PUNCTUATION = str.maketrans(
    _DASHES | _APOSTROPHES | dict.fromkeys("\u201c\u201d\u201e", '"') | {"\u2044": "/"}
)
# The Arabic decimal mark, thousands mark and comma.
_ARABIC_MARKS = str.maketrans("\u066b\u066c\u060c", ".',")
# Unicode's compatibility form would turn 10² into 102, and 1½ into 11/2.
_RAISED = "\u00b2\u00b3\u00b9\u2070-\u207f"
_FRACTIONS = "\u00bc-\u00be\u2150-\u215e"
_FRACTION_SIGN = re.compile(f"[{_FRACTIONS}]")
_FOLDABLE = re.compile(f"[^{_RAISED}{_FRACTIONS}]+")

_ONE_GROUP = re.compile(r"([+-]? ?0*[1-9]\d{0,2})([.,])(\d{3})")
# The languages that write a thousand as 1.000, less the regions where they do not.
_GROUPS_WITH_POINT = re.compile(
    r"(az|bs|ca|da|de|el|es|eu|gl|hr|id|is|it|mk|nl|pt|ro|sl|sq|sr|tr|vi)"
    r"(?!-(ch|li|do|gt|hn|mx|ni|pa|pe|pr|sv|us)\b)\b",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"(?:(\d+) )?(\d+) ?/ ?(0*[1-9]\d*)")
_POWER = re.compile(r"(.+?)(?:[eE]| ?[x*\u00d7] ?10\^)([+-]?\d{1,3})")
# Groups are of three digits or, in South Asia, of two before the last three.
_DECIMAL = re.compile(
    r"(?P<whole>\d*|[1-9]\d{0,2}(?P<group>[ ,.'])(?:\d{3}(?P=group))*\d{3}"
    r"|[1-9]\d?(?:,\d\d)+(?P<lakh>,)\d{3})(?:(?P<mark>[.,])(?P<part>\d*))?"
)


def read_text(typed: str, *, case_sensitive: bool = False) -> str:
    """The form in which words are compared, whatever their spacing, Unicode form and case."""
    text = _plain(typed)
    if not case_sensitive:
        # Folding leaves a second dot on the Turkish capital İ.
        text = unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", text)


def read_number(typed: str, language: str | None = None) -> Fraction:
    """The exact value of a decimal or a fraction, or `InputError` unless it has just one."""
    spelt = _FRACTION_SIGN.sub(
        lambda sign: f" {unicodedata.normalize('NFKC', sign[0])} ", _plain(typed)
    )
    text = " ".join(spelt.translate(_PUNCTUATION).translate(_ARABIC_MARKS).split())
    _refuse_two_ways(text, language)
    if (size := _size(re.sub(r"^[+-] ?", "", text))) is None:
        remedy = "Type one number in digits, with a point or comma for decimals, and no unit."
        raise InputError(
            Problem("This cannot be read as a number.", remedy, code="invalid_response")
        )
    return -size if text.startswith("-") else size


def _refuse_two_ways(text: str, language: str | None) -> None:
    """A lone mark before three digits may set off thousands. Only a point as in 3.142 is safe."""
    if not (found := _ONE_GROUP.fullmatch(text)):
        return
    whole, mark, part = found.groups()
    if part.endswith("0"):
        decimal = text.rstrip("0").removesuffix(mark)
    elif mark == "," or _GROUPS_WITH_POINT.match(language or ""):
        decimal = f"{text}0"
    else:
        return
    name = "comma" if mark == "," else "point"
    remedy = f"Type {whole}{part} if the {name} marks thousands, or {decimal} if it marks decimals."
    raise InputError(Problem(f"{text} can be read in two ways.", remedy, code="invalid_response"))


def _plain(typed: str) -> str:
    """One line, in one Unicode form, with ASCII digits and nothing invisible."""
    if len(typed) > LONGEST_ANSWER:
        remedy = f"Type at most {LONGEST_ANSWER} characters."
        raise InputError(Problem("The answer is too long.", remedy, code="invalid_response"))
    kinds = [" " if sign.isspace() else unicodedata.category(sign) for sign in typed]
    if "Cc" in kinds or "Cs" in kinds:
        raise InputError(
            Problem(
                "The answer holds a character that is not text.",
                "Retype it.",
                code="invalid_response",
            )
        )
    visible = "".join(sign for sign, kind in zip(typed, kinds, strict=True) if kind != "Cf")
    text = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), visible)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text).translate(_PUNCTUATION)
    if not text.strip():
        raise InputError(
            Problem("The answer is blank.", "Type an answer.", code="invalid_response")
        )
    return " ".join(text.split())


def _size(text: str) -> Fraction | None:
    if fraction := _FRACTION.fullmatch(text):
        whole, above, below = fraction.groups()
        part = Fraction(int(above), int(below))
        # In 1 100/200, the space may as well mark thousands.
        return None if whole and (part >= 1 or len(above) == 3) else int(whole or 0) + part
    if power := _POWER.fullmatch(text):
        size = None if "," in power[1] and _ONE_GROUP.fullmatch(power[1]) else _decimal(power[1])
        return None if size is None else size * Fraction(10) ** int(power[2])
    return _decimal(text)


def _decimal(text: str) -> Fraction | None:
    """A single point or comma is tried as the decimal mark first."""
    found = _DECIMAL.fullmatch(text)
    if not found or (found["mark"] and found["mark"] in (found["group"], found["lakh"])):
        return None
    whole, part = re.sub(r"\D", "", found["whole"]), found["part"] or ""
    return Fraction(int(whole + part), 10 ** len(part)) if whole or part else None
