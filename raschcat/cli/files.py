"""The files that commands read, and the guards on those that they write."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cat.errors import InputError, Problem

if TYPE_CHECKING:
    from itembank.responses import Responses

FILE = click.Path(dir_okay=False, path_type=Path)


def response_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that reads a response file."""
    missing = click.option(
        "--missing", multiple=True, metavar="CODES", help="Codes for no answer, such as 9,99."
    )
    ignore = click.option(
        "--ignore", multiple=True, metavar="COLUMNS", help="Columns that are no items: age,sex."
    )
    return missing(ignore(command))


def load_responses(
    path: Path,
    missing: tuple[str, ...],
    ignore: tuple[str, ...],
    person_columns: Sequence[str] = (),
) -> "Responses":
    """Read a response file as `response_options` say."""
    from itembank.formats.response_file import read_responses

    def listed(values: tuple[str, ...]) -> list[str]:
        return [part.strip() for value in values for part in value.split(",")]

    return read_responses(
        path, missing=listed(missing), ignore=listed(ignore), person_columns=person_columns
    )


def spare_inputs(out: Path | None, *inputs: Path) -> None:
    """Refuse an output that names one of these files."""
    if out and out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(Problem("This would replace an input.", "Name another file."), str(out))


def spare_other_tables(out: Path | None, headers: Sequence[str]) -> None:
    """Refuse to replace anything but an earlier table with these headers."""
    from itembank.formats.table import read_table

    if out and _has_content(out):
        try:
            same = list(read_table(out).headers) == list(headers)
        except InputError:
            same = False
        if not same:
            raise _other_kind(out, "a table of this kind")


def spare_all_but_pages(out: Path | None) -> None:
    """Refuse to replace anything but an HTML page."""
    if out and _has_content(out) and out.suffix.lower() not in (".html", ".htm"):
        raise _other_kind(out, "an HTML page")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _other_kind(path: Path, kind: str) -> InputError:
    message = f"This file exists and is not {kind}, so it was not replaced."
    return InputError(Problem(message, "Name another file."), str(path))
