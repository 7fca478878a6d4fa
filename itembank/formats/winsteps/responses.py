"""Responses from a control file and its data, with the analysis that it asks for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cat.arrays import Ints
from cat.bank import Bank, Status
from cat.errors import InputError, Problem, refuse
from itembank.formats.notes import note
from itembank.formats.responses.response_table import Reading
from itembank.formats.tables.cells import quoted
from itembank.formats.winsteps import persons, planning, rescoring
from itembank.formats.winsteps.anchor_file import read_thresholds
from itembank.formats.winsteps.categories import Column, Earned, column, scale_categories
from itembank.formats.winsteps.control import Control
from itembank.formats.winsteps.records import TAB, Characters, CodeFinder, Records
from itembank.responses import Plan, Recoding, Responses, name_some, repeated

_BLOCK = 4096


def control_responses(control: Control, reading: Reading) -> Responses:
    """The responses that a control file describes."""
    ids, inline, first_line = control.labels_and_data()
    refuse(repeated("item", ids))
    records = persons.records_of(control, inline, first_line)
    kept = persons.undeleted(control, "P", len(records))
    records = records.where(kept)
    items = np.flatnonzero(persons.undeleted(control, "I", len(ids))).tolist()
    scorings, labels = rescoring.scorings(control), rescoring.groups(control)
    codes = list(dict.fromkeys([*scorings[0], *reading.marker.missing, *reading.marker.wrong, ""]))
    found = _find_codes(control, records, codes, items)
    if reading.omitted_are_wrong:
        _mark_omitted(found, codes.index(""), len(codes) + 1)
    counts = {item: np.bincount(row, minlength=len(codes) + 2) for item, row in found.items()}
    used = {item: set(np.flatnonzero(own).tolist()) for item, own in counts.items()}
    other = rescoring.missing_score(control)
    earned = {item: _earned(scorings[item], codes, other, reading) for item in items}
    groups = {item: labels[item] for item in items}
    thresholds = read_thresholds(control.lines("SAFILE"), dict(enumerate(labels)), len(ids))
    thresholds = {item: own for item, own in thresholds.items() if item in groups}
    categories = scale_categories(groups, earned, used, thresholds, control.says_yes("STKEEP", "Y"))
    columns = {item: column(codes, earned[item], used[item], categories[item]) for item in items}
    if all(columns[item].cells[code] < 0 for item in items for code in used[item]):
        remedy = "Check ITEM1=, XWIDE= and CODES= against the data."
        message = "No record holds a valid code where its answers are."
        raise InputError(Problem(message, remedy, code="empty_input"))
    if passed := control.passed_over():
        note(f"Passed over, as steering only Winsteps' reports or iterations: {name_some(passed)}.")
    if deleted := len(kept) - len(records):
        note(f"Persons deleted by the control file: {deleted:,}.")
    _note_strays(found, counts, len(codes), ids, records.lines, other)
    _note_short_scales(ids, earned, categories)
    statuses = [Status.ACTIVE if item in groups else Status.RETIRED for item in range(len(ids))]
    responses = Responses(
        _grid(found, columns),
        tuple(ids[item] for item in items),
        persons.person_ids(control, records, (np.flatnonzero(kept) + 1).tolist()),
        control.name,
        records.lines,
        person_columns=persons.person_fields(control, records, reading.person_columns),
        zeros=_zeros(found, columns),
        plan=Plan(
            Bank(ids, np.full(len(ids), np.nan), status=statuses),
            *planning.model_of(ids, groups, categories),
            planning.anchors_of(control, ids, groups, categories, thresholds),
            {},
        ),
    )
    return _with_keys(responses, {ids[item]: own for item, own in columns.items()})


def _find_codes(
    control: Control, records: Records, codes: Sequence[str], items: Sequence[int]
) -> dict[int, Characters]:
    """For each item, the number of every person's code."""
    first, width = control.count("ITEM1") - 1, rescoring.code_width(control)
    size = control.count("NI") * width
    if (reach := int(records.lengths.max())) <= first + size - width:
        note(f"The longest record ends at column {reach:,}, before the last item's answer.")
    if (records.characters == TAB).any():
        tabbed = (records.columns(0, first + size) == TAB).any(axis=1)
        if tabbed.any():
            message = "The record has a tab, so its columns cannot be counted."
            place = f"line {records.lines[tabbed.argmax()]} of the data"
            remedy = "Put spaces in its place."
            raise InputError(Problem(message, remedy, place, code="syntax_error"))
    block = records.columns(first, size)
    by_column = np.empty(block.shape[::-1], block.dtype)
    for start in range(0, len(block), _BLOCK):
        by_column[:, start : start + _BLOCK] = block[start : start + _BLOCK].T
    finder = CodeFinder(codes, width)
    return {item: finder.find(by_column[item * width : (item + 1) * width]) for item in items}


