"""SPSS data files, from bytes to a grid."""

import io

import numpy as np

from cat.errors import InputError, Problem
from itembank.formats.tables.frame import frame_table
from itembank.formats.tables.grid import Grid, Limits, check_limit


def read_spss(data: bytes, limits: Limits) -> Grid:
    """The variables' names over their values, not labels. User-missing values are blank."""
    try:
        import pyreadstat
    except ImportError:
        remedy = 'Install it with: pip install "raschcat[spss]". Or save the file as CSV.'
        message = "SPSS files need an extra package."
        raise InputError(Problem(message, remedy, code="missing_dependency")) from None
    try:
        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
        rows, columns = about.number_rows or 0, about.number_columns or 1
        limits.check_rows(rows)
        check_limit(rows * columns, limits.cells, "cells")
        # A file need not state its number of cases.
        row_limit = 0 if rows > 0 else limits.cells // columns + 1
        frame, _ = pyreadstat.read_sav(io.BytesIO(data), row_limit=row_limit)
        check_limit(frame.size, limits.cells, "cells")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        message = "The file is not an SPSS data file, or is damaged."
        remedy = "Save it again, as sav or CSV."
        raise InputError(Problem(message, remedy, code="damaged_file")) from None
    table = frame_table(frame)
    header = len(table.texts) + np.arange(len(table.headers), dtype=np.int32)
    cells = np.vstack([header, table.cells])
    # The header is line 0, so that messages count cases as SPSS does.
    lines, widths = np.arange(len(cells)), np.full(len(cells), len(header))
    return Grid([*table.texts, *table.headers], cells, lines, widths)
