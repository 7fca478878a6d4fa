"""The search for the maximum of a likelihood, and of any Rasch one under any structure."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from cat.arrays import Floats, Ints
from cat.errors import InputError, Problem
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.structure import Structure
from itembank.calibration.fitting.task import Task
from itembank.interfaces import option
from itembank.responses import name_some

MOST_ITERATIONS = 60
MOST_HALVINGS = 20
LONGEST_MOVE = 3.0
MOST_CHEAP_STEPS = 15
# The fit ends with a Newton step below this many logits, which leaves an error of about its square.
TOLERANCE = 1e-4
# Past this, the likelihood is flat in some direction and only rounding error says otherwise.
LARGEST_SE = 1e3
# Answers that the model is made to expect in a category that has none.
EMPTY_COUNT = 0.3
FAINT = 30.0
FURTHEST_EMPTY = 10.0
EMPTY_TOLERANCE = 0.01


class Point(NamedTuple):
    """A likelihood and its derivatives at one place."""

    log_likelihood: float
    expected: Floats  # [item, category]: the gradient is the counts less this
    blocks: Floats  # [item, category, category]: each item's own information, roughly
    information: Floats  # among the structure's cells, below the diagonal


class Likelihood(Protocol):
    """A function of the log-weights."""

    concave: bool  # If not, it may curve upward on the way to its peak.

    def at(self, log_weights: Floats, *, full: bool) -> Point:
        """Evaluate. Only a `full` point needs its `information`, which will be overwritten."""


class NoMaximumError(InputError):
    """The fit did not converge."""


def fit(
    task: Task,
    counts: Ints,
    likelihood_of: Callable[[Structure], Likelihood],
    start: Floats | None = None,
) -> Estimates:
    """Estimate every step of each item that `counts` say anything about.

    `counts` are those of the answers in the likelihood. `start` gives log-weights to begin at.
    """
    ids = task.scores.responses.item_ids
    structure = Structure(task.model, counts)
    search = _Search(structure, likelihood_of(structure), ids)
    begin = structure.nearest(_rough(structure) if start is None else start)
    place, factor, log_likelihood, iterations = search.climb(begin, task.progress)
    if (structure.live != task.model.categories)[structure.items].any():
        fitted = structure.log_weights(place)
        structure = Structure(task.model, counts, with_empty=True)
        search = _Search(structure, likelihood_of(structure), ids)
        place, factor = search.place_empty_categories(fitted)
    covariance = np.asarray(lapack.dpotri(factor, overwrite_c=True)[0]).T if len(place) else factor
    return Estimates(
        structure.log_weights(place),
        structure.tops,
        structure.index,
        structure.covariance(covariance),
        log_likelihood,
        iterations,
        counts,
    )


def covariance_of(factor: Floats) -> Floats:
    """The inverse of the information that has this upper Cholesky factor."""
    upper = np.triu(lapack.dpotri(factor)[0]) if len(factor) else factor
    return upper + np.triu(upper, 1).T


def _rough(structure: Structure) -> Floats:
    """Log-weights from the counts alone, tilted on to the anchors' scale if there is one."""
    rough = np.log(np.maximum(structure.counts, 1.0))
    anchors = np.flatnonzero(structure.model.anchored & structure.items)
    if len(anchors):
        known, tops = structure.model.anchor_weights, structure.tops[anchors]
        gap = known[anchors, tops] - rough[anchors, tops] + rough[anchors, 0]
        rough += np.median(gap / tops) * np.arange(rough.shape[1])
        rough[anchors] = known[anchors]
    return np.asarray(rough)


