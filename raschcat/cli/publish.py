"""`raschcat publish`."""

from functools import partial
from pathlib import Path

import click

from raschcat.cli.client import connect, server_options
from raschcat.cli.design_flags import chosen_design, design_flags
from raschcat.cli.output import json_option, print_json, print_table


@click.command()
@click.argument("bank", type=click.Path(exists=True, path_type=Path))
@click.option("--name", required=True, help="The test's name.")
@click.option("--bank-name", help="The bank's name, so that tests can share it.  [default: NAME]")
@click.option(
    "--replace",
    type=click.IntRange(1),
    metavar="VERSION",
    help="Replace this version of the bank, though the file undoes the work of others.",
)
@click.option(
    "--merge",
    type=click.IntRange(1),
    metavar="VERSION",
    help="The file was made from this version of the bank. Keep the changes made since.",
)
@server_options
@partial(design_flags, hide=())
@json_option
def publish(
    bank: Path,
    design_file: str | None,
    name: str,
    bank_name: str | None,
    replace: int | None,
    merge: int | None,
    url: str | None,
    data: Path | None,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Put a bank and a design on a server as a test.

    Give the whole design each time, as a file, as flags or both. Publishing again makes a new
    version if anything has changed, and sessions that have begun keep theirs.
    """
    from itembank.questions.doubts import DOUBT_CODES
    from server.client.upload import publish_file

    if design_file is None and all(value is None for value in flags.values()):
        raise click.UsageError("Give the design: a file with --design, or flags such as --length.")
    if replace and merge:
        raise click.UsageError("Give --replace or --merge, not both.")
    design = chosen_design(design_file, flags)
    client = connect(url, data)
    test = publish_file(client, bank, design, name, bank_name, replace, merge)
    if as_json:
        print_json(test)
        return
    click.echo(
        f'Test "{name}" is {"now" if test["changed"] else "unchanged"} at version '
        f'{test["version"]}, on version {test["bank_version"]} of bank "{test["bank"]}".\n'
        f"Make people's links with: raschcat invite ROSTER --test {name} --out links.xlsx\n"
        f"Or start a session with POST {test['sessions_url']}"
    )
    if test["findings"]:
        click.echo()
        rows = [(one["severity"], f"{one['message']} {one['remedy']}") for one in test["findings"]]
        print_table(["Severity", "Finding"], rows)
    if any(one["code"] in DOUBT_CODES for one in test["findings"]):
        page = f"{client.url}/console/banks/{test['bank']}/questions"
        click.echo(
            f"See the questions in doubt at {page}?version={test['bank_version']}&doubts=true"
        )
