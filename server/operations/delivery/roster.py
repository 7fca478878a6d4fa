"""A roster file: who is to be invited, with any extra time and starting ability."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from cat.design import LARGEST_ABILITY
from cat.errors import InputError, Problem, refuse
from itembank.formats.responses import response_columns
from itembank.formats.tables.cells import is_missing, parse_number, quoted
from itembank.formats.tables.grid import Limits
from itembank.formats.tables.table import Table, naming, parse_table
from server.limits import LONGEST_EXAMINEE, MOST_EXTRA_TIME_PERCENT, MOST_INVITATIONS
from server.names import is_plain

EXAMINEE = ("examinee", "examinee_id", *response_columns.PERSON, "email")
PERCENT = ("extra_time_percent", "extra_time_%", "extra_time_(%)")
EXTRA_TIME = (*PERCENT, "extra_time")
START = ("start", "start_ability", "starting_ability")
# Below this, a bare number is likelier to be a share or a factor than a percentage.
LEAST_BARE_PERCENT = 5

_LIMITS = Limits(rows=MOST_INVITATIONS, cells=50_000_000, lines=10_000_000)
_KNOWN = (*EXAMINEE, *EXTRA_TIME, *START)
# A list that was copied from a chat or a wiki may stand between two such lines.
_FENCE = re.compile(r"(```+|~~~+) ?\w*")
_HINTS = ("extra", "extended", "accommodation", "ability")


class Invitee(NamedTuple):
    """A term is None where the roster leaves it blank."""

    examinee: str
    extra_time_percent: float | None
    start: float | None


def roster_table(data: bytes, name: str) -> Table:
    table = parse_table(data, name, _KNOWN, limits=_LIMITS)
    rows = [row for row, text in enumerate(table.column(0)) if not _FENCE.fullmatch(text)]
    return replace(table, cells=table.cells[rows], lines=table.lines[rows])


def invitees_of(table: Table) -> list[Invitee]:
    """A person for each row, or `InputError` with every fault."""
    person, extra, start = (
        response_columns.find(names, table.names, range(len(table.names)))
        for names in (EXAMINEE, EXTRA_TIME, START)
    )
    with naming(table.source):
        _check_size(len(table))
        if person is None:
            raise InputError(Problem("No column names the people.", "Head one `examinee`."))
        problems = [*_unread(table, (person, extra, start))]
        problems += _id_problems(table.column(person), table.place, person)
        bare = extra is not None and table.names[extra] in PERCENT
        percents = _values(table, extra, lambda text: _percent(text, bare), problems)
        starts = _values(table, start, _ability, problems)
        refuse(problems)
    return list(map(Invitee, table.column(person), percents, starts))


def invitees_named(text: str) -> list[Invitee]:
    """A person for each line that is not blank. A comma is part of a name."""
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = {n: line for n, line in numbered if line and not _FENCE.fullmatch(line)}
    _check_size(len(lines))
    numbers, names = list(lines), list(lines.values())
    refuse(_id_problems(names, lambda row, *_: f"line {numbers[row]}", 0))
    return [Invitee(name, None, None) for name in names]


def _check_size(rows: int) -> None:
    if rows > MOST_INVITATIONS:
        message = f"There are {rows:,} rows, and the limit is {MOST_INVITATIONS:,}."
        raise InputError(Problem(message, "Split the roster."))


def _unread(table: Table, read: tuple[int | None, ...]) -> Iterator[Problem]:
    """Passing over such a column would cost somebody their extra time."""
    for column, name in enumerate(table.names):
        near = get_close_matches(name, (*EXTRA_TIME, "start"), cutoff=0.85)
        if column not in read and (near or any(hint in name for hint in _HINTS)):
            remedy = "Head one column `extra_time_percent` and one `start`, or delete this one."
            yield Problem("This column would not be read.", remedy, table.headers[column])


def _id_problems(ids: Iterable[str], place: Callable[..., str], column: int) -> Iterator[Problem]:
    first: dict[str, int] = {}
    for row, text in enumerate(ids):
        if not (0 < len(text) <= LONGEST_EXAMINEE and is_plain(text)):
            remedy = f"Give 1 to {LONGEST_EXAMINEE} characters on one line."
            yield Problem(f"{quoted(text)} cannot be an id.", remedy, place(row, column))
        elif first.setdefault(text, row) != row:
            message = f"{quoted(text)} is already on {place(first[text])}."
            yield Problem(message, "List each person once.", place(row, column))


def _values(
    table: Table, column: int | None, read: Callable[[str], float], problems: list[Problem]
) -> list[float | None]:
    values: list[float | None] = [None] * len(table)
    for row, text in enumerate(() if column is None else table.column(column)):
        try:
            values[row] = None if is_missing(text) else read(text)
        except ValueError as remedy:
            place = table.place(row, column)
            problems.append(Problem(f"{quoted(text)} is unclear.", str(remedy), place))
    return values


def _percent(text: str, bare_allowed: bool) -> float:
    value = parse_number(text.removesuffix("%").strip())
    if value is None or not 0 <= value <= MOST_EXTRA_TIME_PERCENT:
        raise ValueError(f"Give a percentage from 0 to {MOST_EXTRA_TIME_PERCENT}, such as 25%.")
    if value and not text.endswith("%") and not (bare_allowed and value >= LEAST_BARE_PERCENT):
        raise ValueError(
            "It could be minutes, a share or a factor. For a quarter more time, write 25 in a "
            "column headed `extra_time_percent`."
        )
    return value


def _ability(text: str) -> float:
    value = parse_number(text)
    if value is None or abs(value) > LARGEST_ABILITY:
        raise ValueError(f"Give an ability in logits, within ±{LARGEST_ABILITY}.")
    return value
