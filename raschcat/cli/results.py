"""`raschcat results`."""

from pathlib import Path

import click

from raschcat.cli.client import connect, server_options
from raschcat.cli.files import FILE, spare_other_tables
from raschcat.cli.output import json_option, print_json, print_table, say

_SHOWN = ("examinee", "state", "answered", "ability", "see", "extreme", "scaled_score", "decision")


@click.command()
@click.argument("test")
@click.option("--out", type=FILE, help="Write every column here: xlsx for a spreadsheet, or CSV.")
@server_options
@json_option
def results(test: str, out: Path | None, url: str | None, data: Path | None, as_json: bool) -> None:
    """Show a test's results, a row for each session."""
    from itembank.formats.tables.table import write_table

    sessions = list(connect(url, data).listing("/sessions", test=test))
    if out and sessions:
        headers = list(sessions[0])
        spare_other_tables(out, headers)
        write_table(out, headers, (session.values() for session in sessions))
        say(f"Wrote {out}.")
        if out.suffix.lower() != ".xlsx":
            say("For a spreadsheet, write .xlsx: Excel may alter accents and ids in plain UTF-8.")
    if as_json:
        print_json({"sessions": sessions})
    elif sessions:
        shown = [name for name in _SHOWN if any(one[name] is not None for one in sessions)]
        print_table(shown, ([one[name] for name in shown] for one in sessions))
    else:
        click.echo("No one has been invited to this test or has started it.")
