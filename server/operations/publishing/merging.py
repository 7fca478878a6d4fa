"""The three-way merge that every change to a bank goes through.

A change (`mine`) was made from one version (`base`), and the bank's newest (`theirs`) may be
another. An item is merged part by part. Its question is one part, with the options, key and
pictures. Its measure is another, with the steps and standard errors. Every other column is a part
of its own. A part that one side changed takes that side's value, and one that both changed
conflicts.

Two more cases conflict, since merging them could give wrong scores: my new measure of a question
that they have changed, and a new measure on one side when the other may have moved the scale.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from cat.bank import Status
from itembank.formats.banks.bank_columns import NUMBERS, QUESTION
from server.operations.publishing.banks import Stored

# The parts that are no single column. In a bank's columns, no name has capitals.
WHOLE_ITEM, QUESTION_PART, MEASURE_PART = "Item", "Question", "Measure"
# A spreadsheet keeps 15 digits of a number, and Excel writes as few as 9 to CSV.
MEASURE_TOLERANCE = 1e-7

Items = Mapping[str, Stored]

_PART_OF = dict.fromkeys(("kind", *QUESTION), QUESTION_PART)
_PART_OF |= dict.fromkeys((*NUMBERS, "model", "codes", "scale_group"), MEASURE_PART)
_NUMBERS = frozenset(NUMBERS)
_SET_BY_PEOPLE = (Status.PRETEST, Status.RETIRED)
_NOTHING = Stored({}, None)


class Side(StrEnum):
    MINE = "mine"
    THEIRS = "theirs"


class Reason(StrEnum):
    """Why a part conflicts."""

    BOTH_CHANGED = "both_changed"
    QUESTION_CHANGED = "question_changed"
    SCALE_MOVED = "scale_moved"


class Difference(NamedTuple):
    """A part of an item as each side has it. A side that lacks the item has no cells."""

    item: str
    part: str
    mine: Stored
    theirs: Stored
    reason: Reason | None = None

    @property
    def key(self) -> str:
        """Names this conflict for as long as their value stands, so no choice outlives it."""
        content = json.dumps([self.item, self.part, self.theirs], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


# The side that a person chose for a conflict, if any.
Choose = Callable[[Difference], Side | None]


class Merge(NamedTuple):
    """`kept` has their changes that my side lacks. An `unsettled` conflict takes their value."""

    items: dict[str, Stored]
    kept: list[Difference]
    conflicts: list[Difference]
    unsettled: list[Difference]


def merge(base: Items, mine: Items, theirs: Items, choose: Choose = lambda _: None) -> Merge:
    """Each side lists its items in order, and one that it lacks is one that it has removed."""
    merger = _Merger(choose, _sides_on_old_scale(base, mine, theirs))
    for item in _merged_order(list(base), list(mine), list(theirs)):
        merger.add(item, base.get(item), mine.get(item), theirs.get(item))
    return merger.result


def is_measured(item: Stored) -> bool:
    return "difficulty" in item.record or "step1" in item.record


def same_measure(one: Stored, other: Stored) -> bool:
    """Whether the numbers agree, but for their last digits and a difficulty that steps imply."""
    first, second = one.record, other.record
    for column in _NUMBERS.intersection(first.keys() | second.keys()):
        implied = column == "difficulty" and "step1" in first
        if not (implied or _close(first.get(column), second.get(column))):
            return False
    return True


class _Merger:
    def __init__(self, choose: Choose, on_old_scale: set[Side]) -> None:
        self.result = Merge({}, [], [], [])
        self._choose, self._on_old_scale = choose, on_old_scale

    def add(
        self, item: str, base: Stored | None, mine: Stored | None, theirs: Stored | None
    ) -> None:
        if mine == theirs:
            merged = theirs
        elif mine and base and base == theirs and self._is_plain_remeasure(base, mine):
            merged = mine
        elif base and mine and theirs:
            merged = self._merge_parts(item, base, mine, theirs)
        else:
            merged = self._merge_whole(item, base, mine, theirs)
        if merged:
            self.result.items[item] = merged

    def _is_plain_remeasure(self, base: Stored, mine: Stored) -> bool:
        """A shortcut for the commonest change to a large bank, which gives what the parts would."""
        return Side.MINE not in self._on_old_scale and not same_measure(base, mine)

    def _merge_whole(
        self, item: str, base: Stored | None, mine: Stored | None, theirs: Stored | None
    ) -> Stored | None:
        """For an item that was added or removed."""
        sides = base or _NOTHING, mine or _NOTHING, theirs or _NOTHING
        side = self._pick(item, WHOLE_ITEM, *sides)
        merged = mine if side is Side.MINE else theirs
        if merged and not (base or (mine and theirs)) and side in self._on_old_scale:
            return self._with_doubtful_measure(item, merged, side)
        return merged

    def _with_doubtful_measure(self, item: str, added: Stored, side: Side) -> Stored:
        """An item that one side added: the other side's value is no measure at all."""
        if not is_measured(added):
            return added
        parts = _parts(added)
        measure = parts.pop(MEASURE_PART)
        sides = (measure, _NOTHING) if side is Side.MINE else (_NOTHING, measure)
        if self._settle(Difference(item, MEASURE_PART, *sides, Reason.SCALE_MOVED)) is side:
            return added
        bare = _joined(parts.values())
        return _with_status(bare, Status.UNANSWERED.value) if _lacks_measure(bare) else bare

    def _merge_parts(self, item: str, base: Stored, mine: Stored, theirs: Stored) -> Stored:
        old, my, their = _parts(base), _parts(mine), _parts(theirs)
        # A status that only follows from a new measure goes where that measure goes.
        following = {}
        for side, parts, own in ((Side.MINE, my, mine), (Side.THEIRS, their, theirs)):
            if _status_follows_measure(base, own):
                following[side], parts["status"] = parts["status"], old["status"]

        merged, picked = {}, {}
        for part in dict.fromkeys([*my, *their]):
            sides = old.get(part, _NOTHING), my.get(part, _NOTHING), their.get(part, _NOTHING)
            doubt = self._doubt(old, my, their) if part == MEASURE_PART else None
            picked[part] = self._pick(item, part, *sides, doubt)
            merged[part] = sides[1] if picked[part] is Side.MINE else sides[2]
        if merged["status"] == old["status"] and MEASURE_PART in picked:
            merged["status"] = following.get(picked[MEASURE_PART], old["status"])
        joined = _joined(merged.values())
        if _lacks_measure(joined) and not _lacks_measure(mine):
            unmeasured = mine if is_measured(theirs) else theirs
            joined = _with_status(joined, unmeasured.record["status"])
        return next((own for own in (mine, theirs) if own == joined), joined)

    def _doubt(self, old: Items, my: Items, their: Items) -> Reason | None:
        """Why a measure that only one side changed cannot simply be taken."""
        base, mine, theirs = (parts.get(MEASURE_PART, _NOTHING) for parts in (old, my, their))
        side, new = (Side.THEIRS, theirs) if _same(mine, base) else (Side.MINE, mine)
        if not is_measured(new):
            return None
        asked = [parts.get(QUESTION_PART) for parts in (old, my)]
        if side is Side.MINE and their.get(QUESTION_PART) not in asked:
            return Reason.QUESTION_CHANGED
        return Reason.SCALE_MOVED if side in self._on_old_scale else None

    def _pick(
        self,
        item: str,
        part: str,
        base: Stored,
        mine: Stored,
        theirs: Stored,
        doubt: Reason | None = None,
    ) -> Side:
        if _same(mine, theirs):
            return Side.THEIRS
        unchanged_mine, unchanged_theirs = _same(mine, base), _same(theirs, base)
        reason = doubt if unchanged_mine or unchanged_theirs else Reason.BOTH_CHANGED
        if reason:
            return self._settle(Difference(item, part, mine, theirs, reason))
        if unchanged_theirs:
            return Side.MINE
        self.result.kept.append(Difference(item, part, mine, theirs))
        return Side.THEIRS

    def _settle(self, conflict: Difference) -> Side:
        self.result.conflicts.append(conflict)
        if (side := self._choose(conflict)) is None:
            self.result.unsettled.append(conflict)
        return side or Side.THEIRS


