"""Write the answers of simulated people as a response file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cat.bank import MOST_ITEMS, MOST_STEPS, Bank
from cat.chance import checked_seed
from cat.design import Design
from cat.engine import engine_for
from cat.errors import InputError, Problem, refuse
from cat.keys.kinds import choice, number, whole
from cat.simulated.batch import UNASKED
from cat.simulated.forms import flag_cheaters
from cat.simulated.truth import Truth
from itembank.formats.banks.bank_file import write_bank
from itembank.formats.responses.response_columns import ADAPTIVE, POSITION, names_items
from itembank.formats.tables.grid import MOST_CELLS, MOST_COLUMNS
from itembank.formats.tables.writing import csv_lines, replacing, write_table
from simulations.generate.collection import Sample, Sheet
from simulations.simulate.simulate import MOST_EXAMINEES
from simulations.world.banks import bank_from
from simulations.world.behaviour import Behaviour
from simulations.world.keys import read_keys
from simulations.world.populations import population_from

DEFAULT_PERSONS = 1_000
_SETTINGS = {
    "n": whole(None, 1, MOST_EXAMINEES, "How many people answer."),
    "booklets": whole(None, 3, MOST_ITEMS, "How many linked booklets share out the items."),
    "lost": number(None, 0, 0.99, "The share of answers that are lost at random."),
    "layout": choice(("wide", "long"), "A row for each person, or for each answer."),
}

Texts = NDArray[np.object_]


@dataclass(frozen=True)
class Generated:
    """What was written. `bank` is the one given or drawn, and `true_bank` the one answered by."""

    examinees: int
    answers: int
    layout: str
    seed: int
    bank: Bank
    true_bank: Bank


def generate(
    bank: Bank | Mapping[str, Any],
    path: str | Path,
    n: int | None = None,
    *,
    population: Mapping[str, Any] | None = None,
    behaviour: Behaviour | Mapping[str, Any] | None = None,
    design: Design | None = None,
    booklets: int | None = None,
    lost: float = 0.0,
    layout: str | None = None,
    true_abilities: str | Path | None = None,
    true_items: str | Path | None = None,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Generated:
    """Write the answers of `n` people to a bank, or to one drawn from a table of keys.

    Each answers every item, or one of some linked `booklets`, less a share that is `lost`; or
    else takes the adaptive test of a `design`. `true_abilities` and `true_items` name files for
    what a calibration should find. With the same seed, the answers are those of `simulate`.
    """
    settings = {"n": n, "booklets": booklets, "lost": lost, "layout": layout}
    given, seed = read_keys(settings, _SETTINGS, "setting"), checked_seed(seed)
    booklets, lost = given.get("booklets"), given.get("lost", 0.0)
    bank = bank if isinstance(bank, Bank) else bank_from(bank, Path(), seed)
    if not bank.measured.any():
        message = "No item has a measure."
        raise InputError(Problem(message, "Calibrate the bank first.", code="no_measure"))
    people = population_from({} if population is None else population)
    truth = Behaviour.of(behaviour).truth(bank, seed) or Truth(bank)
    size = given.get("n") or people.size or DEFAULT_PERSONS
    sample = Sample(people.sampled(size), size, truth, seed)
    layout = given.get("layout", "wide" if design is None else "long")
    ids = [bank.ids[row] for row in np.flatnonzero(bank.measured)]
    if design is None:
        sheets = sample.on_forms(booklets, lost)
        each = len(ids) * (1 if layout == "wide" else 2 / (booklets or 2) * (1 - lost))
        problems = [*_wide_problems(ids)] if layout == "wide" else []
    else:
        sheets, each = sample.adaptively(engine_for(bank, design)), design.min_items
        problems = [*_adaptive_problems(booklets, lost, layout)]
    if sample.size * each > MOST_CELLS:
        message = f"The file would have over {MOST_CELLS:,} cells, more than calibration reads."
        remedy = "Ask for fewer people or items."
        problems.append(Problem(message, remedy, "n", code="limit_exceeded"))
    refuse([*problems, *_path_problems(Path(path), true_abilities, true_items)])

    text = _Text("\t" if Path(path).suffix.lower() == ".tsv" else ",", bank, design is not None)
    answers = 0
    with replacing(path) as file:
        file.write(text.header(ids if layout == "wide" else None))
        for sheet in sheets:
            cells = text.wide(sheet) if layout == "wide" else text.long(sheet)
            file.write("".join(cells.ravel().tolist()).encode())
            answers += int(np.count_nonzero(sheet.scores != UNASKED))
            if progress:
                progress(sheet.first + len(sheet.scores), sample.size)
        if true_items:
            write_bank(truth.bank, true_items)
        if true_abilities:
            _write_abilities(sample, true_abilities)
    return Generated(sample.size, answers, layout, seed, bank, truth.bank)


class _Text:
    """A sheet as pieces of CSV. Each distinct cell is spelled once, with its leading separator."""

    def __init__(self, separator: str, bank: Bank, adaptive: bool) -> None:
        self.separator, self.adaptive = separator, adaptive
        self.items = self._cells(bank.ids)
        self.scores = self._cells([*range(MOST_STEPS + 1), None])  # UNASKED picks the last.

    def header(self, items: list[str] | None) -> bytes:
        names = items or ["item", "score", *([POSITION, ADAPTIVE] if self.adaptive else [])]
        return next(csv_lines(["person", *names], (), self.separator)).encode()

    def wide(self, sheet: Sheet) -> Texts:
        ends = np.full(len(sheet.scores), "\n", object)
        return np.column_stack([self._persons(sheet), self.scores[sheet.scores], ends])

    def long(self, sheet: Sheet) -> Texts:
        person, place = asked = np.nonzero(sheet.scores != UNASKED)
        ends = np.full(sheet.scores.shape[1], "\n", object)
        if self.adaptive:
            ends = self._cells(range(1, len(ends) + 1)) + f"{self.separator}1\n"
        items, scores = self.items[sheet.rows[asked]], self.scores[sheet.scores[asked]]
        return np.column_stack([self._persons(sheet)[person], items, scores, ends[place]])

    def _persons(self, sheet: Sheet) -> Texts:
        return np.array(list(map(str, range(sheet.first, sheet.first + len(sheet.scores)))), object)

    def _cells(self, values: Iterable[object]) -> Texts:
        _, *lines = csv_lines((), ([value] for value in values))
        return np.array([self.separator + line[:-1] for line in lines], object)


def _write_abilities(sample: Sample, path: str | Path) -> None:
    world = sample.truth.world
    headers = ["person", "true_ability", *(["cheater"] if world.leaked.any() else [])]

    def rows() -> Iterator[tuple[float, ...]]:
        for first, count in sample.blocks():
            cheater = np.empty(count, np.bool_)
            flag_cheaters(world, sample.seed, first, cheater)
            true = sample.population.abilities(sample.seed, first, count)
            columns = [np.arange(first, first + count), true, cheater.astype(int)]
            yield from zip(*(column.tolist() for column in columns[: len(headers)]), strict=True)

    write_table(path, headers, rows())


def _wide_problems(ids: list[str]) -> Iterator[Problem]:
    remedy = "Use the long layout."
    if len(ids) >= MOST_COLUMNS:
        message = f"{len(ids):,} items are too many to be columns."
        yield Problem(message, remedy, "layout", code="limit_exceeded")
    elif clash := next((item for item in ids if not names_items([item])), None):
        message = f'A column headed "{clash}" would not be read as an item.'
        yield Problem(message, remedy, "layout", code="invalid_id")


def _adaptive_problems(booklets: int | None, lost: float, layout: str) -> Iterator[Problem]:
    for name, value in {"booklets": booklets, "lost": lost}.items():
        if value:
            message = "A design chooses who answers what."
            yield Problem(message, "Give one or the other.", name, code="conflicting_values")
    if layout == "wide":
        message = "A wide file cannot say that its test was adaptive, which calibration must know."
        yield Problem(message, "Use the long layout.", "layout", code="conflicting_values")


def _path_problems(responses: Path, *others: str | Path | None) -> Iterator[Problem]:
    if responses.suffix.lower() == ".xlsx":
        message, remedy = "Answers are written as text.", "Name a .csv or .tsv file."
        yield Problem(message, remedy, str(responses), code="unsupported_format")
    paths = [responses, *(Path(other) for other in others if other)]
    for place, path in enumerate(paths):
        if path.resolve() in [earlier.resolve() for earlier in paths[:place]]:
            message = "Two outputs name this file."
            yield Problem(message, "Give each its own.", str(path), code="duplicate_value")
        elif not path.parent.is_dir():
            message = "Its folder does not exist."
            yield Problem(message, "Make the folder first.", str(path), code="unwritable_file")
