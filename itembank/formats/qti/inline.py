"""A line of styled text as Markdown that shows exactly that text."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from itembank.questions.mathml import ATTRIBUTES

# XML cannot hold these characters, so they can stand for marks until their neighbours are known.
_BOLD, _ITALIC, LINK = "\x01\x02", "\x03\x04", "\x05"
_MARKS = str.maketrans({"\x01": "**", "\x02": "**", "\x03": "_", "\x04": "_", LINK: "["})
# A mark counts only with a space or punctuation outside it, and an entity has that at both ends.
_LETTER = r"[^\s\x01-\x05!-/:-@\[-`{-~]"
_BESIDE_A_MARK = re.compile(rf"{_LETTER}(?=[\x01\x03])|(?<=[\x02\x04]){_LETTER}")
# Underscores may be blanks to fill in, unless an entity follows the first. Asterisks are plainer to
# read, but would be taken for signs of multiplication beside a letter or a bracket.
_ITALIC_WORDS = re.compile(r"(?<!\S)\x03([^\W_](?:[^\x01-\x05]*[^\W_])?)\x04(?![^\s.,;:?!])")
_FIRST_IN_ITALICS = re.compile(r"(?<=\x03)(?:\\.|[^`])")
_SPECIAL = re.compile(r"[\\`*_\[\]<&|$]")
# The last two would be taken for what a spreadsheet makes of 1/2.
_STARTS_A_BLOCK = re.compile(
    r"^(?=[#>~=:+]|-(?![\d.]))|^\d+(?=[.)](\s|$))|^\d\d?(?=-[A-Z]..$)|^[A-Z][a-z]{2}(?=-\d\d$)"
)
_SPACES = re.compile(r"[ \t\r\n]+")


class Run(NamedTuple):
    """Text in one style or, if `ready`, Markdown for a picture, a formula or a link."""

    text: str = ""
    bold: bool = False
    italic: bool = False
    code: bool = False
    ready: bool = False


def line(runs: Iterable[Run]) -> str:
    """The Markdown of one line."""
    text = _marked(runs, lambda run: run.bold, _BOLD, _slanted)
    text = _BESIDE_A_MARK.sub(_entity, _SPACES.sub(" ", text).strip())
    text = _FIRST_IN_ITALICS.sub(_entity, _ITALIC_WORDS.sub(r"*\1*", text))
    text = _STARTS_A_BLOCK.sub(lambda start: f"{start[0]}\\", text)
    return text.replace(f"!{LINK}", f"\\!{LINK}").translate(_MARKS)


def inert(text: str) -> str:
    """Text for the brackets of a picture or a link, where a backslash would not serve."""
    return _SPECIAL.sub(_entity, " ".join(text.split()))


def formula(math: Element) -> str:
    """MathML within the brackets that make it a formula."""
    for part in math.iter():
        part.attrib = {name: text for name, text in part.items() if name in ATTRIBUTES}
    alone = Element("math", math.attrib)
    alone.text, alone[:] = math.text, math
    source = re.sub(r"[\\$|`]", _entity, tostring(alone, encoding="unicode"))
    return rf"\({source}\)"


def _slanted(runs: Iterable[Run]) -> str:
    return _marked(runs, lambda run: run.italic, _ITALIC, _escaped)


def _marked(
    runs: Iterable[Run], has: Callable[[Run], bool], marks: str, inner: Callable[[list[Run]], str]
) -> str:
    parts = []
    for styled, group in groupby(runs, has):
        text = inner(list(group))
        if styled and (core := text.strip()):
            text = text.replace(core, f"{marks[0]}{core}{marks[1]}", 1)
        parts.append(text)
    return "".join(parts)


def _escaped(runs: Iterable[Run]) -> str:
    parts = []
    for (ready, code), group in groupby(runs, lambda run: (run.ready, run.code)):
        text = "".join(run.text for run in group)
        if code and not ready and (core := text.strip()) and not re.search(r"[`|\\]", text):
            parts.append(text.replace(core, f"`{core}`", 1))
        else:
            parts.append(text if ready else _SPECIAL.sub(r"\\\g<0>", text))
    return "".join(parts)


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0][-1])};"
