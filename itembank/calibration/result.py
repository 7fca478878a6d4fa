"""The result of a calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cat.arrays import Floats, Ints, read_only
from cat.bank import Bank, Status
from itembank.calibration.joining import joined_bank
from itembank.calibration.marginal.population import Population
from itembank.calibration.scores import Scores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Item measures in logits, in the order of the response columns, with NaN for no estimate.

    `steps` and `step_se` have a row per item, padded with NaN. `notes` says in words whatever was
    decided or set aside. `base` is the bank that the measures were joined to, if any.
    `population` is the distribution of ability, if the method was MML.
    """

    model: str
    method: str
    steps: Floats
    step_se: Floats
    se: Floats
    status: tuple[Status, ...]
    log_likelihood: float
    iterations: int
    informative_persons: int
    notes: tuple[str, ...]
    scores: Scores
    base: Bank | None
    population: Population | None = None

    # A fit that does not converge raises an error instead.
    converged = True

    @property
    def item_ids(self) -> tuple[str, ...]:
        """Each item's id."""
        return self.scores.responses.item_ids

    @cached_property
    def difficulty(self) -> Floats:
        """The mean of each item's steps."""
        with np.errstate(invalid="ignore"):
            return read_only(np.nansum(self.steps, axis=1) / np.isfinite(self.steps).sum(axis=1))

    @cached_property
    def answered(self) -> Ints:
        """How many persons answered each item."""
        return read_only(self.scores.counts.sum(axis=1))

    @cached_property
    def bank(self) -> Bank:
        """The bank to simulate, score with or publish."""
        return joined_bank(self)

    @cached_property
    def items(self) -> "pd.DataFrame":
        """A row per item: id, status, answers, difficulty, se, and any partial credit steps."""
        import pandas as pd

        columns: dict[str, Any] = {
            "id": self.item_ids,
            "status": [status.value for status in self.status],
            "answers": self.answered,
            "difficulty": self.difficulty,
            "se": self.se,
        }
        if self.steps.shape[1] > 1:
            columns |= {f"step{k}": steps for k, steps in enumerate(self.steps.T, 1)}
            columns |= {f"step{k}_se": errors for k, errors in enumerate(self.step_se.T, 1)}
        return pd.DataFrame(columns)

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat calibrate --json` prints."""
        given = np.isfinite(self.steps)
        return {
            "model": self.model,
            "method": self.method,
            "converged": self.converged,
            "iterations": self.iterations,
            "log_likelihood": self.log_likelihood,
            "persons": len(self.scores.responses),
            "informative_persons": self.informative_persons,
            "notes": list(self.notes),
            "population": self.population and self.population.summary(),
            "items": [
                {
                    "id": item,
                    "status": self.status[row].value,
                    "answers": int(self.answered[row]),
                    "difficulty": float(self.difficulty[row]),
                    "se": float(self.se[row]),
                    "steps": self.steps[row, given[row]].tolist() or None,
                    "step_se": self.step_se[row, given[row]].tolist() or None,
                }
                for row, item in enumerate(self.item_ids)
            ],
        }

    def __repr__(self) -> str:
        return (
            f"<Calibration of {len(self.item_ids):,} items from {len(self.scores.responses):,} "
            f"persons: {self.model} by {self.method.upper()}>"
        )