def _parts(item: Stored) -> dict[str, Stored]:
    cells: dict[str, dict[str, str]] = {"status": {}}
    for column, text in item.record.items():
        cells.setdefault(_PART_OF.get(column, column), {})[column] = text
    return {
        part: Stored(own, item.images if part == QUESTION_PART else None)
        for part, own in cells.items()
    }


def _joined(parts: Iterable[Stored]) -> Stored:
    record: dict[str, str] = {}
    images = None
    for part in parts:
        record |= part.record
        images = images or part.images
    return Stored(dict(sorted(record.items())), images)


def _lacks_measure(item: Stored) -> bool:
    return item.record.get("status") == Status.ACTIVE and not is_measured(item)


def _with_status(item: Stored, status: str) -> Stored:
    return item._replace(record={**item.record, "status": status})


def _status_follows_measure(base: Stored, side: Stored) -> bool:
    before, after = base.record.get("status"), side.record.get("status")
    return (
        before != after
        and before not in _SET_BY_PEOPLE
        and after not in _SET_BY_PEOPLE
        and not same_measure(base, side)
    )


def _same(one: Stored, other: Stored) -> bool:
    """Whether two parts or items are equal, but for what `same_measure` overlooks."""
    return one == other or (
        is_measured(one) and same_measure(one, other) and _unmeasured(one) == _unmeasured(other)
    )


