"""What goes wrong in a trial for want of items, and how many more would put it right."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from cat.arrays import Floats
from cat.blueprint.areas import area_names
from cat.engine import Engine
from cat.step.state import BANK_EXHAUSTED, CONTENT_EXHAUSTED
from simulations.checks.finding import Finding, items, percent
from simulations.checks.trial import Trial
from simulations.checks.writing import DIFFICULTIES, Plan, extended, supply

_RARE = 0.005  # A smaller share of tests is not worth a finding.
_COSTLY = 0.05  # Nor is a cap that adds less than this share to the length or the SEE.
_MARGIN = 0.8  # Advice aims this far inside those limits, as real items will not be as planned.
_MOST_NEW = 20_000


def shortages(trial: Trial, advice: str = "", strictness: float = 1.0) -> Iterator[Finding]:
    """Each finding's remedy begins with the `advice`."""
    design, rare, costly = trial.design, _RARE * strictness, _COSTLY * strictness

    def finding(code: str, message: str, otherwise: str) -> Finding:
        remedy = f"{advice} Or {otherwise}." if advice else f"{otherwise.capitalize()}."
        return Finding(code, "warning", message, remedy)

    if (ran_out := trial.ended(BANK_EXHAUSTED, CONTENT_EXHAUSTED)) > rare:
        message = f"{percent(ran_out)} of tests end early, because no item is left to give."
        yield finding("items_run_out", message, "make tests shorter")
        for name, own, most in _by_area(trial, trial.engine.blueprint.areas.share):
            if own < (needed := math.floor(most * design.max_items)):
                message = (
                    f'The area "{name}" has {items(own)}, and its share of a test of '
                    f"{design.max_items} is {needed}."
                )
                yield finding("area_thin_for_share", message, "lower its share")
    if not design.capped:
        return
    cap, free = min(design.max_exposure, design.max_band_exposure), trial.uncapped
    if (relaxed := float(trial.rows.relaxed.mean())) > rare:
        message = (
            f"The cap of {cap:g} has to give way in {percent(relaxed)} of tests, and the most used "
            f"item is seen by {percent(trial.top_exposure)} of examinees."
        )
        yield finding("cap_gives_way", message, "raise the cap")
    for name, own, taken in _by_area(trial, _least_taken(free)):
        if own * cap < taken:
            message = (
                f'The area "{name}" has {items(own)} and gives {taken:.1f} to an average test. '
                f"A cap of {cap:g} needs at least {math.ceil(taken / cap):,}."
            )
            yield finding("area_thin_for_cap", message, "ask for less of this area")
    if _clear_rise(free.rows.length, trial.rows.length) > costly:
        message = (
            f"The cap of {cap:g} lengthens the average test from {free.mean_length:.1f} items to "
            f"{trial.mean_length:.1f}, because the items that suit most people are used up."
        )
        yield finding("cap_lengthens_tests", message, "raise the cap")
    if not design.cuts and _clear_rise(free.rows.see, trial.rows.see) > costly:
        message = (
            f"The cap of {cap:g} raises the mean SEE from {free.rows.see.mean():.3f} to "
            f"{trial.rows.see.mean():.3f}, because the items that suit most people are used up."
        )
        yield finding("cap_costs_precision", message, "raise the cap")


def plan_supply(trial: Trial, plan: Plan, attempts: int) -> Plan:
    """Add to a plan until a trial with its items shows no shortage.

    The number is found by doubling and then halving. If the attempts run out before any trial is
    clear, the plan is returned as it came.
    """
    engine = trial.engine

    def tried(own: Plan) -> Trial:
        return Trial(Engine(extended(engine, own), trial.design), trial.examinees) if own else trial

    first = tried(plan)
    if not any(shortages(first, strictness=_MARGIN if plan else 1.0)):
        return plan
    too_few, enough, count = (
        0,
        0,
        max(int(supply(engine).sum()) // 4, trial.design.max_items // 2, 4),
    )
    best = plan
    for _ in range(attempts):
        larger = plan + Plan(islice(_most_wanted(first), min(count, _MOST_NEW)))
        if any(shortages(tried(larger), strictness=_MARGIN)):
            too_few = count
        else:
            enough, best = count, larger
        if too_few >= _MOST_NEW or 0 < enough <= 1.05 * too_few + 1:
            break
        count = (too_few + enough) // 2 if enough else 2 * count
    return best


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
    # An item serves the neighbouring difficulties nearly as well, but only in its own area.
    evenly = held.sum(axis=1, keepdims=True) * by_place / by_place.sum()
    held = (held + evenly) / 2
    queue = [((held[cell] + 1) / demand[cell], cell) for cell in map(tuple, np.argwhere(demand))]
    heapq.heapify(queue)
    while True:
        plenty, cell = queue[0]
        yield int(cell[0]), int(cell[1])
        heapq.heapreplace(queue, (plenty + 1 / demand[cell], cell))


def _place(difficulties: Floats) -> np.ndarray:
    return np.searchsorted((DIFFICULTIES[:-1] + DIFFICULTIES[1:]) / 2, difficulties)


def _least_taken(trial: Trial) -> Floats:
    """How many items each area has to give to an average test."""
    areas = trial.engine.blueprint.areas
    taken: Floats = np.maximum(areas.share * trial.mean_length, areas.least)
    return taken


def _by_area(trial: Trial, values: Floats) -> Iterator[tuple[str, int, float]]:
    """The name, number of items and value of each area that the design names."""
    counts = map(int, supply(trial.engine))
    return zip(area_names(trial.design), counts, values.tolist(), strict=False)


def _clear_rise(before: np.ndarray, after: np.ndarray) -> float:
    """The share by which a mean rose, less two standard errors."""
    rise = after - before
    return float((rise.mean() - 2 * rise.std() / math.sqrt(len(rise))) / before.mean())
