"""What is told of a session, and to whom. What an examinee may see is decided here alone."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from itembank.questions.markup import show_images
from itembank.questions.question import Option, Question
from server.operations.answering.records import Record, State
from server.operations.delivery.clocks import deadline
from server.operations.delivery.results import (
    Result,
    current_result,
    interval,
    original_result,
    scaled,
)
from server.operations.store import Store
from server.times import rfc3339

_SCORE = ("ability", "see", "extreme", "scaled_score", "interval_low", "interval_high")
_ORIGINAL = ("original_ability", "original_see", "original_scaled_score", "original_decision")
_NEVER = ("start", "relaxed", *_ORIGINAL)
# By the design's `show_result`, which applies once a session has finished.
_HIDDEN = {
    "nothing": dict.fromkeys((*_NEVER, *_SCORE, "decision")),
    "decision": dict.fromkeys((*_NEVER, *_SCORE)),
    "score": dict.fromkeys((*_NEVER, "decision")),
    "all": dict.fromkeys(_NEVER),
}


class Summary(NamedTuple):
    """A session less its pending item: the API's fields and the columns of results.csv."""

    id: str
    test: str
    test_version: int
    examinee: str
    state: str
    position: int | None
    deadline: str | None
    ability: float | None
    see: float | None
    extreme: bool | None
    scaled_score: float | None
    interval_low: float | None
    interval_high: float | None
    decision: str | None
    stop_reason: str | None
    answered: int
    timed_out: int
    start: float | None
    relaxed: int | None
    extra_time_percent: float
    started_at: str | None
    ends_at: str | None
    finished_at: str | None
    rescored_at: str | None
    original_ability: float | None
    original_see: float | None
    original_scaled_score: float | None
    original_decision: str | None
    outage_seconds: float


def summary(store: Store, record: Record) -> Summary:
    """Of a session that has been settled or swept."""
    published = store.design(record.test_version_id)
    design, result, position = published.design, current_result(record), record.position
    replaced = record.rescorings or record.state == State.VOID
    original = original_result(record) if replaced else Result()
    low, high = interval(design, result)
    return Summary(
        id=record.id,
        test=record.test,
        test_version=published.version,
        examinee=record.examinee,
        state=record.state,
        position=position,
        deadline=rfc3339(deadline(design, record, record.issued_at)) if position else None,
        ability=result.ability,
        see=result.see,
        extreme=result.extreme,
        scaled_score=scaled(design, result.ability),
        interval_low=low,
        interval_high=high,
        decision=result.decision,
        stop_reason=record.stop_reason,
        answered=record.answered,
        timed_out=len(record.timed_out or ()),
        start=record.start,
        relaxed=record.relaxed,
        extra_time_percent=record.extra_time_percent,
        started_at=rfc3339(record.started_at),
        ends_at=rfc3339(record.ends_at),
        finished_at=rfc3339(record.finished_at),
        rescored_at=rfc3339(record.rescorings[-1]["at"]) if record.rescorings else None,
        original_ability=original.ability,
        original_see=original.see,
        original_scaled_score=scaled(design, original.ability),
        original_decision=original.decision,
        outage_seconds=record.outage_seconds,
    )


def session_view(store: Store, record: Record, *, trusted: bool) -> dict[str, Any]:
    """A session for a key's holder, who is trusted, or for its examinee.

    Estimates would tell an examinee which answers were right, and ids would help to copy the bank.
    """
    view = summary(store, record)._asdict()
    if not trusted:
        show_result = store.design(record.test_version_id).design.show_result
        view |= _HIDDEN[show_result if record.state == State.FINISHED else "nothing"]
    if record.position is None or record.is_paused:
        return view | {"item": None}
    edition, item = store.edition(record.test_version_id), record.given[-1]
    question, options = edition.question(item), edition.options(item, record.seed)
    prefix = f"{store.root}/api/v1/sessions/{record.id}/images/"
    shown = question_view(
        question, options, lambda html: show_images(html, edition.bank.images, prefix)
    )
    view["item"] = {"id": item if trusted else None, **shown}
    return view


def question_view(
    question: Question | None, options: Sequence[Option], with_images: Callable[[str], str]
) -> dict[str, Any]:
    """What a page needs to draw a question, with its options in this order."""
    if question is None:
        return {"kind": None, "prompt_html": None, "options": [], "most_choices": None}
    return {
        "kind": question.kind,
        "prompt_html": with_images(question.prompt_html),
        "options": [
            {"id": letter, "html": with_images(question.option_html(option))}
            for letter, option in zip(ascii_uppercase, options, strict=False)
        ],
        "most_choices": question.most_choices,
    }
