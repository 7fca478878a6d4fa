"""A DataFrame as a table, so that it is read by the same rules as a file."""

from typing import TYPE_CHECKING

import numpy as np

from cat.errors import InputError, Problem
from itembank.formats.cells import cell_text
from itembank.formats.grid import GridBuilder
from itembank.formats.table import Table

if TYPE_CHECKING:
    import pandas as pd


def frame_table(frame: "pd.DataFrame") -> Table:
    """The frame's columns, with rows counted from 0. Each level of its index is a column too."""
    if frame.empty:
        raise InputError(Problem("The table is empty.", "Give at least one row and column."))
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    if len(levels) == 1 and levels[0].name is None and not levels[0].is_unique:
        levels = []  # left over from joining frames, and no one's id
    columns = [*levels, *(column for _, column in frame.items())]
    builder = GridBuilder()
    for column in columns:
        index, values = column.factorize()
        # A missing value's index is -1, which picks the blank at the end.
        cells = builder.encode([*map(cell_text, values.tolist()), ""])[index]
        builder.add(cells, np.ones(len(cells)), np.arange(len(cells)))
    grid = builder.finish()
    headers = ["" if column.name is None else str(column.name).strip() for column in columns]
    by_row = grid.cells.reshape(len(columns), len(frame)).T
    return Table("", headers, grid.texts, by_row, np.arange(len(frame)), unit="row")
