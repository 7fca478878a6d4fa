"""From responses to item measures: read the codes, check the design, fit, and fix the scale."""

from collections.abc import Callable, Iterator, Mapping
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Flags, read_only
from cat.bank import Bank, Status
from cat.errors import InputError, Problem, refuse, suggest
from itembank.calibration.banking.anchors import (
    Anchor,
    anchor_notes,
    anchor_steps,
    as_anchors,
    remeasured,
    review_anchors,
    with_known_errors,
)
from itembank.calibration.banking.joining import (
    CHOSEN,
    base_bank,
    moved_along,
    refuse_sloped,
    scale_origin,
)
from itembank.calibration.banking.retired import scores_to_fit
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.maximize import EMPTY_COUNT
from itembank.calibration.fitting.model import Model
from itembank.calibration.fitting.task import Task, no_progress
from itembank.calibration.marginal.groups import with_groups
from itembank.calibration.marginal.mml import fit_mml
from itembank.calibration.methods.cml import fit_cml
from itembank.calibration.methods.default import fit_by_default, refuse_unsuited
from itembank.calibration.methods.jml import fit_jml
from itembank.calibration.planned import planned_items, planned_model
from itembank.calibration.result import Calibration
from itembank.calibration.scales import (
    ScaleGroups,
    fitted_scales,
    scale_labels,
    scale_notes,
    share_scales,
)
from itembank.calibration.screening.scores import Scores
from itembank.calibration.sloped.fit import (
    checked_guessing,
    fit_model,
    rasch_start,
    sample_of,
    sloped_conflicts,
    with_slopes,
    without_measures,
)
from itembank.interfaces import option
from itembank.responses import Responses, name_some
from itembank.threads import threads_for

if TYPE_CHECKING:
    import pandas as pd

FITS: dict[str, Callable[[Task], Estimates]] = {"cml": fit_cml, "jml": fit_jml, "mml": fit_mml}


