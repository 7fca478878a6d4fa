"""A score as a lay reader is shown it: rounded, and placed among the test's questions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from server.operations.answering.records import Record
from server.operations.delivery.results import counted, current_scores, scaled
from server.operations.publishing.editions import Edition

_MOST_DECIMALS = 6
_MARGIN = 0.25  # Logits of ruler beyond the outermost thing on it.


class Mark(NamedTuple):
    text: str
    place: str
    """How far along the ruler it lies, such as "62.5%"."""


class Score(NamedTuple):
    value: Mark
    low: Mark
    high: Mark
    cuts: list[Mark]
    percent_easier: int | None
    """The share of the bank below the score, where every question is right or wrong."""
    marks: str | None
    """Either "all" or "none", if that is why the score is extreme."""


def score_of(edition: Edition, record: Record, session: Mapping[str, Any]) -> Score | None:
    """From a session as its examinee may see it, so it tells no more than `show_result` allows."""
    if session["ability"] is None:
        return None
    design, bank = edition.design, edition.bank

    def reported(logits: float) -> float:
        return logits if (points := scaled(design, logits)) is None else points

    value, unit = reported(session["ability"]), design.scale_unit or 1
    low, high = session["interval_low"], session["interval_high"]
    cuts = [reported(cut) for cut in design.cuts] if session["decision"] else []
    levels = bank.difficulty[bank.usable]
    span = [low, high, *cuts, reported(levels.min()), reported(levels.max())]
    left, right = min(span) - _MARGIN * unit, max(span) + _MARGIN * unit
    decimals = decimals_for(value, cuts, unit)

    def mark(points: float) -> Mark:
        text = f"{points:z,.{decimals}f}".replace("-", "−")
        return Mark(text, f"{(points - left) / (right - left):.1%}")

    right_or_wrong = bank.max_score[bank.usable].max() == 1
    easier = round(100 * float((levels < session["ability"]).mean())) if right_or_wrong else None
    marks = _marks(edition, record) if session["extreme"] else None
    return Score(mark(value), mark(low), mark(high), [mark(cut) for cut in cuts], easier, marks)


def _marks(edition: Edition, record: Record) -> str | None:
    scores, without = current_scores(record)
    scores = [scores[index] for index in counted(edition, record, without)]
    return "all" if all(scores) else None if any(scores) else "none"


def decimals_for(score: float, cuts: Sequence[float], unit: float) -> int:
    """Enough for a tenth of a logit, and for a score below a cut to be printed below it."""
    decimals = max(0, math.ceil(1 - math.log10(unit)))
    while decimals < _MOST_DECIMALS and any(
        score < cut and round(score, decimals) == round(cut, decimals) for cut in cuts
    ):
        decimals += 1
    return decimals
