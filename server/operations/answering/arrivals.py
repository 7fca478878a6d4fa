"""The answers that have reached this process and are not yet stored."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

MAX_WAIT_SECONDS = 20
POLL_SECONDS = 0.005


class Arrivals:
    """One that came in time may be waiting for its turn, and no timeout must overtake it."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, int | None], list[float]] = {}

    @contextmanager
    def noting(self, session_id: str, position: int, arrived_at: float) -> Iterator[None]:
        """Only the event loop may call this."""
        times = self._times.setdefault((session_id, position), [])
        times.append(arrived_at)
        try:
            yield
        finally:
            times.remove(arrived_at)
            if not times:
                del self._times[session_id, position]

    def wait_for(self, session_id: str, position: int | None, deadline: float) -> None:
        """Return once each answer to this position that came before `deadline` is dealt with."""
        give_up = time.monotonic() + MAX_WAIT_SECONDS
        while time.monotonic() < give_up:
            if min(self._times.get((session_id, position), ()), default=deadline) >= deadline:
                return
            time.sleep(POLL_SECONDS)
