"""Every way in which the server says no. Clients depend on the codes, never on the wording."""

from collections.abc import Iterable
from enum import Enum

from cat.errors import Problem


class Code(Enum):
    """A stable error code, with its HTTP status and its meaning."""

    bad_request = 400, "The request is incomplete, or its body is not JSON."
    unauthorized = 401, "The key or token is missing, unknown, revoked or replaced."
    forbidden = 403, "This key or token may not do this."
    not_found = 404, "Nothing has this name or path."
    method_not_allowed = 405, "The path does not take this method."
    answer_conflict = 409, "The position already has a different answer."
    wrong_position = 409, "No item has been given at this position."
    session_closed = 409, "The session has ended."
    too_few_unseen = 409, "The items that this examinee has not seen make no test of this design."
    version_mismatch = 412, "If-Match does not name the newest version."
    too_large = 413, "The body is over its limit."
    unsupported_media_type = 415, "Send the bank file itself as the body, not JSON or a form."
    invalid_input = 422, "The body or a name is not valid; `problems` lists each fault."
    internal_error = 500, "The server has a fault, which is in its log."
    unavailable = 503, "The database cannot be used just now. Send the same request again."

    def __init__(self, status: int, meaning: str) -> None:
        self.status = status
        self.meaning = meaning


class Refusal(Exception):
    """A request that was not carried out, and changed nothing."""

    def __init__(self, code: Code, message: str = "", problems: Iterable[Problem] = ()) -> None:
        self.code = code
        self.message = message or code.meaning
        self.problems = tuple(problems)
        super().__init__(self.message)
