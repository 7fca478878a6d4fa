"""Randomness as a function of a seed, a purpose and a counter.

Nothing is drawn from a stream, so a result depends neither on the number of workers nor on what
else was drawn, any session replays alone, and two designs can face the same answers.
"""

import math
import secrets
from numbers import Integral

import numpy as np

from cat.arrays import Floats
from cat.compiled import inline, kernel
from cat.errors import InputError, Problem

MOST_SEED = 2**53 - 1  # The largest whole number that every JSON reader keeps exact.

# Purposes. Their values decide every seeded result, so new ones go at the end.
EXAMINEE, ABILITY, RESPONSE, TIE, RANK, ORDER, TRIAL, TRIAL_PLACE = range(8)
CHEATER, LAPSE, TESTLET, OMISSION, BOOKLET = range(8, 13)
DIFFICULTY, BANKED_SLOPE, TRUE_SLOPE, CALIBRATION, DRIFT, LEAK = range(13, 19)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def checked_seed(seed: int | None) -> int:
    """The seed that a caller gave, or a fresh one that nobody can guess."""
    if seed is None:
        return secrets.randbelow(MOST_SEED + 1)
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed <= MOST_SEED:
        remedy = f"Give a whole number from 0 to {MOST_SEED}."
        raise InputError(Problem("This is not a seed.", remedy, "seed", code="invalid_value"))
    return int(seed)


def normals(seed: int, purpose: int, count: int, first: int = 0) -> Floats:
    """A standard normal number for each of some examinees or items, numbered from `first`."""
    values = np.empty(count)
    _fill_normals(seed, purpose, first, values)
    return values


@kernel
def _fill_normals(seed: int, purpose: int, first: int, values: Floats) -> None:
    for index in range(len(values)):
        values[index] = normal(draw(seed, purpose, first + index), ABILITY)


@inline
def _scramble(word: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return word ^ (word >> np.uint64(31))


@inline
def draw(seed: int, purpose: int, counter: int) -> int:
    """A whole number from 0 to MOST_SEED, which may in turn serve as a seed."""
    stream = _scramble(np.uint64(seed * 256 + purpose) + _GOLDEN)
    word = _scramble(stream + np.uint64(counter) * _GOLDEN)
    return int(np.int64(word >> np.uint64(11)))


@inline
def uniform(seed: int, purpose: int, counter: int) -> float:
    """A number in [0, 1)."""
    return draw(seed, purpose, counter) * 2.0**-53


@inline
def normal(seed: int, purpose: int) -> float:
    """A standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(seed, purpose, 0)))
    return radius * math.cos(2 * math.pi * uniform(seed, purpose, 1))
