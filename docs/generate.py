"""Write four reference pages from the code: `python -m docs.generate`.

A test fails while they are stale.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import click

import raschcat
from cat.design import KEYS
from cat.keys.kinds import Key
from cat.problem_codes import PROBLEM_CODES
from raschcat.cli import main
from simulations.study.reading import STUDY_KEYS
from simulations.world.banks import BANK_KEYS
from simulations.world.behaviour import BEHAVIOUR_KEYS
from simulations.world.populations import POPULATION_KEYS

FOLDER = Path(__file__).parent / "reference"
TABLES = {
    "Design": KEYS,
    "Study": STUDY_KEYS,
    "Bank": BANK_KEYS,
    "Population": POPULATION_KEYS,
    "Behaviour": BEHAVIOUR_KEYS,
}
# The classes that users make. Functions return the others.
MADE = ("Bank", "Behaviour", "Design", "Exposure", "Session")


def pages() -> dict[Path, str]:
    return {
        FOLDER / "keys.md": page("Keys", keys()),
        FOLDER / "commands.md": page("Commands", commands()),
        FOLDER / "python.md": page("Python names", python_names()),
        FOLDER / "problems.md": page("Problems", problems()),
    }


def page(title: str, blocks: Iterable[str]) -> str:
    origin = "`python -m docs.generate` writes this page from the code."
    return "\n\n".join([f"# {title}", origin, *blocks]) + "\n"


def keys() -> Iterator[str]:
    yield "The keys are the same in TOML, JSON and Python. Flags take hyphens: `--max-items`."
    for name, table in TABLES.items():
        yield f"## {name} keys"
        yield "\n".join(key_table(table))


def key_table(table: Mapping[str, Key]) -> Iterator[str]:
    yield "| Key | Default | Meaning | Values |\n|---|---|---|---|"
    for name, key in table.items():
        about = key.metadata
        default = "" if about["default"] in (None, ()) else f"`{about['default']}`"
        values = key.remedy.removeprefix("Give ").removeprefix("Use ")
        yield f"| `{name}` | {default} | {about['description']} | {values.rstrip('.')} |"


def commands() -> Iterator[str]:
    yield "A command prints a short table for people. Bad input gets a message and exit status 2."
    yield from command_help(main, None, "raschcat")


def command_help(command: click.Command, parent: click.Context | None, name: str) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=96, **command.context_settings)
    text, note = command.get_help(context), ""
    if any(option.name == "design_file" for option in command.params):
        flags = "|".join(key.replace("_", "-") for key in KEYS)
        text = re.sub(rf"\n  --({flags}) .*(\n {{4,}}.*)*", "", text)
        note = "\n\nEach [design key](keys.md#design-keys) is a flag too."
    yield f"## {context.command_path}\n\n```text\n{text}\n```{note}"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from command_help(command.get_command(context, inner), context, inner)


def python_names() -> Iterator[str]:
    yield "These are all the names of `import raschcat`. Whatever else is installed may move."
    yield "## Functions"
    classes = [name for name in raschcat.__all__ if inspect.isclass(getattr(raschcat, name))]
    for name in raschcat.__all__:
        if name not in classes:
            yield from described(name, called=True)
    yield "## Classes that you make"
    for name in MADE:
        yield from described(name, called=True)
    yield "## What is returned or raised"
    for name in classes:
        if name not in MADE:
            yield from described(name, called=False)


def described(name: str, called: bool) -> Iterator[str]:
    thing = getattr(raschcat, name)
    yield f"### {name}"
    if called:
        yield f"`{name}{signature(thing)}`"
    yield inspect.getdoc(thing)


def signature(thing: object) -> inspect.Signature:
    whole = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return whole.replace(parameters=bare, return_annotation=whole.empty)


def problems() -> Iterator[str]:
    yield (
        "Bad input is refused with a list of problems: `InputError.problems` in Python, and\n"
        "`problems` in [the API's errors](http.md#errors). Each has a `message`, a `remedy`, a\n"
        "`place` and a `code`. Branch on the code, since the wording may change. A later release\n"
        "may add codes."
    )
    yield (
        "A remedy names an option as you would give it: `--drop` at the command line, `drop=` in\n"
        "Python, `drop` in the API, and its field in the console. So do findings, notes and\n"
        "reports. A job's are worded for the API or the console, whichever submitted it."
    )
    for title, codes in PROBLEM_CODES.items():
        rows = (f"| `{code}` | {meaning} |" for code, meaning in codes.items())
        yield f"## {title}"
        yield "\n".join(["| Code | Meaning |", "|---|---|", *rows])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
