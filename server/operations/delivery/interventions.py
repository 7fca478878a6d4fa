"""An administrator's ending or voiding of a session. Doing either again changes nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from server.errors import Code, Refusal
from server.operations.answering.moves import Amend
from server.operations.answering.records import Record, State, find_session
from server.operations.audit import audit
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


def _intervene(
    store: Store,
    session_id: str,
    key_id: int | None,
    action: str,
    change: Callable[[Record, float], Record | None],
) -> Record:
    while True:
        now = store.clock()
        record = settled(store, find_session(store.database, session_id), now)
        if (after := change(record, now)) is None:
            return record
        details: dict[str, Any] = {"test": record.test, "was": record.state}
        noted = partial(audit, key_id=key_id, action=action, subject=session_id, **details)
        edition = store.edition(record.test_version_id)
        if kept := store.recorder.keep(edition, Amend(record, after, noted)):
            return apply_corrections(store, kept)
