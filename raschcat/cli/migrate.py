"""`raschcat migrate`."""

from pathlib import Path

import click

from raschcat.cli.output import json_option, print_json, print_table, progress_bar
from raschcat.cli.serve import data_option


@click.command()
@click.option(
    "--to",
    "url",
    metavar="URL",
    required=True,
    help="An empty PostgreSQL database. Its password may be in PGPASSWORD.",
)
@data_option
@json_option
def migrate(url: str, data: Path | None, as_json: bool) -> None:
    """Move a stopped server's data from SQLite to PostgreSQL.

    Every row of the copy is checked against its source. Keys, links and sessions under way go on
    working. It is safe to interrupt, and to run again.
    """
    from server.running.folder import DataFolder
    from server.running.maintenance import TARGET, migrate_folder
    from server.store.postgres import VARIABLE, describe, parse_url

    target = parse_url(url.strip(), TARGET)
    with progress_bar("Copying and checking") as progress:
        rows, kept = migrate_folder(DataFolder.at(data), target, progress)
    if as_json:
        print_json({"rows": rows, "replaced": kept and str(kept)})
        return
    if rows:
        print_table(["Table", "Rows copied and checked"], rows.items())
    click.echo(
        f"The folder {'now' if rows else 'already'} belongs to the PostgreSQL database "
        f"{describe(target)}. Set {VARIABLE} for its server and its commands."
    )
    if kept:
        click.echo(f"The SQLite store is in {kept}. No erasure reaches it, so delete it soon.")
