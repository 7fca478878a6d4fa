"""The `raschcat` command. Each subcommand imports its heavy libraries only when it runs."""

import importlib
import io
import sys
from contextlib import suppress
from typing import Any

import click

from cat.errors import InputError
from itembank.formats.notes import notes_to
from itembank.interfaces import Interface, using_interface
from raschcat.cli.output import say
from raschcat.cli.signals import Terminated, unwinding_on_signals
from raschcat.cli.switches import with_switch_values

# By who uses them, in the order of the work.
GROUPS = {
    "Start here": ("demo",),
    "Test developers": ("calibrate", "score", "compare", "link", "convert", "check", "refresh"),
    "Teachers and exam officers": ("serve", "publish", "invite", "results", "replay"),
    "Researchers": ("simulate", "posthoc", "generate", "study", "reproduce"),
    "Engineers": ("keys", "worker", "backup", "restore", "migrate"),
}
# `raschcat NAME` is the function NAME in the module raschcat.cli.NAME.
COMMANDS = tuple(name for names in GROUPS.values() for name in names)
RUN_AGAIN = "No file is half written, and it is safe to run the command again."


def _command(name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
    return command


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows, redirected output is in a code page that lacks most of the world's letters.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, with_switch_values(command, rest) if command else rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for users, names in GROUPS.items():
            with formatter.section(users):
                formatter.write_dl(
                    [(name.ljust(width), _command(name).get_short_help_str(100)) for name in names]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with unwinding_on_signals(), notes_to(say), using_interface(Interface.COMMAND):
                return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from None
        except KeyboardInterrupt as stop:
            with suppress(OSError):  # After SIGHUP, the terminal is gone.
                say("\n".join(["\nStopped.", *getattr(stop, "__notes__", [RUN_AGAIN])]))
            ctx.exit(128 + stop.signal if isinstance(stop, Terminated) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="raschcat")
def main() -> None:
    """Calibrate item banks, simulate adaptive tests, and deliver them over HTTP."""