class Search(ABC):
    """The climb to a peak. A place is a value for each parameter."""

    concave = False
    most_iterations = MOST_ITERATIONS

    @abstractmethod
    def at(self, place: Floats, *, full: bool) -> tuple[Point, Floats]:
        """The point and the gradient, with any prior counted in."""

    @abstractmethod
    def solve_by_item(self, point: Point, gradient: Floats) -> Floats:
        """The Newton step if the items had no information in common."""

    @abstractmethod
    def factor_at(self, point: Point, place: Floats) -> Floats:
        """The Cholesky factor of a full point's information."""

    @abstractmethod
    def logits(self, step: Floats) -> float:
        """How far a step moves any measure."""

    @abstractmethod
    def no_maximum(self, place: Floats) -> InputError:
        """The error for a fit that has run away."""

    def climb(
        self, start: Floats, progress: Callable[[int, int], None]
    ) -> tuple[Floats, Floats, float, int]:
        """Climb by cheap steps, and finish by Newton's method, whose information gives the SEs."""
        place, full, last_move, done = start, False, 0.0, 0
        newton_from = MOST_CHEAP_STEPS
        history: list[tuple[Floats, Floats]] = []
        point, gradient = self.at(place, full=False)
        if not len(place):
            return place, np.zeros((0, 0)), point.log_likelihood, 0
        for iteration in range(1, self.most_iterations + 1):
            if full:
                try:
                    factor = self.factor_at(point, place)
                    step = lapack.dpotrs(factor, gradient)[0]
                except NoMaximumError:
                    if self.concave or newton_from > 2 * MOST_CHEAP_STEPS:
                        raise
                    full, newton_from = False, iteration + MOST_CHEAP_STEPS
            if not full:
                step = self.cheap_step(point, gradient, history)
            move = float(np.abs(step).max())
            if full and move < TOLERANCE:
                progress(100, 100)
                gain = float(gradient @ step) / 2
                return place + step, factor, point.log_likelihood + gain, iteration
            done = max(done, iteration, int(90 * math.log(max(move, TOLERANCE), TOLERANCE)))
            progress(done, 100)
            # If steps go on shrinking at this rate, the next one will be the last.
            nearly_there = move * move <= TOLERANCE / 4 * max(last_move, move)
            full = full or nearly_there or iteration >= newton_from
            if move > LONGEST_MOVE:
                step *= LONGEST_MOVE / max(self.logits(step), LONGEST_MOVE)
            before, last_move = gradient, move
            floor = point.log_likelihood - 1e-9 * (1 + abs(point.log_likelihood))
            for _ in range(MOST_HALVINGS):
                point, gradient = self.at(place + step, full=full)
                if point.log_likelihood >= floor:
                    break
                step /= 2
            else:
                break
            place = place + step
            if step @ (fall := before - gradient) > 0:
                history.append((step, fall))
        raise self.no_maximum(place)

    def cheap_step(
        self, point: Point, gradient: Floats, history: list[tuple[Floats, Floats]]
    ) -> Floats:
        """Each item's own Newton step, corrected by L-BFGS for how the items move together.

        `history` has each earlier step, and the fall in the gradient that came of it.
        """
        shares = []
        for moved, fall in reversed(history):
            shares.append(moved @ gradient / (moved @ fall))
            gradient = gradient - shares[-1] * fall
        step = self.solve_by_item(point, gradient)
        for moved, fall in history:
            step += moved * (shares.pop() - fall @ step / (moved @ fall))
        return step


