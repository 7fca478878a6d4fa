"""The trail of administrative changes."""

import time
from typing import Any

from sqlalchemy import Connection, insert

from server.store.tables import audit_events


def audit(
    connection: Connection, key_id: int | None, action: str, subject: str, **details: Any
) -> None:
    """Record a change in its own transaction, so that neither is kept without the other.

    `key_id` is None for a command run on the store itself. `action` is a noun and a verb, such
    as "bank.upload", and `subject` is the name or id of that noun. The trail outlives an erasure,
    so it names a session by its id, and never an examinee. It holds no secret and no question.
    """
    event = {"key_id": key_id, "action": action, "subject": subject, "details": details}
    connection.execute(insert(audit_events).values(at=time.time(), **event))
