"""One row of a bank file, read and checked."""

import math
import re
from collections.abc import Collection, Mapping

from cat.bank import Status
from cat.errors import InputError, Problem, suggest
from itembank.formats.banks.bank_columns import KEYWORDS, NUMBERS, QUESTION, STEP_ERRORS, STEPS
from itembank.formats.codes import parse_codes
from itembank.formats.tables.cells import column_name, is_missing, parse_number, quoted
from itembank.questions.question import question_from_cells

_NUMBERS = frozenset(NUMBERS)
_MAY_BE_MISSING = _NUMBERS | set(KEYWORDS)
_NEVER_DATES = frozenset({"id", "codes", *QUESTION})
_STEP_NUMBER = {name: number for number, name in enumerate(STEPS, 1)}
_STATUSES = tuple(status.value for status in Status)
_MODELS = ("rasch", "2pl", "3pl", "gpcm")
# How a spreadsheet writes to CSV the date that it made of 1/2 or 3-40.
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_SAVED_DATE = re.compile(rf"\d\d?-{_MONTH}|{_MONTH}-\d\d")
# The most that rounding can excuse, however few digits are written, and what it always does.
_MOST_ROUNDING = 0.05
_LEAST_ROUNDING = 1e-6


def model_of(discrimination: float, guessing: float, max_score: int) -> str:
    """The simplest model that has these parameters."""
    if guessing != 0:
        return "3pl"
    if discrimination == 1:
        return "rasch"
    return "gpcm" if max_score > 1 else "2pl"


class BankRow:
    """An item's values, and the `problems` with them, each placed by its column.

    A record that was `checked` before it was stored is only read.
    """

    __slots__ = (
        "_numbers",
        "cells",
        "discrimination",
        "guessing",
        "id",
        "problems",
        "se",
        "status",
        "step_se",
        "steps",
    )

    def __init__(
        self, record: Mapping[str, str], dates: Collection[str] = (), *, checked: bool = False
    ) -> None:
        self.problems: list[Problem] = []
        self.cells = {
            name: text
            for name, text in record.items()
            if text and not (name in _MAY_BE_MISSING and is_missing(text))
        }
        self.id = self.cells.get("id", "")
        self._numbers = {name: self._number(name) for name in self.cells if name in _NUMBERS}
        self.steps = self._steps()
        self.step_se = [
            self._numbers.get(name, math.nan) for name in STEP_ERRORS[: len(self.steps)]
        ]
        self.se = self._numbers.get("se", self.step_se[0] if len(self.steps) == 1 else math.nan)
        self.discrimination = self._numbers.get("discrimination", 1.0)
        self.guessing = self._numbers.get("guessing", 0.0)
        self.status = self._keyword("status", _STATUSES)
        if checked:
            return
        self._check_model()
        del self._numbers  # A bank's rows are all held at once, and may be a million.
        self._check_dates(dates)
        try:
            self._check_codes()
            question_from_cells(self.cells, len(self.steps))
        except InputError as error:
            self.problems += error.problems

    def fault(self, column: str, message: str, remedy: str, *, code: str) -> None:
        """Record a problem with one of the row's cells."""
        self.problems.append(Problem(message, remedy, column, code=code))

    def _number(self, name: str) -> float:
        """A cell's number. A bad one is reported, and a harmless value stands in for it."""
        text = self.cells[name]
        number = parse_number(text)
        if number is None or math.isinf(number):
            message = f"{quoted(text)} is not a number."
            self.fault(name, message, "Give one such as 1.25.", code="invalid_value")
            return float(name == "discrimination")
        if number < 0 and name.endswith("se"):
            message = f"A standard error cannot be {text}."
            self.fault(name, message, "Give 0 or more, or a blank.", code="invalid_value")
        return number

    def _steps(self) -> list[float]:
        last = max((_STEP_NUMBER.get(name, 0) for name in self._numbers), default=0)
        if not last:
            return [self._numbers["difficulty"]] if "difficulty" in self._numbers else []
        names = STEPS[:last]
        steps = [self._numbers.get(name, 0.0) for name in names]
        if blank := next((name for name in names if name not in self._numbers), None):
            remedy = "Give every step up to the item's last."
            message = "The step is blank, but a later one is not."
            self.fault(blank, message, remedy, code="missing_value")
        if "difficulty" in self._numbers and not self.problems:
            mean = sum(steps) / last
            allowed = self._rounding("difficulty") + sum(map(self._rounding, names)) / last
            if abs(mean - self._numbers["difficulty"]) > allowed:
                self.fault(
                    "difficulty",
                    f"{self.cells['difficulty']} is not the mean of the steps, {mean:.6g}.",
                    "Give each step's own location, not its distance from the difficulty, "
                    "or leave the difficulty blank.",
                    code="conflicting_values",
                )
        return steps

    def _rounding(self, name: str) -> float:
        """Half a unit in the last digit of a number."""
        decimals = re.search(r"[.,](\d+)", self.cells[name])
        digits = len(decimals[1]) if decimals else 0
        return min(0.5 * 0.1**digits, _MOST_ROUNDING) + _LEAST_ROUNDING

    def _keyword(self, name: str, choices: Collection[str]) -> str | None:
        if name not in self.cells:
            return None
        word = column_name(self.cells[name])
        if word in choices:
            return word
        message = f"{quoted(self.cells[name])} is not a {name}."
        self.fault(name, message, suggest(word, choices), code="invalid_value")
        return None

    def _check_model(self) -> None:
        stated = self._keyword("model", _MODELS)
        needed = model_of(self.discrimination, self.guessing, len(self.steps))
        # A wider model may happen to have a narrower one's values.
        if stated and needed not in (stated, "rasch") and (needed, stated) != ("2pl", "3pl"):
            message = f"The discrimination, guessing and steps are those of a {needed} item."
            remedy = f'Correct them, or change "{stated}" to "{needed}".'
            self.fault("model", message, remedy, code="conflicting_values")
        elif stated not in (None, "rasch") and self.steps:
            name = "guessing" if stated == "3pl" else "discrimination"
            if name not in self._numbers:
                message = f"A {stated} item needs this value."
                self.fault(name, message, 'Give it, or use "rasch".', code="missing_value")

    def _check_dates(self, dates: Collection[str]) -> None:
        for name, text in self.cells.items():
            if name in _NEVER_DATES and (text in dates or _SAVED_DATE.fullmatch(text)):
                self.fault(
                    name,
                    f"A spreadsheet has turned this cell into the date {quoted(text)}.",
                    "Format the column as text and type it again. Spell out a real date.",
                    code="invalid_value",
                )

    def _check_codes(self) -> None:
        if "codes" not in self.cells:
            return
        top = max(parse_codes(self.cells["codes"]).values(), default=0)
        if self.steps and top != len(self.steps):
            self.fault(
                "codes",
                f"The codes score 0 to {top}, but the item scores 0 to {len(self.steps)}.",
                "Give one more category than there are steps, such as 1|2|3 for two steps.",
                code="scoring_mismatch",
            )
