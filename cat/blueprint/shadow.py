"""The shadow test: plan a whole test that meets every constraint, and give its best item."""

import math
import weakref
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cat.arrays import Flags, Floats
from cat.blueprint.blueprint import Blueprint
from cat.step.pool import information_of

# A plan stands until the aim has moved by this many SEEs. Information is flat near its peak, so
# planning sooner gains next to nothing.
_DRIFT = 0.4
_MARGIN = 1.4  # Plans are this much longer than the best case, or they spend a maximum too soon.
_LOOK_ON = 5  # How many items further to plan once a test outlasts its plan.
MAX_CACHED_PLANS = 16_384


class Plan(NamedTuple):
    units: Flags
    aim: float


class Shadow:
    """Makes plans for one bank and design. Sets of units are flags, in the assembly's order."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.assembly, self._pool, design = blueprint.assembly, blueprint.pool, blueprint.design
        self._design, self._horizon = design, design.max_items
        if design.see is not None:
            typical = np.median(self._pool.peak[blueprint.scored[: self._pool.size]])
            self._horizon = max(math.ceil(_MARGIN / (design.see**2 * typical)), design.min_items)
        self.programme = self.assembly.stacked(self.assembly.rules)

    def revise(
        self,
        plan: Plan | None,
        aim: float,
        see: float,
        seed: int,
        given: Flags,
        free: Flags,
        closed: Flags,
    ) -> Plan:
        """The plan to go on with. If no better one is found, the last one still meets the rules."""
        aimless = self._design.selector in ("random", "fixed")
        if plan is not None:
            ahead = plan.units & ~given
            sound = ahead.any() and not (ahead & ~free).any() and not (given & ~plan.units).any()
            near = aimless or abs(aim - plan.aim) <= _DRIFT * see
            if sound and near and (ahead & ~closed).any():
                return plan
        sets = np.packbits([given, free, closed]).tobytes()
        rounded = 0.0 if aimless else round(aim, 2)
        packed = _cached_plan(weakref.ref(self), rounded, seed * aimless, sets)
        if packed is None:
            return plan or Plan(given, aim)
        return Plan(_unpack(packed, len(given)), aim)

    def _solve(self, aim: float, seed: int, sets: bytes) -> Flags | None:
        design, sizes = self._design, self.assembly.sizes
        given, free, closed = _unpack(sets, 3 * len(sizes)).reshape(3, -1)
        worth = self._worth(aim, seed)
        worth -= closed * sizes * worth.max() * 2  # The cap gives way before any constraint.
        length = int(sizes[given].sum())
        shortest = max(design.min_items, length + 1)
        for longest in sorted(
            {min(max(self._horizon, length + _LOOK_ON), design.max_items), design.max_items}
        ):
            if (units := self.programme.solve(worth, given, free, shortest, longest)) is not None:
                return units
        return None

    def _worth(self, aim: float, seed: int) -> Floats:
        pool = self._pool
        if self._design.selector == "random":
            return self.assembly.by_unit(np.random.default_rng(seed).random(pool.slots))
        if self._design.selector == "fixed":
            return self.assembly.by_unit(1 - pool.row / pool.slots)
        information = information_of(pool, np.array([aim]))[0]
        return self.assembly.by_unit(information / max(information.max(), 1e-300))


@lru_cache(maxsize=MAX_CACHED_PLANS)
def _cached_plan(owner: weakref.ref[Shadow], aim: float, seed: int, sets: bytes) -> bytes | None:
    """Tests begin alike, and a resumed test plans again what it planned before.

    One cache serves the process, so that it neither grows with the engines nor keeps any.
    """
    shadow = owner()
    assert shadow is not None
    units = shadow._solve(aim, seed, sets)
    return None if units is None else np.packbits(units).tobytes()


def _unpack(packed: bytes, count: int) -> Flags:
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=count).view(np.bool_)
