"""The checks that answers let items be compared at all."""

from collections.abc import Iterator

import numpy as np

from cat.errors import InputError, Problem, refuse
from itembank.calibration.fitting.statistics import Statistics
from itembank.calibration.fitting.task import Task
from itembank.calibration.screening.collection import Connection, unlinked_subsets
from itembank.interfaces import option


def refuse_incomparable(task: Task, connection: Connection = "strong") -> None:
    """Refuse answers that leave some items or steps with nothing to be measured against."""
    statistics, source = task.statistics, task.scores.responses.source
    if not statistics.counts.any():
        message = "No one did well on one item and less well on another, so none can be compared."
        remedy = "Give more persons' answers to several items."
        raise InputError(Problem(message, remedy, code="too_little_data"), source)
    refuse(unlinked_subsets(task.scores, statistics, connection), source)
    if not task.model.anchored.any():
        refuse(_weighted(statistics), source)


def _weighted(statistics: Statistics) -> Iterator[Problem]:
    """Scores that all move in strides say nothing about the steps within a stride."""
    used = statistics.counts > 0
    items, categories = np.nonzero(used)
    stride = np.gcd.reduce(categories - used.argmax(axis=1)[items])
    if stride > 1:
        yield Problem(
            f"Every item's scores go up by multiples of {stride}, extreme persons aside, "
            "so the steps between them have no measure.",
            f"Divide the scores by {stride}, or list the codes with {option('codes')}, "
            f"such as 0|{stride}.",
            code="suspect_scoring",
        )
