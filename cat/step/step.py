"""The step itself. A live session calls it once per answer, and the batch loop calls it too."""

import math

from cat.compiled import inline, kernel
from cat.step import bits
from cat.step.likelihood import add_answer, add_cumulants, forget
from cat.step.modes import estimate_map, estimate_ml, estimate_wle
from cat.step.posterior import estimate_eap, reset_posterior, update_posterior
from cat.step.search import most_informative
from cat.step.state import (
    BANK_EXHAUSTED,
    EAP,
    MAP,
    ML,
    NO_ITEM,
    PRECISION,
    RUNNING,
    TIE_MARGIN,
    Test,
)


@kernel
def begin(test: Test, seed: int) -> None:
    """Start a test afresh, and choose its first item."""
    clear(test)
    test.seed = seed
    free, usable = test.free, test.pool.usable
    for index in range(test.pool.words):
        free[index] = usable[index]
    _choose(test, test.rules.start)


@kernel
def advance(test: Test, score: int) -> None:
    """Take the pending item's score, re-estimate, and then stop or choose the next item."""
    bits.remove(test.free, test.pending)
    record(test, test.pending, score)
    estimate(test)
    test.stop_reason = _reason_to_stop(test)
    if test.stop_reason == RUNNING:
        _choose(test, test.ability)
    else:
        test.pending = NO_ITEM


@inline
def clear(test: Test) -> None:
    test.ability = test.see = math.nan
    test.extreme = False
    forget(test, test.rules.start)
    if test.rules.estimator == EAP:
        reset_posterior(test)


@inline
def record(test: Test, slot: int, score: int) -> None:
    add_answer(test, slot, score)
    if test.rules.estimator == EAP:
        update_posterior(test, slot, score)
    else:
        add_cumulants(test, slot)


@inline
def estimate(test: Test) -> None:
    if test.rules.estimator == ML:
        estimate_ml(test)
    elif test.rules.estimator == EAP:
        estimate_eap(test)
    elif test.rules.estimator == MAP:
        estimate_map(test)
    else:
        estimate_wle(test)


@inline
def _reason_to_stop(test: Test) -> int:
    rules = test.rules
    precise = test.see <= rules.see * (1 + TIE_MARGIN) and not test.extreme
    if precise and test.count >= rules.min_items:
        return PRECISION
    return rules.reason_at_max if test.count >= rules.max_items else RUNNING


@inline
def _choose(test: Test, ability: float) -> None:
    test.pending = most_informative(test, test.free, ability)
    test.stop_reason = BANK_EXHAUSTED if test.pending == NO_ITEM else RUNNING
