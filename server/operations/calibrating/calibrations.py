"""What a finished calibration found, and keeping its bank."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row

from cat.bank import Image
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_columns import STEP_ERRORS, STEPS
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.tables.writing import spreadsheet_bytes
from server.errors import Code, Refusal
from server.jobs import records
from server.jobs.offload import offload
from server.names import check_name
from server.operations.administration.items import zipped
from server.operations.publishing.banks import Origin, find_bank, images_of
from server.operations.publishing.drafts import Draft, submit_draft
from server.operations.publishing.versions import Version, newest
from server.store.database import Database
from server.store.tables import bank_versions

KIND = "calibration"

_STEP_COLUMNS = {"steps": STEPS, "step_se": STEP_ERRORS}


def read_calibration(database: Database, job: Row[Any]) -> dict[str, Any]:
    if job.kind != KIND:
        raise Refusal(Code.not_found, f"A {job.kind} calibrates no bank.")
    summary: dict[str, Any] = json.loads(records.read_result(database, job, records.RESULT))
    return summary


def measures_spreadsheet(database: Database, job: Row[Any], extension: str) -> bytes:
    """A row for each item, with columns for any partial credit steps. Call it by `offload`."""
    rows = [_flattened(item) for item in read_calibration(database, job)["items"]]
    headers = list(dict.fromkeys(name for row in rows for name in row))
    return spreadsheet_bytes(extension, headers, (map(row.get, headers) for row in rows))


def calibrated_zip(database: Database, job: Row[Any]) -> Iterator[bytes]:
    """The job's bank file, with the pictures of the bank that it began from."""
    data = records.read_result(database, job, records.BANK)
    return zipped(database, data, offload(database, _images, job))


def save_calibration(database: Database, job_id: str, name: str, origin: Origin) -> Version | str:
    """Store the job's bank under a new name, or merge it into the bank that it began from.

    If that needs confirmation, the result is the id of a draft.
    """
    check_name(name)
    return offload(database, _save, records.find_job(database, job_id), name, origin)


def _save(database: Database, job: Row[Any], name: str, origin: Origin) -> Version | str:
    data = records.read_result(database, job, records.BANK)
    base = job.request["bank_version"] if name == job.request.get("bank") else None
    if base is None and (latest := database.row(newest(bank_versions, name))):
        if Origin.of(latest).job == job.id:
            return Version(latest.id, latest.version, created=False)
        message = "A bank has this name, and this calibration did not begin from it."
        raise InputError(Problem(message, "Choose another name.", "name", code="name_taken"))
    bank = parse_bank(data, "The calibrated bank", _images(database, job).get)
    origin = origin._replace(base=base, job=job.id, file=job.request.get("filename"))
    return submit_draft(database, Draft.of(name, bank, origin), bank, ask_first=False)


def _flattened(item: dict[str, Any]) -> dict[str, Any]:
    cells = {name: value for name, value in item.items() if name not in _STEP_COLUMNS}
    if len(item["steps"] or ()) > 1:
        for name, columns in _STEP_COLUMNS.items():
            cells.update(zip(columns, item[name], strict=False))
    return cells


def _images(database: Database, job: Row[Any]) -> dict[str, Image]:
    if "bank" not in job.request:
        return {}
    base = find_bank(database, job.request["bank"], job.request["bank_version"])
    return images_of(database, base)
