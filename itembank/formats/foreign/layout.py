"""Finding an item table in a file as R or NumPy wrote it, and telling whose it is."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.bank_columns import bank_name, header_problems, letters_options
from itembank.formats.banks.source import BANK_LIMITS
from itembank.formats.foreign.catr import CATR, CATSIM
from itembank.formats.foreign.mirt import MIRT
from itembank.formats.foreign.tam import TAM
from itembank.formats.foreign.tool import Tool, question
from itembank.formats.tables.cells import column_name, parse_number
from itembank.formats.tables.delimited import read_delimited
from itembank.formats.tables.grid import HEADER_WITHIN_ROWS, Grid, GridBuilder, LimitError
from itembank.formats.tables.table import Table, TableFile, table_in

# catR comes last, since the headers of others include its "a" and "b".
TOOLS = (TAM, MIRT, CATSIM, CATR)
ROW_NAMES = "row names"

HEADINGS = frozenset({"a", "a1", "deltaj1", "lambdaj", "alphaj", "xsi", "axsi_cat1", "alpha"})
_OUR_MEASURES = frozenset({"difficulty", "step1"})
_QUESTIONS = frozenset({"prompt", "question", "option_a"})
_WIDEST_HEADER = 1000
_BATCH_ROWS = 100
# What R and pandas put above the columns of a matrix that has no names.
_NO_NAMES = re.compile(r"([vx])1( \1\d){3,4}|0 1 2 3( 4)?")
# The default format of numpy.savetxt, which R has no way to write by accident.
_FROM_NUMPY = re.compile(r"-?\d\.\d{18}e[+-]\d+")
# The headers of mirt's coef(as.data.frame = TRUE) and mod2values.
_LONG_FORM = re.compile(r"par( se| ci\S+)*|group item class name parnum value.*")
_UNNAMED = {
    "catsim": (CATSIM, ("a", "b", "c", "d", "exposure")),
    "catr": (CATR, ("a", "b", "c", "d")),
    "mirt": (MIRT, ("a1", "d", "g", "u")),
}


def parameter_name(header: str) -> str:
    """A header less NumPy's comment mark, and the prefix from writing all of mirt's `coef`."""
    return column_name(header.removeprefix("#")).removeprefix("items_")


def has_our_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first of a sheet's rows that is anyone's header is that of our own bank file."""
    for row in rows:
        headers = row[:_WIDEST_HEADER]
        names = set(map(bank_name, headers))
        if names & _OUR_MEASURES or letters_options(headers):
            return True
        if _tool_of(list(map(parameter_name, headers))):
            # A sound bank with no measures may have an attribute that is named as a parameter is.
            return bool(names & {"prompt", "status"}) and not any(header_problems(headers))
        if names & _QUESTIONS and len(headers) > 1:
            return True
    return False


def _tool_of(names: Sequence[str]) -> Tool | None:
    return next((tool for tool in TOOLS if tool.wrote(names)), None)


def find_table(file: TableFile, name: str, convention: str | None) -> tuple[Tool, Table] | None:
    """Another tool's table with a header that names its columns, or None if the file has none."""
    for grid in _grids(file):
        rows = np.flatnonzero(grid.cells.any(axis=1)).tolist()
        headed = False
        for at, top in enumerate(rows[:HEADER_WITHIN_ROWS]):
            texts = [grid.texts[cell] for cell in grid.cells[top, :_WIDEST_HEADER] if cell]
            names = list(map(parameter_name, texts))
            _refuse_long_form(names)
            if tool := _tool_of(names):
                if grid.separator == "," and grid.widths[top] == 1:
                    break  # the commas under a lone heading are decimal marks
                table = _named(grid, rows[at:], name)
                is_catsim = convention == "catsim" or (not convention and _is_from_numpy(table))
                return CATSIM if tool is CATR and "a" in names and is_catsim else tool, table
            if _NO_NAMES.fullmatch(" ".join(names)) and rows[at + 1 :]:
                return _unnamed(grid, rows[at + 1 :], name, convention)
            if _is_unnamed_row(texts):
                if headed:  # under names that we do not know, the numbers could mean anything
                    break
                return _unnamed(grid, rows[at:], name, convention)
            if "id" in names and len(names) > 1:
                break  # this is the header, so the rows under it are data
            headed = len(texts) >= 4
    return None


def _refuse_long_form(names: Sequence[str]) -> None:
    if _LONG_FORM.fullmatch(" ".join(names)):
        message = "This is mirt's long form, with a row for each parameter."
        remedy = "Write coef(model, simplify = TRUE)$items instead."
        raise InputError(Problem(message, remedy, code="unsupported_format"))


