"""How often each item has been given, which an exposure cap needs to know."""

import threading
from collections.abc import Iterable

import numpy as np

from cat.arrays import Floats
from cat.bank import Bank, per_bank
from cat.compiled import kernel
from cat.design import Design
from cat.engine import Engine, engine_for
from cat.step.choosing.exposure import judge_all
from cat.step.state import Counts, Pool

# A band and an item. Band 0 is everyone, and the item "" stands for the sessions themselves.
Tally = tuple[int, str]


class Exposure:
    """The counts that the sessions of one bank and design share. They may run on any threads."""

    def __init__(self, bank: Bank, design: Design) -> None:
        self.engine = engine_for(bank, design)
        self.lock = threading.RLock()
        pool, banded = self.engine.pool, design.max_band_exposure < 1
        rows = len(design.exposure_bands) + 2 if banded else 1
        caps = [design.max_exposure] + [design.max_band_exposure] * (rows - 1)
        self.counts = Counts(
            rows=rows,
            edges=design.exposure_bands,
            cap=[np.inf if cap == 1 else cap for cap in caps],
            sessions=np.zeros(rows),
            issued=np.zeros(rows * pool.slots),
            closed=np.zeros(rows * pool.words),
        )

    @property
    def sessions(self) -> int:
        """How many sessions have begun."""
        return int(self.counts.sessions[0])

    @property
    def shares(self) -> Floats:
        """The share of them that were given each item, in the bank's order."""
        return self.counts.issued[self.engine.pool.slot_of_row] / max(self.sessions, 1)

    def update(self, counted: Iterable[tuple[int, str, int]]) -> None:
        """Set counts that were kept elsewhere, each as a band, an item and a number.

        They are sums of `Session.tallies`. Items and bands that this test lacks are passed over.
        """
        pool, counts, index = self.engine.pool, self.counts, self.engine.bank.index
        with self.lock:
            for band, item, count in counted:
                if 0 <= band < counts.rows and not item:
                    counts.sessions[band] = count
                elif 0 <= band < counts.rows and item in index:
                    counts.issued[band * pool.slots + pool.slot_of_row[index[item]]] = count
            _judge_rows(pool, counts)


def common_counts(engine: Engine) -> "tuple[Counts, threading.RLock]":
    """The counts and lock of this process's sessions that were given no `Exposure`.

    They last as long as the bank, so that the cap holds however many other tests run meanwhile.
    """
    by_design = _counts_by_design(engine.bank)
    if (found := by_design.get(engine.design)) is None:
        exposure = Exposure(engine.bank, engine.design)
        found = by_design.setdefault(engine.design, (exposure.counts, exposure.lock))
    return found


@per_bank
def _counts_by_design(bank: Bank) -> "dict[Design, tuple[Counts, threading.RLock]]":
    return {}


@kernel
def _judge_rows(pool: Pool, counts: Counts) -> None:
    for row in range(counts.rows):
        judge_all(pool, counts, row)
