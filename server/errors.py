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
    request_timeout = 408, "The body did not arrive in time. Send the same request again."
    answer_conflict = 409, "The position already has a different answer."
    wrong_position = 409, "No item has been given at this position."
    session_closed = 409, "The session has ended."
    too_late = 409, "The time for the item or the test ran out before the answer came."
    not_started = 409, "The examinee has not started this session."
    test_not_open = 409, "The test's opening time has not come."
    test_closed = 409, "The test's closing time has passed."
    no_attempts_left = 409, "The examinee has had every attempt that the design allows."
    practice_conflict = 409, "A practice test and a closed test cannot share a bank or a question."
    too_few_unseen = 409, "The items that this examinee has not seen make no test of this design."
    namesakes = 409, "Someone in the roster may or may not be a person who was invited before."
    item_exists = 409, "The bank already has a different item with this id."
    last_admin_key = 409, "This is the only admin key in force. Make another first."
    job_not_done = 409, "The job has not ended well, so it has no result."
    proposal_outdated = 409, "The bank has changed since this proposal was made. Refresh again."
    version_mismatch = 412, "If-Match does not name the newest version."
    too_large = 413, "The body is over its limit."
    unsupported_media_type = 415, "Send the file itself as the body, not JSON or a form."
    invalid_input = 422, "The body or a name is not valid; `problems` lists each fault."
    resource_limit = 422, "The work needs more memory or time than the server allows."
    edited_on_server = 428, "The file would undo others' work, so it needs If-Match or `base`."
    too_many_requests = 429, "This address is over a rate limit. Wait as `Retry-After` says."
    too_many_jobs = 429, "The queue is full. Wait for a job to end, or delete one."
    internal_error = 500, "The server has a fault, which is in its log."
    unavailable = 503, "The database cannot be used just now. Send the same request again."
    busy = 503, "Other uploads or long requests are in the way. Send the same request again."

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


class TooFast(Refusal):
    """A refusal by a rate limit, which ends after `seconds`."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(Code.too_many_requests, message)
        self.seconds = seconds
