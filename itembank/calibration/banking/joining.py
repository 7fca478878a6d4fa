"""Putting new measures into a bank: on its scale, beside its questions, and losing nothing."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Floats, Ints
from cat.bank import Bank, Image, Status
from cat.errors import InputError, Problem, refuse
from itembank.calibration.banking.recording import with_record
from itembank.formats.banks.bank_columns import QUESTION
from itembank.formats.tables.cells import quoted
from itembank.questions.content import image_names
from itembank.responses import name_some

if TYPE_CHECKING:
    from itembank.calibration.result import Calibration

# Decisions of people, which no calibration changes.
CHOSEN = (Status.PRETEST, Status.RETIRED)


def refuse_sloped(bank: Bank | None, name: str, remedy: str) -> None:
    """Rasch measures mean something else beside slopes, so the two are never put together."""
    if bank is not None and (sloped := _sloped(bank)).any():
        message = (
            "This bank is not on a Rasch scale. These items have a discrimination or guessing "
            f"value: {name_some(list(compress(bank.ids, sloped)))}."
        )
        raise InputError(Problem(message, remedy, code="unsuitable_model"), name)


def _sloped(bank: Bank) -> Flags:
    sloped: Flags = (bank.discrimination != 1) | (bank.guessing != 0)
    return sloped


def scale_origin(ids: tuple[str, ...], estimated: Flags, bank: Bank | None) -> tuple[Flags, float]:
    """The items that fix the scale, and the mean difficulty that they are to have."""
    if bank is None or not bank.measured.any():
        return estimated, 0.0
    before = _difficulties(bank, ids)
    common = estimated & np.isfinite(before)
    if not common.any():
        raise InputError(
            Problem(
                "None of the bank's measured items has an estimate from these answers, so the new "
                "items cannot be put on its scale.",
                "Give some measured items with the new ones, or calibrate without the bank.",
                code="not_connected",
            )
        )
    return common, float(before[common].mean())


def base_bank(ids: tuple[str, ...], bank: Bank | None, anchors: Bank | None) -> Bank | None:
    """The bank that results go into: `bank` with the anchors' measures, or the anchors' own."""
    if anchors is None:
        return bank
    if bank is None:
        return merged(anchors, Bank(ids, np.full(len(ids), np.nan)))
    known = np.isfinite(_difficulties(anchors, bank.ids))[:, None]
    blanked = bank.replace(
        steps=np.where(known, np.nan, bank.steps), step_se=np.where(known, np.nan, bank.step_se)
    )
    return merged(blanked, anchors, grow=False).replace(status=bank.status)


def moved_along(bank: Bank, anchors: Bank | None, ids: tuple[str, ...], new: Floats) -> Bank:
    """The bank on the scale of the `new` difficulties, so that no row is left on its old one."""
    gaps = new - _difficulties(bank, ids)
    behind = bank.measured.copy()
    behind[[bank.index[item] for item in compress(ids, np.isfinite(new))]] = False
    if anchors is not None:
        known = _difficulties(anchors, bank.ids)
        behind &= np.isnan(known)
        if np.isfinite(known - bank.difficulty).any():
            gaps = known - bank.difficulty
    if not behind.any():
        return bank
    if np.isnan(gaps).all():
        raise InputError(
            Problem(
                "Nothing ties these measures of the bank to the new scale: "
                f"{name_some(list(compress(bank.ids, behind)))}.",
                "Give some measured items with the new ones, or clear those measures.",
                code="not_connected",
            )
        )
    return bank.replace(steps=bank.steps + np.nanmean(gaps))


def merged(base: Bank, other: Bank, *, grow: bool = True) -> Bank:
    """Two banks on one scale as one. The other adds rows, and fills in what the base lacks."""
    ids = [*base.ids, *(item for item in other.ids if grow and item not in base.index)]
    ours, theirs = (np.array([bank.index.get(item, -1) for item in ids]) for bank in (base, other))
    width = max(base.steps.shape[1], other.steps.shape[1])
    kept = (ours >= 0) & base.measured[ours]
    taken = ~kept & (theirs >= 0) & (other.measured[theirs] | (ours < 0))

    def numbers(name: str) -> Floats:
        table = np.full((len(ids), width), np.nan)
        for bank, rows, used in ((base, ours, kept), (other, theirs, taken)):
            values = getattr(bank, name).reshape(len(bank), -1)
            table[used, : values.shape[1]] = values[rows[used]]
        return table

    def texts(bank: Bank, rows: Ints, name: str) -> list[str]:
        cells = (*bank.column(name), "")
        return [cells[row] for row in rows]

    def column(name: str) -> list[str]:
        # A measure keeps the codes that it was made with, and a question stays in one piece.
        whole = kept if name == "codes" else asked if name in QUESTION else np.zeros(len(ids))
        cells = zip(texts(base, ours, name), texts(other, theirs, name), whole, strict=True)
        return [own if own or settled else new for own, new, settled in cells]

    asked = np.array([bool(prompt) for prompt in texts(base, ours, "prompt")])
    status = [
        other.status[b] if take and (a < 0 or base.status[a] not in CHOSEN) else base.status[a]
        for a, b, take in zip(ours, theirs, taken, strict=True)
    ]
    return Bank(
        ids,
        numbers("steps"),
        se=numbers("se")[:, 0],
        step_se=numbers("step_se"),
        status=status,
        columns={name: column(name) for name in {**base.columns, **other.columns}},
        images=_joined_images(base, other),
    )


def _joined_images(base: Bank, other: Bank) -> dict[str, Image]:
    """A name that means two pictures is refused if a question of the other bank would change."""
    differing = {name for name, one in other.images.items() if base.images.get(name, one) != one}
    asked = set(compress(base.ids, base.column("prompt")))
    refuse(
        Problem(
            f"The banks have different pictures named {quoted(name)}.",
            "Rename one.",
            item,
            code="name_taken",
        )
        for row, item in enumerate(other.ids if differing else ())
        if item not in asked
        for name in image_names({column: texts[row] for column, texts in other.columns.items()})
        if name in differing
    )
    return {**other.images, **base.images}


def _difficulties(bank: Bank, ids: tuple[str, ...]) -> Floats:
    return np.append(bank.difficulty, np.nan)[[bank.index.get(item, -1) for item in ids]]


def joined_bank(fit: "Calibration") -> Bank:
    """The base bank with the new measures. A row with no new estimate keeps its old one."""
    base = fit.base or Bank(fit.item_ids, np.full(len(fit.item_ids), np.nan))
    rows = np.array([base.index[item] for item in fit.item_ids])
    estimated = np.isfinite(fit.difficulty)
    if fit.slopes:
        estimated &= np.equal(fit.slopes.flaws, "")
        slopes, guessing = base.discrimination.copy(), base.guessing.copy()
        slopes[rows[estimated]] = fit.slopes.discrimination[estimated]
        guessing[rows[estimated]] = fit.slopes.guessing
        base = base.replace(discrimination=slopes, guessing=guessing)

    def updated(old: Floats, new: Floats) -> Floats:
        table = np.full((len(old), max(old.shape[1], new.shape[1])), np.nan)
        table[:, : old.shape[1]] = old
        table[rows[estimated]] = np.nan
        table[rows[estimated], : new.shape[1]] = new[estimated]
        return table

    found = dict(zip(rows.tolist(), fit.status, strict=True))
    status = [
        own if own in CHOSEN else Status.ACTIVE if measured else found.get(row, _unseen(own))
        for row, (own, measured) in enumerate(zip(base.status, base.usable, strict=True))
    ]
    columns = dict(base.columns)
    if any(fit.scale_groups):
        named = dict(zip(fit.item_ids, fit.scale_groups, strict=True))
        cells = zip(base.ids, base.column("scale_group"), strict=True)
        columns["scale_group"] = tuple(named.get(item, old) for item, old in cells)
    joined = base.replace(
        steps=updated(base.steps, fit.steps),
        step_se=updated(base.step_se, fit.step_se),
        se=updated(base.se[:, None], fit.se[:, None])[:, 0],
        status=status,
        columns=columns,
    )
    return with_record(joined, fit.scores, estimated)


def losses(old: Bank, new: Bank) -> str:
    """What people wrote in the old bank that the new one lacks, in words, or "" for nothing."""
    before, after = _written(old), _written(new)
    lost = [name for name, items in before.items() if items - after.get(name, set())]
    return name_some(lost)


def _unseen(status: Status) -> Status:
    return Status.UNANSWERED if status is Status.ACTIVE else status


def _written(bank: Bank) -> dict[str, set[str]]:
    """For each column that calibration cannot make again, the items with something in it."""
    columns = {**bank.columns, "codes": (), "status": [own in CHOSEN for own in bank.status]}
    columns["discrimination and guessing"] = [_sloped(bank).any()] * len(bank)
    return {name: set(compress(bank.ids, cells)) for name, cells in columns.items()}
