"""Codes and columns that are plainly not scores: stand-ins, slips, and facts about the person."""

from collections.abc import Iterator

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import MOST_STEPS
from cat.errors import Problem
from itembank.calibration.screening.direction import sample_grid
from itembank.codes import coding
from itembank.interfaces import option
from itembank.responses import Responses, declare_missing, ignore_it

# This many unused codes cut a code off from those below. One is enough for the usual stand-ins.
WIDE_GAP = 3
STAND_INS = (9, 99)
# A stray code is used by no item more than a handful of times, and is this much rarer than the
# code at that end of the scale, which at least this share of the items use.
HANDFUL = 5
RARER = 20
AGREEING = 0.75
# With fewer answers than this, an item can well leave both ends of its scale unused.
ENOUGH_ANSWERS = 100
# A column may be a total if its top is this many times the usual item's.
TOTAL_TOP = 1.5


def highest(used: Flags) -> Ints:
    """The last category that each item uses, or 0."""
    return np.asarray((used * np.arange(used.shape[1])).max(axis=1))


def suspects(responses: Responses, counts: Ints) -> Iterator[Problem]:
    """Columns that are no items, and codes that stand apart from the scale."""
    ids, used = responses.item_ids, counts > 0
    if used.shape[1] <= 2 or not used.any():
        return
    apart = _apart(used)
    totals = _totals(responses, highest(used))
    for item in np.flatnonzero(totals):
        message = "This column is the sum of others, so it is a total and no item."
        remedy = f"To calibrate the items, {ignore_it()}."
        yield Problem(message, remedy, ids[item], code="unexpected_column")
    odd = _on_another_scale(counts * ~apart)
    remedy = f"If it is one, list its codes with {option('codes')}; otherwise {ignore_it()}."
    for item in np.flatnonzero(odd & ~totals):
        message = "This column's values are not on the items' scale, so it seems to be no item."
        yield Problem(message, remedy, ids[item], code="unexpected_column")
    odd |= totals
    apart &= ~odd[:, None]
    what = "stands apart from the codes of the scale"
    remedy = f"{declare_missing()} If it is no item, {ignore_it()}."
    reasons = dict.fromkeys(np.flatnonzero(apart.any(axis=1)).tolist(), (what, remedy))
    yield from coding.code_problems(responses, apart, reasons)
    stray = _strays(counts * ~(apart | odd[:, None]))
    what = "is outside the range of the other items, and so rare that it seems to be a slip"
    remedy = f"Correct it. {declare_missing()} If it is an answer, list it with {option('codes')}."
    reasons = dict.fromkeys(np.flatnonzero(stray.any(axis=1)).tolist(), (what, remedy))
    yield from coding.code_problems(responses, stray, reasons)


def _totals(responses: Responses, tops: Ints) -> Flags:
    """The columns that equal the sum of a run of others, as a total or a subscale's score does."""
    long = tops > TOTAL_TOP * np.median(tops[tops > 0])
    grid = sample_grid(responses) if long.any() else None
    if grid is None:
        return np.zeros_like(long)
    # Random weights for the persons turn a column into one number, and keep sums as sums.
    weights = np.random.default_rng(0).integers(2**62, size=grid.shape[1], dtype=np.uint64)
    marks = np.maximum(grid, 0).astype(np.uint64) @ weights
    running = np.cumsum(np.insert(marks[~long], 0, 0))
    for item in np.flatnonzero(long):
        varied = len(np.unique(grid[item][grid[item] > 0])) > 1
        long[item] = varied and np.isin(running + marks[item], running).any()
    return np.asarray(long)


def _strays(counts: Ints) -> Flags:
    """Rare codes past either end of a scale that the items share. Unequal items share none."""
    used, codes = counts > 0, np.arange(counts.shape[1])
    stray = np.zeros_like(used)
    common = np.flatnonzero(counts.max(axis=0) > HANDFUL)
    if len(common) < 2:
        return stray
    items = used.any(axis=1).sum()
    for end, past in ((common[-1], codes > common[-1]), (common[0], codes < min(common[0], 1))):
        shared = used[:, end].sum() >= AGREEING * items
        few_items = 2 * used[:, past].any(axis=1).sum() < items
        if shared and few_items and RARER * counts[:, past].sum() <= counts[:, end].sum():
            stray |= used & past
    return stray


def _apart(used: Flags) -> Flags:
    """The codes that lie past a gap in their own item and above the usual item's top."""
    codes = np.arange(used.shape[1])
    latest = np.maximum.accumulate(used * codes, axis=1)
    gaps = np.diff(latest, axis=1, prepend=0) - 1
    breaks = (gaps >= WIDE_GAP) | ((gaps > 0) & np.isin(codes, STAND_INS))
    # A long scale may well be unused at its foot.
    breaks &= (np.cumsum(used, axis=1) > 1) | (used.sum(axis=1) == 1)[:, None]
    past = np.logical_or.accumulate(breaks, axis=1) | (codes > MOST_STEPS)
    usual_top = np.median(highest(used & ~past)[used.any(axis=1)])
    return np.asarray(used & past & (codes > usual_top))


def _on_another_scale(counts: Ints) -> Flags:
    """The columns that start and end above all that start lowest, or those if they are fewer."""
    used = counts > 0
    present = used.any(axis=1)
    if not present.any():
        return np.zeros(len(used), bool)
    bottoms, tops = used.argmax(axis=1), highest(used)
    lowest = present & (bottoms == bottoms[present].min())
    above = present & ~lowest & (tops > tops[lowest].max())
    if above.sum() > (present & ~above).sum():
        odd, shared = lowest, tops - bottoms[present & ~lowest].min() + 1
    else:
        odd, shared = above, tops[lowest].max() - bottoms + 1
    return np.asarray(odd & ((shared <= 1) | (counts.sum(axis=1) >= ENOUGH_ANSWERS)))
