"""A table of responses, wide or long: which cells are persons, items and answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cat.arrays import Flags, Ints
from cat.errors import InputError, Problem, refuse, suggest
from itembank.codes.omissions import skipped
from itembank.codes.recoding import spelt_as
from itembank.formats.responses import response_columns as named
from itembank.formats.responses.response_cells import (
    LETTERS,
    NOT_A_CODE,
    WRONG,
    Marker,
    Marks,
    cell_problems,
    read_letters,
)
from itembank.formats.responses.response_columns import ABOUT_PERSONS, ROW_NAMES, find
from itembank.formats.tables.cells import column_name, quoted
from itembank.formats.tables.grid import BLANK, Cells
from itembank.formats.tables.table import Table
from itembank.interfaces import worded
from itembank.responses import MISSING, Responses, Submitted, ignore_it

# A first column of numbers that all differ is an id, once there are more than an item has codes.
_MOST_CODES_OF_AN_ITEM = 10

KeyRow = dict[str, str] | None


@dataclass(frozen=True)
class Reading:
    """What the user has said about a table's cells and columns."""

    marker: Marker
    omitted_are_wrong: bool
    ignore: Sequence[str]
    person_columns: Sequence[str]
    items: frozenset[str]


def table_responses(table: Table, reading: Reading) -> tuple[Responses, KeyRow]:
    """The responses, and each item's cell in the row labelled KEY, if there is one."""
    unwanted = {column_name(name): name for name in (*reading.ignore, *reading.person_columns)}
    refuse(
        Problem(
            f"There is no column {quoted(header)}.",
            suggest(header, table.headers),
            "header",
            code="missing_column",
        )
        for name, header in unwanted.items()
        if name not in table.names
    )
    columns = [column for column, name in enumerate(table.names) if name not in unwanted]
    facts = {name: table.names.index(column_name(name)) for name in reading.person_columns}
    unknown = [column for column in columns if table.headers[column] not in reading.items]
    refuse(
        Problem(
            "Measures would be wrong if this column were passed over.",
            f"{_how_to_fit(model)} If it plays no part, {ignore_it()}.",
            f"column {table.headers[column]}",
            code="unexpected_column",
        )
        for column in unknown
        if (model := named.MODEL_FOR.get(table.names[column]))
    )
    item = find(named.ITEM, table.names, unknown)
    if item is None:
        return _wide(table, columns, facts, reading)
    person, score = (find(role, table.names, columns) for role in (named.PERSON, named.SCORE))
    if person is None or score is None:
        raise InputError(
            Problem(
                f"There is an item column, but no {'score' if score is None else 'person'} column.",
                'Head the columns "person,item,score", or give each item a column of its own.',
                "header",
                code="missing_column",
            )
        )
    table, keys = _without_key(table, person)
    key = keys and dict(zip(keys.column(item), keys.column(score), strict=True))
    return _long(table, columns, (person, item, score), facts, reading), key or None


def _with_scores_for_typed(table: Table, column: int) -> Table:
    """Where the server's responses are read as choices, any other kind's score stands in."""
    if table.names[column] != "response" or not {*named.EXPORTED, "kind", "score"} <= {
        *table.names
    }:
        return table
    kinds = [index for index, text in enumerate(table.texts) if text in named.UNLETTERED]
    rows, cells = np.isin(table.cells[:, table.names.index("kind")], kinds), table.cells.copy()
    cells[rows, column] = cells[rows, table.names.index("score")]
    return replace(table, cells=cells)


