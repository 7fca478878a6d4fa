"""What every kind of question has. Each kind builds itself from a bank row and scores answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from html import unescape
from typing import ClassVar, NoReturn, TypeVar

from cat.bank import MOST_STEPS
from cat.errors import InputError, Problem, refuse, suggest
from itembank.formats.tables.cells import LIST_SEPARATOR, column_name, quoted
from itembank.questions.bidi import Direction, direction_of, has_rtl
from itembank.questions.markup import block_html, inline_html, shown_text
from itembank.questions.reading import read_number

Cells = Mapping[str, str]
# A response as it is stored: a letter, letters, or what was typed.
Stored = str | list[str]
Found = TypeVar("Found")
Points = TypeVar("Points", int, Fraction)


@dataclass(frozen=True)
class Option:
    """One of the answers on offer. Its id is its letter in the bank."""

    id: str
    markdown: str

    @cached_property
    def html(self) -> str:
        """The option, safe to put in a page that runs left to right."""
        return inline_html(self.markdown)

    @cached_property
    def rtl_html(self) -> str:
        """The same among options that start on the right."""
        return inline_html(self.markdown, "rtl")


class Question(ABC):
    """A question that can be delivered, from a row's filled cells and the item's number of steps.

    A row that could not be asked or scored raises `InputError`, placed by column. `max_score` is
    the top score, whether or not the item has a measure yet.
    """

    kind: ClassVar[str]
    scorings: ClassVar[Collection[str]] = ()
    unused: ClassVar[Collection[str]] = ()
    options: tuple[Option, ...] = ()
    most_choices: int | None = None  # if fewer than all the options may be ticked

    def __init__(self, cells: Cells, steps: int) -> None:
        self.prompt = cells["prompt"]
        self.scoring = ""
        all_of(
            lambda: self._refuse_unused(cells),
            lambda: self._read_scoring(cells),
            lambda: self._read_order(cells),
            lambda: self._read_scores(cells, steps),
        )
        if steps and steps != self.max_score:
            fault(
                next((name for name in ("credit", "scoring") if name in cells), "kind"),
                f"The question scores 0 to {self.max_score}, but the item's measure is for 0 to "
                f"{steps}.",
                "Give a step for each score above 0, or change the kind, scoring or credit.",
            )

    @cached_property
    def prompt_html(self) -> str:
        """The prompt, safe to put in a page."""
        return block_html(self.prompt, self.side)

    @cached_property
    def side(self) -> Direction:
        """The direction of the prompt's first word or, if it has none, of the options'."""
        texts = [self.prompt, *(option.markdown for option in self.options)]
        if not any(has_rtl(unescape(text)) for text in texts):
            return "ltr"
        shown = (shown_text(text, inline=place > 0) for place, text in enumerate(texts))
        return next(filter(None, map(direction_of, shown)), "ltr")

    def option_html(self, option: Option) -> str:
        return option.rtl_html if self.side == "rtl" else option.html

    def shuffled(self, seed: str) -> Sequence[Option]:
        """The options in the order that a seed gives them."""
        return self.options

    @abstractmethod
    def stored(self, response: object, shown: Sequence[Option], language: str | None) -> Stored:
        """How any JSON value is kept, if it answers the options in the order `shown`.

        What is no answer raises `InputError`, in words that give nothing away.
        """

    @abstractmethod
    def read(self, response: object) -> Hashable:
        """What a response in the bank's letters means, so that two spellings compare equal."""

    @abstractmethod
    def score(self, response: object) -> int:
        """The score of a response in the bank's letters, or `InputError` if it is no answer."""

    @abstractmethod
    def rescore(self, response: object, asked: "Question") -> int | None:
        """The score of an answer to another version of the question, or None if it has none."""

    def _refuse_unused(self, cells: Cells) -> None:
        message, remedy = (
            f"A {self.kind} question has no use for this.",
            "Clear the cell, or change the kind.",
        )
        refuse(
            Problem(message, remedy, name, code="invalid_question")
            for name in self.unused
            if name in cells
        )

    def _read_scoring(self, cells: Cells) -> None:
        scoring = column_name(cells.get("scoring", "")).replace("judgement", "judgment")
        if scoring and scoring not in self.scorings:
            message = f"{quoted(cells['scoring'])} is no way to score a {self.kind} question."
            remedy = suggest(scoring, self.scorings) if self.scorings else "Clear the cell."
            fault("scoring", message, remedy)
        self.scoring = scoring

    def _read_order(self, cells: Cells) -> None:  # noqa: B027
        """Note which options a shuffle may move, if there are any."""

    def _read_scores(self, cells: Cells, steps: int) -> None:
        self.max_score = self._build(cells, steps)
        if not 0 < self.max_score <= MOST_STEPS:
            remedy = f"Give points that make from 2 to {MOST_STEPS + 1} different scores."
            fault("credit", f"The question's top score would be {self.max_score}.", remedy)

    @abstractmethod
    def _build(self, cells: Cells, steps: int) -> int:
        """Take what scoring needs from the cells, and return the top score."""


def response_text(response: Stored | None) -> str:
    """A stored response as a table shows it."""
    return LIST_SEPARATOR.join(response) if isinstance(response, list) else response or ""


def fault(place: str, message: str, remedy: str) -> NoReturn:
    """Refuse a cell, or a response."""
    code = "invalid_response" if place == "response" else "invalid_question"
    raise InputError(Problem(message, remedy, place, code=code))


def all_of(*checks: Callable[[], Found]) -> list[Found]:
    """What each check returns, or `InputError` with the problems of all that fail."""
    found, problems = [], list[Problem]()
    for check in checks:
        try:
            found.append(check())
        except InputError as error:
            problems += error.problems
    refuse(problems)
    return found


@lru_cache(1_024)
def number_in(column: str, text: str) -> Fraction:
    """A number in a bank, read as strictly as an examinee's."""
    try:
        return read_number(text)
    except InputError as error:
        fault(column, f"{quoted(text)}: {error.problems[0].message}", error.problems[0].remedy)


def credit_of(cells: Cells, count: int, things: str) -> list[Fraction]:
    """The points in the `credit` cell, one for each option or accepted answer."""
    points = [number_in("credit", text) for text in cells["credit"].split(LIST_SEPARATOR)]
    if len(points) != count:
        message = f"There are {count} {things} but {len(points)} figures."
        fault("credit", message, "Give the points of each in order, as in 2|1|0.")
    return points


def categories(totals: Iterable[Points]) -> dict[Points, int]:
    """The score of each total of points: its rank among those above 0, so that none is skipped."""
    distinct = set(totals)
    ranks = {total: rank for rank, total in enumerate(sorted(t for t in distinct if t > 0), 1)}
    return {total: ranks.get(total, 0) for total in distinct}
