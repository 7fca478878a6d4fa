"""Taking one person out of jobs: their uploads, reports, notes and errors.

Files are searched as text, a piece at a time, and outside any transaction. None is parsed, since
this runs in the process that serves examinees. A bank's items and measures name nobody, and stay.
"""

import codecs
import html
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, delete, select

from server.jobs import records
from server.jobs.records import REPORT, RESPONSES, RESULT, Failure, State
from server.store.database import Database
from server.store.tables import job_files, jobs

PLACEHOLDER = "[erased]"
NO_REPORT = "The report was deleted, since it named a person who was erased. The measures hold."
ERASED = Failure(
    "erased", "The file may name a person who was then erased. Submit it again without them."
)
# A message shows only so much of a long cell.
_QUOTED_CHARACTERS = 40
_BYTES_PER_SEARCH = 2**16
_OVERLAP = 4_096


class Mentions:
    """Finds a person's ids in text that is in NFC."""

    def __init__(self, ids: Iterable[str]) -> None:
        whole = {_nfc(each) for each in ids if each}
        forms = {form for each in whole for form in (each, " ".join(each.split()))}
        forms |= {each.replace('"', '""') for each in whole}
        forms |= {each[:_QUOTED_CHARACTERS] + "…" for each in forms if each[_QUOTED_CHARACTERS:]}
        self.forms = sorted(forms - {""}, key=len, reverse=True)
        # "Ann" is not in "Anna", nor 7 in 0.75 or 7,000.
        either = "|".join(map(re.escape, self.forms)) or "(?!)"
        self._word = re.compile(rf"(?<!\w)(?<!\d[.,])(?:{either})(?!\w|[.,]\d)")

    def anywhere(self, text: str) -> bool:
        return any(form in text for form in self.forms)

    def as_word(self, text: str) -> bool:
        return self.anywhere(text) and self._word.search(text) is not None

    def redact(self, value: Any) -> Any:
        """JSON with a placeholder for each mention."""
        if isinstance(value, dict):
            return {
                name: inner if name in ("code", "severity") else self.redact(inner)
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return list(map(self.redact, value))
        if isinstance(value, str) and self.as_word(text := _nfc(value)):
            return self._word.sub(PLACEHOLDER, text)
        return value


def restart_jobs_on(connection: Connection, tests: Iterable[str]) -> None:
    """A running job may already have read the sessions of these tests, so it begins again."""
    running, names = select(jobs.c.id, jobs.c.request).filter_by(state=State.RUNNING), set(tests)
    for job in connection.execute(running).all():
        if job.request.get("test") in names:
            again = jobs.update().filter_by(id=job.id, state=State.RUNNING)
            connection.execute(again.values(state=State.QUEUED, progress=0.0, started_at=None))


def erase_from_jobs(database: Database, ids: Sequence[str]) -> list[str]:
    """Return the ids of the jobs that were changed.

    Uploads come first: a job that ends meanwhile loses its upload, and is found by its results.
    """
    mentions, changed = Mentions(ids), set()
    for job_id in _jobs_with(database, RESPONSES):
        if _upload_may_name(records.read_file(database, job_id, RESPONSES), mentions):
            records.fail_job(database, job_id, ERASED)
            records.delete_files(database, job_id, RESPONSES)
            changed.add(job_id)
    for job in database.rows(select(jobs.c.id, jobs.c.error).where(jobs.c.error.is_not(None))):
        if mentions.redact(job.error) != job.error:
            database.write(partial(_redact_error, job.id, mentions))
            changed.add(job.id)
    for job_id in {*_jobs_with(database, REPORT), *_jobs_with(database, RESULT)}:
        if _erase_from_results(database, job_id, mentions):
            changed.add(job_id)
    return sorted(changed)


def _jobs_with(database: Database, name: str) -> list[str]:
    return [
        row.job for row in database.rows(select(job_files.c.job).filter_by(name=name).distinct())
    ]


def _upload_may_name(parts: Iterable[bytes], mentions: Mentions) -> bool:
    """A workbook, or text in another encoding than UTF-8, cannot be searched, and so may."""
    try:
        return any("\0" in text or mentions.anywhere(_nfc(text)) for text in _windows(parts))
    except UnicodeDecodeError:
        return True


def _erase_from_results(database: Database, job_id: str, mentions: Mentions) -> bool:
    report = _windows(records.read_file(database, job_id, REPORT), errors="replace")
    in_report = any(mentions.as_word(_nfc(html.unescape(text))) for text in report)
    changed = _redact_result(database, job_id, mentions, in_report)
    if in_report:
        records.delete_files(database, job_id, REPORT)
    return changed or in_report


def _redact_result(database: Database, job_id: str, mentions: Mentions, in_report: bool) -> bool:
    before = b"".join(records.read_file(database, job_id, RESULT))
    try:
        result = json.loads(before)
    except ValueError:  # There is none, or only the start of one whose job was stopped.
        running = select(jobs.c.id).filter_by(id=job_id, state=State.RUNNING)
        if before and not database.row(running):
            records.delete_files(database, job_id, RESULT)
        return False
    prose = {
        name: mentions.redact(result[name]) for name in ("notes", "findings") if name in result
    }
    if in_report and result.get("report"):
        prose |= {"report": False, "notes": [*prose["notes"], NO_REPORT]}
    if result | prose == result:
        return False

    def replace(connection: Connection) -> bool:
        file = (job_files.c.job == job_id) & (job_files.c.name == RESULT)
        held = select(job_files.c.data).where(file).order_by(job_files.c.part).with_for_update()
        if b"".join(connection.scalars(held)) != before:
            return False
        connection.execute(delete(job_files).where(file))
        for part in records.parts_of(job_id, RESULT, after):
            connection.execute(part)
        return True

    after = json.dumps(result | prose).encode()
    # Another erasure may have changed it meanwhile, and must not be undone.
    return database.write(replace) or _redact_result(database, job_id, mentions, in_report)


def _redact_error(job_id: str, mentions: Mentions, connection: Connection) -> None:
    error = connection.scalar(select(jobs.c.error).filter_by(id=job_id).with_for_update())
    connection.execute(jobs.update().filter_by(id=job_id).values(error=mentions.redact(error)))


def _windows(parts: Iterable[bytes], errors: str = "strict") -> Iterator[str]:
    """A file's text in short pieces, which overlap by more than any id's length."""
    decoder, text = codecs.getincrementaldecoder("utf-8")(errors), ""
    for part in parts:
        for first in range(0, len(part), _BYTES_PER_SEARCH):
            text = text[-_OVERLAP:] + decoder.decode(part[first : first + _BYTES_PER_SEARCH])
            yield text


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)
