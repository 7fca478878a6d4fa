"""What a constraint reads from a bank's columns."""

import math
from collections.abc import Sequence

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank
from cat.errors import InputError, Problem, refuse, suggest
from cat.keys.constraint import Constraint
from cat.keys.kinds import folded


def matching(bank: Bank, constraint: Constraint) -> Flags:
    """The rows that `where` picks. A cell may list several values, separated by |."""
    inside = np.ones(len(bank), bool)
    for name, values in constraint.where.items():
        cells = _column(bank, constraint, name)
        held = {
            cell: {_comparable(part) for part in [cell, *cell.split("|")]} for cell in set(cells)
        }
        present, wanted = set().union(*held.values()), set(map(_comparable, values))
        refuse(
            _problem(
                constraint,
                f'No item has the {name} "{value}".',
                suggest(value, sorted(held)),
                code="not_found",
            )
            for value in values
            if _comparable(value) not in present
        )
        inside &= [not held[cell].isdisjoint(wanted) for cell in cells]
    return inside


def summed(bank: Bank, constraint: Constraint, rows: Flags) -> Floats:
    """What each of these rows adds to a constraint's total. Other rows add nothing."""
    if constraint.sum is None:
        return rows.astype(np.float64)
    cells = _column(bank, constraint, constraint.sum)
    values = np.where(rows, [_number(cell) for cell in cells], 0.0)
    refuse(
        _problem(
            constraint,
            f'The {constraint.sum} of item "{bank.ids[row]}" is "{cells[row]}".',
            "Give every item that it covers a number, written with a point, such as 1.5.",
            code="invalid_value",
        )
        for row in np.flatnonzero(~(np.abs(values) < 1e9)).tolist()
    )
    return values


def _column(bank: Bank, constraint: Constraint, name: str) -> Sequence[str]:
    if name == "id":
        return bank.ids
    if name in ("difficulty", "max_score"):
        return [str(value) for value in getattr(bank, name).tolist()]
    if name not in bank.columns:
        remedy = suggest(name, ["id", "difficulty", "max_score", *bank.columns])
        message = f'The bank has no column "{name}".'
        raise InputError(_problem(constraint, message, remedy, code="missing_column"))
    return bank.columns[name]


def _comparable(text: str) -> str:
    """Letter case aside, and with 2.0 as 2. Other numbers stay text, so that 007 is not 7."""
    return folded(text).removesuffix(".0")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _problem(constraint: Constraint, message: str, remedy: str, *, code: str) -> Problem:
    return Problem(message, remedy, f'constraints, "{constraint.name}"', code=code)
