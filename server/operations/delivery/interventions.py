"""An administrator's changes to one session. Making any of them again changes nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cat.errors import InputError, Problem
from server.errors import Code, Refusal
from server.operations.answering.moves import Amend
from server.operations.answering.records import Record, State, find_session
from server.operations.audit import audit
from server.operations.delivery.clocks import deadline, end_of_test
from server.operations.delivery.corrections import apply_corrections
from server.operations.delivery.timekeeping import settled, stopped
from server.operations.store import Store


def end_session(store: Store, session_id: str, key_id: int | None) -> Record:
    """Finish an active session, with the result of its answers so far."""

    def end(record: Record, now: float) -> Record | None:
        if record.state == State.INVITED:
            raise Refusal(Code.not_started, f"{Code.not_started.meaning} Void it instead.")
        if record.state != State.ACTIVE:
            return None
        return stopped(store.edition(record.test_version_id), record, State.FINISHED, "ended", now)

    return _intervene(store, session_id, key_id, "session.end", end)


def void_session(store: Store, session_id: str, key_id: int | None) -> Record:
    """Withdraw a session's result, or an invitation. Its record stays, and it uses no attempt."""

    def void(record: Record, now: float) -> Record | None:
        if record.state == State.VOID:
            return None
        if record.finished_at is None:
            record = record._replace(stop_reason="voided", finished_at=now, due_at=None)
        return record._replace(state=State.VOID)

    return _intervene(store, session_id, key_id, "session.void", void)


def change_extra_time(store: Store, session_id: str, percent: float, key_id: int | None) -> Record:
    """Give an open session the deadlines that it would have had with this extra time all along.

    An item that has timed out stays so.
    """

    def change(record: Record, now: float) -> Record | None:
        if record.extra_time_percent == percent:
            return None
        if record.finished_at is not None:
            raise Refusal(Code.session_closed)
        after = record._replace(extra_time_percent=percent)
        design = store.design(record.test_version_id).design
        if record.started_at is None:
            return after
        if design.time_limit:
            began_at = record.started_at + record.outage_seconds
            after = after._replace(ends_at=end_of_test(design, percent, began_at))
        if design.time_limit or (design.item_time_limit and not record.is_paused):
            after = after._replace(due_at=deadline(design, after, after.issued_at))
        if after.is_due(now):
            message = f"With {percent:g}%, the time for this item or the test would be up already."
            remedy = "Give more, or end the session."
            raise InputError(Problem(message, remedy, "extra_time_percent", code="wrong_state"))
        return after

    return _intervene(store, session_id, key_id, "session.extra_time", change, percent=percent)


def _intervene(
    store: Store,
    session_id: str,
    key_id: int | None,
    action: str,
    change: Callable[[Record, float], Record | None],
    **about: Any,
) -> Record:
    while True:
        now = store.clock()
        record = settled(store, find_session(store.database, session_id), now)
        if (after := change(record, now)) is None:
            return record
        details: dict[str, Any] = {"test": record.test, "was": record.state, **about}
        noted = partial(audit, key_id=key_id, action=action, subject=session_id, **details)
        edition = store.edition(record.test_version_id)
        if kept := store.recorder.keep(edition, Amend(record, after, noted)):
            return apply_corrections(store, kept)
