"""Remedies in the terms of the interface that the user came through.

    f"Leave it out with {option('drop')}."
    worded(command="Write them with --tables.", python="Use write_tables.", otherwise="…")

A sentence is worded where it is made and is plain text from then on, so nothing in a user's own
text is ever interpreted. Call these functions when the sentence is needed, never at import.
"""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import NamedTuple


class Interface(StrEnum):
    PYTHON = "python"
    COMMAND = "command"
    API = "api"
    CONSOLE = "console"


class Option(NamedTuple):
    """One with no `label` is not an option of the server's jobs."""

    function: str  # the Python function that takes it
    label: str = ""  # its field in the console's form
    flag: str = ""  # its name outside Python, if that differs


OPTIONS = {
    "missing": Option("read_responses", "Codes for no answer"),
    "wrong": Option("read_responses", "Codes that score 0"),
    "ignore": Option("read_responses", "Columns to ignore"),
    "drop": Option("read_responses", "Items to drop"),
    "reverse": Option("read_responses", "Items to reverse"),
    "key": Option("read_responses", "Answer key"),
    "codes": Option("read_responses", "Codes in order"),
    "collapse": Option("read_responses", "Codes to join"),
    "method": Option("calibrate", "Method"),
    "collected": Option("calibrate", "Items were given"),
    "guessing": Option("calibrate", "Chance of guessing"),
    "groups": Option("calibrate", "Column of groups", "group"),
    "new_scale": Option("calibrate", "Leave the bank’s scale, and start a new one"),
    "anchors": Option("calibrate", "Anchors from"),
    "hold_anchors": Option("calibrate", "Hold even anchors that have moved"),
    "facets": Option("measure"),
    "counts": Option("measure"),
    "equal_subsets": Option("measure"),
}
# What the console's lists call each value.
CHOICE_LABELS = {
    "rasch": "Right or wrong (Rasch)",
    "pcm": "Partial credit",
    "rsm": "Rating scale",
    "2pl": "Right or wrong, with slopes (2PL)",
    "cml": "Conditional (CML)",
    "mml": "Marginal (MML)",
    "jml": "Joint (JML)",
    "fixed": "In fixed forms",
    "adaptive": "Adaptively",
}

Value = str | float | list[str] | None

_interface = ContextVar("interface", default=Interface.PYTHON)


def current_interface() -> Interface:
    return _interface.get()


@contextmanager
def using_interface(interface: Interface) -> Iterator[None]:
    """Word for this interface whatever is said in this block, on this thread."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def option(name: str, value: Value = None, *, function: str = "") -> str:
    """One of `OPTIONS` as the user would give it. A switch has the value True.

    `function` is the Python function that takes it here, if that is not the usual one.
    """
    known = OPTIONS[name]
    flag = known.flag or name
    text = ",".join(value) if isinstance(value, list) else str(value)
    bare = value is None or value is True
    match current_interface():
        case Interface.PYTHON:
            given = "" if value is None else text if bare else json.dumps(value, ensure_ascii=False)
            return f"{name}={given} in {function or known.function}"
        case Interface.COMMAND:
            return f"--{flag.replace('_', '-')}" + ("" if bare else f" {shlex.quote(text)}")
        case Interface.API:
            return f"`{flag}`" if bare else f"`{flag}={text}`"
        case Interface.CONSOLE:
            if bare:
                return f"the {'box' if value else 'field'} “{known.label}”"
            shown = CHOICE_LABELS[text] if name in ("method", "collected") else text
            return f"“{shown}” in the field “{known.label}”"


def worded(*, otherwise: str, python: str = "", command: str = "", console: str = "") -> str:
    """This interface's own sentence if it has one, for a remedy that they do not all share."""
    own = {Interface.PYTHON: python, Interface.COMMAND: command, Interface.CONSOLE: console}
    return own.get(current_interface()) or otherwise
