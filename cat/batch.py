"""The compiled loop that takes simulated examinees through the step."""

from typing import NamedTuple, Self

import numpy as np

from cat.arrays import Bytes, Flags, Floats, Indices, Ints
from cat.chance import ABILITY, EXAMINEE, RESPONSE, draw, normal, uniform
from cat.compiled import inline, kernel
from cat.engine import Engine
from cat.exposure import Exposure
from cat.session import Session
from cat.step.curves import Point, point, score_at
from cat.step.state import NO_ITEM, Test
from cat.step.step import advance, begin

BLOCK = 4096  # Examinees who share exposure counts, and whom one worker takes at a time.


class Rows(NamedTuple):
    """What is known of each simulated examinee. A stop reason is an index into STOP_REASONS."""

    true_ability: Floats
    start: Floats
    ability: Floats
    see: Floats
    length: Indices
    extreme: Flags
    stop_reason: Bytes
    grade: Bytes
    relaxed: Flags

    @classmethod
    def empty(cls, true_ability: Floats, start: Floats) -> Self:
        kinds = (np.float64, np.float64, np.int32, np.bool_, np.int8, np.int8, np.bool_)
        results = (np.empty(len(true_ability), kind) for kind in kinds)
        return cls._make([true_ability, start, *results])

    def part(self, first: int, past: int) -> "Rows":
        return Rows._make(column[first:past] for column in self)


def run_block(engine: Engine, seed: int, first: int, rows: Rows) -> Ints:
    """Test a block of examinees, numbered from `first`, and fill in their rows.

    Returns how often each item of the bank was given.
    """
    given = np.zeros(len(engine.bank), np.int64)
    _run(engine, seed, first, rows, given)
    return given


def replay(engine: Engine, seed: int, examinee: int, rows: Rows) -> Session:
    """One examinee's test again, as a live session. Under a cap, their block runs up to them."""
    first = examinee - examinee % BLOCK if engine.design.capped else examinee
    earlier = Rows.empty(rows.true_ability[first:examinee].copy(), rows.start[first:examinee])
    exposure = _run(engine, seed, first, earlier, np.zeros(len(engine.bank), np.int64))
    return _sit(engine, seed, examinee, rows.true_ability[examinee], rows.start[examinee], exposure)


def _run(engine: Engine, seed: int, first: int, rows: Rows, given: Ints) -> Exposure | None:
    exposure = Exposure(engine.bank, engine.design) if engine.design.capped else None
    rows = rows._replace(start=np.array(rows.start))  # One layout, so one compiled version.
    if engine.rules.guided:
        for index, (true, start) in enumerate(zip(rows.true_ability, rows.start, strict=True)):
            _keep(
                _sit(engine, seed, first + index, true, start, exposure)._test, rows, index, given
            )
    else:
        test = engine.new_test()
        if exposure:
            test.set(counts=exposure.counts)
        _examine(test, seed, first, rows, given)
    return exposure


def _sit(
    engine: Engine, seed: int, examinee: int, true: float, start: float, exposure: Exposure | None
) -> Session:
    own_seed = _seed_of(seed, examinee)
    session = Session(engine.bank, engine.design, own_seed, start=start, exposure=exposure)
    while not session.done:
        session.answer(_score_of(session._test, true))
    return session


@kernel
def draw_abilities(seed: int, first: int, abilities: Floats) -> None:
    """Fill in the standard normal abilities of the examinees numbered from `first`."""
    for index in range(len(abilities)):
        abilities[index] = normal(_seed_of(seed, first + index), ABILITY)


@kernel
def _examine(test: Test, seed: int, first: int, rows: Rows, given: Ints) -> None:
    for index in range(len(rows.ability)):
        true = point(rows.true_ability[index])
        test.seed, test.start = _seed_of(seed, first + index), rows.start[index]
        begin(test)
        while test.pending != NO_ITEM:
            advance(test, _score_at(test, true))
        _keep(test, rows, index, given)


@kernel
def _seed_of(seed: int, examinee: int) -> int:
    return draw(seed, EXAMINEE, examinee)


@kernel
def _score_of(test: Test, true_ability: float) -> int:
    return _score_at(test, point(true_ability))


@inline
def _score_at(test: Test, true: Point) -> int:
    luck = uniform(test.seed, RESPONSE, test.pool.row[test.pending])
    return score_at(test.pool, test.pending, true, luck)


@kernel
def _keep(test: Test, rows: Rows, index: int, given: Ints) -> None:
    rows.ability[index], rows.see[index] = test.ability, test.see
    rows.length[index], rows.extreme[index] = test.count, test.extreme
    rows.stop_reason[index], rows.grade[index] = test.stop_reason, test.grade
    rows.relaxed[index] = test.relaxed > 0
    for position in range(test.position):
        given[test.pool.row[test.given[position]]] += 1
