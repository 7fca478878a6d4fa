"""What an operation works on: the database, and this process's copies of immutable things."""

import time
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache, partial
from typing import cast
from weakref import WeakKeyDictionary

from sqlalchemy import bindparam, select

from cat.bank import Bank
from cat.design import Design
from cat.engine import Engine
from server.limits import DEFAULT_CACHE_MIB
from server.operations.answering.arrivals import Arrivals
from server.operations.answering.recorder import Recorder
from server.operations.cache import Cache
from server.operations.publishing.banks import load_bank
from server.operations.publishing.editions import Edition, PublishedDesign, questions_of
from server.store.database import Database
from server.store.tables import test_versions

MAX_CACHED_DESIGNS = 10_000

_MEASURED: WeakKeyDictionary[Bank | Edition, dict[int, int]] = WeakKeyDictionary()
_TEST_VERSION = select(test_versions).where(test_versions.c.id == bindparam("id"))


class Store:
    """Nothing held here is used stale, so any process can take any request.

    `bank` takes the id of a row in `bank_versions`, and `design` and `edition` that of one in
    `test_versions`. `root` is the path under which a proxy shows the server.
    """

    def __init__(
        self, database: Database, root: str = "", cache_mib: int = DEFAULT_CACHE_MIB
    ) -> None:
        self.database, self.root = database, root
        self.clock: Callable[[], float] = time.time
        self.recorder = Recorder(database, self._note_failure)
        self.arrivals = Arrivals()
        # When this process last stored a heartbeat. None if it serves no examinees.
        self.heartbeat_at: float | None = None
        # When it first failed to store a move, since that heartbeat.
        self.failed_at: float | None = None
        self.cache = Cache(cache_mib * 2**20, _sizes)
        self.design = lru_cache(MAX_CACHED_DESIGNS)(self._load_design)

    def bank(self, bank_version_id: int) -> Bank:
        load = partial(load_bank, self.database, bank_version_id)
        return cast(Bank, self.cache.get((Bank, bank_version_id), load))

    def edition(self, test_version_id: int) -> Edition:
        load = partial(self._load_edition, test_version_id)
        return cast(Edition, self.cache.get((Edition, test_version_id), load))

    def loaded_edition(self, test_version_id: int) -> Edition | None:
        return cast(Edition | None, self.cache.find((Edition, test_version_id)))

    def _note_failure(self) -> None:
        self.failed_at = self.failed_at or self.clock()

    def _load_design(self, test_version_id: int) -> PublishedDesign:
        (test,) = self.database.rows(_TEST_VERSION, id=test_version_id)
        design = Design.from_dict(test.design)
        return PublishedDesign(test.name, test.version, test.bank_version_id, design)

    def _load_edition(self, test_version_id: int) -> Edition:
        test, version, bank_version_id, design = self.design(test_version_id)
        return Edition(test, version, self.bank(bank_version_id), design)


def _sizes(value: Bank | Edition) -> Iterator[tuple[Hashable, int]]:
    """Measuring a bank is slow, so it is done once. Only its questions grow after that."""
    bank = value if isinstance(value, Bank) else value.bank
    if value not in _MEASURED:
        parts: set[Bank | Engine] = {bank}
        if isinstance(value, Edition):  # A pilot's engine works on a bank of its own.
            parts |= {value.engine, value.engine.bank}
        _MEASURED[value] = {id(part): part.nbytes for part in parts}
    yield from _MEASURED[value].items()
    yield (questions := questions_of(bank)), questions.nbytes
