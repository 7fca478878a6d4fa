"""Fit Rasch and its rivals to the same persons, items and groups, and choose among them."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from cat.errors import InputError, Problem
from itembank.calibration.calibrate import calibrate
from itembank.calibration.fitting.task import no_progress
from itembank.calibration.sloped.fit import checked_guessing, fit_model, sample_of, with_slopes
from itembank.calibration.sloped.search import Solution
from itembank.comparing.crossings import find_crossings
from itembank.comparing.held_out import FOLDS, Losses, add_fold, folds_of
from itembank.comparing.result import Candidate, Comparison
from itembank.interfaces import option
from itembank.responses import Responses
from itembank.threads import threads_for

if TYPE_CHECKING:
    import pandas as pd

    from cat.bank import Bank

# The standard errors by which a model must predict better than a simpler one.
SURE = 2.0
LEAST_PERSONS = 50


def compare(
    data: "Responses | pd.DataFrame | ArrayLike",
    /,
    *,
    guessing: float | None = None,
    method: str | None = None,
    collected: str | None = None,
    groups: str | ArrayLike | None = None,
    bank: "Bank | None" = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Set 2PL against Rasch and, if `guessing` is given, both with that chance of guessing.

    `data`, `collected` and `groups` are as in `calibrate`, and so is naming the `method` "mml",
    which skips the checks on how answers were collected. `bank` supplies keys and codes only.
    `seed` decides who is held out with whom. `progress` is called with (done, total).
    """
    guessing, progress = checked_guessing(guessing), progress or no_progress
    if not isinstance(seed, int | np.integer) or seed < 0:
        remedy = "Give a whole number from 0."
        raise InputError(Problem("This is not a seed.", remedy, "seed", code="invalid_value"))
    first = calibrate(
        data,
        model="2pl",
        method=method,
        collected=collected,
        groups=groups,
        bank=bank,
        new_scale=True,
    )
    rasch = first.start
    assert rasch
    sample = sample_of(rasch)
    if (persons := int(np.count_nonzero(sample.lengths))) < LEAST_PERSONS:
        message = f"There are {persons} persons with answers, too few to tell models apart."
        remedy = f"Give at least {LEAST_PERSONS}."
        raise InputError(Problem(message, remedy, code="too_little_data"))
    models = [(model, c) for model in ("rasch", "2pl") for c in sorted({0.0, guessing})]
    losses = Losses(np.zeros((len(models), len(sample.lengths))), np.zeros_like(sample.lengths))
    with threads_for(2 * sample.items):
        solutions = [fit_model(rasch, sample, *model) for model in models]
        folds = folds_of(sample, seed)
        for fold in range(FOLDS):
            progress(fold + 1, FOLDS + 1)
            add_fold(sample, np.flatnonzero(folds == fold), solutions, losses)
        candidates = [_candidate(own, losses, k, persons) for k, own in enumerate(solutions)]
        best = _best(candidates, losses)
        sloped = models.index(("2pl", candidates[best].guessing))
        fit = with_slopes(rasch, solutions[sloped])
    notes = fit.notes
    if not guessing:
        example = option("guessing", 0.25, function="compare")
        notes += (f"To try guessing too, give its chance, such as {example}.",)
    crossings = find_crossings(fit)
    return Comparison(
        tuple(candidates), candidates[best], crossings, fit, persons, sample.items, notes
    )


def _candidate(solution: Solution, losses: Losses, row: int, persons: int) -> Candidate:
    """Each group has a mean and an SD. The scale's origin, and with slopes its unit, are not free.

    A fitted shape adds as much to every model, and is not counted.
    """
    fit, deviance = solution.likelihood, losses.deviance
    parameters = fit.width * (fit.sample.items - 1) + 2 * len(fit.groups)
    log_likelihood = float(fit.log_likelihood)
    return Candidate(
        solution.model,
        solution.items.guessing,
        parameters,
        log_likelihood,
        2 * parameters - 2 * log_likelihood,
        math.log(persons) * parameters - 2 * log_likelihood,
        losses.per_answer(deviance[row])[0],
        *losses.per_answer(deviance[0] - deviance[row]),
    )


def _best(candidates: list[Candidate], losses: Losses) -> int:
    """From the simplest on, each model must clearly beat the best so far."""
    best = 0
    for row, candidate in enumerate(candidates):
        gain, se = losses.per_answer(losses.deviance[best] - losses.deviance[row])
        if gain > SURE * se and candidate.aic < candidates[best].aic:
            best = row
    return best
