"""Reading a request's body within its limits, so that no view meets what it could not store."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from flask import request
from marshmallow import Schema, ValidationError
from marshmallow.exceptions import SCHEMA
from marshmallow.fields import Field

from cat.errors import InputError, Problem, refuse
from server.errors import Code, Refusal
from server.limits import DEEPEST_JSON, LARGEST_JSON

_UNKNOWN_FIELD = Schema().error_messages["unknown"]
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def check_size(length: int, limit: int) -> None:
    if length > limit:
        raise Refusal(Code.too_large, f"The body is over the limit of {limit:,} bytes.")


def read_bytes(limit: int) -> bytes:
    """The whole body. The front receives a large one only now, and then runs the view again."""
    request.max_content_length = limit
    check_size(request.content_length or 0, limit)
    return request.input_stream.read()


def read_upload(limit: int, what: str) -> bytes:
    """A file that is the whole body. `what` names it, such as "bank file"."""
    data = read_bytes(limit)
    if request.mimetype in ("application/json", "multipart/form-data"):
        message = f"Send the {what} itself as the body, not JSON or a form."
        raise Refusal(Code.unsupported_media_type, message)
    return data


def read_json(schema: Schema) -> Any:
    """The body as the schema loads it."""
    return parse_json(read_bytes(LARGEST_JSON), schema)


def parse_json(data: bytes, schema: Schema) -> Any:
    try:
        document = json.loads(data, object_pairs_hook=_object)
    except InputError:
        raise
    except RecursionError:
        raise InputError(_too_deep("")) from None
    except ValueError as error:
        raise Refusal(
            Code.bad_request, f"The body is not JSON: {str(error).partition(';')[0]}"
        ) from None
    return load(schema, document)


def load(schema: Schema, document: Any) -> Any:
    """What the schema makes of a body or a query, if all of it can be stored."""
    refuse(_unstorable(document, "", 0))
    try:
        return schema.load(document)
    except ValidationError as error:
        raise InputError(_problems(error.messages, "")) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        message = "An object has the same key twice."
        raise InputError(Problem(message, "Give each key once.", code="duplicate_value"))
    return document


def _unstorable(value: Any, place: str, depth: int) -> Iterator[Problem]:
    if isinstance(value, str) and _NOT_TEXT.search(value):
        message = "The text holds NUL or half a surrogate pair."
        yield Problem(message, "Remove it.", place, code="invalid_value")
    elif isinstance(value, float) and not math.isfinite(value):
        message = "The number is not finite."
        yield Problem(message, "Give an ordinary number.", place, code="invalid_value")
    elif isinstance(value, dict | list):
        if depth == DEEPEST_JSON:
            yield _too_deep(place)
            return
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unstorable(key, place, depth)
            yield from _unstorable(inner, _within(place, key), depth + 1)


def _too_deep(place: str) -> Problem:
    message = "The JSON is nested too deeply."
    return Problem(message, f"Use at most {DEEPEST_JSON} levels.", place, code="limit_exceeded")


def _problems(messages: Any, place: str) -> Iterator[Problem]:
    """Flatten marshmallow's tree of messages, some of which are problems already."""
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _problems(inner, place if key == SCHEMA else _within(place, key))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _problems(inner, place)
    elif isinstance(messages, Problem):
        yield replace(messages, place=_within(place, messages.place))
    elif messages == _UNKNOWN_FIELD:
        yield Problem(messages, place=place, code="unknown_key")
    elif messages == Field.default_error_messages["required"]:
        yield Problem(messages, place=place, code="missing_value")
    else:
        yield Problem(str(messages), place=place, code="invalid_value")


def _within(place: str, key: object) -> str:
    return f"{place}.{str(key)[:100]}".strip(".")
