"""A table of results, and how its values read, in a terminal and on a page alike."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    title: str


def shown(value: Any) -> str:
    """A value as people read it: three decimals, and a dash for what is unknown."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.3f}" if math.isfinite(value) else "-"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value)
