"""The kinds of question. Each builds itself from a bank row and scores its own answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from cat.errors import InputError, Problem, refuse
from itembank.formats.bank_columns import OPTIONS
from itembank.formats.cells import quoted
from itembank.formats.codes import parse_codes
from itembank.questions.markup import block_html, inline_html


@dataclass(frozen=True)
class Option:
    """One of the answers on offer."""

    id: str
    markdown: str

    @cached_property
    def html(self) -> str:
        """The option, safe to put in a page."""
        return inline_html(self.markdown)


class Question(ABC):
    """A question that can be delivered, from a row's filled cells and the item's top score.

    `max_score` is 0 for an item with no measure. Problems are placed by their column.
    """

    kind: ClassVar[str]

    def __init__(self, cells: Mapping[str, str], max_score: int) -> None:
        self.prompt = cells["prompt"]
        self.options = tuple(
            Option(name[-1].upper(), cells[name]) for name in OPTIONS if name in cells
        )
        refuse(self._problems(cells, max_score))

    @cached_property
    def prompt_html(self) -> str:
        """The prompt, safe to put in a page."""
        return block_html(self.prompt)

    def canonical(self, response: object) -> object:
        """The one spelling under which a response is stored, or `InputError` as from `score`."""
        return self.options[self._chosen(response)].id

    @abstractmethod
    def score(self, response: object) -> int:
        """The score for any JSON value, or `InputError` if it is no answer to this question."""

    @abstractmethod
    def _problems(self, cells: Mapping[str, str], max_score: int) -> Iterator[Problem]:
        """Whatever would keep the question from being asked or scored."""

    def _find(self, letter: object) -> int | None:
        """The position of the option that a letter names."""
        ids = [option.id for option in self.options]
        wanted = letter.strip().upper() if isinstance(letter, str) else None
        return ids.index(wanted) if wanted in ids else None

    def _chosen(self, response: object) -> int:
        if (position := self._find(response)) is None:
            message = "The response is not one of the options."
            raise InputError(Problem(message, f"Send one of: {self._letters()}.", "response"))
        return position

    def _letters(self) -> str:
        return ", ".join(option.id for option in self.options)

    def _option_problems(self, cells: Mapping[str, str]) -> Iterator[Problem]:
        needed = OPTIONS[: max(len(self.options), 2)]
        if blank := next((name for name in needed if name not in cells), None):
            remedy = "Give at least two options, from option_a on, with no gap."
            yield Problem("The option is blank.", remedy, blank)


class Choice(Question):
    """One option is right and scores 1."""

    kind = "choice"

    def __init__(self, cells: Mapping[str, str], max_score: int) -> None:
        self._key = cells.get("key", "")
        super().__init__(cells, max_score)

    def score(self, response: object) -> int:
        return int(self._chosen(response) == self._find(self._key))

    def _problems(self, cells: Mapping[str, str], max_score: int) -> Iterator[Problem]:
        yield from self._option_problems(cells)
        right = self._find(self._key)
        if right is not None:
            same = [one.id for one in self.options if one.markdown == self.options[right].markdown]
            if len(same) > 1:
                message = f"Options {' and '.join(same)} are the same, but only one scores."
                yield Problem(message, "Make them differ.", "key")
        elif self.options:
            yield Problem(
                f"{quoted(self._key)} is not an option's letter." if self._key else "It is blank.",
                f'Give the right one of {self._letters()}, or set the kind to "rating".',
                "key",
            )
        if max_score > 1:
            yield Problem(
                f"A choice question scores 0 or 1, but the item has {max_score} steps.",
                'Set the kind to "rating", or give only a difficulty.',
                "kind",
            )


class Rating(Question):
    """The options score 0, 1, … in order, or stand for the item's `codes`, lowest first."""

    kind = "rating"

    def __init__(self, cells: Mapping[str, str], max_score: int) -> None:
        codes = parse_codes(cells.get("codes", ""))
        self._scores = [codes[code] for code in sorted(codes)]
        super().__init__(cells, max_score)

    def score(self, response: object) -> int:
        position = self._chosen(response)
        return self._scores[position] if self._scores else position

    def _problems(self, cells: Mapping[str, str], max_score: int) -> Iterator[Problem]:
        yield from self._option_problems(cells)
        count = len(self.options)
        if self._scores and len(self._scores) != count:
            message = f"There are {count} options but {len(self._scores)} codes."
            yield Problem(message, "Give each option a code, as in 1|2+3|4.", "codes")
        elif not self._scores and max_score and count != max_score + 1:
            yield Problem(
                f"There are {count} options, but the item scores 0 to {max_score}.",
                f"Give {max_score + 1} options, or say how they score, as in 1|2+3|4.",
                "codes",
            )
        if "key" in cells:
            remedy = 'Clear the key, or set the kind to "choice".'
            yield Problem("A rating has no right answer.", remedy, "key")
