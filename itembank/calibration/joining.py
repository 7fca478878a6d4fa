"""Putting new measures into a bank: on its scale, beside its questions, and losing nothing."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.calibration.recording import with_record
from itembank.responses import name_some

if TYPE_CHECKING:
    from itembank.calibration.result import Calibration

# Decisions of people, which no calibration changes.
CHOSEN = (Status.PRETEST, Status.RETIRED)


def scale_origin(ids: tuple[str, ...], estimated: Flags, bank: Bank | None) -> tuple[Flags, float]:
    """The items that fix the scale, and the mean difficulty that they are to have."""
    if bank is None or not bank.measured.any():
        return estimated, 0.0
    before = bank.difficulty[[bank.index[item] for item in ids]]
    common = estimated & np.isfinite(before)
    if not common.any():
        raise InputError(
            Problem(
                "None of the bank's measured items has an estimate from these answers, so the new "
                "items cannot be put on its scale.",
                "Give some measured items with the new ones, or calibrate without the bank.",
            )
        )
    return common, float(before[common].mean())


def joined_bank(fit: "Calibration") -> Bank:
    """The base bank with the new measures. A row with no new estimate keeps its old one."""
    base = fit.base or Bank(fit.item_ids, np.full(len(fit.item_ids), np.nan))
    rows = np.array([base.index[item] for item in fit.item_ids])
    estimated = np.isfinite(fit.difficulty)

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
    joined = base.replace(
        steps=updated(base.steps, fit.steps),
        step_se=updated(base.step_se, fit.step_se),
        se=updated(base.se[:, None], fit.se[:, None])[:, 0],
        status=status,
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
    return {name: set(compress(bank.ids, cells)) for name, cells in columns.items()}
