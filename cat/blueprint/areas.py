"""A design's shares, minima and maxima, set against a bank's `content` column."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank
from cat.design import Design
from cat.errors import Problem, refuse, suggest
from cat.keys.kinds import folded
from cat.step import bits
from cat.step.state import TIE_MARGIN, Areas, Pool

_KEYS = ("content", "content_min", "content_max")


def area_names(design: Design) -> list[str]:
    """The areas that a design names, as it spells them, in an order that is the same everywhere."""
    spelt = {folded(name): name for key in _KEYS for name in getattr(design, key) or ()}
    return [spelt[name] for name in sorted(spelt)]


def areas_of(bank: Bank, pool: Pool, design: Design) -> Areas:
    names = area_names(design)
    numbers = {folded(name): number for number, name in enumerate(names)}
    area = np.full(pool.slots, len(names))
    if names:
        refuse(_unknown_areas(bank, design))
        found = {
            name: numbers.get(folded(name), len(names)) for name in set(bank.column("content"))
        }
        area = np.array([found[name] for name in bank.column("content")])[pool.row]

    def by_area(table: Mapping[str, float] | None, default: float) -> Floats:
        values = np.full(len(names) + 1, default, np.float64)
        for name, value in (table or {}).items():
            values[numbers[folded(name)]] = value
        return values

    share = by_area(design.content, 0)
    least, most = by_area(design.content_min, 0), by_area(design.content_max, design.max_items)
    if design.content:
        share /= math.fsum(share)
        least = np.maximum(least, np.floor(share * design.min_items + TIE_MARGIN))
        most = np.minimum(most, np.ceil(share * design.max_items - TIE_MARGIN))
    return Areas(
        count=len(names) + 1,
        area=area,
        members=np.concatenate([bits.pack(area == number) for number in range(len(names) + 1)]),
        has_shares=bool(design.content),
        share=share,
        least=least,
        most=most,
    )


def unmeetable(areas: Areas, design: Design, available: Flags) -> Iterator[Problem]:
    """What simple counting shows that no test from the `available` slots could meet."""
    supply = np.bincount(areas.area[available], minlength=areas.count)
    for name, least, most, own in zip(
        area_names(design), areas.least, areas.most, supply, strict=False
    ):
        place = f'content area "{name}"'
        if least > most:
            message = f"It needs {least} items, but its share, maximum and the length allow {most}."
            yield Problem(message, "Change one of them.", place, code="infeasible_design")
        elif least > own:
            message = f"A test needs {least} of its items, and there are {own} to give."
            remedy = f"Add {least - own}, or ask for fewer."
            yield Problem(message, remedy, place, code="infeasible_design")
    if (needed := areas.least.sum()) > design.max_items:
        message = f"The minima add up to {needed}, and a test has at most {design.max_items} items."
        remedy = "Lower them, or allow longer tests."
        yield Problem(message, remedy, "content_min", code="infeasible_design")
    if (allowed := areas.most[supply > 0].sum()) < design.min_items and supply.any():
        message = f"The areas allow {allowed} items, and a test has at least {design.min_items}."
        remedy = "Raise their maxima, or allow shorter tests."
        yield Problem(message, remedy, "content_max", code="infeasible_design")


def _unknown_areas(bank: Bank, design: Design) -> Iterator[Problem]:
    known = sorted(set(bank.column("content")) - {""})
    remedy = "" if known else 'Give the bank a "content" column.'
    present = set(map(folded, known))
    for key in _KEYS:
        for name in getattr(design, key) or ():
            if folded(name) not in present:
                yield Problem(
                    f'No item is in the area "{name}".',
                    remedy or suggest(name, known),
                    key,
                    code="not_found",
                )
