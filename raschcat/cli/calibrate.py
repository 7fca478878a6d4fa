"""`raschcat calibrate`: item measures from a response file."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cat.errors import InputError, Problem
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from itembank.facets.choices import MEASURED
from raschcat.cli.facets import or_measures
from raschcat.cli.files import (
    BANK,
    FILE,
    Reading,
    load_responses,
    response_options,
    spare_all_but_pages,
    spare_inputs,
    spare_other_tables,
)
from raschcat.cli.output import json_option, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from cat.bank import Bank
    from itembank.calibration.result import Calibration
    from itembank.reports.finding import Finding

MODEL_NAMES = {
    "rasch": "Rasch model",
    "pcm": "Partial credit model",
    "rsm": "Rating scale model",
    "2pl": "2PL model",
}
_SCALE = ("scale_origin", "scale_unit")


@click.command()
@click.argument("responses", type=FILE)
@click.option(
    "--model",
    type=click.Choice((*MODELS, *MEASURED), case_sensitive=False),
    help="Right/wrong, partial credit, rating scale, right/wrong with slopes, raters, or counts.  "
    "[default: rasch for two codes, else pcm]",
)
@click.option("--guessing", type=float, metavar="CHANCE", help="Fix every item's lower asymptote.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    help="The kind of maximum likelihood.  [default: whichever suits the data]",
)
@click.option(
    "--collected",
    type=click.Choice(COLLECTIONS, case_sensitive=False),
    help="Whether people's answers decided which items they got.  [default: judged from the data]",
)
@click.option("--group", metavar="COLUMN", help="Give each group its own mean and SD in MML.")
@click.option("--bank", type=BANK, help="Take questions, attributes and the scale from this bank.")
@click.option("--new-scale", is_flag=True, help="Centre the items on 0, leaving --bank's scale.")
@click.option("--anchors", type=BANK, help="Hold this bank's items at their measures.")
@click.option("--hold-anchors", is_flag=True, help="Hold even anchors that have clearly moved.")
@click.option(
    "--bias-correction/--no-bias-correction",
    default=True,
    help="Whether JML's measures are shrunk by (L - 1) / L.  [default: they are]",
)
@click.option("--out", type=FILE, help="Write the calibrated bank here, as CSV or xlsx.")
@click.option("--report", type=FILE, metavar="HTML", help="Diagnose the items and write a report.")
@click.option(
    "--tables", type=FILE, metavar="XLSX", help="Write the report's tables as a workbook."
)
@click.option(
    "--dif", multiple=True, metavar="COLUMN", help="Look for DIF by this column's groups."
)
@click.option("--sum-testlets", is_flag=True, help="Report reliability with each testlet summed.")
@click.option("--scale-origin", type=float, help="Also report on a scale with this at 0 logits.")
@click.option("--scale-unit", type=float, help="That scale's points per logit.")
@response_options
@json_option
@or_measures
def calibrate(
    responses: Path,
    group: str | None,
    bank: Path | None,
    anchors: Path | None,
    out: Path | None,
    report: Path | None,
    tables: Path | None,
    dif: tuple[str, ...],
    sum_testlets: bool,
    reading: Reading,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate item measures from people's answers.

    RESPONSES is a table of scores or choices, or a Winsteps control file.
    """
    from itembank.calibration.calibrate import calibrate as fit_items
    from itembank.formats.banks.bank_file import read_bank

    scale = {name: value for name in _SCALE if (value := settings.pop(name)) is not None}
    spare_inputs(out, responses)
    _guard_reports(report, tables, out, [path for path in (responses, bank, anchors) if path])
    base = read_bank(bank) if bank else None
    known = read_bank(anchors) if anchors else None
    columns = list(dict.fromkeys([group, *dif] if group else dif))
    data = load_responses(responses, reading, base, known, person_columns=columns)
    with progress_bar("Calibrating") as progress:
        fit = fit_items(data, bank=base, anchors=known, groups=group, progress=progress, **settings)
    diagnosis = None
    if report or tables or dif or sum_testlets or scale:
        from itembank.diagnostics.diagnosis import diagnose

        diagnosis = diagnose(fit, groups=list(dif) or None, testlets=sum_testlets, **scale)
    if out:
        save_bank(fit.bank, out, f"Add --bank {out} to keep that, or name another file.")
    if diagnosis and report:
        diagnosis.write_report(report)
    if diagnosis and tables:
        diagnosis.write_tables(tables)
    if as_json:
        found = {"findings": [one.to_dict() for one in diagnosis.findings]} if diagnosis else {}
        print_json(fit.summary() | found)
    else:
        _print_items(fit)
        if fit.population:
            groups = fit.population.summary()
            print_table(list(groups[0]), (list(row.values()) for row in groups), "Ability")
        if diagnosis:
            _print_findings(diagnosis.findings)
    for note in fit.notes:
        say(note)
    for path in filter(None, (out, report, tables)):
        say(f"Wrote {path}.")


