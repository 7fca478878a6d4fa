"""Who gave which answer to which item, as the whole-number codes that were recorded."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cat.arrays import Ints
from cat.bank import Bank
from cat.errors import InputError, Problem, refuse
from itembank.interfaces import option

Codes = NDArray[np.signedinteger[Any]]
Rows = NDArray[np.int32]
# The score that each of an item's codes earns.
Key = Mapping[int, int]

MISSING = -1
MOST_NAMED = 8


class Answers(NamedTuple):
    """Only the answers given. Person p's are at starts[p]:starts[p + 1], in the order of items."""

    starts: Ints
    items: Rows
    codes: Codes

    def persons(self) -> Ints:
        """The person who gave each answer."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each person's sum of a value that every answer has."""
        answered = self.starts[1:] > self.starts[:-1]
        sums = np.zeros(len(answered), np.promote_types(values.dtype, np.int64))
        sums[answered] = np.add.reduceat(values, self.starts[:-1][answered], dtype=sums.dtype)
        return sums

    def where(self, kept: NDArray[np.bool_]) -> "Answers":
        """Some of the answers, of the same persons."""
        if kept.all():
            return self
        places = np.flatnonzero(kept)
        return Answers(np.searchsorted(places, self.starts), self.items[places], self.codes[places])


class Submitted(NamedTuple):
    """What was chosen or typed, on each row of a long file that has it beside a score.

    `responses` and `wordings` index `texts`, where 0 is blank. `headers` names the columns of the
    responses and the scores. They are `trusted` if the user has set the scores aside.
    """

    persons: Rows
    items: Rows
    item_ids: Sequence[str]
    responses: Rows
    wordings: Rows
    texts: Sequence[str]
    headers: tuple[str, str]
    trusted: bool


@dataclass(frozen=True)
class Recoding:
    """What the user asked for, by item id. It is carried out when the codes are read as scores."""

    key: Mapping[str, frozenset[int]] = field(default_factory=dict)  # the right choices
    codes: Mapping[str, Key] = field(default_factory=dict)
    reverse: frozenset[str] = frozenset()
    collapse: Mapping[str, Sequence[frozenset[int]]] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()

    def changes(self, item: str) -> bool:
        """Whether an item's codes were declared, reversed or collapsed."""
        return item in self.codes or item in self.reverse or item in self.collapse


