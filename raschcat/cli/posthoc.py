"""`raschcat posthoc`: real answers, replayed as an adaptive test."""

import math
from itertools import product
from pathlib import Path

import click

from cat.design import KEYS, Design
from cat.errors import InputError, Problem
from raschcat.cli.design_flags import chosen_design, design_flags, listed_values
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

MOST_DESIGNS = 200


@click.command()
@click.argument("bank", type=BANK)
@click.argument("responses", type=FILE)
@design_flags
@click.option("--seed", type=int, help="Gives the same rows again.  [default: a fresh one]")
@click.option("--out", type=FILE, help="Write every person's row here, as CSV or xlsx.")
@click.option(
    "--report", type=FILE, metavar="HTML", help="Write the tables and their figures as one page."
)
@response_options
@json_option
def posthoc(
    bank: Path,
    responses: Path,
    design_file: str | None,
    seed: int | None,
    out: Path | None,
    report: Path | None,
    reading: Reading,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Replay real answers as an adaptive test.

    Each person in RESPONSES is offered only the items of BANK that they answered. The result is set
    beside their full test and the best fixed form. Lists, such as --see 0.5,0.4 --estimator ml,eap,
    are crossed.
    """
    designs = _designs(design_file, flags)

    import raschcat as rc
    from cat.chance import checked_seed
    from itembank.formats.tables.table import write_table
    from simulations.posthoc import tables
    from simulations.posthoc.posthoc import COLUMNS

    if out and report and out.resolve() == report.resolve():
        message = "--out and --report name one file."
        raise InputError(Problem(message, "Give each its own.", code="duplicate_value"))
    spare_inputs(report, bank, responses)
    spare_all_but_pages(report)
    spare_other_tables(out, ("design", *COLUMNS))
    items, seed, replays = rc.read_bank(bank), checked_seed(seed), {}
    answers = load_responses(responses, reading, items)
    with progress_bar("Replaying") as progress:
        for name, design in designs.items():
            replays[name] = rc.posthoc(items, answers, design, seed=seed)
            progress(len(replays), len(designs))
    if out:
        rows = ((name, *row) for name, each in replays.items() for row in each.rows())
        write_table(out, ("design", *COLUMNS), rows)
        say(f"Wrote {out}.")
    if report:
        from simulations.posthoc.report import write_report

        write_report(report, bank, responses, replays)
        say(f"Wrote {report}.")
    summaries = {name: each.summary() for name, each in replays.items()}
    if as_json:
        found = list(summaries.values())
        print_json(found[0] if len(found) == 1 else {"conditions": found})
        return
    comparisons = (tables.comparison_table(*each) for each in summaries.items())
    for table in (*comparisons, tables.stop_table(summaries)):
        print_table(*table)
        click.echo()
    for name, summary in summaries.items():
        click.echo(tables.verdict(name, summary))
    click.echo(f"{tables.SHARED_ANSWERS}\nSeed: {seed}")


def _designs(design_file: str | None, flags: dict[str, str | None]) -> dict[str, Design]:
    """A named design for each combination. A key whose own value is a list is never split."""
    lists = {
        key: list(dict.fromkeys(listed_values(key, text)))
        for key, text in flags.items()
        if text and "," in text and "x-form" not in KEYS[key].metadata
    }
    if (count := math.prod(map(len, lists.values()))) > MOST_DESIGNS:
        raise InputError(
            Problem(
                f"The lists make {count:,} designs.",
                f"Ask for at most {MOST_DESIGNS}.",
                code="limit_exceeded",
            )
        )
    designs = {}
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        name = ", ".join(f"{key} {value}" for key, value in chosen.items())
        designs[name or "This design"] = chosen_design(design_file, flags | chosen)
    return designs
