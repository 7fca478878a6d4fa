"""From the evidence on an item to a verdict, an action and the reason in words."""

import math
from typing import NamedTuple

from itembank.calibration.banking.drift import LEAST_LOGITS, LEAST_Z
from itembank.refreshing.proposal import PILOT_MIN_ANSWERS, Action, Verdict
from itembank.refreshing.signs import Signs

# A recent change is sought in every item and at several points, so alone it must be very clear.
RECENT_Z_ALONE = 4.2
RECENT_Z_BESIDE_DRIFT = 2.8
LEAST_HASTE = math.log(1.3)
LARGEST_SE = 0.5


class Evidence(NamedTuple):
    """An item that `moved` has a clear displacement.

    An estimate is `precise` if its SE is small enough to act on.
    """

    answers: int
    enough: bool
    precise: bool
    displacement: float
    moved: bool
    signs: Signs


class Ruling(NamedTuple):
    verdict: Verdict
    action: Action
    reason: str


def is_precise(se: float, min_answers: int) -> bool:
    """So few answers as a pilot asks for cannot give a small SE, so there any estimate counts."""
    return math.isfinite(se) if min_answers <= PILOT_MIN_ANSWERS else se <= LARGEST_SE


def easier_lately(signs: Signs, least_z: float = RECENT_Z_ALONE) -> bool:
    """Whether an item's last answers are clearly better than its earlier ones."""
    return signs.lately.size > LEAST_LOGITS and signs.lately.z > least_z


def harder_lately(signs: Signs, moved: bool) -> bool:
    """Whether an item's last answers are clearly worse, so that its earlier ones are outdated."""
    least_z = RECENT_Z_BESIDE_DRIFT if moved else RECENT_Z_ALONE
    return signs.harder.size > LEAST_LOGITS and signs.harder.z > least_z


def rule_on_new(own: Evidence) -> Ruling:
    """For an item that is not yet in use."""
    if not own.enough:
        return _too_rare(own)
    if not own.precise:
        reason = "Nearly everyone got the same score. Try it on abler or weaker people."
        return Ruling(Verdict.NO_ESTIMATE, Action.KEEP, reason)
    if own.signs.backward:
        reason = "Abler people do no better on it. Check its key and wording."
        return Ruling(Verdict.MISFIT, Action.KEEP, reason)
    if easier_lately(own.signs):
        return Ruling(Verdict.LEAKED, Action.RETIRE, f"It is {_lately(own.signs)}.")
    return Ruling(Verdict.CALIBRATED, Action.ACTIVATE, f"Measured from {own.answers:,} answers.")


def rule_on_operational(own: Evidence) -> Ruling:
    """For an item that scores depend on."""
    signs, easier = own.signs, own.displacement < 0
    shift = f"{abs(own.displacement):.2f} logits {'easier' if easier else 'harder'} than banked"
    if not own.moved:
        if not own.enough:
            return _too_rare(own)
        if easier and easier_lately(signs):
            return Ruling(Verdict.LEAKED, Action.RETIRE, f"It is {_lately(signs)}.")
        return Ruling(Verdict.STEADY, Action.KEEP, "")
    if not own.enough:
        return Ruling(Verdict.DRIFTED, Action.KEEP, f"It is {shift}, on too few answers to act on.")
    leaks = [_lately(signs)] if easier_lately(signs, RECENT_Z_BESIDE_DRIFT) else []
    if signs.haste.size > LEAST_HASTE and signs.haste.z > LEAST_Z:
        leaks.append(f"its right answers take {-math.expm1(-signs.haste.size):.0%} less time")
    if easier and leaks:
        return Ruling(Verdict.LEAKED, Action.RETIRE, f"It is {', and '.join([shift, *leaks])}.")
    if not own.precise:
        reason = f"It is about {shift}, and nearly everyone gets the same score."
        return Ruling(Verdict.DRIFTED, Action.RETIRE, reason)
    return Ruling(Verdict.DRIFTED, Action.REMEASURE, f"It is {shift}.")


def _lately(signs: Signs) -> str:
    return f"{signs.lately.size:.2f} logits easier lately than before"


def _too_rare(own: Evidence) -> Ruling:
    return Ruling(Verdict.TOO_RARE, Action.KEEP, f"Too few answers to judge: {own.answers:,}.")
