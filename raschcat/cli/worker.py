"""`raschcat worker`."""

from pathlib import Path

import click

from raschcat.cli.output import say
from raschcat.cli.serve import data_option
from raschcat.cli.store import command_settings, open_database


@click.command()
@data_option
def worker(data: Path | None) -> None:
    """Run a server's calibration and simulation jobs, one at a time.

    Give it the server's --data or, on another machine, its RASCHCAT_DATABASE_URL and
    RASCHCAT_REDIS_URL. Start several to run several jobs at once.
    """
    from server.jobs.runner import work

    with open_database(data) as database:
        work(database, command_settings(data), say)
