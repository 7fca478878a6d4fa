"""A bank as Winsteps' item file (IFILE) or anchor file (IAFILE), with its thresholds beside it."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import compress
from pathlib import Path

from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.formats.codes import parse_codes
from itembank.formats.notes import note
from itembank.formats.tables.grid import read_file
from itembank.formats.tables.writing import replacing
from itembank.formats.winsteps.control import glance
from itembank.formats.winsteps.item_file import OUR_STATUS, STATUS_CODES
from itembank.responses import name_some

_OURS = "FILE from raschcat"
_THRESHOLDS_TITLE = f"; STRUCTURE {_OURS}, for SAFILE= with ISGROUPS=0"
_NONE = "."


def write_item_file(bank: Bank, path: str | Path) -> None:
    """Write every item. Those not in use stand behind a semicolon, so that none is an anchor."""
    rows = [
        [
            f"{' ' if bank.usable[row] else ';'}{entry:>5}",
            format(_measure(bank, row), "f") if bank.measured[row] else _NONE,
            str(STATUS_CODES.get(status, STATUS_CODES[Status.RETIRED])),
            _NONE,
            _NONE,
            _NONE if math.isnan(bank.se[row]) else repr(float(bank.se[row])),
            status.value,
            bank.ids[row],
        ]
        for row, (entry, status) in enumerate(zip(_entries(bank), _statuses(bank), strict=True))
    ]
    heading = [";ENTRY", "MEASURE", "ST", "COUNT", "SCORE", "MODLSE", OUR_STATUS, "NAME"]
    _write(bank, Path(path), "ITEM", [heading, *rows])


def write_anchor_file(bank: Bank, path: str | Path) -> None:
    """Write the entry number and measure of each item in use, with its id as a comment."""
    rows = [
        [f"{entry:>6}", format(_measure(bank, row), "f"), f"; {bank.ids[row]}"]
        for row, entry in enumerate(_entries(bank))
        if bank.usable[row]
    ]
    if not rows:
        message = "No item in use has a measure."
        raise InputError(Problem(message, "Calibrate the bank first.", code="no_measure"))
    _write(bank, Path(path), "ANCHOR", [[";ENTRY", "MEASURE", "NAME"], *rows])


def _write(bank: Bank, path: Path, kind: str, rows: Sequence[Sequence[str]]) -> None:
    if (sloped := (bank.discrimination != 1) | (bank.guessing != 0)).any():
        names = name_some(list(compress(bank.ids, sloped)))
        message = f"These are not Rasch items: {names}."
        raise InputError(Problem(message, "Write our own format.", code="unsuitable_model"))
    if unfit := [item for item in bank.ids if item != item.strip() or not item.isprintable()]:
        message = f"These ids do not fit on a line of their own: {name_some(unfit)}."
        raise InputError(Problem(message, "Rename them.", code="invalid_id"))
    _spare(path)
    title = f"; {kind} {_OURS}, USCALE=1 UIMEAN=0"
    categories = {row: _categories(bank, row) for row in range(len(bank)) if bank.measured[row]}
    if any(own != [0, 1] for own in categories.values()):
        beside = path.with_name(f"{path.stem}-thresholds{path.suffix}")
        _spare(beside)
        _write_lines(beside, _THRESHOLDS_TITLE, list(_thresholds(bank, categories)))
        title += f' SFILE="{beside.name}"'
        note(f"The thresholds are in {beside}. Keep the two files together.")
    _write_lines(path, title, rows)


def _spare(path: Path) -> None:
    if path.is_file() and path.stat().st_size and _OURS not in glance(read_file(path)):
        message = "This file exists and is not one that we wrote for Winsteps."
        raise InputError(Problem(message, "Name another file.", code="would_overwrite"), str(path))


def _write_lines(path: Path, title: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (" ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows)
    with replacing(path) as file:
        file.writelines(f"{line}\r\n".encode() for line in (title, *lines))


def _statuses(bank: Bank) -> list[Status]:
    both = zip(bank.status, bank.measured, strict=True)
    return [Status.UNANSWERED if own is Status.ACTIVE and not known else own for own, known in both]


def _entries(bank: Bank) -> Sequence[int]:
    """The bank's own entry numbers if every item has one, and otherwise its order."""
    given = [int(cell) for cell in bank.column("entry") if cell.isdecimal()]
    return given if len(set(given) - {0}) == len(bank) else range(1, len(bank) + 1)


def _measure(bank: Bank, row: int) -> Decimal:
    """Thresholds make up what rounding takes from the measure, so that the steps lose nothing."""
    difficulty = float(bank.difficulty[row])
    return Decimal(repr(difficulty if bank.max_score[row] == 1 else round(difficulty, 6)))


def _categories(bank: Bank, row: int) -> list[int]:
    """An item's codes if they rise one to a score, and otherwise its scores."""
    scores = list(range(bank.max_score[row] + 1))
    key = parse_codes(bank.column("codes")[row])
    return sorted(key) if [key[code] for code in sorted(key)] == scores else scores


def _thresholds(bank: Bank, categories: dict[int, list[int]]) -> Iterator[list[str]]:
    yield [";ENTRY", "CATEGORY", "THRESHOLD"]
    numbers = _entries(bank)
    for row, own in categories.items():
        steps = bank.steps[row, : len(own) - 1].tolist()
        values = [Decimal(), *(Decimal(repr(step)) - _measure(bank, row) for step in steps)]
        for category, value in zip(own, values, strict=True):
            yield [str(numbers[row]), str(category), format(value, "f")]
