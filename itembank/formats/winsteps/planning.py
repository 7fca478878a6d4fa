"""The analysis that a control file asks for: its model, its scales and its anchors."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from cat.bank import Bank
from itembank.formats.notes import note
from itembank.formats.winsteps import evidence
from itembank.formats.winsteps.anchor_file import RIGHT_WRONG, Scale, Thresholds, read_measures
from itembank.formats.winsteps.control import Control, Line
from itembank.formats.winsteps.item_file import stated_scale
from itembank.formats.winsteps.item_rows import is_item_file, item_rows
from itembank.formats.winsteps.rescoring import ALONE
from itembank.interfaces import worded
from itembank.responses import name_some


def model_of(
    ids: Sequence[str], groups: Mapping[int, str], categories: Mapping[int, Sequence[int]]
) -> tuple[str | None, dict[str, str]]:
    """The model, and the rating scale of each item. With right/wrong items there is no choice."""
    rated = [item for item in groups if len(categories[item]) > 2]
    if not rated:
        return None, {}
    if all(groups[item] == ALONE for item in rated):
        return "pcm", {}
    return "rsm", {ids[k]: f"item {k + 1}" if groups[k] == ALONE else groups[k] for k in rated}


def anchors_of(
    control: Control,
    ids: Sequence[str],
    groups: Mapping[int, str],
    categories: Mapping[int, Sequence[int]],
    thresholds: Mapping[int, Thresholds],
) -> Bank | None:
    """The anchored items in logits. We hold an item's steps, so it needs measure and thresholds."""
    lines = control.lines("IAFILE")
    measures = {k: m for k, m in sorted(read_measures(lines, len(ids)).items()) if k in groups}
    if bare := [ids[k] for k in measures if len(categories[k]) > 2 and k not in thresholds]:
        message = f"We cannot hold an item's measure without its thresholds: {name_some(bare)}."
        remedy = "Give them in SAFILE=, as SFILE= writes them."
        raise control.fault("IAFILE", message, remedy, code="missing_value")
    held = {groups[item] for item in measures} - {ALONE}
    loose = [k for k in thresholds if k not in measures and groups[k] not in held]
    if free := [ids[item] for item in loose if len(categories[item]) > 2]:
        message = f"We cannot hold the thresholds of a scale with no anchor: {name_some(free)}."
        remedy = "Anchor one of its items in IAFILE=."
        raise control.fault("SAFILE", message, remedy, code="unsupported_format")
    scale = stated_scale(control)
    if scale != Scale():
        origin, unit = f"{scale.origin:g}", f"{scale.units:g}"
        remedy = worded(
            command=f"give --scale-origin {origin} --scale-unit {unit}",
            python=f"give scale_origin={origin}, scale_unit={unit} in diagnose",
            otherwise=f"multiply by {unit} and add {origin}",
        )
        note(
            "The measures are in logits, whatever USCALE= and UIMEAN= say. "
            f"To report on that scale too, {remedy}."
        )
    if not measures:
        return None
    if not control.says_yes("UANCHOR", "Y"):
        scale = Scale()
    unstated = scale == Scale() and "USCALE" not in control
    if unstated and (reason := _other_units(lines, measures, thresholds)):
        message = f"The anchors do not look like logits: {reason}."
        remedy = "State their USCALE= and UIMEAN=, which are 1 and 0 for logits."
        raise control.fault("IAFILE", message, remedy, code="unknown_scale")
    steps = [
        scale.steps(measure, thresholds.get(item, RIGHT_WRONG))
        for item, measure in measures.items()
    ]
    return Bank.from_steps(steps, [ids[item] for item in measures])


def _other_units(
    lines: Sequence[Line], measures: Mapping[int, Decimal], thresholds: Mapping[int, Thresholds]
) -> str:
    if not is_item_file(lines):
        return evidence.beyond_logits(measures.values())
    rows = {row.cells.get("ENTRY"): row for row in item_rows(lines)}
    known = {item: rows[str(item + 1)] for item in measures if str(item + 1) in rows}
    return evidence.other_units(known, thresholds)
