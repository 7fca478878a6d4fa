"""The typed answers in a sheet of questions that does not state their kind."""

import re
from collections.abc import Sequence

from cat.errors import InputError
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.notes import note
from itembank.formats.tables.cells import parse_number
from itembank.questions.amounts import amount_in
from itembank.questions.reading import read_number

_CURRENCIES = frozenset("$£€¥₹₩₪₺₽₱₦")
# Where these are money, a comma sets off thousands.
_GROUPED_BY_COMMAS = frozenset("$£¥₹")
_THOUSANDS = re.compile(r"[-−]?[1-9]\d{0,2}([.,])\d{3}")
_NAMES_PERCENT = re.compile(r"%|per ?cent", re.IGNORECASE)
_LETTERS = re.compile(r"[A-Za-z](?:[\s|,;+]+[A-Za-z])*|A?B?C?D?E?F?")


def infer_kinds(columns: dict[str, list[str]]) -> None:
    """Give a kind to each question that has an answer, but no options and no kind.

    In a sheet with options, an answer such as B more likely belongs to options that were left out.
    """
    blank = [""] * len(columns["key"])
    keys, kinds, credits = (list(columns.get(name, blank)) for name in ("key", "kind", "credit"))
    options = [columns[name] for name in OPTIONS if name in columns]
    typed = [
        row
        for row, key in enumerate(keys)
        if not (kinds[row] or any(option[row] for option in options))
        and not (options and _LETTERS.fullmatch(key))
    ]
    for row in typed:
        variants = keys[row].split("|")
        if numbers := _numbers(variants, columns["prompt"][row]):
            kinds[row], keys[row] = "number", "|".join(numbers)
        else:
            kinds[row] = "text"
            if not credits[row]:
                keys[row] = "|".join(map(_spellings, variants))
    if typed:
        columns.update(kind=kinds, key=keys)
        note(
            "Where a question has no options, answers are typed: as a number where the answer is "
            'one, less any currency or % sign, or else as text. To choose, add a "kind" column.'
        )


def _numbers(variants: Sequence[str], prompt: str) -> Sequence[str] | None:
    """The accepted answers as bare numbers, if they plainly mean them."""
    if all(map(_is_number, variants)):
        return variants
    amounts = [amount for amount in map(amount_in, variants) if amount]
    units = {amount.unit for amount in amounts} - {""}
    if len(amounts) < len(variants) or len(units) != 1:
        return None
    (unit,) = units
    # Unless a percentage is asked for, 0.5 may be as right as 50.
    if unit not in _CURRENCIES and not (unit == "%" and _NAMES_PERCENT.search(prompt)):
        return None
    figures = []
    for figure, _ in amounts:
        if unit in _CURRENCIES and (grouped := _THOUSANDS.fullmatch(figure)):
            if grouped[1] != "," or unit not in _GROUPED_BY_COMMAS:
                return None
            figure = figure.replace(",", "")
        figures.append(figure)
    return figures if all(map(_is_number, figures)) else None


def _spellings(variant: str) -> str:
    amount = amount_in(variant)
    if not amount or amount.unit != "%":
        return variant
    return f"{amount.figure}%|{amount.figure} %|{amount.figure}"


def _is_number(text: str) -> bool:
    """1,000 is one too, so that its author is asked which number it is."""
    try:
        read_number(text)
    except InputError:
        return parse_number(text.strip()) is not None
    return True
