"""What every diagnostic starts from: the answers, each person's measure, and what was expected."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cat.arrays import Flags, Floats, Indices, Ints
from cat.bank import Bank
from cat.compiled import kernel
from cat.design import Design
from cat.scoring import Measures, measure
from cat.step.curves import cumulants, point, simple_cumulants
from cat.step.pool import pool_of
from cat.step.state import Pool
from itembank.calibration.result import Calibration
from itembank.diagnostics.fit.squares import Squares, mean_squares
from itembank.responses import Answers


class Expectations(NamedTuple):
    """The mean and variance of each answer's score, at its person's ML measure."""

    mean: Floats
    variance: Floats


class Basis:
    """Items are in the order of the response columns. Each part is worked out when first wanted."""

    def __init__(self, fit: Calibration) -> None:
        self.fit, self.ids = fit, fit.item_ids
        self.bank = Bank(fit.item_ids, fit.steps)
        self.estimated: Flags = self.bank.measured
        self.tops: Ints = self.bank.max_score

    @cached_property
    def answers(self) -> Answers:
        """Every person's scores on the items that have a measure."""
        answers = self.fit.scores.responses.answers
        return answers if self.estimated.all() else answers.where(self.estimated[answers.items])

    @cached_property
    def complete(self) -> bool:
        """Whether everyone answered every item that has a measure."""
        starts, items, _ = self.answers
        return 0 < len(items) == int(self.estimated.sum()) * (len(starts) - 1)

    @cached_property
    def raw_scores(self) -> Ints:
        """Each person's total."""
        return self.answers.sums(self.answers.codes)

    @cached_property
    def max_scores(self) -> Ints:
        """The most that each person could have scored on the items that they answered."""
        if self.complete:
            return np.full(len(self.raw_scores), self.tops.sum())
        return self.answers.sums(self.tops[self.answers.items])

    @cached_property
    def measures(self) -> Measures:
        """Each person's ML measure: NaN for an empty record, and moved inward if it is extreme."""
        if not self.complete:
            return measure(self.bank, *self.answers, Design())
        # One person stands for all who have the same raw score.
        starts, items, scores = self.answers
        _, first, alike = np.unique(self.raw_scores, return_index=True, return_inverse=True)
        records = scores.reshape(len(alike), -1)[first].ravel()
        few = measure(self.bank, starts[: len(first) + 1], items[: len(records)], records, Design())
        return Measures(few.ability[alike], few.see[alike], few.extreme[alike])

    @cached_property
    def squares(self) -> tuple[Squares, Squares]:
        """Infit and outfit, by item and by person."""
        return mean_squares(self.bank, self.answers, self.measures.ability, self.kept)

    @cached_property
    def kept(self) -> Flags:
        """The persons whose record is neither empty nor extreme."""
        kept: Flags = np.isfinite(self.measures.ability) & ~self.measures.extreme
        return kept

    @cached_property
    def expectations(self) -> Expectations:
        """In the order of `answers`."""
        starts, items, _ = self.answers
        expected = Expectations(np.empty(len(items)), np.empty(len(items)))
        _expect(pool_of(self.bank), starts, items, self.measures.ability, *expected)
        return expected


@kernel
def _expect(
    pool: Pool, starts: Ints, items: Indices, ability: Floats, mean: Floats, variance: Floats
) -> None:
    for person in range(len(ability)):
        at = point(ability[person])
        for answer in range(starts[person], starts[person + 1]):
            slot = pool.slot_of_row[items[answer]]
            if pool.simple[slot]:
                mean[answer], variance[answer], _, _ = simple_cumulants(at[1] * pool.easiness[slot])
            else:
                mean[answer], variance[answer], _, _ = cumulants(pool, slot, at)
