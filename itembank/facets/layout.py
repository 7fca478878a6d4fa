"""A plan as a linear design for calibration's search, and that search."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import spsolve

from cat.arrays import Flags, Floats, Ints
from cat.errors import InputError, Problem
from itembank.calibration.fitting.maximize import (
    LARGEST_SE,
    Likelihood,
    NoMaximumError,
    Point,
    Search,
    covariance_of,
)
from itembank.calibration.fitting.model import Model
from itembank.calibration.fitting.structure import RIDGE, Structure
from itembank.calibration.fitting.task import no_progress
from itembank.facets.plan import Plan, check_size


class Solution(NamedTuple):
    values: Floats
    covariance: Floats
    log_likelihood: float


class Layout(Structure):
    """log_weights[combination, k] = -k × its elements' measures + its scale's bend at k.

    `used` has each scale's categories, and bends[scale, k] is a bend's parameter, or -1 at the
    ends. Combinations can far outnumber parameters, so information is among the parameters
    from the start. For the same reason Structure's own set-up, with its limit, is not run.
    """

    def __init__(self, plan: Plan, counts: Ints, scales: Ints, used: Flags) -> None:
        self.plan, self.counts = plan, counts
        categories = np.arange(used.shape[1])
        self.live = self.possible = self.free = used[scales]
        self.items, self.floating = np.ones(plan.count, bool), False
        self.tops = np.where(self.live, categories, 0).max(axis=1)
        self.model = Model(self.tops, scales, np.full((plan.count, len(categories) - 1), np.nan))
        self.cells = int(self.free.sum())
        self.index = np.where(self.free, np.cumsum(self.free).reshape(counts.shape) - 1, -1)
        self.pairs = self.free[:, :, None] & self.free[:, None, :]
        self.offset = np.zeros(counts.shape)
        rank = np.cumsum(used, axis=1)
        inner = used & (rank > 1) & (rank < rank[:, -1:])
        self.bends = np.where(inner, plan.size + np.cumsum(inner).reshape(used.shape) - 1, -1)
        self.size = plan.size + int(inner.sum())
        check_size(self.size)
        self.owner, category = np.nonzero(self.free)
        bend = self.bends[scales[self.owner], category] - plan.size
        places = np.flatnonzero(bend >= 0), bend[bend >= 0]
        bending = csr_array((np.ones(len(places[0])), places), (self.cells, int(inner.sum())))
        shifting = plan.shifts[self.owner].multiply(-category[:, None])
        self.matrix = self.design = csr_array(hstack([shifting, bending]))
        self.with_persons = csr_array(hstack([self.matrix, csr_array(-1.0 * category[:, None])]))

    def reduced(self, blocks: Floats, design: csr_array) -> csr_array:
        """Each combination's own [category, category] information, among a design's columns."""
        item, row, column = np.nonzero(self.pairs)
        places = self.index[item, row], self.index[item, column]
        cells = csr_array((blocks[self.pairs], places), shape=(self.cells, self.cells))
        return csr_array(design.T @ cells @ design)

    def solve_by_item(self, blocks: Floats, gradient: Floats) -> Floats:
        """As Structure's, but allowing for the persons' following any move of the whole scale."""
        matrix = self.reduced(blocks, self.with_persons)
        matrix = matrix + csr_array(diags_array(np.full(self.size + 1, RIDGE)))
        return np.asarray(spsolve(matrix.tocsc(), np.append(gradient, 0.0))[:-1])

    def solve(self, likelihood: Likelihood, start: Floats) -> Solution:
        """The parameters at the likelihood's peak."""
        values, factor, peak, _ = _Search(self, likelihood).climb(start, no_progress)
        return Solution(values, covariance_of(factor), peak)


class _Search(Search):
    def __init__(self, layout: Layout, likelihood: Likelihood) -> None:
        self.layout, self.likelihood, self.concave = layout, likelihood, likelihood.concave

    def at(self, place: Floats, *, full: bool) -> tuple[Point, Floats]:
        point = self.likelihood.at(self.layout.log_weights(place), full=full)
        return point, self.layout.gradient(self.layout.counts - point.expected)

    def solve_by_item(self, point: Point, gradient: Floats) -> Floats:
        return self.layout.solve_by_item(point.blocks, gradient)

    def factor_at(self, point: Point, place: Floats) -> Floats:
        factor, failed = lapack.dpotrf(point.information.T)
        if failed or not factor.diagonal().min() > 1 / LARGEST_SE:
            raise unbounded()
        return np.asarray(factor)

    def logits(self, step: Floats) -> float:
        shifts = np.abs(step[: self.layout.plan.size]).max(initial=0.0)
        return float(max(shifts, np.abs(np.diff(np.append(step, 0.0)[self.layout.bends])).max()))

    def no_maximum(self, place: Floats) -> InputError:
        return unbounded()


def unbounded() -> InputError:
    message = "The fit did not converge: these scores leave some measure with no finite value."
    remedy = "Collect more, or join rarely used categories."
    return NoMaximumError(Problem(message, remedy, code="not_converged"))
