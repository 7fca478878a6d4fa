"""raschcat check"""

import textwrap
from typing import TYPE_CHECKING

import click

from raschcat.cli.design_flags import chosen_design, design_flags
from raschcat.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from simulations.checks.check import Check


@click.command()
@click.argument("bank_file", metavar="BANK")
@design_flags
@json_option
def check(bank_file: str, design_file: str | None, as_json: bool, **flags: str | None) -> None:
    """Say whether a bank can meet a design.

    It finds where precision is out of reach, what an exposure cap costs and which areas are thin,
    and says how many items to write, at what difficulty. It also names questions that may not look
    as they were meant. Findings are no error: the exit status is 0 unless the bank or design
    cannot be used at all.
    """
    design = chosen_design(design_file, flags)

    import raschcat as rc

    result = rc.check(rc.read_bank(bank_file), design)
    if as_json:
        print_json(result.summary())
        return
    _tell("The bank can meet this design." if result.ok else "The bank falls short of this design.")
    _tell(
        f"For {result.examinees:,} simulated people of standard normal ability, the mean length is "
        f"{result.mean_length:.1f} items, the mean SEE {result.mean_see:.3f} and the top exposure "
        f"{result.max_exposure:.2f}."
    )
    for finding in (*result.findings, *result.doubts):
        click.echo()
        _tell(f"{finding.severity.capitalize()}: {finding.message}")
        _tell(finding.remedy, indent="  ")
    if result.to_write:
        click.echo()
        _print_plan(result)


def _print_plan(result: "Check") -> None:
    counts = {(batch.area, batch.difficulty): batch.count for batch in result.to_write}
    areas = list(dict.fromkeys(area for area, _ in counts))
    print_table(
        ["Difficulty", *(area or ("Other areas" if any(areas) else "Items") for area in areas)],
        [
            [logit, *(counts.get((area, logit), 0) for area in areas)]
            for logit in sorted({logit for _, logit in counts})
        ],
        f"Items to write: {sum(counts.values()):,}",
    )


def _tell(text: str, indent: str = "") -> None:
    # An id from a file must not steer the terminal.
    safe = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    click.echo(textwrap.fill(safe, 96, initial_indent=indent, subsequent_indent=indent))
