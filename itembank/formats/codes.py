"""The `codes` column: the response codes that score 0, 1, …, such as `1|2+3|4`."""

from collections.abc import Mapping

from cat.errors import InputError, Problem
from itembank.formats.tables.cells import LIST_SEPARATOR, parse_number, quoted

LARGEST_CODE = 32_767
JOINER = "+"


def parse_code(text: str) -> int | None:
    """The response code in a cell, or None if the cell holds anything else."""
    number = parse_number(text)
    if number is None or not (0 <= number <= LARGEST_CODE and number.is_integer()):
        return None
    return int(number)


def parse_letter(text: str) -> int | None:
    """The code of a choice: 1 for A or a, 2 for B, and so on. None for any other text."""
    is_letter = len(text) == 1 and text.isascii() and text.isalpha()
    return ord(text.upper()) - ord("A") + 1 if is_letter else None


def format_letter(code: int) -> str:
    """Undo `parse_letter`."""
    return chr(ord("A") + code - 1)


def parse_codes(cell: str) -> dict[int, int]:
    """Each response code's score. A blank cell gives no codes."""
    scores: dict[int, int] = {}
    for score, category in enumerate(cell.split(LIST_SEPARATOR) if cell.strip() else ()):
        for text in category.split(JOINER):
            code = parse_code(text.strip())
            if code is None or code in scores:
                raise InputError(
                    Problem(
                        f"{quoted(cell)} is not a list of different whole numbers.",
                        "Give the codes that score 0, 1, … in order, such as 1|2|3, "
                        "and join codes that score the same, as in 1|2+3.",
                        "codes",
                        code="invalid_value",
                    )
                )
            scores[code] = score
    return scores


def format_codes(scores: Mapping[int, int]) -> str:
    """The cell for a mapping of response codes to the scores 0, 1, …."""
    return LIST_SEPARATOR.join(
        JOINER.join(str(code) for code in sorted(scores) if scores[code] == score)
        for score in range(max(scores.values(), default=-1) + 1)
    )
