"""What response codes mean: which score each one earns, and which ones cannot be scores at all."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import MOST_STEPS, Bank
from cat.compiled import kernel
from cat.errors import Problem, refuse, suggest
from itembank.formats.codes import parse_codes
from itembank.responses import MISSING, Answers, Codes, Responses

# The score that each of an item's codes earns.
Key = Mapping[int, int]

# Counts have a column for each code below this one, and a last column for all the rest.
HUGE = MOST_STEPS + 2
FEW_CODES = 12
MOST_SUGGESTIONS = 3
DECLARE_MISSING = "If it stands for no answer, say so with --missing (missing= in read_responses)."
IGNORE = "leave the column out with --ignore (ignore= in read_responses)"


def bank_rows(responses: Responses, bank: Bank) -> Ints:
    """Each item's row in the bank, which must have them all."""
    unknown = [item for item in responses.item_ids if item not in bank.index]
    spare = sorted(set(bank.ids) - set(responses.item_ids)) if unknown else []
    refuse(
        (
            Problem(
                "The bank has no item with this id.",
                f"{suggest(item, spare) if spare and k < MOST_SUGGESTIONS else ''} "
                f"Add a row for it, or if it is no item, {IGNORE}.".strip(),
                item,
            )
            for k, item in enumerate(unknown)
        ),
        responses.source,
    )
    return np.array([bank.index[item] for item in responses.item_ids], np.int64)


def declared_keys(bank: Bank, rows: Ints) -> dict[int, Key]:
    """The bank's keys by position in `rows`: an item's `codes`, or else its measured scores."""
    cells = bank.column("codes")
    return {
        item: parse_codes(cells[row]) or counting_key(0, int(bank.max_score[row]))
        for item, row in enumerate(rows.tolist())
        if cells[row] or bank.measured[row]
    }


def counting_key(origin: int, top: int) -> Key:
    """The key of codes that count up from `origin`, for scores 0 to `top`."""
    return {origin + score: score for score in range(top + 1)}


def count_codes(cells: Codes | Answers, items: int) -> Ints:
    """How often each item got each code, up to the highest that occurs."""
    width = (
        min(int((cells.codes if isinstance(cells, Answers) else cells).max(initial=0)), HUGE) + 1
    )
    if isinstance(cells, Answers):
        places = cells.items.astype(np.int64) * width + np.minimum(cells.codes, HUGE)
        return np.bincount(places, minlength=items * width).reshape(items, width)
    if width <= FEW_CODES:
        counts = np.empty((items, width), np.int64)
        _count_by_comparing(cells, counts)
        return counts
    return np.array([np.bincount(np.minimum(row, HUGE) + 1, None, width + 1)[1:] for row in cells])


@kernel
def _count_by_comparing(grid: Codes, counts: Ints) -> None:
    """A pass for each code compares many bytes at once, which beats counting into bins."""
    for item in range(len(grid)):
        for code in range(counts.shape[1]):
            count = np.int32(0)
            for person in range(grid.shape[1]):
                count = np.int32(count + (grid[item, person] == np.int8(code)))
            counts[item, code] = count


def apply_keys(responses: Responses, keys: Mapping[int, Key], counts: Ints) -> Responses:
    """Turn the codes of the items with keys into scores. A code that its key lacks is refused."""
    scores = np.full((len(counts), counts.shape[1] + 1), MISSING, np.int8)
    scores[:, :-1] = np.arange(counts.shape[1])
    unchanged = scores.copy()
    for item, key in keys.items():
        scores[item, :-1] = [key.get(code, MISSING) for code in range(counts.shape[1])]
        scores[item, HUGE:] = MISSING

    def describe(item: int) -> tuple[str, str]:
        known = ", ".join(map(str, sorted(keys[item])))
        remedy = f'{DECLARE_MISSING} If it is an answer, list it in the bank\'s "codes" column.'
        return f"is not one of the item's codes ({known})", remedy

    unknown = (scores[:, :-1] == MISSING) & (counts > 0)
    reasons = {item: describe(item) for item in np.flatnonzero(unknown.any(axis=1)).tolist()}
    refuse(code_problems(responses, unknown, reasons), responses.source)
    cells = responses.cells
    if (scores == unchanged)[:, :-1][counts > 0].all():
        return responses
    if isinstance(cells, Answers):
        codes = scores[cells.items, np.minimum(cells.codes, HUGE)]
        return replace(responses, cells=cells._replace(codes=codes))
    grid = np.array(
        [table.take(np.minimum(row, HUGE)) for table, row in zip(scores, cells, strict=True)]
    )
    return replace(responses, cells=grid)


def code_problems(
    responses: Responses, wrong: Flags, reasons: Mapping[int, tuple[str, str]]
) -> Iterator[Problem]:
    """A problem for each item and code that `wrong` marks, at the first place where it stands."""
    if not reasons:
        return
    answers = responses.answers
    found = np.flatnonzero(wrong[answers.items, np.minimum(answers.codes, HUGE)])
    kinds = answers.items[found].astype(np.int64) * (HUGE + 1)
    kinds += np.minimum(answers.codes[found], HUGE)
    _, firsts, times = np.unique(kinds, return_index=True, return_counts=True)
    for answer, count in sorted(zip(found[firsts].tolist(), times.tolist(), strict=True)):
        what, remedy = reasons[int(answers.items[answer])]
        again = f" It stands in {count:,} rows." if count > 1 else ""
        yield Problem(f"{answers.codes[answer]} {what}.{again}", remedy, responses.place(answer))
