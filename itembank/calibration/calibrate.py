"""From responses to item measures: read the codes, check the design, fit, and fix the scale."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from cat.arrays import Flags, read_only
from cat.bank import Bank, Status
from cat.errors import InputError, Problem, refuse, suggest
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from itembank.calibration.cml import fit_cml
from itembank.calibration.default import fit_by_default, refuse_unsuited
from itembank.calibration.estimates import Estimates
from itembank.calibration.joining import CHOSEN, scale_origin
from itembank.calibration.marginal.groups import with_groups
from itembank.calibration.marginal.mml import fit_mml
from itembank.calibration.maximize import EMPTY_COUNT
from itembank.calibration.model import Model
from itembank.calibration.result import Calibration
from itembank.calibration.scores import Scores, read_scores
from itembank.calibration.task import Task, no_progress
from itembank.responses import Responses, name_some

if TYPE_CHECKING:
    import pandas as pd

# With fewer steps than this, the threads of linear algebra spend longer waiting than they save.
THREADS_FROM = 3000
_libraries = cache(ThreadpoolController)
FITS: dict[str, Callable[[Task], Estimates]] = {"cml": fit_cml, "mml": fit_mml}


def calibrate(
    data: "Responses | pd.DataFrame | ArrayLike",
    *,
    model: str | None = None,
    method: str | None = None,
    collected: str | None = None,
    groups: str | ArrayLike | None = None,
    bank: Bank | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Estimate item measures and their standard errors.

    `data` has a row per person and a column per item, with NaN for no answer. `model` is "rasch" or
    "pcm", and follows the number of codes if left out. `collected` is "fixed" if the items that a
    person got did not depend on their answers, else "adaptive". `bank` supplies questions,
    attributes and codes and, if it has measures, the scale; otherwise the mean difficulty is 0.
    `groups`, a column's name or a label per person, gives each group its own population in MML.
    """
    model, method, collected = (
        None if value is None else str(value).lower() for value in (model, method, collected)
    )
    settings = [("model", model, MODELS), ("method", method, METHODS)]
    refuse(
        Problem(f'"{value}" is not known.', suggest(value, known), name)
        for name, value, known in [*settings, ("collected", collected, COLLECTIONS)]
        if value is not None and value not in known
    )
    if not isinstance(bank, Bank | None):
        raise InputError(Problem("This is not a bank.", "Read one with read_bank.", "bank"))
    responses, labels = with_groups(data, groups)
    source = responses.source
    if not len(responses) or not responses.item_ids:
        raise InputError(Problem("There are no answers.", "Give a row per person."), source)
    scores = read_scores(responses, bank)
    refuse(_unsuited(scores, model), source)
    size, width = len(scores.tops), scores.counts.shape[1] - 1
    items = Model(scores.tops, np.full(size, -1), np.full((size, width), np.nan))
    task = Task(scores, items, collected, labels, progress=progress or no_progress)
    with _libraries().limit(limits=1 if scores.tops.sum() < THREADS_FROM else None):
        method, estimates = _estimate(task, method)
        estimated = estimates.tops > 0
        origin, mean = scale_origin(responses.item_ids, estimated, bank)
        steps, step_se, se = estimates.centred(origin)
    notes = [*scores.notes, *_notes(task, estimates), *estimates.notes]
    if origin is not estimated:
        notes.append(
            f"The measures are on the bank's scale: the {origin.sum():,} items that it had "
            f"measured keep their mean difficulty of {mean:z.3f}."
        )
    return Calibration(
        model=model or ("pcm" if scores.tops.max() > 1 else "rasch"),
        method=method,
        steps=read_only(steps + mean),
        step_se=read_only(step_se),
        se=read_only(se),
        status=_statuses(scores, estimated, bank),
        log_likelihood=estimates.log_likelihood,
        iterations=estimates.iterations,
        informative_persons=int(np.count_nonzero(task.statistics.persons)),
        notes=tuple(notes),
        scores=scores,
        base=bank,
        population=estimates.population
        and estimates.population.shifted(mean - estimates.mean_difficulty(origin)),
    )


def _estimate(task: Task, method: str | None) -> tuple[str, Estimates]:
    """The method that was used, and its estimates."""
    if method is None:
        return fit_by_default(task)
    refuse_unsuited(task, method)
    return method, FITS[method](task)


def _unsuited(scores: Scores, model: str | None) -> Iterator[Problem]:
    """Why the model would give wrong numbers for these answers."""
    if model == "rasch" and (scores.tops > 1).any():
        message = f"These items have more than two categories: {_named(scores, scores.tops > 1)}."
        yield Problem(message, "Use the model pcm, or correct their codes.")


def _statuses(scores: Scores, estimated: Flags, bank: Bank | None) -> tuple[Status, ...]:
    status = [Status.ACTIVE] * len(estimated)
    for item in np.flatnonzero(~estimated):
        counts = scores.counts[item]
        if not counts.any():
            status[item] = Status.UNANSWERED
        else:  # an item that only extreme persons tell apart goes with most of its answers
            status[item] = Status.ALL_CORRECT if counts.argmax() else Status.ALL_WRONG
    if bank is None:
        return tuple(status)
    before = (bank.status[bank.index[item]] for item in scores.responses.item_ids)
    return tuple(old if old in CHOSEN else new for old, new in zip(before, status, strict=True))


def _notes(task: Task, estimates: Estimates) -> Iterator[str]:
    """Everything that was decided or set aside, in words."""
    scores = task.scores
    ids, estimated = scores.responses.item_ids, estimates.tops > 0
    if scores.origin:
        yield "No answer is 0, so the file is coded from 1: code 1 scores 0, 2 scores 1, and so on."
    if 0 < 2 * (scores.tops > 1).sum() < (scores.tops == 1).sum():
        yield (
            "Most items are right/wrong, but these have more codes and get partial credit: "
            f"{_named(scores, scores.tops > 1)}."
        )
    answered = scores.counts.sum(axis=1) > 0
    if not answered.all():
        yield f"No estimate, because no one answered: {_named(scores, ~answered)}."
    if (alike := answered & ~estimated).any():
        yield (
            "No estimate, because everyone got the same score, extreme persons aside: "
            f"{_named(scores, alike)}."
        )
    wanted = task.model.categories & estimated[:, None]
    empty = np.argwhere(wanted & ~task.model.possible(estimates.counts))
    if len(empty):
        yield (
            "Some categories are empty, extreme persons aside: "
            f"{name_some([f'score {k} of {ids[item]}' for item, k in empty])}. Nothing is "
            f"renumbered. The steps beside them are rough: they expect {EMPTY_COUNT} answers there."
        )


def _named(scores: Scores, items: Flags) -> str:
    return name_some([scores.responses.item_ids[item] for item in np.flatnonzero(items)])
