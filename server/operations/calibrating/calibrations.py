"""What a finished calibration found, and keeping its bank."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row

from cat.bank import Image
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_file import parse_bank
from server.errors import Code, Refusal
from server.jobs import records
from server.jobs.offload import offload
from server.names import check_name
from server.operations.administration.items import zipped
from server.operations.publishing.banks import find_bank, images_of, store_bank
from server.operations.publishing.versions import Version, newest
from server.store.database import Database
from server.store.tables import bank_versions

KIND = "calibration"


def read_calibration(database: Database, job: Row[Any]) -> dict[str, Any]:
    if job.kind != KIND:
        raise Refusal(Code.not_found, f"A {job.kind} calibrates no bank.")
    summary: dict[str, Any] = json.loads(records.read_result(database, job, records.RESULT))
    return summary


def calibrated_zip(database: Database, job: Row[Any]) -> Iterator[bytes]:
    """The job's bank file, with the pictures of the bank that it began from."""
    data = records.read_result(database, job, records.BANK)
    return zipped(database, data, offload(database, _images, job))


def save_calibration(database: Database, job_id: str, name: str, key_id: int | None) -> Version:
    """Store the job's bank under a new name, or after the very version that it began from."""
    check_name(name)
    return offload(database, _save, records.find_job(database, job_id), name, key_id)


def _save(database: Database, job: Row[Any], name: str, key_id: int | None) -> Version:
    data = records.read_result(database, job, records.BANK)
    expected = {str(job.request["bank_version"])} if name == job.request.get("bank") else None
    if expected is None and database.row(newest(bank_versions, name)):
        message = "A bank has this name, and this calibration did not begin from it."
        raise InputError(Problem(message, "Choose another name.", "name"))
    bank = parse_bank(data, "The calibrated bank", _images(database, job).get)
    try:
        return store_bank(database, name, bank, expected, key_id)
    except Refusal as refusal:
        if refusal.code is not Code.version_mismatch:
            raise
        message = "The bank has changed since this calibration began, and saving would undo that."
        raise Refusal(refusal.code, f"{message} Calibrate again, or give a new name.") from None


def _images(database: Database, job: Row[Any]) -> dict[str, Image]:
    if "bank" not in job.request:
        return {}
    base = find_bank(database, job.request["bank"], job.request["bank_version"])
    return images_of(database, base)
