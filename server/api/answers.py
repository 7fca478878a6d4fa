"""The request that makes up nearly all of a sitting: an answer. They come in batches."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from server.api.access import Access, Caller, Credentials, authorise_all
from server.api.bodies import check_size, parse_json
from server.api.schemas import AnswerSchema
from server.errors import Code, Refusal
from server.limits import LARGEST_JSON
from server.operations.access.keys import Role
from server.operations.answering.records import Record, find_sessions, no_such_session
from server.operations.answering.sessions import Answer, Submission, is_routine, submit_answers
from server.operations.answering.views import session_view
from server.operations.delivery.corrections import apply_corrections, lacks_correction
from server.operations.store import Store
from server.running.services import Services

ENDPOINT = "delivery.put_answer"
ACCESS = Access(Role.DELIVERY, token=True)
SCHEMA = AnswerSchema()
# No valid answer is longer, and a body that is could be slow to parse.
MAX_BATCHED_BODY = 16 * 2**10
# Most bodies are one of a few, such as {"response": "B"}, and each of those is validated once.
MAX_CACHED_BODY = 32

Result = dict[str, Any] | Exception | Callable[[], "Result"]


class AnswerRequest(NamedTuple):
    """A body whose `length` is over the limit has not been read."""

    credentials: Credentials
    position: int
    body: bytes
    length: int
    arrived_at: float


def take_answers(
    store: Store, services: Services, requests: Sequence[AnswerRequest], alone: bool = False
) -> list[Result]:
    """For each request, the session as its caller may now see it, or else the error.

    Work that could keep the batch waiting is returned as a function, to be called on another
    thread. That takes the answer by the same steps, `alone`.
    """
    callers = authorise_all(store, services, ACCESS, [request.credentials for request in requests])
    by_key = {
        request.credentials.session_id or ""
        for request, caller in zip(requests, callers, strict=True)
        if isinstance(caller, Caller) and caller.trusted
    }
    sessions = find_sessions(store.database, by_key)
    results: dict[int, Result] = {}
    accepted: dict[int, tuple[Submission, bool]] = {}
    for index, (request, caller) in enumerate(zip(requests, callers, strict=True)):
        if isinstance(caller, Refusal):
            results[index] = caller
            continue
        record = caller.session or sessions.get(request.credentials.session_id or "")
        if alone or _can_be_batched(store, request, record):
            try:
                accepted[index] = _submission(request, caller, record), caller.trusted
            except Exception as error:
                results[index] = error
        else:
            results[index] = partial(_take_alone, store, services, request)
    outcomes = submit_answers(store, [submission for submission, _ in accepted.values()])
    for (index, (_, trusted)), outcome in zip(accepted.items(), outcomes, strict=True):
        if isinstance(outcome, Exception):
            results[index] = outcome
        else:
            results[index] = _view(store, outcome, trusted, alone)
    return [results[index] for index in range(len(requests))]


def _can_be_batched(store: Store, request: AnswerRequest, record: Record | None) -> bool:
    if record is None or request.length > MAX_BATCHED_BODY:
        return False
    return is_routine(store, record, request.position, request.arrived_at)


def _take_alone(store: Store, services: Services, request: AnswerRequest) -> Result:
    return take_answers(store, services, [request], alone=True)[0]


def _submission(request: AnswerRequest, caller: Caller, record: Record | None) -> Submission:
    check_size(request.length, LARGEST_JSON)
    answer = (_parse_short if request.length <= MAX_CACHED_BODY else _parse)(request.body)
    if answer.score is not None and not caller.trusted:
        raise Refusal(Code.forbidden, 'A token may send a "response", but not a "score".')
    if record is None:
        raise no_such_session()
    return Submission(record, request.position, answer, request.arrived_at)


def _parse(body: bytes) -> Answer:
    answer: Answer = parse_json(body, SCHEMA)
    return answer


_parse_short = lru_cache(1_024)(_parse)


def _view(store: Store, record: Record, trusted: bool, alone: bool) -> Result:
    try:
        if alone:
            record = apply_corrections(store, record)
        elif lacks_correction(store, record):
            return partial(_view, store, record, trusted, alone=True)
        return session_view(store, record, trusted=trusted)
    except Exception as error:
        return error
