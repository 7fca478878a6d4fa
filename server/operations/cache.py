"""Banks and tests in memory, up to a number of bytes. What was used longest ago goes first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# Where this is set, asking for something that is not in memory raises `NotLoaded`.
never_wait_for_loads = ContextVar("never_wait_for_loads", default=False)


class NotLoaded(BaseException):
    """Call `load` on another thread and try again. It is no `Exception`, so no handler takes it."""

    def __init__(self, key: Hashable, load: Callable[[], Any]) -> None:
        self.key, self.load = key, load


class Cache(Generic[T]):
    """`sizes` gives the bytes of each part of a value. A part that several share counts once."""

    def __init__(
        self, max_bytes: int, sizes: Callable[[T], Iterable[tuple[Hashable, int]]]
    ) -> None:
        self.max_bytes, self.nbytes, self._sizes = max_bytes, 0, sizes
        self._recent: OrderedDict[Hashable, T] = OrderedDict()
        self._alive: WeakValueDictionary[Hashable, T] = WeakValueDictionary()
        self._loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def find(self, key: Hashable) -> T | None:
        """The value if it is in memory, be it only because someone is still using it."""
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
            value = self._alive.get(key)
        if value is not None:
            self._add(key, value)
        return value

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The value. Of the threads that want it at once, one loads it, and no other key waits."""
        if (value := self.find(key)) is not None:
            return value
        if never_wait_for_loads.get():
            raise NotLoaded(key, partial(self.get, key, load))
        with self._lock:
            turn = self._loading.setdefault(key, threading.Lock())
        with turn:
            if (value := self.find(key)) is None:
                self._add(key, value := load())
        return value

    def trim(self) -> None:
        """Drop what does not fit, but never the newest value."""
        parts: set[Hashable] = set()
        total = 0
        with self._lock:
            newest_first = list(reversed(self._recent.items()))
        for rank, (_, value) in enumerate(newest_first):
            new = {part: size for part, size in self._sizes(value) if part not in parts}
            if rank and total + sum(new.values()) > self.max_bytes:
                with self._lock:
                    for key, _ in newest_first[rank:]:
                        self._recent.pop(key, None)
                break
            parts.update(new)
            total += sum(new.values())
        self.nbytes = total

    def _add(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._recent[key] = self._alive[key] = value
        self.trim()
