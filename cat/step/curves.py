"""One item's response model. Ability comes as rise = exp(θ) and fall = exp(-θ).

A partial credit item's category k has a chance proportional to weight[k] × z^k, where
z = exp(θ - difficulty). Above its difficulty the item is mirrored, counting down from the top
score, so that z never passes 1 and no power of it overflows.
"""

import math

from cat.compiled import inline
from cat.step.state import Pool

Cumulants = tuple[float, float, float, float]


@inline
def simple_cumulants(odds: float) -> Cumulants:
    """The cumulants of a right/wrong score, from the odds of a right answer."""
    wrong = 1 / (1 + odds)
    right = odds * wrong
    variance = right * wrong
    return right, variance, variance * (wrong - right), variance * (1 - 6 * variance)


@inline
def _facing(pool: Pool, slot: int, rise: float, fall: float) -> tuple[float, int, bool]:
    """z, where the weights to use with it begin, and whether they are the mirrored ones."""
    up, down = rise * pool.easiness[slot], fall * pool.hardness[slot]
    mirrored = up > down
    return min(up, down), pool.first_weight[slot] + mirrored * (pool.top[slot] + 1), mirrored


@inline
def cumulants(pool: Pool, slot: int, rise: float, fall: float) -> Cumulants:
    """The first four cumulants of the item's score. The second is its information."""
    z, first, mirrored = _facing(pool, slot, rise, fall)
    top = pool.top[slot]
    total, m1, m2, m3, m4 = 1.0, 0.0, 0.0, 0.0, 0.0
    power, score, index = 1.0, 0.0, first
    while index < first + top:
        power, score, index = power * z, score + 1, index + 1
        chance = pool.weights[index] * power
        total += chance
        m1 += chance * score
        m2 += chance * score**2
        m3 += chance * score**3
        m4 += chance * score**4
    m1, m2, m3, m4 = m1 / total, m2 / total, m3 / total, m4 / total
    variance = m2 - m1**2
    third = m3 - m1 * (3 * variance + m1**2)
    fourth = m4 - 4 * m1 * third - 3 * variance**2 - m1**2 * (6 * variance + m1**2)
    sign = 1.0 - 2.0 * mirrored
    return mirrored * top + sign * m1, variance, sign * third, fourth


@inline
def information(pool: Pool, slot: int, rise: float, fall: float) -> float:
    return cumulants(pool, slot, rise, fall)[1]


@inline
def _total(pool: Pool, first: int, top: int, z: float) -> float:
    total, index = 1.0, first + top
    while index > first:
        index -= 1
        total = total * z + pool.weights[index]
    return total


@inline
def log_chance(pool: Pool, slot: int, score: int, rise: float, fall: float) -> float:
    """The logarithm of the chance of this score."""
    z, first, mirrored = _facing(pool, slot, rise, fall)
    top = pool.top[slot]
    k = top - score if mirrored else score
    return math.log(pool.weights[first + k] / _total(pool, first, top, z)) + k * math.log(z)


@inline
def chance(pool: Pool, slot: int, score: int, rise: float, fall: float) -> float:
    """The chance of this score."""
    z, first, mirrored = _facing(pool, slot, rise, fall)
    top = pool.top[slot]
    k = top - score if mirrored else score
    return float(pool.weights[first + k] * z**k / _total(pool, first, top, z))


@inline
def score_at(pool: Pool, slot: int, rise: float, fall: float, luck: float) -> int:
    """The score of someone whose `luck`, uniform on [0, 1), is this. More of it never hurts."""
    top = pool.top[slot]
    if top == 1:
        return int((1 - luck) * (1 + fall * pool.hardness[slot]) <= 1)
    z, first, mirrored = _facing(pool, slot, rise, fall)
    left = (1 - luck if mirrored else luck) * _total(pool, first, top, z)
    passed, power, index = 0, 1.0, first
    while index < first + top:
        left -= pool.weights[index] * power
        passed += left >= 0
        power, index = power * z, index + 1
    return int(top - passed if mirrored else passed)
