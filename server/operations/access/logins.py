"""Logins to the console. Each has a secret of its own, and lasts only as long as its key."""

import time
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from server.operations.access.keys import digest_of, new_secret
from server.operations.audit import audit
from server.store.database import Database
from server.store.tables import api_keys, logins

LOGIN_PREFIX = "rcl_"
SECONDS_SIGNED_IN = 12 * 3_600


def sign_in(database: Database, key_id: int) -> str:
    """Begin a login with this key, and return its secret."""
    secret, now = new_secret(LOGIN_PREFIX), time.time()

    def add(connection: Connection) -> None:
        connection.execute(delete(logins).where(logins.c.expires_at <= now))
        login = {"digest": digest_of(secret), "expires_at": now + SECONDS_SIGNED_IN}
        connection.execute(insert(logins).values(key_id=key_id, **login))
        audit(connection, key_id, "key.login", str(key_id))

    database.write(add)
    return secret


def key_signed_in(database: Database, secret: str) -> Row[Any] | None:
    """The id and digest of a login's key. It is never cached, so a revocation holds at once."""
    query = select(*api_keys.c["id", "digest"]).join_from(logins, api_keys)
    return database.row(
        query.where(
            logins.c.digest == digest_of(secret),
            logins.c.expires_at > time.time(),
            api_keys.c.revoked_at.is_(None),
        )
    )


def sign_out(database: Database, secret: str) -> None:
    ended = delete(logins).where(logins.c.digest == digest_of(secret))
    database.write(lambda connection: connection.execute(ended).rowcount)
