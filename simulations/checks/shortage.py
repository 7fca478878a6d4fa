"""What goes wrong in a trial for want of items."""

import math
from collections.abc import Iterator

import numpy as np

from cat.arrays import Floats, Indices
from cat.blueprint.areas import area_names
from cat.step.state import BANK_EXHAUSTED, CONTENT_EXHAUSTED
from itembank.reports.finding import Finding, items, percent
from simulations.checks.trial import Trial
from simulations.checks.writing import supply

_RARE = 0.005  # A smaller share of tests is not worth a finding.
_COSTLY = 0.05  # Nor is a cap that adds less than this share to the length or the SEE.


def shortages(trial: Trial, leeway: float = 1.0) -> Iterator[Finding]:
    """Where the design's own rules fail. A `leeway` under 1 narrows what is let pass."""
    design, areas, cap = trial.design, trial.engine.blueprint.areas, trial.cap
    if (ran_out := trial.ended(BANK_EXHAUSTED, CONTENT_EXHAUSTED)) > _RARE * leeway:
        message = f"{percent(ran_out)} of tests end early, because no item is left to give."
        yield Finding("items_run_out", "warning", message, "Make tests shorter.")
        for name, own, share in _by_area(trial, areas.share):
            if own < (needed := math.floor(share * design.max_items)):
                message = (
                    f'The area "{name}" has {items(own)}, and its share of a test of '
                    f"{design.max_items} is {needed}."
                )
                yield Finding("area_thin_for_share", "warning", message, "Lower its share.")
    if not design.capped:
        return
    if (relaxed := float(trial.rows.relaxed.mean())) > _RARE * leeway:
        message = (
            f"The cap of {cap:g} has to give way in {percent(relaxed)} of tests, and the most used "
            f"item is seen by {percent(trial.top_exposure)} of examinees."
        )
        yield Finding("cap_gives_way", "warning", message, "Raise the cap.")
    if not area_names(design):
        return
    given = np.maximum(areas.share * trial.uncapped.mean_length, areas.least)
    for name, own, taken in _by_area(trial, given):
        if own < (needed := least_items(taken, cap)):
            message = (
                f'The area "{name}" has {items(own)} and must give {taken:.1f} to an average '
                f"test. A cap of {cap:g} needs at least {needed:,}."
            )
            yield Finding("area_thin_for_cap", "warning", message, "Ask for less of this area.")


def cap_costs(trial: Trial, leeway: float = 1.0) -> Iterator[Finding]:
    """What the cap costs in length and precision, beside the same people's tests without it."""
    free, why = trial.uncapped, "because the most informative items are used up"
    if _clear_rise(free.rows.length, trial.rows.length) > _COSTLY * leeway:
        message = (
            f"The cap of {trial.cap:g} lengthens the average test from {free.mean_length:.1f} "
            f"items to {trial.mean_length:.1f}, {why}."
        )
        yield Finding("cap_lengthens_tests", "warning", message, "Raise the cap.")
    if not trial.design.cuts and _clear_rise(free.rows.see, trial.rows.see) > _COSTLY * leeway:
        message = (
            f"The cap of {trial.cap:g} raises the mean SEE from {free.rows.see.mean():.3f} to "
            f"{trial.rows.see.mean():.3f}, {why}."
        )
        yield Finding("cap_costs_precision", "warning", message, "Raise the cap.")


def least_items(taken: float, cap: float) -> int:
    """The fewest items that can give this many to every test and keep to a cap."""
    return math.ceil(round(taken / cap, 6))


def _by_area(trial: Trial, values: Floats) -> Iterator[tuple[str, int, float]]:
    """The name, number of items and value of each area that the design names."""
    counts = map(int, supply(trial.engine))
    return zip(area_names(trial.design), counts, values.tolist(), strict=False)


def _clear_rise(before: Floats | Indices, after: Floats | Indices) -> float:
    """The share by which a mean rose, less two standard errors."""
    rise = after - before
    return float((rise.mean() - 2 * rise.std() / math.sqrt(len(rise))) / before.mean())
