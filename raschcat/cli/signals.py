"""How a command stops: by unwinding, so that it removes its drafts and stops its children."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from raschcat.cli.output import say

# Windows has no SIGHUP, which tells of a closed terminal.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
FINISHED = "The command finished its work first, and need not be run again."


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which would otherwise end the process where it stands."""

    def __init__(self, number: int) -> None:
        self.signal = number


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Treat each stop signal as Python treats Ctrl+C."""

    def unwind(number: int) -> NoReturn:
        if number != signal.SIGINT:
            # `timeout` and systemd may send it twice, which must not cut the unwinding short.
            signal.signal(number, signal.SIG_IGN)
        raise _stop(number)

    with _handling(unwind):
        yield


@contextmanager
def signals_deferred(until: str) -> Iterator[None]:
    """Put off a stop until the block ends, since it would lose a secret. Ctrl+C twice stops it."""
    received: list[int] = []

    def defer(number: int) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)
        with suppress(OSError, RuntimeError):  # The terminal is gone, or is being written to.
            say(f"\nStopping once {until}. Ctrl+C again stops now.")

    with _handling(defer):
        yield
    if received:
        stop = _stop(received[0])
        stop.add_note(FINISHED)
        raise stop


def _stop(number: int) -> KeyboardInterrupt:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated(number)


@contextmanager
def _handling(handle: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread has signals. One that is ignored, as under nohup, stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {each: signal.getsignal(each) for each in STOP_SIGNALS if is_main}
    handled = {each: was for each, was in earlier.items() if was not in (signal.SIG_IGN, None)}
    for each in handled:
        signal.signal(each, lambda number, _frame: handle(number))
    try:
        yield
    finally:
        for each, was in handled.items():
            signal.signal(each, was)
