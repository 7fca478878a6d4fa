"""Reading a file's codes as scores for calibration, where no bank need say what they mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import MOST_STEPS, Bank
from cat.errors import Problem, refuse
from itembank import coding
from itembank.questions.kinds import Rating
from itembank.questions.question import question_of
from itembank.responses import Responses

# This many unused codes cut a code off from those below. One is enough for the usual stand-ins.
WIDE_GAP = 3
STAND_INS = (9, 99)
# A stray code is used by no item more than a handful of times, and is this much rarer than the
# code at that end of the scale, which at least this share of the items use.
HANDFUL = 5
RARER = 20
AGREEING = 0.75


@dataclass(frozen=True, eq=False)
class Scores:
    """Responses whose codes are scores from 0, with how often each item got each, and its top.

    `origin` is the code that scored 0, except on the items whose codes the bank `declared`.
    """

    responses: Responses
    counts: Ints
    tops: Ints
    origin: int
    declared: Flags


def read_scores(responses: Responses, bank: Bank | None) -> Scores:
    """Decide whether the file counts from 0 or 1, and refuse whatever is plainly not a score."""
    size = len(responses.item_ids)
    counts = coding.count_codes(responses.cells, size)
    keys: dict[int, coding.Key] = {}
    tops = np.zeros(size, np.int64)
    if bank is not None:
        rows = coding.bank_rows(responses, bank)
        keys = coding.declared_keys(bank, rows)
        tops[:] = [0 if item in keys else _question_top(bank, row) for item, row in enumerate(rows)]
    declared = np.zeros(size, bool)
    declared[list(keys)] = True
    used = (counts > 0) & ~declared[:, None]
    known = declared | (tops > 0)
    refuse(_suspects(responses, counts * ~known[:, None]), responses.source)

    from_0 = used[:, 0].any() or any(0 in key for key in keys.values())
    origin = int(used.any() and not from_0)
    tops = np.where(known, tops, np.maximum(highest(used) - origin, 0))
    for item, key in keys.items():
        tops[item] = max(key.values())
    for item in np.flatnonzero(~declared & (known | bool(origin))).tolist():
        keys[item] = coding.counting_key(origin, tops[item])
    if keys:
        responses = coding.apply_keys(responses, keys, counts)
        counts = coding.count_codes(responses.cells, size)
    padded = np.zeros((size, max(tops.max(), 1) + 1), np.int64)
    padded[:, : counts.shape[1]] = counts
    return Scores(responses, padded, tops, origin, declared)


def highest(used: Flags) -> Ints:
    """The last category that each item uses, or 0."""
    return np.asarray((used * np.arange(used.shape[1])).max(axis=1))


def _question_top(bank: Bank, row: int) -> int:
    """The top score that an item's question can earn, or 0 if it has no question."""
    question = question_of(bank, row)
    return len(question.options) - 1 if isinstance(question, Rating) else int(question is not None)


def _suspects(responses: Responses, counts: Ints) -> Iterator[Problem]:
    """Columns that are no items, and codes that stand apart from the scale."""
    ids, used = responses.item_ids, counts > 0
    if used.shape[1] <= 2 or not used.any():
        return
    apart = _apart(used)
    odd = _on_another_scale(used & ~apart)
    remedy = f'If it is one, list its "codes" in a --bank; otherwise {coding.IGNORE}.'
    for item in np.flatnonzero(odd):
        message = "This column's values are not on the items' scale, so it seems to be no item."
        yield Problem(message, remedy, ids[item])
    apart &= ~odd[:, None]
    what = "stands apart from the codes of the scale"
    remedy = f"{coding.DECLARE_MISSING} If it is no item, {coding.IGNORE}."
    reasons = dict.fromkeys(np.flatnonzero(apart.any(axis=1)).tolist(), (what, remedy))
    yield from coding.code_problems(responses, apart, reasons)
    stray = _strays(counts * ~(apart | odd[:, None]))
    what = "is outside the range of the other items, and so rare that it seems to be a slip"
    remedy = (
        f"Correct it. {coding.DECLARE_MISSING} "
        'If it is an answer, list the "codes" of the items in a --bank.'
    )
    reasons = dict.fromkeys(np.flatnonzero(stray.any(axis=1)).tolist(), (what, remedy))
    yield from coding.code_problems(responses, stray, reasons)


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


def _on_another_scale(used: Flags) -> Flags:
    """The columns that start and end above all that start lowest, or those if they are fewer."""
    present = used.sum(axis=1) > 0
    if not present.any():
        return np.zeros(len(used), bool)
    bottoms, tops = used.argmax(axis=1), highest(used)
    lowest = present & (bottoms == bottoms[present].min())
    above = present & ~lowest & (tops > tops[lowest].max())
    return np.asarray(lowest if above.sum() > (present & ~above).sum() else above)
