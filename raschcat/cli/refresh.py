"""`raschcat refresh`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from cat.errors import InputError, Problem
from raschcat.cli.client import connect, server_options
from raschcat.cli.files import FILE
from raschcat.cli.output import json_option, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from server.client.api import Client

SECONDS_BETWEEN_LOOKS = 0.3
_COLUMNS = ("id", "verdict", "action", "answers", "old", "new", "se", "z", "reason")


@click.command()
@click.argument("test")
@click.option(
    "--min-answers",
    type=click.IntRange(1),
    help="An item with fewer answers is not changed.  [default: 100, or 10 for a pilot]",
)
@click.option("--accept", metavar="JOB", help="Accept the proposal that has this id.")
@click.option("--only", multiple=True, metavar="ITEM", help="Accept this item alone. Repeatable.")
@click.option("--publish", is_flag=True, help="Give the test's new sessions the accepted bank.")
@click.option(
    "--design", type=FILE, metavar="TOML", help="Publish with this design, as a pilot needs."
)
@server_options
@json_option
def refresh(
    test: str,
    min_answers: int | None,
    accept: str | None,
    only: tuple[str, ...],
    publish: bool,
    design: Path | None,
    url: str | None,
    data: Path | None,
    as_json: bool,
) -> None:
    """Propose a better bank from a test's answers, or accept a proposal.

    Pretest items are measured on the bank's scale, and items that have drifted or leaked are
    flagged. Nothing changes until --accept.
    """
    from itembank.formats.design_file import read_design

    if accept is None and (only or publish or design):
        raise click.UsageError("--only, --publish and --design go with --accept.")
    if accept is not None and min_answers:
        raise click.UsageError("--min-answers goes with a new proposal, not with --accept.")
    client = connect(url, data)
    if accept is None:
        document = _propose(client, test, min_answers)
    else:
        body: dict[str, Any] = {"publish": publish} | ({"items": only} if only else {})
        body |= {"design": read_design(design).to_dict()} if design else {}
        document = _accept(client, test, f"/jobs/{quote(accept, safe='')}", body)
    if as_json:
        print_json(document)
    else:
        (_print_proposal if accept is None else _print_accepted)(document)


def _propose(client: "Client", test: str, min_answers: int | None) -> dict[str, Any]:
    body = {"test": test} | ({"min_answers": min_answers} if min_answers else {})
    job = client.call("POST", "/jobs/refresh", body)
    with progress_bar("Refreshing") as progress:
        while not job["finished_at"]:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            job = client.call("GET", f"/jobs/{job['id']}")
            progress(round(100 * job["progress"]), 100)
    if error := job["error"]:
        raise InputError(
            [Problem(**own) for own in error["problems"]] or Problem(error["message"], code="other")
        )
    return {"job": job["id"], **client.call("GET", f"/jobs/{job['id']}/result.json")}


def _accept(client: "Client", test: str, job: str, body: dict[str, Any]) -> Any:
    if client.call("GET", job)["request"].get("test") != test:
        message = f'This is no proposal for the test "{test}".'
        raise InputError(Problem(message, "Copy its id again.", "--accept", code="not_found"))
    return client.call("POST", f"{job}/accept", body)


def _print_proposal(proposal: dict[str, Any]) -> None:
    from itembank.responses import name_some

    items, test = proposal["items"], proposal["test"]
    click.echo(
        f'Version {proposal["bank_version"]} of bank "{proposal["bank"]}", '
        f'from {proposal["persons"]:,} sessions of "{test}".'
    )
    if shown := [item for item in items if item["verdict"] not in ("steady", "too_rare")]:
        print_table(_COLUMNS, ([item[name] for name in _COLUMNS] for item in shown))
    click.echo(f"Steady: {proposal['counts']['steady']:,}.")
    if rare := [item["id"] for item in items if item["verdict"] == "too_rare"]:
        click.echo(f"Seen too rarely to judge ({len(rare):,}): {name_some(rare)}.")
    if left_out := [f"{n:,} {why}" for why, n in proposal["left_out"].items() if n]:
        click.echo(f"Answers left out: {', '.join(left_out).replace('_', ' ')}.")
    for note in proposal["notes"]:
        click.echo(note)
    if any(item["diff"] for item in items):
        say(f"Nothing has changed yet. Run: raschcat refresh {test} --accept {proposal['job']}")
    else:
        say("There is nothing to change.")


def _print_accepted(done: dict[str, Any]) -> None:
    click.echo(
        f'Items changed: {len(done["applied"]):,}. Bank "{done["bank"]}" is at version '
        f"{done['bank_version']}."
    )
    if done["test_version"]:
        click.echo(f'Test "{done["test"]}" is at version {done["test_version"]}.')
    else:
        say("The test is as it was. To give its new sessions this bank, add --publish.")
