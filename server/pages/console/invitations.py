"""Inviting examinees. A link is shown once, since the server keeps only a digest of its token."""

from collections import Counter
from typing import Any

from flask import Response, request
from sqlalchemy import Row

from cat.errors import InputError, Problem
from itembank.formats.tables.table import csv_lines
from server.api.access import Caller
from server.api.invitations import link_prefix
from server.jobs.offload import offload
from server.limits import LARGEST_ROSTER
from server.operations.delivery.invitations import find_open_test, invite
from server.operations.delivery.roster import invitees_named, invitees_of, roster_table
from server.pages.console.frame import Pages, render, uploaded
from server.pages.console.tests import newest_version
from server.store.database import Database

pages = Pages("invitations")

LINKS_SHOWN = 200


@pages.get("/tests/<name>/invite")
def form(caller: Caller, name: str) -> Response:
    return render("invite", test=newest_version(caller, name))


@pages.post("/tests/<name>/invite", again=form, upload=LARGEST_ROSTER)
def send(caller: Caller, name: str) -> Response:
    test, prefix, names = (
        newest_version(caller, name),
        link_prefix(caller),
        request.form.get("names", ""),
    )
    if bool(names.strip()) == bool(request.files.get("roster")):
        message = "There are both names and a file." if names.strip() else "Nobody is named."
        raise InputError(Problem(message, "Either type names or choose a roster.", "names"))
    roster, filename = (names, "") if names.strip() else uploaded("roster")
    database, version = caller.store.database, find_open_test(caller.store, name)
    renew = "renew" in request.form
    page = offload(database, _invite, version, roster, filename, renew, caller.key_id, prefix)
    return render("invited", test=test, **page)


def _invite(
    database: Database,
    test: Row[Any],
    roster: str | bytes,
    filename: str,
    renew: bool,
    key_id: int | None,
    prefix: str,
) -> dict[str, Any]:
    """Invite the names that were typed, or those in a file, and return what the page shows."""
    if isinstance(roster, str):
        invitees = invitees_named(roster)
    else:
        invitees = invitees_of(roster_table(roster, filename))
    invitations = invite(database, test, invitees, renew, key_id)
    rows = [(one.examinee, one.status, one.url(prefix)) for one in invitations]
    return {
        "rows": rows[:LINKS_SHOWN],
        "statuses": Counter(one.status for one in invitations),
        "links": sum(one.token is not None for one in invitations),
        "file": "".join(csv_lines(("examinee", "status", "url"), rows)),
    }