def _wide(
    table: Table, columns: Sequence[int], facts: dict[str, int], reading: Reading
) -> tuple[Responses, KeyRow]:
    ids = spelt_as(table.headers, reading.items)
    unknown = [column for column in columns if ids[column] not in reading.items]
    person = find((*named.PERSON, *ROW_NAMES), table.names, unknown)
    if person is None or table.names[person] in ROW_NAMES:
        first = next((c for c in columns if table.names[c] not in ROW_NAMES), None)
        if first is not None and first in unknown and _holds_ids(table, first, reading.marker):
            person = first
    table, keys = (table, None) if person is None else _without_key(table, person)
    about = {c for c in unknown if c != person and table.names[c] in ABOUT_PERSONS}
    items = [c for c in columns if c != person and c not in about]
    items = [column for column in items if table.names[column] not in ROW_NAMES]
    problems = [
        Problem(
            "This looks like a fact about the person, not an item.",
            f"Rename it if it is an item; otherwise {ignore_it()}.",
            f"column {table.headers[column]}",
            code="unexpected_column",
        )
        for column in sorted(about)
        if (reading.marker.marks(table, [column]) >= 0).any()
    ]
    if not items:
        remedy = "Give a column per item, separated by commas, semicolons or tabs."
        message = "There are no item columns."
        raise InputError([*problems, Problem(message, remedy, "header", code="missing_column")])
    if (
        person is not None
        and table.names[person] not in named.PERSON
        and named.lies_on_its_side(table.column(person), table.headers)
    ):
        message = "The rows are named as items are, so the table seems to lie on its side."
        remedy = 'Give each person a row and each item a column, or head this column "person".'
        raise InputError(Problem(message, remedy, "first column", code="unexpected_row"))
    marks = reading.marker.marks(table, items)
    lettered = read_letters(marks, np.arange(len(items), dtype=np.int32), len(items))
    problems += cell_problems(table, items, marks)
    if person is not None:
        problems += [*blank_ids(table, person), *_repeated_persons(table, person)]
    if keys and len(keys) > 1:
        message = "This is a second key."
        problems.append(Problem(message, "Keep one.", keys.place(1), code="unexpected_row"))
    refuse(problems)
    zeros = None
    if reading.omitted_are_wrong or reading.marker.wrong:
        persons, places = np.indices(marks.shape).reshape(2, -1)
        zeros = _take_zeros(marks, persons, places, places, reading)
    item_ids = [ids[column] for column in items]
    person_ids = None if person is None else table.column(person)
    responses = replace(
        Responses.from_codes(marks, item_ids, person_ids, table.source, _lines(table)),
        person_columns={name: table.column(column) for name, column in facts.items()},
        lettered=frozenset(compress(item_ids, lettered)),
        zeros=zeros,
    )
    return responses, {ids[column]: keys.text(0, column) for column in items} if keys else None


def _long(
    table: Table,
    columns: Sequence[int],
    roles: tuple[int, int, int],
    facts: dict[str, int],
    reading: Reading,
) -> Responses:
    person, item, score = roles
    persons, person_ids = numbered(table, person)
    items, item_ids = numbered(table, item)
    item_ids = spelt_as(item_ids, reading.items)
    as_read, table = table, _with_scores_for_typed(table, score)
    marks = reading.marker.marks(table, [score])
    lettered = read_letters(marks[:, 0], items, len(item_ids))
    blanks = [*blank_ids(table, person), *blank_ids(table, item)]
    refuse([*blanks, *cell_problems(table, [score], marks)])
    flag, start, position = (
        find([name], table.names, columns) for name in (named.ADAPTIVE, named.START, named.POSITION)
    )
    zeros = None
    if reading.omitted_are_wrong or reading.marker.wrong:
        order = np.arange(len(table)) if position is None else Marker().marks(table, [position])
        zeros = _take_zeros(marks, persons, items, order.ravel().astype(np.int64), reading)
    if flag is not None and start is not None:
        facts = {**facts, named.START: start}
    try:
        responses = Responses.from_answers(
            persons, items, marks[:, 0], item_ids, person_ids, table.source, _lines(table)
        )
    except InputError as error:
        raise InputError([*_occasions(table), *error.problems], error.source) from None
    submitted = None
    if (response := _response_column(as_read, columns, roles, table is not as_read)) is not None:
        rows, wording = marks[:, 0] != MISSING, find([named.WORDING], table.names, columns)
        given = as_read.cells[rows, response]
        submitted = Submitted(
            persons[rows],
            items[rows],
            item_ids,
            given,
            np.zeros_like(given) if wording is None else table.cells[rows, wording],
            table.texts,
            (table.headers[response], table.headers[score]),
            trusted=response == score,
        )
    return replace(
        responses,
        adaptive=flag is not None and bool((Marker().marks(table, [flag]) > 0).any()),
        person_columns={n: _by_person(table, c, persons, person_ids) for n, c in facts.items()},
        lettered=frozenset(compress(item_ids, lettered)),
        scored=named.EXPORTED.issubset(table.names) and table.names[score] == "score",
        zeros=zeros,
        submitted=submitted,
    )


def _response_column(
    table: Table, columns: Sequence[int], roles: tuple[int, int, int], mixed: bool
) -> int | None:
    """The column of what was chosen or typed, if scores are read in its place on any row."""
    _, item, score = roles
    if mixed:
        return score
    if table.names[score] in named.RESPONSE:
        return None
    response = find(named.RESPONSE, table.names, columns)
    if response is None or np.array_equal(table.cells[:, response], table.cells[:, score]):
        return None
    # An "answer" that is the same for everyone on each item is the right one, not the one given.
    if table.names[response] == "answer":
        first = _first_rows(table.cells[:, item], len(table.texts))[table.cells[:, item]]
        if np.array_equal(table.cells[first, response], table.cells[:, response]):
            return None
    return response


