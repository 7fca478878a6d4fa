"""Reading a query string, and what every list's query and reply have in common."""

from functools import cache
from typing import Any

from flask import request
from marshmallow import Schema, fields, post_load, validate

from cat.errors import Problem, refuse
from server.api.bodies import load
from server.api.routing import reply
from server.errors import Code
from server.limits import LARGEST_PAGE
from server.operations.paging import Paging

LARGEST_INTEGER = 2**31 - 2


def number(description: str, least: int = 1, most: int = LARGEST_INTEGER, **more: Any) -> Any:
    """A whole number that any database can compare with an integer column."""
    within = validate.Range(least, most)
    return fields.Integer(validate=within, metadata={"description": description}, **more)


def text(description: str, **more: Any) -> fields.String:
    return fields.String(metadata={"description": description}, **more)


class Query(Schema):
    error_messages = {"unknown": "This route takes no such parameter."}  # noqa: RUF012


class PageQuery(Query):
    """A list in the order of a number. Its `limit` and `cursor` are loaded as `paging`."""

    limit = number("The most items in a page.", most=LARGEST_PAGE, load_default=100)
    cursor = number("The `next` of the page before.", least=0)

    @post_load
    def _paging(self, query: dict[str, Any], **_: Any) -> dict[str, Any]:
        query["paging"] = Paging(query.pop("limit"), query.pop("cursor", None))
        return query


class NamedPageQuery(PageQuery):
    cursor = text("The `next` of the page before.")


def read_query(schema: Schema) -> Any:
    """The query string as the schema loads it. A misspelt filter is an error, not a longer list."""
    refuse(
        Problem(
            "The parameter is given twice.", "Give it once.", name[:100], code="duplicate_value"
        )
        for name, values in request.args.lists()
        if len(values) > 1
    )
    return load(schema, request.args.to_dict())


def taking(schema: Schema, replies: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """The options of a route that reads this query."""
    parameters = [{"in": "query", "schema": schema}]
    return {"parameters": parameters, "refusals": [Code.invalid_input], "replies": replies}


def listing(query: Schema, item: type[Schema], *numbers: str) -> dict[str, Any]:
    """The options of a route that replies with a page of these items, and these `numbers`."""
    return taking(query, {200: reply("A page.", _page(item, *numbers))})


@cache
def _page(item: type[Schema], *numbers: str) -> type[Schema]:
    page: dict[str, fields.Field[Any]] = {
        "items": fields.List(fields.Nested(item), required=True),
        "next": text("The next page's `cursor`. Null on the last.", required=True, allow_none=True),
    }
    name = f"{item.__name__.removesuffix('Schema')}PageSchema"
    return Schema.from_dict(page | {key: fields.Integer() for key in numbers}, name=name)
