"""`raschcat serve`."""

import os
from pathlib import Path

import click

from raschcat.cli.files import collector_paused
from raschcat.cli.output import say

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The server's data folder.  [default: raschcat in your user data folder]",
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@data_option
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes."
)
@click.option("--no-jobs", is_flag=True, help="Leave jobs to `raschcat worker`.")
def serve(host: str, port: int, data: Path | None, workers: int, no_jobs: bool) -> None:
    """Store banks and deliver tests over HTTP.

    The first start makes a database and an admin key in the data folder. The environment may set
    RASCHCAT_DATABASE_URL, RASCHCAT_REDIS_URL, RASCHCAT_ADMIN_KEY, RASCHCAT_PUBLIC_URL,
    RASCHCAT_CORS_ORIGINS, RASCHCAT_TRUSTED_PROXIES and RASCHCAT_LOG_LEVEL.
    """
    with collector_paused():
        from server.running import serving
        from server.running.folder import DataFolder
        from server.running.startup import serving_from_folder
        from server.settings import Settings

    settings = Settings.from_environment(DataFolder.at(data), os.environ)
    with serving_from_folder(settings, say):
        serving.serve(settings, host, port, workers, not no_jobs, say)
