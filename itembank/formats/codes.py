"""The `codes` column: the response codes that score 0, 1, …, such as `1|2+3|4`."""

from collections.abc import Mapping

from cat.errors import InputError, Problem
from itembank.formats.cells import LIST_SEPARATOR, parse_number, quoted

LARGEST_CODE = 32_767
_JOINER = "+"


def parse_code(text: str) -> int | None:
    """The response code in a cell, or None if the cell holds anything else."""
    number = parse_number(text)
    if number is None or not (0 <= number <= LARGEST_CODE and number.is_integer()):
        return None
    return int(number)


def parse_codes(cell: str) -> dict[int, int]:
    """Each response code's score. A blank cell gives no codes."""
    scores: dict[int, int] = {}
    for score, category in enumerate(cell.split(LIST_SEPARATOR) if cell.strip() else ()):
        for text in category.split(_JOINER):
            code = parse_code(text.strip())
            if code is None or code in scores:
                raise InputError(
                    Problem(
                        f"{quoted(cell)} is not a list of different whole numbers.",
                        "Give the codes that score 0, 1, … in order, such as 1|2|3, "
                        "and join codes that score the same, as in 1|2+3.",
                        "codes",
                    )
                )
            scores[code] = score
    return scores


def format_codes(scores: Mapping[int, int]) -> str:
    """The cell for a mapping of response codes to the scores 0, 1, …."""
    return LIST_SEPARATOR.join(
        _JOINER.join(str(code) for code in sorted(scores) if scores[code] == score)
        for score in range(max(scores.values(), default=-1) + 1)
    )
