"""The parts of a choice that run in Python: a researcher's own functions, and the shadow test."""

from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags
from cat.engine import Engine
from cat.errors import InputError, Problem
from cat.step import bits
from cat.step.choosing.selectors import aim
from cat.step.state import ASKING, Test
from cat.step.step import BEGIN, CATCH_UP, CHOOSE, GIVE, STOP, drive

if TYPE_CHECKING:
    from cat.blueprint.shadow import Plan, Shadow
    from cat.live.session import Session


class Guide:
    """Steers one test whenever the compiled step leaves it asking."""

    def __init__(self, engine: Engine, test: Test) -> None:
        self._engine, self._test = engine, test
        self._plan: Plan | None = None

    def decide(self, session: "Session") -> None:
        """Stop the test, or give it its next item."""
        engine, test = self._engine, self._test
        stop_rule, selector = engine.design.stop_rule, engine.design.selector
        if stop_rule and test.count and stop_rule(session) and drive(test, STOP, 0):
            return
        self.plan()
        drive(test, CHOOSE, 0)
        if test.pending == ASKING and callable(selector):
            slots = engine.pool.slot_of_row[np.sort(engine.pool.row[bits.unpack(test.candidates)])]
            offered = {engine.item_of_slot[slot]: slot for slot in slots.tolist()}
            chosen = selector(session, list(offered))
            if not isinstance(chosen, str) or chosen not in offered:
                message = f"It returned {chosen!r:.40}, which is not one of the candidates."
                remedy = "Return one of the ids given."
                raise InputError(Problem(message, remedy, "selector", code="invalid_value"))
            drive(test, GIVE, offered[chosen])
        self.hold()

    def plan(self) -> None:
        """Allow only the units of a shadow test that holds all that has been given."""
        if not (shadow := self._engine.shadow):
            return
        test, leads = self._test, shadow.assembly.leads
        given, closed = self._given(shadow), np.zeros(len(leads), bool)
        if test.rules.capped:
            sets = test.counts.closed.reshape(test.counts.rows, -1)
            closed = bits.flags(sets[0] | sets[test.band])[leads]
        free = bits.flags(test.free)[leads]
        see = test.see if test.count else 1.0
        self._plan = shadow.revise(self._plan, aim(test), see, test.seed, given, free, closed)
        ahead = leads[self._plan.units & free]
        test.allowed[:] = bits.pack(np.bincount(ahead, minlength=test.pool.slots) > 0)
        test.reserve[: len(ahead)], test.reserve_count = ahead, len(ahead)

    def retrace(self, length: int) -> None:
        """Make again the plans that led to a record, so that the test goes on as it would have.

        Each plan depends on the estimate at its position, so this walks the record, once. Under a
        cap they hung on others' tests too, and the next plan starts afresh.
        """
        if not self._engine.shadow:
            return
        test = self._test
        test.held = True  # The record went on, whatever the stop rules would say.
        for position in () if test.rules.capped else range(length):
            test.recorded_items = test.recorded_scores = position
            if not drive(test, CATCH_UP if position else BEGIN, 0):
                break
            if test.pending == ASKING:
                self.plan()
        test.recorded_items, test.recorded_scores = length, length - 1
        if drive(test, BEGIN, 0):
            self.hold()

    def hold(self) -> None:
        """Forbid an early stop while the items given do not meet the constraints."""
        if shadow := self._engine.shadow:
            self._test.held = not shadow.programme.is_met(self._given(shadow))

    def _given(self, shadow: "Shadow") -> Flags:
        given = np.zeros(self._test.pool.slots, bool)
        given[self._test.given[: self._test.queued]] = True
        return given[shadow.assembly.leads]
