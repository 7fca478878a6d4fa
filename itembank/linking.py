"""Putting separately calibrated banks on one scale, through the items that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np

from cat.arrays import Floats
from cat.bank import Bank
from cat.errors import InputError, Problem, refuse
from itembank.calibration.banking.drift import drift_of_gaps
from itembank.calibration.banking.joining import merged, refuse_sloped
from itembank.responses import name_some

# With fewer common items than this, their scatter says little about the link's error.
FEW = 5
MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class CommonItem:
    """How much harder an item is in the linked bank, after the shift, than on the scale."""

    id: str
    displacement: float
    displacement_se: float
    dropped: bool


@dataclass(frozen=True)
class Link:
    """What was added to one bank's measures, and the standard error of that."""

    bank: str
    shift: float
    link_error: float
    common: tuple[CommonItem, ...]


@dataclass(frozen=True, eq=False)
class Linking:
    """The joined bank, on the first bank's scale, and a link for each other bank in order."""

    bank: Bank
    links: tuple[Link, ...]
    notes: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat link --json` prints."""
        measures = zip(self.bank.ids, self.bank.difficulty, self.bank.se, strict=True)
        return {
            "links": [asdict(own) for own in self.links],
            "notes": list(self.notes),
            "items": [{"id": i, "difficulty": float(b), "se": float(se)} for i, b, se in measures],
        }


def link(*banks: Bank, names: Sequence[str] | None = None) -> Linking:
    """Join banks on the scale of the first. `names` says what messages call them.

    Each other bank is shifted so that the items it shares with those already joined keep their mean
    difficulty, leaving out any that have clearly moved. A shared item keeps its earlier measure.
    The SE of each added item includes the link error.
    """
    if len(banks) < 2 or not all(isinstance(bank, Bank) for bank in banks):
        message = "Linking takes two banks or more."
        raise InputError(Problem(message, "Read each with read_bank.", code="wrong_type"))
    names = names or [f"bank {number}" for number in range(1, len(banks) + 1)]
    if len(names) != len(banks):
        message = "This is not a name per bank."
        raise InputError(Problem(message, "Give one each.", "names", code="size_mismatch"))
    for bank, name in zip(banks, names, strict=True):
        refuse_sloped(bank, name, "A shift joins Rasch scales only. Link it where it was fitted.")
    joined, waiting = banks[0], list(range(1, len(banks)))
    links: dict[int, Link] = {}
    notes: list[str] = []
    # A bank that is linked through another inherits its error: here is each link's part in that.
    inherited: dict[str, Floats] = {}
    none = np.zeros(len(banks))
    while waiting:
        number = max(waiting, key=lambda other: len(_common(joined, banks[other])))
        bank, name = banks[number], names[number]
        common = _common(joined, bank)
        refuse(
            Problem(
                f"No measured item ties this bank to {names[0]}.",
                "Banks need items in common, with the same id and the same number of steps.",
                names[other],
                code="not_connected",
            )
            for other in ([] if common else waiting)
        )
        refuse(_other_questions(joined, bank), name)
        shift, error, items = _shift(joined, bank, common, name)
        parts = np.mean([inherited.get(own.id, none) for own in items if not own.dropped], axis=0)
        parts[number] = error
        links[number] = Link(name, shift, float(np.linalg.norm(parts)), items)
        notes += _notes(links[number], joined, bank)
        known = set(compress(joined.ids, joined.measured))
        inherited |= {item: parts for item in bank.ids if item not in known}
        extra = np.nan_to_num(links[number].link_error)
        errors = {"se": np.hypot(bank.se, extra), "step_se": np.hypot(bank.step_se, extra)}
        joined = merged(joined, bank.replace(steps=bank.steps + shift, **errors))
        waiting.remove(number)
    return Linking(joined, tuple(links[number] for number in sorted(links)), tuple(notes))


def _shared(base: Bank, other: Bank) -> Iterator[tuple[str, int, int]]:
    """Each id that both banks have, with its row in each."""
    return ((item, base.index[item], k) for k, item in enumerate(other.ids) if item in base.index)


def _common(base: Bank, other: Bank) -> list[str]:
    return [i for i, a, b in _shared(base, other) if 0 < base.max_score[a] == other.max_score[b]]


def _other_questions(base: Bank, other: Bank) -> Iterator[Problem]:
    ours, theirs = base.column("prompt"), other.column("prompt")
    for item, a, b in _shared(base, other):
        if ours[a] and theirs[b] and ours[a].casefold().split() != theirs[b].casefold().split():
            remedy = "Give different questions different ids, or make the prompts agree."
            message = "An earlier bank has another prompt under this id."
            yield Problem(message, remedy, item, code="duplicate_id")


def _shift(
    base: Bank, other: Bank, common: list[str], name: str
) -> tuple[float, float, tuple[CommonItem, ...]]:
    """The mean gap between the common items that held, its standard error, and each item's part."""
    ours, theirs = ([bank.index[item] for item in common] for bank in (base, other))
    gaps = other.difficulty[theirs] - base.difficulty[ours]
    variances = base.se[ours] ** 2 + other.se[theirs] ** 2
    scatter = MAD_TO_SD * np.median(np.abs(gaps - np.median(gaps)))
    drift = drift_of_gaps(gaps, np.nan_to_num(variances, nan=scatter**2))
    if not drift.has_majority:
        furthest = name_some(list(compress(common, drift.moved)))
        raise InputError(
            Problem(
                "Half or more of the common items have moved against the others, so there is no "
                f"telling which still hold. Furthest out: {furthest}.",
                "Check that the ids mean the same items, and rename those that you do not trust.",
                code="anchors_moved",
            ),
            name,
        )
    kept = gaps[~drift.moved]
    # The scatter shows drift that the SEs know nothing of, but among few items it can fall short.
    # As for any trimmed mean, the items that were left out count as the furthest that were kept.
    squares = np.clip(gaps, kept.min(), kept.max()).var() * len(gaps)
    from_scatter = squares / (len(kept) - 1) if len(kept) > 1 else np.nan
    error = np.sqrt(np.fmax(from_scatter, variances[~drift.moved].mean()) / len(kept))
    gaps -= kept.mean()
    found = zip(common, gaps.tolist(), drift.se.tolist(), drift.moved.tolist(), strict=True)
    return -float(kept.mean()), float(error), tuple(CommonItem(*own) for own in found)


def _notes(own: Link, base: Bank, other: Bank) -> Iterator[str]:
    dropped = [f"{item.id} ({item.displacement:+.2f})" for item in own.common if item.dropped]
    if dropped:
        yield (
            f"These items have clearly moved (+ is harder in {own.bank}), so they were left out of "
            f"its link, and keep their earlier measures: {name_some(dropped)}."
        )
    tops = ((i, base.max_score[a], other.max_score[b]) for i, a, b in _shared(base, other))
    if unlike := [item for item, ours, theirs in tops if ours and theirs and ours != theirs]:
        yield (
            f"These items have another number of steps in {own.bank}, so they were left out of its "
            f"link, and keep their earlier measures: {name_some(unlike)}."
        )
    if (kept := len(own.common) - len(dropped)) < FEW:
        yield f"Few items ({kept}) hold the link of {own.bank}, so its error may be understated."
