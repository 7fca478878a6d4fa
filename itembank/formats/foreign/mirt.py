"""The tables that R's mirt gives as `coef(model, simplify = TRUE)$items`."""

from collections.abc import Sequence
from itertools import pairwise

from itembank.formats.banks.source import Answers
from itembank.formats.foreign.tool import Item, Row, Tool, each, is_sloped, question, steps_from
from itembank.formats.notes import note

PARTIAL_CREDIT = "mirt-gpcm"


def _read(rows: Sequence[Row], answers: Answers) -> list[Item]:
    items = each(rows, _item)
    located = [item for item in items if "b2" in item.row]
    if located and answers.get("convention") != PARTIAL_CREDIT:
        if _may_be_graded(located):
            raise question(
                "mirt heads partial credit items and graded response items alike, and a bank "
                "cannot hold graded ones.",
                'Is the itemtype "gpcm", "gpcmIRT", "rsm" or "Rasch"?',
                convention=PARTIAL_CREDIT,
            )
        note("b1, b2, … were read as partial credit steps, not as graded response thresholds.")
    return items


def _may_be_graded(items: Sequence[Item]) -> bool:
    """Graded thresholds are in order, and it is the Rasch models that fix the slopes at 1."""
    thresholds = {tuple(item.row.series("b")) for item in items}
    if items[0].row.has("c"):
        # A graded rating scale shares one set, which falls if it is of intercepts.
        falling = all(low > high for one in thresholds for low, high in pairwise(one))
        return len(thresholds) == 1 and (falling or is_sloped(items))
    rising = all(low <= high for one in thresholds for low, high in pairwise(one))
    return rising and is_sloped(items)


def _item(row: Row) -> Item:
    if row.count("c"):
        row.cannot_hold("a nominal response item")
    if any(row.get(f"a{k}") for k in range(2, row.count("a") + 1)):
        row.cannot_hold("an item of a model with several dimensions")
    slope = row.slope("a1" if row.has("a1") else "a")
    if sum(("d" in row, "b" in row, row.count("d") > 0, row.count("b") > 0)) > 1:
        message = "The item's location is given in two ways."
        row.refuse(message, "Keep either d or b, and one set.", code="conflicting_values")
    if row.count("b"):
        shift = row["c"] / slope if row.has("c") else 0.0
        return Item(row, [step - shift for step in row.series("b")], slope)
    if top := max(row.count("d"), row.count("ak")):
        if top > 1 and "d0" not in row:
            row.cannot_hold("a graded response or sequential item")
        if any(row.get(f"ak{k}", k) != k for k in range(top + 1)):
            row.cannot_hold("a nominal response item")
        intercepts = [row.get("d0", 0.0), *(row[f"d{k}"] for k in range(1, top + 1))]
        totals = [-intercept for intercept in intercepts]
        return Item(row, steps_from(totals, slope), slope)
    if "c" in row:
        message = 'In mirt, "c" belongs to rating scales.'
        row.refuse(message, 'Head a guessing value "g".', code="unsuitable_model")
    difficulty = row["b"] if "b" in row or not row.has("d") else -row["d"] / slope
    row.check_ceiling("u")
    return Item(row, [difficulty], slope, row["g"] if row.has("g") else 0.0)


MIRT = Tool(
    "mirt",
    signs=("a1 d|d1|b1|c1", "a b u", "a b1"),
    parameters=r"[abcdgu]|([abcd]|ak)\d{1,3}",
    unused=r"means|cov|f\d+",
    conventions=("mirt", PARTIAL_CREDIT),
    read=_read,
)
