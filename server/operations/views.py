"""What is told of a session, and to whom. What an examinee may see is decided here alone."""

from typing import Any, NamedTuple

from server.operations.records import Record
from server.operations.store import Store
from server.times import rfc3339

_HIDDEN = dict.fromkeys(("ability", "see", "extreme", "decision", "start", "relaxed"))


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
    decision: str | None
    stop_reason: str | None
    answered: int
    start: float | None
    relaxed: int | None
    started_at: str | None
    finished_at: str | None


def summary(record: Record, test_version: int) -> Summary:
    return Summary(
        id=record.id,
        test=record.test,
        test_version=test_version,
        examinee=record.examinee,
        state=record.state,
        position=record.position,
        deadline=None,
        ability=record.ability,
        see=record.see,
        extreme=record.extreme,
        scaled_score=None,
        decision=record.decision,
        stop_reason=record.stop_reason,
        answered=record.answered,
        start=record.start,
        relaxed=record.relaxed,
        started_at=rfc3339(record.started_at),
        finished_at=rfc3339(record.finished_at),
    )


def session_view(store: Store, record: Record, *, trusted: bool) -> dict[str, Any]:
    """A session for a key's holder, who is trusted, or for its examinee.

    Estimates would tell an examinee which answers were right, and ids would help to copy the bank.
    """
    edition = store.edition(record.test_version_id)
    view = summary(record, edition.version)._asdict()
    if not trusted:
        view |= _HIDDEN
    if record.position is None:
        return view | {"item": None}
    item = record.given[-1]
    question = edition.question(item)
    options = question.options if question else ()
    view["item"] = {
        "id": item if trusted else None,
        "kind": question.kind if question else None,
        "prompt_html": question.prompt_html if question else None,
        "options": [{"id": option.id, "html": option.html} for option in options],
    }
    return view
