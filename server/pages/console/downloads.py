"""Sending a table to a person: as xlsx, or as CSV that Excel reads as UTF-8.

@pages.get(f"/banks/<name>/items.{EXTENSION}")
def download(caller, name, extension): return send_table(f"{name}-items", extension, headers, rows)

{{ ui.downloads("items", ".download", name=bank.name) }}

In a workbook a `str` is text, whatever it looks like, and an `int` or a `float` is a number.
"""

from collections.abc import Sequence
from itertools import chain

from flask import Response

from itembank.formats.tables.writing import BYTE_ORDER_MARK, Rows, spreadsheet_bytes
from server.api.exports import XLSX_TYPE, attachment

# The end of a route's path.
EXTENSION = "<any(xlsx, csv):extension>"
MEDIA_TYPES = {"xlsx": XLSX_TYPE, "csv": "text/csv"}


def send_table(stem: str, extension: str, headers: Sequence[str], rows: Rows) -> Response:
    """For up to a few thousand rows, since the file is written in the serving process."""
    return send_spreadsheet(stem, extension, spreadsheet_bytes(extension, headers, rows))


def send_spreadsheet(stem: str, extension: str, data: bytes) -> Response:
    """For a larger table, whose `spreadsheet_bytes` a function has made under `offload`."""
    return attachment([data], MEDIA_TYPES[extension], f"{stem}.{extension}")


def with_byte_order_mark(response: Response) -> Response:
    """A stream of the API's plain UTF-8, as Excel needs it."""
    response.response = chain([BYTE_ORDER_MARK.encode()], response.iter_encoded())
    return response
