"""Who is calling, and whether they may."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flask import current_app, request

from server.api.throttle import caller_address, count_guess
from server.errors import Code, Refusal
from server.operations.access.keys import Role, key_of
from server.operations.answering.records import Record, find_session, sessions_of
from server.operations.store import Store
from server.running.services import Services, current_services
from server.settings import Settings


class Access(NamedTuple):
    """Who may use a route besides an admin: keys of one role, and perhaps the session's token."""

    role: Role
    token: bool = False

    def __str__(self) -> str:
        keys = "an admin key" if self.role is Role.ADMIN else f"a {self.role} or admin key"
        return f"{keys}, or the session's own token" if self.token else keys


class Credentials(NamedTuple):
    """A request's Authorization header, the session in its path, and what finds its sender."""

    authorization: str
    session_id: str | None
    address: Callable[[], str]

    @property
    def secret(self) -> str | None:
        scheme, _, secret = self.authorization.partition(" ")
        return secret.strip() if scheme.lower() == "bearer" else None


class Caller(NamedTuple):
    """An authorised caller and the server that they reached. A token's holder has a `session`."""

    store: Store
    settings: Settings
    session: Record | None
    key_id: int | None = None

    @property
    def trusted(self) -> bool:
        return self.key_id is not None

    def open(self, session_id: str) -> Record:
        """The session in the path. A token's was read, and matched with the path, at the door."""
        return self.session or find_session(self.store.database, session_id)


def authorise(access: Access | None, session_id: str | None) -> Caller:
    """The caller of the request that Flask is handling."""
    store, settings = current_app.extensions["raschcat"]
    if access is None:
        return Caller(store, settings, None)
    credentials = Credentials(request.headers.get("Authorization", ""), session_id, caller_address)
    (caller,) = authorise_all(store, current_services(), access, [credentials])
    if isinstance(caller, Refusal):
        raise caller
    return caller


def authorise_all(
    store: Store, services: Services, access: Access, requests: Sequence[Credentials]
) -> list[Caller | Refusal]:
    """The caller of each request, or why it is refused. Their tokens take one query in all."""
    secrets = [credentials.secret for credentials in requests]
    given = {secret for secret in secrets if secret is not None}
    sessions = sessions_of(store.database, given)
    keys = {secret: key_of(store.database, secret) for secret in given - sessions.keys()}

    def caller(credentials: Credentials, secret: str | None) -> Caller | Refusal:
        if secret is None:
            return Refusal(Code.unauthorized, f'Send "Authorization: Bearer …" with {access}.')
        if session := sessions.get(secret):
            if access.token and session.id == credentials.session_id:
                return Caller(store, services.settings, session)
        elif key := keys[secret]:
            if key.role in (access.role, Role.ADMIN):
                return Caller(store, services.settings, None, key.id)
        else:
            too_fast = count_guess(services.rates, credentials.address(), secret)
            return too_fast or Refusal(Code.unauthorized)
        return Refusal(Code.forbidden, f"This needs {access}.")

    return list(map(caller, requests, secrets))
