"""The tables of a study file, unfolded into the alternatives that their lists describe."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from cat.design import KEYS
from cat.errors import Problem
from cat.keys.kinds import as_name

SECTIONS = ("bank", "population", "design", "behaviour")
# Keys whose own value may be a list. Only a list of lists makes one of them a factor.
_LISTED = {
    "abilities",
    *(name for name, key in KEYS.items() if "array" in key.metadata.get("type", "")),
}


@dataclass(frozen=True)
class Choice:
    """One value for each key of a table. `varied` has the keys that tell it from the others."""

    keys: dict[str, Any]
    varied: dict[str, Any]
    place: str


@dataclass(frozen=True)
class Table:
    """A table as the file gives it. Where a section has several, each has a name."""

    keys: dict[str, Any]
    factors: dict[str, list[Any]]
    section: str
    name: str | None

    @property
    def place(self) -> str:
        return self.section if self.name is None else f'{self.section} "{self.name}"'

    @property
    def size(self) -> int:
        return math.prod(map(len, self.factors.values()))

    def choices(self) -> Iterator[Choice]:
        named = {} if self.name is None else {self.section: self.name}
        for values in product(*self.factors.values()):
            chosen = dict(zip(self.factors, values, strict=True))
            yield Choice(self.keys | chosen, named | chosen, self.place)


def tables_of(section: str, given: Any, problems: list[Problem]) -> list[Table]:
    """The tables of one section. What is wrong with their form is added to `problems`."""
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if not listed or not all(isinstance(each, Mapping) for each in listed):
        remedy = f"Put its keys under [{section}], or under [[{section}]] for each of several."
        problems.append(Problem("This is not a table.", remedy, section, code="wrong_type"))
        return []
    tables: list[Table] = []
    for number, each in enumerate(listed, 1):
        keys = {str(key): value for key, value in each.items()}
        try:
            name = as_name(keys.pop("name", f"{section} {number}"))
        except ValueError:
            name = f"{section} {number}"
            problems.append(
                Problem(
                    "This is not a name.", "Give short text.", f"{name}, name", code="invalid_id"
                )
            )
        factors = {key: list(value) for key, value in keys.items() if _is_factor(key, value)}
        table = Table(keys, factors, section, name if len(listed) > 1 else None)
        if any(other.name == name for other in tables):
            message = "This name is used twice."
            problems.append(Problem(message, "Change one.", table.place, code="duplicate_id"))
        problems += _faults(table)
        tables.append(table)
    return tables


def level(value: Any) -> Any:
    """A factor's value as one cell of a table."""
    if isinstance(value, str | int | float):
        return value
    return named(value) if callable(value) else json.dumps(value, default=named, ensure_ascii=False)


def named(value: Any) -> Any:
    """What stands in JSON for a function, a path or a NumPy value."""
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", str(value))


def _is_factor(key: str, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return key not in _LISTED or any(isinstance(each, list | tuple) for each in value)


def _faults(table: Table) -> Iterator[Problem]:
    for key, values in table.factors.items():
        place = f"{table.place}, {key}"
        if not values:
            message = "The list is empty."
            yield Problem(message, "Give one value or more.", place, code="missing_value")
        elif len({each if callable(each) else level(each) for each in values}) < len(values):
            message = "A value is listed twice."
            yield Problem(message, "List each once.", place, code="duplicate_value")
