"""The page that `raschcat calibrate --report` writes: findings first, then the evidence."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from itembank.interfaces import worded
from itembank.reports.finding import items, listed
from itembank.reports.page import Download, Gallery, Heading, Part, Picture, write_page
from itembank.reports.sheets import Sheets, sheets, workbook
from itembank.reports.table import Table, shown

if TYPE_CHECKING:
    from itembank.diagnostics.diagnosis import Diagnosis

# These keep the page readable and small, whatever the size of the bank.
MOST_CURVES, MOST_CATEGORY_CURVES, MOST_DIF_COLUMNS = 24, 12, 8
MOST_ROWS, MOST_LISTED, MOST_EMBEDDED_CELLS = 2_000, 25, 200_000
_CAPITALS = {"csem", "eap", "ets", "ml", "q3", "rmse", "sd", "se", "see", "sem", "t", "wle"}


def write_report(path: str | Path, diagnosis: "Diagnosis") -> None:
    tables = sheets(diagnosis)
    sections = _findings, _targeting, _items, _assumptions, _dif, _persons, _scores
    parts = [part for section in sections for part in section(diagnosis, tables)]
    source = Path(diagnosis.fit.scores.responses.source).name
    write_page(path, f"Diagnosis: {source}" if source else "Diagnosis", parts)


def _findings(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    fit, found = diagnosis.fit, diagnosis.findings
    warnings = sum(finding.severity == "warning" for finding in found)
    yield Heading("Findings")
    if warnings:
        count = "One thing needs" if warnings == 1 else f"{warnings:,} things need"
        yield f"{count} attention before these items are used. The worst comes first."
    else:
        yield "Nothing was found that needs fixing. A small sample can hide a fault."
    yield from found
    yield (
        f"{items(len(fit.item_ids))} and {len(fit.scores.responses):,} persons were calibrated "
        f"by {fit.method.upper()}. Measures are in logits."
    )
    yield from fit.notes
    if sum(table.size for table in tables.values()) <= MOST_EMBEDDED_CELLS:
        yield Download("Download every table in full (xlsx)", "tables.xlsx", workbook(tables))
    else:
        yield "The full tables are too large to attach. " + worded(
            command="Write them with --tables FILE.xlsx.",
            python="Write them with write_tables.",
            otherwise="Every item's measure is in the calibration's bank.",
        )


def _targeting(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    yield Heading("Targeting and precision")
    yield Picture(
        diagnosis.wright_map(),
        "The Wright map. Persons are measured best by items at their own height, so write new "
        "items where there are persons and few items.",
    )
    turned = tables["Precision"].set_index("of").astype(object).T.reset_index(names="figure")
    yield _table(turned.assign(figure=turned["figure"].map(_label)), "Separation and reliability")
    yield "Extreme and empty records are counted apart. The real figures allow for misfit."
    if "Classical" in tables:
        yield _table(tables["Classical"], "Classical figures of the raw score")
    yield Picture(
        diagnosis.information_curve(),
        "For someone who answers every item. A booklet or an adaptive test gives less.",
    )


def _items(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    table, basis = tables["Items"], diagnosis.basis
    worst = _worst_first(table.assign(size=table["fit_z"].abs()))
    yield Heading("Items")
    yield (
        "An item is flagged if its misfit is both beyond chance and large enough to matter. Fit z "
        "is positive where an item tells persons apart less than the model expects, and negative "
        "where it does so more. Infit and outfit are for comparison with other programs."
    )
    of_fit = table.filter(regex="fit|^(slope|flagged|item_rest|alpha_if_deleted)$").columns
    yield _table(table.loc[worst, ["id", *of_fit]], "Fit, worst first")
    yield _table(table.drop(columns=[*of_fit, *table.filter(regex=r"^step\d")]), "Measures")
    rows = [row for row in worst if basis.estimated[row]]
    yield _selection("Curves", len(rows), MOST_CURVES) + " Points should lie near the curve."
    yield Gallery([_curve(diagnosis, row) for row in rows[:MOST_CURVES]])
    if rated := [row for row in rows if basis.tops[row] > 1]:
        yield Heading("Categories")
        yield _selection("Category curves", len(rated), MOST_CATEGORY_CURVES) + (
            " Each score should be the likeliest somewhere. The numbered zones show which score is "
            "expected, to the nearest whole."
        )
        chosen = rated[:MOST_CATEGORY_CURVES]
        yield Gallery([Picture(diagnosis.category_curves(basis.ids[row]), "") for row in chosen])
        if "Categories" in tables:
            yield _table(tables["Categories"], "How the categories were used")
    if "Distractors" in tables:
        yield Heading("Distractors")
        yield "Those who took the keyed choice should have the highest mean measure."
        yield _table(tables["Distractors"], "Who took each choice")


def _curve(diagnosis: "Diagnosis", row: int) -> Picture:
    found = diagnosis.item_fit
    caption = f"{'Flagged. ' if found.flagged[row] else ''}Fit z: {shown(found.fit_z[row])}"
    return Picture(diagnosis.item_curve(found.ids[row]), caption)


def _assumptions(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    yield Heading("Assumptions")
    if test := diagnosis.andersen:
        chance = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
        yield (
            "Andersen's test asks whether low and high scorers give the same item measures. The "
            f"likelihood ratio is {test.lr:,.1f} on {test.df:,} degrees of freedom ({chance})."
        )
    if "Dependence" in tables:
        yield "Q3 is high where two items share more than the ability that is measured."
        yield _table(tables["Dependence"], "Pairs of items, by Q3", MOST_LISTED)
    if "Testlets" in tables:
        yield _table(tables["Testlets"], "With each testlet summed into one item")
    if diagnosis.summed and diagnosis.summed.refusal:
        yield f"The summed items could not be calibrated. {diagnosis.summed.refusal}"
    if "Components" in tables:
        yield "A component of the residuals above its limit may point to a second dimension."
        yield _table(tables["Components"], "Principal components of the residuals")
        yield _table(tables["Loadings"], "Loadings on the first contrast")


def _dif(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    if diagnosis.dif:
        yield Heading("DIF")
    for column, found in list(diagnosis.dif.items())[:MOST_DIF_COLUMNS]:
        if found.left_out:
            yield f'These groups of "{column}" are too small to compare: {listed(found.left_out)}.'
        if not found.rows:
            yield f'No two groups of "{column}" could be compared.'
            continue
        yield Picture(
            diagnosis.dif_plot(column),
            "Away from 0, persons of equal ability find the item unequally hard. The lines are 95% "
            "intervals, which unlike the findings do not allow for the number of items.",
        )
        table = found.table.sort_values(["ets", "p"], ascending=[False, True])
        columns = "^(item|focal|ets|delta|p|contrast.*|(non)?uniform.*)$"
        yield _table(table.filter(regex=columns), f'DIF by "{column}", against "{found.reference}"')


def _persons(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    table = tables["Persons"].dropna(subset="lz").sort_values("lz", kind="stable")
    if table.empty:
        return
    yield Heading("Persons")
    yield "The lower lz is, the less likely are a person's answers. Some low values come by chance."
    columns = "^(id|answers|score|ability|see|scaled|percentile|infit|outfit|lz|style)$"
    yield _table(table.filter(regex=columns), "The least likely patterns of answers", MOST_LISTED)
    yield Picture(
        diagnosis.key_map(table["id"].iloc[0]),
        "The least likely pattern. Each score stands at the measure where it would be expected, "
        "and the unexpected ones are boxed and starred.",
    )


def _scores(diagnosis: "Diagnosis", tables: Sheets) -> Iterator[Part]:
    yield Heading("Scores")
    yield Picture(diagnosis.score_curve(), "It holds only for someone who answers every item.")
    yield _table(tables["Scores"], "The measure of each raw score")


def _worst_first(table: pd.DataFrame) -> list[int]:
    return table.sort_values(["flagged", "size"], ascending=False).index.tolist()


def _selection(what: str, count: int, most: int) -> str:
    some = f"the {most} worst fitting of " if count > most else ""
    return f"{what} of {some}{items(count)}."


def _table(frame: pd.DataFrame, title: str, most: int = MOST_ROWS) -> Table:
    """The first rows, without the columns that hold nothing."""
    if len(frame) > most:
        title += f" (the first {most:,} of {len(frame):,})"
    frame = frame.head(most)
    frame = frame.loc[:, (frame.notna() & frame.ne("")).any()]
    return Table(list(map(_label, frame.columns)), frame.to_dict("split")["data"], title)


def _label(name: str) -> str:
    return " ".join(word.upper() if word in _CAPITALS else word for word in name.split("_"))
