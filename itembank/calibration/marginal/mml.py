"""From a task to MML's estimates: who shares a population, and which shape that may take."""

from dataclasses import replace
from functools import partial

import numpy as np

from cat.arrays import Flags, Ints
from cat.errors import Problem
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.maximize import NoMaximumError, fit
from itembank.calibration.fitting.statistics import add_rows, is_complete, item_set_keys
from itembank.calibration.fitting.structure import Structure
from itembank.calibration.fitting.task import Task
from itembank.calibration.marginal.density import Shape
from itembank.calibration.marginal.groups import Groups, form_groups
from itembank.calibration.marginal.likelihood import Marginal
from itembank.calibration.marginal.population import Population
from itembank.calibration.methods.conditional import Cells
from itembank.calibration.screening.comparable import refuse_incomparable
from itembank.calibration.screening.scores import Scores
from itembank.responses import Answers

# Past this many logits, only the end of the grid has stopped the scale from stretching for ever.
LARGEST_SD = 10.0


def fit_mml(task: Task) -> Estimates:
    """Maximise the probability of the answers, for persons drawn from a fitted population.

    That is normal in each group. On adaptive data its shape is fitted, and starts split the groups.
    """
    refuse_incomparable(task, "weak")
    scores, adaptive = task.scores, task.adaptive
    responses = scores.responses
    groups = form_groups(task.groups, responses.person_columns.get("start") if adaptive else None)
    items = np.asarray(task.model.possible(scores.counts).any(axis=1))
    cells = _cells(scores, items, groups)
    answered = np.array([len(own.sizes) > 0 for own in cells])
    likelihoods: list[Marginal] = []

    def likelihood_of(shape: Shape, structure: Structure) -> Marginal:
        own = [cells[group] for group in np.flatnonzero(answered)]
        likelihoods[:] = [Marginal(own, structure, shape)]
        return likelihoods[0]

    counts, start = scores.counts * items[:, None], None
    if adaptive:
        # Shares right are alike on all items, which from afar looks like persons who are all alike.
        # Holding their SD at 1 first leads away from that false maximum.
        start = fit(task, counts, partial(likelihood_of, "unit")).log_weights
    estimates = fit(task, counts, partial(likelihood_of, "fitted" if adaptive else "normal"), start)
    (last,) = likelihoods
    weights = np.empty((len(cells), len(last.family.nodes)))
    weights[answered] = [own.density.weights for own in last.fitted]
    weights[~answered] = np.nan
    members = np.zeros(len(responses), np.int64) if groups.members is None else groups.members
    population = Population(groups.names, members, last.family.nodes, weights, adaptive)
    if np.nanmin(population.sd) > LARGEST_SD:
        message = "The fit did not converge: the answers rank persons and items too perfectly."
        remedy = "Collect more answers."
        raise NoMaximumError(Problem(message, remedy, code="not_converged"), responses.source)
    return replace(
        estimates,
        log_likelihood=last.log_likelihood,
        population=population.shifted(last.centre),
        notes=groups.notes,
    )


def _cells(scores: Scores, items: Flags, groups: Groups) -> list[Cells]:
    """Each group's persons by their set of these items and raw score, with each set's together."""
    grid, count = scores.responses.cells, len(groups.names)
    if not isinstance(grid, Answers) and is_complete(scores):
        rows = np.flatnonzero(items)
        totals = np.zeros(grid.shape[1], np.int32)
        add_rows(grid, rows, totals)
        width = int(scores.tops.sum()) + 1
        keys = totals if groups.members is None else groups.members * width + totals
        tables = np.bincount(keys, minlength=count * width).reshape(count, width)
        return [_one_set(rows, table) for table in tables]
    answers = scores.responses.answers
    if scores.counts[~items].any():
        answers = answers.where(items[answers.items])
    persons = np.flatnonzero(np.diff(answers.starts))
    raw = answers.sums(answers.codes)[persons]
    sets = item_set_keys(answers, len(items))[persons]
    members = np.zeros_like(raw) if groups.members is None else groups.members[persons]
    _, firsts, sets = np.unique(sets + members, return_index=True, return_inverse=True)
    # A set goes by its first person, which keeps the answers in the order of memory.
    shape = (count, len(persons), int(raw.max()) + 1)
    keys, sizes = np.unique(
        np.ravel_multi_index((members, firsts[sets], raw), shape), return_counts=True
    )
    members, firsts, raw = map(np.ascontiguousarray, np.unravel_index(keys, shape))
    starts, stops = answers.starts[persons[firsts]], answers.starts[persons[firsts] + 1]
    bounds = np.searchsorted(members, np.arange(count + 1))
    runs = map(slice, bounds[:-1], bounds[1:])
    return [Cells(starts[run], stops[run], answers.items, raw[run], sizes[run]) for run in runs]


def _one_set(items: Ints, sizes: Ints) -> Cells:
    raw = np.flatnonzero(sizes)
    starts = np.zeros_like(raw)
    return Cells(starts, starts + len(items), items.astype(np.int32), raw, sizes[raw])
