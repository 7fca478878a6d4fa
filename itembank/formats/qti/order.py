"""Mixing the options of items whose authors left it to a shuffle to hide the key."""

from collections import Counter
from collections.abc import Sequence
from math import comb, sqrt
from string import ascii_uppercase

from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.qti.keys import Cells
from itembank.formats.tables.cells import LIST_SEPARATOR
from itembank.questions.kinds import Lettered
from itembank.questions.question import question_from_cells

# In standard deviations. Two items of four options that both start with their key are past it.
_BEYOND_CHANCE = 2.4

MIXED = "Its options were mixed and lettered anew, since the keys tended to one place."


def is_shuffled(cells: Cells) -> bool:
    """Whether the item asks for its options to be shuffled."""
    return OPTIONS[0] in cells and cells.get("pinned") != "all"


def betray_keys(items: Sequence[Cells]) -> bool:
    """Whether the key keeps one place, such as the first, more often than by chance."""
    places, chances = Counter[str](), []
    for cells in items:
        key = cells["key"].replace(LIST_SEPARATOR, "")
        letters = ascii_uppercase[: sum(name in cells for name in OPTIONS)]
        places.update({key: 1, "first": letters.startswith(key), "last": letters.endswith(key)})
        chances.append(1 / comb(len(letters), len(key)))
    spread = sqrt(sum(chance * (1 - chance) for chance in chances))
    return max(places.values(), default=0) > max(1, sum(chances) + _BEYOND_CHANCE * spread)


def mixed(cells: Cells) -> Cells:
    """The cells that change when the options take an order which every import repeats."""
    question = question_from_cells(cells, 0)
    assert isinstance(question, Lettered)
    if len(question.order.movable) < 2:
        return {}
    places = [ascii_uppercase.index(option.id) for option in question.shuffled(repr(cells))]
    changed = {name: cells[OPTIONS[old]] for name, old in zip(OPTIONS, places, strict=False)}
    changed["key"] = LIST_SEPARATOR.join(
        new
        for new, old in zip(ascii_uppercase, places, strict=False)
        if ascii_uppercase[old] in cells["key"]
    )
    if "credit" in cells:
        points = cells["credit"].split(LIST_SEPARATOR)
        changed["credit"] = LIST_SEPARATOR.join(points[old] for old in places)
    return changed
