"""A bank and a design, made ready for the compiled step."""

from functools import lru_cache
from typing import Any

import numpy as np

from cat.bank import Bank
from cat.design import Design
from cat.errors import InputError, Problem
from cat.step.likelihood import LANES
from cat.step.pool import pool_of
from cat.step.posterior import MOST_NODES, lay_prior, new_grid
from cat.step.state import EAP, ESTIMATORS, LENGTH, MAX_ITEMS, Rules, Test

# Raised whenever the same bank, design, seed and answers would give other items or estimates.
ENGINE_VERSION = 1


class Engine:
    """The tables for one bank under one design. They never change, so threads share them."""

    def __init__(self, bank: Bank, design: Design) -> None:
        if not bank.measured.any():
            raise InputError(Problem("No item has a measure.", "Calibrate the bank first."))
        self.bank, self.design = bank, design
        self.pool = pool_of(bank)
        self.slot_of_row = np.full(len(bank), -1, np.int32)
        self.slot_of_row[self.pool.row] = np.arange(self.pool.size)
        self.item_of_slot = [bank.ids[row] for row in self.pool.row.tolist()]
        self.top_of_slot: list[int] = self.pool.top.tolist()
        self.rules = Rules(
            estimator=ESTIMATORS.index(design.estimator),
            prior_mean=design.prior_mean,
            prior_sd=design.prior_sd,
            start=design.start,
            see=design.see or 0.0,
            min_items=design.min_items,
            max_items=design.max_items,
            reason_at_max=LENGTH if design.length else MAX_ITEMS,
        )
        if self.rules.estimator == EAP:
            lay_prior(self.pool, self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        """The tables are full of addresses, so another process makes its own."""
        return engine_for, (self.bank, self.design)

    def new_test(self, longest: int | None = None) -> Test:
        """Room for one test at a time, of the design's greatest length unless told another."""
        room = self.design.max_items if longest is None else longest
        test = Test(
            pool=self.pool,
            rules=self.rules,
            free=self.pool.usable.copy(),
            slots=np.empty(room, np.int32),
            scores=np.empty(room, np.int8),
            simple_easiness=np.zeros(room + LANES),
            stepped_slots=np.empty(room, np.int32),
        )
        if self.rules.estimator == EAP:
            test.set(posterior=new_grid(MOST_NODES, moved=True))
        return test


def engine_for(bank: Bank, design: Design | None) -> Engine:
    """The engine that gives tests from this bank, under the default design if there is none."""
    if not isinstance(bank, Bank):
        remedy = "Use read_bank(path), Bank.from_difficulties(array) or a calibration's bank."
        raise InputError(Problem(f"A {type(bank).__name__} is not a bank.", remedy))
    if not isinstance(design, Design | None):
        remedy = "Use Design(see=0.3) or read_design(path)."
        raise InputError(Problem(f"A {type(design).__name__} is not a design.", remedy))
    return _recent_engine(bank, design or Design())


@lru_cache(maxsize=32)
def _recent_engine(bank: Bank, design: Design) -> Engine:
    engine = Engine(bank, design)
    if not bank.usable.any():
        raise InputError(
            Problem("No measured item is active.", "Set some items' status to active.")
        )
    return engine
