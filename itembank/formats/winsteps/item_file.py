"""A bank from Winsteps' item or anchor file, or from the control file that names its item file."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from cat.bank import MOST_ITEMS, Status
from cat.errors import InputError, Problem
from itembank.formats.banks.source import Items, Source, ask
from itembank.formats.notes import note
from itembank.formats.tables.cells import LIST_SEPARATOR, parse_number, quoted
from itembank.formats.tables.delimited import decode
from itembank.formats.tables.grid import Limits
from itembank.formats.winsteps import evidence
from itembank.formats.winsteps.anchor_file import (
    RIGHT_WRONG,
    Scale,
    Thresholds,
    fields,
    leading_numbers,
    read_measures,
    read_thresholds,
)
from itembank.formats.winsteps.control import (
    Control,
    Line,
    distinct,
    entries,
    glance,
    is_control,
    lines_of,
    parse_control,
    text_beside,
    unlabelled,
)
from itembank.formats.winsteps.item_rows import Row, is_item_file, item_rows
from itembank.formats.winsteps.rescoring import ALONE, groups
from itembank.interfaces import worded
from itembank.responses import name_some

# A column of our own, for the statuses that Winsteps lacks.
OUR_STATUS = "RASCHCAT"
STATUS_CODES = {
    Status.ACTIVE: 1,
    Status.ALL_WRONG: 0,
    Status.ALL_CORRECT: -1,
    Status.UNANSWERED: -2,
    Status.RETIRED: -3,
}
_STATUSES = {code: status for status, code in STATUS_CODES.items()}
_STATED = re.compile(r'\b(USCALE|UIMEAN|SFILE)=("[^"]*"|\S+)')
_OTHER_FILE = re.compile(r'[;\s"]*(PERSON|STRUCTURE)\b')
_ITEM_FILE = Limits(lines=2 * MOST_ITEMS)
_A_SCALE = {"scale_unit": 10, "scale_origin": 50}


def is_winsteps(data: bytes) -> bool:
    """Whether a file starts like a control, item or anchor file."""
    head = lines_of(glance(data))
    return is_control(data) or is_item_file(head) or _is_anchor_list(head)


def read_winsteps(source: Source) -> Items | None:
    """The items in a file of Winsteps', or None for any other file."""
    if is_control(source.data):
        return _from_control(source, parse_control(source.data, source.name, source.path))
    if not is_winsteps(source.data):
        return None
    if other := _OTHER_FILE.match(glance(source.data)):
        message = f"This is Winsteps' {other[1].lower()} file, not its item file."
        raise InputError(Problem(message, "Give the file that IFILE= names.", code="wrong_file"))
    _ITEM_FILE.check_lines([source.data])
    lines = lines_of(decode(source.data))
    stated = {name: value.strip('"') for name, value in _STATED.findall(_title(lines))}
    units, origin = (parse_number(stated.get(name, "")) for name in ("USCALE", "UIMEAN"))
    listed = _given_thresholds(source)
    if not listed and (name := stated.get("SFILE")):
        listed = lines_of(text_beside(source.path, name, "SFILE="), f"{name}, ")
    rows = _by_position(item_rows(lines) if is_item_file(lines) else _anchor_rows(lines))
    return _items(rows, listed, _scale(source, Scale(units, origin or 0.0) if units else None))


def stated_scale(control: Control) -> Scale:
    """The scale on which a control file has Winsteps report."""
    if not (units := control.number("USCALE", 1)):
        message = "A logit cannot be 0 units."
        raise control.fault("USCALE", message, "Give another number.", code="invalid_value")
    return Scale(units, control.number("UIMEAN", 0))


def _title(lines: Sequence[Line]) -> str:
    return lines[0].text if re.match(r"\s*;\s*[A-Za-z]", lines[0].text) else ""


def _is_anchor_list(lines: Sequence[Line]) -> bool:
    rows = [cells for line in lines if (cells := fields(line.text))]
    return bool(rows) and all(
        re.fullmatch(r"\d+(-\d+)?", cells[0]) and leading_numbers(cells) == 2 for cells in rows
    )


