"""A design on the command line: a file, and a flag for each key, which overrides the file."""

from collections.abc import Callable, Container, Mapping
from typing import Any, TypeVar

import click

from cat.design import KEYS, Design
from cat.errors import InputError, Problem
from cat.keys.delivery import DELIVERY_KEYS
from raschcat.cli.switches import Switch

Command = TypeVar("Command", bound=Callable[..., Any])


def design_flags(command: Command, hide: Container[str] = DELIVERY_KEYS) -> Command:
    """Give a command `design_file`, and every design key as text or None.

    Its help leaves out the keys in `hide`: by default, those that only a server acts on.
    """
    for name, key in reversed(KEYS.items()):
        if form := _form(key.metadata):
            default, about = key.metadata["default"], key.metadata["description"].replace("`", "")
            shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
            about += "" if default is None else f"  [default: {str(shown).lower()}]"
            flag, hidden = f"--{name.replace('_', '-')}", name in hide
            kind = Switch if key.metadata.get("type") == "boolean" else click.Option
            form = "[true|false]" if kind is Switch else form
            command = click.option(flag, cls=kind, metavar=form, help=about, hidden=hidden)(command)
    return click.option(
        "--design", "design_file", metavar="TOML", help="A design file. Flags override its keys."
    )(command)


def _form(about: Mapping[str, Any]) -> str:
    """How a flag's value is written, or "" for a key that only Python can give."""
    return str(
        about.get("x-form") or "|".join(about.get("enum", ())) or about.get("type", "").upper()
    )


def listed_values(key: str, text: str) -> list[str]:
    """The values in a flag's list, such as --see 0.5,0.4."""
    values = [value.strip() for value in text.split(",")]
    if key == "see" and "0" in values:
        remedy = "Write decimals with a point, such as 0.3. Commas separate the values of a list."
        message = f'"{text}" includes a target of 0.'
        raise InputError(Problem(message, remedy, key, code="invalid_value"))
    return values


def chosen_design(design_file: str | None, flags: dict[str, str | None]) -> Design:
    given = {name: value for name, value in flags.items() if value is not None}
    if design_file is None:
        return Design(**given)
    from itembank.formats.design_file import read_design

    return read_design(design_file).replace(**given)
