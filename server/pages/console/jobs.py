"""Long work: the list of jobs, and the page that follows one to its result."""

from flask import Response, url_for
from flask.typing import ResponseReturnValue

from server.api.access import Caller
from server.api.job_schemas import JobsQuery
from server.jobs import records
from server.pages.console.frame import Pages, done, listed, render
from server.running.services import current_services

pages = Pages("jobs")

# The endpoint that shows the result of each kind of job, given its `job_id`.
RESULTS = {
    "calibration": "console.calibration.result",
    "refresh": "console.proposals.proposal",
    "simulation": "console.designs.preview",
}


def follow(job_id: str) -> Response:
    """Wake a runner for a job that has just been queued, and go on to its progress."""
    current_services().queue.announce(job_id)
    return done(url_for("console.jobs.job", job_id=job_id))


@pages.get("/jobs")
def index(caller: Caller) -> Response:
    jobs = records.list_jobs(caller.store.database, **listed(JobsQuery()))
    return render("jobs", jobs=jobs, days=records.DAYS_KEPT)


@pages.get("/jobs/<job_id>")
def job(caller: Caller, job_id: str) -> ResponseReturnValue:
    found = records.find_job(caller.store.database, job_id)
    if found.state == records.State.DONE:
        return done(url_for(RESULTS[found.kind], job_id=job_id))
    return render("job", job=found)


@pages.get("/jobs/<job_id>/state")
def state(caller: Caller, job_id: str) -> ResponseReturnValue:
    found = records.find_job(caller.store.database, job_id)
    return {"state": found.state, "progress": found.progress}


@pages.get("/jobs/<job_id>/delete")
def confirm(caller: Caller, job_id: str) -> Response:
    return render("job", job=records.find_job(caller.store.database, job_id))


@pages.post("/jobs/<job_id>/delete")
def delete(caller: Caller, job_id: str) -> ResponseReturnValue:
    records.delete_job(caller.store.database, caller.key_id, job_id)
    return done(url_for(".index"), "The job is deleted.")
