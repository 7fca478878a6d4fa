"""A bank and a design, made ready for the compiled step."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from cat.bank import Bank
from cat.blueprint.blueprint import Blueprint
from cat.design import Design
from cat.errors import InputError, Problem
from cat.step.likelihood import LANES
from cat.step.pool import pool_of
from cat.step.posterior import MOST_NODES, new_grid
from cat.step.rules import estimation_rules, rules_of
from cat.step.state import Opening, Pool, Rules, Test

if TYPE_CHECKING:
    from cat.blueprint.shadow import Shadow

# Raised whenever the same bank, design, seed and answers would give other items or estimates.
ENGINE_VERSION = 1


class Engine:
    """The tables for one bank under one design. They never change, so threads share them."""

    def __init__(self, bank: Bank, design: Design) -> None:
        self.bank, self.design, self.pool = bank, design, pool_of(bank)
        self.blueprint = Blueprint(bank, design, self.pool)
        self.opening = self.blueprint.opening()
        self.rules = rules_of(self.blueprint)
        self.item_of_slot = [bank.ids[row] for row in self.pool.row.tolist()]

    def __reduce__(self) -> tuple[Any, ...]:
        """The tables are full of addresses, so another process makes its own."""
        return engine_for, (self.bank, self.design)

    @cached_property
    def shadow(self) -> "Shadow | None":
        if not self.design.constraints:
            return None
        from cat.blueprint.shadow import Shadow

        return Shadow(self.blueprint)

    def new_test(self, opening: Opening | None = None) -> Test:
        """Room for one test at a time."""
        pool, rules = self.pool, self.rules
        room = rules.max_items + rules.pretest_items
        test = _room_for_answers(pool, rules, room)
        test.set(opening=opening or self.opening, room=room)
        test.reserve_room(given=room, given_scores=room, free=pool.words, log_ratio=rules.cut_count)
        if not rules.unconstrained:
            sets = dict.fromkeys(("trials", "allowed", "candidates", "draft_free"), pool.words)
            by_area = dict.fromkeys(("area_count", "loose_left", "draft_count"), rules.areas.count)
            test.reserve_room(
                shortlist=rules.randomesque, reserve=room, draft=room, **sets, **by_area
            )
            test.allowed[:] = self.opening.free
        return test


def scoring_test(bank: Bank, design: Design, longest: int) -> Test:
    """Room to estimate ability from a finished record, with no rules of selection or stopping."""
    pool = pool_of(bank)
    return _room_for_answers(pool, estimation_rules(pool, design), longest)


def _room_for_answers(pool: Pool, rules: Rules, room: int) -> Test:
    test = Test(pool=pool, rules=rules)
    test.reserve_room(slots=room, scores=room, simple_easiness=room + LANES, other_slots=room)
    if rules.keeps_posterior:
        test.set(posterior=new_grid(MOST_NODES, moved=True))
    return test


def engine_for(bank: Bank, design: Design | None) -> Engine:
    """The engine that gives tests from this bank, or `InputError` if no such test can run."""
    if not isinstance(bank, Bank):
        remedy = "Use read_bank(path), Bank.from_difficulties(array) or a calibration's bank."
        raise InputError(Problem(f"A {type(bank).__name__} is not a bank.", remedy))
    if not isinstance(design, Design | None):
        remedy = "Use Design(see=0.3) or read_design(path)."
        raise InputError(Problem(f"A {type(design).__name__} is not a design.", remedy))
    return _recent_engine(bank, design or Design())


_recent_engine = lru_cache(maxsize=64)(Engine)
