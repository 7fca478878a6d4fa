"""One version of a test, ready to deliver."""

import sys
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cat.bank import Bank
from cat.design import Design
from cat.engine import engine_for
from cat.live.pilot import Pilot, pilot_engine
from cat.live.session import Session
from itembank.formats.codes import parse_codes
from itembank.questions.question import Option, Question, question_of

# A question with its HTML takes about this much, and this much again for each byte of its text.
BYTES_PER_QUESTION, BYTES_PER_BYTE = 2_000, 4


class PublishedDesign(NamedTuple):
    """A version of a test without its bank, which is enough to report a result."""

    test: str
    version: int
    bank_version_id: int
    design: Design


class Questions:
    """The questions of a bank that have been asked, which all its tests share."""

    def __init__(self) -> None:
        self._questions: dict[str, Question | None] = {}
        self.nbytes = 0

    def get(self, bank: Bank, item: str) -> Question | None:
        if item not in self._questions:
            question = self._questions[item] = question_of(bank, bank.index[item])
            if question:
                texts = [question.prompt, *(option.markdown for option in question.options)]
                self.nbytes += BYTES_PER_QUESTION + BYTES_PER_BYTE * sum(map(sys.getsizeof, texts))
        return self._questions[item]


_QUESTIONS: WeakKeyDictionary[Bank, Questions] = WeakKeyDictionary()


def questions_of(bank: Bank) -> Questions:
    return _QUESTIONS.get(bank) or _QUESTIONS.setdefault(bank, Questions())


class Edition:
    def __init__(self, test: str, version: int, bank: Bank, design: Design) -> None:
        self.test, self.version, self.bank = test, version, bank
        self.engine = (pilot_engine if design.pilot else engine_for)(bank, design)
        self.session = Pilot if design.pilot else Session
        # Sessions find the engine fastest by its own design, rather than by an equal one.
        self.design = self.engine.design
        self._questions = questions_of(bank)

    def question(self, item: str) -> Question | None:
        return self._questions.get(self.bank, item)

    def options(self, item: str, seed: int) -> Sequence[Option]:
        """An item's options, in the order in which the session with this seed sees them."""
        if (question := self.question(item)) is None:
            return ()
        if self.design.shuffle_options:
            return question.shuffled(f"{seed} {item}")
        return question.options

    def top_score(self, item: str) -> int:
        """An item with no measure goes by its question, its codes, or the bank's widest item."""
        row = self.bank.index[item]
        if top := int(self.bank.max_score[row]):
            return top
        if question := self.question(item):
            return question.max_score
        codes = parse_codes(self.bank.column("codes")[row])
        return max(codes.values()) if codes else int(self.bank.max_score.max(initial=1))
