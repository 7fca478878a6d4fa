"""One declaration gives a route its guard, its body and its entry in the OpenAPI document."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

from flask.typing import ResponseReturnValue
from flask_smorest import Blueprint
from marshmallow import Schema
from werkzeug.routing import IntegerConverter, PathConverter

from server.api.access import Access, authorise
from server.api.bodies import read_json
from server.api.schemas import ErrorSchema
from server.errors import Code

View = Callable[..., ResponseReturnValue]

_OF_A_GUARD = (Code.unauthorized, Code.forbidden, Code.too_many_requests)
_OF_ANY_ROUTE = (Code.not_found, Code.unavailable)
OF_A_BODY = (Code.bad_request, Code.request_timeout, Code.too_large, Code.invalid_input)


class PositionConverter(IntegerConverter):
    regex = "[0-9]{1,9}"


class ItemConverter(PathConverter):
    """An item's id, which may hold a slash."""

    regex = r"[^/\x00][^\x00]*"
    part_isolating = False


class Routes:
    """A group of routes. Each must say who may call it, and None means anyone."""

    def __init__(self, name: str, description: str, prefix: str = "/api/v1") -> None:
        self.blueprint = Blueprint(name, __name__, url_prefix=prefix, description=description)

    def add(
        self,
        method: str,
        path: str,
        access: Access | None,
        *,
        replies: Mapping[int, dict[str, Any]],
        body: Schema | None = None,
        refusals: Iterable[Code] = (),
        **document: Any,
    ) -> Callable[[View], View]:
        """The view is called with the caller, the loaded body if any, and the path's values."""
        codes = [
            *_OF_ANY_ROUTE,
            *(_OF_A_GUARD if access else ()),
            *(OF_A_BODY if body else ()),
            *refusals,
        ]
        document["responses"] = {**replies, **error_replies(codes)}
        document["security"] = [{"bearer": []}] if access else []
        if body:
            document["requestBody"] = {"required": True, "content": _json(body)}

        def register(view: View) -> View:
            @wraps(view)
            def guarded(**values: Any) -> ResponseReturnValue:
                caller = authorise(access, values.get("session_id"))
                return view(caller, read_json(body), **values) if body else view(caller, **values)

            summary, _, details = (view.__doc__ or "").partition("\n")
            described = self.blueprint.doc(
                operationId=view.__name__,
                summary=summary,
                description=" ".join([*details.split(), f"Needs {access or 'no key'}."]),
                **document,
            )
            self.blueprint.route(path, methods=[method])(described(guarded))
            return view

        return register


def reply(description: str, schema: type[Schema]) -> dict[str, Any]:
    return {"description": description, "content": _json(schema)}


def error_replies(codes: Iterable[Code]) -> dict[int, dict[str, Any]]:
    meanings: dict[int, list[str]] = {}
    for code in codes:
        meanings.setdefault(code.status, []).append(f"`{code.name}`: {code.meaning}")
    return {status: reply(" ".join(meanings[status]), ErrorSchema) for status in sorted(meanings)}


def _json(schema: Schema | type[Schema]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
