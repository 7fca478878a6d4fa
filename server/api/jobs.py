"""Routes that submit jobs and fetch what they made."""

from dataclasses import asdict
from typing import Any

from flask import Response, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Row

from cat.chance import checked_seed
from cat.errors import InputError, Problem
from server.api import job_schemas as schemas
from server.api.access import Access, Caller
from server.api.bodies import read_upload
from server.api.exports import ZIP, attachment
from server.api.images import BINARY
from server.api.publishing import OF_LONG_WORK
from server.api.queries import listing, read_query
from server.api.routing import OF_A_BODY, Routes, reply
from server.errors import Code
from server.jobs import records
from server.jobs.submitting import submit_job
from server.limits import LARGEST_RESPONSE_FILE
from server.operations.access.keys import Role
from server.operations.calibrating.calibrations import calibrated_zip
from server.operations.calibrating.proposals import accept_proposal, submit_refresh
from server.operations.delivery.rescoring import marking_bank
from server.running.services import current_services
from server.times import rfc3339

routes = Routes("jobs", "Calibration and simulation, outside any request")

_ADMIN = Access(Role.ADMIN)
_FILTER = schemas.JobsQuery()
_QUEUED = {202: reply("The job is queued.", schemas.JobSchema)}
_FILE = {"text/csv": BINARY}
_SHOW_ONLY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; "
    "sandbox allow-downloads"
)
_OBJECT = {"application/json": {"schema": {"type": "object"}}}


@routes.add(
    "POST",
    "/jobs/calibrate-file",
    _ADMIN,
    replies=_QUEUED,
    refusals=[*OF_A_BODY, Code.unsupported_media_type, Code.too_many_jobs],
    parameters=[{"in": "query", "schema": schemas.CalibrationSchema}],
    requestBody={"required": True, "content": _FILE},
)
def post_file_calibration(caller: Caller) -> ResponseReturnValue:
    """Calibrate the response file that is the body."""
    options = read_query(schemas.CalibrationSchema())
    if not (data := read_upload(LARGEST_RESPONSE_FILE, "response file")):
        remedy = "Send the response file as the body."
        raise InputError(Problem("The body is empty.", remedy, code="empty_input"))
    return _submit(caller, "calibration", options, data)


@routes.add(
    "POST",
    "/jobs/calibrate-test",
    _ADMIN,
    body=schemas.TestCalibrationSchema(),
    replies=_QUEUED,
    refusals=[Code.too_many_jobs],
)
def post_test_calibration(caller: Caller, body: dict[str, Any]) -> ResponseReturnValue:
    """Calibrate a test's stored answers, by default on the scale of the bank that it uses."""
    in_use = marking_bank(caller.store, body["test"])
    if "bank" not in body:
        body = {"bank": in_use.name, "bank_version": in_use.version} | body
    return _submit(caller, "calibration", body)


@routes.add(
    "POST",
    "/jobs/simulate",
    _ADMIN,
    body=schemas.SimulationSchema(),
    replies=_QUEUED,
    refusals=[Code.too_many_jobs],
)
def post_simulation(caller: Caller, body: dict[str, Any]) -> ResponseReturnValue:
    """Try a design on a stored bank, with simulated people."""
    fixed = {"design": body["design"].to_dict(), "seed": checked_seed(body.get("seed"))}
    return _submit(caller, "simulation", body | fixed)


@routes.add(
    "POST",
    "/jobs/refresh",
    _ADMIN,
    body=schemas.RefreshSchema(),
    replies=_QUEUED,
    refusals=[Code.too_many_jobs],
)
def post_refresh(caller: Caller, body: dict[str, Any]) -> ResponseReturnValue:
    """Propose the next version of a test's bank, from the test's stored answers."""
    return _queued(caller, submit_refresh(caller.store, key_id=caller.key_id, **body))


@routes.add(
    "POST",
    "/jobs/<job_id>/accept",
    _ADMIN,
    body=schemas.AcceptanceSchema(),
    replies={200: reply("The bank has these changes.", schemas.AcceptedSchema)},
    refusals=[
        Code.job_not_done,
        Code.proposal_outdated,
        Code.practice_conflict,
        Code.version_mismatch,
        *OF_LONG_WORK,
    ],
)
def post_acceptance(caller: Caller, body: dict[str, Any], job_id: str) -> ResponseReturnValue:
    """Accept what a refresh proposed, for all items or some. Doing it again changes nothing."""
    return accept_proposal(caller.store, job_id, caller.key_id, **body)._asdict()


