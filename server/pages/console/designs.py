"""From a design in a form, through its simulation, to a published test."""

import json
from collections.abc import Container, Mapping
from typing import Any

from flask import Response, request, url_for
from marshmallow import Schema, pre_load
from marshmallow.validate import Regexp
from sqlalchemy import Row

from cat.chance import checked_seed
from cat.design import Design
from cat.errors import InputError, Problem
from server.api.access import Caller
from server.api.images import svg_response
from server.api.queries import number, text
from server.errors import Code, Refusal
from server.jobs import records
from server.jobs.offload import offload
from server.jobs.submitting import submit_job
from server.limits import LARGEST_PAGE
from server.names import check_name
from server.operations.administration.items import count_measured
from server.operations.administration.listings import (
    find_test_versions,
    list_banks,
    list_test_versions,
)
from server.operations.paging import Paging
from server.operations.publishing.banks import find_bank
from server.operations.publishing.readiness import CLOSED, NO_QUESTIONS
from server.operations.publishing.tests import check_design, publish_test
from server.pages.console import drafts
from server.pages.console.design_form import FIELDS, GROUPS, USUAL, design_of, form_of, settings_of
from server.pages.console.downloads import EXTENSION, send_table
from server.pages.console.filters import counted, with_query
from server.pages.console.frame import Pages, done, filled, render
from server.pages.console.tests import newest_version
from server.running.services import current_services
from server.store.database import Database
from simulations.simulate.simulate import DEFAULT_EXAMINEES
from simulations.simulate.tables import band_name, band_table

pages = Pages("designs")

# A shadow test solves a programme for every answer, so fewer people take it.
EXAMINEES_UNDER_CONSTRAINTS = 200


class Target(Schema):
    """What a design is for."""

    name = text("The test's name.", load_default="")
    replaces = number("The version that the author saw, if the test exists.", load_default=None)
    overrule = text("A newer version that the author has chosen to replace, as NAME/VERSION.")
    draft = text("The form's id.", data_key="_draft", validate=Regexp(drafts.DRAFT_ID))


class Opening(Schema):
    """The address of a form."""

    draft = text("The form's id.", validate=Regexp(drafts.DRAFT_ID))
    test = text("A test to change.")
    replaces = number("Its version when the form was opened.", load_default=None)
    calibrated = number("The version of a pilot's bank that its successor is to use.")
    job = text("A simulation whose design to change.")
    bank = text("The bank of a new test.", load_default="")


class Draft(Target):
    bank = text("The bank's name.", load_default="")
    bank_version = number("Its version.", required=True)

    @pre_load
    def _split(self, form: dict[str, str], **_: Any) -> dict[str, str]:
        """One list offers both, as NAME/VERSION."""
        bank, _slash, version = form.get("bank", "").partition("/")
        return form | {"bank": bank, "bank_version": version}


@pages.get("/design")
def design(caller: Caller) -> Response:
    """A blank form, or that of a published `test`, or that of a simulation's `job`."""
    opening = filled(Opening())
    if "job" in opening:
        draft = {"draft": drafts.new_draft_id()} | _simulation(caller, opening["job"]).request
    elif "draft" in opening:
        draft = _reopened(caller, opening)
    else:
        test = newest_version(caller, opening["test"]) if "test" in opening else None
        pinned = with_query(
            replaces=test and test["version"],
            calibrated=test and _calibrated_version(caller.store.database, test),
            draft=drafts.new_draft_id(),
        )
        return done(url_for(".design") + pinned)
    return _form(caller, draft, form_of(draft["design"]))


def _reopened(caller: Caller, opening: dict[str, Any]) -> dict[str, Any]:
    """A draft as it last published, since not every browser refills a form on going Back."""
    own = drafts.published_from(opening["draft"])
    name, version = own or (opening.get("test"), opening["replaces"])
    if not (name and version):
        return opening | {"design": {}}
    if not (found := find_test_versions(caller.store.database, name, [version])):
        raise Refusal(Code.not_found, "The test has no such version.")
    draft = opening | dict(found[version])
    if "calibrated" in opening and not own:
        scored = draft["design"] | {"pilot": False}
        draft |= {"bank_version": opening["calibrated"], "design": scored}
    return draft


