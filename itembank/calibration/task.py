"""All that a method of estimation is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from itembank.calibration.model import Model
from itembank.calibration.scores import Scores
from itembank.calibration.statistics import Statistics, informative_statistics


def no_progress(done: int, total: int) -> None:
    """Show nothing."""


@dataclass(frozen=True, eq=False)
class Task:
    """The scores and the model. `groups` has each person's label; `progress` takes (done, total)."""

    scores: Scores
    model: Model
    collected: str | None = None
    groups: Sequence[str] | None = None
    bias_correction: bool = True
    progress: Callable[[int, int], None] = no_progress

    @cached_property
    def statistics(self) -> Statistics:
        """The answers that CML and JML use."""
        return informative_statistics(self.scores, self.model)
