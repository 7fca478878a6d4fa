"""Checking a file's scores against the bank's keys, where it has the responses beside them.

A letter means nothing once the options have been moved or reworded. So the server's export gives
each response a `wording`: a checksum of the prompt with each chosen option, or with what was typed.
A response that the bank's question bears out is marked again. For any other, the user is asked.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from cat.arrays import Flags, Ints
from cat.bank import Bank
from cat.errors import InputError, Problem
from itembank.codes.repeated_keys import codes_in_force, has_key
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.codes import format_letter, parse_code, parse_letter
from itembank.formats.responses.answer_key import right_choices
from itembank.formats.tables.cells import LIST_SEPARATOR
from itembank.interfaces import option
from itembank.questions.kinds import Multiple
from itembank.questions.question import Question, question_of
from itembank.responses import MISSING, Responses, Rows, Submitted, name_some


class Mark(NamedTuple):
    """A response's code, which is `certain` if the bank has the very question that was answered."""

    code: int = MISSING
    certain: bool = False


def wording_of(question: Question, response: str) -> str:
    """The checksums of a response, as a table shows it, to this question."""
    if not (question.options and response):
        return _checksum(question, response)
    words = {one.id: one.markdown for one in question.options}
    chosen = response.split(LIST_SEPARATOR)
    return LIST_SEPARATOR.join(_checksum(question, words[letter]) for letter in chosen)


def mark_by_bank(responses: Responses, bank: Bank | None) -> tuple[Responses, list[str]]:
    """The responses with the scores that the bank's keys give, and notes on any that changed."""
    submitted = responses.submitted
    if submitted is None or bank is None:
        return responses, []
    keyed = np.array([_goes_by_key(responses, bank, item) for item in responses.item_ids])
    if not keyed.any():
        return responses, []
    answers = responses.answers
    texts, wordings = _beside_answers(responses, submitted)
    stated = (texts > 0) | (wordings > 0)
    checked = np.flatnonzero(keyed[answers.items] & stated)
    codes, certain = np.full(len(stated), MISSING, np.int64), np.zeros(len(stated), np.bool_)
    codes[checked], certain[checked] = _marks(
        responses, bank, submitted, answers.items[checked], texts[checked], wordings[checked]
    )
    differs = (codes != MISSING) & (codes != answers.codes)
    if not differs.any():
        return responses, []

    affected = np.isin(answers.items, answers.items[differs])
    doubtful = affected & stated & ~certain
    if doubtful.any() and not submitted.trusted:
        raise InputError(_doubt(_names(responses, doubtful), submitted), responses.source)
    unmarked = affected & (codes == MISSING)
    marked = answers._replace(codes=np.where(differs, codes, answers.codes).astype(np.int8))
    lines = None if responses.lines is None else responses.lines[~unmarked]
    notes = [
        f"The file and the bank differ on {np.count_nonzero(differs):,} of the answers, which are "
        f"marked again by the bank's key and options: {_names(responses, differs)}."
    ]
    if unmarked.any():
        notes.append(
            "Scores with no response that the key can mark are left out of these items "
            f"({np.count_nonzero(unmarked):,}): {_names(responses, unmarked)}."
        )
    return replace(responses, cells=marked.where(~unmarked), lines=lines), notes


def _checksum(question: Question, words: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    text = " ".join([*question.prompt.split(), "\n", *words.split()])
    return f"w{zlib.crc32(text.encode()):08x}"


def _goes_by_key(responses: Responses, bank: Bank, item: str) -> bool:
    """Whether the bank has an item's key, and nothing else says what the item's codes mean."""
    row, recoding = bank.index.get(item), responses.recoding
    if row is None or item in recoding.key or item in recoding.codes:
        return False
    return has_key(bank, row) and (responses.scored or not codes_in_force(bank)[row])


def _beside_answers(responses: Responses, submitted: Submitted) -> tuple[Ints, Ints]:
    """Each answer's response and wording. Some of the file's rows may have been dropped since."""
    answers, width = responses.answers, len(submitted.item_ids)
    number = {item: place for place, item in enumerate(submitted.item_ids)}
    items = np.array([number[item] for item in responses.item_ids])[answers.items]
    keys = submitted.persons.astype(np.int64) * width + submitted.items
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys[order], answers.persons() * width + items)]
    return submitted.responses[rows].astype(np.int64), submitted.wordings[rows].astype(np.int64)


