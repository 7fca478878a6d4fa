"""Write reference.md from the code: `python -m docs.generate`. A test fails while it is stale."""

from collections.abc import Iterator
from pathlib import Path

import click

from cat.design import KEYS
from raschcat.cli import main

PAGE = Path(__file__).with_name("reference.md")


def reference() -> str:
    lines = [
        "# Design keys and commands",
        "",
        "`python -m docs.generate` writes this page from the code.",
        "",
        "## Design keys",
        "",
        "The keys are the same in TOML, JSON and Python. Flags take hyphens: `--max-items`.",
        "",
        "| Key | Default | Meaning | Values |",
        "|---|---|---|---|",
        *map(key_row, KEYS),
        *commands(main, None, "raschcat"),
    ]
    return "\n".join(lines) + "\n"


def key_row(name: str) -> str:
    about = KEYS[name].metadata
    default = "" if about["default"] is None else f"`{about['default']}`"
    values = KEYS[name].remedy.removeprefix("Give ").removeprefix("Use ")
    return f"| `{name}` | {default} | {about['description']} | {values.rstrip('.')} |"


def commands(command: click.Command, parent: click.Context | None, name: str) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=96, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), context, inner)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
