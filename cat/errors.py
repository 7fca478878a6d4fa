"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field

MOST_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input: what it is, what to do about it, and where it is.

    `code` is the kind of fault, from `cat.problem_codes`. `itembank.interfaces` words a remedy
    that names an option.
    """

    message: str
    remedy: str = ""
    place: str = ""
    code: str = field(default="other", kw_only=True)

    def __str__(self) -> str:
        text = f"{self.message} {self.remedy}".strip()
        return f"{self.place}: {text}" if self.place else text


class InputError(ValueError):
    """Bad input, with every problem found. `source` names the file or object that holds them.

    Each of `problems` has a `message`, a `remedy`, a `place` and a stable `code`.
    """

    def __init__(self, problems: Problem | Iterable[Problem], source: str = "") -> None:
        self.problems = (problems,) if isinstance(problems, Problem) else tuple(problems)
        self.source = source
        super().__init__(self.problems, source)

    def __str__(self) -> str:
        count = len(self.problems)
        if count == 1:
            return f"{self.source}: {self.problems[0]}" if self.source else str(self.problems[0])
        lines = [f"{self.source or 'The input'} has {count:,} problems:"]
        lines += [f"  {problem}" for problem in self.problems[:MOST_SHOWN]]
        if count > MOST_SHOWN:
            lines.append(f"  and {count - MOST_SHOWN:,} more.")
        return "\n".join(lines)


def refuse(problems: Iterable[Problem], source: str = "") -> None:
    """Raise `InputError` if there is any problem."""
    if found := tuple(problems):
        raise InputError(found, source)


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choices."""
    choices = list(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    more = ", …" if len(choices) > MOST_SHOWN else "."
    return f"Use one of: {', '.join(choices[:MOST_SHOWN])}{more}"
