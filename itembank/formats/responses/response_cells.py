"""What the cells of a response file hold: codes, letters, and the ways of saying no answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cat.arrays import Flags
from cat.errors import Problem
from itembank.formats.codes import parse_code, parse_letter
from itembank.formats.tables.cells import is_missing, parse_number, quoted
from itembank.formats.tables.table import Table
from itembank.interfaces import option
from itembank.responses import MISSING, declare_missing, ignore_it

Marks = NDArray[np.int16]

# A cell's mark is its code, or one of these. The letter with code k is marked LETTERS - k.
WRONG = -2
NOT_A_CODE = -3
LETTERS = -4

_TRUTH = {"true": 1, "false": 0}
_MOST_ROWS_NAMED = 5


@dataclass(frozen=True)
class Marker:
    """Reads cells, given the texts that are declared to mean no answer, or a wrong one."""

    missing: Sequence[str] = ()
    wrong: Sequence[str] = ()

    def marks(self, table: Table, columns: Sequence[int]) -> Marks:
        """Each cell's mark, with every distinct text read just once."""
        adjacent = columns[-1] - columns[0] + 1 == len(columns)
        cells = table.cells[:, slice(columns[0], columns[-1] + 1) if adjacent else columns]
        declared = dict.fromkeys(map(_comparable, self.missing), MISSING)
        declared |= dict.fromkeys(map(_comparable, self.wrong), WRONG)
        used = np.ones(int(cells.max()) + 1, np.bool_)
        if len(used) > cells.size // 1000:  # finding the texts in use is quicker than reading all
            used[:] = False
            used[cells] = True
        marks = np.zeros(len(used), np.int16)
        marks[used] = [_mark(table.texts[k], declared) for k in np.flatnonzero(used).tolist()]
        return marks[cells]


def _comparable(text: str) -> str | float:
    number = parse_number(text)
    return text.lower() if number is None else number


def _mark(text: str, declared: dict[str | float, int]) -> int:
    if declared and _comparable(text) in declared:
        return declared[_comparable(text)]
    if is_missing(text):
        return MISSING
    if letter := parse_letter(text):
        return LETTERS - letter
    code = parse_code(text)
    return _TRUTH.get(text.lower(), NOT_A_CODE) if code is None else code


def read_letters(marks: Marks, items: NDArray[np.int32], size: int) -> Flags:
    """Which items are answered in letters, whose marks are turned into codes in place.

    `items` gives each mark's item. Letters among numbers are no codes, nor numbers among letters.
    """
    if marks.min() >= LETTERS:
        return np.zeros(size, np.bool_)
    items = np.broadcast_to(items, marks.shape)
    letters, numbers = marks < LETTERS, marks >= 0
    others = numbers | (marks == NOT_A_CODE)
    lettered = np.bincount(items[letters], None, size) > np.bincount(items[others], None, size)
    marks[letters] = LETTERS - marks[letters]
    marks[np.where(lettered[items], numbers, letters)] = NOT_A_CODE
    return lettered


def cell_problems(table: Table, columns: Sequence[int], marks: Marks) -> Iterator[Problem]:
    """The first few different cells in each column that are not codes."""
    if marks.min() > NOT_A_CODE:
        return
    for position in np.flatnonzero(marks.min(axis=0) == NOT_A_CODE).tolist():
        column = columns[position]
        rows = np.flatnonzero(marks[:, position] == NOT_A_CODE)
        _, firsts, counts = np.unique(
            table.cells[rows, column], return_index=True, return_counts=True
        )
        if len(columns) > 1 and not (marks[:, position] >= 0).any():
            yield Problem(
                f"{quoted(table.text(rows[0], column))} is not a score, nor is any cell below it.",
                f"Give whole numbers from 0, or letters, if it is an item; "
                f"otherwise {ignore_it()}.",
                table.place(rows[0], column),
                code="unexpected_column",
            )
            continue
        for first, count in sorted(zip(firsts, counts, strict=True))[:_MOST_ROWS_NAMED]:
            row = rows[first]
            again = f" It is in this column {count:,} times." if count > 1 else ""
            yield Problem(
                f"{quoted(table.text(row, column))} is not a response code.{again}",
                f"Answer an item in whole numbers from 0, or in letters. {declare_missing()} "
                f"If it is to score 0, use {option('wrong')}.",
                table.place(row, column),
                code="invalid_response",
            )
