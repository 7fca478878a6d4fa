"""Items yet to be written, and a bank as it would be with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from cat.arrays import Floats
from cat.bank import Bank, Status
from cat.blueprint.areas import area_names
from cat.engine import Engine

# No writer can aim more finely than half a logit.
DIFFICULTIES = np.arange(-10, 11) / 2

# How many items to write, by the number of an area and a place in DIFFICULTIES.
Plan = Counter[tuple[int, int]]


@dataclass(frozen=True)
class Batch:
    """Items to write. `area` is None where the design asks for no area in particular."""

    area: str | None
    difficulty: float
    count: int


def batches(engine: Engine, plan: Plan) -> tuple[Batch, ...]:
    names = [*area_names(engine.design), None]
    return tuple(
        Batch(names[area], float(DIFFICULTIES[place]), count)
        for (area, place), count in sorted(plan.items())
    )


def typical_items(engine: Engine, difficulties: Floats) -> Bank:
    """Items at these difficulties, otherwise like the bank's item of median peak information."""
    bank, pool = engine.bank, engine.pool
    slots = np.flatnonzero(engine.blueprint.scored)
    row = pool.row[slots[np.argsort(pool.peak[slots], kind="stable")[len(slots) // 2]]]
    return Bank(
        [f"\0new {number}" for number in range(len(difficulties))],
        difficulties[:, None] + (bank.steps[row] - bank.difficulty[row]),
        discrimination=np.full(len(difficulties), bank.discrimination[row]),
        guessing=np.full(len(difficulties), bank.guessing[row]),
    )


def extended(engine: Engine, plan: Plan) -> Bank:
    """The bank with the planned items. They borrow attributes from the items of their area."""
    bank, blueprint, cells = engine.bank, engine.blueprint, sorted(plan.elements())
    new = typical_items(engine, DIFFICULTIES[[place for _, place in cells]])
    lenders = {
        area: cycle(engine.pool.row[blueprint.scored & (blueprint.areas.area == area)].tolist())
        for area in {area for area, _ in plan}
    }
    rows = [next(lenders[area]) for area, _ in cells]

    def longer(name: str, own: Sequence[str]) -> list[str]:
        return [*own, *("" if name in ("testlet", "enemies") else own[row] for row in rows)]

    return Bank(
        bank.ids + new.ids,
        np.vstack([bank.steps, new.steps]),
        status=bank.status + (Status.ACTIVE,) * len(new),
        discrimination=np.r_[bank.discrimination, new.discrimination],
        guessing=np.r_[bank.guessing, new.guessing],
        columns={name: longer(name, own) for name, own in bank.columns.items()},
    )


def supply(engine: Engine) -> Floats:
    """How many items each area has to give."""
    areas = engine.blueprint.areas
    counts = np.bincount(areas.area[engine.blueprint.scored], minlength=areas.count)
    return counts.astype(np.float64)
