"""Answer keys: a row of choices, a mapping by item, or a file that holds either."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cat.errors import InputError, Problem, refuse
from itembank.formats.codes import JOINER, parse_code, parse_letter
from itembank.formats.responses.response_columns import (
    ITEM,
    KEY_ROW,
    PERSON,
    ROW_NAMES,
    UNLETTERED,
    find,
)
from itembank.formats.tables.cells import cell_text, is_missing, quoted
from itembank.formats.tables.delimited import decode
from itembank.formats.tables.grid import read_file
from itembank.formats.tables.table import Table, naming, read_table

GivenKey = str | Path | Mapping[str, str | int] | Sequence[str | int]

_NO_KEY = "-"
_FILE_NAME = re.compile(r".*([/\\].*|\.[a-z]{3,4})", re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,;|]+")


def read_key(key: GivenKey, items: Sequence[str], lettered: Sequence[str]) -> Mapping[str, str]:
    """Each item's right choice, as text. A row covers all `items`, or just the `lettered` ones."""
    if isinstance(key, Path) or (isinstance(key, str) and _FILE_NAME.fullmatch(key)):
        key = _from_file(Path(key))
    if isinstance(key, str):
        parts = [part for part in _BETWEEN.split(key) if part]
        apart = len(parts) in (len(items), len(lettered)) or JOINER in key
        key = parts if apart else list("".join(parts))
    if hasattr(key, "items"):  # a mapping, or a pandas Series
        return {str(item): cell_text(right) for item, right in key.items()}
    for covered in (items, lettered):
        if key and len(key) == len(covered):
            return dict(zip(covered, map(cell_text, key), strict=True))
    message = f"The key has {len(key):,} entries for {len(items):,} items."
    remedy = f'Give one per item in the order of the file, with "{_NO_KEY}" where there is none.'
    raise InputError(Problem(message, remedy, "key", code="invalid_answer_key"))


def right_choices(key: Mapping[str, str]) -> dict[str, frozenset[int]]:
    """The codes that are right on each item with a key. `B+C` accepts either."""
    rights = {
        item: [parse_letter(one) or parse_code(one) for one in map(str.strip, text.split(JOINER))]
        for item, text in key.items()
        if text != _NO_KEY and not is_missing(text)
    }
    refuse(
        Problem(
            f"{quoted(key[item])} is not a choice.",
            "Give a letter or number.",
            f"{item}, key",
            code="invalid_answer_key",
        )
        for item, codes in rights.items()
        if None in codes
    )
    return {item: frozenset(c for c in codes if c is not None) for item, codes in rights.items()}


def _from_file(path: Path) -> str | dict[str, str]:
    if path.suffix.lower() != ".xlsx":
        with naming(str(path)):
            text = decode(read_file(path)).strip()
        lines = text.splitlines()
        if len(lines) <= 1 or not any(_BETWEEN.search(line.strip()) for line in lines):
            return text
    table = read_table(path, {"id", *ITEM, *KEY_ROW})
    columns = range(len(table.names))
    item = find((*ITEM, "id", *ROW_NAMES), table.names, columns)
    right = find((*KEY_ROW, "answer", "correct"), table.names, columns)
    if item is not None and right is not None:
        ids = table.column(item)
        if len(set(ids)) == len(ids):
            return dict(zip(ids, table.column(right), strict=True)) | _not_right_or_wrong(
                table, ids
            )
    elif len(table) == 1:
        labels = (*PERSON, *ROW_NAMES)
        return {table.headers[c]: table.text(0, c) for c in columns if table.names[c] not in labels}
    remedy = 'Give one row per item under "item,key", or one row of choices under the items\' ids.'
    message = "This is not an answer key."
    raise InputError(Problem(message, remedy, code="invalid_answer_key"), str(path))


def _not_right_or_wrong(table: Table, ids: Sequence[str]) -> dict[str, str]:
    """No key for the questions of a bank that take more than one right choice to score."""
    return {
        item: _NO_KEY
        for column, name in enumerate(table.names)
        if name in ("kind", "scoring", "credit")
        for item, text in zip(ids, table.column(column), strict=True)
        if (text.lower() in UNLETTERED if name == "kind" else not is_missing(text))
    }