@routes.add("GET", "/jobs", _ADMIN, **listing(_FILTER, schemas.JobSchema))
def get_jobs(caller: Caller) -> ResponseReturnValue:
    """List jobs, the newest first."""
    database, wanted = caller.store.database, read_query(_FILTER)
    page = records.list_jobs(database, **wanted)
    return page | {"items": [_view(job) for job in page["items"]]}


@routes.add("GET", "/jobs/<job_id>", _ADMIN, replies={200: reply("The job.", schemas.JobSchema)})
def get_job(caller: Caller, job_id: str) -> ResponseReturnValue:
    """Read a job's state and progress."""
    return _view(records.find_job(caller.store.database, job_id))


@routes.add("DELETE", "/jobs/<job_id>", _ADMIN, replies={204: {"description": "It is gone."}})
def delete_job(caller: Caller, job_id: str) -> ResponseReturnValue:
    """Delete a job and its files, stopping it if it is running."""
    records.delete_job(caller.store.database, caller.key_id, job_id)
    return "", 204


@routes.add(
    "GET",
    f"/jobs/<job_id>/{records.RESULT}",
    _ADMIN,
    replies={200: {"description": "What the command prints as JSON.", "content": _OBJECT}},
    refusals=[Code.job_not_done],
)
def get_job_result(caller: Caller, job_id: str) -> Response:
    """Read a job's result."""
    return _file(caller, job_id, records.RESULT, "application/json")


@routes.add(
    "GET",
    f"/jobs/<job_id>/{records.BANK}",
    _ADMIN,
    replies={200: {"description": "A bank file.", "content": _FILE}},
    refusals=[Code.job_not_done],
)
def get_job_bank(caller: Caller, job_id: str) -> Response:
    """Download the bank that a calibration made. No stored bank changes until you upload it."""
    return _file(caller, job_id, records.BANK, "text/csv")


@routes.add(
    "GET",
    "/jobs/<job_id>/bank.zip",
    _ADMIN,
    replies=ZIP,
    refusals=[Code.job_not_done],
)
def get_whole_job_bank(caller: Caller, job_id: str) -> Response:
    """Download the bank that a calibration made, as a zip with its pictures."""
    database = caller.store.database
    chunks = calibrated_zip(database, records.find_job(database, job_id))
    return attachment(chunks, "application/zip", "bank.zip")


@routes.add(
    "GET",
    f"/jobs/<job_id>/{records.REPORT}",
    _ADMIN,
    replies={200: {"description": "A page that needs nothing else.", "content": {"text/html": {}}}},
    refusals=[Code.job_not_done],
)
def get_job_report(caller: Caller, job_id: str) -> Response:
    """Read a calibration's diagnostic report."""
    response = _file(caller, job_id, records.REPORT, "text/html")
    response.headers["Content-Security-Policy"] = _SHOW_ONLY
    return response


def _submit(
    caller: Caller, kind: str, options: dict[str, Any], upload: bytes = b""
) -> ResponseReturnValue:
    return _queued(caller, submit_job(caller.store.database, caller.key_id, kind, options, upload))


def _queued(caller: Caller, job_id: str) -> ResponseReturnValue:
    view = _view(records.find_job(caller.store.database, job_id))
    current_services().queue.announce(job_id)
    return view, 202, {"Location": url_for(".get_job", job_id=job_id)}


def _file(caller: Caller, job_id: str, name: str, mimetype: str) -> Response:
    job = records.find_job(caller.store.database, job_id)
    return Response(records.read_result(caller.store.database, job, name), mimetype=mimetype)


def _view(job: Row[Any]) -> dict[str, Any]:
    own = dict(job._mapping)
    if job.error:  # One that release 0.1.0 stored has problems with no code.
        problems = [asdict(Problem(**problem)) for problem in job.error["problems"]]
        own["error"] = job.error | {"problems": problems}
    return {name: own[name] for name in ("id", "kind", "state", "progress", "request", "error")} | {
        name: rfc3339(own[name]) for name in ("created_at", "started_at", "finished_at")
    }
