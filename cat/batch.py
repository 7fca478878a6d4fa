"""The compiled loop that takes simulated examinees through the step."""

import math
from typing import NamedTuple, Self

import numpy as np

from cat.arrays import Bytes, Flags, Floats, Indices, Ints
from cat.chance import ABILITY, EXAMINEE, RESPONSE, draw, normal, uniform
from cat.compiled import kernel
from cat.engine import Engine
from cat.session import Session
from cat.step.curves import score_at
from cat.step.state import NO_ITEM, Test
from cat.step.step import advance, begin


class Rows(NamedTuple):
    """What is known of each simulated examinee. A stop reason is an index into STOP_REASONS."""

    true_ability: Floats
    ability: Floats
    see: Floats
    length: Indices
    extreme: Flags
    stop_reason: Bytes

    @classmethod
    def empty(cls, true_ability: Floats) -> Self:
        kinds = (np.float64, np.float64, np.int32, np.bool_, np.int8)
        return cls._make([true_ability, *(np.empty(len(true_ability), kind) for kind in kinds)])

    def part(self, first: int, past: int) -> "Rows":
        return Rows._make(column[first:past] for column in self)


def run_block(engine: Engine, seed: int, first: int, rows: Rows) -> Ints:
    """Test the examinees numbered from `first`, filling in their rows.

    Returns how often each item of the bank was given.
    """
    given = np.zeros(len(engine.bank), np.int64)
    _examine(engine.new_test(), seed, first, rows, given)
    return given


def replay(engine: Engine, seed: int, examinee: int, true_ability: float) -> Session:
    """One examinee's test again, as the session that a live examinee would have had."""
    test, rows = engine.new_test(), Rows.empty(np.array([true_ability]))
    _examine(test, seed, examinee, rows, np.zeros(len(engine.bank), np.int64))
    session = Session(engine.bank, engine.design, test.seed)
    for score in test.scores[: test.count].tolist():
        session.answer(score)
    return session


@kernel
def draw_abilities(seed: int, first: int, abilities: Floats) -> None:
    """Fill in the standard normal abilities of the examinees numbered from `first`."""
    for index in range(len(abilities)):
        abilities[index] = normal(draw(seed, EXAMINEE, first + index), ABILITY)


@kernel
def _examine(test: Test, seed: int, first: int, rows: Rows, given: Ints) -> None:
    pool = test.pool
    for index in range(len(rows.ability)):
        own_seed = draw(seed, EXAMINEE, first + index)
        rise = math.exp(rows.true_ability[index])
        begin(test, own_seed)
        while test.pending != NO_ITEM:
            row = pool.row[test.pending]
            given[row] += 1
            luck = uniform(own_seed, RESPONSE, row)
            advance(test, score_at(pool, test.pending, rise, 1 / rise, luck))
        rows.ability[index], rows.see[index] = test.ability, test.see
        rows.length[index], rows.extreme[index] = test.count, test.extreme
        rows.stop_reason[index] = test.stop_reason
