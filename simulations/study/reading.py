"""From a study's keys to its conditions, with every mistake found before anything runs."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from cat.bank import Bank
from cat.chance import MOST_SEED, checked_seed
from cat.design import Design
from cat.engine import engine_for
from cat.errors import InputError, Problem, refuse, suggest
from cat.keys.kinds import Key, as_list, as_name, whole
from itembank.formats.design_file import read_design
from simulations.simulate.simulate import DEFAULT_EXAMINEES
from simulations.study.factors import SECTIONS, Choice, level, tables_of
from simulations.study.plan import BankSource, Condition, Plan, replication_seeds, truth_for
from simulations.study.rows import HEADERS
from simulations.study.source import Source, digest
from simulations.study.workers import version
from simulations.world.banks import bank_from
from simulations.world.behaviour import Behaviour
from simulations.world.keys import file_key, read_keys
from simulations.world.populations import population_from

MOST_CONDITIONS = 10_000
MOST_REPLICATIONS = 1000
MOST_EXAMINEES = 10**9
MOST_RUNS = 100_000  # Conditions times replications.
MOST_TESTS = 10**11  # The same, times examinees.
MOST_EXPOSURES = 10**7  # Conditions times items.
FEW_REPLICATIONS = 5

T = TypeVar("T")
Made = list[tuple[Choice, T]]


def _kinds_of_rows(value: Any) -> tuple[str, ...]:
    asked = {as_name(each).lower() for each in as_list(value)} if value != [] else set()
    if not asked <= HEADERS.keys():
        raise ValueError
    return tuple(kind for kind in HEADERS if kind in asked)


STUDY_KEYS: dict[str, Key] = {
    "title": Key(as_name, "Give a line of text.", "The report's heading.", type="string"),
    "seed": whole(
        None, 0, MOST_SEED, "The same seed gives the same numbers. By default it is new."
    ),
    "examinees": whole(
        None,
        1,
        MOST_EXAMINEES,
        f"In each replication: {DEFAULT_EXAMINEES:,}, or as many as a population's file holds.",
    ),
    "replications": whole(
        1, 1, MOST_REPLICATIONS, "Each draws new examinees, and new items where those are drawn."
    ),
    "baseline": whole(1, 1, MOST_CONDITIONS, "The condition with which the others are compared."),
    "rows": Key(
        _kinds_of_rows,
        'List "examinees", "answers" or both.',
        "Also write a row for each of the `examinees`, or each of their `answers`.",
        (),
        type="array",
    ),
}
_DESIGN_FILE = {"file": file_key("A design file, whose keys the others replace.")}


def plan_of(source: Source, problems: list[Problem]) -> Plan:
    """The plan, or `InputError` with its problems and those that the caller has found."""
    return _Reader(source, problems).plan()


class _Reader:
    def __init__(self, source: Source, problems: list[Problem]) -> None:
        self.source, self.problems = source, problems
        self.inputs: dict[str, str] = {}

    def plan(self) -> Plan:
        given, own = self.source.keys, self._own_keys()
        seeds = replication_seeds(own["seed"], own["replications"])
        tables = {name: tables_of(name, given.get(name, {}), self.problems) for name in SECTIONS}
        count = math.prod(max(sum(table.size for table in each), 1) for each in tables.values())
        self._limit(count, MOST_CONDITIONS, "conditions")
        self._limit(count * len(seeds), MOST_RUNS, "replications in all its conditions")
        if own["baseline"] > count:
            remedy = f"Give a number from 1 to {count:,}."
            message = "There is no such condition."
            self.problems.append(Problem(message, remedy, "baseline", code="not_found"))
        choices = {name: [c for t in each for c in t.choices()] for name, each in tables.items()}
        folder = self.source.folder
        banks = self._made(choices["bank"], lambda k: BankSource(k, bank_from(k, folder, seeds[0])))
        populations = self._made(choices["population"], lambda k: population_from(k, folder))
        designs = self._made(choices["design"], self._design)
        behaviours = self._made(choices["behaviour"], Behaviour.from_dict)
        sizes = [population.size for _, population in populations if population.size]
        own["examinees"] = own["examinees"] or max(sizes, default=DEFAULT_EXAMINEES)
        self._limit(count * len(seeds) * own["examinees"], MOST_TESTS, "examinees in all")
        populations = [(choice, each.sampled(own["examinees"])) for choice, each in populations]
        items = sum(len(bank.first) for _, bank in banks) * count // max(len(choices["bank"]), 1)
        self._limit(items, MOST_EXPOSURES, "items in all its conditions")
        for choice, bank in banks:
            self._try_bank(choice, bank, designs, behaviours, seeds)
        self._refuse()
        factors, conditions = _crossed(banks, populations, designs, behaviours)
        return Plan(
            title=own["title"],
            examinees=own["examinees"],
            seeds=seeds,
            baseline=own["baseline"],
            rows=own["rows"],
            factors=factors,
            conditions=conditions,
            study=own | {name: given[name] for name in SECTIONS if name in given},
            folder=folder,
            inputs=self.inputs,
            notes=list(self._notes(conditions, len(seeds))),
        )

    def _own_keys(self) -> dict[str, Any]:
        """Where one is wrong its default stands in, so that the rest can still be checked."""
        own = {name: key.metadata["default"] for name, key in STUDY_KEYS.items()}
        own |= {"title": Path(self.source.name).stem or "Study", "seed": checked_seed(None)}
        for name, value in self.source.keys.items():
            with self._noting(""):
                if name in STUDY_KEYS:
                    own |= read_keys({name: value}, STUDY_KEYS, "study")
                elif name not in SECTIONS:
                    remedy = suggest(str(name), [*own, *SECTIONS])
                    message = "This is not a study key."
                    raise InputError(Problem(message, remedy, str(name), code="unknown_key"))
        return own

    def _made(self, choices: list[Choice], make: Callable[[dict[str, Any]], T]) -> Made[T]:
        made = []
        for choice in choices:
            with self._noting(choice.place):
                made.append((choice, make(choice.keys)))
                if choice.keys.get("file") is not None:
                    self._record_input(str(choice.keys["file"]))
        return made

    def _design(self, keys: dict[str, Any]) -> Design:
        changes = {name: value for name, value in keys.items() if name != "file"}
        if keys.get("file") is None:
            return Design.from_dict(changes)
        name = read_keys({"file": keys["file"]}, _DESIGN_FILE, "design")["file"]
        return read_design(self.source.folder / name).replace(**changes)

    def _record_input(self, name: str) -> None:
        if name not in self.inputs:
            self.inputs[name] = digest(self.source.folder / name)
            if self.source.inputs.get(name, self.inputs[name]) != self.inputs[name]:
                message = "The file has changed since the run that this record describes."
                remedy = "Restore it, or run the study file."
                raise InputError(Problem(message, remedy, code="wrong_file"), name)

    def _try_bank(
        self,
        choice: Choice,
        source: BankSource,
        designs: Made[Design],
        behaviours: Made[Behaviour],
        seeds: list[int],
    ) -> None:
        """Start every design and behaviour on every bank that this source will give."""
        before = len(self.problems)
        for number, seed in enumerate(seeds if source.drawn else seeds[:1], 1):
            bank: Bank = source.bank(seed)
            where = _described(choice) + (f" in replication {number}" if number > 1 else "")
            for other, design in designs:
                with self._noting(f"{_described(other)} on {where}"):
                    engine_for(bank, design)
            for other, behaviour in behaviours:
                with self._noting(f"{other.place} on {where}"):
                    truth_for(behaviour, bank, seed)
            if len(self.problems) > before:
                return

    def _notes(self, conditions: list[Condition], replications: int) -> Iterator[str]:
        if self.source.version not in (None, version()):
            yield f"The record is of raschcat {self.source.version}, whose numbers may differ."
        if not any(condition.redrawn for condition in conditions):
            return
        if replications == 1:
            yield (
                "Items are drawn only once, so the Monte Carlo errors hold for these items alone. "
                f"With {FEW_REPLICATIONS} or more replications they also cover the draw of items."
            )
        elif replications < FEW_REPLICATIONS:
            yield (
                f"Items are drawn only {replications} times, so the Monte Carlo errors are rough. "
                f"Give {FEW_REPLICATIONS} or more replications."
            )

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += [
                replace(each, place=", ".join(filter(None, (place, error.source, each.place))))
                for each in error.problems
            ]

    def _limit(self, size: int, most: int, unit: str) -> None:
        if size > most:
            message = f"The study has {size:,} {unit}."
            remedy = f"Split it into studies of at most {most:,}."
            self.problems.append(Problem(message, remedy, code="limit_exceeded"))
            self._refuse()

    def _refuse(self) -> None:
        refuse(dict.fromkeys(self.problems), self.source.name)


def _described(choice: Choice) -> str:
    varied = [f"{k} = {level(value)}" for k, value in choice.varied.items() if k not in SECTIONS]
    return f"{choice.place} ({', '.join(varied)})" if varied else choice.place


def _crossed(*sections: Made[Any]) -> tuple[list[str], list[Condition]]:
    """The factors' columns, and a condition for each combination. The last key varies fastest."""
    varied = dict.fromkeys(
        (section, key)
        for section, made in zip(SECTIONS, sections, strict=True)
        for choice, _ in made
        for key in choice.varied
    )
    # A key gets its table's name where it would clash with another, or with the figure so named.
    uses = Counter(["max_exposure", *(key for _, key in varied)])
    column = {
        (section, key): f"{section}.{key}" if uses[key] > 1 else key for section, key in varied
    }

    def levels(choices: tuple[Choice, ...]) -> Mapping[str, Any]:
        return {
            column[section, key]: level(value)
            for section, choice in zip(SECTIONS, choices, strict=True)
            for key, value in choice.varied.items()
        }

    combinations = (zip(*parts, strict=True) for parts in product(*sections))
    conditions = [Condition(dict(levels(choices)), *made) for choices, made in combinations]
    return list(column.values()), conditions
