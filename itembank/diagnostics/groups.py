"""The groups of persons that a diagnosis compares."""

from collections.abc import Mapping, Sequence
from typing import Any

from itembank.calibration.marginal.groups import with_groups
from itembank.responses import Responses

# A column with more labels than this holds names, dates or scores, unless the user asks for it.
MOST_LABELS = 20


def group_columns(responses: Responses, groups: Any) -> dict[str, Sequence[str]]:
    """Each person's label, by column, from whichever form of `groups` that `diagnose` was given."""
    if groups is None:
        columns = {name: _tidy(labels) for name, labels in responses.person_columns.items()}
        return {n: own for n, own in columns.items() if 1 < len({*own} - {""}) <= MOST_LABELS}
    if isinstance(groups, str):
        groups = [groups]
    if isinstance(groups, Mapping) or hasattr(groups, "columns"):
        wanted = dict(groups.items())
    elif _are_names(groups, responses):
        wanted = {name: name for name in groups}
    else:
        wanted = {getattr(groups, "name", None) or "group": groups}
    return {str(name): _tidy(with_groups(responses, own)[1] or ()) for name, own in wanted.items()}


def _are_names(groups: Any, responses: Responses) -> bool:
    """A short list of texts names columns. A longer one is labels, even if too few."""
    return (
        isinstance(groups, list | tuple)
        and len(groups) <= max(len(responses.person_columns), 1)
        and all(isinstance(name, str) for name in groups)
    )


def _tidy(labels: Sequence[str]) -> list[str]:
    """Labels match in any letter case, and keep their first spelling."""
    first: dict[str, str] = {}
    spelling = {
        label: first.setdefault(label.strip().casefold(), label.strip())
        for label in dict.fromkeys(labels)
    }
    return [spelling[label] for label in labels]
