"""Checking what a bank's questions show, and giving the bank their pictures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

from cat.bank import Bank, Image
from cat.errors import InputError, Problem, refuse
from itembank.codes.repeated_keys import codes_in_force
from itembank.formats.banks.bank_columns import OPTIONS, TEXTS
from itembank.formats.tables.cells import quoted
from itembank.questions.markup import IMAGE_MARK, Content, inspect, is_plain

# The picture of a name, None if there is none, or `InputError` if it is unfit.
FindImage = Callable[[str], Image | None]

_SHOWN = frozenset({"prompt", *OPTIONS, "dont_know"})
_MEANING = [name for name in TEXTS if name not in ("scale_group", "content", "enemies", "testlet")]


def with_images(bank: Bank, find: FindImage, places: Sequence[str] | None = None) -> Bank:
    """The bank with just the pictures that it names, or every problem with what it shows."""
    images, problems = find_content(bank.ids, bank.columns, find, places)
    refuse(problems)
    return bank.replace(images=images) if images or bank.images else bank


def find_content(
    ids: Sequence[str],
    columns: Mapping[str, Sequence[str]],
    find: FindImage,
    places: Sequence[str] | None = None,
) -> tuple[dict[str, Image], list[Problem]]:
    """The pictures that these columns name, and the problems of their formulas and pictures."""
    found: dict[str, Image | Problem] = {}
    problems: list[Problem] = []
    for row, column, content in sorted(_contents(columns), key=lambda cell: cell[0]):
        found |= {name: _image(name, find) for name in content.images if name not in found}
        unfit = [one for name in content.images if isinstance(one := found[name], Problem)]
        item = f"item {quoted(ids[row])}, {column}"
        place = f"{places[row]}, {item}" if places else item
        problems += [replace(problem, place=place) for problem in (*content.problems, *unfit)]
    return {name: one for name, one in found.items() if isinstance(one, Image)}, problems


def image_names(cells: Mapping[str, str]) -> list[str]:
    """The pictures that one item's question names."""
    return [
        name
        for column, text in cells.items()
        if IMAGE_MARK in text and column in _SHOWN
        for name in _content(column, text).images
    ]


def _content(column: str, text: str) -> Content:
    return inspect(text, inline=column != "prompt")


def _contents(columns: Mapping[str, Sequence[str]]) -> Iterator[tuple[int, str, Content]]:
    for column, texts in columns.items():
        if column in _SHOWN:
            notable = {text: _content(column, text) for text in set(filterfalse(is_plain, texts))}
            yield from (
                (row, column, notable[text]) for row, text in enumerate(texts) if text in notable
            )


def _image(name: str, find: FindImage) -> Image | Problem:
    try:
        return find(name) or Problem(
            f"The picture {quoted(name)} is missing.",
            "Check its name, and zip the bank file together with its pictures.",
            code="missing_picture",
        )
    except InputError as error:
        fault = error.problems[0]
        return replace(fault, message=f"The picture {quoted(name)} is refused. {fault.message}")


def meaning(bank: Bank, item: str) -> list[str]:
    """The cells and pictures that decide what an item asks and how it is scored."""
    row = bank.index[item]
    cells = {name: bank.columns[name][row] if name in bank.columns else "" for name in _MEANING}
    cells["codes"] = codes_in_force(bank)[row]
    return [*cells.values(), *(bank.images[name].digest for name in image_names(cells))]
