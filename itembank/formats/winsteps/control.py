"""The syntax of a control file: its variables, its item labels, and where its data start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from cat.bank import MOST_ITEMS
from cat.errors import InputError, Problem, refuse
from itembank.formats.tables.cells import parse_number, quoted
from itembank.formats.tables.delimited import decode
from itembank.formats.tables.grid import read_file
from itembank.formats.tables.table import naming
from itembank.formats.winsteps.variables import PASSED_OVER, REFUSED, full_name

_GLANCE = 65_536
_MARKS = re.compile(r"(?im)^[ \t]*(&INST\b|&END\b|NI(?=\s*=)|ITEM1(?=\s*=))")
_ASSIGNMENT = re.compile(r"([^\s=]+)\s*=\s*(.*)")
_BEFORE_COMMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|[^;])*""")
_VALUE = re.compile(r""""([^"]*)"?|'([^']*)'?|(\S*)""")
_END_OF_LABELS = re.compile(r"(?im)^[ \t]*END[ \t]*(?:NAMES|LABELS)\b.*\n")
_ENTRIES = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)
_LINE = re.compile(r".*\n")


class Line(NamedTuple):
    """A line's text, and how a message names it."""

    text: str
    place: str


class Setting(NamedTuple):
    """A variable's value, or the lines of its list. `written` is all that follows its `=`."""

    value: str
    place: str
    written: str = ""
    listed: Sequence[Line] | None = None


def glance(data: bytes) -> str:
    """The ASCII at the start of a file in any encoding: enough to tell its format."""
    if data.startswith((b"PK\x03\x04", b"$FL")):
        return ""
    text = data[:_GLANCE].replace(b"\0", b"").decode("ascii", "replace").replace("\ufffd", " ")
    text = re.sub("\r\n?", "\n", text)
    return text if len(data) < _GLANCE else text.rpartition("\n")[0]


def is_control(data: bytes) -> bool:
    """Whether a file starts like a control file."""
    marks = {mark.upper() for mark in _MARKS.findall(glance(data))}
    return "&INST" in marks or len(marks) > 1


def lines_of(text: str, prefix: str = "") -> list[Line]:
    """The lines that hold anything."""
    numbered = enumerate(text.replace("\N{NO-BREAK SPACE}", " ").split("\n"), 1)
    return [Line(line, f"{prefix}line {number}") for number, line in numbered if line.strip()]


def uncommented(lines: Sequence[Line]) -> list[Line]:
    """The lines that hold more than a comment, without it."""
    return [Line(kept, place) for text, place in lines if (kept := text.partition(";")[0].strip())]


def text_beside(path: Path | None, name: str, place: str) -> str:
    """The text of a file that the one at `path` names. An upload has no path, and gets none."""
    if path is None:
        message = f"An upload cannot refer to another file, such as {quoted(name)}."
        remedy = "Put what that holds into this file."
        raise InputError(Problem(message, remedy, place, code="unsafe_path"))
    given = PureWindowsPath(name)
    target = path.parent / (given.name if given.drive else given.as_posix())
    try:
        return decode(read_file(target))
    except InputError as error:
        raise InputError(replace(p, place=f"{place}, {target}") for p in error.problems) from None


def entries(text: str, count: int, place: str) -> range:
    """The positions, from 0, of the entry numbers that "7" or "10-13" names."""
    if found := _ENTRIES.fullmatch(text):
        first, last = int(found[1]), int(found[2] or found[1])
        if 1 <= first <= last <= count:
            return range(first - 1, last)
    message = f"{quoted(text)} is not an entry number from 1 to {count:,}."
    remedy = "Give one such as 7, or a range such as 10-13."
    raise InputError(Problem(message, remedy, place, code="invalid_value"))


def unlabelled(entry: int) -> str:
    """What Winsteps calls an item that has no label."""
    return f"I{entry:04}"


def distinct(labels: list[str], numbers: Sequence[int]) -> list[str]:
    """Labels as ids: one that is shared gets its entry number added."""
    if len(set(labels)) == len(labels):
        return labels
    counts = Counter(labels)
    both = zip(labels, numbers, strict=True)
    return [label if counts[label] == 1 else f"{label} ({number})" for label, number in both]


