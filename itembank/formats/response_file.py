"""Response files, wide or long, read as the whole-number codes that they record."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cat.arrays import Ints
from cat.errors import InputError, Problem, refuse, suggest
from itembank.formats.cells import cell_text, column_name, is_missing, parse_number, quoted
from itembank.formats.codes import parse_code
from itembank.formats.grid import BLANK, Cells
from itembank.formats.response_columns import (
    ABOUT_PERSONS,
    ADAPTIVE,
    ITEM,
    KNOWN,
    PERSON,
    ROW_NAMES,
    SCORE,
    START,
    find,
)
from itembank.formats.table import Table, naming, parse_table, read_table
from itembank.responses import MISSING, Responses

if TYPE_CHECKING:
    import pandas as pd

Declared = Iterable[str | float] | str | float

_NOT_A_CODE = -2
_TRUTH = {"true": 1, "false": 0}
_MOST_ROWS_NAMED = 5
# A first column of numbers that all differ is an id, once there are more than an item has codes.
_MOST_CODES_OF_AN_ITEM = 10
_IGNORE = "leave the column out with --ignore (ignore= in read_responses)"


def read_responses(
    path: str | Path,
    *,
    missing: Declared = (),
    ignore: Declared = (),
    person_columns: Declared = (),
) -> Responses:
    """The responses in a wide or long file.

    `missing` lists further codes that mean no answer, and `ignore` columns that are not items.
    """
    return _responses(read_table(path, KNOWN), missing, ignore, person_columns)


def parse_responses(
    data: bytes, name: str, *, missing: Declared = (), ignore: Declared = ()
) -> Responses:
    """The responses in an uploaded file."""
    return _responses(parse_table(data, name, KNOWN), missing, ignore)


def responses_from_frame(frame: "pd.DataFrame") -> Responses:
    """The responses in a DataFrame that is laid out like a response file."""
    from itembank.formats.frame import frame_table

    return _responses(frame_table(frame), (), ())


def _responses(
    table: Table, missing: Declared, ignore: Declared, about: Declared = ()
) -> Responses:
    with naming(table.source):
        columns = _columns_kept(table, [*_listed(ignore), *_listed(about)])
        facts = {name: table.names.index(column_name(name)) for name in _listed(about)}
        item, score = find(ITEM, table.names, columns), find(SCORE, table.names, columns)
        if item is None:
            values = {name: table.column(column) for name, column in facts.items()}
            return replace(_wide(table, columns, _listed(missing)), person_columns=values)
        person = find(PERSON, table.names, columns)
        if person is None or score is None:
            lacking = "score" if score is None else "person"
            raise InputError(
                Problem(
                    f"There is an item column, but no {lacking} column.",
                    'Head the columns "person,item,score", or give each item a column of its own.',
                    "header",
                )
            )
        responses = _long(table, person, item, score, _listed(missing))
        flag = find(ADAPTIVE, table.names, columns)
        adaptive = flag is not None and bool((_codes(table, [flag], ()) > 0).any())
        if flag is not None and (start := find([START], table.names, columns)) is not None:
            facts[START] = start
        values = {name: _by_person(table, person, column) for name, column in facts.items()}
        return replace(responses, adaptive=adaptive, person_columns=values)


def _by_person(table: Table, person: int, column: int) -> list[str]:
    index, ids = _numbered(table, person)
    cells = table.cells[:, column]
    values = np.zeros(len(ids), np.int32)
    np.maximum.at(values, index, cells)
    if (rows := np.flatnonzero((cells != values[index]) & (cells != BLANK))).size:
        message = f"Person {quoted(ids[index[rows[0]]])} has another value on another row."
        raise InputError(Problem(message, "Give each person one.", table.place(rows[0], column)))
    return [table.texts[value] for value in values.tolist()]


def _listed(values: Declared) -> list[str]:
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [cell_text(value).strip() for value in several]


def _columns_kept(table: Table, ignore: Sequence[str]) -> list[int]:
    unwanted = {column_name(header): header for header in ignore}
    refuse(
        Problem(f"There is no column {quoted(header)}.", suggest(header, table.headers), "ignore")
        for name, header in unwanted.items()
        if name not in table.names
    )
    return [column for column, name in enumerate(table.names) if name not in unwanted]


def _wide(table: Table, columns: Sequence[int], missing: Sequence[str]) -> Responses:
    person = find((*PERSON, *ROW_NAMES), table.names, columns)
    if (person is None or table.names[person] in ROW_NAMES) and (
        named := [column for column in columns if table.names[column] not in ROW_NAMES]
    ):
        person = named[0] if _holds_ids(table, named[0], missing) else person
    others = [c for c in columns if c != person and table.names[c] not in ROW_NAMES]
    items = [column for column in others if table.names[column] not in ABOUT_PERSONS]
    problems = [
        Problem(
            "This looks like a fact about the person, not an item.",
            f"Rename it if it is an item; otherwise {_IGNORE}.",
            f"column {table.headers[column]}",
        )
        for column in others
        if table.names[column] in ABOUT_PERSONS and (_codes(table, [column], missing) >= 0).any()
    ]
    if not items:
        remedy = "Give a column per item, separated by commas, semicolons or tabs."
        raise InputError([*problems, Problem("There are no item columns.", remedy, "header")])
    codes = _codes(table, items, missing)
    problems += _code_problems(table, items, codes)
    if person is not None:
        problems += [*_blank_ids(table, person), *_repeated_persons(table, person)]
    refuse(problems)
    item_ids = [table.headers[column] for column in items]
    person_ids = None if person is None else table.column(person)
    return Responses.from_codes(codes, item_ids, person_ids, table.source, _lines(table))


def _long(table: Table, person: int, item: int, score: int, missing: Sequence[str]) -> Responses:
    codes = _codes(table, [score], missing)
    refuse(
        [
            *_blank_ids(table, person),
            *_blank_ids(table, item),
            *_code_problems(table, [score], codes),
        ]
    )
    person_index, person_ids = _numbered(table, person)
    item_index, item_ids = _numbered(table, item)
    return Responses.from_answers(
        person_index, item_index, codes[:, 0], item_ids, person_ids, table.source, _lines(table)
    )


def _lines(table: Table) -> Ints | None:
    return table.lines if table.unit == "line" else None


def _holds_ids(table: Table, column: int, missing: Sequence[str]) -> bool:
    """Whether a column with an unfamiliar header tells persons apart, as no item would."""
    distinct = len(np.unique(table.cells[:, column]))
    if 2 * distinct <= len(table):
        return False
    is_text = _codes(table, [column], missing) == _NOT_A_CODE
    return distinct > _MOST_CODES_OF_AN_ITEM or bool(is_text.mean() >= 0.5)


def _codes(table: Table, columns: Sequence[int], missing: Sequence[str]) -> NDArray[np.int16]:
    """Each cell's code, with every distinct text read just once."""
    adjacent = columns[-1] - columns[0] + 1 == len(columns)
    cells = table.cells[:, slice(columns[0], columns[-1] + 1) if adjacent else columns]
    declared = set(map(_comparable, missing))
    used = np.zeros(len(table.texts), np.bool_)
    used[cells] = True
    codes = np.zeros(len(used), np.int16)
    codes[used] = [_code(table.texts[index], declared) for index in np.flatnonzero(used).tolist()]
    return codes[cells]


