"""Conditional maximum likelihood: item parameters that owe nothing to who was tested."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cat.arrays import Flags, Floats
from cat.errors import InputError, Problem
from itembank.calibration.conditional import accumulate, make_work
from itembank.calibration.estimates import Estimates
from itembank.calibration.scores import Scores
from itembank.calibration.statistics import Statistics
from itembank.responses import name_some

MOST_PARAMETERS = 12_000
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
    """The likelihood and its derivatives by the log-weights, at one place."""

    log_weights: Floats
    log_likelihood: float
    expected: Floats  # [item, category]
    gradient: Floats  # likewise, and 0 for what is held fixed
    blocks: Floats  # [item, category, category]: each item's own information
    information: Floats  # among all free parameters, below the diagonal; empty unless asked for


class Likelihood:
    """The conditional likelihood, as a function of the log-weights of the `live` categories."""

    def __init__(self, statistics: Statistics, live: Flags, ids: Sequence[str]) -> None:
        self.ids = ids
        self.counts, self.cells, self.live = statistics.counts, statistics.cells, live
        self.tops = np.where(live, np.arange(live.shape[1]), 0).max(axis=1)
        # Only ratios of an item's weights matter, so its commonest category is held fixed.
        self.free = live.copy()
        self.free[np.arange(len(live)), self.counts.argmax(axis=1)] = False
        self.size = int(self.free.sum())
        if self.size > MOST_PARAMETERS:
            message = f"There are {self.size:,} steps to estimate."
            raise InputError(Problem(message, f"Calibrate at most {MOST_PARAMETERS:,} at a time."))
        self.index = np.where(self.free, np.cumsum(self.free).reshape(live.shape) - 1, -1)
        self.pairs = self.free[:, :, None] & self.free[:, None, :]
        self.start = np.log(np.maximum(self.counts, 1.0))
        self.identity = np.eye(live.shape[1])
        self.abilities = np.zeros(len(self.cells.scores))
        self.work = make_work(self.cells, live.shape[1], self.size)

    def at(self, log_weights: Floats, *, full: bool) -> Point:
        """Evaluate. The full information costs a few times as much as all the rest."""
        logs = np.where(self.live, log_weights, -1e300)
        logs -= logs.max(axis=1, keepdims=True)
        expected, products = np.zeros(logs.shape), np.zeros(self.pairs.shape)
        information = np.zeros((self.size, self.size) if full else (0, 0))
        log_gamma = accumulate(
            self.cells,
            np.exp(logs),
            self.tops,
            self.abilities,
            self.work,
            expected,
            products,
            self.index,
            information,
        )
        products = np.maximum(products, products.transpose(0, 2, 1))
        blocks = expected[:, :, None] * self.identity - products
        # Probabilities sum to 1, so the covariances of category 0 follow from the others.
        blocks[:, 1:, 0] = -blocks[:, 1:, 1:].sum(axis=2)
        blocks[:, 0, :] = -blocks[:, 1:, :].sum(axis=1)
        if full:
            item, row, column = np.nonzero(self.pairs)
            information[self.index[item, row], self.index[item, column]] = blocks[item, row, column]
        gradient = np.where(self.free, self.counts - expected, 0.0)
        log_likelihood = float((self.counts * logs).sum() - log_gamma)
        return Point(log_weights, log_likelihood, expected, gradient, blocks, information)

    def cheap_step(self, point: Point, history: list[tuple[Floats, Floats]]) -> Floats:
        """Each item's own Newton step, corrected by L-BFGS for how the items move together.

        `history` has each earlier step, and the fall in the gradient that came of it.
        """
        gradient, shares = point.gradient, []
        for moved, fall in reversed(history):
            shares.append(np.vdot(moved, gradient) / np.vdot(moved, fall))
            gradient = gradient - shares[-1] * fall
        blocks = np.where(self.pairs, point.blocks + 1e-9 * self.identity, self.identity)
        step = np.linalg.solve(blocks, gradient[:, :, None])[:, :, 0]
        for moved, fall in history:
            step += moved * (shares.pop() - np.vdot(fall, step) / np.vdot(moved, fall))
        return np.asarray(step, np.float64)

    def factorize(self, point: Point) -> Floats:
        """The Cholesky factor of the information, which it overwrites.

        Moving every item together changes nothing, so the information is singular until one
        parameter is tied down. Which one has no effect on any difference between measures.
        """
        held = point.information.diagonal().argmax()
        point.information[held, held] *= 2
        factor, failed = lapack.dpotrf(point.information.T, overwrite_a=True, clean=False)
        if failed or not factor.diagonal().min() > 1 / LARGEST_SE:
            raise self.no_maximum(point)
        return np.asarray(factor)

    def newton_step(self, point: Point, factor: Floats) -> Floats:
        """The Newton step of all parameters together."""
        step = np.zeros(self.free.shape)
        step[self.free] = lapack.dpotrs(factor, point.gradient[self.free])[0]
        return step

    def no_maximum(self, point: Point) -> InputError:
        """The error for a fit that has run away. It names the items that ran furthest."""
        distance = np.abs(point.log_weights - self.start).max(axis=1)
        items = list(compress(self.ids, distance >= distance.max() / 2))
        return InputError(
            Problem(
                "The fit did not converge: these answers leave some step with no finite measure.",
                f"Collect more answers, or join rarely used categories of: {name_some(items)}.",
            )
        )


def fit_cml(statistics: Statistics, scores: Scores) -> Estimates:
    """Estimate every step of each item that the statistics say anything about."""
    counts, ids = statistics.counts, scores.responses.item_ids
    used = counts > 0
    tops = np.where(statistics.items, scores.tops, 0)
    likelihood = Likelihood(statistics, used, ids)
    log_weights, factor, log_likelihood, iterations = _maximize(likelihood)
    wanted = (np.arange(counts.shape[1]) <= tops[:, None]) & (tops[:, None] > 0)
    if (wanted & ~used).any():
        likelihood = Likelihood(statistics, wanted, ids)
        log_weights, factor = _place_empty_categories(likelihood, log_weights)
    covariance = np.asarray(lapack.dpotri(factor, overwrite_c=True)[0]).T
    return Estimates(log_weights, tops, likelihood.index, covariance, log_likelihood, iterations)


def _maximize(likelihood: Likelihood) -> tuple[Floats, Floats, float, int]:
    """Climb by cheap steps, and finish by Newton's method, whose information gives the SEs."""
    log_weights, full, last_move = likelihood.start, False, 0.0
    history: list[tuple[Floats, Floats]] = []
    point = likelihood.at(log_weights, full=False)
    for iteration in range(1, MOST_ITERATIONS + 1):
        if full:
            factor = likelihood.factorize(point)
            step = likelihood.newton_step(point, factor)
        else:
            step = likelihood.cheap_step(point, history)
        move = float(np.abs(step).max())
        if full and move < TOLERANCE:
            gain = float(np.vdot(point.gradient, step)) / 2
            return log_weights + step, factor, point.log_likelihood + gain, iteration
        # If steps go on shrinking at this rate, the next one will be the last.
        nearly_there = move * move <= TOLERANCE / 4 * max(last_move, move)
        full = full or nearly_there or iteration >= MOST_CHEAP_STEPS
        step *= LONGEST_MOVE / max(move, LONGEST_MOVE)
        before, last_move = point, move
        floor = before.log_likelihood - 1e-9 * (1 + abs(before.log_likelihood))
        for _ in range(MOST_HALVINGS):
            if (point := likelihood.at(log_weights + step, full=full)).log_likelihood >= floor:
                break
            step /= 2
        else:
            break
        log_weights = log_weights + step
        if np.vdot(step, fall := before.gradient - point.gradient) > 0:
            history.append((step, fall))
    raise likelihood.no_maximum(point)


