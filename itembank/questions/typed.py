"""The kinds of question that are answered by typing."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from functools import partial

from cat.errors import InputError
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.tables.cells import quoted
from itembank.questions.base import (
    Cells,
    Option,
    Question,
    Stored,
    all_of,
    categories,
    credit_of,
    fault,
    number_in,
)
from itembank.questions.reading import LONGEST_ANSWER, read_number, read_text

_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
_EITHER_WAY = re.compile(r"^(±|\+/?-)")
_PERCENT = re.compile(r"(%|per ?cent)$", re.IGNORECASE)
_TOO_LARGE = 10**LONGEST_ANSWER


def accepted_answers(key: str) -> list[str]:
    return [text.replace("\\|", "|") for text in _UNESCAPED_BAR.split(key)]


class Typed(Question):
    """The key lists the accepted answers. A response earns the best of those that it matches."""

    def stored(self, response: object, shown: Sequence[Option], language: str | None) -> Stored:
        self.read(response)
        return " ".join(self._typed(response).split())

    def score(self, response: object) -> int:
        matched = zip(self._scores, self._matches(response), strict=True)
        return max((score for score, matches in matched if matches), default=0)

    def rescore(self, response: object, asked: Question) -> int | None:
        try:
            return self.score(response) if isinstance(asked, Typed) else None
        except InputError:
            return None

    def _typed(self, response: object) -> str:
        if not isinstance(response, str):
            fault("response", "The response is not something typed.", "Send it as a string.")
        return response

    def _build(self, cells: Cells, steps: int) -> int:
        if "key" not in cells:
            fault("key", "It is blank.", "Give the accepted answers, with | between them.")
        variants = accepted_answers(cells["key"])
        meanings = self._accept(variants, cells)
        points = [Fraction(1)] * len(variants)
        if "credit" in cells:
            points = credit_of(cells, len(variants), "accepted answers")
        ranks, worth = categories(points), dict[Hashable, int]()
        self._scores = [ranks[point] for point in points]
        for variant, meaning, score in zip(variants, meanings, self._scores, strict=True):
            if worth.setdefault(meaning, score) != score:
                message = f"{quoted(variant)} reads as an earlier answer does, but scores apart."
                fault("key", message, "Remove one of them.")
        return max(self._scores)

    @abstractmethod
    def _accept(self, variants: Sequence[str], cells: Cells) -> Sequence[Hashable]:
        """Keep what the accepted answers mean, and return it."""

    @abstractmethod
    def _matches(self, response: object) -> Iterator[bool]:
        """Whether a response is each of the accepted answers."""


class Number(Typed):
    """A number is right within the tolerance, edges included. The arithmetic is exact."""

    kind = "number"
    unused = (*OPTIONS, "most_choices")

    def stored(self, response: object, shown: Sequence[Option], language: str | None) -> Stored:
        if isinstance(response, str):
            read_number(response, language)
        return super().stored(response, shown, language)

    def read(self, response: object) -> Fraction:
        return read_number(self._typed(response))

    def _typed(self, response: object) -> str:
        """A JSON number stands for its shortest decimal form, so 0.1 is exactly a tenth."""
        if type(response) is float or (type(response) is int and abs(response) < _TOO_LARGE):
            return repr(response)
        return super()._typed(response)

    def _accept(self, variants: Sequence[str], cells: Cells) -> Sequence[Hashable]:
        figure, percent = _PERCENT.subn("", _EITHER_WAY.sub("", cells.get("tolerance", "0")))
        *keys, size = all_of(
            *(partial(number_in, "key", variant) for variant in variants),
            partial(number_in, "tolerance", figure),
        )
        if size < 0:
            fault("tolerance", "A tolerance cannot be negative.", "Give one such as 0.5 or 2%.")
        if percent and size and not any(keys):
            fault("tolerance", "A percentage of 0 allows nothing.", "Give one such as 0.5.")
        self._ranges = [(key, abs(key) * size / 100 if percent else size) for key in keys]
        return keys

    def _matches(self, response: object) -> Iterator[bool]:
        value = self.read(response)
        return (abs(value - key) <= allowed for key, allowed in self._ranges)


class Text(Typed):
    """A word or a short phrase."""

    kind = "text"
    scorings = ("case_sensitive",)
    unused = (*OPTIONS, "tolerance", "most_choices")

    def read(self, response: object) -> str:
        return read_text(self._typed(response), case_sensitive=bool(self.scoring))

    def _accept(self, variants: Sequence[str], cells: Cells) -> Sequence[Hashable]:
        try:
            self._accepted = [self.read(variant) for variant in variants]
        except InputError as error:
            remedy = "List answers that can be typed, with one | between them. Write \\| for a bar."
            fault("key", error.problems[0].message, remedy)
        return self._accepted

    def _matches(self, response: object) -> Iterator[bool]:
        words = self.read(response)
        return (words == accepted for accepted in self._accepted)
