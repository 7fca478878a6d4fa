"""The names of banks and tests, which stand in paths and file names as they are."""

import re

from cat.errors import InputError, Problem
from server.limits import MAX_FILENAME

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def is_plain(text: str) -> bool:
    """Whether text has no control character, and no space at either end."""
    return text == text.strip() and not re.search(r"[\x00-\x1f\x7f]", text)


def check_name(name: str) -> None:
    """Raise `InputError` unless a bank or a test may be called this."""
    if not NAME.fullmatch(name):
        remedy = "Use up to 100 of A-Z, a-z, 0-9, dot, hyphen and underscore, as in algebra-2."
        message = f"{name[:120]!r} cannot be a name."
        raise InputError(Problem(message, remedy, "name", code="invalid_id"))


def plain_filename(name: str) -> str:
    """A file's name as a bank's history or a job may show it."""
    return "".join(filter(str.isprintable, name))[:MAX_FILENAME]
