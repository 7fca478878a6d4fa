"""How templates write numbers, times and links."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from flask import request
from markupsafe import Markup

from cat.errors import Problem
from itembank.formats.banks.bank_columns import NUMBERS
from server.times import datetime_at, seconds_at

MISSING = "\N{EN DASH}"


def number(value: object, digits: int = 2) -> str:
    """A count with its thousands marked, or a measure to `digits` decimals."""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float) and value == value:
        return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")
    return MISSING


def cell(value: str | float, column: str) -> str | float:
    """A bank file's cell, rounded if it is a measure."""
    return number(float(value), 3) if column in NUMBERS else value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(moment: float | str | None) -> str:
    """Stored seconds or RFC 3339 text, in UTC. The page's script turns it into local time."""
    if not moment:
        return MISSING
    time = datetime_at(seconds_at(moment) if isinstance(moment, str) else moment)
    stamp, text = time.isoformat(timespec="seconds"), f"{time.day} {time:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(stamp, text)


def coded(text: str) -> Markup:
    """Text in which a name between backticks is set as code, unless it is quoted from a user."""
    parts = re.split(r'("[^"]*"|`[^`]+`)', text)
    return Markup().join(
        Markup("<code>{}</code>").format(part[1:-1]) if k % 2 and part[0] == "`" else part
        for k, part in enumerate(parts)
    )


def minutes_until(start: str | None, end: str | None) -> int | None:
    """Whole minutes from one RFC 3339 time to another."""
    return max(0, int(seconds_at(end) - seconds_at(start)) // 60) if start and end else None


def naming(problems: Iterable[Problem], field: str) -> list[Problem]:
    """The problems whose place ends in a field's name, as `design.length` and `row 3, key` do."""
    endings = (f".{field}", f", {field}")
    return [one for one in problems if one.place == field or one.place.endswith(endings)]


def with_query(**changes: object) -> str:
    """This page's query, less each parameter that is set to None."""
    query = {**request.args.to_dict(), **changes}
    return "?" + urlencode({name: value for name, value in query.items() if value is not None})
