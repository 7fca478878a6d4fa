"""What a refresh found, and the changes that it proposes."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cat.bank import Bank
from cat.errors import Problem, refuse
from itembank.formats.banks.bank_file import bank_records
from itembank.formats.tables.cells import quoted
from itembank.reports.notebook import as_html

if TYPE_CHECKING:
    import pandas as pd

# Below this, an item has an SE above 0.2 logits, and a drift of one logit is often missed.
MIN_ANSWERS = 100
# A pilot's items are of no use until they have measures, so rough ones will do.
PILOT_MIN_ANSWERS = 10

# For each column that changes, its text "from" and "to". None is a blank.
Diff = Mapping[str, Mapping[str, str | None]]


class Verdict(StrEnum):
    """What the answers say of an item, the most pressing first."""

    LEAKED = "leaked"
    DRIFTED = "drifted"
    MISFIT = "misfit"
    NO_ESTIMATE = "no_estimate"
    CALIBRATED = "calibrated"
    TOO_RARE = "too_rare"
    STEADY = "steady"


class Action(StrEnum):
    """What accepting does to an item."""

    ACTIVATE = "activate"
    REMEASURE = "remeasure"
    RETIRE = "retire"
    KEEP = "keep"


@dataclass(frozen=True)
class Review:
    """One item. `old` and `new` are difficulties, and `se` is that of the new one.

    `displacement` is how much harder an operational item was than the bank says. A figure that
    does not apply is NaN.
    """

    id: str
    verdict: Verdict
    action: Action
    reason: str
    answers: int
    old: float
    new: float
    se: float
    displacement: float
    z: float
    diff: Diff


@dataclass(frozen=True, eq=False, repr=False)
class Proposal:
    """A review of each item of `base` that is not retired. `proposed` has every change made."""

    base: Bank
    proposed: Bank
    reviews: tuple[Review, ...]
    persons: int
    notes: tuple[str, ...]

    def accept(self, items: Collection[str] | None = None) -> Bank:
        """The bank with the changes to these items, by default with all."""
        changed = [review.id for review in self.reviews if review.diff]
        return mixed(self.base, self.proposed, chosen(changed, items))

    @cached_property
    def items(self) -> "pd.DataFrame":
        """A row per review."""
        import pandas as pd

        return pd.DataFrame(self.summary()["items"]).drop(columns="diff")

    def summary(self) -> dict[str, Any]:
        """The core of the document that `raschcat refresh --json` prints."""
        counts = Counter(review.verdict for review in self.reviews)
        return {
            "persons": self.persons,
            "notes": list(self.notes),
            "counts": {verdict.value: counts[verdict] for verdict in Verdict},
            "items": [
                asdict(review) | {"verdict": review.verdict.value, "action": review.action.value}
                for review in self.reviews
            ],
        }

    def __repr__(self) -> str:
        changes = sum(bool(review.diff) for review in self.reviews)
        return f"<Proposal to change {changes:,} of {len(self.base):,} items>"

    def _repr_html_(self) -> str:
        return as_html(self, self.notes, self.items)


def chosen(changed: Collection[str], wanted: Collection[str] | None) -> set[str]:
    """The changed items that a person has picked, where None picks all."""
    picked = set(changed if wanted is None else [wanted] if isinstance(wanted, str) else wanted)
    refuse(
        Problem(
            f"No change is proposed to {quoted(item)}.",
            "Check its id.",
            "items",
            code="unknown_item",
        )
        for item in sorted(picked.difference(changed))
    )
    return picked


def mixed(base: Bank, other: Bank, items: Collection[str]) -> Bank:
    """The base with these items as the other bank has them. The two list the same items."""
    rows = [base.index[item] for item in items]
    width = max(base.steps.shape[1], other.steps.shape[1])

    def cells(ours: Any, theirs: Any) -> list[Any]:
        merged = list(ours)
        for row in rows:
            merged[row] = theirs[row]
        return merged

    def table(name: str) -> list[list[float]]:
        merged = cells(getattr(base, name).tolist(), getattr(other, name).tolist())
        return [row + [float("nan")] * (width - len(row)) for row in merged]

    names = {**base.columns, **other.columns}
    return base.replace(
        steps=table("steps"),
        step_se=table("step_se"),
        se=cells(base.se, other.se),
        status=cells(base.status, other.status),
        columns={name: cells(base.column(name), other.column(name)) for name in names},
    )


def diffs(old: Bank, new: Bank) -> list[Diff]:
    """How each row of the bank file changes."""
    return [
        {
            name: {"from": before.get(name), "to": after.get(name)}
            for name in before | after
            if before.get(name) != after.get(name)
        }
        for before, after in zip(bank_records(old), bank_records(new), strict=True)
    ]