def _calibrated_version(database: Database, test: dict[str, Any]) -> int | None:
    """The newest version of a pilot's bank, if it has gained measures since the pilot's own."""
    if not test["design"].get("pilot"):
        return None
    own, newest = (find_bank(database, test["bank"], n) for n in (test["bank_version"], None))
    gained = count_measured(database, newest) > count_measured(database, own)
    return newest.version if gained else None


def _refilled(caller: Caller) -> Response:
    """The form as it was sent, however wrong."""
    fields = Draft().fields.items()
    draft = {name: request.form.get(one.data_key or name, "").strip() for name, one in fields}
    draft["bank"], _, draft["bank_version"] = draft["bank"].partition("/")
    return _form(caller, draft, request.form)


def _form(caller: Caller, draft: dict[str, Any], values: Mapping[str, str]) -> Response:
    bank, banks = _bank_choices(caller, draft)
    return render(
        "design",
        draft=draft,
        bank=bank,
        banks=banks,
        values=values,
        conflict=drafts.find_conflict(caller.store.database, draft, values),
        usual=[FIELDS[name] for name in USUAL],
        groups=GROUPS,
    )


@pages.post("/design", again=_refilled)
def submit(caller: Caller) -> Response:
    draft, chosen = filled(Draft()), design_of(request.form)
    if "publish" in request.form:
        return _publish(caller, draft, chosen)
    _expected(caller, draft)
    bank = find_bank(caller.store.database, draft["bank"], draft["bank_version"])
    offload(caller.store.database, check_design, bank.id, chosen, findings=False)
    if chosen.pilot:
        message = "A pilot scores nobody, so there is nothing to simulate."
        raise InputError(
            Problem(message, "Publish it without a preview.", "pilot", code="not_applicable")
        )
    options = draft | {
        "design": chosen.to_dict(),
        "examinees": EXAMINEES_UNDER_CONSTRAINTS if chosen.constraints else DEFAULT_EXAMINEES,
        "seed": checked_seed(None),
    }
    job_id = submit_job(caller.store.database, caller.key_id, "simulation", options)
    current_services().queue.announce(job_id)
    return done(url_for(".preview", job_id=job_id))


@pages.get("/previews/<job_id>")
def preview(caller: Caller, job_id: str) -> Response:
    job = _simulation(caller, job_id)
    if job.state != records.State.DONE:
        return render("preview", job=job, summary=None)
    database, draft = caller.store.database, dict(job.request)
    if request.method == "POST":
        draft["name"] = request.form.get("name", "").strip()
    bank = find_bank(database, draft["bank"], draft["bank_version"])
    tried, summary = Design.from_dict(draft["design"]), _file(database, job, records.RESULT)
    try:
        findings, obstacle = offload(database, check_design, bank.id, tried, findings=True), None
    except InputError as error:  # The API simulates designs that cannot be published.
        message = "This design cannot be published."
        findings, obstacle = (), Refusal(Code.invalid_input, message, error.problems)
    return render(
        "preview",
        job=job,
        summary=summary,
        grades=_grade_shares(tried, summary),
        # The page gives the grades of its own, larger simulation.
        findings=[finding for finding in findings if finding.code != "grade_shares"],
        obstacle=obstacle,
        band_name=band_name,
        bank=bank,
        newest_bank=find_bank(database, bank.name).version,
        settings=settings_of(draft["design"]),
        conflict=drafts.find_conflict(database, draft, form_of(draft["design"])),
    )


def _grade_shares(tried: Design, summary: dict[str, Any]) -> list[tuple[str, float]]:
    """The pass rate or, if grades are named or several, the share of people given each."""
    if not tried.cuts:
        return []
    by_grade_given = zip(*summary["classification"]["counts"], strict=True)
    shares = [sum(counts) / summary["examinees"] for counts in by_grade_given]
    if tried.grade_names == ("fail", "pass"):
        return [("Pass rate", shares[1])]
    return [(f"Graded {name}", one) for name, one in zip(tried.grade_names, shares, strict=True)]


