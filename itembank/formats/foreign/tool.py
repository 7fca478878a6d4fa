"""What the reader of one tool's tables is given, and what it hands back."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, NoReturn

from cat.errors import InputError, Problem
from itembank.formats.banks.source import Answers, ask


class Row(dict[str, float]):
    """An item's parameters by the names of their columns, less those that are NA."""

    def __init__(self, name: str, index: int, place: str, columns: Collection[str]) -> None:
        self.name, self.index, self.place, self._columns = name, index, place, columns

    def has(self, column: str) -> bool:
        """Whether the table has this column, filled or not."""
        return column in self._columns

    def __missing__(self, column: str) -> NoReturn:
        message = f'There is no value for "{column}".'
        self.refuse(message, "Give it, or delete the row.", code="missing_value")

    def refuse(self, message: str, remedy: str, *, code: str) -> NoReturn:
        """Give up on this row."""
        raise InputError(Problem(message, remedy, self.place, code=code))

    def cannot_hold(self, what: str) -> NoReturn:
        """Refuse an item whose response function is none of ours."""
        remedy = "Leave the item out, or fit a Rasch, 2PL, 3PL or partial credit model."
        self.refuse(f"This is {what}, which a bank cannot hold.", remedy, code="unsuitable_model")

    def count(self, stem: str) -> int:
        """The number of the last of stem1, stem2, … that has a value."""
        ends = (name[len(stem) :] for name in self if name.startswith(stem))
        return max((int(end) for end in ends if end.isdecimal()), default=0)

    def series(self, stem: str) -> list[float]:
        """The values of stem1, stem2, …, which must be one or more with no gap."""
        return [self[f"{stem}{k}"] for k in range(1, max(self.count(stem), 1) + 1)]

    def slope(self, column: str) -> float:
        """A slope that is safe to divide by."""
        if self[column] <= 0:
            self.cannot_hold(f"an item with a slope of {self[column]:g}")
        return self[column]

    def check_ceiling(self, column: str) -> None:
        """Refuse an upper asymptote."""
        if self.has(column) and self[column] != 1:
            self.cannot_hold(f"an item with an upper asymptote ({column} = {self[column]:g})")


class Item(NamedTuple):
    """A row's item in our terms: steps in logits, and a slope with D = 1."""

    row: Row
    steps: Sequence[float]
    slope: float = 1.0
    guessing: float = 0.0
    se: float | None = None


@dataclass(frozen=True)
class Tool:
    """The tables of one tool. Patterns match whole names, as `column_name` spells them."""

    name: str
    signs: Sequence[str]  # each is the patterns, with spaces between, of one kind of table
    parameters: str
    unused: str  # columns of numbers that play no part in the response function
    conventions: Sequence[str]
    read: Callable[[Sequence[Row], Answers], Sequence[Item]]

    def wrote(self, names: Sequence[str]) -> bool:
        """Whether this header is one of the tool's."""
        return any(
            all(any(re.fullmatch(part, name) for name in names) for part in sign.split())
            for sign in self.signs
        )


def each(rows: Sequence[Row], read: Callable[[Row], Item]) -> list[Item]:
    """Every row's item, or else the problems of all the rows."""
    items: list[Item] = []
    problems: list[Problem] = []
    for row in rows:
        try:
            items.append(read(row))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return items


def steps_from(totals: Sequence[float], slope: float) -> list[float]:
    """The steps of an item whose score k has the log odds k·slope·θ - totals[k] against 0."""
    return [(after - before) / slope for before, after in pairwise(totals)]


def is_sloped(items: Sequence[Item]) -> bool:
    """Whether any slope is other than 1."""
    return any(item.slope != 1 for item in items)


def question(message: str, choice: str, **answers: str | float) -> InputError:
    """The refusal of a table that could mean two things."""
    return InputError(Problem(message, f"{choice} {ask(**answers)}", code="unknown_scale"))
