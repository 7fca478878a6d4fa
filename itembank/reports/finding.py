"""One thing that a check or a diagnosis found, and the wording that findings share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

_NAMED = 5


@dataclass(frozen=True)
class Finding:
    """A `warning` needs something done about it. A `note` is worth knowing."""

    code: str
    severity: Literal["warning", "note"]
    message: str
    remedy: str

    def to_dict(self) -> dict[str, str]:
        return asdict(self)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def items(count: int, kind: str = "") -> str:
    return " ".join(filter(None, [f"{count:,}", kind, "item" if count == 1 else "items"]))


def listed(names: Sequence[str]) -> str:
    """The first few names, in quotes."""
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f'"{name}"' for name in names[:_NAMED]) + more
