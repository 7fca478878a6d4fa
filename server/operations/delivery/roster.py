"""A roster: who is to be invited, with any extra time, starting ability and other columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cat.design import LARGEST_ABILITY
from cat.errors import InputError, Problem, refuse
from itembank.formats.responses.response_columns import PERSON, find
from itembank.formats.tables.cells import column_name, is_missing, parse_number, quoted
from itembank.formats.tables.grid import Limits
from itembank.formats.tables.table import Table, TableFile, naming, table_in
from server.limits import LONGEST_EXAMINEE, MOST_EXTRA_TIME_PERCENT, MOST_INVITATIONS
from server.names import is_plain

# To a researcher these are people, and to a teacher they are not. They need ids such as S01.
AMBIGUOUS = ("subject", "case")
EMAIL = ("email", "e_mail", "email_address", "e_mail_address")
# In order of preference. A first name with a last name comes after them all.
EXAMINEE = (
    *("examinee", "examinee_id"),
    *(name for name in PERSON if name not in AMBIGUOUS),
    *("email", "pupil_id", "learner_id", "student_number", "candidate_number", "username"),
    *("pupil", "learner", "names", "full_name"),
    *(f"{word}_name" for word in ("examinee", "student", "pupil", "learner", "candidate")),
    *EMAIL[1:],
)
FIRST_NAME = ("first_name", "firstname", "given_name", "forename")
LAST_NAME = ("last_name", "lastname", "family_name", "surname")
_TIMES = ("extra_time", "additional_time", "extended_time")
PERCENT = tuple(f"{time}_{unit}" for time in _TIMES for unit in ("percent", "%", "(%)"))
EXTRA_TIME = (*PERCENT, *_TIMES)
START = ("start", "start_ability", "starting_ability")
# A file of links adds these. It may come back as a roster, and no token in it is then stored.
LINK_COLUMNS = ("invitation_status", "session", "url", "invited_as")

# Below this, a bare number is likelier to be a share or a factor than a percentage.
MIN_BARE_PERCENT = 5
MAX_ROW_CHARACTERS = 10_000

_LIMITS = Limits(rows=MOST_INVITATIONS, cells=50_000_000, lines=10_000_000)
_NAMING = (*EXAMINEE, *AMBIGUOUS, *FIRST_NAME, *LAST_NAME)
_KNOWN = (*_NAMING, *EXTRA_TIME, *START)
# A list that was copied from a chat or a wiki may stand between two such lines.
_FENCE = re.compile(r"(```+|~~~+) ?\w*")
_MORE_THAN_A_NAME = re.compile(r"\d ?%|@.*@")
_LIKE_A_TERM = re.compile(
    r"extra|extended|accommodation|ability|arrangement"
    r"|(additional|added|more|bonus)_?(time|min)|time_?(allow|extension|bonus|\(?%)"
)
# How a long id or telephone number may be displayed, without its last digits.
_SCIENTIFIC = re.compile(r"[\d.]+E\+\d+")
_TOKEN = re.compile(r"rct_[\w-]{43}")


class Invitee(NamedTuple):
    """A term is None where the roster leaves it blank.

    `attributes` are the row's other cells that are filled, by header. `cells` is the whole row.
    """

    examinee: str
    extra_time_percent: float | None
    start: float | None
    attributes: dict[str, str]
    cells: Sequence[str]
    place: str


class Roster(NamedTuple):
    source: str
    headers: Sequence[str]
    invitees: list[Invitee]


def read_roster(data: bytes, source: str) -> Roster:
    """A person for each row of a file, or `InputError` with every fault."""
    with naming(source):
        file = TableFile(data, _LIMITS)
        table = table_in(file.grid(_KNOWN), source, _KNOWN)
        _check_one_sheet(file)
        rows = [row for row, text in enumerate(table.column(0)) if not _FENCE.fullmatch(text)]
        return _roster_of(replace(table, cells=table.cells[rows], lines=table.lines[rows]))


def read_pasted(text: str) -> Roster:
    """A name on each line, of which a comma is a part. Columns need their header row."""
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = {n: line for n, line in numbered if line and not _FENCE.fullmatch(line)}
    number, first = next(iter(lines.items()), (1, ""))
    header, headers = "examinee", [column_name(part) for part in re.split("[\t,;]", first)]
    if len(lines) > 1 and not set(headers).isdisjoint(_NAMING):
        if len(headers) > 1:
            return read_roster(text.encode(), "")
        header = lines.pop(number)
    for number, line in lines.items():
        if "\t" in line:
            columns = " and ".join(map(quoted, re.split("\t+", line)[:2]))
            message = f"A tab separates {columns}, so these are columns."
            remedy = "Paste their header row too, with `Name` above the names, or only the names."
            raise InputError(Problem(message, remedy, f"line {number}", code="ambiguous_input"))
        if _MORE_THAN_A_NAME.search(line):
            message = f"{quoted(line)} holds more than a name."
            remedy = "Give one name a line. For extra time, paste columns under `Name, Extra time`."
            raise InputError(Problem(message, remedy, f"line {number}", code="ambiguous_input"))
    _check_size(len(lines))
    invitees = [Invitee(name, None, None, {}, [name], f"line {n}") for n, name in lines.items()]
    refuse(id_problems(invitees))
    return Roster("", [header], invitees)


def with_links(
    headers: Sequence[str], rows: Sequence[Sequence[str]], invitations: Sequence[Mapping[str, Any]]
) -> tuple[list[str], list[list[Any]]]:
    """The headers and rows of a roster with its invitations added, as the API gives them.

    If anyone's id is not what their row says, as a namesake's is not, `invited_as` has the ids.
    """
    pairs = list(zip(rows, invitations, strict=True))
    columns = _id_columns(list(map(column_name, headers))) or [0]
    renamed = any(_id_in(row, columns) != one["examinee"] for row, one in pairs)
    fields = ("status", "session", "url", "examinee")[: 4 if renamed else 3]
    filled = [[*row, *(one[field] for field in fields)] for row, one in pairs]
    return [*headers, *LINK_COLUMNS[: len(fields)]], filled


def id_problems(invitees: Iterable[Invitee]) -> Iterator[Problem]:
    first: dict[str, str] = {}
    for one in invitees:
        if not (0 < len(one.examinee) <= LONGEST_EXAMINEE and is_plain(one.examinee)):
            message = f"{quoted(one.examinee) if one.examinee else 'A blank'} cannot be an id."
            remedy = f"Give 1 to {LONGEST_EXAMINEE} characters on one line."
            yield Problem(message, remedy, one.place, code="invalid_id")
        elif first.setdefault(one.examinee, one.place) != one.place:
            message = f"{quoted(one.examinee)} is already on {first[one.examinee]}."
            remedy = "List each person once. If they are two, add an initial or a class to one."
            yield Problem(message, remedy, one.place, code="duplicate_id")


def _check_one_sheet(file: TableFile) -> None:
    """A class on a second sheet would go uninvited."""
    listing = [
        quoted(grid.sheet.name)
        for grid, rows in zip(file.sheets(), list(file.first_rows(_KNOWN)), strict=False)
        if grid.sheet and any(column_name(cell) in _NAMING for row in rows[:-1] for cell in row)
    ]
    if len(listing) > 1:
        message = f"The sheets {listing[0]} and {listing[1]} both list people."
        remedy = "Put everyone on one sheet, or hide all the sheets but one."
        raise InputError(Problem(message, remedy, code="ambiguous_input"))


def _roster_of(table: Table) -> Roster:
    _check_size(len(table))
    status, *_, invited_as = LINK_COLUMNS
    given_ids = table.column(table.names.index(invited_as)) if invited_as in table.names else None
    table = _without_links(table) if status in table.names else _clear_of_link_columns(table)
    _check_row_sizes(table)
    person, columns = _id_columns(table.names), range(len(table.names))
    extra, start = (find(names, table.names, columns) for names in (EXTRA_TIME, START))
    _check_id_column(table, person, {extra, start})
    read = {extra, start, *(person if len(person) == 1 else ())}
    others = [(k, header) for k, header in enumerate(table.headers) if header and k not in read]
    rows, problems = _displayed_rows(table, person, extra, start)
    problems += _unread(table, read)
    bare = extra is not None and table.names[extra] in PERCENT

    def term(row: int, column: int | None, parse: Callable[[str], float]) -> float | None:
        if column is None or is_missing(text := rows[row][column]):
            return None
        try:
            return parse(text)
        except ValueError as remedy:
            message, place = f"{quoted(text)} is unclear.", table.place(row, column)
            problems.append(Problem(message, str(remedy), place, code="invalid_value"))
            return None

    invitees = []
    for row, cells in enumerate(rows):
        examinee = (given_ids and given_ids[row]) or _id_in(cells, person)
        terms = term(row, extra, partial(_percent, bare_allowed=bare)), term(row, start, _ability)
        attributes = {header: cells[k] for k, header in others if cells[k]}
        invitees.append(Invitee(examinee, *terms, attributes, cells, table.place(row)))
    refuse([*problems, *id_problems(invitees)])
    return Roster(table.source, table.headers, invitees)


def _displayed_rows(
    table: Table, person: Sequence[int], extra: int | None, start: int | None
) -> tuple[list[list[str]], list[Problem]]:
    """Cells as a workbook displays them, such as 007 and 25%. No format rounds a term."""
    texts = [_TOKEN.sub("", text) for text in table.texts]
    rows = [[texts[index] for index in indices] for indices in table.cells.tolist()]
    problems = []
    for row, column, display in table.displays([k for k in range(len(table.names)) if k != start]):
        if display.problem:
            problems += [display.problem] if column in (*person, extra) else []
        elif column == extra:
            rows[row][column] = _unrounded(rows[row][column], display.text)
        elif not _SCIENTIFIC.fullmatch(display.text):
            rows[row][column] = _TOKEN.sub("", display.text)
    return rows, problems


def _unrounded(stored: str, displayed: str) -> str:
    """A format makes 0.125 a percentage, or only puts a sign after 12.5. Both may display 13%."""
    value, shown = parse_number(stored), parse_number(displayed.removesuffix("%").strip())
    if value is None or shown is None or not displayed.endswith("%"):
        return stored
    return f"{min(100 * value, value, key=lambda percent: abs(percent - shown)):g}%"


def _without_links(table: Table) -> Table:
    own = [column for column, name in enumerate(table.names) if name not in LINK_COLUMNS]
    in_sheet = [table.sheet_columns[k] for k in own] if table.sheet else ()
    headers = [table.headers[k] for k in own]
    return replace(table, headers=headers, cells=table.cells[:, own], sheet_columns=in_sheet)


def _clear_of_link_columns(table: Table) -> Table:
    """A roster may have a "Session" of its own, such as the morning's."""
    named = zip(table.headers, table.names, strict=True)
    return replace(table, headers=[f"Roster {h}" if n in LINK_COLUMNS else h for h, n in named])