class Plan(NamedTuple):
    """The calibration that a file asks for, as a Winsteps control file does."""

    items: Bank  # all of them in order, with no measures, and the deleted ones retired
    model: str | None
    scale_groups: Mapping[str, str]
    anchors: Bank | None
    codes: Mapping[str, Key]  # on the categories that were used, for items that no bank describes


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Response codes, not yet read as scores. Make one with `from_codes` or `from_answers`.

    `cells` is a grid with a row per item and a column per person, or else the list of answers.
    `lines` gives the file line of each person in a grid, or of each answer in a list.
    `adaptive` is whether the file says that any of its answers came from an adaptive test.
    `person_columns` holds facts such as a group: for each column, every person's text or "".

    On the `lettered` items, code 1 is the choice A, 2 is B, and so on. `zeros` holds the persons
    and, below them, the items of cells with no code that are to score 0. `scored` is whether the
    codes are known to be scores already. Scores keep what they were made from in `raw`.
    """

    cells: Codes | Answers
    item_ids: tuple[str, ...]
    person_labels: Collection[Any]
    source: str = ""
    lines: Ints | None = None
    adaptive: bool = False
    person_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    lettered: frozenset[str] = frozenset()
    zeros: Ints | None = None
    recoding: Recoding = Recoding()
    scored: bool = False
    raw: "Responses | None" = None
    plan: Plan | None = None
    submitted: Submitted | None = None

    @classmethod
    def from_codes(
        cls,
        codes: Codes,
        item_ids: Sequence[str],
        person_ids: Sequence[str] | None = None,
        source: str = "",
        lines: ArrayLike | None = None,
    ) -> Self:
        """Wide data: a row per person and a column per item, with -1 for no answer."""
        persons = range(len(codes)) if person_ids is None else person_ids
        if codes.shape != (len(persons), len(item_ids)):
            message = f"The codes are not {len(persons):,} persons by {len(item_ids):,} items."
            remedy = "Give one id per row and one per column."
            raise InputError(Problem(message, remedy, code="size_mismatch"), source)
        refuse([*repeated("item", item_ids), *repeated("person", person_ids or ())], source)
        grid = np.ascontiguousarray(_compact(codes).T)
        return cls(grid, tuple(item_ids), persons, source, _lines(lines))

    @classmethod
    def from_answers(
        cls,
        person_index: ArrayLike,
        item_index: ArrayLike,
        codes: ArrayLike,
        item_ids: Sequence[str],
        person_ids: Sequence[str],
        source: str = "",
        lines: ArrayLike | None = None,
    ) -> Self:
        """Long data in any order: each answer's person, item and code. A code of -1 is skipped."""
        values = _compact(np.asarray(codes))
        keys = np.asarray(person_index, np.int64) * len(item_ids) + np.asarray(item_index, np.int64)
        order = np.flatnonzero(values != MISSING)
        order = order[np.argsort(keys[order], kind="stable")]
        keys = keys[order]
        starts = np.searchsorted(keys, np.arange(len(person_ids) + 1) * len(item_ids))
        answers = Answers(starts, np.asarray(item_index, np.int32)[order], values[order])
        own_lines = None if lines is None else np.asarray(lines, np.int64)[order]
        responses = cls(answers, tuple(item_ids), person_ids, source, own_lines)
        again = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        refuse([*repeated("item", item_ids), *responses._second_answers(again)], source)
        return responses

    def __len__(self) -> int:
        return len(self.person_labels)

    def __repr__(self) -> str:
        return f"<Responses of {len(self):,} persons to {len(self.item_ids):,} items>"

    @cached_property
    def person_ids(self) -> tuple[str, ...]:
        """Each person's id. Persons without one are named 0, 1, …."""
        return tuple(map(str, self.person_labels))

    @cached_property
    def answers(self) -> Answers:
        """The answers as a list, however they are stored."""
        if isinstance(self.cells, Answers):
            return self.cells
        by_person = np.ascontiguousarray(self.cells.T)
        given = by_person != MISSING
        starts = np.concatenate([[0], np.cumsum(np.count_nonzero(given, axis=1))])
        items = np.broadcast_to(np.arange(len(self.item_ids), dtype=np.int32), given.shape)
        return Answers(starts, items[given], by_person[given])

    def place(self, answer: int) -> str:
        """How a message names one of `answers`."""
        person = int(np.searchsorted(self.answers.starts, answer, side="right")) - 1
        item = self.item_ids[self.answers.items[answer]]
        if self.lines is None:
            return f'person "{self.person_ids[person]}", {item}'
        return f"line {self.lines[answer if isinstance(self.cells, Answers) else person]}, {item}"

    def _second_answers(self, again: Ints) -> Iterator[Problem]:
        persons = np.searchsorted(self.answers.starts, again, side="right") - 1
        for answer, person in zip(again.tolist(), persons.tolist(), strict=True):
            earlier = "" if self.lines is None else f", on line {self.lines[answer - 1]}"
            yield Problem(
                f'Person "{self.person_ids[person]}" has already answered this item{earlier}.',
                "Keep one answer, or give each sitting its own person id.",
                self.place(answer),
                code="duplicate_response",
            )


def repeated(kind: str, ids: Sequence[str]) -> Iterator[Problem]:
    """A problem for each id that is used more than once."""
    if len(set(ids)) < len(ids):
        for name, count in Counter(ids).items():
            if count > 1:
                message = f'The {kind} id "{name}" is used {count:,} times.'
                yield Problem(message, f"Give each {kind} its own id.", code="duplicate_id")


def name_some(names: Sequence[str]) -> str:
    """The first few names, fit for a terminal, and how many more there are."""
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(n if n.isprintable() else repr(n) for n in names[:MOST_NAMED]) + more


def _compact(codes: Codes) -> Codes:
    """A copy of the codes, in one byte each if they fit, as real scores always do."""
    return codes.astype(np.int8 if codes.max(initial=0) <= np.iinfo(np.int8).max else np.int64)


def _lines(lines: ArrayLike | None) -> Ints | None:
    return None if lines is None else np.asarray(lines, np.int64)


def declare_missing() -> str:
    return f"If it stands for no answer, say so with {option('missing')}."


def ignore_it() -> str:
    return f"leave it out with {option('ignore')}"
