"""From a Rasch calibration by MML to one with slopes or guessing, on the same groups."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from numbers import Real

import numpy as np

from cat.arrays import Flags, Floats, read_only
from cat.bank import MOST_GUESSING, Bank, Status
from cat.errors import InputError, Problem
from itembank.calibration.banking.joining import CHOSEN
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.statistics import is_complete
from itembank.calibration.fitting.task import Task, no_progress
from itembank.calibration.marginal.density import Shape
from itembank.calibration.marginal.groups import OTHERS
from itembank.calibration.marginal.mml import fit_mml
from itembank.calibration.methods.default import fit_by_default
from itembank.calibration.result import Calibration, Slopes
from itembank.calibration.screening.collection import COMMON_SETS, item_sets
from itembank.calibration.sloped.curves import Items
from itembank.calibration.sloped.measures import FLAWS, measures_of
from itembank.calibration.sloped.sample import Sample
from itembank.calibration.sloped.search import Solution, solve
from itembank.interfaces import option
from itembank.responses import name_some

LEAST_ON_A_FORM = 30
# Slopes of 0 are a saddle point, so the search starts well clear of them.
LEAST_FIRST_SLOPE = 0.5


def checked_guessing(guessing: object) -> float:
    """The chance of guessing, which is 0 if none is given."""
    if guessing is None:
        return 0.0
    if not isinstance(guessing, Real) or not 0 <= float(guessing) <= MOST_GUESSING:
        remedy = f"Give one chance from 0 to {MOST_GUESSING:g}, such as 0.25 for four options."
        message = "This is not a guessing value."
        raise InputError(Problem(message, remedy, "guessing", code="invalid_value"))
    return float(guessing)


def sloped_conflicts(
    model: str | None, method: str | None, anchors: Bank | None
) -> Iterator[Problem]:
    """Settings that cannot go with slopes or guessing."""
    if model in ("pcm", "rsm"):
        message = "Guessing belongs to right/wrong items."
        yield Problem(message, "Use the model rasch or 2pl.", code="conflicting_values")
    if method not in (None, "mml"):
        message = "Only MML can fit slopes or guessing."
        yield Problem(message, "Use the method mml.", code="conflicting_values")
    if anchors is not None:
        message = "A fit with slopes or guessing sets its own scale, so it takes no anchors."
        remedy = "Calibrate old and new answers together, or use the Rasch model."
        yield Problem(message, remedy, code="conflicting_values")


def without_measures(bank: Bank, ids: tuple[str, ...], *, new_scale: bool) -> Bank:
    """The bank's questions and attributes. No old measure may stay beside the new ones."""
    if bank.measured.any() and not new_scale:
        message = "A fit with slopes or guessing sets its own scale, and this bank has one already."
        remedy = f"To replace all its measures, use {option('new_scale', True)}."
        raise InputError(Problem(message, remedy, "bank", code="conflicting_values"))
    if behind := sorted(set(compress(bank.ids, bank.measured)) - set(ids)):
        message = f"Nothing ties these measures of the bank to the new scale: {name_some(behind)}."
        remedy = "Give their answers too, or clear them."
        raise InputError(Problem(message, remedy, "bank", code="not_connected"))
    blank = dict.fromkeys(("se", "step_se", "discrimination", "guessing"))
    return bank.replace(steps=np.full(len(bank), np.nan), **blank)


def rasch_start(task: Task, method: str | None) -> Estimates:
    """Rasch MML, after the checks on how the answers were collected that any default fit makes.

    Fixed forms may have gone to unequal groups, so each gets its own population.
    """
    task = replace(task, progress=no_progress)
    if is_complete(task.scores):
        return fit_mml(task)
    if task.collected == "fixed" and not task.adaptive:
        return fit_mml(task if task.groups is not None else replace(task, groups=_forms(task)))
    if method is None and (task.adaptive or task.groups is None):
        chosen, estimates = fit_by_default(task)
        if chosen == "mml":
            return estimates
    return fit_mml(task)


