"""From a design in a form, through its simulation, to a published test."""

import json
from collections.abc import Container
from typing import Any

from flask import Response, request, url_for
from marshmallow import Schema, pre_load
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
from server.operations.administration.listings import list_banks, list_test_versions
from server.operations.paging import Paging
from server.operations.publishing.banks import find_bank
from server.operations.publishing.tests import check_design, publish_test
from server.pages.console.design_form import FIELDS, GROUPS, USUAL, design_of, form_of
from server.pages.console.filters import counted
from server.pages.console.frame import Pages, done, filled, render
from server.pages.console.tests import newest_version
from server.running.services import current_services
from server.store.database import Database
from simulations.simulate.simulate import DEFAULT_EXAMINEES
from simulations.simulate.tables import band_name

pages = Pages("designs")

# A shadow test solves a programme for every answer, so fewer people take it.
EXAMINEES_UNDER_CONSTRAINTS = 200


class Target(Schema):
    """What a design is for."""

    name = text("The test's name.", load_default="")
    replaces = number("The version that the author saw, if the test exists.", load_default=None)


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
    draft: dict[str, Any] = {"bank": request.args.get("bank", ""), "design": {}}
    if request.method == "POST":
        bank, _, version = request.form.get("bank", "").partition("/")
        draft |= {"bank": bank, "bank_version": version, "replaces": request.form.get("replaces")}
    elif job_id := request.args.get("job"):
        draft = _simulation(caller, job_id).request
    elif name := request.args.get("test"):
        test = newest_version(caller, name)
        draft = test | {"replaces": test["version"]}
    bank, banks = _bank_choices(caller, draft)
    values = request.form if request.method == "POST" else form_of(draft["design"])
    usual = [FIELDS[name] for name in USUAL]
    return render(
        "design", draft=draft, bank=bank, banks=banks, values=values, usual=usual, groups=GROUPS
    )


@pages.post("/design", again=design)
def submit(caller: Caller) -> Response:
    draft, chosen = filled(Draft()), design_of(request.form)
    if "publish" in request.form:
        return _publish(caller, draft, chosen)
    _expected(caller, draft)
    bank = find_bank(caller.store.database, draft["bank"], draft["bank_version"])
    offload(caller.store.database, check_design, bank.id, chosen, findings=False)
    if chosen.pilot:
        message = "A pilot scores nobody, so there is nothing to simulate."
        raise InputError(Problem(message, "Publish it without a preview.", "pilot"))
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
    bank = find_bank(caller.store.database, job.request["bank"], job.request["bank_version"])
    tried = Design.from_dict(job.request["design"])
    findings = offload(caller.store.database, check_design, bank.id, tried, findings=True)
    summary = _file(caller.store.database, job, records.RESULT)
    return render("preview", job=job, summary=summary, findings=findings, band_name=band_name)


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
        message = "Someone has published another version meanwhile. Open the test to see it."
        raise Refusal(refusal.code, message) from None
    notice = "Version {} is published." if test.version.created else "Version {} is the same."
    notice = notice.format(test.version.number)
    if warnings := sum(finding.severity == "warning" for finding in test.findings):
        notice += f" Its check gave {counted(warnings, 'warning')}, which a preview lists."
    return done(url_for("console.tests.test", name=name), notice)


def _expected(caller: Caller, draft: dict[str, Any]) -> Container[str] | None:
    """The versions that a draft may replace. A new test takes no other's name."""
    check_name(draft["name"])
    if draft["replaces"]:
        return [str(draft["replaces"])]
    if list_test_versions(caller.store.database, draft["name"], Paging(1))["items"]:
        remedy = "Choose another, or change that test's design from its own page."
        raise InputError(Problem("A test has this name.", remedy, "name"))
    return None


def _simulation(caller: Caller, job_id: str) -> Row[Any]:
    job = records.find_job(caller.store.database, job_id)
    if job.kind != "simulation":
        raise Refusal(Code.not_found, "This job is no simulation.")
    return job


def _file(database: Database, job: Row[Any], name: str) -> Any:
    return json.loads(records.read_result(database, job, name))
