"""A design's rules on content, joined to a bank, and shown to be possible before any test."""

import weakref
from array import array
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Indices
from cat.bank import Bank
from cat.blueprint.areas import areas_of, unmeetable
from cat.blueprint.units import units_of
from cat.design import Design
from cat.errors import InputError, Problem, refuse
from cat.step import bits
from cat.step.state import Opening, Pool

if TYPE_CHECKING:
    from cat.blueprint.assembly import Assembly

MAX_CACHED_OPENINGS = 4096


class Blueprint:
    """Arrays here are by slot. `scored` flags the items that a test may give and count."""

    def __init__(self, bank: Bank, design: Design, pool: Pool) -> None:
        self.bank, self.design, self.pool = bank, design, pool
        self.scored = bank.usable[pool.row]
        self._trials = pool.pretest & (design.pretest_items > 0)
        self.units = units_of(bank, pool, self.scored | self._trials)
        self.areas = areas_of(bank, pool, design)

    @cached_property
    def assembly(self) -> "Assembly":
        from cat.blueprint.assembly import Assembly

        return Assembly(self.bank, self.design, self.pool, self.units, self.areas, self.scored)

    def opening(self, lacking: Iterable[int] = ()) -> Opening:
        """The start of a test without these bank rows, or `InputError` if there can be none."""
        return self._opening(set(lacking), 0)

    def retake(self, seen: Iterable[str]) -> Opening:
        """The same, without these ids. What is left must make a test of the design's length."""
        found = () if self.design.repeat_items else map(self.bank.index.get, map(str, seen))
        rows = {row for row in found if row is not None}
        return self._opening(rows, self.design.min_items if rows else 0)

    def _opening(self, rows: set[int], fewest: int) -> Opening:
        return _cached_opening(weakref.ref(self), array("i", sorted(rows)).tobytes(), fewest)

    def _open(self, seen: Indices, fewest: int) -> Opening:
        pool, units, areas, design = self.pool, self.units, self.areas, self.design
        spent = np.bincount(units.lead[pool.slot_of_row[seen]], minlength=pool.slots)
        unseen = spent[units.lead] == 0
        available = self.scored & unseen
        leading = unseen & (units.lead == np.arange(pool.slots))
        loose = bits.unpack(units.loose & bits.pack(unseen))
        loose_left = np.bincount(areas.area[loose], minlength=areas.count)
        try:
            refuse(self._lacking(available, fewest))
            reserve, least_length = np.zeros(0, np.int64), design.min_items
            reach = np.minimum(loose_left, areas.most)
            enough = (reach >= areas.least).all() and reach.sum() >= least_length
            if design.constraints or (units.tangled and not enough):
                test = self.assembly.some_test(available[self.assembly.leads], design)
                reserve = np.setdiff1d(self.assembly.leads[test], loose)
                least_length = min(least_length, int(self.assembly.sizes[test].sum()))
        except InputError as error:
            source = f"Without the {len(seen):,} items seen before" if len(seen) else ""
            raise InputError(error.problems, source) from None
        return Opening(
            free=bits.pack(available & leading),
            trials=bits.pack(self._trials & leading),
            loose_left=loose_left,
            least_length=0 if design.constraints else least_length,
            reserve=reserve,
            reserve_count=len(reserve),
        )

    def _lacking(self, available: Flags, fewest: int) -> Iterable[Problem]:
        if (left := available.sum()) < fewest:
            message = f"A test needs {fewest}, and {left} are left."
            remedy = "Add items, or set `repeat_items` in the design."
            yield Problem(message, remedy, code="infeasible_design")
            return
        if not available.any():
            message = "No measured item is active."
            yield Problem(message, "Add items, or set a status to active.", code="no_measure")
            return
        yield from unmeetable(self.areas, self.design, available)
        if self.design.pretest_items > (trials := self._trials.sum()):
            message = f"It is {self.design.pretest_items}, and the bank has {trials} such items."
            yield Problem(
                message,
                'Ask for fewer, or add items of status "pretest".',
                "pretest_items",
                code="infeasible_design",
            )


@lru_cache(maxsize=MAX_CACHED_OPENINGS)
def _cached_opening(owner: weakref.ref[Blueprint], rows: bytes, fewest: int) -> Opening:
    """One cache serves the process, so that it neither grows with the engines nor keeps any."""
    blueprint = owner()
    assert blueprint is not None
    return blueprint._open(np.frombuffer(rows, np.int32), fewest)