@dataclass
class Control:
    """A control file. `rest` is what follows its variables, from line `rest_line`."""

    name: str
    path: Path | None
    settings: dict[str, Setting] = field(default_factory=dict)
    rest: str = ""
    rest_line: int = 1

    def __contains__(self, name: str) -> bool:
        return bool(self.text(name).strip())

    def text(self, name: str, default: str = "") -> str:
        """A variable's value."""
        return self.settings[name].value or default if name in self.settings else default

    def fault(self, name: str, message: str, remedy: str, *, code: str) -> InputError:
        """The error for a variable's value."""
        place = self.settings[name].place if name in self.settings else f"{name}="
        return InputError(Problem(message, remedy, place, code=code))

    def number(self, name: str, default: float) -> float:
        """A variable that holds a number."""
        number = parse_number(self.text(name, str(default)).strip())
        if number is None or abs(number) > 1e9:
            message = f"{quoted(self.text(name))} is not a number."
            raise self.fault(name, message, "Give one.", code="invalid_value")
        return number

    def count(self, name: str, default: int = 0, most: int = MOST_ITEMS) -> int:
        """A variable that holds a whole number from 1. With no default, it must be there."""
        number = self.number(name, default)
        if not (number.is_integer() and 1 <= number <= most):
            message = "This is out of range." if name in self else "This variable is missing."
            remedy = f"Give a whole number from 1 to {most:,}."
            raise self.fault(name, message, remedy, code="invalid_value")
        return int(number)

    def says_yes(self, name: str, default: str) -> bool:
        """A variable that holds Yes or No."""
        answer = self.text(name, default).strip().upper()
        if answer not in ("Y", "YES", "1", "N", "NO", "0"):
            message = f"{quoted(answer)} is neither Yes nor No."
            raise self.fault(name, message, "Give Y or N.", code="invalid_value")
        return answer[0] in "Y1"

    def lines(self, name: str) -> list[Line]:
        """A variable's list, or the lines of the file that it names."""
        if name not in self:
            return []
        setting = self.settings[name]
        if setting.listed is not None:
            return list(setting.listed)
        file = setting.value.removeprefix("*")
        return lines_of(text_beside(self.path, file, setting.place), f"{file}, ")

    def labels_and_data(self) -> tuple[list[str], str, int]:
        """Each item's id, then the text of the data that follow, and the line that it starts on."""
        end = _END_OF_LABELS.search(self.rest)
        if end:
            labels, data = self.rest[: end.start()], self.rest[end.end() :]
        elif self.says_yes("INUMB", "N") or ("ILFILE" in self and "DATA" not in self):
            labels, data = "", self.rest
        elif "DATA" in self:
            labels, data = self.rest, ""
        else:
            remedy = "Put it after the item labels, or say INUMB=Y if there are none."
            message = "No line says END NAMES before the data."
            raise InputError(Problem(message, remedy, code="syntax_error"))
        names = [line.text for line in uncommented(self.lines("ILFILE") or lines_of(labels))]
        size = self.count("NI")
        if names and len(names) != size:
            message = f"There are {len(names):,} item labels for {size:,} items."
            remedy = "Give a line for each item's label, or none at all."
            raise self.fault("NI", message, remedy, code="size_mismatch")
        numbers = range(1, size + 1)
        ids = distinct(names or list(map(unlabelled, numbers)), numbers)
        return ids, data, self.rest_line + labels.count("\n") + bool(end)

    def passed_over(self) -> list[str]:
        """The variables that have no bearing on the measures."""
        return [name for name in self.settings if name in PASSED_OVER and name != "TITLE"]


def read_control(path: Path) -> Control | None:
    """The control file at `path`, or None for anything else, of which little is read."""
    start = b""
    with suppress(OSError):  # the reader of tables words the fault
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_GLANCE)
    if not is_control(start):
        return None
    with naming(str(path)):
        return parse_control(read_file(path), str(path), path)


def parse_control(data: bytes, name: str, path: Path | None) -> Control:
    """A control file's variables. Any that we cannot follow is refused by name."""
    with naming(name):
        return _parsed(decode(data), Control(name, path))


def _parsed(text: str, control: Control) -> Control:
    problems: list[Problem] = []
    lines = enumerate(_LINE.finditer(text), 1)
    for number, line in lines:
        statement = _statement(line[0], lines)
        if statement.upper().startswith("&END") or _END_OF_LABELS.match(line[0]):
            control.rest = text[line.end() if statement[0] == "&" else line.start() :]
            control.rest_line = number + (statement[0] == "&")
            break
        statement = re.sub(r"(?i)^&INST\b\s*", "", statement)
        if found := _ASSIGNMENT.fullmatch(statement):
            try:
                _assign(control, found[1], found[2], f"line {number}", lines)
            except InputError as error:
                problems += [replace(p, place=f"line {number}") for p in error.problems]
        elif statement and (control.settings or problems):
            remedy = "Write NAME = value, put ; before a comment, and &END after the last variable."
            message = f"{quoted(statement)} sets nothing."
            problems.append(Problem(message, remedy, f"line {number}", code="syntax_error"))
            break
    refuse(problems)
    return control


def _statement(line: str, lines: Iterator[tuple[int, re.Match[str]]]) -> str:
    """A line without its comment, joined to those that continue it."""
    parts = [_code(line)]
    while parts[-1].endswith("+") and (following := next(lines, None)):
        if not (more := _code(following[1][0])).startswith("+"):
            message = "The line before ends in +, but this one does not start with +."
            remedy = "Give both or neither."
            raise InputError(Problem(message, remedy, f"line {following[0]}", code="syntax_error"))
        parts[-1:] = [parts[-1][:-1], more[1:]]
    return "".join(parts)


def _code(line: str) -> str:
    return next(_BEFORE_COMMENT.finditer(line))[0].strip()


def _assign(
    control: Control,
    spelling: str,
    written: str,
    place: str,
    lines: Iterator[tuple[int, re.Match[str]]],
) -> None:
    written = written.removesuffix(",").strip()
    value = "".join(next(_VALUE.finditer(written)).groups(""))
    listed = _list(lines) if value == "*" else None
    name = full_name(spelling)
    if name in REFUSED and value.strip().upper() not in ("", *REFUSED[name]) and listed != []:
        message = f"{name}= changes how the data are read or estimated, and we do not follow it."
        remedy = "Do that to the data themselves, or put ; before it."
        raise InputError(Problem(message, remedy, code="unsupported_format"))
    control.settings[name] = Setting(value, f"{place}, {name}=", written, listed)


def _list(lines: Iterator[tuple[int, re.Match[str]]]) -> list[Line]:
    listed: list[Line] = []
    for number, line in lines:
        if _code(line[0]) == "*":
            return listed
        if line[0].strip():
            listed.append(Line(line[0].rstrip("\n"), f"line {number}"))
    message = "This list is never closed."
    raise InputError(Problem(message, "End it with a line that holds only *.", code="syntax_error"))
