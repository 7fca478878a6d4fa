"""The rows of an item file (IFILE), fixed-width or delimited, with or without headings."""

import csv
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import dropwhile
from typing import NamedTuple

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import unescape
from itembank.formats.winsteps.anchor_file import decimal, leading_numbers
from itembank.formats.winsteps.control import Line

_SEPARATOR = re.compile(r'\w[" ]*([\t,;|])')
_ROW = re.compile(r'[\s;",]*\d+"? *([\t,;| ]) *"?[-+−]?[\d.]')
_NOTHING = re.compile(r'[\s,|]*+("?;|[\s,|"]*$)')
_SPELLINGS = {
    **dict.fromkeys(["ST", "STTS", "STAT"], "STATUS"),
    **dict.fromkeys(["MODLSE", "REALSE", "S.E.", "SE"], "ERROR"),
    **dict.fromkeys(["IN.MSQ", "IN.MS", "INMSQ", "IN.MNSQ"], "INFIT"),
    **dict.fromkeys(["PTME", "PTMA", "PTBS", "PTBE", "PTBSE", "PTBSA", "CORR"], "CORRELATION"),
    **dict.fromkeys(["G", "GROUP"], "GROUPING"),
}
_FIRST = (
    *("ENTRY", "MEASURE", "STATUS", "COUNT", "SCORE", "ERROR"),
    *("INFIT", "IN.ZSTD", "OUT.MSQ", "OUT.ZSTD", "DISPLACE", "CORRELATION"),
)
# Every version writes at least this many numbers, so a file without headings is known by them.
_LEAST_NUMBERS = len(_FIRST)
_TITLE_LINES = 20


class Row(NamedTuple):
    """An item's cells by column name."""

    cells: dict[str, str]
    place: str

    def number(self, name: str) -> Decimal | None:
        """A cell's number, if it has one."""
        return decimal(self.cells.get(name, ""))

    def value(self, name: str) -> float:
        """A cell's number, or NaN."""
        number = self.number(name)
        return float("nan" if number is None else number)


def is_item_file(lines: Sequence[Line]) -> bool:
    """Whether these lines have an item file's heading, or start with one of its rows."""
    if _heading(lines) is not None:
        return True
    first = next((line.text for line in lines[:_TITLE_LINES] if _ROW.match(line.text)), "")
    cells = re.split(r"[\s,]+", first.replace('"', "").lstrip("; \t"))
    return (
        leading_numbers(cells) >= _LEAST_NUMBERS
        and "." in cells[1]
        and bool(re.fullmatch(r"-?[0-5]", cells[2]))
        and float(cells[3].replace("−", "-")) >= 0
    )


def item_rows(lines: Sequence[Line]) -> list[Row]:
    """Every item's row, including those that Winsteps puts behind a semicolon."""
    if (top := _heading(lines)) is None:
        heading, body = "", list(dropwhile(lambda line: not _ROW.match(line.text), lines))
    else:
        heading, body = lines[top].text, list(lines[top + 1 :])
    body = [line for line in body if _ROW.match(line.text) or not _NOTHING.match(line.text)]
    if not body:
        message = "There are no rows under the heading."
        raise InputError(Problem(message, "Add the items.", code="empty_input"))
    found = _SEPARATOR.search(heading) if heading else _ROW.match(body[0].text)
    separator = found[1].strip(" ") if found else ""
    rows = [_split(line, separator) for line in body]
    names = _guessed_names(rows) if top is None else _split(lines[top], separator)
    names = [_SPELLINGS.get(name.upper(), name.upper()) for name in names]
    if not separator and "NAME" in names:
        rows = _with_whole_names(body, names.index("NAME"), heading)
    return [
        Row(dict(zip(names, row, strict=False)), line.place)
        for row, line in zip(rows, body, strict=True)
    ]


def _heading(lines: Sequence[Line]) -> int | None:
    """The line that starts as Winsteps' heading does, or has its first columns in any order."""
    for number, line in enumerate(lines[:_TITLE_LINES]):
        words = re.findall(r"[\w.]+", line.text.upper())
        if words[:2] == ["ENTRY", "MEASURE"] or {"ENTRY", "MEASURE", "COUNT", "SCORE"} <= {*words}:
            return None if {"ID", "PROMPT", "DIFFICULTY"} & {*words} else number
    return None


def _split(line: Line, separator: str) -> list[str]:
    text = re.sub(r"^ *;[ \t,]*", "", line.text)
    if not separator:
        return text.split()
    try:
        first, *rest = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        message, remedy = "A cell is too long.", "Shorten it."
        raise InputError(Problem(message, remedy, line.place, code="limit_exceeded")) from None
    return [unescape(first.strip()).lstrip("; "), *(unescape(cell.strip()) for cell in rest)]


def _guessed_names(rows: list[list[str]]) -> list[str]:
    """After the numbers may come the group, the model and the recoding, and then the name."""
    numbers = min(map(leading_numbers, rows))
    middle = [""] * (numbers - len(_FIRST))
    for model in (numbers, numbers + 1):
        if all(row[model : model + 1] == ["R"] for row in rows):
            recoded = all(len(row) > model + 2 and len(row[model + 1]) == 1 for row in rows)
            middle = [""] * (model - 1 - len(_FIRST)) + ["GROUPING", "MODEL"] + [""] * recoded
    return [*_FIRST, *middle, "NAME"]


def _with_whole_names(body: Sequence[Line], before: int, heading: str) -> list[list[str]]:
    """Names may hold blanks. Where they stand under NAME, that says more than a count of fields."""
    texts = [line.text.rstrip() for line in body]
    at = heading.upper().rfind("NAME")
    left = [text[:at].lstrip("; \t").split() for text in texts]
    aligned = at > 0 and all(text[at - 1 : at] in " " for text in texts)
    if (
        aligned
        and len(set(map(len, left))) == 1
        and any(text[at : at + 1].strip() for text in texts)
    ):
        return [
            [*(row + [""] * before)[:before], text[at:].strip()]
            for row, text in zip(left, texts, strict=True)
        ]
    return [text.lstrip("; \t").split(None, before) for text in texts]
