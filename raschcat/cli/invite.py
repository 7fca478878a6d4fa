"""`raschcat invite`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import click

from cat.errors import InputError, Problem
from raschcat.cli.client import connect, server_options
from raschcat.cli.output import json_option, print_json, print_table, say
from raschcat.cli.signals import signals_deferred

if TYPE_CHECKING:
    from server.client.api import Client

_LINKS_LOST = (
    "These people may have been invited, but no link was saved. Run this again with --renew, "
    "which replaces every unused link of this roster, even one that you sent earlier."
)
_REMEDIES = {
    "already_invited": "Their earlier links still work. --renew, with a new --out, replaces them.",
    "already_started": "They were left alone. --new-link and --extra-time each change one of them.",
    "no_attempts_left": "Void a session in the console, or publish with a higher --max-attempts.",
    "too_few_unseen": (
        "A new attempt leaves out the items of earlier ones, even void ones. Publish with "
        "--repeat-items or on a larger bank, and invite them again."
    ),
    "namesake": "Invite them again, and you will be asked who is who.",
}
_MAX_REASONS_SHOWN = 10
_MAX_DESCRIPTION = 120


def _percent(text: str) -> float:
    return float(text.removesuffix("%"))


@click.command()
@click.argument(
    "roster", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--test", required=True, help="The test's name.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new xlsx or CSV file for the roster's links, which only you can read.",
)
@click.option("--renew", is_flag=True, help="Replace the links of earlier, unused invitations.")
@click.option(
    "--same",
    metavar="NAME",
    multiple=True,
    help="When asked: this is the person who was invited before. `all` answers for the rest.",
)
@click.option(
    "--different",
    metavar="NAME",
    multiple=True,
    help="When asked: this is someone else. `all` answers for the rest.",
)
@click.option(
    "--new-link",
    metavar="NAME",
    help="In place of a roster: print a new link for one person, even if they have started.",
)
@click.option(
    "--extra-time",
    type=(str, _percent),
    metavar="NAME PERCENT",
    help="In place of a roster: change one person's extra time, even if they have started.",
)
@server_options
@json_option
def invite(
    roster: Path | None,
    test: str,
    out: Path | None,
    renew: bool,
    same: Sequence[str],
    different: Sequence[str],
    new_link: str | None,
    extra_time: tuple[str, float] | None,
    url: str | None,
    data: Path | None,
    as_json: bool,
) -> None:
    """Invite the people in a roster file to a test.

    ROSTER has a column `examinee`, `id` or `name`, and may have `extra_time_percent` and `start`.
    The file that is written is the roster with a link on each row.
    """
    from server.names import check_name

    check_name(test)
    if sum(task is not None for task in (roster, new_link, extra_time)) != 1:
        raise click.UsageError("Give one of ROSTER, --new-link and --extra-time.")
    if roster is None and (out or renew or different):
        raise click.UsageError("--out, --renew and --different go with a ROSTER.")
    if new_link is not None:
        _check_namesakes(client := connect(url, data), test, new_link, same)
        _replace_link(client, test, new_link, as_json)
    elif extra_time is not None:
        _check_namesakes(client := connect(url, data), test, extra_time[0], same)
        _change_extra_time(client, test, *extra_time, as_json)
    elif roster is None or out is None:
        raise click.UsageError("Give --out, a new file for the links, such as links.xlsx.")
    else:
        query = {"renew": str(renew).lower(), "ask": "true", "same": same, "different": different}
        path = f"/tests/{test}/invitations?{urlencode(query, doseq=True)}"
        _report(_send_roster(roster, out, partial(connect, url, data), path), out, as_json)


def _send_roster(
    file: Path, out: Path, server: Callable[[], "Client"], path: str
) -> dict[str, Any]:
    """The server's reply, once its links are in `out`."""
    from itembank.formats.tables.grid import read_file
    from itembank.formats.tables.table import write_table
    from server.client.api import OutcomeUnknown
    from server.operations.delivery.roster import read_roster, with_links

    content = read_file(file)
    roster = read_roster(content, str(file))  # Read here first, so that messages name the file.
    client, rows = server(), [one.cells for one in roster.invitees]
    with signals_deferred("the links are saved"), _reserving(out):
        try:
            reply: dict[str, Any] = client.call("POST", path, content)
        except InputError as error:
            if error.problems[0].code != "similar_ids":
                raise
            raise InputError(_with_remedy(error.problems), str(file)) from None
        try:
            write_table(out, *with_links(roster.headers, rows, reply["invitations"]))
        except InputError as error:
            raise OutcomeUnknown(error.problems, error.source) from None
    if out.suffix.lower() != ".xlsx" and not all(map(str.isascii, chain(*rows))):
        say(f"{out} is UTF-8, which Excel misreads unless you import it. An xlsx --out just opens.")
    return reply