def _marks(
    responses: Responses,
    bank: Bank,
    submitted: Submitted,
    items: Rows,
    texts: Ints,
    wordings: Ints,
) -> tuple[Ints, Flags]:
    """The code of each of these answers, and whether it is certain. Equal ones are marked once."""
    size, question = len(submitted.texts), cache(lambda row: question_of(bank, row))
    _, pairs = np.unique(texts * size + wordings, return_inverse=True)
    _, firsts, kinds = np.unique(
        pairs * len(responses.item_ids) + items, return_index=True, return_inverse=True
    )
    marks = []
    for first in firsts.tolist():
        item = responses.item_ids[items[first]]
        text, wording = submitted.texts[texts[first]], submitted.texts[wordings[first]]
        row, lettered = bank.index[item], item in responses.lettered
        if asked := question(row):
            marks.append(_mark(asked, text, wording, lettered=lettered))
        else:
            marks.append(Mark() if lettered else _mark_by_key(bank.column("key")[row], text))
    table = np.array(marks, np.int64).reshape(-1, 2)[kinds]
    return table[:, 0], table[:, 1] > 0


def _mark(question: Question, text: str, wording: str, *, lettered: bool) -> Mark:
    """A `lettered` item's code is the option's number, and any other's is the score."""
    response: str | list[str] = text
    certain = wording == _checksum(question, text)
    if question.options:
        letters = [_letter(part) for part in text.split(LIST_SEPARATOR) if part]
        if letters and (followed := _followed(question, letters, wording)):
            letters, certain = followed, True
        else:
            certain &= not letters
        response = letters if isinstance(question, Multiple) else "".join(letters)
    try:
        score = question.score(response)
    except InputError:
        return Mark()
    return Mark((parse_letter(str(response)) or MISSING) if lettered else score, certain)


def _followed(question: Question, letters: Sequence[str], wording: str) -> list[str] | None:
    """The letters that the chosen options have now, unless the words of one have changed."""
    now = {one.id: _checksum(question, one.markdown) for one in question.options}
    moved = {checksum: letter for letter, checksum in now.items()}
    checksums = wording.split(LIST_SEPARATOR)
    if len(checksums) != len(letters) or not moved.keys() >= set(checksums):
        return None
    pairs = zip(letters, checksums, strict=True)
    return [letter if now.get(letter) == own else moved[own] for letter, own in pairs]


def _letter(text: str) -> str:
    """Options may be numbered from 1."""
    code = parse_letter(text) or parse_code(text)
    return format_letter(code) if code and code <= len(OPTIONS) else text


def _mark_by_key(key: str, text: str) -> Mark:
    """For an item that has a key but no question."""
    try:
        right = right_choices({"": key}).get("")
    except InputError:
        return Mark()
    code = parse_letter(text) or parse_code(text)
    return Mark(int(code in right)) if code and right else Mark()


def _names(responses: Responses, answers: Flags) -> str:
    items = np.unique(responses.answers.items[answers]).tolist()
    return name_some([responses.item_ids[item] for item in items])


def _doubt(items: str, submitted: Submitted) -> Problem:
    response, score = submitted.headers
    return Problem(
        "The bank's key marks the responses otherwise than the file's scores do, and the questions "
        f"may have been reworded or their options moved: {items}.",
        f"If the key was corrected and the letters still hold, give {option('ignore', score)}. "
        f"If the scores are right, give {option('ignore', response)}. "
        f"Otherwise leave the items out with {option('drop')}.",
        code="scoring_mismatch",
    )
