"""A pilot: items in random order, to gather the answers that will calibrate them.

The ordinary engine chooses them, so testlets, enemies and content rules hold. It works on a
stand-in bank of equal items and is never told a score, and nothing that it estimates is shown.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cat.bank import Bank, Status, per_bank
from cat.design import Design
from cat.engine import Engine, engine_for
from cat.live.session import Session


def pilot_engine(bank: Bank, design: Design) -> Engine:
    """The engine that deals out every item that is not retired."""
    return engine_for(_stand_in(bank), design if design.selector == "random" else _random(design))


@per_bank
def _stand_in(bank: Bank) -> Bank:
    status = [own if own is Status.RETIRED else Status.ACTIVE for own in bank.status]
    return Bank(bank.ids, np.zeros(len(bank)), status=status, columns=bank.columns)


@lru_cache(maxsize=64)
def _random(design: Design) -> Design:
    return design.replace(selector="random")


class Pilot(Session):
    """A session that keeps scores, which its caller has checked, and measures nobody."""

    def answer(self, score: int) -> None:
        super().answer(0)
        self._scores.append(score)

    @property
    def scores(self) -> list[int]:
        return list(self._scores)

    @property
    def ability(self) -> None:
        return None

    @property
    def see(self) -> None:
        return None

    def _prepare(self, bank: Bank, design: Design | None, *terms: Any, **named: Any) -> None:
        assert design is not None
        engine = pilot_engine(bank, design)
        super()._prepare(engine.bank, engine.design, *terms, **named)

    def _begin(self, items: Sequence[str], scores: Sequence[int]) -> None:
        self._scores = list(scores)
        super()._begin(items, [0] * len(scores))
