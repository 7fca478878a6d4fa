"""A test's design: every setting, declared once with its default, its limits and its help.

The schema made from these declarations serves TOML, JSON, Python, flags and the manual.
"""

from collections.abc import Callable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, Self

from marshmallow import Schema, ValidationError

from cat.errors import InputError, Problem, refuse, suggest
from cat.keys import kinds
from cat.keys.constraint import Constraint, constraint_list
from cat.keys.delivery import DELIVERY_KEYS, DELIVERY_NEEDS, Delivery
from cat.keys.kinds import choice, number, whole

DEFAULT_SEE = 0.3
LONGEST_TEST = 10_000
LARGEST_ABILITY = 30

ESTIMATORS = ("ml", "wle", "eap", "map")
SELECTORS = ("max_info", "posterior_info", "cut_info", "random", "fixed")
CLASSIFIERS = ("ci", "sprt", "glr")

_LOGITS = (-LARGEST_ABILITY, LARGEST_ABILITY)


class Design(Delivery):
    """How a test chooses items, estimates ability and stops. A design never changes."""

    # Stopping
    see: float | None = number(
        None,
        0.001,
        100,
        f"Stop when the SEE is at or below this: {DEFAULT_SEE} unless `length` or `cut` is given.",
    )
    min_items: int = whole(1, 1, LONGEST_TEST, "The fewest items before a test may stop early.")
    max_items: int = whole(100, 1, LONGEST_TEST, "The most items in a test.")
    length: int | None = whole(
        None, 1, LONGEST_TEST, "A fixed length, in place of `see`, `min_items` and `max_items`."
    )
    min_information: float | None = number(
        None,
        0.001,
        1,
        "Stop when no item left gives this share of what the bank's median item gives at its best.",
    )
    stop_rule: Callable[[Any], bool] | None = kinds.function(
        "In Python, a function of the session that says whether to stop."
    )

    # Estimation
    estimator: str = choice(ESTIMATORS, "How ability is estimated.")
    prior_mean: float = number(0.0, *_LOGITS, "The mean of the normal prior of `eap` and `map`.")
    prior_sd: float = number(1.0, 0.05, 10, "The standard deviation of that prior.")

    # Selection
    start: float = number(0.0, *_LOGITS, "The ability at which the first item is chosen.")
    selector: str | Callable[[Any, list[str]], str] = choice(
        SELECTORS, "How the next item is chosen. Ties are broken at random.", or_function=True
    )
    randomesque: int = whole(1, 1, 1000, "Choose at random among this many of the best items.")
    success_probability: float = number(
        0.5, 0.05, 0.95, "Aim at items that the examinee gets right with this chance."
    )
    pretest_items: int = whole(0, 0, 1000, "How many unscored pretest items to mix into a test.")
    repeat_items: bool = kinds.switch(
        "Let a returning examinee be given items that they have seen before."
    )

    # Exposure
    max_exposure: float = number(
        1.0, 0.001, 1, "The largest share of examinees that may see a scored item."
    )
    max_band_exposure: float = number(
        1.0, 0.001, 1, "The same, among the examinees in any one band of ability."
    )
    exposure_bands: tuple[float, ...] = kinds.rising(
        (-2.0, -1.0, 0.0, 1.0, 2.0), *_LOGITS, "The abilities that divide those bands."
    )

    # Content
    content: Mapping[str, float] | None = kinds.shares(
        "The share of a test that each content area takes. Other areas are left out."
    )
    content_min: Mapping[str, int] | None = kinds.counts(
        LONGEST_TEST, "The fewest items from each area named."
    )
    content_max: Mapping[str, int] | None = kinds.counts(
        LONGEST_TEST, "The most items from each area named."
    )
    constraints: tuple[Constraint, ...] | None = constraint_list(
        "Counts, sums and all-or-none rules on any of the bank's columns, met by a shadow test."
    )

    # Classification
    cut: float | tuple[float, ...] | None = kinds.rising(
        None, *_LOGITS, "The pass mark in logits, or several that divide grades.", or_one=True
    )
    classifier: str | None = choice(
        CLASSIFIERS, "The rule that stops a test once its grade is clear.", optional=True
    )
    grades: tuple[str, ...] | None = kinds.names(
        "The grades' names from the lowest: fail and pass for one cut, else 0, 1, 2, …."
    )
    confidence: float = number(0.95, 0.5, 0.9999, "The level of the interval of `ci`.")
    indifference: float = number(
        0.3, 0.01, 5, "How far to each side of a cut `sprt` and `glr` set their two hypotheses."
    )
    alpha: float = number(0.05, 0.0001, 0.49, "Their nominal chance of a false pass.")
    beta: float = number(0.05, 0.0001, 0.49, "Their nominal chance of a false fail.")

    def __init__(self, /, **keys: Any) -> None:
        given, problems = _load(keys)
        values = {name: field.metadata["default"] for name, field in KEYS.items()} | given
        vars(self).update(values, _given=given)
        refuse(problems or self._conflicts())
        if "show_result" not in given:
            # Nobody else can tell a stranger their result.
            vars(self).update(show_result="all" if self.practice and not self.pilot else "nothing")
        if self.length is not None:
            vars(self).update(min_items=self.length, max_items=self.length)
        elif self.see is None and self.cut is None:
            vars(self).update(see=DEFAULT_SEE)

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any]) -> Self:
        """The design that a TOML table or JSON object describes."""
        if not isinstance(keys, Mapping):
            message = "A design is a table of keys."
            raise InputError(Problem(message, "Give, say, see = 0.3.", code="wrong_type"))
        return cls(**{str(name): value for name, value in keys.items()})

    def to_dict(self) -> dict[str, Any]:
        """Every key that applies, defaults included, so that a stored design keeps its meaning."""
        values = {name: getattr(self, name) for name in KEYS if not self._idle(name)}
        return {name: _plain(value) for name, value in values.items() if value is not None}

    @property
    def cuts(self) -> tuple[float, ...]:
        """Every cut, from the lowest."""
        return (self.cut,) if isinstance(self.cut, float) else self.cut or ()

    @property
    def grade_names(self) -> tuple[str, ...]:
        """The name of each grade, from the lowest."""
        numbered = tuple(map(str, range(len(self.cuts) + 1)))
        return self.grades or (("fail", "pass") if len(self.cuts) == 1 else numbered)

    @property
    def prior_information(self) -> float:
        """What the estimator adds to the information of the answers."""
        return self.prior_sd**-2 if self.estimator in ("eap", "map") else 0.0

    @property
    def capped(self) -> bool:
        """Whether tests depend on how often items have been given to others."""
        return min(self.max_exposure, self.max_band_exposure) < 1

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some keys changed. A new way of stopping takes the place of the old."""
        dropped: tuple[str, ...] = ()
        if changes.get("length") is not None:
            dropped = _VARIABLE_LENGTH
        elif changes.keys() & _VARIABLE_LENGTH:
            dropped = ("length",)
        kept = {name: value for name, value in self._given.items() if name not in dropped}
        return type(self)(**kept | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, ({name: _plain(value) for name, value in self._given.items()},)

    def _idle(self, name: str) -> Problem | None:
        """Why a key has no part in this design, if it has none."""
        if name in _VARIABLE_LENGTH and self.length is not None:
            remedy = "Give `length` alone for a fixed length, or leave it out."
            message = "It cannot stand beside `length`."
            return Problem(message, remedy, name, code="conflicting_values")
        if name in _NEEDS and getattr(self, (needed := _NEEDS[name])[0]) in needed[1]:
            message = f"It has no effect without {needed[2]}."
            return Problem(message, "Give both or neither.", name, code="not_applicable")
        return None

    def _conflicts(self) -> Iterator[Problem]:
        yield from filter(None, map(self._idle, self._given))
        if self.length is None and self.min_items > self.max_items:
            message = f"{self.min_items} is more than max_items, which is {self.max_items}."
            remedy = "Lower it, or raise max_items."
            yield Problem(message, remedy, "min_items", code="conflicting_values")
        if self.grades and self.cuts and len(self.grades) != len(self.cuts) + 1:
            message = f"There are {len(self.grades)} names for {len(self.cuts) + 1} grades."
            remedy = "Give one more name than there are cuts."
            yield Problem(message, remedy, "grades", code="size_mismatch")
        if self.selector == "cut_info" and not self.cuts:
            message = "`cut_info` needs a cut."
            yield Problem(message, "Give `cut` and `classifier`.", "selector", code="missing_value")
        if self.show_result == "decision" and not self.cuts:
            message = "There is no decision to show."
            yield Problem(message, "Give a `cut`.", "show_result", code="not_applicable")
        aimless = callable(self.selector) or self.selector in ("random", "fixed")
        if aimless and self.success_probability != 0.5:
            message = "This selector does not aim at an ability."
            remedy = "Leave one of the two out."
            yield Problem(message, remedy, "success_probability", code="not_applicable")
        if callable(self.selector) and self.randomesque > 1:
            message = "A function makes its own choice."
            yield Problem(message, "Leave it out.", "randomesque", code="not_applicable")
        if self.pilot:
            yield from self._pilot_conflicts()

    def _pilot_conflicts(self) -> Iterator[Problem]:
        if self.length is None:
            message = "A pilot has a fixed length."
            yield Problem(message, "Give it, such as 30.", "length", code="missing_value")
        for name in _NOT_IN_A_PILOT:
            if getattr(self, name) not in (KEYS[name].metadata["default"], "random", "nothing"):
                message = "A pilot chooses at random and scores nobody."
                yield Problem(message, "Leave it out.", name, code="not_applicable")

    _given: dict[str, Any]

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A design never changes. Use design.replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.see, self.max_items, self.estimator, self.max_exposure))

    def __repr__(self) -> str:
        given = (f"{name}={_plain(value)!r}" for name, value in self._given.items())
        return f"Design({', '.join(given)})"


KEYS = kinds.keys_of(Design) | DELIVERY_KEYS
DesignSchema = Schema.from_dict(dict(KEYS), name="DesignSchema")
_SCHEMA = DesignSchema()
_VARIABLE_LENGTH = ("see", "min_items", "max_items", "min_information", "stop_rule")
_NOT_IN_A_PILOT = (
    *("selector", "success_probability", "pretest_items", "max_exposure", "max_band_exposure"),
    *("constraints", "cut", "scale_unit", "show_result"),
)
_RATIO = ("classifier", (None, "ci"), "the classifier `sprt` or `glr`")
# A key, the other key that it depends on, the values of that which leave it idle, and in words.
_NEEDS: dict[str, tuple[str, tuple[Any, ...], str]] = {
    "cut": ("classifier", (None,), "`classifier`"),
    "classifier": ("cut", (None,), "`cut`"),
    "grades": ("cut", (None,), "`cut`"),
    "confidence": ("classifier", (None, "sprt", "glr"), "the classifier `ci`"),
    "indifference": _RATIO,
    "alpha": _RATIO,
    "beta": _RATIO,
    "exposure_bands": ("max_band_exposure", (1.0,), "`max_band_exposure`"),
    **DELIVERY_NEEDS,
}


def _plain(value: Any) -> Any:
    """A value as JSON holds it."""
    if isinstance(value, Constraint):
        return value.to_dict()
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return dict(value) if isinstance(value, Mapping) else value


def _load(keys: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
    """The keys that were given, checked one by one. None counts as not given."""
    problems = [
        Problem("This is not a design key.", suggest(name, KEYS), name, code="unknown_key")
        for name in keys
        if name not in KEYS
    ]
    known = {name: keys[name] for name in KEYS if keys.get(name) is not None}
    try:
        return _SCHEMA.load(known), problems
    except ValidationError as error:
        return {}, problems + [
            fault
            if isinstance(fault, Problem)
            else Problem(
                f"{_shown(known[name])} is not allowed.", str(fault), name, code="invalid_value"
            )
            for name, faults in error.messages_dict.items()
            for fault in faults
        ]


def _shown(value: object) -> str:
    if isinstance(value, Integral) and not -(10**20) < int(value) < 10**20:
        return "A number so large"
    return str(value) if isinstance(value, Real) else f"{value!r:.60}"


def checked(name: str, value: Any) -> Any:
    """A value as the design key of this name would keep it, or `InputError`."""
    try:
        return KEYS[name].deserialize(value)
    except ValidationError:
        raise InputError(_load({name: value})[1]) from None
