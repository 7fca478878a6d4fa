"""Another tool's item table, as the cells of our bank file."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cat.bank import MOST_ITEMS, MOST_STEPS
from cat.errors import InputError, Problem, refuse, suggest
from itembank.formats.banks.bank_columns import MEASURES, STEPS, TEXTS, bank_name
from itembank.formats.banks.source import Answers, Items, Source
from itembank.formats.foreign.catr import CATR, CATSIM
from itembank.formats.foreign.layout import ROW_NAMES, find_table, parameter_name
from itembank.formats.foreign.tool import Item, Row, Tool
from itembank.formats.notes import note, notes_to
from itembank.formats.tables.cells import cell_text, is_missing, parse_number, quoted
from itembank.formats.tables.grid import check_limit
from itembank.formats.tables.table import Table, TableFile
from itembank.questions.content import find_content

# In order of preference. The last five are row names, as written and as read back and rewritten.
_IDS = (
    *("id", "item", "item_id", "itemid", "item_name", "name", "xsi_label"),
    *("rowname", "x", "unnamed:_0", "_1", parameter_name(ROW_NAMES)),
)
_KEPT = frozenset({*TEXTS, "status", "se"})


def read_item_table(source: Source, file: TableFile) -> Items | None:
    """The items in a table from catR, mirt, TAM or catsim, or None for any other file."""
    if not (found := find_table(file, source.name, source.answers.get("convention"))):
        return None
    tool, table = found
    check_limit(len(table), MOST_ITEMS, "items")
    refuse(_answer_problems(tool, source.answers))
    names = list(map(parameter_name, table.headers))
    refuse(
        Problem(
            f"{count} columns are headed {quoted(name)}.",
            "Keep one.",
            "header",
            code="duplicate_column",
        )
        for name, count in Counter(names).items()
        if count > 1
    )
    parameters = {name: at for at, name in enumerate(names) if re.fullmatch(tool.parameters, name)}
    _refuse_words(tool, table, parameters.values())
    named = next((names.index(name) for name in _IDS if name in names), None)
    first = 0 if tool is CATSIM else 1
    ids = list(map(str, range(first, first + len(table)))) if named is None else table.column(named)
    others = _other_columns(tool, table, names)
    rows = _rows(table, ids, parameters)
    said: list[str] = []
    with notes_to(said.append):
        items = tool.read(rows, source.answers)
    places = [item.row.place for item in items]
    columns = {name: [cells[item.row.index] for item in items] for name, cells in others.items()}
    images, unfit = find_content([item.row.name for item in items], columns, source.find, places)
    refuse(unfit)
    records = [
        {name: cells[at] for name, cells in columns.items()} | _record(item)
        for at, item in enumerate(items)
    ]
    if named is None:
        said.append(f"The items have no names, so they are numbered from {first}.")
    note(" ".join([f"{source.name} was read as a table from {tool.name}.", *said]))
    return Items(records, places, images)


def _answer_problems(tool: Tool, answers: Answers) -> Iterator[Problem]:
    convention, scaling = answers.get("convention"), answers.get("scaling", 1)
    if convention and convention not in tool.conventions:
        message = f"The header is that of a {tool.name} table, not of {quoted(convention)}."
        yield Problem(
            message, suggest(convention, tool.conventions), "convention", code="conflicting_values"
        )
    if not 0 < scaling < math.inf:
        message = f"D cannot be {scaling:g}."
        yield Problem(message, "Give a number such as 1 or 1.702.", "scaling", code="invalid_value")
    elif scaling != 1 and tool is not CATR:
        message = f"In {tool.name}, D is always 1."
        yield Problem(message, "Leave the option out.", "scaling", code="not_applicable")
    for name in sorted(answers.keys() - {"convention", "scaling"}):
        remedy = "Leave the option out."
        yield Problem(f"A {tool.name} table is in logits.", remedy, name, code="not_applicable")


def _refuse_words(tool: Tool, table: Table, parameters: Iterable[int]) -> None:
    """One problem for the header, in place of one for each option of a misread question sheet."""
    for column in parameters:
        words = [text for text in table.column(column) if not is_missing(text)]
        if sum(parse_number(text) is None for text in words) > max(len(words) / 2, 1):
            message = (
                f"The header is that of a {tool.name} table, but the column "
                f"{quoted(table.headers[column])} holds words."
            )
            remedy = "If these are questions, head the columns Question, A, B, … and Answer."
            raise InputError(Problem(message, remedy, "header", code="unexpected_column"))


def _other_columns(tool: Tool, table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    """The attributes. Numbers that we cannot place may be parameters of a model that we lack."""
    columns, problems = {}, []
    for at, (name, header) in enumerate(zip(names, table.headers, strict=True)):
        if name in _IDS or re.fullmatch(f"{tool.parameters}|{tool.unused}", name):
            continue
        ours = "content" if name == "group" and "content" not in names else bank_name(header)
        cells = table.column(at)
        if ours in _KEPT or (ours not in MEASURES and not _are_numbers(cells)):
            columns[ours] = cells
        else:
            message = f"{quoted(header)} is no parameter of a {tool.name} model that a bank holds."
            remedy = "If the items' chances do not depend on it, delete the column."
            problems.append(Problem(message, remedy, "header", code="unexpected_column"))
    refuse(problems)
    if "content" in columns:
        columns["content"] = ["" if text == "NA" else text for text in columns["content"]]
    return columns


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [text for text in cells if not is_missing(text)]
    return bool(filled) and None not in map(parse_number, filled)


def _rows(table: Table, ids: Sequence[str], parameters: Mapping[str, int]) -> list[Row]:
    rows = [Row(name, at, table.place(at), parameters) for at, name in enumerate(ids)]
    problems = []
    for name, column in parameters.items():
        for row, text in zip(rows, table.column(column), strict=True):
            if (number := parse_number(text)) is not None and math.isfinite(number):
                row[name] = number
            elif not is_missing(text):
                message, place = f"{quoted(text)} is not a number.", table.place(row.index, column)
                remedy = "Give one such as 1.25."
                problems.append(Problem(message, remedy, place, code="invalid_value"))
    refuse(problems)
    return rows


def _record(item: Item) -> dict[str, str]:
    if len(item.steps) > MOST_STEPS:
        item.row.cannot_hold(f"an item with more than {MOST_STEPS} steps")
    # Adding 0 turns the -0.0 that an intercept of 0 gives into 0.0.
    numbers = {name: step + 0.0 for name, step in zip(STEPS, item.steps, strict=False)}
    numbers |= {"discrimination": item.slope, "guessing": item.guessing}
    if item.se is not None:
        numbers["se"] = item.se
    return {"id": item.row.name} | {name: cell_text(value) for name, value in numbers.items()}
