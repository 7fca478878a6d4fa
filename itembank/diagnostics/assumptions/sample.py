"""The residuals of some of the persons, for statistics of pairs of items."""

from typing import NamedTuple

import numpy as np

from cat.arrays import Floats, Ints
from itembank.diagnostics.basis import Basis
from itembank.responses import Answers

# Matrices of pairs cover at most this many items: those with the most answers.
MOST_ITEMS = 1500
SEED = 0


class Sample(NamedTuple):
    """Answers with their expectations. Their items are numbered by place in `columns`."""

    columns: Ints
    answers: Answers
    mean: Floats
    variance: Floats


def sample(basis: Basis, most_persons: int) -> Sample:
    """The persons who are not extreme, or a seeded draw of them if there are too many."""
    persons = np.flatnonzero(basis.kept)
    if len(persons) > most_persons:
        persons = np.sort(np.random.default_rng(SEED).choice(persons, most_persons, replace=False))
    starts, items, codes = basis.answers
    lengths = np.diff(starts)[persons]
    own_starts = np.concatenate([[0], np.cumsum(lengths)])
    places = np.repeat(starts[persons] - own_starts[:-1], lengths) + np.arange(own_starts[-1])
    counts = np.bincount(items[places], minlength=len(basis.ids))
    commonest = np.argsort(-counts, kind="stable")[:MOST_ITEMS]
    columns = np.sort(commonest[counts[commonest] > 0])
    numbers = np.full(len(counts), -1, np.int32)
    numbers[columns] = np.arange(len(columns))
    answers = Answers(own_starts, numbers[items[places]], codes[places])
    wanted = answers.items >= 0
    mean, variance = (values[places[wanted]] for values in basis.expectations)
    return Sample(columns, answers.where(wanted), mean, variance)


def mean_length(basis: Basis) -> float:
    """How many answers a person gave, and at least 2."""
    return max(float(np.diff(basis.answers.starts)[basis.kept].sum() / max(basis.kept.sum(), 1)), 2)