def _anchor_rows(lines: Sequence[Line]) -> list[Row]:
    measures = read_measures(lines, MOST_ITEMS)
    return [
        Row({"ENTRY": str(item + 1), "MEASURE": str(measure)}, f"entry {item + 1}")
        for item, measure in measures.items()
    ]


def _by_position(rows: Sequence[Row]) -> dict[int, Row]:
    found: dict[int, Row] = {}
    for row in rows:
        item = entries(row.cells.get("ENTRY", "").removesuffix(".0"), MOST_ITEMS, row.place)[0]
        if found.setdefault(item, row) is not row:
            message = f"Entry {item + 1} is already on {found[item].place}."
            remedy = "Give each item one row."
            raise InputError(Problem(message, remedy, row.place, code="duplicate_id"))
    return dict(sorted(found.items()))


def _given_thresholds(source: Source) -> list[Line]:
    if not (path := source.answers.get("thresholds")):
        return []
    return lines_of(text_beside(Path(), str(path), "thresholds"), f"{path}, ")


def _scale(source: Source, stated: Scale | None) -> Scale | None:
    """What the user says of the scale, or else what the file does."""
    if not source.answers.keys() & {"scale_unit", "scale_origin"}:
        return stated
    if not stated and "scale_unit" not in source.answers:
        raise InputError(
            Problem("An origin needs its units.", ask(**_A_SCALE), code="unknown_scale")
        )
    units, origin = stated or Scale()
    scale = Scale(
        source.answers.get("scale_unit", units), source.answers.get("scale_origin", origin)
    )
    if not (scale.units and math.isfinite(scale.units + scale.origin)):
        remedy = "Give USCALE and UIMEAN as they were."
        raise InputError(Problem("This is not a scale.", remedy, code="invalid_value"))
    return scale


def _from_control(source: Source, control: Control) -> Items:
    if "IFILE" not in control:
        message = "This Winsteps control file names no item file, so it has no measures."
        remedy = worded(
            command="Make them with: raschcat calibrate FILE --out bank.csv",
            otherwise="Calibrate it as a response file first.",
        )
        raise InputError(Problem(message, remedy, code="no_measure"))
    rows = _by_position(item_rows(control.lines("IFILE")))
    for item, group in enumerate(groups(control) if "ISGROUPS" in control else ()):
        if item in rows:
            rows[item].cells["GROUPING"] = group
    listed = _given_thresholds(source) or control.lines("SFILE")
    return _items(rows, listed, _scale(source, stated_scale(control)))


def _items(rows: Mapping[int, Row], listed: Sequence[Line], scale: Scale | None) -> Items:
    labels = {item: row.cells.get("GROUPING", ALONE) for item, row in rows.items()}
    thresholds = read_thresholds(listed, labels, MOST_ITEMS)
    statuses = {k: _status(row, thresholds.get(k, RIGHT_WRONG)) for k, row in rows.items()}
    measures = {k: m for k, row in rows.items() if (m := _measure(row, statuses[k])) is not None}
    measured = {item: rows[item] for item in measures}
    numbers = [item + 1 for item in rows]
    names = [_name(row) or unlabelled(item + 1) for item, row in rows.items()]
    ids = dict(zip(rows, distinct(names, numbers), strict=True))
    _check_categories(measured, thresholds, ids, (scale or Scale()).units)
    scale = scale or _logits(measured, thresholds)
    if scale != Scale():
        note(f"Measures were turned into logits as (measure - {scale.origin:g}) / {scale.units:g}.")
    if left := [ids[item] for item in rows if item not in measures]:
        note(f"Extreme, deleted or unanswered, and so without a measure: {name_some(left)}.")
    records = []
    for item, row in rows.items():
        record = {"id": ids[item], "status": statuses[item]}
        if item in measures:
            record |= _cells(row, measures[item], thresholds.get(item, RIGHT_WRONG), scale)
        if numbers[-1] != len(numbers):
            record["entry"] = str(item + 1)
        records.append(record)
    return Items(records, [row.place for row in rows.values()])


