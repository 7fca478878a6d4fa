"""Who is asked what, and what they answer, a block of examinees at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cat.arrays import Bytes, Indices
from cat.chance import BOOKLET, normals
from cat.engine import Engine
from cat.errors import InputError, Problem
from cat.simulated.batch import BLOCK, UNASKED, Path, Rows, run_block
from cat.simulated.forms import answer_forms
from cat.simulated.truth import NO_TESTLET, Truth
from simulations.world.behaviour import testlet_numbers
from simulations.world.populations import Population

_CELLS_AT_ONCE = 1 << 19


class Sheet(NamedTuple):
    """A row for each examinee from `first`: the bank rows of items, and the scores or UNASKED."""

    first: int
    rows: Indices
    scores: Bytes


@dataclass(frozen=True)
class Sample:
    """Some people, and how they answer."""

    population: Population
    size: int
    truth: Truth
    seed: int

    def blocks(self, most: int = BLOCK) -> Iterator[tuple[int, int]]:
        """The first examinee of each block, and how many it has."""
        return ((first, min(most, self.size - first)) for first in range(0, self.size, most))

    def on_forms(self, booklets: int | None, lost: float) -> Iterator[Sheet]:
        """Answers to every measured item, or to those of one booklet.

        The items are dealt into as many clusters as there are booklets, and a booklet holds two
        neighbours in their ring, which links them all.
        """
        rows = np.flatnonzero(self.truth.bank.measured).astype(np.int32)
        clusters = self._clusters(rows, booklets or 1)
        for first, count in self.blocks(max(1, _CELLS_AT_ONCE // len(rows))):
            scores = np.zeros((count, len(rows)), np.int8)
            if booklets:
                own = self._booklets(first, count, booklets)[:, None]
                scores[(clusters != own) & (clusters != (own + 1) % booklets)] = UNASKED
            true = self.population.abilities(self.seed, first, count)
            answer_forms(self.truth.world, self.seed, first, true, rows, lost, scores)
            yield Sheet(first, np.broadcast_to(rows, scores.shape), scores)

    def adaptively(self, engine: Engine) -> Iterator[Sheet]:
        """The answers of the tests that `simulate` would give, in the order given."""
        for first, count in self.blocks():
            true = self.population.abilities(self.seed, first, count)
            rows = Rows.empty(true, np.full(count, engine.design.start))
            path = Path.empty(engine, count)
            run_block(engine, self.seed, first, rows, self.truth, path)
            path.score[path.row == UNASKED] = UNASKED
            yield Sheet(first, path.row, path.score)

    def _clusters(self, rows: Indices, count: int) -> Indices:
        testlet = testlet_numbers(self.truth.bank)[rows]
        _, unit = np.unique(np.where(testlet == NO_TESTLET, rows, testlet), return_inverse=True)
        if count > (units := unit.max() + 1):
            message = f"The bank has only {units:,} items or testlets to deal out."
            remedy = "Give no more booklets than that."
            raise InputError(Problem(message, remedy, "booklets", code="infeasible_design"))
        return (unit % count).astype(np.int32)

    def _booklets(self, first: int, count: int, booklets: int) -> Indices:
        """Drawn at random: dealt in turn, they would keep step with a grid of abilities."""
        from scipy.special import ndtri

        edges = ndtri(np.arange(1, booklets) / booklets)
        return np.searchsorted(edges, normals(self.seed, BOOKLET, count, first)).astype(np.int32)
