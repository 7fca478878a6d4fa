"""The ways in which answers can depart from the bank's model, each declared once."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from cat.arrays import Flags, Floats, Indices
from cat.bank import LARGEST_DIFFICULTY, MOST_GUESSING, Bank
from cat.chance import CALIBRATION, DRIFT, LEAK, TRUE_SLOPE, normals
from cat.errors import Problem, refuse
from cat.keys.kinds import Key, as_number, choice, folded, keys_of, number
from cat.simulated.truth import MODELS, NO_TESTLET, Truth
from simulations.world.banks import spread_slopes
from simulations.world.keys import read_keys, with_defaults

OWN_ERRORS = "se"
_LARGEST_ERROR = 3
_NEEDS = {"drifting": "drift", "cheaters": "leaked"}
_STEP_STRIDE = 1 << 32  # Gives each step's errors a run of draws of their own.


def _error_size(about: str) -> Any:
    def read(value: Any) -> float | str:
        own = str(value).strip().lower() == OWN_ERRORS
        return OWN_ERRORS if own else as_number(value, 0, _LARGEST_ERROR)

    remedy = f'Give a number from 0 to {_LARGEST_ERROR}, or "{OWN_ERRORS}".'
    return Key(read, remedy, about, 0.0, type=["number", "string"], **{"x-form": "NUMBER|se"})


class Behaviour:
    """How examinees really answer. With no keys, the bank's model holds. It never changes."""

    calibration_error: float | str = _error_size(
        "The SD of true steps about banked ones, or `se` for each one's own standard error."
    )
    drift: float = number(0.0, -10, 10, "Logits by which drifting items are harder than banked.")
    drifting: float = number(0.2, 0, 1, "The share of items that drift.")
    guessing: float = number(
        0.0, 0, MOST_GUESSING, "The chance that the least able get a right/wrong item right."
    )
    slipping: float = number(0.0, 0, 0.9, "The chance that the most able score 0.")
    leaked: float = number(0.0, 0, 1, "The share of items on which cheaters get the top score.")
    cheaters: float = number(1.0, 0, 1, "The share of examinees who know the leaked items.")
    testlet_sd: float = number(0.0, 0, 5, "The SD of a person's ability from testlet to testlet.")
    slope_sd: float = number(0.0, 0, 1, "The SD of the log of true slopes about banked ones.")
    model: str = choice(MODELS, "The rule of answering. `rasch` stands for the bank's own model.")

    def __init__(self, /, **keys: Any) -> None:
        given = read_keys(keys, BEHAVIOUR_KEYS, "behaviour")
        vars(self).update(with_defaults(given, BEHAVIOUR_KEYS))
        refuse(self._conflicts(given))

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any]) -> Self:
        """The behaviour that a TOML table describes."""
        return cls(**read_keys(keys, BEHAVIOUR_KEYS, "behaviour"))

    @classmethod
    def of(cls, given: "Behaviour | Mapping[str, Any] | None") -> "Behaviour":
        """A behaviour from an argument, which may be one, its keys or None."""
        if isinstance(given, Behaviour):
            return given
        return cls.from_dict({} if given is None else given)

    def to_dict(self) -> dict[str, Any]:
        """Every key, defaults included."""
        return dict(vars(self))

    def truth(self, bank: Bank, seed: int) -> Truth | None:
        """What this behaviour makes of a bank, or None if the bank's model holds."""
        if self._changes().keys() <= _NEEDS.keys():
            return None
        refuse(self._misfits(bank))
        leaked = _chosen(bank, self.leaked, seed, LEAK)
        return Truth(
            self._true_bank(bank, seed, leaked),
            self.model,
            self.guessing,
            self.slipping,
            leaked,
            self.cheaters,
            testlet_numbers(bank) if self.testlet_sd else None,
            self.testlet_sd,
        )

    def _true_bank(self, bank: Bank, seed: int, leaked: Flags) -> Bank:
        """The items as they are, with a column that marks any drifted or leaked ones."""
        size, width = bank.steps.shape
        errors = [normals(seed, CALIBRATION, size, step * _STEP_STRIDE) for step in range(width)]
        sd = _step_errors(bank) if self.calibration_error == OWN_ERRORS else self.calibration_error
        drift = self.drift * _chosen(bank, self.drifting, seed, DRIFT)
        moved = np.nan_to_num(np.column_stack(errors) * np.array(sd, np.float64)) + drift[:, None]
        # A step stops just short of the end of the scale, where rounding would put its item off it.
        edge = np.maximum(np.abs(bank.steps), LARGEST_DIFFICULTY - 1)
        slopes = spread_slopes(bank.discrimination, self.slope_sd, seed, TRUE_SLOPE)
        marks = {"drifted": drift != 0, "leaked": leaked}
        columns = {name: np.where(on, "1", "0").tolist() for name, on in marks.items() if on.any()}
        by_curves = self.model == "rasch"
        return bank.replace(
            steps=np.clip(bank.steps + moved, -edge, edge),
            se=None,
            step_se=None,
            discrimination=slopes if by_curves else None,
            guessing=bank.guessing if by_curves else None,
            columns={**bank.columns, **columns},
        )

    def _conflicts(self, given: Mapping[str, Any]) -> Iterator[Problem]:
        for name, needed in _NEEDS.items():
            if name in given and needed not in given:
                message = f"It has no effect without `{needed}`."
                yield Problem(message, "Give both.", name, code="not_applicable")
        if self.guessing + self.slipping > 1:
            message = "With `guessing` it makes more than 1, so the able would do worse."
            yield Problem(message, "Lower one of the two.", "slipping", code="conflicting_values")
        if self.slope_sd and self.model != "rasch":
            message = f"The model `{self.model}` has no slopes."
            yield Problem(message, "Leave one of the two out.", "slope_sd", code="not_applicable")

    def _misfits(self, bank: Bank) -> Iterator[Problem]:
        if self.model == "bean_box" and (bank.max_score > 1).any():
            message = "The bean box has no partial credit, which items of this bank give."
            remedy = "Use a bank of right/wrong items."
            yield Problem(message, remedy, "model", code="unsuitable_model")
        if self.guessing and not (bank.max_score == 1).any():
            message = "Only right/wrong items can be guessed, and the bank has none."
            yield Problem(message, "Leave it out.", "guessing", code="not_applicable")
        if self.testlet_sd and not any(bank.column("testlet")):
            remedy = 'Give the bank file a "testlet" column, or a drawn bank `testlet_size`.'
            yield Problem("The bank has no testlets.", remedy, "testlet_sd", code="not_applicable")
        if self.calibration_error == OWN_ERRORS:
            unknown = (np.isnan(_step_errors(bank)) & ~np.isnan(bank.steps)).any(axis=1)
            if len(rows := np.flatnonzero(unknown & bank.usable)):
                message = f'The bank gives no standard error for item "{bank.ids[rows[0]]}".'
                remedy = "Give a number of logits instead."
                yield Problem(message, remedy, "calibration_error", code="missing_value")

    def _changes(self) -> dict[str, Any]:
        defaults = with_defaults({}, BEHAVIOUR_KEYS)
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A behaviour never changes. Make another.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Behaviour) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        changes = (f"{name}={value!r}" for name, value in self._changes().items())
        return f"Behaviour({', '.join(changes)})"


BEHAVIOUR_KEYS = keys_of(Behaviour)


def testlet_numbers(bank: Bank) -> Indices:
    """Each item's testlet, as the row of its first item, or NO_TESTLET."""
    first = {"": NO_TESTLET}
    names = map(folded, bank.column("testlet"))
    return np.array([first.setdefault(name, row) for row, name in enumerate(names)], np.int32)


def _step_errors(bank: Bank) -> Floats:
    """Each step's standard error. Where it has none of its own, its item's."""
    return np.where(np.isnan(bank.step_se), bank.se[:, None], bank.step_se)


def _chosen(bank: Bank, share: float, seed: int, purpose: int) -> Flags:
    """A random share of the items in use. A larger share includes a smaller one."""
    rows = np.flatnonzero(bank.usable)
    order = np.argsort(normals(seed, purpose, len(bank))[rows])
    chosen = np.zeros(len(bank), np.bool_)
    chosen[rows[order[: int(share * len(rows) + 0.5)]]] = True
    return chosen
