"""`raschcat backup`."""

from pathlib import Path

import click

from cat.errors import InputError, Problem
from raschcat.cli.output import json_option, print_json
from raschcat.cli.serve import data_option
from raschcat.cli.store import command_settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
@json_option
def backup(file: Path, data: Path | None, as_json: bool) -> None:
    """Copy a server's SQLite database to a new FILE, even while it runs.

    `raschcat restore` puts it back. For PostgreSQL, use pg_dump.
    """
    from server.running.binding import check_binding
    from server.store.backup import back_up
    from server.store.postgres import VARIABLE

    settings = command_settings(data)
    if data or not settings.database_url:
        check_binding(settings)
    if settings.database_url:
        remedy = f'Run `pg_dump --format custom --file FILE "${VARIABLE}"`.'
        message = "PostgreSQL makes its own backups."
        raise InputError(Problem(message, remedy, code="not_applicable"), VARIABLE)
    back_up(settings.folder.database, file)
    if as_json:
        print_json({"file": str(file.absolute()), "bytes": file.stat().st_size})
    else:
        click.echo(f"Wrote {file}. It holds questions and examinees' data, so keep it safe.")
