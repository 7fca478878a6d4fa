import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import raschcat as rc
from cat.engine import MAX_RECENT_ENGINES, engine_for
from cat.live.pilot import Pilot, pilot_engine
from cat.warmup import warm_up

SHADOW = {"length": 4, "constraints": [{"name": "few", "where": {"content": "a"}, "max": 2}]}
DESIGNS = [{}, {"estimator": "eap"}, {"max_exposure": 0.5}, SHADOW]


def new_bank(size=20, slopes=False):
    columns = {
        "content": ["abc"[row % 3] for row in range(size)],
        "prompt": [f"What is {row} times {row}? " * 5 for row in range(size)],
    }
    return rc.Bank(
        [f"item {row}" for row in range(size)],
        np.linspace(-3, 3, size),
        discrimination=np.linspace(0.5, 2, size) if slopes else None,
        columns=columns,
    )


def use_other_engines(count=MAX_RECENT_ENGINES):
    bank = new_bank()
    for length in range(count):
        rc.Session(bank, rc.Design(length=length + 1, max_exposure=0.9))


def test_an_engine_that_is_held_is_found_by_its_design_or_an_equal_one():
    bank, pilot = new_bank(), rc.Design(pilot=True, length=3)
    engine, dealer = engine_for(bank, rc.Design(length=3)), pilot_engine(bank, pilot)
    use_other_engines(70)
    assert engine_for(bank, engine.design) is engine_for(bank, rc.Design(length=3)) is engine
    assert pilot_engine(bank, dealer.design) is pilot_engine(bank, pilot) is dealer
    assert engine_for(bank, rc.Design(length=4)).pool is engine.pool


def test_a_recent_engine_is_kept_though_nobody_holds_it():
    bank = new_bank()
    engine = weakref.ref(engine_for(bank, None))
    use_other_engines(MAX_RECENT_ENGINES - 1)
    assert engine() is engine_for(bank, None)


def test_the_default_exposure_counts_outlast_their_engine():
    bank, design = new_bank(), rc.Design(length=1, max_exposure=0.25)
    first = rc.Session(bank, design, seed=1).item
    use_other_engines(70)
    assert rc.Session(bank, design, seed=1).item != first


@pytest.mark.parametrize("keys", [*DESIGNS, {"pilot": True, "length": 3}])
def test_a_dropped_engine_and_its_bank_are_freed_without_the_cycle_collector(keys):
    bank, design = new_bank(), rc.Design(**keys)
    gc.disable()
    try:
        session = (Pilot if design.pilot else rc.Session)(bank, design, seen=["item 3"])
        session.answer(1)
        engine = (pilot_engine if design.pilot else engine_for)(bank, design)
        watched = list(map(weakref.ref, (bank, engine, engine.bank, engine.pool, engine.rules)))
        del bank, session, engine
        use_other_engines()
        assert [reference() for reference in watched] == [None] * 5
    finally:
        gc.enable()


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.parametrize("keys", DESIGNS)
def test_nbytes_is_near_what_tracemalloc_sees(keys, slopes):
    warm_up()
    engine_for(new_bank(), rc.Design(**keys))  # Imports what the design needs.
    tracemalloc.start()
    try:
        bank = new_bank(6000, slopes)
        plain = engine_for(bank, rc.Design(length=1))
        counted = bank.nbytes + plain.nbytes
        before = tracemalloc.get_traced_memory()[0]
        own = engine_for(bank, rc.Design(**keys)).nbytes
        after = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert counted == pytest.approx(before, rel=0.1)
    assert own == pytest.approx(after - before, rel=0.1)