def _occasions(table: Table) -> Iterator[Problem]:
    """The columns by which the Item Response Warehouse tells a person's repeated answers apart."""
    for name, header in zip(table.names, table.headers, strict=True):
        if name == "wave" or name.startswith("trial_"):
            message = f"Answers are repeated, and {quoted(header)} may be what tells them apart."
            remedy = f"Keep the rows of one {header}, or add it to each person's id."
            yield Problem(message, remedy, "header", code="duplicate_response")


def _take_zeros(
    marks: Marks, persons: Ints | Cells, items: Ints | Cells, order: Ints, reading: Reading
) -> Ints:
    """The persons and items of the cells that are to score 0, which are marked as missing."""
    persons, items = np.asarray(persons, np.int64), np.asarray(items, np.int64)
    zero: Flags = marks.ravel() == WRONG
    if reading.omitted_are_wrong:
        zero |= skipped(persons, items, order, marks.ravel() == MISSING)
    marks[marks == WRONG] = MISSING
    return np.array([persons[zero], items[zero]])


def _without_key(table: Table, person: int) -> tuple[Table, Table | None]:
    """The persons' rows, and those labelled KEY."""
    if "key" not in "\n".join(table.texts).lower():
        return table, None
    texts = enumerate(table.texts)
    labels = [k for k, text in texts if text[-1:] in "yY" and column_name(text) in named.KEY_ROW]
    is_key = np.isin(table.cells[:, person], labels)
    if not is_key.any():
        return table, None
    if is_key.all():
        message = "There is a key, but no person."
        raise InputError(Problem(message, "Add the answers.", code="empty_input"))
    persons, keys = (
        replace(table, cells=table.cells[rows], lines=table.lines[rows])
        for rows in (~is_key, is_key)
    )
    return persons, keys


def _by_person(table: Table, column: int, persons: Cells, ids: Sequence[str]) -> list[str]:
    """The one value that each person's rows have in a column. Some of them may leave it blank."""
    cells = table.cells[:, column]
    values = np.zeros(len(ids), np.int32)
    np.maximum.at(values, persons, cells)
    if (rows := np.flatnonzero((cells != values[persons]) & (cells != BLANK))).size:
        message = f"Person {quoted(ids[persons[rows[0]]])} has another value on another row."
        raise InputError(
            Problem(
                message,
                "Give each person one.",
                table.place(rows[0], column),
                code="conflicting_values",
            )
        )
    return [table.texts[value] for value in values.tolist()]


def _lines(table: Table) -> Ints | None:
    return table.lines if table.unit == "line" else None


def _holds_ids(table: Table, column: int, marker: Marker) -> bool:
    """Whether a column with an unfamiliar header tells persons apart, as no item would."""
    distinct = len(np.unique(table.cells[:, column]))
    if 2 * distinct <= len(table):
        return False
    marks = marker.marks(table, [column])
    # Single letters are names beside numbers, but choices beside more letters.
    among_letters = marker.marks(table, [len(table.headers) - 1]).min() < LETTERS
    is_text = marks == NOT_A_CODE if among_letters else marks <= NOT_A_CODE
    return distinct > _MOST_CODES_OF_AN_ITEM or bool(is_text.mean() >= 0.5)


def blank_ids(table: Table, column: int) -> Iterator[Problem]:
    rows = np.flatnonzero(table.cells[:, column] == BLANK)
    if rows.size:
        more = f", as it is on {len(rows) - 1:,} later rows" if len(rows) > 1 else ""
        message = f"The id is blank{more}."
        yield Problem(message, "Fill it in.", table.place(rows[0], column), code="invalid_id")


def _repeated_persons(table: Table, column: int) -> Iterator[Problem]:
    ids = table.cells[:, column]
    first = _first_rows(ids, len(table.texts))[ids]
    for row in np.flatnonzero((first != np.arange(len(ids))) & (ids != BLANK)).tolist():
        yield Problem(
            f"{quoted(table.text(row, column))} is already on {table.place(first[row])}.",
            "Give each person one row and an id of their own.",
            table.place(row, column),
            code="duplicate_id",
        )


def _first_rows(ids: Cells, texts: int) -> Ints:
    """The first row that holds each text, or the number of rows if none does."""
    first = np.full(texts, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    return first


def numbered(table: Table, column: int) -> tuple[Cells, list[str]]:
    """Each row's index into a column's distinct ids, and those ids in order of appearance."""
    ids = table.cells[:, column]
    first = _first_rows(ids, len(table.texts))
    distinct = ids[np.sort(first[first < len(ids)])]
    number = np.zeros(len(table.texts), np.int32)
    number[distinct] = np.arange(len(distinct))
    return number[ids], [table.texts[index] for index in distinct.tolist()]


def _how_to_fit(model: str) -> str:
    return worded(
        command=f"Calibrate with --model {model}.",
        python=f'Give model="{model}" in measure.',
        otherwise=f"It needs the {model} model, which the server does not fit.",
    )
