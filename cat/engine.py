"""A bank and a design, made ready for the compiled step."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from cat.bank import Bank
from cat.blueprint.blueprint import Blueprint
from cat.design import Design
from cat.errors import InputError, Problem
from cat.memory import deep_sizeof
from cat.native.structs import Room
from cat.step.estimating.likelihood import LANES
from cat.step.estimating.posterior import MOST_NODES, new_grid
from cat.step.pool import pool_of
from cat.step.rules import estimation_rules, rules_of
from cat.step.state import Opening, Pool, Rules, Test

if TYPE_CHECKING:
    from cat.blueprint.shadow import Shadow

# Raised whenever the same bank, design, seed and answers would give other items or estimates.
ENGINE_VERSION = 1
MAX_RECENT_ENGINES = 16  # These stay in memory, with their banks, though no caller holds them.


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
    def slot_of_item(self) -> dict[str, int]:
        """The items that a record may hold: those with a measure, and pretest items."""
        known = enumerate(zip(self.item_of_slot, self.pool.pretest.tolist(), strict=True))
        return {item: slot for slot, (item, pretest) in known if pretest or slot < self.pool.size}

    @cached_property
    def shadow(self) -> "Shadow | None":
        if not self.design.constraints:
            return None
        from cat.blueprint.shadow import Shadow

        return Shadow(self.blueprint)

    @cached_property
    def nbytes(self) -> int:
        """About how much memory its own tables hold. The pool is counted in `Bank.nbytes`.

        Tables that are made on first use are made now, so the figure does not grow later.
        """
        _ = self.slot_of_item, self.shadow, self._room
        return deep_sizeof(self, shared=(self.bank, self.pool, *self.bank.ids))

    def new_test(self, opening: Opening | None = None) -> Test:
        """Room for one test at a time."""
        test = _test_in(self._room, self.pool, self.rules)
        test.set(opening=opening or self.opening, room=self._longest)
        if self.rules.guided:
            test.allowed[:] = self.opening.free
        return test

    @cached_property
    def _longest(self) -> int:
        return self.rules.max_items + self.rules.pretest_items

    @cached_property
    def _room(self) -> Room:
        by_item = ("given", "given_scores", "record", "record_scores", "reserve", "draft")
        sets = ("free", "trials", "allowed", "candidates", "draft_free")
        return _room_for_answers(
            self._longest,
            log_ratio=self.rules.cut_count,
            shortlist=self.rules.randomesque,
            **dict.fromkeys(by_item, self._longest),
            **dict.fromkeys(sets, self.pool.words),
            **dict.fromkeys(("area_count", "loose_left", "draft_count"), self.rules.areas.count),
        )


def scoring_test(bank: Bank, design: Design, longest: int) -> Test:
    """Room to estimate ability from a finished record, with no rules of selection or stopping."""
    pool = pool_of(bank)
    return _test_in(_room_for_answers(longest), pool, estimation_rules(pool, design, longest))


def _room_for_answers(most: int, **more: int) -> Room:
    guessable = ("guessable_slope", "guessable_difficulty", "guessable_chance", "guessable_right")
    return Room(
        Test,
        **dict.fromkeys(("slots", "scores", "other_slots"), most),
        **dict.fromkeys(("simple_easiness", *guessable), most + LANES),
        **more,
    )


def _test_in(room: Room, pool: Pool, rules: Rules) -> Test:
    test = Test(pool=pool, rules=rules)
    test.reserve_room(room)
    if rules.keeps_posterior:
        test.set(posterior=new_grid(MOST_NODES, moved=True))
    return test


_by_value: WeakValueDictionary[tuple[Bank, Design], Engine] = WeakValueDictionary()
# Comparing designs is slow. An engine keeps its bank and design alive, so their ids stay theirs.
_by_identity: WeakValueDictionary[tuple[int, int], Engine] = WeakValueDictionary()


def engine_for(bank: Bank, design: Design | None) -> Engine:
    """The engine that gives tests from this bank, or `InputError` if no such test can run.

    An engine that anyone still holds is never built again. Its own `design` finds it fastest.
    """
    engine = _by_identity.get((id(bank), id(design))) or _find_or_build(bank, design)
    return _keep_recent(engine)


@lru_cache(maxsize=MAX_RECENT_ENGINES)
def _keep_recent(engine: Engine) -> Engine:
    return engine


def _find_or_build(bank: Bank, design: Design | None) -> Engine:
    if not isinstance(bank, Bank):
        remedy = "Use read_bank(path), Bank.from_difficulties(array) or a calibration's bank."
        message = f"A {type(bank).__name__} is not a bank."
        raise InputError(Problem(message, remedy, code="wrong_type"))
    if not isinstance(design, Design | None):
        remedy = "Use Design(see=0.3) or read_design(path)."
        message = f"A {type(design).__name__} is not a design."
        raise InputError(Problem(message, remedy, code="wrong_type"))
    design = design or Design()
    if (engine := _by_value.get((bank, design))) is None:
        engine = _by_value.setdefault((bank, design), Engine(bank, design))
        _by_identity[id(bank), id(engine.design)] = engine
    return engine
