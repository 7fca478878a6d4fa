"""One of a design's `constraints`: a rule on the items of a whole test."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from marshmallow import ValidationError

from cat.errors import Problem, suggest
from cat.keys.kinds import Key, as_name, as_number, as_truth

MOST_CONSTRAINTS = 500
_LARGEST = 1e9


@dataclass(frozen=True)
class Constraint:
    """Bounds on the count of the items that match `where`, or on their `sum` of a column.

    An item matches if each column of `where` holds one of the values listed for it. With
    `all_or_none`, a test has every matching item or none.
    """

    name: str
    where: Mapping[str, list[str]]
    sum: str | None = None
    min: float | None = None
    max: float | None = None
    all_or_none: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if own or isinstance(own, float)}


def constraint_list(about: str) -> Any:
    """The design key."""
    remedy = "Give a list of tables, or its JSON, each with min, max or all_or_none."
    return Key(
        _read_all, remedy, about, type="array", items={"type": "object"}, **{"x-form": "JSON"}
    )


def _read_where(value: Any) -> dict[str, list[str]]:
    def text(each: Any) -> str:
        return str(each) if isinstance(each, Real) else as_name(each)

    if not isinstance(value, Mapping) or [] in value.values():
        raise ValueError
    return {
        as_name(column).lower(): list(map(text, own if isinstance(own, list | tuple) else [own]))
        for column, own in value.items()
    }


_BOUNDS = ("min", "max")
_PARTS: dict[str, tuple[Any, str]] = {
    "name": (as_name, "Give a few words."),
    "where": (_read_where, 'Give columns and their values, such as {format = "essay"}.'),
    "sum": (lambda value: as_name(value).lower(), "Give the name of a column of numbers."),
    "min": (lambda value: as_number(value, -_LARGEST, _LARGEST), "Give a number."),
    "max": (lambda value: as_number(value, -_LARGEST, _LARGEST), "Give a number."),
    "all_or_none": (as_truth, "Give true or false."),
}


def _read_all(value: Any) -> tuple[Constraint, ...] | None:
    try:
        tables = json.loads(value) if isinstance(value, str) else value
    except RecursionError:
        raise ValueError from None
    if not isinstance(tables, list | tuple) or len(tables) > MOST_CONSTRAINTS:
        raise ValueError
    constraints: list[Constraint] = []
    problems: list[Problem] = []
    for number, table in enumerate(tables, 1):
        if not isinstance(table, Constraint | Mapping):
            raise ValueError
        parts: dict[str, Any] = {"name": f"constraint {number}", "where": {}}
        given = table.to_dict() if isinstance(table, Constraint) else table
        problems += _read_parts(given, parts, f"constraints, number {number}")
        constraints.append(Constraint(**parts))
    if problems:
        raise ValidationError(problems)
    return tuple(constraints) or None


def _read_parts(table: Mapping[Any, Any], parts: dict[str, Any], place: str) -> Iterator[Problem]:
    """Fill in `parts`, and yield whatever is wrong."""
    for name, value in table.items():
        if name not in _PARTS:
            yield Problem(
                f'"{name}" is no part of a constraint.',
                suggest(str(name), _PARTS),
                place,
                code="unknown_key",
            )
        elif value is not None:
            try:
                parts[name] = _PARTS[name][0](value)
            except (ValueError, TypeError, OverflowError):
                message = f"Its `{name}` is not allowed."
                yield Problem(message, _PARTS[name][1], place, code="invalid_value")
    bounded = any(table.get(name) is not None for name in _BOUNDS)
    if bounded == bool(parts.get("all_or_none")) or ("sum" in parts and not bounded):
        remedy = "Give `min` or `max`, or else `all_or_none`."
        yield Problem("It is not one rule.", remedy, place, code="invalid_value")
    elif parts.get("min", -math.inf) > parts.get("max", math.inf):
        message = "Its `min` is above its `max`."
        yield Problem(message, "Exchange them.", place, code="conflicting_values")
