"""Every table of a diagnosis, and the workbook that holds them."""

import io
from collections.abc import Mapping
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cat.errors import InputError, Problem
from itembank.formats.tables.writing import replacing, write_workbook
from itembank.reports.finding import Finding

if TYPE_CHECKING:
    from itembank.diagnostics.diagnosis import Diagnosis

FINDING_HEADERS = [field.name for field in fields(Finding)]
Sheets = Mapping[str, pd.DataFrame]


def sheets(diagnosis: "Diagnosis") -> Sheets:
    """The findings, and then each table that has rows, by the name of its sheet."""
    classical, andersen, summed = diagnosis.classical, diagnosis.andersen, diagnosis.summed
    by_column = {column: found.table for column, found in diagnosis.dif.items()}
    results: dict[str, Any] = {
        "Scores": diagnosis.score_table,
        "Dependence": diagnosis.dependence,
        "Testlets": summed,
        "Components": diagnosis.components,
        "Categories": diagnosis.categories,
        "Distractors": diagnosis.distractors,
    }
    tables = {
        "Items": diagnosis.items,
        "Persons": diagnosis.persons,
        "Precision": diagnosis.precision.table,
        "Classical": pd.DataFrame([classical.summary()] if classical else []),
        "Andersen": pd.DataFrame([andersen] if andersen else []).filter(["lr", "df", "p"]),
        **{name: result.table for name, result in results.items() if result is not None},
    }
    if found := diagnosis.components:
        loadings = pd.DataFrame({"id": found.ids, "loading": found.loadings})
        tables["Loadings"] = loadings.sort_values("loading", ascending=False)
    if by_column:
        tables["DIF"] = pd.concat(by_column, names=["column"]).reset_index("column")
    findings = pd.DataFrame([one.to_dict() for one in diagnosis.findings], columns=FINDING_HEADERS)
    return {"Findings": findings} | {name: table for name, table in tables.items() if len(table)}


def workbook(tables: Sheets, name: str = "") -> bytes:
    file = io.BytesIO()
    rows = {
        title: chain([tuple(table.columns)], table.itertuples(index=False, name=None))
        for title, table in tables.items()
    }
    write_workbook(file, rows, name)
    return file.getvalue()


def check_name(path: str | Path) -> None:
    if Path(path).suffix.lower() != ".xlsx":
        problem = Problem(
            "The tables are written as a workbook.",
            "End the name with .xlsx.",
            code="unsupported_format",
        )
        raise InputError(problem, str(path))


def write_tables(path: str | Path, diagnosis: "Diagnosis") -> None:
    check_name(path)
    with replacing(path) as file:
        file.write(workbook(sheets(diagnosis), str(path)))
