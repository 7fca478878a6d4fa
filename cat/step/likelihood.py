"""The answers so far, and their likelihood as a function of ability."""

import math

from cat.compiled import inline, routine
from cat.step.curves import Cumulants, cumulants, log_chance, simple_cumulants
from cat.step.state import Test

LANES = 16  # Right/wrong items are summed in groups of this many, which leaves no slow remainder.


@inline
def in_whole_lanes(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inline
def forget(test: Test, anchor: float) -> None:
    """Start with no answers, and with the first search for ability at `anchor`."""
    easiness = test.simple_easiness
    for index in range(in_whole_lanes(test.simple_count)):
        easiness[index] = 0.0
    test.count = test.simple_count = test.stepped_count = 0
    test.raw_score = test.top_score = test.widest = 0
    _set_anchor(test, anchor)
    test.expected = test.information = test.third = test.fourth = 0.0


@inline
def add_answer(test: Test, slot: int, score: int) -> None:
    pool, top = test.pool, test.pool.top[slot]
    test.slots[test.count] = slot
    test.scores[test.count] = score
    test.count += 1
    test.raw_score += score
    test.top_score += top
    test.widest = max(test.widest, top)
    test.extreme = (test.raw_score == 0) | (test.raw_score == test.top_score)
    if top == 1:
        test.simple_easiness[test.simple_count] = pool.easiness[slot]
        test.simple_count += 1
    else:
        test.stepped_slots[test.stepped_count] = slot
        test.stepped_count += 1


@inline
def add_cumulants(test: Test, slot: int) -> None:
    """Bring the cumulants at the anchor up to date with a newly answered item."""
    if test.pool.top[slot] == 1:
        own = simple_cumulants(test.rise * test.pool.easiness[slot])
    else:
        own = cumulants(test.pool, slot, test.rise, test.fall)
    sums = test.expected, test.information, test.third, test.fourth
    test.expected, test.information, test.third, test.fourth = _plus(sums, own)


@routine
def move_anchor(test: Test, ability: float) -> None:
    """Sum the cumulants of every answered item at this ability."""
    _set_anchor(test, ability)
    pool, rise, fall, easiness = test.pool, test.rise, test.fall, test.simple_easiness
    sums = 0.0, 0.0, 0.0, 0.0
    for index in range(in_whole_lanes(test.simple_count)):
        sums = _plus(sums, simple_cumulants(rise * easiness[index]))
    for index in range(test.stepped_count):
        sums = _plus(sums, cumulants(pool, test.stepped_slots[index], rise, fall))
    test.expected, test.information, test.third, test.fourth = sums


@inline
def information_near(test: Test, offset: float) -> float:
    """The test information a very small `offset` away from the anchor."""
    return test.information + offset * (test.third + offset * test.fourth / 2)


@routine
def log_likelihood(test: Test, ability: float) -> float:
    pool, rise, fall = test.pool, math.exp(ability), math.exp(-ability)
    total, inverse = 0.0, 1.0  # Right/wrong chances are multiplied up, to save on logarithms.
    for index in range(test.count):
        slot, score = test.slots[index], test.scores[index]
        if pool.top[slot] == 1:
            inverse *= 1 + (fall * pool.hardness[slot] if score else rise * pool.easiness[slot])
            if inverse > 1e150:
                total, inverse = total - math.log(inverse), 1.0
        else:
            total += log_chance(pool, slot, score, rise, fall)
    return total - math.log(inverse)


@inline
def _set_anchor(test: Test, ability: float) -> None:
    test.anchor = ability
    test.rise = math.exp(ability)
    test.fall = 1 / test.rise


@inline
def _plus(left: Cumulants, right: Cumulants) -> Cumulants:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2], left[3] + right[3]
