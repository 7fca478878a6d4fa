"""Rate limits by address.

A request is judged from this process's memory alone. Its counts reach Redis in the background,
and an address that is over a limit there is then refused here too.
"""

import ipaddress
import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from server.running.shared import Shared
from server.settings import Network

if TYPE_CHECKING:
    from redis import Redis

WRONG_SECRETS = RateLimitItemPerMinute(100, namespace="wrong-secrets")
PRACTICE_STARTS = RateLimitItemPerMinute(3_000, 10, namespace="practice-starts")
_ONCE = RateLimitItemPerMinute(1, namespace="once")

Counted = tuple[RateLimitItem, str]


class Rates:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._own = FixedWindowRateLimiter(MemoryStorage())
        self._unshared: SimpleQueue[Counted] = SimpleQueue()
        self._barred_until: dict[Counted, float] = {}

    def count(self, limit: RateLimitItem, address: str, what: str = "") -> int:
        """Count a request, and return 0 or else the seconds that its sender must wait.

        Requests with the same `what` count once a minute.
        """
        if (barred := self._barred_until.get((limit, address), 0) - time.time()) > 0:
            return math.ceil(barred)
        if what and self._own.test(limit, address) and not self._own.hit(_ONCE, address, what):
            return 0
        if not self._own.hit(limit, address):
            reset = self._own.get_window_stats(limit, address).reset_time
            return max(1, math.ceil(reset - time.time()))
        if self._shared.client:
            self._unshared.put((limit, address))
        return 0

    def share(self) -> None:
        """Add the counts since the last call to those of the other processes."""
        now = time.time()
        self._barred_until = {key: end for key, end in self._barred_until.items() if end > now}
        if counts := Counter(self._unshared.get() for _ in range(self._unshared.qsize())):
            self._shared.attempt(partial(self._add, counts))

    def _add(self, counts: Counter[Counted], client: "Redis") -> None:
        storage = RedisStorage("redis://", client.connection_pool, key_prefix="raschcat")
        everyone = FixedWindowRateLimiter(storage)
        for (limit, address), count in counts.items():
            everyone.hit(limit, address, cost=count)
            window = everyone.get_window_stats(limit, address)
            if not window.remaining:
                self._barred_until[limit, address] = window.reset_time


def client_address(peer: str, forwarded_for: str, proxies: Sequence[Network]) -> str:
    """The nearest sender that is not a trusted proxy. Whatever lies beyond it could be made up.

    An IPv6 sender is known by its /64, all of which one household holds.
    """
    found = "unknown"
    for hop in [peer, *reversed(forwarded_for.split(","))]:
        try:
            address = ipaddress.ip_address(_without_port(hop.strip()))
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        found = str(address if address.version == 4 else _household(int(address)))
        if not any(address in proxy for proxy in proxies):
            break
    return found


def _without_port(hop: str) -> str:
    """Some proxies write 192.0.2.7:4711 or [2001:db8::7]:4711."""
    found = re.fullmatch(r"([\d.]+):\d+|\[(.*)\](?::\d+)?", hop)
    return (found[1] or found[2]) if found else hop


def _household(address: int) -> ipaddress.IPv6Network:
    return ipaddress.IPv6Network((address, 64), strict=False)
