"""The linear map from the parameters that a fit moves to the items' log-weights."""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.linalg import spsolve

from cat.arrays import Flags, Floats, Ints
from cat.errors import InputError, Problem
from itembank.calibration.fitting.model import Model

MOST_STEPS_AT_ONCE = 12_000
RIDGE = 1e-9


class Structure:
    """log_weights[free] = offset[free] + design @ parameters, for the categories that are `live`.

    A likelihood needs only `live`, `tops` and `index`: it gives derivatives by the free log-weights
    and this class reduces them. index[item, k] is a free log-weight's place among the `cells`, or
    -1. Where every free log-weight is a parameter, as in partial credit, `design` is None.

    Empty categories are live only `with_empty`, and `empty` then marks their parameters.
    `floating` is whether no anchor fixes the origin. `precision` is that of each parameter's prior.
    """

    def __init__(self, model: Model, counts: Ints, *, with_empty: bool = False) -> None:
        self.model, self.counts = model, counts
        self.possible = model.possible(counts)
        self.items: Flags = np.asarray(self.possible.any(axis=1))
        self.live: Flags = model.categories & self.items[:, None] if with_empty else self.possible
        self.tops: Ints = np.where(self.live, np.arange(counts.shape[1]), 0).max(axis=1)
        self.floating = not (model.anchored & self.items).any()
        # Only ratios of an item's weights matter, so its commonest category is held fixed.
        self.held = counts.argmax(axis=1)
        self.distance = np.arange(counts.shape[1]) - self.held[:, None]
        self.free: Flags = self.live & (self.distance != 0)
        if not model.slack:
            self.free[model.anchored] = False
        self.cells = int(self.free.sum())
        if self.cells > MOST_STEPS_AT_ONCE:
            remedy = f"Calibrate at most {MOST_STEPS_AT_ONCE:,} at a time."
            message = f"There are {self.cells:,} steps to estimate."
            raise InputError(Problem(message, remedy, code="limit_exceeded"))
        self.index: Ints = np.where(self.free, np.cumsum(self.free).reshape(counts.shape) - 1, -1)
        self.pairs: Flags = self.free[:, :, None] & self.free[:, None, :]
        self.offset = model.anchor_weights.copy()
        self.design: csr_array | None = None
        self.size = self.of_items = self.cells
        self.empty: Flags = ~self.possible[self.free]
        self.precision = np.zeros(self.size)
        if model.slack or model.scales.max() >= 0:
            self._share()

    def _share(self) -> None:
        """Lay out the parameters: own steps, shifts of whole items, then shared thresholds."""
        model = self.model
        whole = self.free.any(axis=1) & (model.anchored | (model.scales >= 0))
        own = self.free & ~whole[:, None]
        shifted = self.free & whole[:, None]
        rows = [self.index[own], self.index[shifted]]
        columns = [np.arange(own.sum()), own.sum() + np.cumsum(whole)[np.nonzero(shifted)[0]] - 1]
        values = [np.ones(own.sum()), self.distance[shifted]]
        empty = [*~self.possible[own], *[False] * whole.sum()]
        self.of_items = len(empty)
        for members, thresholds in model.rating_scales():
            members = members & self.items
            if thresholds is not None:
                self.offset[members, 1 : len(thresholds) + 1] = -np.cumsum(thresholds)
            elif members.any():
                # The outermost used categories are tied: the items' shifts stand for their slope.
                used, live = self.possible[members][0], self.live[members][0]
                item, category = np.nonzero(self.free & members[:, None])
                for k in np.setdiff1d(np.flatnonzero(live), np.flatnonzero(used)[[0, -1]]):
                    sign = (category == k).astype(float) - (self.held[item] == k)
                    rows.append(self.index[item, category][sign != 0])
                    values.append(sign[sign != 0])
                    columns.append(np.full(len(rows[-1]), len(empty)))
                    empty.append(not used[k])
        self.size, self.empty = len(empty), np.array(empty, bool)
        places = np.concatenate(rows), np.concatenate(columns)
        self.design = csr_array((np.concatenate(values), places), shape=(self.cells, self.size))
        self.precision = np.zeros(self.size)
        if model.slack:
            self.precision[own.sum() : self.of_items] = model.anchored[whole] / model.slack**2

    def spread(self, parameters: Floats) -> Floats:
        """What these parameters add to the log-weights."""
        change = np.zeros(self.free.shape)
        change[self.free] = parameters if self.design is None else self.design @ parameters
        return change

    def log_weights(self, parameters: Floats) -> Floats:
        """[item, category]. Those of categories that are not live mean nothing."""
        return self.offset + self.spread(parameters)

    def normalized(self, log_weights: Floats) -> Floats:
        """Log-weights whose exponentials are at most 1, and 0 for categories that are not live."""
        logs = np.where(self.live, log_weights, -1e300)
        return np.asarray(logs - logs.max(axis=1, keepdims=True))

    def nearest(self, log_weights: Floats) -> Floats:
        """The parameters that come closest to these log-weights."""
        wanted = log_weights - self.offset
        wanted -= np.take_along_axis(wanted, self.held[:, None], axis=1)
        if self.design is None:
            return np.asarray(wanted[self.free])
        shares = np.maximum(self.counts, 1.0)
        blocks = shares[:, :, None] * np.eye(shares.shape[1])
        return self.solve_by_item(blocks, self.gradient(shares * wanted))

    def gradient(self, by_log_weights: Floats) -> Floats:
        """A gradient by [item, category], reduced to the parameters."""
        cells = by_log_weights[self.free]
        return np.asarray(cells if self.design is None else self.design.T @ cells)

    def information(self, lower: Floats) -> Floats:
        """Information among the cells, reduced to the parameters. Both are below the diagonal."""
        if self.design is None:
            return lower
        own = np.tril(lower)
        own[np.diag_indices(self.cells)] /= 2
        half = self.design.T @ (self.design.T @ own).T
        return np.ascontiguousarray(half + half.T + np.diag(self.precision))

    def covariance(self, lower: Floats) -> Floats:
        """The covariance of the cells from that of the parameters. Both are below the diagonal."""
        if self.design is None:
            return np.ascontiguousarray(lower)
        whole = np.tril(lower) + np.tril(lower, -1).T
        return np.ascontiguousarray(self.design @ (self.design @ whole).T)

    def put_blocks(self, blocks: Floats, information: Floats) -> None:
        """Write each item's own [category, category] block into the information among cells."""
        item, row, column = np.nonzero(self.pairs)
        information[self.index[item, row], self.index[item, column]] = blocks[item, row, column]

    def solve_by_item(self, blocks: Floats, gradient: Floats) -> Floats:
        """The Newton step if items had their own `blocks` of information, and none in common."""
        if self.design is None:
            identity = np.eye(blocks.shape[1])
            padded = np.where(self.pairs, blocks + RIDGE * identity, identity)
            step = np.linalg.solve(padded, self.spread(gradient)[:, :, None])
            return np.asarray(step[self.free, 0], np.float64)
        item, row, column = np.nonzero(self.pairs)
        places = self.index[item, row], self.index[item, column]
        cells = coo_array((blocks[self.pairs], places), shape=(self.cells, self.cells))
        matrix = self.design.T @ cells @ self.design + diags_array(self.precision + RIDGE)
        return np.atleast_1d(spsolve(matrix.tocsc(), gradient))
