"""Inviting examinees, and changing their extra time.

The secret that links are derived from is in a cookie, so only the browser that made them can show
them again. A form has an id in its address, which Back keeps. A roster is known by that id and by
what was filled in, so sending it again leads to the page that it led to before.
"""

import base64
import hmac
import secrets
from collections import Counter
from typing import Any, NamedTuple

from flask import Response, request, url_for
from sqlalchemy import Row

from cat.design import Design
from cat.errors import InputError, Problem
from itembank.formats.tables.writing import csv_lines, spreadsheet_bytes
from server.api.access import Caller
from server.api.invitations import link_prefix
from server.api.proctoring import ExtraTimeSchema
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.limits import LARGEST_ROSTER
from server.operations.access.keys import new_secret
from server.operations.answering.records import find_session
from server.operations.delivery.interventions import change_extra_time
from server.operations.delivery.invitations import Renew, Sender, Target, find_target, invite
from server.operations.delivery.links import (
    REPLACED,
    VOID,
    SentRow,
    find_roster,
    link_warnings,
    recent_rosters,
    sent_rows,
)
from server.operations.delivery.namesakes import Answers, Question, identify
from server.operations.delivery.roster import read_pasted, read_roster, with_links
from server.operations.publishing.tests import find_test
from server.pages.console import sessions
from server.pages.console.cookies import TOKEN_FIELD, set_cookie
from server.pages.console.downloads import EXTENSION, send_spreadsheet
from server.pages.console.frame import Pages, done, filled, render, uploaded
from server.pages.console.tests import newest_version
from server.store.database import Database
from server.times import seconds_at

pages = Pages("invitations")

LINKS_COOKIE = "raschcat_links"
DAYS_LINKS_KEPT = 30
MAX_ROWS_SHOWN = 200

# The page that asks about namesakes sends the file again, in base64.
_MAX_FORM_BYTES = LARGEST_ROSTER * 4 // 3


class _Form(NamedTuple):
    """What was filled in. `names` is blank if there is a file."""

    id: str
    names: str
    file: bytes
    filename: str
    renew: bool

    def roster_id(self, test: str, secret: str) -> str:
        text = "\n".join(["roster", test, self.id, str(self.renew), *self.names.splitlines()])
        return hmac.digest(secret.encode(), text.encode() + self.file, "sha256").hex()[:32]


@pages.get("/tests/<name>/invite")
def form(caller: Caller, name: str) -> Response:
    """With `session` in the query, it is filled in to replace that session's link."""
    store, test = caller.store, find_test(caller.store, name)
    cookie, session = _cookie(), request.args.get("session")
    form_id = request.form.get("_form") or request.args.get("form")
    if request.method != "POST" and not form_id:
        return done(url_for(".form", name=name, form=secrets.token_hex(8), session=session))
    closes_at = Design.from_dict(test.design).closes_at
    page = render(
        "invite",
        test=newest_version(caller, name),
        form_id=form_id or "",
        examinee=find_session(store.database, session).examinee if session else "",
        closed_at=closes_at if closes_at and store.clock() >= seconds_at(closes_at) else None,
        warnings=link_warnings(store.database, test, link_prefix(caller)),
        recent=recent_rosters(store.database, name, _secret(caller, cookie)),
    )
    return _keeping(cookie, page)


@pages.post("/tests/<name>/invite", again=form, upload=_MAX_FORM_BYTES)
def send(caller: Caller, name: str) -> Response:
    database, target = caller.store.database, find_target(caller.store, name)
    sent, cookie = _read_form(), _cookie()
    secret = _secret(caller, cookie)
    sender = Sender(caller.key_id, secret, sent.roster_id(name, secret))
    url = url_for(".links", name=name, roster_id=sender.roster_id)
    if find_roster(database, name, sender.roster_id, secret):
        notice = "This form was sent before, so nothing has changed."
        return done(url, f"{notice} For other links, start again from the Invite tab.")
    answers = _read_answers()
    asked, total = offload(
        database,
        _invite,
        target,
        sent.names or sent.file,
        sent.filename,
        sent.renew,
        answers,
        sender,
    )
    if not total:
        return _keeping(cookie, done(url))
    page = render(
        "namesakes",
        test=newest_version(caller, name),
        questions=asked,
        total=total,
        sent=sent,
        file=base64.b64encode(sent.file).decode(),
        answered=any(answers),
    )
    return _keeping(cookie, page)


@pages.get("/tests/<name>/links/<roster_id>")
def links(caller: Caller, name: str, roster_id: str) -> Response:
    database, prefix = caller.store.database, link_prefix(caller)
    roster, secret = _own_roster(caller, name, roster_id)
    return render(
        "invited",
        test=newest_version(caller, name),
        roster=roster,
        warnings=link_warnings(database, find_test(caller.store, name), prefix),
        days=DAYS_LINKS_KEPT,
        **offload(database, _summarise, roster, secret, prefix),
    )


@pages.get(f"/tests/<name>/links/<roster_id>.{EXTENSION}")
def download(caller: Caller, name: str, roster_id: str, extension: str) -> Response:
    roster, secret = _own_roster(caller, name, roster_id)
    file = offload(caller.store.database, _file, roster, secret, link_prefix(caller), extension)
    return send_spreadsheet(f"{name}-links", extension, file)


