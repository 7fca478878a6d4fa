"""API keys and session tokens. Each is shown once, and only its digest is stored."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from cat.errors import InputError, Problem
from server.errors import Code, Refusal
from server.operations.audit import audit
from server.running.folder import write_line
from server.settings import Settings
from server.store.database import Database
from server.store.postgres import lock_table
from server.store.tables import api_keys
from server.times import rfc3339

KEY_PREFIX = "rck_"
TOKEN_PREFIX = "rct_"
ENVIRONMENT_KEY = "RASCHCAT_ADMIN_KEY"

KEYS = select(*api_keys.c["id", "name", "role", "created_at", "revoked_at"])
_IN_FORCE = api_keys.c.revoked_at.is_(None)
KEY = select(*api_keys.c["id", "role"]).where(api_keys.c.digest == bindparam("digest"), _IN_FORCE)


class Role(StrEnum):
    """What a key is for. An admin key may do everything."""

    ADMIN = "admin"
    DELIVERY = "delivery"
    READ = "read"


_ADMINS = select(api_keys.c.id).where(api_keys.c.role == Role.ADMIN, _IN_FORCE)


def new_secret(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    """A fast hash is enough: a secret of 256 random bits cannot be guessed from it."""
    return hashlib.sha256(secret.encode()).hexdigest()


def key_of(database: Database, secret: str) -> Row[Any] | None:
    """The id and role of a key in force. It is never cached, so a revocation holds at once."""
    return database.row(KEY, digest=digest_of(secret))


def create_key(
    database: Database, role: Role, name: str = "", by: int | None = None
) -> tuple[int, str]:
    """Make a key, and return its id and its secret. `by` is the key that asks, if any does."""
    if not name.isprintable():
        message = "The name is not plain text."
        raise InputError(Problem(message, "Use printable letters.", "name", code="invalid_id"))
    secret = new_secret(KEY_PREFIX)
    return database.write(lambda connection: _add(connection, secret, role, name, by=by)), secret


def list_keys(database: Database) -> Sequence[Row[Any]]:
    return database.rows(KEYS.order_by(api_keys.c.id))


def find_key(database: Database, key_id: int) -> Row[Any]:
    key = database.row(KEYS.where(api_keys.c.id == key_id))
    if key is None:
        raise Refusal(Code.not_found, "There is no key with this id.")
    return key


def key_view(key: Row[Any]) -> dict[str, Any]:
    times = {"created_at": rfc3339(key.created_at), "revoked_at": rfc3339(key.revoked_at)}
    return key._asdict() | times


def revoke_key(database: Database, key_id: int, by: int | None = None) -> None:
    """Revoke a key. The last admin key goes only by a command, which can also make another."""
    if key_id not in {key.id for key in list_keys(database)}:
        message = f"There is no key {key_id}."
        raise InputError(Problem(message, "`raschcat keys list` shows them.", code="not_found"))

    def revoke(connection: Connection) -> None:
        lock_table(connection, api_keys)
        if by is not None and connection.scalars(_ADMINS).all() == [key_id]:
            raise Refusal(Code.last_admin_key)
        _revoke(connection, api_keys.c.id == key_id, by)

    database.write(revoke)


def ensure_admin_key(database: Database, settings: Settings) -> None:
    """Put the operator's admin key in force or, if there is no admin key at all, make one."""

    def adopt(connection: Connection) -> None:
        same = api_keys.c.digest == digest_of(settings.admin_key)
        known = connection.execute(select(api_keys).where(same)).first()
        if known is None:
            _revoke(connection, api_keys.c.from_environment, None)
            _add(connection, settings.admin_key, Role.ADMIN, ENVIRONMENT_KEY, True)
        elif known.revoked_at is not None or known.role != Role.ADMIN:
            message = "This key has been revoked, or is not an admin key."
            remedy = "Set a new one."
            raise InputError(Problem(message, remedy, ENVIRONMENT_KEY, code="unauthorized"))

    def generate(connection: Connection) -> None:
        lock_table(connection, api_keys)
        if connection.execute(_ADMINS).first() is None:
            secret = new_secret(KEY_PREFIX)
            # The file comes first: a key that is stored but written nowhere locks everyone out.
            write_line(settings.folder.admin_key, secret)
            _add(connection, secret, Role.ADMIN, settings.folder.admin_key.name)

    database.write(adopt if settings.admin_key else generate)


def _add(
    connection: Connection,
    secret: str,
    role: Role,
    name: str,
    from_environment: bool = False,
    by: int | None = None,
) -> int:
    key = insert(api_keys).values(
        name=name,
        role=role,
        digest=digest_of(secret),
        from_environment=from_environment,
        created_at=time.time(),
    )
    key_id: int = connection.execute(key.returning(api_keys.c.id)).scalar_one()
    audit(connection, by, "key.create", str(key_id), role=role, name=name)
    return key_id


def _revoke(connection: Connection, which: ColumnElement[bool], by: int | None) -> None:
    revoked = update(api_keys).where(which, _IN_FORCE).values(revoked_at=time.time())
    for key_id in connection.scalars(revoked.returning(api_keys.c.id)).all():
        audit(connection, by, "key.revoke", str(key_id))
