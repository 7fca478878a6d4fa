"""A file's cells before any row is known to be the header, and the limits on their number."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cat.arrays import Ints
from cat.errors import InputError, Problem

if TYPE_CHECKING:
    from itembank.formats.tables.workbook_display import Sheet

MOST_BYTES = 2 * 1024**3
MOST_CELLS = 500_000_000
MOST_COLUMNS = 100_000
MOST_CHARACTERS = 131_072
MAX_LINE_CHARACTERS = 2**23
HEADER_WITHIN_ROWS = 20
# Uneven rows are padded with blanks, so a small file could otherwise take all the memory.
MOST_PADDING = 50_000_000

Cells = NDArray[np.int32]
BLANK = 0
_SPACE = ord(" ")


class LimitError(InputError):
    """A file is past a stated limit, so no other way of reading it is worth trying."""


class Limits(NamedTuple):
    """How large a table may be. `rows` counts those under the header that hold anything."""

    rows: int | None = None
    cells: int = MOST_CELLS
    lines: int | None = None

    def check_rows(self, rows: int) -> None:
        """Refuse this many rows, unless the header and titles could account for the excess."""
        if self.rows is not None:
            check_limit(rows - HEADER_WITHIN_ROWS, self.rows, "rows")

    def check_lines(self, chunks: Iterable[bytes]) -> None:
        """Refuse a text of too many lines, before it is decoded or all of it is unpacked."""
        if self.lines is not None:
            feeds = returns = 0
            for chunk in chunks:
                feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
                check_limit(max(feeds, returns), self.lines, "lines")


ANY_TABLE = Limits()


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows of cells, each an index into `texts`, so that work on text is done once per value."""

    texts: Sequence[str]
    cells: Cells
    lines: Ints  # where each row starts in the file
    widths: Ints  # the length of each row before it was padded
    separator: str = ""
    dates: frozenset[str] = frozenset()  # the texts that a workbook stores as dates
    sheet: "Sheet | None" = None  # the sheet of a workbook that these are the values of
    first_column: int = 1  # and its column at which they start


class GridBuilder:
    """Collects rows a batch at a time, and gives each distinct text an index."""

    def __init__(self, limits: Limits = ANY_TABLE) -> None:
        self._limits, self._filled_rows = limits, 0
        singles = ["", *map(chr, range(_SPACE + 1, 128))]
        self._index = defaultdict(count(len(singles)).__next__, zip(singles, count()))
        self._cells, self._widths, self._lines = array("i"), array("q"), array("q")

    def encode(self, texts: Iterable[str]) -> Cells:
        """The index of each text."""
        return np.fromiter(map(self._index.__getitem__, texts), np.int32)

    def encode_characters(self, characters: NDArray[np.uint8]) -> Cells:
        """The index of each ASCII character. A space or control character is blank."""
        return np.maximum(characters.astype(np.int32) - _SPACE, BLANK)

    def add(self, cells: Cells, widths: ArrayLike, lines: ArrayLike) -> None:
        """Add encoded rows, laid end to end."""
        sizes = np.asarray(widths, np.int64)
        check_limit(sizes.max(initial=0), MOST_COLUMNS, "columns")
        check_limit(len(self._cells) + len(cells), self._limits.cells, "cells")
        if self._limits.rows is not None:
            filled = np.concatenate([[0], np.cumsum(cells != BLANK)])[np.cumsum(sizes)]
            self._filled_rows += int(np.count_nonzero(np.diff(filled, prepend=0)))
            self._limits.check_rows(self._filled_rows)
        self._cells.frombytes(cells.tobytes())
        self._widths.frombytes(sizes.tobytes())
        self._lines.frombytes(np.asarray(lines, np.int64).tobytes())

    def add_rows(self, rows: Sequence[Sequence[str]], lines: ArrayLike) -> None:
        """Add rows of text."""
        self.add(self.encode(chain.from_iterable(rows)), list(map(len, rows)), lines)

    def finish(self, clean: Callable[[str], str] = str.strip) -> Grid:
        """The grid, with every text passed through `clean`. The builder is then spent."""
        raw = list(self._index)
        self._index = defaultdict(count().__next__)
        check_limit(max(map(len, raw)), MOST_CHARACTERS, "characters in one cell")
        flat = np.frombuffer(self._cells, np.int32)
        texts = list(map(clean, raw))
        if texts != raw:
            flat = self.encode(texts)[flat]
            texts = list(self._index)
        widths = np.frombuffer(self._widths, np.int64)
        return Grid(texts, _padded(flat, widths), np.frombuffer(self._lines, np.int64), widths)


def _padded(flat: Cells, widths: Ints) -> Cells:
    shape = len(widths), int(widths.max(initial=0))
    padding = shape[0] * shape[1] - len(flat)
    if not padding:
        return flat.reshape(shape)
    check_limit(padding, MOST_PADDING, "cells left off the ends of its rows")
    cells = np.zeros(shape, np.int32)
    cells[np.arange(shape[1]) < widths[:, None]] = flat
    return cells


def check_limit(size: int, most: int, unit: str) -> None:
    """Refuse a file that is past one of the stated limits."""
    if size > most:
        remedy = "Leave out what is not needed."
        message = f"The file has more than {most:,} {unit}."
        raise LimitError(Problem(message, remedy, code="limit_exceeded"))


def read_file(path: Path) -> bytes:
    """The bytes of a file that is within the size limit."""
    try:
        check_limit(path.stat().st_size, MOST_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        message = f"The file cannot be read: {error.strerror}."
        remedy = "Check its name and folder."
        raise InputError(Problem(message, remedy, code="unreadable_file")) from None
