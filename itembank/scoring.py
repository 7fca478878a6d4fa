"""Person measures from their answers to items whose measures are known."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Flags, Floats, Indices, Ints, read_only
from cat.bank import Bank, Status
from cat.design import Design
from cat.errors import InputError, Problem, refuse
from cat.scoring import measure
from itembank.codes import coding
from itembank.codes.choices import choice_keys, refuse_unkeyed
from itembank.codes.marking import mark_by_bank
from itembank.codes.recoding import adjusted
from itembank.formats.notes import note
from itembank.formats.responses.inputs import as_responses
from itembank.responses import Answers, Responses

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("id", "answers", "score", "max_score", "ability", "see", "extreme")


@dataclass(frozen=True, eq=False, repr=False)
class PersonMeasures:
    """Arrays by person. `ability` and `see` are logits, and NaN for someone with no answer.

    `answers`, `score` and `max_score` cover the items that count. `uncounted` names the others
    that were answered: pretest items, and items with no measure.
    """

    estimator: str
    ability: Floats
    see: Floats
    extreme: Flags
    answers: Ints
    score: Ints
    max_score: Ints
    uncounted: tuple[str, ...]
    responses: Responses

    @property
    def person_ids(self) -> tuple[str, ...]:
        """Each person's id."""
        return self.responses.person_ids

    @cached_property
    def persons(self) -> "pd.DataFrame":
        """A row per person."""
        import pandas as pd

        return pd.DataFrame({"id": self.person_ids} | {n: getattr(self, n) for n in COLUMNS[1:]})

    def rows(self) -> list[tuple[Any, ...]]:
        """Each person's COLUMNS, as plain Python values."""
        numbers = (getattr(self, name).tolist() for name in COLUMNS[1:])
        return list(zip(self.person_ids, *numbers, strict=True))

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat score --json` prints."""
        persons = [dict(zip(COLUMNS, row, strict=True)) for row in self.rows()]
        return {"estimator": self.estimator, "uncounted": list(self.uncounted), "persons": persons}

    def __repr__(self) -> str:
        return f"<Measures of {len(self.ability):,} persons by {self.estimator.upper()}>"


def score(
    bank: Bank,
    responses: "Responses | pd.DataFrame | ArrayLike",
    *,
    estimator: str | None = None,
    prior_mean: float | None = None,
    prior_sd: float | None = None,
) -> PersonMeasures:
    """Measure each person, with the estimator and prior that a `Design` with these keys has.

    Items are matched to the bank by id; an array has no ids, so it needs a column per bank item,
    in the bank's order. Codes are read as the bank's `codes` column says, or else as scores.
    Letters are choices, which the bank's key or question scores, and so are numbers from 1 that
    cannot be scores.
    """
    if not isinstance(bank, Bank):
        message = "This is not a bank."
        raise InputError(Problem(message, "Read one with read_bank.", "bank", code="wrong_type"))
    settings = {"estimator": estimator, "prior_mean": prior_mean, "prior_sd": prior_sd}
    design = Design(**{name: value for name, value in settings.items() if value is not None})
    given = as_responses(responses, bank.ids)
    rows, answers, uncounted = counted_answers(bank, given)
    items, scores = rows[answers.items], answers.codes.astype(np.int8)
    measures = measure(bank, answers.starts, items, scores, design)
    return PersonMeasures(
        estimator=design.estimator,
        ability=read_only(measures.ability),
        see=read_only(measures.see),
        extreme=read_only(measures.extreme),
        answers=read_only(np.diff(answers.starts)),
        score=read_only(answers.sums(scores)),
        max_score=read_only(answers.sums(bank.max_score[items])),
        uncounted=uncounted,
        responses=given,
    )


def counted_answers(bank: Bank, given: Responses) -> tuple[Indices, Answers, tuple[str, ...]]:
    """Each item's bank row, the scores that count, and the answered items that do not count."""
    rows = coding.bank_rows(given, bank)
    counted = (bank.measured & ~bank.has_status(Status.PRETEST))[rows]
    if not counted.any():
        message = "None of these items counts: each is a pretest item or has no measure."
        remedy = "Calibrate the bank first."
        raise InputError(Problem(message, remedy, code="no_measure"), given.source)

    given, notes = mark_by_bank(given, bank)
    for text in notes:
        note(text)
    counts = coding.count_codes(given.cells, len(rows))
    stated = choice_keys(given, counts, bank) | coding.own_keys(given)
    refuse_unkeyed(given, {*stated, *np.flatnonzero(~counted).tolist()})
    keys = {
        item: adjusted(key, given.item_ids[item], given.recoding)
        for item, key in (coding.declared_keys(given, bank, rows, counts) | stated).items()
        if counted[item]
    }
    refuse(
        Problem(
            f"The codes score 0 to {top}, but the item scores 0 to {bank.max_score[rows[item]]}.",
            "Give a code for each score, or calibrate the item with these codes.",
            f"{given.item_ids[item]}, codes",
            code="scoring_mismatch",
        )
        for item, key in keys.items()
        if (top := max(key.values(), default=0)) != bank.max_score[rows[item]]
    )
    answers = coding.apply_keys(given, keys, counts).answers
    uncounted = tuple(given.item_ids[i] for i in np.flatnonzero(~counted & counts.any(axis=1)))
    return rows.astype(np.int32), answers.where(counted[answers.items]), uncounted
