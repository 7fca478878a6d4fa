"""What commands print: tables for people, JSON for programs, and progress on standard error."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from itembank.reports.table import shown

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document instead of a table."
)


def print_json(document: Any) -> None:
    """Print one JSON document, with null for each number that is not finite."""
    click.echo(json.dumps(_finite(document), allow_nan=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print aligned columns: text to the left, and numbers to the right with three decimals."""
    body = list(rows)
    cells = [list(headers), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [any(isinstance(row[k], str) for row in body) for k in range(len(headers))]
    lines = [
        "  ".join(
            cell.ljust(width) if left else cell.rjust(width)
            for cell, width, left in zip(row, widths, is_text, strict=True)
        ).rstrip()
        for row in cells
    ]
    lines[0] = click.style(lines[0], bold=True)
    click.echo("\n".join([title, *lines] if title else lines))


def say(message: str) -> None:
    """Tell the person at the terminal something that is no part of the result."""
    click.echo(message, err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on standard error, and yield the function that takes (done, total)."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _cell(value: Any) -> str:
    text = shown(value)
    # An id from a file must not steer the terminal.
    return text if text.isprintable() else repr(text)[1:-1]


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    return value
