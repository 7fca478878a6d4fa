"""The tables of catR and catsim, which both hold slopes and locations."""

from collections.abc import Sequence

from itembank.formats.banks.source import Answers, ask
from itembank.formats.foreign.tool import Item, Row, Tool, each, is_sloped, question
from itembank.formats.notes import note


def _read_catr(rows: Sequence[Row], answers: Answers) -> list[Item]:
    items = each(rows, _item)
    if "scaling" not in answers:
        if is_sloped(items):
            raise question(
                "The table has slopes, but not the constant D that multiplies them.",
                "D is 1 by default in catR and always in catsim, and 1.702 or 1.7 in the normal "
                "metric.",
                scaling=1,
            )
        note(f"The slopes are all 1, so D was taken to be 1. Is it another? {ask(scaling=1.7)}")
    return [item._replace(slope=item.slope * answers.get("scaling", 1)) for item in items]


def _item(row: Row) -> Item:
    if row.count("betaj") or "bj" in row:
        row.cannot_hold("a graded response item")
    if "alpha1" in row:
        row.cannot_hold("a nominal response item")
    if "lambdaj" in row or row.count("delta"):
        return Item(row, [row["lambdaj"] + delta for delta in row.series("delta")])
    if "alphaj" in row or row.count("deltaj"):
        return Item(row, row.series("deltaj"), row.slope("alphaj") if row.has("alphaj") else 1.0)
    row.check_ceiling("d")
    floors = {row[column] for column in "cg" if row.has(column)} or {0.0}
    if len(floors) > 1:
        row.refuse('"c" and "g" give two guessing values.', "Keep one.", code="conflicting_values")
    return Item(row, [row["b"]], row.slope("a"), floors.pop())


CATR = Tool(
    "catR",
    signs=("a b", "deltaj1", "lambdaj delta1", "alphaj betaj1|bj", "alpha1 c1"),
    parameters=r"[abcdg]|alphaj|lambdaj|bj|(deltaj?|betaj|alpha|c)\d{1,3}",
    unused="",
    conventions=("catr",),
    read=_read_catr,
)
CATSIM = Tool(
    "catsim",
    signs=("a b c d r|exposure(_rate)?",),
    parameters="[abcdg]",
    unused="r|exposure(_rate)?",
    conventions=("catsim",),
    read=lambda rows, _: each(rows, _item),
)
