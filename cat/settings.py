"""The kinds of value that a design key can take. Each rejects with one message: its remedy."""

from typing import Any

from marshmallow import fields, validate

_FAULTS = ("invalid", "special", "too_large", "null", "invalid_utf8")


def number(default: float | None, low: float, high: float, about: str) -> Any:
    """A key that takes a number from `low` to `high`."""
    remedy = f"Give a number from {low:g} to {high:g}."
    check = validate.Range(low, high, error=remedy)
    return _key(fields.Float, "NUMBER", default, about, remedy, check)


def whole(default: int | None, low: int, high: int, about: str) -> Any:
    """A key that takes a whole number from `low` to `high`."""
    remedy = f"Give a whole number from {low:,} to {high:,}."
    return _key(_Whole, "INTEGER", default, about, remedy, validate.Range(low, high, error=remedy))


def choice(names: tuple[str, ...], about: str) -> Any:
    """A key that takes one of some names, in any letter case. The first is the default."""
    remedy = f"Use one of: {', '.join(names)}."
    check = validate.OneOf(names, error=remedy)
    return _key(_Name, "|".join(names), names[0], about, remedy, check)


def _key(
    kind: Any, form: str, default: Any, about: str, remedy: str, check: validate.Validator
) -> Any:
    return kind(
        validate=check,
        error_messages=dict.fromkeys(_FAULTS, remedy),
        metadata={"default": default, "description": about, "form": form},
    )


class _Whole(fields.Integer):
    """Takes 30, 30.0 and "30", but does not round 30.5 as its parent would."""

    def _format_num(self, value: Any) -> int:
        if not float(value).is_integer():
            raise ValueError(value)
        return int(float(value))


class _Name(fields.String):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(value, *args, **kwargs).strip().lower()