def _id_columns(names: Sequence[str]) -> list[int]:
    """The columns whose cells, joined by a space, are a person's id."""
    columns = range(len(names))
    best, last = find(EXAMINEE, names, columns), find(LAST_NAME, names, columns)
    # Beside a surname alone, a name is a first name.
    is_first_name = best is not None and names[best] == "name" and not {*FIRST_NAME} & {*names}
    if best is not None:
        return [best, last] if is_first_name and last is not None else [best]
    for wanted in ([FIRST_NAME, LAST_NAME], [AMBIGUOUS]):
        found = [find(choices, names, columns) for choices in wanted]
        if None not in found:
            return [column for column in found if column is not None]
    return []


def _id_in(cells: Sequence[str], columns: Sequence[int]) -> str:
    return " ".join(filter(None, (cells[column] for column in columns)))


def _check_id_column(table: Table, person: Sequence[int], terms: set[int | None]) -> None:
    remedy = "Head the column of their names or ids `examinee`."
    if not person:
        raise InputError(Problem("No column names the people.", remedy, code="missing_column"))
    column = person[0]
    if table.names[column] in AMBIGUOUS and set(range(len(table.names))) - terms - {column}:
        for row, text in enumerate(table.column(column)):
            if text and not re.search(r"\d", text):
                message, place = f"{quoted(text)} may not be a person.", table.place(row, column)
                raise InputError(Problem(message, remedy, place, code="ambiguous_input"))


