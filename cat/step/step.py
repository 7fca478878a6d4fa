"""The step itself. A live session calls it once per answer, and the batch loop calls it too."""

from cat.compiled import brief_kernel, inline, routine
from cat.step import bits
from cat.step.choosing.choice import choose, choose_pretest
from cat.step.choosing.exposure import band_of, count_issued, follow_estimate, join
from cat.step.choosing.lookahead import can_complete, keep_draft, rule_out
from cat.step.choosing.search import most_informative
from cat.step.estimating.estimation import clear, estimate, record
from cat.step.state import (
    ASKING,
    BANK_EXHAUSTED,
    CONTENT_EXHAUSTED,
    IN_PYTHON,
    NO_ITEM,
    RUNNING,
    SPRT,
    STOP_RULE,
    UNDECIDED,
    Test,
)
from cat.step.stopping import finish, may_stop, reason_to_stop, weigh_answer

BEGIN, CATCH_UP, ANSWER, CHOOSE, GIVE, STOP = range(6)

# Each estimate starts from the one before, which decides its last digits. A record up to this long
# is cheap to estimate answer by answer, and so resumes bit for bit. A longer one is estimated once,
# in linear time, and agrees to the root finder's tolerance.
MAX_EXACT_REPLAY = 32


@brief_kernel
def drive(test: Test, move: int, value: int) -> bool:
    """Python's one way in, since each further one would compile the whole step again.

    BEGIN takes up the test's record, CATCH_UP what has been added to it since, and ANSWER a score.
    The rest steer a guided test: CHOOSE a unit, GIVE the one with this lead, or STOP. Returns False
    for a move that cannot be made.
    """
    if move == ANSWER:
        advance(test, value)
    elif move == BEGIN:
        return begin(test)
    elif move == CATCH_UP:
        return _catch_up(test)
    elif move == CHOOSE:
        _choose_and_issue(test)
    elif move == GIVE:
        _issue(test, value)
    elif may_stop(test):
        finish(test, STOP_RULE)
    else:
        return False
    return True


@inline
def begin(test: Test) -> bool:
    """Start a test, or take one up from a record that exposure has already counted.

    Returns whether the record could be a test's.
    """
    _reset(test)
    return _catch_up(test)


@routine
def _catch_up(test: Test) -> bool:
    stepwise, stale = test.recorded_scores <= MAX_EXACT_REPLAY, False
    for position in range(test.position, test.recorded_items):
        slot = test.record[position]
        if test.queued == position and not _admit(test, test.rules.units.lead[slot]):
            return False
        if test.queued == position or test.given[position] != slot:
            return False
        if position < test.recorded_scores:
            stale |= _take(test, slot, test.record_scores[position])
        if stale and (stepwise or test.position == test.recorded_scores):
            estimate(test)
            stale = False
    if test.rules.capped and test.recorded_items:
        test.band = band_of(test.counts, test.ability)
    elif test.rules.capped:
        join(test)
    _carry_on(test)
    return True


@inline
def advance(test: Test, score: int) -> None:
    """Take the pending item's score, re-estimate, and then stop or choose the next item."""
    if _take(test, test.pending, score):
        estimate(test)
    if test.band:
        follow_estimate(test)
    _carry_on(test)


@inline
def _reset(test: Test) -> None:
    rules, opening = test.rules, test.opening
    clear(test, test.start)
    test.stop_reason, test.grade = RUNNING, UNDECIDED
    test.position = test.queued = test.trials_given = test.band = test.relaxed = 0
    bits.copy(opening.free, test.free, test.pool.words)
    for index in range(rules.cut_count):
        test.log_ratio[index] = 0.0
    if not rules.unconstrained:
        bits.copy(opening.trials, test.trials, test.pool.words)
        for area in range(rules.areas.count):
            test.area_count[area], test.loose_left[area] = 0, opening.loose_left[area]
        test.reserve_count = opening.reserve_count
        for index in range(opening.reserve_count):
            test.reserve[index] = opening.reserve[index]


@inline
def _take(test: Test, slot: int, score: int) -> bool:
    """Record a score. Returns whether it counts towards the estimate."""
    test.given_scores[test.position] = score
    test.position += 1
    if test.pool.pretest[slot]:
        return False
    record(test, slot, score)
    if test.rules.classifier == SPRT:
        weigh_answer(test, slot, score)
    return True


@inline
def _carry_on(test: Test) -> None:
    if test.position < test.queued:
        test.pending = test.given[test.position]
        return
    reason = reason_to_stop(test)
    if reason != RUNNING:
        finish(test, reason)
    elif test.rules.unconstrained:
        slot = most_informative(test, test.free, test.ability - test.rules.easing)
        if slot == NO_ITEM:
            finish(test, BANK_EXHAUSTED)
        else:
            _admit_alone(test, slot)
            test.pending = slot
    elif test.rules.guided:
        test.pending = ASKING
    else:
        _choose_and_issue(test)


@routine
def _choose_and_issue(test: Test) -> None:
    lead = choose_pretest(test) if test.trials_given < test.rules.pretest_items else NO_ITEM
    if lead != NO_ITEM:
        _issue(test, lead)
        return
    lead = choose(test)
    if lead == NO_ITEM:
        any_left = bits.first_from(test.free, 0, test.pool.size) < test.pool.size
        finish(test, CONTENT_EXHAUSTED if any_left else BANK_EXHAUSTED)
    elif test.rules.selector != IN_PYTHON:
        _issue(test, lead)


@routine
def _issue(test: Test, lead: int) -> None:
    _admit(test, lead)
    test.pending = test.given[test.position]
    if test.rules.capped:
        for index in range(test.position, test.queued):
            count_issued(test, test.given[index])


@inline
def _admit_alone(test: Test, slot: int) -> None:
    bits.remove(test.free, slot)
    test.given[test.queued] = slot
    test.queued += 1


@routine
def _admit(test: Test, lead: int) -> bool:
    """Put a unit's items in the queue. Returns False if the test has no room for them."""
    pool, rules, units = test.pool, test.rules, test.rules.units
    if rules.unconstrained:
        if test.queued == test.room:
            return False
        _admit_alone(test, lead)
        return True
    if units.tangled and not pool.pretest[lead] and can_complete(test, lead):
        keep_draft(test)
    rule_out(units, lead, test.free)
    rule_out(units, lead, test.trials)
    test.loose_left[rules.areas.area[lead]] -= bits.holds(units.loose, lead)
    for index in range(units.first_member[lead], units.first_member[lead + 1]):
        slot = units.members[index]
        if pool.pretest[slot] and test.trials_given >= rules.pretest_items:
            continue
        if test.queued == test.room:
            return False
        test.trials_given += pool.pretest[slot]
        test.area_count[rules.areas.area[slot]] += not pool.pretest[slot]
        _admit_alone(test, slot)
    return True
