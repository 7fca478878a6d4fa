"""Who may start a session, and when."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select, update

from cat.design import Design
from cat.errors import InputError
from server.errors import Code, Refusal
from server.operations.access.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.answering.moves import Start
from server.operations.answering.records import RECORDS, Record, State, find_session, unstarted
from server.operations.delivery.clocks import check_open
from server.operations.delivery.timekeeping import settled, shown
from server.operations.publishing.editions import Edition
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.tables import sessions

OPEN = (State.INVITED, State.ACTIVE)

_EARLIER = RECORDS.where(
    sessions.c.test == bindparam("of"), sessions.c.examinee == bindparam("who")
).order_by(sessions.c.attempt)
_ATTRIBUTES = select(sessions.c.attributes).where(sessions.c.number == bindparam("number"))
_REISSUE = update(sessions).where(sessions.c.id == bindparam("session"))


class Started(NamedTuple):
    record: Record
    token: str
    created: bool


def start_session(store: Store, test: str, examinee: str, **terms: Any) -> Started:
    """Start a session or an invitation, or give the active one a token that replaces its last.

    `terms` are the examinee's `seed`, `start` and `extra_time_percent`, each of which may be None.
    A new attempt takes over the last one's attributes and, unless it is given, its extra time.
    """
    version_id, token = find_test(store, test).id, new_secret(TOKEN_PREFIX)
    terms = {name: value for name, value in terms.items() if value is not None}
    # A round fails only if another request has just changed this examinee's sessions.
    while True:
        earlier = sessions_in_test(store, test, examinee)
        waiting = next((session for session in earlier if session.state in OPEN), None)
        if waiting and waiting.state == State.ACTIVE:
            _reissue(store, waiting, token)
            return Started(shown(store, waiting), token, created=False)
        record = waiting or unstarted(test, version_id, examinee)
        columns: dict[str, Any] = {"token_digest": digest_of(token)}
        if not waiting:
            columns |= {"attempt": len(earlier) + 1, "attributes": None}
        if earlier and not waiting:
            record = record._replace(extra_time_percent=earlier[-1].extra_time_percent)
            last = store.database.row(_ATTRIBUTES, number=earlier[-1].number)
            columns["attributes"] = last and last.attributes
        if started := _begin(store, version_id, record._replace(**terms), earlier, columns):
            return Started(started, token, created=True)


def start_invitation(
    store: Store, record: Record, version_id: int | None = None, on_page: bool = False
) -> Record:
    """Start an invited session, by default on the newest version. Any other is left as it is."""
    while record.state == State.INVITED:
        earlier = sessions_in_test(store, record.test, record.examinee)
        version = version_id or find_test(store, record.test).id
        started = _begin(store, version, record._replace(on_page=on_page), earlier, {})
        record = started or find_session(store.database, record.id)
    return record


def practice_version(store: Store, test: str) -> int:
    """The id of its newest version. A stranger is not told whether a closed test has this name."""
    refusal = Refusal(Code.not_found, "There is no practice test of this name.")
    try:
        version_id: int = find_test(store, test).id
    except Refusal:
        raise refusal from None
    if not store.design(version_id).design.practice:
        raise refusal
    return version_id


def start_practice(
    store: Store, version_id: int, admit: Callable[[], None], on_page: bool = False
) -> Started:
    """Start a session of a `practice_version` for a stranger, unless `admit` refuses."""
    # A request that has to wait for the bank runs again, and must be counted once.
    test, token = store.edition(version_id).test, new_secret(TOKEN_PREFIX)
    admit()
    columns = {"attempt": 1, "attributes": None, "token_digest": digest_of(token)}
    while True:
        record = unstarted(test, version_id, f"practice-{secrets.token_hex(12)}")
        if started := _begin(store, version_id, record._replace(on_page=on_page), (), columns):
            return Started(started, token, created=True)


def has_attempt_left(design: Design, states: Iterable[str]) -> bool:
    """A void session uses none."""
    return sum(state not in (State.INVITED, State.VOID) for state in states) < design.max_attempts


def sessions_in_test(store: Store, test: str, examinee: str) -> list[Record]:
    """One person's sessions, settled, the latest last."""
    rows, now = store.database.rows(_EARLIER, of=test, who=examinee), store.clock()
    return [settled(store, Record._make(row), now) for row in rows]


def _reissue(store: Store, record: Record, token: str) -> None:
    values = {"session": record.id, "token_digest": digest_of(token)}
    store.database.write(lambda connection: connection.execute(_REISSUE, values))


def _begin(
    store: Store,
    version_id: int,
    record: Record,
    earlier: Sequence[Record],
    columns: dict[str, Any],
) -> Record | None:
    edition, now = store.edition(version_id), store.clock()
    others = [session for session in earlier if session.id != record.id]
    check_open(edition.design, now)
    if not has_attempt_left(edition.design, (session.state for session in others)):
        raise Refusal(Code.no_attempts_left)
    seen = items_left_out(edition, {item for session in others for item in session.given})
    record = record._replace(test_version_id=version_id, seen=seen)
    return store.recorder.keep(edition, Start(record, columns, now))


def items_left_out(edition: Edition, seen: set[str]) -> list[str]:
    """The items that a new session must do without, if it can."""
    bank, design = edition.engine.bank, edition.design
    left_out = sorted(item for item in seen if item in bank.index and not design.repeat_items)
    try:
        edition.engine.blueprint.retake(left_out)
    except InputError as error:
        message = f"{Code.too_few_unseen.meaning} Add items, or set `repeat_items` in the design."
        raise Refusal(Code.too_few_unseen, message, error.problems) from None
    return left_out
