"""A report as one HTML file that needs nothing else. Users' text in it stays text."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from itembank.formats.writing import replacing
from itembank.reports.table import Table, shown


class Picture(NamedTuple):
    figure: Figure
    caption: str


Part = str | Table | Picture


def write_page(path: str | Path, title: str, parts: Sequence[Part]) -> None:
    """Write paragraphs, tables and pictures in the order given."""
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"shown": shown, "data_url": _data_url}
    with replacing(path) as file:
        file.write(pages.get_template("page.html").render(title=title, parts=parts).encode())


def _data_url(figure: Figure) -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
