"""Which version of a test a draft may replace.

A design form has a random id, which stands in its address so that Back returns to the same draft.
The browser keeps in a cookie what each draft last published. A key cannot tell whose a version
is, since colleagues share keys and one author can have two drafts open.
"""

import re
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from flask import Response, request

from server.operations.access.logins import SECONDS_SIGNED_IN
from server.operations.administration.listings import list_test_versions
from server.operations.paging import Paging
from server.pages.console.cookies import set_cookie
from server.pages.console.design_form import FIELDS, form_of
from server.store.database import Database

PUBLISHED = "raschcat_published"
MAX_REMEMBERED = 10
DRAFT_ID = re.compile(r"[0-9a-f]{12}\Z")

_ENTRY = re.compile(r"([0-9a-f]{12}):([\w.-]+):([0-9]{1,9})")


class Conflict(NamedTuple):
    """The newest version of a `test`, and each setting's label, value there and value in the draft.

    A form that sends the `mark` as `overrule` may replace that version.
    """

    test: dict[str, Any]
    differences: list[tuple[str, str, str]]
    mark: str


def new_draft_id() -> str:
    return secrets.token_hex(6)


def published_from(draft_id: str) -> tuple[str, int] | None:
    """The name and the version of the test that this browser last published from a draft."""
    return _remembered().get(draft_id)


def remember(response: Response, draft_id: str, name: str, version: int) -> None:
    others = [(id_, test) for id_, test in _remembered().items() if id_ != draft_id]
    latest = [(draft_id, (name, version)), *others][:MAX_REMEMBERED]
    value = "/".join(f"{id_}:{test}:{number}" for id_, (test, number) in latest)
    set_cookie(response, PUBLISHED, value, SECONDS_SIGNED_IN)


def known_versions(draft: Mapping[str, Any]) -> list[str]:
    """The version that a draft began from, the one that it published, and one that it overrules."""
    name = draft.get("name")
    known = [(name, draft.get("replaces")), published_from(draft.get("draft", "")) or ("", None)]
    overruled, _, number = draft.get("overrule", "").partition("/")
    return [
        str(version) for test, version in [*known, (overruled, number)] if version and test == name
    ]


def find_conflict(
    database: Database, draft: Mapping[str, Any], values: Mapping[str, str]
) -> Conflict | None:
    """A version that the draft, whose fields hold `values`, would replace unseen."""
    newest = list_test_versions(database, draft.get("name", ""), Paging(1))["items"]
    if not newest or str(newest[0]["version"]) in known_versions(draft):
        return None
    test, theirs = newest[0], form_of(newest[0]["design"])
    rows = [("Bank", *(f"{one['bank']}, version {one['bank_version']}" for one in (test, draft)))]
    rows += [
        (field.label, theirs.get(name, ""), values.get(name, "").replace("\r\n", "\n").strip())
        for name, field in FIELDS.items()
    ]
    differences = [(label, there, here) for label, there, here in rows if there != here]
    return Conflict(test, differences, f"{test['name']}/{test['version']}")


def _remembered() -> dict[str, tuple[str, int]]:
    entries = _ENTRY.findall(request.cookies.get(PUBLISHED, ""))
    return {id_: (name, int(version)) for id_, name, version in entries}
