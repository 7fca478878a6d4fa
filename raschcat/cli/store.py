"""How a command finds and opens a server's store."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from server.settings import Settings
    from server.store.database import Database


def command_settings(data: Path | None) -> "Settings":
    from server.running.folder import DataFolder
    from server.settings import Settings

    return Settings.from_environment(DataFolder.at(data), os.environ)


@contextmanager
def open_database(data: Path | None) -> Iterator["Database"]:
    """The store that the data folder belongs to, up to date. A mistyped folder gets none.

    With RASCHCAT_DATABASE_URL and no --data, the user has named no folder, and none is asked.
    """
    from sqlalchemy.exc import OperationalError

    from server.running.binding import holding_store
    from server.store.database import Database

    settings = command_settings(data)
    with (
        holding_store(settings) if data or not settings.database_url else nullcontext(),
        closing(Database(settings.database)) as database,
    ):
        database.migrate()
        try:
            yield database
        except OperationalError as error:
            raise database.failure("used", error) from None