def calibrate(
    data: "Responses | pd.DataFrame | ArrayLike",
    /,
    *,
    model: str | None = None,
    guessing: float | None = None,
    method: str | None = None,
    collected: str | None = None,
    groups: str | ArrayLike | None = None,
    bank: Bank | None = None,
    new_scale: bool = False,
    anchors: Bank | Mapping[str, float] | None = None,
    hold_anchors: bool = False,
    scale_groups: ScaleGroups | None = None,
    bias_correction: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Estimate item measures and their standard errors.

    `data` has a row per person and a column per item, with NaN for no answer. `model` is "rasch",
    "pcm" or "rsm", and follows the number of codes if left out. `collected` is "fixed" if the items
    that a person got did not depend on their answers, else "adaptive". `groups`, a column's name or
    a label per person, gives each group its own population in MML. `bias_correction` is for JML.
    `scale_groups` labels the items that share a rating scale, in column order or by id.

    `bank` supplies questions, attributes and codes and, if it has measures, the scale; otherwise,
    or with `new_scale`, the mean difficulty is 0. `anchors` holds items at known measures, which
    then set the scale. Those that have clearly moved are freed, unless `hold_anchors`.
    Retired items are left out, unless they are anchors or steered an adaptive test.

    The model "2pl" gives each right/wrong item a slope, and `guessing` gives them all one fixed
    chance of a lucky answer. Either is fitted by MML, on a scale of its own.
    `progress` is called with (done, total).
    """
    model, method, collected = (
        None if value is None else str(value).lower() for value in (model, method, collected)
    )
    settings = [("model", model, MODELS), ("method", method, METHODS)]
    refuse(
        Problem(f'"{value}" is not known.', suggest(value, known), name, code="invalid_value")
        for name, value, known in [*settings, ("collected", collected, COLLECTIONS)]
        if value is not None and value not in known
    )
    if not isinstance(bank, Bank | None):
        message = "This is not a bank."
        raise InputError(Problem(message, "Read one with read_bank.", "bank", code="wrong_type"))
    known = as_anchors(anchors)
    if isinstance(data, Responses) and (plan := data.plan):
        model, scale_groups = planned_model(data, plan, model, scale_groups)
        hold_anchors |= known is None and plan.anchors is not None
        data, bank, known = planned_items(data, plan, bank, known)
    guessing = checked_guessing(guessing)
    if sloped := model == "2pl" or guessing > 0:
        refuse(sloped_conflicts(model, method, known))
    else:
        remedy = "Leave this bank out, clear its measures, or give the model that it was made with."
        refuse_sloped(bank, "bank", remedy)
        refuse_sloped(known, "anchors", remedy)
    if scale_groups is not None:
        model = model or "rsm"
    refuse(_conflicts(model, method, scale_groups, known, hold_anchors, new_scale, bias_correction))
    responses, labels = with_groups(data, groups)
    source = responses.source
    if not len(responses) or not responses.item_ids:
        message = "There are no answers."
        raise InputError(Problem(message, "Give a row per person.", code="empty_input"), source)
    measured = set(compress(bank.ids, bank.measured)) if bank else set()
    if sloped and bank is not None:
        bank = without_measures(bank, responses.item_ids, new_scale=new_scale)
    base = base_bank(responses.item_ids, bank, known)
    scores = scores_to_fit(responses, base, known, measured, collected)
    ids = scores.responses.item_ids
    refuse(_unsuited(scores, "rasch" if sloped else model), source)
    scale_of = scale_labels(responses.item_ids, scale_groups, base) if model == "rsm" else []
    scale_of = list(compress(scale_of, map(set(ids).__contains__, responses.item_ids)))
    scores, scales, scale_names = share_scales(scores, scale_of, base)
    items = Model(scores.tops, scales, anchor_steps(scores, known))
    task = Task(
        scores,
        items,
        collected,
        labels,
        bias_correction=bias_correction,
        progress=progress or no_progress,
    )
    with threads_for(scores.tops.sum()):
        reviewed: tuple[Anchor, ...] = ()
        if known is not None:
            task, reviewed = review_anchors(
                task, known, lambda trial: _estimate(trial, method)[1], free=not hold_anchors
            )
        if sloped:
            method, estimates = "mml", rasch_start(task, method)
        else:
            method, estimates = _estimate(task, method)
        estimated = estimates.tops > 0
        origin, mean = np.zeros_like(estimated), 0.0
        if known is None:
            origin, mean = scale_origin(ids, estimated, None if new_scale else bank)
        steps, step_se, se = estimates.centred(origin)
    notes = [*scores.notes, *_notes(task, estimates), *estimates.notes]
    notes += scale_notes(items, scale_names, ids)
    if known is not None:
        with_known_errors(task.model.anchored, ids, known, (steps, step_se, se))
        reviewed = remeasured(reviewed, ids, estimates)
        notes += anchor_notes(reviewed)
    elif origin is not estimated:
        notes.append(
            f"The measures are on the bank's scale: the {origin.sum():,} items that it had "
            f"measured keep their mean difficulty of {mean:z.3f}."
        )
    if bank is not None and (new_scale or known is not None):
        new = np.where(estimated, estimates.difficulty - estimates.mean_difficulty(origin), np.nan)
        base = base_bank(ids, moved_along(bank, known, ids, new), known)
    fit = Calibration(
        model=model or ("pcm" if scores.tops.max() > 1 else "rasch"),
        method=method,
        steps=read_only(steps + mean),
        step_se=read_only(step_se),
        se=read_only(se),
        status=_statuses(scores, estimated | task.model.anchored, base),
        log_likelihood=estimates.log_likelihood,
        iterations=estimates.iterations,
        informative_persons=int(np.count_nonzero(task.statistics.persons)),
        notes=tuple(notes),
        scores=scores,
        base=base,
        anchors=reviewed,
        scales=tuple(fitted_scales(task.model, scale_names, ids, estimates)),
        scale_groups=tuple(scale_of),
        population=estimates.population
        and estimates.population.shifted(mean - estimates.mean_difficulty(origin)),
    )
    if not sloped:
        return fit
    with threads_for(2 * len(ids)):
        return with_slopes(fit, fit_model(fit, sample_of(fit), fit.model, guessing, task.progress))


def _estimate(task: Task, method: str | None) -> tuple[str, Estimates]:
    """The method that was used, and its estimates."""
    if method is None:
        return fit_by_default(task)
    refuse_unsuited(task, method)
    return method, FITS[method](task)


def _conflicts(
    model: str | None,
    method: str | None,
    scale_groups: ScaleGroups | None,
    anchors: Bank | None,
    hold_anchors: bool,
    new_scale: bool,
    bias_correction: bool,
) -> Iterator[Problem]:
    """Settings that would otherwise be passed over in silence."""
    if scale_groups is not None and model != "rsm":
        message = "Scale groups belong to the rating scale model."
        yield Problem(message, "Use the model rsm.", code="not_applicable")
    if not bias_correction and method != "jml":
        message = "Only JML has a bias correction to turn off."
        yield Problem(message, "Use the method jml.", code="not_applicable")
    if hold_anchors and anchors is None:
        message = "There are no anchors to hold."
        yield Problem(message, f"Name them with {option('anchors')}.", code="not_applicable")
    if new_scale and anchors is not None:
        message = "Anchors set the scale, so it cannot be a new one."
        yield Problem(message, "Give one or the other.", code="conflicting_values")


def _unsuited(scores: Scores, model: str | None) -> Iterator[Problem]:
    """Why the model would give wrong numbers for these answers."""
    if model == "rasch" and (scores.tops > 1).any():
        message = f"These items have more than two categories: {_named(scores, scores.tops > 1)}."
        remedy = "Use the model pcm, with no guessing, or correct their codes."
        yield Problem(message, remedy, code="unsuitable_model")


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
    if task.groups is not None and estimates.population is None:
        mml = option("method", "mml")
        yield f"This method needs no groups. For each one's mean and SD, give {mml}."
    answered = scores.counts.sum(axis=1) > 0
    unmeasured = ~estimated & ~task.model.anchored
    if (unseen := unmeasured & ~answered).any():
        yield f"No estimate, because no one answered: {_named(scores, unseen)}."
    if (alike := unmeasured & answered).any():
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
