"""Writing into a bank how its items' answers were read, so that later ones are read alike."""

from collections.abc import Sequence

import numpy as np

from cat.arrays import Flags, Floats
from cat.bank import Bank, Status
from itembank.calibration.scores import Scores


def with_record(bank: Bank, scores: Scores, estimated: Flags) -> Bank:
    """The bank with the codes and keys of the estimated items, and a row for each dropped one."""
    columns: dict[str, Sequence[str]] = dict(bank.columns)
    for name, record in scores.record.items():
        cells = list(bank.column(name))
        for item, is_estimated in zip(scores.responses.item_ids, estimated.tolist(), strict=True):
            if item in record and (is_estimated or name == "key"):
                cells[bank.index[item]] = record[item]
                columns[name] = cells
    dropped = [item for item in scores.dropped if item not in bank.index]
    if not dropped:
        return bank.replace(columns=columns) if any(scores.record.values()) else bank

    def longer(values: Floats, filler: float = np.nan) -> Floats:
        return np.concatenate([values, np.full((len(dropped), *values.shape[1:]), filler)])

    return Bank(
        [*bank.ids, *dropped],
        longer(bank.steps),
        se=longer(bank.se),
        step_se=longer(bank.step_se),
        status=[*bank.status, *[Status.RETIRED] * len(dropped)],
        discrimination=longer(bank.discrimination, 1),
        guessing=longer(bank.guessing, 0),
        columns={name: [*cells, *[""] * len(dropped)] for name, cells in columns.items()},
    )
