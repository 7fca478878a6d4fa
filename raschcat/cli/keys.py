"""`raschcat keys`."""

from pathlib import Path

import click

from raschcat.cli.output import json_option, print_json, print_table, say
from raschcat.cli.serve import data_option
from raschcat.cli.signals import signals_deferred
from raschcat.cli.store import open_database


@click.group()
def keys() -> None:
    """Create, list and revoke a server's API keys.

    These work on the database, in the data folder or at RASCHCAT_DATABASE_URL, whether or not the
    server is running. They need no key.
    """


@keys.command()
@click.option(
    "--role",
    type=click.Choice(["admin", "delivery", "read"]),
    required=True,
    help="delivery runs sessions, read downloads results, and admin does everything.",
)
@click.option("--name", default="", help="A label, such as who holds the key.")
@data_option
@json_option
def create(role: str, name: str, data: Path | None, as_json: bool) -> None:
    """Make a key and print it, this once."""
    from server.operations.access.keys import Role, create_key

    with open_database(data) as database, signals_deferred("the key is shown"):
        key_id, secret = create_key(database, Role(role), name)
        if as_json:
            print_json({"id": key_id, "name": name, "role": role, "key": secret})
        else:
            say(f"Key {key_id} ({role}) is in force. Keep it safe: it cannot be shown again.")
            click.echo(secret)


@keys.command("list")
@data_option
@json_option
def list_(data: Path | None, as_json: bool) -> None:
    """Show every key's id, name and role."""
    from server.operations.access.keys import KEYS, key_view, list_keys

    with open_database(data) as database:
        views = [key_view(key) for key in list_keys(database)]
    if as_json:
        print_json({"keys": views})
    else:
        print_table(KEYS.selected_columns.keys(), [list(view.values()) for view in views])


@keys.command()
@click.argument("key_id", metavar="ID", type=int)
@data_option
@json_option
def revoke(key_id: int, data: Path | None, as_json: bool) -> None:
    """Stop a key from working, at once."""
    from server.operations.access.keys import revoke_key

    with open_database(data) as database:
        revoke_key(database, key_id)
    if as_json:
        print_json({"id": key_id, "revoked": True})
    else:
        click.echo(f"Key {key_id} is revoked.")
