"""A whole test as an integer programme, with a 0/1 variable for each unit."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from cat.arrays import Flags, Floats, Ints
from cat.bank import Bank
from cat.blueprint.areas import area_names
from cat.blueprint.columns import matching, summed
from cat.design import Design
from cat.errors import InputError, Problem
from cat.step.state import Areas, Pool, Units

_SLACK = 1e-6
_GAP = 0.01  # A test within this share of the best is good enough.
_MOST_NODES = 20_000  # Not a limit in seconds, so that a test is the same on any computer.
_SHORTLIST = 2  # Units that the quick search may use, for each item of the test.


class Rule(NamedTuple):
    """low ≤ matrix @ chosen ≤ high, under the name that a message calls it by."""

    name: str
    matrix: sparse.csr_array
    low: float
    high: float


class Assembly:
    """Every rule on a test's scored items. Arrays by unit are in the order of `leads`."""

    def __init__(
        self, bank: Bank, design: Design, pool: Pool, units: Units, areas: Areas, scored: Flags
    ) -> None:
        slots = np.flatnonzero(scored)
        self.leads, unit = np.unique(units.lead[slots], return_inverse=True)
        self.unit_of_lead = np.full(pool.slots, -1)
        self.unit_of_lead[self.leads] = np.arange(len(self.leads))
        self._slots, self._unit = slots, unit
        self.sizes = self.by_unit(np.ones(pool.slots))
        self.rules = [
            *self._area_rules(design, areas),
            *self._constraint_rules(bank, design, pool),
            self._enemy_rule(units),
        ]

    def by_unit(self, by_slot: Floats | Flags) -> Floats:
        """Each unit's sum of a value that its items have."""
        return np.bincount(self._unit, by_slot[self._slots]).astype(np.float64)

    def stacked(self, rules: Sequence[Rule]) -> "Programme":
        rows = [1, *(rule.matrix.shape[0] for rule in rules)]
        return Programme(
            sparse.vstack([_row(self.sizes), *(rule.matrix for rule in rules)], format="csc"),
            np.repeat([0.0, *(rule.low for rule in rules)], rows),
            np.repeat([0.0, *(rule.high for rule in rules)], rows),
        )

    def some_test(self, allowed: Flags, design: Design) -> Flags:
        """A test that meets every rule. From too small a bank, it is as long as it can be."""
        programme, nothing = self.stacked(self.rules), np.zeros(len(allowed), bool)
        shortest, longest, worth = design.min_items, design.max_items, 0 * self.sizes
        if self.sizes[allowed].sum() < shortest and not design.constraints:
            shortest, longest, worth = 1, shortest, self.sizes
        test = programme.solve(worth, nothing, allowed, shortest, longest)
        if test is None:
            raise InputError(self._conflict(allowed, shortest, longest))
        return test

    def _conflict(self, allowed: Flags, shortest: int, longest: int) -> Problem:
        """Name rules that cannot all be met, though they could without any one of them."""
        kept, nothing = list(self.rules), np.zeros(len(allowed), bool)
        for rule in self.rules:
            others = [other for other in kept if other is not rule]
            if (
                self.stacked(others).solve(0 * self.sizes, nothing, allowed, shortest, longest)
                is None
            ):
                kept = others
        length = f"{longest}" if shortest == longest else f"{shortest} to {longest}"
        whole = " in whole testlets" if self.sizes.max() > 1 else ""
        names = " together with ".join(dict.fromkeys(rule.name for rule in kept))
        return Problem(
            f"No test of {length} items{whole} can {f'meet {names}' if names else 'be made'}.",
            "Loosen one of these, or add items to the bank.",
            code="infeasible_design",
        )

    def _area_rules(self, design: Design, areas: Areas) -> Iterator[Rule]:
        names = [f'the content rules for "{name}"' for name in area_names(design)]
        for area, name in enumerate([*names, "the content shares"] if names else []):
            inside = self.by_unit(areas.area == area)
            yield Rule(name, _row(inside), areas.least[area], areas.most[area])
            if areas.has_shares and design.constraints and not design.length:
                yield Rule(name, _row(inside - areas.share[area] * self.sizes), -0.999, 0.999)

    def _constraint_rules(self, bank: Bank, design: Design, pool: Pool) -> Iterator[Rule]:
        problems: list[Problem] = []
        for rule in design.constraints or ():
            try:
                inside = matching(bank, rule)
                values = self.by_unit(summed(bank, rule, inside & bank.usable)[pool.row])
            except InputError as error:
                problems += error.problems
                continue
            if rule.all_or_none:
                together = np.flatnonzero(values)
                yield Rule(f'"{rule.name}"', self._pairs(together[:-1], together[1:], -1), 0, 0)
            else:
                low = -math.inf if rule.min is None else rule.min
                high = math.inf if rule.max is None else rule.max
                yield Rule(f'"{rule.name}"', _row(values), low, high)
        if problems:
            raise InputError(problems)

    def _enemy_rule(self, units: Units) -> Rule:
        one = np.repeat(self.unit_of_lead, np.diff(units.first_enemy))
        other = self.unit_of_lead[units.enemies]
        kept = (one >= 0) & (one < other)
        return Rule("the bank's enemies", self._pairs(one[kept], other[kept], 1), 0, 1)

    def _pairs(self, one: Ints, other: Ints, sign: int) -> sparse.csr_array:
        identity = sparse.eye_array(len(self.leads), format="csr")
        return sparse.csr_array(identity[one] + sign * identity[other])


