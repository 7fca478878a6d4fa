"""Reading a file's codes as scores for calibration, where no bank need say what they mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import MOST_STEPS, Bank
from cat.errors import Problem, refuse
from itembank.calibration.banking.recording import cells_to_record, conflicts
from itembank.calibration.screening.direction import Directions, directions, unproven_ratings
from itembank.calibration.screening.suspects import AGREEING, highest, suspects
from itembank.codes import coding
from itembank.codes.choices import choice_keys, give_key, refuse_unkeyed, undecided_numbers
from itembank.codes.marking import mark_by_bank
from itembank.codes.recoding import adjusted
from itembank.interfaces import option
from itembank.questions.question import question_of
from itembank.responses import Key, Responses, name_some


@dataclass(frozen=True, eq=False)
class Scores:
    """Responses whose codes are scores from 0, with how often each item got each, and its top.

    `origin` is the code that scored 0, except on the items whose codes were `declared`. `record`
    has the cells, by column and item, that let a bank read later files the same way. `notes` says
    what was done to the codes, and `dropped` which items were left out.
    """

    responses: Responses
    counts: Ints
    tops: Ints
    origin: int
    declared: Flags
    record: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


def read_scores(responses: Responses, bank: Bank | None) -> Scores:
    """Decide whether the file counts from 0 or 1, recode it, and refuse what is not a score."""
    responses, marking_notes = mark_by_bank(responses, bank)
    ids, recoding = responses.item_ids, responses.recoding
    counts = coding.count_codes(responses.cells, len(ids))
    banked: dict[int, Key] = {}
    tops = np.zeros(len(ids), np.int64)
    if bank is not None:
        rows = coding.bank_rows(responses, bank)
        banked = coding.declared_keys(responses, bank, rows, counts)
        tops[:] = [0 if k in banked else _question_top(bank, row) for k, row in enumerate(rows)]
    choices = choice_keys(responses, counts, bank)
    if bank is not None:
        refuse(undecided_numbers(responses, counts, bank, choices), responses.source)
    own = coding.own_keys(responses)
    refuse_unkeyed(responses, choices | own)
    keys = banked | choices | own
    declared = np.zeros(len(ids), bool)
    declared[list(keys)] = True
    used = (counts > 0) & ~declared[:, None]
    known = declared | (tops > 0)
    refuse(suspects(responses, _joined(responses, counts) * ~known[:, None]), responses.source)

    from_0 = responses.scored or used[:, 0].any() or any(0 in key for key in keys.values())
    # Choices count from 1 whatever the scores beside them do, and those may all be 1.
    origin = int(used[:, 2 if choices else 0 :].any() and not from_0)
    tops = np.where(known, tops, np.maximum(highest(used) - origin, 0))
    asked = recoding.reverse | recoding.collapse.keys()
    for item in np.flatnonzero(~declared).tolist():
        if ids[item] in recoding.reverse and not known[item]:
            keys[item] = coding.counting_key(origin, _top_to_reverse(tops[item], tops[~known]))
        elif known[item] or origin or ids[item] in asked:
            keys[item] = coding.counting_key(origin, tops[item])
    for item, key in keys.items():
        keys[item] = adjusted(key, ids[item], recoding)
        tops[item] = max(keys[item].values())
    refuse(_unjoined(responses, counts), responses.source)
    if bank is not None:
        refuse(conflicts(responses, bank, keys, banked, choices), responses.source)

    scored = responses
    if keys or responses.zeros is not None:
        scored = coding.apply_keys(responses, keys, counts)
        counts = coding.count_codes(scored.cells, len(ids))
    padded = np.zeros((len(ids), max(tops.max(), 1) + 1), np.int64)
    padded[:, : counts.shape[1]] = counts
    changed = {item: key for item, key in keys.items() if key != banked.get(item)}
    record = {} if responses.scored else cells_to_record(responses, bank, changed, banked, choices)
    scores = Scores(scored, padded, tops, origin, declared, record, (), recoding.dropped)
    found = directions(scored, tops)
    refuse(_misdirected(scores, found), responses.source)
    if not responses.scored:
        unproven = unproven_ratings(scored, tops, origin) & ~known
        refuse(_unproven(responses, unproven, origin, tops), responses.source)
    return replace(scores, notes=(*marking_notes, *_notes(responses, choices, found)))


def _question_top(bank: Bank, row: int) -> int:
    """The top score that an item's question can earn, or 0 if it has no question."""
    question = question_of(bank, row)
    return question.max_score if question else 0


