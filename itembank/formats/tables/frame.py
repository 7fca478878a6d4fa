"""A DataFrame as a table, so that it is read by the same rules as a file."""

import numpy as np
import pandas as pd

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import cell_text
from itembank.formats.tables.grid import MOST_CELLS, GridBuilder, check_limit
from itembank.formats.tables.table import Table


def frame_table(frame: pd.DataFrame) -> Table:
    """The frame's columns, with rows counted from 0. Each level of its index is a column too."""
    if not isinstance(frame, pd.DataFrame):
        message = "This is not a table."
        raise InputError(Problem(message, "Give a file's name or a DataFrame.", code="wrong_type"))
    if frame.empty:
        message = "The table is empty."
        raise InputError(Problem(message, "Give at least one row and column.", code="empty_input"))
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    # Row numbers are no one's id, whether plain or left repeating after frames were joined.
    if frame.index.names == [None] and (
        frame.index.equals(pd.RangeIndex(len(frame))) or not frame.index.is_unique
    ):
        levels = []
    columns = [*levels, *(column for _, column in frame.items())]
    check_limit(len(columns) * len(frame), MOST_CELLS, "cells")
    builder, places, first = GridBuilder(), [], 0
    for column in columns:
        try:
            index, values = column.factorize()
        except TypeError:
            message = "A cell holds a collection."
            raise InputError(Problem(message, "Give one value.", code="wrong_type")) from None
        text = str if values.dtype.kind in "iu" else cell_text
        # Only distinct values are cleaned. A missing one's index is -1, which picks the last blank.
        cells = builder.encode([*map(text, values.tolist()), ""])
        builder.add(cells, np.ones(len(cells)), [])
        places.append((slice(first, first := first + len(cells)), index))
    grid = builder.finish()
    names = [*(level.name for level in levels), *frame.columns]
    headers = ["" if name is None else str(name).strip() for name in names]
    by_row = np.array([grid.cells[own, 0][index] for own, index in places]).T
    return Table("", headers, grid.texts, by_row, np.arange(len(frame)), unit="row")