def _comparable(text: str) -> str | float:
    number = parse_number(text)
    return text.lower() if number is None else number


def _code(text: str, declared: set[str | float]) -> int:
    if is_missing(text) or _comparable(text) in declared:
        return MISSING
    code = parse_code(text)
    return _TRUTH.get(text.lower(), _NOT_A_CODE) if code is None else code


def _code_problems(
    table: Table, columns: Sequence[int], codes: NDArray[np.int16]
) -> Iterator[Problem]:
    """The first few different cells in each column that are not codes."""
    for position in np.flatnonzero(codes.min(axis=0) == _NOT_A_CODE).tolist():
        column = columns[position]
        rows = np.flatnonzero(codes[:, position] == _NOT_A_CODE)
        _, firsts, counts = np.unique(
            table.cells[rows, column], return_index=True, return_counts=True
        )
        if len(columns) > 1 and not (codes[:, position] >= 0).any():
            yield Problem(
                f"{quoted(table.text(rows[0], column))} is not a score, nor is any cell below it.",
                f"Give whole numbers from 0 if it is an item; otherwise {_IGNORE}.",
                table.place(rows[0], column),
            )
            continue
        for first, count in sorted(zip(firsts, counts, strict=True))[:_MOST_ROWS_NAMED]:
            row = rows[first]
            again = f" It is in this column {count:,} times." if count > 1 else ""
            yield Problem(
                f"{quoted(table.text(row, column))} is not a response code.{again}",
                "Give a whole number from 0 or, if it stands for no answer, say so with "
                "--missing (missing= in read_responses).",
                table.place(row, column),
            )


def _blank_ids(table: Table, column: int) -> Iterator[Problem]:
    rows = np.flatnonzero(table.cells[:, column] == BLANK)
    if rows.size:
        more = f", as it is on {len(rows) - 1:,} later rows" if len(rows) > 1 else ""
        yield Problem(f"The id is blank{more}.", "Fill it in.", table.place(rows[0], column))


def _repeated_persons(table: Table, column: int) -> Iterator[Problem]:
    ids = table.cells[:, column]
    first = _first_rows(ids, len(table.texts))[ids]
    for row in np.flatnonzero((first != np.arange(len(ids))) & (ids != BLANK)).tolist():
        yield Problem(
            f"{quoted(table.text(row, column))} is already on {table.place(first[row])}.",
            "Give each person one row and an id of their own.",
            table.place(row, column),
        )


def _first_rows(ids: Cells, texts: int) -> Ints:
    """The first row that holds each text, or the number of rows if none does."""
    first = np.full(texts, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    return first


def _numbered(table: Table, column: int) -> tuple[Cells, list[str]]:
    """Each row's index into a column's distinct ids, and those ids in order of appearance."""
    ids = table.cells[:, column]
    first = _first_rows(ids, len(table.texts))
    distinct = ids[np.sort(first[first < len(ids)])]
    number = np.zeros(len(table.texts), np.int32)
    number[distinct] = np.arange(len(distinct))
    return number[ids], [table.texts[index] for index in distinct.tolist()]
