"""A workbook's questions as their author sees them. Its other cells are read by value."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

from cat.errors import Problem
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.notes import note
from itembank.formats.tables.cells import is_missing, parse_number
from itembank.formats.tables.number_formats import format_general
from itembank.formats.tables.table import Table
from itembank.formats.tables.workbook_scan import PICTURE
from itembank.responses import name_some

_DISPLAYED = frozenset({"prompt", *OPTIONS, "dont_know", "key", "tolerance"})
# A display with any of these means something other than its digits do.
_CHANGES_MEANING = re.compile("[%/\u00b2\u00b3\u00b9\u2070-\u209c]")
_FIGURE = re.compile(r"(?:\d[\d,]*(?:\.\d+)?|\.\d+)(?:E[+-]?\d{1,3})?", re.IGNORECASE)
_WIDE = Context(prec=MAX_PREC)
_DRAWING = replace(PICTURE, message="A picture, shape, equation or chart lies over the questions.")


def read_as_displayed(
    table: Table, names: Sequence[str], columns: Mapping[str, list[str]]
) -> Iterator[Problem]:
    """Put what each question's cells display into `columns`, and yield what cannot be read so."""
    if table.sheet is None or "prompt" not in columns:
        return
    for cell in dict.fromkeys(table.sheet.drawings(below=table.header_line)):
        yield replace(_DRAWING, place=f"cell {cell}")
    emphasised = []
    wanted = [column for column, name in enumerate(names) if name in _DISPLAYED]
    for row, column, display in table.displays(wanted):
        name = names[column]
        if display.problem:
            yield display.problem
        elif name in ("key", "tolerance"):
            cells = {name: texts[row] for name, texts in columns.items()}
            columns[name][row] = _scored_against(cells, name, display.text)
        else:
            columns[name][row] = display.text
            emphasised += [table.address(row, column)] * display.has_emphasis
    if emphasised:
        note(
            "A workbook's bold, italics and underlining are not read, so write **bold** or "
            f"*italics* where they matter: {name_some(emphasised)}."
        )


def _scored_against(cells: Mapping[str, str], name: str, displayed: str) -> str:
    """A number keeps every digit. A key that must be met exactly also accepts those on display."""
    number = parse_number(cells[name])
    is_text = cells.get("kind", "").lower() == "text"
    if is_text or number is None or displayed == cells[name] or _CHANGES_MEANING.search(displayed):
        return displayed
    exact = format_general(number)
    has_rule = not all(is_missing(cells.get(rule, "")) for rule in ("tolerance", "credit"))
    if has_rule or not (figure := _FIGURE.search(displayed)):
        return exact
    seen = Decimal(figure[0].replace(",", "")).copy_sign(Decimal(exact))
    # A format may also scale a number, as to thousands.
    is_rounded = (
        seen != Decimal(exact) and Decimal(exact).quantize(seen, ROUND_HALF_UP, _WIDE) == seen
    )
    return f"{format_general(float(seen))}|{exact}" if is_rounded else exact
