"""One version of a test, ready to deliver."""

from cat.bank import Bank
from cat.design import Design
from cat.engine import engine_for
from itembank.formats.codes import parse_codes
from itembank.questions.question import Question, question_of


class Edition:
    def __init__(self, test: str, version: int, bank: Bank, design: Design) -> None:
        self.test, self.version, self.bank = test, version, bank
        self.engine = engine_for(bank, design)
        # Sessions find the engine fastest by its own design, rather than by an equal one.
        self.design = self.engine.design
        self._questions: dict[str, Question | None] = {}

    def question(self, item: str) -> Question | None:
        if item not in self._questions:
            self._questions[item] = question_of(self.bank, self.bank.index[item])
        return self._questions[item]

    def top_score(self, item: str) -> int:
        """An item with no measure goes by its question, its codes, or the bank's widest item."""
        row = self.bank.index[item]
        if top := int(self.bank.max_score[row]):
            return top
        if question := self.question(item):
            return max(question.score(option.id) for option in question.options)
        codes = parse_codes(self.bank.column("codes")[row])
        return max(codes.values()) if codes else int(self.bank.max_score.max())