def _mark_omitted(found: dict[int, Characters], blank: int, omitted: int) -> None:
    """Tell the blanks before a person's last answer from those after it."""
    answered_later = np.zeros(1, np.bool_)
    for item, row in reversed(list(found.items())):
        found[item] = np.where((row == blank) & answered_later, np.uint16(omitted), row)
        answered_later = answered_later | (row != blank)


def _earned(
    scoring: rescoring.Scoring, codes: Sequence[str], other: int | None, reading: Reading
) -> Earned:
    lowest = min((own for own in scoring.values() if own is not None), default=None)
    declared = dict.fromkeys(reading.marker.missing) | dict.fromkeys(reading.marker.wrong, lowest)
    if lowest is None and (reading.marker.wrong or reading.omitted_are_wrong or other is not None):
        message = "Nothing can be scored wrong, since the control file has no key."
        remedy = "Give the right choices in KEY1=."
        raise InputError(Problem(message, remedy, code="missing_answer_key"))
    return [*((scoring | declared).get(code, other) for code in codes), other, lowest]


def _note_strays(
    found: Mapping[int, Characters],
    counts: Mapping[int, Ints],
    stray: int,
    ids: Sequence[str],
    lines: Ints,
    score: int | None,
) -> None:
    if items := [item for item, own in counts.items() if own[stray]]:
        total, first = sum(counts[item][stray] for item in items), items[0]
        note(
            f"Answers that are not in CODES= {'are missing' if score is None else f'score {score}'}"
            f": {total:,}, such as on line {lines[(found[first] == stray).argmax()]} for "
            f"{quoted(ids[first])}."
        )


def _note_short_scales(
    ids: Sequence[str], earned: Mapping[int, Earned], categories: Mapping[int, Collection[int]]
) -> None:
    if short := [ids[k] for k, own in earned.items() if set(own) - {None, *categories[k]}]:
        note(f"As in Winsteps, these items lack categories that no one used: {name_some(short)}.")


def _grid(found: Mapping[int, Characters], columns: Mapping[int, Column]) -> Ints:
    largest = max(max(own.cells) for own in columns.values())
    kind = np.int8 if largest <= np.iinfo(np.int8).max else np.int64
    return np.array([np.array(columns[item].cells, kind).take(row) for item, row in found.items()])


def _zeros(found: Mapping[int, Characters], columns: Mapping[int, Column]) -> Ints | None:
    cells = [
        np.array([rows, np.full(len(rows), position)])
        for position, (item, row) in enumerate(found.items())
        if columns[item].zeros
        for rows in [np.flatnonzero(np.isin(row, columns[item].zeros))]
    ]
    return np.hstack(cells) if cells else None


def _with_keys(responses: Responses, columns: Mapping[str, Column]) -> Responses:
    """Letters that are right or wrong get a key, which lets their distractors be studied."""
    rights = {
        item: frozenset(code for code, score in own.stated.items() if score)
        for item, own in columns.items()
        if own.lettered and max(own.stated.values(), default=0) == 1 and own.stated == own.observed
    }
    rest = {item: own for item, own in columns.items() if item not in rights}
    observed = {item: own.observed for item, own in rest.items() if any(own.observed.values())}
    return replace(
        responses,
        lettered=frozenset(item for item, own in columns.items() if own.lettered),
        recoding=Recoding(rights, {item: own.stated for item, own in rest.items() if own.stated}),
        plan=responses.plan and responses.plan._replace(codes=observed),
    )
