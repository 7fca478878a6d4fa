"""Publishing a bank file and a design from the client's side."""

import dataclasses
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from cat.bank import Bank
from cat.design import Design
from cat.errors import InputError, Problem
from itembank.formats.banks.archive import zip_chunks
from itembank.formats.banks.bank_file import bank_bytes, bank_zip, read_bank, zipped_bank
from itembank.formats.notes import note
from itembank.formats.tables.table import naming
from server.client.api import Client
from server.limits import LARGEST_BANK
from server.names import check_name, plain_filename
from server.operations.publishing.deliverable import check_deliverable

# Pictures that come to more than this are sent ahead of the bank file, in zips of about this size.
BYTES_PER_PART = 16 * 2**20
IMAGES_PER_PART = 10_000


def publish_file(
    client: Client,
    path: Path,
    design: Design,
    name: str,
    bank_name: str | None = None,
    replace: int | None = None,
    merge: int | None = None,
) -> dict[str, Any]:
    """Upload a bank file, and publish the design on just that version of it.

    A file that would undo the work of others needs the newest version as `replace`, or the one that
    it was made from as `merge`.
    Returns the server's reply, with `changed` and `sessions_url` added.
    """
    # Checked here first, so that messages name the user's file and a bad test uploads no bank.
    check_name(name)
    check_name(bank_name := bank_name or name)
    with naming(str(path)):
        bank = read_bank(path)
        if merge is None:  # Only the server can check a merged bank.
            _check_file(bank, design, may_merge=replace is None)
        stands_alone = not (bank.images or path.is_dir() or path.suffix.lower() == ".xml")
        in_parts = sum(len(image.data) for image in bank.images.values()) > BYTES_PER_PART
        if stands_alone and path.stat().st_size <= LARGEST_BANK:
            data = path.read_bytes()
        else:
            data = b"".join(bank_zip(bank_bytes(bank), ()) if in_parts else zipped_bank(bank))
        _check_size(len(data))

    bank_path = f"/api/v1/banks/{bank_name}"
    for part in _image_parts(bank) if in_parts else ():
        client.accepted(client.request("POST", f"{bank_path}/images", part))
    headers = {} if replace is None else {"If-Match": f'"{replace}"'}
    filename = plain_filename(path.resolve().name)
    query = {name: value for name, value in (("file", filename), ("base", merge)) if value}
    upload = client.request("PUT", f"{bank_path}?{urlencode(query)}", data, headers)
    if upload.status == HTTPStatus.PRECONDITION_REQUIRED:
        raise InputError(_lost_work(client, bank_path, bank, upload.json()["problems"]), str(path))
    uploaded = client.accepted(upload)
    for text in uploaded.get("notes", ()):
        note(text)
    bank_version = uploaded["version"]
    body = {"bank": bank_name, "bank_version": bank_version, "design": design.to_dict()}
    reply = client.request("PUT", f"/api/v1/tests/{name}", body)
    if merge and reply.status >= HTTPStatus.BAD_REQUEST:
        note(f'The merged bank is version {bank_version} of "{bank_name}". No test was published.')
    return {
        **client.accepted(reply),
        "changed": reply.status == HTTPStatus.CREATED,
        "sessions_url": f"{client.url}/api/v1/tests/{name}/sessions",
    }


def _check_file(bank: Bank, design: Design, *, may_merge: bool) -> None:
    try:
        check_deliverable(bank, design)
    except InputError as error:
        first, *rest = error.problems
        if not may_merge or first.code != "no_measure":
            raise
        remedy = (
            f"{first.remedy} If the server's copy has been calibrated, add --merge with the "
            "version that you began from."
        )
        raise InputError([dataclasses.replace(first, remedy=remedy), *rest]) from None


def _lost_work(client: Client, bank_path: str, bank: Bank, listed: list[Any]) -> list[Problem]:
    """The server's list of what a file would undo, with remedies for the command line."""
    version = client.accepted(client.request("GET", bank_path))["version"]
    problems = [Problem(one["message"], place=one["place"], code="edit_conflict") for one in listed]
    copy = f"{client.url}{bank_path}/bank.{'zip' if bank.images else 'csv'}"
    remedy = f"To replace the server's copy, {copy}, add --replace {version}."
    if not any(problem.place for problem in problems):  # Only conflicts have a place.
        remedy = f"To keep both, add --merge with the version that you began from. {remedy}"
    first = problems[0].message if problems else "The file would undo edits made on the server."
    return [Problem(first, remedy, code="edit_conflict"), *problems[1:]]


def _image_parts(bank: Bank) -> Iterator[bytes]:
    part, size = [], 0
    for number, (name, image) in enumerate(bank.images.items(), 1):
        part.append((name, image.data))
        size += len(image.data)
        if size >= BYTES_PER_PART or len(part) == IMAGES_PER_PART or number == len(bank.images):
            yield b"".join(zip_chunks(part))
            part, size = [], 0


def _check_size(size: int) -> None:
    if size > LARGEST_BANK:
        message = f"The file is over the server's limit of {LARGEST_BANK:,} bytes."
        raise InputError(Problem(message, "Split the bank.", code="limit_exceeded"))