def _grids(file: TableFile) -> Iterator[Grid]:
    """Each way to split the file into cells. One that cannot be split is no tool's."""
    yield from file.sheets()
    if file.text:
        try:
            grid = read_delimited(file.text, HEADINGS, None, None, BANK_LIMITS)
            yield from [grid] if grid.cells.shape[1] > 1 else ()
        except LimitError:
            raise
        except InputError:
            pass
        with suppress(csv.Error, InputError):
            yield _spaced(file.text)


def _spaced(text: str) -> Grid:
    """The cells between spaces, as write.table and numpy.savetxt part them by default."""
    lines = (line[0].replace("\t", " ").strip() for line in re.finditer(r".*\n", text))
    # A comment is dropped, unless it is the header that savetxt was given.
    kept = (re.sub(r"^#\s*(?=a\s)|^#.*", "", line) for line in lines)
    rows = enumerate(csv.reader(kept, delimiter=" ", skipinitialspace=True, escapechar="\\"), 1)
    builder = GridBuilder(BANK_LIMITS)
    while batch := dict(islice(rows, _BATCH_ROWS)):
        builder.add_rows(list(batch.values()), list(batch))
    return replace(builder.finish(), separator=" ")


def _check_widths(grid: Grid, rows: list[int]) -> None:
    """Between spaces, a cell that is left out moves all the later ones."""
    if grid.separator == " ":
        refuse(
            Problem(
                f"The row has {grid.widths[row]} cells, and the first has {grid.widths[rows[0]]}.",
                "Write NA for a blank, and put quotation marks around text with spaces.",
                f"line {grid.lines[row]}",
                code="size_mismatch",
            )
            for row in rows
            if grid.widths[row] != grid.widths[rows[0]]
        )


def _is_unnamed_row(texts: Sequence[str]) -> bool:
    """Whether these are four or five numbers, perhaps after a row name."""
    numbers = texts[1:] if parse_number(texts[0]) is None or len(texts) == 6 else texts
    return len(numbers) in (4, 5) and None not in map(parse_number, numbers)


def _is_from_numpy(table: Table) -> bool:
    return bool(_FROM_NUMPY.fullmatch(table.text(0, len(table.headers) - 1)))


def _named(grid: Grid, rows: list[int], name: str) -> Table:
    """The table under its header, where R's row names have a blank heading or none at all."""
    _check_widths(grid, rows[1:])
    cells, widths = grid.cells[rows], grid.widths[rows]
    first = int(cells.any(axis=0).argmax())
    # Between commas, the extra cell of each row may instead be a number's decimal part.
    if (
        cells[1:, -1].any()
        and (widths[1:] == widths[0] + 1).all()
        and (grid.separator != "," or _are_row_names([grid.texts[at] for at in cells[1:, first]]))
    ):
        cells[0] = np.roll(cells[0], 1)
    cells[0, first] = cells[0, first] or len(grid.texts)
    texts = [*grid.texts, ROW_NAMES]
    kept = replace(grid, texts=texts, cells=cells, lines=grid.lines[rows], widths=0 * widths)
    return table_in(kept, name, {column_name(texts[at]) for at in cells[0]})


def _are_row_names(texts: list[str]) -> bool:
    """Whether a column holds words, or counts its rows from 0 or 1."""
    counts = (list(map(str, range(start, start + len(texts)))) for start in (0, 1))
    return parse_number(texts[0]) is None or (len(texts) > 1 and texts in counts)


def _unnamed(grid: Grid, rows: list[int], name: str, convention: str | None) -> tuple[Tool, Table]:
    """A matrix with no names. Only catsim has a fifth column, and only it is saved by NumPy."""
    _check_widths(grid, rows)
    cells = grid.cells[rows]
    cells = cells[:, cells.any(axis=0)]
    table = Table(name, [""] * cells.shape[1], grid.texts, cells, grid.lines[rows])
    named = cells.shape[1] > 4 and _are_row_names(table.column(0))
    width = cells.shape[1] - named
    if not convention and (width == 5 or _is_from_numpy(table)):
        convention = "catsim"
    tool, columns = _UNNAMED.get(convention or "", (None, ()))
    if tool is None or not 4 <= width <= len(columns):
        raise question(
            f"The table has {width} columns of numbers, and no header that names them.",
            "Are they a, b, c, d from catr, the same and perhaps an exposure rate from catsim, or "
            "a1, d, g, u from mirt?",
            convention="catr|catsim|mirt",
        )
    return tool, replace(table, headers=[ROW_NAMES] * named + list(columns[:width]))
