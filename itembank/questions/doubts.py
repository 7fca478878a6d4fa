"""What an author should look at before publishing: where a question may not be shown as meant."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Literal, NamedTuple

from cat.bank import Bank
from itembank.formats.banks.bank_columns import OPTIONS, QUESTION
from itembank.formats.tables.cells import quoted
from itembank.questions.base import Cells
from itembank.questions.bidi import has_rtl, may_be_rtl
from itembank.questions.kinds import Lettered
from itembank.questions.markup import IMAGE_MARK, MAYBE_AMBIGUOUS, ambiguities, shown_text
from itembank.questions.question import question_from_cells
from itembank.questions.shuffling import order_of
from itembank.reports.finding import Finding, items, listed

# A finding stops counting here, so that no bank is slow to publish.
MAX_COUNTED = 1_000

_SHOWN = ("prompt", *OPTIONS, "dont_know")
_VAGUE_PICTURE = re.compile(
    r"!\[\s*((?:picture|image|img|photo|figure|diagram|graphic|alt(?: text)?)[\s\d_-]*"
    r"|[^\[\]]*\.(?:png|jpe?g|gif|webp|svg))\s*\]",
    re.IGNORECASE,
)


class Doubt(NamedTuple):
    column: str
    message: str
    remedy: str


class _Check(NamedTuple):
    """`screen` takes all of an item's text at once, and quickly clears most items."""

    severity: Literal["warning", "note"]
    summary: str  # follows "3 items have"
    screen: Callable[[str], object]
    find: Callable[[Cells], Iterator[Doubt]]


def doubts_of(cells: Cells) -> list[Doubt]:
    """Those of one item, from its filled cells, whether or not a design shuffles."""
    if "prompt" not in cells:
        return []
    text = "\n".join(cells.values())
    checks = (check for check in _CHECKS.values() if check.screen(text))
    return [doubt for check in checks for doubt in check.find(cells)]


def question_findings(bank: Bank, rows: Iterable[int], *, shuffled: bool) -> Iterator[Finding]:
    """One finding for each kind of doubt that these rows raise, with the first as an example."""
    if "prompt" not in bank.columns:
        return
    shown = list(zip(*(bank.columns[name] for name in _SHOWN if name in bank.columns), strict=True))
    texts = {row: "\n".join(shown[row]) for row in rows if shown[row][0]}
    for code, check in _CHECKS.items():
        if code == "not_shuffled" and not shuffled:
            continue
        if found := dict(islice(_first_doubts(check, bank, texts), MAX_COUNTED)):
            item, doubt = next(iter(found.items()))
            count = f"{'At least ' * (len(found) == MAX_COUNTED)}{items(len(found))}"
            message = (
                f"{count} {'has' if len(found) == 1 else 'have'} {check.summary}: "
                f"{listed([*found])}. In {quoted(item)}, {doubt.column}: {doubt.message}"
            )
            yield Finding(code, check.severity, message, doubt.remedy)


def instruction_findings(instructions: str) -> Iterator[Finding]:
    for code, check in _CHECKS.items():
        if doubt := next(check.find({"prompt": instructions}), None):
            message = f"In the instructions: {doubt.message}"
            yield Finding(code, check.severity, message, doubt.remedy)


def _first_doubts(
    check: _Check, bank: Bank, texts: Mapping[int, str]
) -> Iterator[tuple[str, Doubt]]:
    names = [name for name in (*QUESTION, "kind", "codes") if name in bank.columns]
    columns = [(name, bank.columns[name]) for name in names]
    for row, text in texts.items():
        if check.screen(text):
            cells = {name: column[row] for name, column in columns if column[row]}
            if doubt := next(check.find(cells), None):
                yield bank.ids[row], doubt


def _texts(cells: Cells) -> list[tuple[str, str]]:
    return [(column, cells[column]) for column in _SHOWN if column in cells]


def _markup(cells: Cells) -> Iterator[Doubt]:
    for column, text in _texts(cells):
        for typed, shown, remedy in ambiguities(text, inline=column != "prompt"):
            yield Doubt(column, f"{quoted(typed)} {shown}.", remedy)


def _direction(cells: Cells) -> Iterator[Doubt]:
    remedy = "Begin it with &rlm; to turn it, or with &lrm; to confirm it."
    for column, text in _texts(cells):
        if any(map(may_be_rtl, text.split("\n"))):
            for line in filter(may_be_rtl, shown_text(text, inline=column != "prompt").split("\n")):
                message = f"{quoted(line)} runs left to right, as its first word does."
                yield Doubt(column, message, remedy)


def _pictures(cells: Cells) -> Iterator[Doubt]:
    for column, text in _texts(cells):
        for words in _VAGUE_PICTURE.findall(text):
            message = f"Someone who cannot see the picture is told only {quoted(words)}."
            yield Doubt(column, message, "Describe it: ![A right triangle](triangle.png).")


def _order(cells: Cells) -> Iterator[Doubt]:
    options = {column: cells[column] for column in OPTIONS if column in cells}
    # Pins only ever settle a doubt, so most items are cleared without building their questions.
    if not (options and order_of(cells["prompt"], [*options.values()], ()).reference):
        return
    question = question_from_cells(cells, 0)
    if isinstance(question, Lettered) and (text := question.order.reference):
        yield Doubt(
            next((column for column in options if options[column] == text), "prompt"),
            f"{quoted(text)} may depend on the order of the options, so they are never shuffled.",
            'Set `pinned` to "all" to confirm that, or to "none" if any order will do.',
        )


_CHECKS = {
    "ambiguous_markup": _Check(
        "warning", "text that may or may not be markup", MAYBE_AMBIGUOUS.search, _markup
    ),
    "ambiguous_direction": _Check(
        "warning",
        "text that may run the wrong way",
        lambda text: has_rtl(text) and any(map(may_be_rtl, text.split("\n"))),
        _direction,
    ),
    "undescribed_picture": _Check(
        "warning", "a picture with no real description", lambda text: IMAGE_MARK in text, _pictures
    ),
    "not_shuffled": _Check("note", "options that will not be shuffled", bool, _order),
}
DOUBT_CODES = frozenset(_CHECKS)
