"""Jobs in the database, which is their only record.

A job goes from `queued` to `running` to `done` or `failed`. Every step is a conditional update,
so of several runners one takes a job, and one that has lost its claim changes nothing.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Insert,
    Row,
    and_,
    delete,
    func,
    insert,
    select,
)

from cat.errors import Problem
from itembank.interfaces import current_interface
from server.errors import Code, Refusal
from server.limits import MOST_PROBLEMS, MOST_QUEUED_JOBS
from server.operations.audit import audit
from server.operations.paging import Paging, matching, page_of
from server.store.database import Database
from server.store.tables import job_files, jobs

RESPONSES, RESULT, BANK = "responses", "result.json", "bank.csv"
EXPOSURE = "exposure.json"
REPORT = "report.html"
BYTES_PER_WRITE = 2**20
SECONDS_UNTIL_LOST = 60
SECONDS_TO_UPLOAD = 3_600
DAYS_KEPT = 30


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Failure(NamedTuple):
    code: str
    message: str
    problems: Sequence[Problem] = ()

    def to_dict(self) -> dict[str, Any]:
        problems = [asdict(problem) for problem in self.problems[:MOST_PROBLEMS]]
        return {"code": self.code, "message": self.message, "problems": problems}


INTERRUPTED = Failure("interrupted", "The job's process or machine stopped. Submit it again.")


def add_job(
    database: Database, key_id: int | None, kind: str, request: dict[str, Any], upload: bytes = b""
) -> str:
    if count_jobs(database)[State.QUEUED] >= MOST_QUEUED_JOBS:
        raise Refusal(Code.too_many_jobs)
    job_id, interface = secrets.token_hex(12), current_interface()
    # Small writes let answers through in between.
    parts = sum(_change(database, part) for part in parts_of(job_id, RESPONSES, upload))

    def add(connection: Connection) -> None:
        stored = select(job_files.c.part).filter_by(job=job_id).with_for_update()
        if len(connection.scalars(stored).all()) < parts:
            raise Refusal(Code.unavailable, "An erasure took part of this upload. Send it again.")
        job: dict[str, Any] = {
            "id": job_id,
            "kind": kind,
            "request": request,
            "state": State.QUEUED,
        }
        job |= {"interface": interface, "progress": 0.0, "created_at": time.time()}
        connection.execute(insert(jobs).values(job))
        audit(connection, key_id, "job.submit", job_id, kind=kind)

    database.write(add)
    return job_id


def find_job(database: Database, job_id: str) -> Row[Any]:
    fail_lost_jobs(database)
    job = database.row(select(jobs).where(jobs.c.id == job_id)) if job_id.isalnum() else None
    if job is None:
        raise Refusal(Code.not_found, "There is no job with this id.")
    return job


def list_jobs(database: Database, paging: Paging, state: str | None = None) -> dict[str, Any]:
    fail_lost_jobs(database)
    query = select(jobs).where(*matching((jobs.c.state, state)))
    return page_of(database, query, jobs.c.number, paging, lambda job: job, newest_first=True)


def count_jobs(database: Database) -> dict[str, int]:
    query = select(jobs.c.state, func.count().label("number")).group_by(jobs.c.state)
    return {state.value: 0 for state in State} | {
        row.state: row.number for row in database.rows(query)
    }


def delete_job(database: Database, key_id: int | None, job_id: str) -> None:
    """Its runner, if it has one, finds it gone and stops."""
    find_job(database, job_id)

    def remove(connection: Connection) -> None:
        if connection.execute(delete(jobs).where(jobs.c.id == job_id)).rowcount:
            audit(connection, key_id, "job.delete", job_id)

    database.write(remove)
    delete_files(database, job_id)


def fail_job(database: Database, job_id: str, failure: Failure) -> None:
    """End a job that has not ended. Its runner, if it has one, loses its claim and stops."""
    waiting = jobs.update().filter_by(id=job_id, finished_at=None)
    failed = {"state": State.FAILED, "error": failure.to_dict(), "finished_at": time.time()}
    _change(database, waiting.values(failed))


def delete_files(database: Database, job_id: str, name: str | None = None) -> None:
    """Delete one of a job's files, or all of them."""
    _delete_parts(database, and_(job_files.c.job == job_id, *matching((job_files.c.name, name))))


def parts_of(job_id: str, name: str, data: bytes) -> Iterator[Insert]:
    """The statements that store a file."""
    for part, first in enumerate(range(0, len(data), BYTES_PER_WRITE)):
        piece = {"part": part, "data": data[first : first + BYTES_PER_WRITE]}
        yield insert(job_files).values(job=job_id, name=name, at=time.time(), **piece)