def _unmeasured(item: Stored) -> Stored:
    """The model is left out too, since it follows from the numbers."""
    cells = {name: text for name, text in item.record.items() if name not in _NUMBERS}
    cells.pop("model", None)
    return Stored(cells, item.images)


def _close(one: str | None, other: str | None) -> bool:
    try:
        return abs(float(one or "") - float(other or "")) <= MEASURE_TOLERANCE
    except ValueError:  # A blank, or whatever was typed in a form.
        return one == other


def _sides_on_old_scale(base: Items, mine: Items, theirs: Items) -> set[Side]:
    """A side may have moved the scale if it changed most of the measures that both sides have."""
    shared = 0
    changed, moved = dict.fromkeys(Side, 0), dict.fromkeys(Side, 0)
    for item in () if base == theirs else mine.keys() | theirs.keys():
        old, my, their = (items.get(item, _NOTHING) for items in (base, mine, theirs))
        both = is_measured(my) and is_measured(their)
        shared += both
        if not same_measure(my, their):
            for side, own in ((Side.MINE, my), (Side.THEIRS, their)):
                if is_measured(own) and not same_measure(own, old):
                    changed[side] += 1
                    moved[side] += both
    if not all(changed.values()):
        return set()
    other = {Side.MINE: Side.THEIRS, Side.THEIRS: Side.MINE}
    return {other[side] for side in Side if not shared or 2 * moved[side] > shared}


def _merged_order(base: Sequence[str], mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Their order, unless I changed it. The other side's new items stay after their neighbours."""
    common = set(base).intersection(mine)
    reordered = [item for item in base if item in common] != [i for i in mine if i in common]
    first, second = (mine, theirs) if reordered else (theirs, mine)
    listed, previous = set(first), None
    after: dict[str | None, list[str]] = {}
    for item in second:
        if item in listed:
            previous = item
        else:
            after.setdefault(previous, []).append(item)
    order = after.get(None, [])
    for item in first:
        order += (item, *after.get(item, ()))
    return order
