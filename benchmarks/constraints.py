"""Constraints: that they hold for many examinees, and the shadow test's CPU time beside mirt's"""

import time
from collections.abc import Iterator

import mirt
import numpy as np

import raschcat as rc
from benchmarks.measure import Result
from benchmarks.simulation import peer_engine, rng
from tests.cat.blueprints import assert_kept, tangled_bank

AREAS = 5


def run() -> Iterator[Result]:
    yield broken_constraints(100_000)
    yield from exposure_cap()
    yield shadow_test()


def sit(session: rc.Session, ability: float) -> rc.Session:
    difficulty = session.bank.difficulty
    while not session.done:
        session.answer(int(rng.logistic() < ability - difficulty[int(session.item)]))
    return session


def broken_constraints(examinees: int) -> Result:
    """Testlets, enemies, areas, pretest items, two caps and items seen before, all at once."""
    bank = tangled_bank(int(rng.integers(1000)), 300, testlets=0.1)
    common = {"max_exposure": 0.25, "max_band_exposure": 0.5, "pretest_items": 2}
    broken = 0
    for design in (
        rc.Design(length=20, content={"a": 0.5, "b": 0.3, "c": 0.2}, **common),
        rc.Design(see=0.5, content_min={"a": 8, "b": 5}, content_max={"c": 3}, **common),
    ):
        exposure, seen = rc.Exposure(bank, design), []
        for number, ability in enumerate(rng.normal(size=examinees // 2)):
            seen = seen if number % 20 == 0 else []
            session = sit(rc.Session(bank, design, seen=seen, exposure=exposure), ability)
            try:
                assert_kept(session, seen)
            except AssertionError:
                broken += 1
            seen = session.items
    return Result(f"Broken, of {examinees:,} tests", broken, "tests", at_most=0.5)


def exposure_cap() -> Iterator[Result]:
    bank = rc.Bank.from_difficulties(rng.uniform(-3, 3, 500))
    free, capped = (rc.simulate(bank, rc.Design(max_exposure=c), 100_000, seed=1) for c in (1, 0.2))
    top, longer = capped.exposure.max(), 100 * (capped.length.mean() / free.length.mean() - 1)
    yield Result("A cap of 0.2: top exposure", top, "", at_most=0.21, detail=f"{top:.4f}")
    yield Result("A cap of 0.2: tests longer by", max(longer, 0), "%", at_most=2)


def shadow_test() -> Result:
    """30 of 500 items, under five areas, 25 enemy pairs, 10 all-or-none trios and a time limit."""
    steps, area = rng.uniform(-3, 3, (500, 1)), rng.integers(AREAS, size=500)
    minutes, order = rng.uniform(0.5, 3, 500).round(2), rng.permutation(500).tolist()
    pairs = list(zip(order[:25], order[25:50], strict=True))
    trios = [order[first : first + 3] for first in range(50, 80, 3)]
    columns = {
        "content": list(map(str, area)),
        "minutes": list(map(str, minutes)),
        "enemies": [str(dict(pairs).get(item, "")) for item in range(500)],
    }
    bank = rc.Bank.from_steps(steps).replace(columns=columns)
    design = rc.Design(
        length=30,
        estimator="eap",
        content_min=dict.fromkeys(map(str, range(AREAS)), 5),
        content_max=dict.fromkeys(map(str, range(AREAS)), 7),
        constraints=[
            {"sum": "minutes", "max": 45},
            *({"where": {"id": trio}, "all_or_none": True} for trio in trios),
        ],
    )
    areas = [
        mirt.cat.ContentArea(str(k), set(np.flatnonzero(area == k).tolist()), 5, 7)
        for k in range(AREAS)
    ]
    selection = mirt.cat.ShadowTestSelection(
        blueprint=mirt.cat.ContentBlueprint(areas),
        enemy_pairs=pairs,
        item_bundles=trios,
        item_costs=minutes,
        max_cost=45,
    )
    abilities = rng.normal(size=12)
    rc.simulate(bank.replace(), design, abilities=[0])  # Loads the kernels and the solver.
    began = time.process_time()
    ours = rc.simulate(bank, design, abilities=abilities)
    between = time.process_time()
    theirs = peer_engine(steps, {"length": 30}, item_selection=selection).run_batch_simulation(
        abilities
    )
    own, peer = (1000 * t / (12 * 30) for t in (between - began, time.process_time() - between))
    peer_see = np.mean([result.standard_error for result in theirs])
    detail = (
        f"{own:.1f} against {peer:.1f} ms an item; SEE {ours.see.mean():.3f} against {peer_see:.3f}"
    )
    return Result("Shadow test, 30 of 500", peer / own, "× mirt", at_least=2, detail=detail)
