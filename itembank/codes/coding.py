"""What response codes mean: which score each one earns, and which ones cannot be scores at all."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import MOST_STEPS, Bank
from cat.compiled import kernel
from cat.errors import Problem, refuse, suggest
from itembank.codes.choices import give_key
from itembank.codes.repeated_keys import codes_in_force, numbers_options
from itembank.formats.codes import format_letter, parse_codes
from itembank.interfaces import option
from itembank.responses import (
    MISSING,
    Answers,
    Codes,
    Key,
    Recoding,
    Responses,
    declare_missing,
    ignore_it,
)

# Counts have a column for each code below this one, and a last column for all the rest.
HUGE = MOST_STEPS + 2
FEW_CODES = 12
MOST_SUGGESTIONS = 3


def bank_rows(responses: Responses, bank: Bank) -> Ints:
    """Each item's row in the bank, which must have them all."""
    unknown = [item for item in responses.item_ids if item not in bank.index]
    spare = sorted(set(bank.ids) - set(responses.item_ids)) if unknown else []
    refuse(
        (
            Problem(
                "The bank has no item with this id.",
                f"{suggest(item, spare) if spare and k < MOST_SUGGESTIONS else ''} "
                f"Add a row for it, or if it is no item, {ignore_it()}.".strip(),
                item,
                code="unknown_item",
            )
            for k, item in enumerate(unknown)
        ),
        responses.source,
    )
    return np.array([bank.index[item] for item in responses.item_ids], np.int64)


def declared_keys(responses: Responses, bank: Bank, rows: Ints, counts: Ints) -> dict[int, Key]:
    """The bank's keys by position in `rows`: an item's `codes`, or else its measured scores.

    Codes that are scores already are not put through the item's `codes` a second time. Nor are
    0s and 1s, where the `codes` number the options.
    """
    cells = codes_in_force(bank)
    keys: dict[int, Key] = {
        item: parse_codes(cells[row]) or counting_key(0, int(bank.max_score[row]))
        for item, row in enumerate(rows.tolist())
        if cells[row] or bank.measured[row]
    }
    if responses.scored:
        return {item: counting_key(0, max(key.values())) for item, key in keys.items()}
    options = [item for item, key in keys.items() if numbers_options(key)]
    if counts[options, 0].any() and not counts[options, 2:].any():
        keys |= dict.fromkeys(options, counting_key(0, 1))
    return keys


def own_keys(responses: Responses) -> dict[int, Key]:
    """The keys, by position, of the items whose codes were declared as they were read."""
    codes = responses.recoding.codes
    return {k: codes[item] for k, item in enumerate(responses.item_ids) if item in codes}


def counting_key(origin: int, top: int) -> Key:
    """The key of codes that count up from `origin`, for scores 0 to `top`."""
    return {origin + score: score for score in range(top + 1)}


def count_codes(cells: Codes | Answers, items: int, huge: int = HUGE) -> Ints:
    """How often each item got each code, up to the highest that occurs, or to `huge` and over."""
    top = min(int((cells.codes if isinstance(cells, Answers) else cells).max(initial=0)), huge)
    width = top + 1
    if isinstance(cells, Answers):
        places = cells.items.astype(np.int64) * width + np.minimum(cells.codes, top)
        return np.bincount(places, minlength=items * width).reshape(items, width)
    if width <= FEW_CODES:
        counts = np.empty((items, width), np.int64)
        _count_by_comparing(cells, counts)
        return counts
    clipped = (np.minimum(row, top).astype(np.int64) for row in cells)
    return np.array([np.bincount(row + 1, None, width + 1)[1:] for row in clipped])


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
    cells = responses.cells
    if counts.shape[1] > HUGE:
        largest = max(map(max, keys.values()), default=0)
        counts = count_codes(cells, len(counts), max(largest + 1, HUGE))
    top = counts.shape[1] - 1
    scores = np.full((len(counts), top + 2), MISSING, np.int8)
    scores[:, :-1] = np.minimum(np.arange(top + 1), HUGE)
    for item, key in keys.items():
        scores[item, :-1] = [key.get(code, MISSING) for code in range(top + 1)]
    unknown = (scores[:, :-1] == MISSING) & (counts > 0)
    faulty = np.flatnonzero(unknown.any(axis=1)).tolist()
    reasons = {item: _not_listed(responses, item, keys[item]) for item in faulty}
    refuse(code_problems(responses, unknown, reasons), responses.source)
    if responses.zeros is None and (scores[:, :-1] == np.arange(top + 1))[counts > 0].all():
        return responses
    if isinstance(cells, Answers):
        cells = cells._replace(codes=scores[cells.items, np.minimum(cells.codes, top)])
    else:
        rows = zip(scores, cells, strict=True)
        cells = np.array([table.take(np.minimum(row, top)) for table, row in rows])
    scored = replace(
        responses,
        cells=cells,
        lettered=frozenset(),
        zeros=None,
        recoding=Recoding(),
        scored=True,
        raw=responses,
        submitted=None,
    )
    return scored if responses.zeros is None else _with_zeros(scored, responses.zeros)


def _with_zeros(scores: Responses, zeros: Ints) -> Responses:
    persons, items = zeros
    cells = scores.cells
    if not isinstance(cells, Answers):
        cells[items, persons] = 0
        return scores
    whole = Responses.from_answers(
        np.concatenate([cells.persons(), persons]),
        np.concatenate([cells.items, items]),
        np.concatenate([cells.codes, np.zeros(len(items), np.int8)]),
        scores.item_ids,
        scores.person_ids,
        scores.source,
    )
    return replace(scores, cells=whole.cells, lines=None)


def _not_listed(responses: Responses, item: int, key: Key) -> tuple[str, str]:
    known = ", ".join(_shown(responses, item, code) for code in sorted(key))
    name = responses.item_ids[item]
    if name in responses.lettered or name in responses.recoding.key:
        remedy = f"{declare_missing()} If it is to score 0, use {option('wrong')}."
        return f"is not one of the item's choices ({known})", remedy
    remedy = f'{declare_missing()} If it is an answer, list it in the bank\'s "codes" column.'
    if max(key.values()) == 1:
        remedy += f" If the numbers are choices, {give_key()}."
    return f"is not one of the item's codes ({known})", remedy


def _shown(responses: Responses, item: int, code: int) -> str:
    return format_letter(code) if responses.item_ids[item] in responses.lettered else str(code)


def code_problems(
    responses: Responses, wrong: Flags, reasons: Mapping[int, tuple[str, str]]
) -> Iterator[Problem]:
    """A problem for each item and code that `wrong` marks, at the first place where it stands."""
    if not reasons:
        return
    answers, width = responses.answers, wrong.shape[1]
    codes = np.minimum(answers.codes, width - 1)
    found = np.flatnonzero(wrong[answers.items, codes])
    kinds = answers.items[found].astype(np.int64) * width + codes[found]
    _, firsts, times = np.unique(kinds, return_index=True, return_counts=True)
    for answer, count in sorted(zip(found[firsts].tolist(), times.tolist(), strict=True)):
        item = int(answers.items[answer])
        what, remedy = reasons[item]
        again = f" It stands in {count:,} rows." if count > 1 else ""
        code = _shown(responses, item, int(answers.codes[answer]))
        message = f"{code} {what}.{again}"
        yield Problem(message, remedy, responses.place(answer), code="invalid_response")
