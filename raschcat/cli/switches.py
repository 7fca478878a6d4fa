"""Options that are true when they stand alone, and also take a word: `--practice false`.

With click's own optional values, `--practice bank.csv` would take the file for the value.
"""

from itertools import zip_longest

import click


class Switch(click.Option):
    pass


def with_switch_values(command: click.Command, args: list[str]) -> list[str]:
    """The arguments, with "=true" after each switch that no truth value follows."""
    switches = {flag for one in command.params if isinstance(one, Switch) for flag in one.opts}
    return [
        f"{arg}=true" if arg in switches and following.lower() not in ("true", "false") else arg
        for arg, following in zip_longest(args, args[1:], fillvalue="")
    ]
