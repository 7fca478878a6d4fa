"""Calibrating a response file, reading what was found, and keeping it as a bank."""

from flask import Response, request

from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from itembank.interfaces import CHOICE_LABELS
from itembank.refreshing.proposal import MIN_ANSWERS, PILOT_MIN_ANSWERS
from server.api.access import Caller
from server.api.job_schemas import CalibrationSchema
from server.api.jobs import get_job_report
from server.jobs.offload import offload
from server.jobs.records import find_job
from server.jobs.submitting import submit_job
from server.limits import LARGEST_PAGE, LARGEST_RESPONSE_FILE
from server.operations.administration.listings import list_banks, list_tests
from server.operations.calibrating.calibrations import (
    KIND,
    measures_spreadsheet,
    read_calibration,
    save_calibration,
)
from server.operations.paging import Paging
from server.operations.publishing.banks import Means, Origin
from server.pages.console.bank_drafts import saved
from server.pages.console.downloads import EXTENSION, send_spreadsheet
from server.pages.console.frame import Pages, filled, render, sliced, uploaded
from server.pages.console.jobs import follow

pages = Pages("calibration")


@pages.get("/calibrate")
def index(caller: Caller) -> Response:
    """With `job` in the query, the form is filled in as it was for that job."""
    job_id = request.args.get("job")
    given = find_job(caller.store.database, job_id).request if job_id else request.args.to_dict()
    banks, tests = (
        [one["name"] for one in listing(caller.store.database, Paging(LARGEST_PAGE))["items"]]
        for listing in (list_banks, list_tests)
    )
    choices = {"model": MODELS, "method": METHODS, "collected": COLLECTIONS}
    least = {"min_answers": MIN_ANSWERS, "pilot_min_answers": PILOT_MIN_ANSWERS}
    offered = {"banks": banks, "tests": tests, "choices": choices, "words": CHOICE_LABELS}
    return render("calibrate", given=given, **offered, **least)


@pages.post("/calibrate", again=index, upload=LARGEST_RESPONSE_FILE)
def submit(caller: Caller) -> Response:
    options, (data, filename) = filled(CalibrationSchema()), uploaded("file")
    options["filename"] = filename
    return follow(submit_job(caller.store.database, caller.key_id, KIND, options, data))


@pages.get("/calibrations/<job_id>")
def result(caller: Caller, job_id: str) -> Response:
    job = find_job(caller.store.database, job_id)
    fit = offload(caller.store.database, read_calibration, job)
    return render("calibration", job=job, fit=fit, items=sliced(fit["items"]))


@pages.post("/calibrations/<job_id>", again=result)
def save(caller: Caller, job_id: str) -> Response:
    name = request.form.get("name", "").strip()
    origin = Origin(Means.CALIBRATION, caller.key_id, console=True)
    return saved(name, save_calibration(caller.store.database, job_id, name, origin))


@pages.get(f"/calibrations/<job_id>/measures.{EXTENSION}")
def download(caller: Caller, job_id: str, extension: str) -> Response:
    job = find_job(caller.store.database, job_id)
    data = offload(caller.store.database, measures_spreadsheet, job, extension)
    return send_spreadsheet(f"{job.request.get('bank', 'calibration')}-measures", extension, data)


pages.get("/calibrations/<job_id>/report.html")(get_job_report)