class Programme(NamedTuple):
    """Rules as one matrix, whose first row is the test's length."""

    matrix: sparse.csc_array
    low: Floats
    high: Floats

    def is_met(self, chosen: Flags) -> bool:
        """Whether these units meet every rule but the length."""
        sums = self.matrix @ chosen.astype(np.float64)
        return bool(((sums >= self.low - _SLACK) & (sums <= self.high + _SLACK))[1:].all())

    def solve(
        self, worth: Floats, given: Flags, allowed: Flags, shortest: int, longest: int
    ) -> Flags | None:
        """A test of nearly the most worth that holds the `given` units, or None if there is none.

        The linear relaxation is often whole already. If not, its prices pick out the few units
        that could matter, and only if they make no test is the whole bank searched.
        """
        used = self.matrix @ given.astype(np.float64)
        low, high = np.r_[shortest, self.low[1:]] - used, np.r_[longest, self.high[1:]] - used
        open_ = np.flatnonzero(allowed & ~given)
        if not len(open_):
            return given if (low <= _SLACK).all() and (high >= -_SLACK).all() else None
        matrix, cost = self.matrix[:, open_], -worth[open_]
        upper, lower = np.isfinite(high), np.isfinite(low)
        rows = matrix.tocsr()
        relaxed = optimize.linprog(
            cost,
            A_ub=sparse.vstack([rows[upper], -rows[lower]]),
            b_ub=np.r_[high[upper], -low[lower]],
            bounds=(0, 1),
            options={"presolve": False},
        )
        if relaxed.x is None:
            return None
        taken, price = relaxed.x, np.abs(relaxed.lower.marginals + relaxed.upper.marginals)
        if np.abs(taken - taken.round()).max() > _SLACK:
            doubtful = np.zeros(len(open_), bool)
            doubtful[np.argsort(price, kind="stable")[: _SHORTLIST * longest]] = True
            for free in (doubtful, np.ones_like(doubtful)):
                bounds = optimize.Bounds(
                    np.where(free, 0, taken.round()), np.where(free, 1, taken.round())
                )
                found = optimize.milp(
                    cost,
                    integrality=np.ones(len(cost), int),
                    bounds=bounds,
                    constraints=optimize.LinearConstraint(matrix, low, high),
                    options={"mip_rel_gap": _GAP, "node_limit": _MOST_NODES},
                )
                if found.x is not None:
                    break
            else:
                return None
            taken = found.x
        test = given.copy()
        test[open_[taken > 0.5]] = True
        return test


def _row(values: Floats) -> sparse.csr_array:
    return sparse.csr_array(values[None, :])