def _check_size(rows: int) -> None:
    if rows > MOST_INVITATIONS:
        message = f"There are {rows:,} rows, and the limit is {MOST_INVITATIONS:,}."
        raise InputError(Problem(message, "Split the roster.", code="limit_exceeded"))


def _check_row_sizes(table: Table) -> None:
    """A row is stored with its session, each cell under its header."""
    sizes = np.array(list(map(len, table.texts)), np.int32)[table.cells].sum(axis=1)
    sizes += sum(len(header) + 1 for header in table.headers)
    if (over := np.flatnonzero(sizes > MAX_ROW_CHARACTERS)).size:
        message = f"With the headers, this row has over {MAX_ROW_CHARACTERS:,} characters."
        remedy = "Delete the columns that you do not need beside the links."
        raise InputError(Problem(message, remedy, table.place(over[0]), code="limit_exceeded"))


def _unread(table: Table, read: set[int | None]) -> Iterator[Problem]:
    """Passing over such a column would cost somebody their extra time."""
    for column, name in enumerate(table.names):
        near = get_close_matches(name, (*EXTRA_TIME, "start"), cutoff=0.85)
        if column not in read and (near or _LIKE_A_TERM.search(name)):
            message = "This column would not be read as extra time or as a starting ability."
            remedy = "Head one column `extra_time_percent` and one `start`, or delete this one."
            yield Problem(message, remedy, table.headers[column], code="unexpected_column")


def _percent(text: str, bare_allowed: bool) -> float:
    value = parse_number(text.removesuffix("%").strip())
    if value is None or not 0 <= value <= MOST_EXTRA_TIME_PERCENT:
        raise ValueError(f"Give a percentage from 0 to {MOST_EXTRA_TIME_PERCENT}, such as 25%.")
    if value and not text.endswith("%") and not (bare_allowed and value >= MIN_BARE_PERCENT):
        raise ValueError(
            "It could be minutes, a share or a factor. For a quarter more time, write 25%."
        )
    return value


def _ability(text: str) -> float:
    value = parse_number(text)
    if value is None or abs(value) > LARGEST_ABILITY:
        raise ValueError(f"Give an ability in logits, within ±{LARGEST_ABILITY}.")
    return value
