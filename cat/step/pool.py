"""Turn a bank into the tables that the kernels search. Each bank is prepared once."""

import math

import numpy as np

from cat.arrays import Floats
from cat.bank import Bank, Status, per_bank
from cat.compiled import kernel
from cat.errors import InputError, Problem
from cat.step.curves import information, point
from cat.step.state import TIE_MARGIN, Pool

_CELLS_PER_ITEM = 16  # So that few cells hold an item, and a search from the rest costs nothing.
_MOST_CELLS = 1 << 16
_RANKED_CELLS = 1024
_RANKED_DEPTH = 512
_RANKED_MARGIN = 3.0  # Logits beyond the easiest and hardest item that the rankings cover.


@per_bank
def pool_of(bank: Bank) -> Pool:
    if not bank.measured.any():
        message = "No item has a measure."
        raise InputError(Problem(message, "Calibrate the bank first.", code="no_measure"))
    pool = unindexed_pool(bank)
    pool.by_distance = bool(pool.simple.all())
    if pool.by_distance:
        _index_by_distance(pool)
    else:
        _rank_by_information(pool)
    return pool


def unindexed_pool(bank: Bank) -> Pool:
    """The items' curves, which is enough to answer them but not to search among them."""
    rows = np.argsort(bank.difficulty, kind="stable")
    size = int(bank.measured.sum())
    steps, top = bank.steps[rows], np.maximum(bank.max_score[rows], 1)
    difficulty = np.nan_to_num(bank.difficulty[rows])
    slope, guessing = bank.discrimination[rows], bank.guessing[rows]
    steps[size:, 0], slope[size:], guessing[size:] = 0.0, 1.0, 0.0
    rasch = (slope == 1) & (guessing == 0)
    return Pool(
        size=size,
        slots=len(rows),
        words=len(rows) // 64 + 1,
        row=rows,
        slot_of_row=np.argsort(rows),
        pretest=bank.has_status(Status.PRETEST)[rows],
        top=top,
        difficulty=difficulty,
        easiness=np.exp(-difficulty),
        hardness=np.exp(difficulty),
        first_weight=2 * (np.cumsum(top + 1) - (top + 1)),
        weights=_category_weights(slope[:, None] * (steps - difficulty[:, None])),
        slope=slope,
        guessing=guessing,
        simple=rasch & (top == 1),
        rasch=bool(rasch.all()),
    )


def information_of(pool: Pool, abilities: Floats) -> Floats:
    """A table of each measured item's information, with a row for each ability."""
    table = np.empty((len(abilities), pool.size))
    _tabulate(pool, abilities, table)
    return table


def _category_weights(thresholds: Floats) -> Floats:
    upward = np.exp(-np.cumsum(np.pad(thresholds, ((0, 0), (1, 0))), axis=1))
    both = np.hstack([upward, upward[:, ::-1]])
    weights: Floats = both[~np.isnan(both)]
    return weights


def _index_by_distance(pool: Pool) -> None:
    difficulty = pool.difficulty[: pool.size]
    cells = min(_CELLS_PER_ITEM * pool.size, _MOST_CELLS)
    cells_per_logit = cells / max(difficulty[-1] - difficulty[0], 1.0)
    cell_of_item = np.minimum((difficulty - difficulty[0]) * cells_per_logit, cells - 1).astype(int)
    run = np.cumsum(np.diff(difficulty, prepend=difficulty[0]) > TIE_MARGIN)
    pool.set(
        peak=np.full(pool.size, 0.25),
        steepness=1.0,
        scale_start=difficulty[0],
        cells_per_logit=cells_per_logit,
        cells=cells,
        first_in_cell=np.searchsorted(cell_of_item, np.arange(cells + 1)),
        first_equal=np.searchsorted(run, run),
        past_equal=np.searchsorted(run, run, side="right"),
    )


def _rank_by_information(pool: Pool) -> None:
    """Rank the items in each cell by the most information that they can have there.

    The second derivative of an item's log information is at least -¾ (slope × top)², which limits
    how far inside a cell it can rise above its values at the two edges.
    """
    edges, width = np.linspace(
        pool.difficulty[0] - _RANKED_MARGIN,
        pool.difficulty[pool.size - 1] + _RANKED_MARGIN,
        _RANKED_CELLS + 1,
        retstep=True,
    )
    span = (pool.slope * pool.top * width)[: pool.size]
    bulge = np.exp(np.minimum(3 / 32 * span**2, 600)) + 2 * TIE_MARGIN
    depth = min(pool.size, _RANKED_DEPTH)
    ranked, ceiling = np.empty((_RANKED_CELLS, depth), np.int32), np.empty((_RANKED_CELLS, depth))
    peak, batch = np.zeros(pool.size), max(1, 250_000 // pool.size)
    for first in range(0, _RANKED_CELLS, batch):
        cells = slice(first, first + batch)
        at_edges = information_of(pool, edges[first : first + batch + 1])
        bound = np.maximum(at_edges[:-1], at_edges[1:]) * bulge
        best = np.argpartition(-bound, depth - 1, axis=1)[:, :depth]
        order = np.argsort(-np.take_along_axis(bound, best, axis=1), axis=1)
        ranked[cells] = np.take_along_axis(best, order, axis=1)
        ceiling[cells] = np.take_along_axis(bound, ranked[cells], axis=1)
        peak = np.maximum(peak, at_edges.max(axis=0))
    pool.set(
        peak=peak,
        steepness=max(2 * math.sqrt(peak.max()), pool.slope.max(), 1.0),
        scale_start=edges[0],
        cells_per_logit=1 / width,
        cells=_RANKED_CELLS,
        depth=depth,
        ranked=ranked,
        ceiling=ceiling,
    )


@kernel
def _tabulate(pool: Pool, abilities: Floats, table: Floats) -> None:
    for index in range(len(abilities)):
        at = point(abilities[index])
        for slot in range(pool.size):
            table[index, slot] = information(pool, slot, at)
