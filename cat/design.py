"""A test's design: every setting, declared once with its default, its limits and its help.

The schema made from these declarations serves TOML, JSON, Python, flags and the manual.
"""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any, Self

from marshmallow import Schema, ValidationError, fields

from cat.errors import InputError, Problem, refuse, suggest
from cat.settings import choice, number, whole

DEFAULT_SEE = 0.3
LONGEST_TEST = 10_000
LARGEST_ABILITY = 30


class Design:
    """How a test chooses items, estimates ability and stops. A design never changes."""

    see: float | None = number(
        None,
        0.001,
        100,
        f"Stop when the SEE is at or below this. It is {DEFAULT_SEE} unless `length` is given.",
    )
    min_items: int = whole(1, 1, LONGEST_TEST, "The fewest items before a test may stop early.")
    max_items: int = whole(100, 1, LONGEST_TEST, "The most items in a test.")
    length: int | None = whole(
        None, 1, LONGEST_TEST, "A fixed length, in place of `see`, `min_items` and `max_items`."
    )
    estimator: str = choice(("ml", "wle", "eap", "map"), "How ability is estimated.")
    prior_mean: float = number(
        0.0, -LARGEST_ABILITY, LARGEST_ABILITY, "The mean of the normal prior of `eap` and `map`."
    )
    prior_sd: float = number(1.0, 0.05, 10, "The standard deviation of that prior.")
    start: float = number(
        0.0, -LARGEST_ABILITY, LARGEST_ABILITY, "The ability at which the first item is chosen."
    )
    selector: str = choice(("max_info",), "How the next item is chosen. Ties are broken at random.")

    def __init__(self, /, **keys: Any) -> None:
        given, problems = _load(keys)
        values = {name: field.metadata["default"] for name, field in KEYS.items()} | given
        vars(self).update(values, _given=given)
        refuse(problems or self._conflicts())
        if self.length is not None:
            vars(self).update(min_items=self.length, max_items=self.length)
        elif self.see is None:
            vars(self).update(see=DEFAULT_SEE)

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any]) -> Self:
        """The design that a TOML table or JSON object describes."""
        if not isinstance(keys, Mapping):
            raise InputError(Problem("A design is a table of keys.", "Give, say, see = 0.3."))
        return cls(**{str(name): value for name, value in keys.items()})

    def to_dict(self) -> dict[str, Any]:
        """Every key that applies, defaults included, so that a stored design keeps its meaning."""
        implied = _VARIABLE_LENGTH if self.length else ()
        values = {name: getattr(self, name) for name in KEYS if name not in implied}
        return {name: value for name, value in values.items() if value is not None}

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some keys changed. A new way of stopping takes the place of the old."""
        dropped: tuple[str, ...] = ()
        if changes.get("length") is not None:
            dropped = _VARIABLE_LENGTH
        elif changes.keys() & _VARIABLE_LENGTH:
            dropped = ("length",)
        kept = {name: value for name, value in self._given.items() if name not in dropped}
        return type(self)(**kept | changes)

    def _conflicts(self) -> Iterator[Problem]:
        if self.length is not None:
            for name in _VARIABLE_LENGTH:
                if name in self._given:
                    remedy = "Give `length` alone for a fixed length, or leave it out."
                    yield Problem("It cannot stand beside `length`.", remedy, name)
        elif self.min_items > self.max_items:
            message = f"{self.min_items} is more than max_items, which is {self.max_items}."
            yield Problem(message, "Lower it, or raise max_items.", "min_items")

    _given: dict[str, Any]

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A design never changes. Use design.replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.see, self.max_items, self.estimator, self.selector))

    def __repr__(self) -> str:
        return f"Design({', '.join(f'{name}={value!r}' for name, value in self._given.items())})"


KEYS = {name: field for name, field in vars(Design).items() if isinstance(field, fields.Field)}
DesignSchema = Schema.from_dict(dict(KEYS), name="DesignSchema")
_SCHEMA = DesignSchema()
_VARIABLE_LENGTH = ("see", "min_items", "max_items")


def _load(keys: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
    """The keys that were given, checked one by one. None counts as not given."""
    problems = [
        Problem("This is not a design key.", suggest(name, KEYS), name)
        for name in keys
        if name not in KEYS
    ]
    known = {name: keys[name] for name in KEYS if keys.get(name) is not None}
    try:
        return _SCHEMA.load(known), problems
    except ValidationError as error:
        return {}, problems + [
            Problem(f"{_shown(known[name])} is not allowed.", str(messages[0]), name)
            for name, messages in error.messages_dict.items()
        ]


def _shown(value: object) -> str:
    if isinstance(value, Integral) and not -(10**20) < int(value) < 10**20:
        return "A number so large"
    return str(value) if isinstance(value, Real) else f"{value!r:.60}"
