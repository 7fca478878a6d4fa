"""Lists of item measures (IAFILE) and of thresholds (SAFILE, SFILE)."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from cat.bank import MOST_STEPS
from cat.errors import InputError, Problem
from itembank.formats.tables.cells import parse_number, quoted
from itembank.formats.winsteps.control import Line, entries
from itembank.formats.winsteps.rescoring import ALONE

# Each category's threshold. The bottom category's is a dummy.
Thresholds = dict[int, Decimal]
RIGHT_WRONG: Thresholds = {0: Decimal(), 1: Decimal()}

_LARGEST = 1e9
_SEMICOLONS = re.compile(r"\d+(;[-+]?[\d.,]+)+")


class Scale(NamedTuple):
    """A user's scale: its units per logit, and its measure of 0 logits."""

    units: float = 1.0
    origin: float = 0.0

    def steps(self, measure: Decimal, thresholds: Thresholds) -> list[float]:
        """An item's steps in logits. Adding in decimal keeps every digit that was written."""
        return [
            (float(measure + thresholds[category]) - self.origin) / self.units
            for category in sorted(thresholds)[1:]
        ]


def decimal(text: str) -> Decimal | None:
    """The number in a field, exactly as it is written."""
    number = parse_number(text)
    if number is None or abs(number) > _LARGEST:
        return None
    return Decimal(text.replace(",", ".").replace("−", "-")) if number else Decimal()


def fields(text: str) -> list[str]:
    """A line's fields before any comment. Commas separate them only where blanks do not."""
    text = text.replace('"', "").strip()
    if _SEMICOLONS.fullmatch(text):
        return text.split(";")
    text = text.partition(";")[0]
    return (text.replace(",", " ") if re.match(r"[^\s,]*,", text) else text).split()


def leading_numbers(cells: Sequence[str]) -> int:
    """How many fields are numbers, counting the first whatever it is."""
    return 1 + len(list(takewhile(lambda cell: decimal(cell) is not None, cells[1:])))


def read_measures(lines: Sequence[Line], size: int) -> dict[int, Decimal]:
    """The anchored measures by item position. An item's first mention counts."""
    measures: dict[int, Decimal] = {}
    for cells, place in _rows(lines):
        if len(cells) < 2 or (measure := decimal(cells[1])) is None:
            remedy = "Give an entry number, then a measure, as in 7 -1.25."
            message = "The anchor has no measure."
            raise InputError(Problem(message, remedy, place, code="no_measure"))
        for item in entries(cells[0], size, place):
            measures.setdefault(item, measure)
    return measures


def read_thresholds(
    lines: Sequence[Line], groups: dict[int, str], size: int
) -> dict[int, Thresholds]:
    """The thresholds by item position. One item's stand for the rest of its group."""
    shared: Thresholds = {}
    own: dict[int, Thresholds] = {}
    for cells, place in _rows(lines):
        *which, category, value = ["", *cells[: min(leading_numbers(cells), 3)]]
        if not category.isdecimal() or len(category) > 4 or (threshold := decimal(value)) is None:
            message = f"{quoted(' '.join(cells))} is not a threshold."
            remedy = "Give a category and its threshold, after an entry number if items differ."
            raise InputError(Problem(message, remedy, place, code="invalid_value"))
        items = entries(which[-1], size, place) if which[-1] else None
        for table in [shared] if items is None else [own.setdefault(k, {}) for k in items]:
            table.setdefault(int(category), threshold)
    for table in filter(None, (shared, *own.values())):
        if not 2 <= len(table) <= MOST_STEPS + 1 or table[min(table)]:
            message = f"The thresholds of categories {min(table)} to {max(table)} are incomplete."
            raise InputError(
                Problem(
                    message, "List every category, the bottom one with 0.", code="missing_value"
                )
            )
    by_group = {groups.get(item, ALONE): own[item] for item in reversed(own)}
    by_group.pop(ALONE, None)
    found = {item: own.get(item) or by_group.get(group) or shared for item, group in groups.items()}
    return {item: table for item, table in found.items() if table}


def _rows(lines: Sequence[Line]) -> Iterator[tuple[list[str], str]]:
    """The lines' fields, past any headings."""
    started = False
    for text, place in lines:
        cells = fields(text)
        if cells and (started := started or cells[0][0].isdigit()):
            yield cells, place
