"""Leaving out of a calibration the items that their bank has retired."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress

from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.calibration.screening.collection import looks_adaptive
from itembank.calibration.screening.scores import Scores, read_scores
from itembank.codes.recoding import without_items
from itembank.responses import Responses, name_some


def scores_to_fit(
    responses: Responses,
    base: Bank | None,
    anchors: Bank | None,
    measured: Collection[str],
    collected: str | None,
) -> Scores:
    """The scores on all items but the retired ones. `measured` names those that had a measure.

    An anchor stays. So does a measured item of an adaptive test: its answers chose the items that
    followed, and the likelihood can ignore that choice only if it has those answers.
    """
    unwanted = set(compress(base.ids, base.has_status(Status.RETIRED))) if base else set()
    unwanted -= set(compress(anchors.ids, anchors.measured)) if anchors else set()
    retired = [item for item in responses.item_ids if item in unwanted]
    steering = [item for item in retired if item in measured]
    if not steering or not (responses.adaptive or collected == "adaptive"):
        scores = _scores_without(responses, base, retired)
        if not steering or collected or not looks_adaptive(scores):
            return scores
    scores = _scores_without(responses, base, [item for item in retired if item not in measured])
    said = "Retired, but fitted, since their answers decided which items came next"
    return replace(scores, notes=(*scores.notes, f"{said}: {name_some(steering)}."))


def _scores_without(responses: Responses, base: Bank | None, retired: list[str]) -> Scores:
    if not retired:
        return read_scores(responses, base)
    if len(retired) == len(responses.item_ids):
        message = "Every item that was answered is retired."
        remedy = 'To calibrate an item, set its status to "pretest" or "active".'
        raise InputError(Problem(message, remedy, "bank", code="empty_input"))
    scores = read_scores(replace(without_items(responses, set(retired)), raw=None), base)
    return replace(scores, notes=(*scores.notes, f"Retired, so left out: {name_some(retired)}."))
