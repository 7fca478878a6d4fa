"""Refreshing a bank from a test's answers, and accepting what that proposes."""

from flask import Response, request, url_for

from cat.errors import InputError, Problem
from server.api.access import Caller
from server.api.job_schemas import RefreshSchema
from server.api.queries import number
from server.jobs.offload import offload
from server.operations.calibrating.proposals import (
    accept_proposal,
    find_refresh,
    proposal_spreadsheet,
    review_proposal,
    submit_refresh,
)
from server.operations.publishing.tests import find_test
from server.pages.console import calibration
from server.pages.console.downloads import EXTENSION, send_spreadsheet
from server.pages.console.frame import Pages, done, filled, render, sliced
from server.pages.console.jobs import follow

pages = Pages("proposals")

_OVERRIDE = "_override-"


class RefreshForm(RefreshSchema):
    min_answers = number("As in the API, but typed as text.")


@pages.post("/refresh", again=calibration.index)
def submit(caller: Caller) -> Response:
    return follow(submit_refresh(caller.store, key_id=caller.key_id, **filled(RefreshForm())))


@pages.get("/proposals/<job_id>")
def proposal(caller: Caller, job_id: str) -> Response:
    database, verdict = caller.store.database, request.args.get("verdict")
    found, state = offload(database, review_proposal, find_refresh(database, job_id))
    kept = [item for item in found["items"] if not item["diff"]]
    return render(
        "proposal",
        job_id=job_id,
        proposal=found,
        state=state,
        pilot=find_test(caller.store, found["test"]).design.get("pilot"),
        changes=[item for item in found["items"] if item["diff"]],
        verdicts=[name for name in found["counts"] if any(one["verdict"] == name for one in kept)],
        kept=sliced([item for item in kept if not verdict or item["verdict"] == verdict]),
    )


@pages.post("/proposals/<job_id>", again=proposal)
def accept(caller: Caller, job_id: str) -> Response:
    # The box of a change that conflicts is named by the conflict's key.
    overriding = {
        name.removeprefix(_OVERRIDE): item
        for name, item in request.form.items()
        if name.startswith(_OVERRIDE)
    }
    if not (items := [*request.form.getlist("items"), *overriding.values()]):
        raise InputError(
            Problem("No change is ticked.", "Tick those that you accept.", code="missing_value")
        )
    store, publish = caller.store, "publish" in request.form
    made = accept_proposal(
        store, job_id, caller.key_id, items, publish, overriding=overriding, console=True
    )
    said = f"{'Saved as' if made.applied else 'These changes are in'} version {made.bank_version}."
    if made.test_version:
        said += f" New sessions of {made.test} get it."
    elif find_test(store, made.test).design.get("pilot"):
        said += " Now design the test that takes the pilot’s place."
        return done(url_for("console.designs.design", test=made.test), said)
    return done(url_for("console.banks.diff", name=made.bank, to=made.bank_version), said)


@pages.get(f"/proposals/<job_id>/items.{EXTENSION}")
def download(caller: Caller, job_id: str, extension: str) -> Response:
    job = find_refresh(caller.store.database, job_id)
    data = offload(caller.store.database, proposal_spreadsheet, job, extension)
    return send_spreadsheet(f"{job.request['bank']}-proposal", extension, data)
