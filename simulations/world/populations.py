"""The true abilities of simulated people."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cat.arrays import Floats
from cat.chance import EXAMINEE, normals
from cat.design import LARGEST_ABILITY
from cat.errors import InputError, Problem, refuse, suggest
from cat.keys.kinds import Key, as_name, choice, number, rising
from itembank.formats.responses.response_columns import find
from itembank.formats.tables.cells import column_name, parse_number, quoted
from itembank.formats.tables.table import Table, naming, read_table
from simulations.world.keys import file_key, read_keys, refuse_beside_file, shaped

_SHAPES = {
    "normal": ("mean", "sd"),
    "skewed": ("mean", "sd", "skew"),
    "uniform": ("low", "high"),
    "grid": ("abilities",),
}
_LOGITS = (-LARGEST_ABILITY, LARGEST_ABILITY)
_COLUMNS = ("true_ability", "ability", "theta", "measure")

POPULATION_KEYS: dict[str, Key] = {
    "shape": choice(tuple(_SHAPES), "How ability is distributed."),
    "mean": number(0.0, -10, 10, "The mean of a normal or skewed population."),
    "sd": number(1.0, 0, 5, "Its standard deviation."),
    "skew": number(1.0, -5, 5, "The skewness of a skewed one: above 0, the long tail is the able."),
    "low": number(-3.0, *_LOGITS, "The lowest ability of a uniform population."),
    "high": number(3.0, *_LOGITS, "Its highest."),
    "abilities": rising(None, *_LOGITS, "The points of a grid, which examinees take in turn."),
    "file": file_key("A table of abilities, whose rows examinees take in turn."),
    "column": Key(as_name, "Give a column's name.", "Its column of abilities.", type="string"),
}


@dataclass(frozen=True)
class Population:
    """Make one with `population_from`. `listed` holds the abilities of a grid or a file."""

    keys: Mapping[str, Any]
    listed: Floats | None = field(default=None, compare=False, repr=False)
    # From this examinee on, too few are left to go through the file again.
    last_round: tuple[int, Floats] | None = field(default=None, compare=False, repr=False)

    def __hash__(self) -> int:
        return hash(tuple(self.keys.items()))

    @property
    def size(self) -> int | None:
        """How many people a file holds."""
        return len(self.listed) if self.listed is not None and "file" in self.keys else None

    @property
    def points(self) -> tuple[float, ...] | None:
        """The abilities of a grid."""
        return self.keys.get("abilities")

    def to_dict(self) -> dict[str, Any]:
        """Every key that applies, defaults included."""
        return {**self.keys, **({"abilities": list(self.points)} if self.points else {})}

    def sampled(self, examinees: int) -> "Population":
        """The same, for a run of this size. One that ends partway through a file takes those last
        rows at even steps of rank, since the top of a sorted file is no sample of it."""
        if self.listed is None or not self.size or not (rest := examinees % self.size):
            return self
        ranks = (2 * np.arange(rest) + 1) * self.size // (2 * rest)
        rows = np.sort(np.argsort(self.listed, kind="stable")[ranks])
        return replace(self, last_round=(examinees - rest, self.listed[rows]))

    def abilities(self, seed: int, first: int, count: int) -> Floats:
        """Those of the examinees numbered from `first`, who keep their rank in any drawn shape."""
        if self.listed is None:
            return reshaped(normals(seed, EXAMINEE, count, first), self.keys)
        numbers = np.arange(first, first + count)
        abilities = self.listed[numbers % len(self.listed)]
        if self.last_round:
            start, spaced = self.last_round
            abilities[numbers >= start] = spaced[numbers[numbers >= start] - start]
        return abilities


def population_from(table: Mapping[str, Any], folder: Path = Path()) -> Population:
    """The population that a table of keys describes. A file is looked for from `folder`."""
    given = read_keys(table, POPULATION_KEYS, "population")
    if "file" in given:
        refuse_beside_file(given, "column")
        return Population(given, _read_abilities(folder / given["file"], given.get("column")))
    if "column" in given:
        message = "It has no effect without `file`."
        raise InputError(Problem(message, "Give both.", "column", code="not_applicable"))
    keys = shaped(given, POPULATION_KEYS, _SHAPES)
    return Population(keys, np.array(keys["abilities"]) if "abilities" in keys else None)


def reshaped(standard: Floats, keys: Mapping[str, Any]) -> Floats:
    """Standard normal numbers, moved to the same quantiles of the shape that `keys` describe."""
    if keys["shape"] == "uniform":
        from scipy.special import ndtr

        values = keys["low"] + (keys["high"] - keys["low"]) * ndtr(standard)
    else:
        values = keys["mean"] + keys["sd"] * _skewed(standard, keys.get("skew", 0.0))
    logits: Floats = np.clip(values, *_LOGITS)
    return logits


def _skewed(standard: Floats, skew: float) -> Floats:
    """A standardised lognormal. Its skewness is v³ + 3v, with v its coefficient of variation."""
    if abs(skew) < 1e-9:
        return standard
    variation = 2 * math.sinh(math.asinh(skew / 2) / 3)
    sigma = math.copysign(math.sqrt(math.log1p(variation**2)), skew)
    return np.expm1(sigma * standard - sigma**2 / 2) / variation


def _read_abilities(path: Path, wanted: str | None) -> Floats:
    names = (column_name(wanted),) if wanted else _COLUMNS
    table = read_table(path, names)
    with naming(str(path)):
        column = _ability_column(table, names, wanted)
        used, cells = np.unique(table.cells[:, column], return_inverse=True)
        values = np.array([parse_number(table.texts[text]) for text in used], np.float64)[cells]
        refuse(
            Problem(
                f"{quoted(table.text(row, column))} is not an ability.",
                f"Give logits within ±{LARGEST_ABILITY}, or delete the row.",
                table.place(row, column),
                code="invalid_value",
            )
            for row in np.flatnonzero(~(np.abs(values) <= LARGEST_ABILITY)).tolist()
        )
    return values


def _ability_column(table: Table, names: tuple[str, ...], wanted: str | None) -> int:
    if (column := find(names, table.names, range(len(table.names)))) is not None:
        return column
    if wanted:
        message = f"There is no column {quoted(wanted)}."
        raise InputError(
            Problem(message, suggest(wanted, table.headers), "header", code="missing_column")
        )
    remedy = 'Start with a header row that calls it "ability", or name it with `column`.'
    message = "No column is known to hold abilities."
    raise InputError(Problem(message, remedy, "header", code="missing_column"))
