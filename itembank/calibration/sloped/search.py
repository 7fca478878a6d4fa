"""The search for the best intercepts and slopes, which stays finite where the answers do not."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cat.arrays import Floats
from cat.errors import InputError, Problem
from itembank.calibration.fitting.maximize import NoMaximumError, Point, Search
from itembank.calibration.fitting.structure import MOST_STEPS_AT_ONCE
from itembank.calibration.fitting.task import no_progress
from itembank.calibration.marginal.density import Shape
from itembank.calibration.sloped.curves import Items
from itembank.calibration.sloped.likelihood import Sloped
from itembank.calibration.sloped.sample import Sample

# The precision of a prior too faint to move any sound estimate. It stops the others.
FAINT = 1e-3
# Past this slope, per SD of ability, a curve is a step, and a firm prior holds it back.
STEEPEST = 6.0
FIRM = 4.0
# Each item's information is raised by this share of its gradient, so that none leaps far.
CAUTION = 0.5
DAMPINGS = (0.0, *np.logspace(-2, 6, 17))
LEAST_ITEMS = 3
# A large sample is first fitted on a share of its persons, if that leaves enough of every outcome.
MANY_PERSONS = 20_000
PILOT_SHARE = 0.1
LEAST_IN_PILOT = 20


class Solution(NamedTuple):
    """The items on the reference group's scale. `factor` is the information's Cholesky factor."""

    items: Items
    likelihood: Sloped
    factor: Floats
    iterations: int

    @property
    def model(self) -> str:
        """The name of the model, guessing aside."""
        return "2pl" if self.likelihood.width == 2 else "rasch"


def solve(
    sample: Sample,
    start: Items,
    shape: Shape,
    *,
    slopes: bool,
    progress: Callable[[int, int], None] = no_progress,
) -> Solution:
    """Maximise the marginal likelihood. Without `slopes`, every slope is 1."""
    width = 1 + slopes
    most = MOST_STEPS_AT_ONCE // width
    if not LEAST_ITEMS <= sample.items <= most:
        message = f"There are {sample.items:,} items with both right and wrong answers."
        remedy = f"This model needs from {LEAST_ITEMS} to {most:,}."
        raise InputError(Problem(message, remedy, code="too_little_data"))
    search = _SlopeSearch(Sloped(sample, shape, width), start.guessing)
    if len(sample.lengths) >= MANY_PERSONS and sample.counts.min() * PILOT_SHARE >= LEAST_IN_PILOT:
        chosen = np.random.default_rng(0).random(len(sample.lengths)) < PILOT_SHARE
        with suppress(NoMaximumError):
            search.pilot = solve(sample.of_persons(chosen), start, shape, slopes=slopes)
            start, search.likelihood.family = search.pilot.items, search.pilot.likelihood.family
    begin = np.column_stack([start.intercepts, start.slopes][:width]).ravel()
    place, factor, _, iterations = search.climb(begin, progress)
    if search.damped:
        raise search.no_maximum(place)
    return Solution(search.items(place), search.likelihood, factor, iterations)


class _SlopeSearch(Search):
    """A place is each item's intercept and then, if it has one, its slope."""

    most_iterations = 300

    def __init__(self, likelihood: Sloped, guessing: float) -> None:
        self.likelihood, self.guessing, self.width = likelihood, guessing, likelihood.width
        self.precision = np.zeros((0, self.width))
        self.damped = False
        self.pilot: Solution | None = None

    def items(self, place: Floats) -> Items:
        slopes = place[1::2] if self.width == 2 else np.ones(len(place))
        return Items(place[:: self.width], slopes, self.guessing)

    def at(self, place: Floats, *, full: bool) -> tuple[Point, Floats]:
        point, gradient = self.likelihood.at(self.items(place), full=full)
        own = place.reshape(-1, self.width)
        excess = own - own.clip(-STEEPEST, STEEPEST)
        excess[:, 0] = 0.0
        gradient -= FAINT * own + FIRM * excess
        caution = CAUTION * np.abs(gradient).max(axis=1, keepdims=True)
        self.precision = FAINT + FIRM * (excess != 0) + caution
        penalty = float((FAINT * own**2 + FIRM * excess**2).sum()) / 2
        return point._replace(log_likelihood=point.log_likelihood - penalty), gradient.ravel()

    def solve_by_item(self, point: Point, gradient: Floats) -> Floats:
        """A pilot's information is a better guide than the items' own blocks."""
        if self.pilot:
            return np.asarray(PILOT_SHARE * lapack.dpotrs(self.pilot.factor, gradient)[0])
        blocks = point.blocks + self.precision[:, None] * np.eye(self.width)
        step = np.linalg.solve(blocks, gradient.reshape(-1, self.width, 1))
        return np.asarray(step.ravel(), np.float64)

    def factor_at(self, point: Point, place: Floats) -> Floats:
        """Where the likelihood curves upward, the diagonal is raised until the step climbs."""
        for damping in DAMPINGS:
            information = point.information.copy()
            information[np.diag_indices(len(place))] += self.precision.ravel() + damping
            factor, failed = lapack.dpotrf(information.T, overwrite_a=True, clean=False)
            if not failed:
                self.damped = damping > 0
                return np.asarray(factor)
        raise self.no_maximum(place)

    def logits(self, step: Floats) -> float:
        return float(np.abs(step).max())

    def no_maximum(self, place: Floats) -> InputError:
        message = "The fit did not converge: these answers cannot support slopes or guessing."
        remedy = "Collect more answers, or use the Rasch model."
        return NoMaximumError(Problem(message, remedy, code="not_converged"))
