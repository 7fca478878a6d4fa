"""Responses from a file or a DataFrame, with everything that a user can say about reading them."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cat.errors import InputError, Problem, suggest
from itembank.codes.recoding import Rules, recode
from itembank.formats.responses.answer_key import GivenKey
from itembank.formats.responses.response_cells import Marker
from itembank.formats.responses.response_columns import (
    KNOWN,
    OMITTED,
    holds_questions,
    needed_columns,
)
from itembank.formats.responses.response_table import Reading, table_responses
from itembank.formats.tables.cells import cell_text, quoted
from itembank.formats.tables.delimited import Progress
from itembank.formats.tables.table import Table, naming, parse_table, read_table
from itembank.formats.winsteps.control import Control, is_control, parse_control, read_control
from itembank.responses import Responses

if TYPE_CHECKING:
    import pandas as pd

Declared = Iterable[str | float] | str | float


def read_responses(
    source: "str | Path | pd.DataFrame | Table | Control",
    *,
    missing: Declared = (),
    wrong: Declared = (),
    omitted: str = "missing",
    ignore: Declared = (),
    person_columns: Declared = (),
    items: Collection[str] = (),
    key: GivenKey | None = None,
    codes: Rules = (),
    reverse: Declared = (),
    collapse: Rules = (),
    drop: Declared = (),
    progress: Progress | None = None,
) -> Responses:
    """The responses in a wide or long file, a DataFrame laid out so, or a Winsteps control file.

    `missing` lists further codes that mean no answer, and `wrong` codes that score 0. With
    `omitted="wrong"`, so do the blanks before a person's last answer.

    `ignore` and `person_columns` name columns that are not items; the latter are kept. `items`
    are ids known to be items, such as a bank's, whatever they look like.

    `key` scores raw choices: "BADC", a mapping by item, or a file. `codes` ("1|2+3|4") says what
    codes score, and `collapse` ("2+3") joins some, on all items or on those named ("q1,q2:2+3").
    `reverse` and `drop` name items. `progress` is called with (done, total) while text is read.
    """
    if omitted not in OMITTED:
        message = f"{quoted(str(omitted))} is not known."
        raise InputError(
            Problem(message, suggest(str(omitted), OMITTED), "omitted", code="invalid_value")
        )
    marker = Marker(listed(missing), listed(wrong))
    about = listed(person_columns)
    reading = Reading(marker, omitted == "wrong", listed(ignore), about, frozenset(items))
    if isinstance(source, str | PathLike):
        source = read_control(Path(source)) or source
    if isinstance(source, Control):
        from itembank.formats.winsteps.responses import control_responses

        with naming(source.name):
            responses = control_responses(source, reading)
            left_out = [*listed(drop), *reading.ignore]
            return recode(responses, key, codes, listed(reverse), collapse, left_out)
    if isinstance(source, Table):
        table = source
    elif isinstance(source, str | PathLike):
        named = [*reading.ignore, *reading.items]
        table = read_table(
            source, KNOWN, lambda row: needed_columns(row, about, named), progress, holds_questions
        )
    else:
        from itembank.formats.tables.frame import frame_table

        table = frame_table(source)
    with naming(table.source):
        responses, key_row = table_responses(table, reading)
        key = key_row if key is None else key
        return recode(responses, key, codes, listed(reverse), collapse, listed(drop))


def parse_responses(data: bytes, name: str, **options: Any) -> Responses:
    """The responses in an uploaded file, with the options of `read_responses`."""
    if is_control(data):
        return read_responses(parse_control(data, name, None), **options)
    return read_responses(parse_table(data, name, KNOWN, other=holds_questions), **options)


def listed(values: Declared) -> list[str]:
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [cell_text(value).strip() for value in several]
