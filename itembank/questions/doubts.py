"""What an author should look at before publishing: where a question may not work as meant."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice, permutations
from typing import Literal, NamedTuple

from cat.bank import Bank
from cat.errors import InputError
from itembank.formats.banks.bank_columns import OPTIONS, QUESTION
from itembank.formats.tables.cells import quoted
from itembank.questions.amounts import amount_in
from itembank.questions.base import Cells
from itembank.questions.bidi import has_rtl, may_be_rtl
from itembank.questions.kinds import Lettered
from itembank.questions.markup import IMAGE_MARK, MAYBE_AMBIGUOUS, ambiguities, shown_text
from itembank.questions.question import question_from_cells
from itembank.questions.reading import read_number
from itembank.questions.shuffling import order_of
from itembank.questions.typed import Number, Text, accepted_answers
from itembank.reports.finding import Finding, items, listed

# A finding stops counting here, so that no bank is slow to publish.
MAX_COUNTED = 1_000

_SHOWN = ("prompt", *OPTIONS, "dont_know")
_KEY = ("key",)
_VAGUE_PICTURE = re.compile(
    r"!\[\s*((?:picture|image|img|photo|figure|diagram|graphic|alt(?: text)?)[\s\d_-]*"
    r"|[^\[\]]*\.(?:png|jpe?g|gif|webp|svg))\s*\]",
    re.IGNORECASE,
)
# At least four decimals, and at least four significant digits.
_MANY_DIGITS = re.compile(r"[1-9]\d*[.,]\d{3,}[1-9]|[.,]0*[1-9]\d{2,}[1-9]")
_NUMERAL = re.compile(r"[\d\u00bc-\u00be\u2150-\u215e]")


class Doubt(NamedTuple):
    column: str
    message: str
    remedy: str


class _Check(NamedTuple):
    """`screen` takes the text of the `columns` at once, and quickly clears most items."""

    severity: Literal["warning", "note"]
    summary: str  # follows "3 items have"
    screen: Callable[[str], object]
    find: Callable[[Cells], Iterator[Doubt]]
    columns: tuple[str, ...] = _SHOWN


def doubts_of(cells: Cells) -> list[Doubt]:
    """Those of one item, from its filled cells, whether or not a design shuffles."""
    if "prompt" not in cells:
        return []
    texts = {names: "\n".join(filter(None, map(cells.get, names))) for names in (_SHOWN, _KEY)}
    checks = (check for check in _CHECKS.values() if check.screen(texts[check.columns]))
    return [doubt for check in checks for doubt in check.find(cells)]


def question_findings(bank: Bank, rows: Iterable[int], *, shuffled: bool) -> Iterator[Finding]:
    """One finding for each kind of doubt that these rows raise, with the first as an example."""
    if "prompt" not in bank.columns:
        return
    prompts = bank.columns["prompt"]
    asked = [row for row in rows if prompts[row]]
    texts = {names: _joined(bank, names, asked) for names in (_SHOWN, _KEY)}
    for code, check in _CHECKS.items():
        if code == "not_shuffled" and not shuffled:
            continue
        if found := dict(islice(_first_doubts(check, bank, texts[check.columns]), MAX_COUNTED)):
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


def _joined(bank: Bank, names: Sequence[str], rows: Sequence[int]) -> dict[int, str]:
    cells = list(zip(*(bank.columns[name] for name in names if name in bank.columns), strict=True))
    return {row: "\n".join(cells[row]) for row in rows} if cells else {}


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


def _answers(cells: Cells, kind: str) -> list[str]:
    return accepted_answers(cells.get("key", "")) if cells.get("kind", "").lower() == kind else []


def _number_as_text(cells: Cells) -> Iterator[Doubt]:
    """An author who lists two spellings of a number has seen to it, unless it is a percentage."""
    amounts = {text: one for text in _answers(cells, Text.kind) if (one := amount_in(text))}
    figures = [amount.figure for amount in amounts.values()]
    for text, (figure, unit) in amounts.items():
        remedy = 'Set `kind` to "number", give the number alone, and name any unit in the prompt.'
        if unit != "%":
            if figures.count(figure) > 1 or (figure.isdigit() and not unit):
                continue
            remedy += " Or list each spelling, as in 5 cm|5cm|5."
        message = f"{quoted(text)} is compared as text, so a spelling that is not listed scores 0."
        yield Doubt("key", message, remedy)
        return


def _no_tolerance(cells: Cells) -> Iterator[Doubt]:
    answers = [] if "tolerance" in cells else _answers(cells, Number.kind)
    remedy = "Give a `tolerance`, such as 0.005, or 0 to confirm that only the key itself is right."
    if long := next(filter(_MANY_DIGITS.search, answers), None):
        yield Doubt("key", f"{quoted(long)} is matched only if every digit is typed.", remedy)
    elif len(answers) == 2 and "credit" not in cells:
        for rounded, exact in permutations(answers):
            if _is_rounding(rounded, exact):
                message = f"Both {quoted(exact)} and its rounding {quoted(rounded)} score."
                yield Doubt("key", message, f"Keep the one that you mean. {remedy}")


def _is_rounding(rounded: str, exact: str) -> bool:
    if "/" in rounded + exact or len(rounded) >= len(exact):
        return False
    try:
        distance = abs(read_number(rounded) - read_number(exact))
    except InputError:
        return False
    decimals = len(rounded.strip().replace(",", ".").partition(".")[2])
    return 0 < distance <= Fraction(1, 2 * 10**decimals)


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
    "number_as_text": _Check(
        "warning",
        "a number for a text key",
        lambda key: not key.isdigit() and _NUMERAL.search(key),
        _number_as_text,
        _KEY,
    ),
    "no_tolerance": _Check(
        "warning",
        "a key that may need a tolerance",
        lambda key: _MANY_DIGITS.search(key) or ("|" in key and _NUMERAL.search(key)),
        _no_tolerance,
        _KEY,
    ),
    "not_shuffled": _Check("note", "options that will not be shuffled", bool, _order),
}
DOUBT_CODES = frozenset(_CHECKS)