def _with_remedy(questions: Sequence[Problem]) -> list[Problem]:
    remedy = (
        "Nobody has been invited yet. Run this again with --same NAME or --different NAME for "
        "each question, or with `all` as the name."
    )
    return [replace(questions[0], remedy=remedy), *questions[1:]]


def _report(reply: dict[str, Any], out: Path, as_json: bool) -> None:
    invitations = reply["invitations"]
    statuses = Counter(one["status"] for one in invitations)
    links = sum(one["url"] is not None for one in invitations)
    if as_json:
        print_json({"out": str(out), "links": links, "statuses": statuses})
    else:
        print_table(["Status", "People"], statuses.items())
        private = "Each opens one person's test, so keep them private."
        click.echo(f"\nLinks in {out}: {links:,}. {private}")
        for status in dict.fromkeys(one["status"] for one in invitations if not one["url"]):
            click.echo(f"{status}: {_REMEDIES.get(status, 'They have no new link.')}")
        reasons = [(one["examinee"], one["reason"]) for one in invitations if one["reason"]]
        if reasons:
            title = f"\nThe first of {len(reasons):,}:" if reasons[_MAX_REASONS_SHOWN:] else " "
            print_table(["Examinee", "Note"], reasons[:_MAX_REASONS_SHOWN], title)
    for warning in reply["warnings"] if links else ():
        say(f"{warning['message']} {warning['remedy']}")


def _check_namesakes(client: "Client", test: str, name: str, same: Sequence[str]) -> None:
    """A name that several people share must not reach the first of them unasked."""
    people = client.call("GET", f"/tests/{test}/namesakes?{urlencode({'examinee': name})}")[
        "people"
    ]
    if len(people) > 1 and name not in same:
        told = (" ".join([f'"{one["examinee"]}"', *one["attributes"].values()]) for one in people)
        message = f"This could be {', or '.join(text[:_MAX_DESCRIPTION] for text in told)}."
        remedy = f'Give the id of the one that you mean. If that is "{name}", add it as --same.'
        raise InputError(Problem(message, remedy, code="similar_ids"))


def _replace_link(client: "Client", test: str, examinee: str, as_json: bool) -> None:
    reply = client.call("POST", f"/tests/{test}/links", {"examinee": examinee})
    if as_json:
        print_json(reply)
    else:
        click.echo(reply["url"])
        say("It opens the same session. The earlier link no longer works.")
    for warning in reply["warnings"]:
        say(f"{warning['message']} {warning['remedy']}")


def _change_extra_time(
    client: "Client", test: str, examinee: str, percent: float, as_json: bool
) -> None:
    own = list(client.listing("/sessions", test=test, examinee=examinee))
    waiting = [session for session in own if session["state"] in ("invited", "active")]
    if not waiting:
        message = f'"{examinee}" has no open invitation or session in this test.'
        remedy = f"`raschcat results {test}` lists the names."
        raise InputError(Problem(message, remedy, "--extra-time", code="not_found"))
    body = {"extra_time_percent": percent}
    session = client.call("POST", f"/sessions/{waiting[0]['id']}/extra-time", body)
    if as_json:
        print_json({name: session[name] for name in ("id", "examinee", "ends_at", *body)})
    else:
        ends = f" Their time is up at {session['ends_at']}." if session["ends_at"] else ""
        click.echo(f"The extra time is now {percent:g}%.{ends}")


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
        remedy = "Give --out a new file's name."
        raise InputError(Problem(message, remedy, code="unwritable_file"), str(path)) from None
    try:
        yield
    except OutcomeUnknown as error:
        raise InputError(Problem(f"{error}\n{_LINKS_LOST}", code="unreachable")) from None
    except KeyboardInterrupt as stop:
        stop.add_note(_LINKS_LOST)
        raise
    finally:
        with suppress(OSError):
            if path.stat().st_size == 0:
                path.unlink()
