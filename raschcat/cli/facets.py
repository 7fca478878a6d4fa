"""`raschcat calibrate --model facets|binomial|poisson`: tables of measures, not a bank."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from cat.errors import Problem, refuse
from itembank.facets.choices import COUNTED, MEASURED
from raschcat.cli.files import spare_all_but_pages, spare_inputs, spare_other_tables
from raschcat.cli.output import print_json, print_table, say

_OWN = ("facets", "steps_by", "equal_subsets", "counts")
_SETTINGS = ("model", "method", "bias_correction", *_OWN[1:])
_SHARED = ("responses", "out", "report", "as_json", "ignore", "missing")
_OPTIONS = [
    click.option(
        "--facets", multiple=True, metavar="COLUMNS", help="Further facets of ratings or counts."
    ),
    click.option("--steps-by", metavar="FACET", help="Give its elements their own thresholds."),
    click.option(
        "--equal-subsets",
        is_flag=True,
        help="Link unconnected raters by taking their persons to be equally able.",
    ),
    click.option(
        "--counts",
        type=click.Choice(COUNTED, case_sensitive=False),
        help="What was counted.  [default: as the column is headed]",
    ),
]


def or_measures(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of these models, and take over from the command when one is chosen."""

    @wraps(command)
    def chosen(**given: Any) -> None:
        if given["model"] in MEASURED:
            unused = set(click.get_current_context().params) - {*_OWN, *_SETTINGS, *_SHARED}
            _refuse_given(unused, f"The model {given['model']} has no use for this.")
            _measure(given)
        else:
            _refuse_given(_OWN, f"This goes with the models {', '.join(MEASURED)}.")
            command(**{name: value for name, value in given.items() if name not in _OWN})

    for option in reversed(_OPTIONS):
        option(chosen)
    return chosen


def _refuse_given(names: Iterable[str], message: str) -> None:
    context = click.get_current_context()
    refuse(
        Problem(message, "Leave it out, or change --model.", option.opts[0], code="not_applicable")
        for option in context.command.params
        if option.name in names
        and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    )


def _measure(given: dict[str, Any]) -> None:
    from itembank.facets.measure import measure
    from itembank.facets.result import HEADERS

    path, out, report, reading = (given[name] for name in ("responses", "out", "report", "reading"))
    if out and report and out.resolve() == report.resolve():
        message = "Two outputs name the same file."
        refuse([Problem(message, "Give each its own.", code="duplicate_value")])
    spare_inputs(out, path)
    spare_inputs(report, path)
    spare_other_tables(out, HEADERS)
    spare_all_but_pages(report)
    fit = measure(
        path,
        facets=[name for value in given["facets"] for name in value.split(",")],
        ignore=reading["ignore"],
        missing=reading["missing"],
        **{name: given[name] for name in _SETTINGS},
    )
    if out:
        fit.write(out)
    if report:
        fit.write_report(report)
    if given["as_json"]:
        print_json(fit.summary())
    else:
        click.echo(repr(fit))
        for headers, rows, title in fit.overview():
            print_table(headers, rows, f"\n{title}")
        if not out:
            say("For each person's measure, give --out.")
    for note in fit.notes:
        say(note)
    for written in filter(None, (out, report)):
        say(f"Wrote {written}.")
