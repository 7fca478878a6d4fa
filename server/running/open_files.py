"""The limit on open files, of which every connection takes one. Windows has no such limit."""

import os
import sys
import time
from contextlib import suppress
from functools import cache, lru_cache

# macOS refuses a limit above its own maximum, which is at least the second of these.
WANTED_LIMITS = (16_384, 10_240)
# Below the limit, this many are for the database and for whatever a request opens.
RESERVED_FILES = 64
# A check gives up the GIL, which costs too much to do for every reply.
RECHECK_SECONDS = 0.02


@cache
def raise_open_file_limit() -> int | None:
    """Raise the soft limit as far as is useful and allowed, and return it."""
    if sys.platform == "win32":
        return None
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return None
    for wanted in WANTED_LIMITS:
        limit = max(soft, wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            return limit
    return soft


def is_short_of_files() -> bool:
    """Whether connections should close after their reply, so that waiting ones get their turn.

    A new file takes the lowest free descriptor, so a high one is in use only if most others were.
    """
    return _is_short_at(int(time.monotonic() / RECHECK_SECONDS))


@lru_cache(1)
def _is_short_at(_tick: int) -> bool:
    if limit := raise_open_file_limit():
        with suppress(OSError):
            os.fstat(limit - RESERVED_FILES)
            return True
    return False
