"""Person measures from finished records, by the same estimators that run a test."""

from typing import NamedTuple

import numpy as np

from cat.arrays import Bytes, Flags, Floats, Indices, Ints
from cat.bank import Bank
from cat.compiled import kernel
from cat.design import Design
from cat.engine import Engine
from cat.step.state import Test
from cat.step.step import clear, estimate, record


class Measures(NamedTuple):
    """Arrays by person. Someone with no answers has NaN."""

    ability: Floats
    see: Floats
    extreme: Flags


def measure(bank: Bank, starts: Ints, items: Indices, scores: Bytes, design: Design) -> Measures:
    """Measure each person p from the bank rows and scores at starts[p] up to starts[p + 1]."""
    engine = Engine(bank, design)
    slots = engine.slot_of_row[items]
    if (slots < 0).any() or (scores < 0).any() or (scores > engine.pool.top[slots]).any():
        raise ValueError("Every item must have a measure, and every score must be one of its own.")
    people = len(starts) - 1
    measures = Measures(np.empty(people), np.empty(people), np.empty(people, np.bool_))
    test = engine.new_test(longest=int(np.diff(starts).max(initial=0)))
    _measure_each(test, np.array(starts, np.int64), slots, np.array(scores, np.int8), *measures)
    return measures


@kernel
def _measure_each(
    test: Test,
    starts: Ints,
    slots: Indices,
    scores: Bytes,
    ability: Floats,
    see: Floats,
    extreme: Flags,
) -> None:
    for person in range(len(ability)):
        clear(test)
        for index in range(starts[person], starts[person + 1]):
            record(test, int(slots[index]), int(scores[index]))
        if test.count:
            estimate(test)
        ability[person], see[person], extreme[person] = test.ability, test.see, test.extreme
