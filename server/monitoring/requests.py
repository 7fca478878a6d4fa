"""What is kept of every request: its id, its place in the metrics, and its line in the log."""

import logging
import re
from collections.abc import Callable
from random import getrandbits
from typing import NamedTuple

from server.monitoring.logs import request_id
from server.monitoring.metrics import Metrics

_GIVEN_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
# A line costs too much for these views, whose successes are logged only at the level "debug".
_FREQUENT = frozenset({"put_answer", "get_health", "get_readiness", "get_metrics"})

log = logging.getLogger(__name__)


class Route(NamedTuple):
    """All that is kept of where a request went: a path or a query may hold a secret or a name."""

    method: str = "unknown"
    pattern: str = "unknown"
    endpoint: str = ""
    session: str | None = None


def assign_request_id(given: str | None) -> str:
    """Put an id on every line that this request logs: the caller's own, if it is plain."""
    own_id = given if given and _GIVEN_ID.fullmatch(given) else f"{getrandbits(64):016x}"
    request_id.set(own_id)
    return own_id


def log_request(
    metrics: Metrics, route: Route, status: int, seconds: float, address: Callable[[], str]
) -> None:
    metrics.observe(route.method, route.pattern, str(status), seconds)
    if status >= 500:
        level = logging.ERROR
    elif status == 429:
        level = logging.WARNING
    else:
        frequent = status == 200 and route.endpoint.rpartition(".")[2] in _FREQUENT
        level = logging.DEBUG if frequent else logging.INFO
    if log.isEnabledFor(level):
        fields = {
            "method": route.method,
            "route": route.pattern,
            "session": route.session,
            "status": status,
            "ms": round(seconds * 1000, 2),
            "address": address(),
        }
        log.log(level, "request", extra={"fields": fields})
