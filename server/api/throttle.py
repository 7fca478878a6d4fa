"""The two things that are rate-limited: wrong secrets, and starts that need no key."""

from flask import request

from server.errors import TooFast
from server.operations.access.keys import digest_of
from server.running.rates import PRACTICE_STARTS, WRONG_SECRETS, Rates, client_address
from server.running.services import current_services


def count_guess(rates: Rates, address: str, secret: str) -> TooFast | None:
    """Count a secret that was wrong. One sent again, as a stale token is, is no new guess."""
    if seconds := rates.count(WRONG_SECRETS, address, digest_of(secret)):
        return TooFast("Too many wrong keys or tokens have come from this address.", seconds)
    return None


def limit_guessing(secret: str) -> None:
    if too_fast := count_guess(current_services().rates, caller_address(), secret):
        raise too_fast


def limit_practice_starts() -> None:
    if seconds := current_services().rates.count(PRACTICE_STARTS, caller_address()):
        raise TooFast("Too many practice tests have been started from this address.", seconds)


def caller_address() -> str:
    peer, forwarded_for = request.remote_addr or "", request.headers.get("X-Forwarded-For", "")
    return client_address(peer, forwarded_for, current_services().settings.trusted_proxies)
