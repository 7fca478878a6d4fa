"""Responses from whatever a Python caller holds: a DataFrame, or an array with NaN for missing."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cat.arrays import Floats
from cat.compiled import kernel
from cat.errors import InputError, Problem
from itembank.formats.responses.response_columns import names_items
from itembank.formats.responses.response_file import read_responses
from itembank.responses import MISSING, Responses

if TYPE_CHECKING:
    import pandas as pd


LARGEST_BYTE = 127.0


def as_responses(
    data: "Responses | pd.DataFrame | ArrayLike", array_ids: Sequence[str] | None = None
) -> Responses:
    """Plain tables of small whole numbers take one compiled pass. The file reader gets the rest.

    `array_ids` are ids known to be items. They name an array's columns, which else are 0, 1, ….
    """
    if isinstance(data, Responses):
        return data
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        return _plain_responses(data) or read_responses(data, items=array_ids or ())
    table = _as_table(data)
    ids = list(array_ids or map(str, range(table.shape[1])))
    if len(ids) != table.shape[1]:
        message = f"The array has {table.shape[1]:,} columns for {len(ids):,} items."
        remedy = "Give a column per item, or a DataFrame with ids."
        raise InputError(Problem(message, remedy, code="size_mismatch"))
    codes = np.empty(table.shape, np.int8)
    if table.size and _encode(table.ravel(), codes.ravel()):
        return Responses.from_codes(codes, ids)
    return read_responses(pd.DataFrame(table, columns=ids), items=ids)


def _as_table(data: ArrayLike) -> NDArray[Any]:
    remedy = "Give a row per person and a column per item, or read a file with read_responses."
    try:
        table = np.ma.filled(np.ma.asarray(data, dtype=np.float64), np.nan)
    except (TypeError, ValueError):
        message = "The responses are not a table of numbers."
        raise InputError(Problem(message, remedy, code="wrong_type")) from None
    if table.ndim != 2:
        message = f"The responses have {table.ndim} dimensions."
        raise InputError(Problem(message, remedy, code="wrong_type"))
    return np.asarray(table)


def _plain_responses(frame: "pd.DataFrame") -> Responses | None:
    """The frame's responses, if every column is an item and every cell a small code or NaN."""
    ids = tuple(str(name).strip() for name in frame.columns.tolist())
    if frame.empty or len({name.lower() for name in ids}) < len(ids) or not names_items(ids):
        return None
    if frame.index.nlevels > 1 or (frame.index.name is not None and not frame.index.is_unique):
        return None
    grid = np.empty(frame.shape[::-1], np.int8)
    for row, values in zip(grid, _columns(frame), strict=True):
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            return None
        if not _encode(np.ascontiguousarray(values, np.float64), row):
            return None
    return Responses(grid, ids, frame.index)


def _columns(frame: "pd.DataFrame") -> Iterable[Any]:
    """Each column's values, with no copy. A frame that is one array is quicker to take whole."""
    try:
        return np.asarray(frame, copy=False).T
    except ValueError:
        return (column.values for _, column in frame.items())


@kernel
def _encode(values: Floats, codes: NDArray[np.int8]) -> bool:
    """Write each value as a code. Returns whether all were whole numbers that fit, or NaN."""
    faults = 0
    for i in range(len(values)):
        value = values[i]
        code = np.int32(value if (value >= 0) & (value <= LARGEST_BYTE) else MISSING)
        faults += (value == value) & ((code != value) | (value < 0))
        codes[i] = code
    return faults == 0
