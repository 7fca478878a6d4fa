"""Read the table of keys that describes a population, a bank or a behaviour."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from marshmallow import ValidationError

from cat.errors import InputError, Problem, refuse, suggest
from cat.keys.kinds import Key

Shapes = Mapping[str, tuple[str, ...]]


def file_key(about: str) -> Key:
    def read(value: Any) -> str:
        if not Path(value).name or "\0" in str(value):
            raise ValueError
        return str(value)

    return Key(read, "Give the path of a file.", about, type="string")


def read_keys(table: object, keys: Mapping[str, Key], what: str) -> dict[str, Any]:
    """The keys that were given, checked one by one. None counts as not given."""
    if not isinstance(table, Mapping):
        message = f"A {what} is a table of keys."
        raise InputError(Problem(message, suggest("", keys), code="wrong_type"))
    given, problems = {}, []
    for name, value in table.items():
        if name not in keys:
            message = f"This is not a {what} key."
            problems.append(Problem(message, suggest(str(name), keys), name, code="unknown_key"))
        elif value is not None:
            try:
                given[name] = keys[name].deserialize(value)
            except ValidationError:
                message = f"{value!r:.60} is not allowed."
                problems.append(Problem(message, keys[name].remedy, name, code="invalid_value"))
    refuse(problems)
    return given


def with_defaults(given: Mapping[str, Any], keys: Mapping[str, Key]) -> dict[str, Any]:
    return {name: given.get(name, key.metadata["default"]) for name, key in keys.items()}


def shaped(given: Mapping[str, Any], keys: Mapping[str, Key], shapes: Shapes) -> dict[str, Any]:
    """The keys that apply, with defaults. `shapes` lists those that belong to each shape."""
    values = with_defaults(given, keys)
    idle = set().union(*shapes.values()) - set(shapes[values["shape"]])
    refuse(_misfits(values, idle.intersection(given), shapes))
    return {name: value for name, value in values.items() if name not in idle and value is not None}


def refuse_beside_file(given: Mapping[str, Any], *allowed: str) -> None:
    refuse(
        Problem(
            "It cannot stand beside `file`.",
            "Give one or the other.",
            name,
            code="conflicting_values",
        )
        for name in given
        if name not in ("file", *allowed)
    )


def _misfits(values: Mapping[str, Any], idle: set[str], shapes: Shapes) -> Iterator[Problem]:
    shape = values["shape"]
    for name in sorted(idle):
        owners = " or ".join(f'"{each}"' for each, own in shapes.items() if name in own)
        remedy = f"Leave it out, or give shape = {owners}."
        message = f'It has no part in the shape "{shape}".'
        yield Problem(message, remedy, name, code="not_applicable")
    for name in shapes[shape]:
        if values[name] is None:
            message = f'The shape "{shape}" needs it.'
            yield Problem(message, "Give it a value.", name, code="missing_value")
    if "low" in shapes[shape] and values["low"] > values["high"]:
        message = f"{values['low']:g} is more than high, which is {values['high']:g}."
        yield Problem(message, "Lower it, or raise high.", "low", code="conflicting_values")
