"""`raschcat invite`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from cat.errors import InputError, Problem
from raschcat.cli.client import connect, server_options
from raschcat.cli.output import json_option, print_json, print_table, say
from raschcat.cli.signals import signals_deferred

if TYPE_CHECKING:
    from itembank.formats.tables.table import Table

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_LINKS_LOST = (
    "These people may have been invited, but no link was saved. Run this again with --renew, "
    "which replaces every unused link of this roster, even one that you sent earlier."
)


@click.command()
@click.argument("roster", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--test", required=True, help="The test's name.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="A new CSV or xlsx file for the links, which only you can read.",
)
@click.option("--renew", is_flag=True, help="Replace the links of earlier, unused invitations.")
@server_options
@json_option
def invite(
    roster: Path,
    test: str,
    out: Path,
    renew: bool,
    url: str | None,
    data: Path | None,
    as_json: bool,
) -> None:
    """Invite the people in a roster file to a test.

    ROSTER has a column `examinee`, `id` or `name`, and may have `extra_time_percent` and `start`.
    The file that is written is the roster with a link on each row.
    """
    from itembank.formats.tables.grid import read_file
    from server.client.api import OutcomeUnknown
    from server.names import check_name
    from server.operations.delivery.roster import invitees_of, roster_table

    check_name(test)
    content = read_file(roster)
    table = roster_table(content, str(roster))
    invitees_of(table)  # Checked here first, so that messages name the user's file.
    client = connect(url, data)
    with signals_deferred("the links are saved"), _reserving(out):
        path = f"/tests/{test}/invitations?renew={str(renew).lower()}"
        invitations = client.call("POST", path, content)["invitations"]
        try:
            _write_links(out, table, invitations)
        except InputError as error:
            raise OutcomeUnknown(error.problems, error.source) from None
    statuses = Counter(one["status"] for one in invitations)
    links = sum(one["url"] is not None for one in invitations)
    if as_json:
        print_json({"out": str(out), "links": links, "statuses": statuses})
        return
    print_table(["Status", "People"], statuses.items())
    click.echo(f"\nLinks in {out}: {links:,}. Each opens one person's test, so keep them private.")
    if any(urlsplit(one["url"] or "").hostname in _LOOPBACK for one in invitations):
        say(
            "These links open only on this computer. For others, serve with --host 0.0.0.0 and "
            "RASCHCAT_PUBLIC_URL set to the address that they use, and invite again with --renew."
        )
    if statuses["already_invited"] and not renew:
        click.echo(
            "Links that were made earlier still work. --renew, with a new --out, replaces them."
        )


def _write_links(out: Path, roster: "Table", invitations: list[dict[str, Any]]) -> None:
    from itembank.formats.tables.table import write_table

    added = ("invitation_status", "session", "url")
    kept = [column for column, name in enumerate(roster.names) if name not in added]
    rows = (
        [*(roster.text(row, column) for column in kept), one["status"], one["session"], one["url"]]
        for row, one in enumerate(invitations)
    )
    write_table(out, [*(roster.headers[column] for column in kept), *added], rows)


@contextmanager
def _reserving(path: Path) -> Iterator[None]:
    """Links cannot be shown twice, so their file is made first, and replaces only an empty one.

    If no links reach it, it is removed, and the user learns how to get them.
    """
    from server.client.api import OutcomeUnknown

    try:
        is_empty = path.is_file() and not path.is_symlink() and path.stat().st_size == 0
        path.touch(mode=0o600, exist_ok=is_empty)
        if is_empty:
            path.chmod(0o600)
    except OSError as error:
        message = f"The file cannot be made: {error.strerror}."
        raise InputError(Problem(message, "Give --out a new file's name."), str(path)) from None
    try:
        yield
    except OutcomeUnknown as error:
        raise InputError(Problem(f"{error}\n{_LINKS_LOST}")) from None
    except KeyboardInterrupt as stop:
        stop.add_note(_LINKS_LOST)
        raise
    finally:
        with suppress(OSError):
            if path.stat().st_size == 0:
                path.unlink()
