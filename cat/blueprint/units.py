"""A bank's testlets and enemies, as the units that a test is made of."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cat.arrays import Flags, Indices
from cat.bank import Bank
from cat.errors import Problem, refuse, suggest
from cat.keys.kinds import folded
from cat.step import bits
from cat.step.state import Pool, Units


def units_of(bank: Bank, pool: Pool, in_play: Flags) -> Units:
    """Group the items that a test may give, which `in_play` flags by slot."""
    lead = np.arange(pool.slots, dtype=np.int32)
    for members in _testlets(bank, pool, in_play):
        lead[members] = _lead_of(pool, members)
    pairs = list(_enemy_pairs(bank, pool, in_play))
    refuse(
        Problem(
            f'It is an enemy of "{bank.ids[pool.row[other]]}", which is in the same testlet.',
            "Take one of them out of the testlet, or make them no enemies.",
            f'item "{bank.ids[pool.row[one]]}"',
            code="conflicting_values",
        )
        for one, other in pairs
        if lead[one] == lead[other]
    )
    led = lead[np.array(pairs, np.int32).reshape(-1, 2)]
    both_ways = np.unique(np.concatenate([led, led[:, ::-1]]), axis=0)
    first_member, first_enemy = _run_starts(lead, pool), _run_starts(both_ways[:, 0], pool)
    loose = (np.diff(first_member) == 1) & (np.diff(first_enemy) == 0)
    return Units(
        tangled=not loose.all(),
        lead=lead,
        first_member=first_member,
        members=np.lexsort((pool.row, lead)),
        first_enemy=first_enemy,
        enemies=both_ways[:, 1],
        loose=bits.pack(loose & in_play & ~pool.pretest),
    )


def _testlets(bank: Bank, pool: Pool, in_play: Flags) -> list[list[int]]:
    testlets = defaultdict(list)
    for row, name in enumerate(bank.columns.get("testlet", ())):
        if name and in_play[slot := pool.slot_of_row[row]]:
            testlets[folded(name)].append(slot)
    return list(testlets.values())


def _lead_of(pool: Pool, members: list[int]) -> int:
    """A testlet is chosen by its scored item of the most typical difficulty."""
    scored = [slot for slot in members if not pool.pretest[slot]] or members
    difficulty = pool.difficulty[scored]
    return scored[np.argmin(np.abs(difficulty - difficulty.mean()))]


def _enemy_pairs(bank: Bank, pool: Pool, in_play: Flags) -> Iterator[tuple[int, int]]:
    named = [
        (row, name.strip())
        for row, cell in enumerate(bank.columns.get("enemies", ()))
        if cell
        for name in cell.split("|")
        if name.strip() not in ("", bank.ids[row])
    ]
    unknown = [(row, name) for row, name in named if name not in bank.index]
    refuse(
        Problem(
            f'Its enemy "{name}" is not in the bank.',
            "List ids with | between them." if place else suggest(name, bank.ids),
            f'item "{bank.ids[row]}"',
            code="unknown_item",
        )
        for place, (row, name) in enumerate(unknown)
    )
    for row, name in named:
        one, other = pool.slot_of_row[row], pool.slot_of_row[bank.index[name]]
        if in_play[one] and in_play[other]:
            yield one, other


def _run_starts(owners: Indices, pool: Pool) -> Indices:
    return np.cumsum(np.bincount(owners + 1, minlength=pool.slots + 1), dtype=np.int32)