def _place_empty_categories(likelihood: Likelihood, fitted: Floats) -> tuple[Floats, Floats]:
    """Give each empty category the weight at which it expects EMPTY_COUNT answers.

    Its true estimate is a weight of 0, which no finite step can express. The expected count of a
    faint category is about proportional to its weight, so one trial comes close. Half steps do the
    rest, since whole ones overshoot where empty categories can only be reached together.
    """
    empty = likelihood.live & (likelihood.counts == 0)
    log_weights, categories = fitted.copy(), np.arange(fitted.shape[1])
    for item in np.flatnonzero(empty.any(axis=1)):
        used = np.flatnonzero(likelihood.counts[item])
        slope = (fitted[item, used[-1]] - fitted[item, used[0]]) / (used[-1] - used[0])
        level = np.interp(categories, used, fitted[item, used] - slope * used)
        log_weights[item] = level + slope * categories
    expected = likelihood.at(log_weights - FAINT * empty, full=False).expected[empty]
    change = np.log(EMPTY_COUNT / np.maximum(expected, 1e-300)) - FAINT
    heaviest = log_weights[empty] + FURTHEST_EMPTY
    log_weights[empty] += np.minimum(change, 0.0)
    for _ in range(MOST_ITERATIONS):
        expected = likelihood.at(log_weights, full=False).expected[empty]
        change = np.log(EMPTY_COUNT / np.maximum(expected, 1e-300))
        if not (unmet := np.abs(change) > EMPTY_TOLERANCE).any():
            break
        log_weights[empty] = np.minimum(log_weights[empty] + change.clip(-2, 2) / 2, heaviest)
    else:
        names = [f"score {k} of {likelihood.ids[item]}" for item, k in np.argwhere(empty)[unmet]]
        raise InputError(
            Problem(
                f"These answers cannot place some empty categories: {name_some(names)}.",
                'Collect more answers, or join each to a neighbour in the "codes" of a --bank.',
            )
        )
    point = likelihood.at(log_weights, full=True)
    places = likelihood.index[empty]
    point.information[places, places] = np.maximum(point.information[places, places], EMPTY_COUNT)
    return log_weights, likelihood.factorize(point)
