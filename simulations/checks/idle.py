"""Items that no test would give."""

from collections.abc import Iterator

import numpy as np

from cat.bank import Status
from cat.engine import Engine
from itembank.reports.finding import Finding, items, listed


def idle_items(engine: Engine) -> Iterator[Finding]:
    yield from _areas_left_out(engine)
    yield from _testlets_never_given(engine)
    yield from _pretest_never_given(engine)


def _areas_left_out(engine: Engine) -> Iterator[Finding]:
    areas, content = engine.blueprint.areas, engine.bank.column("content")
    outside = engine.blueprint.scored & (areas.area == areas.count - 1)
    if engine.design.content and outside.any():
        names = sorted({content[row] or "(blank)" for row in engine.pool.row[outside].tolist()})
        yield Finding(
            "area_left_out",
            "warning",
            f"The content shares leave out {listed(names)}, so no test gives "
            f"{items(outside.sum(), 'active')}.",
            "Give each area a share, or retire its items if that is meant.",
        )


def _testlets_never_given(engine: Engine) -> Iterator[Finding]:
    areas, scored = engine.blueprint.areas, engine.blueprint.scored
    lead = engine.blueprint.units.lead[scored]
    size = np.bincount(lead, minlength=engine.pool.slots)
    pairs, counts = np.unique(lead * np.int64(areas.count) + areas.area[scored], return_counts=True)
    unfit = size > engine.design.max_items
    unfit[pairs[counts > areas.most[pairs % areas.count]] // areas.count] = True
    if len(rows := np.sort(engine.pool.row[unfit & (size > 1)])):
        testlet = engine.bank.column("testlet")
        yield Finding(
            "testlet_never_given",
            "warning",
            "These testlets hold more items than a test, or one of its areas, has room for, so "
            f"they are never given: {listed([testlet[row] for row in rows])}.",
            "Split them, or allow longer tests and more items from their areas.",
        )


def _pretest_never_given(engine: Engine) -> Iterator[Finding]:
    count = int(engine.bank.has_status(Status.PRETEST).sum())
    if count and not engine.design.pretest_items:
        yield Finding(
            "pretest_never_given",
            "warning",
            f"The bank has {items(count, 'pretest')}, and the design gives none.",
            f"Set pretest_items, to {min(count, 5)} say, to gather answers to them.",
        )
    elif count:
        pool, units, asked = engine.pool, engine.blueprint.units, engine.design.pretest_items
        too_many = np.bincount(units.lead[pool.pretest], minlength=pool.slots) > asked
        if len(rows := np.sort(pool.row[too_many & pool.pretest])):
            testlet = engine.bank.column("testlet")
            yield Finding(
                "pretest_never_given",
                "warning",
                f"A test has room for {items(asked, 'pretest')}, so these larger testlets are "
                f"never tried: {listed([testlet[row] for row in rows])}.",
                "Raise pretest_items, or split them.",
            )
