"""Find how many more items end a shortage, by trying the design on larger banks."""

import heapq
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from cat.arrays import Floats, Ints
from cat.engine import Engine
from simulations.checks.shortage import cap_costs, shortages
from simulations.checks.trial import Trial
from simulations.checks.writing import DIFFICULTIES, Plan, extended, supply

_LEEWAY = 0.6  # Advice aims well inside the limits, since real items will not be as planned.
_CLOSELY, _ROUGHLY = 1.05, 1.5  # The ratio by which a count may exceed the least.
_GROWTH = 4  # The most new items to try, as a multiple of the bank or of what the cap needs.
_MOST_NEW, _MOST_NEW_IF_ROUGH = 20_000, 1_000


def plan_supply(trial: Trial, plan: Plan, rough: bool) -> tuple[Plan, set[str]]:
    """Add to a plan until a trial with its items is clear. Returns it, and the codes it mends.

    Where slopes differ, a cap may cost something however many typical items are added. The aim is
    then only that the design's rules hold, as it is in a `rough` search, which tries few banks.
    """
    engine, design = trial.engine, trial.design

    def tried(own: Plan) -> Trial:
        return Trial(Engine(extended(engine, own), design), trial.examinees) if own else trial

    first, found = tried(plan), _codes(trial)

    def larger(count: int) -> Plan:
        return plan + Plan(islice(_most_wanted(first), count))

    @cache
    def with_more(count: int) -> Trial:
        return tried(larger(count)) if count else first

    count, size = 0, max(supply(engine).sum(), design.max_items / trial.cap)
    most = min(int(_GROWTH * size), _MOST_NEW_IF_ROUGH if rough else _MOST_NEW)
    within = _ROUGHLY if rough else _CLOSELY
    if not rough and _codes(first):
        count = _fewest(lambda more: not _codes(with_more(more), _LEEWAY), most, within)
    if not count and any(shortages(first)):
        count = _fewest(lambda more: not any(shortages(with_more(more), _LEEWAY)), most, within)
    return larger(count), found - _codes(with_more(count))


def _codes(trial: Trial, leeway: float = 1.0) -> set[str]:
    return {finding.code for finding in (*shortages(trial, leeway), *cap_costs(trial, leeway))}


def _fewest(is_enough: Callable[[int], bool], most: int, within: float) -> int:
    """Nearly the least count that is enough, or 0 if even `most` is not."""
    too_few, enough = 0, most
    if not is_enough(most):
        return 0
    while enough > within * too_few + 1:
        middle = (too_few + enough) // 2 if too_few else max(enough // 4, 1)
        too_few, enough = (too_few, middle) if is_enough(middle) else (middle, enough)
    return enough


def _most_wanted(trial: Trial) -> Iterator[tuple[int, int]]:
    """Areas and difficulties without end, each the one with the most demand for each item."""
    engine, free = trial.engine, trial.uncapped
    areas, scored = engine.blueprint.areas, engine.blueprint.scored
    aims = free.rows.true_ability
    if trial.design.selector == "cut_info":
        cuts = np.array(trial.design.cuts)
        aims = cuts[np.abs(aims[:, None] - cuts).argmin(axis=1)]
    by_place = np.bincount(_place(aims - engine.rules.easing), free.rows.length, len(DIFFICULTIES))
    by_area = np.bincount(areas.area[scored], free.exposure[engine.pool.row[scored]], areas.count)
    demand = np.outer(areas.share if areas.has_shares else by_area, by_place)
    held = np.zeros(demand.shape)
    np.add.at(held, (areas.area[scored], _place(engine.pool.difficulty[scored])), 1)
    # An item serves other difficulties too, but only in its own area.
    held = (held + held.sum(axis=1, keepdims=True) * by_place / by_place.sum()) / 2
    cells = [(area, place) for area, place in np.argwhere(demand).tolist()]
    queue = [((held[cell] + 1) / demand[cell], cell) for cell in cells]
    heapq.heapify(queue)
    while True:
        plenty, cell = queue[0]
        yield cell
        heapq.heapreplace(queue, (plenty + 1 / demand[cell], cell))


def _place(difficulties: Floats) -> Ints:
    return np.searchsorted((DIFFICULTIES[:-1] + DIFFICULTIES[1:]) / 2, difficulties)
