"""What the text of one cell means."""

import csv
import re

LIST_SEPARATOR = "|"
# How spreadsheets and statistics programs spell a missing value, in lower case.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "."})

_NUMBER = re.compile(r"[+\-−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_LIKE_A_FORMULA = re.compile(r"['\s]*[=+\-@]")
_LONGEST_SHOWN = 40


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a number or a keyword holds nothing."""
    return text.lower() in MISSING


def parse_number(text: str) -> float | None:
    """The number in a cell, or None. A comma is a decimal mark: no logit or code needs grouping."""
    return float(text.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(text) else None


def cell_text(value: object) -> str:
    """A value as a spreadsheet shows it, with every digit of a number and blank for NaN."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _needs_escape(text) else text


def unescape(text: str) -> str:
    """Undo `escape`, leaving alone an apostrophe that belongs to the text."""
    return text[1:] if text.startswith("'") and _needs_escape(text[1:]) else text


def _needs_escape(text: str) -> bool:
    return bool(_LIKE_A_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def column_name(header: str) -> str:
    """A header in the one spelling that we compare: "Person ID" is `person_id`."""
    return re.sub(r"[\s_.\-]+", "_", header.strip().lower())


def quoted(text: str) -> str:
    """A cell's text, short enough for a message."""
    line = " ".join(text[: _LONGEST_SHOWN + 1].split())
    return f'"{line}…"' if len(text) > _LONGEST_SHOWN else f'"{line}"'


def split_list(text: str, separator: str = ",") -> list[str]:
    """The entries of a typed list. One that holds the separator stands in double quotes."""
    rows = csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True)
    return [entry for row in rows for entry in row if entry.strip()]
