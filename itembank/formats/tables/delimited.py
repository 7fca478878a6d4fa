"""CSV and its relatives, from bytes to a grid."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from charset_normalizer import from_bytes

from cat.arrays import Flags
from cat.errors import InputError, Problem
from itembank.formats.tables.cells import column_name, unescape
from itembank.formats.tables.grid import (
    ANY_TABLE,
    BLANK,
    HEADER_WITHIN_ROWS,
    MAX_LINE_CHARACTERS,
    MOST_CHARACTERS,
    MOST_COLUMNS,
    Grid,
    GridBuilder,
    Limits,
    check_limit,
)

# In order of preference: a comma may be a decimal mark, and a bar may separate a list in a cell.
SEPARATORS = "\t;,|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 1 << 17
_SAMPLE_ROWS = 50
_BATCH_ROWS = 500
_LINE = re.compile(r".*\n")
_UNREAD = 1

Progress = Callable[[int, int], None]
# Given the cells of a file's first line, which columns are worth reading.
Needed = Callable[[Sequence[str]], Sequence[bool]]


def decode(data: bytes) -> str:
    """The text of a file, with every line ended by a line feed."""
    # Formulas look like noise to the library's own ranking, so any encoding that decodes will do.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        message = "The file is not text that we can read."
        raise InputError(Problem(message, "Save it as UTF-8.", code="damaged_file"))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def read_delimited(
    text: str,
    known: Collection[str],
    needed: Needed | None,
    progress: Progress | None,
    limits: Limits = ANY_TABLE,
) -> Grid:
    """Split text into cells. `known` holds column names that the header is likely to have.

    Past the first lines, the cells of columns that are not `needed` may hold any text.
    """
    separator = _separator(text, known)
    builder = GridBuilder(limits)
    blocks = _blocks(text, progress)
    first = text[: text.find("\n")].replace('"', "").split(separator)
    wanted = np.array(needed(first) if needed else [True])
    line = 1
    for block in blocks:
        if not _add_plain(builder, block, separator, line, wanted | (line == 1)):
            rest = chain.from_iterable(map(_LINE.findall, chain([block], blocks)))
            rows = _quoted_rows(rest, separator, line)
            while batch := dict(islice(rows, _BATCH_ROWS)):
                builder.add_rows(list(batch.values()), list(batch))
        line += block.count("\n")
    clean = (lambda cell: unescape(cell.strip()).strip()) if "'" in text else str.strip
    return replace(builder.finish(clean), separator=separator)


def first_rows(text: str, known: Collection[str]) -> list[list[str]]:
    """The filled cells of the rows that could be the header. No fault in the text is reported."""
    filled = ([*filter(None, map(str.strip, row))] for row in _rows(text, _separator(text, known)))
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(filter(None, filled), HEADER_WITHIN_ROWS))
    return rows


def _separator(text: str, known: Collection[str]) -> str:
    return max(SEPARATORS, key=lambda candidate: _evidence(text, candidate, known))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = (line for block in _blocks(text) for line in _LINE.findall(block) if line.strip())
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _evidence(text: str, separator: str, known: Collection[str]) -> tuple[bool, int]:
    """Whether this separator brings out a known column name, and how many rows it splits."""
    try:
        split = [set(row) for row in islice(_rows(text, separator), _SAMPLE_ROWS) if len(row) > 1]
    except csv.Error:
        return False, 0
    return any(column_name(cell) in known for cell in set(chain(*split))), len(split)


def _blocks(text: str, progress: Progress | None = None) -> Iterator[str]:
    """Whole lines, in pieces that fit the processor's cache."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        if end - start > MAX_LINE_CHARACTERS:
            last = text.rfind("\n", 0, end - 1) + 1
            check_limit(end - last - 1, MAX_LINE_CHARACTERS, "characters in one line")
        yield text[start:end]
        start = end
        if progress:
            progress(end, len(text))


def _add_plain(builder: GridBuilder, block: str, separator: str, line: int, wanted: Flags) -> bool:
    """Add a block by array operations, unless its quoting takes a real parser.

    Nearly every cell of a response file is a single character, which is its own index.
    """
    raw = np.frombuffer(block.encode(), np.uint8)
    ends = np.flatnonzero((raw == ord(separator)) | (raw == ord("\n")))
    sizes = np.ediff1d(ends, to_begin=ends[0] + 1)  # each cell with the character that ends it
    if '"' in block:
        quotes = np.flatnonzero(raw == ord('"'))
        owner = np.searchsorted(ends, quotes[::2])
        edges = np.column_stack([ends[owner] - sizes[owner] + 1, ends[owner] - 1])
        if not np.array_equal(quotes, edges.ravel()):
            return False
    cells = builder.encode_characters(raw[ends - 1])
    cells[sizes == 1] = BLANK
    widths = np.diff(np.flatnonzero(raw[ends] == ord("\n")), prepend=-1)
    is_longer = sizes > 2
    if not wanted.all() and (widths == len(wanted)).all():
        cells[is_longer] = _UNREAD
        is_longer &= np.tile(wanted, len(widths))
    longer = np.flatnonzero(is_longer)
    lengths = sizes[longer]
    offsets = np.repeat(ends[longer] + 1 - np.cumsum(lengths), lengths)
    text = raw[offsets + np.arange(len(offsets))].tobytes().decode()
    cells[longer] = builder.encode(text.replace('"', "").replace(separator, "\n").split("\n")[:-1])
    builder.add(cells, widths, line + np.arange(len(widths)))
    return True


def _quoted_rows(
    lines: Iterable[str], separator: str, first: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    # The strict parser refuses a space after a closing quotation mark, which people do type.
    space_after_quote = re.compile(rf'(?<!")" +(?=[{separator}\n])')
    taken: list[str] = []

    def remember(line: str) -> str:
        taken.append(line)
        return line

    start = first
    try:
        for row in csv.reader(map(remember, lines), delimiter=separator, skipinitialspace=True):
            if '"' in taken[0]:
                tidy = [space_after_quote.sub('"', line) for line in taken]
                next(csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True))
            check_limit(len(row), MOST_COLUMNS, "columns")
            yield start, row
            start += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            Problem(
                "A cell opens with a quotation mark but does not end with one, or is longer "
                f"than {MOST_CHARACTERS:,} characters.",
                'Enclose the whole cell in quotation marks, and write "" for each one inside it.',
                f"line {start}",
                code="syntax_error",
            )
        ) from None
