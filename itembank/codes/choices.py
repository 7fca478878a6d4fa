"""Scoring the options that people chose, against a key or a bank's questions."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from cat.arrays import Ints
from cat.bank import Bank
from cat.errors import Problem, refuse
from itembank.codes.repeated_keys import (
    codes_in_force,
    count_options,
    is_keyed_choice,
    repeated_keys,
)
from itembank.formats.codes import parse_codes
from itembank.formats.notes import note
from itembank.formats.responses.answer_key import right_choices
from itembank.interfaces import option
from itembank.questions.kinds import Single
from itembank.questions.question import question_of
from itembank.responses import Key, Responses, ignore_it, name_some

# A choice up to E or 5 is always an option, even if it is never the right one.
_USUAL_OPTIONS = 5
_FIRST_TWO = ("A", "B", "1", "2")


def choice_keys(responses: Responses, counts: Ints, bank: Bank | None) -> dict[int, Key]:
    """The keys, by position, of the items whose codes are choices.

    Those are the items that have a key of their own, are answered in letters, or have a key in the
    bank and are answered in numbers that cannot be scores.
    """
    numbered: list[str] = []
    if bank is not None:
        refuse(_contradicted(responses, bank))
        numbered = _numbered_choices(responses, counts, bank)
    rights = dict(responses.recoding.key)
    wanted = {*responses.lettered, *numbered} - {*rights, *responses.recoding.codes}
    if not wanted and not rights:
        return {}
    place = {item: position for position, item in enumerate(responses.item_ids)}
    keys: dict[int, Key] = {}
    if bank is not None:
        for item in wanted & place.keys() & bank.index.keys():
            if isinstance(question := question_of(bank, bank.index[item]), Single):
                scores = (question.score(option.id) for option in question.options)
                keys[place[item]] = dict(enumerate(scores, 1))
            elif question:
                continue
            elif right := bank.column("key")[bank.index[item]]:
                rights |= right_choices({item: right})
            elif (codes := parse_codes(bank.column("codes")[bank.index[item]])) and min(codes):
                keys[place[item]] = codes
    for lettered in (True, False):
        alike = {
            place[item]: right
            for item, right in rights.items()
            if item in place and (item in responses.lettered) == lettered
        }
        keys |= _against(alike, counts)
    return keys


def _keyed_numbers(responses: Responses, bank: Bank) -> dict[int, int]:
    """The bank's rows, by position, of its keyed choices that are answered in numbers."""
    if responses.scored or bank.columns.keys().isdisjoint(("key", "credit")):
        return {}
    settled = responses.lettered.union(responses.recoding.codes)
    return {
        position: row
        for position, item in enumerate(responses.item_ids)
        if item not in settled and is_keyed_choice(bank, row := bank.index[item])
    }


def _contradicted(responses: Responses, bank: Bank) -> Iterator[Problem]:
    for row in _keyed_numbers(responses, bank).values():
        item, codes = bank.ids[row], parse_codes(codes_in_force(bank)[row])
        if codes and item not in responses.recoding.key and contradicts_key(bank, row, codes):
            yield disagreement(item)


def _uncoded(rows: Mapping[int, int], bank: Bank) -> dict[int, int]:
    return {position: row for position, row in rows.items() if not codes_in_force(bank)[row]}


def _numbered_choices(responses: Responses, counts: Ints, bank: Bank) -> list[str]:
    """The items whose numbers are the options that people chose. A file has one way for them all.

    Scores count from 0 and stop at an item's top. Those of 1 and 2 may still be wrong and right,
    unless the items have two options and measures, whose scores the bank says count from 0.
    """
    rows = _uncoded(_keyed_numbers(responses, bank), bank)
    used = np.flatnonzero(counts[list(rows)].any(axis=0)).tolist()
    if not used or 0 in used:
        return []
    if repeated_keys(bank).isdisjoint(rows.values()):
        if used == [1] and not responses.recoding.key:
            note(f"Every answer is 1, and so scores 1. For option A, give {option('key')}.")
        if not any(counts[k, _top_score(bank, row) + 1 :].any() for k, row in rows.items()):
            return []
        is_measured = bank.measured[list(rows.values())].any()
        if max(used) < 3 and not (is_measured and _have_two_options(bank, rows.values())):
            return []
    return [bank.ids[row] for row in rows.values()]


