"""A file that may hold a bank, as each reader of other tools' formats is offered it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

from cat.bank import MOST_ITEMS, Image
from itembank.formats.banks.archive import Archive
from itembank.formats.tables.grid import Limits
from itembank.interfaces import worded
from itembank.questions.content import FindImage

BANK_LIMITS = Limits(rows=MOST_ITEMS, cells=50_000_000, lines=10_000_000)


class Answers(TypedDict, total=False):
    """What a user says of a file that leaves it open. Each is an option of `raschcat convert`."""

    convention: str  # the tool and model that wrote a table
    scaling: float  # the constant D that multiplies the slopes
    scale_unit: float  # units per logit, for measures on a user's own scale
    scale_origin: float  # the measure, in those units, of 0 logits
    thresholds: str | Path  # the SFILE that goes with a Winsteps item file


@dataclass(frozen=True)
class Source:
    """A file's bytes. `path` is None for an upload, which must never lead to another file."""

    data: bytes
    name: str
    find: FindImage
    answers: Answers
    path: Path | None = None
    archive: Archive | None = None  # the same bytes, if they are a zip


class Items(NamedTuple):
    """Another tool's items as the cells of our bank file, and how a message names each one."""

    records: list[dict[str, str]]
    places: list[str]
    images: Mapping[str, Image] | None = None


def ask(**answers: str | float) -> str:
    """The remedy for a file that leaves something open, such as `ask(scaling=1.7)`."""
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in answers.items())
    keywords = ", ".join(f"{name}={value!r}" for name, value in answers.items())
    return worded(
        command=f"Say so with: raschcat convert FILE --out bank.csv {flags}",
        python=f"Say so with: read_bank(path, {keywords})",
        otherwise="An upload cannot say so. Write the measures in logits in a bank file of our "
        "own, or have this one converted at the command line.",
    )
