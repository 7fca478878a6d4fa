"""Telling when an item's `codes` cell says which option is right, as its key does.

An item's key, or its question's credit, is the one record of that. But a bank may have numbered
the options in `codes` (`1+2+4|3`) before it had a key, or have been calibrated by release 0.1.0,
which wrote both. Such a cell is passed over, so that it cannot outlive a correction of the key.
"""

from collections.abc import Collection
from functools import cache

from cat.bank import Bank, per_bank
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.codes import parse_codes
from itembank.responses import Key

_EITHER_WAY = ({1: 0, 2: 1}, {1: 1, 2: 0})


def has_key(bank: Bank, row: int) -> bool:
    """Whether an item's own cells say which answers are right."""
    stated = _cell(bank, "key", row) or (_cell(bank, "prompt", row) and _cell(bank, "credit", row))
    return bool(stated) and _cell(bank, "kind", row).lower() != "rating"


def is_keyed_choice(bank: Bank, row: int) -> bool:
    """Whether an item has a key, and is answered with one option."""
    return has_key(bank, row) and _cell(bank, "kind", row).lower() in ("", "choice")


def count_options(bank: Bank, row: int) -> int:
    """How many options an item's question lists."""
    return sum(bool(_cell(bank, name, row)) for name in OPTIONS)


def numbers_options(codes: Key) -> bool:
    """Whether these codes can only be options: 1, 2, 3, …, of which one is right."""
    return len(codes) > 2 and _count_from_1(codes) and sum(codes.values()) == 1


@per_bank
def repeated_keys(bank: Bank) -> frozenset[int]:
    """The rows whose `codes` cell numbers the options of an item that has a key."""
    cells, parse = bank.columns.get("codes", ()), cache(parse_codes)
    rated = [kind.lower() == "rating" for kind in bank.column("kind")] if cells else []
    coded = {row: parse(cell) for row, cell in enumerate(cells) if cell and not rated[row]}
    # On a question with two options, 1|2 may also be wrong and right. The bank's other cells tell.
    distinct = [parse(cell) for cell in {cells[row] for row in coded}]
    of_choices = any(map(numbers_options, distinct)) or all(way in distinct for way in _EITHER_WAY)

    def repeats(row: int, codes: Key) -> bool:
        if not has_key(bank, row) or not _count_from_1(codes):
            return False
        if not is_keyed_choice(bank, row):
            return numbers_options(codes)
        options, top = count_options(bank, row), max(codes.values())
        if len(codes) > top + 1:
            return bool(options) or top == 1
        return of_choices and len(codes) == max(options, 2)

    return frozenset(row for row, codes in coded.items() if repeats(row, codes))


@per_bank
def codes_in_force(bank: Bank) -> tuple[str, ...]:
    """The `codes` column, less the cells that repeat a key."""
    repeated = repeated_keys(bank)
    return tuple("" if row in repeated else cell for row, cell in enumerate(bank.column("codes")))


def _count_from_1(codes: Collection[int]) -> bool:
    return sorted(codes) == list(range(1, len(codes) + 1))


def _cell(bank: Bank, name: str, row: int) -> str:
    return bank.columns[name][row] if name in bank.columns else ""