def _guard_reports(
    report: Path | None, tables: Path | None, out: Path | None, inputs: list[Path]
) -> None:
    outputs = [path.resolve() for path in (out, report, tables) if path]
    if len(set(outputs)) < len(outputs):
        message = "Two outputs name the same file."
        raise InputError(Problem(message, "Give each its own.", code="duplicate_value"))
    spare_inputs(report, *inputs)
    spare_inputs(tables, *inputs)
    spare_all_but_pages(report)
    if tables:
        from itembank.reports.sheets import FINDING_HEADERS, check_name

        check_name(tables)
        spare_other_tables(tables, FINDING_HEADERS)


def _print_findings(findings: "Sequence[Finding]") -> None:
    rows = [
        ["" if number else finding.severity, line]
        for finding in findings
        for number, line in enumerate(textwrap.wrap(f"{finding.message} {finding.remedy}", 86))
    ]
    if rows:
        print_table(["severity", "finding"], rows, "\nFindings, worst first")
    else:
        click.echo("\nThe diagnosis found nothing to fix.")


def save_bank(bank: "Bank", out: Path, remedy: str) -> None:
    """Write the bank, unless that would lose something that calibration cannot make again."""
    from itembank.calibration.banking.joining import losses
    from itembank.formats.banks.bank_file import read_bank, write_bank
    from itembank.formats.winsteps.item_file import is_winsteps

    if out.is_file() and out.stat().st_size:
        try:
            lost = losses(read_bank(out), bank)
        except InputError:
            message = "This file exists and cannot be read as a bank, so it was not replaced."
            raise InputError(
                Problem(message, "Name another file.", code="would_overwrite"), str(out)
            ) from None
        if is_winsteps(out.read_bytes()):
            message = "This is a file of Winsteps', so it was not replaced."
            raise InputError(
                Problem(message, "Name another file.", code="would_overwrite"), str(out)
            )
        if lost:
            message = f"Replacing this bank would lose what it holds in: {lost}."
            raise InputError(Problem(message, remedy, code="would_overwrite"), str(out))
    write_bank(bank, out)


def _print_items(fit: "Calibration") -> None:
    steps = range(1, fit.steps.shape[1] + 1) if fit.steps.shape[1] > 1 else range(0)
    headers = ["id", "status", "answers", "difficulty", "se", *fit.further_columns()]
    model = MODEL_NAMES[fit.model]
    if fit.slopes and fit.slopes.guessing:
        model += f" with guessing {fit.slopes.guessing:g}"
    print_table(
        [*headers, *(f"step{k}" for k in steps)],
        (
            [*(item[name] for name in headers), *row[: len(steps)]]
            for item, row in zip(fit.summary()["items"], fit.steps.tolist(), strict=True)
        ),
        f"{model} by {fit.method.upper()}: {len(fit.item_ids):,} items, "
        f"{len(fit.scores.responses):,} persons ({fit.informative_persons:,} not extreme), "
        f"log-likelihood {fit.log_likelihood:,.2f}",
    )
    for scale in fit.scales:
        errors = zip(scale.thresholds.tolist(), scale.threshold_se.tolist(), strict=True)
        rows = ([k, *pair] for k, pair in enumerate(errors, 1))
        print_table(["step", "threshold", "se"], rows, f"\nRating scale: {scale.name!r}")