def _name(row: Row) -> str:
    """In an anchor file, the name is a comment."""
    name = row.cells.get("NAME", "")
    return name if "STATUS" in row.cells else name.removeprefix(";").strip()


def _status(row: Row, thresholds: Thresholds) -> str:
    """Versions differ on which extreme is 0 and which is -1, so the score decides if it can."""
    if ours := row.cells.get(OUR_STATUS):
        return ours
    code = row.value("STATUS") if "STATUS" in row.cells else 1
    if math.isnan(code):
        message = f"{quoted(row.cells['STATUS'])} is not a status."
        remedy = "Give Winsteps' number for it, such as 1."
        raise InputError(Problem(message, remedy, row.place, code="invalid_value"))
    if code in (0, -1) and row.value("COUNT") > 0:
        lowest = row.value("SCORE") <= row.value("COUNT") * min(thresholds)
        return Status.ALL_WRONG if lowest else Status.ALL_CORRECT
    return Status.ACTIVE if code > 0 else _STATUSES.get(int(code), Status.UNANSWERED)


def _measure(row: Row, status: str) -> Decimal | None:
    measure = row.number("MEASURE")
    if measure is None and status == Status.ACTIVE:
        message = f"{quoted(row.cells.get('MEASURE', ''))} is not a measure."
        remedy = "Give a number such as 1.25."
        raise InputError(Problem(message, remedy, row.place, code="invalid_value"))
    return measure if status == Status.ACTIVE or OUR_STATUS in row.cells else None


def _check_categories(
    rows: Mapping[int, Row],
    thresholds: Mapping[int, Thresholds],
    ids: Mapping[int, str],
    units: float,
) -> None:
    """Refuse to take an item for right/wrong, or for a shorter scale, against the evidence."""
    if thresholds:
        doubtful = [
            item
            for item, row in rows.items()
            if item not in thresholds
            or row.value("SCORE") > row.value("COUNT") * max(thresholds[item])
        ]
        message = "The threshold file lacks some or all of the categories of these items"
    else:
        places = {row.place for row in evidence.with_more_categories([*rows.values()], units)}
        doubtful = [item for item, row in rows.items() if row.place in places]
        message = "These items seem to have more than two categories, so they need thresholds"
    if doubtful:
        remedy = f"Have Winsteps write them with SFILE=. {ask(thresholds='SFILE')}"
        raise InputError(
            Problem(
                f"{message}: {name_some([ids[k] for k in doubtful])}.", remedy, code="missing_value"
            )
        )


def _logits(rows: Mapping[int, Row], thresholds: Mapping[int, Thresholds]) -> Scale:
    """The scale of a file that states none, unless its numbers speak against logits."""
    if reason := evidence.other_units(rows, thresholds):
        message = f"The measures do not look like logits: {reason}."
        remedy = "Give the USCALE and UIMEAN of the analysis, which are 1 and 0 for logits."
        raise InputError(Problem(message, f"{remedy} {ask(**_A_SCALE)}", code="unknown_scale"))
    if not any({"COUNT", "SCORE", "ERROR"} <= row.cells.keys() for row in rows.values()):
        kind = "" if thresholds else " of right/wrong items"
        note(f"The file has no counts to check them by, so its measures are taken as logits{kind}.")
    return Scale()


def _cells(row: Row, measure: Decimal, thresholds: Thresholds, scale: Scale) -> dict[str, str]:
    steps, categories = scale.steps(measure, thresholds), sorted(thresholds)
    cells = {f"step{number}": repr(step) for number, step in enumerate(steps, 1)}
    if len(steps) == 1:
        cells = {"difficulty": repr(steps[0])}
    if row.number("ERROR") is not None:
        cells["se"] = repr(row.value("ERROR") / abs(scale.units))
    if categories != list(range(len(categories))):
        cells["codes"] = LIST_SEPARATOR.join(map(str, categories))
    return cells
