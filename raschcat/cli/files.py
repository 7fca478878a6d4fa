"""The files that commands read, and the guards on those that they write."""

import atexit
import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cat.errors import InputError, Problem
from itembank.formats.responses.response_columns import OMITTED
from raschcat.cli.output import progress_bar

if TYPE_CHECKING:
    from cat.bank import Bank
    from itembank.responses import Responses

FILE = click.Path(dir_okay=False, path_type=Path)
BANK = click.Path(path_type=Path)  # QTI items may come as a folder
# A file of this many bytes takes long enough to read that a bar is worth its start-up.
LARGE_FILE = 20_000_000

Reading = Mapping[str, Any]

_LISTS = {
    "missing": ("CODES", "Codes for no answer, such as 9,99."),
    "wrong": ("CODES", "Codes that score 0, such as one for an omitted answer."),
    "ignore": ("COLUMNS", "Columns that are no items: age,sex."),
    "drop": ("ITEMS", "Items to leave out."),
    "reverse": ("ITEMS", "Items whose highest code scores 0."),
}
_RULES = {
    "collapse": ("[ITEMS:]CODES", "Codes to join, on all items (2+3) or on some (q1,q2:2+3)."),
    "codes": ("[ITEMS:]CODES", "The codes that score 0, 1, …, such as '1|2+3|4'."),
}


def response_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that reads a response file, passed to it as `reading`."""

    @wraps(command)
    def bundled(**given: Any) -> None:
        from itembank.formats.tables.cells import split_list

        reading = {name: given.pop(name) for name in (*_LISTS, *_RULES, "key", "omitted")}
        for name in _LISTS:
            reading[name] = [part for value in reading[name] for part in split_list(value)]
        with collector_paused():
            command(reading=reading, **given)

    options = [
        *(
            click.option(f"--{name}", multiple=True, metavar=metavar, help=text)
            for name, (metavar, text) in (_LISTS | _RULES).items()
        ),
        click.option("--key", metavar="KEY", help="Score choices: BADC, or a file with the key."),
        click.option(
            "--omitted",
            type=click.Choice(OMITTED, case_sensitive=False),
            default=OMITTED[0],
            show_default=True,
            help="What blanks before a person's last answer are. Later ones stay missing.",
        ),
    ]
    for option in reversed(options):
        option(bundled)
    return bundled


@contextmanager
def collector_paused() -> Iterator[None]:
    """Searching newly imported libraries for garbage, now and at exit, takes a fifth of a run."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def load_responses(
    path: Path, reading: Reading, *banks: "Bank | None", person_columns: Sequence[str] = ()
) -> "Responses":
    """Read a response file as `response_options` say. The ids in `banks` are known to be items."""
    from itembank.formats.responses.response_file import read_responses

    items = {item for bank in banks if bank is not None for item in bank.ids}
    large = path.is_file() and path.stat().st_size > LARGE_FILE
    with progress_bar("Reading") if large else nullcontext() as progress:
        return read_responses(
            path, person_columns=person_columns, items=items, progress=progress, **reading
        )


def spare_inputs(out: Path | None, *inputs: Path) -> None:
    """Refuse an output that names one of these files."""
    if out and out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        message = "This would replace an input."
        raise InputError(Problem(message, "Name another file.", code="would_overwrite"), str(out))


def spare_other_tables(out: Path | None, headers: Sequence[str]) -> None:
    """Refuse to replace anything but an earlier table with these headers."""
    from itembank.formats.tables.table import read_table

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
    return InputError(Problem(message, "Name another file.", code="would_overwrite"), str(path))
