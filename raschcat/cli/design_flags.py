"""A design on the command line: a file, and a flag for each key, which overrides the file."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from cat.design import KEYS, Design

Command = TypeVar("Command", bound=Callable[..., Any])


def design_flags(command: Command) -> Command:
    """Give a command `design_file`, and every design key as text or None."""
    for name, field in reversed(KEYS.items()):
        default, about = field.metadata["default"], field.metadata["description"].replace("`", "")
        command = click.option(
            f"--{name.replace('_', '-')}",
            metavar=field.metadata["form"],
            help=about if default is None else f"{about}  [default: {default}]",
        )(command)
    return click.option(
        "--design", "design_file", metavar="TOML", help="A design file. Flags override its keys."
    )(command)


def chosen_design(design_file: str | None, flags: dict[str, str | None]) -> Design:
    given = {name: value for name, value in flags.items() if value is not None}
    if design_file is None:
        return Design(**given)
    from itembank.formats.design_file import read_design

    return read_design(design_file).replace(**given)