@pages.get(f"/previews/<job_id>/bands.{EXTENSION}")
def bands(caller: Caller, job_id: str, extension: str) -> Response:
    table = band_table(_file(caller.store.database, _simulation(caller, job_id), records.RESULT))
    return send_table("preview-bands", extension, table.headers, table.rows)


@pages.get("/previews/<job_id>/<any(length, precision, exposure):picture>.svg")
def preview_picture(caller: Caller, job_id: str, picture: str) -> Response:
    job = _simulation(caller, job_id)
    return svg_response(offload(caller.store.database, _draw_preview, job, picture))


def _draw_preview(database: Database, job: Row[Any], picture: str) -> bytes:
    from itembank.reports.page import svg
    from server.pages.console import pictures

    summary = _file(database, job, records.RESULT)
    if picture == "exposure":
        shares = _file(database, job, records.EXPOSURE)["shares"]
        return svg(pictures.exposure_picture(summary, shares))
    draw = pictures.length_picture if picture == "length" else pictures.precision_picture
    return svg(draw(summary))


@pages.post("/previews/<job_id>", again=preview)
def publish(caller: Caller, job_id: str) -> Response:
    """The very design and bank version that were simulated."""
    tried = _simulation(caller, job_id).request
    return _publish(caller, tried | filled(Target()), Design.from_dict(tried["design"]))


def _bank_choices(caller: Caller, draft: dict[str, Any]) -> tuple[str, list[tuple[str, str]]]:
    """The draft's own choice, and all of them: it stays on offer beside each bank's newest."""
    banks = list_banks(caller.store.database, Paging(LARGEST_PAGE))["items"]
    newest = {bank["name"]: str(bank["version"]) for bank in banks}
    own = draft["bank"], str(draft.get("bank_version") or newest.get(draft["bank"], ""))
    offered = dict.fromkeys([own, *newest.items()] if own[1] else newest.items())
    choices = [(f"{name}/{version}", f"{name}, version {version}") for name, version in offered]
    return "/".join(own), choices


def _publish(caller: Caller, draft: dict[str, Any], chosen: Design) -> Response:
    name, bank, version = draft["name"], draft["bank"], draft["bank_version"]
    expected = _expected(caller, draft)
    try:
        test = publish_test(caller.store, name, bank, chosen, version, expected, caller.key_id)
    except Refusal as refusal:
        if refusal.code is not Code.version_mismatch:
            raise
        message = "Another version has been published meanwhile. Your draft is kept below."
        raise Refusal(refusal.code, message) from None
    notice = "Version {} is published." if test.version.created else "Version {} is the same."
    notice = notice.format(test.version.number)
    urgent = [one for one in test.findings if one.code in (CLOSED, NO_QUESTIONS)]
    if others := sum(one.severity == "warning" for one in test.findings) - len(urgent):
        notice += f" Its check gave {counted(others, 'warning')}, which a preview lists."
    warning = " ".join(f"{one.message} {one.remedy}" for one in urgent)
    response = done(url_for("console.tests.test", name=name), notice, warning)
    if "draft" in draft:
        drafts.remember(response, draft["draft"], name, test.version.number)
    return response


def _expected(caller: Caller, draft: dict[str, Any]) -> Container[str] | None:
    """The versions that a draft may replace. A new test takes no other's name unasked."""
    check_name(draft["name"])
    if known := drafts.known_versions(draft):
        return known
    if list_test_versions(caller.store.database, draft["name"], Paging(1))["items"]:
        remedy = "Choose another, or tick the box to replace that test."
        raise InputError(Problem("A test has this name.", remedy, "name", code="name_taken"))
    return None


def _simulation(caller: Caller, job_id: str) -> Row[Any]:
    job = records.find_job(caller.store.database, job_id)
    if job.kind != "simulation":
        raise Refusal(Code.not_found, "This job is no simulation.")
    return job


def _file(database: Database, job: Row[Any], name: str) -> Any:
    return json.loads(records.read_result(database, job, name))
