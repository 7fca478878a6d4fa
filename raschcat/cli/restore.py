"""`raschcat restore`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cat.errors import InputError, Problem
from raschcat.cli.output import json_option, print_json, print_table
from raschcat.cli.serve import data_option
from raschcat.cli.store import command_settings

if TYPE_CHECKING:
    from sqlalchemy import URL

    from server.running.maintenance import Restored

_CHANGES = {
    "keys_added": "Later keys added",
    "keys_revoked": "Keys revoked again",
    "sessions_erased": "Sessions erased again",
    "sessions_voided": "Sessions voided again",
    "tokens_replaced": "Tokens replaced again",
    "jobs_deleted": "Jobs deleted",
    "logins_ended": "Console logins ended",
    "sessions_behind": "Sessions whose later progress is lost",
}
_GAPS = {
    "none": "No old store was here, or named with --previous.",
    "another store": "The backup was not taken from the store that was here.",
    "unreadable": "The old store could not be read.",
    "partly read": "Part of the old store could not be read.",
}
_REPEAT = (
    "Keys and links that were withdrawn after the backup may work again, and erased people "
    "may be back. Check `raschcat keys list` before you serve, and repeat any later erasure."
)
_RENEW = (
    "An earlier restore dropped them or set them back, and the store that it replaced is not at "
    "hand, so a replaced link may work again. Renew invitations with `raschcat invite --renew`, "
    "and start each active session again, which replaces its token."
)
_RESCORE = (
    "Rescorings made after the backup are lost, and their tests' results are as they were before. "
    "Make any later bank version again, check its number, and send these requests in order:"
)


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--previous",
    metavar="STORE",
    help="The old store: a data folder, an SQLite file or a PostgreSQL URL.  [default: in --data]",
)
@data_option
@json_option
def restore(file: Path | None, previous: str | None, data: Path | None, as_json: bool) -> None:
    """Put a backup in the place of a stopped server's store.

    FILE is from `raschcat backup`. If the old store can be read, what was revoked, replaced, voided
    or erased after the backup stays so. The old SQLite store is kept in the data folder.

    On PostgreSQL, run pg_restore into a new database, set RASCHCAT_DATABASE_URL to that, and give
    no FILE.
    """
    from server.running.binding import check_binding, has_sqlite
    from server.running.maintenance import BACKUP_ON_POSTGRESQL, finish_restore, restore_file
    from server.store.postgres import VARIABLE

    settings, old = command_settings(data), _location(previous) if previous else None
    if file and settings.database_url:
        remedy = BACKUP_ON_POSTGRESQL
        if has_sqlite(settings.folder):
            remedy = "Unset it to restore this folder's SQLite store."
        message = "No file can be restored into PostgreSQL."
        raise InputError(Problem(message, remedy, code="not_applicable"), VARIABLE)
    if file:
        outcome = restore_file(settings.folder, file, old)
    elif settings.database_url:
        if data:
            check_binding(settings)
        outcome = finish_restore(settings, old)
    else:
        raise click.UsageError(f"Give the backup's FILE or, after pg_restore, set {VARIABLE}.")
    if as_json:
        kept = outcome.kept and str(outcome.kept)
        print_json({"previous": outcome.previous, "replaced": kept} | vars(outcome.carried))
    else:
        _describe(outcome, on_sqlite=bool(file))


def _location(previous: str) -> "Path | URL":
    from server.running.folder import DataFolder
    from server.running.maintenance import PREVIOUS
    from server.store.postgres import parse_url

    if "://" in previous:
        return parse_url(previous.strip(), PREVIOUS)
    path = DataFolder.at(Path(previous)).database if Path(previous).is_dir() else Path(previous)
    if not path.is_file():
        remedy = "Give the old data folder, its SQLite file, or its PostgreSQL URL."
        raise InputError(Problem("There is no database here.", remedy, code="not_found"), PREVIOUS)
    return path


def _describe(outcome: "Restored", on_sqlite: bool) -> None:
    counts = vars(outcome.carried)
    click.echo("The backup is restored.")
    if changes := [(words, counts[name]) for name, words in _CHANGES.items() if counts[name]]:
        print_table(["Since the backup", "Count"], changes)
    if gap := _GAPS.get(outcome.previous):
        click.echo(f"{gap} {_REPEAT}")
    if count := outcome.carried.tokens_unverified:
        click.echo(f"Open sessions whose links cannot be vouched for: {count:,}. {_RENEW}")
    if lost := outcome.carried.rescorings_lost:
        click.echo(_RESCORE)
        for one in lost:
            click.echo(f"  POST /api/v1/tests/{one['test']}/rescore {json.dumps(one['body'])}")
    if outcome.kept:
        click.echo(f"The old store is in {outcome.kept}. No erasure reaches it, so delete it soon.")
    if on_sqlite and not outcome.admin_key_works:
        click.echo(
            "The folder has no admin.key for this store. `raschcat keys create` makes a key."
        )