def _forms(task: Task) -> list[str] | None:
    """Each person's form, with the commonest first, if there are several."""
    tested, sets, sizes = item_sets(task.scores)
    common = np.argsort(-sizes, kind="stable")[:COMMON_SETS]
    common = common[sizes[common] >= LEAST_ON_A_FORM]
    labels = np.full(len(task.scores.responses), OTHERS, object)
    for number, form in enumerate(common, 1):
        labels[tested[sets == form]] = f"form {number}"
    return list(labels) if len(common) > 1 else None


def sample_of(fit: Calibration) -> Sample:
    """What an MML calibration was fitted to: the answers to the items that have an estimate."""
    assert fit.population
    sample = Sample(fit.scores.responses.answers, len(fit.item_ids), fit.population.members)
    return sample.of_items(np.isfinite(fit.difficulty))


def fit_model(
    rasch: Calibration,
    sample: Sample,
    model: str,
    guessing: float,
    progress: Callable[[int, int], None] = no_progress,
) -> Solution:
    """Fit "rasch" or "2pl" to the sample of a Rasch calibration by MML, starting from that."""
    population, live = rasch.population, np.isfinite(rasch.difficulty)
    assert population
    largest = max(sample.groups, key=lambda group: len(sample.groups[group]))
    slopes = np.full(sample.items, max(population.sd[largest], LEAST_FIRST_SLOPE))
    start = Items(population.mean[largest] - rasch.difficulty[live], slopes, guessing)
    shape: Shape = "fitted" if population.shaped else "normal"
    return solve(sample, start, shape, slopes=model == "2pl", progress=progress)


def with_slopes(rasch: Calibration, solution: Solution) -> Calibration:
    """The Rasch calibration, with the estimates of `fit_model` in place of its own."""
    population, live = rasch.population, np.isfinite(rasch.difficulty)
    assert population
    found, model, guessing = measures_of(solution), solution.model, solution.items.guessing
    likelihood = solution.likelihood
    nodes = (likelihood.family.nodes - found.origin) / found.unit
    order = np.argsort(nodes)
    weights = np.full((len(population.names), len(nodes)), np.nan)
    weights[list(likelihood.sample.groups)] = [own.density.weights for own in likelihood.fitted]
    named = iter(found.flaws)
    flaws = tuple(next(named) if estimated else "" for estimated in live)
    fit = replace(
        rasch,
        model=model,
        steps=_spread(found.difficulty, live)[:, None],
        step_se=_spread(found.se, live)[:, None],
        se=_spread(found.se, live),
        log_likelihood=likelihood.log_likelihood,
        iterations=solution.iterations,
        population=replace(population, nodes=nodes[order], weights=weights[:, order]),
        start=replace(rasch, model="rasch"),
        slopes=Slopes(_spread(found.slopes, live), _spread(found.slope_se, live), guessing, flaws),
    )
    return _with_flaws_named(fit)


def _spread(values: Floats, live: Flags) -> Floats:
    spread = np.full(len(live), np.nan)
    spread[live] = values
    return read_only(spread)


def _with_flaws_named(fit: Calibration) -> Calibration:
    """A fit with slopes or guessing, with its flawed items set aside as pretest items."""
    assert fit.slopes
    flaws, notes = fit.slopes.flaws, list(fit.notes)
    if fit.model == "2pl":
        notes.append("On this scale the persons have a mean of 0 and an SD of 1, with D = 1.")
    for flaw, why in FLAWS.items():
        if names := [item for item, own in zip(fit.item_ids, flaws, strict=True) if own == flaw]:
            notes.append(f"No measure for a bank, because {why}: {name_some(names)}.")
    status = tuple(
        Status.PRETEST if flaw and own not in CHOSEN else own
        for flaw, own in zip(flaws, fit.status, strict=True)
    )
    return replace(fit, status=status, notes=tuple(notes))
