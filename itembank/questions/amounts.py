"""A number with its sign or unit, as an author writes it in a key."""

import re
from typing import NamedTuple

_DIGIT = "\\d¼-¾⅐-⅞"
_AMOUNT = re.compile(
    r"(?P<minus>[-−]?)(?P<before>(?:[A-Za-z] ?|[A-Z]{2})?[^\w\s.,+\-−]{1,2}|[A-Z]{3} |Rs\.?|) ?"
    rf"(?P<figure>[-+−]?[.,]?[{_DIGIT}](?:[{_DIGIT}.,'/ ]*[{_DIGIT}])?)"
    r" ?(?P<after>(?:[^\d\s]+(?: [^\d\s]+)?[23]?)?)"
)


class Amount(NamedTuple):
    """`unit` is whatever stands before and after the figure, such as $, %, cm or x =."""

    figure: str
    unit: str


def amount_in(text: str) -> Amount | None:
    if not (found := _AMOUNT.fullmatch(text.strip())):
        return None
    return Amount(found["minus"] + found["figure"], found["before"] + found["after"])
