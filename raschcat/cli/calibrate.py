"""`raschcat calibrate`: item measures from a response file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cat.errors import InputError, Problem
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from raschcat.cli.files import FILE, Reading, load_responses, response_options, spare_inputs
from raschcat.cli.output import json_option, print_json, print_table, say

if TYPE_CHECKING:
    from itembank.calibration.result import Calibration

MODEL_NAMES = {"rasch": "Rasch model", "pcm": "Partial credit model"}


@click.command()
@click.argument("responses", type=FILE)
@click.option(
    "--model",
    type=click.Choice(MODELS, case_sensitive=False),
    help="Right/wrong or partial credit.  [default: rasch for two codes, else pcm]",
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
@click.option("--out", type=FILE, help="Write the calibrated bank here, as CSV or xlsx.")
@response_options
@json_option
def calibrate(
    responses: Path,
    group: str | None,
    bank: Path | None,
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
    data = load_responses(responses, reading, base, [group] if group else [])
    fit = fit_items(data, bank=base, groups=group, **settings)
    if out:
        _save(fit, out)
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


def _save(fit: "Calibration", out: Path) -> None:
    """Write the bank, unless that would lose something that calibration cannot make again."""
    from itembank.calibration.joining import losses
    from itembank.formats.bank_file import read_bank, write_bank

    if out.is_file() and out.stat().st_size:
        try:
            lost = losses(read_bank(out), fit.bank)
        except InputError:
            message = "This file exists and cannot be read as a bank, so it was not replaced."
            raise InputError(Problem(message, "Name another file."), str(out)) from None
        if lost:
            message = f"Replacing this bank would lose what it holds in: {lost}."
            remedy = f"Add --bank {out} to keep that, or name another file."
            raise InputError(Problem(message, remedy), str(out))
    write_bank(fit.bank, out)


def _print_items(fit: "Calibration") -> None:
    steps = range(1, fit.steps.shape[1] + 1) if fit.steps.shape[1] > 1 else range(0)
    headers = ["id", "status", "answers", "difficulty", "se"]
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
