"""Holding some items at their known measures, and checking that those still hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank, Status
from cat.errors import InputError, Problem, refuse
from itembank.calibration.banking.drift import find_drift
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.task import Task
from itembank.calibration.screening.scores import Scores
from itembank.interfaces import option
from itembank.responses import name_some

# The SD of the prior on each anchor's shift in the trial fit. It keeps that fit finite and
# connected however few answers an anchor has, and is divided out again before any test.
SLACK = 2.0


@dataclass(frozen=True)
class Anchor:
    """An anchor's known difficulty, and how much harder it was here, against those that held."""

    id: str
    difficulty: float
    displacement: float
    displacement_se: float
    freed: bool


def as_anchors(anchors: Bank | Mapping[str, float] | None) -> Bank | None:
    """A bank of the anchors, which may be given as each id's difficulty or steps."""
    if isinstance(anchors, Mapping):
        return Bank.from_steps([np.ravel(own).tolist() for own in anchors.values()], list(anchors))
    if not isinstance(anchors, Bank | None):
        remedy = "Read one with read_bank, or give a dict from item id to difficulty."
        raise InputError(Problem("This is not a bank.", remedy, "anchors", code="wrong_type"))
    return anchors


def anchor_steps(scores: Scores, anchors: Bank | None) -> Floats:
    """The known steps of each item, or NaN. A pretest item's measure is not yet known."""
    ids = scores.responses.item_ids
    steps = np.full((len(ids), scores.counts.shape[1] - 1), np.nan)
    if anchors is None:
        return steps
    known = anchors.measured & ~anchors.has_status(Status.PRETEST)
    rows = {item: anchors.index[name] for item, name in enumerate(ids) if name in anchors.index}
    rows = {item: row for item, row in rows.items() if known[row]}
    refuse(
        Problem(
            f"The anchor has scores up to {anchors.max_score[row]}, but the item's codes give "
            f"scores up to {scores.tops[item]}.",
            "Score the item as it was scored for the anchors, or take it out of them.",
            ids[item],
            code="scoring_mismatch",
        )
        for item, row in rows.items()
        if anchors.max_score[row] != scores.tops[item]
    )
    for item, row in rows.items():
        steps[item, : scores.tops[item]] = anchors.steps[row, : scores.tops[item]]
    if not scores.counts[list(rows)].any():
        raise InputError(
            Problem(
                "None of the anchors is among the items that were answered.",
                "An anchor has the same id in both files, a measure, and is not a pretest item.",
                code="not_connected",
            )
        )
    return steps


def review_anchors(
    task: Task, bank: Bank, estimate: Callable[[Task], Estimates], *, free: bool
) -> tuple[Task, tuple[Anchor, ...]]:
    """The task without the anchors that have clearly moved, and what was found of each anchor."""
    model, ids = task.model, task.scores.responses.item_ids
    trial = estimate(replace(task, model=replace(model, slack=SLACK)))
    tested = model.anchored & (trial.tops > 0)
    if not tested.any():
        message = "No one with a mixed record answered an anchor, so the anchors set no scale."
        remedy = "Give anchors of a fitting difficulty with new items."
        raise InputError(Problem(message, remedy, code="too_little_data"))
    names = list(compress(ids, tested))
    rows = [bank.index[name] for name in names]
    precision = np.linalg.inv(trial.shift_covariance(tested))
    drift = find_drift(
        precision - np.eye(len(rows)) / SLACK**2,
        precision @ (trial.difficulty[tested] - bank.difficulty[rows]),
        np.nan_to_num(bank.se[rows]) ** 2,
        free=free,
    )
    if not drift.has_majority:
        raise InputError(
            Problem(
                "Half or more of the anchors have moved against the others, so there is no telling "
                f"which still hold. Furthest out: {name_some(list(compress(names, drift.moved)))}.",
                "Check that the ids mean the same items, and give only anchors that you trust. "
                f"To hold them all anyway, use {option('hold_anchors', True)}.",
                code="anchors_moved",
            )
        )
    steps = model.anchors.copy()
    steps[np.flatnonzero(tested)[drift.moved]] = np.nan
    found = zip(names, bank.difficulty[rows].tolist(), *(a.tolist() for a in drift), strict=True)
    return replace(task, model=replace(model, anchors=steps)), tuple(Anchor(*own) for own in found)


def with_known_errors(
    held: Flags, ids: tuple[str, ...], bank: Bank, measures: tuple[Floats, Floats, Floats]
) -> None:
    """Give held anchors exactly the bank's steps, step SEs and SE, in place."""
    steps, step_se, se = measures
    rows = [bank.index[name] for name in compress(ids, held)]
    width = min(steps.shape[1], bank.steps.shape[1])
    steps[held, :width], step_se[held, :width] = (
        bank.steps[rows, :width],
        bank.step_se[rows, :width],
    )
    se[held] = bank.se[rows]


def remeasured(
    anchors: tuple[Anchor, ...], ids: tuple[str, ...], estimates: Estimates
) -> tuple[Anchor, ...]:
    """The anchors, with each freed one's displacement taken from its new measure."""
    new = dict(compress(zip(ids, estimates.difficulty.tolist(), strict=True), estimates.tops))
    return tuple(
        replace(own, displacement=new[own.id] - own.difficulty)
        if own.freed and own.id in new
        else own
        for own in anchors
    )


def anchor_notes(anchors: tuple[Anchor, ...]) -> Iterator[str]:
    """What the anchors did, in words."""
    freed = [f"{own.id} ({own.displacement:+.2f})" for own in anchors if own.freed]
    held = len(anchors) - len(freed)
    yield f"The measures are on the anchors' scale. Anchors held at their known values: {held:,}."
    if freed:
        yield (
            "These anchors have clearly moved (+ is harder now), so they were freed and measured "
            f"afresh: {name_some(freed)}."
        )
    if held == 1:
        yield "One anchor cannot be checked. If it has moved, every new measure is off by as much."