def _top_score(bank: Bank, row: int) -> int:
    if bank.measured[row]:
        return int(bank.max_score[row])
    return question.max_score if (question := question_of(bank, row)) else 1


def _have_two_options(bank: Bank, rows: Collection[int]) -> bool:
    keys = bank.column("key")
    return all(count_options(bank, row) < 3 and keys[row].upper() in _FIRST_TWO for row in rows)


def undecided_numbers(
    responses: Responses, counts: Ints, bank: Bank, choices: Collection[int]
) -> Iterator[Problem]:
    """On keyed items with two options, 1 and 2 may be A and B, or wrong and right."""
    rows = _uncoded(_keyed_numbers(responses, bank), bank)
    rows = {position: row for position, row in rows.items() if position not in choices}
    used = np.flatnonzero(counts[list(rows)].any(axis=0)).tolist()
    if used == [1, 2] and _have_two_options(bank, rows.values()):
        yield Problem(
            "The numbers 1 and 2 may be the options A and B, or wrong and right: "
            f"{name_some([bank.ids[row] for row in rows.values()])}.",
            f"For options, {give_key()}. For wrong and right, give {option('codes', '1|2')}.",
            code="ambiguous_input",
        )


def contradicts_key(bank: Bank, row: int, codes: Key) -> bool:
    """Whether these codes list an item's options, and score them otherwise than its key does."""
    options = count_options(bank, row)
    # The options may be numbered from 0, and other codes may stand for answers that score 0.
    first = 0 if 0 in codes and options and options not in codes else 1
    is_listed = {first, first + 1, first + 2} <= codes.keys()
    if not is_listed or len(codes) == len(set(codes.values())) or not is_keyed_choice(bank, row):
        return False
    if isinstance(question := question_of(bank, row), Single):
        scores = enumerate((question.score(one.id) for one in question.options), first)
        return any(codes.get(code, 0) != score for code, score in scores)
    right = right_choices({bank.ids[row]: bank.column("key")[row]}).get(bank.ids[row])
    return max(codes.values()) == 1 and right not in (None, {c for c in codes if codes[c]})


def disagreement(item: str) -> Problem:
    """The problem of codes that contradict a key."""
    message = "The codes score the options otherwise than the bank's key does."
    remedy = "Correct the key if it is wrong, and clear the codes: 1 then stands for A, 2 for B, …."
    return Problem(message, remedy, f"{item}, codes", code="scoring_mismatch")


def refuse_unkeyed(responses: Responses, keyed: Collection[int]) -> None:
    """Refuse the items that are answered in letters, other than those at these positions."""
    if responses.lettered:
        bare = [
            item
            for position, item in enumerate(responses.item_ids)
            if item in responses.lettered and position not in keyed
        ]
        message = f"These are answered in letters, and have no key: {name_some(bare)}."
        remedy = f"For an item, {give_key()}; otherwise {ignore_it()}."
        refuse(
            [Problem(message, remedy, code="missing_answer_key")] if bare else [], responses.source
        )


def _against(rights: Mapping[int, frozenset[int]], counts: Ints) -> dict[int, Key]:
    """The options are the file's unbroken run of codes, so that a 9 or an X is not just wrong."""
    if not rights:
        return {}
    right = frozenset[int]().union(*rights.values())
    used = set(np.flatnonzero(counts[list(rights)].any(axis=0)).tolist())
    last = max([*right, *(code for code in used if code <= _USUAL_OPTIONS), 2])
    while last + 1 in used:
        last += 1
    options = range(min(*right, 1), last + 1)
    return {item: {code: int(code in own) for code in options} for item, own in rights.items()}


def give_key() -> str:
    return f"give the right choices with {option('key')} or in a row labelled KEY"