class _Search(Search):
    """A place is a value for each of the structure's parameters."""

    def __init__(self, structure: Structure, likelihood: Likelihood, ids: Sequence[str]) -> None:
        self.structure, self.likelihood, self.ids = structure, likelihood, ids
        self.concave = likelihood.concave

    def at(self, place: Floats, *, full: bool) -> tuple[Point, Floats]:
        structure = self.structure
        point = self.likelihood.at(structure.log_weights(place), full=full)
        pull = structure.precision * place
        gradient = structure.gradient(structure.counts - point.expected) - pull
        point = point._replace(log_likelihood=point.log_likelihood - float(pull @ place) / 2)
        return point, gradient

    def solve_by_item(self, point: Point, gradient: Floats) -> Floats:
        return self.structure.solve_by_item(point.blocks, gradient)

    def factor_at(self, point: Point, place: Floats) -> Floats:
        return self.factorize(self.structure.information(point.information), place)

    def logits(self, step: Floats) -> float:
        """A log-weight is a sum of many steps."""
        structure = self.structure
        change = structure.spread(step)
        beside = structure.live[:, 1:] & structure.live[:, :-1]
        means = change / np.maximum(np.abs(structure.distance), 1)
        moves = np.concatenate([np.diff(change)[beside], means.ravel()])
        return float(np.abs(moves).max())

    def factorize(self, information: Floats, place: Floats) -> Floats:
        """The Cholesky factor of the information, which it overwrites.

        If moving every item together changes nothing, the information is singular until one
        parameter is tied down. Which one has no effect on any difference between measures.
        """
        if self.structure.floating:
            held = information.diagonal()[: self.structure.of_items].argmax()
            information[held, held] *= 2
        factor, failed = lapack.dpotrf(information.T, overwrite_a=True, clean=False)
        if failed or not factor.diagonal().min() > 1 / LARGEST_SE:
            raise self.no_maximum(place)
        return np.asarray(factor)

    def no_maximum(self, place: Floats) -> InputError:
        """The error for a fit that has run away. It names the items that ran furthest."""
        structure = self.structure
        moved = structure.spread(place - structure.nearest(_rough(structure)))
        distance = np.abs(moved).max(axis=1)
        items = list(compress(self.ids, distance >= distance.max() / 2))
        return NoMaximumError(
            Problem(
                "The fit did not converge: these answers leave some step with no finite measure.",
                f"Collect more answers, or join rarely used categories of: {name_some(items)}.",
                code="not_converged",
            )
        )

    def place_empty_categories(self, fitted: Floats) -> tuple[Floats, Floats]:
        """Give each empty category the weight at which it expects EMPTY_COUNT answers.

        Its true estimate is a weight of 0, which no finite step can express. The expected count of
        a faint category is about proportional to its weight, so one trial comes close. Half steps
        do the rest: whole ones overshoot where empty categories can only be reached together.
        """
        structure, empty = self.structure, np.flatnonzero(self.structure.empty)
        log_weights, categories = fitted.copy(), np.arange(fitted.shape[1])
        for item in np.flatnonzero((structure.live != structure.possible).any(axis=1)):
            used = np.flatnonzero(structure.possible[item])
            slope = (fitted[item, used[-1]] - fitted[item, used[0]]) / (used[-1] - used[0])
            level = np.interp(categories, used, fitted[item, used] - slope * used)
            log_weights[item] = level + slope * categories
        place = structure.nearest(log_weights)
        heaviest = place[empty] + FURTHEST_EMPTY

        def shortfall(at: Floats) -> Floats:
            expected = structure.gradient(self.at(at, full=False)[0].expected)[empty]
            return np.asarray(np.log(EMPTY_COUNT / np.maximum(expected, 1e-300)))

        faint = place.copy()
        faint[empty] -= FAINT
        place[empty] += np.minimum(shortfall(faint) - FAINT, 0.0)
        for _ in range(MOST_ITERATIONS):
            if not (unmet := np.abs(change := shortfall(place)) > EMPTY_TOLERANCE).any():
                break
            place[empty] = np.minimum(place[empty] + change.clip(-2, 2) / 2, heaviest)
        else:
            cells = np.argwhere(
                structure.spread(np.bincount(empty, unmet, len(place)).astype(float))
            )
            names = name_some([f"score {k} of {self.ids[item]}" for item, k in cells])
            raise NoMaximumError(
                Problem(
                    f"These answers cannot place some empty categories: {names}.",
                    f"Collect more answers, or join each to a neighbour with {option('collapse')}.",
                    code="too_little_data",
                )
            )
        information = structure.information(self.at(place, full=True)[0].information)
        information[empty, empty] = np.maximum(information[empty, empty], EMPTY_COUNT)
        return place, self.factorize(information, place)