def read_file(database: Database, job_id: str, name: str) -> Iterator[bytes]:
    query = select(job_files.c.data).where(job_files.c.job == job_id, job_files.c.name == name)
    part = 0
    while row := database.row(query.where(job_files.c.part == part)):
        yield row.data
        part += 1


def read_result(database: Database, job: Row[Any], name: str) -> bytes:
    if job.state != State.DONE:
        raise Refusal(Code.job_not_done, f"The job's state is {job.state}, so it has no result.")
    if not (data := b"".join(read_file(database, job.id, name))):
        raise Refusal(Code.not_found, f"This {job.kind} made no {name}.")
    return data


class Claim(NamedTuple):
    """A runner's hold on a job, which ends if the job is deleted or given up for lost."""

    database: Database
    job: str
    token: str

    def beat(self, progress: float) -> bool:
        """Show that the job is alive, and return whether it is still this runner's."""
        return self._set(progress=progress, beat_at=time.time())

    def release(self) -> None:
        self._set(state=State.QUEUED, progress=0.0, started_at=None)

    def finish(self, outcome: dict[str, bytes] | Failure) -> None:
        """Store the files that the job made, or why it made none. It is safe to repeat."""
        if isinstance(outcome, Failure):
            self._set(state=State.FAILED, error=outcome.to_dict(), finished_at=time.time())
        elif self.beat(1.0):
            for name, data in outcome.items():
                stale = delete(job_files).filter_by(job=self.job, name=name)
                for statement in chain([stale], parts_of(self.job, name, data)):
                    self.database.write(partial(self._run_if_held, statement))
            self._set(state=State.DONE, finished_at=time.time())
        clear_away(self.database)

    def _run_if_held(self, statement: Executable, connection: Connection) -> None:
        """An erasure can take the claim away, and what the job had read must then not be stored."""
        held = select(jobs.c.id).filter_by(id=self.job, claim=self.token, state=State.RUNNING)
        if connection.scalar(held.with_for_update()):
            connection.execute(statement)

    def _set(self, **values: Any) -> bool:
        held = jobs.update().filter_by(id=self.job, claim=self.token, state=State.RUNNING)
        return _change(self.database, held.values(values))


def claim_next(database: Database) -> Claim | None:
    oldest = select(jobs.c.id).filter_by(state=State.QUEUED).order_by(jobs.c.number).limit(1)
    while job := database.row(oldest):
        claim, now = Claim(database, job.id, secrets.token_hex(8)), time.time()
        take = jobs.update().filter_by(id=job.id, state=State.QUEUED)
        take = take.values(state=State.RUNNING, claim=claim.token, started_at=now, beat_at=now)
        if _change(database, take):
            return claim
    return None


def fail_lost_jobs(database: Database) -> None:
    """A lost job is not run again, since it may be what stopped its machine."""
    now = time.time()
    lost = (jobs.c.state == State.RUNNING) & (jobs.c.beat_at < now - SECONDS_UNTIL_LOST)
    if _any(database, lost):
        failed = {"state": State.FAILED, "error": INTERRUPTED.to_dict(), "finished_at": now}
        _change(database, jobs.update().where(lost).values(failed))


def clear_away(database: Database) -> None:
    """Delete old jobs, the uploads of those that have ended, and files that have no job."""
    now, files = time.time(), job_files.c
    ended = select(jobs.c.id).where(jobs.c.finished_at.is_not(None))
    if _any(database, old := jobs.c.finished_at < now - DAYS_KEPT * 86_400):
        _change(database, delete(jobs).where(old))
    _delete_parts(database, (files.name == RESPONSES) & files.job.in_(ended))
    orphaned = files.job.not_in(select(jobs.c.id))
    _delete_parts(database, orphaned & (files.at < now - SECONDS_TO_UPLOAD))


def _delete_parts(database: Database, condition: ColumnElement[bool]) -> None:
    """One at a time, the last first: SQLite overwrites each, and answers wait while it does."""
    found = select(*job_files.primary_key).where(condition).order_by(job_files.c.part.desc())
    for part in database.rows(found):
        _change(database, delete(job_files).filter_by(**part._asdict()))


def _any(database: Database, condition: ColumnElement[bool]) -> bool:
    return database.row(select(1).where(condition).limit(1)) is not None


def _change(database: Database, statement: Executable) -> bool:
    return database.write(partial(_changes_a_row, statement))


def _changes_a_row(statement: Executable, connection: Connection) -> bool:
    return connection.execute(statement).rowcount > 0
