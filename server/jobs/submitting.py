"""Queueing a job that reads stored banks."""

from typing import Any

from cat.errors import InputError, Problem
from server.jobs.records import add_job
from server.operations.publishing.banks import find_bank
from server.store.database import Database


def submit_job(
    database: Database, key_id: int | None, kind: str, options: dict[str, Any], upload: bytes = b""
) -> str:
    """Each bank's version is fixed now, so that later edits do not change the job."""
    for key in ("bank", "anchors"):
        version = f"{key}_version"
        if key in options:
            options[version] = find_bank(database, options[key], options.get(version)).version
        elif version in options:
            message = "This is the version of no bank."
            raise InputError(Problem(message, f"Give {key}.", version, code="missing_value"))
    return add_job(database, key_id, kind, options, upload)
