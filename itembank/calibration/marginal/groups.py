"""Which persons share a distribution of ability."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Ints
from cat.errors import InputError, Problem
from itembank.formats.responses.inputs import as_responses
from itembank.formats.responses.response_file import read_responses
from itembank.responses import Responses, name_some

if TYPE_CHECKING:
    import pandas as pd

EVERYONE = "all"
OTHERS = "(others)"
BLANK = "(blank)"
MOST_GROUPS = 1000
# Fewer persons than this cannot support a mean and an SD of their own.
LEAST_IN_GROUP = 10
# Starts closer than this lead to much the same items.
START_WIDTH = 0.25


class Groups(NamedTuple):
    """Each group's name, each person's group (None if there is one), and what was decided."""

    names: tuple[str, ...] = (EVERYONE,)
    members: Ints | None = None
    notes: tuple[str, ...] = ()


def with_groups(
    data: "Responses | pd.DataFrame | ArrayLike", groups: str | ArrayLike | None
) -> tuple[Responses, Sequence[str] | None]:
    """The responses and each person's label, from a column's name or from a label per person."""
    if not isinstance(groups, str):
        responses = as_responses(data)
        return responses, None if groups is None else _labels(groups, len(responses))
    if hasattr(data, "columns"):
        data = read_responses(cast("pd.DataFrame", data), person_columns=[groups])
    responses = as_responses(data)
    for name, labels in responses.person_columns.items():
        if name.strip().casefold() == groups.strip().casefold():
            return responses, labels
    remedy = "Name it in the person_columns of read_responses, or give a label per person."
    message = f'The responses have no column "{groups}".'
    raise InputError(Problem(message, remedy, "groups", code="missing_column"))


def _labels(groups: ArrayLike, persons: int) -> list[str]:
    import pandas as pd

    values = np.asarray(groups, object)
    if values.shape != (persons,):
        message = f"There are {values.size:,} labels for {persons:,} persons."
        remedy = "Give a label per person, in their order."
        raise InputError(Problem(message, remedy, "groups", code="size_mismatch"))
    return list(map(str, np.where(pd.isna(values), "", values)))


def form_groups(labels: Sequence[str] | None, starts: Sequence[str] | None) -> Groups:
    """A group for each label and, within it, for each band of starting abilities."""
    if labels is None and starts is None:
        return Groups()
    parts = [] if labels is None else [_by_label(labels)]
    parts += [] if starts is None else [_by_start(starts)]
    shape = [len(names) for names, _ in parts]
    keys = np.ravel_multi_index([members for _, members in parts], shape)
    kept, members, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    names = [
        ", ".join(own[place] for (own, _), place in zip(parts, places, strict=True))
        for places in zip(*np.unravel_index(kept, shape), strict=True)
    ]
    notes: tuple[str, ...] = ()
    if (small := sizes < LEAST_IN_GROUP).sum() > 1:
        pooled = name_some([name for name, few in zip(names, small, strict=True) if few])
        notes = (f"Groups of under {LEAST_IN_GROUP} persons are taken as one: {pooled}.",)
        names = [*(name for name, few in zip(names, small, strict=True) if not few), OTHERS]
        members = np.where(small, len(names) - 1, np.cumsum(~small) - 1)[members]
    if len(names) > MOST_GROUPS:
        message = f"There are {len(names):,} groups of persons."
        remedy = f"Join them into at most {MOST_GROUPS:,}."
        raise InputError(Problem(message, remedy, "groups", code="limit_exceeded"))
    return Groups(tuple(names), members, notes)


def _by_label(labels: Sequence[str]) -> tuple[list[str], Ints]:
    """Labels match in any letter case, and keep their first spelling."""
    spellings: dict[str, str] = {}
    for label in (distinct := dict.fromkeys(labels)):
        spellings.setdefault(label.strip().casefold(), label.strip() or BLANK)
    places = {key: place for place, key in enumerate(sorted(spellings))}
    numbers = {label: places[label.strip().casefold()] for label in distinct}
    members = np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))
    return [spellings[key] for key in places], members


def _by_start(starts: Sequence[str]) -> tuple[list[str], Ints]:
    """Bands of starts, each wide enough to hold a group. Text that is no number is a label."""
    labels, members = _by_label(starts)
    values = np.array([_number(label) for label in labels])
    sizes = np.bincount(members)
    bands: list[list[int]] = []
    held = 0
    for label in np.argsort(values)[: np.isfinite(values).sum()].tolist():
        if not bands or (
            held >= LEAST_IN_GROUP and values[label] - values[bands[-1][0]] >= START_WIDTH
        ):
            bands.append([])
            held = 0
        bands[-1].append(label)
        held += sizes[label]
    if len(bands) > 1 and held < LEAST_IN_GROUP:
        bands[-2:] = [bands[-2] + bands[-1]]
    ends = [dict.fromkeys(f"{values[band[end]]:z.3g}" for end in (0, -1)) for band in bands]
    names = [" to ".join(both) for both in ends]
    for label in np.flatnonzero(np.isnan(values)).tolist():
        bands.append([label])
        names.append(labels[label])
    band_of = np.zeros(len(labels), np.int64)
    for place, band in enumerate(bands):
        band_of[band] = place
    return [f"start {name}" for name in names], band_of[members]


def _number(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
