"""One examinee's adaptive test, an answer at a time."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, Self

from cat.bank import MOST_STEPS, Bank
from cat.chance import checked_seed
from cat.design import Design, checked
from cat.engine import engine_for
from cat.errors import InputError, Problem
from cat.live.exposure import Exposure, Tally, common_counts
from cat.live.guide import Guide
from cat.step.state import ASKING, NO_ITEM, STOP_REASONS, UNDECIDED, Opening
from cat.step.step import ANSWER, BEGIN, drive

_OVER = Problem("The test is over.", "Check `done` before each answer.", code="wrong_state")
_STRANDED = Problem(
    "No item is pending, because the design's own function has not returned.",
    "Mend the function, and go on with Session.resume.",
    code="wrong_state",
)
_NOT_A_RECORD = Problem(
    "The items and scores are not the record of a test on this bank and design.",
    "List each item given once, in order, with a score for all but perhaps the last.",
    code="invalid_value",
)


class Session:
    """A test in progress: ask `item`, pass its score to `answer`, and repeat until `done`.

    The same seed and scores give the same test. Without a seed, a fresh one is kept in `seed`.
    `start` is this examinee's starting ability, and `seen` the ids that they have met before.

    Under an exposure cap, a test also depends on the sessions that share its `exposure`. By default
    those are all of this process's sessions on the same `Bank` object and design.
    """

    def __init__(
        self,
        bank: Bank,
        design: Design | None = None,
        seed: int | None = None,
        *,
        start: float | None = None,
        seen: Iterable[str] = (),
        exposure: Exposure | None = None,
    ) -> None:
        self._prepare(bank, design, seed, start, seen, exposure)
        self._begin((), ())

    @classmethod
    def resume(
        cls,
        bank: Bank,
        design: Design,
        *,
        seed: int,
        items: Sequence[str],
        scores: Sequence[int],
        start: float | None = None,
        seen: Iterable[str] = (),
        exposure: Exposure | None = None,
    ) -> Self:
        """Take up a test from its record: the items given, any pending one last, and the scores.

        The record decides which items were given, even where this engine would choose others.
        `exposure` must have counted them already.
        """
        session = cls.__new__(cls)
        session._prepare(bank, design, seed, start, seen, exposure)
        session._begin(items, scores)
        return session

    def answer(self, score: int) -> None:
        """Record the score on `item`: 0 for wrong, up to its top score."""
        with self._lock:  # The step trusts these checks.
            test = self._test
            if test.pending < 0:
                raise InputError(_OVER if test.pending == NO_ITEM else _STRANDED)
            if not (type(score) is int and 0 <= score <= 1):
                score = self._checked_score(test.pending, score)
            drive(test, ANSWER, score)
            if test.pending == ASKING:
                self._guide.decide(self)

    @property
    def done(self) -> bool:
        """Whether the test has stopped."""
        return self._test.pending == NO_ITEM

    @property
    def item(self) -> str | None:
        """The id of the item to ask now, or None when the test is over."""
        slot = self._test.pending
        return None if slot < 0 else self._engine.item_of_slot[slot]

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
    def decision(self) -> str | None:
        """The grade, such as "pass", once a test with a cut is over."""
        decided = self.done and self.design.cuts and self._test.grade != UNDECIDED
        return self.design.grade_names[self._test.grade] if decided else None

    @property
    def items(self) -> list[str]:
        """The ids of the answered items in order, pretest items among them."""
        return self._ids(self._test.position)

    @property
    def scores(self) -> list[int]:
        """Their scores."""
        scores: list[int] = self._test.given_scores[: self._test.position].tolist()
        return scores

    @property
    def length(self) -> int:
        """How many of them count towards the estimate."""
        return self._test.count

    @property
    def relaxed(self) -> int:
        """How often the exposure cap gave way for want of an open item, since any `resume`."""
        return self._test.relaxed

    @property
    def tallies(self) -> set[Tally]:
        """What this session adds to exposure counts, one to each."""
        items = ["", *self._ids(self._test.queued)]
        return {(band, item) for band in {0, self._test.band} for item in items}

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go by the record, since the compiled state is full of addresses."""
        items = self.items + ([] if self.item is None else [self.item])
        record = {"items": items, "scores": self.scores, "start": self.start, "seen": self._seen}
        return _resumed, (self.bank, self.design, self.seed, record)

    def __repr__(self) -> str:
        estimate = f", ability {self.ability:.2f} ± {self.see:.2f}" if self._test.count else ""
        state = f"stopped by {self.stop_reason}" if self.done else f"asking {self.item!r}"
        return f"<Session with {self._test.position} answers{estimate}, {state}>"

    def _prepare(
        self,
        bank: Bank,
        design: Design | None,
        seed: int | None,
        start: float | None,
        seen: Iterable[str],
        exposure: Exposure | None,
    ) -> None:
        engine = self._engine = engine_for(bank, design)
        self.bank, self.design, self.seed = bank, engine.design, checked_seed(seed)
        self.start: float = self.design.start if start is None else checked("start", start)
        if isinstance(seen, str) or not isinstance(seen, Iterable):
            message = "This is not a list."
            raise InputError(Problem(message, "Give a list of ids.", "seen", code="wrong_type"))
        self._seen = tuple(seen)
        self._test = engine.new_test(self._opening())
        self._guide, self._lock = Guide(engine, self._test), threading.RLock()
        if self.design.capped and exposure is None:
            counts, self._lock = common_counts(engine)
            self._test.set(counts=counts)
        elif self.design.capped and exposure is not None:
            counted = isinstance(exposure, Exposure) and exposure.engine
            if not counted or (counted.bank, counted.design) != (bank, self.design):
                remedy = "Make it with the same two, as Exposure(bank, design)."
                message = "It counts another bank or design."
                raise InputError(Problem(message, remedy, "exposure", code="conflicting_values"))
            self._test.set(counts=exposure.counts)
            self._lock = exposure.lock

    def _opening(self) -> Opening:
        return self._engine.blueprint.retake(self._seen) if self._seen else self._engine.opening

    def _begin(self, items: Sequence[str], scores: Sequence[int]) -> None:
        test, (slots, points) = self._test, self._record(items, scores)
        test.seed, test.start = self.seed, self.start
        test.record[: len(slots)], test.record_scores[: len(points)] = slots, points
        with self._lock:
            if len(slots):
                self._guide.retrace(len(slots))
            test.recorded_items, test.recorded_scores = len(slots), len(points)
            if not drive(test, BEGIN, 0):
                raise InputError(_NOT_A_RECORD)
            if test.pending == ASKING:
                self._guide.decide(self)

    def _record(
        self, items: Sequence[str], scores: Sequence[int]
    ) -> tuple[Sequence[int], Sequence[int]]:
        """A record as slots and scores, checked, since the kernels check nothing."""
        try:
            slots = list(map(self._engine.slot_of_item.__getitem__, items))
        except KeyError:
            raise InputError(_NOT_A_RECORD) from None
        fits = len(set(slots)) == len(slots) <= self._test.room
        if not fits or len(slots) - len(scores) not in (0, 1):
            raise InputError(_NOT_A_RECORD)
        if not (set(map(type, scores)) <= {int} and set(scores) <= {0, 1}):
            scores = list(map(self._checked_score, slots, scores))
        return slots, scores

    def _checked_score(self, slot: int, score: Any) -> int:
        """Accept True, 1.0 and NumPy's numbers, but nothing that would have to be rounded."""
        pool = self._engine.pool
        # Only its calibration will say how many steps an unmeasured pretest item has.
        top = int(pool.top[slot]) if slot < pool.size else MOST_STEPS
        try:
            return range(top + 1).index(score)
        except (TypeError, ValueError):
            remedy = "Give 0 or 1." if top == 1 else f"Give a whole number from 0 to {top}."
            message = f'{score!r:.40} is not a score on item "{self._engine.item_of_slot[slot]}".'
            raise InputError(Problem(message, remedy, "score", code="invalid_response")) from None

    def _ids(self, count: int) -> list[str]:
        return [self._engine.item_of_slot[slot] for slot in self._test.given[:count].tolist()]


def _resumed(bank: Bank, design: Design, seed: int, record: dict[str, Any]) -> Session:
    return Session.resume(bank, design, seed=seed, **record)
