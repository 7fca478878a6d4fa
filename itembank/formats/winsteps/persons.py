"""A control file's persons: their records, their labels and the fields within those."""

import re
from collections.abc import Sequence

import numpy as np

from cat.arrays import Flags
from cat.errors import InputError, Problem, suggest
from itembank.formats.tables.cells import quoted
from itembank.formats.winsteps.control import (
    Control,
    Line,
    distinct,
    entries,
    text_beside,
    uncommented,
)
from itembank.formats.winsteps.records import Records

_LONGEST_LABEL = 300
_SPAN = re.compile(r"(?i)(?:\$?([CS]))?([1-9]\d{0,5})(?:([WE-])(\d{1,6}))?")


def records_of(control: Control, inline: str, first_line: int) -> Records:
    """The records after the labels, or those of the files that DATA= joins with +."""
    if "DATA" in control:
        if Records.of(inline, first_line):
            message = "There are data both in this file and in the one that it names."
            remedy = "Keep one or the other."
            raise control.fault("DATA", message, remedy, code="conflicting_values")
        setting = control.settings["DATA"]
        if setting.listed is None:
            names = (setting.written if "+" in setting.written else setting.value).split("+")
        else:
            names = [line.text for line in uncommented(setting.listed)]
        texts = (text_beside(control.path, name.strip(" \"'"), setting.place) for name in names)
        inline, first_line = "".join(texts), 1
    if not (records := Records.of(inline, first_line)):
        remedy = "Put a line for each person after END NAMES, or name their file in DATA=."
        raise InputError(Problem("The control file has no data.", remedy, code="empty_input"))
    return records


def undeleted(control: Control, kind: str, size: int) -> Flags:
    """Which items ("I") or persons ("P") are left. A + before an entry number puts it back."""
    lines = control.lines(f"{kind}DFILE")
    lines = [Line(_numbers(text)[0], place) for text, place in uncommented(lines)]
    if (name := f"{kind}DELETE") in control:
        setting = control.settings[name]
        given = setting.listed or [Line(setting.written.strip("\"'*"), setting.place)]
        lines += [Line(one, place) for text, place in uncommented(given) for one in _numbers(text)]
    kept = np.full(size, not (lines and lines[0].text.startswith("+")))
    for text, place in lines:
        named = entries(text.removeprefix("+"), size, place)
        kept[named.start : named.stop] = text.startswith("+")
    if not kept.any():
        message = "Nothing is left after the deletions."
        raise control.fault(name, message, "Delete fewer.", code="empty_input")
    return kept


def _numbers(text: str) -> list[str]:
    return re.sub(r"\s?-\s?", "-", " ".join(text.replace(",", " ").split())).split() or [text]


def person_ids(control: Control, records: Records, numbers: Sequence[int]) -> list[str]:
    """Each person's label, or else their entry number."""
    first, items = control.count("NAME1", 1), control.count("ITEM1")
    width = control.count("NAMLEN", items - first if first < items else _LONGEST_LABEL)
    labels = records.texts([(first - 1, width)])
    if "" in labels:
        labels = [label or str(number) for label, number in zip(labels, numbers, strict=True)]
    return distinct(labels, numbers)


def person_fields(control: Control, records: Records, names: Sequence[str]) -> dict[str, list[str]]:
    """The text of the @fields with these names."""
    known = [name[1:] for name in control.settings if name.startswith("@")]
    found = {}
    for name in names:
        if (field := name.strip().removeprefix("@").upper()) not in known:
            remedy = suggest(field, known) if known else f"Define it, as in @{field} = $S1W1."
            message = f"The control file has no field {quoted(name)}."
            raise InputError(Problem(message, remedy, code="missing_column"))
        parts = control.settings[f"@{field}"].written.strip("\"'").replace(" ", "").split("+")
        found[name] = records.texts([_span(control, f"@{field}", part) for part in parts])
    return found


def _span(control: Control, field: str, text: str) -> tuple[int, int]:
    if found := _SPAN.fullmatch(text):
        within, start, kind, size = (part.upper() for part in found.groups(""))
        width = int(size or start) - (0 if kind == "W" else int(start) - 1)
        if width > 0:
            return int(start) - 1 + (0 if within == "C" else control.count("NAME1", 1) - 1), width
    remedy = "Give a start and a width, as $S3W2 in the label or $C3W2 in the record."
    raise control.fault(field, f"{quoted(text)} names no columns.", remedy, code="invalid_value")