@pages.post("/sessions/<session_id>/extra-time", again=sessions.session)
def extra_time(caller: Caller, session_id: str) -> Response:
    percent = filled(ExtraTimeSchema())["extra_time_percent"]
    change_extra_time(caller.store, session_id, percent, caller.key_id)
    url = url_for("console.sessions.session", session_id=session_id)
    return done(url, f"The extra time is now {percent:g}%.")


def _cookie() -> str:
    fresh, held = new_secret(""), request.cookies.get(LINKS_COOKIE, "")
    return held if len(held) == len(fresh) else fresh


def _keeping(cookie: str, response: Response) -> Response:
    set_cookie(response, LINKS_COOKIE, cookie, DAYS_LINKS_KEPT * 86_400)
    return response


def _secret(caller: Caller, cookie: str) -> str:
    """Someone who signs in with another key, in the same browser, has another secret."""
    return f"{cookie} {caller.key_id}"


def _own_roster(caller: Caller, name: str, roster_id: str) -> tuple[Row[Any], str]:
    secret = _secret(caller, _cookie())
    if roster := find_roster(
        caller.store.database, find_test(caller.store, name).name, roster_id, secret
    ):
        return roster, secret
    message = "Links can be shown only in the browser that made them, signed in with the same key."
    raise Refusal(Code.not_found, f"{message} If they are lost, replace them under Invite.")


def _read_form() -> _Form:
    fields = request.form
    names, has_file = fields.get("names", ""), request.files.get("roster") or fields.get("_file")
    if bool(names.strip()) == bool(has_file):
        message = "There are both names and a file." if has_file else "Nobody is named."
        code = "conflicting_values" if has_file else "missing_value"
        raise InputError(
            Problem(message, "Either type names or choose a roster.", "names", code=code)
        )
    file, filename = b"", fields.get("_filename", "")
    if "_file" in fields:
        try:
            file = base64.b64decode(fields["_file"])
        except ValueError:
            raise Refusal(Code.bad_request, "The roster came damaged. Choose it again.") from None
    elif has_file:
        file, filename = uploaded("roster")
    if len(file) > LARGEST_ROSTER:
        raise Refusal(Code.too_large, f"The roster is over the limit of {LARGEST_ROSTER:,} bytes.")
    form_id = fields.get("_form") or fields[TOKEN_FIELD]
    return _Form(form_id, "" if file else names, file, filename, "renew" in fields)


def _read_answers() -> Answers:
    """Each choice is such as "same:John Smith" or "different:all"."""
    choices = [
        text.partition(":") for name, text in request.form.items() if name.startswith("_who")
    ]
    return Answers(*({who for kind, _, who in choices if kind == own} for own in Answers._fields))


def _invite(
    database: Database,
    target: Target,
    sent: str | bytes,
    filename: str,
    renew: bool,
    answers: Answers,
    sender: Sender,
) -> tuple[list[Question], int]:
    """Invite the names that were typed, or those in a file. Or return questions, and how many."""
    roster = read_pasted(sent) if isinstance(sent, str) else read_roster(sent, filename)
    roster, newcomers, questions = identify(
        database, target.test.name, roster, answers, sender.owner_digest
    )
    if not all(question.answered for question in questions):
        return questions[:MAX_ROWS_SHOWN], len(questions)
    by_name = isinstance(sent, str) and len(roster.invitees) == 1
    whose = Renew.NONE if not renew else Renew.OPEN if by_name else Renew.UNSTARTED
    invite(database, target, roster, whose, sender, newcomers)
    return [], 0


def _table(roster: Row[Any], rows: list[SentRow], prefix: str) -> tuple[list[str], list[list[Any]]]:
    invitations = [row.invitation.view(prefix) for row in rows]
    return with_links(roster.headers, [row.cells for row in rows], invitations)


def _file(database: Database, roster: Row[Any], secret: str, prefix: str, extension: str) -> bytes:
    return spreadsheet_bytes(
        extension, *_table(roster, sent_rows(database, roster, secret), prefix)
    )


def _summarise(database: Database, roster: Row[Any], secret: str, prefix: str) -> dict[str, Any]:
    """What the page of links shows. Of a long roster, rows with no working link come first."""
    rows = sent_rows(database, roster, secret)

    def works(row: SentRow) -> bool:
        return bool(row.invitation.token) and row.invitation.status not in (REPLACED, VOID)

    is_short = len(rows) <= MAX_ROWS_SHOWN
    shown = rows
    if not is_short:
        shown = sorted(
            rows, key=lambda row: (works(row), row.invitation.status == "already_invited")
        )
    return {
        "rows": [(row, row.invitation.view(prefix), works(row)) for row in shown[:MAX_ROWS_SHOWN]],
        "statuses": Counter(row.invitation.status for row in rows),
        "unlinked": Counter(row.invitation.status for row in rows if not works(row)),
        "links": sum(map(works, rows)),
        "text": "".join(csv_lines(*_table(roster, rows, prefix))) if is_short else None,
    }
