"""Writing into a bank how its items' answers were read, so that later ones are read alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank, Status
from cat.errors import Problem
from itembank.codes.choices import contradicts_key, disagreement
from itembank.codes.repeated_keys import codes_in_force, has_key, repeated_keys
from itembank.formats.codes import JOINER, format_codes, format_letter
from itembank.formats.responses.answer_key import right_choices
from itembank.interfaces import option
from itembank.questions.kinds import Choice, Rating
from itembank.questions.question import question_of
from itembank.responses import Key, Responses

if TYPE_CHECKING:
    from itembank.calibration.screening.scores import Scores


def conflicts(
    responses: Responses,
    bank: Bank,
    keys: Mapping[int, Key],
    banked: Mapping[int, Key],
    choices: Mapping[int, Key],
) -> Iterator[Problem]:
    """Recoding that would leave a bank's key, question or measure meaning something else."""
    recoding = responses.recoding
    for position, key in keys.items():
        item = responses.item_ids[position]
        if not (recoding.changes(item) or item in recoding.key):
            continue
        row = bank.index[item]
        right, question = bank.column("key")[row], question_of(bank, row)
        before = choices.get(position) or banked.get(position)
        if right and (
            item in recoding.reverse
            or (
                item in recoding.key
                and right_choices({item: right}).get(item) != recoding.key[item]
            )
        ):
            message = f"The bank's key is {right}, but the item is to be scored otherwise."
            yield Problem(message, "Correct one or the other.", item, code="scoring_mismatch")
        elif isinstance(question, Choice) and (
            item in recoding.reverse or (item in recoding.key and not _scores_alike(question, key))
        ):
            message = "The question's credit or scoring gives its options other scores than these."
            remedy = "Leave it to the bank to score the item, or correct it there."
            yield Problem(message, remedy, item, code="scoring_mismatch")
        elif isinstance(question, Rating) and (
            item in recoding.key or len(key) != len(question.options)
        ):
            message = f"The codes do not fit this rating's {len(question.options)} options."
            remedy = "Give it a code for each option, and no key."
            yield Problem(message, remedy, item, code="scoring_mismatch")
        elif question and not isinstance(question, Rating) and item in recoding.collapse:
            message = "The question decides this item's scores, so they cannot be joined here."
            remedy = "Change its credit or scoring in the bank."
            yield Problem(message, remedy, item, code="scoring_mismatch")
        elif not responses.scored and contradicts_key(bank, row, key):
            yield disagreement(item)
        elif responses.scored and key != before:
            message = "These are the server's scores, so the bank could not record this recoding."
            remedy = f'Give {option("ignore", "score")}, to read the "response" column.'
            yield Problem(message, remedy, item, code="scoring_mismatch")
        elif bank.measured[row] and (
            max(key.values()) != bank.max_score[row] or (item in recoding.reverse and key != before)
        ):
            message = "The bank's measure of this item is for other scores than these."
            remedy = 'Clear its measure and set its status to "unanswered", to recode it.'
            yield Problem(message, remedy, item, code="scoring_mismatch")


def _scores_alike(question: Choice, key: Key) -> bool:
    options = enumerate(question.options, 1)
    return all(question.score(option.id) == key.get(code, 0) for code, option in options)


def cells_to_record(
    responses: Responses,
    bank: Bank | None,
    keys: Mapping[int, Key],
    banked: Mapping[int, Key],
    choices: Collection[int],
) -> dict[str, dict[str, str]]:
    """The `codes` and `key` cells, by item, that these keys call for. A key goes into only one."""
    record: dict[str, dict[str, str]] = {"codes": {}, "key": {}}
    recoding = responses.recoding
    for position, key in keys.items():
        item = responses.item_ids[position]
        is_keyed = bank is not None and has_key(bank, bank.index[item])
        if item in responses.lettered and not recoding.changes(item):
            if not is_keyed and (right := recoding.key.get(item)):
                record["key"][item] = JOINER.join(map(format_letter, sorted(right)))
        elif is_keyed and position in choices and not recoding.changes(item):
            record["codes"][item] = ""
        elif position in banked or any(code != score for code, score in key.items()):
            record["codes"][item] = format_codes(key)
    return record


def with_record(bank: Bank, scores: "Scores", estimated: Flags) -> Bank:
    """The bank with the codes and keys of the estimated items, and a row for each dropped one."""
    bank = _without_repeated_keys(_with_cells(_without_repeated_keys(bank), scores, estimated))
    dropped = [item for item in scores.dropped if item not in bank.index]
    return _with_retired_rows(bank, dropped) if dropped else bank


def _without_repeated_keys(bank: Bank) -> Bank:
    if not repeated_keys(bank):
        return bank
    return bank.replace(columns={**bank.columns, "codes": codes_in_force(bank)})


def _with_cells(bank: Bank, scores: "Scores", estimated: Flags) -> Bank:
    columns: dict[str, Sequence[str]] = {}
    for name, record in scores.record.items():
        cells = list(bank.column(name))
        for item, is_estimated in zip(scores.responses.item_ids, estimated.tolist(), strict=True):
            if item in record and (is_estimated or name == "key"):
                cells[bank.index[item]] = record[item]
        if tuple(cells) != bank.column(name):
            columns[name] = cells
    return bank.replace(columns={**bank.columns, **columns}) if columns else bank


def _with_retired_rows(bank: Bank, dropped: Sequence[str]) -> Bank:
    def longer(values: Floats, filler: float = np.nan) -> Floats:
        return np.concatenate([values, np.full((len(dropped), *values.shape[1:]), filler)])

    return Bank(
        [*bank.ids, *dropped],
        longer(bank.steps),
        se=longer(bank.se),
        step_se=longer(bank.step_se),
        status=[*bank.status, *[Status.RETIRED] * len(dropped)],
        discrimination=longer(bank.discrimination, 1),
        guessing=longer(bank.guessing, 0),
        columns={name: [*cells, *[""] * len(dropped)] for name, cells in bank.columns.items()},
        images=bank.images,
    )