def _joined(responses: Responses, counts: Ints) -> Ints:
    """The counts, with each code that is to be joined as common as the commonest of its set."""
    if not responses.recoding.collapse:
        return counts
    counts = counts.copy()
    for position, item in enumerate(responses.item_ids):
        for group in responses.recoding.collapse.get(item, ()):
            codes = [code for code in group if code < counts.shape[1]]
            counts[position, codes] = counts[position, codes].max(initial=0)
    return counts


def _unjoined(responses: Responses, counts: Ints) -> Iterator[Problem]:
    for group in {group for groups in responses.recoding.collapse.values() for group in groups}:
        if counts.shape[1] <= min(*group, MOST_STEPS):
            message = f"No answer is as high as {min(group)}."
            remedy = "Name the codes as the file has them."
            yield Problem(message, remedy, "collapse", code="invalid_value")


def _top_to_reverse(own: int, tops: Ints) -> int:
    """A rating is reversed on the scale that the items share, even if no one used its top."""
    shared = tops.max()
    return int(shared if own > 1 and (tops == shared).mean() >= AGREEING else max(own, 1))


def _misdirected(scores: Scores, found: Directions) -> Iterator[Problem]:
    """Declared codes are believed. A few right/wrong items that fall earn only a note."""
    choices, falling = found.choices & ~scores.declared, found.falling & ~scores.declared
    if choices.any():
        yield Problem(
            "Mean ability does not rise with the code, so the numbers seem to be the options that "
            f"people chose, not ratings: {_named(scores.responses, choices)}.",
            f"If so, {give_key()}. If they are ratings, say so with {option('codes')}, "
            "such as 1|2|3|4.",
            code="suspect_scoring",
        )
    if 4 * falling.sum() < len(falling):
        falling &= scores.tops > 1
    if falling.any():
        names = np.array(scores.responses.item_ids)[falling].tolist()
        yield Problem(
            f"These items' scores fall as the others' rise: {_named(scores.responses, falling)}.",
            f"If they are worded the other way round, give {option('reverse', names)}. "
            f"Or leave them out with {option('drop')}, or confirm their codes with "
            f"{option('codes')}. If the codes are choices, {give_key()}.",
            code="suspect_scoring",
        )


def _unproven(responses: Responses, items: Flags, origin: int, tops: Ints) -> Iterator[Problem]:
    if items.any():
        codes = "|".join(str(origin + score) for score in range(tops[items].max() + 1))
        yield Problem(
            "These answers do not show that ability rises with the code, so the numbers may be "
            f"the options that people chose: {_named(responses, items)}.",
            f"If so, {give_key()}. If they are ratings, say so with {option('codes', codes)}, and "
            f"name any that are worded the other way round with {option('reverse')}.",
            code="suspect_scoring",
        )


def _notes(responses: Responses, choices: Mapping[int, Key], found: Directions) -> Iterator[str]:
    ids, recoding = responses.item_ids, responses.recoding
    done = {
        "Scored from the choices that people made": [ids[item] for item in sorted(choices)],
        "Reversed": [item for item in ids if item in recoding.reverse],
        "Categories joined": [item for item in ids if item in recoding.collapse],
        "Dropped": recoding.dropped,
    }
    yield from (f"{what}: {name_some(items)}." for what, items in done.items() if items)
    if responses.zeros is not None:
        yield f"{responses.zeros.shape[1]:,} omitted or spoilt answers score 0."
    if found.falling.any():
        yield (
            "Abler people score lower on these items, so check their key or wording: "
            f"{_named(responses, found.falling)}."
        )


def _named(responses: Responses, items: Flags) -> str:
    return name_some([responses.item_ids[item] for item in np.flatnonzero(items)])
