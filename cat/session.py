"""One examinee's adaptive test, an answer at a time."""

import threading
from collections.abc import Sequence
from typing import Any, Self

from cat.bank import Bank
from cat.chance import checked_seed
from cat.design import Design
from cat.engine import engine_for
from cat.errors import InputError, Problem
from cat.step.state import NO_ITEM, RUNNING, STOP_REASONS
from cat.step.step import advance, begin


class Session:
    """A test in progress: ask `item`, pass its score to `answer`, and repeat until `done`.

    The seed breaks ties, so the same seed and scores give the same test. Without one, a fresh
    seed is drawn and kept in `seed`.
    """

    def __init__(self, bank: Bank, design: Design | None = None, seed: int | None = None) -> None:
        self._engine = engine_for(bank, design)
        self._test, self._answering = self._engine.new_test(), threading.Lock()
        self.bank, self.design, self.seed = bank, self._engine.design, checked_seed(seed)
        begin(self._test, self.seed)

    @classmethod
    def resume(
        cls, bank: Bank, design: Design, *, seed: int, items: Sequence[str], scores: Sequence[int]
    ) -> Self:
        """Take up a test from its record: the items given, any pending one last, and the scores.

        The record decides which items were given, even where this engine would choose others.
        """
        session = cls(bank, design, seed)
        if len(items) - len(scores) not in (0, 1) or len(set(items)) < len(items):
            remedy = "List each item once, with a score for all but perhaps the last."
            raise InputError(Problem("The items and scores are not a test's record.", remedy))
        for position, item in enumerate(items):
            session._present(item)
            if position < len(scores):
                session.answer(scores[position])
        return session

    def answer(self, score: int) -> None:
        """Record the score on `item`: 0 for wrong, up to its top score."""
        with self._answering:  # The step trusts these checks, and lets other threads run.
            slot = self._test.pending
            if slot == NO_ITEM:
                raise InputError(Problem("The test is over.", "Check `done` before each answer."))
            top = self._engine.top_of_slot[slot]
            if not (type(score) is int and 0 <= score <= top):
                score = self._whole_score(score, top)
            advance(self._test, score)

    @property
    def done(self) -> bool:
        return self._test.pending == NO_ITEM

    @property
    def item(self) -> str | None:
        """The id of the item to ask now, or None when the test is over."""
        slot = self._test.pending
        return None if slot == NO_ITEM else self._engine.item_of_slot[slot]

    @property
    def ability(self) -> float | None:
        """The estimate in logits, or None before the first answer."""
        return self._test.ability if self._test.count else None

    @property
    def see(self) -> float | None:
        """The estimate's standard error, or None before the first answer."""
        return self._test.see if self._test.count else None

    @property
    def extreme(self) -> bool:
        """Whether every answer so far has the top score, or every one has 0."""
        return self._test.extreme

    @property
    def stop_reason(self) -> str | None:
        """Why the test is over, or None while it is not."""
        return STOP_REASONS[self._test.stop_reason]

    @property
    def items(self) -> list[str]:
        """The ids of the answered items, in order."""
        slots = self._test.slots[: self._test.count].tolist()
        return [self._engine.item_of_slot[slot] for slot in slots]

    @property
    def scores(self) -> list[int]:
        """Their scores."""
        scores: list[int] = self._test.scores[: self._test.count].tolist()
        return scores

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go by the record, since the compiled state is full of addresses."""
        items = self.items + ([] if self.item is None else [self.item])
        return _resumed, (self.bank, self.design, self.seed, items, self.scores)

    def __repr__(self) -> str:
        estimate = f", ability {self.ability:.2f} ± {self.see:.2f}" if self._test.count else ""
        state = f"stopped by {self.stop_reason}" if self.done else f"asking {self.item!r}"
        return f"<Session with {self._test.count} answers{estimate}, {state}>"

    def _present(self, item: str) -> None:
        row = self.bank.index.get(item)
        if row is None or not self.bank.measured[row]:
            remedy = "Resume with the bank that the test began with."
            raise InputError(Problem(f'The bank has no measure for "{item}".', remedy))
        if self._test.count >= self.design.max_items:
            remedy = "Resume with the design that the test began with."
            raise InputError(Problem("The record is longer than the design allows.", remedy))
        self._test.pending, self._test.stop_reason = self._engine.slot_of_row[row], RUNNING

    def _whole_score(self, score: Any, top: int) -> int:
        """Accept True, 1.0 and NumPy's numbers, but nothing that would have to be rounded."""
        try:
            return range(top + 1).index(score)
        except (TypeError, ValueError):
            remedy = "Give 0 or 1." if top == 1 else f"Give a whole number from 0 to {top}."
            problem = Problem(
                f'{score!r:.40} is not a score on item "{self.item}".', remedy, "score"
            )
            raise InputError(problem) from None


def _resumed(bank: Bank, design: Design, seed: int, items: list[str], scores: list[int]) -> Session:
    return Session.resume(bank, design, seed=seed, items=items, scores=scores)
