"""Ability as the peak of a curve: maximum likelihood (ML), MAP and Warm's weighted estimate."""

import math

from cat.compiled import inline, routine
from cat.step.likelihood import information_near, log_likelihood, move_anchor
from cat.step.state import TIE_MARGIN, Test

EXTREME_ADJUSTMENT = 0.3  # Score points by which an all-right or all-wrong record moves inward.
LEAST_INFORMATION = 1e-16  # Keeps the SEE finite where rounding leaves no information at all.
_NEAR = 3e-3  # From this near a root, the series at the anchor finds it to within 1e-9.
_LONGEST_MOVE = 2.0
_MOST_MOVES = 200


@inline
def estimate_ml(test: Test) -> None:
    target = min(max(test.raw_score, EXTREME_ADJUSTMENT), test.top_score - EXTREME_ADJUSTMENT)
    _report(test, _solve(test, target, 0.0, 0.0), 0.0)


@inline
def estimate_map(test: Test) -> None:
    precision = 1 / test.rules.prior_sd**2
    _report(test, _solve(test, float(test.raw_score), test.rules.prior_mean, precision), precision)


@inline
def _report(test: Test, offset: float, precision: float) -> None:
    test.ability = test.anchor + offset
    test.see = 1 / math.sqrt(max(information_near(test, offset), LEAST_INFORMATION) + precision)


@routine
def _solve(test: Test, target: float, mean: float, precision: float) -> float:
    """Solve expected score + precision × (θ - mean) = target. Returns θ less the final anchor.

    The last estimate's anchor is a warm start, from which Householder's third-order step nearly
    always lands near enough at once. A bracket catches it when it does not.
    """
    low, high = -math.inf, math.inf
    for _ in range(_MOST_MOVES):
        gap = target - test.expected - precision * (test.anchor - mean)
        slope = max(test.information, LEAST_INFORMATION) + precision
        above = slope**2 + gap * test.third / 2
        below = slope**3 + gap * (slope * test.third + gap * test.fourth / 6)
        move = gap * above / below
        if abs(gap) * test.pool.steepness < _NEAR * slope:
            return move
        low = test.anchor if gap > 0 else low
        high = high if gap > 0 else test.anchor
        if not (above > 0 and below > 0 and abs(move) < _LONGEST_MOVE):
            move = min(max(gap / slope, -_LONGEST_MOVE), _LONGEST_MOVE)
        move_anchor(test, _within(test.anchor + move, low, high))
    return 0.0


@inline
def _within(ability: float, low: float, high: float) -> float:
    return ability if low <= ability <= high else (low + high) / 2


@routine
def estimate_wle(test: Test) -> None:
    """The highest peak of log likelihood + ½ log information, or the lowest of equal peaks.

    A bank with gaps can give several. At each, the expected score is within half an item's top
    score of the raw score and over 0.1 from either end, so only that stretch is walked.
    """
    reach = test.widest / 2 + 0.01
    _solve(test, max(test.raw_score - reach, 0.1), 0.0, 0.0)
    last_expected = min(test.raw_score + reach, test.top_score - 0.1)
    stride = 0.25 / test.pool.steepness
    found, rising, left, expected = False, True, test.anchor, 0.0
    while expected < last_expected:
        move_anchor(test, left + stride)
        was_rising, rising, expected = rising, _warm_gradient(test) > 0, test.expected
        if was_rising and not rising:
            ability, see = test.ability, test.see
            _report(test, _climb(test, left, left + stride), 0.0)
            if found and (
                _warm_height(test, test.ability, test.see)
                < _warm_height(test, ability, see) + TIE_MARGIN
            ):
                test.ability, test.see = ability, see
            found = True
        left += stride


@inline
def _warm_gradient(test: Test) -> float:
    skew = test.third / max(test.information, LEAST_INFORMATION**2)
    return test.raw_score - test.expected + skew / 2


@inline
def _warm_height(test: Test, ability: float, see: float) -> float:
    return log_likelihood(test, ability) - math.log(see)


@inline
def _climb(test: Test, low: float, high: float) -> float:
    """Newton's method for the peak between two abilities. Returns it less the final anchor."""
    for _ in range(_MOST_MOVES):
        gradient, information = _warm_gradient(test), max(test.information, LEAST_INFORMATION**2)
        bend = information + ((test.third / information) ** 2 - test.fourth / information) / 2
        if abs(gradient) * test.pool.steepness < 1e-5 * bend:
            return gradient / bend
        low = test.anchor if gradient > 0 else low
        high = high if gradient > 0 else test.anchor
        newton = test.anchor + gradient / bend if bend > 0 else math.inf
        move_anchor(test, _within(newton, low, high))
    return 0.0
