"""An item bank: what is known of each item, in the order that the bank lists them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, wraps
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Flags, Floats, Ints, read_only
from cat.errors import InputError, Problem, refuse, suggest
from cat.memory import deep_sizeof

MOST_ITEMS = 1_000_000
MOST_STEPS = 100
# Far beyond any real item, and small enough that exp() of what the engine sums stays finite.
LARGEST_DIFFICULTY = 30.0
LARGEST_THRESHOLD_SUM = 250.0
SLOPES = (0.05, 20.0)
MOST_GUESSING = 0.9

Derived = TypeVar("Derived")


class Status(StrEnum):
    """Whether an item is in use or, for the last three, why it has no estimate."""

    ACTIVE = "active"
    PRETEST = "pretest"
    RETIRED = "retired"
    ALL_CORRECT = "all_correct"
    ALL_WRONG = "all_wrong"
    UNANSWERED = "unanswered"


class Image(NamedTuple):
    """A picture, known by the SHA-256 of its bytes. A server leaves those in its database."""

    digest: str
    media_type: str = ""
    data: bytes = b""


class Bank:
    """Items and their measures in logits. A bank never changes; `replace` makes another.

    `steps` has a row per item, padded with NaN. A right/wrong item's only step is its difficulty,
    and an item with no measure has none. `columns` holds every text column of the bank file by its
    lower-case name, with "" for a blank. `images` holds the questions' pictures by the names that
    they use. `places` says how a message names each row.
    """

    def __init__(
        self,
        ids: Sequence[str],
        steps: ArrayLike,
        *,
        se: ArrayLike | None = None,
        step_se: ArrayLike | None = None,
        status: Sequence[str] | None = None,
        discrimination: ArrayLike | None = None,
        guessing: ArrayLike | None = None,
        columns: Mapping[str, Sequence[str]] | None = None,
        images: Mapping[str, Image] | None = None,
        places: Sequence[str] | None = None,
    ) -> None:
        size = len(ids)
        if not 0 < size <= MOST_ITEMS:
            raise InputError(
                Problem(
                    f"The bank has {size:,} items.",
                    f"Give from 1 to {MOST_ITEMS:,}.",
                    code="limit_exceeded",
                )
            )
        self.ids = tuple(map(str, ids))
        self.steps = _numbers("steps", steps, (size, -1))
        self.se = _numbers("se", se, (size,))
        self.step_se = _numbers("step_se", step_se, self.steps.shape)
        self.discrimination = _numbers("discrimination", discrimination, (size,), default=1.0)
        self.guessing = _numbers("guessing", guessing, (size,), default=0.0)
        self.status = (Status.ACTIVE,) * size if status is None else _statuses(status)
        self.columns: Mapping[str, tuple[str, ...]] = {
            name: tuple(cells) for name, cells in (columns or {}).items()
        }
        self.images: Mapping[str, Image] = dict(images or {})
        self._derived: dict[Callable[[Bank], Any], Any] = {}
        refuse(
            Problem(
                f"{name} has {len(cells):,} values for {size:,} items.",
                "Give one per item.",
                code="size_mismatch",
            )
            for name, cells in {"status": self.status, **self.columns}.items()
            if len(cells) != size
        )
        refuse(
            replace(problem, place=places[row] if places else f'item "{self.ids[row]}"')
            for row, problem in sorted(self._faults(), key=lambda fault: fault[0])
        )

    @classmethod
    def from_difficulties(cls, difficulties: ArrayLike, ids: Sequence[str] | None = None) -> Self:
        """Right/wrong Rasch items, named 0, 1, … unless `ids` names them."""
        values = _numbers("difficulties", difficulties, None)
        if values.ndim != 1:
            raise InputError(
                Problem(
                    "The difficulties are not a flat list.",
                    "Give one number per item, or use Bank.from_steps for partial credit.",
                    code="wrong_type",
                )
            )
        return cls.from_steps(values[:, None], ids)

    @classmethod
    def from_steps(
        cls, steps: Sequence[Sequence[float]] | Floats, ids: Sequence[str] | None = None
    ) -> Self:
        """Partial credit items, from each one's step locations. Rows may differ in length."""
        table: ArrayLike = steps
        if not hasattr(steps, "__array__"):
            rows = [np.ravel(row).tolist() for row in steps]
            width = max(map(len, rows), default=0)
            table = [row + [np.nan] * (width - len(row)) for row in rows]
        bank = cls([str(row) for row in range(len(steps))] if ids is None else ids, table)
        refuse(
            Problem(
                "There is no measure.",
                "Give logits, such as 1.25.",
                f'item "{bank.ids[row]}"',
                code="no_measure",
            )
            for row in np.flatnonzero(~bank.measured)
        )
        return bank

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**self.__getstate__() | changes)

    def __getstate__(self) -> dict[str, Any]:
        names = ("ids", "steps", "se", "step_se", "status", "discrimination", "guessing", "columns")
        return {name: getattr(self, name) for name in (*names, "images")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Bank.__init__(self, **state)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Bank of {len(self):,} items, {self.usable.sum():,} in use>"

    @cached_property
    def index(self) -> Mapping[str, int]:
        """Each id's row."""
        return {item: row for row, item in enumerate(self.ids)}

    @cached_property
    def max_score(self) -> Ints:
        """Each item's top score, which is its number of steps: 0 where it has no measure."""
        return read_only((~np.isnan(self.steps)).sum(axis=1))

    @cached_property
    def difficulty(self) -> Floats:
        """The mean of each item's steps, or NaN."""
        with np.errstate(invalid="ignore", over="ignore"):
            return read_only(np.nansum(self.steps, axis=1) / self.max_score)

    @cached_property
    def measured(self) -> Flags:
        """Which items have a measure."""
        return read_only(self.max_score > 0)

    @cached_property
    def usable(self) -> Flags:
        """Which items a test may select: the active ones that have a measure."""
        return read_only(self.measured & self.has_status(Status.ACTIVE))

    @property
    def nbytes(self) -> int:
        """About how much memory it holds: its texts, and the tables made for its tests so far."""
        return deep_sizeof(self)

    def has_status(self, status: Status) -> Flags:
        """Which items have this status."""
        return np.array([own is status for own in self.status])

    def column(self, name: str) -> tuple[str, ...]:
        """A text column, all blank if the bank lacks it."""
        return self.columns.get(name) or ("",) * len(self)

    def _faults(self) -> Iterator[tuple[int, Problem]]:
        """Everything, with its row, that would give the engine a wrong number."""
        if len(self.index) < len(self):
            for item, count in Counter(self.ids).items():
                if count > 1:
                    message = f'The id "{item}" is used {count} times.'
                    remedy = "Give each item its own id."
                    yield self.index[item], Problem(message, remedy, code="duplicate_id")
        given = ~np.isnan(self.steps)
        with np.errstate(invalid="ignore", over="ignore"):
            threshold_sums = np.cumsum(self.steps - self.difficulty[:, None], axis=1)
            threshold_sums *= self.discrimination[:, None]
        for row, item in enumerate(self.ids):
            if not item:
                yield row, Problem("The id is blank.", "Name the item.", code="invalid_id")
        rules = [
            (
                (given[:, 1:] & ~given[:, :-1]).any(axis=1),
                "A step is blank before a later one.",
                "Give every step up to the item's last.",
            ),
            (
                self.max_score > MOST_STEPS,
                f"The item has more than {MOST_STEPS} steps.",
                "Join neighbouring categories.",
            ),
            (
                (self.measured & ~(np.abs(self.difficulty) <= LARGEST_DIFFICULTY))
                | (np.abs(threshold_sums) > LARGEST_THRESHOLD_SUM).any(axis=1),
                "The difficulty or steps are too large to be logits.",
                f"Give logits, with the difficulty within ±{LARGEST_DIFFICULTY:g}.",
            ),
            (
                ~((self.discrimination >= SLOPES[0]) & (self.discrimination <= SLOPES[1])),
                "The discrimination is out of range.",
                f"Give a slope from {SLOPES[0]:g} to {SLOPES[1]:g} in logits, with D = 1.",
            ),
            (
                ~((self.guessing >= 0) & (self.guessing <= MOST_GUESSING)),
                "The guessing value is out of range.",
                f"Give a chance from 0 to {MOST_GUESSING:g}.",
            ),
            (
                (self.guessing != 0) & (self.max_score > 1),
                "An item with several steps cannot be guessed.",
                "Leave its guessing value blank.",
            ),
        ]
        for broken, message, remedy in rules:
            for row in np.flatnonzero(broken).tolist():
                yield row, Problem(message, remedy, code="invalid_value")


def per_bank(make: Callable[[Bank], Derived]) -> Callable[[Bank], Derived]:
    """Cache a function's result on the bank, so that the two are counted and freed together.

    The result must not refer to the bank, or only the cycle collector could free them.
    """

    @wraps(make)
    def cached(bank: Bank) -> Derived:
        if make not in bank._derived:
            bank._derived.setdefault(make, make(bank))  # Racing threads all get the first result.
        return cast(Derived, bank._derived[make])

    return cached


def _numbers(
    name: str, values: ArrayLike | None, shape: tuple[int, ...] | None, default: float = np.nan
) -> Floats:
    """A locked copy of `values` in the given shape, or else an array of the default."""
    try:
        if values is None and shape is not None:
            return read_only(np.full(shape, default))
        array = np.array(values, dtype=np.float64, order="C")
        if shape is not None and len(array) != shape[0]:
            raise ValueError
        return read_only(array if shape is None else array.reshape(shape))
    except (TypeError, ValueError):
        remedy = "Give numbers, with one row per item."
        message = "These values do not fit the bank."
        raise InputError(Problem(message, remedy, name, code="size_mismatch")) from None


def _statuses(names: Sequence[str]) -> tuple[Status, ...]:
    known = {status.value: status for status in Status}
    refuse(
        Problem(
            f'"{name}" is not a status.', suggest(str(name), known), "status", code="invalid_value"
        )
        for name in dict.fromkeys(names)
        if name not in known
    )
    return tuple(known[name] for name in names)
