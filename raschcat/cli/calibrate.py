"""`raschcat calibrate`: item measures from a response file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cat.errors import InputError, Problem
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from raschcat.cli.files import FILE, Reading, load_responses, response_options, spare_inputs
from raschcat.cli.output import json_option, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from cat.bank import Bank
    from itembank.calibration.result import Calibration

MODEL_NAMES = {"rasch": "Rasch model", "pcm": "Partial credit model", "rsm": "Rating scale model"}


@click.command()
@click.argument("responses", type=FILE)
@click.option(
    "--model",
    type=click.Choice(MODELS, case_sensitive=False),
    help="Right/wrong, partial credit or rating scale.  [default: rasch for two codes, else pcm]",
)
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
@click.option("--bank", type=FILE, help="Take questions, attributes and the scale from this bank.")
@click.option("--new-scale", is_flag=True, help="Centre the items on 0, leaving --bank's scale.")
@click.option("--anchors", type=FILE, help="Hold this bank's items at their measures.")
@click.option("--hold-anchors", is_flag=True, help="Hold even anchors that have clearly moved.")
@click.option(
    "--bias-correction/--no-bias-correction",
    default=True,
    help="Whether JML's measures are shrunk by (L - 1) / L.  [default: they are]",
)
@click.option("--out", type=FILE, help="Write the calibrated bank here, as CSV or xlsx.")
@response_options
@json_option
def calibrate(
    responses: Path,
    group: str | None,
    bank: Path | None,
    anchors: Path | None,
    out: Path | None,
    reading: Reading,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate item measures from RESPONSES, a wide or long table of scores."""
    from itembank.calibration.calibrate import calibrate as fit_items
    from itembank.formats.bank_file import read_bank

    spare_inputs(out, responses)
    base = read_bank(bank) if bank else None
    known = read_bank(anchors) if anchors else None
    data = load_responses(responses, reading, base, known, person_columns=[group] if group else [])
    with progress_bar("Calibrating") as progress:
        fit = fit_items(data, bank=base, anchors=known, groups=group, progress=progress, **settings)
    if out:
        save_bank(fit.bank, out, f"Add --bank {out} to keep that, or name another file.")
    if as_json:
        print_json(fit.summary())
    else:
        _print_items(fit)
        if fit.population:
            groups = fit.population.summary()
            print_table(list(groups[0]), (list(row.values()) for row in groups), "Ability")
    for note in fit.notes:
        say(note)
    if out:
        say(f"Wrote {out}.")


def save_bank(bank: "Bank", out: Path, remedy: str) -> None:
    """Write the bank, unless that would lose something that calibration cannot make again."""
    from itembank.calibration.joining import losses
    from itembank.formats.bank_file import read_bank, write_bank

    if out.is_file() and out.stat().st_size:
        try:
            lost = losses(read_bank(out), bank)
        except InputError:
            message = "This file exists and cannot be read as a bank, so it was not replaced."
            raise InputError(Problem(message, "Name another file."), str(out)) from None
        if lost:
            message = f"Replacing this bank would lose what it holds in: {lost}."
            raise InputError(Problem(message, remedy), str(out))
    write_bank(bank, out)


def _print_items(fit: "Calibration") -> None:
    steps = range(1, fit.steps.shape[1] + 1) if fit.steps.shape[1] > 1 else range(0)
    headers = ["id", "status", "answers", "difficulty", "se"]
    if fit.anchors:
        headers += ["anchor", "displacement"]
    print_table(
        [*headers, *(f"step{k}" for k in steps)],
        (
            [*(item[name] for name in headers), *row[: len(steps)]]
            for item, row in zip(fit.summary()["items"], fit.steps.tolist(), strict=True)
        ),
        f"{MODEL_NAMES[fit.model]} by {fit.method.upper()}: {len(fit.item_ids):,} items, "
        f"{len(fit.scores.responses):,} persons ({fit.informative_persons:,} not extreme), "
        f"log-likelihood {fit.log_likelihood:,.2f}",
    )
    for scale in fit.scales:
        errors = zip(scale.thresholds.tolist(), scale.threshold_se.tolist(), strict=True)
        rows = ([k, *pair] for k, pair in enumerate(errors, 1))
        print_table(["step", "threshold", "se"], rows, f"\nRating scale: {scale.name!r}")
