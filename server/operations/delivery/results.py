"""A session's result where the engine's own does not serve, and its place on the scale."""

from collections.abc import Container, Sequence
from functools import cache
from math import isclose
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cat.bank import Bank
from cat.design import Design
from cat.scoring import grades_of, measure
from cat.step.state import STOP_REASONS
from server.operations.answering.records import Record, State
from server.operations.publishing.editions import Edition

# Estimates that were reached from different first guesses differ by far less than this.
_SAME_ESTIMATE = 1e-6
_OUT_OF_ITEMS = ("bank_exhausted", "content_exhausted", "no_useful_item")


class Result(NamedTuple):
    ability: float | None = None
    see: float | None = None
    extreme: bool | None = None
    decision: str | None = None

    def matches(self, other: "Result") -> bool:
        """Whether the two have the same estimate and standard error."""
        return all(
            own is theirs
            if own is None or theirs is None
            else isclose(own, theirs, abs_tol=_SAME_ESTIMATE)
            for own, theirs in zip(self[:2], other[:2], strict=True)
        )


def original_result(record: Record) -> Result:
    return Result(record.ability, record.see, record.extreme, record.decision)


def current_result(record: Record) -> Result:
    """The result that stands: the newest rescoring's, if any, and none for a void session."""
    if record.state == State.VOID:
        return Result()
    return (
        Result(*record.rescorings[-1]["result"]) if record.rescorings else original_result(record)
    )


def current_scores(record: Record) -> tuple[Sequence[int], Container[str]]:
    """The scores behind that result, and the items that it leaves out."""
    if not record.rescorings:
        return record.scores, ()
    return record.rescorings[-1]["scores"], record.rescorings[-1]["without"]


def counted(edition: Edition, record: Record, without: Container[str] = ()) -> list[int]:
    """The indices of the answers that make the result. Pretest items and pilots never do."""
    if edition.design.pilot:
        return []
    bank = edition.bank
    ignored = record.timed_out if edition.design.timed_out == "ignored" else None
    return [
        index
        for index, item in enumerate(record.given[: record.answered])
        if bank.usable[bank.index[item]]
        and item not in without
        and index + 1 not in (ignored or ())
    ]


def measured(
    edition: Edition, record: Record, bank: Bank, indices: Sequence[int], scores: Sequence[int]
) -> Result:
    """The result of an ended session from some of its answers, by the design's estimator."""
    if not indices:
        return Result()
    rows = np.array([bank.index[record.given[index]] for index in indices])
    points = np.array([scores[index] for index in indices], np.int8)
    found = measure(bank, np.array([0, len(rows)]), rows, points, edition.design)
    ability, see = float(found.ability[0]), float(found.see[0])
    extreme = bool(found.extreme[0])
    return Result(ability, see, extreme, _decision(edition, record, ability, see, extreme))


def concluded(edition: Edition, record: Record) -> Record:
    """An ended session with its result, if it was cut short or has answers to ignore."""
    if _is_complete(edition.design, record):
        return record
    result = measured(edition, record, edition.bank, counted(edition, record), record.scores)
    return record._replace(**result._asdict())


def scaled(design: Design, ability: float | None) -> float | None:
    if ability is None or design.scale_origin is None or design.scale_unit is None:
        return None
    return design.scale_origin + design.scale_unit * ability


def interval(design: Design, result: Result) -> tuple[float | None, float | None]:
    """On the reporting scale, or in logits if the design has none."""
    if result.ability is None or result.see is None:
        return None, None
    reach = _quantile(design.interval_level) * result.see
    low, high = result.ability - reach, result.ability + reach
    return (low, high) if design.scale_unit is None else (scaled(design, low), scaled(design, high))


def _is_complete(design: Design, record: Record) -> bool:
    """Whether the test ran as designed. A retake that runs out of unseen items did not."""
    ignores = design.timed_out == "ignored" and record.timed_out
    starved = record.seen and record.stop_reason in _OUT_OF_ITEMS
    return record.stop_reason in STOP_REASONS and not (ignores or starved)


def _decision(
    edition: Edition, record: Record, ability: float, see: float, extreme: bool
) -> str | None:
    """The estimate's grade. Nobody passes by answering a little and letting the clock run out:
    an incomplete test needs the design's least length, or an interval within one grade.
    That of an extreme record does not count, since a few lucky guesses can give one."""
    design = edition.design
    if not design.cuts or record.state != State.FINISHED:
        return None
    # An item that a rescoring drops still counts towards the length: its examinee did answer it.
    enough = _is_complete(design, record) or 1 < design.min_items <= len(counted(edition, record))
    if extreme and not enough:
        return None
    reach = 0 if enough else _quantile(design.interval_level) * see
    low, high = grades_of(design, [ability - reach, ability + reach]).tolist()
    return design.grade_names[low] if low == high else None


@cache
def _quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
