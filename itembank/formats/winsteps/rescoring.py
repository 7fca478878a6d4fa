"""What a control file says that each code scores on each item, and which items share a scale."""

import re
from collections.abc import Iterator

from cat.errors import InputError, Problem
from itembank.formats.codes import parse_code
from itembank.formats.tables.cells import quoted
from itembank.formats.winsteps.control import Control, entries, uncommented

# The category that each valid code earns, or None where it counts as no answer.
Scoring = dict[str, int | None]

ALONE = "0"
_WIDEST = 8
_MOST_CODES = 1000


def code_width(control: Control) -> int:
    """The columns that one response takes."""
    return control.count("XWIDE", 1, _WIDEST)


def scorings(control: Control) -> list[Scoring]:
    """Each item's scoring, by its keys, its new scores, or else the codes' own values."""
    size, width = control.count("NI"), code_width(control)
    codes = _fields(control.text("CODES", "01" if width == 1 else f"{0:{width}}{1:{width}}"), width)
    if len(codes) > _MOST_CODES:
        message = f"There are over {_MOST_CODES:,} codes."
        raise control.fault("CODES", message, "List fewer.", code="limit_exceeded")
    plain: Scoring = {code: parse_code(code) for code in codes}
    keys = sorted(int(name[3:]) for name in control.settings if re.fullmatch(r"KEY\d+", name))
    keys = [number for number in keys if f"KEY{number}" in control]
    if "IREFER" in control:
        if keys or "NEWSCORE" in control:
            message = "We do not follow this together with KEYn= or NEWSCORE=."
            remedy = "Score every item by an IVALUEx=."
            raise control.fault("IREFER", message, remedy, code="conflicting_values")
        letters = [letter.upper() for letter in _per_item(control, "IREFER", "")]
        valued = {letter: _recoded(control, f"IVALUE{letter}", codes) for letter in set(letters)}
        return [valued[letter] for letter in letters]
    if unused := [name for name in control.settings if name.startswith("IVALUE")]:
        message = "No item is given this letter."
        raise control.fault(unused[0], message, "Add IREFER=.", code="not_applicable")
    changed = [plain] * size
    if keys:
        changed = list(_keyed(control, keys, codes))
    elif "NEWSCORE" in control:
        changed = [_recoded(control, "NEWSCORE", codes)] * size
    if control.text("RESCORE").strip() in ("", "2"):
        return changed
    marks = _per_item(control, "RESCORE", "0")
    if not set(marks) <= {"", "0", "1"}:
        message = "This holds more than 0 and 1."
        raise control.fault("RESCORE", message, "Give one for each item.", code="invalid_value")
    return [new if mark == "1" else plain for new, mark in zip(changed, marks, strict=True)]


def missing_score(control: Control) -> int | None:
    """The category of whatever is not a valid code. Old files write 255 for none."""
    score = control.number("MISSCORE", -1)
    if not score.is_integer():
        remedy = "Give -1, or a score such as 0."
        raise control.fault("MISSCORE", "This is not a score.", remedy, code="invalid_value")
    return int(score) if 0 <= score < 255 else None


def groups(control: Control) -> list[str]:
    """The label of each item's rating scale, which is `ALONE` for partial credit."""
    value = control.text("ISGROUPS").strip()
    if len(value) <= 1 and value != "*":
        return [value] * control.count("NI")
    return _per_item(control, "ISGROUPS", "")


def _fields(text: str, width: int) -> list[str]:
    return [text[start : start + width].strip() for start in range(0, len(text), width)]


def _sized(control: Control, name: str, fields: list[str], size: int, what: str) -> list[str]:
    if len(fields) < size or any(fields[size:]):
        message = f"This has {len(fields):,} entries for {size:,} {what}."
        remedy = "Give one for each, in quotation marks if any is blank."
        raise control.fault(name, message, remedy, code="size_mismatch")
    return fields[:size]


def _per_item(control: Control, name: str, unlisted: str) -> list[str]:
    """A character for each item, given run together or as a list of lines such as "3-7 A"."""
    size, value = control.count("NI"), control.text(name)
    if not value.startswith("*"):
        width = code_width(control) if len(value.rstrip()) > size else 1
        return _sized(control, name, _fields(value, width), size, "items")
    marks = [unlisted] * size
    for text, place in uncommented(control.lines(name)):
        which, *mark = text.replace(",", " ").split()
        if not mark:
            message = f"{quoted(text)} has no value."
            raise InputError(Problem(message, "Write as in 3-7 A.", place, code="missing_value"))
        for item in entries(which, size, place):
            marks[item] = mark[0]
    return marks


def _recoded(control: Control, name: str, codes: list[str]) -> Scoring:
    if name not in control:
        message = f"{name}= is missing." if name != "IVALUE" else "Some items have no letter."
        remedy = "Give each item a letter, and each an IVALUEx=."
        raise control.fault("IREFER", message, remedy, code="missing_value")
    values = _fields(control.text(name), code_width(control))
    return dict(
        zip(codes, map(parse_code, _sized(control, name, values, len(codes), "codes")), strict=True)
    )


def _keyed(control: Control, numbers: list[int], codes: list[str]) -> Iterator[Scoring]:
    size, width = control.count("NI"), code_width(control)
    worth = dict(enumerate(map(parse_code, _fields(control.text("KEYSCR"), width)), 1))
    keys = {
        number: _sized(control, name, _fields(control.text(name), width), size, "items")
        for number in reversed(numbers)
        for name in [f"KEY{number}"]
    }
    if not any(code in codes for key in keys.values() for code in key):
        message = f"No key is among the valid codes, {quoted(control.text('CODES', '01'))}."
        remedy = "List the choices in CODES=."
        raise control.fault(f"KEY{numbers[0]}", message, remedy, code="invalid_answer_key")
    for item in range(size):
        rights = {key[item]: worth.get(number, number) for number, key in keys.items() if key[item]}
        yield {code: rights.get(code, 0) for code in codes}
