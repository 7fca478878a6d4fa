"""raschcat generate"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from cat.design import Design
from cat.errors import InputError, Problem
from raschcat.cli.design_flags import Command
from raschcat.cli.files import FILE, spare_inputs
from raschcat.cli.output import json_option, print_json, progress_bar, say

_NAME = r"\s*[A-Za-z][\w-]*\s*="


def _keys_option(name: str, about: str, metavar: str = "FILE|KEYS") -> Callable[[Command], Command]:
    return click.option(f"--{name}", multiple=True, metavar=metavar, help=about)


@click.command()
@click.argument("bank", metavar="BANK")
@click.option("--out", type=FILE, required=True, help="The response file, CSV or TSV.")
@click.option(
    "-n", "--examinees", type=int, help="How many people.  [default: 1,000, or a file's rows]"
)
@_keys_option("population", "Their abilities: shape=skewed,skew=1.  [default: standard normal]")
@_keys_option("behaviour", "How the model fails: guessing=0.2,slope_sd=0.3.", "KEYS")
@_keys_option("design", "Collect the answers by this adaptive test: length=20.")
@click.option("--booklets", type=int, help="Give each person one of this many linked booklets.")
@click.option("--lost", type=float, default=0.0, help="The share of answers lost at random.")
@click.option(
    "--layout",
    type=click.Choice(["wide", "long"], case_sensitive=False),
    help="A row per person, or per answer.  [default: wide; with --design, long]",
)
@click.option("--true-abilities", type=FILE, help="Write each person's true ability here.")
@click.option("--true-items", type=FILE, help="Write the true item parameters here, as a bank.")
@click.option("--seed", type=int, help="Gives the same files again.  [default: a fresh one]")
@click.option("--overwrite", is_flag=True, help="Write over files that exist.")
@json_option
def generate(
    bank: str,
    out: Path,
    examinees: int | None,
    population: Sequence[str],
    behaviour: Sequence[str],
    design: Sequence[str],
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write simulated answers as a response file.

    BANK is a bank file, or the keys of a bank to draw, such as items=30,categories=4.
    """
    items, people, test = _keys([bank]), _keys(population), _keys(design)
    inputs = [Path(keys["file"]) for keys in (items, people, test) if "file" in keys]
    outputs = list(filter(None, [out, options["true_abilities"], options["true_items"]]))
    for path in outputs:
        spare_inputs(path, *inputs)
        # Nothing tells a generated file from real answers or a real bank.
        if not overwrite and path.is_file() and path.stat().st_size:
            remedy = "Name another file, or give --overwrite."
            message = "This file exists."
            raise InputError(Problem(message, remedy, code="would_overwrite"), str(path))

    import raschcat as rc

    with progress_bar("Generating") as progress:
        made = rc.generate(
            items,
            out,
            examinees,
            population=people,
            behaviour=_keys(behaviour, files=False),
            design=_design(test) if design else None,
            progress=progress,
            **options,
        )
    say(f"Wrote {', '.join(map(str, outputs))}.")
    if as_json:
        print_json({key: getattr(made, key) for key in ("examinees", "answers", "layout", "seed")})
    else:
        click.echo(f"{made.answers:,} answers of {made.examinees:,} people. Seed: {made.seed}")


def _keys(texts: Sequence[str], *, files: bool = True) -> dict[str, str]:
    """The keys in texts such as "shape=grid,abilities=-1,0,1". Any other text names a file."""
    keys = {}
    for text in texts:
        if files and not re.match(_NAME, text):
            keys["file"] = text
            continue
        for pair in re.split(f",(?={_NAME})", text):
            name, _, value = pair.partition("=")
            keys[name.strip().lower().replace("-", "_")] = value.strip()
    return keys


def _design(keys: dict[str, str]) -> Design:
    from itembank.formats.design_file import read_design

    file = keys.pop("file", None)
    return Design(**keys) if file is None else read_design(file).replace(**keys)
