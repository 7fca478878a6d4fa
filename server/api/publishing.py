"""Routes that store banks and tests."""

from collections.abc import Container
from typing import Any

from flask import request
from flask.typing import ResponseReturnValue
from marshmallow import Schema, fields
from marshmallow.validate import Length

from server.api.access import Access, Caller
from server.api.bodies import read_upload
from server.api.images import BINARY
from server.api.queries import Query, number, read_query, text
from server.api.routing import OF_A_BODY, Routes, reply
from server.api.schemas import PublishSchema, TestVersionSchema, UploadedBankSchema
from server.errors import Code
from server.jobs.offload import offload
from server.limits import LARGEST_BANK, MAX_FILENAME
from server.operations.access.keys import Role
from server.operations.publishing.banks import Means, Origin
from server.operations.publishing.tests import publish_test
from server.operations.publishing.uploads import upload_bank, upload_images
from server.operations.publishing.versions import Version

routes = Routes("publishing", "Banks and tests, in versions that never change")

IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "description": 'Replace only this version, such as "3".',
    "schema": {"type": "string"},
}
OF_LONG_WORK = (Code.resource_limit, Code.busy)
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_ZIP_FILE = dict.fromkeys(("application/zip", "application/octet-stream"), BINARY)
_BANK_FILES = dict.fromkeys(("text/csv", _XLSX, "application/zip"), BINARY)


class StagedImagesSchema(Schema):
    name = fields.String(required=True)
    images = fields.Integer(required=True, metadata={"description": "How many this zip held."})


class UploadQuery(Query):
    base = number("The version that the file was made from, to merge it with later changes.")
    file = text("What the bank's history calls the file.", validate=Length(1, MAX_FILENAME))


_UPLOAD = UploadQuery()


def version_replies(schema: type[Schema]) -> dict[int, dict[str, Any]]:
    return {200: reply("Unchanged.", schema), 201: reply("A new version.", schema)}


@routes.add(
    "PUT",
    "/banks/<name>",
    Access(Role.ADMIN),
    replies=version_replies(UploadedBankSchema),
    refusals=[
        *OF_A_BODY,
        *OF_LONG_WORK,
        Code.version_mismatch,
        Code.edited_on_server,
        Code.unsupported_media_type,
    ],
    parameters=[IF_MATCH, {"in": "query", "schema": _UPLOAD}],
    requestBody={"required": True, "content": _BANK_FILES},
)
def put_bank(caller: Caller, name: str) -> ResponseReturnValue:
    """Upload a bank file, or a zip of one with its pictures.

    Published tests keep the version that they have. A file that would undo the work of others is
    refused, unless `base` says how to merge it or If-Match names the version to replace.
    """
    origin = Origin(Means.UPLOAD, caller.key_id, **read_query(_UPLOAD))
    data = read_upload(LARGEST_BANK, "bank file")
    database, expected = caller.store.database, expected_versions()
    version, notes = offload(database, upload_bank, name, data, expected, origin)
    return stored(name, version, notes=notes) if notes else stored(name, version)


@routes.add(
    "POST",
    "/banks/<name>/images",
    Access(Role.ADMIN),
    replies={200: reply("The pictures wait for the bank file.", StagedImagesSchema)},
    refusals=[*OF_A_BODY, *OF_LONG_WORK, Code.unsupported_media_type],
    requestBody={"required": True, "content": _ZIP_FILE},
)
def post_images(caller: Caller, name: str) -> ResponseReturnValue:
    """Send a zip of pictures ahead of the bank file that names them.

    Send as many as you need, and then the bank file. Pictures that no upload names within a day
    are deleted.
    """
    data = read_upload(LARGEST_BANK, "zip")
    count = offload(caller.store.database, upload_images, name, data, "The zip")
    return {"name": name, "images": count}


@routes.add(
    "PUT",
    "/tests/<name>",
    Access(Role.ADMIN),
    body=PublishSchema(),
    replies=version_replies(TestVersionSchema),
    refusals=[Code.version_mismatch, Code.practice_conflict, *OF_LONG_WORK],
    parameters=[IF_MATCH],
)
def put_test(caller: Caller, body: dict[str, Any], name: str) -> ResponseReturnValue:
    """Publish a design on a bank.

    The reply says where the bank falls short of the design. Sessions that have begun keep
    the version that they began with.
    """
    test = publish_test(
        caller.store, name, expected=expected_versions(), key_id=caller.key_id, **body
    )
    findings = [finding.to_dict() for finding in test.findings]
    return stored(
        name, test.version, bank=body["bank"], bank_version=test.bank_version, findings=findings
    )


def expected_versions() -> Container[str] | None:
    return request.if_match if "If-Match" in request.headers else None


def stored(name: str, version: Version, **more: Any) -> ResponseReturnValue:
    document = {"name": name, "version": version.number, **more}
    return document, 201 if version.created else 200, etag(version.number)


def etag(version: int) -> dict[str, str]:
    return {"ETag": f'"{version}"'}
