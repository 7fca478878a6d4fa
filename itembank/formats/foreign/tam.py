"""The tables that TAM gives as `$item`, `$item_irt` and `$xsi`."""

import math
import re
from collections.abc import Sequence

from itembank.formats.banks.source import Answers
from itembank.formats.foreign.tool import Item, Row, Tool, each, is_sloped, question, steps_from
from itembank.formats.notes import note
from itembank.formats.tables.cells import quoted

SLOPED = "tam-2pl"
_USE_ITEM = "Write the model's $item table instead."
# Enough for a table that was rounded to three decimals.
_ROUNDING = 1e-3
# What TAM fixes the parameter of a category at when nobody was in it.
_UNOBSERVED = 99
_PARAMETER = re.compile(r"(?:(?P<item>.+)_)?(?P<kind>Cat|step)(?P<number>\d{1,3})")
_OF_FACETS = re.compile(r"step\d+|.+:step\d+|(.+:)?rater.*", re.IGNORECASE)


def _read(rows: Sequence[Row], answers: Answers) -> list[Item]:
    if rows[0].has("axsi_cat1"):
        return each(rows, _from_totals)
    if rows[0].has("xsi"):
        note("$xsi has no slopes, so the model was taken to be Rasch. For any other, give $item.")
        return _from_parameters(rows)
    items = each(rows, _from_locations)
    if not is_sloped(items):
        note("$item_irt has no guessing values, so none were assumed. If there are, give $item.")
    elif answers.get("convention") != SLOPED:
        raise question(
            "$item_irt leaves out guessing values, and the slopes of a partial credit item's "
            "categories.",
            f'{_USE_ITEM} Or is it a 2PL of right/wrong items, or irtmodel "GPCM", unguessed?',
            convention=SLOPED,
        )
    return items


def _from_locations(row: Row) -> Item:
    offsets = row.series("tau_cat") if row.count("tau_cat") else [0.0]
    return Item(row, [row["beta"] + offset for offset in offsets], row.slope("alpha"))


def _from_totals(row: Row) -> Item:
    if any(value for name, value in row.items() if "_dim" in name and not name.endswith("_dim1")):
        row.cannot_hold("an item of a model with several dimensions")
    totals = row.series("axsi_cat")
    top = len(totals)
    slope = row.slope(f"b_cat{top}_dim1") / top
    if any(abs(row[f"b_cat{k}_dim1"] - k * slope) > _ROUNDING for k in range(1, top)):
        row.cannot_hold("a nominal response item, with a slope for each category")
    guessing = row["guess"] if row.has("guess") else 0.0
    return Item(row, steps_from([0.0, *totals], slope), slope, guessing)


def _from_parameters(rows: Sequence[Row]) -> list[Item]:
    """A row is an item, or a step ("Q1_Cat2"), or a step's offset ("Q1_step2", or all's "Cat2")."""
    items: list[Item] = []
    steps: dict[str, Row] = {}
    offsets: dict[str, Row] = {}
    for item in each(rows, _parameter):
        row = item.row
        if not (parts := _PARAMETER.fullmatch(row.name)):
            items.append(item)
            continue
        name = parts["item"] or ""
        group = steps if name and parts["kind"] == "Cat" else offsets
        gathered = group.setdefault(name, Row(name, row.index, row.place, ()))
        if (key := f"Cat{int(parts['number'])}") in gathered:
            row.refuse(f"{quoted(row.name)} is given twice.", "Keep one.", code="duplicate_id")
        gathered[key] = row["xsi"]
    for name in offsets.keys() - {"", *(item.row.name for item in items)}:
        message = f"{quoted(name)} has steps but no row of its own."
        offsets[name].refuse(message, _USE_ITEM, code="missing_value")
    if "" in offsets:
        note("Every item was given all the categories of the rating scale.")
    items = [_spread(item, offsets.get(item.row.name, offsets.get(""))) for item in items]
    items += each(list(steps.values()), lambda row: Item(row, row.series("Cat")))
    return sorted(items, key=lambda item: item.row.index)


def _parameter(row: Row) -> Item:
    if _OF_FACETS.fullmatch(row.name):
        row.cannot_hold("a parameter of a many-facet model")
    if abs(row["xsi"]) == _UNOBSERVED:
        message = "TAM gives 99 to a category that nobody was in."
        row.refuse(message, "Join it to a neighbour.", code="invalid_value")
    return Item(row, [row["xsi"]], se=row.get("se_xsi"))


def _spread(item: Item, offsets: Row | None) -> Item:
    """TAM leaves out the last offset, since they add up to 0."""
    if offsets is None:
        return item
    given = offsets.series("Cat")
    return item._replace(steps=[item.steps[0] + one for one in (*given, -math.fsum(given))])


TAM = Tool(
    "TAM",
    signs=("xsi", "axsi_cat1 b_cat1_dim1", "item alpha beta"),
    parameters=r"xsi|se_xsi|alpha|beta|guess|(tau|axsi)_cat\d{1,3}|b_cat\d{1,3}_dim\d+",
    unused="n|m|xsi_item|xsi_index|est_guess",
    conventions=("tam", SLOPED),
    read=_read,
)
