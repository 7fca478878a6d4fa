"""What reliability really is, once each passage's items are summed into one."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cat.errors import InputError, Problem, refuse, suggest
from itembank.calibration.calibrate import calibrate
from itembank.calibration.result import Calibration
from itembank.diagnostics.assumptions.dependence import Dependence, dependence
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.precision.separation import precision
from itembank.responses import MISSING, Responses, repeated

if TYPE_CHECKING:
    import pandas as pd

# Each testlet's items, or each item's testlet.
Testlets = Mapping[str, str | Collection[str]]


@dataclass(frozen=True, eq=False)
class Summed:
    """The persons' reliability `before` and `after` summing, and the calibration of the sums.

    If the sums cannot be calibrated, `fit` is None, `after` is NaN and `refusal` says why.
    """

    testlets: Mapping[str, tuple[str, ...]]
    before: float
    after: float
    fit: Calibration | None
    refusal: str = ""

    @property
    def table(self) -> "pd.DataFrame":
        """A row per testlet."""
        import pandas as pd

        members = [", ".join(items) for items in self.testlets.values()]
        table = pd.DataFrame({"testlet": list(self.testlets), "items": members})
        return table.assign(reliability_before=self.before, reliability_after=self.after)


def summed(
    basis: Basis, testlets: Testlets | None = None, found: Dependence | None = None
) -> Summed | None:
    """Sum the given testlets, or else the bank's, or else the dependent items `found`.

    None if there is nothing to sum.
    """
    sets = _measured(basis, _of_bank(basis) if testlets is None else testlets)
    if testlets is None and not sets:
        sets = {"+".join(items): items for items in (found or dependence(basis)).testlets}
    if not sets:
        return None
    before = precision(basis).persons.reliability
    try:
        fit = calibrate(_sums(basis, sets), model="pcm", method=basis.fit.method)
    except InputError as error:
        return Summed(sets, before, math.nan, None, str(error))
    return Summed(sets, before, precision(Basis(fit)).persons.reliability, fit)


def _of_bank(basis: Basis) -> dict[str, str]:
    if (bank := basis.fit.base) is None:
        return {}
    labels = bank.column("testlet")
    return {item: labels[bank.index[item]] for item in basis.ids}


def _measured(basis: Basis, testlets: Testlets) -> dict[str, tuple[str, ...]]:
    """The testlets that have two or more measured items."""
    sets: dict[str, list[str]] = {}
    for key, value in testlets.items():
        if not isinstance(value, str):
            sets.setdefault(str(key), []).extend(value)
        elif value:
            sets.setdefault(value, []).append(key)
    named = [item for items in sets.values() for item in items]
    measured = dict(zip(basis.ids, basis.estimated, strict=True))
    refuse(
        Problem(
            f'There is no item "{item}".',
            suggest(str(item), basis.ids),
            "testlets",
            code="unknown_item",
        )
        for item in named
        if item not in measured
    )
    refuse(
        Problem(problem.message, "Put each item in one testlet.", "testlets", code="duplicate_id")
        for problem in repeated("item", named)
    )
    kept = {name: tuple(filter(measured.get, items)) for name, items in sets.items()}
    return {name: items for name, items in kept.items() if len(items) > 1}


def _sums(basis: Basis, sets: Mapping[str, tuple[str, ...]]) -> Responses:
    """A person who answered only part of a testlet has no score on it."""
    name_of = {item: "+".join(items) for items in sets.values() for item in items}
    names, unit = np.unique([name_of.get(item, item) for item in basis.ids], return_inverse=True)
    answers, responses = basis.answers, basis.fit.scores.responses
    keys = answers.persons() * len(names) + unit[answers.items]
    cells, cell, given = np.unique(keys, return_inverse=True, return_counts=True)
    persons, units = np.divmod(cells, len(names))
    scores = np.bincount(cell, answers.codes).astype(int)
    scores[given < np.bincount(unit)[units]] = MISSING
    sums = Responses.from_answers(persons, units, scores, names.tolist(), responses.person_ids)
    return replace(sums, scored=True, adaptive=responses.adaptive)
