"""What a trial shows of a design's own settings: exposure, length and decisions."""

import math
from collections.abc import Iterator

import numpy as np

from cat.blueprint.columns import matching
from cat.design import Design
from cat.scoring import grades_of
from cat.step.state import CLASSIFIED, MAX_ITEMS
from itembank.reports.finding import Finding, items, listed, percent
from simulations.checks.shortage import least_items
from simulations.checks.trial import Trial
from simulations.checks.writing import supply

_NEARLY_ALL = 0.9
_OFTEN_MISSED = 0.05
_OFTEN_WRONG = 0.1
_OFTEN_UNDECIDED = 0.5


def seen_by_all(trial: Trial) -> Iterator[Finding]:
    bank, design = trial.engine.bank, trial.design
    rows = np.flatnonzero(bank.usable & (trial.exposure >= _NEARLY_ALL))
    if not len(rows) or design.selector == "fixed" or design.max_exposure < _NEARLY_ALL:
        return
    # Twice the mean exposure leaves the selector some choice.
    cap = max(math.ceil(20 * trial.mean_length / supply(trial.engine).sum()) / 10, 0.2)
    yield Finding(
        "item_seen_by_all",
        "warning",
        f"Everyone, or nearly, would see {items(len(rows))}: "
        f"{listed([bank.ids[row] for row in rows])}.",
        f"Set max_exposure, to {cap:g} say."
        if cap < _NEARLY_ALL
        else "A cap needs a larger bank or shorter tests. Set max_exposure to see how many items.",
    )


def target_missed(trial: Trial, out_of_reach: float) -> Iterator[Finding]:
    """Tests that are cut off short of the target, beyond those that no test could bring to it."""
    rows, target, missed = trial.rows, trial.design.see, trial.ended(MAX_ITEMS)
    if target is None or trial.design.cuts or missed <= out_of_reach + _OFTEN_MISSED:
        return
    see = float(np.quantile(rows.see, 1 - _OFTEN_MISSED / 2))
    length = math.ceil(trial.design.max_items * (see / target) ** 2)
    yield Finding(
        "target_missed",
        "warning",
        f"{percent(missed)} of tests reach their maximum of {trial.design.max_items} items before "
        f"SEE {target:g}.",
        f"Raise max_items to about {length:,}, or accept SEE {math.ceil(100 * see) / 100:g}.",
    )


def decisions(trial: Trial) -> Iterator[Finding]:
    rows, design = trial.rows, trial.design
    if not design.cuts:
        return
    error = rows.grade - grades_of(design, rows.true_ability)
    high, low, undecided = (error > 0).mean(), (error < 0).mean(), 1 - trial.ended(CLASSIFIED)
    too = ("pass wrongly", "fail wrongly") if len(design.cuts) == 1 else ("too high", "too low")
    verb = "" if len(design.cuts) == 1 else "are graded "
    poor = high + low > _OFTEN_WRONG * len(design.cuts) or undecided > _OFTEN_UNDECIDED
    yield Finding(
        "classification",
        "warning" if poor else "note",
        f"In a trial on {trial.examinees:,} people, "
        f"{percent(high)} {verb}{too[0]} and {percent(low)} {verb}{too[1]}. "
        f"{percent(undecided)} end their test undecided, and are graded by their estimate.",
        "For fewer of either, allow longer tests or write items near each cut.",
    )


def grade_shares(trial: Trial) -> Iterator[Finding]:
    if not trial.design.cuts:
        return
    given = ", ".join(
        f'{percent((trial.rows.grade == grade).mean())} "{name}"'
        for grade, name in enumerate(trial.design.grade_names)
    )
    yield Finding(
        "grade_shares",
        "note",
        f"The grades given are {given}.",
        "If that is not what you expect, check that each cut is in logits.",
    )


def thin_constraints(trial: Trial, design: Design) -> Iterator[Finding]:
    """Counts that ask for more of a kind of item than the cap lets the bank supply."""
    bank, cap = trial.engine.bank, trial.cap
    for rule in design.constraints or ():
        if rule.min and rule.sum is None:
            own = int((matching(bank, rule) & bank.usable).sum())
            if own < (needed := least_items(rule.min, cap)):
                yield Finding(
                    "constraint_thin_for_cap",
                    "warning",
                    f'"{rule.name}" takes at least {rule.min:g} of {items(own)} for every test, '
                    f"and a cap of {cap:g} needs at least {needed:,}.",
                    f"Write {items(needed - own, 'such')} or more, or raise the cap.",
                )
